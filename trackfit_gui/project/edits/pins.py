"""Edits of the pins. They also update the plans, cant rows and vertex overrides that refer to a pin by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from trackfit_gui.model import Cant, Pin, SectionPlan, TrackFitError
from trackfit_gui.model.topology import Extent, TopologyEdit, TopologyEditKind
from trackfit_gui.project.edits.cant import join_cant, list_section_spans
from trackfit_gui.project.edits.coordinate_system import conform_pins
from trackfit_gui.project.edits.lookup import get_by_name, replace_item
from trackfit_gui.project.edits.plans import join_plans
from trackfit_gui.project.edits.topology import add_topology_edit
from trackfit_gui.project.state import Project


def add_pins(project: Project, pins: Iterable[Pin], *, update: bool = False) -> Project:
    """Append `pins`, except duplicates of existing pins.

    A different pin with an existing name replaces the existing pin if `update` is true, and otherwise raises
    `TrackFitError`. A map of all driven track keeps that extent when its first pins are added.
    """
    pins_by_name = {pin.name: pin for pin in project.pins}
    for pin in conform_pins(pins, project.coordinate_system):
        existing_pin = pins_by_name.setdefault(pin.name, pin)
        if replace(existing_pin, source=pin.source) != pin:
            if not update:
                raise TrackFitError(f"There is already a pin named {pin.name}")
            pins_by_name[pin.name] = pin
    merged_pins = tuple(pins_by_name.values())
    if merged_pins == project.pins:
        return project
    is_full_map = project.result is not None and project.inputs.effective_extent is Extent.ALL
    return replace(project, pins=merged_pins, extent=Extent.ALL if is_full_map else project.extent)


def change_pin(project: Project, pin_name: str, /, **changes: Any) -> Project:
    """Set the `Pin` fields in `changes`, which may include `name`, on the pin `pin_name`.

    An inferred node becomes a pin of the project.
    """
    if node := _find_inferred_node(project, pin_name):
        if replace(node, **changes) == node:
            return project
        project = add_pins(project, [node])
    old_pin = get_by_name(project.pins, pin_name, "pin")
    new_pin = replace(old_pin, **changes)
    if new_pin == old_pin:
        return project
    if new_pin.name != pin_name:
        if any(pin.name == new_pin.name for pin in project.pins):
            raise TrackFitError(f"There is already a pin named {new_pin.name}")
        project = _rename_references(project, pin_name, new_pin.name)
    return replace(project, pins=replace_item(project.pins, old_pin, new_pin))


def delete_pins(project: Project, names: Iterable[str]) -> Project:
    """Delete the pins `names`.

    If exactly two sections end at a pin, join them. Otherwise remove the sections that end there, and their cant.
    An inferred crossing becomes a flyover, and any other inferred node raises `TrackFitError`.
    """
    for name in names:
        if node := _find_inferred_node(project, name):
            if node.kind != "crossing":
                raise TrackFitError(f"Node {name} is inferred from the passes. To remove it, delete a section at it")
            edit = TopologyEdit(kind=TopologyEditKind.DELETE, points=((node.lat, node.lon),))
            project = add_topology_edit(project, edit)
            continue
        deleted_pin = get_by_name(project.pins, name, "pin")
        incident_plans, plans = _partition_plans(project.plans, name)
        if joined_plan := _join_incident_plans(project, incident_plans, plans):
            plans.insert(project.plans.index(incident_plans[0]), joined_plan)
        pins = tuple(pin for pin in project.pins if pin is not deleted_pin)
        project = replace(project, pins=pins, plans=tuple(plans), cant=_compute_cant_without_pin(project, name))
    return project


def generate_pin_name(project: Project, prefix: str = "P") -> str:
    """Return `prefix` followed by the lowest positive number that gives an unused pin name."""
    existing_names = {pin.name for pin in project.displayed_pins}
    return next(name for number in count(1) if (name := f"{prefix}{number}") not in existing_names)


def _find_inferred_node(project: Project, name: str) -> Pin | None:
    return next((node for node in project.inferred_nodes if node.name == name), None)


def _rename_references(project: Project, old_name: str, new_name: str) -> Project:
    """Update the references to the sections of the pin `old_name`, which is renamed to `new_name`."""

    def update_plan(plan: SectionPlan) -> SectionPlan:
        start_pin, end_pin = (new_name if name == old_name else name for name in (plan.start_pin, plan.end_pin))
        return replace(plan, start_pin=start_pin, end_pin=end_pin)

    def rename_section(section_name: str) -> str:
        return _map_section_name(section_name, new_labels, allow_suffix=not project.plans) or section_name

    new_labels = {plan.label: update_plan(plan).label for plan in _list_candidate_plans(project, old_name)}
    return replace(
        project,
        plans=tuple(map(update_plan, project.plans)),
        routes=tuple(
            replace(route, via=tuple(new_name if name == old_name else rename_section(name) for name in route.via))
            for route in project.routes
        ),
        cant=tuple(replace(row, section=rename_section(row.section)) for row in project.cant),
        constraints=tuple(
            replace(constraint, section=rename_section(constraint.section)) for constraint in project.constraints
        ),
        held=tuple(replace(override, section=rename_section(override.section)) for override in project.held),
    )


def _compute_cant_without_pin(project: Project, pin_name: str) -> tuple[Cant, ...]:
    """Return the cant rows after deleting `pin_name`. Rows move to a joined section if both lengths are known."""
    labels = {plan.label: plan.label for plan in _list_candidate_plans(project, pin_name)}
    rows = [row for row in project.cant if not _map_section_name(row.section, labels, allow_suffix=not project.plans)]
    if len(rows) == len(project.cant):
        return project.cant
    spans = list_section_spans(project)
    detected_plans = [SectionPlan(start_pin=span.start_pin, end_pin=span.end_pin) for span in spans]
    incident_plans, other_plans = _partition_plans(project.plans or detected_plans, pin_name)
    joined_plan = _join_incident_plans(project, incident_plans, other_plans)
    # Without plans, the names of two parallel sections between the same pins are unknown until the next fit.
    if joined_plan and (project.plans or not joined_plan.name):
        lengths_by_pins = {span.pin_names: span.length_m for span in spans}
        lengths_m = {
            plan: lengths_by_pins.get(frozenset((plan.start_pin, plan.end_pin)), 0.0) for plan in incident_plans
        }
        if all(lengths_m.values()):
            rows += join_cant(project.cant, joined_plan, lengths_m)
    return tuple(rows)


def _partition_plans(plans: Sequence[SectionPlan], pin_name: str) -> tuple[list[SectionPlan], list[SectionPlan]]:
    """Return the `plans` that end at `pin_name`, and the other plans."""
    incident_plans = [plan for plan in plans if pin_name in (plan.start_pin, plan.end_pin)]
    return incident_plans, [plan for plan in plans if plan not in incident_plans]


def _join_incident_plans(
    project: Project, incident_plans: Sequence[SectionPlan], other_plans: Sequence[SectionPlan]
) -> SectionPlan | None:
    """Return the join of `incident_plans` if there are exactly two and they can be joined, and otherwise None."""
    if len(incident_plans) != 2:
        return None
    return join_plans(incident_plans[0], incident_plans[1], pins=project.pins, other_plans=other_plans)


def _list_candidate_plans(project: Project, pin_name: str) -> list[SectionPlan]:
    """Return the plans that end at `pin_name`. If `project` has no plans, return every possible plan that does."""
    if project.plans:
        return _partition_plans(project.plans, pin_name)[0]
    pairs = [pair for pin in project.displayed_pins for pair in ((pin_name, pin.name), (pin.name, pin_name))]
    return [SectionPlan(start_pin=start_pin, end_pin=end_pin) for start_pin, end_pin in pairs]


def _map_section_name(section_name: str, labels: Mapping[str, str], *, allow_suffix: bool) -> str | None:
    """Return `labels[section_name]`, or None.

    With `allow_suffix`, also map a name with a suffix such as " (2)", which the fit gives to parallel sections.
    """
    if section_name not in labels and allow_suffix and (match := re.fullmatch(r"(.*)( \(\d+\))", section_name)):
        base_name, suffix = match.groups()
        return labels[base_name] + suffix if base_name in labels else None
    return labels.get(section_name)
