"""The arrangement of the docks, the banners and the toolbar."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QDockWidget, QToolBar

from tests.gui.window.test_inspection import grab_rgb
from trackfit_gui.gui.window import MainWindow


# The windows of 1920 × 1080 and 1366 × 768 screens at 150% scaling.
@pytest.mark.parametrize(("size", "min_fraction"), [((1276, 686), 0.38), ((907, 490), 0.25)])
def test_map_exceeds_min_area_fraction_in_small_window(driver, line_project, size, min_fraction):
    window = MainWindow()
    window.resize(*size)
    window.show()
    window.session.replace_project(line_project)
    driver.wait_until_idle(lambda: window.session.jobs.is_idle)
    assert window.size().toTuple() == size
    assert window.map_view.width() * window.map_view.height() > min_fraction * size[0] * size[1]
    assert window.findChild(QToolBar, "tools").widgetForAction(window.commands["report"]).isVisible()
    window.close()


def test_reset_restores_closed_dock(driver):
    dock = driver.window.findChild(QDockWidget, "Selection")
    geometry = dock.geometry()
    dock.close()
    driver.trigger_action("reset_layout")
    assert dock.isVisible()
    assert (dock.x(), dock.width()) == (geometry.x(), geometry.width())


def test_banner_neither_moves_nor_resizes_map(driver, line_project):
    def get_map_geometry():
        return driver.map_view.mapTo(driver.window, QPoint()), driver.map_view.size()

    driver.load_project(line_project)
    expected_geometry = get_map_geometry()
    driver.session.error_reported.emit("A long message. " * 40)
    driver.wait_until_idle()
    banner = driver.find_widget("message")
    assert banner.isVisible()
    assert driver.window.childAt(banner.mapTo(driver.window, QPoint(4, 10))) is banner
    assert get_map_geometry() == expected_geometry


def test_active_tool_has_accent_colour_in_both_themes(driver, line_project):
    def measure_blueness(action_name):
        button = driver.window.findChild(QToolBar, "tools").widgetForAction(driver.find_action(action_name))
        red, _, blue = grab_rgb(button).mean(axis=(0, 1))
        return blue - red

    driver.load_project(line_project)
    driver.trigger_action("lasso")
    for theme in ("dark_theme", "light_theme"):
        driver.trigger_action(theme)
        assert measure_blueness("lasso") > measure_blueness("pan") + 30


def test_pins_panel_shows_whole_columns_and_every_field(driver, line_project):
    driver.load_project(line_project)
    driver.click_tab("Pins")
    table, sheet = driver.find_widget("pins"), driver.find_widget("pin_fields")
    assert table.horizontalHeader().length() <= table.viewport().width()
    assert table.verticalScrollBar().maximum() == sheet.verticalScrollBar().maximum() == 0
    assert dict(driver.read_table("pin_fields"))["Latitude"] == f"{line_project.pins[0].lat:.9f}"
    driver.click_row(table, 1)
    driver.find_widget("divides").click()
    assert [pin.divides for pin in driver.session.pins] == [True, False, True]
