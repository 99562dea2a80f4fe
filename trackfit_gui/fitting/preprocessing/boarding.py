"""Detect a walk or a drive before boarding or after alighting.

Alighting is boarding in reverse, so each rule is written for the start of a pass and also run on its time reversal.
"""

from itertools import pairwise

import numpy as np

from trackfit_gui.fitting.preprocessing.halts import HALT_RADIUS_SIGMAS, cluster_fixes, compute_drift_radius
from trackfit_gui.fitting.preprocessing.street_corners import MAX_CORNER_RADIUS_M, find_street_corners
from trackfit_gui.fitting.preprocessing.trajectory import Trajectory
from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, IntArray
from trackfit_gui.geometry.chainage import compute_chainage

# Speeds are measured between clusters of this radius, so over 10 m or more.
MIN_CLUSTER_RADIUS_M = 5.0
# Upper bounds on the walking speed, and on the mean speed over a cluster that includes a wait.
MAX_WALK_SPEED_M_PER_S, MAX_WAIT_SPEED_M_PER_S = 2.5, 0.5
# A ride is faster than a walk over this distance, and a survey on foot or by trolley never reaches this speed.
MIN_RIDE_LENGTH_M, MIN_RIDE_SPEED_M_PER_S = 100.0, 6.0
# The fraction of a walk that may exceed walking speed. A tram that moves to a nearby stop has a larger fraction.
MAX_RUN_FRACTION = 0.25
# The edge of a platform is 1.6 m from the centre line, and a passenger stands behind it.
MIN_PLATFORM_OFFSET_M = 2.0
# The path on each side of a stop is compared over this distance.
BASELINE_M = 50.0
# Over `BASELINE_M`, this sagitta corresponds to a radius of 100 m.
MAX_BASELINE_SAGITTA_M = 3.0
# The distance within which a train exceeds walking speed, and the number of boarding positions tested in it.
MAX_BOARDING_DISTANCE_M, STEP_CANDIDATE_COUNT = 15.0, 16
# The error of a receiver changes by less during a halt, apart from its scatter there and its stated accuracy.
MIN_TRANSFER_OFFSET_M = 5.0
# Limits on a drive. A single pass identifies the train only as the vehicle that covers most of the distance.
MAX_DRIVE_FRACTION, MAX_DRIVE_DURATION_S = 1 / 3, 1800.0
# A single corner may be an error of the receiver.
MIN_CORNER_COUNT = 2


def remove_off_board_fixes(trajectory: Trajectory, noise_m: float) -> Trajectory:
    """Return `trajectory` without the fixes before boarding and after alighting. A pass without times is unchanged."""
    if not trajectory.has_times:
        return trajectory
    radius_m = max(MIN_CLUSTER_RADIUS_M, HALT_RADIUS_SIGMAS * noise_m)
    sample_rows = cluster_fixes(trajectory.xy, radius_m)[:-1]
    points, time_s = trajectory.xy[sample_rows], trajectory.time_s[sample_rows]
    speed = np.abs(points[1:] - points[:-1]) / (time_s[1:] - time_s[:-1])
    if speed.min(initial=np.inf) > MAX_WALK_SPEED_M_PER_S:
        return trajectory
    if not len(_find_rides(points, speed > MIN_RIDE_SPEED_M_PER_S)):
        return trajectory
    start = _find_boarding_row(trajectory, sample_rows, noise_m)
    # Each sample is the fix at which a cluster is entered, which in the time-reversed pass is its last fix.
    reversed_rows = np.append(0, len(trajectory) - sample_rows[:0:-1])
    stop = len(trajectory) - _find_boarding_row(trajectory.reverse_time(), reversed_rows, noise_m)
    is_off_board = np.ones(len(trajectory), bool)
    is_off_board[start:stop] = False
    return trajectory.remove_fixes(is_off_board)


