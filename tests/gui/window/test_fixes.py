"""The fix table, and the colouring, filtering, selection and exclusion of fixes in every view."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit

from tests.gui.window.driver import LEFT_BUTTON
from tests.gui.window.test_inspection import grab_rgb, has_colour
from trackfit_gui.gui.fix_legend import QUALITY_COLOURS, FixAttribute
from trackfit_gui.model import FixQuality, FixStatus, Pass, Survey
from trackfit_gui.project import Project, edits

FLOAT_FIX_INDICES = range(100, 160)  # of the second pass
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture(scope="module")
def flagged_project(line_project):
    """The fitted line, whose second pass has quality flags and stated accuracies."""
    passes = list(line_project.survey.passes)
    is_float = np.isin(np.arange(len(passes[1])), FLOAT_FIX_INDICES)
    quality = np.where(is_float, FixQuality.RTK_FLOAT, FixQuality.RTK_FIXED)
    passes[1] = replace(passes[1], quality=quality, accuracy_m=np.where(is_float, 0.4, 0.02))
    project = replace(line_project, survey=Survey(tuple(passes)))
    return replace(project, result=replace(project.result, inputs=project.inputs))


@pytest.fixture
def table(driver, flagged_project):
    driver.load_project(flagged_project)
    driver.click_tab("Fixes")
    return driver.find_widget("fixes")


def read_row(table, row_index):
    return {column.title: column.format_cell(table.rows[row_index]) for column in table.columns}


def apply_filter(driver, unchecked=(), **texts):
    def fill_form(dialog):
        for name in unchecked:
            dialog.findChild(QCheckBox, name).setChecked(False)
        for name, text in texts.items():
            driver.enter_text(dialog.findChild(QLineEdit, name), text)
        driver.click_button("Filter", dialog)

    driver.expect_dialogs(fill_form)
    driver.click_button("Filter…")


def click_header(driver, table, title):
    header, index = table.horizontalHeader(), [column.title for column in table.columns].index(title)
    QTest.mouseClick(header.viewport(), LEFT_BUTTON, pos=QPoint(header.sectionViewportPosition(index) + 20, 8))
    driver.wait_until_idle()


def list_excluded(driver):
    return [np.flatnonzero(survey_pass.excluded).tolist() for survey_pass in driver.session.survey.passes]


def to_plot_pixel(plot, chainage_m, offset_m):
    return plot.mapFromScene(plot.view_box.mapViewToScene(QPointF(chainage_m, offset_m)))


def test_row_has_attributes_of_fix(table, flagged_project):
    matches = flagged_project.track_map.sections[1].fit.matches
    (match_index,) = np.flatnonzero((matches.pass_index == 1) & (matches.fix_index == 120))
    row = read_row(table, len(flagged_project.survey.passes[0]) + 120)
    assert len(table.rows) == flagged_project.survey.fixes
    assert 20 < float(row.pop("Speed (km/h)")) < 40
    assert row == {
        "Pass": "pass2",
        "Fix": "121",
        "Status": FixStatus(matches.status[match_index]).label,
        "Residual (m)": f"{matches.corrected_offset_m[match_index]:.3f}",
        "Quality": "RTK float",
        "Accuracy (m)": "0.400",
        "Time (UTC)": "2026-06-02 08:02:00.00",
        "Section": "Mill Lane-East",
        "Chainage (m)": f"{matches.chainage_m[match_index]:.1f}",
    }


def test_largest_residual_is_found_on_map_and_plot_from_table(driver, table, flagged_project):
    for _ in range(2):
        click_header(driver, table, "Residual (m)")
    section = max(flagged_project.track_map.sections, key=lambda section: np.abs(section.fit.matches.residual_m).max())
    matches = section.fit.matches
    index = np.abs(matches.residual_m).argmax()
    assert float(read_row(table, 0)["Residual (m)"]) == pytest.approx(matches.residual_m[index], abs=1e-3)
    initial_rgb = grab_rgb(driver.map_view)
    driver.click_row(table, 0)
    assert (grab_rgb(driver.map_view) != initial_rgb).any()
    driver.press_keys("Return", table)
    survey_pass, fix_index = flagged_project.survey.passes[matches.pass_index[index]], matches.fix_index[index]
    pixel = driver.to_map_pixel(survey_pass.lat[fix_index], survey_pass.lon[fix_index])
    assert (pixel - driver.map_view.rect().center()).manhattanLength() < 4
    plot = driver.find_widget("fix_residuals")
    assert plot.section is section
    assert np.mean(plot.view_box.viewRange()[0]) == pytest.approx(matches.chainage_m[index], abs=1)
    assert dict(driver.read_table("details"))["Fix"] == f"{fix_index + 1} of {survey_pass.name}"


def test_click_on_map_selects_and_shows_row(driver, table, flagged_project):
    survey_pass = flagged_project.survey.passes[2]
    driver.click_map(driver.zoom_to_position(survey_pass.lat[2], survey_pass.lon[2], 12))
    (index,) = table.selectionModel().selectedRows()
    assert [read_row(table, index.row())[title] for title in ("Pass", "Fix")] == ["pass3", "3"]
    assert table.viewport().rect().contains(table.visualRect(index).center())


def test_click_in_plot_selects_row(driver, table, flagged_project):
    plot, matches = driver.find_widget("fix_residuals"), flagged_project.track_map.sections[0].fit.matches
    index = np.where(matches.status == FixStatus.USED, -matches.residual_m, 0).argmax()
    plot.view_box.setRange(xRange=matches.chainage_m[index] + np.array([-30, 30]), yRange=(-3, 3))
    pixel = to_plot_pixel(plot, matches.chainage_m[index], matches.residual_m[index])
    QTest.mouseClick(plot.viewport(), LEFT_BUTTON, pos=pixel)
    driver.wait_until_idle()
    row = read_row(table, table.currentIndex().row())
    assert (row["Pass"], int(row["Fix"])) == (f"pass{matches.pass_index[index] + 1}", matches.fix_index[index] + 1)


@pytest.mark.parametrize(
    "criteria",
    [
        {"unchecked": ("RTK fixed", "unknown")},
        {"min_accuracy_m": "0,1"},
        {"min_time_s": "2026-06-02 08:01:40", "max_time_s": "2026-06-02T10:02:39+02:00"},
    ],
)
def test_filtered_fixes_are_excluded_in_one_undo_step(driver, table, flagged_project, criteria):
    apply_filter(driver, **criteria)
    assert driver.find_widget("fix_count").text().startswith("60 of ")
    driver.click_button("Exclude all listed")
    assert list_excluded(driver) == [[], list(FLOAT_FIX_INDICES), [], []]
    assert read_row(table, 0)["Status"] == "excluded by hand"
    driver.trigger_action("undo")
    assert driver.session.project is flagged_project


def test_filter_by_date_speed_and_residual(driver, table, flagged_project):
    apply_filter(driver, min_time_s="2026-06-02", max_time_s="2026-06-02")
    assert len(table.rows) == len(flagged_project.survey.passes[1])
    apply_filter(driver, max_speed_km_per_h="10")
    assert len(table.rows) == pytest.approx(120, abs=5)  # the halt
    driver.click_button("Clear filter")
    apply_filter(driver, min_residual_m="5")
    residual_m = np.concatenate([section.fit.matches.residual_m for section in flagged_project.track_map.sections])
    assert len(table.rows) == np.count_nonzero(np.abs(residual_m) >= 5) > 0


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"min_time_s": "2.6.2026"}, "must have the form"),
        ({"max_residual_m": "nan"}, "must be a number"),
        ({"min_speed_km_per_h": "9", "max_speed_km_per_h": "3"}, "lower bound of the speed"),
    ],
)
def test_invalid_filter_is_reported_in_dialog(driver, table, texts, message):
    def submit_form(dialog):
        for name, text in texts.items():
            dialog.findChild(QLineEdit, name).setText(text)
        driver.click_button("Filter", dialog)
        assert message in dialog.error_label.text()
        dialog.reject()

    driver.expect_dialogs(submit_form)
    driver.click_button("Filter…")


def test_selected_rows_are_excluded_and_restored(driver, table):
    assert not driver.find_widget("exclude_fixes").isEnabled()
    driver.click_row(table, 1)
    driver.click_row(table, 3, modifiers=SHIFT)
    driver.press_keys("Del", table)
    assert list_excluded(driver) == [[1, 2, 3], [], [], []]
    driver.click_button("Restore 3 selected")
    assert list_excluded(driver) == [[], [], [], []]


def test_selection_is_dropped_when_pass_is_removed(driver, table):
    driver.click_row(table, 1)
    driver.session.apply_edit("Remove passes", lambda project: edits.remove_passes(project, ["pass1"]))
    driver.wait_until_idle()
    assert not table.selected_rows
    assert read_row(table, 120)["Section"] == "Mill Lane-East"


def test_colour_and_filter_apply_to_map_plot_and_globe(driver, table, flagged_project):
    survey_pass, colour = flagged_project.survey.passes[1], QUALITY_COLOURS[FixQuality.RTK_FLOAT]
    driver.zoom_to_position(survey_pass.lat[120], survey_pass.lon[120], 8)
    table.selectRow(len(flagged_project.survey.passes[0]) + 120)
    driver.find_widget("fix_colour").setCurrentText("Quality flag")
    driver.wait_until_idle()
    views = [driver.map_view, driver.find_widget("fix_residuals"), driver.find_widget("globe")]
    for is_shown in (True, False):
        driver.click_tab("Globe")
        driver.wait_until_idle(lambda: not views[2].is_animating)
        driver.click_tab("Map")
        assert [has_colour(view, colour) for view in views] == [is_shown] * 3
        apply_filter(driver, unchecked=["RTK float"])


@pytest.mark.parametrize("is_fitted", [False, True])
def test_every_attribute_has_legend(driver, table, flagged_project, is_fitted):
    driver.load_project(flagged_project if is_fitted else replace(flagged_project, result=None))
    legends = {}
    for attribute in FixAttribute:
        driver.find_widget("fix_colour").setCurrentText(attribute)
        driver.wait_until_idle()
        legends[attribute] = [fix_class.label for fix_class in driver.map_view.scene.fixes.styles.legend]
    assert legends["Date"] == [f"2026-06-0{day}" for day in range(1, 5)]
    assert legends["Speed"][:2] == ["< 10 km/h", "10 to 20 km/h"]
    assert legends["Stated accuracy"] == ["0.02 to 0.05 m", "≥ 0.2 m", "unknown"]
    assert len(legends["Residual"]) > 4 if is_fitted else legends["Residual"] == ["unknown"]


def test_map_lasso_ignores_hidden_fixes(driver, table):
    apply_filter(driver, min_accuracy_m="0.1")
    driver.press_keys("L")
    rect = driver.map_view.rect().adjusted(2, 2, -2, -2)
    driver.drag_mouse(rect.topLeft(), rect.topRight(), rect.bottomRight(), rect.bottomLeft())
    assert list_excluded(driver) == [[], list(FLOAT_FIX_INDICES), [], []]


def test_lasso_in_offsets_plot_excludes_and_restores(driver, line_project):
    driver.load_project(line_project)
    driver.click_tab("Offsets")
    driver.press_keys("L")
    plot, matches = driver.find_widget("offsets"), line_project.track_map.sections[0].fit.matches
    plot.view_box.setYRange(-2, 2)
    y_range = plot.view_box.viewRange()[1]
    corners = [to_plot_pixel(plot, *point) for point in ((500, 0), (900, 0), (900, 2), (500, 2))]
    driver.drag_mouse(*corners, widget=plot.viewport())
    passes = driver.session.survey.passes
    is_excluded = np.array([passes[i].excluded[j] for i, j in zip(matches.pass_index, matches.fix_index, strict=True)])
    distance = np.maximum(np.abs(matches.chainage_m - 700) / 200, np.abs(matches.offset_m - 1))
    assert is_excluded[distance < 0.95].all()
    assert sum(map(len, list_excluded(driver))) == np.count_nonzero(is_excluded[distance < 1.05]) > 20
    assert plot.view_box.viewRange()[1] == y_range
    assert driver.session.history.undo_label == "Exclude fixes"
    driver.drag_mouse(*corners, widget=plot.viewport(), modifiers=SHIFT)
    assert list_excluded(driver) == [[], [], [], []]


def test_escape_cancels_lasso_in_plot(driver, table, flagged_project):
    driver.press_keys("L")
    plot = driver.find_widget("fix_residuals")
    corners = [to_plot_pixel(plot, *point) for point in ((500, -1), (900, -1), (900, 1), (500, 1))]
    driver.drag_mouse(*corners, widget=plot.viewport(), before_release=lambda: QTest.keyClick(plot, Qt.Key.Key_Escape))
    assert driver.session.project is flagged_project


def test_large_selection_is_excluded_but_not_copied(driver):
    lat, lon = np.full(200_000, 47.0), np.linspace(9, 10, 200_000)
    driver.load_project(Project(survey=Survey((Pass(name="long", lat=lat, lon=lon),))))
    driver.click_tab("Fixes")
    table = driver.find_widget("fixes")
    assert [table.isColumnHidden(index) for index in (1, 3, 4, 7)] == [False, True, True, True]
    driver.click_row(table, 0)
    driver.press_keys("Ctrl+C", table)
    assert QApplication.clipboard().text().splitlines()[1].startswith("long\t1\t")
    driver.press_keys("Ctrl+A", table)
    driver.press_keys("Ctrl+C", table)
    assert "Cannot copy 200,000 rows" in driver.message
    driver.click_button("Exclude 200,000 selected")
    assert driver.session.survey.passes[0].excluded.all()
