"""Detection of lateral changes: scan windows of several lengths, accept the strongest, remove them, and scan again."""

import math
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.fitting.antenna import CANT_SIGMA_MM
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, expand_counts
from trackfit_gui.model import Progress
from trackfit_gui.model.pins import RAIL_CENTRE_SPACING_MM
from trackfit_gui.verification.contrasts import ContrastCalculator, Contrasts
from trackfit_gui.verification.offset_series import OffsetSeries
from trackfit_gui.verification.window_scan import CRITICAL_VALUE, MAX_TRIP_SCORE, WindowScan

WINDOW_LENGTHS_M = (100.0, 200.0, 400.0, 800.0, 1600.0, 3200.0)
TYPICAL_LENGTH_M = 400.0  # of a slew
MAX_SCAN_COUNT = 6  # each scan resolves one more change wherever windows overlap
# The distances from a cell that are tried for each end of a change, and the factors that then refine the best.
COARSE_END_DISTANCES_M, FINE_END_FACTORS = np.geomspace(20, 3200, 14), np.geomspace(0.7, 1 / 0.7, 13)
EXTENT_SIGMAS = 3.0  # the lower bound on a change is this many standard errors below its estimate
# A contrast that comes almost entirely from the flanks belongs to a change there, and not to the window.
MIN_OWN_FRACTION = 0.25
# Earlier passes are taken to precede a change if they differ from the later ones by this many standard errors.
ONSET_CRITICAL_VALUE = 3.0
MAX_LEAN_M = 4.5 * CANT_SIGMA_MM / RAIL_CENTRE_SPACING_MM  # of an antenna on a roof, at full cant


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection:
    """A change, as the bins that show it."""

    bin_index: IntArray
    offset_m: FloatArray  # for each of `bin_index`, to the right of the direction of travel
    sigma_m: float
    last_unchanged_s: float  # NaN if every pass shows the change


class ChangeDetector:
    """Finds the changes in an `OffsetSeries`. The parameters are those of `WindowScan`."""

    def __init__(self, section_length_m: FloatArray, polyline_sigma_m: float) -> None:
        self._section_length_m, self._polyline_sigma_m = section_length_m, polyline_sigma_m

    def scan_series(self, series: OffsetSeries, length_m: float) -> WindowScan:
        return WindowScan(
            ContrastCalculator(series, series.offset_m), self._section_length_m, length_m, self._polyline_sigma_m
        )

    def remove_lean(self, series: OffsetSeries) -> OffsetSeries:
        """Subtract the lean of the antennas on canted curves, which would resemble a slew of every curve.

        The lean at full cant is fitted to all contrasts by least absolute deviations, which a few slews do not move.
        """
        scan = self.scan_series(series, TYPICAL_LENGTH_M)
        windows_m = scan.centre_m - TYPICAL_LENGTH_M / 2, scan.centre_m + TYPICAL_LENGTH_M / 2
        cant_contrast = ContrastCalculator(series, series.cant_fraction).compute_contrasts(*windows_m).contrast_m
        if not (is_curved := cant_contrast != 0).any():
            return series
        weight = np.abs(cant_contrast) * np.sqrt(scan.contrasts.weight)
        lean_m = _compute_weighted_median(
            scan.contrasts.contrast_m[is_curved] / cant_contrast[is_curved], weight[is_curved]
        )
        return replace(
            series, offset_m=series.offset_m - np.clip(lean_m, -MAX_LEAN_M, MAX_LEAN_M) * series.cant_fraction
        )

    def detect_changes(self, series: OffsetSeries, progress: Progress) -> tuple[list[Detection], OffsetSeries]:
        """Return the changes in `series`, and `series` without their bins."""
        detections: list[Detection] = []
        active = series
        for scan_index in range(MAX_SCAN_COUNT):
            candidates = []
            for length_m in WINDOW_LENGTHS_M:
                progress.report_step("Testing for changes", 1 - 0.5**scan_index)
                scan = self.scan_series(active, length_m)
                candidates += [(score, scan, visit) for visit, score in zip(*scan.find_candidates(), strict=True)]
            is_changed, previous_count = np.zeros(len(active), bool), len(detections)
            for _, scan, visit in sorted(candidates, key=lambda candidate: -candidate[0]):
                progress.check_cancelled()
                if detection := _test_candidate(scan, visit, is_changed):
                    detections.append(detection)
                    is_changed[np.searchsorted(active.bin_index, detection.bin_index)] = True
            if len(detections) == previous_count:
                break
            active = active[~is_changed]
        return detections, active


