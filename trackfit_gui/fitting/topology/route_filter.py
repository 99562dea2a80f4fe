"""Kalman filters of a route's lateral offset from a track, stored side by side in one array.

The state is a constant offset vector, a Gauss-Markov drift vector, the spacing of a parallel track, and the unusual
error (dead reckoning, a cold start, a gap, a degraded receiver) in units of its standard deviation.
"""

import math

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.jit import compile_kernel

# The first index of each part of the state.
OFFSET, DRIFT, SPACING, UNUSUAL_ERROR, _STATE_SIZE = 0, 2, 4, 5, 6
# A filter's first rows are its covariance. These follow: its mean, and its covariance with the predicted offset.
MEAN, _CROSS_COVARIANCE = _STATE_SIZE, _STATE_SIZE + 1

# The unit vector to the right (x, y), and the standard deviation of the unusual error in metres.
type Design = tuple[float, float, float]


def create_filters(count: int) -> FloatArray:
    """Return `count` filters whose offset, drift and spacing are known to be 0."""
    filters = np.zeros((count, _CROSS_COVARIANCE + 1, _STATE_SIZE))
    filters[:, UNUSUAL_ERROR, UNUSUAL_ERROR] = 1.0
    return filters


@compile_kernel
def copy_filter(filters: FloatArray, source: int, target: int) -> None:
    for row in range(MEAN + 1):
        for column in range(_STATE_SIZE):
            filters[target, row, column] = filters[source, row, column]


@compile_kernel
def reset_state(filters: FloatArray, k: int, state: int, mean: float, variance: float) -> None:
    """Give `state` of filter `k` the `mean` and the `variance`, independently of the other states."""
    for other in range(_STATE_SIZE):
        filters[k, state, other] = filters[k, other, state] = 0.0
    filters[k, state, state], filters[k, MEAN, state] = variance, mean


@compile_kernel
def predict_state(filters: FloatArray, k: int, state: int, correlation: float, variance: float) -> None:
    """Apply the time update to `state` of filter `k`, which is a Gauss-Markov process with `variance`."""
    filters[k, MEAN, state] *= correlation
    for other in range(_STATE_SIZE):
        filters[k, state, other] *= correlation
        filters[k, other, state] *= correlation
    filters[k, state, state] += variance * (1 - correlation**2)


@compile_kernel
def project_row(filters: FloatArray, k: int, row: int, design: Design) -> float:
    """Return the dot product of `row` of filter `k` and the observation vector. For `MEAN`, that is the offset."""
    x, y, sigma_m = design
    total = filters[k, row, SPACING] + sigma_m * filters[k, row, UNUSUAL_ERROR]
    total += x * (filters[k, row, OFFSET] + filters[k, row, DRIFT])
    return total + y * (filters[k, row, OFFSET + 1] + filters[k, row, DRIFT + 1])


@compile_kernel
def project_variance(filters: FloatArray, k: int, design: Design) -> float:
    """Return the variance of the offset that filter `k` predicts, and store its covariances with the state."""
    for row in range(_STATE_SIZE):
        filters[k, _CROSS_COVARIANCE, row] = project_row(filters, k, row, design)
    return project_row(filters, k, _CROSS_COVARIANCE, design)


@compile_kernel
def update_filter(filters: FloatArray, k: int, design: Design, offset_m: float, noise_variance: float) -> float:
    """Apply the measurement update for `offset_m` to filter `k`, and return the innovation's cost in nats."""
    variance = project_variance(filters, k, design) + noise_variance
    innovation_m = offset_m - project_row(filters, k, MEAN, design)
    for row in range(_STATE_SIZE):
        gain = filters[k, _CROSS_COVARIANCE, row] / variance
        filters[k, MEAN, row] += gain * innovation_m
        for column in range(_STATE_SIZE):
            filters[k, row, column] -= gain * filters[k, _CROSS_COVARIANCE, column]
    return (innovation_m**2 / variance + math.log(variance / noise_variance)) / 2
