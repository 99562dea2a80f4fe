"""Map matching: the route of a train through a network of edges, and the position of each of its fixes."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.geodesic_segments import RIGHT, GeodesicSegments
from trackfit_gui.geometry.route_search import EdgeGraph
from trackfit_gui.geometry.spatial_index import Projections, SpatialIndex
from trackfit_gui.geometry.viterbi import NO_ROUTE, Candidates, Observations, Path, ViterbiDecoder
from trackfit_gui.model.line import Line
from trackfit_gui.model.locations import DEFAULT_MAX_OFFSET_M, MatchState
from trackfit_gui.model.progress import Progress
from trackfit_gui.referencing.error_scales import estimate_error_scales
from trackfit_gui.referencing.match_result import MatchResult, Route
from trackfit_gui.referencing.receiver_faults import SkippedRuns, find_skipped_runs
from trackfit_gui.referencing.route_builder import ANCHOR_DTYPE, RouteBuilder, Waypoints
from trackfit_gui.referencing.route_projection import project_fixes
from trackfit_gui.referencing.traffic_prior import MIN_CONFIDENCE, estimate_traffic_costs
from trackfit_gui.referencing.trajectory import EQUIVALENT_SPEED_M_PER_S, KEY_SPACING_M, Trajectory, compute_lengths

__all__ = ["MapMatcher", "MatchResult", "MatchState", "Route"]

# Candidate tracks per fix. In a yard, the 12 nearest tracks cover 25 m on each side.
MAX_CANDIDATE_COUNT = 12
# A receiver's error can put a train this far past its buffer stop. A larger overrun has a quadratic cost.
OVERRUN_SCALE_M = 3.0
# Half the track spacing. A smooth excursion that exceeds this and the noise is on another track.
MAX_EXCURSION_M, EXCURSION_NOISE_FACTOR = 2.0, 3.0


class MapMatcher:
    """Matches fixes to the lines of `segments`, which are the edges. Edge i has the ends 2i (start) and 2i + 1 (end).

    `connections` has the directed pairs (exit end, entry end) that a train can take.
    """

    def __init__(self, segments: GeodesicSegments, connections: ArrayLike, progress: Progress | None = None) -> None:
        pairs = np.array(connections, int).reshape(-1, 2)
        edge_length_m = np.bincount(segments.line_index, 2 * segments.half_length_m, pairs.max(initial=0) // 2 + 1)
        for edge in np.flatnonzero(edge_length_m == 0).tolist():
            pairs = _bypass_edge(pairs, edge)
        self.index = SpatialIndex(segments, pairs, (progress or Progress()).check_cancelled)
        self._graph = EdgeGraph.from_connections(edge_length_m, pairs)
        self._reverse_graph = EdgeGraph.from_connections(edge_length_m, pairs[:, ::-1])

    @classmethod
    def from_lines(cls, lines: Sequence[Line], connections: ArrayLike, progress: Progress | None = None) -> Self:
        """Return a matcher whose edges are the geodesic polylines `lines`."""
        progress = progress or Progress()
        segments = GeodesicSegments.from_lines([(line.lat, line.lon) for line in lines], progress.check_cancelled)
        return cls(segments, connections, progress)

    @classmethod
    def from_ecef(
        cls, polylines: Sequence[FloatArray], connections: ArrayLike, progress: Progress | None = None
    ) -> Self:
        """Return a matcher whose edges are `polylines`: ECEF points on the ellipsoid, at most about 100 m apart."""
        return cls(GeodesicSegments.from_ecef(polylines), connections, progress)

    def match_fixes(
        self,
        ecef: FloatArray,
        *,
        trip_start: ArrayLike | None = None,
        time_s: FloatArray | None = None,
        is_dead_reckoned: BoolArray | None = None,
        offset_sigma_m: float | None = None,
        max_offset_m: float = DEFAULT_MAX_OFFSET_M,
        use_traffic_prior: bool = False,
        progress: Progress | None = None,
    ) -> MatchResult:
        """Match the fixes `ecef`, which are finite and in recording order.

        Trip i has the rows from `trip_start[i]` to `trip_start[i + 1]`; by default there is one trip. `offset_sigma_m`
        is the per-axis prior of a trip's constant offset, estimated if None. `max_offset_m` is the search radius.
        With `use_traffic_prior`, ambiguous trips are matched again, favouring the routes that the others took.
        """
        progress, fix_count = progress or Progress(), len(ecef)
        trip_sizes = np.diff(np.asarray([0, fix_count] if trip_start is None else trip_start))
        trajectory = Trajectory(
            ecef=np.ascontiguousarray(ecef, float),
            time_s=np.full(fix_count, np.nan) if time_s is None else time_s,
            is_dead_reckoned=np.zeros(fix_count, bool) if is_dead_reckoned is None else is_dead_reckoned,
            trip_index=np.repeat(np.arange(len(trip_sizes)), trip_sizes),
        )
        if not fix_count:
            return _create_unmatched_result(0)
        projections = self.index.find_nearest(
            trajectory.ecef[trajectory.key_rows],
            max_distance_m=max_offset_m,
            max_count=MAX_CANDIDATE_COUNT,
            on_progress=lambda fraction: progress.report_step("Map matching", fraction / 2),
        )
        candidates = self._build_candidates(trajectory, projections)
        observations = _build_observations(trajectory, projections.point_index, candidates, offset_sigma_m)
        decoder, key_index = ViterbiDecoder(observations, candidates, self._graph), projections.point_index
        path = decoder.decode_trips(
            [slice(0, len(trajectory.key_rows))],
            np.zeros((2 * len(self._graph.edge_length_m), 2)),
            lambda fraction: progress.report_step("Map matching", (1 + fraction) / 2),
        )
        anchors = _build_anchors(trajectory, key_index, candidates, path)
        if use_traffic_prior and len(trip_sizes) > 1:
            trip_index = trajectory.trip_index[anchors["row"]]
            confidence_deficit = np.bincount(trip_index, MIN_CONFIDENCE - anchors["confidence"], len(trip_sizes))
            path = decoder.decode_trips(
                find_true_runs(confidence_deficit[trajectory.trip_index[trajectory.key_rows]] > 0),
                estimate_traffic_costs(self._graph, anchors, trip_index, path),
                lambda fraction: progress.check_cancelled(),
            )
            anchors = _build_anchors(trajectory, key_index, candidates, path)
        log_likelihood = _distribute_costs(trajectory, anchors["row"], observations, path)
        if not len(anchors):
            return _create_unmatched_result(fix_count, log_likelihood)

        is_anchor = np.zeros(len(trajectory.key_rows), bool)
        is_anchor[projections.point_index[path.candidate_index]] = True
        noise_sigma_m = np.sqrt(observations.noise_variance)
        runs = find_skipped_runs(trajectory, is_anchor, noise_sigma_m)
        builder = self._build_route(trajectory, anchors, path, runs, progress)
        max_noise_m = MAX_EXCURSION_M + EXCURSION_NOISE_FACTOR * noise_sigma_m[is_anchor]
        max_error_m = runs.max_error_m + np.interp(np.arange(fix_count), anchors["row"], max_noise_m)
        return self._locate_fixes(trajectory, is_anchor, builder, max_offset_m, max_error_m, log_likelihood)

    def _build_candidates(self, trajectory: Trajectory, projections: Projections) -> Candidates:
        segments, segment_index = self.index.segments, projections.segment_index
        overrun_m = np.maximum(np.abs(projections.along_m) - segments.half_length_m[segment_index], 0)
        across_m = np.copysign(np.sqrt(np.maximum(projections.offset_m**2 - overrun_m**2, 0)), projections.offset_m)
        # One horizontal basis per trip, from the frame at its first candidate. It tilts by only 9° in 1,000 km.
        trip_index = trajectory.trip_index[trajectory.key_rows[projections.point_index]]
        normal, first_rows = np.empty((len(trip_index), 2)), np.flatnonzero(np.diff(trip_index, prepend=-1))
        for start, stop in zip(first_rows, np.append(first_rows, len(trip_index))[1:], strict=True):
            basis = segments.frames[segment_index[start], RIGHT - 1 : RIGHT + 1]
            normal[start:stop] = segments.frames[segment_index[start:stop], RIGHT] @ basis.T
        return Candidates(
            edge_index=self.index.get_line_index(projections),
            chainage_m=self.index.get_chainage(projections),
            offset_m=across_m,
            normal=normal / np.maximum(compute_lengths(normal), 1e-9)[:, None],
            prior_cost=np.maximum(overrun_m / OVERRUN_SCALE_M - 1, 0) ** 2,
        )

    def _build_route(
        self, trajectory: Trajectory, anchors: np.ndarray, path: Path, runs: SkippedRuns, progress: Progress
    ) -> RouteBuilder:
        """Connect `anchors`, and extend the route into the unconnected runs as far as a receiver fault is evident."""
        anchor_rows, is_connected = anchors["row"], np.append(anchors["is_connected"], False)
        builder = RouteBuilder(self.index.segments, self._graph, self._reverse_graph, anchors)
        for crossing in np.column_stack([anchor_rows, path.exit_end, path.entry_end])[path.exit_end >= 0].tolist():
            progress.check_cancelled()
            builder.connect_ends(*crossing)
        next_anchor = np.searchsorted(anchor_rows, runs.stop_row)
        is_fault = runs.max_error_m > 0
        for run in np.flatnonzero(
            ~is_connected[next_anchor] & (is_fault[runs.start_row] | is_fault[runs.stop_row - 1])
        ):
            progress.check_cancelled()
            start, stop = runs.start_row[run], runs.stop_row[run]
            has_previous = not trajectory.is_trip_start[start]
            has_next = stop < len(trajectory) and not trajectory.is_trip_start[stop]
            # Two extensions stop short of the middle, so that a fix off the map separates them.
            max_count = (stop - start - 1) // 2 if has_previous and has_next else stop - start
            if has_previous and (count := np.append(is_fault[start : start + max_count], False).argmin()):
                builder.extend_route(trajectory, next_anchor[run] - 1, start + count - 1)
            if has_next and (count := np.append(is_fault[stop - max_count : stop][::-1], False).argmin()):
                builder.extend_route(trajectory, next_anchor[run], stop - count)
        return builder

    def _locate_fixes(
        self,
        trajectory: Trajectory,
        is_anchor: BoolArray,
        builder: RouteBuilder,
        max_offset_m: float,
        max_error_m: FloatArray,
        log_likelihood: FloatArray,
    ) -> MatchResult:
        """Return the positions on the route of `builder`.

        A bridged fix is off the map if its offset differs from that of the measured fixes by over its `max_error_m`.
        """
        anchors, fix_count = builder.get_anchors(), len(trajectory)
        waypoints = Waypoints(self._graph, anchors, builder.crossings)
        anchor_rows = np.append(anchors["row"], fix_count)
        anchor_index = np.repeat(np.arange(-1, len(anchors)), np.diff(anchor_rows, prepend=0))
        is_measured = np.repeat(is_anchor, np.diff(trajectory.key_rows, append=fix_count))
        is_on_route = is_measured | np.append(anchors["is_connected"], False)[anchor_index + 1]
        is_on_route[anchors["row"]] = True
        # Where a train enters the map, the fixes just before the first anchor are on it too.
        rows = np.flatnonzero(~is_on_route & (anchor_index + 1 < len(anchors)))
        next_rows = anchor_rows[anchor_index[rows] + 1]
        next_keys = np.append(trajectory.key_rows, -1)[np.searchsorted(trajectory.key_rows, rows)]
        rows = rows[(next_keys == next_rows) & ~trajectory.is_trip_start[next_rows]]
        rows = rows[
            compute_lengths(trajectory.ecef[rows] - trajectory.ecef[anchor_rows[anchor_index[rows] + 1]])
            < KEY_SPACING_M
        ]
        is_measured[rows] = is_on_route[rows] = True
        anchor_index[rows] += 1

        rows = np.flatnonzero(is_on_route)
        anchor_index, is_measured = anchor_index[rows], is_measured[rows]
        positions = project_fixes(
            self.index.segments, self._graph, trajectory, anchors, waypoints,
            rows=rows, anchor_index=anchor_index, is_measured=is_measured, max_offset_m=max_offset_m,
        )  # fmt: skip
        next_confidence = np.where(anchors["is_connected"], anchors["confidence"], 1.0)
        route_confidence = np.minimum(anchors["confidence"], np.append(next_confidence[1:], 1.0))
        route_anchors = np.searchsorted(anchors["row"], list(builder.route_confidence)) - 1
        route_confidence[route_anchors] *= list(builder.route_confidence.values())
        is_far_end = np.isin(anchors["row"], list(builder.route_confidence))[anchor_index] & (
            anchor_rows[anchor_index] == rows
        )
        confidence = np.where(
            is_measured, anchors["confidence"][anchor_index], route_confidence[anchor_index - is_far_end]
        )

        route = Route(
            edge_index=waypoints.edge[waypoints.leg_start],
            first_fix=anchor_rows[np.searchsorted(waypoints.anchor_waypoints, waypoints.leg_start)],
            is_connected=~waypoints.is_break[waypoints.leg_start],
        )
        result = _create_unmatched_result(fix_count, log_likelihood, route)
        right_m = np.where(positions.is_forward, positions.offset_m, -positions.offset_m)
        excursion_m = right_m - np.interp(rows, rows[is_measured], np.nan_to_num(right_m[is_measured]))
        is_matched = np.abs(excursion_m) <= np.where(is_measured, np.inf, max_error_m[rows])
        rows, is_observed = rows[is_matched], (is_measured & ~trajectory.is_dead_reckoned[rows])[is_matched]
        result.state[rows] = np.where(is_observed, MatchState.MEASURED, MatchState.BRIDGED)
        for name, values in (positions._asdict() | {"confidence": confidence}).items():
            getattr(result, name)[rows] = values[is_matched]
        return result


def _bypass_edge(connections: IntArray, edge: int) -> IntArray:
    """Return `connections` with the neighbours of `edge`, which has zero length, connected to each other instead."""
    is_exit, is_entry = (connections // 2 == edge).T
    exit_ends, entry_ends = connections[is_entry & ~is_exit], connections[is_exit & ~is_entry]
    first, second = np.nonzero(exit_ends[:, 1, None] ^ 1 == entry_ends[:, 0])
    return np.vstack(
        [connections[~(is_exit | is_entry)], np.column_stack([exit_ends[first, 0], entry_ends[second, 1]])]
    )


def _build_observations(
    trajectory: Trajectory, key_index: IntArray, candidates: Candidates, offset_sigma_m: float | None
) -> Observations:
    """Return the key fixes of `trajectory` with their error scales. `key_index` gives the fix of each candidate."""
    rows = trajectory.key_rows
    candidate_start = np.cumulative_sum(np.bincount(key_index, minlength=len(rows)), include_initial=True)
    is_continued, is_dead_reckoned = ~trajectory.is_trip_start[rows], trajectory.is_dead_reckoned[rows]
    step_m = compute_lengths(np.diff(trajectory.ecef[rows], axis=0, prepend=trajectory.ecef[:1])) * is_continued
    elapsed_s = np.diff(np.cumsum(trajectory.interval_s)[rows], prepend=0.0) * is_continued

    scales = estimate_error_scales(trajectory.trip_index[rows], step_m, ~is_dead_reckoned, key_index, candidates)
    if offset_sigma_m is not None:
        scales.offset_variance[:] = offset_sigma_m**2
    return Observations(
        candidate_start=candidate_start,
        is_trip_end=np.append(~is_continued[1:], True),
        is_dead_reckoned=is_dead_reckoned,
        step_m=step_m,
        drift_step_m=np.maximum(step_m, EQUIVALENT_SPEED_M_PER_S * elapsed_s),
        gap_m=trajectory.gap_m[rows],
        **scales._asdict(),
    )


def _build_anchors(trajectory: Trajectory, key_index: IntArray, candidates: Candidates, path: Path) -> np.ndarray:
    """Return the fixes on `path`. The confidence is the softmax of the candidates' excess costs."""
    anchor_keys = key_index[path.candidate_index]
    anchors = np.empty(len(anchor_keys), ANCHOR_DTYPE)
    anchors["row"] = trajectory.key_rows[anchor_keys]
    anchors["edge"] = candidates.edge_index[path.candidate_index]
    anchors["chainage_m"] = candidates.chainage_m[path.candidate_index]
    anchors["is_connected"] = path.exit_end != NO_ROUTE
    anchors["confidence"] = 1 / np.bincount(key_index, np.exp(-path.excess_cost))[anchor_keys]
    return anchors


