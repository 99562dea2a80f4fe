"""Split a pass at its reversals, and at gaps that are too long to bridge."""

import numpy as np

from trackfit_gui.fitting.preprocessing.halts import HALT_RADIUS_SIGMAS, compute_drift_radius
from trackfit_gui.fitting.preprocessing.jumps import GAP_CURVE_RADIUS_M
from trackfit_gui.fitting.preprocessing.trajectory import (
    MIN_GAP_M,
    Trajectory,
    compute_dot,
    compute_gap_threshold,
    compute_segment_offset,
)
from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# No tunnel is longer, and no train takes longer through one.
MAX_GAP_M, MAX_GAP_S = 60_000.0, 3600.0
# A gap is bridged if it is within 80° of the direction of travel on both sides.
MIN_GAP_COSINE = 0.17
# A gap this short is bridged in any direction, because a tunnel may be a spiral.
MAX_SPIRAL_GAP_M, MAX_SPIRAL_GAP_S, MAX_SPEED_M_PER_S = 1000.0, 240.0, 120.0
# Receivers jump by up to this distance. A longer jump is treated as a gap.
MAX_JUMP_M = 300.0
# A pass that stays within the drift radius has moved only if it was faster than any drift.
MIN_SPEED_M_PER_S = 0.1
# A phone at a station drifts back by up to this multiple of the accuracy that it states.
DRIFT_PER_STATED_ACCURACY = 4.0
# A dead-reckoning filter corrects itself backwards by up to this distance, over several fixes.
MAX_DRIFT_M = 150.0

_REVERSAL, _BREAK = 1, 2


def split_trips(trajectory: Trajectory, is_dead_reckoned: BoolArray, noise_m: float) -> tuple[IntArray, IntArray]:
    """Return the first row of each trip of `trajectory`, and the number of reversals before it."""
    xy = trajectory.xy
    # With the jumps subtracted, a receiver that jumps back along the track is not detected as a reversal.
    if (jump := trajectory.jump).any():
        xy = xy - np.cumsum(jump * (np.abs(jump) < MAX_JUMP_M))
    boundary_kind = np.zeros(len(xy), np.uint8)
    boundary_kind[0] = _BREAK
    time_s = trajectory.time_s if trajectory.has_times else np.zeros(len(xy))
    radius_m = compute_drift_radius(noise_m)
    drift_m = np.clip(DRIFT_PER_STATED_ACCURACY * trajectory.accuracy_m, radius_m, max(radius_m, MAX_DRIFT_M))
    drift_m[is_dead_reckoned] = max(radius_m, MAX_DRIFT_M)
    _mark_boundaries(xy, time_s, drift_m, radius_m, compute_gap_threshold(xy), boundary_kind)
    start_rows = np.flatnonzero(boundary_kind > 0)
    return start_rows, np.cumsum(boundary_kind[start_rows] == _REVERSAL)


def is_moving(xy: ComplexArray, time_s: FloatArray, noise_m: float) -> bool:
    """Return whether the fixes `xy` show motion, rather than the noise and drift of a stationary receiver."""
    min_displacement_m = max(HALT_RADIUS_SIGMAS * noise_m, MIN_SPEED_M_PER_S * (time_s[-1] - time_s[0]))
    return bool(abs(xy[-1] - xy[0]) > min_displacement_m or np.abs(xy - xy[0]).max() > compute_drift_radius(noise_m))


@compile_kernel
def _is_retracing(xy: ComplexArray, start: int, apex: int, index: int, radius_m: float) -> bool:
    """Return whether fix `index` is on the path from `start` to `apex`, or that path is too short to decide."""
    for j in range(apex, start, -1):
        sagitta_m = abs(xy[j] - xy[j - 1]) ** 2 / (8 * GAP_CURVE_RADIUS_M)
        if abs(compute_segment_offset(xy[index], xy[j], xy[j - 1])) < np.hypot(radius_m, sagitta_m):
            return True
        if abs(xy[j - 1] - xy[apex]) > abs(xy[index] - xy[apex]):
            return False
    return True


@compile_kernel
def _is_bridged(step: complex, duration_s: float, heading_before: complex, heading_after: complex) -> bool:
    """Return whether the gap `step` continues the trip. An unknown heading or `duration_s` is 0."""
    length_m = abs(step)
    if length_m < min(MAX_SPIRAL_GAP_M, MAX_SPEED_M_PER_S * duration_s) and duration_s < MAX_SPIRAL_GAP_S:
        return True
    return (
        length_m <= MAX_GAP_M
        and duration_s <= MAX_GAP_S
        and compute_dot(step, heading_before) >= MIN_GAP_COSINE * length_m * abs(heading_before)
        and compute_dot(step, heading_after) >= MIN_GAP_COSINE * length_m * abs(heading_after)
    )


@compile_kernel
def _mark_boundaries(
    xy: ComplexArray, time_s: FloatArray, drift_m: FloatArray, radius_m: float, gap_m: float, boundary_kind: IntArray
) -> None:
    """Set `boundary_kind` at the first fix of each trip.

    `apex` is the fix that has advanced farthest, and `heading` is the chord to it from `tail`.
    Both that chord and a reversal must be longer than `drift_m`, the possible drift at each fix.
    """
    start = tail = apex = 0
    heading = 0j
    for i in range(1, len(xy)):
        step, duration_s = xy[i] - xy[i - 1], time_s[i] - time_s[i - 1]
        # After a long pause, the train may have been moved to another track within a shorter distance.
        if compute_dot(step, step) > (MIN_GAP_M / 2 if duration_s > MAX_GAP_S else gap_m) ** 2:
            next_index = i
            while next_index < len(xy) - 1 and abs(xy[next_index] - xy[i]) < radius_m:
                next_index += 1
            heading_after = xy[next_index] - xy[i] if abs(xy[next_index] - xy[i]) >= radius_m else 0j
            if not _is_bridged(step, duration_s, heading, heading_after):
                boundary_kind[i] = _BREAK
            start, tail, apex, heading = i, i, i, 0j
            continue
        offset = xy[i] - xy[apex]
        advance = compute_dot(offset, heading)
        if heading == 0:
            if compute_dot(offset, offset) < drift_m[i] ** 2:
                continue
        elif advance < 0:
            if advance**2 < max(drift_m[i], drift_m[apex]) ** 2 * compute_dot(heading, heading):
                continue
            # Otherwise the fixes are too sparse to resolve a hairpin curve.
            if _is_retracing(xy, start, apex, i, radius_m):
                boundary_kind[apex + 1] = _REVERSAL
                start = apex
            tail = apex
        apex = i
        while compute_dot(xy[apex] - xy[tail + 1], xy[apex] - xy[tail + 1]) > drift_m[apex] ** 2:
            tail += 1
        heading = xy[apex] - xy[tail]
