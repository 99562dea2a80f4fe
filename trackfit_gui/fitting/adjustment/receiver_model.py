"""The stochastic model of the receivers: its variance components, and the heavy tails that down-weight faults."""

import numpy as np

from trackfit_gui.fitting.adjustment import receiver_filter as states
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.observations import Bins, FixObservations
from trackfit_gui.fitting.adjustment.receiver_classes import ReceiverClasses
from trackfit_gui.fitting.adjustment.receiver_filter import ReceiverDynamics
from trackfit_gui.fitting.adjustment.variance_components import ScalePrior, VarianceComponent
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.statistics import compute_robust_sigma

# Time constants of the three drifts. Their sum approximates any Gauss-Markov drift from seconds to ten minutes, and
# the fast one is also the time over which receivers smooth their output. The many short wavelengths decide each
# variance, so a longer medium time would extrapolate them to more slow error than receivers have.
FAST_TIME_S, MEDIUM_TIME_S, SLOW_TIME_S = 3.0, 20.0, 400.0
COLD_START_TIME_S = 15.0  # the error after acquisition falls by a factor of e in about this time
RECKONING_TIME_S = 60.0  # the correlation time of a gyro's bias
MAX_SPEED_M_PER_S = 120.0  # bounds the time between two fixes, even if their timestamps are wrong
# Terms are normal out to this many standard deviations. Beyond, a term's variance grows with its square.
NORMAL_CORE_SIGMAS = 3.0
# Below this, rounding in the logs and the approximation of the line by cubics would be estimated as signal.
MIN_NOISE_M = 0.003
MIN_DRIFT_M = 3e-4
# The curvature error of dead reckoning: a gyro bias of 0.1 degrees a second at line speed, and the least one allowed.
RECKONING_SIGMA_PER_M, MIN_RECKONING_SIGMA_PER_M = 1e-4, 2e-5
# Dead reckoning starts from the last satellite fix with a small heading error. If no such fix precedes it, both are
# unknown.
RECKONING_START_SIGMA, UNREFERENCED_START_SIGMA = (1e-3, 0.05), (0.1, 100.0)
# The prior of each error, and its median as a fraction of the receiver class's standard deviation.
OFFSET_PRIOR, OFFSET_FRACTION = ScalePrior(absent_probability=0.2, log_sigma=0.6), 0.8
DRIFT_PRIOR, DRIFT_FRACTION = ScalePrior(absent_probability=0.25), 0.4
HIDDEN_DRIFT_FRACTIONS = 0.5, 1.0  # of that median: for the estimate, and for the band
# Only the noise has a heavy lower tail, because a smoother pass does not necessarily have a smaller drift.
NOISE_PRIOR = ScalePrior(absent_probability=0.0, uniform_probability=0.5, has_heavy_lower_tail=True)
RECKONING_PRIOR = NOISE_PRIOR._replace(has_heavy_lower_tail=False)
COLD_START_PRIOR, COLD_START_SIGMA_M = ScalePrior(absent_probability=0.5, log_sigma=1.0), 3.0
COLD_START_DEGREES_OF_FREEDOM = 1.0  # the cold starts of different passes are nearly independent
# Receivers converge at different rates, so this fraction of a cold start's estimated error is fast drift.
COLD_START_SHAPE_FRACTION = 0.3
MAX_SLOW_DRIFT_RATIO = 3.0  # to its prior median: a larger slow drift would absorb the error of a pin
# A receiver's filter attenuates its noise, so the noise is at least this fraction of the stated error.
MIN_NOISE_FRACTION = 0.1
SLOW_MODE_FRACTION = 0.7  # of the slow drift's modes, which the medium drift does not share
INITIAL_DRIFT_M, INITIAL_COLD_START_M = 0.06, 0.1  # the estimate of a variance cannot grow from zero
# While a pass's fast drift exceeds this many sigmas, its fast terms are down-weighted: a receiver with a large error is
# also unstable. The sigma is the robust one of all passes, but at least this fraction of the pass's modelled drift.
EXCURSION_SIGMAS, MIN_EXCURSION_FRACTION = 2.0, 0.3
# The terms that have heavy tails: outliers, jumps that decay, and steps that persist.
ROBUST_TERMS = [states.WHITE_NOISE, states.DRIFT, states.MEDIUM_DRIFT, states.OFFSET_EAST]
OFFSET_STATES = slice(states.OFFSET_EAST, states.OFFSET_NORTH + 1)


