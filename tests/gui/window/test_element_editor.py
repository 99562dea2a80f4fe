from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import trackfit_gui as tf
from trackfit_gui import Route
from trackfit_gui.project import edits
from trackfit_gui.project.vertex_overrides import project_onto_line

LENGTH_COLUMN, RADIUS_COLUMN = 2, 4
GRADIENT_COLUMN, VERTICAL_RADIUS_COLUMN = 4, 7


@pytest.fixture
def table(driver, line_project):
    driver.load_project(line_project)
    driver.click_tab("Elements")
    return driver.find_widget("elements")


def get_elements(driver):
    return driver.session.active_section.fit.elements


def find_row(driver, kind):
    return next(index for index, element in enumerate(get_elements(driver)) if element.kind == kind)


def type_value(driver, table, row_index, column_index, text):
    driver.edit_cell(table, row_index, column_index, text)
    driver.wait_until_idle()


def choose_command(driver, widget, position, *text_prefixes):
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, position, widget.mapToGlobal(position))
    QApplication.sendEvent(widget, event)
    menu = popup = QApplication.activePopupWidget()
    for prefix in text_prefixes:
        (action,) = (action for action in menu.actions() if action.text().startswith(prefix))
        menu = action.menu()
    popup.hide()
    action.trigger()
    driver.wait_until_idle()


def choose_row_command(driver, table, row_index, text_prefix):
    table.scrollTo(index := table.model().index(row_index, 0))
    choose_command(driver, table.viewport(), table.visualRect(index).center(), text_prefix)


def test_typed_radius_is_one_undo_step_and_replaces_the_previous_one(driver, table, line_project):
    row_index = find_row(driver, "arc")
    radius_m = round(get_elements(driver)[row_index].radius_m)
    for expected_m in (radius_m + 3, radius_m + 5):
        type_value(driver, table, row_index, RADIUS_COLUMN, str(abs(expected_m)))
        assert get_elements(driver)[row_index].radius_m == pytest.approx(expected_m)
    assert "1 constraint, at a cost of" in driver.find_widget("elements_status").text()
    driver.trigger_action("undo")
    assert get_elements(driver)[row_index].radius_m == pytest.approx(radius_m + 3)
    driver.trigger_action("undo")
    assert driver.session.project is line_project


def test_length_is_locked_only_for_a_clothoid(driver, table):
    row_index = find_row(driver, "clothoid")
    type_value(driver, table, row_index, LENGTH_COLUMN, "75")
    assert get_elements(driver)[row_index].length_m == pytest.approx(75)
    type_value(driver, table, find_row(driver, "arc"), LENGTH_COLUMN, "75")
    assert "Only the length of a clothoid" in driver.message
    choose_row_command(driver, table, row_index, "Remove constraint")
    assert (driver.session.project.constraints, driver.session.project.stale) == ((), False)


def test_conflict_is_named(driver, table):
    def enter_far_point(dialog):
        driver.enter_text(field := driver.find_widget("Latitude", dialog), str(float(field.text()) + 0.01))
        driver.click_button("Apply", dialog)

    driver.expect_dialogs(enter_far_point)
    choose_row_command(driver, table, find_row(driver, "arc"), "Pass through a typed point")
    assert "is not applied" in driver.message
    assert "is not applied" in driver.find_widget("elements_status").text()


def test_radius_typed_on_a_reversed_route_keeps_its_direction(driver, table, line_project):
    section = line_project.track_map.sections[0]
    driver.load_project(replace(line_project, routes=(Route(name="down", via=(section.end_pin, section.start_pin)),)))
    driver.session.set_selection(replace(driver.session.selection, section="down"))
    driver.wait_until_idle()
    row_index = find_row(driver, "arc")
    expected_m = round(get_elements(driver)[row_index].radius_m) + 2
    type_value(driver, table, row_index, RADIUS_COLUMN, f"{expected_m:+}")
    assert get_elements(driver)[row_index].radius_m == pytest.approx(expected_m)
    assert driver.session.project.constraints[0].value_m == -expected_m


def test_curvature_plot_and_map_have_the_element_commands(driver, table):
    arc = get_elements(driver)[row_index := find_row(driver, "arc")]
    middle_m = arc.start_m + arc.length_m / 2
    driver.click_tab("Curvature")
    plot = driver.find_widget("curvature")
    position = plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(middle_m, 0)))
    choose_command(driver, plot.viewport(), position, "Round radius")
    radius_m = get_elements(driver)[row_index].radius_m
    assert radius_m == pytest.approx(round(radius_m), abs=1e-6) == pytest.approx(arc.radius_m, rel=0.02)

    element_count = len(get_elements(driver))
    (lat,), (lon,), _ = driver.session.active_section.vertices.interpolate_positions(middle_m + 20)
    choose_command(driver, driver.map_view, driver.to_map_pixel(lat, lon), "Element", "Split")
    assert len(get_elements(driver)) == element_count + 2


def test_gradients_are_listed(driver, table):
    driver.click_tab("Gradients")
    kinds = [element.kind for element in driver.session.active_section.fit.vertical_elements]
    assert [row[0] for row in driver.read_table("gradients")] == kinds != []


