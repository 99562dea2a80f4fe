import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    MAIN_LINE,
    add_errors,
    find_fixes,
    get_positions,
    get_reversal_counts,
    preprocess_fixes,
    simulate_ride,
)
from trackfit_gui.model import FixStatus


def count_used_fixes_near(result, xy, point, radius_m):
    return np.count_nonzero((result.status[0] == FixStatus.USED) & (np.abs(xy - point) < radius_m))


@pytest.mark.parametrize("period_s", [0.1, 1.0, 5.0])
@pytest.mark.parametrize("noise_m", [0.02, 0.5])
def test_halt_keeps_about_as_many_fixes_as_a_moving_train(rng, period_s, noise_m):
    xy = simulate_ride(rng, 0, 2000, 4000, dwell_s=90, period_s=period_s, noise_m=noise_m)
    result = preprocess_fixes(xy, period_s=period_s)
    assert get_reversal_counts(result) == [0]
    assert count_used_fixes_near(result, xy, MAIN_LINE[2000], 1.5) <= 4 + 1 / period_s
    assert np.abs(xy[result.status[0] != FixStatus.USED] - MAIN_LINE[2000]).max() < 8


def test_hour_of_drift_in_a_depot_is_one_halt(rng):
    drift = add_errors(4j * np.sin(np.arange(3600) / 40), rng, 0.05, drift_m=4) * np.hanning(3600) ** 0.2
    before, after = simulate_ride(rng, 0, 2000, noise_m=0.05), simulate_ride(rng, 2000, 4000, noise_m=0.05)
    xy = np.concatenate([before, MAIN_LINE[2000] + drift, after])
    result = preprocess_fixes(xy)
    assert get_reversal_counts(result) == [0]
    assert count_used_fixes_near(result, xy, MAIN_LINE[2000], 25) < 60


def test_repeated_positions_count_once(rng):
    xy = simulate_ride(rng)
    result = preprocess_fixes(np.repeat(xy, 5), period_s=0.2)
    assert find_fixes(result, FixStatus.USED) == set(range(0, 5 * len(xy), 5))


def test_position_repeated_through_a_tunnel_gives_one_trip(rng):
    xy = simulate_ride(rng)
    xy[50:150] = xy[50]
    result = preprocess_fixes(xy)
    assert get_reversal_counts(result) == [0]
    assert find_fixes(result, FixStatus.HALT) == set(range(51, 150))


def test_survey_that_is_slow_throughout_has_no_halts(rng):
    result = preprocess_fixes(simulate_ride(rng, 0, 500, speed=0.2, noise_m=0.02))
    assert not result.status[0].any()


def test_slow_zone_is_not_a_halt(rng):
    chainage_m = np.concatenate([np.arange(0, 2000, 3.0), np.arange(2000, 2200, 0.2), np.arange(2200, 4000, 3.0)])
    result = preprocess_fixes(add_errors(get_positions(MAIN_LINE, chainage_m), rng, 0.02), period_s=0.1)
    assert not result.status[0].any()


def test_static_log_has_no_trip(rng):
    result = preprocess_fixes(add_errors(np.zeros(900, complex), rng, 0.05, drift_m=1.5))
    assert not result.trips
    assert (result.status[0] == FixStatus.HALT).all()


def test_pass_of_a_few_metres_is_a_trip(rng):
    (trip,) = preprocess_fixes(simulate_ride(rng, 0, 12, speed=1, noise_m=0.02)).trips
    assert not trip.status.any()
