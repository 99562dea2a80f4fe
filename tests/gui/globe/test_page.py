"""Rendering, navigation, selection and regression in the Globe tab."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QAction, QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from trackfit_gui import fit
from trackfit_gui.geometry import sphere
from trackfit_gui.gui.globe import Globe, GlobePage
from trackfit_gui.gui.globe.basemap import get_palette
from trackfit_gui.gui.globe.camera import compute_north_up_axes
from trackfit_gui.gui.map_features import MapFeature
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import ChainageInterval
from trackfit_gui.project import Project
from trackfit_gui.project.state import Result
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey

TIMEOUT_MS = 60_000


@pytest.fixture(scope="module")
def project():
    simulation = simulate_survey(
        [*make_straight(400), *make_curve(500, 400), *make_straight(400)], pass_count=2, noise_m=0.3, seed=1
    )
    unfitted = Project(survey=simulation.survey, pins=simulation.pins)
    track_map = fit(simulation.survey, simulation.pins, method="mpmopt")
    return replace(unfitted, result=Result(track_map=track_map, inputs=unfitted.inputs))


@pytest.fixture
def page(qtbot, project, monkeypatch):
    monkeypatch.setattr("trackfit_gui.gui.globe.viewport.ANIMATION_DURATION_S", 0.03)
    monkeypatch.setattr("trackfit_gui.gui.globe.page.PLAYBACK_INTERVAL_MS", 5)
    page = GlobePage(Session(project))
    qtbot.addWidget(page)
    page.resize(900, 600)
    page.show()
    wait_until_idle(qtbot, page)
    yield page
    page.session.jobs.shut_down()


def wait_until_idle(qtbot, page):
    def is_idle():
        page.globe.grab()  # a paint event starts any pending scene job or zoom
        return page.session.jobs.is_idle and not page.globe.is_animating and not page.is_regressing

    qtbot.waitUntil(is_idle, timeout=TIMEOUT_MS)


def to_pixel(page, chainage_m):
    """Return the globe pixel at `chainage_m` on the first section."""
    lat, lon, _ = page.session.sections[0].vertices.interpolate_positions(chainage_m)
    column, row = page.globe.camera.to_px(sphere.from_lat_lon(lat=lat[0], lon=lon[0]))
    return QPoint(round(float(column)), round(float(row)))


def grab_pixels(widget):
    image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    return np.frombuffer(image.constBits(), np.uint32).copy()


def contains_colour(widget, hex_colour):
    pixels_bgr = grab_pixels(widget).view(np.uint8).reshape(-1, 4)[:, :3]
    expected_bgr = np.array(list(bytes.fromhex(hex_colour[1:])[::-1]), np.int16)
    return bool((np.abs(pixels_bgr - expected_bgr).max(axis=1) < 45).any())


def test_initial_view_contains_survey_and_draws_passes(page):
    assert page.findChild(QWidget, "globe") is page.globe
    assert all(page.globe.rect().contains(to_pixel(page, chainage_m)) for chainage_m in (0, 600, 1190))
    assert (to_pixel(page, 0) - to_pixel(page, 1190)).manhattanLength() > 400
    assert contains_colour(page.globe, get_colours().get_pass_colour(1))


def test_disabled_pass_is_not_drawn(qtbot, page):
    pass_name = page.session.survey.passes[1].name
    page.session.apply_edit("Disable pass", lambda project: replace(project, switched_off=frozenset([pass_name])))
    wait_until_idle(qtbot, page)
    assert not contains_colour(page.globe, get_colours().get_pass_colour(1))


def test_hidden_features_are_not_drawn(page):
    page.session.set_feature_visible(MapFeature.FIXES, False)
    page.session.set_feature_visible(MapFeature.UNUSED_FIXES, False)
    assert not contains_colour(page.globe, get_colours().get_pass_colour(1))


def test_far_side_of_earth_is_not_drawn(page):
    page.globe.set_camera(replace(page.globe.camera, axes=compute_north_up_axes(-page.globe.camera.axes[2])))
    assert not contains_colour(page.globe, get_colours().get_pass_colour(1))


def test_each_wheel_step_changes_image_of_hidden_globe(qtbot):
    globe, images = Globe(Session()), set()
    qtbot.addWidget(globe)
    for _ in range(12):
        centre, input_state = QPointF(globe.rect().center()), (Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase)
        QApplication.sendEvent(globe, QWheelEvent(centre, centre, QPoint(), QPoint(0, 120), *input_state, False))
        images.add(grab_pixels(globe).tobytes())
    assert len(images) == 12


def test_drag_pans_without_changing_selection(qtbot, page):
    start, delta = to_pixel(page, 600), QPoint(70, -40)
    qtbot.mousePress(page.globe, Qt.LeftButton, pos=start)
    qtbot.mouseMove(page.globe, start + delta)
    qtbot.mouseRelease(page.globe, Qt.LeftButton, pos=start + delta)
    assert (to_pixel(page, 600) - start - delta).manhattanLength() <= 1
    assert page.session.selection == Selection()


def test_segment_tooltip_shows_length_azimuth_and_residual(page):
    page.globe.hovered.emit(QPointF(to_pixel(page, 200)))
    expected_azimuth_deg = page.session.sections[0].vertices.interpolate_positions(200)[2][0] % 360
    tooltip_values = dict(re.findall(r"(Length|Azimuth|Residual) ([\d.]+)", QToolTip.text()))
    assert float(tooltip_values["Azimuth"]) == pytest.approx(expected_azimuth_deg, abs=0.01)
    assert float(tooltip_values["Residual"]) < 3 < float(tooltip_values["Length"])
    assert page.session.cursor.chainage_m == pytest.approx(200, abs=3)


def test_clicks_select_pin_section_and_regression_interval(qtbot, page):
    qtbot.mouseClick(page.globe, Qt.LeftButton, pos=to_pixel(page, 0))
    assert page.session.selection == Selection(pin=page.session.pins[0].name)
    qtbot.mouseClick(page.globe, Qt.LeftButton, pos=to_pixel(page, 50))
    assert page.session.selection == Selection(section=page.session.sections[0].name)
    qtbot.mouseClick(page.globe, Qt.LeftButton, Qt.ShiftModifier, to_pixel(page, 350))
    page.regress_action.trigger()
    wait_until_idle(qtbot, page)
    assert page.result.earth.length_m == pytest.approx(300, abs=25)
    assert page.result.earth.rms_m < 3
    assert contains_colour(page.globe, get_palette().regression_curve)


def test_interval_regression_lies_on_map_despite_receiver_bias(qtbot, page):
    simulation = simulate_survey(make_straight(900), pass_count=1, noise_m=0.1, bias_m=3.0, seed=2)
    project = Project(survey=simulation.survey, pins=simulation.pins)
    track_map = fit(simulation.survey, simulation.pins)
    (section,) = track_map.sections
    assert abs(section.fit.passes[0].offset_m) > 1
    page.session.replace_project(replace(project, result=Result(track_map=track_map, inputs=project.inputs)))
    page.session.set_selection(Selection(section=section.name, interval=ChainageInterval(start_m=200, end_m=700)))
    page.regress_action.trigger()
    wait_until_idle(qtbot, page)
    earth, rows = page.result.earth, dict(page.result_panel.rows)
    assert abs(track_map.locate(lat=earth.start_lat, lon=earth.start_lon).offset_m[0]) < 0.1
    assert float(rows["From the map"].split()[2]) < 0.1
    assert list(rows)[:3] == ["Start", "Azimuth", "Speed"]
    expected_speed_m_per_s = 500 / np.count_nonzero(np.abs(simulation.chainage_m[0] - 450) < 250)  # at 1 Hz
    assert float(rows["Speed"].split()[0]) == pytest.approx(expected_speed_m_per_s, rel=0.03)


def test_band_has_width_of_95_percent_interval(page):
    line, globe = page.session.sections[0].fitted_line, page.globe
    half_width_m = 1.96 * np.interp(600, line.chainage_m, line.sigma_m)
    lat, lon, _ = line.interpolate_positions(600, half_width_m * np.array([0, -0.9, 0.9, -1.1, 1.1]))
    points = sphere.from_lat_lon(lat=lat, lon=lon)
    zoom = globe.camera.zoom * 100 / np.hypot(*np.diff(globe.camera.to_px(points[:2]))).item()
    globe.set_camera(replace(globe.camera, axes=compute_north_up_axes(points[0]), zoom=zoom))
    band_pixels = grab_pixels(globe)
    page.session.set_feature_visible(MapFeature.BAND, False)
    is_band = (band_pixels != grab_pixels(globe)).reshape(globe.height(), -1)
    columns, rows = np.round(globe.camera.to_px(points[1:])).astype(int)
    assert is_band[rows, columns].tolist() == [True, True, False, False]


def test_regression_displays_iterations_and_higher_degree_reduces_rms(qtbot, page):
    displayed_curves = set()

    def poll_regression():
        displayed_curves.add(page.globe.overlay and page.globe.overlay.curve)
        return not page.is_regressing

    page.session.set_selection(Selection(pass_name=page.session.survey.passes[0].name))
    page.regress_action.trigger()
    qtbot.waitUntil(poll_regression, timeout=TIMEOUT_MS)
    assert len(displayed_curves - {None}) > 1
    geodesic = page.result
    assert "m/s" in dict(page.result_panel.rows)["Speed"]
    page.degree_combo.setCurrentIndex(2)
    wait_until_idle(qtbot, page)
    assert page.result.earth.rms_m < geodesic.earth.rms_m / 2


def test_regression_closes_on_cancellation_or_input_change(qtbot, page):
    page.regress_action.trigger()
    page.session.jobs.cancel_jobs()
    wait_until_idle(qtbot, page)
    assert page.globe.overlay is None
    page.regress_action.trigger()
    wait_until_idle(qtbot, page)
    assert page.result_panel.isVisible()
    page.session.apply_edit("Clear", lambda _: Project())
    assert not page.result_panel.isVisible()
    assert not page.regress_action.isEnabled()


def test_zoom_request_centres_selection(qtbot, page):
    page.session.set_selection(Selection(pin=page.session.pins[-1].name), zoom=True)
    wait_until_idle(qtbot, page)
    pin_pixel = to_pixel(page, page.session.sections[0].vertices.length_m)
    assert (pin_pixel - page.globe.rect().center()).manhattanLength() < 20


def test_example_shows_unit_sphere_and_closing_restores_survey_view(qtbot, page):
    page.findChild(QAction, "sphere_example").trigger()
    wait_until_idle(qtbot, page)
    assert not page.globe.is_geographic
    assert page.globe.camera.zoom < 1.2 < page.result.speed
    qtbot.mouseClick(page.result_panel.close_button, Qt.LeftButton)
    wait_until_idle(qtbot, page)
    assert page.globe.rect().contains(to_pixel(page, 600))
    assert page.globe.camera.zoom > 1000


@pytest.mark.parametrize("dimension", [2, 3, 6])
def test_open_points_accepts_any_dimension(qtbot, page, tmp_path, dimension):
    table = np.c_[np.arange(9), np.cos(np.arange(9) / 4), np.sin(np.arange(9) / 4), np.zeros((9, dimension - 2))]
    header = ",".join(["t", *(f"x{i}" for i in range(dimension))])
    np.savetxt(tmp_path / "points.csv", table, delimiter=",", header=header, comments="")
    page.open_points(tmp_path / "points.csv")
    wait_until_idle(qtbot, page)
    assert page.result.speed == pytest.approx(2)


def test_open_points_reports_file_name_and_cause_for_zero_vector(qtbot, page, tmp_path):
    (tmp_path / "points.csv").write_text("t,x0,x1\n0,1,0\n1,0,0\n")
    with qtbot.waitSignal(page.session.error_reported, timeout=TIMEOUT_MS) as error_signal:
        page.open_points(tmp_path / "points.csv")
    assert "points.csv" in error_signal.args[0]
    assert "zero vector" in error_signal.args[0]


def test_export_image_writes_png_at_double_resolution(page, tmp_path, monkeypatch):
    monkeypatch.setattr("trackfit_gui.gui.image_export.prompt_output_file", lambda *_: tmp_path / "globe.png")
    page.findChild(QAction, "save_globe").trigger()
    assert QImage(str(tmp_path / "globe.png")).size() == 2 * page.globe.size()


def test_import_does_not_load_numba_scipy_or_pyproj():
    code = "import sys, trackfit_gui.gui.globe; print({'numba', 'scipy', 'pyproj'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
