"""The input of one adjustment: a connected part of the track graph, with its fixes in a local plane."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from trackfit_gui.fitting.adjustment.observations import Table
from trackfit_gui.fitting.antenna import interpolate_cant
from trackfit_gui.fitting.topology.graph import MatchedFixes, Node, ReferenceAlignment, SectionSpan, TrackGraph
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.geometry.rounding import detect_rounding_step
from trackfit_gui.model import Cant, FixStatus, HeightDatum, Pass, Survey

DEFAULT_SPEED_M_PER_S = 20.0  # used to synthesise times for a pass without timestamps
# A receiver reacquires satellites after a gap of this length, or of ten times its usual interval if that is longer.
OUTAGE_S, OUTAGE_INTERVAL_COUNT = 20.0, 10
# It also reconverges after a fault, in which its fixes were rejected over this length of track.
MIN_FAULT_LENGTH_M = 60.0


@dataclass(frozen=True, kw_only=True, eq=False)
class FixTable(Table):
    """The matched fixes of a network, sorted by pass and then by their order in it."""

    pass_index: IntArray  # into the survey
    fix_index: IntArray
    alignment_index: IntArray  # into the network
    chainage_m: FloatArray  # on the reference line
    side: IntArray  # 1 where the vehicle faces increasing chainage, otherwise -1
    status: IntArray
    is_dead_reckoned: BoolArray
    xy: FloatArray
    time_s: FloatArray
    acquisition_s: FloatArray  # the time at which the receiver last began to track satellites
    height_m: FloatArray  # of the rails; NaN where unknown or on another datum
    quality: IntArray
    accuracy_m: FloatArray
    cant_mm: FloatArray  # NaN where there is no table


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkInput:
    """Alignments that share nodes or passes. `nodes` and `fixes` refer to them by their index in `alignments`."""

    plane: Plane
    alignments: tuple[ReferenceAlignment, ...]
    nodes: tuple[Node, ...]
    fixes: FixTable
    passes: tuple[Pass, ...]  # of the whole survey
    alignment_indices: IntArray  # into the whole graph, ascending
    node_indices: IntArray  # into the whole graph, ascending

    def localise_section(self, span: SectionSpan) -> SectionSpan:
        """Return `span`, which refers to the whole graph, with indices into this network."""
        start_node, end_node = np.searchsorted(self.node_indices, [span.start_node, span.end_node]).tolist()
        alignment_index = int(np.searchsorted(self.alignment_indices, span.alignment_index))
        return replace(span, alignment_index=alignment_index, start_node=start_node, end_node=end_node)

    @cached_property
    def rounding_steps_deg(self) -> FloatArray:
        """The step to which each of `passes` is rounded. It is 0 if there is none, or if the pass has no fix here."""
        steps_deg = np.zeros(len(self.passes))
        for index in np.flatnonzero(np.bincount(self.fixes.pass_index)):
            steps_deg[index] = detect_rounding_step(lat=self.passes[index].lat, lon=self.passes[index].lon)
        return steps_deg

    @cached_property
    def fingerprint(self) -> bytes:
        """A digest of everything that the adjustment depends on. The names of pins are not part of it."""
        nodes = [replace(node, pin=node.pin and replace(node.pin, name="-", source="", km=None)) for node in self.nodes]
        antennas = [self.passes[index].antenna for index in np.unique(self.fixes.pass_index)]
        digest = hashlib.sha256(repr((nodes, antennas, [line.prior_sigma_m for line in self.alignments])).encode())
        for alignment in self.alignments:
            digest.update(alignment.line.lat.data)
            digest.update(alignment.line.lon.data)
        for column in fields(self.fixes):
            digest.update(np.ascontiguousarray(getattr(self.fixes, column.name)).data)
        return digest.digest()


def split_networks(
    graph: TrackGraph, survey: Survey, datum: HeightDatum, sections: Sequence[SectionSpan], cant: Sequence[Cant]
) -> Iterator[NetworkInput]:
    """Yield the parts of `graph` that share neither a node nor a pass, and that contain one of `sections`."""
    matched, alignment_count = graph.fixes, len(graph.alignments)
    links = [
        (node.incidences[0].alignment_index, other.alignment_index) for node in graph.nodes for other in node.incidences
    ]
    change_rows = np.flatnonzero((np.diff(matched.alignment_index) != 0) & (np.diff(matched.pass_index) == 0))
    edges = np.vstack(
        [np.array(links, int).reshape(-1, 2), matched.alignment_index[change_rows[:, None] + np.arange(2)]]
    )
    _, label = connected_components(
        coo_array((np.ones(len(edges)), edges.T), shape=(alignment_count, alignment_count)), directed=False
    )
    cant_mm = interpolate_cant(cant, sections, matched.alignment_index, matched.chainage_m)
    node_label = np.array([label[node.incidences[0].alignment_index] for node in graph.nodes], int)
    fix_label = label[matched.alignment_index]
    fix_order = np.argsort(fix_label, kind="stable")
    fix_stops = np.cumulative_sum(np.bincount(fix_label, minlength=alignment_count), include_initial=True)
    for component in np.unique(label[[section.alignment_index for section in sections]]):
        alignment_indices, node_indices = np.flatnonzero(label == component), np.flatnonzero(node_label == component)
        local_index = np.cumsum(label == component, dtype=np.int32) - 1
        alignments = tuple(graph.alignments[index] for index in alignment_indices)
        plane = Plane.from_points(
            lat=np.concatenate([alignment.line.lat[::10] for alignment in alignments]),
            lon=np.concatenate([alignment.line.lon[::10] for alignment in alignments]),
        )
        rows = fix_order[fix_stops[component] : fix_stops[component + 1]]
        fixes = FixTable(
            pass_index=matched.pass_index[rows],
            fix_index=matched.fix_index[rows],
            alignment_index=local_index[matched.alignment_index[rows]],
            chainage_m=matched.chainage_m[rows],
            side=np.where(matched.is_forward[rows] != matched.is_reversed[rows], 1, -1).astype(np.int8),
            status=matched.status[rows].astype(np.uint8),
            is_dead_reckoned=matched.is_dead_reckoned[rows],
            cant_mm=cant_mm[rows],
            **_gather_records(survey, matched, rows, plane, datum),
        )
        yield NetworkInput(
            plane=plane,
            alignments=alignments,
            nodes=tuple(_localise_node(graph.nodes[index], local_index) for index in node_indices),
            fixes=fixes,
            passes=survey.passes,
            alignment_indices=alignment_indices,
            node_indices=node_indices,
        )


def _localise_node(node: Node, local_index: IntArray) -> Node:
    incidences = (
        replace(incidence, alignment_index=int(local_index[incidence.alignment_index])) for incidence in node.incidences
    )
    return replace(node, incidences=tuple(incidences))


def _gather_records(
    survey: Survey, matched: MatchedFixes, matched_rows: IntArray, plane: Plane, datum: HeightDatum
) -> dict[str, np.ndarray]:
    """Return the columns of a `FixTable` that come from the survey, for the `matched_rows` of `matched`."""
    pass_index, fix_index = matched.pass_index[matched_rows], matched.fix_index[matched_rows]
    is_dead_reckoned, status = matched.is_dead_reckoned[matched_rows], matched.status[matched_rows]
    fix_count = len(pass_index)
    xy, quality, accuracy_m = np.empty((fix_count, 2)), np.empty(fix_count, np.uint8), np.empty(fix_count, np.float32)
    time_s, acquisition_s, height_m = np.empty((3, fix_count))
    starts = np.flatnonzero(np.diff(pass_index, prepend=-1)).tolist()
    for rows in map(slice, starts, [*starts[1:], fix_count], strict=False):
        survey_pass, index = survey.passes[pass_index[rows.start]], fix_index[rows]
        xy[rows] = plane.to_xy(lat=survey_pass.lat[index], lon=survey_pass.lon[index])
        quality[rows], accuracy_m[rows] = survey_pass.quality[index], survey_pass.accuracy_m[index]
        height_m[rows] = (
            survey_pass.height_m[index] - survey_pass.antenna.height_m if survey_pass.height_datum is datum else np.nan
        )
        if np.isnan(survey_pass.time_s[index]).any():
            distance_m = np.cumulative_sum(np.hypot(*np.diff(xy[rows], axis=0).T), include_initial=True)
            time_s[rows] = distance_m / DEFAULT_SPEED_M_PER_S
            acquisition_s[rows] = -float(index[0])  # one fix a second is the usual rate
        else:
            time_s[rows] = survey_pass.time_s[index]
            recovery_rows = _find_recoveries(is_dead_reckoned[rows], status[rows], xy[rows])
            acquisition_s[rows] = _find_acquisition_times(survey_pass, index, recovery_rows)
    return {
        "xy": xy,
        "time_s": time_s,
        "acquisition_s": acquisition_s,
        "height_m": height_m,
        "quality": quality,
        "accuracy_m": accuracy_m,
    }


def _find_recoveries(is_dead_reckoned: BoolArray, status: IntArray, xy: FloatArray) -> IntArray:
    """Return the rows of one pass that are the first after dead reckoning, or after a long run of rejected fixes."""
    used_rows = np.flatnonzero(status == FixStatus.USED)
    gap_index = np.flatnonzero(np.diff(used_rows) > 1)
    is_fault = np.hypot(*(xy[used_rows[gap_index + 1]] - xy[used_rows[gap_index]]).T) > MIN_FAULT_LENGTH_M
    return np.append(
        np.flatnonzero(is_dead_reckoned[:-1] & ~is_dead_reckoned[1:]) + 1, used_rows[gap_index[is_fault] + 1]
    )


def _find_acquisition_times(survey_pass: Pass, fix_index: IntArray, recovery_rows: IntArray) -> FloatArray:
    """Return, for each of `fix_index`, the latest time of the log's start, an outage's end or `recovery_rows`."""
    interval_s = np.abs(np.diff(survey_pass.time_s, prepend=-np.inf))
    median_interval_s = np.nanmedian(interval_s[:1000]) if len(interval_s) > 2 else 0.0
    is_acquisition = interval_s > max(OUTAGE_S, OUTAGE_INTERVAL_COUNT * median_interval_s)
    is_acquisition[fix_index[recovery_rows]] = True
    is_acquisition[np.isfinite(survey_pass.time_s).argmax()] = True
    return survey_pass.time_s[
        np.maximum.accumulate(np.where(is_acquisition, np.arange(len(is_acquisition)), 0))[fix_index]
    ]