def _distribute_costs(
    trajectory: Trajectory, anchor_rows: IntArray, observations: Observations, path: Path
) -> FloatArray:
    """Return the log-likelihood of each fix. The cost between two anchors is divided equally among the fixes."""
    cumulative_cost = np.full(len(trajectory), np.nan)
    cumulative_cost[anchor_rows] = path.cost
    cumulative_cost[trajectory.key_rows[observations.is_trip_end]] = path.best_cost[observations.is_trip_end]
    known_rows = np.flatnonzero(~np.isnan(cumulative_cost))
    counts = np.diff(known_rows, prepend=-1)
    costs = cumulative_cost[known_rows]
    previous_costs = np.where(np.diff(trajectory.trip_index[known_rows], prepend=-1), 0.0, np.roll(costs, 1))
    return np.repeat((previous_costs - costs) / counts, counts)


def _create_unmatched_result(
    fix_count: int, log_likelihood: FloatArray | None = None, route: Route | None = None
) -> MatchResult:
    chainage_m, offset_m, speed_m_per_s, confidence = np.full((4, fix_count), np.nan)
    return MatchResult(
        state=np.full(fix_count, MatchState.OFF_MAP, np.uint8),
        edge_index=np.full(fix_count, -1),
        chainage_m=chainage_m,
        offset_m=offset_m,
        is_forward=np.zeros(fix_count, bool),
        speed_m_per_s=speed_m_per_s,
        confidence=confidence,
        log_likelihood=np.zeros(fix_count) if log_likelihood is None else log_likelihood,
        route=route or Route(edge_index=np.empty(0, int), first_fix=np.empty(0, int), is_connected=np.empty(0, bool)),
    )
