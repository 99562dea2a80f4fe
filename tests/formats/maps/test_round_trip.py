"""Round-trip tests of the map CSV and .tfmap formats, including spreadsheet and manual changes to the CSV."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.synthetic_map import build_synthetic_map
from trackfit_gui.formats.maps import read_map, write_map
from trackfit_gui.model import Line, TrackFitError

parametrize_file_name = pytest.mark.parametrize("name", ["map.csv", "map.tfmap"])


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("maps")


@pytest.fixture(scope="module")
def round_trip(output_directory):
    def write_and_read(track_map, name="map.csv", transform=None, encoding="utf-8"):
        (path := output_directory / name).unlink(missing_ok=True)
        write_map(track_map, path)
        if transform:
            path.write_text(transform(path.read_text("utf-8")), encoding, newline="")
        return read_map(path)

    return write_and_read


def assert_maps_equal(actual, expected):
    get_names = attrgetter("name", "start_pin", "end_pin")
    for actual_section, expected_section in zip(actual.sections, expected.sections, strict=True):
        assert get_names(actual_section) == get_names(expected_section)
        for column, decimals in (("lat", 9), ("lon", 9), ("height_m", 3), ("sigma_m", 3)):
            np.testing.assert_array_equal(
                getattr(actual_section.vertices, column), getattr(expected_section.vertices, column).round(decimals)
            )
    for actual_pin, expected_pin in zip(actual.pins, expected.pins, strict=True):
        assert replace(actual_pin, lat=expected_pin.lat, lon=expected_pin.lon) == expected_pin
        assert (actual_pin.lat, actual_pin.lon) == pytest.approx((expected_pin.lat, expected_pin.lon), abs=1e-9)
    assert (actual.provenance, actual.height_datum, actual.warnings) == (expected.provenance, expected.height_datum, ())


def create_spreadsheet_transform(decimal_separator=".", number_format="{:.15g}", **dialect):
    """Return a function that simulates a spreadsheet save: it pads rows, reformats numbers and evaluates formulas."""

    def convert_cell(text):
        if re.fullmatch(r"[-+]?[\d.]+(e\d+)?", text):
            return number_format.format(float(text)).replace(".", decimal_separator)
        return "#NAME?" if text[:1] in tuple("=+-@") else "01-Feb" if re.fullmatch(r"\d+-\d+", text) else text

    def transform_text(text):
        rows, output = list(csv.reader(io.StringIO(text))), io.StringIO()
        csv.writer(output, **dialect).writerows([*map(convert_cell, row), *[""] * (7 - len(row))] for row in rows)
        return output.getvalue()

    return transform_text


def create_row_transform(transform):
    def transform_text(text):
        comments, header_end, rows = text.partition("sigma_m,pin\n")
        return comments + header_end + "".join(transform(rows.splitlines(keepends=True)))

    return transform_text


@parametrize_file_name
def test_round_trip_preserves_pins_and_provenance(line_map, round_trip, name):
    assert_maps_equal(round_trip(line_map, name), line_map)


@parametrize_file_name
def test_round_trip_preserves_special_names(special_names_map, round_trip, name):
    assert_maps_equal(round_trip(special_names_map, name), special_names_map)


@parametrize_file_name
def test_round_trip_preserves_hundreds_of_pins(round_trip, name):
    track_map = build_synthetic_map(section_count=250, length_m=50)
    assert_maps_equal(round_trip(track_map, name), track_map)


def make_float_or_nan_strategy(min_value, max_value):
    return st.floats(min_value, max_value) | st.just(np.nan)


@parametrize_file_name
@given(
    text=st.text(st.characters(), min_size=1).filter(str.strip),
    rows=st.lists(
        st.tuples(
            st.floats(-90, 90),
            st.floats(-180, 180),
            make_float_or_nan_strategy(-500, 6000),
            make_float_or_nan_strategy(0, 99),
        ),
        min_size=2,
    ),
)
def test_round_trip_preserves_arbitrary_names_and_vertices(create_map, round_trip, name, text, rows):
    lat, lon, height_m, sigma_m = np.transpose(rows)
    track_map = create_map(AB=Line(lat=lat, lon=lon, height_m=height_m, sigma_m=sigma_m))
    section, pin = replace(track_map.sections[0], name=text, start_pin=text + "'"), track_map.pins[0]
    track_map = replace(
        track_map, sections=(section,), pins=(replace(pin, name=text + "'", kind=text), track_map.pins[1])
    )
    assert_maps_equal(round_trip(track_map, name), track_map)


def test_map_csv_is_standard_csv_with_grid_columns(line_map, tmp_path):
    write_map(line_map, tmp_path / "map.csv", crs="EPSG:2056")
    lines = (tmp_path / "map.csv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert ",".join(rows[0]) == "section,chainage_m,lat,lon,height_m,sigma_m,pin,easting,northing"
    assert list(rows[0].values())[:7] == ["P1-P2", "0.000", "47.050000000", "9.450000000", "480.000", "0.000", "P1"]
    expected = pyproj.Transformer.from_crs(4326, 2056).transform(47.05, 9.45)
    assert (float(rows[0]["easting"]), float(rows[0]["northing"])) == pytest.approx(expected, abs=0.01)
    assert any("LV95 (EPSG:2056)" in line and "accurate to" in line for line in lines)
    assert_maps_equal(read_map(tmp_path / "map.csv"), line_map)


@pytest.mark.parametrize(
    ("transform", "encoding"),
    [
        (create_spreadsheet_transform(), "utf-8-sig"),
        (create_spreadsheet_transform(quoting=csv.QUOTE_ALL), "utf-8"),
        (create_spreadsheet_transform(",", delimiter=";"), "utf-8"),
        (create_spreadsheet_transform(","), "utf-8"),
        (create_spreadsheet_transform(delimiter="\t"), "utf-16"),
    ],
)
def test_spreadsheet_save_preserves_map(special_names_map, round_trip, transform, encoding):
    assert_maps_equal(round_trip(special_names_map, transform=transform, encoding=encoding), special_names_map)


def test_rounding_to_ten_digits_is_accepted_with_warning(line_map, round_trip):
    actual = round_trip(line_map, transform=create_spreadsheet_transform(number_format="{:.10g}"))
    assert actual.sections[0].vertices.lat == pytest.approx(line_map.sections[0].vertices.lat, abs=6e-9)
    assert "edited or rounded" in actual.warnings[0] and "edited or rounded" in actual.provenance.transformations[-1]


def test_editing_end_row_moves_pin(line_map, round_trip):
    actual = round_trip(line_map, transform=lambda text: text.replace(",47.050000000,", ",47.050010000,"))
    assert (actual.pins[0].lat, actual.pins[0].km, len(actual.warnings)) == (47.05001, 12.345, 1)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (create_spreadsheet_transform(number_format="{:.6f}"), "lat has been rounded"),
        (create_row_transform(lambda rows: rows[:-3]), "truncated"),
        (create_row_transform(lambda rows: [row for row in rows if row.startswith("P1")]), "only 1 of its 2 sections"),
        (create_row_transform(sorted), "sorted"),
        (create_row_transform(lambda rows: sorted(rows, key=lambda row: float(row.split(",")[1]))), "starts again"),
        (
            create_row_transform(lambda rows: [*rows[:-1], rows[-1].replace(",P3\n", ",P1\n")]),
            "pin P1 has two positions",
        ),
        (create_row_transform(lambda rows: []), "no rows"),
        (lambda text: text.replace(",47.050000000,", ",north,"), "lat in row 13 has the invalid value 'north'"),
        (lambda text: text.replace(",480.000,", ",480000,"), "height_m in row 13"),
        (lambda text: text.replace("km=12.345", "km=twelve"), "comment line is damaged"),
        (lambda text: text.replace("format: 1", "format: 2").replace("lat,lon", "position"), "version 2.*newer"),
        (lambda text: "time,lat,lon\n1,50,4\n2,50.1,4\n", "no header row"),
        (lambda text: "", "no header row"),
    ],
)
def test_read_map_rejects_accidental_changes(line_map, round_trip, transform, message):
    with pytest.raises(TrackFitError, match=rf"map\.csv.*{message}"):
        round_trip(line_map, transform=transform)


def test_read_map_accepts_csv_without_comments(tmp_path):
    (tmp_path / "map.csv").write_text("Section;Lat;Lon;Pin\nUp;50,1;4,2;A\n\nUp;50,2;4,2;\nTotal;;;\n")
    actual = read_map(tmp_path / "map.csv")
    assert [(pin.name, pin.lat) for pin in actual.pins] == [("A", 50.1), ("Up end", 50.2)]
    assert (actual.provenance.version, actual.provenance.settings) == ("", None)


@given(
    st.lists(st.tuples(st.integers(0, 1200), st.sampled_from([*'",;\n#:|=-.e%9', "", "\0"])), min_size=1, max_size=3)
)
def test_corrupt_csv_gives_map_or_trackfit_error(line_map, round_trip, changes):
    def corrupt_text(text):
        for index, replacement in changes:
            text = text[:index] + replacement + text[index + 1 :]
        return text

    with suppress(TrackFitError):
        assert all(
            np.isfinite(section.vertices.length_m) for section in round_trip(line_map, transform=corrupt_text).sections
        )
