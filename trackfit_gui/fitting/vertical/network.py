"""Join the vertical designs of a network into profiles that are continuous at its switches."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass, build_equivalent_passes
from trackfit_gui.fitting.height_profile import HeightProfile
from trackfit_gui.fitting.vertical.alignment import CurveBasis, VerticalAlignment
from trackfit_gui.fitting.vertical.locks import Lock
from trackfit_gui.fitting.vertical.selection import VerticalDesign, select_vertical_design
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Progress

# Variances relative to that of a node. A branch meets its main line to within a millimetre, and a lock is exact.
JUNCTION_VARIANCE, LOCK_VARIANCE = 1e-6, 1e-12
# The weight of the design's height at each point of intersection. It only decides where no node is near.
INTERSECTION_WEIGHT = 1e-4


@dataclass(frozen=True, kw_only=True, eq=False)
class VerticalSolution:
    alignments: list[VerticalAlignment]
    max_miss_m: float  # the largest residual of a lock or a junction
    lock_multipliers: FloatArray  # the Lagrange multipliers, which are large for locks that contradict each other


@dataclass(frozen=True, kw_only=True, eq=False)
class VerticalNetwork:
    """The selected designs of all alignments, and the heights that they were fitted to."""

    grid: Grid
    junction_m: FloatArray  # rows of two positions that have the same height
    extent_m: FloatArray  # as in `HeightProfile`
    heights: list[EquivalentPass]
    designs: list[VerticalDesign]

    @classmethod
    def from_profile(cls, profile: HeightProfile, progress: Progress) -> Self:
        """Select constant gradients and parabolas for each alignment of `profile`."""
        smooth, grid = profile.estimator, profile.estimator.problem.grid
        heights, designs = list(build_equivalent_passes(smooth)), []
        for index, own in enumerate(heights):
            task = progress.create_subtask(*grid.origin_m[index : index + 2] / grid.origin_m[-1])
            designs.append(select_vertical_design(smooth, own, grid.position_m[grid.get_points(index)], task))
        junction_m = smooth.problem.junctions.position_m
        return cls(grid=grid, junction_m=junction_m, extent_m=profile.extent_m, heights=heights, designs=designs)

    def solve_heights(self, locks: Sequence[Lock] = ()) -> VerticalSolution:
        """Return the profiles that best match `designs`, agree at the junctions, and meet `locks`."""
        grid, designs = self.grid, self.designs
        bases = [CurveBasis(own.design, length_m) for own, length_m in zip(designs, grid.length_m, strict=True)]
        first_column = np.cumulative_sum([len(basis.intersection_m) for basis in bases], include_initial=True)
        node_rows, step_rows = self._build_rows(bases)
        lock_rows, lock_value_m = sparse.lil_array((len(locks), first_column[-1])), np.zeros(len(locks))
        for row, lock in enumerate(locks):
            columns = slice(*first_column[lock.alignment_index : lock.alignment_index + 2])
            lock_rows[row, columns], lock_value_m[row] = lock.build_equation(bases[lock.alignment_index])
        conditions = sparse.vstack([step_rows, lock_rows], format="csr")
        variance = np.repeat([JUNCTION_VARIANCE, LOCK_VARIANCE], [len(self.junction_m), len(locks)])
        initial_m = np.concatenate(
            [
                np.interp(basis.intersection_m, own.node_m, design.height_m)
                for basis, own, design in zip(bases, self.heights, designs, strict=True)
            ]
        )
        residual_m = np.concatenate([design.height_m for design in designs]) - node_rows @ initial_m
        misclosure_m = np.append(np.zeros(len(self.junction_m)), lock_value_m) - conditions @ initial_m
        normal = node_rows.T @ node_rows + INTERSECTION_WEIGHT * sparse.eye_array(len(initial_m))
        system = sparse.block_array([[normal, conditions.T], [conditions, -sparse.diags_array(variance)]], format="csc")
        solution = spsolve(system, np.append(node_rows.T @ residual_m, misclosure_m))
        step_m, multipliers = np.split(solution, [len(initial_m)])
        alignments = [
            VerticalAlignment(
                basis=basis,
                extent_m=self.extent_m[index] - grid.origin_m[index],
                intersection_height_m=height_m,
                gradient_sigma=own.gradient_sigma[np.sort(own.design.centre_m).searchsorted(basis.knot_m)],
            )
            for index, (basis, own, height_m) in enumerate(
                zip(bases, designs, np.split(initial_m + step_m, first_column[1:-1]), strict=True)
            )
        ]
        return VerticalSolution(
            alignments=alignments,
            max_miss_m=float(np.abs(multipliers * variance).max(initial=0)),
            lock_multipliers=multipliers[len(self.junction_m) :],
        )

    def _build_rows(self, bases: list[CurveBasis]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """Return the matrices that give the height at each node, and the step in height at each junction."""
        grid = self.grid
        position_m = np.concatenate([grid.position_m, *self.junction_m.T])
        alignment_index = np.append(grid.alignment_index, grid.find_alignments(position_m[grid.size :]))
        order = np.lexsort([position_m, alignment_index])
        groups = np.split(position_m[order], np.cumsum(np.bincount(alignment_index))[:-1])
        blocks = [
            basis.compute_rows(own_m - origin_m)
            for basis, own_m, origin_m in zip(bases, groups, grid.origin_m, strict=False)
        ]
        rows, branch_start = (
            sparse.block_diag(blocks, format="csr")[np.argsort(order)],
            grid.size + len(self.junction_m),
        )
        return rows[: grid.size], rows[grid.size : branch_start] - rows[branch_start:]
