"""Sections, derived from the nodes of a topology: their names and their evidence."""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np

from trackfit_gui.fitting.topology.edits import MAX_COVER_DISTANCE_M, EditLines
from trackfit_gui.fitting.topology.graph import NodeKind, SectionSpan, Topology, TrackGraph
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import FixStatus, Survey
from trackfit_gui.model.topology import EvidenceGrade, SectionEvidence, TopologyEditKind

NAME_PREFIXES = {NodeKind.SWITCH: "SW", NodeKind.CROSSING: "X", NodeKind.END: "END", NodeKind.POINT: "PT"}
# A generated name encodes the cube of this size that holds the node. A node that moves by 10 m rarely leaves it.
NAME_CELL_M = 500.0
NAME_ALPHABET, NAME_CODE_LENGTH = "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 4  # Crockford's base 32
# A shorter section can lie between two fixes, so the passes within this length around it support it.
MIN_EVIDENCE_LENGTH_M = 100.0
# A pass with a smaller fraction of the fixes of the best pass on a section only touches it.
MIN_SUPPORT_FRACTION = 0.015


def derive_sections(
    topology: Topology, rejected_pins: Collection[str] = frozenset()
) -> tuple[tuple[str, ...], tuple[SectionSpan, ...]]:
    """Return the name of each node, and the sections. A pin in `rejected_pins` neither names nor divides anything.

    A node that ends no section has an empty name. A section runs from the pin that was listed earlier. An unsurveyed
    pin on plain track only divides a section, so both parts keep its direction.
    """
    graph = topology.graph
    names = _name_nodes(topology, rejected_pins)
    if topology.fixed_sections is not None:
        return names, topology.fixed_sections
    stops = defaultdict(list)
    for index, node in enumerate(graph.nodes):
        for incidence in node.incidences if names[index] else ():
            stops[incidence.alignment_index].append((incidence.chainage_m, index))
    ranks = {
        index: (0, index, "") if node.pin and node.pin.name == names[index] else (1, 0, names[index])
        for index, node in enumerate(graph.nodes)
    }
    spans = []
    for alignment_index, own in stops.items():
        for (start_m, start), (end_m, end) in _direct_pairs(graph, sorted(own), ranks):
            spans.append(
                SectionSpan(
                    name=f"{names[start]}-{names[end]}", alignment_index=alignment_index, start_node=start,
                    end_node=end, start_m=start_m, end_m=end_m,
                )
            )  # fmt: skip
    pass_counts = [0] * len(spans)
    if len({span.name for span in spans}) < len(spans):
        pass_counts = [len(passes) for passes in _find_supporting_passes(graph, spans)]
    order = sorted(
        range(len(spans)), key=lambda i: (ranks[spans[i].start_node], ranks[spans[i].end_node], -pass_counts[i])
    )
    unique_names = number_duplicates(spans[i].name for i in order)
    return names, tuple(replace(spans[i], name=name) for i, name in zip(order, unique_names, strict=True))


def _direct_pairs(
    graph: TrackGraph, stops: Sequence[tuple[float, int]], ranks: Mapping[int, tuple[int, int, str]]
) -> Iterator[tuple[tuple[float, int], tuple[float, int]]]:
    """Yield the start and end of each section between `stops`, which are sorted pairs of chainage and node index."""

    def is_divider(position: int) -> bool:
        node = graph.nodes[stops[position][1]]
        is_clicked = node.pin is not None and not node.pin.surveyed
        return (
            is_clicked and node.kind is NodeKind.POINT and len(node.incidences) == 1 and 0 < position < len(stops) - 1
        )

    for first, last in pairwise(position for position in range(len(stops)) if not is_divider(position)):
        run = stops[first : last + 1]
        yield from pairwise(run if ranks[run[0][1]] <= ranks[run[-1][1]] else run[::-1])


def number_duplicates(names: Iterable[str]) -> list[str]:
    """Return `names`, with " (2)", " (3)" and so on appended to each repetition."""
    names = list(names)
    reserved, unique = set(names), dict[str, None]()
    for name in names:
        numbered = (
            other for number in count(2) if (other := f"{name} ({number})") not in reserved and other not in unique
        )
        unique[next(numbered) if name in unique else name] = None
    return list(unique)


