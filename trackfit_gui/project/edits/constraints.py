"""Edits of the constraints on elements. They take effect at the next fit."""

from collections.abc import Iterable
from dataclasses import replace

from trackfit_gui.model import Constraint
from trackfit_gui.project.state import Project


def set_constraints(project: Project, constraints: Iterable[Constraint]) -> Project:
    """Replace all constraints with `constraints`, which apply in the order given."""
    constraints = tuple(constraints)
    return project if constraints == project.constraints else replace(project, constraints=constraints)


def change_constraints(
    project: Project, *, added: Iterable[Constraint] = (), removed: Iterable[Constraint] = ()
) -> Project:
    """Delete the constraints `removed`, and append the constraints `added`."""
    removed = set(removed)
    return set_constraints(
        project, [*(constraint for constraint in project.constraints if constraint not in removed), *added]
    )


def set_design_constraints(project: Project, constraints: Iterable[Constraint]) -> Project:
    """Put `constraints` before all others, instead of any earlier design of their sections."""
    constraints = tuple(constraints)
    sections = {constraint.section for constraint in constraints}
    others = (item for item in project.constraints if not (item.kind.is_design and item.section in sections))
    return set_constraints(project, [*constraints, *others])