def _find_rides(points: ComplexArray, is_fast: BoolArray) -> IntArray:
    """Return rows of the first and last sample of each run of `is_fast` steps that is long enough for a ride."""
    runs = np.flatnonzero(np.diff(is_fast, prepend=False, append=False)).reshape(-1, 2)
    chainage_m = compute_chainage(np.abs(np.diff(points)))
    rides: IntArray = runs[chainage_m[runs[:, 1]] - chainage_m[runs[:, 0]] >= MIN_RIDE_LENGTH_M]
    return rides


def _find_boarding_row(trajectory: Trajectory, sample_rows: IntArray, noise_m: float) -> int:
    """Return the first row of `trajectory` that is on board. `sample_rows` are the first rows of its clusters."""
    points, time_s = trajectory.xy[sample_rows], trajectory.time_s[sample_rows]
    step_m = np.abs(np.diff(points))
    chainage_m, speed = compute_chainage(step_m), step_m / np.diff(time_s)
    is_wait = speed < MAX_WAIT_SPEED_M_PER_S
    # The step into a wait may be the sideways shift to the train, so it is excluded from rides.
    if not len(rides := _find_rides(points, (speed > MAX_WALK_SPEED_M_PER_S) & ~np.append(is_wait[1:], False))):
        return 0
    ride_length_m = np.cumsum(np.diff(chainage_m[rides]))
    is_early = (ride_length_m < MAX_DRIVE_FRACTION * ride_length_m[-1]) & (
        time_s[rides[:, 1]] < time_s[0] + MAX_DRIVE_DURATION_S
    )
    if is_early.any() and (
        row := _find_drive_end(trajectory, sample_rows, rides[: is_early.sum() + 1], is_wait, noise_m)
    ):
        return row

    departure = _find_departure(is_wait, 0, rides[0, 0])
    row = int(sample_rows[departure])
    is_walk = (
        np.abs(points[: departure + 1] - points[0]).max() > compute_drift_radius(noise_m)
        and chainage_m[departure] < ride_length_m[-1]
        and step_m[:departure] @ (speed[:departure] > MAX_WALK_SPEED_M_PER_S) < MAX_RUN_FRACTION * chainage_m[departure]
        and not trajectory.is_flagged[:row].any()
        and not _is_on_same_line(trajectory, row, noise_m, needs_significance=bool(is_wait[:departure].any()))
    )
    return row if is_walk else 0


def _find_drive_end(
    trajectory: Trajectory, sample_rows: IntArray, rides: IntArray, is_wait: BoolArray, noise_m: float
) -> int:
    """Return the departure row of the last of `rides` that follows street corners or a transfer, or else 0."""
    corner_rows = find_street_corners(trajectory, sample_rows, noise_m)
    # Corners in the middle of the pass indicate that the longer part is not a train, or are receiver errors.
    corner_fraction = sample_rows.searchsorted(corner_rows) / len(sample_rows)
    if ((corner_fraction > MAX_DRIVE_FRACTION) & (corner_fraction < 1 - MAX_DRIVE_FRACTION)).any():
        return 0
    boarding_row = previous_corner_count = 0
    for (start, arrival), (departure, end) in pairwise(rides.tolist()):
        row = int(sample_rows[_find_departure(is_wait, arrival, departure)])
        corner_count = int(corner_rows.searchsorted(row))
        follows_corners = corner_count >= MIN_CORNER_COUNT and corner_count > previous_corner_count
        if follows_corners or _is_transfer(
            trajectory, sample_rows[start : end + 1], arrival - start, departure - start
        ):
            boarding_row, previous_corner_count = row, corner_count
    return boarding_row


def _find_departure(is_wait: BoolArray, start: int, stop: int) -> int:
    """Return the sample after the last wait in the slow steps from `start` to `stop`, or `stop` if there is none."""
    waits = np.flatnonzero(is_wait[start:stop])
    return start + int(waits[-1]) + 1 if len(waits) else stop