def _test_candidate(scan: WindowScan, first_visit: int, is_changed: BoolArray) -> Detection | None:
    """Return the change that the visits from `first_visit` show, unless it overlaps `is_changed` or is not robust."""
    if _has_overlap(scan.contrasts[first_visit : scan.cell_stop[first_visit]], is_changed):
        return None
    series, (visits, sign, last_unchanged_s) = scan.calculator.series, _find_onset(scan, first_visit)
    contrasts = _fit_extent(scan, visits, sign)
    is_valid = contrasts.weight > 0
    contrasts, trip_sign = contrasts[is_valid], sign * scan.direction[visits][is_valid]
    if _has_overlap(contrasts, is_changed):
        return None
    size_m, variance = _compute_robust_mean(contrasts.contrast_m * trip_sign, contrasts.weight)
    common_variance = np.average(contrasts.common_variance, weights=contrasts.weight) + scan.polyline_sigma_m**2
    sigma_m = float(np.sqrt(variance + common_variance))
    own_size_m = np.average(contrasts.mean_m * trip_sign, weights=contrasts.weight)
    if size_m < CRITICAL_VALUE * sigma_m or own_size_m < MIN_OWN_FRACTION * size_m:
        return None

    # Trips can diverge at a switch within the window, so a section is kept only if its own bins show the change.
    window, step = expand_counts(contrasts.bounds[:, 2] - contrasts.bounds[:, 1])
    rows, offset_m = contrasts.bounds[window, 1] + step, size_m * trip_sign[window]
    fraction = (series.offset_m[rows] - (contrasts.mean_m - contrasts.contrast_m)[window]) / offset_m
    _, section = np.unique(series.section_index[rows], return_inverse=True)
    if not (is_kept := (np.bincount(section, (fraction - 0.5) * contrasts.weight[window]) > 0)[section]).any():
        return None
    return Detection(
        bin_index=series.bin_index[rows[is_kept]],
        offset_m=offset_m[is_kept],
        sigma_m=sigma_m,
        last_unchanged_s=last_unchanged_s,
    )


def _has_overlap(contrasts: Contrasts, is_changed: BoolArray) -> bool:
    return any(is_changed[start:stop].any() for start, _, _, stop in contrasts.bounds)


def _find_onset(scan: WindowScan, first_visit: int) -> tuple[slice, float, float]:
    """Return the visits that show a change, its sign, and the time of the visit before them.

    They start at `first_visit` if the earlier visits to its cell differ significantly, and otherwise include those.
    """
    cell_start, stop = np.searchsorted(scan.cell, scan.cell[first_visit]), scan.cell_stop[first_visit]

    def compute_mean(visits: slice) -> tuple[float, float]:
        return _compute_robust_mean(
            scan.contrasts.contrast_m[visits] * scan.direction[visits], scan.contrasts.weight[visits]
        )

    later_m, later_variance = compute_mean(slice(first_visit, stop))
    if cell_start < first_visit:
        earlier_m, earlier_variance = compute_mean(slice(cell_start, first_visit))
        if abs(later_m - earlier_m) > max(
            ONSET_CRITICAL_VALUE * np.sqrt(earlier_variance + later_variance), abs(earlier_m)
        ):
            return (
                slice(first_visit, stop),
                math.copysign(1, later_m),
                float(scan.calculator.series.time_s[scan.series_row[first_visit - 1]]),
            )
    return slice(cell_start, stop), math.copysign(1, later_m), math.nan


def _fit_extent(scan: WindowScan, visits: slice, sign: float) -> Contrasts:
    """Return the contrasts of `visits` in the window around their cell that maximises a lower bound on the change.

    The most significant window is biased: it often covers one edge of a long change, and has half its size.
    """
    direction, centre_m = scan.direction[visits], scan.centre_m[visits]
    before_m: FloatArray = COARSE_END_DISTANCES_M  # from the cell, in order of its chainage
    after_m = before_m
    for _ in ("coarse", "fine"):
        before_m, after_m = (ends_m.reshape(-1, 1) for ends_m in np.meshgrid(before_m, after_m))
        start_m = centre_m - np.where(direction > 0, before_m, after_m)
        trials = scan.calculator.compute_contrasts(start_m.ravel(), (start_m + before_m + after_m).ravel())
        weight = trials.weight.reshape(start_m.shape)
        total_weight = weight.sum(axis=1) + np.finfo(float).eps
        size_m = np.vecdot(trials.contrast_m.reshape(weight.shape) * direction * sign, weight) / total_weight
        variance = (1 + np.vecdot(trials.common_variance.reshape(weight.shape), weight)) / total_weight
        best = np.argmax(size_m - EXTENT_SIGMAS * np.sqrt(variance))
        before_m, after_m = before_m[best] * FINE_END_FACTORS, after_m[best] * FINE_END_FACTORS
    return trials[best * len(direction) : (best + 1) * len(direction)]


def _compute_robust_mean(values: FloatArray, weight: FloatArray) -> tuple[float, float]:
    """Return the mean of `values`, each limited to `MAX_TRIP_SCORE` sigmas from their median, and its variance."""
    median, limit = _compute_weighted_median(values, weight), MAX_TRIP_SCORE / np.sqrt(weight)
    return float(np.average(np.clip(values, median - limit, median + limit), weights=weight)), 1 / float(weight.sum())


def _compute_weighted_median(values: FloatArray, weight: FloatArray) -> float:
    return float(np.quantile(values, 0.5, weights=weight, method="inverted_cdf"))
