"""Transfer of constraints from sections that a fit has split or joined to the sections that replace them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.model import Constraint, ConstraintKind, Section
from trackfit_gui.project.vertex_overrides import project_onto_line
from trackfit_gui.track_map import TrackMap

MAX_TRANSFER_DISTANCE_M = 1.5  # under half the track spacing, so that no constraint moves to a parallel track
SECTION_SAMPLE_FRACTIONS = np.linspace(0.05, 0.95, 10)  # of an interval, sampled to find its successors


def transfer_constraints(
    constraints: Sequence[Constraint], old_map: TrackMap, new_map: TrackMap
) -> tuple[Constraint, ...]:
    """Return `constraints`, with those on a section that only `old_map` has moved to the same position on `new_map`."""
    new_names = {section.name for section in new_map.sections} | {failure.section for failure in new_map.failures}
    removed_sections = {section.name: section for section in old_map.sections if section.name not in new_names}
    transferred: list[Constraint] = []
    for constraint in constraints:
        section = removed_sections.get(constraint.section)
        successors = (
            {successor.section: successor for successor in _find_successors(constraint, section, new_map.sections)}
            if section
            else {}
        )
        transferred += successors.values() or [constraint]
    return tuple(transferred)


def _find_successors(constraint: Constraint, old_section: Section, sections: Sequence[Section]) -> Iterator[Constraint]:
    length_m = (
        old_section.vertices.length_m if constraint.kind is ConstraintKind.MIN_LENGTH else constraint.interval_length_m
    )
    sample_m = np.unique(constraint.chainage_m + length_m * SECTION_SAMPLE_FRACTIONS)
    for old_m, lat, lon, azimuth_deg in zip(
        sample_m, *old_section.fitted_line.interpolate_positions(sample_m), strict=True
    ):
        section = min(sections, key=lambda candidate: project_onto_line(candidate.vertices, (lat, lon)).distance_m)
        projection = project_onto_line(section.fitted_line, (lat, lon))
        if projection.distance_m > MAX_TRANSFER_DISTANCE_M:
            continue
        (new_azimuth_deg,) = section.fitted_line.interpolate_positions(projection.chainage_m)[2]
        direction = -1 if math.cos(math.radians(new_azimuth_deg - azimuth_deg)) < 0 else 1
        # Reversed, the next element of a merge would be the previous one.
        if direction > 0 or constraint.kind not in (ConstraintKind.MERGE, ConstraintKind.VERTICAL_MERGE):
            yield _move_constraint(constraint, section, projection.chainage_m - direction * float(old_m), direction)


def _move_constraint(constraint: Constraint, section: Section, origin_m: float, direction: int) -> Constraint:
    """Return `constraint` on `section`, whose chainage is `origin_m` + `direction` · the old chainage."""

    def convert_interval(start_m: float, end_m: float) -> list[float]:
        return np.sort(origin_m + direction * np.array([start_m, end_m])).clip(0, section.fitted_line.length_m).tolist()

    start_m, end_m = convert_interval(constraint.chainage_m, constraint.chainage_m + constraint.interval_length_m)
    value_m = end_m - start_m if constraint.interval_length_m else constraint.value_m
    levels = [(*convert_interval(*level[:2]), direction * level[2]) for level in constraint.levels[::direction]]
    return replace(
        constraint,
        section=section.name,
        chainage_m=0.0 if constraint.kind is ConstraintKind.MIN_LENGTH else start_m,
        value_m=direction * value_m if value_m and constraint.kind is ConstraintKind.RADIUS else value_m,
        gradient=constraint.gradient and direction * constraint.gradient,
        levels=tuple((first_m, last_m, value) for first_m, last_m, value in levels if first_m < last_m),
    )
