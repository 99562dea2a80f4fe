"""The Selection panel, and sections without a fit in every view of them."""

from dataclasses import replace

import numpy as np
import pytest

from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.model import ChainageInterval, FixStatus
from trackfit_gui.project import Project, adopt, fit_project


def read_details(driver, selection):
    driver.session.set_selection(selection)
    driver.wait_until_idle()
    return dict(driver.read_table("details"))


def test_interval_has_its_own_length_and_residuals(driver, line_project):
    section = line_project.track_map.sections[0]
    driver.load_project(line_project)
    details = read_details(driver, Selection(section=section.name, interval=ChainageInterval(start_m=500, end_m=620)))
    matches = section.fit.matches
    is_inside = (matches.status == FixStatus.USED) & (np.abs(matches.chainage_m - 560) <= 60)
    distance_m = np.abs(matches.corrected_offset_m[is_inside])
    vertex_count = np.count_nonzero(np.abs(section.vertices.chainage_m - 560) <= 60)
    assert details["Length"] == f"120.0 m, {vertex_count} vertices"
    assert details["AD"] == f"{distance_m.mean():.3f} m, maximum {distance_m.max():.2f} m"
    offset_m = matches.offset_m[is_inside & (matches.pass_index == 0)].mean()
    assert details["pass1"].startswith(f"offset {offset_m:+.2f} m")


def test_interval_without_fixes_has_no_ad(driver, line_project):
    driver.load_project(line_project)
    interval = ChainageInterval(start_m=500, end_m=500.001)
    details = read_details(driver, Selection(section="West-Mill Lane", interval=interval))
    assert details["Used"] == "0 fixes"
    assert "AD" not in details


@pytest.fixture(scope="module")
def network_project(station_project):
    """The station's network, refined with the passes over its main line only."""
    survey = replace(station_project.survey, passes=station_project.survey.passes[:3])
    project = Project(survey=survey, network=station_project.track_map)
    return adopt(project, fit_project(project))


def test_unsurveyed_section_works_in_every_view(driver, network_project):
    section = next(section for section in network_project.track_map.sections if section.fit is None)
    driver.load_project(network_project)
    driver.trigger_action("compare_methods")
    assert all(float(row[2]) > 0 for row in driver.read_table("methods"))
    assert read_details(driver, Selection(section=section.name))["Used"] == "0 fixes"
    interval = ChainageInterval(start_m=10, end_m=110)
    assert read_details(driver, Selection(section=section.name, interval=interval))["Length"].startswith("100.0 m")
    driver.session.set_cursor(Cursor(lat=0, lon=0, section=section.name, chainage_m=50))
    for title in ("Progress", "Fixes", "Offsets", "Stack", "Design", "Compare methods", "Globe"):
        driver.click_tab(title)
        driver.window.grab()
    assert driver.find_widget("offsets").caption == driver.find_widget("differences").caption == "no fixes"
    driver.trigger_action("regress")
    regression = driver.find_widget("globe").parent().result
    assert regression.earth.length_m == pytest.approx(100, abs=0.5)
    assert not driver.message