class ReceiverModel:
    """The variances of all receiver errors. They carry over from one linearisation of the same fixes to the next.

    `residual_m` holds the residuals of `fixes` from an approximate line. With `raw`, the only error is white noise.
    """

    def __init__(self, fixes: FixObservations, classes: ReceiverClasses, residual_m: FloatArray, *, raw: bool) -> None:
        family, sigma_m, stated_sigma_m = classes
        self.raw, self.group_count, self.pass_count = raw, len(family), int(fixes.pass_index.max(initial=-1)) + 1
        self._group_pass = group_pass = np.zeros(self.group_count, np.int64)
        group_pass[fixes.group] = fixes.pass_index
        self.main_group = np.zeros(self.pass_count, np.int64)  # of each pass
        by_size = np.argsort(np.bincount(fixes.group, minlength=self.group_count), kind="stable")
        self.main_group[group_pass[by_size]] = by_size  # the largest group is assigned last
        one_family = np.zeros(self.pass_count, np.int64)
        self.offset = VarianceComponent(OFFSET_PRIOR, OFFSET_FRACTION * sigma_m, family[self.main_group], MIN_DRIFT_M)
        self.noise = VarianceComponent(NOISE_PRIOR, DRIFT_FRACTION * sigma_m, family, MIN_NOISE_M)
        self.fast, self.medium, self.slow = (
            VarianceComponent(DRIFT_PRIOR, DRIFT_FRACTION * sigma_m, family, MIN_DRIFT_M) for _ in range(3)
        )
        self.slow.replace_prior(DRIFT_PRIOR._replace(max_ratio=MAX_SLOW_DRIFT_RATIO), self.slow.prior_sigma)
        self.cold_start = VarianceComponent(
            COLD_START_PRIOR, np.array([COLD_START_SIGMA_M]), one_family, MIN_DRIFT_M, COLD_START_DEGREES_OF_FREEDOM
        )
        self.reckoning = VarianceComponent(
            RECKONING_PRIOR, np.array([RECKONING_SIGMA_PER_M]), one_family, MIN_RECKONING_SIGMA_PER_M
        )
        noise_m = max(compute_robust_sigma(np.diff(residual_m * fixes.side, 2)) / np.sqrt(6), MIN_NOISE_M)
        self.noise.family_variance[:] = noise_m**2
        # The drifts start no larger than the residuals allow. Otherwise they would absorb the noise at first.
        pass_mean_m = np.bincount(fixes.pass_index, residual_m) / np.bincount(fixes.pass_index)
        drift_variance = max(compute_robust_sigma(residual_m - pass_mean_m[fixes.pass_index]) ** 2 - noise_m**2, 0)
        min_fraction = MIN_NOISE_FRACTION * stated_sigma_m / self.noise.prior_sigma
        self.noise.set_lower_bounds(min_fraction, min_fraction)
        self.noise.raise_min_sigmas(MIN_NOISE_FRACTION * stated_sigma_m[family])
        self.fast.family_variance[:] = noise_m**2 / 100
        self.medium.family_variance[:] = self.slow.family_variance[:] = drift_variance / 2 + INITIAL_DRIFT_M**2
        # The factor on the variance of each of `ROBUST_TERMS`, at each fix.
        self.inflation = np.ones((len(fixes), len(ROBUST_TERMS)), np.float32)
        # A further factor on all of them, for the duration of an excursion. The likelihood has a mode for each
        # pass that could be the correct one, so this and the cold starts begin from the residuals of the robust line.
        scale_m = EXCURSION_SIGMAS * max(compute_robust_sigma(residual_m), noise_m)
        self.excursion = np.maximum((residual_m * (not raw) / scale_m) ** 2, 1).astype(np.float32)
        self.cold_start_error_m = np.zeros(len(fixes), np.float32)  # the present estimate at each fix
        if self.pass_count:
            shape = np.exp(-np.abs(fixes.time_s - fixes.acquisition_s) / COLD_START_TIME_S)
            amplitude_m = np.bincount(fixes.pass_index, shape * residual_m) / (
                np.bincount(fixes.pass_index, shape**2) + 1
            )
            self.cold_start.initialise_variances(amplitude_m**2 + INITIAL_COLD_START_M**2)
            self.cold_start_error_m[:] = amplitude_m[fixes.pass_index] * shape * (not raw)
        # Gross errors start down-weighted, so that they do not distort the first solution.
        limit_m = 2 * NORMAL_CORE_SIGMAS * max(compute_robust_sigma(residual_m), float(np.median(sigma_m)))
        is_gross = (np.abs(residual_m) > limit_m) & ~fixes.is_dead_reckoned & (not raw)
        self.inflation[is_gross, 0] = (residual_m[is_gross] / noise_m) ** 2

    def set_min_noise(self, sigma_m: FloatArray) -> None:
        """Keep the white noise of each pass above its entry of `sigma_m`."""
        self.noise.raise_min_sigmas(sigma_m[self._group_pass])

    def assume_hidden_drift(self) -> None:
        """Keep the drifts and the cold starts near their prior, for passes that have no other pass beside them.

        Only its roughness distinguishes one pass's drift from the track, and a receiver's filter can remove that.
        """
        for drift in (self.medium, self.slow):
            drift.set_lower_bounds(*HIDDEN_DRIFT_FRACTIONS)
        self.cold_start.set_lower_bounds(0.0, HIDDEN_DRIFT_FRACTIONS[1])

    def compute_total_variance(self) -> float:
        """Return the variance of the error of a typical pass's own, per axis."""
        components = (self.noise, self.fast, self.medium, self.slow)
        variance = (
            sum(component.get_variances()[self.main_group] for component in components) + self.offset.get_variances()
        )
        return float(np.median(variance)) if self.pass_count else 0.0


