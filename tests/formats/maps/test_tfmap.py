import json
import re
import shutil
import struct
import subprocess
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trackfit_gui as tf
from tests.networks import STATION, build_track_map, to_lat_lon
from trackfit_gui.formats.maps import compute_tfmap_size, read_map, write_map
from trackfit_gui.model import Line, TrackFitError
from trackfit_gui.model.routes import Route
from trackfit_gui.project import Project, load_map

MANUAL_PATH = Path(__file__).parents[3] / "docs" / "tfmap.md"


@pytest.fixture(scope="module")
def small_map_path(create_map, tmp_path_factory):
    line = Line(lat=[-33.5, -33.501, -33.499], lon=[-70, -70.001, -70.002], height_m=[5, np.nan, -2.5])
    path = tmp_path_factory.mktemp("tfmap") / "small.tfmap"
    write_map(create_map(AB=line), path)
    return path


@pytest.fixture(scope="module")
def station_map():
    """Return a station with cant, the kilometres of its pins and of a route, and three objects."""

    def create_object(name, point, **fields):
        position = {axis: values[0] for axis, values in to_lat_lon(point).items()}
        return tf.Pin(name=name, divides=False, **position, **fields)

    track_map = build_track_map(STATION, {"A": 10.0, "B": 13.0})
    objects = (
        create_object("B1", 1500, kind="balise"),
        create_object("N2", 1400 + 3j, offset_m=3.0),
        create_object("far", 500j),
    )
    cant = tuple(
        tf.Cant(section="A-S1", chainage_m=chainage_m, cant_mm=cant_mm)
        for chainage_m, cant_mm in ((100, 0), (200, 80.5), (300, 0))
    )
    route = Route(name="westward", via=("B", "S1-S2 main", "A"), km=(40.0, None, None), line="L9", track="up")
    return replace(track_map, pins=(*track_map.pins, *objects), cant=cant, routes=(route,))


def append_checksum(body):
    return body + struct.pack("<I", zlib.crc32(body))


def test_geometry_takes_at_most_twelve_bytes_per_vertex(line_map, tmp_path):
    line_map = replace(line_map, sections=tuple(replace(section, fit=None) for section in line_map.sections))
    write_map(line_map, tmp_path / "map.tfmap")
    vertex_count = line_map.vertex_count
    assert (tmp_path / "map.tfmap").stat().st_size == compute_tfmap_size(line_map) <= 12 * vertex_count


def test_read_map_rejects_bit_flips_truncation_and_trailing_data(small_map_path, tmp_path):
    data = small_map_path.read_bytes()
    bit_flips = [data[:i] + bytes([data[i] ^ 1 << bit]) + data[i + 1 :] for i in range(len(data)) for bit in range(8)]
    for damaged_data in [*bit_flips, *(data[:i] for i in range(len(data))), data + b"\0", data + data]:
        (tmp_path / "damaged.tfmap").write_bytes(damaged_data)
        with pytest.raises(TrackFitError, match=r"damaged\.tfmap is damaged"):
            read_map(tmp_path / "damaged.tfmap")


