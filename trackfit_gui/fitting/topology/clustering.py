"""Partition of a bundle into groups of traces that took the same tracks throughout.

Receiver error changes slowly, whereas a turnout moves a train by a track spacing within seconds. So the traces are
split first by lateral steps, and then by their mean offsets. A needless split is harmless, because routes are merged
wherever they agree. A split by the receivers' offsets is not, so each split must pass a likelihood-ratio test.
"""

import math
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.topology.bundles import Bundle
from trackfit_gui.fitting.topology.error_model import (
    MAX_LAG_RATIO,
    MIN_DRIFT_SIGMA_M,
    MIN_TRACK_SPACING_M,
    PRIOR_SAMPLE_COUNT,
    estimate_offset_sigma,
)
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.statistics import SIGMA_PER_MAD
from trackfit_gui.model import Progress

CELL_M = 50.0
# A step is the difference between the means of two windows of this many cells, with `TURNOUT_CELL_COUNT` between them.
WINDOW_CELL_COUNT, TURNOUT_CELL_COUNT = 3, 2
# The log-likelihood ratio that a split by a step needs. It exceeds the log of the number of cells that are searched.
STEP_PENALTY = 9.0
# The ratio that a split by the mean offsets needs. It allows for the heavy tails of a receiver's offset.
LEVEL_PENALTY = 5.5
# The variance of a step is measured on all cells, so at one cell it has the weight of this many observations.
STEP_PRIOR_COUNT = 20
# The cells with the largest dispersion are tested for a step.
TESTED_CELL_COUNT = 4
# The two directions of travel are separate routes if their mean offsets differ by more.
MIN_DIRECTION_SEPARATION_M = 1.2
# A sample whose added standard deviation is larger cannot show which track it is on.
MAX_SAMPLE_SIGMA_M = 1.5
# From this many traces on, a split needs its full penalty.
POPULATION_SIZE = 10
MIXTURE_ITERATION_COUNT = 12
REASSIGNMENT_COUNT = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class _Profiles:
    """The lateral profiles of a bundle, with a row for each member and a column for each cell. NaN is no data."""

    offset_m: FloatArray
    window_m: FloatArray  # the moving mean of `offset_m`
    step_m: FloatArray
    step_sigma_m: FloatArray
    level_sigma_m: FloatArray  # for each member, as is `is_forward`
    is_forward: BoolArray


def cluster_members(bundle: Bundle, progress: Progress) -> list[IntArray]:
    """Return the member indices of each group in `bundle`."""
    if len(bundle.members) == 1:
        return [np.zeros(1, np.intp)]
    profiles = _build_profiles(bundle)
    groups: list[IntArray] = [np.arange(len(bundle.members))]
    for find_split in (_find_direction_split, _find_step_split, _find_level_split):
        pending, groups = groups, []
        while pending:
            progress.check_cancelled()
            rows = pending.pop()
            if len(rows) > 1 and (is_second := find_split(profiles, rows)) is not None:
                pending += [rows[~is_second], rows[is_second]]
            else:
                groups.append(rows)
    return _reassign_members(profiles, groups) if len(groups) > 1 else groups


