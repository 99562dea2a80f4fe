import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    MAIN_LINE,
    START_TIME_S,
    TRAM_LINE,
    add_errors,
    build_track,
    create_pass,
    find_fixes,
    get_positions,
    get_reversal_counts,
    preprocess_fixes,
    preprocess_passes,
    simulate_ride,
)
from trackfit_gui.model import FixStatus


def interpolate_outage(xy, time_s, start, stop):
    xy[start:stop] = np.interp(time_s[start:stop], time_s[[start - 1, stop]], xy[[start - 1, stop]])


@pytest.mark.parametrize(
    ("noise_m", "period_s", "decimals"), [(0.5, 1, 9), (0.5, 1, 6), (0.02, 1, 7), (0.3, 0.1, 8), (1.5, 10, 9)]
)
@pytest.mark.parametrize("has_times", [True, False])
def test_chord_through_a_tunnel_is_marked(rng, noise_m, period_s, decimals, has_times):
    xy = simulate_ride(rng, noise_m=noise_m, period_s=period_s)
    start, stop = round(60 / period_s), round(90 / period_s)
    interpolate_outage(xy, np.arange(len(xy)), start, stop)
    result = preprocess_fixes(xy, period_s=period_s if has_times else None, decimals=decimals)
    assert find_fixes(result, FixStatus.INTERPOLATED) == set(range(start, stop))
    assert get_reversal_counts(result) == [0]


def test_chord_with_irregular_times_is_marked(rng):
    time_s = np.cumsum(rng.uniform(0.5, 2, 150))
    xy = add_errors(get_positions(MAIN_LINE, 20 * time_s), rng)
    interpolate_outage(xy, time_s, 50, 70)
    result = preprocess_fixes(xy, time_s=START_TIME_S + time_s.round(3))
    assert find_fixes(result, FixStatus.INTERPOLATED) == set(range(50, 70))


def test_chord_that_is_linear_in_degrees_is_marked(rng):
    survey_pass = create_pass(simulate_ride(rng), origin=(70.0, 20.0))
    for coordinate in (survey_pass.lat, survey_pass.lon):
        interpolate_outage(coordinate, survey_pass.time_s, 40, 180)
    assert find_fixes(preprocess_passes(survey_pass), FixStatus.INTERPOLATED) == set(range(40, 180))


def test_upsampled_log_keeps_its_measured_fixes(rng):
    xy = add_errors(get_positions(build_track((4000, 700)), np.arange(0, 4000, 100)), rng)
    result = preprocess_fixes(np.interp(np.arange(5 * len(xy) - 4), 5 * np.arange(len(xy)), xy))
    assert find_fixes(result, FixStatus.USED) & set(range(10, 180)) == set(range(10, 180, 5))


@pytest.mark.parametrize("decimals", [6, 7, 9])
@pytest.mark.parametrize("errors", [{"noise_m": 0.005}, {"noise_m": 0.3, "smoothing_s": 20}, {"noise_m": 0.0}])
def test_smooth_receiver_at_constant_speed_is_not_marked(rng, decimals, errors):
    for period_s in (0.1, 1.0):
        xy = add_errors(get_positions(MAIN_LINE, np.arange(0, 4000, 20 * period_s)), rng, period_s=period_s, **errors)
        assert not find_fixes(preprocess_fixes(xy, period_s=period_s, decimals=decimals), FixStatus.INTERPOLATED)


def test_noise_free_straights_between_tight_curves_are_not_marked():
    assert not preprocess_fixes(TRAM_LINE[::7]).status[0].any()


def test_smooth_curve_between_two_outliers_is_not_marked():
    xy = get_positions(MAIN_LINE, np.arange(0, 4000, 2.0))
    xy[[500, 700]] += 1j
    assert not find_fixes(preprocess_fixes(xy, period_s=0.1, decimals=7), FixStatus.INTERPOLATED)


def test_phone_that_snaps_to_a_straight_map_line_is_not_marked(rng):
    xy = simulate_ride(rng)
    xy[30:55] = get_positions(MAIN_LINE, np.abs(xy[30:55]))
    assert not find_fixes(preprocess_fixes(xy), FixStatus.INTERPOLATED)


def test_noise_estimate_excludes_a_long_chord(rng):
    xy = simulate_ride(rng)
    interpolate_outage(xy, np.arange(len(xy)), 40, 180)
    assert preprocess_fixes(xy).trips[0].noise_m == pytest.approx(0.5, rel=0.4)


def test_smooth_drift_at_a_halt_is_not_a_chord(rng):
    xy = simulate_ride(rng, 0, 2000, 4000, dwell_s=60)
    interpolate_outage(xy, np.arange(len(xy)), 135, 180)
    assert not find_fixes(preprocess_fixes(xy), FixStatus.INTERPOLATED)


def test_smooth_part_of_a_noisy_pass_is_not_marked(rng):
    xy = get_positions(MAIN_LINE, np.arange(0, 4000, 20))
    xy[np.r_[:70, 115:200]] = add_errors(xy[np.r_[:70, 115:200]], rng)
    assert not find_fixes(preprocess_fixes(xy), FixStatus.INTERPOLATED)
