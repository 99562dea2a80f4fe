"""Edits that override the automatic division into sections. They take effect at the next fit."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter

import numpy as np

from trackfit_gui.model import Cant, Pin, SectionPlan, TrackFitError
from trackfit_gui.project.edits.cant import join_cant
from trackfit_gui.project.edits.lookup import get_by_name, get_section
from trackfit_gui.project.edits.pins import add_pins, generate_pin_name
from trackfit_gui.project.edits.plans import join_plans, name_plan
from trackfit_gui.project.state import Project
from trackfit_gui.project.vertex_overrides import project_onto_line

# A split must leave at least this length on each side, because a shorter section would contain no fixes.
MIN_SECTION_LENGTH_M = 5.0


def get_section_plans(project: Project) -> tuple[SectionPlan, ...]:
    """Return `project.plans` or, if there are none, plans that reproduce the sections of the last fit.

    Raise `TrackFitError` if plans cannot be derived, because the pin list has changed, a section failed, or a section
    ends at an inferred node.
    """
    return _require_pin_ends(project, _derive_plans(project))


def _require_pin_ends(project: Project, plans: Sequence[SectionPlan]) -> tuple[SectionPlan, ...]:
    """Return `plans`. Raise `TrackFitError` if one of them ends at an inferred node, whose name no fit can look up."""
    node_names = {node.name for node in project.inferred_nodes}
    if name := next((name for plan in plans for name in (plan.start_pin, plan.end_pin) if name in node_names), None):
        raise TrackFitError(f"Sections can be chosen only between pins, and node {name} is inferred. Rename it first")
    return tuple(plans)


def _derive_plans(project: Project) -> tuple[SectionPlan, ...]:
    if project.plans or project.result is None:
        return project.plans
    track_map = project.result.track_map
    if [pin.name for pin in project.pins] != [pin.name for pin in project.result.inputs.pins]:
        raise TrackFitError("The pins have changed since the sections were detected. Fit again first")
    if track_map.failures:  # the plans would omit the failed section, and the next map would appear complete
        raise TrackFitError(
            f"Section {track_map.failures[0].section} failed. Correct its inputs, or define the sections manually"
        )
    section_counts = Counter(frozenset((section.start_pin, section.end_pin)) for section in track_map.sections)
    plans = []
    for section in track_map.sections:
        plan = SectionPlan(start_pin=section.start_pin, end_pin=section.end_pin)
        if section.fit and section_counts[frozenset((section.start_pin, section.end_pin))] > 1:
            # Parallel sections between the same pins are distinguished only by their passes.
            pass_names = dict.fromkeys(pass_fit.name for pass_fit in section.fit.passes if pass_fit.used)
            plan = replace(plan, passes=tuple(pass_names))
        plans.append(plan if plan.label == section.name else replace(plan, name=section.name))
    return tuple(plans)


def set_plans(project: Project, plans: Iterable[SectionPlan]) -> Project:
    """Validate and set `plans`. If `plans` is empty, the fit detects the sections from the pins and passes."""
    plans = tuple(plans)
    for plan in plans:
        if get_by_name(project.pins, plan.start_pin, "pin") is get_by_name(project.pins, plan.end_pin, "pin"):
            raise TrackFitError(f"Section {plan.label} needs two different pins")
        for pass_name in plan.passes:
            get_by_name(project.survey.passes, pass_name, "pass")
    for name, plan_count in Counter(plan.label for plan in plans).items():
        if plan_count > 1:
            raise TrackFitError(f"{plan_count} sections are named {name}: section names must be unique")
    return project if plans == project.plans else replace(project, plans=plans)


def set_cant(project: Project, cant: Iterable[Cant]) -> Project:
    """Replace all cant rows with `cant`."""
    return replace(project, cant=tuple(cant))


def split_section(project: Project, section_name: str, *, lat: float, lon: float, pin: str = "") -> Project:
    """Split the section `section_name` at its nearest point to `lat`, `lon`, by adding an unsurveyed pin.

    `pin` is the name of the new pin, and is generated if empty.
    """
    section = get_section(project, section_name)
    split_m = project_onto_line(section.vertices, (lat, lon)).chainage_m
    if not MIN_SECTION_LENGTH_M <= split_m <= section.vertices.length_m - MIN_SECTION_LENGTH_M:
        raise TrackFitError(f"Section {section_name} cannot be split within {MIN_SECTION_LENGTH_M:g} m of its ends")
    (pin_lat,), (pin_lon,), _ = section.vertices.interpolate_positions(split_m)
    new_pin = Pin(name=pin or generate_pin_name(project), lat=float(pin_lat), lon=float(pin_lon), surveyed=False)
    extent = add_pins(project, [new_pin]).extent  # raises if the name is in use

    # Both parts keep the direction of the section. Between its end pins, they also keep it once the pin is surveyed.
    end_names = section.start_pin, section.end_pin
    end_pins = [get_by_name(project.displayed_pins, name, "pin") for name in end_names]
    pin_index = min(map(project.displayed_pins.index, end_pins)) + 1
    pins = (*project.pins[:pin_index], new_pin, *project.pins[pin_index:])
    plans = list(project.plans)
    pass_names = _get_plan(plans, section_name).passes if plans else ()
    first, second = (
        name_plan(SectionPlan(start_pin=start_pin, end_pin=end_pin, passes=pass_names), plans)
        for start_pin, end_pin in pairwise((section.start_pin, new_pin.name, section.end_pin))
    )
    if plans:
        plan_index = plans.index(_get_plan(plans, section_name))
        plans[plan_index : plan_index + 1] = first, second
    cant = _split_cant(project.cant, section_name, split_m, first.label, second.label)
    return replace(project, pins=pins, plans=tuple(plans), cant=cant, extent=extent)


def join_sections(project: Project, first_name: str, second_name: str) -> Project:
    """Join two sections that share one pin. Delete that pin if it is unsurveyed and ends no other section."""
    plans = _derive_plans(project)
    first, second = _get_plan(plans, first_name), _get_plan(plans, second_name)
    other_plans = [plan for plan in plans if plan not in (first, second)]
    if not (joined_plan := join_plans(first, second, pins=project.pins, other_plans=other_plans)):
        raise TrackFitError(
            f"Sections {first_name} and {second_name} cannot be joined: they must share exactly one pin, and a pass"
        )
    (shared_name,) = {first.start_pin, first.end_pin} & {second.start_pin, second.end_pin}
    cant = [row for row in project.cant if row.section not in (first_name, second_name)]
    if len(cant) < len(project.cant):
        lengths_m = {plan: get_section(project, plan.label).vertices.length_m for plan in (first, second)}
        cant += join_cant(project.cant, joined_plan, lengths_m)

    shared_pin = get_by_name(project.displayed_pins, shared_name, "pin")
    is_referenced = any(shared_name in (plan.start_pin, plan.end_pin) for plan in other_plans)
    is_redundant = shared_pin in project.pins and not shared_pin.surveyed and not is_referenced
    other_plans.insert(min(plans.index(first), plans.index(second)), joined_plan)
    return replace(
        project,
        pins=tuple(pin for pin in project.pins if not (is_redundant and pin is shared_pin)),
        plans=() if is_redundant and not project.plans else _require_pin_ends(project, other_plans),
        cant=tuple(cant),
    )


def _split_cant(
    cant: Sequence[Cant], section_name: str, split_m: float, first_name: str, second_name: str
) -> tuple[Cant, ...]:
    """Return `cant` with the rows of `section_name` divided at `split_m`, where a row is interpolated."""
    rows = sorted((row for row in cant if row.section == section_name), key=attrgetter("chainage_m"))
    if rows and rows[0].chainage_m < split_m < rows[-1].chainage_m:
        cant_mm = np.interp(split_m, [row.chainage_m for row in rows], [row.cant_mm for row in rows])
        split_row = Cant(section=section_name, chainage_m=split_m, cant_mm=float(cant_mm))
        rows = sorted({*rows, split_row}, key=attrgetter("chainage_m"))
    return (
        *(row for row in cant if row.section != section_name),
        *(replace(row, section=first_name) for row in rows if row.chainage_m <= split_m),
        *(
            replace(row, section=second_name, chainage_m=row.chainage_m - split_m)
            for row in rows
            if row.chainage_m >= split_m
        ),
    )


def _get_plan(plans: Iterable[SectionPlan], section_name: str) -> SectionPlan:
    for plan in plans:
        if plan.label == section_name:
            return plan
    raise TrackFitError(f"Section {section_name} is not in the current list of sections. Fit again first")
