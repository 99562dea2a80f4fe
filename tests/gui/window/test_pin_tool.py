"""The position of a clicked pin, and the direction of the sections that it ends."""

from dataclasses import replace

import pytest

from trackfit_gui.project import Project, adopt, fit_project


def click_pin(driver, section, chainage_m, offset_m):
    (lat,), (lon,), _ = section.vertices.interpolate_positions(chainage_m, offset_m)
    pixel = driver.zoom_to_position(lat, lon, 5)
    driver.trigger_action("pin")
    driver.click_map(pixel)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_click_far_from_track_adds_no_pin_and_reports_distance(driver, line_project, is_fitted):
    driver.load_project(line_project if is_fitted else replace(line_project, result=None))
    click_pin(driver, line_project.track_map.sections[0], 1200.0, 125.0)
    assert driver.session.pins == line_project.pins
    assert int(driver.message.partition("track is ")[2].split()[0]) == pytest.approx(125, abs=10)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_pin_snaps_to_track_and_keeps_section_direction(driver, line_project, is_fitted):
    driver.load_project(line_project if is_fitted else replace(line_project, result=None))
    click_pin(driver, line_project.track_map.sections[0], 1200.0, 9.0)
    pin = driver.session.find_pin("P1")
    assert abs(line_project.track_map.locate(lat=pin.lat, lon=pin.lon).offset_m[0]) < 2.5
    driver.trigger_action("fit")
    assert {section.name for section in driver.session.sections} == {"West-P1", "P1-Mill Lane", "Mill Lane-East"}


def test_pin_between_inferred_nodes_keeps_section_direction(driver, line_project):
    project = Project(survey=line_project.survey)
    driver.load_project(adopt(project, fit_project(project)))
    (section,) = driver.session.sections
    click_pin(driver, section, 1200.0, 0.0)
    driver.trigger_action("fit")
    assert {part.name for part in driver.session.sections} == {f"{section.start_pin}-P1", f"P1-{section.end_pin}"}
