"""The changes that constraints make to the structure of a design."""

import numpy as np

from trackfit_gui.fitting.cs.design import Design
from trackfit_gui.geometry.arrays import FloatArray

DEFAULT_INSERTED_LENGTH_M = 150.0
SPLIT_TRANSITION_M = 30.0  # the initial length of a new transition, which the refit then estimates
# Two levels are one element if they are this close together, and their values differ by less than this fraction.
MAX_JOINED_GAP_M, MAX_JOINED_FRACTION = 2.0, 0.1


def find_element(design: Design, chainage_m: float) -> tuple[int, bool]:
    """Return the index of the level or the ramp at `chainage_m`, and whether it is a ramp."""
    span = int(np.searchsorted(np.maximum.accumulate(design.compute_knots_m(-np.inf, np.inf).ravel()), chainage_m)) - 1
    return span // 2, bool(span % 2)


def find_level(design: Design, chainage_m: float, curvature_per_m: float) -> int:
    """Return the level at `chainage_m` or, within a ramp, its neighbour whose curvature is nearer `curvature_per_m`."""
    index, is_ramp = find_element(design, chainage_m)
    return index + int(np.abs(design.level_per_m[index : index + 2] - curvature_per_m).argmin()) if is_ramp else index


def find_ramp(design: Design, chainage_m: float) -> int:
    """Return the ramp nearest to `chainage_m`. The design must have one."""
    return int((np.abs(design.centre_m - chainage_m) - design.width_m / 2).argmin())


def set_level(design: Design, chainage_m: float, curvature_per_m: float | None) -> Design:
    """Make the level at `chainage_m` an arc with `curvature_per_m`, or a straight if that is None."""
    index = find_level(design, chainage_m, curvature_per_m or 0.0)
    return design.replace_ramps(index, index, [], [curvature_per_m])


def merge_levels(design: Design, chainage_m: float, direction: int) -> Design:
    """Remove the ramp at `chainage_m`, or the one that ends the level there in `direction` (1 or -1)."""
    index, is_ramp = find_element(design, chainage_m)
    index = min(max(index - (not is_ramp and direction < 0), 0), design.ramp_count - 1)
    return remove_ramp(design, index) if design.ramp_count else design


def remove_ramp(design: Design, index: int) -> Design:
    """Join the two levels of the ramp `index` into one free level."""
    return design.replace_ramps(index, index + 1, [], [float(design.level_per_m[index : index + 2].mean())])


def split_element(design: Design, chainage_m: float) -> Design:
    """Divide the level at `chainage_m` with a ramp, or the ramp there with a level."""
    index, is_ramp = find_element(design, chainage_m)
    if not is_ramp:
        level = design.get_level(index)
        return design.replace_ramps(index, index, [(chainage_m, SPLIT_TRANSITION_M)], [level, level or 0.0])
    centre_m, width_m = design.centre_m[index], design.width_m[index]
    ramps = [(centre_m - width_m / 3, width_m / 3), (centre_m + width_m / 3, width_m / 3)]
    levels = [design.get_level(index), float(design.level_per_m[index : index + 2].mean()), design.get_level(index + 1)]
    return design.replace_ramps(index, index + 1, ramps, levels)


def insert_arc(design: Design, chainage_m: float, length_m: float | None) -> Design:
    """Insert an arc with two ramps, about `length_m` in all, into the level at `chainage_m`."""
    index, is_ramp = find_element(design, chainage_m)
    if is_ramp:
        return split_element(design, chainage_m)
    start_m, end_m = design.compute_knots_m(0, np.inf)[index]
    width_m = min(length_m or DEFAULT_INSERTED_LENGTH_M, 2 * (chainage_m - start_m), 2 * (end_m - chainage_m)) / 3
    width_m, level = max(width_m, 1.0), design.get_level(index)
    ramps = [(chainage_m - width_m, width_m), (chainage_m + width_m, width_m)]
    return design.replace_ramps(index, index, ramps, [level, level or 0.0, level])


def delete_level(design: Design, index: int) -> Design:
    """Remove the level `index`. Its two ramps become one, or disappear between two straights."""
    if not design.ramp_count:
        return design
    if index in (0, design.ramp_count):
        ramp, neighbour = (0, 1) if index == 0 else (index - 1, index - 1)
        return design.replace_ramps(ramp, ramp + 1, [], [design.get_level(neighbour)])
    (_, start_m), _, (end_m, _) = design.compute_knots_m(0, np.inf)[index - 1 : index + 2]
    ramp_m = float(start_m + end_m) / 2, max(float(end_m - start_m), 1.0)
    return design.replace_ramps(
        index - 1, index + 1, [ramp_m], [design.get_level(index - 1), design.get_level(index + 1)]
    )


def delete_short_levels(design: Design, start_m: float, end_m: float, min_length_m: float) -> Design:
    """Remove the levels between two ramps, within `start_m` to `end_m`, that are shorter than `min_length_m`."""
    while design.ramp_count > 1:
        knots_m = design.compute_knots_m(-np.inf, np.inf)
        length_m = np.where((knots_m[:, 0] > start_m) & (knots_m[:, 1] < end_m), np.diff(knots_m)[:, 0], np.inf)
        if length_m.min() >= min_length_m:
            break
        design = delete_level(design, int(length_m.argmin()))
    return design


def replace_levels(
    design: Design, start_m: float, end_m: float, levels: FloatArray, tolerance: float, *, is_zero_free: bool
) -> Design:
    """Replace the elements from `start_m` to `end_m` with `levels`, whose rows hold two ends and a value, in any order.

    The first and the last row continue an adjacent level whose value is within `tolerance` or `MAX_JOINED_FRACTION`.
    """
    own = np.column_stack([design.compute_knots_m(-np.inf, np.inf), design.level_per_m, design.is_free])
    before, after = own[own[:, 0] < start_m], own[own[:, 1] > end_m]
    before[:, 1], after[:, 0] = np.minimum(before[:, 1], start_m), np.maximum(after[:, 0], end_m)
    levels = levels[np.argsort(levels[:, :2].mean(axis=1))]
    rows = np.column_stack([np.sort(levels[:, :2]), levels[:, 2], (levels[:, 2] != 0) | is_zero_free])

    def is_continuation(first: FloatArray, second: FloatArray) -> bool:
        is_similar = np.isclose(first[2], second[2], rtol=MAX_JOINED_FRACTION, atol=tolerance)
        return bool(second[0] - first[1] < MAX_JOINED_GAP_M and is_similar)

    if len(rows) and is_continuation(before[-1], rows[0]):
        rows[0, 0], before = before[-1, 0], before[:-1]
    if len(rows) and is_continuation(rows[-1], after[0]):
        rows[-1, 1], after = after[0, 1], after[1:]
    level_start_m, level_end_m, value, is_free = np.vstack([before, rows, after]).T
    ramp_start_m, ramp_end_m = level_end_m[:-1], level_start_m[1:]
    width_m = np.maximum(ramp_end_m - ramp_start_m, 1.0)
    return Design((ramp_start_m + ramp_end_m) / 2, width_m, value, is_free > 0).merge_straights()
