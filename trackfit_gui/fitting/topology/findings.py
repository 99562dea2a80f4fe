"""The ambiguities and warnings of an inferred topology."""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.cluster.hierarchy import DisjointSet
lazy from scipy.spatial import KDTree

from trackfit_gui.fitting.topology.bundles import CORRIDOR_M
from trackfit_gui.fitting.topology.edges import EdgeGraph
from trackfit_gui.fitting.topology.edits import EditLines, to_lat_lon_pairs
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M
from trackfit_gui.fitting.topology.graph import TrackGraph
from trackfit_gui.fitting.topology.insertion import MarginalTrack
from trackfit_gui.fitting.topology.pin_checks import compute_pin_points
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model import FixStatus, Survey, WarningKind, WarningMessage
from trackfit_gui.model.topology import TopologyAlternative, TopologyAmbiguity, TopologyEdit, TopologyEditKind

# A message names at most this many passes.
MAX_NAMED_PASS_COUNT = 5
# Fewer fixes on unmapped track are the end of a log, or a pass that crosses the line.
MIN_REPORTED_FIX_COUNT = 10


def collect_ambiguities(
    marginal_tracks: Sequence[MarginalTrack],
    graph: EdgeGraph,
    mapped_edges: set[int],
    edge_passes: Sequence[IntArray],
    survey: Survey,
    edits: EditLines,
) -> Iterator[TopologyAmbiguity]:
    """Yield an ambiguity for each unresolved item of `marginal_tracks` that affects `mapped_edges`.

    `edge_passes` has the indices of the passes on each edge.
    """
    tracks = graph.track_set.tracks
    mapped_tracks = {graph.edges[index].track_index for index in mapped_edges}
    for marginal_track in marginal_tracks:
        points = marginal_track.route.curve.points[marginal_track.vertices]
        middle = points[len(points) // 2][None]
        if any(edits.find_covered(kind, points).mean() > 0.5 for kind in TopologyEditKind):
            continue
        pass_indices = sorted({member.trace.trip.pass_index for member in marginal_track.route.members})
        own_edges = [index for index in mapped_edges if graph.edges[index].track_index == marginal_track.track_index]
        distance_m = min(tracks[index].curve.measure_distance(middle)[0] for index in mapped_tracks)
        max_distance_m = np.inf if marginal_track.is_degraded else CORRIDOR_M
        if own_edges:
            inner_nodes = {node for index in own_edges for node in graph.edges[index].nodes}
            has_more_passes = all(set(edge_passes[index].tolist()) - set(pass_indices) for index in own_edges)
            if has_more_passes or inner_nodes & graph.node_pins.keys():
                continue
        elif marginal_track.track_index is not None or not MIN_TRACK_SPACING_M / 2 < distance_m < max_distance_m:
            continue
        names = [survey.passes[index].name for index in pass_indices]
        line, length_m = to_lat_lon_pairs(points), len(points) * marginal_track.route.curve.spacing_m
        options = [
            ("a separate track", TopologyEditKind.ACCEPT),
            ("receiver error, and no track", TopologyEditKind.MERGE),
        ]
        alternatives = tuple(
            TopologyAlternative(description=description, edit=TopologyEdit(kind=kind, points=line))
            for description, kind in options
        )
        cause = "is degraded, and " * marginal_track.is_degraded
        yield TopologyAmbiguity(
            description=f"For {length_m:.0f} m, {format_passes(names)} {cause}may have run on a separate track.",
            lat=line[len(line) // 2][0],
            lon=line[len(line) // 2][1],
            passes=tuple(names),
            alternatives=alternatives if own_edges else alternatives[::-1],
        )


def format_passes(names: Sequence[str]) -> str:
    """Return "pass a" or "passes a, b", with a count in place of the names past the first few."""
    more = f" and {len(names) - MAX_NAMED_PASS_COUNT} more" * (len(names) > MAX_NAMED_PASS_COUNT)
    return f"pass{'es' * (len(names) > 1)} {', '.join(names[:MAX_NAMED_PASS_COUNT])}{more}"


def describe_unused_passes(graph: TrackGraph, survey: Survey, moving_passes: set[int]) -> Iterator[WarningMessage]:
    """Yield a warning for each of `moving_passes` that is on no alignment, or partly on unmapped track."""
    fixes, size = graph.fixes, len(survey.passes)
    fix_counts = np.bincount(fixes.pass_index, minlength=size)
    other_counts = np.bincount(fixes.pass_index[fixes.status == FixStatus.OTHER_TRACK], minlength=size)
    for index in sorted(moving_passes):
        name = survey.passes[index].name
        if fix_counts[index] == other_counts[index] < MIN_REPORTED_FIX_COUNT:
            yield WarningMessage(f"Pass {name} runs along no section, and was left out.", WarningKind.UNUSED_PASS, name)
        elif other_counts[index] >= MIN_REPORTED_FIX_COUNT:
            message = f"Pass {name} ran on another track for {other_counts[index]:,} fixes, which were left out."
            yield WarningMessage(message, WarningKind.TOPOLOGY)


def describe_separate_parts(graph: TrackGraph) -> Iterator[WarningMessage]:
    """Yield a warning for each gap between two parts of the network that end with pins facing each other."""
    parts = DisjointSet(range(len(graph.alignments)))
    for node in graph.nodes:
        for incidence in node.incidences[1:]:
            parts.merge(node.incidences[0].alignment_index, incidence.alignment_index)
    pins = [node.pin for node in graph.nodes if node.pin]
    if parts.n_subsets < 2 or not pins:
        return
    labels = np.array([parts[node.incidences[0].alignment_index] for node in graph.nodes if node.pin])
    points = compute_pin_points(pins)
    pairs = set()
    for label in np.unique(labels):
        own, others = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        if len(others):
            distance_m, nearest = KDTree(points[others]).query(points[own])
            # Parallel tracks need no connection.
            if distance_m.min() > CORRIDOR_M:
                pairs.add(tuple(sorted((own[distance_m.argmin()], others[nearest[distance_m.argmin()]]))))
    for first, second in sorted(pairs):
        names = f"{pins[first].name} and {pins[second].name}"
        yield WarningMessage(f"No pass runs between pins {names}, so the map has separate parts.", WarningKind.TOPOLOGY)
