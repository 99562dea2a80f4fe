"""The statistics of a solved adjustment, for the report."""

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.adjustment_statistics import AdjustmentStatistics


def compute_statistics(estimator: Estimator) -> AdjustmentStatistics | None:
    """Return the statistics of the last solution of `estimator`, or None if it models no receiver errors."""
    model, bins, system = estimator.receivers.model, estimator.receivers.bins, estimator.system
    if model.raw or not len(bins):
        return None

    def compute_median_sigma(variance: FloatArray) -> float:
        return float(np.sqrt(np.median(variance)))

    drift_variance = model.fast.get_variances() + model.medium.get_variances() + model.slow.get_variances()
    east_m, north_m = estimator.get_common_offset().tolist()
    return AdjustmentStatistics(
        pass_count=model.pass_count,
        fix_count=int(bins.fix_count.sum()),
        observation_count=len(bins),
        pin_count=int(estimator.is_pin_used.sum()),
        line_parameter_count=int(system.line.basis.size),
        has_converged=bool(estimator.has_converged),
        noise_sigma_m=compute_median_sigma(model.noise.get_variances()[model.main_group]),
        drift_sigma_m=compute_median_sigma(drift_variance[model.main_group]),
        pass_offset_sigma_m=compute_median_sigma(model.offset.get_variances()),
        common_drift_sigma_m=float(np.sqrt(estimator.common.get_drift_variance(model, for_band=False))),
        common_east_m=east_m,
        common_north_m=north_m,
        common_offset_sigma_m=float(np.sqrt(system.compute_adjusted_variances("common offset").mean())),
    )
