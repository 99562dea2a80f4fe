from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import trackfit_gui as tf
from tests.fitting.ground_truth import compute_errors_m
from trackfit_gui.fitting import polyline_methods
from trackfit_gui.fitting.cs import reconstruction, structure
from trackfit_gui.geometry.ellipsoid import get_geod
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import HeightDatum, Method, StopReason
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey

LINE = (
    make_straight(500)
    + make_curve(700, 600, 100)
    + make_straight(500)
    + make_curve(-900, 400, 100)
    + make_straight(600)
)


def measure_setting_out_error_m(section):
    """Integrate the elements of `section` on the ellipsoid, and return the misclosure at its end, in metres."""
    line, geod = section.fit.line, get_geod()
    lat, lon, first = line.lat[0], line.lon[0], section.fit.elements[0]
    azimuth_deg = line.interpolate_positions(0)[2][0] - np.degrees(first.start_curvature_per_m * line.chainage_m[1] / 2)
    for element in section.fit.elements:
        step_count = int(element.length_m) + 1
        step_m = element.length_m / step_count
        curvatures_per_m = np.linspace(element.start_curvature_per_m, element.end_curvature_per_m, 2 * step_count + 1)[
            1::2
        ]
        for half_turn_deg in np.degrees(curvatures_per_m * step_m / 2):
            lon, lat, azimuth_deg = geod.fwd(lon, lat, azimuth_deg + half_turn_deg, step_m, return_back_azimuth=False)
            azimuth_deg += half_turn_deg
    return geod.inv(lon, lat, line.lon[-1], line.lat[-1])[2]


@pytest.mark.parametrize("method", Method)
def test_sections_start_and_end_on_exact_pins(method):
    simulation = simulate_survey(LINE, pin_count=4, bias_m=0.7)
    track_map = tf.fit(simulation.survey, simulation.pins, method=method)
    assert [section.name for section in track_map.sections] == ["P1-P2", "P2-P3", "P3-P4"]
    for section, (start, end) in zip(track_map.sections, pairwise(simulation.pins), strict=True):
        assert section.vertices.lat[[0, -1]] == pytest.approx([start.lat, end.lat], abs=1e-9)
        assert section.vertices.lon[[0, -1]] == pytest.approx([start.lon, end.lon], abs=1e-9)


def test_elements_run_through_pins():
    simulation = simulate_survey(LINE, pin_count=6, noise_m=1.0)
    for before, after in pairwise(section.fit for section in tf.fit(simulation.survey, simulation.pins).sections):
        azimuths_deg = (
            before.line.interpolate_positions(before.line.length_m)[2],
            after.line.interpolate_positions(0)[2],
        )
        assert azimuths_deg[0] == pytest.approx(azimuths_deg[1], abs=0.02)
        assert (before.elements[-1].kind, before.elements[-1].radius_m) == (
            after.elements[0].kind,
            after.elements[0].radius_m,
        )


@pytest.mark.parametrize("pin_order", [1, -1])
def test_elements_alone_reproduce_fitted_line(pin_order):
    simulation = simulate_survey(LINE, pin_count=3, bias_m=1.0, origin=Plane(lat=68, lon=180))
    for section in tf.fit(simulation.survey, simulation.pins[::pin_order]).sections:
        assert measure_setting_out_error_m(section) < 0.002


