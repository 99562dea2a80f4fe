import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    MAIN_LINE,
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
from trackfit_gui.model import FixQuality, FixStatus


@pytest.mark.parametrize("period_s", [1.0, None])
@pytest.mark.parametrize("offset", [25j, -20 - 20j, 50_000])
def test_bursts_are_marked_exactly(rng, period_s, offset):
    xy = simulate_ride(rng, speed=10)
    expected = [0, 1, 2, 60, *range(100, 106), *range(130, 136), len(xy) - 2, len(xy) - 1]
    xy[expected[:-2]] += offset * np.exp(0.4j)
    xy[expected[-2:]] -= offset * np.exp(0.4j)
    assert find_outliers(xy, period_s=period_s) == set(expected)


def test_burst_between_the_long_steps_of_a_fast_train_is_marked(rng):
    xy = add_errors(get_positions(MAIN_LINE, np.arange(0, 4000, 60)), rng, 0.02)
    xy[8:12] += 15j
    assert find_outliers(xy) == {8, 9, 10, 11}


def test_jump_in_two_steps_is_marked(rng):
    xy = simulate_ride(rng, noise_m=0.02)
    xy[20] += 30 + 40j
    xy[21:90] += 100 + 150j
    assert find_outliers(xy) == set(range(20, 90))


@pytest.mark.parametrize("size_m", [50, 150])
def test_excursion_is_marked_even_if_it_is_most_of_the_pass(rng, size_m):
    xy = simulate_ride(rng, speed=12, period_s=0.4, noise_m=0.02)
    xy[100:-100] += size_m * 1j * np.linspace(1, 0.85, len(xy) - 200)
    quality = np.full(len(xy), FixQuality.RTK_FIXED, np.uint8)
    assert find_outliers(xy, period_s=0.4, quality=quality) == set(range(100, len(xy) - 100))


@pytest.mark.parametrize("period_s", [5, 10])
def test_long_jump_between_sparse_fixes_is_marked(rng, period_s):
    track = build_track((3000, 0), (1000, 2000), (8000, 0))
    xy = simulate_ride(rng, track=track, period_s=period_s)
    xy[15:40] += (10 + 11 * period_s) * 1j
    assert find_outliers(xy, period_s=period_s) == set(range(15, 40))


def test_opposite_reverse_curves_between_sparse_fixes_are_not_an_excursion(rng):
    track = build_track((2000, 0), (40, 40), (40, -40), (600, 0), (40, -40), (40, 40), (2000, 0))
    assert not find_outliers(simulate_ride(rng, track=track, speed=7, period_s=10), period_s=10)


def test_reverse_curves_in_a_fast_tunnel_are_not_an_excursion(rng):
    track = build_track((1000, 0), (150, 300), (150, -300), (1000, 0))
    chainage_m = simulate_chainage(0, 2300, 0, speed=10)
    is_outside = np.abs(chainage_m - 1150) > 150
    time_s = np.cumsum(np.where(is_outside, 1.0, 0.7))[is_outside]
    assert not find_outliers(add_errors(get_positions(track, chainage_m[is_outside]), rng), time_s=time_s)