def test_gradient_radius_and_height_are_locked_along_a_reversed_route(driver, line_project):
    def get_vertical_elements():
        return driver.session.active_section.fit.vertical_elements

    def enter_height(dialog):
        driver.enter_text(driver.find_widget("Chainage (m)", dialog), f"{curve.length_m}")
        driver.enter_text(driver.find_widget("Height (m)", dialog), f"{curve.end_height_m + 0.2}")
        driver.click_button("Apply", dialog)

    section = line_project.track_map.sections[0]
    driver.load_project(replace(line_project, routes=(Route(name="down", via=(section.end_pin, section.start_pin)),)))
    driver.session.set_selection(replace(driver.session.selection, section="down"))
    driver.click_tab("Gradients")
    table, original = driver.find_widget("gradients"), driver.session.project
    index = next(index for index, element in enumerate(get_vertical_elements()) if element.radius_m)
    curve = get_vertical_elements()[index]
    for per_mille in (round(1000 * curve.end_gradient), round(1000 * curve.end_gradient) + 0.5):
        type_value(driver, table, index + 1, GRADIENT_COLUMN, str(per_mille))
    type_value(driver, table, index, VERTICAL_RADIUS_COLUMN, str(radius_m := round(curve.radius_m, -3)))
    driver.click_tab("Height")
    plot = driver.find_widget("height")
    driver.expect_dialogs(enter_height)
    choose_command(driver, plot.viewport(), plot.viewport().rect().center(), "Pass through a height")

    fitted = get_vertical_elements()[index]
    assert (1000 * fitted.end_gradient, fitted.radius_m) == pytest.approx((per_mille, radius_m), rel=1e-4)
    columns = tf.compute_setting_out(tf.join_routes(driver.session.track_map, original.routes), interval_m=1).columns
    height_m = np.interp(curve.length_m, columns["chainage_m"], columns["height_m"])
    assert height_m == pytest.approx(curve.end_height_m + 0.2, abs=0.001)
    driver.click_tab("Gradients")
    assert "3 constraints, at a cost of" in driver.find_widget("gradients_status").text()
    for _ in range(4):
        driver.trigger_action("undo")
    assert driver.session.project is original


def test_line_is_dragged_through_a_point_that_can_be_moved_and_removed(driver, table):
    def measure_miss_m():
        (point,) = driver.session.project.constraints
        return project_onto_line(driver.session.active_section.fit.line, (point.lat, point.lon)).distance_m

    (lat,), (lon,), _ = driver.session.active_section.fit.line.interpolate_positions(700.0)
    start = driver.zoom_to_position(lat, lon, 12)
    driver.trigger_action("reshape")
    driver.drag_mouse(start, start + QPoint(9, 0), first := start + QPoint(0, 12))
    assert measure_miss_m() < 0.002
    driver.drag_mouse(first, first + QPoint(9, 0), second := start + QPoint(0, -12))
    assert measure_miss_m() < 0.002 < project_onto_line(driver.session.active_section.fit.line, (lat, lon)).distance_m
    QTest.mouseMove(driver.map_view, second + QPoint(1, 0))
    driver.press_keys("Del")
    assert (driver.session.project.constraints, driver.session.project.stale) == ((), False)


def test_design_becomes_the_starting_elements(driver, table, line_project, tmp_path):
    original_count = len(get_elements(driver))
    choose_row_command(driver, table, find_row(driver, "arc"), "Split")
    tf.write_map(driver.session.project.current_map(), tmp_path / "design.xml")
    driver.load_project(edits.add_design(line_project, "design", tf.read_design(tmp_path / "design.xml")))
    driver.click_tab("Design")
    driver.click_button("Use as starting elements")
    assert len(get_elements(driver)) == original_count + 2
    driver.trigger_action("undo")
    assert (len(get_elements(driver)), driver.session.project.constraints) == (original_count, ())


def test_constraints_apply_to_all_sections_of_a_route(driver, table, line_project):
    section, arc = driver.session.active_section, get_elements(driver)[find_row(driver, "arc")]
    (lat,), (lon,), _ = section.vertices.interpolate_positions(arc.start_m + arc.length_m / 3)
    project = edits.split_section(line_project, section.name, lat=lat, lon=lon, pin="M")
    first_part = tf.Constraint(section=f"{section.start_pin}-M", chainage_m=arc.start_m + 10, value_m=arc.radius_m)
    route = Route(name="up", via=(section.start_pin, section.end_pin))
    driver.load_project(replace(project, routes=(route,), constraints=(first_part,)))
    driver.trigger_action("fit")
    driver.session.set_selection(replace(driver.session.selection, section="up"))
    driver.click_tab("Elements")
    type_value(driver, table, find_row(driver, "arc"), RADIUS_COLUMN, str(abs(radius_m := round(arc.radius_m) + 2)))
    assert get_elements(driver)[find_row(driver, "arc")].radius_m == pytest.approx(radius_m)
    assert [result.conflict for result in driver.session.track_map.constraint_results] == [""]