def test_iteration_limit_is_not_reported_as_convergence(monkeypatch):
    simulation = simulate_survey(LINE, noise_m=1.0)
    assert tf.fit(simulation.survey, simulation.pins).sections[0].fit.stop is StopReason.CONVERGED
    monkeypatch.setattr(structure, "MAX_ITERATIONS_PER_LEVEL", 0)
    monkeypatch.setattr(reconstruction, "find_freeform_intervals", lambda *_: np.empty((0, 2)))
    assert tf.fit(simulation.survey, simulation.pins).sections[0].fit.stop is StopReason.ITERATION_LIMIT


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_clicked_pin_is_projected_onto_line_without_moving_it(method):
    simulation = simulate_survey(LINE, pin_count=3, noise_m=0.1)
    start, middle, end = simulation.pins
    clicked_pin = replace(middle, lat=middle.lat + 4e-5, surveyed=False)
    first, second = tf.fit(simulation.survey, [start, clicked_pin, end], method=method).sections
    assert (first.vertices.lat[-1], first.vertices.lon[-1]) == (second.vertices.lat[0], second.vertices.lon[0])
    assert max(compute_errors_m(section, simulation.track).mean() for section in (first, second)) < 0.08


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_section_without_fixes_is_bridged(method):
    simulation = simulate_survey(make_straight(3000), spacing_m=90, pass_count=1, noise_m=0.1)
    fix_m = simulation.chainage_m[0][15]
    switches = [simulation.track.make_pin(name, fix_m + distance_m) for name, distance_m in (("S1", 15), ("S2", 45))]
    track_map = tf.fit(simulation.survey, [*simulation.pins, *switches], method=method)
    (bridge,) = (section for section in track_map.sections if section.name == "S1-S2")
    assert not track_map.failures
    assert compute_errors_m(bridge, simulation.track).max() < 0.05
    assert [round(gap.end_m - gap.start_m) for gap in bridge.fit.gaps] == [30]


def test_same_input_gives_same_map():
    simulation = simulate_survey(LINE, pin_count=5, bias_m=0.5, has_heights=True)
    first_map, second_map = (tf.fit(simulation.survey, simulation.pins) for _ in range(2))
    for first, second in zip(first_map.sections, second_map.sections, strict=True):
        assert first.vertices.lat.tolist() == second.vertices.lat.tolist()
        assert first.vertices.height_m.tolist() == second.vertices.height_m.tolist()


def simulate_two_lines():
    near, far = simulate_survey(LINE, pin_count=3), simulate_survey(LINE, origin=Plane(lat=47.2, lon=9.45), seed=1)
    passes = (
        *near.survey.passes,
        *(replace(survey_pass, name=f"far {survey_pass.name}") for survey_pass in far.survey.passes),
    )
    return tf.Survey(passes), (*near.pins, *(replace(pin, name=f"F{pin.name}") for pin in far.pins))


