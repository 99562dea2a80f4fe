"""The element at a chainage of a section or a route, and the constraints that belong to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from trackfit_gui.model import Constraint, ConstraintKind, Element, Section, VerticalElement
from trackfit_gui.model.routes import RouteSection, list_parts
from trackfit_gui.project.edits.constraints import change_constraints
from trackfit_gui.project.edits.lookup import get_section
from trackfit_gui.project.state import Project

RADIUS_STEPS_M = (1000, 500, 100, 50, 10, 5, 1)
GRADIENT_STEPS = (5e-3, 1e-3, 5e-4, 1e-4)
MAX_ROUNDING_SIGMAS = 2.0  # a value is rounded to the coarsest step that the observations do not contradict
HEIGHT_REPLACEMENT_DISTANCE_M = 1.0  # a height replaces an earlier one within this distance

# A new constraint replaces those of these kinds on its element, instead of conflicting with them. A lock on a deleted
# element would move to its neighbour.
_CURVATURE_KINDS = {ConstraintKind.RADIUS, ConstraintKind.STRAIGHT}
_REPLACED_KINDS = {
    ConstraintKind.RADIUS: _CURVATURE_KINDS,
    ConstraintKind.STRAIGHT: _CURVATURE_KINDS,
    ConstraintKind.TRANSITION_LENGTH: {ConstraintKind.TRANSITION_LENGTH},
    ConstraintKind.MIN_LENGTH: {ConstraintKind.MIN_LENGTH},
    ConstraintKind.DELETE: {*_CURVATURE_KINDS, ConstraintKind.TRANSITION_LENGTH},
    ConstraintKind.GRADIENT: {ConstraintKind.GRADIENT},
    ConstraintKind.VERTICAL_RADIUS: {ConstraintKind.VERTICAL_RADIUS},
    ConstraintKind.CONSTANT_GRADIENT: {ConstraintKind.VERTICAL_RADIUS},
    ConstraintKind.VERTICAL_DELETE: {ConstraintKind.GRADIENT, ConstraintKind.VERTICAL_RADIUS},
    ConstraintKind.HEIGHT: {ConstraintKind.HEIGHT},
}
# The kinds of element to which a constraint applies, if it does not apply to all.
_ELEMENT_KINDS = {
    ConstraintKind.RADIUS: ("straight", "arc"),
    ConstraintKind.TRANSITION_LENGTH: ("clothoid",),
    ConstraintKind.GRADIENT: ("gradient",),
    ConstraintKind.VERTICAL_RADIUS: ("parabola",),
}

type AnyElement = Element | VerticalElement


class _Part(NamedTuple):
    """A section of the map, whose chainage c is at `origin_m` + `direction` · c on a route."""

    section: Section
    origin_m: float
    direction: int

    def compute_distance(self, route_chainage_m: float) -> float:
        """Return the distance from the section to `route_chainage_m`, which is negative within it."""
        half_length_m = self.section.fitted_line.length_m / 2
        return abs(self.direction * (route_chainage_m - self.origin_m) - half_length_m) - half_length_m


@dataclass(frozen=True, kw_only=True, eq=False)
class ElementLocation[ElementType: AnyElement]:
    """The `element` at `chainage_m` of `section`, which is a section of the map and not a route."""

    section: Section
    chainage_m: float
    element: ElementType
    direction: int  # -1 if the location was found along a route that runs against `section`, otherwise 1
    route: Section  # in which the location was found: a route, or `section` itself
    route_chainage_m: float
    route_element: AnyElement  # the element of `route`, which can continue in other sections
    parts: dict[str, _Part]  # of `route`, by name

    def list_constraints(self, project: Project) -> list[Constraint]:
        """Return the constraints of `project` on the element, including those on its whole section."""
        is_vertical = isinstance(self.element, VerticalElement)

        def is_on_element(constraint: Constraint) -> bool:
            if constraint.kind is ConstraintKind.MIN_LENGTH or constraint.kind.is_design:
                return constraint.section == self.section.name
            _, origin_m, direction = self.parts[constraint.section]
            elements = _list_elements(self.route, is_vertical=is_vertical)
            elements = [item for item in elements if item.kind in _ELEMENT_KINDS.get(constraint.kind, ())] or elements
            return _find_element(elements, origin_m + direction * constraint.chainage_m) is self.route_element

        return [
            constraint
            for constraint in project.constraints
            if constraint.section in self.parts
            and constraint.kind.is_vertical == is_vertical
            and is_on_element(constraint)
        ]

    def add_constraint(self, project: Project, kind: ConstraintKind, **values: Any) -> Project:
        """Return `project` with a constraint of `kind` at this location. `values` are its other fields."""
        if kind is ConstraintKind.MIN_LENGTH:  # applies to every section of a route
            added = [Constraint(section=name, kind=kind, **values) for name in self.parts]
            replaced = [item for item in project.constraints if item.kind is kind and item.section in self.parts]
            return change_constraints(project, added=added, removed=replaced)
        values.setdefault("chainage_m", self.chainage_m)
        constraint = Constraint(section=self.section.name, kind=kind, **values)
        replaced = [item for item in self.list_constraints(project) if item.kind in _REPLACED_KINDS.get(kind, ())]
        if kind is ConstraintKind.HEIGHT:
            replaced = [
                item for item in replaced if abs(item.chainage_m - self.chainage_m) < HEIGHT_REPLACEMENT_DISTANCE_M
            ]
        return change_constraints(project, added=[constraint], removed=replaced)


def locate_element(
    project: Project, section: Section, chainage_m: float, *, is_vertical: bool = False
) -> ElementLocation[Any] | None:
    """Return the element at `chainage_m` of `section`, which may be a route, or None if it has no elements."""
    parts = list(_list_map_parts(project, section))
    part, origin_m, direction = min(parts, key=lambda item: item.compute_distance(chainage_m))
    part_chainage_m = min(max(direction * (chainage_m - origin_m), 0.0), part.fitted_line.length_m)
    if not (element := _find_element(_list_elements(part, is_vertical=is_vertical), part_chainage_m)):
        return None
    if not (route_element := _find_element(_list_elements(section, is_vertical=is_vertical), chainage_m)):
        return None
    return ElementLocation(
        section=part,
        chainage_m=part_chainage_m,
        element=element,
        direction=direction,
        route=section,
        route_chainage_m=chainage_m,
        route_element=route_element,
        parts={item.section.name: item for item in parts},
    )


def round_value(value: float, sigma: float, steps: Sequence[float]) -> float:
    """Return `value` rounded to the first of `steps` that changes it by at most `MAX_ROUNDING_SIGMAS`, or the last."""
    candidates = [step * round(value / step) for step in steps]
    return next((item for item in candidates if abs(item - value) <= MAX_ROUNDING_SIGMAS * sigma), candidates[-1])


def round_radius(radius_m: float, sigma_m: float) -> float:
    """Return `radius_m` rounded to the coarsest step that `sigma_m` allows. The result is never 0."""
    return round_value(radius_m, sigma_m, [step_m for step_m in RADIUS_STEPS_M if step_m < 2 * abs(radius_m)])


def _list_map_parts(project: Project, section: Section) -> Iterator[_Part]:
    start_m = 0.0
    for index, part in enumerate(list_parts(section)):
        end_m = start_m + part.fitted_line.length_m
        is_reversed = isinstance(section, RouteSection) and section.is_reversed[index]
        yield _Part(get_section(project, part.name), end_m, -1) if is_reversed else _Part(part, start_m, 1)
        start_m = end_m


def _list_elements(section: Section, *, is_vertical: bool) -> Sequence[AnyElement]:
    return (section.fit.vertical_elements if is_vertical else section.fit.elements) if section.fit else ()


def _find_element(elements: Sequence[AnyElement], chainage_m: float) -> AnyElement | None:
    """Return the item of `elements` that is nearest to `chainage_m`, or None if `elements` is empty."""
    return min(
        elements,
        key=lambda element: abs(element.start_m + element.length_m / 2 - chainage_m) - element.length_m / 2,
        default=None,
    )