def _build_profiles(bundle: Bundle) -> _Profiles:
    axis, members = bundle.axis, bundle.members
    cell_count = max(int(axis.length_m / CELL_M) + 1, 2 * WINDOW_CELL_COUNT + TURNOUT_CELL_COUNT)
    sums, counts = np.zeros((2, len(members), cell_count))
    mean_normal = np.empty(len(members))
    for row, member in enumerate(members):
        is_valid = (member.trace.sigma_m < MAX_SAMPLE_SIGMA_M) & (member.chainage_m >= 0)
        is_valid &= member.chainage_m <= axis.length_m
        cells = (member.chainage_m[is_valid] / CELL_M).astype(np.intp)
        sums[row] = np.bincount(cells, member.offset_m[is_valid], cell_count)
        counts[row] = np.bincount(cells, minlength=cell_count)
        mean_normal[row] = np.linalg.norm(axis.normals[axis.get_vertex_index(member.chainage_m[::4])].mean(axis=0))
    window_m = _divide_or_nan(_sum_windows(sums), _sum_windows(counts))
    lag = WINDOW_CELL_COUNT + TURNOUT_CELL_COUNT
    step_m = window_m[:, lag:] - window_m[:, :-lag]
    deviation_m, peer_count = _subtract_median(step_m)
    # A deviation from the median of n values understates the error by about sqrt(1 - 1 / n).
    deviation_m = np.abs(deviation_m) * np.sqrt(_divide_or_nan(peer_count, peer_count - 1))
    own_sigma_m = SIGMA_PER_MAD * _compute_median(deviation_m.T)
    # On a short trace most steps include a turnout, whereas few differences between neighbouring cells do.
    neighbour_m = np.abs(_subtract_median(np.diff(_divide_or_nan(sums, counts)))[0])
    own_sigma_m = np.fmin(own_sigma_m, MAX_LAG_RATIO * SIGMA_PER_MAD * _compute_median(neighbour_m.T))
    noise_m = np.array([member.trace.trip.noise_m for member in members])
    own_sigma_m = np.where(np.isnan(own_sigma_m), noise_m, own_sigma_m)
    step_sigma_m = np.maximum(np.sqrt((own_sigma_m**2 + np.median(own_sigma_m) ** 2) / 2), 2 * MIN_DRIFT_SIGMA_M)
    # As the line turns, a constant offset vector averages out of the lateral offset, and shows as a step.
    offset_sigma_m = estimate_offset_sigma(step_sigma_m / 2)
    level_sigma_m = np.hypot(offset_sigma_m * mean_normal, step_sigma_m)
    normals = axis.normals[axis.get_vertex_index(CELL_M * (np.arange(cell_count) + 0.5))]
    normals = _sum_windows(normals.T) / WINDOW_CELL_COUNT
    turn = np.linalg.norm(normals[:, lag:] - normals[:, :-lag], axis=0)
    return _Profiles(
        offset_m=_divide_or_nan(sums, counts),
        window_m=window_m,
        step_m=step_m,
        step_sigma_m=np.hypot(step_sigma_m[:, None], offset_sigma_m[:, None] * turn),
        level_sigma_m=level_sigma_m,
        is_forward=np.array([member.direction > 0 for member in members]),
    )


def _find_direction_split(profiles: _Profiles, rows: IntArray) -> BoolArray | None:
    """Return which of `rows` run forward, if the two directions differ. This split does not select by offset."""
    is_forward = profiles.is_forward[rows]
    difference_m = _compute_mean(profiles.window_m[rows[is_forward]]) - _compute_mean(
        profiles.window_m[rows[~is_forward]]
    )
    difference_m = difference_m[np.isfinite(difference_m)]
    if not len(difference_m):
        return None
    is_distinct = abs(difference_m.mean()) > MIN_DIRECTION_SEPARATION_M
    return is_forward if is_distinct or np.abs(difference_m).max() > MIN_TRACK_SPACING_M else None


def _find_step_split(profiles: _Profiles, rows: IntArray) -> BoolArray | None:
    """Return which of `rows` step sideways against the others at the most significant cell, if one is significant."""
    deviation_m, peer_count = _subtract_median(profiles.step_m[rows])
    sigma_m = profiles.step_sigma_m[rows]
    squares = np.nan_to_num(deviation_m / sigma_m) ** 2
    excess = (squares.sum(axis=0) - peer_count) / np.sqrt(np.maximum(peer_count, 1))
    best_gain, best_split = STEP_PENALTY * _scale_penalty(rows), None
    for cell in dict.fromkeys([*np.argsort(-excess)[:TESTED_CELL_COUNT], squares.max(axis=0).argmax()]):
        gain, is_second = _fit_mixture(deviation_m[:, cell], sigma_m[:, cell], STEP_PRIOR_COUNT)
        if gain > best_gain:
            best_gain, best_split = gain, is_second
    return best_split


def _find_level_split(profiles: _Profiles, rows: IntArray) -> BoolArray | None:
    """Return which of `rows` run parallel to the others, or None if one track explains them all."""
    level_m = _compute_mean(_subtract_median(profiles.offset_m[rows])[0].T)
    gain, is_second = _fit_mixture(level_m, profiles.level_sigma_m[rows], PRIOR_SAMPLE_COUNT)
    return is_second if gain > LEVEL_PENALTY * _scale_penalty(rows) else None


def _scale_penalty(rows: IntArray) -> float:
    """Return a factor that is below 1 for few `rows`, among which a split can select little."""
    return min(len(rows) / POPULATION_SIZE, 1.0)


