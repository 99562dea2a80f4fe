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
    find_outliers,
    get_positions,
    get_reversal_counts,
    preprocess_fixes,
    preprocess_passes,
    simulate_chainage,
    simulate_ride,
)
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import Cancelled, FixQuality, FixStatus, Progress

RECEIVERS = {
    "noise-free": {"noise_m": 0.0},
    "rtk": {"noise_m": 0.01, "drift_m": 0.01},
    "ordinary": {"noise_m": 1.0, "drift_m": 1.0},
    "smoothing": {"noise_m": 0.3, "drift_m": 0.8, "smoothing_s": 5},
    "phone": {"noise_m": 0.7, "drift_m": 1.5, "smoothing_s": 3},
    "noisy": {"noise_m": 4.0},
}


@pytest.mark.parametrize("receiver", RECEIVERS)
@pytest.mark.parametrize(("track", "speed"), [(MAIN_LINE, 30.0), (TRAM_LINE, 6.5)], ids=["main line", "tram"])
def test_clean_pass_is_one_trip_and_keeps_its_fixes(rng, receiver, track, speed):
    for period_s in (0.1, 0.4, 1.0, 3.0, 10.0):
        xy = simulate_ride(rng, track=track, speed=speed, period_s=period_s, **RECEIVERS[receiver])
        for fields in ({"period_s": period_s}, {"period_s": period_s, "decimals": 7}, {"period_s": None}):
            (trip,) = preprocess_fixes(xy, **fields).trips
            # The train starts from rest and ends at rest, which at a high rate leaves a few halt fixes.
            moving_status = trip.status[int(15 / period_s) : len(xy) - int(15 / period_s)]
            assert np.mean(moving_status == FixStatus.USED) > 0.995, (period_s, fields)


@pytest.mark.parametrize("noise_m", [0.0, 0.02, 1.0, 4.0, 10.0])
@pytest.mark.parametrize("spacing_m", [0.5, 8, 90])
def test_evenly_spaced_fixes_are_kept_at_any_noise(rng, noise_m, spacing_m):
    xy = add_errors(get_positions(MAIN_LINE, np.arange(0, 4000, spacing_m)), rng, noise_m)
    (trip,) = preprocess_fixes(xy, period_s=None).trips
    assert np.mean(trip.status == FixStatus.USED) > 0.99


@pytest.mark.parametrize("noise_m", [0.02, 0.5, 4.0])
@pytest.mark.parametrize("period_s", [0.1, 1.0])
def test_noise_estimate_ignores_curves_and_missing_fixes(rng, noise_m, period_s):
    xy = simulate_ride(rng, noise_m=noise_m, period_s=period_s)
    (trip,) = preprocess_fixes(xy, period_s=period_s, excluded=rng.random(len(xy)) < 0.2).trips
    assert trip.noise_m == pytest.approx(noise_m, rel=0.3)


def test_noise_estimate_excludes_halts(rng):
    stationary_xy = add_errors(np.full(1000, MAIN_LINE[-1]), rng, 0.001)
    (trip,) = preprocess_fixes(np.append(simulate_ride(rng), stationary_xy)).trips
    assert trip.noise_m == pytest.approx(0.5, rel=0.3)


def test_rounding_counts_as_noise_along_a_meridian(rng):
    xy = add_errors(1j * simulate_chainage(0, 4000), rng, 0.02)
    (trip,) = preprocess_fixes(xy + np.linspace(0, 40, len(xy)), decimals=4).trips
    assert trip.noise_m == pytest.approx(3.2, abs=0.1)
    assert FixStatus.OUTLIER not in trip.status


def test_excluded_fixes_are_in_no_trip(rng):
    xy = simulate_ride(rng)
    excluded = np.arange(len(xy)) // 20 == 5
    survey_pass = create_pass(xy + 30j * excluded, excluded=excluded)
    result = preprocess_passes(survey_pass, create_pass(xy, excluded=np.ones(len(xy), bool)))
    (trip,) = result.trips
    assert trip.fix_index.tolist() == np.flatnonzero(~excluded).tolist()
    assert np.array_equal(trip.ecef, to_ecef(lat=survey_pass.lat, lon=survey_pass.lon)[~excluded])
    assert find_fixes(result, FixStatus.MANUALLY_EXCLUDED) == set(range(100, 120))
    assert (result.status[1] == FixStatus.MANUALLY_EXCLUDED).all()


