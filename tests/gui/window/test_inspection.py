"""The map, the plots and the tables, which share one cursor and one selection."""

from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QImage, QTextDocumentFragment
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from trackfit_gui import write_map
from trackfit_gui.gui.theme import DARK, LIGHT
from trackfit_gui.gui.window import MainWindow
from trackfit_gui.model import Method, Pass, Survey
from trackfit_gui.project import Project, adopt, edits, fit_project


def grab_rgb(widget):
    """Return a screenshot of `widget` as an integer array of shape (height, width, 3)."""
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)[..., 2::-1].astype(int)


def has_colour(widget, colour):
    return (np.abs(grab_rgb(widget) - QColor(colour).getRgb()[:3]).max(axis=2) < 40).any()


def to_plot_pixel(plot, chainage_m):
    return plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(chainage_m, 0.0)))


def test_wheel_zooms_about_pointer_and_drag_pans(driver, line_project):
    west_pin, anchor_pin, _ = line_project.pins
    driver.load_project(line_project)
    anchor_pixel = driver.to_map_pixel(anchor_pin.lat, anchor_pin.lon)
    initial_offset = driver.to_map_pixel(west_pin.lat, west_pin.lon) - anchor_pixel
    driver.scroll_wheel(driver.map_view, anchor_pixel, 2)
    assert (driver.to_map_pixel(anchor_pin.lat, anchor_pin.lon) - anchor_pixel).manhattanLength() <= 2
    zoomed_offset = driver.to_map_pixel(west_pin.lat, west_pin.lon) - anchor_pixel
    assert zoomed_offset.x() == pytest.approx(2.25 * initial_offset.x(), abs=3)
    anchor_pixel = driver.to_map_pixel(anchor_pin.lat, anchor_pin.lon)
    driver.drag_mouse(QPoint(100, 100), QPoint(130, 120), QPoint(160, 140))
    assert driver.to_map_pixel(anchor_pin.lat, anchor_pin.lon) == anchor_pixel + QPoint(60, 40)


def test_map_draws_enabled_passes_in_distinct_colours(driver, line_project):
    driver.load_project(line_project)
    driver.zoom_to_position(line_project.pins[1].lat, line_project.pins[1].lon, 8)
    assert all(has_colour(driver.map_view, colour) for colour in LIGHT.passes[:4])
    driver.click_row(driver.find_widget("passes"), 1, on_checkbox=True)
    driver.click_button("", driver.find_widget("hint"))  # the close button, which has only an icon
    assert not has_colour(driver.map_view, LIGHT.passes[1])


def test_single_outlier_is_visible_in_large_pass_across_antimeridian(driver):
    lat, lon = np.full(200_000, -17.0), (np.linspace(179.9, 180.1, 200_000) + 180) % 360 - 180
    lat[123_457] += 0.03
    driver.load_project(Project(survey=Survey((Pass(name="long", lat=lat, lon=lon),))))
    outlier_pixel, first_pixel, last_pixel = (driver.to_map_pixel(lat[index], lon[index]) for index in (123_457, 0, -1))
    x, y = outlier_pixel.toTuple()
    assert 0 < first_pixel.x() < x < last_pixel.x() < driver.map_view.width()
    assert grab_rgb(driver.map_view)[y - 1 : y + 2, x - 1 : x + 2, 0].min() < 100


def test_cursor_reports_section_chainage_and_offset(driver, line_project):
    lat, lon, _ = line_project.track_map.sections[1].vertices.interpolate_positions(700.0, -3.0)
    driver.load_project(line_project)
    QTest.mouseMove(driver.map_view, driver.zoom_to_position(lat[0], lon[0], 11) + QPoint(1, 0))
    cursor = driver.session.cursor
    assert (cursor.chainage_m, cursor.offset_m) == pytest.approx((700, -3), abs=0.2)
    assert "Mill Lane-East" in driver.find_widget("position").text()


def test_measure_tool_reports_geodesic_between_pins(driver, line_project):
    start_pin, end_pin, _ = line_project.pins
    driver.load_project(line_project)
    driver.press_keys("M")
    for pin in (start_pin, end_pin):
        driver.click_map(driver.to_map_pixel(pin.lat, pin.lon))
    azimuth_deg, _, length_m = Geod(ellps="WGS84").inv(start_pin.lon, start_pin.lat, end_pin.lon, end_pin.lat)
    assert driver.map_view.tool.readout == f"{length_m:,.1f} m, azimuth {azimuth_deg:.2f}°"


