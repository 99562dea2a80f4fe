import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trackfit_gui as tf
from tests.network_files import (
    STATION_RELATIONS,
    create_line_feature,
    write_features,
    write_network,
    write_osm_pbf,
    write_osm_xml,
)
from tests.networks import STATION, build_track_map, to_lat_lon
from trackfit_gui.formats.maps import FORMATS
from trackfit_gui.model.connections import connections
from trackfit_gui.project.reference import load_reference

RAIL = {"railway": "rail"}
STATION_TRANSITIONS = {
    (first, second)
    for pair in (("A-S1", "S1-S2 main"), ("A-S1", "S1-S2 loop"), ("B-S2", "S1-S2 main"), ("B-S2", "S1-S2 loop"))
    for first, second in (pair, pair[::-1])
}


def list_transitions(track_map):
    """Return the directed pairs of section names that are navigable in `track_map`."""
    transitions = set()
    for connection in connections(track_map):
        pair = tuple(
            track_map.sections[end.section_index].name for end in (connection.first_end, connection.second_end)
        )
        if connection.is_navigable:
            transitions |= {pair} if connection.is_one_way else {pair, pair[::-1]}
    return transitions


def get_lengths(track_map):
    return {section.name: round(section.vertices.length_m) for section in track_map.sections}


@pytest.mark.parametrize("reader", [tf.read_network, tf.read_map, load_reference])
def test_netelements_keep_ids_and_navigability(tmp_path, reader):
    network = reader(write_network(tmp_path / "station.geojson"))
    assert get_lengths(network) == dict.fromkeys(STATION, 1000)
    assert list_transitions(network) == STATION_TRANSITIONS
    assert len(network.pins) == 4


@pytest.mark.parametrize(
    ("navigability", "removed_transitions"),
    [
        ("AB", {("S1-S2 loop", "A-S1")}),
        ("BA", {("A-S1", "S1-S2 loop")}),
        ("none", {("S1-S2 loop", "A-S1"), ("A-S1", "S1-S2 loop")}),
    ],
)
def test_stated_navigability_overrides_geometry_and_is_saved(tmp_path, navigability, removed_transitions):
    relations = [*STATION_RELATIONS]
    relations[1] = (*relations[1][:4], navigability)
    network = tf.read_network(write_network(tmp_path / "station.geojson", relations=relations))
    tf.write_map(network, tmp_path / "copy.network.geojson")
    tf.save_project(tf.project.Project.from_map(network), tmp_path / "copy.trackfit")
    for track_map in (network, *(tf.read_network(path) for path in tmp_path.glob("copy.*"))):
        assert list_transitions(track_map) == STATION_TRANSITIONS - removed_transitions


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        (("A-S1", 0, "S1-S2 main", 0, "both"), "r1 joins ends of A-S1 and S1-S2 main that are 1,000 m apart"),
        (("A-S1", 0.5, "S1-S2 main", 0, "both"), "r1: positionOnA and positionOnB must be 0 or 1"),
        (("A-S1", 1, "S1-S2 main", 0, "yes"), "r1: navigability must be both, AB, BA or none, got 'yes'"),
        (("A", 1, "B", 0, "both"), "No netrelation joins two of the lines"),
    ],
)
def test_invalid_netrelation_is_rejected(tmp_path, relation, message):
    with pytest.raises(tf.TrackFitError, match=message):
        tf.read_network(write_network(tmp_path / "station.geojson", relations=[relation]))


def test_netrelation_to_missing_element_is_counted_in_warning(tmp_path):
    path = write_network(tmp_path / "station.geojson", relations=[*STATION_RELATIONS, ("A-S1", 0, "far", 1, "both")])
    assert tf.read_network(path).warnings == (
        "station.geojson: Netrelations ignored because a netelement is not in the file: 1.",
    )


def test_duplicate_netelement_id_is_rejected(tmp_path):
    path = write_network(tmp_path / "station.geojson")
    write_features(path, [*json.loads(path.read_text())["features"], create_line_feature([9j, 50 + 9j], id="B-S2")])
    with pytest.raises(tf.TrackFitError, match="2 lines have the id B-S2"):
        tf.read_network(path)


@pytest.mark.parametrize("suffix", [".network.geojson", ".kml", ".gpx"])
def test_truncated_network_is_rejected(tmp_path, suffix):
    tf.write_map(build_track_map(STATION), path := tmp_path / f"station{suffix}")
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(tf.TrackFitError, match="truncated"):
        tf.read_network(path)


@pytest.mark.parametrize("suffix", [".csv", ".tfmap", ".geojson", ".network.geojson", ".gpkg", ".shp", ".kml", ".gpx"])
def test_exported_map_is_read_as_network(tmp_path, suffix):
    tf.write_map(
        build_track_map(STATION), path := tmp_path / f"station{suffix}", crs={".shp": "EPSG:25831"}.get(suffix)
    )
    network = tf.read_network(path)
    assert get_lengths(network) == dict.fromkeys(STATION, 1000)
    assert list_transitions(network) == STATION_TRANSITIONS
    assert suffix == ".gpx" or {pin.name for pin in network.pins} == {"A", "S1", "S2", "B"}
    assert not tf.compare(build_track_map(STATION), load_reference(path), limit_m=0.02).differences