@given(st.lists(st.tuples(st.integers(5, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_corrupt_body_with_valid_checksum_gives_map_or_trackfit_error(small_map_path, changes):
    body = bytearray(small_map_path.read_bytes()[:-4])
    for index, value in changes:
        body[index % len(body)] = value
    (path := small_map_path.with_name("corrupt.tfmap")).write_bytes(append_checksum(body))
    with suppress(TrackFitError):
        assert all(section.vertices.length_m >= 0 for section in read_map(path).sections)


def test_read_map_rejects_newer_version(small_map_path, tmp_path):
    data = small_map_path.read_bytes()
    (tmp_path / "new.tfmap").write_bytes(append_checksum(data[:4] + b"\3" + data[5:-4]))
    with pytest.raises(TrackFitError, match=r"version 3.*newer"):
        read_map(tmp_path / "new.tfmap")


def test_write_map_rejects_out_of_range_value(line_map, tmp_path):
    with pytest.raises(TrackFitError, match=r"Pin P1.*too large"):
        write_map(replace(line_map, pins=(replace(line_map.pins[0], km=1e30),)), tmp_path / "map.tfmap")


@pytest.mark.skipif(not shutil.which("cc"), reason="requires a C compiler")
def test_c_example_in_manual_reads_tfmap(line_map, incomplete_map, small_map_path, station_map, tmp_path):
    (tmp_path / "read.c").write_text(re.search(r"```c\n(.*?)```", MANUAL_PATH.read_text("utf-8"), re.DOTALL)[1])
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "read.c", "-o", "read"], cwd=tmp_path, check=True)

    def run_reader(path):
        process = subprocess.run([tmp_path / "read", path], capture_output=True, text=True)
        return [line.strip() for line in (process.stderr if process.returncode else process.stdout).splitlines()]

    assert run_reader(small_map_path)[4:8] == [
        "section AB 0 1",
        "-33500000000 -70000000000 5000 ?",
        "-33501000000 -70001000000 ? ?",
        "-33499000000 -70002000000 -2500 ?",
    ]
    write_map(station_map, tmp_path / "station.tfmap")
    output = "|".join(run_reader(tmp_path / "station.tfmap"))
    assert "cant 0|0 0|100000 0|200000 805|300000 0|1000000 0|kilometres 0" in output
    assert "kilometres 3 L9 up|40000000 41000000|connections|1 2|1 4|2 1|3 7|4 1|5 7|7 3|7 5|" in output
    assert output.endswith("objects|4 1 500000 0|5 1 400000 -3000")
    write_map(line_map, path := tmp_path / "map.v1.tfmap")
    lines, last_line = run_reader(path), line_map.sections[-1].vertices
    assert lines[:2] == ["pin P1 switch", "47050000000 9450000000 480000 20000 ? 12345000"]
    expected = np.column_stack(
        [last_line.lat * 1e9, last_line.lon * 1e9, last_line.height_m * 1e3, last_line.sigma_m * 1e3]
    )
    assert np.array_equal(np.loadtxt(lines[-len(last_line) :]), expected.round())
    path.write_bytes(path.read_bytes().replace(b"switch", b"swotch"))
    assert run_reader(path) == ["damaged"]
    write_map(incomplete_map, path, allow_incomplete=True)
    assert run_reader(path) == ["incomplete map"]


def test_version_2_round_trips_through_project_with_identical_bytes(line_map, station_map, tmp_path):
    for track_map in (line_map, station_map):
        write_map(track_map, first_path := tmp_path / "first.tfmap")
        tf.save_project(
            Project.from_map(read_map(first_path)), project_path := tmp_path / f"{len(track_map.pins)}.trackfit"
        )
        write_map(load_map(project_path), tmp_path / "second.tfmap")
        assert (tmp_path / "second.tfmap").read_bytes() == first_path.read_bytes()


def test_curvature_and_gradient_match_the_fit(line_map, tmp_path):
    write_map(line_map, tmp_path / "map.tfmap")
    section, attributes = line_map.sections[0], read_map(tmp_path / "map.tfmap").sections[0].attributes
    for element in section.fit.elements:
        expected = (element.start_curvature_per_m + element.end_curvature_per_m) / 2
        assert np.interp(element.start_m + element.length_m / 2, *attributes.curvature.T) == pytest.approx(
            expected, abs=2e-6
        )
    rise_m = section.vertices.height_m[-1] - section.vertices.height_m[0]
    assert np.trapezoid(attributes.gradient[:, 1], attributes.gradient[:, 0]) == pytest.approx(rise_m, abs=0.5)


def test_round_trip_preserves_one_way_connection(tmp_path):
    navigable_ends = frozenset({(("A-S1", False), ("S1-S2 loop", True))})
    write_map(replace(build_track_map(STATION), navigable_ends=navigable_ends), tmp_path / "map.tfmap")
    assert read_map(tmp_path / "map.tfmap").navigable_ends == navigable_ends


def test_version_1_is_written_as_released(tmp_path):
    released_path = Path(__file__).parent / "version_1" / "station.tfmap"
    write_map(read_map(released_path), tmp_path / "map.v1.tfmap")
    assert (tmp_path / "map.v1.tfmap").read_bytes() == released_path.read_bytes()


@pytest.mark.parametrize(("name", "expected"), [("map.tfmap", 3), ("map.csv", 3), ("map.v1.tfmap", 0)])
def test_objects_are_stored_except_in_version_1(station_map, tmp_path, name, expected):
    write_map(station_map, tmp_path / name)
    assert sum(not pin.divides for pin in read_map(tmp_path / name).pins) == expected


def test_network_geojson_has_attributes_and_objects(station_map, tmp_path):
    write_map(station_map, path := tmp_path / "map.network.geojson")
    properties = {
        feature["properties"]["id"]: feature["properties"] for feature in json.loads(path.read_text())["features"]
    }
    assert properties["A-S1"]["cant_mm"][2] == [200, 80.5]
    assert [tuple(entry.values()) for entry in properties["A-S1"]["kilometres"]] == [
        ("", "", 10, 11),
        ("L9", "up", 43, 42),
    ]
    assert [properties["N2"][key] for key in ("netelement", "chainage_m", "offset_m")] == ["S1-S2 main", 400, -3]
    assert len(read_map(path).sections) == 4