def test_plots_share_chainage_range_cursor_and_selection(driver, line_project):
    driver.load_project(line_project)
    driver.click_tab("Offsets")
    offsets_plot = driver.find_widget("offsets")
    assert all(has_colour(offsets_plot, colour) for colour in LIGHT.passes[:4])
    driver.scroll_wheel(offsets_plot.viewport(), to_plot_pixel(offsets_plot, 700), 4)
    range_m = offsets_plot.view_box.viewRange()[0]
    assert range_m[0] < 700 < range_m[1] < range_m[0] + 1000

    driver.click_tab("Curvature")
    plot = driver.find_widget("curvature")
    assert plot.view_box.viewRange()[0] == pytest.approx(range_m)
    start, end = to_plot_pixel(plot, 650), to_plot_pixel(plot, 750)
    driver.drag_mouse(start, end, modifiers=Qt.KeyboardModifier.ShiftModifier, widget=plot.viewport())
    selected_range, cursor = driver.session.selection.interval, driver.session.cursor
    assert (selected_range.start_m, selected_range.end_m, cursor.chainage_m) == pytest.approx((650, 750, 750), abs=3)
    assert line_project.track_map.locate(lat=cursor.lat, lon=cursor.lon).chainage_m[0] == pytest.approx(750, abs=3)
    assert float(plot.format_readout(plot.section, 700).split()[1]) == pytest.approx(700, rel=0.05)

    driver.click_tab("Height")
    assert "gradient" in driver.find_widget("height").format_readout(plot.section, 700)


def test_elements_table_lists_clicked_section_and_copies_to_clipboard(driver, line_project):
    section = line_project.track_map.sections[1]
    lat, lon, _ = section.vertices.interpolate_positions(900.0)
    driver.load_project(line_project)
    driver.click_tab("Elements")
    driver.click_map(driver.to_map_pixel(lat[0], lon[0]))
    driver.trigger_context_action(driver.find_widget("elements"), "Copy table")
    header, *rows = (line.split("\t") for line in QApplication.clipboard().text().splitlines())
    assert [row[header.index("Element")] for row in rows] == [element.kind for element in section.fit.elements]
    assert sum(float(row[header.index("Length (m)")]) for row in rows) == pytest.approx(1900, abs=1)


def test_clicking_quality_issue_zooms_to_its_location(driver, line_project):
    gap_masks = {
        survey_pass.name: (survey_pass.lon > 9.460) & (survey_pass.lon < 9.464)
        for survey_pass in line_project.survey.passes
    }
    driver.load_project(edits.exclude_fixes(line_project, gap_masks))
    driver.trigger_action("fit")
    row_index = next(
        index for index, (text,) in enumerate(driver.read_table("quality_issues")) if "no usable fixes" in text
    )
    initial_scale = driver.map_view.transform.x_scale
    driver.click_row(driver.find_widget("quality_issues"), row_index)
    assert driver.map_view.transform.x_scale > 5 * initial_scale
    assert driver.to_map_pixel(47.05, 9.462).x() == pytest.approx(driver.map_view.width() / 2, abs=40)


def test_switch_details_list_navigable_connections(driver, station_project):
    switch = station_project.pins[1]
    driver.load_project(station_project)
    driver.click_map(driver.to_map_pixel(switch.lat, switch.lon))
    property_names = [name for name, _ in driver.read_table("details")]
    assert (property_names.count("Navigable"), property_names.count("Not navigable")) == (2, 1)


def test_method_comparison_lists_four_methods_and_applies_selected(driver, line_project):
    driver.load_project(line_project)
    driver.trigger_action("compare_methods")
    assert len(driver.read_table("methods")) == len(driver.session.overlays) == 4
    names, _, holdout_errors_m = zip(*(row[:3] for row in driver.read_table("methods")), strict=True)
    assert list(holdout_errors_m) == sorted(holdout_errors_m)
    assert driver.find_widget("method_ranking").text().startswith("CS is closest to the passes")
    driver.click_row(driver.find_widget("methods"), names.index("MPMopt"))
    driver.click_button("Use this method")
    assert driver.session.project.current_map().sections[0].fit.method is Method.MPMOPT
    assert driver.find_widget("method").currentText() == "MPMopt"
    driver.click_tab("Offsets")
    assert not driver.session.overlays


def test_loaded_reference_ranks_methods(driver, line_project, tmp_path):
    driver.load_project(line_project)
    driver.trigger_action("compare_methods")
    table = driver.find_widget("methods")
    assert table.isColumnHidden(1)
    last_trial = table.rows[-1]
    write_map(last_trial.result.track_map, tmp_path / "reference.csv")
    driver.expect_dialogs(tmp_path / "reference.csv")
    driver.click_button("Reference…")
    assert not table.isColumnHidden(1)
    assert driver.find_widget("method_ranking").text() == f"{last_trial.method.label} is closest to the reference."
    driver.click_tab("Compare maps")
    assert driver.find_widget("comparison").text().startswith("Mean distance")


