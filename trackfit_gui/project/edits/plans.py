"""Construction of section plans."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from trackfit_gui.model import Pin, SectionPlan
from trackfit_gui.project.edits.lookup import make_unique_name


def make_plan(
    pin_names: Iterable[str], pass_names: tuple[str, ...], *, pins: Sequence[Pin], other_plans: Iterable[SectionPlan]
) -> SectionPlan:
    """Return a plan between the two `pin_names`, directed in the order of `pins`, which precede inferred nodes.

    It has the default name, with a numeric suffix if one of `other_plans` already has that name.
    """
    ranks = {pin.name: rank for rank, pin in enumerate(pins)}
    start_pin, end_pin = sorted(pin_names, key=lambda name: (ranks.get(name, len(pins)), name))
    return name_plan(SectionPlan(start_pin=start_pin, end_pin=end_pin, passes=pass_names), other_plans)


def name_plan(plan: SectionPlan, other_plans: Iterable[SectionPlan]) -> SectionPlan:
    """Return `plan`, with a numeric suffix if one of `other_plans` has its name."""
    name = make_unique_name(plan.label, {other_plan.label for other_plan in other_plans})
    return plan if name == plan.label else replace(plan, name=name)


def join_plans(
    first: SectionPlan, second: SectionPlan, /, *, pins: Sequence[Pin], other_plans: Iterable[SectionPlan]
) -> SectionPlan | None:
    """Return one plan that spans `first` and `second`, with the passes that both allow.

    Return None unless they share exactly one pin and allow a common pass.
    """
    pin_names = {first.start_pin, first.end_pin} ^ {second.start_pin, second.end_pin}
    if len(pin_names) != 2:
        return None
    pass_names = first.passes or second.passes  # an empty tuple allows all passes
    if first.passes and second.passes:
        pass_names = tuple(name for name in first.passes if name in second.passes)
        if not pass_names:
            return None
    return make_plan(pin_names, pass_names, pins=pins, other_plans=other_plans)
