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
    replace_pass_fields,
    sample_sigmas_m,
    shift_passes,
)
from trackfit_gui.model import FixQuality, FixStatus
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey


@pytest.mark.parametrize("method", ["cs", "mpmopt", "dcopt", "allopt"])
def test_pins_reveal_common_offset(method):
    simulation = simulate_survey(BEND, noise_m=0.03)
    survey = shift_passes(simulation, lambda pass_index, _: np.array([1.2 + 0.3 * pass_index, -1.5]))
    section = fit_section(survey, simulation.pins, method=method)
    assert compute_errors_m(section, simulation.track).mean() < 0.05
    assert [pass_fit.east_m for pass_fit in section.fit.passes] == pytest.approx([1.2, 1.5, 1.8], abs=0.1)
    assert [pass_fit.north_m for pass_fit in section.fit.passes] == pytest.approx([-1.5] * 3, abs=0.1)


def test_raw_fit_keeps_common_offset():
    simulation = simulate_survey(BEND, noise_m=0.03)
    section = fit_section(shift_passes(simulation, lambda *_: np.array([0, -1.5])), simulation.pins, raw=True)
    assert np.median(compute_errors_m(section, simulation.track)) > 0.7


def test_unbiased_passes_rarely_get_offset():
    offsets_m = []
    for seed in range(5):
        simulation = simulate_survey(BEND, noise_m=1.0, seed=seed)
        pass_fits = fit_section(simulation.survey, simulation.pins).fit.passes
        offsets_m.append(max(np.hypot(pass_fit.east_m, pass_fit.north_m) for pass_fit in pass_fits))
    assert np.median(offsets_m) < 0.01
    assert max(offsets_m) < 0.3  # three standard errors of a pass's mean


def test_precise_pass_outweighs_noisy_passes():
    precise = simulate_survey(BEND, pass_count=1, noise_m=0.02)
    noisy = simulate_survey(BEND, pass_count=4, noise_m=2.0, drift_m=1.0)
    section = fit_section(tf.Survey(precise.survey.passes + noisy.survey.passes[1:]), precise.pins)
    assert compute_errors_m(section, precise.track).mean() < 0.03
    assert [pass_fit.scatter_m for pass_fit in section.fit.passes] == pytest.approx([0.02, 2, 2, 2], rel=0.5)


def test_drift_adds_no_elements():
    simulation = simulate_survey(BEND, noise_m=0.1, drift_m=1.0, pass_count=4)
    section = fit_section(simulation.survey, simulation.pins)
    assert len(section.fit.elements) == 5
    assert compute_coverage(section, simulation.track) > 0.8


def test_multipath_and_halts_do_not_move_line():
    simulation = simulate_survey(BEND, outlier_fraction=0.1, halt_count=2)
    track_map = tf.fit(simulation.survey, simulation.pins)
    assert compute_errors_m(track_map.sections[0], simulation.track).max() < 0.3
    assert {FixStatus.HALT, FixStatus.OUTLIER} <= set(np.concatenate([usage.status for usage in track_map.uses]))


def test_heavy_tails_down_weight_errors_that_are_too_small_for_preprocessing():
    simulation = simulate_survey(BEND, noise_m=0.02, pass_count=2)

    def compute_shift_m(pass_index, chainage_m):
        is_biased = (pass_index == 0) & (np.arange(len(chainage_m)) % 25 == 0)
        return compute_lateral_shifts_m(simulation.track, chainage_m, 0.6 * is_biased)

    section = fit_section(shift_passes(simulation, compute_shift_m), simulation.pins)
    assert compute_errors_m(section, simulation.track).max() < 0.012
    assert section.fit.passes[0].scatter_m < 0.04


def test_pass_on_adjacent_track_is_left_out_there():
    simulation = simulate_survey(BEND, noise_m=0.2, pass_count=4)

    def compute_shift_m(pass_index, chainage_m):
        offset_m = (pass_index == 0) * np.interp(chainage_m, [500, 570], [4, 0])
        return compute_lateral_shifts_m(simulation.track, chainage_m, offset_m)

    track_map = tf.fit(shift_passes(simulation, compute_shift_m), simulation.pins)
    assert max(compute_errors_m(section, simulation.track).max() for section in track_map.sections) < 0.15
    assert np.mean(track_map.uses[0].status[simulation.chainage_m[0] < 480] == FixStatus.USED) < 0.05


