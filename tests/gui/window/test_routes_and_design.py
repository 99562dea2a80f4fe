"""Tests of named routes, design comparison and setting-out in the window."""

from dataclasses import replace

import pytest
from lxml import etree

import trackfit_gui as tf
from trackfit_gui.gui.selection import Selection
from trackfit_gui.model import ChainageInterval
from trackfit_gui.project import edits

ROUTE = tf.Route(name="Up", via=("East", "West"), km=(20.0, None))


@pytest.fixture
def design_path(station_project, tmp_path):
    """A LandXML file of `ROUTE`, moved 50 mm to its right."""
    route_map = tf.join_routes(station_project.current_map(), [ROUTE])
    (section,) = route_map.sections
    parts = []
    for part in section.parts:
        lat, lon, _ = part.fit.line.interpolate_positions(part.fit.line.chainage_m, 0.05)
        parts.append(replace(part, fit=replace(part.fit, line=replace(part.fit.line, lat=lat, lon=lon))))
    tf.write_map(replace(route_map, sections=tuple(parts)), tmp_path / "design.xml", crs="EPSG:2056")
    return tmp_path / "design.xml"


def select_route(driver, station_project):
    driver.load_project(edits.add_routes(station_project, [ROUTE]))
    driver.click_tab("Routes")
    driver.click_row(driver.find_widget("routes"), 0)


def test_route_is_added_plotted_exported_and_undone(driver, station_project, tmp_path):
    def define_route(dialog):
        driver.enter_text(driver.find_widget("name", dialog), "Up")
        for name in ("East", "Siding end"):
            driver.find_widget("waypoint", dialog).setCurrentText(name)
            driver.click_button("Add", dialog)
        driver.click_button("OK", dialog)
        assert "without reversing" in dialog.error_label.text()
        driver.click_row(table := driver.find_widget("waypoints", dialog), 1)
        driver.click_button("Remove", dialog)
        driver.find_widget("waypoint", dialog).setCurrentText("West")
        driver.click_button("Add", dialog)
        driver.edit_cell(table, 0, 1, "20")
        driver.click_button("OK", dialog)

    def export_landxml(dialog):
        assert driver.find_widget("route", dialog).currentText() == "Route Up"
        driver.enter_text(driver.find_widget("file", dialog), str(tmp_path / "up.xml"))
        driver.click_button("Export", dialog)

    driver.load_project(station_project)
    driver.click_tab("Routes")
    driver.expect_dialogs(define_route, export_landxml)
    driver.trigger_context_action(driver.find_widget("routes"), "Add a route")
    assert driver.session.project.routes == (ROUTE,) and not driver.session.project.stale
    assert driver.read_table("routes")[0][:4] == ["Up", "", "", "20.000"]
    driver.click_row(driver.find_widget("routes"), 0)
    for tab in ("Offsets", "Curvature", "Height"):
        driver.click_tab(tab)
        assert driver.find_widget(tab.lower()).section.name == "Up"
    driver.trigger_action("export")
    (alignment,) = etree.parse(tmp_path / "up.xml").iter("{*}Alignment")
    assert (alignment.get("name"), float(alignment.get("staStart"))) == ("Up", 20_000)
    driver.trigger_action("undo")
    assert not driver.read_table("routes") and driver.find_widget("height").section.name == "West-Switch 1"


def test_interval_of_route_is_highlighted_on_its_sections(station_project):
    project = edits.add_routes(station_project, [ROUTE])
    first_m, second_m = (part.vertices.length_m for part in project.route_sections[0].parts[:2])
    selection = Selection(section="Up", interval=ChainageInterval(start_m=first_m - 30, end_m=first_m + 20))
    assert selection.get_section_ranges(project) == {
        "Switch 3-East": pytest.approx((0, 30)),
        "Switch 2-Switch 3": pytest.approx((second_m - 20, second_m)),
    }


def test_design_is_imported_plotted_and_set_out(driver, station_project, design_path, tmp_path):
    def export_table(dialog):
        driver.enter_text(driver.find_widget("interval_m", dialog), "100")
        driver.click_button("Export…", dialog)

    select_route(driver, station_project)
    driver.expect_dialogs(design_path, "Import", export_table, tmp_path / "table.csv")
    driver.trigger_action("import_design")
    plot = driver.find_widget("design")
    assert plot.format_readout(plot.section, 1000) == "slew +50 mm, lift +0 mm"
    driver.click_button("Setting-out table…")
    rows = [line.split(",") for line in (tmp_path / "table.csv").read_text("utf-8-sig").splitlines() if line[0] != "#"]
    row = dict(zip(rows[0], rows[3], strict=True))
    assert (row["section"], row["km"], float(row["slew_m"])) == ("Up", "20.200000", pytest.approx(0.05, abs=0.001))
    driver.trigger_action("undo")
    assert plot.caption.startswith("Import a design")


def test_dropped_design_is_saved_with_routes(driver, station_project, design_path, tmp_path):
    select_route(driver, station_project)
    driver.drop_files(design_path)
    tf.save_project(driver.session.project, tmp_path / "station.trackfit")
    project = tf.open_project(tmp_path / "station.trackfit")
    offsets = tf.compare_design(project.track_map, project.design, project.route_sections[0], [500, 1500])
    assert offsets.slew_m == pytest.approx(0.05, abs=0.001)
