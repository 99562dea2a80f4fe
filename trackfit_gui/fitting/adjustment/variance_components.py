"""Variance components, each with a posterior over a logarithmic grid of values.

The estimate of the line uses the posterior median of each variance. The error band uses the variance whose 95%
interval holds 95% of the posterior mixture, so that it covers errors which the data can neither show nor rule out.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from scipy.special import erf

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR

BAND_PROBABILITY = 0.95
TAIL_QUANTILE = 0.99  # the largest variance that a statistical test allows for
# The logarithms of the ratios of variance to the prior's median: a standard deviation from 1/3000 to 100 times its own.
LOG_RATIOS = np.arange(-16, 9.25, 0.125)
# Entry (i, j) is the probability that an error with variance i lies inside the band of variance j.
BAND_COVERAGE = erf(BAND_COVERAGE_FACTOR / np.sqrt(2) * np.exp((LOG_RATIOS - LOG_RATIOS[:, None]) / 2))
# A group's variance is drawn toward its family's as if by this many observations.
FAMILY_DEGREES_OF_FREEDOM = 4.0
# The likelihood is a local approximation, and components compete, so a logarithm moves this far per iteration at most.
MAX_LOG_STEP = 3.5
# Components that explain the same error would all correct it at once, and oscillate. So each takes a fraction of its
# step, which shrinks by this factor when the step changes sign, and otherwise grows by this one.
INITIAL_STEP_FRACTION, STEP_SHRINKAGE, STEP_GROWTH = 0.6, 0.5, 1.3
# The typical leverage of a mode in which a random process dominates the noise.
DOMINANT_MODE_LEVERAGE = 0.7
# Beyond this many degrees of freedom, a variance is more precise than the line estimate requires.
MAX_RELEVANT_DEGREES_OF_FREEDOM = 100


class ScalePrior(NamedTuple):
    """A mixture for a standard deviation: absent, log-normal, or log-uniform over the whole grid."""

    absent_probability: float
    log_sigma: float = 0.8  # of the log-normal part
    uniform_probability: float = 0.1
    max_ratio: float = np.inf  # to the median of the log-normal part
    has_heavy_lower_tail: bool = False  # a group may have a far smaller one than its family

    def compute_log_density(self) -> FloatArray:
        """Return the logarithm of the probability of each of `LOG_RATIOS`."""
        log_normal = np.exp(-0.5 * (LOG_RATIOS / (2 * self.log_sigma)) ** 2)
        uniform = np.exp(-np.maximum(LOG_RATIOS, 0) / 2)  # with a tail like a Cauchy distribution's
        density = (1 - self.absent_probability - self.uniform_probability) * log_normal / log_normal.sum()
        density += self.uniform_probability * uniform / uniform.sum()
        density[0] += self.absent_probability
        return np.where(2 * np.log(self.max_ratio) >= LOG_RATIOS, np.log(density), -np.inf)


class VarianceComponent:
    """One variance for each group of random terms. Group g belongs to `family[g]`, whose members are similar.

    `prior_sigma` is the median of the prior for each family. `min_sigma` keeps the weights finite.
    """

    def __init__(
        self,
        prior: ScalePrior,
        prior_sigma: FloatArray,
        family: IntArray,
        min_sigma: float,
        family_degrees_of_freedom: float = FAMILY_DEGREES_OF_FREEDOM,
    ) -> None:
        self.family, self.prior_sigma, self._min_variance = family, prior_sigma, min_sigma**2
        self._family_freedom, self._has_heavy_lower_tail = family_degrees_of_freedom, prior.has_heavy_lower_tail
        self._min_group_variance = np.full(len(family), self._min_variance)
        self.log_prior = prior.compute_log_density()
        self.family_variance, self._band_variance = self._summarise_posterior(np.zeros((len(prior_sigma), 1)))
        self._ratio = np.ones(len(family))
        self._min_fractions: tuple[FloatArray | float, FloatArray | float] = 0.0, 0.0
        self._step_fraction, self._last_step = (
            np.full(len(prior_sigma), INITIAL_STEP_FRACTION),
            np.zeros(len(prior_sigma)),
        )

    def get_variances(self, *, for_band: bool = False) -> FloatArray:
        """Return each group's variance: the posterior median or, `for_band`, the one that the band assumes."""
        level = self._band_variance if for_band else self.family_variance
        level = np.maximum(level, (self._min_fractions[for_band] * self.prior_sigma) ** 2)
        return np.maximum(level[self.family] * self._ratio, self._min_group_variance)

    @contextmanager
    def use_tail_variances(self) -> Iterator[None]:
        """Replace the band's variances with the `TAIL_QUANTILE` of their posterior, within the context."""
        band_variance, self._band_variance = self._band_variance, np.maximum(self._band_variance, self._tail_variance)
        try:
            yield
        finally:
            self._band_variance = band_variance

    def initialise_variances(self, variance: FloatArray) -> None:
        """Start the estimation of a component with one family from the `variance` of each group."""
        self.family_variance[:] = np.median(variance)
        self._ratio = variance / self.family_variance[0]

    def set_lower_bounds(self, fraction: FloatArray | float, band_fraction: FloatArray | float) -> None:
        """Keep each family's sigma above `fraction` of `prior_sigma`, and above `band_fraction` of it for the band."""
        self._min_fractions = fraction, band_fraction
        self.family_variance = np.maximum(self.family_variance, (fraction * self.prior_sigma) ** 2)

    def raise_min_sigmas(self, sigma: FloatArray) -> None:
        """Keep each group's standard deviation above its entry of `sigma`."""
        self._min_group_variance = np.maximum(self._min_group_variance, sigma**2)

    def replace_prior(self, prior: ScalePrior, prior_sigma: FloatArray) -> None:
        """Use another prior from the next update on. If `prior_sigma` shrinks, the present variances shrink with it."""
        shrinkage = np.minimum(prior_sigma / self.prior_sigma, 1) ** 2
        self.family_variance = np.maximum(self.family_variance * shrinkage, self._min_variance)
        self.log_prior, self.prior_sigma = prior.compute_log_density(), prior_sigma

    def update_from_sums(self, squares: FloatArray, degrees_of_freedom: FloatArray, mode_count: FloatArray) -> float:
        """Update the variances by restricted maximum likelihood, and return the largest change in standard errors.

        For each group, `squares` is the sum of the squared standardised estimates of its terms, and
        `degrees_of_freedom` is the expected value of that sum. `mode_count` is the number of modes that share the
        degrees of freedom when the variance is small.
        """

        def sum_by_family(values: FloatArray) -> FloatArray:
            return np.bincount(self.family, values, len(self.prior_sigma)) + 1e-30

        # A group's weight in its family's variance is bounded, regardless of its degrees of freedom.
        weight = 1 / (degrees_of_freedom + self._family_freedom)
        expected_squares = (sum_by_family(weight * squares) / sum_by_family(weight * degrees_of_freedom))[self.family]
        previous_ratio = self._ratio
        self._ratio = self._estimate_ratios(previous_ratio * squares / expected_squares, degrees_of_freedom)
        family_squares, family_freedom, family_modes = (
            sum_by_family(values)[:, None]
            for values in (squares * previous_ratio / self._ratio, degrees_of_freedom, mode_count)
        )
        family_modes = np.maximum(family_modes, family_freedom / DOMINANT_MODE_LEVERAGE)
        leverage = family_freedom / family_modes
        change = self.grid_variances / self.family_variance[:, None] - 1
        inflation = 1 + change * leverage
        log_likelihood = (family_squares * change / inflation - family_modes * np.log(inflation)) / 2
        median, band_variance = self._summarise_posterior(log_likelihood)
        step = np.log(np.maximum(median, (self._min_fractions[0] * self.prior_sigma) ** 2) / self.family_variance)
        trend = np.sign(step * self._last_step)
        self._step_fraction = np.minimum(
            self._step_fraction * np.choose(trend.astype(int) + 1, [STEP_SHRINKAGE, 1, STEP_GROWTH]), 1
        )
        self._last_step = step = np.clip(self._step_fraction * step, -MAX_LOG_STEP, MAX_LOG_STEP)
        self.family_variance = self.family_variance * np.exp(step)
        self._band_variance = np.maximum(band_variance, self.family_variance)
        log_change = np.abs(step[self.family] + np.log(self._ratio / previous_ratio))
        information = np.minimum(degrees_of_freedom, MAX_RELEVANT_DEGREES_OF_FREEDOM) * leverage[self.family, 0] / 2
        # The root mean square over groups does not grow with their number.
        return float(np.sqrt(np.mean(log_change**2 * information))) if len(information) else 0.0

    def update_from_likelihood(self, log_likelihood: FloatArray) -> None:
        """Update each family from its exact `log_likelihood` at `grid_variances`."""
        self.family_variance, self._band_variance = self._summarise_posterior(log_likelihood)

    @property
    def grid_variances(self) -> FloatArray:
        """The variances at which the posterior is evaluated, one row per family."""
        return np.maximum(self.prior_sigma[:, None] ** 2 * np.exp(LOG_RATIOS), self._min_variance)

    def _estimate_ratios(self, squares: FloatArray, degrees_of_freedom: FloatArray) -> FloatArray:
        """Return the most probable ratio of each group's variance to its family's, by which `squares` is standardised.

        The prior is an inverse gamma distribution, under which a group can be far worse than its family. With
        `has_heavy_lower_tail` it is a gamma distribution below 1, so that a group can be far better too.
        """
        prior_freedom = self._family_freedom
        ratio = (squares + prior_freedom) / (degrees_of_freedom + prior_freedom)
        if not self._has_heavy_lower_tail:
            return ratio
        excess = degrees_of_freedom - prior_freedom
        lower_ratio = (np.sqrt(excess**2 + 4 * prior_freedom * squares) - excess) / (2 * prior_freedom)
        return np.maximum(np.where(ratio < 1, lower_ratio, ratio), self._ratio * np.exp(-MAX_LOG_STEP))

    def _summarise_posterior(self, log_likelihood: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each family's posterior median and its variance for the band, and store its `TAIL_QUANTILE`."""
        log_posterior = self.log_prior + log_likelihood
        probability = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
        probability /= probability.sum(axis=1, keepdims=True)
        variances, cumulative = self.grid_variances, np.cumsum(probability, axis=1)
        is_too_small = cumulative < 0.5, probability @ BAND_COVERAGE < BAND_PROBABILITY, cumulative < TAIL_QUANTILE
        median, band_variance, self._tail_variance = (
            variances[np.arange(len(variances)), mask.sum(axis=1)] for mask in is_too_small
        )
        return median, band_variance
