import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    add_errors,
    build_track,
    find_fixes,
    get_positions,
    preprocess_fixes,
    simulate_chainage,
)
from trackfit_gui.model import FixQuality, FixStatus

LONG_LINE = build_track((2500, 0), (700, 1200), (3000, 0), (500, -900), (3000, 0))
STREETS = build_track((300, 0), (11, 7), (250, 0), (11, -7), (200, 0), (11, 7), (150, 0))


def simulate_walk(start_m, end_m, left_m, wait_s=60):
    chainage_m = np.append(np.linspace(start_m, end_m, int(abs(end_m - start_m) / 1.3)), np.full(wait_s, end_m))
    return get_positions(LONG_LINE, chainage_m, left_m)


def simulate_train(*stops_m, **options):
    return get_positions(LONG_LINE, simulate_chainage(*stops_m, **options))


def assert_off_board(rng, before, ride, noise_m=0.3, **errors):
    """Check that `before` is rejected and that `ride` is kept, both for boarding and for alighting."""
    xy = add_errors(np.append(before, ride), rng, noise_m, **errors)
    for direction in (1, -1):
        result = preprocess_fixes(xy[::direction])
        status = result.status[0][::direction]
        assert np.mean(status[: len(before)] == FixStatus.NOT_ON_BOARD) > 0.9
        assert np.count_nonzero(status[: len(before)] == FixStatus.USED) <= 3
        assert FixStatus.NOT_ON_BOARD not in status[len(before) + 10 :]
        assert [len(trip.fix_index) for trip in result.trips] == [len(xy)]


def assert_on_board(rng, xy, noise_m=0.02, **fields):
    xy = add_errors(xy, rng, noise_m)
    for direction in (1, -1):
        assert not find_fixes(preprocess_fixes(xy[::direction], **fields), FixStatus.NOT_ON_BOARD)


@pytest.mark.parametrize("start_m", [100, 450])
@pytest.mark.parametrize(("left_m", "wait_s"), [(4, 60), (-3, 300), (4, 0)])
@pytest.mark.parametrize("noise_m", [0.02, 0.5])
def test_walk_along_the_platform_is_marked(rng, start_m, left_m, wait_s, noise_m):
    assert_off_board(rng, simulate_walk(start_m, 320, left_m, wait_s), simulate_train(320, 4000), noise_m)


def test_walk_and_wait_are_marked_if_the_noise_exceeds_the_offset(rng):
    assert_off_board(rng, simulate_walk(100, 320, 1.8), simulate_train(320, 4000), noise_m=2.0)


def test_walk_across_the_forecourt_is_marked(rng):
    walk = LONG_LINE[320] + np.exp(0.4j) * np.append(np.linspace(150j, 4j, 110), np.full(60, 4j))
    assert_off_board(rng, walk, simulate_train(320, 4000))


@pytest.mark.parametrize("left_m", [12, -40])
def test_drive_beside_the_line_is_marked(rng, left_m):
    drive = get_positions(LONG_LINE, np.append(simulate_chainage(0, 1200, speed=12), np.full(90, 1200)), left_m)
    assert_off_board(rng, drive, simulate_train(1200, 9000))


def test_drive_is_marked_if_the_wait_is_on_the_train(rng):
    drive = get_positions(LONG_LINE, simulate_chainage(0, 1200, speed=12), 20)
    assert_off_board(rng, np.append(drive, np.full(90, LONG_LINE[1200])), simulate_train(1200, 9000))


def test_drive_and_walk_to_the_platform_are_marked(rng):
    drive = get_positions(LONG_LINE, simulate_chainage(0, 500, 1200, speed=12, dwell_s=30), 40)
    walk = np.linspace(drive[-1], get_positions(LONG_LINE, 1200, 4), 28)
    assert_off_board(rng, np.concatenate([drive, walk, simulate_walk(1200, 1260, 4)]), simulate_train(1260, 9000))


def test_drive_around_street_corners_is_marked(rng):
    drive = get_positions(STREETS, simulate_chainage(0, len(STREETS) - 1, speed=5))
    drive += LONG_LINE[300] - drive[-1]
    assert_off_board(rng, np.append(drive, np.full(60, drive[-1])), simulate_train(300, 9000), noise_m=0.1)


def test_ride_is_kept_if_the_drive_is_the_longer_part(rng):
    streets = build_track(*[(300, 0), (11, 7), (250, 0), (11, -7)] * 10, (200, 0))
    drive = get_positions(streets, simulate_chainage(0, len(streets) - 1, speed=7))
    drive += get_positions(LONG_LINE, 300, 30) - drive[-1]
    assert_on_board(rng, np.concatenate([drive, np.full(60, drive[-1]), simulate_train(300, 1800)]))


@pytest.mark.parametrize("speed", [1.3, 3.0])
def test_survey_on_foot_or_by_trolley_is_kept(rng, speed):
    xy = np.append(simulate_walk(0, 100, 3), simulate_train(100, 600, 1500, speed=speed, dwell_s=60))
    assert_on_board(rng, xy, noise_m=0.3)


def test_long_survey_on_foot_with_a_short_ride_is_kept(rng):
    assert_on_board(rng, np.append(simulate_walk(0, 2000, 0), simulate_train(2000, 2600) + 4j))


@pytest.mark.parametrize("wait_s", [0, 60])
def test_slow_departure_from_a_depot_is_kept(rng, wait_s):
    assert_on_board(rng, np.append(simulate_walk(0, 320, 0, wait_s), simulate_train(320, 4000)), noise_m=0.1)


def test_tram_that_first_moves_to_a_nearby_stop_is_kept(rng):
    assert_on_board(rng, get_positions(LONG_LINE, simulate_chainage(0, 90, 3000, speed=7, dwell_s=60)), noise_m=2.0)