def test_map_comparison_lists_moved_range(driver, line_project, tmp_path):
    vertices = line_project.track_map.sections[0].vertices
    lat, lon, _ = vertices.interpolate_positions(vertices.chainage_m[6], 3.0)
    edited_project = edits.move_vertex(line_project, "West-Mill Lane", 6, lat=lat[0], lon=lon[0])
    # A manual edit widens sigma, which would explain the shift.
    first, second = edited_project.track_map.sections
    first = replace(first, vertices=replace(first.vertices, sigma_m=vertices.sigma_m))
    write_map(replace(edited_project.track_map, sections=(first, second)), tmp_path / "old.csv")
    driver.load_project(line_project)
    driver.expect_dialogs(tmp_path / "old.csv")
    driver.trigger_action("compare_maps")
    ((section_name, change, *_, max_offset_m, _, _),) = driver.read_table("map_differences")
    assert (section_name, change, float(max_offset_m)) == (
        "West-Mill Lane",
        "moved",
        pytest.approx(3, abs=0.05),
    )
    driver.enter_text(driver.find_widget("limit_m"), "4", Qt.Key.Key_Return)
    driver.wait_until_idle()
    assert not driver.read_table("map_differences")


def test_locate_round_trips_chainage_and_coordinates(driver, line_project):
    driver.load_project(line_project)
    driver.trigger_action("locate")
    driver.enter_text(driver.find_widget("offset"), "2.5")
    driver.enter_text(driver.find_widget("chainage"), "1234,5", Qt.Key.Key_Return)
    driver.wait_until_idle()
    *_, lat, lon = driver.read_table("locations")[0]
    driver.enter_text(driver.find_widget("lat_lon"), f"{lat}, {lon}", Qt.Key.Key_Return)
    driver.wait_until_idle()
    assert [row[:3] for row in driver.read_table("locations")] == 2 * [["West-Mill Lane", "1,234.500", "2.500"]]
    driver.enter_text(driver.find_widget("lat_lon"), "48.1, 11.5", Qt.Key.Key_Return)
    driver.wait_until_idle()
    assert driver.read_table("locations")[0][0] == "off the map"


def test_locate_rejects_missing_chainage(driver, line_project):
    driver.load_project(line_project)
    driver.trigger_action("locate")
    driver.enter_text(driver.find_widget("offset"), "2.5", Qt.Key.Key_Return)
    driver.wait_until_idle()
    assert "chainage is missing" in driver.message
    assert driver.read_table("locations") == []


def test_locate_log_writes_one_row_per_fix(driver, line_project, sample_directory, tmp_path):
    driver.load_project(line_project)
    driver.expect_dialogs(sample_directory / "passes" / "pass1.csv", tmp_path / "located")
    driver.trigger_action("locate_log")
    lines = (tmp_path / "located.csv").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 1 + len(line_project.survey.passes[0])


def test_reference_layer_is_drawn_until_unchecked(driver, line_project, tmp_path):
    (tmp_path / "road.geojson").write_text('{"type": "LineString", "coordinates": [[9.46, 47.058], [9.47, 47.058]]}')
    driver.load_project(line_project)
    initial_rgb, layer_pixel = grab_rgb(driver.map_view), driver.to_map_pixel(47.058, 9.465)
    driver.expect_dialogs(tmp_path / "road.geojson")
    driver.trigger_action("add_layer")
    assert (grab_rgb(driver.map_view) != initial_rgb)[layer_pixel.y(), layer_pixel.x()].any()
    driver.click_tab("Layers")
    driver.click_row(driver.find_widget("layers"), len(driver.read_table("layers")) - 2, on_checkbox=True)
    assert (grab_rgb(driver.map_view) == initial_rgb).all()


def test_plot_and_map_are_exported_as_images(driver, line_project, tmp_path):
    driver.load_project(line_project)
    driver.click_tab("Offsets")
    for file_name in ("offsets.png", "offsets.svg"):
        driver.expect_dialogs(tmp_path / file_name)
        driver.trigger_context_action(driver.find_widget("offsets"), "Save image")
    driver.expect_dialogs(tmp_path / "map.svg")
    driver.trigger_action("save_map_image")
    assert QImage(str(tmp_path / "offsets.png")).size() == driver.find_widget("offsets").size() * 2
    for file_name in ("offsets.svg", "map.svg"):
        assert QSvgRenderer(str(tmp_path / file_name)).isValid()
        assert "Mill Lane" in (tmp_path / file_name).read_text(encoding="utf-8")


