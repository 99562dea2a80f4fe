"""One pass along an alignment that holds the information of all passes, with noise that is correlated like theirs.

Selecting elements means scoring thousands of small changes. Against this pass each costs little, however many passes
there were, and drift is not mistaken for curves.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackfit_gui.fitting.adjustment import receiver_filter as states
from trackfit_gui.fitting.adjustment.common_errors import DRIFT_LENGTH_M
from trackfit_gui.fitting.adjustment.equivalent_noise import RELATIVE_SPECTRA
from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.geometry.kalman import (
    NO_OUTPUT_WEIGHTS,
    Observations,
    TransitionModel,
    propagate_states,
    run_filter,
    whiten_columns,
)

# The noise has two states: the drift, and the slower drift that it follows.
DRIFT, SLOW_DRIFT = 0, 1
# Track that follows its design still deviates from it by about this sigma, correlated over this length.
IRREGULARITY_SIGMA_M, IRREGULARITY_LENGTH_M = 0.02, 30.0


@dataclass(frozen=True, kw_only=True, eq=False)
class EquivalentPass:
    """One reading for each grid point that has satellite fixes. The receivers' offsets are already subtracted."""

    node_m: FloatArray  # the chainage of each grid point
    chainage_m: FloatArray  # of each reading
    readings: Observations
    noise: TransitionModel
    stationary_variance: FloatArray  # [node, state]
    smooth_line_m: FloatArray  # at each reading
    smooth_value_and_slope: FloatArray  # at each node
    smooth_freedom: FloatArray  # the smooth line's degrees of freedom at each node
    is_dead_reckoned: BoolArray  # the nodes whose only fixes are dead-reckoned

    def select_interval(self, start_m: float, end_m: float) -> tuple[slice, TransitionModel, Observations]:
        """Return the rows of the readings from `start_m` to `end_m`, and their noise when taken on their own."""
        first, last = (max(int(chainage_m / self.node_m[1] + 1e-6), 0) for chainage_m in (start_m, end_m))
        first = min(first, len(self.node_m) - 1)
        rows = slice(*self.readings.node.searchsorted([first, last + 1]))
        # An extra first node starts the slow drift, which the drift then copies.
        nodes = np.arange(first - 1, min(last + 1, len(self.node_m)))
        decay, variance = self.noise.decay[nodes], self.noise.variance[nodes]
        variance[:2], decay[1] = 0, (1 / self.noise.coupling_coefficient[0], 1)
        variance[0, SLOW_DRIFT], variance[1, DRIFT] = self.stationary_variance[first, ::-1]
        node, state, coefficient, value, noise_variance = self.readings
        readings = Observations(
            node[rows] - nodes[0], state[rows], coefficient[rows], value[rows], noise_variance[rows]
        )
        return rows, TransitionModel(*self.noise[:2], decay, variance), readings

    def whiten_readings(self, start_m: float, end_m: float, columns: FloatArray) -> FloatArray:
        """Return `columns`, which has a row per reading from `start_m` to `end_m`, with independent unit variances."""
        _, noise, readings = self.select_interval(start_m, end_m)
        columns = np.array(columns, order="C")
        whiten_columns(noise, readings, run_filter(noise, readings, NO_OUTPUT_WEIGHTS), columns)
        return columns

    def add_irregularity(self) -> Self:
        """Return a copy whose noise includes the track's deviation from its design, which all passes share."""
        variance = IRREGULARITY_SIGMA_M**2 * max(IRREGULARITY_LENGTH_M / self.node_m[1], 1)
        return replace(self, readings=self.readings._replace(variance=self.readings.variance + variance))

    def sum_degrees_of_freedom(self, start_m: float, end_m: float) -> float:
        """Return the smooth line's degrees of freedom from `start_m` to `end_m`."""
        return float(self.smooth_freedom[int(start_m / self.node_m[1]) : int(end_m / self.node_m[1]) + 1].sum())

    def get_value_and_slope(self, chainage_m: float) -> tuple[float, float]:
        """Return the approximate value and slope of the smooth line at `chainage_m`."""
        node = int(chainage_m / self.node_m[1])
        value_m, slope = self.smooth_value_and_slope[node].tolist()
        return value_m + slope * (chainage_m - float(self.node_m[node])), slope

    @property
    def smoothing_length_m(self) -> float:
        """The length of the smooth line per degree of freedom."""
        return float(self.node_m[-1] / (self.smooth_freedom.sum() + 2))


