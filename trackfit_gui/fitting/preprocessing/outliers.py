"""Remove the erroneous side of each jump: multipath bursts, receiver jumps that last minutes, and isolated outliers.

The jumps divide a pass into segments. Dynamic programming selects the segments to keep, at minimum total cost in
seconds of data. A rejected segment costs its duration, and a jump that remains costs a penalty. An excursion, which
is a run of rejected segments whose jumps sum to about zero, has a reward, because unrelated jumps rarely cancel.
"""

from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.preprocessing.dead_reckoning import MAX_FLAG_INTERVAL_S
from trackfit_gui.fitting.preprocessing.halts import compute_drift_radius
from trackfit_gui.fitting.preprocessing.jumps import MIN_FIX_COUNT, Jumps, detect_jumps
from trackfit_gui.fitting.preprocessing.trajectory import Trajectory, compute_gap_threshold, compute_median_step
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# A phone states a worse accuracy for positions from cell towers. Below it, stated accuracy is a poor predictor.
MAX_STATED_ACCURACY_M = 300.0
# A fix must also exceed this multiple of its pass's median, since some loggers write a constant placeholder.
MIN_STATED_ACCURACY_RATIO = 3.0
# The penalty of a remaining jump. It is also the longest end of a pass that a single jump can reject.
JUMP_PENALTY_S_PER_M, MAX_JUMP_PENALTY_S = 1.0, 30.0
# The reward grows with the size of the excursion times its lateral part: 17 s for 10 m, and 7 minutes for 50 m.
EXCURSION_REWARD_S_PER_M2, MAX_EXCURSION_REWARD_S = 1 / 6, 900.0
# The error drifts during an excursion, so its jumps cancel only to within this fraction of its size.
MAX_MISCLOSURE_FRACTION = 0.35
# Keeps the search linear in the number of jumps.
MAX_EXCURSION_JUMP_COUNT = 64
# Each iteration resolves one level of nesting, such as a burst inside a longer excursion.
MAX_ITERATION_COUNT = 3


def remove_outliers(trajectory: Trajectory, noise_m: float) -> Trajectory:
    """Return `trajectory` without its outliers, and with the remaining jumps in its `jump` array."""
    if (accuracy_m := trajectory.accuracy_m).max() > MAX_STATED_ACCURACY_M:
        limit_m = max(MAX_STATED_ACCURACY_M, MIN_STATED_ACCURACY_RATIO * np.median(accuracy_m))
        trajectory = trajectory.remove_fixes(accuracy_m > limit_m)
    for _ in range(MAX_ITERATION_COUNT):
        fix_count = len(trajectory)
        if fix_count < MIN_FIX_COUNT or not (jumps := detect_jumps(trajectory, noise_m)).excess_m.any():
            break
        if len(trajectory := _resolve_jumps(trajectory, jumps)) == fix_count:
            break
    return _remove_isolated_fixes(trajectory, noise_m)


def _remove_isolated_fixes(trajectory: Trajectory, noise_m: float) -> Trajectory:
    """Remove each position that has a gap on both sides, unless the pass continues forward through it.

    Such a position, from a cache or a wireless network, is not detected as a jump if the time step is long.
    """
    xy = trajectory.xy
    if len(xy) < MIN_FIX_COUNT:
        return trajectory
    steps = xy[1:] - xy[:-1]
    if not len(gaps := np.flatnonzero(np.abs(steps) > compute_gap_threshold(xy))):
        return trajectory
    bounds = np.concatenate([[0], gaps + 1, [len(xy)]])
    fix_counts = np.diff(bounds)
    extent_m = np.maximum.reduceat(np.abs(xy - np.repeat(xy[bounds[:-1]], fix_counts)), bounds[:-1])
    is_forward = np.concatenate([[False], (steps[gaps[1:]] * steps[gaps[:-1]].conj()).real > 0, [False]])
    is_isolated = (extent_m < compute_drift_radius(noise_m)) & ~is_forward & (fix_counts < MIN_FIX_COUNT)
    return trajectory.remove_fixes(np.repeat(is_isolated, fix_counts))


