"""The vertical constraints of a fit. They refer to levelled heights, so they apply after all sections are fitted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trackfit_gui.fitting.network_fit import NetworkFit
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.fitting.vertical.constrained import LocatedConstraint, apply_constraints, compute_misfit
from trackfit_gui.fitting.vertical.elements import compute_element_heights
from trackfit_gui.fitting.vertical.locks import Lock, LockKind
from trackfit_gui.model import Constraint, ConstraintResult, Pin, Progress, SectionFit


class ProfileSection(NamedTuple):
    """A section of one network, with its `span` in the indices of that network."""

    span: SectionSpan
    pins: tuple[Pin, Pin]
    fit: SectionFit
    levelled_fit: SectionFit


def constrain_profiles(
    network_fit: NetworkFit, sections: dict[str, ProfileSection], constraints: Sequence[Constraint], progress: Progress
) -> tuple[dict[str, SectionFit], list[ConstraintResult]]:
    """Return the fits of `sections` that meet `constraints`, not yet levelled, and the result of each constraint."""
    ends_m = {name: network_fit.get_end_distances(section.span) for name, section in sections.items()}
    located = [_locate_constraint(item, sections[item.section], ends_m[item.section]) for item in constraints]
    conflicts = {item: reason for item in located if (reason := _check_extent(item.constraint, sections))}
    fits = {}
    if (network := network_fit.vertical_network) and len(conflicts) < len(located):
        unconstrained = network_fit.vertical_alignments
        # Levelling depends on the heights at these nodes, and must be the same after the constraints as before.
        pins = [
            Lock(
                kind=LockKind.HEIGHT,
                alignment_index=span.alignment_index,
                distance_m=float(distance_m),
                value=float(unconstrained[span.alignment_index].compute_heights(np.array([distance_m]))[0]),
            )
            for name, (span, end_pins, _, _) in sections.items()
            for pin, distance_m in zip(end_pins, ends_m[name], strict=True)
            if pin.height_m is not None or pin.kind == "crossing"
        ]
        valid_constraints = [item for item in located if item not in conflicts]
        alignments, contradictions = apply_constraints(network, valid_constraints, pins, progress)
        conflicts |= contradictions
        excess_costs = [
            compute_misfit(heights, new) - compute_misfit(heights, old)
            for heights, new, old in zip(network.heights, alignments, unconstrained, strict=True)
        ]
        for name, (span, _, fit, _) in sections.items():
            rows = slice(*network.heights[span.alignment_index].chainage_m.searchsorted(np.sort(ends_m[name])))
            fit = alignments[span.alignment_index].apply_to_section(fit, ends_m[name])
            fits[name] = replace(fit, vertical_constraint_cost=float(excess_costs[span.alignment_index][rows].sum()))
    return fits, [ConstraintResult(constraint=item.constraint, conflict=conflicts.get(item, "")) for item in located]


def _locate_constraint(constraint: Constraint, section: ProfileSection, ends_m: np.ndarray) -> LocatedConstraint:
    shift_m = tilt = 0.0
    for before, after in zip(section.fit.vertical_elements[:1], section.levelled_fit.vertical_elements, strict=False):
        tilt = after.start_gradient - before.start_gradient
        shift_m = after.start_height_m - before.start_height_m - tilt * before.start_m
    return LocatedConstraint(
        constraint=constraint,
        alignment_index=section.span.alignment_index,
        origin_m=float(ends_m[0]),
        scale=float(section.fit.line.length_m / (ends_m[1] - ends_m[0])),
        shift_m=shift_m,
        tilt=tilt,
    )


def _check_extent(constraint: Constraint, sections: dict[str, ProfileSection]) -> str:
    """Return why the profile has no element for `constraint`, or "" if it has one."""
    fit = sections[constraint.section].fit
    if not fit.vertical_elements:
        return "only CS has vertical elements, and only where the passes have heights"
    if constraint.chainage_m > fit.line.length_m:
        return f"the section is only {fit.line.length_m:.0f} m long"
    (height_m,) = compute_element_heights(fit.vertical_elements, np.array([constraint.chainage_m]))
    return "the passes have no heights there" if np.isnan(height_m) and not constraint.kind.is_design else ""
