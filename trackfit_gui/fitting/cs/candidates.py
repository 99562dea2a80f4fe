"""Detect candidate ramps with an ℓ1 penalty on the change of curvature."""

from collections.abc import Callable

import numpy as np

from trackfit_gui.fitting.cs.design import Design
from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.kalman import Observations, TransitionModel, run_smoother

# Iteratively reweighted least squares solves the ℓ1 problem. The ℓ1 penalty shrinks large steps, so the debiasing
# iterations that follow reduce the penalty on them.
L1_ITERATION_COUNT = 10
DEBIAS_ITERATION_COUNT = 3
# Both are in units of the smooth line's typical curvature step. A smaller step counts as zero, and a sequence of steps
# with a smaller sum is not a ramp.
MIN_RELATIVE_STEP = 0.02
MIN_RELATIVE_RAMP = 0.3
# The line's states are its value, slope and curvature. Wider priors on them would let rounding error
# exceed a millimetre.
CURVATURE, LINE_STATE_COUNT = 2, 3
INITIAL_VARIANCE = np.array([30.0, 0.2, 0.02]) ** 2


def detect_candidate_ramps(
    equivalent_pass: EquivalentPass, typical_step_per_m: float, check_cancelled: Callable[[], None]
) -> Design:
    """Return a design with one ramp for each sequence of curvature steps of equal sign, and with all levels free.

    `typical_step_per_m` is the standard deviation of the smooth line's curvature change between adjacent nodes.
    """
    node_m = equivalent_pass.node_m
    curvature_per_m = _estimate_sparse_curvature(equivalent_pass, typical_step_per_m, check_cancelled)
    relative_steps = np.diff(curvature_per_m, prepend=curvature_per_m[0]) / typical_step_per_m
    signs = np.sign(relative_steps) * (np.abs(relative_steps) > MIN_RELATIVE_STEP)
    ramp_index = np.cumsum(np.diff(signs, prepend=0) != 0)
    magnitudes = np.abs(relative_steps * signs)
    ramp_totals = np.bincount(ramp_index, magnitudes) + 1e-300
    centre_m = np.bincount(ramp_index, magnitudes * node_m) / ramp_totals
    variance = np.bincount(ramp_index, magnitudes * (node_m - centre_m[ramp_index]) ** 2) / ramp_totals
    is_ramp = ramp_totals > MIN_RELATIVE_RAMP
    centre_m, width_m = centre_m[is_ramp], np.sqrt(12 * variance[is_ramp]) + 2 * node_m[1]
    boundaries_m = np.r_[0, centre_m, node_m[-1]]
    max_width_m = np.minimum(np.diff(boundaries_m)[:-1], np.diff(boundaries_m)[1:])
    width_m = np.minimum(width_m, np.maximum(max_width_m, 1))
    level_per_m = np.interp((boundaries_m[:-1] + boundaries_m[1:]) / 2, node_m, curvature_per_m)
    return Design(centre_m, width_m, level_per_m, np.ones(len(level_per_m), bool))


def _estimate_sparse_curvature(
    equivalent_pass: EquivalentPass, typical_step_per_m: float, check_cancelled: Callable[[], None]
) -> FloatArray:
    """Return the ℓ1-regularised curvature at each node, in 1/m."""
    model, observations = _build_state_space(equivalent_pass)
    magnitudes = np.ones(len(equivalent_pass.node_m) - 1)
    for iteration in range(L1_ITERATION_COUNT + DEBIAS_ITERATION_COUNT):
        check_cancelled()
        is_debiasing = iteration >= L1_ITERATION_COUNT
        step_variance = typical_step_per_m**2 * magnitudes * (1 + magnitudes * is_debiasing)
        model.variance[1:, CURVATURE] = step_variance
        smoothed = run_smoother(model, observations)
        magnitudes = np.abs(step_variance * smoothed.score[1:, CURVATURE]) / typical_step_per_m + 1e-4
    return smoothed.states[:, CURVATURE]


def _build_state_space(equivalent_pass: EquivalentPass) -> tuple[TransitionModel, Observations]:
    """Return the model of a line that is a parabola between nodes, followed by the noise of `equivalent_pass`."""
    noise, readings, node_m = equivalent_pass.noise, equivalent_pass.readings, equivalent_pass.node_m
    model = TransitionModel(
        np.vstack([[[0, 1], [0, 2], [1, 2]], noise.coupling_index + LINE_STATE_COUNT]),
        np.append([node_m[1], node_m[1] ** 2 / 2, node_m[1]], noise.coupling_coefficient),
        np.hstack([np.ones((len(node_m), LINE_STATE_COUNT)), noise.decay]),
        np.hstack([np.zeros((len(node_m), LINE_STATE_COUNT)), noise.variance]),
    )
    model.variance[0, :LINE_STATE_COUNT] = INITIAL_VARIANCE
    distance_m = equivalent_pass.chainage_m - node_m[readings.node]
    coefficients = np.column_stack([np.ones(len(distance_m)), distance_m, distance_m**2 / 2, readings.coefficient])
    state = np.hstack([np.tile(np.arange(LINE_STATE_COUNT), (len(distance_m), 1)), readings.state + LINE_STATE_COUNT])
    return model, readings._replace(state=state, coefficient=coefficients)