def test_large_drift_during_a_stop_is_not_a_transfer(rng):
    stop = get_positions(LONG_LINE, np.full(400, 1200)) + np.linspace(0, 11j, 400) + 2 * np.sin(np.arange(400) / 5)
    assert_on_board(rng, np.concatenate([simulate_train(0, 1200), stop, simulate_train(1200, 9000) + 11j]))


def test_stop_in_the_middle_of_a_reverse_curve_is_not_a_transfer(rng):
    track = build_track((600, 0), (31, 20), (20, 0), (31, -20), (4000, 0))
    chainage_m = np.concatenate([np.arange(0, 625, 7), np.arange(625, 657, 1.5), np.arange(657, 4600, 7)])
    xy = get_positions(track, chainage_m)
    drift = xy[100] + np.concatenate([np.linspace(0, 13, 10), np.full(60, 13), np.linspace(13, 0, 10)])
    assert_on_board(rng, np.insert(xy, 100, drift))


def test_stops_and_a_reversal_are_not_a_transfer(rng):
    xy = add_errors(simulate_train(2000, 2800, 2200, 3000, 9500, dwell_s=150), rng, 0.0, drift_m=1.5)
    assert_on_board(rng, xy, noise_m=0.7)


def test_tram_with_stops_at_tight_curves_is_kept(rng):
    track = build_track(*[(200, 0), (28, 18), (150, 0), (28, -18), (28, 18), (120, 0), (28, -18)] * 4, (200, 0))
    stops_m = 0, 195, 375, 440, 560, len(track) - 1
    assert_on_board(rng, get_positions(track, simulate_chainage(*stops_m, speed=6.5, dwell_s=30)), noise_m=0.3)


@pytest.mark.parametrize("field", [{"accuracy_m": 15.0}, {"quality": np.uint8(FixQuality.DEAD_RECKONING)}])
def test_error_that_the_receiver_reports_is_not_a_transfer(rng, field):
    drive = get_positions(LONG_LINE, np.append(simulate_chainage(0, 1200), np.full(90, 1200)), 20)
    xy = np.append(drive, simulate_train(1200, 9000))
    assert_on_board(rng, xy, **{name: np.full(len(xy), value) for name, value in field.items()})


def simulate_drive(streets, **options):
    """Return a drive along `streets` and a wait, which end on the track at chainage 300 m."""
    drive = get_positions(streets, simulate_chainage(0, len(streets) - 1, speed=5, **options))
    return np.append(drive, np.full(60, drive[-1])) + LONG_LINE[300] - drive[-1]


def test_stops_after_boarding_are_kept(rng):
    assert_off_board(rng, simulate_drive(STREETS), simulate_train(300, 1000, 9500, dwell_s=60), noise_m=0.1)


@pytest.mark.parametrize(
    "streets",
    [
        build_track((300, 0), (11, 7), (250, 0), (47, -30), (200, 0)),
        build_track((300, 0), (28, 18), (250, 0), (28, -18), (200, 0)),
        build_track((300, 0), (11, 7), (250, 0), (11, -7), (200, 0)) + 3j * np.sin(np.arange(773).clip(0, 700) / 4),
    ],
    ids=["one corner", "tram curves", "winding legs"],
)
def test_ambiguous_corners_are_not_a_drive(rng, streets):
    assert_on_board(rng, np.append(simulate_drive(streets), simulate_train(300, 9000)))


@pytest.mark.parametrize("field", [{"accuracy_m": 15.0}, {"quality": np.uint8(FixQuality.DEAD_RECKONING)}])
def test_corners_of_an_imprecise_receiver_are_not_a_drive(rng, field):
    xy = np.append(simulate_drive(STREETS), simulate_train(300, 9000))
    assert_on_board(rng, xy, **{name: np.full(len(xy), value) for name, value in field.items()})


def test_drift_during_a_stop_on_a_tight_curve_is_not_a_transfer(rng):
    track = build_track((600, 0), (47, 30), (4000, 0))
    xy = get_positions(track, np.concatenate([np.arange(0, 600, 7), np.arange(600, 650, 1.5), np.arange(650, 4600, 7)]))
    drift = xy[100] + 14j * np.sin(np.linspace(0, np.pi, 100))
    assert_on_board(rng, np.insert(xy, 100, drift))


def test_change_of_trains_after_half_an_hour_keeps_both_rides(rng):
    track = build_track((70_000, 0))
    first = get_positions(track, np.append(simulate_chainage(0, 20_000, speed=10), np.full(90, 20_000)), 12)
    assert_on_board(rng, np.append(first, get_positions(track, simulate_chainage(20_000, 70_000, speed=40))))


def test_slow_fixes_without_times_or_with_dead_reckoning_are_not_a_walk(rng):
    xy = np.append(simulate_walk(100, 320, 4), simulate_train(320, 4000))
    assert_on_board(rng, xy, period_s=None)
    assert_on_board(rng, xy, quality=np.full(len(xy), FixQuality.DEAD_RECKONING, np.uint8))


def test_short_run_does_not_end_a_walk(rng):
    run = get_positions(LONG_LINE, np.arange(200, 240, 4.0), 4)
    walk = np.concatenate([simulate_walk(100, 199, 4, 0), run, simulate_walk(240, 320, 4)])
    assert_off_board(rng, walk, simulate_train(320, 1000, speed=10)[:50])


def test_laterally_oscillating_walk_with_zero_mean_offset_is_marked(rng):
    walk = simulate_walk(100, 320, 0, 0)
    assert_off_board(rng, walk + 3j * np.sin(np.arange(len(walk)) / 1.5), simulate_train(320, 4000), noise_m=0.02)