def test_cache_refits_only_edited_network_and_changes_no_result():
    (survey, pins), cache = simulate_two_lines(), {}
    before = tf.fit(survey, pins, cache=cache)
    first, *others = survey.passes
    edited = tf.Survey((replace(first, excluded=np.arange(len(first)) // 10 == 4), *others))
    cached, uncached = tf.fit(edited, pins, cache=cache), tf.fit(edited, pins)
    is_reused = [old.fit.matches is new.fit.matches for old, new in zip(before.sections, cached.sections, strict=True)]
    assert is_reused == [False, False, True]
    for section, expected in zip(cached.sections, uncached.sections, strict=True):
        assert section.vertices.lat.tolist() == expected.vertices.lat.tolist()


@pytest.mark.parametrize("method", Method)
def test_fit_reports_progress_and_can_be_cancelled(method):
    simulation, fractions, snapshots = simulate_survey(LINE, bias_m=2.0), [], []
    progress = tf.Progress(on_step=lambda _, fraction: fractions.append(fraction), on_snapshot=snapshots.append)
    track_map = tf.fit(simulation.survey, simulation.pins, method=method, progress=progress)
    assert min(fractions) >= 0
    assert 0.9 < max(fractions) <= 1
    assert len(snapshots) > 1
    assert snapshots[-1].ad_m == track_map.sections[0].fit.ad_m
    cancelling_progress = tf.Progress(on_snapshot=lambda _: cancelling_progress.cancel())
    with pytest.raises(tf.Cancelled):
        tf.fit(simulation.survey, simulation.pins, method=method, progress=cancelling_progress)


def test_result_snapshot_is_reported_while_iterations_are_throttled(monkeypatch):
    monkeypatch.setattr("trackfit_gui.model.progress.MAX_SNAPSHOT_TIME_FRACTION", 1e-12)
    simulation, snapshots = simulate_survey(LINE), []
    tf.fit(simulation.survey, simulation.pins, method="mpmopt", progress=tf.Progress(on_snapshot=snapshots.append))
    assert [snapshot.kind.name for snapshot in snapshots] == ["POLYLINE", "RESULT"]


def test_failure_of_one_section_does_not_affect_the_others(monkeypatch):
    simulation, fit_mpmopt, calls = simulate_survey(LINE, pin_count=4), polyline_methods.fit_mpmopt, []

    def fail_second_call(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise tf.TrackFitError("no line")
        return fit_mpmopt(*arguments)

    monkeypatch.setitem(polyline_methods.POLYLINE_METHODS, Method.MPMOPT, fail_second_call)
    track_map = tf.fit(simulation.survey, simulation.pins, method="mpmopt")
    assert [section.name for section in track_map.sections] == ["P1-P2", "P3-P4"]
    assert [(failure.section, failure.reason) for failure in track_map.failures] == [("P2-P3", "no line")]


def compute_true_heights_m(simulation, track_map):
    lines = [section.fit.line for section in track_map.sections]
    starts_m = np.cumsum([0, *(line.length_m for line in lines)])
    chainage_m = [start_m + line.chainage_m for start_m, line in zip(starts_m, lines, strict=False)]
    return simulation.track.compute_height_m(np.concatenate(chainage_m))


def get_fitted_heights_m(track_map):
    return np.concatenate([section.fit.line.height_m for section in track_map.sections])


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_height_offset_of_each_pass_is_removed(method):
    simulation, shifts_m = (
        simulate_survey(LINE, pin_count=3, has_heights=True, outlier_fraction=0.02),
        [3.0, -1.0, -2.0],
    )
    passes = [
        replace(survey_pass, height_m=survey_pass.height_m + shift_m)
        for survey_pass, shift_m in zip(simulation.survey.passes, shifts_m, strict=True)
    ]
    track_map = tf.fit(tf.Survey(tuple(passes)), simulation.pins, method=method)
    first, second = track_map.sections
    offsets_m = np.array([pass_fit.height_offset_m for pass_fit in first.fit.passes])
    assert offsets_m - offsets_m.mean() == pytest.approx(shifts_m, abs=0.2)
    assert (get_fitted_heights_m(track_map) - compute_true_heights_m(simulation, track_map)).std() < 0.15
    assert first.vertices.height_m[-1] == second.vertices.height_m[0]
    assert track_map.height_datum is HeightDatum.ELLIPSOID


def test_height_datums_are_not_mixed():
    simulation = simulate_survey(LINE, has_heights=True)
    first, *others = simulation.survey.passes
    orthometric = replace(first, height_m=first.height_m - 48, height_datum=HeightDatum.SEA_LEVEL)
    track_map = tf.fit(tf.Survey((orthometric, *others)), simulation.pins)
    assert np.abs(get_fitted_heights_m(track_map) - compute_true_heights_m(simulation, track_map)).max() < 0.5
    assert "pass1 (sea level)" in " ".join(track_map.warnings)


def test_one_pin_height_levels_whole_map():
    simulation = simulate_survey(LINE, pin_count=3, has_heights=True)
    start = replace(simulation.pins[0], height_m=480 - 48.0, height_datum=HeightDatum.SEA_LEVEL)
    track_map = tf.fit(simulation.survey, [start, *simulation.pins[1:]])
    assert track_map.height_datum is HeightDatum.SEA_LEVEL
    assert track_map.sections[0].vertices.height_m[0] == 432
    assert get_fitted_heights_m(track_map) == pytest.approx(compute_true_heights_m(simulation, track_map) - 48, abs=0.7)


def test_mistyped_pin_height_is_rejected_by_name():
    simulation = simulate_survey(LINE, pin_count=3, has_heights=True)
    pins = [
        replace(pin, height_m=height_m) for pin, height_m in zip(simulation.pins, (480.0, 849.0, 478.3), strict=True)
    ]
    with pytest.raises(tf.TrackFitError, match=r"height of pin P2 \(\+360"):
        tf.fit(simulation.survey, pins)


def test_logs_without_heights_give_no_heights():
    simulation = simulate_survey(LINE)
    assert np.isnan(get_fitted_heights_m(tf.fit(simulation.survey, simulation.pins))).all()
