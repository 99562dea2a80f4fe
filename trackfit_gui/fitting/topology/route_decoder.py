"""The most likely explanation of a route's offsets from the tracks beside it. Costs are negative log-likelihoods.

At each vertex the route is in one of four modes: on a track, on a track while its receiver is faulty, on new track
parallel to one, or on new track of any shape. Each survivor of a Viterbi search has a Kalman filter of the route's
error. A turnout shows as a step that the drift cannot explain, and a parallel track as an offset that turns with the
line, which the constant offset vector of a receiver does not.
"""

import math
from typing import NamedTuple

import numpy as np

from trackfit_gui.fitting.topology.candidates import CANDIDATE_COUNT
from trackfit_gui.fitting.topology.error_model import MIN_CLEARANCE_M, NOMINAL_TRACK_SPACING_M
from trackfit_gui.fitting.topology.route_filter import (
    DRIFT,
    MEAN,
    OFFSET,
    SPACING,
    UNUSUAL_ERROR,
    copy_filter,
    create_filters,
    predict_state,
    project_row,
    project_variance,
    reset_state,
    update_filter,
)
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.viterbi import DRIFT_LENGTH_M, propagate_excess_costs

ON_TRACK, FAULTY, PARALLEL, FREE = range(4)

# The uncertainty of the lateral distance that a turnout covers, whether it leads to new track or to a known one.
SPACING_SIGMA_M = 0.5
# The mean and the standard deviation of a track spacing: nominal on either side, or wide, as at a platform.
SPACING_PRIORS_M = (
    (-NOMINAL_TRACK_SPACING_M, SPACING_SIGMA_M),
    (NOMINAL_TRACK_SPACING_M, SPACING_SIGMA_M),
    (0.0, 10.0),
)
# The costs per metre of track of any shape, of a fault, and of new track that lacks clearance from another.
FREE_COST_PER_M, FAULT_COST_PER_M, OVERLAP_COST_PER_M = 0.01, 0.02, 0.01
# The cost of each vertex at which new track passes over the free end of another without joining it.
END_OVERLAP_COST = 2.0
# The correlation length of the unusual errors.
UNUSUAL_ERROR_LENGTH_M = 250.0
# A route can pass from one track to another, for this cost, where they are less than `MAX_TRANSFER_M` apart.
TRANSFER_COST, MAX_TRANSFER_M = 0.1, 1.0
# Survivors in one mode on one track are merged if their lateral errors and offset variances are as similar as this.
MERGE_DISTANCE_M, MERGE_VARIANCE_RATIO = 1.5, 4.0
# Survivors are dropped at this cost above the best. It exceeds the cost of a fault, which may be repaid much later.
BEAM_COST, MAX_SURVIVOR_COUNT = 20.0, 32

# The integer and the real columns of a node. The first two of each are those that `propagate_excess_costs` takes.
_PREDECESSOR, _ALTERNATIVE, _VERTEX, _MODE, _COLUMN, _DATUM, _LINK_COUNT = range(7)
_COST, _ALTERNATIVE_COST, _ERROR, _SPACING, _PENDING_COST, _VALUE_COUNT = range(6)
# Two alternating blocks of filters belong to the survivors. The filter after them is the one being evaluated.
_TRIAL = 2 * MAX_SURVIVOR_COUNT


class RouteModel(NamedTuple):
    """The observations and priors of one route. Arrays have a row per vertex, and the columns of `Candidates`."""

    track_index: IntArray
    datum: IntArray
    offset_m: FloatArray
    sigma_m: FloatArray  # of the unusual errors
    expected_cost: FloatArray  # of an observation; it is subtracted, since two of the modes have no observation
    offset_variance: FloatArray  # per axis, of the constant offset from the candidate's datum
    is_at_end: BoolArray
    normals: FloatArray  # the unit vector to the right, in a plane
    drift_step_m: FloatArray  # the distance from the previous vertex, plus the equivalent of a halt
    switch_cost: FloatArray  # of each end of a turnout
    parallel_cost: FloatArray  # of new track that starts to run beside a track without a switch
    fault_cost: FloatArray
    jump_variance: float  # per axis, of the change of the offset if a fault leaves the receiver displaced
    noise_variance: float
    drift_variance: float
    converged_variance: float  # of the error that a filter predicts in its steady state
    vertex_spacing_m: float


class Nodes(NamedTuple):
    """The survivors of all vertices, in order."""

    vertex: IntArray
    mode: IntArray
    column: IntArray  # of the track that the mode refers to; -1 in the mode `FREE`
    error_m: FloatArray  # the filter's lateral error
    spacing_m: FloatArray  # in the mode `PARALLEL`, and else 0
    excess_cost: FloatArray  # of the best path through the node, above that of the best path
    is_on_path: BoolArray


