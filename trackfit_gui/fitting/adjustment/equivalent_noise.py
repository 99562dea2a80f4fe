"""The errors of all passes along an alignment, pooled into those of one equivalent pass.

The pooled model has a few unknowns per grid point, however many passes there are. It is exact for passes that are alike
and run the whole length, and approximate otherwise. It preconditions the exact equations and gives the covariances.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from trackfit_gui.fitting.adjustment import receiver_filter as states
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.receiver_model import (
    FAST_TIME_S,
    MEDIUM_TIME_S,
    SLOW_TIME_S,
    BinnedReceiverModel,
)
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray

DRIFT_STATES = [states.DRIFT, states.MEDIUM_DRIFT, states.SLOW_DRIFT]
DRIFT_TIMES_S = np.array([FAST_TIME_S, MEDIUM_TIME_S, SLOW_TIME_S])
DEFAULT_SPEED_M_PER_S = 20.0  # for an alignment with too few fixes to estimate a speed
MIN_SPEED_M_PER_S = 0.5
GAP_LENGTH_M = 60.0  # a shorter distance between fixes cannot contain an unobserved element
MIN_REPEATED_FRACTION = 0.1  # of the track, over which the drift is observable from differences between passes
# The pooled spectrum is matched at these angular frequencies, one for each drift, where that drift dominates.
MATCHED_FREQUENCIES = np.array([1.0, 1.5, 1.5]) / DRIFT_TIMES_S
# The spectrum of white noise and of each drift (rows) at those frequencies (columns), relative to frequency zero.
_LOW_PASS = 1 / (1 + np.outer(DRIFT_TIMES_S, MATCHED_FREQUENCIES) ** 2)
RELATIVE_SPECTRA = np.vstack([np.ones(3), _LOW_PASS[0], _LOW_PASS[1:] * _LOW_PASS[0]])


class PooledNoise(NamedTuple):
    """The noise of the equivalent pass, one row per grid point."""

    precision: FloatArray  # of the mean of the satellite fixes, and of the dead-reckoned fixes; zero without any
    drift_power: FloatArray  # the spectral density at frequency zero of each drift, in m³
    reckoning_variance: FloatArray  # of the step in the curvature error; infinite without dead reckoning


class NoisePooling:
    """The mapping from the bins of `receivers` to the points of `grid`."""

    def __init__(self, receivers: BinnedReceiverModel, grid: Grid) -> None:
        self.receivers, self.grid = receivers, grid
        point, alignment_count = receivers.bins.grid_point, len(grid.length_m)
        self.step_count = np.diff(point, prepend=0) * receivers.continues_track  # signed
        self.coverage = build_coverage(point, self.step_count, grid.size)
        self.is_reckoned = receivers.bins.means.is_dead_reckoned & (not receivers.model.raw)
        # The geometric mean speed, by distance, on each alignment.
        distance_m = receivers.dynamics.distance_m * receivers.continues_track
        log_speed = np.log(np.maximum(distance_m / receivers.elapsed_s, MIN_SPEED_M_PER_S) / DEFAULT_SPEED_M_PER_S)
        total_m, weighted = (
            np.bincount(receivers.alignment_index, values, alignment_count)
            for values in (distance_m, distance_m * log_speed)
        )
        self.speed_m_per_s = DEFAULT_SPEED_M_PER_S * np.exp(weighted / (total_m + 1))
        self.drift_length_m = np.outer(self.speed_m_per_s, DRIFT_TIMES_S)
        self._distance_m = np.maximum(np.abs(self.step_count), 1) * grid.step_m[receivers.alignment_index]
        length_m = self.drift_length_m[receivers.alignment_index]
        self._power_factor = self._distance_m[:, None] * np.square(
            np.maximum(1 / (1 - receivers.dynamics.decay[:, DRIFT_STATES]), length_m / self._distance_m[:, None])
        )
        is_short = self._distance_m <= np.maximum(GAP_LENGTH_M, 2 * grid.step_m[receivers.alignment_index])
        self.has_satellite_step = self.coverage @ (is_short & ~self.is_reckoned) > 0
        pass_count = np.diff(self.coverage.indptr)
        self._is_covered = pass_count > 0
        self.has_repeated_coverage = np.sum(pass_count > 1) > MIN_REPEATED_FRACTION * np.sum(self._is_covered)

    def compute_drift_decays(self, grid: Grid) -> FloatArray:
        """Return the decay of each drift from the previous point of `grid`, or 0 at the start of an alignment."""
        decay = np.maximum(np.exp(-grid.step_m[:, None] / self.drift_length_m), 1e-3)
        return decay[grid.alignment_index] * ~grid.is_first[:, None]

    def compute_step_variances(self, grid: Grid, drift_power: FloatArray) -> FloatArray:
        """Return the step variances on `grid` of drifts with `drift_power`. Each chain starts stationary."""
        step_m = grid.step_m[:, None]
        decay = np.exp(-step_m / self.drift_length_m)
        factor = ((1 - decay) ** 2 / step_m)[grid.alignment_index]
        factor[grid.is_first] /= 1 - decay**2
        return drift_power * factor

    def compute_bin_powers(self, variance: FloatArray, *, for_band: bool) -> FloatArray:
        """Return the spectral density at frequency zero of each bin's white noise and drifts, from its `variance`."""
        receivers = self.receivers
        power = np.empty((len(variance), 4))
        power[:, 0] = variance[:, states.WHITE_NOISE] * self._distance_m
        power[:, 1:] = variance[:, DRIFT_STATES] * self._power_factor
        # A step in a pass's offset is pooled as a step of the same size in its medium drift.
        power[:, 2] += variance[:, states.OFFSET_EAST] * ~receivers.starts_pass * self._power_factor[:, 1]
        if not receivers.model.raw:  # a cold start is pooled as fast drift of the same size
            cold_variance = receivers.model.cold_start.get_variances(for_band=for_band)[receivers.bins.means.pass_index]
            fast_length_m = self.drift_length_m[receivers.alignment_index, 0]
            power[:, 1] += cold_variance * receivers.cold_start_fraction * fast_length_m
        return power

    def pool_noise(self, variance: FloatArray, *, for_band: bool) -> PooledNoise:
        """Return the noise of the equivalent pass, for the `variance` of each bin."""
        grid, power = self.grid, self.compute_bin_powers(variance, for_band=for_band)
        channel = 2 * self.receivers.bins.grid_point + self.is_reckoned
        precision = np.bincount(channel, 1 / variance[:, states.WHITE_NOISE], 2 * grid.size).reshape(-1, 2)
        if not self._is_covered.any():
            return PooledNoise(precision, np.full((grid.size, 3), 1e3), np.full(grid.size, np.inf))
        pooled = 1 / (self.coverage @ (1 / np.hstack([power, power @ RELATIVE_SPECTRA])))[self._is_covered]
        # Pooling each term on its own would combine the smallest terms of different passes, so the true
        # spectrum's excess is added.
        for drift in range(3):
            excess = pooled[:, 4 + drift] - pooled[:, :4] @ RELATIVE_SPECTRA[:, drift]
            pooled[:, 1 + drift] += np.maximum(excess, 0) / RELATIVE_SPECTRA[1 + drift, drift]
        nearest = np.maximum(np.cumsum(self._is_covered) - ~grid.is_first, 0).clip(max=len(pooled) - 1)
        reckoning_variance = np.full(grid.size, np.inf)
        if self.is_reckoned.any():
            bin_precision = np.abs(self.step_count) / (variance[:, states.RECKONED_CURVATURE] + 1e-30)
            reckoning_variance = 1 / (self.coverage @ (bin_precision * self.receivers.continues_reckoning) + 1e-300)
        return PooledNoise(precision, pooled[nearest, 1:4], reckoning_variance)

    def find_reckoning_entries(self) -> tuple[BoolArray, BoolArray]:
        """Return the grid points at which a pass goes from satellites to dead reckoning: forward, and backward."""
        enters = self.is_reckoned & ~self.receivers.continues_reckoning & self.receivers.continues_track
        point = self.receivers.bins.grid_point
        forward, backward = (
            np.bincount(point[enters & (sign * self.step_count > 0)], minlength=self.grid.size) > 0 for sign in (1, -1)
        )
        return forward, backward


def build_coverage(point: IntArray, step_count: IntArray, size: int) -> csr_array:
    """Return the matrix, grid points by bins, that marks each grid step which a pass takes to reach a bin.

    Bin i is at `point[i]`, the signed `step_count[i]` steps from the previous bin. A step belongs to its upper point.
    """
    count = np.abs(step_count)
    first_entry = np.concatenate([[0], np.cumsum(count)])
    lowest_point = np.minimum(point, point - step_count) + 1
    points = np.repeat(lowest_point - first_entry[:-1], count) + np.arange(first_entry[-1])
    return csr_array((np.ones(len(points)), points, first_entry), shape=(len(point), size)).T.tocsr()
