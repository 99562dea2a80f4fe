"""Transfer of cant rows to the section that results from joining two sections."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trackfit_gui.model import Cant, SectionPlan
from trackfit_gui.project.edits.plans import make_plan
from trackfit_gui.project.state import Project


class SectionSpan(NamedTuple):
    start_pin: str
    end_pin: str
    length_m: float

    @property
    def pin_names(self) -> frozenset[str]:
        return frozenset((self.start_pin, self.end_pin))


def list_section_spans(project: Project) -> list[SectionSpan]:
    """Return the end pins and length of each fitted section, updated for pins renamed or deleted since the fit."""
    if project.result is None:
        return []
    names_by_position = {(pin.lat, pin.lon): pin.name for pin in project.pins}
    current_names = {
        pin.name: names_by_position.get((pin.lat, pin.lon), pin.name) for pin in project.result.inputs.pins
    }
    spans = [
        SectionSpan(
            current_names.get(section.start_pin, section.start_pin),
            current_names.get(section.end_pin, section.end_pin),
            section.vertices.length_m,
        )
        for section in project.result.track_map.sections
    ]
    for deleted_name in sorted(set(current_names.values()) - {pin.name for pin in project.pins}):
        incident = [span for span in spans if deleted_name in span.pin_names]
        spans = [span for span in spans if deleted_name not in span.pin_names]
        if len(incident) == 2 and len(pin_names := incident[0].pin_names ^ incident[1].pin_names) == 2:
            plan = make_plan(pin_names, (), pins=project.pins, other_plans=())
            spans.append(SectionSpan(plan.start_pin, plan.end_pin, incident[0].length_m + incident[1].length_m))
    return spans


def join_cant(cant: Sequence[Cant], joined_plan: SectionPlan, lengths_m: Mapping[SectionPlan, float]) -> list[Cant]:
    """Return the rows of `cant` on the two sections of `lengths_m`, converted to the chainage of `joined_plan`."""
    first, second = sorted(lengths_m, key=lambda plan: joined_plan.start_pin not in (plan.start_pin, plan.end_pin))
    directed_plans = (first, first.start_pin == joined_plan.start_pin), (second, second.end_pin == joined_plan.end_pin)
    start_m, cant_by_chainage = 0.0, {}
    for plan, is_forward in directed_plans:
        for row in cant:
            if row.section == plan.label:
                local_m = row.chainage_m if is_forward else lengths_m[plan] - row.chainage_m
                cant_by_chainage[round(start_m + local_m, 3)] = row.cant_mm
        start_m += lengths_m[plan]
    return [
        Cant(section=joined_plan.label, chainage_m=chainage_m, cant_mm=cant_mm)
        for chainage_m, cant_mm in sorted(cant_by_chainage.items())
    ]