def _fit_mixture(values_m: FloatArray, sigma_m: FloatArray, prior_count: int) -> tuple[float, BoolArray]:
    """Return the log-likelihood ratio of two Gaussian components to one, and which values are in the smaller component.

    The variances are `sigma_m`² times a common factor, which is estimated with a prior of 1 that has the weight of
    `prior_count` values. The ratio is 0 if the components are closer than two tracks can be.
    """
    is_known, is_second = np.isfinite(values_m), np.zeros(len(values_m), bool)
    x, weights = values_m[is_known], sigma_m[is_known] ** -2
    if len(x) < 2 or np.ptp(x) < 0.8 * MIN_TRACK_SPACING_M:
        return 0.0, is_second
    total_count = len(x) + prior_count
    centred_m = x - weights @ x / weights.sum()
    single = -total_count / 2 * (1 + math.log((weights @ centred_m**2 + prior_count) / total_count))
    # The initial partition is at the threshold with the largest sum of squares between the two parts.
    order = np.argsort(x)
    low_weight, low_sum = np.cumsum(weights[order])[:-1], np.cumsum((weights * centred_m)[order])[:-1]
    is_high = x > x[order[np.argmax(low_sum**2 / (low_weight * (weights.sum() - low_weight)))]]
    membership = np.array([~is_high, is_high], float)
    for _ in range(MIXTURE_ITERATION_COUNT):
        means_m = membership @ (weights * x) / (membership @ weights + 1e-12)
        squares = weights * (x - means_m[:, None]) ** 2
        factor = (np.sum(membership * squares) + prior_count) / total_count
        density = membership.mean(axis=1, keepdims=True) * np.exp(-squares / (2 * factor)) + 1e-300
        membership = density / density.sum(axis=0)
    mixture = np.log(density.sum(axis=0)).sum() - (total_count * math.log(factor) + prior_count / factor) / 2
    is_high = membership[1] > 0.5
    if np.ptp(means_m) < 0.8 * MIN_TRACK_SPACING_M or is_high.all() or not is_high.any():
        return 0.0, is_second
    is_second[is_known] = is_high if is_high.mean() < 0.5 else ~is_high
    return mixture - single, is_second


def _reassign_members(profiles: _Profiles, groups: list[IntArray]) -> list[IntArray]:
    """Move each member to the group that explains its whole profile best, since a split uses only one feature."""
    for _ in range(REASSIGNMENT_COUNT):
        costs = np.column_stack([_compute_group_costs(profiles, rows) for rows in groups])
        labels = costs.argmin(axis=1)
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return groups


def _compute_group_costs(profiles: _Profiles, rows: IntArray) -> FloatArray:
    """Return the negative log-probability that each member of the bundle belongs to the group `rows`."""
    mean_step_m = _compute_mean(profiles.step_m[rows])
    squares = ((profiles.step_m - mean_step_m) / profiles.step_sigma_m) ** 2
    # A cell that the group lacks costs as much as a poor fit. Neighbouring steps share their windows.
    squares = np.where(np.isnan(mean_step_m) & np.isfinite(profiles.step_m), 2.0, np.nan_to_num(squares))
    step_cost = squares.sum(axis=1) / (WINDOW_CELL_COUNT + TURNOUT_CELL_COUNT)
    # A member is part of its own group's mean, which hides a fraction of its expected cost.
    step_cost[rows] += (
        np.isfinite(profiles.step_m[rows]).sum(axis=1) / (WINDOW_CELL_COUNT + TURNOUT_CELL_COUNT) * 2 / len(rows)
    )
    level_m = np.nan_to_num(_compute_mean((profiles.offset_m - _compute_mean(profiles.offset_m[rows])).T))
    peer_count = np.bincount(profiles.is_forward[rows], minlength=2)[profiles.is_forward.astype(np.intp)]
    return (step_cost + (level_m / profiles.level_sigma_m) ** 2) / 2 - np.log(peer_count + 0.1)


def _sum_windows(values: FloatArray) -> FloatArray:
    sums = np.cumulative_sum(values, axis=1, include_initial=True)
    return sums[:, WINDOW_CELL_COUNT:] - sums[:, :-WINDOW_CELL_COUNT]


def _divide_or_nan(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    return np.divide(numerator, denominator, out=np.full(numerator.shape, np.nan), where=denominator > 0)


def _compute_mean(values: FloatArray) -> FloatArray:
    """Return the mean of the finite values in each column, or NaN."""
    return _divide_or_nan(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))


def _compute_median(values: FloatArray) -> FloatArray:
    """Return the median of the finite values in each column, or NaN. `np.nanmedian` is ten times slower."""
    ordered, count, columns = np.sort(values, axis=0), np.isfinite(values).sum(axis=0), np.arange(values.shape[1])
    return (ordered[np.maximum(count - 1, 0) // 2, columns] + ordered[count // 2, columns]) / 2


def _subtract_median(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the deviations from each column's median, which are NaN in a column of one value, and the value counts."""
    count = np.isfinite(values).sum(axis=0).astype(float)
    return values - np.where(count > 1, _compute_median(values), np.nan), count
