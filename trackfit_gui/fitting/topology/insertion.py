"""Insertion of a route into the network: what no existing track explains becomes new track."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from trackfit_gui.fitting.topology.bundles import CORRIDOR_M
from trackfit_gui.fitting.topology.candidates import Candidates, find_candidates
from trackfit_gui.fitting.topology.curves import Curve, interpolate_rows, measure_chainage
from trackfit_gui.fitting.topology.error_model import MIN_CLEARANCE_M, MIN_TRACK_SPACING_M
from trackfit_gui.fitting.topology.route_matching import MAX_MEASURED_SIGMA_M, RouteMatch, match_route
from trackfit_gui.fitting.topology.routes import Route
from trackfit_gui.fitting.topology.tracks import Attachment, Datum, Track, TrackSet, resample_values
from trackfit_gui.fitting.topology.turnouts import locate_toe
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.easing import compute_smoothstep
from trackfit_gui.geometry.sphere import compute_norm

# A decision is ambiguous if its alternative costs less than this much more, which is a probability above 10%.
AMBIGUOUS_MARGIN = 2.2
# Below this margin, the decision is postponed until the other routes have been inserted.
POSTPONED_MARGIN = 2 * AMBIGUOUS_MARGIN
# A crossover is midway between two tracks. Other new track must keep `MIN_CLEARANCE_M` for `MIN_CLEAR_LENGTH_M`.
MIN_CROSSOVER_CLEARANCE_M = 0.35 * MIN_TRACK_SPACING_M
MIN_CLEAR_LENGTH_M = 40.0
# Fewer samples that leave a track and return to it are indistinguishable from a burst of multipath.
MIN_LOOP_SAMPLE_COUNT = 8
# The clearance is reduced by this many standard deviations of the lines' errors.
CLEARANCE_SIGMAS = 3.0
# A route that changes tracks within this distance of a switch uses that switch.
MAX_SWITCH_DISTANCE_M = 150.0
# The distance over which the end of a new track is drawn onto its parent.
BLEND_LENGTH_M = 40.0


@dataclass(frozen=True, kw_only=True, eq=False)
class MarginalTrack:
    """A part of a route that may or may not be a track of its own."""

    route: Route
    vertices: slice
    track_index: int | None  # of the new track, if it was accepted
    is_degraded: bool = False  # only one degraded pass shows it


@dataclass(frozen=True, kw_only=True, eq=False)
class Insertion:
    """The track and the chainage of each vertex of a route. The track is -1 where there is none."""

    track_index: IntArray
    chainage_m: FloatArray
    marginal_tracks: list[MarginalTrack]


def insert_route(
    track_set: TrackSet,
    route: Route,
    penalty_factor: FloatArray,
    is_kept: BoolArray,
    pin_points: FloatArray,
    *,
    may_postpone: bool,
) -> Insertion | None:
    """Add the parts of `route` that are new to `track_set`. `route` must not overlap itself.

    `penalty_factor` scales the penalties at each vertex, and `pin_points` are the pins that may mark a switch.
    A single degraded pass adds track only where `is_kept` is true. If `may_postpone` and a decision is close, nothing
    is added and the result is None.
    """
    count = len(route.curve)
    candidates = find_candidates(route, track_set)
    if not candidates.is_in_corridor.any():
        track = Track(
            curve=route.curve, sigma_m=route.sigma_m, offsets=route.offsets, noise_m=route.noise_m,
            datum=len(track_set.tracks), halt_s=route.halt_s,
        )  # fmt: skip
        index = track_set.add_track(track)
        return Insertion(track_index=np.full(count, index), chainage_m=route.curve.chainage_m, marginal_tracks=[])
    match = match_route(route, candidates, track_set, penalty_factor)
    shifts = _interpolate_shifts(route.curve, match.error_m)
    distance_m = np.abs(candidates.offset_m - np.einsum("ij,ij->i", shifts, route.curve.normals)[:, None])
    runs = [run for run in find_true_runs(match.column < 0) if _is_new_track(route, candidates, distance_m, match, run)]
    if may_postpone and any(_find_marginal_runs(route, match, runs, distance_m, POSTPONED_MARGIN)):
        return None
    accepted_runs, rejected_runs = _find_marginal_runs(route, match, runs, distance_m, AMBIGUOUS_MARGIN)

    column = _fill_columns(candidates, match, runs, distance_m)
    is_degraded = route.offsets.count == 1 and np.median(route.sigma_m) > MIN_TRACK_SPACING_M
    degraded_runs = [run for run in runs if is_degraded and is_kept[run].mean() < 0.5]
    track_index = np.where(column >= 0, candidates.track_index[np.arange(count), column], -1)
    chainage_m = candidates.chainage_m[np.arange(count), column]
    marginal_tracks = [MarginalTrack(route=route, vertices=run, track_index=None) for run in rejected_runs]
    marginal_tracks += [
        MarginalTrack(route=route, vertices=run, track_index=None, is_degraded=True) for run in degraded_runs
    ]
    _update_datums(track_set, route, candidates, match)
    _align_transfers(track_set, route, track_index, chainage_m)
    for run in (run for run in runs if run not in degraded_runs):
        neighbours = np.where(candidates.is_in_corridor[run], candidates.track_index[run, 0], -1)
        index = _add_track(track_set, route, run, track_index, chainage_m, shifts, neighbours, pin_points)
        if run in accepted_runs:
            marginal_tracks.append(MarginalTrack(route=route, vertices=run, track_index=index))
    return Insertion(track_index=track_index, chainage_m=chainage_m, marginal_tracks=marginal_tracks)


def _interpolate_shifts(curve: Curve, error_m: FloatArray) -> FloatArray:
    """Return the lateral errors `error_m` of `curve` as ECEF vectors, interpolated where they are NaN."""
    rows = np.flatnonzero(np.isfinite(error_m))
    if not len(rows):
        return np.zeros_like(curve.points)
    return interpolate_rows(curve.chainage_m, curve.chainage_m[rows], error_m[rows, None] * curve.normals[rows])


def _find_marginal_runs(
    route: Route, match: RouteMatch, new_runs: list[slice], distance_m: FloatArray, max_margin: float
) -> tuple[list[slice], list[slice]]:
    """Return those of `new_runs` whose margin is below `max_margin`, and the runs on tracks that are as marginal."""
    is_marginal, is_clear = match.margin < max_margin, distance_m.min(axis=1) > MIN_CLEARANCE_M
    rejected_runs = find_true_runs(is_marginal & (match.column >= 0))
    # A crossover is nowhere clear of other tracks, and its ends are always marginal.
    accepted_runs = [
        run for run in new_runs if is_marginal[run].all() or np.sum(2 * is_marginal[run][is_clear[run]] - 1) > 0
    ]
    min_count = MAX_SWITCH_DISTANCE_M / route.curve.spacing_m
    return accepted_runs, [run for run in rejected_runs if run.stop - run.start > min_count]


def _is_new_track(route: Route, candidates: Candidates, distance_m: FloatArray, match: RouteMatch, run: slice) -> bool:
    """Return whether the vertices `run`, which are on no track, are far enough from all tracks to be another one."""
    neighbours = [row for row in (run.start - 1, run.stop) if 0 <= row < len(match.column)]
    parents = {candidates.track_index[row, match.column[row]] for row in neighbours}
    if len(parents) == 2:  # the search may put the change anywhere along the crossover
        margin = round(MIN_CLEAR_LENGTH_M / route.curve.spacing_m)
        run = slice(max(run.start - margin, 0), run.stop + margin)
    clearance_m = (distance_m[run] - CLEARANCE_SIGMAS * candidates.sigma_m[run]).min(axis=1)
    if len(parents) == 2:
        return bool(clearance_m.max() > MIN_CROSSOVER_CLEARANCE_M)
    is_extension = any(candidates.is_at_end[row, match.column[row]] for row in neighbours)
    if len(neighbours) == 2 and not is_extension:
        # The search assumes a track spacing, and would explain slewed track as a loop plus an error of the route.
        shifts = _interpolate_shifts(route.curve, np.where(match.column < 0, np.nan, match.error_m))[run]
        offset_m = candidates.offset_m[run] - np.einsum("ij,ij->i", shifts, route.curve.normals[run])[:, None]
        clearance_m = np.minimum(clearance_m, np.abs(offset_m).min(axis=1))
        if _count_samples(route, run, clearance_m) < MIN_LOOP_SAMPLE_COUNT:
            return False
    clear_length_m = np.count_nonzero(clearance_m > MIN_CLEARANCE_M) * route.curve.spacing_m
    return float(clear_length_m) >= (1.5 * route.curve.spacing_m if is_extension else MIN_CLEAR_LENGTH_M)


def _count_samples(route: Route, run: slice, clearance_m: FloatArray) -> int:
    """Return the number of samples of `route` at the vertices of `run` whose `clearance_m` shows a separate track."""
    is_clear = np.zeros(len(route.curve), bool)
    is_clear[run] = clearance_m > MIN_CLEARANCE_M
    return sum(int(is_clear[route.curve.get_vertex_index(member.chainage_m)].sum()) for member in route.members)


def _fill_columns(candidates: Candidates, match: RouteMatch, new_runs: list[slice], distance_m: FloatArray) -> IntArray:
    """Return `match.column`, with the vertices that are neither on a track nor in `new_runs` on their likeliest one."""
    column = match.column.copy()
    for run in find_true_runs(column < 0):
        if run not in new_runs:
            neighbours = [row for row in (run.start - 1, run.stop) if 0 <= row < len(column)]
            parents = candidates.track_index[neighbours, match.column[neighbours]]
            if not neighbours:
                nearest = candidates.track_index[run, 0]
                parents = np.bincount(nearest[nearest >= 0]).argmax(keepdims=True)
            # Past the end of its parent, a vertex moves to another track only if that one explains it.
            is_parent = np.isin(candidates.track_index[run], parents)
            is_excluded = ~is_parent & (distance_m[run] > MIN_CROSSOVER_CLEARANCE_M)
            costs = np.where(is_excluded, np.inf, distance_m[run] + CORRIDOR_M * ~is_parent)
            column[run] = np.where(np.isfinite(costs.min(axis=1)), costs.argmin(axis=1), -1)
    return column


def _update_datums(track_set: TrackSet, route: Route, candidates: Candidates, match: RouteMatch) -> None:
    """Add the offset of `route` to the mean of each datum that it runs on."""
    rows = np.flatnonzero((match.column >= 0) & np.isfinite(match.error_m) & (route.sigma_m < MAX_MEASURED_SIGMA_M))
    keys = np.array([track.datum for track in track_set.tracks])[candidates.track_index[rows, match.column[rows]]]
    for key in np.unique(keys).tolist():
        own, datum = rows[keys == key], track_set.datums[key]
        normals = route.curve.normals[own]
        residual_m = candidates.offset_m[own, match.column[own]] - normals @ datum.shift
        # The ridge term leaves the component along a straight track, which is not observed, unchanged.
        change = np.linalg.solve(normals.T @ normals + 0.1 * len(own) * np.eye(3), normals.T @ residual_m)
        offsets = datum.offsets.combine(route.offsets)
        track_set.datums[key] = Datum(shift=datum.shift + change * route.offsets.count / offsets.count, offsets=offsets)


def _align_transfers(track_set: TrackSet, route: Route, track_index: IntArray, chainage_m: FloatArray) -> None:
    """Move each change between a branch and its parent to the toe, near which the two lines cannot be told apart."""
    changes = np.r_[0, np.flatnonzero(np.diff(track_index)) + 1, len(track_index)]
    max_vertex_count = round(MAX_SWITCH_DISTANCE_M / route.curve.spacing_m)
    for (previous, change), (_, following) in pairwise(pairwise(changes)):
        before, after = track_index[change - 1], track_index[change]
        if min(before, after) < 0:
            continue
        # A branch has a higher index than its parent.
        branch = track_set.tracks[max(before, after)]
        first, stop = (max(previous, change - max_vertex_count), change + 1)
        if before > after:
            first, stop = change - 1, min(following, change + max_vertex_count)
        toes = [track_set.get_point(end) for _, end in branch.attachments if end.track_index == min(before, after)]
        if not toes:
            continue
        distance_m = compute_norm(route.curve.points[first:stop, None] - np.array(toes)).min(axis=(1, 2))
        toe = first + int(distance_m.argmin())
        rows = slice(toe + 1, change) if after > before else slice(change, toe)
        if distance_m.min() < 2 * route.curve.spacing_m and rows.stop > rows.start:
            track_index[rows] = max(before, after)
            chainage_m[rows] = branch.curve.project_points(route.curve.points[rows])[0]


def _add_track(
    track_set: TrackSet,
    route: Route,
    run: slice,
    track_index: IntArray,
    chainage_m: FloatArray,
    shifts: FloatArray,
    neighbours: IntArray,
    pin_points: FloatArray,
) -> int:
    """Add the vertices `run` of `route` as a track, update `track_index` and `chainage_m`, and return its index."""
    curve, count = route.curve, len(route.curve)
    start_m, start = _attach_end(track_set, curve, track_index, run, pin_points)
    backward = Curve(curve.points[::-1], curve.spacing_m)
    backward_run = slice(count - run.stop, count - run.start)
    remaining_m, end = _attach_end(track_set, backward, track_index[::-1], backward_run, pin_points)
    end_m = max(curve.length_m - remaining_m, start_m + curve.spacing_m / 2)

    points = curve.slice_points(start_m, end_m)
    along_m = measure_chainage(points)
    length_m = along_m[-1]
    sigma_m = np.interp(start_m + along_m, curve.chainage_m, route.sigma_m)
    # The route's error is removed, to put the track in the datum of its neighbours.
    points = points - interpolate_rows(start_m + along_m, curve.chainage_m, shifts)
    for attachment, row, distance_m in ((start, 0, along_m), (end, -1, length_m - along_m)):
        if attachment:
            weight = 1 - compute_smoothstep(distance_m / min(BLEND_LENGTH_M, length_m))
            points = points + weight[:, None] * (track_set.get_point(attachment) - points[row])
    new_curve = Curve.from_polyline(points, curve.spacing_m)
    track = Track(
        curve=new_curve, sigma_m=resample_values(sigma_m, points, new_curve), offsets=route.offsets,
        noise_m=route.noise_m, datum=len(track_set.tracks), start=start, end=end,
    )  # fmt: skip
    if (
        related := [attachment.track_index for attachment in (start, end) if attachment]
        or neighbours[neighbours >= 0].tolist()
    ):
        track = replace(track, datum=track_set.tracks[related[len(related) // 2]].datum)
    index = track_set.add_track(track)
    is_inside = (curve.chainage_m >= start_m) & (curve.chainage_m <= end_m)
    track_index[is_inside] = index
    chainage_m[is_inside] = (curve.chainage_m[is_inside] - start_m) * new_curve.length_m / (end_m - start_m)
    for attachment, is_outside in ((start, curve.chainage_m < start_m), (end, curve.chainage_m > end_m)):
        rows = run.start + np.flatnonzero(is_outside[run])
        if attachment and len(rows):
            track_index[rows] = attachment.track_index
            chainage_m[rows] = track_set.tracks[attachment.track_index].curve.project_points(curve.points[rows])[0]
    return index


def _attach_end(
    track_set: TrackSet, curve: Curve, track_index: IntArray, run: slice, pin_points: FloatArray
) -> tuple[float, Attachment | None]:
    """Return the chainage on `curve` at which the new track at the vertices `run` starts, and its attachment."""
    if not run.start or track_index[run.start - 1] < 0:
        return run.start * curve.spacing_m, None
    parent_index = int(track_index[run.start - 1])
    parent = track_set.tracks[parent_index].curve
    last_point, motion = curve.points[run.start - 1], curve.points[run.start] - curve.points[run.start - 1]
    last_m = float(parent.project_points(last_point[None])[0][0])
    direction = 1 if motion @ parent.tangents[parent.get_vertex_index(last_m)] > 0 else -1
    end_m = parent.length_m if direction > 0 else 0.0
    if abs(end_m - last_m) < 2 * curve.spacing_m:
        start_m, toe_m = (run.start - 1) * curve.spacing_m + direction * (end_m - last_m), end_m
    else:
        first = np.flatnonzero(np.r_[True, track_index[: run.start] != parent_index])[-1]
        rows = slice(first, run.stop + round(MIN_CLEAR_LENGTH_M / curve.spacing_m))
        toe_along_m, toe_m = locate_toe(curve.points[rows], curve.spacing_m, run.start - first, parent, pin_points)
        start_m = first * curve.spacing_m + toe_along_m
    return start_m, Attachment(track_index=parent_index, chainage_m=toe_m, direction=direction)
