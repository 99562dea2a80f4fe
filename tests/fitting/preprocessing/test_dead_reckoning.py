import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    add_errors,
    preprocess_fixes,
    simulate_ride,
)
from trackfit_gui.model import FixQuality


def find_dead_reckoned_range(xy, flagged_rows):
    quality = np.full(len(xy), FixQuality.RTK_FIXED, np.uint8)
    quality[flagged_rows] = FixQuality.DEAD_RECKONING
    (trip,) = preprocess_fixes(xy, quality=quality).trips
    rows = np.flatnonzero(trip.is_dead_reckoned).tolist()
    assert (np.diff(rows) == 1).all()
    return (rows[0], rows[-1] + 1) if rows else None


@pytest.fixture
def xy(rng):
    return simulate_ride(rng, speed=10, noise_m=0.02)


def test_short_flagged_runs_join_across_rtk_flags(xy):
    assert find_dead_reckoned_range(xy, np.r_[100:108, 112:120, 124:132]) == (100, 132)


@pytest.mark.parametrize("flagged_rows", [np.r_[100:106], np.r_[100:200:10]], ids=["short", "sparse"])
def test_flags_under_bridges_are_not_a_run(xy, flagged_rows):
    assert find_dead_reckoned_range(xy, flagged_rows) is None


def test_unflagged_part_between_two_runs_is_dead_reckoned(xy):
    assert find_dead_reckoned_range(xy, np.r_[100:140, 185:220]) == (100, 220)


def test_run_lasts_until_the_jump_that_corrects_it(xy):
    xy[100:230] += 40j * np.linspace(0, 1, 130) ** 2
    assert find_dead_reckoned_range(xy, np.r_[100:200]) == (100, 230)


def test_run_lasts_until_the_last_large_correction(xy):
    xy[100:200] += 40j * np.linspace(0, 1, 100) ** 2
    xy[200:240] += 40j * np.linspace(0, 1, 40) ** 2
    assert find_dead_reckoned_range(xy, np.r_[100:200]) == (100, 240)


def test_halt_in_an_underground_station_does_not_end_a_run(rng):
    xy = simulate_ride(rng, 0, 2000, 4000, dwell_s=200, noise_m=0.02)
    assert find_dead_reckoned_range(xy, np.r_[80:125, 330:380]) == (80, 380)


def test_log_that_starts_and_ends_in_a_tunnel_is_dead_reckoned_throughout(rng):
    xy = np.append(add_errors(np.zeros(100, complex), rng, 0.02), simulate_ride(rng, 0, 2000, noise_m=0.02))
    assert find_dead_reckoned_range(xy, np.r_[105 : len(xy) - 10]) == (0, len(xy))


def test_drifting_fixes_remain_used(xy):
    drift_m = 54 * np.linspace(-2, 1, len(xy)).clip(0) ** 2
    result = preprocess_fixes(xy + 1j * drift_m, quality=(drift_m > 0) * np.uint8(FixQuality.DEAD_RECKONING))
    assert not result.status[0].any()


def test_small_jump_after_the_correction_does_not_prolong_a_run(xy):
    xy[100:200] += 40j * np.linspace(0, 1, 100) ** 2
    xy[245:] += 10j
    assert find_dead_reckoned_range(xy, np.r_[100:200]) == (100, 200)


def test_correction_is_retained_when_the_fixes_after_it_are_outliers(xy):
    xy[100:230] += 120j * np.linspace(0, 1, 130) ** 2
    xy[238:] += 15j
    xy[330:] += 30j
    assert find_dead_reckoned_range(xy, np.r_[100:200]) == (100, 238)
