"""The most likely sequence of track positions for a sequence of fixes. Costs are negative log-likelihoods.

A receiver's error changes slowly, so the nearest track can be the wrong one for several minutes. Each survivor of the
Viterbi algorithm therefore has a Kalman filter of that error (per-survivor processing), and its cost comes from the
innovations: a train that takes a switch moves laterally with the track, whatever the error is. The filter's state is
a constant offset and a Gauss-Markov drift, each a horizontal vector.

A survivor may skip a fix. It then keeps its last candidate, the anchor, so that the route stays connected.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.route_search import MAX_ROUTE_EDGE_COUNT, EdgeGraph, search_routes

# The correlation length of the drift: one minute at line speed.
DRIFT_LENGTH_M = 1200.0
# The variance that dead reckoning adds per metre: 0.5 m in 10 m, which is a heading error of 3°.
DEAD_RECKONING_VARIANCE_M = 0.025
# No constant error explains a long run at many standard deviations. The squared standardised offset, within these
# bounds, therefore counts as one observation per OFFSET_EVIDENCE_LENGTH_M.
MIN_SQUARED_OFFSET, MAX_SQUARED_OFFSET, OFFSET_EVIDENCE_LENGTH_M = 6.0, 25.0, 400.0
# A drift beyond this many standard deviations is more probably a parallel track, and costs up to a skipped fix.
MAX_DRIFT_SIGMAS = 5.0
# The part of an innovation beyond this many standard deviations is a step in the drift.
MAX_INNOVATION_SIGMAS = 3.0
# The cost of starting to skip fixes, and of each skipped fix, which is twice the expected cost of a matched fix.
SKIP_START_COST, SKIP_COST = 10.0, 1.2
# A dead-reckoned fix is weak evidence, so skipping it is almost free.
DEAD_RECKONING_SKIP_COST = 0.3
# The cost of a transition with no route. Its excess over the minimum halves at a logging gap of BREAK_HALF_COST_M.
MAX_BREAK_COST, MIN_BREAK_COST, BREAK_HALF_COST_M = 30.0, 2.0, 200.0
# The cost of a transition with no route at an open end, where the real track may continue unmapped.
OPEN_END_COST = 1.0
# A route costs 1 for each (DETOUR_SCALE_M + DETOUR_SCALE_FRACTION · distance) by which it exceeds the fixes' distance.
DETOUR_SCALE_M, DETOUR_SCALE_FRACTION = 2.0, 0.1
# Survivors are dropped at this cost above the best. It exceeds a skip followed by a break.
BEAM_COST = 45.0
# An alternative at this cost above the best has a probability below 0.1%, and is ignored in the confidence.
MAX_ALTERNATIVE_COST = 7.0
# The capacity for survivors: the candidates of one fix, and a skipping survivor for each edge nearby.
MAX_SURVIVOR_COUNT = 32
# The number of route searches that are cached, in a direct-mapped cache.
CACHE_SLOT_COUNT = 127
# Fixes per cancellation check.
BATCH_SIZE = 10_000

# The values of `Path.exit_end` for a transition along one edge, and for one with no route.
SAME_EDGE, NO_ROUTE = -1, -2
# The columns of a survivor. The mean is (offset x, offset y, drift x, drift y), and the covariance is row-major.
_COST, _ANCHOR, _IS_SKIPPING, _DISTANCE, _MEAN, _COVARIANCE, _COLUMN_COUNT = 0, 1, 2, 3, 4, 8, 24


class Observations(NamedTuple):
    """The fixes to match, with the scales of their errors."""

    candidate_start: IntArray  # the candidates of fix k are the rows from element k to element k + 1
    is_trip_end: BoolArray
    is_dead_reckoned: BoolArray
    step_m: FloatArray  # the distance from the previous fix
    drift_step_m: FloatArray  # the same, or the equivalent of the elapsed time if that is larger
    gap_m: FloatArray  # the part of `drift_step_m` that was not logged
    noise_variance: FloatArray
    drift_variance: FloatArray
    offset_variance: FloatArray


class Candidates(NamedTuple):
    """The projections of fixes onto nearby edges."""

    edge_index: IntArray
    chainage_m: FloatArray
    offset_m: FloatArray
    normal: FloatArray  # the unit vector to the right, in a horizontal basis that is constant within a trip
    prior_cost: FloatArray


class Path(NamedTuple):
    """The candidates on the most likely path. `exit_end` and `entry_end` describe the route from the previous one."""

    candidate_index: IntArray
    exit_end: IntArray
    entry_end: IntArray
    cost: FloatArray  # cumulative within the trip
    excess_cost: FloatArray  # for every candidate: the cost of the best path through it, above that of this path
    best_cost: FloatArray  # for every fix: the cumulative cost of the best survivor


class _Lattice(NamedTuple):
    """The best transition into each candidate, and the best one from another edge."""

    links: IntArray  # predecessor, alternative predecessor, exit end, entry end
    costs: FloatArray  # cumulative cost, excess cost of the alternative
    excess_cost: FloatArray
    is_on_path: BoolArray
    best_cost: FloatArray


class _RouteCache(NamedTuple):
    keys: FloatArray  # exit end, search radius, row count
    ends: IntArray
    distance_m: FloatArray
    parents: IntArray


class ViterbiDecoder:
    """The lattice of `observations` and `candidates` on `graph`. A trip can be decoded again with another prior."""

    def __init__(self, observations: Observations, candidates: Candidates, graph: EdgeGraph) -> None:
        self._inputs, candidate_count = (observations, candidates, graph), len(candidates.edge_index)
        self._lattice = _Lattice(
            links=np.full((candidate_count, 4), -1),
            costs=np.zeros((candidate_count, 2)),
            excess_cost=np.empty(candidate_count),
            is_on_path=np.empty(candidate_count, bool),
            best_cost=np.zeros(len(observations.step_m)),
        )
        shape = CACHE_SLOT_COUNT, MAX_ROUTE_EDGE_COUNT
        self._cache = _RouteCache(
            np.full((shape[0], 3), -1.0), np.empty(shape, int), np.empty(shape), np.empty(shape[1], int)
        )

    def decode_trips(
        self, fix_ranges: Iterable[slice], traffic_costs: FloatArray, on_progress: Callable[[float], None]
    ) -> Path:
        """Decode `fix_ranges`, which consist of whole trips, and return the paths of all trips.

        `traffic_costs` has a row for each end: the cost of entering its edge by it, and the cost of leaving by it. A
        route starts with an entry, and pays both at a node. `on_progress` receives the completed fraction.
        """
        lattice, candidate_start = self._lattice, self._inputs[0].candidate_start
        survivors, survivor_count = np.zeros((2, MAX_SURVIVOR_COUNT, _COLUMN_COUNT)), 0
        for fixes in fix_ranges:
            rows = slice(candidate_start[fixes.start], candidate_start[fixes.stop])
            lattice.excess_cost[rows], lattice.is_on_path[rows] = np.inf, False
            for start in range(fixes.start, fixes.stop, BATCH_SIZE):
                on_progress(start / len(lattice.best_cost))
                stop = min(start + BATCH_SIZE, fixes.stop)
                survivor_count = _run_forward_pass(
                    *self._inputs, traffic_costs, self._cache, lattice, survivors, survivor_count, start, stop
                )
        propagate_excess_costs(lattice.links, lattice.costs, lattice.excess_cost, lattice.is_on_path)
        path = np.flatnonzero(lattice.is_on_path)
        exit_end, entry_end = lattice.links[path, 2:].T
        return Path(path, exit_end, entry_end, lattice.costs[path, 0], lattice.excess_cost, lattice.best_cost)


@compile_kernel
def _run_forward_pass(
    observations: Observations,
    candidates: Candidates,
    graph: EdgeGraph,
    traffic_costs: FloatArray,
    cache: _RouteCache,
    lattice: _Lattice,
    survivors: FloatArray,
    survivor_count: int,
    start: int,
    stop: int,
) -> int:
    """Fill `lattice` for the fixes from `start` to `stop`, and return the new `survivor_count`, 0 between trips.

    `survivors[k % 2]` holds the survivors before fix k.
    """
    edge_index, chainage_m, offset_m, normal, prior_cost = candidates
    edge_length_m, row_start = graph.edge_length_m, graph.row_start
    for k in range(start, stop):
        old, new = k % 2, 1 - k % 2
        is_dead_reckoned, step_m = observations.is_dead_reckoned[k], observations.step_m[k]
        noise_variance, drift_variance = observations.noise_variance[k], observations.drift_variance[k]
        if survivor_count == 0:
            survivor_count = 1
            for column in range(_COLUMN_COUNT):
                survivors[old, 0, column] = 0.0
            survivors[old, 0, _ANCHOR] = -1
            for axis in range(4):
                variance = observations.offset_variance[k] if axis < 2 else drift_variance
                survivors[old, 0, _COVARIANCE + 5 * axis] = variance

        correlation = 1.0 if is_dead_reckoned else math.exp(-observations.drift_step_m[k] / DRIFT_LENGTH_M)
        process_variance = drift_variance * (1 - correlation**2) + is_dead_reckoned * DEAD_RECKONING_VARIANCE_M * step_m
        for i in range(survivor_count):
            survivors[old, i, _DISTANCE] += step_m
            factor = correlation
            if (
                survivors[old, i, _IS_SKIPPING] and not is_dead_reckoned
            ):  # a satellite fix ends the dead-reckoning drift
                variance = max(survivors[old, i, _COVARIANCE + 10], survivors[old, i, _COVARIANCE + 15])
                factor = min(factor, math.sqrt(drift_variance / variance))
            _predict_state(survivors, old, i, factor, process_variance)

        gap_ratio = observations.gap_m[k] / BREAK_HALF_COST_M
        break_cost = MIN_BREAK_COST + (MAX_BREAK_COST - MIN_BREAK_COST) / (1 + gap_ratio**2)
        nominal_variance = noise_variance + process_variance
        reset_variance = observations.offset_variance[k] + drift_variance + noise_variance
        offset_weight = (not is_dead_reckoned) * min(step_m / OFFSET_EVIDENCE_LENGTH_M, 1.0) / 2
        new_count, best_cost = 0, math.inf
        for j in range(observations.candidate_start[k], observations.candidate_start[k + 1]):
            x, y, edge = normal[j, 0], normal[j, 1], edge_index[j]
            squared_offset = min(offset_m[j] ** 2 / reset_variance, MAX_SQUARED_OFFSET)
            fix_cost = prior_cost[j] + offset_weight * max(squared_offset - MIN_SQUARED_OFFSET, 0.0)
            is_at_open_end = _is_near_open_end(edge, chainage_m[j], step_m, edge_length_m, row_start)
            winner, winner_edge, winner_cost, is_winner_reset = -1, -1, math.inf, False
            alternative, alternative_cost = -1, math.inf
            for i in range(survivor_count):
                cost, anchor, anchor_edge = survivors[old, i, _COST] + fix_cost, int(survivors[old, i, _ANCHOR]), -1
                if anchor < 0 and is_at_open_end and survivors[old, i, _IS_SKIPPING]:
                    cost -= SKIP_START_COST  # a trip that starts off the map enters it here
                max_cost = min(winner_cost + MAX_ALTERNATIVE_COST, alternative_cost, best_cost + BEAM_COST)
                if cost >= max_cost:
                    continue
                exit_end, entry_end, is_reset = NO_ROUTE, NO_ROUTE, False
                if anchor >= 0:
                    anchor_edge, anchor_m, distance_m = (
                        edge_index[anchor],
                        chainage_m[anchor],
                        survivors[old, i, _DISTANCE],
                    )
                    scale_m = DETOUR_SCALE_M + DETOUR_SCALE_FRACTION * distance_m
                    route_m = distance_m + scale_m * break_cost
                    if anchor_edge == edge and abs(chainage_m[j] - anchor_m) < route_m:
                        route_m, exit_end = abs(chainage_m[j] - anchor_m), SAME_EDGE
                    for side in range(2):
                        exit_m = edge_length_m[anchor_edge] - anchor_m if side else anchor_m
                        if exit_m + min(chainage_m[j], edge_length_m[edge] - chainage_m[j]) < route_m:
                            length_m, end = _measure_route(
                                graph, cache, 2 * anchor_edge + side, edge, chainage_m[j], route_m - exit_m
                            )
                            if end >= 0:
                                route_m, exit_end, entry_end = exit_m + length_m, 2 * anchor_edge + side, end
                    is_reset = exit_end == NO_ROUTE and (
                        is_at_open_end or _is_near_open_end(anchor_edge, anchor_m, step_m, edge_length_m, row_start)
                    )
                    cost += OPEN_END_COST if is_reset else max(route_m - distance_m, 0.0) / scale_m
                    if exit_end >= 0:
                        cost += max(traffic_costs[entry_end, 0] + traffic_costs[exit_end, 1], 0.0)
                    if exit_end != NO_ROUTE and lattice.links[anchor, 2] == NO_ROUTE:  # the direction is now known
                        is_backward = exit_end % 2 == 0 if exit_end >= 0 else chainage_m[j] < anchor_m
                        cost += traffic_costs[2 * anchor_edge + is_backward, 0]
                    if cost >= max_cost:
                        continue
                innovation_m, variance = offset_m[j], reset_variance
                if not is_reset:
                    mean_m, variance = _predict_offset(survivors, old, i, x, y)
                    innovation_m, variance = innovation_m - mean_m, variance + noise_variance
                    if not is_dead_reckoned:
                        drift_m = x * survivors[old, i, _MEAN + 2] + y * survivors[old, i, _MEAN + 3]
                        excess = abs(drift_m) / math.sqrt(drift_variance) / MAX_DRIFT_SIGMAS - 1
                        cost += SKIP_COST * min(max(2 * excess, 0.0), 1.0)
                # Student's t with four degrees of freedom, relative to its density at zero for a converged filter.
                cost += 0.5 * math.log(variance / nominal_variance * (1 + innovation_m**2 / (4 * variance)) ** 5)
                if cost < winner_cost:
                    if winner >= 0 and winner_edge != anchor_edge:
                        alternative, alternative_cost = lattice.links[j, 0], winner_cost
                    winner, winner_edge, winner_cost, is_winner_reset = i, anchor_edge, cost, is_reset
                    lattice.links[j, 0], lattice.links[j, 2], lattice.links[j, 3] = anchor, exit_end, entry_end
                elif cost < alternative_cost and winner_edge != anchor_edge:
                    alternative, alternative_cost = anchor, cost
            if winner_cost >= best_cost + BEAM_COST:
                continue
            lattice.links[j, 1] = alternative
            lattice.costs[j, 0], lattice.costs[j, 1] = winner_cost, alternative_cost - winner_cost
            for column in range(_COLUMN_COUNT):
                is_copied = column >= _MEAN and not is_winner_reset
                survivors[new, new_count, column] = survivors[old, winner, column] if is_copied else 0.0
            if is_winner_reset:
                for axis in range(4):
                    variance = observations.offset_variance[k] if axis < 2 else drift_variance
                    survivors[new, new_count, _COVARIANCE + 5 * axis] = variance
            survivors[new, new_count, _COST], survivors[new, new_count, _ANCHOR] = winner_cost, j
            _update_state(survivors, new, new_count, x, y, offset_m[j], noise_variance)
            new_count, best_cost = new_count + 1, min(best_cost, winner_cost)

        skip_start = new_count
        for i in range(survivor_count):
            anchor = int(survivors[old, i, _ANCHOR])
            cost = survivors[old, i, _COST] + (DEAD_RECKONING_SKIP_COST if is_dead_reckoned else SKIP_COST)
            if not survivors[old, i, _IS_SKIPPING] and (
                anchor < 0
                or not (
                    is_dead_reckoned
                    or _is_near_open_end(edge_index[anchor], chainage_m[anchor], step_m, edge_length_m, row_start)
                )
            ):
                cost += SKIP_START_COST
            # Replace the skipping survivor of the same edge or, at full capacity, the last one.
            slot = min(new_count, MAX_SURVIVOR_COUNT - 1)
            for other in range(skip_start, new_count):
                other_anchor = int(survivors[new, other, _ANCHOR])
                if min(anchor, other_anchor) >= 0 and edge_index[anchor] == edge_index[other_anchor]:
                    slot = other
            if cost < (best_cost + BEAM_COST if slot == new_count else survivors[new, slot, _COST]):
                for column in range(_COLUMN_COUNT):
                    survivors[new, slot, column] = survivors[old, i, column]
                survivors[new, slot, _COST], survivors[new, slot, _IS_SKIPPING] = cost, 1.0
                new_count, best_cost = max(new_count, slot + 1), min(best_cost, cost)

        survivor_count, lattice.best_cost[k] = new_count, best_cost
        if observations.is_trip_end[k]:
            is_path_found = False
            for i in range(survivor_count):
                anchor, excess_cost = int(survivors[new, i, _ANCHOR]), survivors[new, i, _COST] - best_cost
                if anchor >= 0:
                    lattice.excess_cost[anchor] = min(lattice.excess_cost[anchor], excess_cost)
                    lattice.is_on_path[anchor] |= excess_cost == 0 and not is_path_found
                is_path_found |= excess_cost == 0
            survivor_count = 0
    return survivor_count


@compile_kernel
def propagate_excess_costs(links: IntArray, costs: FloatArray, excess_cost: FloatArray, is_on_path: BoolArray) -> None:
    """Propagate `excess_cost` and `is_on_path` from the last nodes of a lattice to their predecessors.

    The first two columns of `links` are a node's predecessor and its alternative, or -1. The second column of `costs`
    is the excess cost of that alternative.
    """
    for j in range(len(links) - 1, -1, -1):
        predecessor, alternative = links[j, 0], links[j, 1]
        if predecessor >= 0:
            excess_cost[predecessor] = min(excess_cost[predecessor], excess_cost[j])
            is_on_path[predecessor] |= is_on_path[j]
        if alternative >= 0:
            excess_cost[alternative] = min(excess_cost[alternative], excess_cost[j] + costs[j, 1])


@compile_kernel
def _predict_state(survivors: FloatArray, buffer: int, i: int, correlation: float, process_variance: float) -> None:
    """Apply the Kalman time update to the drift of `survivors[buffer, i]`."""
    for drift in range(2, 4):
        survivors[buffer, i, _MEAN + drift] *= correlation
        for other in range(4):
            survivors[buffer, i, _COVARIANCE + 4 * drift + other] *= correlation
            survivors[buffer, i, _COVARIANCE + 4 * other + drift] *= correlation
    survivors[buffer, i, _COVARIANCE + 10] += process_variance
    survivors[buffer, i, _COVARIANCE + 15] += process_variance


@compile_kernel
def _project_row(survivors: FloatArray, buffer: int, i: int, column: int, x: float, y: float) -> float:
    """Return the dot product of the observation vector (x, y, x, y) and the four values from `column` on."""
    return x * (survivors[buffer, i, column] + survivors[buffer, i, column + 2]) + y * (
        survivors[buffer, i, column + 1] + survivors[buffer, i, column + 3]
    )


@compile_kernel
def _predict_offset(survivors: FloatArray, buffer: int, i: int, x: float, y: float) -> tuple[float, float]:
    """Return the mean and the variance of the error of `survivors[buffer, i]` along the unit vector (x, y)."""
    variance = 0.0
    for row in range(4):
        variance += (y if row % 2 else x) * _project_row(survivors, buffer, i, _COVARIANCE + 4 * row, x, y)
    return _project_row(survivors, buffer, i, _MEAN, x, y), variance


@compile_kernel
def _update_state(
    survivors: FloatArray, buffer: int, i: int, x: float, y: float, offset_m: float, noise_variance: float
) -> None:
    """Apply the Kalman measurement update for `offset_m` along the unit vector (x, y)."""
    mean_m, variance = _predict_offset(survivors, buffer, i, x, y)
    innovation_m = offset_m - mean_m
    step_variance = max((innovation_m / MAX_INNOVATION_SIGMAS) ** 2 - variance - noise_variance, 0.0)
    survivors[buffer, i, _COVARIANCE + 10] += step_variance * x * x
    survivors[buffer, i, _COVARIANCE + 11] += step_variance * x * y
    survivors[buffer, i, _COVARIANCE + 14] += step_variance * x * y
    survivors[buffer, i, _COVARIANCE + 15] += step_variance * y * y
    precision = 1 / (variance + step_variance + noise_variance)
    cross_covariance = (
        _project_row(survivors, buffer, i, _COVARIANCE, x, y),
        _project_row(survivors, buffer, i, _COVARIANCE + 4, x, y),
        _project_row(survivors, buffer, i, _COVARIANCE + 8, x, y),
        _project_row(survivors, buffer, i, _COVARIANCE + 12, x, y),
    )
    for row in range(4):
        gain = cross_covariance[row] * precision
        survivors[buffer, i, _MEAN + row] += gain * innovation_m
        for column in range(4):
            survivors[buffer, i, _COVARIANCE + 4 * row + column] -= gain * cross_covariance[column]


@compile_kernel
def _measure_route(
    graph: EdgeGraph, cache: _RouteCache, exit_end: int, edge: int, chainage_m: float, max_length_m: float
) -> tuple[float, int]:
    """Return the length of the shortest route from `exit_end` to `chainage_m` on `edge`, and the end that it enters.

    The end is -1 if no route is shorter than `max_length_m`.
    """
    keys, ends, distance_m, parents = cache
    slot, entry_end = exit_end % CACHE_SLOT_COUNT, -1
    if keys[slot, 0] != exit_end or keys[slot, 1] < max_length_m:
        keys[slot, 0], keys[slot, 1] = exit_end, 2 * max_length_m
        keys[slot, 2] = search_routes(graph, exit_end, 2 * max_length_m, ends[slot], distance_m[slot], parents)
    for row in range(int(keys[slot, 2])):
        end = ends[slot, row]
        if end // 2 == edge:
            length_m = distance_m[slot, row] + (graph.edge_length_m[edge] - chainage_m if end % 2 else chainage_m)
            if length_m < max_length_m:
                max_length_m, entry_end = length_m, end
    return max_length_m, entry_end


@compile_kernel
def _is_near_open_end(
    edge: int, chainage_m: float, max_distance_m: float, edge_length_m: FloatArray, row_start: IntArray
) -> bool:
    """Return whether `chainage_m` is within `max_distance_m` of an end of `edge` that has no successor."""
    return (chainage_m < max_distance_m and row_start[2 * edge] == row_start[2 * edge + 1]) or (
        edge_length_m[edge] - chainage_m < max_distance_m and row_start[2 * edge + 1] == row_start[2 * edge + 2]
    )
