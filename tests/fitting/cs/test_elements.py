from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import trackfit_gui as tf
from tests.fitting.ground_truth import compute_errors_m, replace_pass_fields, sample_sigmas_m
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey

S_CURVE = (
    make_straight(600)
    + make_curve(800, 400, 120)
    + make_straight(500)
    + make_curve(-1200, 500, 100)
    + make_straight(600)
)


def fit_section(simulation, **settings):
    (section,) = tf.fit(simulation.survey, simulation.pins, **settings).sections
    return section


def test_straight_gives_one_element_and_two_vertices():
    section = fit_section(simulate_survey(make_straight(2000)))
    assert [element.kind for element in section.fit.elements] == ["straight"]
    assert len(section.vertices) == 2


def test_fitted_elements_match_simulated_elements():
    simulation = simulate_survey(S_CURVE, noise_m=0.03)
    actual, expected = fit_section(simulation).fit.elements, simulation.track.elements
    assert [element.kind for element in actual] == [element.kind for element in expected]
    assert [element.radius_m for element in actual if element.radius_m] == pytest.approx([800, -1200], rel=0.002)
    assert [element.start_m for element in actual] == pytest.approx([element.start_m for element in expected], abs=5)


def test_elements_are_contiguous_and_cover_section():
    section = fit_section(simulate_survey(length_m=30_000, seed=3))
    starts_m = [element.start_m for element in section.fit.elements]
    ends_m = [element.start_m + element.length_m for element in section.fit.elements]
    assert [0, *ends_m] == pytest.approx([*starts_m, section.fit.line.length_m])


def test_error_is_below_noise_and_sigma_is_calibrated():
    simulations = [simulate_survey(length_m=8000, noise_m=1.0, seed=seed) for seed in range(5)]
    sections = [fit_section(simulation) for simulation in simulations]
    error_m = np.concatenate(
        [compute_errors_m(section, simulation.track) for section, simulation in zip(sections, simulations, strict=True)]
    )
    sigma_m = np.concatenate([sample_sigmas_m(section) for section in sections])
    assert error_m.mean() < 0.09
    assert np.mean(error_m <= 1.96 * sigma_m + 0.001) > 0.88
    assert sigma_m.mean() < 2 * error_m.mean()


def test_gap_in_arc_is_interpolated_and_reported_with_larger_sigma():
    simulation = simulate_survey(
        make_straight(500) + make_curve(900, 900, 100) + make_straight(500), gaps=[(850, 1250)]
    )
    section = fit_section(simulation)
    (gap,) = section.fit.gaps
    assert (gap.start_m, gap.end_m) == pytest.approx((850, 1250), abs=15)
    assert compute_errors_m(section, simulation.track).max() < 0.35
    assert sample_sigmas_m(section)[150] > 2 * np.median(sample_sigmas_m(section))


def test_freeform_track_is_followed_by_short_clothoids():
    curvature_per_m = np.random.default_rng(1).normal(size=81) / 300
    design = tuple((25.0, start, end) for start, end in pairwise(curvature_per_m))
    simulation = simulate_survey(design, spacing_m=3, pass_count=4, noise_m=0.1)
    section = fit_section(simulation)
    assert compute_errors_m(section, simulation.track).mean() < 0.025
    assert sum(interval.end_m - interval.start_m for interval in section.fit.freeform) > 1000


@pytest.mark.parametrize("noise_m", [0.02, 0.5])
def test_fit_recovers_small_tram_radii(noise_m):
    design = (
        make_straight(150)
        + make_curve(20, 22, 9)
        + make_straight(120)
        + make_curve(-25, 30, 10)
        + make_straight(60)
        + make_curve(40, 20, 12)
    )
    simulation = simulate_survey(design + make_straight(150), spacing_m=2, noise_m=noise_m)
    section = fit_section(simulation)
    assert compute_errors_m(section, simulation.track).max() < 0.03 + 0.7 * noise_m
    radii_m = [element.radius_m for element in section.fit.elements if element.radius_m]
    assert radii_m == pytest.approx([20, -25, 40], rel=0.01 + 0.2 * noise_m)


def test_fit_accepts_single_pass_without_timestamps():
    simulation = simulate_survey(S_CURVE, pass_count=1)
    section = fit_section(replace(simulation, survey=replace_pass_fields(simulation.survey, time_s=np.empty(0))))
    assert compute_errors_m(section, simulation.track).mean() < 0.12


def test_fit_is_invariant_to_pass_direction():
    simulation = simulate_survey(S_CURVE)
    first_pass, *other_passes = simulation.survey.passes
    reversed_pass = replace(first_pass, lat=first_pass.lat[::-1], lon=first_pass.lon[::-1])
    expected_line = fit_section(simulation).fit.line
    track_map = tf.fit(tf.Survey((reversed_pass, *other_passes)), simulation.pins, tolerance_m=0.002)
    assert np.abs(track_map.locate(lat=expected_line.lat, lon=expected_line.lon).offset_m).max() < 0.02


@pytest.mark.parametrize("origin", [Plane(lat=-16.8, lon=179.99), Plane(lat=89.995, lon=30.0)])
def test_fit_is_accurate_at_antimeridian_and_pole(origin):
    simulation = simulate_survey(S_CURVE, origin=origin, noise_m=0.1)
    assert compute_errors_m(fit_section(simulation), simulation.track).max() < 0.06


@pytest.mark.parametrize("length_m", [12, 30, 100])
@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_short_straight_section_is_fitted_accurately(length_m, method):
    simulation = simulate_survey(make_straight(length_m), overrun_m=200)
    assert compute_errors_m(fit_section(simulation, method=method), simulation.track).max() < 0.5


def test_compaction_does_not_shift_straight():
    simulation = simulate_survey(S_CURVE, noise_m=0.02)
    track_map = tf.fit(simulation.survey, simulation.pins)
    lat, lon, _ = track_map.sections[0].fit.line.interpolate_positions(np.linspace(1300, 1700, 9))
    assert np.abs(track_map.locate(lat=lat, lon=lon).offset_m).max() < 0.03


@pytest.mark.parametrize("seed", range(3))
def test_curve_hidden_in_gap_is_kept_as_one_arc(seed):
    design = make_straight(1500) + make_curve(1000, 600, 80) + make_straight(1800)
    simulation = simulate_survey(design, gaps=[(1450, 2310)], spacing_m=20, noise_m=0.3, drift_m=0.2, seed=seed)
    elements = fit_section(simulation).fit.elements
    assert len(elements) == 5
    assert 800 < 1 / elements[2].start_curvature_per_m < 1300
