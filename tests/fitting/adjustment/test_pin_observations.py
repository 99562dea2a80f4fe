from dataclasses import replace

import numpy as np
import pytest

import trackfit_gui as tf
from tests.fitting.ground_truth import BEND, compute_coverage, compute_errors_m, fit_section, move_pin, shift_passes
from trackfit_gui.model import PinStatus, WarningKind
from trackfit_gui.simulation.survey import simulate_survey


@pytest.fixture(scope="module")
def simulation():
    return simulate_survey(BEND, pin_count=6, pass_count=4, noise_m=0.2, drift_m=0.2, bias_m=0.4, overrun_m=100)


def compute_mean_error_m(track_map, track):
    return np.mean([compute_errors_m(section, track).mean() for section in track_map.sections])


def test_more_pins_lower_error(simulation):
    few, many = (tf.fit(simulation.survey, pins) for pins in (simulation.pins[::5], simulation.pins))
    assert compute_mean_error_m(many, simulation.track) < 0.7 * compute_mean_error_m(few, simulation.track)


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_blunder_stops_fit_and_only_that_pin_is_named(simulation, method):
    pins = list(simulation.pins)
    pins[2] = move_pin(simulation, "P3", 880, 2.0)
    with pytest.raises(tf.TrackFitError, match="Pin P3 fails the blunder test") as error:
        tf.fit(simulation.survey, pins, method=method)
    assert [pin.name for pin in pins if pin.name in str(error.value)] == ["P3"]


def test_end_pin_beside_extended_line_is_refused():
    simulation = simulate_survey(BEND, noise_m=0.2, gaps=[(2155, 2300)])
    with pytest.raises(tf.TrackFitError, match="P2"):
        tf.fit(simulation.survey, [simulation.pins[0], move_pin(simulation, "P2", 2199, 16)])


def test_exact_pins_report_no_residual_and_a_detectable_blunder(simulation):
    for result in tf.fit(simulation.survey, simulation.pins).misclosures:
        assert (result.status, result.residual_m, result.redundancy, result.has_failed) == (PinStatus.USED, 0, 0, False)
        assert result.prediction_error_m < 3.5 * result.prediction_sigma_m < result.min_detectable_m < 3


@pytest.mark.parametrize("method", ["cs", "mpmopt"])
def test_pin_with_sigma_is_weighted_and_its_node_stays_on_track(method):
    simulation = simulate_survey(BEND, noise_m=0.03)
    pins = [simulation.pins[0], move_pin(simulation, "Weak", 300, 1.5, sigma_m=2.0), simulation.pins[1]]
    track_map = tf.fit(simulation.survey, pins, method=method)
    assert max(compute_errors_m(section, simulation.track).max() for section in track_map.sections) < 0.1
    result = track_map.misclosures[1]
    assert (result.residual_m, result.redundancy) == pytest.approx((1.5, 1), abs=0.05)


def test_exact_pin_off_the_elements_is_met_by_local_freeform():
    simulation = simulate_survey(BEND, noise_m=0.3)
    pins = [*simulation.pins, move_pin(simulation, "A", 1800, 0.02), move_pin(simulation, "B", 1806, -0.02)]
    track_map = tf.fit(simulation.survey, pins)
    assert (
        np.abs(track_map.locate(lat=[pin.lat for pin in pins[2:]], lon=[pin.lon for pin in pins[2:]]).offset_m).max()
        < 1e-3
    )
    assert max(compute_errors_m(section, simulation.track).max() for section in track_map.sections) < 0.3


@pytest.mark.parametrize(("offset_m", "has_failed"), [(0.05, False), (3.0, True)])
def test_check_point_is_tested_and_changes_nothing(simulation, offset_m, has_failed):
    check_point = move_pin(simulation, "Check", 700, offset_m, kind="check")
    plain, checked = (tf.fit(simulation.survey, pins) for pins in (simulation.pins, (*simulation.pins, check_point)))
    for before, after in zip(plain.sections, checked.sections, strict=True):
        assert after.vertices.lat == pytest.approx(before.vertices.lat, abs=1e-7)
    result = checked.misclosures[-1]
    assert (result.pin, result.status, result.has_failed) == ("Check", PinStatus.CHECK_POINT, has_failed)
    assert result.residual_m == pytest.approx(offset_m, abs=0.3)


def test_point_surveyed_twice_becomes_one_pin():
    simulation = simulate_survey(BEND, noise_m=0.2)
    pins = [*simulation.pins, move_pin(simulation, "M", 1000, 0.05), move_pin(simulation, "M2", 1000, -0.05)]
    track_map = tf.fit(simulation.survey, pins)
    assert [pin.name for pin in track_map.pins] == ["P1", "P2", "M"]
    assert track_map.pins[2].sigma_m == pytest.approx(0.05, abs=0.002)
    assert [warning.subject for warning in track_map.warnings if warning.kind is WarningKind.REPEATED_PIN] == ["M"]


def test_clicked_pins_correct_no_offset_and_band_covers_it():
    simulation = simulate_survey(BEND, noise_m=0.1)
    survey = shift_passes(simulation, lambda *_: np.array([0.0, 1.5]))
    section = fit_section(survey, [replace(pin, surveyed=False) for pin in simulation.pins])
    assert (compute_errors_m(section, simulation.track) > 0.4).all()
    assert compute_coverage(section, simulation.track) > 0.95
