"""The Progress plots."""

import numpy as np
from PySide6.QtCore import QPointF

from tests.gui.window.test_inspection import grab_rgb


def fit_sample(driver):
    driver.click_button("A line with curves")
    driver.trigger_action("fit")
    return driver.find_widget("progress")


def test_cancelled_fit_leaves_plot_of_last_fit(driver):
    plot = fit_sample(driver)
    caption, rgb = plot.caption, grab_rgb(plot)
    driver.trigger_action("fit", wait=False)
    driver.trigger_action("cancel")
    assert plot.caption == caption
    assert np.array_equal(grab_rgb(plot), rgb)


def test_x_axis_has_title(driver):
    assert fit_sample(driver).getAxis("bottom").labelText == "Iteration"


def test_result_is_not_joined_to_iterations(driver, monkeypatch):
    monkeypatch.setattr("trackfit_gui.model.progress.MAX_SNAPSHOT_TIME_FRACTION", np.inf)  # records every iteration
    plot = fit_sample(driver)
    result_step = driver.session.fit_history.last_step

    def count_drawn_pixels(step):
        column = plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(step, 0))).x()
        area = plot.view_box.sceneBoundingRect()
        return np.count_nonzero(grab_rgb(plot)[int(area.top()) + 20 : int(area.bottom()) - 8, column, 0] < 200)

    assert count_drawn_pixels(result_step - 0.5) == 0
    assert any(count_drawn_pixels(step + 0.5) for step in range(1, result_step - 1))
    assert count_drawn_pixels(result_step) > 0


def test_samples_of_smooth_curve_are_not_plotted_as_vertices(driver):
    fit_sample(driver)
    assert not driver.find_widget("vertex_count").isVisible()