def test_receiver_that_alternates_between_two_solutions_keeps_the_outer_one(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    expected = np.r_[30:50, 60:130, 132:140, 145:260, 265:330]
    xy[expected] += 60 + 150j
    assert find_outliers(xy) == set(expected.tolist())


def test_bursts_inside_a_long_jump_do_not_prevent_its_detection(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    xy[60:300] += 60j
    for start in (100, 150, 200, 250):
        xy[start : start + 4] += 50 * np.exp(1j * start / 80)
    assert find_outliers(xy) == set(range(60, 300))


def test_gross_outlier_does_not_reject_the_adjacent_segment(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    xy[100:] += 40j
    xy[250] += 2000j
    assert find_outliers(xy) == {250}


def test_unrelated_jumps_that_sum_to_zero_reject_nothing(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    for index, start in enumerate(range(60, 320, 50)):
        xy[start:] += 30 * np.exp(1j * np.pi * (index / 3 + 0.2))
    assert not find_outliers(xy)


def test_single_jump_between_two_long_parts_rejects_neither(rng):
    xy = simulate_ride(rng, noise_m=0.1)
    xy[100:] += 60j
    assert not find_outliers(xy)


def test_jump_after_dead_reckoning_does_not_reject_the_end_of_the_pass(rng):
    xy = simulate_ride(rng, noise_m=0.1)
    xy[100:-15] += 60j * np.linspace(0, 1, len(xy) - 115) ** 2
    quality = np.zeros(len(xy), np.uint8)
    quality[100:-15] = FixQuality.DEAD_RECKONING
    assert not find_outliers(xy, quality=quality)


def test_noisy_part_of_a_precise_pass_is_kept(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.02)
    xy[100:220] = add_errors(xy[100:220], rng, 4.0)
    assert len(find_outliers(xy)) < 15


def test_timestamp_jitter_is_not_a_jump(rng):
    chainage_m = np.arange(0, 4000, 30) + 12.0 * (rng.random(134) < 0.1)
    assert not find_outliers(add_errors(get_positions(MAIN_LINE, chainage_m), rng, 0.05))


def test_gaps_in_both_directions_without_times_are_not_an_excursion(rng):
    track = build_track((1000, 0), (150, 300), (150, -300), (500, 0))
    chainage_m = simulate_chainage(0, 1800, 0, speed=10)
    xy = add_errors(get_positions(track, chainage_m[np.abs(chainage_m - 1150) > 150]), rng, 0.05)
    assert not find_outliers(xy, period_s=None)


@pytest.mark.parametrize("index", [0, 100, -1])
def test_fix_on_the_other_side_of_the_earth_is_an_outlier(rng, index):
    survey_pass = create_pass(simulate_ride(rng))
    survey_pass.lat[index], survey_pass.lon[index] = -47.0, -172.0
    result = preprocess_passes(survey_pass)
    assert get_reversal_counts(result) == [0]
    assert find_fixes(result, FixStatus.OUTLIER) == {index % len(survey_pass)}


def test_cell_tower_positions_are_rejected_by_their_stated_accuracy(rng):
    xy = simulate_ride(rng)
    accuracy_m = rng.choice([10.0, 40.0, 200.0], len(xy))
    accuracy_m[80:90] = 1500
    assert find_outliers(xy, accuracy_m=accuracy_m) == set(range(80, 90))
    assert not find_outliers(xy, accuracy_m=np.full(len(xy), 9999.0))


def test_isolated_positions_are_rejected_despite_long_time_steps(rng):
    xy = simulate_ride(rng)
    xy[0] -= 2000
    xy[100] += 1500j
    intervals_s = np.ones(len(xy))
    intervals_s[[1, 100, 101]] = 100
    result = preprocess_fixes(xy, time_s=np.cumsum(intervals_s))
    assert find_fixes(result, FixStatus.OUTLIER) == {0, 100}
    assert get_reversal_counts(result) == [0]


def test_single_fix_between_two_tunnels_is_kept(rng):
    xy = simulate_ride(rng)
    rows = np.r_[:60, 90, 120 : len(xy)]
    assert not find_outliers(xy[rows], time_s=rows.astype(float))


def test_gaps_are_not_an_excursion_where_the_steps_are_smaller_than_the_noise(rng):
    chainage_m = simulate_chainage(0, 900, 0, speed=1)
    xy = add_errors(get_positions(MAIN_LINE, chainage_m[np.abs(chainage_m - 750) > 60]), rng, 2.0)
    assert not find_outliers(xy, period_s=None)


def test_short_outlier_segment_does_not_increase_the_closure_tolerance(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    xy[100:] += 1j * np.repeat([1000, 360, 200], [2, 148, len(xy) - 250])
    assert find_outliers(xy) <= {100, 101}


def test_distant_jumps_that_cancel_only_approximately_reject_nothing(rng):
    xy = simulate_ride(rng, speed=10, noise_m=0.1)
    xy[50:] += 1j * np.repeat([100, 24.5], [300, len(xy) - 350])
    assert not find_outliers(xy)


def test_long_excursion_along_a_straight_is_marked(rng):
    xy = add_errors(10 * np.arange(400) + 0j, rng, 0.1)
    xy[100:200] += 1000
    assert find_outliers(xy) == set(range(100, 200))


def test_feasible_lateral_steps_of_a_tram_are_not_an_excursion(rng):
    steps = np.full(80, 70 + 0j)
    steps[[30, 36]] = 45 + 45j, 45 - 45j
    steps[[50, 53]] = 60 + 35j, 60 - 35j
    assert not find_outliers(add_errors(np.cumsum(steps), rng, 0.1), period_s=10)
