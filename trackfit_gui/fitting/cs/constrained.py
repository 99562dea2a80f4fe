"""The user's constraints on a reconstruction. They edit its designs, and become equations of the same adjustment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.fitting.cs import design_edits
from trackfit_gui.fitting.cs.design import Design, create_layout
from trackfit_gui.fitting.cs.element_model import ElementModel, LinePoints
from trackfit_gui.fitting.cs.reconstruction import Reconstruction, solve_model
from trackfit_gui.fitting.cs.refit import refit_design
from trackfit_gui.fitting.cs.selection import Selection
from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.geometry.curvature_layout import MIN_SPAN_M, Layout, SpanKind
from trackfit_gui.model import Constraint, ConstraintKind, Progress

MAX_ITERATION_COUNT, KNOT_TOLERANCE_M = 8, 0.5  # of the Gauss-Newton iteration on the knots
# A constraint conflicts with a pin or a switch if it moves the line this far, plus this many of the pin's sigmas, from
# it.
MAX_NODE_MISS_M, MAX_NODE_MISS_SIGMAS = 0.05, 4.5
POINT_FREEFORM_M = 150.0  # if the elements cannot meet a point, the track this far to each side becomes freeform


@dataclass(frozen=True, kw_only=True, eq=False)
class LocatedConstraint:
    """A constraint in the coordinates of its alignment."""

    constraint: Constraint
    alignment_index: int
    chainage_m: float
    direction: int  # 1 if its section runs along the alignment, otherwise -1
    section_m: tuple[float, float]  # the ascending chainages of the section's ends
    point_value_m: float = np.nan  # the developed offset of a point, as the receivers see it

    @property
    def curvature_per_m(self) -> float:
        return self.direction / (self.constraint.value_m or np.inf)

    def to_alignment(self, section_chainage_m: FloatArray) -> FloatArray:
        """Convert each `section_chainage_m` to a chainage of the alignment."""
        return self.chainage_m + self.direction * (section_chainage_m - self.constraint.chainage_m)

    @property
    def interval_m(self) -> tuple[float, float]:
        """The ascending chainages between which a minimum length or a design applies."""
        if self.constraint.kind is ConstraintKind.MIN_LENGTH:
            return self.section_m
        end_m = self.chainage_m + self.direction * self.constraint.interval_length_m
        return min(self.chainage_m, end_m), max(self.chainage_m, end_m)


def apply_constraints(
    unconstrained: Reconstruction, constraints: Sequence[LocatedConstraint], progress: Progress
) -> tuple[Reconstruction, dict[LocatedConstraint, str]]:
    """Return the reconstruction that meets `constraints`, and the reason for each one that had to be left out.

    Of two constraints that conflict, the earlier one holds. Pins and switches hold against all.
    """
    conflicts: dict[LocatedConstraint, str] = {}
    bases = list(unconstrained.selections)
    while True:
        active = [constraint for constraint in constraints if constraint not in conflicts]
        selections, layouts, count = list(bases), list(unconstrained.model.layouts), len(conflicts)
        for index in {located.alignment_index for located in active}:
            own = [located for located in active if located.alignment_index == index]
            selections[index], layouts[index] = _constrain_alignment(bases[index], own, conflicts, progress)
        if len(conflicts) > count:
            continue
        result = _solve_constrained(unconstrained, selections, layouts, active, progress)
        if not active or (position_m := _find_missed_node(result, unconstrained)) is None:
            return result, conflicts
        origin_m = result.smooth.problem.grid.origin_m
        nearest = min(
            reversed(active),
            key=lambda located: abs(origin_m[located.alignment_index] + located.chainage_m - position_m),
        )
        base = bases[nearest.alignment_index]
        if nearest.constraint.kind is ConstraintKind.POINT and not _is_in_intervals(
            base.freeform_m, nearest.chainage_m
        ):
            interval_m = nearest.chainage_m + np.array([[-POINT_FREEFORM_M, POINT_FREEFORM_M]])
            bases[nearest.alignment_index] = base.add_freeform(interval_m)
        else:
            distance_m = abs(origin_m[nearest.alignment_index] + nearest.chainage_m - position_m)
            conflicts[nearest] = f"the line could not also meet the pin or switch {distance_m:.0f} m away"


def _constrain_alignment(
    selection: Selection,
    constraints: list[LocatedConstraint],
    conflicts: dict[LocatedConstraint, str],
    progress: Progress,
) -> tuple[Selection, Layout]:
    """Return the edited `selection` and its layout with the locks. Contradictions are added to `conflicts`."""
    design, context = selection.design, selection.context
    was_transition = {}
    for constraint in constraints:
        was_transition[constraint] = design_edits.find_element(design, constraint.chainage_m)[1]
        design = _edit_structure(design, constraint)
    if design is not selection.design:
        design = refit_design(context, design, progress.check_cancelled)
    layout = create_layout(design, context.length_m)
    locked_m, owners = np.full(len(layout.kind), np.nan), dict[int, LocatedConstraint]()
    for constraint in constraints:
        for span, value_m in _find_locks(layout, constraint, conflicts, was_transition=was_transition[constraint]):
            if span in owners and locked_m[span] != value_m:
                if constraint.constraint.kind is not ConstraintKind.MIN_LENGTH:
                    conflicts[constraint] = f"it contradicts an earlier one: {owners[span].constraint.label}"
            elif span not in owners:
                owners[span], locked_m[span] = constraint, value_m
    layout = replace(layout, locked_m=np.where(np.isinf(locked_m), np.nan, locked_m)).apply_locks()
    # A constrained element is no longer freeform, and neither are its transitions.
    node_m = context.equivalent_pass.node_m
    is_freeform = _is_in_intervals(selection.freeform_m, node_m)
    for constraint in constraints:
        if constraint.constraint.kind is not ConstraintKind.POINT:
            span = int(layout.find_spans(np.array([constraint.chainage_m]))[0])
            start_m, end_m = layout.knot_m[np.clip([span - 1 - span % 2, span + 2 + span % 2], 0, len(layout.kind))]
            if constraint.constraint.kind in (ConstraintKind.MIN_LENGTH, ConstraintKind.DESIGN):
                start_m, end_m = constraint.interval_m
            is_freeform &= (node_m < start_m - node_m[1]) | (node_m > end_m + node_m[1])
    freeform_m = [node_m[[run.start, run.stop - 1]] for run in find_true_runs(is_freeform) if run.stop - run.start > 2]
    selection = replace(selection, design=design, freeform_m=np.reshape(freeform_m, (-1, 2)))
    return selection, selection.apply_freeform(layout)


def _edit_structure(design: Design, located: LocatedConstraint) -> Design:
    chainage_m, value_m = located.chainage_m, located.constraint.value_m
    match located.constraint.kind:
        case ConstraintKind.RADIUS if not design.is_free[
            design_edits.find_level(design, chainage_m, located.curvature_per_m)
        ]:
            return design_edits.set_level(design, chainage_m, located.curvature_per_m)
        case ConstraintKind.STRAIGHT:
            return design_edits.set_level(design, chainage_m, None)
        case ConstraintKind.MERGE:
            return design_edits.merge_levels(design, chainage_m, located.direction)
        case ConstraintKind.SPLIT:
            return design_edits.split_element(design, chainage_m)
        case ConstraintKind.INSERT:
            return design_edits.insert_arc(design, chainage_m, value_m)
        case ConstraintKind.DELETE:
            index, is_ramp = design_edits.find_element(design, chainage_m)
            return design if is_ramp else design_edits.delete_level(design, index)
        case ConstraintKind.MIN_LENGTH:
            return design_edits.delete_short_levels(design, *located.section_m, value_m or 0.0)
        case ConstraintKind.DESIGN:
            levels = np.reshape(located.constraint.levels, (-1, 3))
            levels = np.column_stack([located.to_alignment(levels[:, :2]), located.direction * levels[:, 2]])
            return design_edits.replace_levels(design, *located.interval_m, levels, 0.0, is_zero_free=False)
    return design


def _find_locks(
    layout: Layout, located: LocatedConstraint, conflicts: dict[LocatedConstraint, str], *, was_transition: bool
) -> list[tuple[int, float]]:
    """Return the spans that `located` locks, each with its radius or length. A straight has an infinite radius."""
    kind, value_m, length_m = located.constraint.kind, located.constraint.value_m or 0.0, np.diff(layout.knot_m)
    span, middle_m = int(layout.find_spans(np.array([located.chainage_m]))[0]), layout.knot_m[:-1] + length_m / 2
    transitions = np.flatnonzero(layout.kind == SpanKind.TRANSITION)
    match kind:
        case ConstraintKind.RADIUS | ConstraintKind.STRAIGHT:
            curvature_per_m = located.curvature_per_m if kind is ConstraintKind.RADIUS else 0.0
            if layout.kind[span] == SpanKind.TRANSITION:
                span += 2 * int(np.abs(layout.curvature_per_m[span : span + 2] - curvature_per_m).argmin()) - 1
            if layout.kind[span] == (SpanKind.ARC if curvature_per_m else SpanKind.STRAIGHT):
                return [(span, 1 / curvature_per_m if curvature_per_m else np.inf)]
            conflicts[located] = "a later constraint changes the same element"
        case ConstraintKind.TRANSITION_LENGTH if len(transitions):
            distance_m = np.abs(middle_m - located.chainage_m) - length_m / 2
            return [(int(transitions[distance_m[transitions].argmin()]), max(value_m, MIN_SPAN_M))]
        case ConstraintKind.TRANSITION_LENGTH:
            conflicts[located] = "the line has no transition"
        case ConstraintKind.DELETE if layout.kind[span] == SpanKind.TRANSITION and was_transition:
            return [(span, MIN_SPAN_M)]
        case ConstraintKind.MIN_LENGTH:
            is_short = (length_m < value_m) & (located.section_m[0] < middle_m) & (middle_m < located.section_m[1])
            return [(int(span_index), value_m) for span_index in transitions[is_short[transitions]]]
    return []


def _solve_constrained(
    unconstrained: Reconstruction,
    selections: list[Selection],
    layouts: list[Layout],
    constraints: list[LocatedConstraint],
    progress: Progress,
) -> Reconstruction:
    smooth, width_priors = unconstrained.smooth, [selection.context.width_prior for selection in selections]
    points = [constraint for constraint in constraints if constraint.constraint.kind is ConstraintKind.POINT]
    line_points = LinePoints(
        smooth.problem.grid.to_position(
            np.array([point.alignment_index for point in points], int), np.array([point.chainage_m for point in points])
        ),
        np.array([point.point_value_m for point in points]),
    )
    for _ in range(MAX_ITERATION_COUNT):
        model = ElementModel(layouts, width_priors, unconstrained.estimator, line_points)
        estimator = solve_model(smooth, selections, model, progress)
        layouts = model.read_layouts(estimator)
        if (
            max(np.abs(new.knot_m - old.knot_m).max() for new, old in zip(layouts, model.layouts, strict=True))
            < KNOT_TOLERANCE_M
        ):
            break
    return Reconstruction.from_solution(smooth, unconstrained.smooth_variance, selections, model, estimator, progress)


def _find_missed_node(result: Reconstruction, unconstrained: Reconstruction) -> float | None:
    """Return the position of the pin or the switch that `result` misses most, beyond its limit, or None."""
    problem = result.smooth.problem
    pin_miss_m, junction_miss_m = (
        np.abs(result.estimator.system.compute_residuals(block))
        - np.abs(unconstrained.estimator.system.compute_residuals(block))
        for block in ("pins", "junctions")
    )
    pin_miss_m = (pin_miss_m - MAX_NODE_MISS_SIGMAS * problem.pins.sigma_m) * result.smooth.is_pin_used
    miss_m = np.append(pin_miss_m, junction_miss_m)
    if miss_m.max(initial=0) <= MAX_NODE_MISS_M:
        return None
    return float(np.append(problem.pins.position_m, problem.junctions.position_m[:, 1])[miss_m.argmax()])


def _is_in_intervals(intervals_m: FloatArray, chainage_m: FloatArray | float) -> np.ndarray:
    """Return whether each `chainage_m` lies within one of the sorted rows of `intervals_m`."""
    return np.searchsorted((intervals_m + np.array([-1e-6, 1e-6])).ravel(), chainage_m) % 2 == 1
