"""Orthophotos and drawings as layers, and the colour and opacity of layers."""

import shutil

import ezdxf
import pytest
from pyproj import Geod
from PySide6.QtGui import QColor

from tests.gui.window.driver import wait_until
from tests.gui.window.test_inspection import grab_rgb, has_colour
from tests.layer_files import BLUE, GREEN, RED, YELLOW, make_quadrants, to_grid, write_geotiff
from trackfit_gui.gui.theme import LIGHT
from trackfit_gui.project import Project, open_project, save_project

LAT, LON = 47.05, 9.46


def read_colour(driver, azimuth_deg, distance_m):
    """Return the colour of the map at `azimuth_deg` and `distance_m` from (`LAT`, `LON`)."""
    driver.map_view.grab()
    driver.wait_until_idle()
    lon, lat, _ = Geod(ellps="WGS84").fwd(LON, LAT, azimuth_deg, distance_m)
    pixel = driver.to_map_pixel(lat, lon)
    return pytest.approx(tuple(grab_rgb(driver.map_view)[pixel.y(), pixel.x()]), abs=35)


def select_layer(driver, name):
    driver.click_tab("Layers")
    driver.click_row(driver.find_widget("layers"), [row[0] for row in driver.read_table("layers")].index(name))


def select_swiss_grid(dialog):
    assert not dialog.read_button.isEnabled()
    dialog.crs_chooser.set_crs("EPSG:2056")
    wait_until(dialog.read_button.isEnabled)
    dialog.read_button.click()


def write_orthophoto(directory, crs="EPSG:2056"):
    directory.mkdir(exist_ok=True)
    return write_geotiff(directory / "ortho.tif", make_quadrants(), crs, to_grid("EPSG:2056", LAT, LON))


@pytest.mark.parametrize(("crs", "pixel_size"), [("EPSG:2056", 1), ("EPSG:25833", 1), ("EPSG:4326", 1e-5)])
def test_dropped_orthophoto_is_aligned_within_decimetres(driver, tmp_path, crs, pixel_size):
    driver.drop_files(write_geotiff(tmp_path / "a.tif", make_quadrants(), crs, to_grid(crs, LAT, LON), pixel_size))
    for distance_m in (100, 0.2):
        assert [read_colour(driver, azimuth, distance_m) for azimuth in (315, 45, 225, 135)] == [
            RED,
            GREEN,
            BLUE,
            YELLOW,
        ]
        driver.zoom_to_position(LAT, LON, 11)


def test_coordinate_system_of_orthophoto_is_prompted_once_per_directory(driver, tmp_path):
    for directory_name, is_prompted in (("first", True), ("first", False), ("second", True)):
        driver.load_project(Project())
        driver.expect_dialogs(*[select_swiss_grid] * is_prompted)
        driver.drop_files(write_orthophoto(tmp_path / directory_name, crs=None))
        assert read_colour(driver, 315, 100) == RED


def test_orthophoto_opacity_is_undone_and_saved_and_file_moves_with_project(driver, tmp_path):
    driver.drop_files(write_orthophoto(tmp_path / "job"))
    select_layer(driver, "ortho")
    for percent in (80, 50):
        driver.find_widget("layer_opacity").setValue(percent)
    assert read_colour(driver, 315, 100) == (253, 125, 125)
    save_project(driver.session.project, tmp_path / "line.trackfit")
    driver.trigger_action("undo")
    assert read_colour(driver, 315, 100) == RED

    (moved_directory := tmp_path / "moved").mkdir()
    for name in ("job", "line.trackfit"):
        shutil.move(tmp_path / name, moved_directory)
    driver.load_project(open_project(moved_directory / "line.trackfit"))
    assert read_colour(driver, 315, 100) == (253, 125, 125)


def test_missing_orthophoto_is_reported(driver, tmp_path):
    driver.drop_files(path := write_orthophoto(tmp_path))
    path.unlink()
    driver.zoom_to_position(LAT, LON, 1)
    assert read_colour(driver, 315, 100) == QColor(LIGHT.canvas).getRgb()[:3]
    assert "ortho.tif does not exist" in driver.message


def test_drawing_is_shown_with_texts_in_selected_colour(driver, tmp_path):
    x, y = to_grid("EPSG:2056", LAT, LON)
    document = ezdxf.new()
    document.modelspace().add_circle((x, y), 100)
    document.modelspace().add_text("Platform <1>").set_placement((x, y))
    document.saveas(tmp_path / "site.dxf")
    driver.expect_dialogs(select_swiss_grid)
    driver.drop_files(tmp_path / "site.dxf")
    assert has_colour(driver.map_view, LIGHT.layer)
    assert "Platform <1>" in dict(driver.map_view.labels)
    select_layer(driver, "site")
    driver.expect_dialogs(lambda dialog: (dialog.setCurrentColor(QColor("magenta")), dialog.accept()))
    driver.click_button("Colour…")
    assert has_colour(driver.map_view, "magenta")
    driver.trigger_context_action(driver.find_widget("layers"), "Reset")
    assert not has_colour(driver.map_view, "magenta")


def test_style_of_built_in_layer_applies_to_next_window(driver, open_window, line_project):
    driver.load_project(line_project)
    select_layer(driver, "Line")
    driver.expect_dialogs(lambda dialog: (dialog.setCurrentColor(QColor("magenta")), dialog.accept()))
    driver.click_button("Colour…")
    assert driver.session.project is line_project
    (next_driver := open_window()).load_project(line_project)
    assert has_colour(next_driver.map_view, "magenta")
