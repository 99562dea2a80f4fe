"""Tests of the project coordinate system on the command line."""

import csv
import json
from pathlib import Path

import numpy as np
import pyogrio
import pyproj
import pytest
import shapely
from typer.testing import CliRunner

from tests.grid_files import write_grid_pins, write_gtx, write_ntv2
from trackfit_gui import open_project, read_map, read_pins
from trackfit_gui.cli.app import app
from trackfit_gui.project.sample import write_sample

FEET_CRS = "+proj=tmerc +lon_0=9 +x_0=100000 +datum=WGS84 +units=us-ft"
US_FOOT_M = 1200 / 3937


@pytest.fixture(autouse=True)
def sample_directory(tmp_path, monkeypatch):
    write_sample(tmp_path)
    monkeypatch.chdir(tmp_path)


def run_command(*arguments, expected_exit_code=0):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"])
    assert result.exit_code == expected_exit_code, result.stderr
    return result.stderr if expected_exit_code else json.loads(result.stdout)


def fit_grid_pins(crs, *arguments):
    """Fit the sample with its pins in `crs`. Return the summary, and the coordinates of the pins."""
    xy = write_grid_pins(Path("grid.csv"), read_pins("pins.csv"), crs)
    return run_command("fit", "passes", "--pins", "grid.csv", "--pins-crs", crs, *arguments), xy


def read_dxf_pins(path):
    geometries = shapely.from_wkb(pyogrio.raw.read(path, where="Layer = 'PINS'")[2])
    return shapely.get_coordinates(geometries, include_z=True)


def test_datum_error_is_stated_once_and_does_not_fail_verdict():
    summary, xy = fit_grid_pins("EPSG:25832", "--required-accuracy", 1.9, "-o", "report.html", "-o", "map.csv")
    assert (summary["datum_accuracy_m"], summary["verdict"]) == (1, "pass")
    assert summary["reference_frame"].startswith("ETRS89")
    report = Path("report.html").read_text("utf-8")
    assert "The map is in ETRS89" in report and f"{xy[0, 0]:.3f}" in report
    assert "# reference frame: ETRS89" in Path("map.csv").read_text()
    assert read_map("map.csv").sections[0].vertices.sigma_m[0] < 0.05


@pytest.mark.parametrize("source", ["line.trackfit", "map.csv", "map.tfmap"])
def test_cad_export_defaults_to_grid_and_transformation_of_pins(source):
    _, xy = fit_grid_pins("EPSG:23032", "--transformation", "EPSG:1133", "-o", source)
    assert "ED50 to WGS 84 (1)" in run_command("export", source, "-o", "map.dxf")["grid"]
    assert read_dxf_pins("map.dxf")[:, :2] == pytest.approx(xy, abs=2e-3)
    assert run_command("export", source, "-o", "map.gpkg")["grid"] is None
    error = run_command("export", source, "-o", "map.dxf", "--transformation", "EPSG:1134", expected_exit_code=1)
    assert "would not reproduce" in error


def test_cad_export_uses_local_grid_if_pin_crs_is_distorted():
    summary, _ = fit_grid_pins("EPSG:3857", "-o", "map.dxf")
    assert summary["grids"][0].startswith("a local grid")


def test_project_crs_applies_to_gis_exports_in_feet():
    outputs = ("-o", "line.trackfit", "-o", "map.gpkg", "-o", "map.csv")
    run_command("fit", "passes", "--pins", "pins.csv", "--project-crs", FEET_CRS, *outputs)
    line = read_map("map.csv").sections[0].vertices
    expected = [*pyproj.Proj(FEET_CRS)(line.lon[0], line.lat[0]), line.height_m[0] / US_FOOT_M]
    sections, pins = (shapely.from_wkb(pyogrio.raw.read("map.gpkg", layer=name)[2]) for name in ("sections", "pins"))
    assert shapely.get_coordinates(sections, include_z=True)[0] == pytest.approx(expected, abs=0.01)
    assert shapely.get_coordinates(pins)[0] == pytest.approx(expected[:2], abs=0.01)
    row = next(csv.DictReader(line for line in Path("map.csv").read_text().splitlines() if line[0] != "#"))
    assert [float(row["easting"]), float(row["northing"])] == pytest.approx(expected[:2], abs=0.01)
    assert run_command("export", "line.trackfit", "-o", "map.gpkg", "--crs", "EPSG:4326")["grid"] is None


