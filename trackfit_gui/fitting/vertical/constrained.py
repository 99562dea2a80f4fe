"""The user's constraints on the profiles of a network. They edit its designs, and lock values in its solution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.fitting.cs import design_edits
from trackfit_gui.fitting.cs.design import Design
from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass
from trackfit_gui.fitting.cs.refit import MARGIN_RAMP_COUNT
from trackfit_gui.fitting.vertical.alignment import VerticalAlignment
from trackfit_gui.fitting.vertical.locks import Lock, LockKind
from trackfit_gui.fitting.vertical.network import VerticalNetwork
from trackfit_gui.fitting.vertical.refit import MIN_CURVE_LENGTH_M, refit_curves
from trackfit_gui.fitting.vertical.selection import VerticalDesign
from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.model import Constraint, ConstraintKind, Progress

MAX_MISS_M = 1e-3  # of a lock or a junction
CONFLICT_MULTIPLIER_FRACTION = 1e-3  # a lock has a part in a conflict if it has this much of the largest multiplier
SAME_GRADIENT_TOLERANCE = 1e-3  # a gradient of a design continues an adjacent one that differs by less


@dataclass(frozen=True, kw_only=True, eq=False)
class LocatedConstraint:
    """A constraint, with the transformation from its section to its alignment."""

    constraint: Constraint
    alignment_index: int
    origin_m: float  # the distance of the section's start along the alignment
    scale: float  # chainage per distance; negative if the section runs against the alignment
    shift_m: float  # levelling adds `shift_m` + `tilt` · chainage to the section's heights
    tilt: float

    def to_distances(self, chainage_m: FloatArray | float) -> FloatArray:
        return self.origin_m + np.asarray(chainage_m) / self.scale

    @property
    def distance_m(self) -> float:
        return float(self.to_distances(self.constraint.chainage_m))

    @property
    def interval_m(self) -> FloatArray:
        """The ascending distances between which the constraint edits the structure."""
        return np.sort(self.to_distances(self.constraint.chainage_m + np.array([0, self.constraint.interval_length_m])))


type _Conflicts = dict[LocatedConstraint, str]


def apply_constraints(
    network: VerticalNetwork, constraints: Sequence[LocatedConstraint], pins: Sequence[Lock], progress: Progress
) -> tuple[list[VerticalAlignment], _Conflicts]:
    """Return the profiles that meet `constraints`, and the reason for each one that had to be left out.

    Of two constraints that conflict, the earlier one holds. The heights of `pins`, and the switches, hold against all.
    """
    conflicts: _Conflicts = {}
    while True:
        active = [located for located in constraints if located not in conflicts]
        designs, locks, conflict_count = list(network.designs), dict[LocatedConstraint, Lock](), len(conflicts)
        for index in {located.alignment_index for located in active}:
            progress.check_cancelled()
            own = [located for located in active if located.alignment_index == index]
            own_pins = [pin for pin in pins if pin.alignment_index == index]
            designs[index], own_locks = _constrain_design(
                network.heights[index], designs[index], own, own_pins, conflicts
            )
            locks |= own_locks
        if len(conflicts) > conflict_count:
            continue
        solution = replace(network, designs=designs).solve_heights([*locks.values(), *pins])
        if solution.max_miss_m <= MAX_MISS_M or not active:
            return solution.alignments, conflicts
        force = np.abs(solution.lock_multipliers)
        is_involved = dict(zip(locks, force > CONFLICT_MULTIPLIER_FRACTION * force.max(initial=0), strict=False))
        *earlier, last = [located for located in active if is_involved.get(located)] or active[-1:]
        conflicts[last] = (
            _describe_contradiction(earlier[-1])
            if earlier
            else ("the profile could not also meet the height of a pin or a switch")
        )


def compute_misfit(heights: EquivalentPass, alignment: VerticalAlignment) -> FloatArray:
    """Return the chi squared that each reading of `heights` contributes about `alignment`."""
    residual_m = heights.readings.value - alignment.compute_heights(heights.chainage_m)
    return heights.whiten_readings(0, heights.node_m[-1], residual_m[:, None])[:, 0] ** 2


def _describe_contradiction(earlier: LocatedConstraint) -> str:
    return f"it contradicts an earlier one: {earlier.constraint.label}"


def _constrain_design(
    heights: EquivalentPass,
    vertical: VerticalDesign,
    constraints: list[LocatedConstraint],
    pins: list[Lock],
    conflicts: _Conflicts,
) -> tuple[VerticalDesign, dict[LocatedConstraint, Lock]]:
    """Return the edited and refitted design, and its locks. Contradictions are added to `conflicts`."""
    was_curve = {}
    for located in constraints:
        was_curve[located] = design_edits.find_element(vertical.design, located.distance_m)[1]
        if (design := _edit_structure(vertical.design, located)) is not vertical.design:
            middle_m = design.compute_knots_m(0, heights.node_m[-1]).mean(axis=1)
            sigma = vertical.gradient_sigma[np.sort(vertical.design.centre_m).searchsorted(middle_m)]
            vertical = _refit_near(heights, VerticalDesign(design, sigma, vertical.height_m), [located], pins)
    locks, owners = dict[LocatedConstraint, Lock](), dict[tuple[bool, int], LocatedConstraint]()
    for located in constraints:
        if lock := _create_lock(vertical.design, located, was_curve=was_curve[located]):
            key = lock.kind is LockKind.GRADIENT, lock.element_index
            if (
                lock.kind in (LockKind.HEIGHT, LockKind.CONSTANT)
                or (owner := owners.setdefault(key, located)) is located
            ):
                locks[located] = lock
            elif not np.isclose(lock.value, locks[owner].value, rtol=1e-4, atol=0):  # sections differ in scale
                conflicts[located] = _describe_contradiction(owner)
        elif located.constraint.kind is ConstraintKind.VERTICAL_RADIUS:
            conflicts[located] = "the profile has no vertical curve"
    vertical = _refit_near(heights, vertical, list(locks), [*locks.values(), *pins])
    knots_m = vertical.design.compute_knots_m(0, heights.node_m[-1])
    for located, lock in locks.items():
        index = lock.element_index
        if lock.kind in (LockKind.GRADIENT, LockKind.RADIUS):  # the refit has moved the element
            distance_m = knots_m[index].mean() if lock.kind is LockKind.GRADIENT else vertical.design.centre_m[index]
            locks[located] = replace(lock, distance_m=float(distance_m))
    return vertical, locks


def _refit_near(
    heights: EquivalentPass, vertical: VerticalDesign, constraints: list[LocatedConstraint], locks: list[Lock]
) -> VerticalDesign:
    """Refit the curves within `MARGIN_RAMP_COUNT` curves of each of `constraints`."""
    is_near = np.zeros(vertical.design.ramp_count + 1, bool)  # for each level
    for located in constraints:
        first, last = np.sort(vertical.design.centre_m).searchsorted(located.interval_m)
        is_near[max(first - MARGIN_RAMP_COUNT, 0) : last + MARGIN_RAMP_COUNT + 1] = True
    for run in find_true_runs(is_near):
        vertical = refit_curves(heights, vertical, run.start, run.stop - 1, locks)
    return vertical


def _edit_structure(design: Design, located: LocatedConstraint) -> Design:
    distance_m, (start_m, end_m) = located.distance_m, located.interval_m
    match located.constraint.kind:
        case ConstraintKind.CONSTANT_GRADIENT:
            distance_to_centre_m = np.abs(design.centre_m.clip(start_m, end_m) - design.centre_m)
            for index in np.flatnonzero(distance_to_centre_m < design.width_m / 2)[::-1].tolist():
                design = design_edits.remove_ramp(design, index)
        case ConstraintKind.VERTICAL_MERGE:
            return design_edits.merge_levels(design, distance_m, int(np.sign(located.scale)))
        case ConstraintKind.VERTICAL_SPLIT:
            return design_edits.split_element(design, distance_m)
        case ConstraintKind.VERTICAL_DELETE:
            index, is_curve = design_edits.find_element(design, distance_m)
            return design if is_curve else design_edits.delete_level(design, index)
        case ConstraintKind.VERTICAL_DESIGN:
            levels = np.reshape(located.constraint.levels, (-1, 3))
            levels = np.column_stack([located.to_distances(levels[:, :2]), levels[:, 2] * located.scale])
            return design_edits.replace_levels(
                design, start_m, end_m, levels, SAME_GRADIENT_TOLERANCE, is_zero_free=True
            )
    return design


def _create_lock(design: Design, located: LocatedConstraint, *, was_curve: bool) -> Lock | None:
    constraint, distance_m = located.constraint, located.distance_m
    value_m, index = constraint.value_m or 0.0, -1
    match constraint.kind:
        case ConstraintKind.HEIGHT:
            kind, value = LockKind.HEIGHT, value_m - located.shift_m - located.tilt * constraint.chainage_m
        case ConstraintKind.GRADIENT:
            kind, value = LockKind.GRADIENT, ((constraint.gradient or 0.0) - located.tilt) * located.scale
            index = _find_nearest_level(design, distance_m)
        case ConstraintKind.CONSTANT_GRADIENT:
            kind, value, index = LockKind.CONSTANT, 0.0, _find_nearest_level(design, located.interval_m.mean())
        case ConstraintKind.VERTICAL_RADIUS if design.ramp_count:
            kind, index = LockKind.RADIUS, design_edits.find_ramp(design, distance_m)
            value = float(np.copysign(value_m, np.diff(design.level_per_m)[index])) / located.scale**2
        case ConstraintKind.VERTICAL_DELETE if was_curve and design.ramp_count:
            kind, index, value = LockKind.CURVE_LENGTH, design_edits.find_ramp(design, distance_m), MIN_CURVE_LENGTH_M
        case _:
            return None
    return Lock(
        kind=kind,
        alignment_index=located.alignment_index,
        distance_m=distance_m,
        value=value,
        element_index=index,
        constant_m=located.interval_m if kind in (LockKind.GRADIENT, LockKind.CONSTANT) else None,
    )


def _find_nearest_level(design: Design, distance_m: float) -> int:
    start_m, end_m = design.compute_knots_m(-np.inf, np.inf).T
    return int(np.maximum(start_m - distance_m, distance_m - end_m).argmin())
