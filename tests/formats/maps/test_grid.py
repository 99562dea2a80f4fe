"""Tests of exports in a projected coordinate system."""

import ezdxf
import numpy as np
import pyproj
import pytest
from lxml import etree

from tests.formats.maps.helpers import UTM, build_design_map
from trackfit_gui import read_design
from trackfit_gui.formats.maps import write_map
from trackfit_gui.formats.maps.setting_out import compute_setting_out
from trackfit_gui.model import Line, TrackFitError

UTM_FEET, US_FOOT_M = "+proj=utm +zone=32 +datum=WGS84 +units=us-ft", 1200 / 3937


@pytest.fixture(scope="module")
def design_map():
    return build_design_map()


@pytest.mark.parametrize("name", ["map.dxf", "map.xml"])
@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:3395", "EPSG:4087", "EPSG:3034", "EPSG:32634"])
def test_cad_export_rejects_distorted_grid(line_map, tmp_path, name, crs):
    with pytest.raises(TrackFitError, match="scale factor"):
        write_map(line_map, tmp_path / name, crs=crs)
    assert not list(tmp_path.iterdir())


def test_gis_export_accepts_web_mercator(line_map, tmp_path):
    assert "EPSG:3857" in write_map(line_map, tmp_path / "map.gpkg", crs="EPSG:3857")


def test_cad_export_accepts_extended_utm_zone(create_map, tmp_path):
    bergen_map = create_map(AB=Line(lat=[60.39, 60.38], lon=[5.33, 5.34]))
    assert "EPSG:25833" in write_map(bergen_map, tmp_path / "map.dxf", crs="EPSG:25833")


def test_dxf_pin_without_height_is_at_line_height(create_map, tmp_path):
    write_map(create_map(AB=Line(lat=[47, 47.001], lon=[9, 9.001], height_m=[480, 481])), tmp_path / "map.dxf")
    points = ezdxf.readfile(tmp_path / "map.dxf").modelspace().query("POINT")
    assert [point.dxf.location.z for point in points] == [480, 481]


@pytest.mark.parametrize("name", ["map.xml", "map.ifc", "map.dxf"])
def test_cad_export_in_feet_describes_same_track(design_map, tmp_path, name):
    def export_positions(crs):
        write_map(design_map, tmp_path / name, crs=crs)
        line = read_design(tmp_path / name, crs=crs, alignment="ELEMENTS" if name == "map.dxf" else None)[0].line
        chainage_m = np.linspace(0, line.length_m, 20)
        lat, lon, _ = line.interpolate_positions(chainage_m)
        return np.array([*pyproj.Proj(UTM)(lon, lat), np.interp(chainage_m, line.chainage_m, line.height_m)])

    assert export_positions(UTM_FEET) == pytest.approx(export_positions(UTM), abs=2e-3, rel=0, nan_ok=True)


def test_landxml_in_feet_equals_metric_export_in_another_unit(design_map, tmp_path):
    def export_numbers(crs):
        write_map(design_map, tmp_path / "map.xml", crs=crs)
        root = etree.parse(tmp_path / "map.xml")
        names = "length", "radius", "staStart", "staAhead", "staInternal", "station", "gauge"
        texts = [text for name in names for text in root.xpath(f"//@{name}")]
        texts += [element.text for element in root.iter("{*}Start", "{*}PI", "{*}CgPoint", "{*}PVI", "{*}ParaCurve")]
        return root, np.array(" ".join(texts).split(), float)

    (_, values_m), (root, values_ft) = export_numbers(UTM), export_numbers(UTM_FEET)
    assert values_ft * US_FOOT_M == pytest.approx(values_m, abs=1e-3, rel=0)
    assert root.find("{*}Units/{*}Imperial").get("linearUnit") == "USSurveyFoot"
    assert max(map(float, root.xpath("//@appliedCant"))) == pytest.approx(120 / 25.4, abs=1e-3)


def test_dxf_in_feet_has_pins_radii_and_stations_in_feet(design_map, tmp_path):
    write_map(design_map, tmp_path / "map.dxf", crs=UTM_FEET)
    modelspace = ezdxf.readfile(tmp_path / "map.dxf").modelspace()
    first_point = next(iter(modelspace.query("POLYLINE[layer=='SECTIONS']").first.points()))
    assert tuple(modelspace.query("POINT").first.dxf.location) == pytest.approx(tuple(first_point), abs=0.01, rel=0)
    assert modelspace.query("ARC").first.dxf.radius == pytest.approx(400 / US_FOOT_M, rel=1e-3)
    assert modelspace.query("TEXT[layer=='CHAINAGE']").first.dxf.text == "394+00"


def test_setting_out_table_has_only_coordinates_in_feet(design_map):
    values_m, values_ft = (compute_setting_out(design_map, crs=crs).columns for crs in (UTM, UTM_FEET))
    assert values_ft["easting"] * US_FOOT_M == pytest.approx(values_m["easting"], abs=1e-3, rel=0)
    assert values_ft["radius_m"] == pytest.approx(values_m["radius_m"], rel=1e-5, nan_ok=True)
