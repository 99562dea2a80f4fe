"""Downsample the fixes of a stationary train to the fix density of a moving train."""

import numpy as np

from trackfit_gui.fitting.preprocessing.trajectory import Trajectory, compute_dot, compute_median_step
from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.model import Pass

# A cluster of this radius contains the fixes of a short halt.
MIN_HALT_RADIUS_M, HALT_RADIUS_SIGMAS = 3.0, 5.0
# A train that only moves slowly crosses such a cluster in less time.
MIN_HALT_DURATION_S = 10.0
# During a longer halt the error drifts as far as the drift radius.
MIN_LONG_HALT_DURATION_S = 120.0
# The time in which a train brakes or accelerates within the drift radius.
APPROACH_DURATION_S = 20.0
# A halt has this multiple of the median fix count of a cluster. A survey that is slow throughout therefore has none.
MIN_DENSITY_RATIO = 5
# The error of a stationary receiver stays within this radius.
MIN_DRIFT_RADIUS_M, DRIFT_RADIUS_SIGMAS = 25.0, 12.0


def compute_drift_radius(noise_m: float) -> float:
    """Return the distance, in metres, beyond which drift cannot explain the motion of a receiver with `noise_m`."""
    return max(MIN_DRIFT_RADIUS_M, DRIFT_RADIUS_SIGMAS * noise_m)


def remove_repeats(survey_pass: Pass, fix_index: IntArray) -> IntArray:
    """Return `fix_index` without the fixes that repeat the previous position.

    A logger may be faster than its receiver, and a receiver may freeze. Neither gives a new observation.
    """
    lat, lon, is_new = survey_pass.lat[fix_index], survey_pass.lon[fix_index], np.ones(len(fix_index), bool)
    is_new[1:] = (lat[1:] != lat[:-1]) | (lon[1:] != lon[:-1])
    return fix_index[is_new]


def remove_halts(trajectory: Trajectory, noise_m: float) -> Trajectory:
    """Return `trajectory` with only the first and last fixes of each halt."""
    for radius_m, min_duration_s, kept_duration_s in (
        (compute_drift_radius(noise_m), MIN_LONG_HALT_DURATION_S, APPROACH_DURATION_S),
        (max(MIN_HALT_RADIUS_M, HALT_RADIUS_SIGMAS * noise_m), MIN_HALT_DURATION_S, 0.0),
    ):
        trajectory = trajectory.remove_fixes(_find_halts(trajectory, radius_m, min_duration_s, kept_duration_s))
    return trajectory


def _find_halts(trajectory: Trajectory, radius_m: float, min_duration_s: float, kept_duration_s: float) -> BoolArray:
    bounds, time_s = cluster_fixes(trajectory.xy, radius_m), trajectory.time_s
    is_halt, counts = np.zeros(len(trajectory), bool), bounds[1:] - bounds[:-1]
    clusters = np.flatnonzero(counts > MIN_DENSITY_RATIO)
    clusters = clusters[time_s[bounds[clusters + 1] - 1] - time_s[bounds[clusters]] > min_duration_s]
    if len(clusters):
        median_count = int(compute_median_step(bounds))
        kept_count = max(median_count // 2, int(kept_duration_s / compute_median_step(time_s))) + 1
        for cluster in clusters[counts[clusters] > MIN_DENSITY_RATIO * median_count]:
            is_halt[bounds[cluster] : bounds[cluster + 1]][kept_count:-kept_count] = True
    return is_halt


@compile_kernel
def cluster_fixes(xy: ComplexArray, radius_m: float) -> IntArray:
    """Group consecutive fixes that are within `radius_m` of their running mean.

    Return the first index of each cluster, followed by `len(xy)`.
    """
    bounds, cluster_count = np.empty(len(xy) + 1, np.int64), 0
    total, fix_count = 0j, 0.0
    for i in range(len(xy)):
        scaled_offset = fix_count * xy[i] - total
        if compute_dot(scaled_offset, scaled_offset) >= (fix_count * radius_m) ** 2:
            bounds[cluster_count] = i
            cluster_count, total, fix_count = cluster_count + 1, 0j, 0.0
        total, fix_count = total + xy[i], fix_count + 1
    bounds[cluster_count] = len(xy)
    return bounds[: cluster_count + 1]