def test_raw_splits_trips_and_marks_nothing(rng):
    walk = add_errors(get_positions(MAIN_LINE, np.arange(100, 300, 1.3), left_m=5), rng)
    xy = np.repeat(np.append(walk, simulate_ride(rng, 300, 2000, 3000, 1000, dwell_s=100)), 2)
    xy[440:452] += 40j
    result = preprocess_passes(create_pass(xy, period_s=0.5), create_pass(xy, name="copy", period_s=0.5), raw=True)
    assert get_reversal_counts(result) == [0, 1, 0, 1]
    assert not np.concatenate(result.status).any()
    assert not result.warnings


@pytest.mark.parametrize("origin", [(68.0, 180.0), (89.999, 0.0), (-90.0, 0.0), (0.0, 0.0)])
def test_antimeridian_and_poles_need_no_special_handling(rng, origin):
    xy = simulate_ride(rng) - MAIN_LINE[2000]
    xy[50:55] += 30j
    result = preprocess_fixes(xy, origin=origin)
    assert get_reversal_counts(result) == [0]
    assert find_fixes(result, FixStatus.OUTLIER) == set(range(50, 55))


@pytest.mark.parametrize("time_pattern", ["whole seconds", "newest first", "partly missing", "constant"])
def test_burst_is_detected_with_irregular_times(rng, time_pattern):
    xy = simulate_ride(rng, period_s=0.2, noise_m=0.05)
    xy[300:320] += 15j
    time_s = START_TIME_S + 0.2 * np.arange(len(xy))
    time_s = {
        "whole seconds": np.floor(time_s),
        "newest first": time_s[::-1],
        "partly missing": np.where(rng.random(len(xy)) < 0.3, np.nan, time_s),
        "constant": np.full(len(xy), START_TIME_S),
    }[time_pattern]
    assert find_outliers(xy, time_s=time_s) == set(range(300, 320))


def test_preprocessing_can_be_cancelled(rng):
    progress = Progress(on_step=lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        preprocess_passes(create_pass(simulate_ride(rng)), progress=progress)


def create_random_pass(rng, name):
    choose = rng.choice
    track = build_track(*[(choose([8, 60, 400]), choose([0, 25, -150, 800])) for _ in range(choose([1, 3, 6]))])
    stops_m = rng.uniform(0, len(track) - 1, choose([2, 4]))
    errors = {"noise_m": choose([0, 0.02, 1, 5]), "drift_m": choose([0, 2]), "period_s": choose([0.3, 1, 10])}
    xy = simulate_ride(rng, *stops_m, track=track, speed=choose([1.3, 20]), dwell_s=choose([0, 200]), **errors)
    xy = np.repeat(xy, choose([1, 1, 3])) if rng.random() < 0.8 else xy.round()
    xy[rng.random(len(xy)) < choose([0, 0.05, 0.5])] += choose([30, 500j, 50_000])
    xy = xy[: choose([0, 1, 2, 3, 5, 8, 10**6, 10**6, 10**6, 10**6])]
    return create_pass(
        xy,
        name=name,
        decimals=choose([4, 9]),
        time_s=np.cumsum(choose([[1.0] * 4, [0, 1, 1, 5000], [1, -1, 1, np.nan]][choose(3)], len(xy))),
        excluded=rng.random(len(xy)) < choose([0, 0.3]),
        quality=(rng.random(len(xy)) < choose([0, 0.7])) * np.uint8(FixQuality.DEAD_RECKONING),
        accuracy_m=choose([np.nan, 5, 2000], len(xy)),
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("raw", [False, True])
def test_random_input_preserves_the_invariants(rng, raw):
    trip_count = 0
    for _ in range(60):
        passes = [create_random_pass(rng, f"pass {index}") for index in range(rng.integers(4))]
        passes += passes[: rng.integers(2)]
        result = preprocess_passes(*passes, raw=raw)
        is_in_trip = [np.zeros(len(survey_pass), bool) for survey_pass in passes]
        for trip in result.trips:
            assert (np.diff(trip.fix_index) > 0).all()
            assert not is_in_trip[trip.pass_index][trip.fix_index[0] :].any()
            is_in_trip[trip.pass_index][trip.fix_index] = True
            assert np.array_equal(trip.status, result.status[trip.pass_index][trip.fix_index])
            assert np.count_nonzero(trip.status == FixStatus.USED) >= (len(trip.status) if raw else 2)
            assert trip.ecef.shape == (len(trip.is_dead_reckoned), 3) == (len(trip.fix_index), 3)
            assert 0 < trip.noise_m < np.inf
        for survey_pass, status, mask in zip(passes, result.status, is_in_trip, strict=True):
            assert np.array_equal(status == FixStatus.MANUALLY_EXCLUDED, survey_pass.excluded)
            assert FixStatus.USED not in status[~mask]
        trip_count += len(result.trips)
    assert trip_count > 20