class BinnedReceiverModel:
    """A `ReceiverModel` at the bins of one adjustment."""

    def __init__(self, model: ReceiverModel, bins: Bins, grid: Grid) -> None:
        self.model, self.bins, means = model, bins, bins.means
        self.alignment_index = grid.alignment_index[bins.grid_point]
        self.starts_pass = np.diff(means.pass_index, prepend=-1) != 0
        self.continues_track = ~self.starts_pass & (np.diff(self.alignment_index, prepend=-1) == 0)
        distance_m = np.abs(np.diff(means.position_m, prepend=0.0))
        elapsed_s = np.abs(np.diff(means.time_s, prepend=0.0))
        # Between two alignments, the distance follows from the time and the previous speed.
        speed = np.where(self.continues_track, distance_m / np.maximum(elapsed_s, 1e-3), 0.0)
        distance_m = np.where(self.continues_track, distance_m, np.roll(speed, 1) * elapsed_s * ~self.starts_pass)
        self.elapsed_s = np.where(
            self.starts_pass, np.inf, np.maximum(elapsed_s, distance_m / MAX_SPEED_M_PER_S) + 1e-3
        )
        is_reckoned = means.is_dead_reckoned & (not model.raw)
        acquires = self.starts_pass | (np.diff(means.acquisition_s, prepend=0.0) != 0)

        size = (states.RECKONED_OFFSET if is_reckoned.any() else states.DRIFT) + 1
        decay, step_variance = np.zeros((len(bins), size)), np.zeros((len(bins), size + 1))
        decay[:, :2], step_variance[:, :2] = ~self.starts_pass[:, None], self.starts_pass[:, None]
        for state, time_s in self._get_time_constants().items():
            decay[:, state] = np.exp(-self.elapsed_s / time_s)
            step_variance[:, state] = 1 - decay[:, state] ** 2
        decay[:, states.COLD_START] = np.exp(-self.elapsed_s / COLD_START_TIME_S) * ~acquires
        self.cold_start_fraction = np.exp(-2 * np.abs(means.time_s - means.acquisition_s) / COLD_START_TIME_S)
        step_variance[:, states.COLD_START] = acquires * self.cold_start_fraction
        step_variance[:, states.WHITE_NOISE] = 1 / bins.fix_count
        self.continues_reckoning = is_reckoned & np.roll(is_reckoned, 1) & ~self.starts_pass
        if is_reckoned.any():
            decay[:, states.RECKONED_CURVATURE :] = self.continues_reckoning[:, None]
            decay[:, states.RECKONED_CURVATURE] *= np.exp(-self.elapsed_s / RECKONING_TIME_S)
            step_variance[:, states.RECKONED_CURVATURE] = is_reckoned * (1 - decay[:, states.RECKONED_CURVATURE] ** 2)
            start_sigma = np.where(self.starts_pass[:, None], UNREFERENCED_START_SIGMA, RECKONING_START_SIGMA)
            starts_reckoning = is_reckoned & ~self.continues_reckoning
            step_variance[:, states.RECKONED_HEADING : size] = starts_reckoning[:, None] * start_sigma**2
        self.dynamics = ReceiverDynamics(decay, distance_m, means.normal * means.side[:, None])
        self._unit_variance = step_variance
        self.excursion = np.maximum.reduceat(model.excursion, bins.first_fix) if len(bins) else model.excursion
        self.cold_start_error_m = model.cold_start_error_m[bins.first_fix].astype(float)
        self.inflation = np.maximum.reduceat(model.inflation, bins.first_fix) if len(bins) else model.inflation

    @staticmethod
    def _get_time_constants() -> dict[int, float]:
        return {states.DRIFT: FAST_TIME_S, states.MEDIUM_DRIFT: MEDIUM_TIME_S, states.SLOW_DRIFT: SLOW_TIME_S}

    def _list_components(self) -> list[tuple[VarianceComponent, list[int], IntArray]]:
        """Return each variance component that is present, with its columns and the group of each bin."""
        model, group, pass_index = self.model, self.bins.means.group, self.bins.means.pass_index
        components = [
            (model.noise, [states.WHITE_NOISE], group),
            (model.fast, [states.DRIFT], group),
            (model.medium, [states.MEDIUM_DRIFT], group),
            (model.slow, [states.SLOW_DRIFT], group),
            (model.offset, [states.OFFSET_EAST, states.OFFSET_NORTH], pass_index),
            (model.cold_start, [states.COLD_START], pass_index),
        ]
        if self.dynamics.decay.shape[1] > states.RECKONED_CURVATURE:
            components.append((model.reckoning, [states.RECKONED_CURVATURE], pass_index))
        return components[:1] if model.raw else components

    def compute_variances(self, *, for_band: bool) -> FloatArray:
        """Return the variance of every step and of the white noise, at each bin."""
        variance = self._unit_variance.copy()
        if self.model.raw:
            variance[:, : states.WHITE_NOISE] *= MIN_DRIFT_M**2
        for component, columns, group in self._list_components():
            scale = component.get_variances(for_band=for_band)[group]
            for column in columns:
                variance[:, column] *= scale
        # The offset has no steps other than those of its heavy tail, which are measured in units of the noise.
        variance[:, OFFSET_STATES] += (variance[:, states.WHITE_NOISE] * (self.inflation[:, -1] - 1))[:, None]
        for term, column in enumerate(ROBUST_TERMS[:-1]):
            variance[:, column] *= self.inflation[:, term] * self.excursion
        variance[:, states.DRIFT] += self._compute_cold_start_steps()
        return variance

    def update_variances(self, variance: FloatArray, scores: np.ndarray, information: FloatArray) -> float:
        """Re-estimate the model from the `scores` and `information` of a solution that used `variance`.

        Return the largest change of a component, in standard errors.
        """
        weights: dict[int, FloatArray] = {}
        if not self.model.raw:
            statistic = np.array([scores[0, :, c] ** 2 / np.maximum(information[:, c], 1e-30) for c in ROBUST_TERMS])
            offset_information = np.maximum(information[:, OFFSET_STATES].sum(axis=1), 1e-30)
            statistic[-1] = np.square(scores[0, :, OFFSET_STATES]).sum(axis=1) / offset_information * ~self.starts_pass
            proposed = np.maximum(self.inflation.T * statistic / NORMAL_CORE_SIGMAS**2, 1.0)
            weights = dict(zip(ROBUST_TERMS, 1 / proposed, strict=True))
            # One fault raises all the statistics, so only the term that explains it best may grow.
            is_best = statistic >= statistic.max(axis=0)
            grows = is_best & (proposed > self.inflation.T)
            # Neighbouring terms compete too, so a factor shrinks only halfway.
            shrunk = np.minimum(np.sqrt(proposed * self.inflation.T), self.inflation.T)
            self.inflation = np.where(grows, proposed, shrunk).T
            weights[states.SLOW_DRIFT] = weights[states.MEDIUM_DRIFT]
            weights[states.OFFSET_EAST] = self.starts_pass * 1.0
            _, state = self.propagate_steps(variance * scores[0])
            self.excursion = self._compute_excursions(state[:, states.DRIFT])
            # The part of the fast drift that belongs to a cold start is excluded from the estimate of its variance.
            weights[states.DRIFT] *= (1 - self._compute_cold_start_steps() / variance[:, states.DRIFT]) ** 2
            self.cold_start_error_m = state[:, states.COLD_START]
        largest_change = 0.0
        for component, columns, group in self._list_components():
            count, column = len(component.family), columns[0]
            weight = variance[:, column] * weights.get(column, 1.0)
            squares = np.bincount(group, weight * sum(scores[0, :, c] ** 2 for c in columns), count)
            freedom = np.bincount(group, weight * sum(scores[1, :, c] for c in columns), count)
            # A process has about one mode per correlation time, and its unit step variances sum to about that count.
            unit_variance = self._unit_variance[:, column] if column != states.WHITE_NOISE else None
            mode_count = np.bincount(group, unit_variance, count).astype(float) * len(columns)
            if column in self._get_time_constants():
                mode_count /= 2
            if column == states.MEDIUM_DRIFT:
                medium_ratio = squares / (freedom + 1e-30)
            elif column == states.SLOW_DRIFT:
                # Beyond about one mode per correlation time, the slow drift's scores are those of the medium one.
                shared = np.maximum(freedom - SLOW_MODE_FRACTION * mode_count - 1, 0)
                squares, freedom = np.maximum(squares - medium_ratio * shared, 0), freedom - shared
            largest_change = max(largest_change, component.update_from_sums(squares, freedom, mode_count))
        return largest_change

    def propagate_steps(self, steps: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the total error and the states at each bin that result from the estimated `steps`."""
        error_m, state = states.propagate_steps(self.dynamics, steps, np.ones((1, steps.shape[1], 4), np.int8))
        return error_m[:, 0], state

    def _compute_cold_start_steps(self) -> FloatArray:
        """Return the variance that a cold start adds to the step of the fast drift, at each bin."""
        return (COLD_START_SHAPE_FRACTION * self.cold_start_error_m) ** 2 * self._unit_variance[:, states.DRIFT]

    def _compute_excursions(self, drift_m: FloatArray) -> FloatArray:
        """Return the factor on the variance of `ROBUST_TERMS` at each bin, from its estimated `drift_m`."""
        modelled_m = self.compute_typical_errors()[1]
        sigma_m = np.clip(compute_robust_sigma(drift_m), MIN_EXCURSION_FRACTION * modelled_m, modelled_m)
        return np.maximum((drift_m / sigma_m / EXCURSION_SIGMAS) ** 2, 1)

    def compute_typical_errors(self) -> tuple[FloatArray, FloatArray]:
        """Return the sigma of one fix's noise, and of its pass's drift, at each bin, without heavy tails."""
        model, means = self.model, self.bins.means
        fast, medium, slow = (drift.get_variances()[means.group] for drift in (model.fast, model.medium, model.slow))
        drift_variance = (
            fast + medium + slow + model.cold_start.get_variances()[means.pass_index] * self.cold_start_fraction
        )
        noise_variance = model.noise.get_variances()[means.group]
        return np.sqrt(noise_variance), np.sqrt(np.where(means.is_dead_reckoned, np.inf, drift_variance))

    def store_inflation(self) -> None:
        """Copy the heavy-tail factors to the fixes of `model`, for the next linearisation."""
        self.model.inflation[:] = 1.0
        self.model.excursion[:] = self.bins.expand_values(self.excursion)
        self.model.cold_start_error_m[:] = self.bins.expand_values(self.cold_start_error_m)
        self.model.inflation[:, 0] = self.bins.expand_values(self.inflation[:, 0])
        self.model.inflation[self.bins.first_fix, 1:] = self.inflation[:, 1:]
