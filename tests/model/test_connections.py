from dataclasses import replace

import numpy as np
import pytest

from tests.networks import STATION, build_track_map
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model.connections import connections


def get_navigability(track_map, pin_name):
    """Return whether each pair of section names at `pin_name` is navigable."""
    names = [section.name for section in track_map.sections]
    return {
        (names[connection.first_end.section_index], names[connection.second_end.section_index]): connection.is_navigable
        for connection in connections(track_map)
        if connection.pin == pin_name
    }


@pytest.mark.parametrize("plane", [Plane(lat=52, lon=5), Plane(lat=60, lon=179.98), Plane(lat=90, lon=0)])
def test_switch_connects_toe_to_branches_but_not_branch_to_branch(plane):
    station_map = build_track_map(STATION, plane=plane)
    assert get_navigability(station_map, "S1") == {
        ("A-S1", "S1-S2 main"): True,
        ("A-S1", "S1-S2 loop"): True,
        ("S1-S2 main", "S1-S2 loop"): False,
    }
    assert get_navigability(station_map, "S2") == {
        ("S1-S2 main", "S1-S2 loop"): False,
        ("S1-S2 main", "B-S2"): True,
        ("S1-S2 loop", "B-S2"): True,
    }
    assert get_navigability(station_map, "A") == {}


@pytest.mark.parametrize("angle_rad", [0.11, np.pi / 2])
def test_crossing_connects_only_opposite_ends(angle_rad):
    diagonal_end = 200 * np.exp(1j * angle_rad)
    crossing_map = build_track_map(
        {"A-X": [-200, 0], "X-B": [0, 200], "C-X": [-diagonal_end, 0], "D-X": [diagonal_end, 0]}
    )
    crossing_map = replace(crossing_map, pins=tuple(replace(pin, kind="crossing") for pin in crossing_map.pins))
    assert {pair for pair, is_navigable in get_navigability(crossing_map, "X").items() if is_navigable} == {
        ("A-X", "X-B"),
        ("C-X", "D-X"),
    }


def test_double_slip_connects_both_tracks_on_each_side():
    slip_map = build_track_map({"A-X": [-200, 0], "X-B": [0, 200], "C-X": [-200 - 22j, 0], "D-X": [200 + 22j, 0]})
    assert {pair for pair, is_navigable in get_navigability(slip_map, "X").items() if not is_navigable} == {
        ("A-X", "C-X"),
        ("X-B", "D-X"),
    }