def _resolve_jumps(trajectory: Trajectory, jumps: Jumps) -> Trajectory:
    bounds, time_s = np.concatenate([[0], jumps.row, [len(trajectory)]]), trajectory.time_s
    # A jump that follows dead reckoning corrects its drift, so it is no evidence against the fixes after it.
    flag_time_s = np.append(-np.inf, time_s[trajectory.is_flagged])
    jump_time_s = time_s[jumps.row - 1]
    is_correction = jump_time_s - flag_time_s[flag_time_s.searchsorted(jump_time_s, "right") - 1] < MAX_FLAG_INTERVAL_S

    period_s, offset = compute_median_step(time_s), np.append(0, np.cumsum(jumps.vector))
    cost_s, predecessor, remaining_jump = period_s * bounds[:-1], np.full(len(offset), -1), np.zeros_like(offset)
    _link_segments(bounds, period_s, offset, jumps.excess_m, jumps.lateral_m, cost_s, predecessor, remaining_jump)
    is_rejected = np.ones(len(offset), bool)
    segment = np.where(np.append(is_correction, False), np.inf, cost_s - period_s * bounds[1:]).argmin()
    while segment >= 0:
        is_rejected[segment], segment = False, predecessor[segment]

    # An earlier iteration may have left a jump that is undetectable across the gap it created.
    is_updated = (remaining_jump != 0) | np.append(False, is_rejected[:-1])
    jump = trajectory.jump.copy()
    jump[bounds[:-1][is_updated]] = remaining_jump[is_updated]
    return replace(trajectory, jump=jump).remove_fixes(np.repeat(is_rejected, np.diff(bounds)))


@compile_kernel
def _link_segments(
    bounds: IntArray,
    period_s: float,
    offset: ComplexArray,
    excess_m: FloatArray,
    lateral_m: FloatArray,
    cost_s: FloatArray,
    predecessor: IntArray,
    remaining_jump: ComplexArray,
) -> None:
    """For each segment, find the best `predecessor` to keep, and update `cost_s` and `remaining_jump`.

    Segment k has the error `offset[k]`, has the rows from `bounds[k]` to `bounds[k + 1]`, and ends at jump k. On
    entry, the last three arrays describe the rejection of all earlier segments.
    """
    for k in range(len(offset)):
        size_m = max_excess_m = max_lateral_m = 0.0
        max_fix_count = segment_count = 0
        for j in range(k - 1, max(k - 1 - MAX_EXCURSION_JUMP_COUNT, -1), -1):
            max_excess_m, max_lateral_m = max(max_excess_m, excess_m[j]), max(max_lateral_m, lateral_m[j])
            misclosure_m, max_misclosure_m = abs(offset[k] - offset[j]), MAX_MISCLOSURE_FRACTION * size_m
            if misclosure_m < max_misclosure_m:
                reward_s = min(EXCURSION_REWARD_S_PER_M2 * size_m * min(size_m, max_lateral_m), MAX_EXCURSION_REWARD_S)
                # Jumps are likelier to cancel by chance if there are many, or if they cancel only roughly.
                link_s = reward_s * ((misclosure_m / max_misclosure_m) ** 2 - 1) / max(segment_count, 1)
            else:
                link_s = min(JUMP_PENALTY_S_PER_M * min(misclosure_m, max_excess_m), MAX_JUMP_PENALTY_S)
            candidate_s = cost_s[j] + period_s * (bounds[k] - bounds[j + 1]) + link_s
            if candidate_s < cost_s[k]:
                cost_s[k], predecessor[k] = candidate_s, j
                remaining_jump[k] = offset[k] - offset[j] if link_s > 0 else 0j
            fix_count = bounds[j + 1] - bounds[j]
            segment_count += fix_count > 1  # a single fix may be the middle of a jump in two steps
            # The size is the error of the longest segment, so that one outlier cannot reject its neighbours.
            if fix_count > max_fix_count:
                size_m, max_fix_count = misclosure_m, fix_count