def collect_evidence(survey: Survey, topology: Topology, spans: Sequence[SectionSpan]) -> tuple[SectionEvidence, ...]:
    """Return the evidence for each of `spans`."""
    edits = EditLines(topology.edits)
    ambiguity_lines = EditLines(
        [ambiguity.alternatives[0].edit for ambiguity in topology.ambiguities if ambiguity.alternatives]
    )
    evidence = []
    for span, pass_indices in zip(spans, _find_supporting_passes(topology.graph, spans), strict=True):
        grade = (EvidenceGrade.UNSURVEYED, EvidenceGrade.SINGLE_PASS, EvidenceGrade.CONFIRMED)[
            min(len(pass_indices), 2)
        ]
        if edits.items or ambiguity_lines.items:
            line = topology.graph.alignments[span.alignment_index].line
            lat, lon, _ = line.interpolate_positions(np.linspace(span.start_m, span.end_m, 9))
            points = to_ecef(lat=lat, lon=lon)
            # The line of an ambiguity about parallel track lies a track spacing from the section.
            if any(
                (c.measure_distance(points[1:-1]) < MAX_COVER_DISTANCE_M).mean() > 0.5 for _, c in ambiguity_lines.items
            ):
                grade = EvidenceGrade.AMBIGUOUS
            elif edits.find_covered(TopologyEditKind.ACCEPT, points).mean() > 0.7 or any(
                c.tree.query(points[[0, -1]])[0].max() < 20 and not len(pass_indices)
                for _, c in edits.select(TopologyEditKind.CONNECT)
            ):
                grade = EvidenceGrade.ACCEPTED
        evidence.append(SectionEvidence(grade=grade, passes=tuple(survey.passes[index].name for index in pass_indices)))
    return tuple(evidence)


def _find_supporting_passes(graph: TrackGraph, spans: Sequence[SectionSpan]) -> list[IntArray]:
    """Return the indices of the passes that measured each of `spans`."""
    fixes = graph.fixes
    rows = np.flatnonzero((fixes.status == FixStatus.USED) & ~fixes.is_dead_reckoned)
    stride_m = max(alignment.line.length_m for alignment in graph.alignments) + 2 * MIN_EVIDENCE_LENGTH_M
    keys = fixes.alignment_index[rows] * stride_m + fixes.chainage_m[rows]
    order = np.argsort(keys, kind="stable")
    keys, pass_index = keys[order], fixes.pass_index[rows[order]]
    passes: list[IntArray] = []
    for span in spans:
        middle_m = span.alignment_index * stride_m + (span.start_m + span.end_m) / 2
        # The ends are left out, because a fix at a switch may belong to either track.
        half_m = max(0.4 * abs(span.end_m - span.start_m), MIN_EVIDENCE_LENGTH_M / 2)
        first, stop = np.searchsorted(keys, [middle_m - half_m, middle_m + half_m])
        counts = np.bincount(pass_index[first:stop])
        passes.append(np.flatnonzero(counts > MIN_SUPPORT_FRACTION * counts.max(initial=0)))
    return passes


def _name_nodes(topology: Topology, rejected_pins: Collection[str]) -> tuple[str, ...]:
    graph, names, unnamed = topology.graph, [], []
    for index, node in enumerate(graph.nodes):
        pin_name = node.pin.name if node.pin and node.pin.name not in rejected_pins else ""
        names.append(topology.node_names.get(index, pin_name))
        if not names[-1] and (node.kind is not NodeKind.POINT or len(node.incidences) > 1):
            incidence = node.incidences[0]
            lat, lon, _ = graph.alignments[incidence.alignment_index].line.interpolate_positions(incidence.chainage_m)
            unnamed.append((to_ecef(lat=lat[0], lon=lon[0]), index))
    taken = {*names, *rejected_pins, *(pin.name for pin in topology.unvisited_pins)}
    # Nodes in one cube are numbered along a fixed oblique direction, to which few tracks are perpendicular.
    for point, index in sorted(unnamed, key=lambda item: float(item[0] @ [0.36, 0.8, 0.48])):
        checksum = zlib.crc32(np.floor(point / NAME_CELL_M).astype("<i4").tobytes())
        code = "".join(NAME_ALPHABET[checksum >> 5 * digit & 31] for digit in range(NAME_CODE_LENGTH))
        stem = NAME_PREFIXES[graph.nodes[index].kind] + code
        names[index] = next(name for n in count(1) if (name := stem if n == 1 else f"{stem}.{n}") not in taken)
        taken.add(names[index])
    return tuple(names)