def _is_transfer(trajectory: Trajectory, sample_rows: IntArray, arrival: int, departure: int) -> bool:
    """Return whether no track joins the ride that ends at sample `arrival` to the one that starts at `departure`."""
    points = trajectory.xy[sample_rows]
    rows = slice(sample_rows[max(arrival - 1, 0)], sample_rows[departure + 1] + 1)
    steps = np.diff(points[max(arrival - 1, 0) : departure + 2])
    curvature_per_m = 2 * np.abs(np.angle(steps[1:] * steps[:-1].conj())) / (np.abs(steps[1:]) + np.abs(steps[:-1]))
    is_abrupt = trajectory.jump[rows].any() or curvature_per_m.max() * MAX_CORNER_RADIUS_M > 1
    if not is_abrupt or trajectory.is_flagged[rows].any():
        return False
    sides = [side - side[0] for side in (points[arrival::-1], points[departure:])]
    sides = [side[: np.argmax(np.abs(side) >= BASELINE_M) + 1] for side in sides]
    before, after = (side[-1] for side in sides)
    # On a tight curve, these chords deviate from the tangents at the stop.
    if max(np.abs((side * np.sign(side[-1]).conjugate()).imag).max() for side in sides) > MAX_BASELINE_SAGITTA_M:
        return False
    # On a curve or through a reversal, the chord lies between the two directions of travel.
    after *= np.sign((after * -before.conjugate()).real)
    left, right = ((points[departure] - points[arrival]) * np.sign([-before, after]).conj()).imag
    wait_sample = arrival + np.diff(sample_rows[arrival : departure + 1]).argmax()
    scatter_m = np.std(trajectory.xy[sample_rows[wait_sample] : sample_rows[wait_sample + 1]])
    tolerance_m = MIN_TRANSFER_OFFSET_M + HALT_RADIUS_SIGMAS * scatter_m + 2 * trajectory.accuracy_m[rows].max()
    return bool(left * right > 0 and min(abs(left), abs(right)) > tolerance_m)


def _is_on_same_line(trajectory: Trajectory, row: int, noise_m: float, *, needs_significance: bool) -> bool:
    """Return whether the slow fixes before `row` continue the line of the ride, as for a slow train.

    A parabola with a step near `row` is fitted to both. With `needs_significance`, the step must be small at two sigma.
    """
    offset = trajectory.xy - trajectory.xy[row]
    is_far = np.abs(offset) > BASELINE_M
    start = int(np.flatnonzero(is_far[:row]).max(initial=0))
    stop = min(row + max(int(is_far[row:].argmax()), 2), len(offset) - 1)
    local_xy = offset[start : stop + 1] * np.sign(offset[stop]).conjugate()
    # Without a wait, the first metres of the ride are as slow as the walk, so the step may come before `row`.
    first = int(np.flatnonzero(np.abs(offset[start:row]) > MAX_BOARDING_DISTANCE_M).max(initial=0)) + 1
    distances = np.geomspace(1, row - start - first + 1, STEP_CANDIDATE_COUNT)
    steps = np.arange(len(local_xy))[:, None] < row - start + 1 - distances
    basis = np.linalg.qr(np.vander(local_xy.real / BASELINE_M, 3)).Q
    steps, lateral_m = (values - basis @ (basis.T @ values) for values in (steps.astype(float), local_xy.imag))
    weights = (steps**2).sum(axis=0) + 1e-12
    step_m = lateral_m @ steps / weights
    best_index = np.argmax(step_m**2 * weights)
    scatter_m = np.std(lateral_m - step_m[best_index] * steps[:, best_index])
    step_sigma_m = max(scatter_m, noise_m) / np.sqrt(weights[best_index])
    return bool(
        abs(step_m[best_index]) + 2 * step_sigma_m * needs_significance < MIN_PLATFORM_OFFSET_M
        and scatter_m < MIN_PLATFORM_OFFSET_M / 2 + 2 * noise_m
    )