@pytest.mark.parametrize("pass_indices", [(0, 2, 4), (1, 3, 5), (0, 1, 2)])
def test_dead_reckoning_drift_is_not_followed(pass_indices):
    design = make_straight(500) + make_curve(900, 300, 80) + make_straight(1500)
    simulation = simulate_survey(design, noise_m=0.03, pass_count=6)
    tunnel_m, bias_per_m = (1200, 2000), [4e-5, -9e-5, -1e-5, 2e-5, 1.2e-4, 6e-5]

    def compute_shift_m(pass_index, chainage_m):
        is_inside = (tunnel_m[0] < chainage_m) & (chainage_m < tunnel_m[1])
        offset_m = is_inside * bias_per_m[pass_index] * (chainage_m - tunnel_m[pass_index % 2]) ** 2 / 2
        return compute_lateral_shifts_m(simulation.track, chainage_m, offset_m)

    passes = [
        replace(
            survey_pass,
            quality=np.where(np.abs(chainage_m - 1600) < 400, FixQuality.DEAD_RECKONING, FixQuality.RTK_FIXED),
        )
        for survey_pass, chainage_m in zip(
            shift_passes(simulation, compute_shift_m).passes, simulation.chainage_m, strict=True
        )
    ]
    section = fit_section(tf.Survey(tuple(passes[index] for index in pass_indices)), simulation.pins)
    assert compute_errors_m(section, simulation.track).max() < 0.6
    (gap,) = section.fit.gaps
    assert (gap.start_m, gap.end_m) == pytest.approx(tunnel_m, abs=20)


def test_false_quality_flags_do_not_set_weights():
    precise, noisy = simulate_survey(BEND, pass_count=2, noise_m=0.05), simulate_survey(BEND, pass_count=3, noise_m=3.0)
    single = [
        replace(survey_pass, quality=np.full(len(survey_pass), FixQuality.SINGLE))
        for survey_pass in precise.survey.passes
    ]
    false_rtk = replace(noisy.survey.passes[2], quality=np.full(len(noisy.survey.passes[2]), FixQuality.RTK_FIXED))
    assert compute_errors_m(fit_section(tf.Survey((*single, false_rtk)), precise.pins), precise.track).mean() < 0.02


def test_more_passes_lower_error_and_sigma():
    simulation = simulate_survey(BEND, pass_count=40, noise_m=1.0, bias_m=1.0, drift_m=0.3)
    many, few = (fit_section(tf.Survey(simulation.survey.passes[:count]), simulation.pins) for count in (40, 3))
    assert compute_errors_m(many, simulation.track).mean() < min(0.08, compute_errors_m(few, simulation.track).mean())
    assert sample_sigmas_m(many).mean() < 0.5 * sample_sigmas_m(few).mean()


def test_cold_starts_at_pin_are_not_taken_for_offset():
    simulation = simulate_survey(BEND, noise_m=0.1, spacing_m=20, pass_count=5)
    amplitudes_m = {0: [3, 9], 2: [-2, 1], 4: [5, 7]}

    def compute_shift_m(pass_index, chainage_m):
        return np.outer(np.exp(-np.arange(len(chainage_m)) / 15), amplitudes_m.get(pass_index, [0, 0]))

    section = fit_section(tf.Survey(shift_passes(simulation, compute_shift_m).passes[::2]), simulation.pins)
    assert compute_errors_m(section, simulation.track).mean() < 0.1


def test_mounting_offset_changes_side_with_direction():
    simulation = simulate_survey(BEND, noise_m=0.02, pass_count=2)
    survey = shift_passes(
        simulation,
        lambda index, chainage_m: compute_lateral_shifts_m(simulation.track, chainage_m, 0.8 * (-1) ** index),
    )
    section = fit_section(replace_pass_fields(survey, antenna=tf.Antenna(offset_m=0.8)), simulation.pins)
    assert compute_errors_m(section, simulation.track).max() < 0.02
    assert all(np.hypot(pass_fit.east_m, pass_fit.north_m) < 0.02 for pass_fit in section.fit.passes)


def test_overhanging_antenna_is_corrected_on_tight_curve():
    simulation = simulate_survey(
        make_straight(200) + make_curve(50, 60, 30) + make_straight(200), noise_m=0.01, spacing_m=2
    )

    def compute_shift_m(_, chainage_m):
        curvature_per_m = np.interp(chainage_m, [200, 230, 290, 320], [0, 1 / 50, 1 / 50, 0])
        return compute_lateral_shifts_m(simulation.track, chainage_m, -curvature_per_m * (7**2 - 4**2) / 2)

    survey, antenna = shift_passes(simulation, compute_shift_m), tf.Antenna(along_m=7, bogie_spacing_m=8)
    corrected = fit_section(replace_pass_fields(survey, antenna=antenna), simulation.pins)
    assert compute_errors_m(corrected, simulation.track).max() < 0.05
    assert compute_errors_m(fit_section(survey, simulation.pins), simulation.track).max() > 0.25


def simulate_canted_curve(**options):
    """Return a simulation, its survey from an antenna 4 m above 150 mm of cant, and the table of cant."""
    simulation, rows_m, cant_mm = (
        simulate_survey(BEND, noise_m=0.02, **options),
        [600, 700, 1300, 1400],
        [0, 150, 150, 0],
    )

    def compute_shift_m(_, chainage_m):
        return compute_lateral_shifts_m(simulation.track, chainage_m, 4 * np.interp(chainage_m, rows_m, cant_mm) / 1500)

    cant = [tf.Cant(section="P1-P2", chainage_m=row_m, cant_mm=mm) for row_m, mm in zip(rows_m, cant_mm, strict=True)]
    return simulation, shift_passes(simulation, compute_shift_m), cant


