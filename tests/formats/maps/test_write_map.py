"""Tests of the `write_map` behaviour that is common to all formats."""

import time
from dataclasses import replace

import pytest

from tests.formats.logs import samples
from trackfit_gui.formats.maps import FORMATS, check_target, find_format, read_map, write_map
from trackfit_gui.model import Cancelled, Line, Progress, Provenance, TrackFitError

parametrize_suffix = pytest.mark.parametrize("suffix", [file_format.suffix for file_format in FORMATS])
parametrize_text_suffix = pytest.mark.parametrize(
    "suffix",
    [
        file_format.suffix
        for file_format in FORMATS
        if not (file_format.suffix.endswith(".tfmap") or file_format.has_verdict)
    ],
)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_output_is_deterministic(line_map, tmp_path):
    def write_all_formats():
        for file_format in FORMATS:
            write_map(line_map, tmp_path / f"map{file_format.suffix}")
        return read_files(tmp_path)

    first_files = write_all_formats()
    time.sleep(0.01)  # timestamps in a GeoPackage have a resolution of 1 ms
    assert write_all_formats() == first_files


@parametrize_text_suffix
def test_output_contains_provenance(line_map, tmp_path, suffix):
    write_map(line_map, tmp_path / f"map{suffix}")
    content = b"".join(read_files(tmp_path).values())
    for expected_text in (line_map.provenance.version, "method=cs", "tolerance_m=0.1", "pass3.gpx", "accurate to 1 m"):
        assert expected_text.encode() in content
    assert b"incomplete" not in content.lower()


@parametrize_suffix
def test_incomplete_map_is_rejected_with_section_name(incomplete_map, tmp_path, suffix):
    with pytest.raises(TrackFitError, match=r"incomplete.*P3-P4 \(no pass runs there"):
        write_map(incomplete_map, tmp_path / f"map{suffix}")
    assert not read_files(tmp_path)


@parametrize_text_suffix
def test_allowed_incomplete_map_is_marked(incomplete_map, tmp_path, suffix):
    write_map(incomplete_map, tmp_path / f"map{suffix}", allow_incomplete=True)
    files = read_files(tmp_path)
    assert b"incomplete map" in files.get("map.dbf", files[f"map{suffix}"]).lower()
    assert b"P3-P4" in b"".join(files.values())


def test_failures_are_preserved_through_conversions(incomplete_map, tmp_path):
    track_map = incomplete_map
    for name in ("a.csv", "b.tfmap", "c.csv"):
        write_map(track_map, tmp_path / name, allow_incomplete=True)
        track_map = read_map(tmp_path / name)
        assert track_map.failures == incomplete_map.failures
    with pytest.raises(TrackFitError, match="P3-P4"):
        write_map(track_map, tmp_path / "d.geojson")


@parametrize_suffix
def test_cancelled_export_preserves_existing_file(line_map, tmp_path, suffix):
    (path := tmp_path / f"map{suffix}").write_text("old")
    progress = Progress(on_step=lambda _, fraction: fraction > 0 and progress.cancel())
    with pytest.raises(Cancelled):
        write_map(line_map, path, progress=progress)
    assert read_files(tmp_path) == {path.name: b"old"}


@pytest.mark.parametrize(("source", "target"), [("pins.csv", "pins.csv"), ("map_pins.shp", "map.shp")])
def test_input_is_not_overwritten(line_map, tmp_path, source, target):
    (tmp_path / source).write_text("pins")
    with pytest.raises(TrackFitError, match="one of the inputs"):
        write_map(replace(line_map, sources=(str(tmp_path / source),)), tmp_path / target)
    assert read_files(tmp_path) == {source: b"pins"}


def test_source_map_file_is_not_overwritten(line_map, tmp_path):
    write_map(line_map, tmp_path / "map.csv")
    with pytest.raises(TrackFitError, match="one of the inputs"):
        write_map(read_map(tmp_path / "map.csv"), tmp_path / "map.csv")


@pytest.mark.parametrize("suffix", [file_format.suffix for file_format in FORMATS if file_format.requires_fit])
def test_formats_that_require_fit_reject_map_file(line_map, tmp_path, suffix):
    write_map(line_map, tmp_path / "map.csv")
    with pytest.raises(TrackFitError, match="from a project"):
        write_map(read_map(tmp_path / "map.csv"), tmp_path / f"map{suffix}")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("map.doc", {}, r"\.csv, \.tfmap"),
        ("csv", {}, "determine the format"),
        ("absent/map.csv", {}, "no directory"),
        ("map.csv", {"crs": "EPSG:1"}, "not a known coordinate system"),
        ("map.dxf", {"crs": "EPSG:4326"}, "no eastings"),
        ("map.gpkg", {"crs": "EPSG:4258"}, "no eastings"),
        ("map.kml", {"crs": "EPSG:2056"}, "always in WGS 84"),
        ("map.csv", {"required_m": 1.0}, "no verdict"),
        ("map.html", {"required_m": float("nan")}, "above 0"),
    ],
)
def test_check_target_rejects_invalid_arguments(tmp_path, name, options, message):
    with pytest.raises(TrackFitError, match=message):
        check_target(tmp_path / name, **options)


@pytest.mark.parametrize(("crs", "message"), [("EPSG:2193", "far outside"), ("EPSG:5513", "mirror")])
def test_write_map_rejects_unusable_grid(create_map, tmp_path, crs, message):
    with pytest.raises(TrackFitError, match=message):
        write_map(create_map(AB=Line(lat=[50, 50.01], lon=[14.4, 14.4])), tmp_path / "prague.dxf", crs=crs)


def test_write_map_rejects_duplicate_section_names(line_map, tmp_path):
    with pytest.raises(TrackFitError, match="2 sections are named P1-P2"):
        write_map(replace(line_map, sections=line_map.sections[:1] * 2), tmp_path / "map.network.geojson")


def test_longest_suffix_selects_format_ignoring_case():
    names = "A.Network.GeoJSON", "network.geojson", "a.geojson", "a.landxml"
    assert [find_format(name).label for name in names] == ["Network GeoJSON", "Network GeoJSON", "GeoJSON", "LandXML"]


@parametrize_suffix
def test_upper_case_suffix_is_preserved(line_map, tmp_path, suffix):
    write_map(line_map, tmp_path / f"MAP{suffix.upper()}")
    assert f"MAP{suffix.upper()}" in read_files(tmp_path)


@pytest.mark.parametrize("name", ["pins.csv", "run.csv", "run.gpx", "run.kml", "run.geojson", "run.gpkg", "a_pins.shp"])
def test_user_data_is_not_overwritten(line_map, tmp_path, name):
    path = tmp_path / name
    if path.suffix in (".gpkg", ".shp"):
        samples.write_gis_file(path, samples.LON, samples.LAT)
    else:
        samples.write_file(
            tmp_path, "name,lat,lon\nA,52.1,1.1\n" if name == "pins.csv" else samples.LOG_BY_FORMAT[name[4:]], name
        )
    original_files = read_files(tmp_path)
    with pytest.raises(TrackFitError, match=f"{name} contains data that TrackFit did not export"):
        write_map(line_map, tmp_path / name.replace("_pins", ""))
    assert read_files(tmp_path) == original_files


@parametrize_suffix
def test_export_without_provenance_can_be_overwritten(line_map, tmp_path, suffix):
    path = tmp_path / f"map{suffix}"
    write_map(replace(line_map, provenance=Provenance(version="")), path)
    original_files = read_files(tmp_path)
    write_map(line_map, path)
    assert read_files(tmp_path) != original_files
