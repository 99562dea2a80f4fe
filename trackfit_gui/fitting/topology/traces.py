"""Traces: trips reduced to about one sample every 10 m, each with the uncertainty of its position."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackfit_gui.fitting.preprocessing import Trip
from trackfit_gui.fitting.topology.curves import SPACING_M, compute_bounds, measure_chainage
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.sphere import compute_norm
from trackfit_gui.model import FixStatus, Pass

# Samples are at least this many standard deviations of the noise apart, so that their order is the order of travel.
MIN_SPACING_SIGMAS = 8.0
# Topology needs no more precision than this, and the limit keeps a precise pass from outweighing all others.
MIN_SAMPLE_SIGMA_M = 0.15
# The error of dead reckoning per metre run. Real logs reach 54 m after 700 m, and 300 m after 3 km.
DEAD_RECKONING_ERROR_RATE = 0.04
# After dead reckoning, a receiver's error falls by a factor of e over this distance.
RECONVERGENCE_M = 60.0
# A stated accuracy is about two standard deviations. Up to this value it is that of an ordinary receiver.
NOMINAL_ACCURACY_M, MAX_STATED_SIGMA_M = 4.0, 50.0
# A trip with more than this fraction of outliers is degraded, and its other fixes have errors of up to this size.
NOMINAL_OUTLIER_FRACTION, DEGRADED_SIGMA_M = 0.15, 20.0
# Above this standard deviation, a sample's weight falls no further, so that dead reckoning still shapes a curve.
MAX_WEIGHT_SIGMA_M = 8.0
# The error at the start of a log, and the time in which it falls by a factor of e.
COLD_START_SIGMA_M, COLD_START_TIME_S = 4.0, 15.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """The samples of one trip, in the order of travel. Each is the mean of consecutive used fixes."""

    trip: Trip
    fix_points: FloatArray  # `trip.ecef`, with the misclosure of dead reckoning distributed
    sample_index: IntArray  # for each fix of the trip, its sample or the nearest preceding one
    points: FloatArray
    weights: FloatArray  # inverse variances, in 1/m²
    sigma_m: FloatArray  # of the unusual errors: dead reckoning, a cold start, a degraded receiver, sparse fixes
    is_dead_reckoned: BoolArray
    chainage_m: FloatArray
    halt_s: FloatArray  # the duration of the halts at each sample

    @cached_property
    def bounds(self) -> FloatArray:
        return compute_bounds(self.points)


def build_trace(trip: Trip, survey_pass: Pass) -> Trace | None:
    """Return the trace of `trip`, or None if its used fixes do not move."""
    is_used = trip.status == FixStatus.USED
    time_s = survey_pass.time_s[trip.fix_index]
    fix_points = _close_dead_reckoning(trip, is_used, time_s)
    sample_index, sums = np.empty(len(is_used), np.intp), np.zeros((len(is_used), 5))
    spacing_m = max(SPACING_M, MIN_SPACING_SIGMAS * trip.noise_m)
    count = _accumulate_samples(fix_points, is_used, trip.is_dead_reckoned, spacing_m, sample_index, sums)
    if count < 2:
        return None
    fix_count = sums[:count, 3]
    points, is_dead_reckoned = sums[:count, :3] / fix_count[:, None], sums[:count, 4] > fix_count / 2
    chainage_m = measure_chainage(points)
    first_rows = np.searchsorted(sample_index, np.arange(count))
    age_s = time_s[first_rows] - survey_pass.time_s[0]
    stated_m = np.fmax(survey_pass.accuracy_m[trip.fix_index[first_rows]] - NOMINAL_ACCURACY_M, 0) / 2
    outlier_count = np.count_nonzero(trip.status == FixStatus.OUTLIER)
    outlier_fraction = outlier_count / (outlier_count + fix_count.sum())
    degraded_m = np.clip(stated_m, DEGRADED_SIGMA_M * (outlier_fraction - NOMINAL_OUTLIER_FRACTION), MAX_STATED_SIGMA_M)
    sigma_m = np.hypot(degraded_m, _estimate_dead_reckoning_sigma(chainage_m, is_dead_reckoned))
    noise_m = np.maximum(trip.noise_m / np.sqrt(fix_count), MIN_SAMPLE_SIGMA_M)
    cold_start_m = np.nan_to_num(COLD_START_SIGMA_M * np.exp(-np.minimum(np.abs(age_s) / COLD_START_TIME_S, 30)))
    halt_rows = 1 + np.flatnonzero((trip.status[1:] == FixStatus.HALT) | (trip.status[:-1] == FixStatus.HALT))
    return Trace(
        trip=trip,
        fix_points=fix_points,
        sample_index=sample_index,
        points=points,
        weights=1 / (noise_m**2 + np.minimum(sigma_m, MAX_WEIGHT_SIGMA_M) ** 2),
        sigma_m=sigma_m + cold_start_m + _estimate_interpolation_sigma(points, chainage_m),
        is_dead_reckoned=is_dead_reckoned,
        chainage_m=chainage_m,
        halt_s=np.bincount(sample_index[halt_rows], np.nan_to_num(time_s[halt_rows] - time_s[halt_rows - 1]), count),
    )


def _close_dead_reckoning(trip: Trip, is_used: BoolArray, time_s: FloatArray) -> FloatArray:
    """Return the fixes of `trip`, with the jump at the end of each dead-reckoned run distributed along that run."""
    points = np.ascontiguousarray(trip.ecef)
    if not trip.is_dead_reckoned.any():
        return points
    points, rows = points.copy(), np.flatnonzero(is_used)
    clock = time_s if (np.diff(time_s) > 0).all() else trip.fix_index
    for run in find_true_runs(trip.is_dead_reckoned[rows]):
        if run.stop - run.start < 3 or run.stop == len(rows):
            continue
        before, last, following = rows[run.stop - 2 : run.stop + 1]
        velocity = (points[last] - points[before]) / (clock[last] - clock[before])
        elapsed = clock[following] - clock[last]
        if elapsed > clock[last] - clock[rows[run.start]]:
            continue  # the extrapolation over the gap would be less accurate than the run
        misclosure = points[following] - points[last] - velocity * elapsed
        run_m = measure_chainage(points[rows[run]])
        fraction = (run_m / max(run_m[-1], 1e-9)) ** 2 if run.start else np.ones(len(run_m))
        points[rows[run]] += fraction[:, None] * misclosure
    return points


def _estimate_interpolation_sigma(points: FloatArray, chainage_m: FloatArray) -> FloatArray:
    """Return the error of a spline through `points`, which matters where they are sparse on a tight curve."""
    step_m = np.diff(chainage_m)
    turn_rad = compute_norm(np.diff(np.diff(points, axis=0) / np.maximum(step_m, 1e-3)[:, None], axis=0))[:, 0]
    sigma_m = np.pad(np.minimum(step_m[1:], step_m[:-1]) * turn_rad**3 / 16, 2)
    return np.maximum(sigma_m[1:-1], np.maximum(sigma_m[2:], sigma_m[:-2]) / 2)


def _estimate_dead_reckoning_sigma(chainage_m: FloatArray, is_dead_reckoned: BoolArray) -> FloatArray:
    """Return a standard deviation that grows along each dead-reckoned run, and decays after it."""
    sigma_m = np.zeros(len(chainage_m))
    for run in find_true_runs(is_dead_reckoned):
        previous = max(run.start - 1, 0)
        run_m = chainage_m[run] - chainage_m[previous] if run.start else chainage_m[run.stop - 1]
        sigma_m[run] = sigma_m[previous] + DEAD_RECKONING_ERROR_RATE * run_m
        end_m = chainage_m[run.stop - 1]
        after = slice(run.stop, np.searchsorted(chainage_m, end_m + 10 * RECONVERGENCE_M))
        sigma_m[after] = sigma_m[run.stop - 1] * np.exp((end_m - chainage_m[after]) / RECONVERGENCE_M)
    return sigma_m


@compile_kernel
def _accumulate_samples(
    points: FloatArray,
    is_used: BoolArray,
    is_dead_reckoned: BoolArray,
    spacing_m: float,
    sample_index: IntArray,
    sums: FloatArray,
) -> int:
    """Fill a row of `sums` (x, y, z, fix count, dead-reckoned count) for each sample, and return the sample count."""
    count = 0
    for k in range(len(points)):
        if is_used[k]:
            distance_m = math.inf
            if count:
                i, squared_m2 = count - 1, 0.0
                for axis in range(3):
                    squared_m2 += (points[k, axis] - sums[i, axis] / sums[i, 3]) ** 2
                distance_m = math.sqrt(squared_m2)
            count += 2 * distance_m > spacing_m
            for axis in range(3):
                sums[count - 1, axis] += points[k, axis]
            sums[count - 1, 3] += 1
            sums[count - 1, 4] += is_dead_reckoned[k]
        sample_index[k] = max(count - 1, 0)
    return count
