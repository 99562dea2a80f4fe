"""The exact geometry of a CS reconstruction, with or without the user's constraints."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackfit_gui.fitting.cs.constrained import LocatedConstraint, apply_constraints
from trackfit_gui.fitting.cs.network_closure import ClosedAlignment, FixedPoint, close_network
from trackfit_gui.fitting.cs.reconstruction import Reconstruction
from trackfit_gui.fitting.cs.sections import cut_section
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.node_points import NodePoints
from trackfit_gui.fitting.section_line import SectionLine
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Constraint, ConstraintKind, ConstraintResult, Progress

MAX_POINT_OFFSET_M = 20.0  # a point that is farther from the line belongs to another track


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkGeometry:
    linearisation: Linearisation
    reconstruction: Reconstruction
    unused_pin_nodes: Collection[int]
    alignments: list[ClosedAlignment]
    node_xy: FloatArray
    incidence_chainage_m: FloatArray  # on the chains
    results: tuple[ConstraintResult, ...] = ()
    excess_misfit: FloatArray | None = None  # the chi squared that the constraints add, at each grid point

    @classmethod
    def from_reconstruction(
        cls,
        linearisation: Linearisation,
        reconstruction: Reconstruction,
        unused_pin_nodes: Collection[int],
        progress: Progress,
        points: Sequence[FixedPoint] = (),
    ) -> Self:
        """Close the chains of `reconstruction` through its nodes and through `points`."""
        estimator = reconstruction.estimator
        nodes, layouts = (
            NodePoints.from_solution(linearisation, estimator, unused_pin_nodes),
            reconstruction.model.read_layouts(estimator),
        )
        alignments, node_xy, chainage_m = close_network(
            linearisation, estimator, layouts, nodes, points, reconstruction.sigma_m, progress
        )
        return cls(
            linearisation=linearisation,
            reconstruction=reconstruction,
            unused_pin_nodes=unused_pin_nodes,
            alignments=alignments,
            node_xy=node_xy,
            incidence_chainage_m=chainage_m,
        )

    def apply_constraints(self, constraints: Sequence[tuple[SectionSpan, Constraint]], progress: Progress) -> Self:
        """Return the geometry that meets `constraints`, each given with its section."""
        located_constraints: list[LocatedConstraint] = []
        conflicts: dict[LocatedConstraint, str] = {}
        points: dict[LocatedConstraint, FixedPoint] = {}
        for span, constraint in constraints:
            located, point, conflict = self._locate_constraint(span, constraint)
            located_constraints.append(located)
            conflicts |= {located: conflict} if conflict else {}
            points |= {located: point} if point else {}
        valid = [located for located in located_constraints if located not in conflicts]
        reconstruction, contradictions = apply_constraints(self.reconstruction, valid, progress)
        conflicts |= contradictions
        fixed_points = [point for item, point in points.items() if item not in conflicts]
        geometry = self.from_reconstruction(
            self.linearisation, reconstruction, self.unused_pin_nodes, progress, fixed_points
        )
        for located in located_constraints:
            alignment = geometry.alignments[located.alignment_index]
            if located.constraint.kind is ConstraintKind.RADIUS and located not in conflicts:
                layout = alignment.chain.layout
                if not np.any(layout.locked_m == 1 / located.curvature_per_m):
                    conflicts[located] = "the arc had to give way to a pin or a switch"
        return replace(
            geometry,
            results=tuple(
                ConstraintResult(constraint=located.constraint, conflict=conflicts.get(located, ""))
                for located in located_constraints
            ),
            excess_misfit=reconstruction.estimator.compute_misfit() - self.reconstruction.estimator.compute_misfit(),
        )

    def cut_section(self, span: SectionSpan) -> SectionLine:
        """Return the line of the section `span`, with the results and the cost of its constraints."""
        end_chainage_m = self.incidence_chainage_m[list(self.linearisation.find_incidences(span))].tolist()
        end_xy, alignment = self.node_xy[[span.start_node, span.end_node]], self.alignments[span.alignment_index]
        line = cut_section(
            self.linearisation, self.reconstruction, span.alignment_index, alignment, end_chainage_m, end_xy
        )
        line = replace(line, is_irregular=self.reconstruction.selections[span.alignment_index].is_irregular)
        if self.excess_misfit is None:
            return line
        first, last = np.sort(self.linearisation.grid.locate_positions(line.position_m[[0, -1]])[0])
        return replace(line, constraint_cost=float(self.excess_misfit[first : last + 1].sum()))

    def _locate_constraint(
        self, span: SectionSpan, constraint: Constraint
    ) -> tuple[LocatedConstraint, FixedPoint | None, str]:
        """Return `constraint` on its alignment, its point if it has one, and the reason if it cannot apply."""
        linearisation, alignment = self.linearisation, self.alignments[span.alignment_index]
        start_m, end_m = self.incidence_chainage_m[list(linearisation.find_incidences(span))]
        direction, origin_m = 1 if end_m > start_m else -1, linearisation.grid.origin_m[span.alignment_index]
        position_m = alignment.to_position(np.array([start_m + direction * constraint.chainage_m, start_m, end_m]))
        point, value_m, conflict = None, np.nan, ""
        if constraint.chainage_m > abs(end_m - start_m):
            conflict = f"the section is only {abs(end_m - start_m):.0f} m long"
        if constraint.kind is ConstraintKind.POINT:
            xy = linearisation.axis.plane.to_xy(lat=[constraint.lat or 0.0], lon=[constraint.lon or 0.0])
            seen_xy = xy + self.reconstruction.estimator.get_common_offset()
            position_m[:1], offset_m = linearisation.project_near(seen_xy, position_m[:1])
            value_m = float((offset_m + linearisation.axis.compute_developed_offsets(position_m[:1]))[0])
            point = FixedPoint(span.alignment_index, float(position_m[0]), xy[0])
            if not abs(offset_m[0]) <= MAX_POINT_OFFSET_M:
                conflict = (
                    f"the point is {abs(offset_m[0]):.0f} m from the line, and the limit is {MAX_POINT_OFFSET_M:g} m"
                )
        chainage_m, *section_m = (position_m - origin_m).tolist()
        each = LocatedConstraint(
            constraint=constraint,
            alignment_index=span.alignment_index,
            chainage_m=chainage_m,
            direction=direction,
            section_m=(min(section_m), max(section_m)),
            point_value_m=value_m,
        )
        return each, point, conflict
