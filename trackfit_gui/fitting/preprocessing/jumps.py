"""Detect steps between adjacent fixes that the motion of a train does not explain."""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.preprocessing.trajectory import Trajectory, compute_dot, compute_segment_offset
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# With fewer fixes, an abnormal step cannot be identified.
MIN_FIX_COUNT = 5
# A smaller step in the error is left to the adjustment. This is the distance between two tracks.
MIN_JUMP_M = 4.0
# The residual of a step has about 1.7 times the noise of a fix, so noise exceeds this once in 50,000 steps.
MIN_JUMP_SIGMAS = 8.0
# The same limit as a multiple of the median second difference within this many steps, for noisy parts of a pass.
MIN_LOCAL_RATIO, LOCAL_HALF_WINDOW_SIZE = 3.0, 20
# Emergency braking, or the lateral acceleration of a tram.
MAX_ACCELERATION_M_PER_S2 = 2.0
# One step is at most this much faster than those on both sides, unless it takes this many periods and is a gap.
MAX_SPEED_PEAK_FRACTION, MAX_PERIOD_RATIO = 0.1, 1.5
# Without times a long step may be a gap, in which the track may have curves of this radius.
GAP_CURVE_RADIUS_M = 200.0
# Track curvature converts at least this fraction of a longitudinal jump to a lateral error.
MIN_LATERAL_FRACTION = 0.02
# A baseline of this many sigma gives a direction of travel, if it takes at most this many fixes.
MIN_BASELINE_SIGMAS, MAX_BASELINE_FIX_COUNT = 5.0, 100


@dataclass(frozen=True, kw_only=True, eq=False)
class Jumps:
    """The jumps of a trajectory, in recording order."""

    row: IntArray  # of the first fix after the jump
    vector: ComplexArray  # the change in the receiver's error, in metres
    # The distance of the step from any forward motion. It is 0 if a gap or a wrong timestamp explains the jump.
    excess_m: FloatArray
    lateral_m: FloatArray  # the part of `excess_m` that is across the track


def detect_jumps(trajectory: Trajectory, noise_m: float) -> Jumps:
    """Compare each step of `trajectory`, which has `MIN_FIX_COUNT` fixes or more, with the velocities around it."""
    xy, time_s = trajectory.xy, trajectory.time_s
    row, vector = np.empty(len(xy), np.int64), np.empty(len(xy), complex)
    excess_m, lateral_m = np.empty((2, len(xy)))
    velocity = np.empty(len(xy) + 5, complex)
    np.multiply(xy[1:] - xy[:-1], 1 / (time_s[1:] - time_s[:-1]), out=velocity[3:-3])
    # Beyond each end, the velocity is that of the three steps next to the end step, which may itself be a jump.
    velocity[:3], velocity[-3:] = velocity[4:7], velocity[-7:-4]
    count = _find_jumps(xy, time_s, trajectory.has_times, noise_m, velocity, row, vector, excess_m, lateral_m)
    return Jumps(row=row[:count], vector=vector[:count], excess_m=excess_m[:count], lateral_m=lateral_m[:count])


@compile_kernel
def _compute_median(a: complex, b: complex, c: complex) -> complex:
    """Return the per-axis median of three vectors."""
    x = max(min(a.real, b.real), min(max(a.real, b.real), c.real))
    return complex(x, max(min(a.imag, b.imag), min(max(a.imag, b.imag), c.imag)))


@compile_kernel
def _estimate_heading(xy: ComplexArray, index: int, neighbour: int, step: complex, baseline_m: float) -> complex:
    """Return the unit direction of travel at fix `index`, or 0 if the train is stationary there.

    If `step` is shorter than `baseline_m`, the direction comes from the fixes on the side opposite to `neighbour`.
    """
    other, direction = index, index - neighbour
    while abs(step) < baseline_m:
        other += direction
        if not 0 <= other < len(xy) or abs(other - index) > MAX_BASELINE_FIX_COUNT:
            return 0j
        step = direction * (xy[other] - xy[index])
    return step * (1 / abs(step))


@compile_kernel
def _find_jumps(
    xy: ComplexArray,
    time_s: FloatArray,
    has_times: bool,
    noise_m: float,
    velocity: ComplexArray,
    row: IntArray,
    vector: ComplexArray,
    excess_m: FloatArray,
    lateral_m: FloatArray,
) -> int:
    """Fill the last four arrays, and return the number of jumps. The step to fix i has `velocity[i + 2]`."""
    fix_count, jump_count, min_jump_m = len(xy), 0, max(MIN_JUMP_M, MIN_JUMP_SIGMAS * noise_m)
    for i in range(1, fix_count):
        period_s, step = time_s[i] - time_s[i - 1], xy[i] - xy[i - 1]
        manoeuvre_m = MAX_ACCELERATION_M_PER_S2 * period_s**2
        threshold_m = min_jump_m + min(manoeuvre_m, MAX_SPEED_PEAK_FRACTION * np.sqrt(compute_dot(step, step)))
        # Each side has the median of three velocities, because one of them may be a jump too.
        step_before = period_s * _compute_median(velocity[i - 1], velocity[i], velocity[i + 1])
        if compute_dot(step - step_before, step - step_before) < threshold_m**2:
            continue
        step_after = period_s * _compute_median(velocity[i + 3], velocity[i + 4], velocity[i + 5])
        # Any velocity between the two is valid: that covers a corner and a reversal.
        jump = compute_segment_offset(step, step_before, step_after)
        if abs(jump) < threshold_m:
            continue
        smooth_majority = 0
        for j in range(max(i - LOCAL_HALF_WINDOW_SIZE, 2), min(i + LOCAL_HALF_WINDOW_SIZE + 1, fix_count)):
            change = MIN_LOCAL_RATIO * (time_s[j] - time_s[j - 1]) * (velocity[j + 2] - velocity[j + 1])
            if not 0 <= j - i <= 1:
                smooth_majority += 1 if compute_dot(change, change) < compute_dot(jump, jump) else -1
        if smooth_majority < 0:
            continue

        before = _estimate_heading(xy, i - 1, i, step_before, MIN_BASELINE_SIGMAS * noise_m)
        after = _estimate_heading(xy, i, i - 1, step_after, MIN_BASELINE_SIGMAS * noise_m)
        excess = abs(compute_segment_offset(step, abs(step) * before, abs(step) * after))
        if compute_dot(step, before) > 0 and compute_dot(step, after) > 0:
            left, right = compute_dot(step, 1j * before), compute_dot(step, 1j * after)
            excess = min(abs(left), abs(right)) if left * right > 0 else 0.0
            if not has_times:
                excess -= compute_dot(step, step) / (2 * GAP_CURVE_RADIUS_M)
        # Between sparse fixes a reverse curve can resemble a jump, but it does not make the step longer.
        is_regular = has_times and i > 1 and period_s < MAX_PERIOD_RATIO * (time_s[i - 1] - time_s[i - 2])
        is_longer = abs(step) > (1 + MAX_SPEED_PEAK_FRACTION) * max(abs(step_before), abs(step_after))
        is_impossible = abs(jump) > min_jump_m + manoeuvre_m or (is_regular and is_longer)
        excess = min(excess, abs(jump)) if is_impossible and excess > threshold_m / 2 else 0.0
        heading = before + after
        lateral = abs(compute_dot(jump, 1j * heading)) / abs(heading) if heading != 0 else excess
        row[jump_count], vector[jump_count] = i, jump
        excess_m[jump_count], lateral_m[jump_count] = excess, min(max(lateral, MIN_LATERAL_FRACTION * excess), excess)
        jump_count += 1
    return jump_count
