"""Runs of fixes that the Viterbi algorithm skipped, and the error that a receiver fault can explain in each.

A receiver leaves the track by a jump or on dead reckoning. Fixes that leave it smoothly are on unmapped track.
"""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, expand_counts
from trackfit_gui.referencing.trajectory import Trajectory

# The jump at the boundary of a run is summed over this many fixes on each side, because a filter spreads it.
JUMP_HALF_WINDOW_SIZE = 3
# A second difference of white noise has 2.45 times its standard deviation per axis; this is 3 sigma of its norm.
JUMP_NOISE_FACTOR = 8.0
# The largest dead-reckoning error as a fraction of the distance. Train logs have 10% after a tunnel with a stop in it.
MAX_DEAD_RECKONING_ERROR_FRACTION = 0.3
# Receivers report satellite solutions in tunnels. A fix within this distance of dead reckoning shares its error.
DEAD_RECKONING_MARGIN_M = 300.0


@dataclass(frozen=True, kw_only=True, eq=False)
class SkippedRuns:
    """Run i has the fixes from `start_row[i]` to `stop_row[i]`, all of one trip."""

    start_row: IntArray
    stop_row: IntArray
    max_error_m: FloatArray  # for every fix of the trajectory; 0 outside the runs, and where no fault is evident


def find_skipped_runs(trajectory: Trajectory, is_anchor: BoolArray, noise_sigma_m: FloatArray) -> SkippedRuns:
    """Return the runs of key fixes that are not anchors. `is_anchor` and `noise_sigma_m` have a value per key fix."""
    key_rows = np.append(trajectory.key_rows, len(trajectory))
    is_boundary = np.append(trajectory.is_trip_start[trajectory.key_rows], True)
    is_skipped = np.append(~is_anchor, False)
    is_previous_skipped = np.roll(is_skipped, 1)
    start_key = np.flatnonzero(is_skipped & (is_boundary | ~is_previous_skipped))
    start_row, stop_row = key_rows[start_key], key_rows[is_previous_skipped & (is_boundary | ~is_skipped)]

    window = np.arange(-JUMP_HALF_WINDOW_SIZE, JUMP_HALF_WINDOW_SIZE + 1)
    window_rows = np.clip(np.stack([start_row, stop_row])[..., None] + window, 0, len(trajectory) - 1)
    jump_m = trajectory.measure_jumps(window_rows, JUMP_NOISE_FACTOR * noise_sigma_m[start_key, None])
    is_same_trip = trajectory.trip_index[window_rows] == trajectory.trip_index[start_row, None]
    run_jump_m = (jump_m * is_same_trip).sum(axis=2).max(axis=0)

    run_index, rows = expand_counts(stop_row - start_row)
    rows += start_row[run_index]
    max_error_m = np.zeros(len(trajectory))
    max_error_m[rows] = run_jump_m[run_index]
    if (is_dead_reckoned := trajectory.is_dead_reckoned[rows]).any():
        odometer_m = trajectory.odometer_m[rows]
        step_m = odometer_m - trajectory.odometer_m[np.maximum(rows - 1, 0)]
        run_error_m = MAX_DEAD_RECKONING_ERROR_FRACTION * np.bincount(run_index, step_m * is_dead_reckoned)
        bounds_m = odometer_m - DEAD_RECKONING_MARGIN_M, odometer_m + DEAD_RECKONING_MARGIN_M
        first, stop = np.searchsorted(odometer_m[is_dead_reckoned], bounds_m)
        max_error_m[rows] += run_error_m[run_index] * (stop > first)
    return SkippedRuns(start_row=start_row, stop_row=stop_row, max_error_m=max_error_m)
