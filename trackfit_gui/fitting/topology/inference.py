"""The steps from trips to tracks: traces, routes, and their insertion in order of support."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.fitting.topology.bundles import CORRIDOR_M, CORRIDOR_SIGMAS, Member
from trackfit_gui.fitting.topology.curves import Curve
from trackfit_gui.fitting.topology.edits import EditLines
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M
from trackfit_gui.fitting.topology.insertion import MarginalTrack, insert_route
from trackfit_gui.fitting.topology.routes import Route, build_routes, pool_offsets
from trackfit_gui.fitting.topology.traces import DEAD_RECKONING_ERROR_RATE, Trace
from trackfit_gui.fitting.topology.tracks import Placement, TrackSet
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.model import Progress
from trackfit_gui.model.topology import TopologyEditKind

# Without pins to hold it, dead reckoning links two measured parts of a route over at most this distance.
MAX_DEAD_RECKONING_M = 1000.0
# A line must turn by about this much to come back beside itself.
MIN_RETURN_TURN_RAD = 2.5
# The parts of a route that returns to itself share this many vertices, by which they are joined.
OVERLAP_VERTEX_COUNT = 6
# The penalties are scaled by these factors along track that the user accepted, and where pins show parallel tracks.
ACCEPTED_PENALTY_FACTOR, PINNED_PENALTY_FACTOR = 0.05, 0.5
# Along a section that the user merged, the standard deviation of the lines is raised to this.
MERGED_SIGMA_M = 8.0
# Two pins this close together are on parallel tracks, if the line between them crosses the route.
MAX_PIN_PAIR_DISTANCE_M = 8.0
# A fix that is farther from its route is on no track.
MAX_FIX_OFFSET_M = 100.0


def infer_tracks(
    traces: Sequence[Trace], pin_points: FloatArray, edits: EditLines, *, keep_uncertain: bool, progress: Progress
) -> tuple[TrackSet, list[MarginalTrack]]:
    """Return the tracks that `traces` ran on, and the decisions that were close.

    Args:
        traces: All traces of the survey.
        pin_points: The ECEF coordinates of the surveyed pins that lie on a centre line.
        edits: The user's decisions.
        keep_uncertain: Whether track that only dead reckoning or one degraded pass shows is kept.
        progress: Receives the completed fraction.
    """
    routes = build_routes(traces, progress)
    routes.sort(key=lambda route: -route.curve.length_m * route.offsets.count / max(route.noise_m, 0.5) ** 2)
    pairs = KDTree(pin_points).query_pairs(MAX_PIN_PAIR_DISTANCE_M, output_type="ndarray")
    track_set, marginal_tracks = TrackSet(pooled_offsets=pool_offsets(routes)), list[MarginalTrack]()
    # A route whose match is close is queued once more, since the other routes may decide it.
    queue = deque((route, True) for route in routes)
    while queue:
        progress.report_step("Finding the tracks", 1 - len(queue) / len(routes))
        route, may_postpone = queue.popleft()
        track_index, chainage_m = np.full(len(route.curve), -1), np.zeros(len(route.curve))
        is_accepted = edits.find_covered(TopologyEditKind.ACCEPT, route.curve.points)
        is_merged = edits.find_covered(TopologyEditKind.MERGE, route.curve.points)
        factor = PINNED_PENALTY_FACTOR if _has_parallel_pins(route.curve, pin_points[pairs]) else 1.0
        penalty_factor = np.where(is_accepted, ACCEPTED_PENALTY_FACTOR, factor)
        edited_route = replace(route, sigma_m=np.maximum(route.sigma_m, MERGED_SIGMA_M * is_merged))
        is_kept = is_accepted | keep_uncertain
        parts = list(_split_route(route, is_kept))
        for vertices in parts:
            insertion = insert_route(
                track_set, _slice_route(edited_route, vertices), penalty_factor[vertices], is_kept[vertices],
                pin_points, may_postpone=may_postpone and len(parts) == 1 and bool(queue),
            )  # fmt: skip
            if not insertion:
                queue.append((route, False))
                break
            track_index[vertices], chainage_m[vertices] = insertion.track_index, insertion.chainage_m
            marginal_tracks += insertion.marginal_tracks
        else:
            direction = _find_directions(track_set, route.curve, track_index, chainage_m)
            for member in route.members:
                progress.check_cancelled()
                track_set.placements.append(_place_fixes(route.curve, member, track_index, chainage_m, direction))
    return track_set, marginal_tracks


def _has_parallel_pins(curve: Curve, pairs: FloatArray) -> bool:
    """Return whether any of the `pairs` of pins lies across `curve`, a track spacing apart."""
    if not len(pairs):
        return False
    distance_m, vertex = curve.tree.query(pairs[:, 0], distance_upper_bound=CORRIDOR_M)
    is_near = np.isfinite(distance_m)
    across_m = np.einsum("ij,ij->i", curve.normals[vertex[is_near]], pairs[is_near, 1] - pairs[is_near, 0])
    return bool((np.abs(across_m) >= MIN_TRACK_SPACING_M).any())


def _split_route(route: Route, is_kept: BoolArray) -> Iterator[slice]:
    """Yield the parts of `route` to insert. None overlaps itself, or has long dead reckoning outside `is_kept`."""
    curve = route.curve
    is_mapped = np.ones(len(curve), bool)
    # The receiver is still converging for some distance after dead reckoning.
    for run in find_true_runs((route.is_dead_reckoned | (route.sigma_m > MIN_TRACK_SPACING_M)) & ~is_kept):
        is_open = run.start == 0 or run.stop == len(curve)
        is_long = route.sigma_m[run].max() > DEAD_RECKONING_ERROR_RATE * MAX_DEAD_RECKONING_M
        is_mapped[run] = not (route.is_dead_reckoned[run].mean() > 0.5 and (is_open or is_long))
    pairs = np.empty((0, 2), np.intp)
    if np.ptp(curve.heading_rad) > MIN_RETURN_TURN_RAD:
        pairs = curve.tree.query_pairs(2 * CORRIDOR_M, output_type="ndarray")
        pairs = pairs[np.diff(pairs)[:, 0] * curve.spacing_m > 2 * np.pi * CORRIDOR_M]
        pairs = pairs[np.lexsort((-pairs[:, 0], pairs[:, 1]))]
    for run in find_true_runs(is_mapped):
        start = cut = run.start
        for earlier, later in pairs.tolist():
            if earlier >= cut and later < run.stop:
                cut = (earlier + later) // 2
                yield slice(start, cut + OVERLAP_VERTEX_COUNT // 2)
                start = cut - OVERLAP_VERTEX_COUNT // 2
        if run.stop - start > (OVERLAP_VERTEX_COUNT if run.stop - start < len(curve) else 1):
            yield slice(start, run.stop)


def _slice_route(route: Route, vertices: slice) -> Route:
    if vertices == slice(0, len(route.curve)):
        return route
    return replace(
        route,
        curve=Curve(route.curve.points[vertices], route.curve.spacing_m),
        sigma_m=route.sigma_m[vertices],
        is_dead_reckoned=route.is_dead_reckoned[vertices],
        halt_s=route.halt_s[vertices],
    )


def _find_directions(track_set: TrackSet, curve: Curve, track_index: IntArray, chainage_m: FloatArray) -> IntArray:
    """Return 1 where `curve` runs toward the increasing chainage of its track, and else -1."""
    direction = np.ones(len(curve), np.intp)
    for index in np.unique(track_index[track_index >= 0]):
        if (track_curve := track_set.tracks[index].curve) is not curve:
            rows = np.flatnonzero(track_index == index)
            tangents = track_curve.tangents[track_curve.get_vertex_index(chainage_m[rows])]
            direction[rows] = np.where(np.einsum("ij,ij->i", tangents, curve.tangents[rows]) < 0, -1, 1)
    return direction


def _place_fixes(
    curve: Curve, member: Member, track_index: IntArray, chainage_m: FloatArray, direction: IntArray
) -> Placement:
    """Place the fixes of `member`, given the track, chainage and direction at each vertex of `curve`."""
    trace = member.trace
    route_m, offset_m = curve.project_points(trace.fix_points, member.chainage_m[trace.sample_index])
    vertex = curve.get_vertex_index(route_m)
    along_m = route_m - curve.chainage_m[vertex]
    is_near = np.hypot(offset_m, along_m) < MAX_FIX_OFFSET_M + CORRIDOR_SIGMAS * trace.sigma_m[trace.sample_index]
    return Placement(
        trace=trace,
        track_index=np.where(is_near, track_index[vertex], -1),
        chainage_m=chainage_m[vertex] + direction[vertex] * along_m,
        is_forward=direction[vertex] == member.direction,
    )
