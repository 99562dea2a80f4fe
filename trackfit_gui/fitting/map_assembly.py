"""The parts of a track map that span all its sections: its pins, its heights and the status of every fix."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting import heights
from trackfit_gui.fitting.compact import compact_line
from trackfit_gui.fitting.topology.graph import SectionSpan, TrackGraph
from trackfit_gui.fitting.vertical.elements import apply_levelling
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model import (
    FixStatus,
    HeightDatum,
    Method,
    PassUsage,
    Pin,
    Progress,
    Section,
    SectionFit,
    Settings,
    Survey,
)
from trackfit_gui.model.topology import SectionEvidence


def create_node_pins(
    graph: TrackGraph, node_names: Sequence[str], spans: Sequence[SectionSpan], fits: dict[str, SectionFit]
) -> dict[int, Pin]:
    """Return a pin for each end node of `spans`, by node index. A node without a pin gets an unsurveyed pin."""
    pins = {}
    for span in spans:
        for index, end in ((span.start_node, 0), (span.end_node, -1)):
            node, line = graph.nodes[index], fits[span.name].line
            lat, lon = float(line.lat[end]), float(line.lon[end])
            if node.pin and node.pin.name == node_names[index]:
                pins[index] = replace(node.pin, lat=lat, lon=lon)
            else:
                pins[index] = Pin(name=node_names[index], lat=lat, lon=lon, kind=str(node.kind), surveyed=False)
    return pins


def finish_sections(
    spans: Sequence[SectionSpan],
    evidence: Sequence[SectionEvidence],
    node_pins: dict[int, Pin],
    fits: dict[str, SectionFit],
    settings: Settings,
    datum: HeightDatum,
    progress: Progress,
) -> tuple[tuple[Section, ...], HeightDatum]:
    """Level the heights of `fits` over the whole map, and compact each line."""
    ends = [(node_pins[span.start_node], node_pins[span.end_node]) for span in spans]
    lines, datum = heights.level_heights(
        [(*pair, fits[span.name].line) for pair, span in zip(ends, spans, strict=True)], datum
    )
    sections = []
    for index, (span, (start, end), line) in enumerate(zip(spans, ends, lines, strict=True)):
        task = progress.create_subtask(index / len(spans), (index + 1) / len(spans))
        task.report_step("Compacting", 0)
        vertices = compact_line(
            line,
            tolerance_m=settings.tolerance_m,
            height_tolerance_m=settings.height_tolerance_m,
            progress=task,
            keep_corners=settings.method is not Method.CS,
        )
        sections.append(
            Section(
                name=span.name,
                start_pin=start.name,
                end_pin=end.name,
                vertices=vertices,
                fit=apply_levelling(fits[span.name], line),
                evidence=evidence[index],
            )
        )
    return tuple(sections), datum


def combine_statuses(
    survey: Survey, preprocessed_status: Sequence[IntArray], fits: Sequence[SectionFit]
) -> tuple[PassUsage, ...]:
    """Return the status of every fix of `survey`. A fix that is matched to two of `fits` is used if either used it."""
    first_fix = np.cumulative_sum([len(survey_pass) for survey_pass in survey.passes], include_initial=True)
    status = np.concatenate(preprocessed_status).astype(np.uint8)
    status[status == FixStatus.USED] = FixStatus.OUTSIDE_SECTIONS
    for matches in (section_fit.matches for section_fit in fits):
        index = first_fix[matches.pass_index] + matches.fix_index
        status[index] = np.where(status[index] == FixStatus.USED, FixStatus.USED, matches.status)
    return tuple(
        PassUsage(name=survey_pass.name, status=pass_status)
        for survey_pass, pass_status in zip(survey.passes, np.split(status, first_fix[1:-1]), strict=True)
    )