def test_incomplete_export_stays_incomplete(tmp_path):
    failure = tf.model.SectionFailure(section="B-C", reason="no fixes")
    path = tmp_path / "station.network.geojson"
    tf.write_map(replace(build_track_map(STATION), failures=(failure,)), path, allow_incomplete=True)
    with pytest.raises(tf.TrackFitError, match="the map is incomplete"):
        tf.write_map(tf.read_map(path), tmp_path / "copy.csv")


@pytest.mark.parametrize("suffix", [file_format.suffix for file_format in FORMATS if not file_format.requires_fit])
def test_exported_map_is_rejected_as_log(tmp_path, suffix):
    tf.write_map(build_track_map(STATION), path := tmp_path / f"station{suffix}")
    with pytest.raises(tf.TrackFitError, match=r"exported by TrackFit, not a log.*--network"):
        tf.read_survey(path)


def test_map_csv_without_notes_is_rejected_as_log(tmp_path):
    tf.write_map(build_track_map(STATION), path := tmp_path / "station.csv")
    path.write_text("\n".join(line for line in path.read_text("utf-8-sig").splitlines() if not line.startswith("#")))
    with pytest.raises(tf.TrackFitError, match="--network"):
        tf.read_survey(path)


def test_network_file_is_rejected_as_log(tmp_path):
    with pytest.raises(tf.TrackFitError, match=r"a track network, not a log.*--network"):
        tf.read_survey(write_network(tmp_path / "station.geojson"))


@given(seed=st.integers(0, 10**6))
def test_line_is_split_where_branches_end_on_it(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    switch_m = np.sort(rng.choice(np.arange(50, 950, 50), 3, replace=False))
    branches = [[east_m + rng.uniform(-0.2, 0.2) * 1j, east_m + 40 + 4j][:: rng.choice([-1, 1])] for east_m in switch_m]
    features = [create_line_feature([0, 500, 1000], ID=7.0)]
    features += [create_line_feature(points, ID=number, name="siding") for number, points in enumerate(branches)]
    network = tf.read_network(write_features(tmp_path_factory.mktemp("lines") / "lines.geojson", features))
    expected_lengths = {f"7.{i}": length_m for i, length_m in enumerate(np.diff([0, *switch_m, 1000]), 1)}
    assert get_lengths(network) == expected_lengths | {"0": 40, "1": 40, "2": 40}
    assert {transition for transition in list_transitions(network) if len(transition[1]) == 1} == {
        ("7.1", "0"),
        ("7.2", "1"),
        ("7.3", "2"),
    }


def test_lines_that_cross_are_not_connected(tmp_path):
    lines = {"through": [-100 + 50j, 50j, 100 + 50j], "bridge": [20j, 50j, 80j]}
    lines |= {"west": [-100, 0], "east": [0, 100], "north": [0, 20 + 15j], "south": [-20 - 15j, 0]}
    features = [create_line_feature(points, name=name) for name, points in lines.items()]
    network = tf.read_network(write_features(tmp_path / "lines.geojson", features))
    assert list_transitions(network) == {("west", "east"), ("east", "west"), ("north", "south"), ("south", "north")}


@pytest.mark.parametrize(("write_osm", "name"), [(write_osm_xml, "area.osm"), (write_osm_pbf, "area.osm.pbf")])
@pytest.mark.parametrize(("node_type", "transition_count"), [("railway_crossing", 4), ("switch", 8)])
def test_osm_ways_are_split_at_shared_nodes(tmp_path, write_osm, name, node_type, transition_count):
    points = {-1: -200, 2: 200, 3: -200 - 22j, 4: 200 + 22j, 5: 100j, 6: -100j}
    nodes = {node_id: (point, {}) for node_id, point in points.items()} | {9: (0, {"railway": node_type, "ref": "W7"})}
    ways = {10: ([-1, 9, 2], RAIL), 11: ([3, 9, 4], {"railway": "tram"}), 12: ([5, 9, 6], {"highway": "service"})}
    network = tf.read_network(write_osm(tmp_path / name, nodes, ways | {13: ([5, 2], {"railway": "platform"})}))
    assert get_lengths(network) == {"10.1": 200, "10.2": 200, "11.1": 201, "11.2": 201}
    assert network.sections[0].end_pin == "W7"
    assert len(list_transitions(network)) == transition_count
    assert network.locate(**to_lat_lon(150 - 2j)).section.tolist() == ["10.2"]


@pytest.mark.parametrize(("write_osm", "name"), [(write_osm_xml, "area.osm"), (write_osm_pbf, "area.osm.pbf")])
def test_truncated_osm_file_is_rejected(tmp_path, write_osm, name):
    nodes = {node_id: (100 * node_id, {}) for node_id in range(1, 5)}
    path = write_osm(tmp_path / name, nodes, {node_id: ([node_id, node_id + 1], RAIL) for node_id in range(1, 4)})
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(tf.TrackFitError, match="cannot be read"):
        tf.read_network(path)


def test_file_without_track_is_rejected(tmp_path):
    osm_path = write_osm_xml(tmp_path / "roads.osm", {1: (0, {}), 2: (9, {})}, {3: ([1, 2], {"highway": "service"})})
    with pytest.raises(tf.TrackFitError, match="no way with railway=rail"):
        tf.read_network(osm_path)
    (log_path := tmp_path / "log.csv").write_text("lat,lon\n52,5\n52,5.001\n")
    with pytest.raises(tf.TrackFitError, match="contains no lines"):
        tf.read_network(log_path)
