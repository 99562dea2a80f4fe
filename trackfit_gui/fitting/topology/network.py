"""The inferred network of a set of passes, with the pins placed on it and the user's edits applied."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.topology.assembly import FixTable, group_fixes_by_edge
from trackfit_gui.fitting.topology.connectors import bridge_holes, connect_points, extend_to_pin
from trackfit_gui.fitting.topology.corrections import assign_pass, find_edges_along
from trackfit_gui.fitting.topology.edges import EdgeGraph, build_edge_graph, remove_spurs
from trackfit_gui.fitting.topology.edits import EditLines
from trackfit_gui.fitting.topology.inference import infer_tracks
from trackfit_gui.fitting.topology.insertion import MarginalTrack
from trackfit_gui.fitting.topology.pin_assignment import assign_pins, find_displaced_pins
from trackfit_gui.fitting.topology.pin_checks import compute_pin_points
from trackfit_gui.fitting.topology.traces import Trace
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model import FixStatus, Pin, Progress, Survey, TrackFitError, WarningKind, WarningMessage
from trackfit_gui.model.topology import Extent, TopologyEdit, TopologyEditKind

# With more pins than this far from all tracks, the fit fails anyway.
MAX_EXTENSION_COUNT = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class InferredNetwork:
    graph: EdgeGraph
    edge_indices: set[int]  # the edges that were not deleted
    table: FixTable
    edge_rows: list[IntArray]  # the rows of `table` on each edge
    marginal_tracks: list[MarginalTrack]
    distant_pins: list[Pin]  # near no track
    warnings: list[WarningMessage]

    def find_passes(self) -> list[IntArray]:
        """Return the indices of the passes with used fixes on each edge."""
        table = self.table
        return [
            np.flatnonzero(np.bincount(table.pass_index[rows[table.status[rows] == FixStatus.USED]]))
            for rows in self.edge_rows
        ]


def infer_network(
    survey: Survey, traces: Sequence[Trace], pins: Sequence[Pin], extent: Extent, edits: EditLines, progress: Progress
) -> InferredNetwork:
    """Return the network that `traces` ran on. Raise `TrackFitError` if they show no track."""
    on_centre_line = [pin for pin in pins if pin.surveyed and not pin.offset_m and pin.kind != "crossing"]
    track_set, marginal_tracks = infer_tracks(
        traces, compute_pin_points(on_centre_line), edits, keep_uncertain=extent is Extent.PINS, progress=progress
    )
    if not track_set.tracks:
        raise TrackFitError("The passes show no track: all of their fixes are dead-reckoned")
    track_set.placements.sort(
        key=lambda placement: (placement.trace.trip.pass_index, placement.trace.trip.fix_index[0])
    )
    warnings = [
        _describe_stale_edit(edit)
        for edit, line in edits.select(TopologyEditKind.CONNECT)
        if not connect_points(track_set, line.points[[0, -1]])
    ]
    if extent is Extent.PINS and len(track_set.tracks) > 1:
        bridge_holes(track_set)

    positions = assign_pins(track_set, pins)
    if extent is Extent.PINS:
        distant_points = compute_pin_points(
            [pin for pin, position in zip(pins, positions, strict=True) if not position]
        )
        if sum(extend_to_pin(track_set, point) for point in distant_points[:MAX_EXTENSION_COUNT]):
            positions = assign_pins(track_set, pins)
    displaced = find_displaced_pins(pins, positions)
    placed = {
        index: position
        for index, position in enumerate(positions)
        if position and index not in displaced and (position.is_plausible or extent is Extent.PINS)
    }
    graph = build_edge_graph(track_set, placed, {index for index, pin in enumerate(pins) if not pin.surveyed})
    table = FixTable.from_track_set(track_set)
    edge_rows, edge_indices = group_fixes_by_edge(graph, table), set(range(len(graph.edges)))
    pass_numbers = {survey_pass.name: index for index, survey_pass in enumerate(survey.passes)}
    for edit, line in edits.items:
        if edit.kind is TopologyEditKind.DELETE and len(edit.points) > 1:
            if not (targets := find_edges_along(graph, line)):
                warnings.append(_describe_stale_edit(edit))
            edge_indices -= targets
        elif edit.kind is TopologyEditKind.ASSIGN_PASS:
            targets = find_edges_along(graph, line)
            if not len(assign_pass(graph, table, pass_numbers.get(edit.pass_name, -1), targets)):
                warnings.append(_describe_stale_edit(edit))
            previous_rows, edge_rows = edge_rows, group_fixes_by_edge(graph, table)
            edge_indices -= {i for i in edge_indices if len(edge_rows[i]) < 0.2 * len(previous_rows[i])}
    return InferredNetwork(
        graph=graph,
        edge_indices=remove_spurs(graph, edge_indices),
        table=table,
        edge_rows=edge_rows,
        marginal_tracks=marginal_tracks,
        distant_pins=[pin for pin, position in zip(pins, positions, strict=True) if not position],
        warnings=warnings,
    )


def _describe_stale_edit(edit: TopologyEdit) -> WarningMessage:
    lat, lon = edit.points[0]
    message = f"The edit '{edit.kind}' at {lat:.6f}, {lon:.6f} matches no track, and was ignored."
    return WarningMessage(message, WarningKind.TOPOLOGY)
