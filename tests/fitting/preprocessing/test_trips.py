import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    MAIN_LINE,
    add_errors,
    build_track,
    get_positions,
    get_reversal_counts,
    preprocess_fixes,
    simulate_ride,
)
from trackfit_gui.model import FixQuality


@pytest.mark.parametrize("period_s", [0.2, 1.0, 10.0])
@pytest.mark.parametrize("has_times", [True, False])
def test_pass_is_split_at_each_reversal(rng, period_s, has_times):
    xy = simulate_ride(rng, 0, 3000, 1500, 2500, period_s=period_s, dwell_s=40, drift_m=1.0)
    result = preprocess_fixes(xy, period_s=period_s if has_times else None)
    assert get_reversal_counts(result) == [0, 1, 2]
    assert (
        np.abs(xy[[trip.fix_index[0] for trip in result.trips[1:]]] - MAIN_LINE[[3000, 1500]]).max() < 30 + 4 * period_s
    )
    assert np.concatenate([trip.fix_index for trip in result.trips]).tolist() == list(range(len(xy)))


def test_short_shunting_movement_is_detected(rng):
    assert get_reversal_counts(preprocess_fixes(simulate_ride(rng, 0, 1000, 950, 2000, dwell_s=20))) == [0, 1, 2]


@pytest.mark.parametrize("jump_m", [50, 220])
def test_jump_back_along_the_track_is_not_a_reversal(rng, jump_m):
    chainage_m = np.append(np.arange(0, 1500, 8.0), np.arange(1500 - jump_m, 3000, 8.0))
    result = preprocess_fixes(add_errors(get_positions(MAIN_LINE, chainage_m), rng, 0.05), period_s=0.4)
    assert get_reversal_counts(result) == [0]
    assert not result.status[0].any()


@pytest.mark.parametrize("field", [{"accuracy_m": 20.0}, {"quality": np.uint8(FixQuality.DEAD_RECKONING)}])
def test_drift_of_a_phone_or_of_dead_reckoning_is_not_a_reversal(rng, field):
    xy = simulate_ride(rng, 0, 1000, 950, 2000, dwell_s=20)
    fields = {name: np.full(len(xy), value) for name, value in field.items()}
    assert get_reversal_counts(preprocess_fixes(xy, **fields)) == [0]


def test_hairpins_with_a_fix_every_ten_seconds_are_not_reversals(rng):
    track = build_track((500, 0), (126, 40), (500, 0), (94, -30), (600, 0), (141, 45), (400, 0))
    for direction in (1, -1, 1, -1):
        xy = add_errors(get_positions(track, np.arange(rng.uniform(0, 85), len(track), 85)), rng)
        assert get_reversal_counts(preprocess_fixes(xy[::direction], period_s=10)) == [0]


@pytest.mark.parametrize(
    "track", [MAIN_LINE, build_track((1000, 0), (1000, 320), (1000, 0))], ids=["open", "horseshoe"]
)
@pytest.mark.parametrize("has_times", [True, False])
def test_two_rides_in_one_file_are_two_trips_without_a_reversal(rng, track, has_times):
    first, second = simulate_ride(rng, track=track), simulate_ride(rng, track=track)
    time_s = np.append(np.arange(len(first)), 86_400 + np.arange(len(second))) * (1.0 if has_times else np.nan)
    result = preprocess_fixes(np.append(first, second), time_s=time_s)
    assert [(trip.fix_index[0], trip.reversal_count) for trip in result.trips] == [(0, 0), (len(first), 0)]


@pytest.mark.parametrize(
    ("gap_m", "gap_s", "expected_trip_count"),
    [(500, 25, 1), (50_000, 2500, 1), (70_000, 3000, 2), (500, 7200, 2), (100, 7200, 2), (20, 7200, 1)],
)
def test_gap_is_bridged_up_to_60_km_and_one_hour(rng, gap_m, gap_s, expected_trip_count):
    xy = add_errors(np.append(np.arange(0, 2001, 20), 2000 + gap_m + np.arange(0, 2001, 20)) + 0j, rng)
    result = preprocess_fixes(xy, time_s=np.append(np.arange(101.0), 100 + gap_s + np.arange(101)))
    assert get_reversal_counts(result) == [0] * expected_trip_count


def test_spiral_tunnel_is_bridged(rng):
    track = build_track((1000, 0), (1400, 300), (1000, 0))
    chainage_m = np.append(np.arange(0, 1000, 20), np.arange(2400, 3400, 20))
    result = preprocess_fixes(add_errors(get_positions(track, chainage_m), rng), time_s=chainage_m / 20)
    assert get_reversal_counts(result) == [0]


@pytest.mark.parametrize("direction", [1, -1])
def test_gap_that_goes_backwards_on_one_side_is_not_bridged(rng, direction):
    xy = add_errors(np.append(np.arange(0, 2000, 20), 4000 - np.arange(0, 1500, 20) + 500j), rng)
    assert get_reversal_counts(preprocess_fixes(xy[::direction], period_s=None)) == [0, 0]


def test_circular_drift_at_a_halt_is_not_a_reversal(rng):
    drift = 1000 + 20j + 20 * np.exp(1j * np.linspace(-np.pi / 2, 0.9 * np.pi, 12))
    xy = add_errors(np.concatenate([np.arange(0, 1000, 10), drift, np.arange(990, 2000, 10) + 20j]), rng, 0.1)
    assert get_reversal_counts(preprocess_fixes(xy, period_s=3, accuracy_m=np.full(len(xy), 20.0))) == [0]
