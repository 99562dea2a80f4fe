"""Tests of the GIS exports, using GDAL and gpxpy as readers."""

import json
from dataclasses import replace

import gpxpy
import numpy as np
import pyogrio
import pyogrio.raw
import pyproj
import pytest
import shapely

from trackfit_gui.formats.maps import write_map
from trackfit_gui.model import HeightDatum, Line, TrackFitError
from trackfit_gui.model.topology import EvidenceGrade, SectionEvidence

GEOD = pyproj.Geod(ellps="WGS84")
SECTION_LAYERS = {".geojson": None, ".gpkg": "sections", ".shp": None, ".kml": "sections", ".gpx": "tracks"}
parametrize_suffix = pytest.mark.parametrize("suffix", SECTION_LAYERS)


def read_features(path, layer):
    """Return the geometries of `layer`, and its columns keyed by lower-case name."""
    metadata, _, geometries, columns = pyogrio.raw.read(path, layer=layer)
    return shapely.from_wkb(geometries), {
        name.lower(): list(column) for name, column in zip(metadata["fields"], columns, strict=True)
    }


def export_and_read_sections(track_map, path, **options):
    write_map(track_map, path, **options)
    geometries, columns = read_features(path, SECTION_LAYERS[path.suffix])
    section_count = len(track_map.sections)
    return geometries[:section_count], {name: values[:section_count] for name, values in columns.items()}


def compute_max_deviation_m(line, lon, lat):
    line_azimuth_deg = GEOD.inv(line.lon[0], line.lat[0], line.lon[1], line.lat[1])[0]
    azimuth_deg, _, distance_m = GEOD.inv(np.full(len(lon), line.lon[0]), np.full(len(lon), line.lat[0]), lon, lat)
    return np.abs(distance_m * np.sin(np.radians(azimuth_deg - line_azimuth_deg))).max()


def sample_segments(geometry):
    """Return the x and y of points sampled on the straight segments of `geometry`."""
    parts = [shapely.get_coordinates(part) for part in shapely.get_parts(geometry)]
    return np.vstack([xy[:-1] + fraction * np.diff(xy, axis=0) for xy in parts for fraction in (0, 0.25, 0.5, 0.75)]).T


@parametrize_suffix
@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        ([67, 67.1], [20, 20.4]),
        ([-0.5, 0.5], [30, 31]),
        ([-16.8, -16.7], [179.9, -179.9]),
        ([65, 65.1], [-179.9, 179.9]),
        ([65, 65.1], [180, -179.9]),
        ([40, 40.1], [359.9, 0.1]),
        ([89.99, 89.99], [0, 170]),
    ],
)
def test_densified_line_is_within_one_centimetre_of_geodesic(create_map, tmp_path, suffix, lat, lon):
    line = Line(lat=lat, lon=lon)
    (geometry,), _ = export_and_read_sections(create_map(AB=line), tmp_path / f"map{suffix}")
    assert compute_max_deviation_m(line, *sample_segments(geometry)) <= 0.01
    assert GEOD.geometry_length(geometry) == pytest.approx(line.length_m, abs=0.01)
    assert np.abs(shapely.get_coordinates(geometry)[:, 0]).max() <= 180


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_projected_layer_has_crs_and_follows_geodesic(create_map, tmp_path, suffix):
    # The projected geodesic has its maximum curvature at the edge of the zone.
    line = Line(lat=[60, 60.2], lon=[11.9, 11.9])
    (geometry,), _ = export_and_read_sections(create_map(AB=line), tmp_path / f"map{suffix}", crs="EPSG:32632")
    assert pyogrio.read_info(tmp_path / f"map{suffix}", layer=SECTION_LAYERS[suffix])["crs"] == "EPSG:32632"
    assert compute_max_deviation_m(line, *pyproj.Proj("EPSG:32632")(*sample_segments(geometry), inverse=True)) <= 0.01


@parametrize_suffix
def test_special_names_round_trip(special_names_map, tmp_path, suffix):
    _, columns = export_and_read_sections(special_names_map, tmp_path / f"map{suffix}")
    names = [section.name for section in special_names_map.sections]
    # GDAL strips leading and trailing whitespace when it reads these formats.
    normalize_name = str.strip if suffix in (".shp", ".kml", ".gpx") else str
    assert list(map(normalize_name, columns["name"])) == list(map(normalize_name, names))


