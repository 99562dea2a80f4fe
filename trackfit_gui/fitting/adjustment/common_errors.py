"""The errors that all passes share. Averaging cannot remove them, and only control points observe the offset."""

import numpy as np

from trackfit_gui.fitting.adjustment.receiver_model import MIN_DRIFT_M, ReceiverModel
from trackfit_gui.fitting.adjustment.variance_components import ScalePrior, VarianceComponent
from trackfit_gui.geometry.arrays import FloatArray

# Reference frames and the atmosphere cause about this offset, even with RTK. It is larger for coarse receivers.
MIN_OFFSET_PRIOR_M, MAX_OFFSET_PRIOR_M = 1.1, 2.5
# `max_ratio` prevents the offset from absorbing a pin error of ten metres, which the blunder test must detect.
OFFSET_PRIOR = ScalePrior(absent_probability=0.2, log_sigma=0.4, uniform_probability=0.05, max_ratio=2.0)
# If the passes' own offsets are below `AGREEING_OFFSET_M`, a zero common offset has a higher prior probability.
AGREEING_OFFSET_M, AGREEING_OFFSET_PRIOR = 0.15, OFFSET_PRIOR._replace(absent_probability=0.7)
# Site-dependent errors repeat on every pass, are correlated over about this length, and accompany a
# common offset at about this fraction of its size.
DRIFT_LENGTH_M, DRIFT_FRACTION, MIN_DRIFT_PRIOR_M = 600.0, 0.15, 0.005
DRIFT_PRIOR = ScalePrior(absent_probability=0.3, log_sigma=0.6)
# A larger common drift, as a fraction of the offset's prior, would absorb real curves as receiver error.
MAX_DRIFT_FRACTION = 0.4
# The fraction of the stated error, unexplained by the passes' differences, that is common drift: for the
# estimate, and for the band.
UNEXPLAINED_DRIFT_FRACTIONS = 0.5, 0.85


class CommonErrors:
    """The variances of the common offset and the common drift.

    `stated_sigma_m` is the error per axis that the receivers typically state, or 0 if they state none.
    """

    def __init__(self, stated_sigma_m: float) -> None:
        self._stated_sigma_m, family = stated_sigma_m, np.zeros(1, np.int64)
        sigma_m = np.clip([stated_sigma_m], MIN_OFFSET_PRIOR_M, MAX_OFFSET_PRIOR_M)
        self.offset = VarianceComponent(OFFSET_PRIOR, sigma_m, family, MIN_DRIFT_M)
        self.drift = VarianceComponent(DRIFT_PRIOR, self._compute_drift_prior(), family, MIN_DRIFT_M)

    def get_drift_variance(self, receivers: ReceiverModel, *, for_band: bool) -> float:
        """Return the variance of the common drift.

        Passes that agree far better than their receivers claim share the rest of the error, as phones that snap to a
        map do. No analysis of their shape could refute that.
        """
        unexplained_variance = min(self._stated_sigma_m**2 - receivers.compute_total_variance(), MAX_OFFSET_PRIOR_M**2)
        return max(
            float(self.drift.get_variances(for_band=for_band)[0]),
            UNEXPLAINED_DRIFT_FRACTIONS[for_band] ** 2 * unexplained_variance,
        )

    def update_offset(
        self, precision: FloatArray, score: FloatArray, receivers: ReceiverModel, *, has_elements: bool
    ) -> None:
        """Update the offset's variance from its likelihood: a 2 × 2 `precision`, and the `score` at zero.

        Elements that miss a pin may be wrongly selected. So if the line `has_elements` and the passes agree, the miss
        widens the band, but does not raise the variance of the estimate.
        """
        previous_variance = self.offset.family_variance
        own_variance = receivers.offset.get_variances()
        do_agree = len(own_variance) > 1 and np.median(own_variance) < AGREEING_OFFSET_M**2
        self.offset.replace_prior(AGREEING_OFFSET_PRIOR if do_agree else OFFSET_PRIOR, self.offset.prior_sigma)
        eigenvalues, eigenvectors = np.linalg.eigh(precision)
        variance = self.offset.grid_variances[..., None]
        inflation = 1 + variance * np.maximum(eigenvalues, 0)
        terms = (score @ eigenvectors) ** 2 * variance / inflation - np.log(inflation)
        self.offset.update_from_likelihood(terms.sum(axis=-1) / 2)
        if has_elements and do_agree:
            self.offset.family_variance = np.minimum(self.offset.family_variance, previous_variance)
        prior_sigma_m = self._compute_drift_prior()
        max_ratio = MAX_DRIFT_FRACTION * self.offset.prior_sigma[0] / prior_sigma_m[0]
        self.drift.replace_prior(DRIFT_PRIOR._replace(max_ratio=max_ratio), prior_sigma_m)

    def _compute_drift_prior(self) -> FloatArray:
        return np.maximum(DRIFT_FRACTION * np.sqrt(self.offset.get_variances(for_band=True)), MIN_DRIFT_PRIOR_M)
