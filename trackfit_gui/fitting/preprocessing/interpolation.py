"""Detect fixes that software interpolated through an outage: a noise-free chord, linear in time."""

import numpy as np

from trackfit_gui.fitting.preprocessing.noise import MIN_NOISE_M
from trackfit_gui.fitting.preprocessing.trajectory import Trajectory, compute_dot
from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray, IntArray, expand_counts
from trackfit_gui.geometry.jit import compile_kernel

# Rounding a fix and both of its neighbours moves it from their chord by at most this many sigma of the rounding.
ROUNDING_TOLERANCE_SIGMAS = 4.9
# A chord that is linear in latitude and longitude has a sagitta of less than this factor times its squared length.
GRATICULE_SAGITTA_PER_M = 2e-7
# Timestamps are usually rounded to milliseconds.
TIME_RESOLUTION_S = 1e-3
# A shorter chord is within centimetres of the track, and may be a halt.
MIN_CHORD_LENGTH_M = 10.0
# The roughness at the end of a chord is a maximum of differences, up to this multiple of the deviation of one fix.
ROUGHNESS_PER_DEVIATION = 4.0
# Kinks at both ends count as a deviation of at most this many tolerances, because two jumps produce the same kinks.
MAX_KINK_RATIO = 10.0
# The threshold against the null hypothesis that fixes as noisy as those at the ends are on the chord by chance.
MIN_LOG_LIKELIHOOD_RATIO = 16.0
# Scales the tolerance for the whole chord, because a measured fix can extend the run by chance and tilt the chord.
CHORD_TOLERANCE_RATIO = 3.0


def remove_interpolated_fixes(trajectory: Trajectory, noise_m: float, rounding_sigma_m: float) -> Trajectory:
    """Return `trajectory` without the fixes inside interpolated chords. The measured fixes at their ends remain."""
    xy, time_s = trajectory.xy, trajectory.time_s
    tolerance_m = max(MIN_NOISE_M, ROUNDING_TOLERANCE_SIGMAS * rounding_sigma_m)
    rows, deviation = np.arange(len(xy)), np.zeros_like(xy)
    is_linear = np.zeros(len(xy), bool)
    _compare_with_chords(xy, time_s, rows[:-2], rows[1:-1], rows[2:], tolerance_m, deviation[1:-1], is_linear[1:-1])
    if not is_linear.any():
        return trajectory

    edges = np.flatnonzero(is_linear[1:] != is_linear[:-1])
    start, end = edges[::2], edges[1::2] + 1
    before_m, after_m = _measure_roughness(deviation, start, -1), _measure_roughness(deviation, end, 1)
    # Both ends must be rough, since a smooth receiver leaves a straight line gradually. Beyond the end fixes the
    # roughness counts only up to `noise_m`, since it may be the end of a short curve.
    max_deviation_m = np.minimum(before_m.max(axis=1), after_m.max(axis=1)) / ROUGHNESS_PER_DEVIATION
    kink_m = np.minimum(before_m[:, 0], after_m[:, 0]) / ROUGHNESS_PER_DEVIATION
    expected_m = np.clip(noise_m, np.minimum(kink_m, MAX_KINK_RATIO * tolerance_m), max_deviation_m)
    log_likelihood_ratio = 2 * (end - start - 1) * np.log(np.maximum(expected_m / tolerance_m, 1))
    is_candidate = log_likelihood_ratio >= MIN_LOG_LIKELIHOOD_RATIO
    is_candidate &= np.abs(xy[end] - xy[start]) >= MIN_CHORD_LENGTH_M
    start, end = start[is_candidate], end[is_candidate]

    # At a high logging rate any smooth motion is locally linear, so each run is also tested as a whole.
    run, position = expand_counts(end - start - 1)
    rows, is_on_chord = start[run] + 1 + position, np.empty(len(run), bool)
    chord_tolerance_m = CHORD_TOLERANCE_RATIO * tolerance_m
    _compare_with_chords(xy, time_s, start[run], rows, end[run], chord_tolerance_m, deviation, is_on_chord)
    is_interpolated = np.zeros(len(xy), bool)
    is_interpolated[rows] = np.bincount(run, ~is_on_chord)[run] == 0
    return trajectory.remove_fixes(is_interpolated)


def _measure_roughness(deviation: ComplexArray, boundary: IntArray, direction: int) -> FloatArray:
    """Return rows of three decreases of `deviation` from one fix to the next, in `direction` from each `boundary`.

    A kink or noise causes such a decrease. A noise-free curve that follows a straight does not.
    """
    window = deviation[np.clip(boundary[:, None] + direction * np.arange(4), 1, len(deviation) - 2)]
    inner, outer = window[:, :-1], window[:, 1:]
    decrease_m: FloatArray = ((inner - outer) * np.sign(inner).conj()).real
    return decrease_m * ((boundary > 0) & (boundary < len(deviation) - 1))[:, None]


@compile_kernel
def _compare_with_chords(
    xy: ComplexArray,
    time_s: FloatArray,
    start: IntArray,
    rows: IntArray,
    end: IntArray,
    tolerance_m: float,
    deviation: ComplexArray,
    is_on_chord: BoolArray,
) -> None:
    """Compare the fixes at `rows` with interpolation in time from `start` to `end`, and fill the last two arrays."""
    for k in range(len(rows)):
        first, i, last = start[k], rows[k], end[k]
        chord, rate = xy[last] - xy[first], 1 / (time_s[last] - time_s[first])
        fraction = (time_s[i] - time_s[first]) * rate
        error = deviation[k] = xy[i] - xy[first] - fraction * chord
        length_squared = compute_dot(chord, chord)
        limit_squared = (tolerance_m + GRATICULE_SAGITTA_PER_M * length_squared * 4 * fraction * (1 - fraction)) ** 2
        is_on_chord[k] = (
            compute_dot(error, error) <= limit_squared + length_squared * (TIME_RESOLUTION_S * rate) ** 2
            and compute_dot(error, 1j * chord) ** 2 <= limit_squared * length_squared
        )