@pytest.mark.parametrize(
    ("name", "pins_file", "layer"),
    [("a.gpkg", "a.gpkg", "pins"), ("a.shp", "a_pins.shp", None), ("a.kml", "a.kml", "pins")],
)
def test_sections_and_pins_are_layers_with_attributes(line_map, tmp_path, name, pins_file, layer):
    geometries, sections = export_and_read_sections(line_map, tmp_path / name)
    vertices = line_map.sections[1].vertices
    assert shapely.get_coordinates(geometries[1], include_z=True)[:, 2] == pytest.approx(vertices.height_m, abs=1e-3)
    assert (sections["start_pin"][1], sections["end_pin"][1]) == ("P2", "P3")
    assert float(sections["length_m"][1]) == pytest.approx(vertices.length_m, abs=1e-3)
    points, pins = read_features(tmp_path / pins_file, layer)
    assert (pins["name"], pins["kind"][0], float(pins["km"][0])) == (["P1", "P2", "P3"], "switch", 12.345)
    assert (points[0].x, points[0].y) == pytest.approx((9.45, 47.05), abs=1e-9)


def test_gpx_contains_tracks_waypoints_and_heights(line_map, tmp_path):
    write_map(line_map, tmp_path / "map.gpx")
    document = gpxpy.parse((tmp_path / "map.gpx").read_text("utf-8"))
    assert [(point.name, point.elevation) for point in document.waypoints] == [("P1", 480), ("P2", None), ("P3", None)]
    heights_m = [point.elevation for point in document.tracks[0].segments[0].points]
    assert heights_m == pytest.approx(line_map.sections[0].vertices.height_m, abs=1e-3)


def test_geojson_uses_z_only_for_ellipsoidal_heights(create_map, tmp_path):
    track_map = create_map(AB=Line(lat=[50, 50.001], lon=[4, 4], height_m=[10, 11]))
    features = {}
    for datum in HeightDatum:
        write_map(replace(track_map, height_datum=datum), tmp_path / "map.geojson")
        features[datum] = json.loads((tmp_path / "map.geojson").read_text())["features"][0]
    assert features[HeightDatum.ELLIPSOID]["geometry"]["coordinates"][0] == [4, 50, 10]
    assert features[HeightDatum.SEA_LEVEL]["geometry"]["coordinates"][0] == [4, 50]
    assert features[HeightDatum.SEA_LEVEL]["properties"]["heights_m"] == [10, 11]


def test_network_marks_switch_branches_as_not_navigable(create_map, tmp_path):
    track_map = create_map(
        AS=Line(lat=[50, 50], lon=[3.99, 4]),
        SB=Line(lat=[50, 50], lon=[4, 4.01]),
        CS=Line(lat=[50.0005, 50], lon=[4.01, 4]),
    )
    write_map(track_map, tmp_path / "map.network.geojson")
    geometries, columns = read_features(tmp_path / "map.network.geojson", None)
    assert [geometry.geom_type for geometry in geometries[:3]] == ["LineString"] * 3
    assert columns["id"][:3] == ["AS", "SB", "CS"] and len(set(columns["id"])) == 6
    keys = "type", "netelementa", "positionona", "netelementb", "positiononb", "navigability"
    assert set(zip(*(columns[key][3:] for key in keys), strict=True)) == {
        ("netrelation", "AS", 1, "SB", 0, "both"),
        ("netrelation", "AS", 1, "CS", 1, "both"),
        ("netrelation", "SB", 0, "CS", 1, "none"),
    }


def test_shapefile_rejects_name_above_field_limit(line_map, tmp_path):
    with pytest.raises(TrackFitError, match="254 bytes"):
        write_map(replace(line_map, sections=(replace(line_map.sections[0], name="é" * 128),)), tmp_path / "map.shp")


def test_shapefile_export_deletes_stale_spatial_index(line_map, tmp_path):
    (tmp_path / "map.qix").write_text("stale index")
    write_map(line_map, tmp_path / "map.shp")
    assert not (tmp_path / "map.qix").exists()


def test_geopackage_with_journal_is_not_overwritten(line_map, tmp_path):
    (tmp_path / "map.gpkg-wal").touch()
    with pytest.raises(TrackFitError, match="open in another program"):
        write_map(line_map, tmp_path / "map.gpkg")


def test_shapefile_truncates_pass_list_at_field_limit(line_map, tmp_path):
    evidence = SectionEvidence(grade=EvidenceGrade.CONFIRMED, passes=tuple(f"läufe {index}" for index in range(90)))
    sections = tuple(replace(section, evidence=evidence) for section in line_map.sections)
    write_map(replace(line_map, sections=sections), tmp_path / "map.shp")
    metadata, _, _, columns = pyogrio.raw.read(tmp_path / "map.shp")
    row = {name: column[0] for name, column in zip(metadata["fields"], columns, strict=True)}
    *names, ellipsis = row["passes"].split("; ")
    assert (row["evidence"], row["pass_count"], ellipsis) == ("confirmed", 90, "...")
    assert names == list(evidence.passes[:23])
