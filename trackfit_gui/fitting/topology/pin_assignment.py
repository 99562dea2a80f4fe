"""Assignment of pins to tracks.

The nearest track is often the wrong one, because receivers are 2 m off and tracks are 4 m apart. So the lines' offset
is estimated first, as the vector that puts the most pins on a track.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.topology.error_model import MAX_OFFSET_SIGMA_M, MIN_TRACK_SPACING_M, estimate_offset_sigma
from trackfit_gui.fitting.topology.pin_checks import compute_pin_points
from trackfit_gui.fitting.topology.tracks import TrackSet
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.sphere import normalize_vectors
from trackfit_gui.model import Pin

# A surveyed pin may be this far from a track, plus `SEARCH_SIGMAS` standard deviations. The adjustment tests it.
MAX_PIN_OFFSET_M, SEARCH_SIGMAS = 10.0, 3.0
MAX_CLICK_DISTANCE_M = 200.0
# A pin may be this far past the end of a track.
MAX_OVERSHOOT_M = 50.0
# The error of a line at a pin, once its offset is removed.
LOCAL_SIGMA_M = 0.6
# The cost of a pin that no track explains, in nats.
UNEXPLAINED_COST = 4.5
# The offsets are searched on a square grid of this many points a side, over three standard deviations each way.
GRID_SIZE = 31
# Two surveyed pins within this distance along one track are side by side, if they are a track spacing apart across it.
MAX_ABREAST_M = 10.0


@dataclass(frozen=True, kw_only=True)
class PinPosition:
    """The foot of a pin on a track. `chainage_m` may lie past a free end."""

    track_index: int
    chainage_m: float
    residual_m: float  # from the track point to the track, after the removal of the track's offset
    is_plausible: bool  # False if the pin is more probably on a neighbouring track that was not driven


@dataclass(frozen=True, kw_only=True, eq=False)
class _Candidates:
    """The possible positions of the pins, one a row."""

    pin_index: IntArray
    track_index: IntArray
    chainage_m: FloatArray
    offset_m: FloatArray  # of the pin's track point, to the right of the track
    overshoot_m: FloatArray
    sigma_m: FloatArray
    normals: FloatArray  # east and north


def assign_pins(track_set: TrackSet, pins: Sequence[Pin]) -> list[PinPosition | None]:
    """Return the most probable position of each of `pins`, or None if no track is near it."""
    positions: list[PinPosition | None] = [None] * len(pins)
    if (candidates := _find_candidates(track_set, pins)) is None:
        return positions
    tracks = track_set.tracks
    offset_sigma_m = np.sqrt(
        [track.offsets.estimate_variance(float(estimate_offset_sigma(track.noise_m))) for track in tracks]
    )[candidates.track_index]
    is_surveyed = np.array([pin.surveyed for pin in pins])[candidates.pin_index]
    residual_m, sigma_m = candidates.offset_m.copy(), np.hypot(candidates.sigma_m, LOCAL_SIGMA_M)
    # First the offset that all tracks share, and then that of each datum.
    _remove_offset(candidates, residual_m, np.hypot(sigma_m, offset_sigma_m / 2), is_surveyed, MAX_OFFSET_SIGMA_M)
    datum = np.array([track.datum for track in tracks])[candidates.track_index]
    for item in np.unique(datum[is_surveyed]):
        is_shifted = is_surveyed & (datum == item)
        _remove_offset(candidates, residual_m, sigma_m, is_shifted, offset_sigma_m[is_shifted].min())
    sigma_m[~is_surveyed] = MIN_TRACK_SPACING_M
    costs = (residual_m / sigma_m) ** 2 / 2 + np.log(sigma_m) + candidates.overshoot_m / MAX_PIN_OFFSET_M
    limit_m = np.maximum(0.7 * MIN_TRACK_SPACING_M, SEARCH_SIGMAS * offset_sigma_m) + SEARCH_SIGMAS * candidates.sigma_m
    for row in np.argsort(-costs, kind="stable").tolist():
        pin, track = pins[candidates.pin_index[row]], tracks[candidates.track_index[row]]
        is_resolved = track.sigma_m[track.curve.get_vertex_index(candidates.chainage_m[row])] < 2 * MIN_TRACK_SPACING_M
        positions[candidates.pin_index[row]] = PinPosition(
            track_index=int(candidates.track_index[row]),
            chainage_m=float(candidates.chainage_m[row]),
            residual_m=float(residual_m[row]),
            is_plausible=not pin.surveyed or bool(is_resolved and abs(residual_m[row]) < limit_m[row]),
        )
    return positions


def find_displaced_pins(pins: Sequence[Pin], positions: Sequence[PinPosition | None]) -> set[int]:
    """Return the indices of the pins that are beside another pin on their track, which fits that track better."""
    ordered = sorted(
        (position.track_index, position.chainage_m, position.residual_m, index)
        for index, position in enumerate(positions)
        if position and pins[index].surveyed
    )
    displaced = set()
    for rank, (track_index, chainage_m, residual_m, index) in enumerate(ordered):
        for other_track, other_m, other_residual_m, other in ordered[rank + 1 : rank + 8]:
            limit_m = 0.85 * MIN_TRACK_SPACING_M + SEARCH_SIGMAS * max(pins[index].sigma_m, pins[other].sigma_m)
            is_abreast = other_track == track_index and other_m - chainage_m < MAX_ABREAST_M
            if is_abreast and abs(other_residual_m - residual_m) > limit_m:
                displaced.add(index if abs(residual_m) > abs(other_residual_m) else other)
    return displaced


def _find_candidates(track_set: TrackSet, pins: Sequence[Pin]) -> _Candidates | None:
    points, tables = compute_pin_points(pins), []
    is_clicked = np.array([not pin.surveyed for pin in pins], bool)
    pin_sigma_m = np.array([pin.sigma_m for pin in pins])
    side_m = np.array([pin.offset_m or 0.0 for pin in pins]) * ~is_clicked
    free_ends = {(end.track_index, end.direction) for end in track_set.find_free_ends()}
    for index, track in enumerate(track_set.tracks):
        curve = track.curve
        margin_m = MAX_CLICK_DISTANCE_M + SEARCH_SIGMAS * track.sigma_m.max()
        rows = np.flatnonzero(
            ((points > curve.bounds[0] - margin_m) & (points < curve.bounds[1] + margin_m)).all(axis=1)
        )
        if not len(rows):
            continue
        chainage_m, offset_m = curve.project_points(points[rows])
        vertex, clamped_m = curve.get_vertex_index(chainage_m), np.clip(chainage_m, 0, curve.length_m)
        overshoot_m = np.abs(chainage_m - clamped_m)
        offset_m -= np.copysign(side_m[rows], offset_m)
        sigma_m = np.hypot(pin_sigma_m[rows], track.sigma_m[vertex])
        is_free = np.where(chainage_m < 0, (index, -1) in free_ends, (index, 1) in free_ends)
        search_radius_m = MAX_PIN_OFFSET_M + SEARCH_SIGMAS * (sigma_m + track.noise_m) + overshoot_m / 10
        is_valid = (np.abs(offset_m) < search_radius_m) & (
            overshoot_m <= np.where(is_free, MAX_OVERSHOOT_M, curve.spacing_m)
        )
        is_click = is_clicked[rows]
        offset_m[is_click] = np.hypot(offset_m, overshoot_m)[is_click]
        is_valid[is_click] = offset_m[is_click] < MAX_CLICK_DISTANCE_M
        chainage_m = np.where(is_click | ~is_free, clamped_m, chainage_m)
        east = normalize_vectors(np.cross([0, 0, 1], points[rows]))
        basis = np.stack([east, np.cross(normalize_vectors(points[rows]), east)], axis=1)
        normals = np.einsum("ijk,ik->ij", basis, curve.normals[vertex])
        columns = [rows, np.full(len(rows), index), chainage_m, offset_m, overshoot_m, sigma_m, normals]
        tables.append(np.column_stack(columns)[is_valid])
    if not any(map(len, tables)):
        return None
    table = np.concatenate(tables)
    table = table[np.argsort(table[:, 0], kind="stable")]
    return _Candidates(
        pin_index=table[:, 0].astype(np.intp),
        track_index=table[:, 1].astype(np.intp),
        chainage_m=table[:, 2],
        offset_m=table[:, 3],
        overshoot_m=table[:, 4],
        sigma_m=table[:, 5],
        normals=table[:, 6:],
    )


def _remove_offset(
    candidates: _Candidates, residual_m: FloatArray, sigma_m: FloatArray, is_shifted: np.ndarray, prior_sigma_m: float
) -> None:
    """Subtract from the rows `is_shifted` of `residual_m` the offset vector that best explains their pins."""
    rows = np.flatnonzero(np.isin(candidates.pin_index, candidates.pin_index[is_shifted]))
    if not len(rows):
        return
    steps = np.linspace(-3, 3, GRID_SIZE)
    grid = np.array([np.repeat(steps, GRID_SIZE), np.tile(steps, GRID_SIZE)])
    shifts_m = (candidates.normals[rows] * is_shifted[rows, None]) @ (prior_sigma_m * grid)
    costs = ((residual_m[rows, None] - shifts_m) / sigma_m[rows, None]) ** 2 / 2
    pin_costs = np.minimum.reduceat(costs, np.flatnonzero(np.diff(candidates.pin_index[rows], prepend=-1)))
    totals = np.minimum(pin_costs, UNEXPLAINED_COST).sum(axis=0) + (grid**2).sum(axis=0) / 2
    residual_m[rows] -= shifts_m[:, totals.argmin()]
