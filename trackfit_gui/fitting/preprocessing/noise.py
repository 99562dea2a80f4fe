"""Estimate the fix-to-fix noise of a pass."""

import numpy as np

from trackfit_gui.fitting.preprocessing.trajectory import MAX_SAMPLE_COUNT, Trajectory, compute_dot
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.statistics import compute_robust_sigma

# A pass with fewer fixes is assumed to come from an ordinary receiver.
MIN_FIX_COUNT, DEFAULT_NOISE_M = 8, 0.5
# No receiver on a moving vehicle has less noise, and noise-free input still needs a positive scale.
MIN_NOISE_M = 0.005


def estimate_noise(trajectory: Trajectory, rounding_sigma_m: float) -> float:
    """Return the per-axis standard deviation of the white noise, in metres.

    `rounding_sigma_m` is a lower bound, because along a meridian or a parallel rounding causes only rare steps.
    """
    noise_m = DEFAULT_NOISE_M
    if len(trajectory) >= MIN_FIX_COUNT:
        stride = len(trajectory) // MAX_SAMPLE_COUNT + 1
        noise_m = compute_robust_sigma(_compute_lateral_differences(trajectory.xy, trajectory.time_s, stride))
    return max(noise_m, rounding_sigma_m, MIN_NOISE_M)


@compile_kernel
def _compute_lateral_differences(xy: ComplexArray, time_s: FloatArray, stride: int) -> FloatArray:
    """Return every `stride`th third divided difference, across the track, normalised to the error of one fix.

    A constant acceleration cancels in it, and timestamp jitter acts only along the track.
    """
    differences_m = np.empty((len(xy) - 4) // stride + 1)
    for row in range(len(differences_m)):
        start = row * stride
        mean_time_s = (time_s[start] + time_s[start + 1] + time_s[start + 2] + time_s[start + 3]) / 4
        difference, direction, weight_square_sum = 0j, 0j, 0.0
        for i in range(start, start + 4):
            product = 1.0
            for j in range(start, start + 4):
                if j != i:
                    product *= time_s[i] - time_s[j]
            weight = 1 / product
            difference += weight * (xy[i] - xy[start])
            weight_square_sum += weight * weight
            # The regression slope is uncorrelated with `difference`, so noise larger than the steps adds no bias.
            direction += (time_s[i] - mean_time_s) * (xy[i] - xy[start])
        scale = np.sqrt(weight_square_sum * compute_dot(direction, direction))
        differences_m[row] = compute_dot(difference, 1j * direction) / scale if scale > 0 else 0.0
    return differences_m
