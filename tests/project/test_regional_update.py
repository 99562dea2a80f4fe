"""Tests of updates whose logs cover a small part of a network: a curved line with a passing loop every 3 km."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import trackfit_gui as tf
from tests.networks import to_lat_lon
from tests.project.test_update import create_pins
from tests.verification.traffic import simulate_survey
from trackfit_gui.geometry.ellipsoid import measure_segments, wrap_degrees
from trackfit_gui.model import FixStatus
from trackfit_gui.project import Project, adopt, edits, fit_project
from trackfit_gui.referencing.centre_line import interpolate_centre_line
from trackfit_gui.simulation.survey import RecordingProfile, Track, generate_design
from trackfit_gui.simulation.survey import simulate_survey as simulate_line

TRACK = Track(generate_design(24_000, radii_m=(900, 3000), seed=3))
ALONG_M = np.arange(0.0, 24_000.0, 5.0)
MAIN = TRACK.interpolate_xy(ALONG_M) @ [1, 1j]
RIGHT = -1j * np.gradient(MAIN) / 5
LOOP_RAMP = np.clip(np.minimum(ALONG_M % 3000 - 1000, 2000 - ALONG_M % 3000) / 120, 0, 1)
LOOPS = MAIN - 4.5 * RIGHT * LOOP_RAMP**2 * (3 - 2 * LOOP_RAMP)
UPDATED_ROWS = slice(11_200 // 5, 12_800 // 5)  # between two loops


def create_project(pins=()):
    survey = simulate_survey([MAIN, MAIN[::-1], MAIN, LOOPS, LOOPS[::-1], LOOPS], sigma_m=0.05)
    passes = (replace(survey_pass, height_m=np.linspace(100, 100, len(survey_pass))) for survey_pass in survey.passes)
    project = Project(survey=tf.Survey(tuple(passes)), pins=pins, extent="all")
    return adopt(project, fit_project(project))


def simulate_new_survey(slew_m=0.0, first_day=365):
    slew_fraction = np.clip(np.minimum(ALONG_M - 11_800, 12_200 - ALONG_M) / 100 + 0.5, 0, 1)
    route = (MAIN + slew_m * RIGHT * slew_fraction)[UPDATED_ROWS]
    return simulate_survey([route] * 4, sigma_m=0.05, seed=1, first_day=first_day), route


@pytest.fixture(scope="module")
def project():
    return create_project()


def assert_sections_are_tangent(track_map):
    ends = defaultdict(list)
    for section in track_map.sections:
        length_m = section.fit.line.length_m
        for name, chainage_m in ((section.start_pin, [0, 0.02]), (section.end_pin, [length_m, length_m - 0.02])):
            lat, lon, _ = interpolate_centre_line(section, np.array(chainage_m))
            height_m = section.fit.line.height_m[-1 if chainage_m[0] else 0]
            ends[name].append((lat[0], lon[0], height_m, measure_segments(lat=lat, lon=lon)[0][0]))
    for lat, lon, height_m, azimuth_deg in map(np.transpose, ends.values()):
        assert max(np.ptp(lat), np.ptp(lon)) < 1e-9
        assert not np.ptp(height_m) > 1e-3
        assert np.abs(wrap_degrees(2 * (azimuth_deg - azimuth_deg[0]))).max() / 2 < 0.01


@pytest.mark.parametrize("pin_m", [(), (100, 8500, 15_500, 23_900)])
def test_only_resurveyed_sections_and_a_margin_change(project, pin_m, tmp_path):
    if pin_m:
        project = create_project(create_pins(**{f"K{chainage_m}": MAIN[chainage_m // 5] for chainage_m in pin_m}))
    update = tf.update_project(project, simulate_new_survey()[0])
    before, after = project.current_map(), update.project.current_map()
    assert len(update.refitted_sections) == 5
    for old, new in zip(before.sections, after.sections, strict=True):
        assert (new.name, new.start_pin, new.end_pin) == (old.name, old.start_pin, old.end_pin)
        assert (new is old) == (new.name not in update.refitted_sections)
        assert new.fit.line.length_m == pytest.approx(old.fit.line.length_m, abs=0.05)
        old_sigmas_m, new_sigmas_m = (section.fit.line.sigma_m[[0, -1]] for section in (old, new))
        assert np.all(new_sigmas_m > 0.75 * old_sigmas_m)
        assert np.all(new_sigmas_m < 1.25 * np.hypot(old_sigmas_m, 0.22))  # the kinks at the switches can add lean
    assert [pin.name for pin in after.pins] == [pin.name for pin in before.pins]
    assert [result.pin for result in after.misclosures] == [result.pin for result in before.misclosures]
    assert_sections_are_tangent(after)
    assert [np.mean(usage.status == FixStatus.USED) > 0.9 for usage in after.uses] == [True] * 10
    frame = tf.locations_to_frame(after.locate(**to_lat_lon(MAIN[UPDATED_ROWS])), after)
    assert (frame["offset_m"].abs() < 3 * frame["sigma_m"] + after.tolerance_m).all()
    tf.save_project(update.project, tmp_path / "updated.trackfit")
    assert not tf.open_project(tmp_path / "updated.trackfit").stale


def test_constraints_are_met_and_elements_are_tangent_at_ties_within_curves():
    simulation = simulate_line(length_m=20_000, pin_count=14, spacing_m=20, drift_m=0.3, bias_m=0.5, has_heights=True)
    project = Project(survey=simulation.survey, pins=simulation.pins)
    project = adopt(project, fit_project(project, cache=(cache := {})))
    section = project.track_map.sections[6]
    arc = max(section.fit.elements, key=lambda element: element.length_m * bool(element.radius_m))
    location = {"section": section.name, "chainage_m": arc.start_m + arc.length_m / 2}
    height_m = float(np.interp(location["chainage_m"], section.fit.line.chainage_m, section.fit.line.height_m))
    constraints = (
        tf.Constraint(**location, value_m=round(arc.radius_m)),
        tf.Constraint(**location, kind="height", value_m=height_m),
    )
    project = edits.set_constraints(project, constraints)
    project = adopt(project, fit_project(project, cache=cache))

    profile = RecordingProfile(spacing_m=20, bias_m=0.5, gaps=[(-np.inf, 9300), (10_700, np.inf)], has_heights=True)
    passes = (profile.simulate_pass(simulation.track, number, np.random.default_rng(number))[0] for number in (50, 51))
    update = tf.update_project(project, tf.Survey(tuple(passes)))
    track_map = update.project.current_map()
    assert (len(update.refitted_sections), [result.conflict for result in track_map.constraint_results]) == (
        3,
        ["", ""],
    )
    assert not any(section.fit.freeform for section in track_map.sections)
    assert_sections_are_tangent(track_map)
    fit = track_map.sections[6].fit
    assert pytest.approx(round(arc.radius_m), abs=1e-6) in [element.radius_m for element in fit.elements]
    assert np.interp(location["chainage_m"], fit.line.chainage_m, fit.line.height_m) == pytest.approx(
        height_m, abs=1e-3
    )


def test_polyline_method_refits_only_its_region(project):
    project = edits.change_settings(project, method="mpmopt")
    update = tf.update_project(adopt(project, fit_project(project)), simulate_new_survey()[0])
    assert len(update.refitted_sections) == 5


def test_names_are_preserved_by_a_refit_of_the_whole_map(project):
    update = tf.update_project(project, simulate_survey([LOOPS] * 3, sigma_m=0.05, seed=2, first_day=365))
    before, after = (
        {(section.name, section.start_pin, section.end_pin) for section in state.track_map.sections}
        for state in (project, update.project)
    )
    assert (after, len(update.refitted_sections)) == (before, len(before))


def test_new_track_is_added_by_a_refit_of_the_whole_map(project):
    branch = (MAIN + RIGHT * np.clip(ALONG_M - 12_000, 0, None) ** 2 / 1500)[UPDATED_ROWS]
    update = tf.update_project(project, simulate_survey([branch] * 3, sigma_m=0.05, seed=2, first_day=365))
    assert (len(update.removed_sections), len(update.added_sections)) == (1, 3)


def test_moved_track_is_refitted_within_its_region(project):
    survey, route = simulate_new_survey(slew_m=1.0)
    update = tf.update_project(project, survey)
    assert ([len(interval.passes) for interval in update.retired], len(update.refitted_sections)) == ([6], 5)
    assert_sections_are_tangent(update.project.current_map())
    assert np.abs(update.project.current_map().locate(**to_lat_lon(route[150:170])).offset_m).max() < 0.2


def test_logs_from_before_the_change_are_retired_instead(project):
    update = tf.update_project(project, simulate_new_survey(slew_m=1.0, first_day=-365)[0])
    assert [interval.passes for interval in update.retired] == [update.added_passes]
