"""Plots stacked on one chainage axis."""

import pytest
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from tests.gui.window.test_inspection import has_colour, to_plot_pixel
from trackfit_gui.gui.theme import LIGHT


def test_stacked_plots_share_one_chainage_axis(driver, line_project, tmp_path):
    driver.load_project(line_project)
    driver.click_tab("Stack")
    initial_height_px = driver.find_widget("stack").height()
    driver.find_widget("stack_height").click()
    driver.wait_until_idle()
    assert driver.find_widget("stack").height() > initial_height_px
    plots = [driver.find_widget(f"stacked_{name}") for name in ("offsets", "curvature", "height")]
    assert [plot.getAxis("bottom").isVisible() for plot in plots] == [False, False, True]
    assert has_colour(plots[0], LIGHT.passes[1])
    driver.scroll_wheel(plots[1].viewport(), to_plot_pixel(plots[1], 700), 4)
    start_m, end_m = plots[0].view_box.viewRange()[0]
    assert start_m < 700 < end_m < start_m + 1000
    assert len({plot.mapToGlobal(to_plot_pixel(plot, 800)).x() for plot in plots}) == 1
    QTest.mouseMove(plots[0].viewport(), to_plot_pixel(plots[0], 800))
    assert driver.session.cursor.chainage_m == pytest.approx(800, abs=2)
    driver.trigger_context_action(plots[2], "Show all")
    assert plots[0].view_box.viewRange()[0][1] > 2300

    driver.expect_dialogs(tmp_path / "stack.png")
    driver.click_button("Save image…")
    assert QImage(str(tmp_path / "stack.png")).height() == 2 * sum(plot.height() for plot in plots)


def test_checked_plots_are_restored_in_next_window(open_window):
    driver = open_window()
    driver.click_tab("Stack")
    driver.find_widget("stack_offsets").click()
    driver = open_window()
    driver.click_tab("Stack")
    assert [driver.find_widget(f"stacked_{name}").isVisible() for name in ("offsets", "curvature")] == [False, True]
