"""Detect turns that are too sharp for any track, as a car or a pedestrian makes at a street corner."""

import numpy as np

from trackfit_gui.fitting.preprocessing.trajectory import Trajectory
from trackfit_gui.geometry.arrays import IntArray

# The tightest tram curves have a radius of about 11 m, and nearly all have over 15 m.
MAX_CORNER_RADIUS_M = 10.0
# Streets meet at about a right angle. A sharper turn may be a reversal.
MIN_TURN_RAD, MAX_TURN_RAD = np.radians(60), np.radians(120)
# Both legs must be straight to within this distance, which the path of a drifting receiver is not.
MAX_LEG_SAGITTA_M = 1.0
# Above this stated accuracy, receiver errors can produce false corners.
MAX_STATED_ACCURACY_M = 10.0
# The legs span these numbers of samples from the corner, so that they exclude its arc.
LEG_START, LEG_END = 2, 4


def find_street_corners(trajectory: Trajectory, sample_rows: IntArray, noise_m: float) -> IntArray:
    """Return one row of `trajectory` for each corner. The fixes at `sample_rows` are about 10 m or more apart."""
    points = trajectory.xy[sample_rows]
    legs = points[LEG_END - LEG_START :] - points[: LEG_START - LEG_END]
    turn_rad = np.abs(np.angle(legs[LEG_START + LEG_END :] * legs[: -LEG_START - LEG_END].conj()))
    corner_rows, previous_sample = [], -LEG_END
    for sample in (LEG_END + np.flatnonzero((turn_rad > MIN_TURN_RAD) & (turn_rad < MAX_TURN_RAD))).tolist():
        before = points[sample - LEG_END : sample - LEG_START + 1]
        after = points[sample + LEG_START : sample + LEG_END + 1]
        heading_before, heading_after = np.sign(before[-1] - before[0]), np.sign(after[-1] - after[0])
        sagitta_m = np.abs(np.append((before - before[0]) / heading_before, (after - after[0]) / heading_after).imag)
        rows = slice(sample_rows[sample - LEG_START], sample_rows[sample + LEG_START])
        if (
            sample < previous_sample + LEG_END
            or sagitta_m.max() > MAX_LEG_SAGITTA_M
            or trajectory.accuracy_m[rows].max() > MAX_STATED_ACCURACY_M
            or trajectory.is_flagged[rows].any()
        ):
            continue
        # The distance from an arc of radius r to the intersection of its tangents is r (1 / cos(turn / 2) - 1).
        distance_m = ((after[0] - before[-1]) / heading_after).imag / (heading_before / heading_after).imag
        apex_distance_m = np.abs(trajectory.xy[rows] - before[-1] - distance_m * heading_before).min() + 2 * noise_m
        if apex_distance_m < MAX_CORNER_RADIUS_M * (1 / np.cos(turn_rad[sample - LEG_END] / 2) - 1):
            corner_rows.append(sample_rows[sample])
            previous_sample = sample
    return np.array(corner_rows, np.int64)