def build_equivalent_passes(smooth: Estimator) -> Iterator[EquivalentPass]:
    """Yield the equivalent pass of each alignment, from the last solution of the `smooth` line."""
    pooling, grid, variances = smooth.problem.pooling, smooth.problem.grid, smooth.system.variances
    bins, errors, power = smooth.receivers.bins, smooth.compute_receiver_errors(), variances.pooled.drift_power
    weight = ~pooling.is_reckoned / variances.bins[:, states.WHITE_NOISE]
    precision = variances.pooled.precision[:, 0]
    point = np.flatnonzero(precision)
    position_m, residual_m = (
        np.bincount(bins.grid_point, weight * values, grid.size)[point] / precision[point]
        for values in (bins.means.position_m, errors.residual_m + errors.common_drift_m)
    )
    line_m = smooth.evaluate_line(position_m)
    decay = pooling.compute_drift_decays(grid)[:, :2]
    value_m = line_m + residual_m + _pool_drift(smooth, errors.drift_m, decay[:, SLOW_DRIFT])[point]

    # The slow drift and the common drift act on a curve like a medium drift with the same rate of diffusion.
    length_m = pooling.drift_length_m[grid.alignment_index]
    diffusion = power[:, 2] / length_m[:, 2] ** 2 + 2 * variances.common_drift / DRIFT_LENGTH_M
    power = np.column_stack([power[:, 0], power[:, 1] + diffusion * length_m[:, 1] ** 2, power[:, 2]])
    step_variance = pooling.compute_step_variances(grid, power)[:, :2]
    stationary_variance = step_variance / (1 - decay**2)
    freedom = np.zeros(grid.size)
    freedom[~grid.is_last] = smooth.system.compute_redundancies("curvature")
    is_reckoned = (pooling.coverage @ pooling.is_reckoned > 0) & smooth.is_in_gap(grid.position_m)
    value_and_slope = np.column_stack([smooth.evaluate_line(grid.position_m, order) for order in (0, 1)])
    first_row = np.searchsorted(point, grid.first_point)
    for index in range(len(grid.length_m)):
        nodes, rows = grid.get_points(index), slice(*first_row[index : index + 2])
        count, fast_decay = rows.stop - rows.start, decay[nodes.start + 1, DRIFT]
        yield EquivalentPass(
            node_m=grid.chainage_m[nodes],
            chainage_m=position_m[rows] - grid.origin_m[index],
            readings=Observations(
                point[rows] - nodes.start,
                np.full((count, 1), DRIFT),
                np.ones((count, 1)),
                value_m[rows],
                1 / precision[point[rows]],
            ),
            noise=TransitionModel(
                np.array([[DRIFT, SLOW_DRIFT]]),
                np.array([(1 - fast_decay) / fast_decay]),
                np.ascontiguousarray(decay[nodes]),
                np.ascontiguousarray(step_variance[nodes]),
            ),
            stationary_variance=stationary_variance[nodes],
            smooth_line_m=line_m[rows],
            smooth_value_and_slope=value_and_slope[nodes],
            smooth_freedom=freedom[nodes],
            is_dead_reckoned=is_reckoned[nodes],
        )


def _pool_drift(smooth: Estimator, drift_m: FloatArray, decay: FloatArray) -> FloatArray:
    """Return the weighted mean of the passes' `drift_m` at each grid point, without steps where the weights change."""
    pooling, variances = smooth.problem.pooling, smooth.system.variances
    power = pooling.compute_bin_powers(variances.bins, for_band=False)
    weight = ~pooling.is_reckoned / (power[:, 1:] @ RELATIVE_SPECTRA[1:, 0] + 1e-12)
    change_m = np.diff(drift_m, prepend=0)
    slope_m = change_m / np.where(pooling.step_count == 0, np.inf, pooling.step_count)
    total, step_m, level_m = (
        pooling.coverage @ (weight[:, None] * np.column_stack([np.ones(len(weight)), slope_m, drift_m - change_m / 2]))
    ).T
    step_m, level_m = step_m / (total + 1e-300), level_m / (total + 1e-300)
    # Where the chain starts, it takes the level that the following step starts from.
    starts = (total == 0) | (decay == 0)
    steps_m = np.where(starts, np.roll(level_m - step_m / 2, -1), (1 - decay) * (level_m - step_m / 2) + step_m)
    no_couplings = np.empty((0, 2), np.int64), np.empty(0)
    return propagate_states(*no_couplings, (decay * ~starts)[:, None], steps_m[:, None])[:, 0]