def decode_route(model: RouteModel) -> Nodes:
    """Return the lattice of `model`. The best path has one node at each vertex."""
    capacity = (len(model.normals) + 1) * MAX_SURVIVOR_COUNT
    links, values = np.empty((capacity, _LINK_COUNT), np.intp), np.empty((capacity, _VALUE_COUNT))
    links[0], links[0, _MODE], values[0] = -1, FREE, 0.0  # the root
    count = _run_forward_pass(model, links, values, create_filters(_TRIAL + 1))
    links, values = links[:count], values[:count]
    excess_cost = np.where(
        links[:, _VERTEX] == len(model.normals) - 1, values[:, _COST] - values[:, _PENDING_COST], np.inf
    )
    is_on_path = np.arange(count) == excess_cost.argmin()
    excess_cost -= excess_cost.min()
    propagate_excess_costs(links, values, excess_cost, is_on_path)
    columns = (*links[:, _VERTEX:_DATUM].T, *values[:, _ERROR:_PENDING_COST].T, excess_cost, is_on_path)
    return Nodes._make(column[1:] for column in columns)


@compile_kernel
def _run_forward_pass(model: RouteModel, links: IntArray, values: FloatArray, filters: FloatArray) -> int:
    """Append the nodes of each vertex to `links` and `values`, which hold the root, and return the node count."""
    track_index, offset_m, step_m = model.track_index, model.offset_m, model.vertex_spacing_m
    unusual_correlation, first, stop = math.exp(-step_m / UNUSUAL_ERROR_LENGTH_M), 0, 1
    for i in range(len(track_index)):
        # The filter of a node is at its index plus one of these.
        old, new = MAX_SURVIVOR_COUNT * (i % 2) - first, MAX_SURVIVOR_COUNT * (1 - i % 2) - stop
        x, y, end, best_cost = model.normals[i, 0], model.normals[i, 1], stop, math.inf
        correlation = math.exp(-model.drift_step_m[i] / DRIFT_LENGTH_M)
        for source in range(first, stop):
            for axis in range(2):
                predict_state(filters, old + source, DRIFT + axis, correlation, model.drift_variance)
            predict_state(filters, old + source, UNUSUAL_ERROR, unusual_correlation, 1.0)
            source_mode, source_column = links[source, _MODE], links[source, _COLUMN]
            for target in range(FREE * CANDIDATE_COUNT + 1):
                mode = target // CANDIDATE_COUNT
                column = -1 if mode == FREE else target % CANDIDATE_COUNT
                if mode != FREE and track_index[i, column] < 0:
                    continue
                prior_cost = values[source, _COST] - values[source, _PENDING_COST]
                prior_cost += _compute_transition_cost(model, i, source_mode, source_column, mode, column)
                is_entry, is_recovery = mode == PARALLEL != source_mode, source_mode == FAULTY != mode
                datum = links[source, _DATUM] if mode == FREE else model.datum[i, column]
                for variant in range(len(SPACING_PRIORS_M) if is_entry else 2 if is_recovery else 1):
                    if prior_cost >= best_cost + BEAM_COST:
                        break
                    copy_filter(filters, old + source, _TRIAL)
                    for axis in range(2):
                        if datum != links[source, _DATUM]:
                            reset_state(filters, _TRIAL, OFFSET + axis, 0.0, model.offset_variance[i, column])
                            reset_state(filters, _TRIAL, DRIFT + axis, 0.0, model.drift_variance)
                        elif source_mode == FREE and mode == ON_TRACK:
                            filters[_TRIAL, OFFSET + axis, OFFSET + axis] += SPACING_SIGMA_M**2
                        if is_recovery:  # the error returns to about its former value, or stays displaced
                            variance = model.jump_variance if variant else model.drift_variance
                            filters[_TRIAL, OFFSET + axis, OFFSET + axis] += variance
                    if is_entry or mode != PARALLEL == source_mode:
                        mean_m, sigma_m = SPACING_PRIORS_M[variant]
                        reset_state(filters, _TRIAL, SPACING, is_entry * mean_m, is_entry * sigma_m**2)

                    cost, pending_cost = prior_cost, 0.0
                    if mode in (FAULTY, FREE):
                        cost += step_m * (FAULT_COST_PER_M if mode == FAULTY else FREE_COST_PER_M)
                    else:
                        design = (x, y, model.sigma_m[i, column])
                        cost += update_filter(filters, _TRIAL, design, offset_m[i, column], model.noise_variance)
                        # A filter that has not converged pays for its variance at the next vertices or the next
                        # curve. Without that cost, it would win the merge with one that has already paid.
                        variance = project_variance(filters, _TRIAL, (x, y, 0.0))
                        pending_cost = math.log1p(variance / model.converged_variance) / 2
                        variance = project_variance(filters, _TRIAL, (-y, x, 0.0))
                        pending_cost += math.log1p(variance / model.drift_variance) / 2
                        cost += pending_cost - model.expected_cost[i, column]
                    spacing_m = filters[_TRIAL, MEAN, SPACING]
                    error_m = project_row(filters, _TRIAL, MEAN, (x, y, 0.0)) - spacing_m
                    for other in range(CANDIDATE_COUNT if mode >= PARALLEL else 0):
                        if abs(offset_m[i, other] - error_m) < MIN_CLEARANCE_M:
                            cost += END_OVERLAP_COST if model.is_at_end[i, other] else step_m * OVERLAP_COST_PER_M
                    if cost >= best_cost + BEAM_COST:
                        continue

                    best_cost = min(best_cost, cost)
                    node, is_merged = _find_slot(links, values, filters, stop, end, new, mode, column, error_m)
                    excess_cost = abs(cost - values[node, _COST]) if is_merged else math.inf
                    if node < end and cost >= values[node, _COST]:
                        if excess_cost < values[node, _ALTERNATIVE_COST]:
                            links[node, _ALTERNATIVE], values[node, _ALTERNATIVE_COST] = source, excess_cost
                        continue
                    end = max(end, node + 1)
                    links[node, _ALTERNATIVE] = links[node, _PREDECESSOR] if is_merged else -1
                    links[node, _PREDECESSOR], links[node, _VERTEX], links[node, _DATUM] = source, i, datum
                    links[node, _MODE], links[node, _COLUMN] = mode, column
                    values[node, _COST], values[node, _ALTERNATIVE_COST] = cost, excess_cost
                    values[node, _ERROR], values[node, _SPACING] = error_m, spacing_m
                    values[node, _PENDING_COST] = pending_cost
                    copy_filter(filters, _TRIAL, new + node)
        first, stop = stop, end
    return stop


