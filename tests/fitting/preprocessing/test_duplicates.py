from dataclasses import replace

import numpy as np
import pytest

from tests.fitting.preprocessing.simulated_passes import (
    MAIN_LINE,
    add_errors,
    create_pass,
    find_fixes,
    get_positions,
    preprocess_passes,
    simulate_chainage,
    simulate_ride,
)
from trackfit_gui.model import FixStatus, Pass


def copy_pass(original, rows=slice(None), *, decimals=9, has_times=True, name="copy"):
    return Pass(
        name=name,
        lat=original.lat[rows].round(decimals),
        lon=original.lon[rows].round(decimals),
        time_s=original.time_s[rows] * (1 if has_times else np.nan),
    )


def get_duplicate_fractions(*passes):
    return [np.mean(status == FixStatus.DUPLICATE) for status in preprocess_passes(*passes).status]


@pytest.fixture
def original(rng):
    return create_pass(simulate_ride(rng), name="original")


@pytest.mark.parametrize("rows", [slice(None), slice(40, 120), slice(1, None, 3), slice(None, None, -2)])
@pytest.mark.parametrize(("decimals", "has_times"), [(9, False), (7, False), (6, False), (5, False), (4, True)])
def test_copy_is_marked_and_the_most_complete_pass_is_kept(rng, original, rows, decimals, has_times):
    copy = copy_pass(original, rows, decimals=decimals, has_times=has_times)
    result = preprocess_passes(copy, create_pass(simulate_ride(rng), name="other", period_s=None), original)
    assert (result.status[0] == FixStatus.DUPLICATE).all()
    assert [trip.pass_index for trip in result.trips] == [1, 2]
    (warning,) = result.warnings
    assert warning.startswith("Pass copy is the same recording as pass original")


def test_copy_in_nmea_minutes_is_marked(original):
    copy = Pass(name="copy", lat=(original.lat * 60).round(4) / 60, lon=(original.lon * 60).round(4) / 60)
    assert get_duplicate_fractions(copy, original) == [1, 0]


def test_precise_copy_is_kept_rather_than_a_longer_coarse_one(original):
    coarse, precise = copy_pass(original, decimals=4), copy_pass(original, slice(None, None, 2), name="precise")
    assert get_duplicate_fractions(coarse, precise) == pytest.approx([1, 0], abs=0.03)


def test_only_the_overlap_of_two_trimmed_copies_is_marked(original):
    result = preprocess_passes(copy_pass(original, slice(160)), copy_pass(original, slice(110, None), name="end"))
    assert not find_fixes(result, FixStatus.DUPLICATE, 0)
    assert find_fixes(result, FixStatus.DUPLICATE, 1) == set(range(50))


def test_differently_downsampled_copies_are_detected(original):
    copies = copy_pass(original, slice(None, None, 2)), copy_pass(original, slice(1, None, 3), name="third")
    assert get_duplicate_fractions(*copies) == pytest.approx([0, 1], abs=0.05)


def test_copy_is_used_where_the_original_is_excluded(original):
    copy = copy_pass(original, slice(0, 100))
    assert get_duplicate_fractions(replace(original, excluded=np.ones(len(original), bool)), copy) == [0, 0]
    assert get_duplicate_fractions(replace(original, excluded=np.arange(len(original)) < 50), copy) == [0, 0.5]


def test_two_receivers_on_one_train_are_not_duplicates(rng):
    xy = get_positions(MAIN_LINE, simulate_chainage(0, 4000))
    assert not any(get_duplicate_fractions(*(create_pass(add_errors(xy, rng, 0.02)) for _ in range(4))))


@pytest.mark.parametrize("decimals", [4, 5])
def test_dense_pass_does_not_match_an_independent_rounded_one(rng, decimals):
    dense = create_pass(simulate_ride(rng, speed=4, period_s=0.1, noise_m=0.01), period_s=None)
    rounded = create_pass(simulate_ride(rng, noise_m=0.01), period_s=None, decimals=decimals)
    assert get_duplicate_fractions(dense, rounded) == [0, 0]


@pytest.mark.parametrize("decimals", [5, 9])
def test_copies_are_found_among_many_passes(decimals):
    rng = np.random.default_rng(0)
    passes = [
        create_pass(
            add_errors(get_positions(MAIN_LINE, np.cumsum(rng.uniform(30, 50, 90))), rng),
            name=f"pass {index}",
            period_s=None,
            decimals=decimals,
        )
        for index in range(300)
    ]
    passes += [copy_pass(passes[index], slice(5, None, 2), name=f"copy {index}") for index in range(0, 300, 30)]
    assert get_duplicate_fractions(*passes) == [0] * 300 + [1] * 10


def test_equal_times_identify_a_rounded_copy_of_a_dense_pass(rng):
    dense = create_pass(simulate_ride(rng, speed=4, period_s=0.2, noise_m=0.01), period_s=0.2)
    assert get_duplicate_fractions(dense, copy_pass(dense, slice(None, None, 10), decimals=5)) == [0, 1]


def test_copy_with_times_is_kept_rather_than_one_without(original):
    assert get_duplicate_fractions(copy_pass(original, has_times=False), original) == [1, 0]


def test_rounded_passes_that_differ_by_one_step_are_not_duplicates(rng):
    rounded = create_pass(simulate_ride(rng), decimals=5)
    lat = (rounded.lat + 1e-5 * rng.choice([-1, 0, 0, 0, 0, 1], len(rounded))).round(5)
    assert get_duplicate_fractions(rounded, replace(rounded, lat=lat)) == [0, 0]


def test_position_that_two_receivers_both_repeat_is_not_a_duplicate(rng):
    repeated = np.full(200, MAIN_LINE[0])
    passes = [create_pass(np.append(repeated, simulate_ride(rng, 20, 4000))) for _ in range(2)]
    assert get_duplicate_fractions(*passes) == [0, 0]