def test_user_names_are_not_interpreted_as_markup_or_formulas(driver, line_project):
    name = '=1+1 <b>&amp;</b> <img src="x">'
    first_pass, *other_passes = line_project.survey.passes
    project = Project(survey=Survey((replace(first_pass, name=name), *other_passes)), pins=line_project.pins)
    driver.load_project(edits.change_pin(project, "West", name=name))
    driver.trigger_action("fit")
    for title in ("Pins", "Sections", "Passes"):
        driver.click_tab(title)
        table = driver.find_widget(title.lower())
        driver.click_row(table, 0)
        tooltip = table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
        assert name in QTextDocumentFragment.fromHtml(tooltip).toPlainText()
        assert name in driver.read_table("details")[0][1]
        driver.press_keys("Ctrl+C", table)
        assert QApplication.clipboard().text().splitlines()[1].startswith("\"'=1+1")
    driver.edit_cell(driver.find_widget("pins"), 1, 0, name)
    assert name in driver.message
    labels = [label for label in driver.window.findChildren(QLabel) if name in label.text()]
    assert labels
    assert all(label.textFormat() == Qt.TextFormat.PlainText for label in labels)


def test_dock_buttons_are_visible_in_dark_theme(driver):
    driver.trigger_action("dark_theme")
    dock = driver.find_widget("Selection")
    for is_floating in (True, False):
        dock.setFloating(is_floating)
    driver.wait_until_idle()
    buttons = [dock.findChild(QAbstractButton, f"qt_dockwidget_{name}button") for name in ("float", "close")]
    max_intensities = [grab_rgb(button).max() for button in buttons]
    driver.trigger_action("light_theme")
    assert min(max_intensities) > 160


def test_pass_on_other_track_is_listed_as_single_pass_section(driver, line_project):
    first_pass, *other_passes = line_project.survey.passes
    fix_count, lat, lon = len(first_pass), first_pass.lat, first_pass.lon
    offset_m = np.interp(np.linspace(0, 1, fix_count), [0.15, 0.17, 0.3, 0.32], [0, 5, 5, 0])
    geod = Geod(ellps="WGS84")
    lookahead_indices = np.minimum(np.arange(fix_count) + 10, fix_count - 1)
    azimuth_deg = geod.inv(lon, lat, lon[lookahead_indices], lat[lookahead_indices])[0]
    shifted_lon, shifted_lat, _ = geod.fwd(lon, lat, azimuth_deg + 90, offset_m)
    shifted_pass = replace(first_pass, lat=shifted_lat, lon=shifted_lon)
    project = replace(line_project, survey=Survey((shifted_pass, *other_passes)))
    project = adopt(project, fit_project(project))
    driver.load_project(edits.set_required(project, 5.0))
    driver.click_tab("Sections")
    (name,) = (row[0] for row in driver.read_table("sections") if row[2] == "single pass")
    assert [f"Only one pass measured section {name}."] in driver.read_table("quality_issues")


def test_theme_applies_to_map_plots_and_tables(driver, line_project):
    def measure_median_intensities():
        return [np.median(grab_rgb(driver.find_widget(name))) for name in ("map", "offsets", "passes")]

    driver.load_project(line_project)
    driver.click_tab("Offsets")
    driver.trigger_action("dark_theme")
    dark_intensities = measure_median_intensities()
    driver.trigger_action("light_theme")
    assert max(dark_intensities) < 60
    assert min(measure_median_intensities()) > 200


def test_every_tab_fits_1366_by_768_screen(driver, station_project):
    driver.load_project(station_project)
    for title in ("Pins", "Sections", "Layers", "Globe", "Elements", "Compare methods", "Compare maps", "Locate"):
        driver.click_tab(title)
    assert (driver.window.width(), driver.window.height()) == (1366, 730)
    assert driver.window.minimumSizeHint().height() < 640


def test_default_window_size_reserves_title_bar_height(driver):
    window = MainWindow()
    assert window.height() + 30 <= window.screen().availableSize().height()
    window.close()


def test_message_banner_does_not_shift_map_on_screen(driver, line_project):
    pin, map_view = line_project.pins[1], driver.map_view
    driver.load_project(line_project)
    initial_position = map_view.mapToGlobal(driver.zoom_to_position(pin.lat, pin.lon, 2))
    driver.session.warning_reported.emit("Two\nlines")
    driver.wait_until_idle()
    assert (map_view.mapToGlobal(driver.to_map_pixel(pin.lat, pin.lon)) - initial_position).manhattanLength() <= 1


def test_zoom_shortcut_applies_to_active_view(driver, line_project):
    driver.load_project(line_project)
    initial_transform, globe = driver.map_view.transform, driver.find_widget("globe")
    driver.click_tab("Globe")
    driver.wait_until_idle(lambda: not globe.is_animating)
    initial_zoom = globe.camera.zoom
    driver.press_keys("+", globe)
    assert globe.camera.zoom > initial_zoom
    assert driver.map_view.transform == initial_transform


def test_themes_have_24_distinct_pass_colours():
    assert [len({theme.get_pass_colour(pass_index) for pass_index in range(24)}) for theme in (LIGHT, DARK)] == [24, 24]