def test_locate_lists_grid_coordinates():
    _, xy = fit_grid_pins("EPSG:2056", "-o", "line.trackfit")
    Path("stakes.csv").write_text("name,section,chainage_m\nS1,West-Mill Lane,0\n")
    run_command("locate", "line.trackfit", "stakes.csv", "--reverse", "-o", "out.csv")
    (row,) = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert [float(row["easting"]), float(row["northing"])] == pytest.approx(xy[0], abs=1e-3)
    run_command("locate", "line.trackfit", "passes", "-o", "out.csv")
    row = next(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    expected = pyproj.Transformer.from_crs(4326, 2056).transform(float(row["lat"]), float(row["lon"]))
    assert (float(row["easting"]), float(row["northing"])) == pytest.approx(expected, abs=0.01)


def test_new_transformation_converts_pins_of_project_again():
    _, xy = fit_grid_pins("EPSG:23032", "-o", "line.trackfit")
    old_pin = open_project("line.trackfit").pins[0]
    lon, lat = pyproj.Proj("EPSG:23032")(*xy[0], inverse=True)
    north_arcsec, east_arcsec = (old_pin.lat - lat) * 3600 + 0.01, (old_pin.lon - lon) * 3600
    write_ntv2(Path("local.gsb"), lat=47, lon=9, north_arcsec=north_arcsec, east_arcsec=east_arcsec)
    run_command("fit", "line.trackfit", "--transformation", "local.gsb", "-o", "line.trackfit", "-o", "map.dxf")
    assert (open_project("line.trackfit").pins[0].lat - old_pin.lat) * 3600 == pytest.approx(0.01, abs=1e-4)
    assert read_dxf_pins("map.dxf")[:, :2] == pytest.approx(xy, abs=1e-3)
    listing = run_command("transformations", "line.trackfit")
    assert Path(listing["selected"]).name == "local.gsb"
    assert "EPSG:1133" in [entry["code"] for entry in listing["transformations"]]


def test_geoid_grid_converts_heights_to_sea_level():
    write_gtx(Path("geoid.gtx"), lat=47.05, lon=9, separation_m=48)
    Path("run.csv").write_text(
        "lat,lon,height_ellipsoid_m\n" + "".join(f"47.05,{lon:.6f},500\n" for lon in np.linspace(9.449, 9.461, 200))
    )
    Path("ends.csv").write_text("name,lat,lon\nA,47.05,9.45\nB,47.05,9.46\n")
    summary = run_command("fit", "run.csv", "--pins", "ends.csv", "--geoid", "geoid.gtx", "-o", "map.csv")
    assert summary["height_datum"] == "sea level"
    assert read_map("map.csv").sections[0].vertices.height_m == pytest.approx(452, abs=0.01)


def test_locate_reads_grid_coordinates_with_transformation_of_map():
    _, xy = fit_grid_pins("EPSG:23032", "--transformation", "EPSG:1134", "-o", "map.csv")
    Path("points.csv").write_text("easting,northing\n" + "".join(f"{x},{y}\n" for x, y in xy))
    run_command("locate", "map.csv", "points.csv", "--crs", "EPSG:23032", "--nearest", "-o", "out.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert float(rows[1]["offset_m"]) == pytest.approx(0, abs=2e-3)


def test_project_accepts_new_path_of_moved_grid_file():
    write_ntv2(Path("local.gsb"), lat=47, lon=9, north_arcsec=-3.1, east_arcsec=-3.8)
    _, xy = fit_grid_pins("EPSG:23032", "--transformation", "local.gsb", "-o", "line.trackfit")
    Path("local.gsb").rename("passes/local.gsb")
    assert "does not exist" in run_command("export", "line.trackfit", "-o", "map.dxf", expected_exit_code=1)
    run_command("fit", "line.trackfit", "--transformation", "passes/local.gsb", "-o", "map.dxf")
    assert read_dxf_pins("map.dxf")[:, :2] == pytest.approx(xy, abs=1e-3)