def test_lean_is_corrected_with_cant_table():
    simulation, survey, cant = simulate_canted_curve()
    section = fit_section(replace_pass_fields(survey, antenna=tf.Antenna(height_m=4)), simulation.pins, cant=cant)
    assert compute_errors_m(section, simulation.track).max() < 0.03
    assert sample_sigmas_m(section).max() < 0.03


@pytest.mark.parametrize(("height_m", "spacing_m"), [(4, 8), (0, 25), (0, 5)])
def test_band_covers_lean_without_cant_table(height_m, spacing_m):
    simulation, survey, _ = simulate_canted_curve(spacing_m=spacing_m)
    section = fit_section(replace_pass_fields(survey, antenna=tf.Antenna(height_m=height_m)), simulation.pins)
    assert 0.3 < compute_errors_m(section, simulation.track)[136] < 1.96 * sample_sigmas_m(section)[136]


def test_cant_for_unknown_section_is_refused():
    simulation = simulate_survey(BEND)
    with pytest.raises(tf.TrackFitError, match=r"section A-B.*P1-P2"):
        tf.fit(simulation.survey, simulation.pins, cant=[tf.Cant(section="A-B", chainage_m=0, cant_mm=0)])


def smooth_errors(simulation):
    """Return the survey as receivers that filter their output would have logged it."""

    def compute_shift_m(pass_index, chainage_m):
        survey_pass, track = simulation.survey.passes[pass_index], simulation.track
        error_m = track.plane.to_xy(lat=survey_pass.lat, lon=survey_pass.lon) - track.interpolate_xy(chainage_m)
        return gaussian_filter1d(error_m, 2, axis=0) - error_m

    return shift_passes(simulation, compute_shift_m)


@pytest.mark.parametrize("pass_count", [1, 2])
def test_band_covers_smoothed_drift(pass_count):
    coverage = []
    for seed in range(4):
        simulation = simulate_survey(
            BEND, pass_count=pass_count, noise_m=0.5, drift_m=0.7, bias_m=0.5, spacing_m=15, seed=seed
        )
        coverage.append(compute_coverage(fit_section(smooth_errors(simulation), simulation.pins), simulation.track))
    assert np.mean(coverage) > 0.8


def test_band_covers_error_that_agreeing_passes_state():
    simulation = simulate_survey(BEND, noise_m=0.01)

    def compute_shift_m(_, chainage_m):
        return compute_lateral_shifts_m(simulation.track, chainage_m, np.sin(np.pi * chainage_m / 2200))

    passes = [
        replace(survey_pass, accuracy_m=np.full(len(survey_pass), 10.0))
        for survey_pass in shift_passes(simulation, compute_shift_m).passes
    ]
    assert compute_coverage(fit_section(tf.Survey(tuple(passes)), simulation.pins), simulation.track) > 0.95


def test_rounded_coordinates_count_as_noise():
    simulation = simulate_survey(BEND, noise_m=0.02, spacing_m=1, pass_count=2)
    passes = [
        replace(survey_pass, lat=survey_pass.lat.round(5), lon=survey_pass.lon.round(5))
        for survey_pass in simulation.survey.passes
    ]
    section = fit_section(tf.Survey(tuple(passes)), simulation.pins)
    assert np.mean(section.fit.matches.status == FixStatus.OUTLIER) < 0.002
    errors_m = compute_errors_m(section, simulation.track)
    assert errors_m.mean() < 0.02
    assert errors_m.max() < 0.2  # at the apex of the curve, every pass has the same rounding error of up to 0.55 m
    assert compute_coverage(section, simulation.track) > 0.9


@pytest.mark.parametrize("azimuth_deg", [0.03, 89.9, 90.0])
def test_band_covers_rounding_along_a_meridian_or_parallel(azimuth_deg):
    simulation = simulate_survey(make_straight(1500), noise_m=0.02, azimuth_deg=azimuth_deg)
    passes = [
        replace(survey_pass, lat=survey_pass.lat.round(5), lon=survey_pass.lon.round(5))
        for survey_pass in simulation.survey.passes
    ]
    assert compute_coverage(fit_section(tf.Survey(tuple(passes)), simulation.pins), simulation.track) > 0.85


def test_dense_pass_with_very_large_errors_gives_finite_band():
    simulation = simulate_survey(length_m=20_000, pass_count=1, spacing_m=5, noise_m=10.0, drift_m=8.0)
    track_map = tf.fit(simulation.survey, simulation.pins)
    assert all(np.isfinite(section.fit.line.sigma_m).all() for section in track_map.sections)
    assert compute_coverage(track_map.sections[0], simulation.track) > 0.8


def test_smooth_dead_reckoning_does_not_narrow_band():
    simulation = simulate_survey(make_straight(500) + make_curve(900, 1200, 80), noise_m=0.003)
    passes = [
        replace(survey_pass, quality=np.where(chainage_m > 800, FixQuality.DEAD_RECKONING, FixQuality.RTK_FIXED))
        for survey_pass, chainage_m in zip(simulation.survey.passes, simulation.chainage_m, strict=True)
    ]
    assert fit_section(tf.Survey(tuple(passes)), simulation.pins).fit.line.sigma_m.max() > 0.4
