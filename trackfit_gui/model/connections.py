"""Navigability between the sections at each pin. It is stated by a network file, or derived from geometry."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

from trackfit_gui.geometry import ellipsoid
from trackfit_gui.model.line import Line
from trackfit_gui.model.network import NamedEnd, TrackNetwork

# The direction of a section end is that of a chord of this length, over which crossing tracks have diverged.
DIRECTION_CHORD_M = 15.0
# With a larger turn, both sections leave the pin on the same side, and a train would have to reverse between them.
MAX_TURN_DEG = 90.0


@dataclass(frozen=True)
class SectionEnd:
    """The start or the end of a section."""

    section_index: int  # index into `TrackNetwork.sections`
    is_start: bool


@dataclass(frozen=True, kw_only=True)
class Connection:
    """Two section ends at the same pin."""

    pin: str
    first_end: SectionEnd
    second_end: SectionEnd
    is_navigable: bool  # without reversing
    is_one_way: bool = False  # navigable only from `first_end` to `second_end`


def connections(track_map: TrackNetwork) -> tuple[Connection, ...]:
    """Return a `Connection` for every pair of section ends of `track_map` that meet at a pin."""
    if track_map.navigable_ends is not None:
        return _list_stated_connections(track_map, track_map.navigable_ends)
    azimuths_by_pin: dict[str, dict[SectionEnd, float]] = defaultdict(dict)
    for section_index, section in enumerate(track_map.sections):
        start_azimuth_deg, end_azimuth_deg = measure_end_azimuths(section.vertices)
        azimuths_by_pin[section.start_pin][SectionEnd(section_index, True)] = start_azimuth_deg
        azimuths_by_pin[section.end_pin][SectionEnd(section_index, False)] = end_azimuth_deg
    crossing_names = {pin.name for pin in track_map.pins if pin.kind == "crossing"}
    return tuple(
        connection
        for pin_name, azimuth_deg in azimuths_by_pin.items()
        for connection in _connect_ends(pin_name, azimuth_deg, is_crossing=pin_name in crossing_names)
    )


def list_navigable_ends(track_map: TrackNetwork) -> frozenset[tuple[NamedEnd, NamedEnd]]:
    """Return the navigability of `track_map` in the form of `TrackNetwork.navigable_ends`."""
    pairs = set()
    for connection in connections(track_map):
        first, second = (
            (track_map.sections[end.section_index].name, end.is_start)
            for end in (connection.first_end, connection.second_end)
        )
        if connection.is_navigable:
            pairs |= {(first, second)} if connection.is_one_way else {(first, second), (second, first)}
    return frozenset(pairs)


def measure_end_azimuths(line: Line) -> tuple[float, float]:
    """Return the azimuths in degrees in which `line` leaves its start point and its end point."""
    chord_m = min(DIRECTION_CHORD_M, line.length_m / 2)
    lat, lon, _ = line.interpolate_positions([0.0, chord_m, line.length_m, line.length_m - chord_m])
    start_azimuth_deg, _, end_azimuth_deg = ellipsoid.measure_segments(lat=lat, lon=lon)[0]
    return start_azimuth_deg, end_azimuth_deg


def _list_stated_connections(
    track_map: TrackNetwork, navigable_ends: frozenset[tuple[NamedEnd, NamedEnd]]
) -> tuple[Connection, ...]:
    ends_by_pin: dict[str, dict[SectionEnd, NamedEnd]] = defaultdict(dict)
    for section_index, section in enumerate(track_map.sections):
        for pin_name, is_start in ((section.start_pin, True), (section.end_pin, False)):
            ends_by_pin[pin_name][SectionEnd(section_index, is_start)] = section.name, is_start
    stated_connections = []
    for pin_name, ends in ends_by_pin.items():
        for first, second in combinations(ends, 2):
            is_forward, is_backward = (
                (ends[from_end], ends[to_end]) in navigable_ends
                for from_end, to_end in ((first, second), (second, first))
            )
            first_end, second_end = (second, first) if is_backward and not is_forward else (first, second)
            stated_connections.append(
                Connection(
                    pin=pin_name,
                    first_end=first_end,
                    second_end=second_end,
                    is_navigable=is_forward or is_backward,
                    is_one_way=is_forward != is_backward,
                )
            )
    return tuple(stated_connections)


def _connect_ends(pin_name: str, azimuth_deg: dict[SectionEnd, float], *, is_crossing: bool) -> list[Connection]:
    """Return the connections at `pin_name`. `azimuth_deg` maps each section end to its outgoing azimuth."""
    turn_deg = {
        (first, second): abs(float(ellipsoid.wrap_degrees(azimuth_deg[first] - azimuth_deg[second] - 180)))
        for first, second in combinations(azimuth_deg, 2)
    }
    navigable_pairs = [pair for pair, angle_deg in turn_deg.items() if angle_deg < MAX_TURN_DEG]
    if is_crossing:
        navigable_pairs = _select_disjoint_pairs(sorted(navigable_pairs, key=turn_deg.__getitem__))
    return [
        Connection(pin=pin_name, first_end=first, second_end=second, is_navigable=(first, second) in navigable_pairs)
        for first, second in turn_deg
    ]


def _select_disjoint_pairs(pairs: list[tuple[SectionEnd, SectionEnd]]) -> list[tuple[SectionEnd, SectionEnd]]:
    """Select `pairs` greedily in the given order, so that each end is in at most one."""
    selected_pairs: list[tuple[SectionEnd, SectionEnd]] = []
    for pair in pairs:
        if not any(end in selected_pair for end in pair for selected_pair in selected_pairs):
            selected_pairs.append(pair)
    return selected_pairs
