"""Faults that real receivers have. Each test fails if one part of the error model is removed."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import trackfit_gui as tf
from tests.fitting.ground_truth import (
    BEND,
    compute_coverage,
    compute_errors_m,
    compute_lateral_shifts_m,
    fit_section,
    move_pin,
    sample_sigmas_m,
    shift_passes,
)
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey


def shift_laterally(simulation, compute_offset_m):
    """Return the survey with each pass moved to the right by `compute_offset_m(pass_index, chainage_m)`."""
    return shift_passes(
        simulation,
        lambda index, chainage_m: compute_lateral_shifts_m(
            simulation.track, chainage_m, compute_offset_m(index, chainage_m)
        ),
    )


def select_forward_passes(survey):
    return tf.Survey(survey.passes[::2])


def simulate_smooth_drift_m(rng, fix_count, width_fix_count, scale_m):
    return scale_m * gaussian_filter1d(rng.normal(size=fix_count), width_fix_count)


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_persistent_steps_do_not_move_line(seed):
    simulation = simulate_survey(BEND, noise_m=0.05, spacing_m=20, seed=seed)
    step_chainages_m = np.random.default_rng(seed).uniform(300, 1900, 3)
    survey = shift_laterally(simulation, lambda index, chainage_m: 1.0 * (chainage_m > step_chainages_m[index]))
    assert compute_errors_m(fit_section(survey, simulation.pins), simulation.track).max() < 0.2


@pytest.mark.parametrize(("time_constant_s", "seed"), [(6, 1), (30, 0)])
def test_cold_starts_that_decay_at_other_rates_do_not_move_line(time_constant_s, seed):
    simulation = simulate_survey(BEND, noise_m=0.01, pass_count=7, spacing_m=10, seed=seed)
    rng, amplitudes_m = np.random.default_rng(seed), {0: 5.0, 2: 7.5}

    def compute_offset_m(index, chainage_m):
        cold_start_m = amplitudes_m.get(index, 0) * np.exp(-np.arange(len(chainage_m)) / time_constant_s)
        return simulate_smooth_drift_m(rng, len(chainage_m), 6, 0.3) + cold_start_m

    section = fit_section(select_forward_passes(shift_laterally(simulation, compute_offset_m)), simulation.pins)
    assert compute_errors_m(section, simulation.track).max() < 0.5


@pytest.mark.parametrize("amplitudes_m", [(5.5, 7, 8.5), (6.3, 7, 7.5)])
def test_similar_cold_starts_do_not_fail_pin(amplitudes_m):
    simulation = simulate_survey(BEND, noise_m=0.2, spacing_m=20, pass_count=5)
    survey = shift_laterally(
        simulation, lambda index, chainage_m: amplitudes_m[index // 2] * np.exp(-np.arange(len(chainage_m)) / 15)
    )
    track_map = tf.fit(select_forward_passes(survey), simulation.pins, extent="all")
    assert [result.has_failed for result in track_map.misclosures] == [False, False]


def test_band_of_single_pass_covers_recovery_from_jump():
    simulation = simulate_survey(BEND, noise_m=0.1, spacing_m=10, pass_count=1)

    def compute_offset_m(_, chainage_m):
        return np.select([chainage_m < 1400, chainage_m < 1600], [0, 90], 4 * np.exp((1600 - chainage_m) / 150))

    section = fit_section(shift_laterally(simulation, compute_offset_m), simulation.pins)
    assert np.all(compute_errors_m(section, simulation.track) < 4 * sample_sigmas_m(section) + 0.04)


def test_pass_is_down_weighted_during_an_excursion():
    simulation, rng = simulate_survey(BEND, noise_m=0.01, spacing_m=10), np.random.default_rng(0)

    def compute_offset_m(index, chainage_m):
        excursion_m = (index == 0) * 1.5 * np.exp(-(((chainage_m - 1700) / 150) ** 2))
        return simulate_smooth_drift_m(rng, len(chainage_m), 6, 0.3) + excursion_m

    survey = shift_laterally(simulation, compute_offset_m)
    section = fit_section(survey, simulation.pins, method="mpmopt", setting_error_m=0.02)
    assert compute_errors_m(section, simulation.track).max() < 0.15


def test_phone_with_strong_filter_does_not_outweigh_others():
    simulation = simulate_survey(length_m=6000, noise_m=0.01, pass_count=6, spacing_m=20, seed=1)
    rng = np.random.default_rng(1)
    survey = shift_laterally(
        simulation,
        lambda index, chainage_m: simulate_smooth_drift_m(rng, len(chainage_m), *(2, 4) if index else (15, 20)),
    )
    passes = (replace(survey_pass, accuracy_m=np.full(len(survey_pass), 10.0)) for survey_pass in survey.passes)
    assert compute_errors_m(fit_section(tf.Survey(tuple(passes)), simulation.pins), simulation.track).mean() < 0.8


def test_band_covers_curve_too_slight_to_be_selected():
    design = make_straight(500) + make_curve(1500, 400, 100) + make_straight(300)
    design += make_curve(-30_000, 150, 30) + make_straight(600)
    simulation = simulate_survey(design, noise_m=0.5, spacing_m=20, seed=1)
    assert compute_coverage(fit_section(simulation.survey, simulation.pins), simulation.track) > 0.9


def test_blunder_test_allows_for_track_irregularity():
    simulation = simulate_survey(BEND, noise_m=0.005, pass_count=4)
    pins = [move_pin(simulation, f"K{chainage_m}", chainage_m, 0) for chainage_m in range(0, 2201, 200)]
    assert min(result.min_detectable_m for result in tf.fit(simulation.survey, pins).misclosures) > 0.15


@pytest.mark.parametrize("seed", [0, 1])
def test_irregular_track_keeps_its_design(seed):
    design = make_straight(500) + make_curve(400, 300, 60) + make_straight(40) + make_curve(-700, 200, 50)
    simulation = simulate_survey(design + make_straight(400), noise_m=0.005, pass_count=6, seed=seed)
    irregularity_m = simulate_smooth_drift_m(np.random.default_rng(seed), 2000, 8, 0.05)  # one value per metre
    survey = shift_laterally(simulation, lambda _, chainage_m: irregularity_m[chainage_m.astype(int)])
    fit = fit_section(survey, simulation.pins).fit
    assert (fit.freeform, len(fit.elements) < 30) == ((), True)
    radii_m = [
        1 / element.start_curvature_per_m
        for element in fit.elements
        if element.kind == "arc" and element.length_m > 150
    ]
    assert [radius_m for radius_m in radii_m if abs(radius_m) < 5000] == pytest.approx([400, -700], rel=0.005)


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_tight_curve_of_single_pass_is_not_taken_for_receiver_error(method):
    design = make_straight(124) + make_curve(-51, 42, 8) + make_straight(189)
    simulation = simulate_survey(design, noise_m=1.0, spacing_m=5, pass_count=1)
    assert (
        compute_errors_m(fit_section(simulation.survey, simulation.pins, method=method), simulation.track).max() < 2.5
    )


def test_burst_of_multipath_beside_a_gap_makes_no_loop():
    simulation = simulate_survey(make_straight(2000), noise_m=1.0, spacing_m=3, pass_count=6, gaps=[(900, 1100)])
    survey = shift_laterally(
        simulation, lambda index, chainage_m: -27.0 * (index == 0) * (np.abs(chainage_m - 1100) < 12)
    )
    assert compute_errors_m(fit_section(survey, simulation.pins), simulation.track).max() < 1


def test_slewed_track_makes_no_loop():
    simulation = simulate_survey(
        make_straight(4000), noise_m=0.5, drift_m=0.1, bias_m=0.2, spacing_m=20, pass_count=11, seed=8
    )

    def compute_offset_m(index, chainage_m):
        return 2.3 * (index >= 6) * np.clip(np.minimum(chainage_m - 2700, 3300 - chainage_m) / 100, 0, 1)

    survey = select_forward_passes(shift_laterally(simulation, compute_offset_m))
    assert len(tf.fit(survey, simulation.pins, method="mpmopt").sections) == 1