@compile_kernel
def _find_slot(
    links: IntArray,
    values: FloatArray,
    filters: FloatArray,
    first: int,
    stop: int,
    filter_shift: int,
    mode: int,
    column: int,
    error_m: float,
) -> tuple[int, bool]:
    """Return the node that the trial competes for, among those from `first` to `stop`, and whether they are alike.

    If none is alike, the node is `stop` or, when the vertex has no room for more, its worst node.
    """
    worst, variance = first, 1 + filters[_TRIAL, OFFSET, OFFSET] + filters[_TRIAL, OFFSET + 1, OFFSET + 1]
    for node in range(first, stop):
        is_same_state = links[node, _MODE] == mode and links[node, _COLUMN] == column
        if is_same_state and abs(values[node, _ERROR] - error_m) < MERGE_DISTANCE_M:
            k = filter_shift + node
            ratio = (1 + filters[k, OFFSET, OFFSET] + filters[k, OFFSET + 1, OFFSET + 1]) / variance
            if 1 / MERGE_VARIANCE_RATIO < ratio < MERGE_VARIANCE_RATIO:
                return node, True
        if values[node, _COST] > values[worst, _COST]:
            worst = node
    return worst if stop - first == MAX_SURVIVOR_COUNT else stop, False


@compile_kernel
def _compute_transition_cost(
    model: RouteModel, i: int, source_mode: int, source_column: int, mode: int, column: int
) -> float:
    """Return the cost of `mode` and `column` at vertex `i`, given those at the vertex before. It may be infinite."""
    cost = model.fault_cost[i] * (mode == FAULTY != source_mode)
    if i == 0:
        return cost + model.parallel_cost[0] * (mode >= PARALLEL)
    if FREE not in (source_mode, mode):
        if (source_mode == PARALLEL) != (mode == PARALLEL):
            return math.inf
        if model.track_index[i - 1, source_column] == model.track_index[i, column]:
            return cost
        is_close = abs(model.offset_m[i - 1, source_column] - model.offset_m[i, column]) < MAX_TRANSFER_M
        return cost + TRANSFER_COST if is_close else math.inf
    if source_mode == mode:
        return 0.0
    if PARALLEL in (source_mode, mode):
        return model.switch_cost[i] + model.parallel_cost[i] * (mode == PARALLEL)
    # Running past the end of a track needs no switch.
    on_row, off_row, on_column = (i - 1, i, source_column) if mode == FREE else (i, i - 1, column)
    is_switch = not model.is_at_end[on_row, on_column]
    for other in range(CANDIDATE_COUNT):
        is_switch |= model.track_index[off_row, other] == model.track_index[on_row, on_column]
    if not is_switch:
        return cost
    return math.inf if FAULTY in (source_mode, mode) else model.switch_cost[on_row]
