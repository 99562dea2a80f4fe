"""Robust estimates of a receiver's error scales, from the offsets of its fixes from their nearest tracks."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.viterbi import DRIFT_LENGTH_M, Candidates

# The segments of a map deviate from the track by about this much.
MIN_NOISE_SIGMA_M = 0.15
# The drift range of receivers, relative to an accurate map. A larger drift would absorb a diverging track.
MIN_DRIFT_SIGMA_M, MAX_DRIFT_SIGMA_M = 0.4, 3.0
# The minimum ratio of constant offset to drift. Measured offsets underestimate it, as they may be to the wrong track.
MIN_OFFSET_DRIFT_RATIO = 1.3
# The scale is estimated from the lower quartile of the offsets, because much of a trip may be beside the mapped track.
OFFSET_QUANTILE = 0.25
# Receivers of one kind differ in noise variance by less than this factor.
NOISE_CLASS_RATIO = 9.0
# The lag at which drift is measured. It exceeds the time constant of a receiver's own smoothing.
DRIFT_LAG_COUNT = 8
# The local noise is the median of this many values, so the few fixes in a crossover do not raise it.
NOISE_WINDOW_SIZE = 21
# The ratio of the standard deviation to the median absolute value of a normal distribution.
SIGMA_PER_MEDIAN = 1.4826


class ErrorScales(NamedTuple):
    """Per-axis variances in m², one value per fix."""

    noise_variance: FloatArray
    drift_variance: FloatArray
    offset_variance: FloatArray


def estimate_error_scales(
    trip_index: IntArray, step_m: FloatArray, is_usable: BoolArray, fix_index: IntArray, candidates: Candidates
) -> ErrorScales:
    """Fit the variogram of white noise plus drift to each trip.

    `fix_index` gives the fix of each of `candidates`, which start with the nearest for each fix.
    """
    fix_count, trip_count = len(trip_index), trip_index[-1] + 1
    rows = np.flatnonzero(is_usable[fix_index])
    fix_index, edge_index, offset_m = fix_index[rows], candidates.edge_index[rows], candidates.offset_m[rows]
    nearest = np.flatnonzero(np.diff(fix_index, prepend=-1))
    nearest_edge, nearest_m = np.full(fix_count + DRIFT_LAG_COUNT, -1), np.full(fix_count, np.nan)
    nearest_edge[fix_index[nearest]], nearest_m[fix_index[nearest]] = edge_index[nearest], offset_m[nearest]

    def compute_differences(lag: int) -> FloatArray:
        """Return the change over `lag` fixes in the offset from the edge that is nearest to the later fix."""
        differences_m, earlier = np.full(fix_count, np.nan), np.flatnonzero(nearest_edge[fix_index + lag] == edge_index)
        earlier = earlier[trip_index[fix_index[earlier]] == trip_index[fix_index[earlier] + lag]]
        differences_m[fix_index[earlier] + lag] = nearest_m[fix_index[earlier] + lag] - offset_m[earlier]
        return differences_m

    def estimate_variances(values: FloatArray, fraction: float = 0.5) -> FloatArray:
        return (SIGMA_PER_MEDIAN * _compute_group_quantiles(np.abs(values), trip_index, trip_count, fraction)) ** 2

    differences_m = compute_differences(1)
    short_variance, long_variance = map(estimate_variances, (differences_m, compute_differences(DRIFT_LAG_COUNT)))
    median_step_m = np.maximum(_compute_group_quantiles(step_m, trip_index, trip_count, 0.5), 1.0)
    short_growth, long_growth = (-2 * np.expm1(-lag * median_step_m / DRIFT_LENGTH_M) for lag in (1, DRIFT_LAG_COUNT))
    drift_variance = (long_variance - short_variance) / np.maximum(long_growth - short_growth, 1e-9)
    drift_variance = np.clip(drift_variance, MIN_DRIFT_SIGMA_M**2, MAX_DRIFT_SIGMA_M**2)
    noise_variance = np.maximum((short_variance - drift_variance * short_growth) / 2, MIN_NOISE_SIGMA_M**2)
    offset_variance = np.maximum(
        estimate_variances(nearest_m, OFFSET_QUANTILE), MIN_OFFSET_DRIFT_RATIO**2 * drift_variance
    )
    # A trip that is nearer to the wrong track understates its offset. Trips with similar noise show the true scatter.
    noise_class = np.unique(np.rint(np.log(short_variance + 1e-4) / np.log(NOISE_CLASS_RATIO)), return_inverse=True)[1]
    mean_variance = np.bincount(noise_class, offset_variance) / np.bincount(noise_class)
    offset_variance = np.maximum(offset_variance, mean_variance[noise_class])

    # A second difference has six times the noise variance, and does not respond to a track that diverges smoothly.
    second_differences_m = np.nan_to_num(np.abs(np.diff(differences_m, append=np.nan)))
    local_variance = (SIGMA_PER_MEDIAN * ndimage.median_filter(second_differences_m, NOISE_WINDOW_SIZE)) ** 2 / 6
    return ErrorScales(
        np.maximum(noise_variance[trip_index], local_variance), drift_variance[trip_index], offset_variance[trip_index]
    )


def _compute_group_quantiles(
    values: FloatArray, group_index: IntArray, group_count: int, fraction: float
) -> FloatArray:
    """Return a quantile of the non-negative `values` of each group, ignoring NaN; 0 for an empty group."""
    is_valid = ~np.isnan(values)
    counts = np.bincount(group_index[is_valid], minlength=group_count)
    # One sort orders by group and then by value, because the values are mapped into [0, 1).
    keys = np.append(np.sort(group_index[is_valid] + values[is_valid] / (1 + values[is_valid])), 0.0)
    quantiles = keys[np.where(counts, np.cumsum(counts) - counts + (fraction * counts).astype(int), -1)] % 1
    return quantiles / (1 - quantiles)
