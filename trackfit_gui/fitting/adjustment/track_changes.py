"""Track that was moved between two survey dates, where the later passes supersede the earlier ones."""

import numpy as np
from scipy.ndimage import label

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.statistics import compute_robust_sigma

MIN_EPOCH_GAP_S = 6 * 3600.0  # the minimum duration of track works
MAX_TESTED_DATE_COUNT = 12  # the longest gaps between passes are tested
WINDOW_M = 100.0  # offsets are averaged over this length
MIN_PASS_COUNT = 2  # on each side of the date; one pass is indistinguishable from a receiver fault
# A change must exceed this many standard errors, and this distance, in two adjacent windows.
CRITICAL_VALUE, MIN_CHANGE_M = 5.0, 0.3
EXTENT_FRACTION = 0.4  # it extends as far as this fraction of those limits, and one window more


def find_superseded_bins(estimator: Estimator) -> BoolArray:
    """Return the bins that were recorded where the track has since been moved."""
    means, grid = estimator.receivers.bins.means, Grid(estimator.problem.grid.length_m, WINDOW_M)
    is_superseded = np.zeros(len(means), bool)
    pass_time_s = means.time_s[estimator.receivers.starts_pass]
    sorted_time_s = np.sort(pass_time_s)[MIN_PASS_COUNT - 1 : len(pass_time_s) - MIN_PASS_COUNT + 1]
    gap_s = np.diff(sorted_time_s)
    longest = np.argsort(-gap_s, kind="stable")[:MAX_TESTED_DATE_COUNT]
    dates_s = (sorted_time_s[:-1] + gap_s / 2)[longest[gap_s[longest] > MIN_EPOCH_GAP_S]]
    if not len(dates_s):
        return is_superseded
    errors, (window, _) = estimator.compute_receiver_errors(), grid.locate_positions(means.position_m)
    is_satellite = ~means.is_dead_reckoned
    keys, row = np.unique(window[is_satellite] * len(pass_time_s) + means.pass_index[is_satellite], return_inverse=True)
    offset_m = np.bincount(row, (errors.drift_m + errors.residual_m)[is_satellite]) / np.bincount(row)
    row_window, row_pass = np.divmod(keys, len(pass_time_s))
    significance = np.array(
        [_test_date(offset_m, row_window, pass_time_s[row_pass] > date_s, grid.size) for date_s in dates_s]
    )
    # The last point of each alignment has no window, so no extent continues into the next alignment.
    extent, extent_count = label(significance.max(axis=0) > EXTENT_FRACTION)
    peak = np.minimum(significance[:, :-1], significance[:, 1:])
    for index in np.unique(extent[:-1][peak.max(axis=0) > 1]) if extent_count else ():
        is_inside = extent == index
        date_s = dates_s[significance[:, is_inside].sum(axis=1).argmax()]
        is_inside |= np.roll(is_inside, 1) | np.roll(is_inside, -1)
        is_later = pass_time_s[means.pass_index] > date_s
        is_inside &= np.bincount(window[is_later], minlength=grid.size) > 0
        is_superseded |= is_inside[window] & ~is_later
    return is_superseded


def _test_date(offset_m: FloatArray, window: IntArray, is_later: BoolArray, window_count: int) -> FloatArray:
    """Return the change between earlier and later passes in each window, as a fraction of the detection limit.

    `offset_m` holds one mean offset per pass and `window`.
    """
    key = 2 * window + is_later
    count: IntArray = np.bincount(key, minlength=2 * window_count)
    mean_m = np.bincount(key, offset_m, 2 * window_count) / np.maximum(count, 1)
    deviation_m = (offset_m - mean_m[key]) * np.sqrt(count / np.maximum(count - 1, 1))[key]
    count, mean_m = count.reshape(-1, 2), mean_m.reshape(-1, 2)
    # The scatter among passes of one epoch: that of the whole network, or that of the window where it is larger.
    local_variance = np.bincount(window, deviation_m**2, window_count) / np.maximum(count.sum(axis=1), 1)
    variance = np.maximum(local_variance, compute_robust_sigma(deviation_m[count.ravel()[key] > 1]) ** 2)
    standard_error_m = np.sqrt(variance * (1 / np.maximum(count, 1)).sum(axis=1))
    change_m = np.abs(mean_m[:, 1] - mean_m[:, 0]) * (count.min(axis=1) >= MIN_PASS_COUNT)
    return change_m / np.maximum(CRITICAL_VALUE * standard_error_m, MIN_CHANGE_M)
