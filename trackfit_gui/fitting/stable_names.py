"""The names and directions of sections, preserved from an earlier fit of the same project.

Derived names depend on the logs: parallel sections are numbered by their traffic, and a node is named by its position.
Sections are identified by the fixes that they share with the earlier fit, which is independent of receiver offsets.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from trackfit_gui.fitting.topology.graph import NodeKind, SectionSpan, TrackGraph
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import Pin, Survey, TrackNetwork

MAX_NODE_SHIFT_M = 100.0  # two fits agree on the toe of a switch to within the length of a turnout


def keep_previous_names(
    graph: TrackGraph, node_names: Sequence[str], spans: Sequence[SectionSpan], survey: Survey, previous: TrackNetwork
) -> tuple[tuple[str, ...], tuple[SectionSpan, ...]]:
    """Return `node_names` and `spans`, with the name and direction of `previous` wherever the ends are the same nodes.

    A new section or node never reuses a name from `previous`.
    """
    shared_counts = _count_shared_fixes(graph, spans, survey, previous)
    names = _match_nodes(graph, node_names, spans, previous, shared_counts)
    previous_by_ends = defaultdict(list)
    for index, section in enumerate(previous.sections):
        previous_by_ends[frozenset((section.start_pin, section.end_pin))].append(index)
    pairs = [
        (span_index, index)
        for span_index, span in enumerate(spans)
        for index in previous_by_ends[frozenset((names[span.start_node], names[span.end_node]))]
    ]
    renamed_spans: dict[int, SectionSpan] = {}
    assigned_names = set()
    for span_index, index in sorted(pairs, key=lambda pair: -shared_counts[pair]):
        span, section = spans[span_index], previous.sections[index]
        if span_index not in renamed_spans and section.name not in assigned_names:
            if names[span.start_node] != section.start_pin:
                span = replace(
                    span, start_node=span.end_node, end_node=span.start_node, start_m=span.end_m, end_m=span.start_m
                )
            renamed_spans[span_index] = replace(span, name=section.name)
            assigned_names.add(section.name)
    reserved_names = {section.name for section in previous.sections}
    return names, tuple(
        renamed_spans.get(index)
        or replace(
            span, name=_reserve_name(f"{names[span.start_node]}-{names[span.end_node]}", "{} ({})", reserved_names)
        )
        for index, span in enumerate(spans)
    )


def _match_nodes(
    graph: TrackGraph,
    node_names: Sequence[str],
    spans: Sequence[SectionSpan],
    previous: TrackNetwork,
    shared_counts: Counter[tuple[int, int]],
) -> tuple[str, ...]:
    """Return the name of each node: that of its pin, that of the same node in `previous`, or an unused one."""
    pin_names = {node.pin.name for node in graph.nodes if node.pin}
    generated_pins = {pin.name: pin for pin in previous.pins if pin.name not in pin_names and not pin.surveyed}
    names = {index: name for index, name in enumerate(node_names) if not name or name in pin_names}
    positions = {index: _locate_node(graph, index) for index in range(len(node_names)) if index not in names}

    def compute_distance(index: int, pin: Pin) -> float:
        return float(np.linalg.norm(positions[index] - to_ecef(lat=pin.lat, lon=pin.lon)))

    candidates = []
    for (span_index, section_index), shared_count in shared_counts.items():
        span, section = spans[span_index], previous.sections[section_index]
        for index in {span.start_node, span.end_node} - names.keys():
            kind = graph.nodes[index].kind
            for pin in filter(None, map(generated_pins.get, (section.start_pin, section.end_pin))):
                distance_m = compute_distance(index, pin)
                # An open end moves as far as the new logs extend the track.
                if pin.kind == kind and (kind is NodeKind.END or distance_m <= MAX_NODE_SHIFT_M):
                    candidates.append((distance_m / shared_count, index, pin.name))
    for _, index, name in sorted(candidates):
        if index not in names and generated_pins.pop(name, None) is not None:
            names[index] = name
    reserved_names = {*pin_names, *(pin.name for pin in previous.pins)}
    return tuple(
        names[index] if index in names else _reserve_name(name, "{}.{}", reserved_names)
        for index, name in enumerate(node_names)
    )


def _locate_node(graph: TrackGraph, index: int) -> np.ndarray:
    incidence = graph.nodes[index].incidences[0]
    lat, lon, _ = graph.alignments[incidence.alignment_index].line.interpolate_positions(incidence.chainage_m)
    return to_ecef(lat=lat[0], lon=lon[0])


def _reserve_name(name: str, template: str, reserved_names: set[str]) -> str:
    """Add to `reserved_names` and return `name` or, if it is in use, the first unused numbered `template`."""
    if name in reserved_names:
        name = next(other for number in count(2) if (other := template.format(name, number)) not in reserved_names)
    reserved_names.add(name)
    return name


def _count_shared_fixes(
    graph: TrackGraph, spans: Sequence[SectionSpan], survey: Survey, previous: TrackNetwork
) -> Counter[tuple[int, int]]:
    """Return the number of fixes for each pair of an index into `spans` and an index into `previous.sections`."""
    first_fix = np.cumulative_sum([len(survey_pass) for survey_pass in survey.passes], include_initial=True)
    start_by_pass = {
        (survey_pass.name, len(survey_pass)): start
        for survey_pass, start in zip(survey.passes, first_fix, strict=False)
    }
    previous_start = np.array([start_by_pass.get((usage.name, len(usage.status)), -1) for usage in previous.uses], int)
    previous_section: IntArray = np.full(first_fix[-1], -1)
    for index, section in enumerate(previous.sections):
        if section.fit:
            start = previous_start[section.fit.matches.pass_index]
            previous_section[(start + section.fit.matches.fix_index)[start >= 0]] = index

    fixes, shared_counts = graph.fixes, Counter[tuple[int, int]]()
    stride_m = 2 * max(alignment.line.length_m for alignment in graph.alignments)
    order = np.argsort(position_m := fixes.alignment_index * stride_m + fixes.chainage_m)
    position_m, section_index = (
        position_m[order],
        previous_section[first_fix[fixes.pass_index] + fixes.fix_index][order],
    )
    for span_index, span in enumerate(spans):
        rows = slice(
            *np.searchsorted(position_m, span.alignment_index * stride_m + np.sort([span.start_m, span.end_m]))
        )
        for index, fix_count in zip(*np.unique_counts(section_index[rows]), strict=True):
            if index >= 0:
                shared_counts[span_index, int(index)] = int(fix_count)
    return shared_counts
