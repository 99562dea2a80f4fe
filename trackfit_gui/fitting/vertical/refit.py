"""Refit part of a vertical design to the heights, subject to locks.

The parameters are, in order: the height at the start of the window, the gradients, and the centres and the lengths of
the curves. Distances are from the start of the window.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy.optimize import least_squares

from trackfit_gui.fitting.cs.design import Design
from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass
from trackfit_gui.fitting.vertical.alignment import MIN_CURVE_SPACING_M
from trackfit_gui.fitting.vertical.locks import GRADIENT_BASELINE_M, Lock, LockKind
from trackfit_gui.fitting.vertical.selection import CURVE_LENGTH_PRIOR, VerticalDesign
from trackfit_gui.geometry.arrays import FloatArray

MIN_CURVE_LENGTH_M = 1.1 * MIN_CURVE_SPACING_M  # the margin keeps rounding from removing the curve
LOCK_SIGMA_M = 1e-4  # the network solution then makes each lock exact
MIN_GRADIENT_LENGTH_M, OVERLAP_SIGMA_M = 3.0, 0.1  # a soft constraint that keeps curves apart
# Weak priors about the initial values, which decide only where the heights do not.
HEIGHT_SIGMA_M, GRADIENT_SIGMA, CENTRE_SIGMA_M = 100.0, 0.05, 100.0
MAX_EVALUATION_COUNT = 200


def refit_curves(
    heights: EquivalentPass, vertical: VerticalDesign, start: int, stop: int, locks: Sequence[Lock]
) -> VerticalDesign:
    """Return `vertical` with the curves `start:stop` and their adjacent gradients fitted again."""
    design, node_m = vertical.design, heights.node_m
    knots_m = np.maximum.accumulate(design.compute_knots_m(0, node_m[-1]).ravel()).clip(0, node_m[-1]).reshape(-1, 2)
    start_m, end_m = float(knots_m[start, 0]), float(knots_m[stop, 1])
    own, curve_count = design.slice_ramps(start, stop), stop - start
    lengths = slice(2 * curve_count + 2, None)
    initial = np.concatenate(
        [
            [np.interp(start_m, node_m, vertical.height_m)],
            own.level_per_m,
            own.centre_m - start_m,
            np.maximum(own.width_m, 2 * MIN_CURVE_LENGTH_M),
        ]
    )
    rows, _, readings = heights.select_interval(start_m, end_m)
    points = [lock for lock in locks if lock.kind is LockKind.HEIGHT and start_m <= lock.distance_m <= end_m]
    distance_m = np.append(heights.chainage_m[rows], [lock.distance_m for lock in points]) - start_m
    observed_m = np.append(readings.value, [lock.value for lock in points])
    identity, reading_count = np.eye(len(initial)), len(readings.value)
    sigma = np.repeat([HEIGHT_SIGMA_M, GRADIENT_SIGMA, CENTRE_SIGMA_M], [1, curve_count + 1, curve_count])
    prior = np.column_stack([identity, initial])[: len(sigma)] / sigma[:, None]
    linear = np.vstack([prior, _build_lock_equations(locks, start, stop) / LOCK_SIGMA_M])
    bounds = _build_bounds(locks, start, stop, start_m, end_m) / OVERLAP_SIGMA_M

    def evaluate_equations(parameters: FloatArray) -> FloatArray:
        """Return the Jacobian, with the residuals as its last column."""
        data = _evaluate_heights(distance_m, parameters)
        data[:, -1] -= observed_m
        length_m, (median_m, log_sigma) = parameters[lengths], CURVE_LENGTH_PRIOR
        length_prior = np.column_stack([identity[lengths] / length_m[:, None], np.log(length_m / median_m)]) / log_sigma
        active = np.vstack([linear, bounds])
        active[:, -1] = active[:, :-1] @ parameters - active[:, -1]
        active[len(linear) :] *= active[len(linear) :, -1:] < 0
        whitened = heights.whiten_readings(start_m, end_m, data[:reading_count])
        return np.vstack([whitened, data[reading_count:] / LOCK_SIGMA_M, length_prior, active])

    lower = np.full(len(initial), -np.inf)
    lower[lengths] = MIN_CURVE_LENGTH_M
    result = least_squares(
        lambda parameters: evaluate_equations(parameters)[:, -1],
        initial,
        lambda parameters: evaluate_equations(parameters)[:, :-1],
        bounds=(lower, np.inf),
        x_scale="jac",
        max_nfev=MAX_EVALUATION_COUNT,
    )
    _, gradient, centre_m, length_m = np.split(result.x, [1, curve_count + 2, lengths.start])
    gradient_sigma, height_m = vertical.gradient_sigma.copy(), vertical.height_m.copy()
    inverse_factor = np.linalg.inv(np.linalg.qr(result.jac, mode="r"))
    gradient_sigma[start : stop + 1] = np.linalg.norm(inverse_factor[1 : curve_count + 2], axis=1)
    is_inside = (start_m <= node_m) & (node_m <= end_m)
    height_m[is_inside] = _evaluate_heights(node_m[is_inside] - start_m, result.x)[:, -1]
    fitted = Design(centre_m + start_m, length_m, gradient, own.is_free)
    return VerticalDesign(design.splice_design(start, stop, fitted), gradient_sigma, height_m)


def _evaluate_heights(distance_m: FloatArray, parameters: FloatArray) -> FloatArray:
    """Return the derivative of the height at each `distance_m` by each parameter, and the height as the last column."""
    curve_count = (len(parameters) - 2) // 3
    _, gradient, centre_m, length_m = np.split(parameters, [1, curve_count + 2, 2 * curve_count + 2])
    from_centre_m, change = distance_m[:, None] - centre_m, np.diff(gradient)
    fraction = np.clip(from_centre_m / length_m + 0.5, 0, 1)
    rise_m = np.where(fraction < 1, fraction**2 * length_m / 2, from_centre_m)  # for a change in gradient of 1
    by_gradient = -np.diff(np.column_stack([distance_m, rise_m]), append=0)
    by_curve = -fraction * change, fraction * (1 - fraction) / 2 * change
    return np.column_stack([np.ones(len(distance_m)), by_gradient, *by_curve, parameters[0] + by_gradient @ gradient])


def _build_lock_equations(locks: Sequence[Lock], start: int, stop: int) -> FloatArray:
    """Return the coefficients and the right-hand side of each lock on the curves `start:stop` and their gradients."""
    curve_count, equations = stop - start, []
    for lock in locks:
        index, equation = lock.element_index - start, np.zeros(3 * curve_count + 3)
        if lock.kind in (LockKind.HEIGHT, LockKind.CONSTANT) or not 0 <= index < curve_count + (
            lock.kind is LockKind.GRADIENT
        ):
            continue
        length_column = 2 * curve_count + 2 + index
        if lock.kind is LockKind.GRADIENT:
            equation[[1 + index, -1]] = GRADIENT_BASELINE_M * np.array([1, lock.value])
        elif lock.kind is LockKind.RADIUS:
            equation[[1 + index, 2 + index, length_column]] = GRADIENT_BASELINE_M * np.array([1, -1, 1 / lock.value])
        else:
            equation[[length_column, -1]] = 1, lock.value
        equations.append(equation)
    return np.reshape(equations, (-1, 3 * curve_count + 3))


def _build_bounds(locks: Sequence[Lock], start: int, stop: int, start_m: float, end_m: float) -> FloatArray:
    """Return the coefficients and the lower bound of each inequality on the curves `start:stop`.

    They keep the curves apart, between `start_m` and `end_m`, and out of the constant intervals of `locks`.
    """
    count = stop - start
    # The start and the end of each constant gradient: the coefficients times the parameters, minus the last entry.
    ends = np.zeros((2, count + 1, 3 * count + 3))
    ends[0, 1:, count + 2 : -1] = np.kron([1, 0.5], np.eye(count))
    ends[1, :-1, count + 2 : -1] = np.kron([1, -0.5], np.eye(count))
    ends[1, -1, -1] = start_m - end_m
    unit = np.eye(3 * count + 3)[-1]
    rows = [*(ends[1] - ends[0] + MIN_GRADIENT_LENGTH_M * unit)]
    for lock in locks:
        if lock.constant_m is not None and 0 <= (index := lock.element_index - start) <= count:
            first_m, last_m = lock.constant_m - start_m + MIN_GRADIENT_LENGTH_M * np.array([-0.5, 0.5])
            rows += [-ends[0, index] - first_m * unit] * (index > 0) + [ends[1, index] + last_m * unit] * (
                index < count
            )
    return np.array(rows)
