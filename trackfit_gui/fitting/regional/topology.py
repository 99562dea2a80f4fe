"""The topology of a region: the sections of the stored map, with its old fixes and the new ones."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import numpy as np

from trackfit_gui.fitting.preprocessing import PreprocessedSurvey
from trackfit_gui.fitting.preprocessing.result import Trip
from trackfit_gui.fitting.regional.region import Region
from trackfit_gui.fitting.topology.graph import Incidence, MatchedFixes, Node, NodeKind, Topology, TrackGraph
from trackfit_gui.fitting.topology.prior.alignments import ChainedNetwork, get_drawn_sigma
from trackfit_gui.fitting.topology.prior.trip_matching import MatchedTrips
from trackfit_gui.fitting.topology.prior.unmapped_track import describe_unused_passes
from trackfit_gui.geometry.ellipsoid import measure_segments, wrap_degrees
from trackfit_gui.model import Pin, Progress, Section, Survey, TrackNetwork
from trackfit_gui.referencing.centre_line import interpolate_centre_line
from trackfit_gui.referencing.matcher import MapMatcher
from trackfit_gui.referencing.routes import RouteGraph

MAX_TANGENT_ANGLE_DEG = 0.05  # between two section ends that a fit made tangent
DIRECTION_TIE_SIGMA_M = 0.001  # above 0, so that the elements need not meet these points exactly


def build_regional_topology(
    region: Region,
    survey: Survey,
    preprocessed: PreprocessedSurvey,
    first_new_index: int,
    control: Sequence[Pin],
    prior_network: TrackNetwork | None,
    progress: Progress,
) -> Topology:
    """Return the topology of `region`. The passes of `survey` from `first_new_index` are matched to it.

    Each node takes the pin of `control` that has its name. `prior_network` is the network that the map refines.
    """
    network = region.network
    drawn = {section.name: section for section in prior_network.sections} if prior_network else {}
    sigma_m = np.array([get_drawn_sigma(drawn.get(section.name, section)) for section in network.sections])
    connected_ends = RouteGraph(network).connected_ends
    chained = ChainedNetwork(network, np.ones(len(sigma_m), bool), sigma_m, connected_ends, progress)
    # The stored line came from the old fixes, so it is no observation of its own.
    alignments = (
        chained.alignments if drawn else tuple(replace(line, prior_sigma_m=None) for line in chained.alignments)
    )
    nodes, node_names, spans = chained.build_nodes(())
    ends: dict[str, list[tuple[Section, int]]] = defaultdict(list)
    for section in network.sections:
        ends[section.start_pin].append((section, 0))
        ends[section.end_pin].append((section, -1))
    stored_pins, control_pins = ({pin.name: pin for pin in pins} for pins in (network.pins, control))

    def complete_node(node: Node, name: str) -> Node:
        azimuth_deg = np.array([_measure_end_azimuth(*end) for end in ends[name]])
        is_tangent = bool(np.abs(wrap_degrees(2 * (azimuth_deg - azimuth_deg[0]))).max() < 2 * MAX_TANGENT_ANGLE_DEG)
        if is_tangent:
            node = replace(node, incidences=tuple(replace(item, is_tangent=True) for item in node.incidences))
        if name not in region.tie_names:  # the stored pin keeps a generated node at its chainage
            return replace(node, pin=control_pins.get(name, stored_pins[name]))
        (section, end), stored = ends[name][0], stored_pins[name]
        height_m = float(section.fitted_line.height_m[end])
        tie = Pin(name=name, lat=stored.lat, lon=stored.lon, height_m=height_m, height_datum=network.height_datum)
        has_azimuth = is_tangent and any(section.name in region.names for section, _ in ends[name])
        return replace(node, pin=tie, azimuth_deg=float(azimuth_deg[0]) if has_azimuth else None)

    old_trips = [trip for trip in preprocessed.trips if trip.pass_index < first_new_index]
    parts, warnings = [_restore_fixes(network, chained, old_trips)], list(preprocessed.warnings)
    if new_trips := preprocessed.trips[len(old_trips) :]:
        matcher = MapMatcher.from_lines([section.vertices for section in network.sections], connected_ends, progress)
        trips = MatchedTrips.from_survey(survey, replace(preprocessed, trips=new_trips), matcher, progress)
        parts.append(trips.to_matched_fixes(chained))
        warnings += describe_unused_passes(survey, trips, parts[-1])
    columns = {
        field.name: np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(MatchedFixes)
    }
    graph = TrackGraph(
        alignments=alignments,
        nodes=(
            *(complete_node(node, node_names[index]) for index, node in enumerate(nodes)),
            *_create_direction_ties(region, chained),
        ),
        fixes=MatchedFixes(**columns),
    )
    return Topology(graph=graph, warnings=tuple(warnings), fixed_sections=spans, node_names=node_names)


def _create_direction_ties(region: Region, chained: ChainedNetwork) -> Iterator[Node]:
    """Yield pins on the stored line, without which the adjusted elements could not be closed to a fixed azimuth."""
    for number, (index, section_m) in enumerate(region.list_direction_ties()):
        (lat,), (lon,), _ = interpolate_centre_line(region.network.sections[index], np.array([section_m]))
        (chainage_m,), _ = chained.convert_chainage(np.array([index]), np.array([section_m]))
        incidence = Incidence(alignment_index=int(chained.alignment_index[index]), chainage_m=float(chainage_m))
        pin = Pin(name=f"(tie {number})", lat=float(lat), lon=float(lon), sigma_m=DIRECTION_TIE_SIGMA_M)
        yield Node(kind=NodeKind.POINT, incidences=(incidence,), pin=pin)


def _measure_end_azimuth(section: Section, end: int) -> float:
    """Return the azimuth of the tangent at the start (`end` is 0) or the end (-1) of `section`, in degrees."""
    line, elements = section.fitted_line, section.fit.elements if section.fit else ()
    rows = slice(-2, None) if end else slice(2)
    (start_deg,), (end_deg,), (length_m,) = measure_segments(lat=line.lat[rows], lon=line.lon[rows])
    if end:
        return float(end_deg + np.degrees(elements[-1].end_curvature_per_m * length_m / 2 if elements else 0))
    return float(start_deg - np.degrees(elements[0].start_curvature_per_m * length_m / 2 if elements else 0))


def _restore_fixes(network: TrackNetwork, chained: ChainedNetwork, trips: Sequence[Trip]) -> MatchedFixes:
    """Return the fixes of `trips` that the stored fit matched to `network`, with the status that it gave them."""
    matches = [section.fit.matches for section in network.sections if section.fit]
    section_index = np.repeat(np.arange(len(matches)), [len(part.status) for part in matches])
    pass_index, fix_index, section_m, status = (
        np.concatenate([getattr(part, name) for part in matches])
        for name in ("pass_index", "fix_index", "chainage_m", "status")
    )
    trip_index = np.repeat(np.arange(len(trips)), [len(trip.fix_index) for trip in trips])
    trip_keys = np.concatenate([(trip.pass_index << 32) + trip.fix_index.astype(np.int64) for trip in trips])
    _, rows, trip_rows = np.intersect1d((pass_index.astype(np.int64) << 32) + fix_index, trip_keys, return_indices=True)
    alignment_index, trip_index = chained.alignment_index[section_index[rows]], trip_index[trip_rows]
    chainage_m, _ = chained.convert_chainage(section_index[rows], section_m[rows])
    # A trip has no reversal, so each of its runs along one alignment has one direction.
    starts_run = (np.diff(trip_index, prepend=-1) != 0) | (np.diff(alignment_index, prepend=-1) != 0)
    run_index = np.cumsum(starts_run) - 1
    forward_votes = np.bincount(run_index, np.sign(np.diff(chainage_m, prepend=0)) * ~starts_run)
    return MatchedFixes(
        pass_index=pass_index[rows],
        fix_index=fix_index[rows],
        alignment_index=alignment_index,
        chainage_m=chainage_m,
        is_forward=forward_votes[run_index] >= 0,
        is_reversed=np.array([trip.reversal_count % 2 == 1 for trip in trips])[trip_index],
        is_dead_reckoned=np.concatenate([trip.is_dead_reckoned for trip in trips])[trip_rows],
        status=status[rows].astype(np.uint8),
    )
