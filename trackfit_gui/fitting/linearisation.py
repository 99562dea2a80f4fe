"""The observation equations of a network, linearised about approximate lines."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.ndimage import median_filter

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.observations import ControlObservations, JunctionConditions
from trackfit_gui.fitting.network_input import NetworkInput
from trackfit_gui.fitting.rounding_error import compute_rounding_variances
from trackfit_gui.fitting.topology.graph import SectionSpan
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.network_axis import NetworkAxis
from trackfit_gui.geometry.statistics import compute_robust_sigma
from trackfit_gui.model import Pin

MIN_STEP_M = 2.0  # of the grid
# The longest grid step for precise fixes, and for fixes too noisy to resolve a shorter feature.
MAX_STEPS_M, NOISE_RANGE_M = (20.0, 40.0), (0.3, 0.7)
MAX_TURN_PER_STEP_RAD = 0.1
MIN_STEP_COUNT = 4
AXIS_SAGITTA_M = 0.01  # the chords of an axis stay this close to the line that it approximates
CURVATURE_BASELINE_M = 40.0  # resolves a tramway's curves, and averages out most noise in a reference line
PRIOR_SPACING_M = 20.0  # between the observations that represent a prior network


@dataclass(frozen=True, kw_only=True, eq=False)
class Linearisation:
    """The fixes and nodes of `network`, located on `axis`. The incidences of all nodes are numbered in order."""

    network: NetworkInput
    axis: NetworkAxis
    grid: Grid
    fix_position_m: FloatArray
    fix_offset_m: FloatArray
    incidence_position_m: FloatArray
    # Corresponding positions on the reference lines and on `axis`.
    reference_position_m: FloatArray
    axis_position_m: FloatArray
    reference_axis: NetworkAxis

    @classmethod
    def from_reference_lines(cls, network: NetworkInput) -> Self:
        """Linearise about the reference lines from the topology."""
        lines = [
            network.plane.to_xy(lat=alignment.line.lat, lon=alignment.line.lon) for alignment in network.alignments
        ]
        axis = NetworkAxis(network.plane, lines)
        coarse_grid = Grid(axis.length_m, MAX_STEPS_M[0])
        turn_rad = np.abs(np.diff(axis.compute_turning(coarse_grid.position_m), prepend=0)) * ~coarse_grid.is_first
        max_turn_rad = np.maximum.reduceat(turn_rad, coarse_grid.first_point[:-1]) + 1e-9
        linearisation = cls._locate_observations(network, axis, coarse_grid, axis, axis.origin_m, axis.origin_m)
        noise_m = compute_robust_sigma(
            np.diff(linearisation.fix_offset_m, 2)[:: 1 + len(network.fixes) // 2000]
        ) / np.sqrt(6)
        max_step_m = np.interp(noise_m, NOISE_RANGE_M, MAX_STEPS_M)
        step_m = np.clip(MAX_TURN_PER_STEP_RAD * coarse_grid.step_m / max_turn_rad, MIN_STEP_M, max_step_m)
        return replace(linearisation, grid=Grid(axis.length_m, np.minimum(step_m, axis.length_m / MIN_STEP_COUNT)))

    def relinearise_about(self, estimator: Estimator, max_step_m: FloatArray) -> Self:
        """Linearise about the lines of `estimator`, with a grid step of at most `max_step_m` on each alignment."""
        grid = self.grid
        position_m, first_sample = sample_lines(grid, estimator.evaluate_line(grid.position_m, 2), AXIS_SAGITTA_M)
        xy = self.axis.compute_points(position_m, estimator.evaluate_line(position_m))
        axis = NetworkAxis(self.network.plane, np.split(xy, first_sample[1:-1]))
        step_m = np.minimum(np.maximum(max_step_m, MIN_STEP_M), grid.step_m * axis.length_m / grid.length_m)
        new_grid = Grid(axis.length_m, step_m)
        reference_position_m = np.interp(position_m, self.axis_position_m, self.reference_position_m)
        return self._locate_observations(
            self.network, axis, new_grid, self.reference_axis, reference_position_m, axis.vertex_position_m
        )

    @classmethod
    def _locate_observations(
        cls,
        network: NetworkInput,
        axis: NetworkAxis,
        grid: Grid,
        reference_axis: NetworkAxis,
        reference_position_m: FloatArray,
        axis_position_m: FloatArray,
    ) -> Self:
        reference_grid = Grid(reference_axis.length_m, reference_axis.length_m)

        def convert_chainage(alignment_index: IntArray, chainage_m: FloatArray) -> FloatArray:
            position_m = reference_grid.to_position(alignment_index, chainage_m)
            return grid.clip_positions(alignment_index, np.interp(position_m, reference_position_m, axis_position_m))

        fixes, incidences = network.fixes, [incidence for node in network.nodes for incidence in node.incidences]
        position_m, offset_m = axis.project_points(fixes.xy, convert_chainage(fixes.alignment_index, fixes.chainage_m))
        return cls(
            network=network,
            axis=axis,
            grid=grid,
            fix_position_m=grid.clip_positions(fixes.alignment_index, position_m),
            fix_offset_m=offset_m,
            incidence_position_m=convert_chainage(
                np.array([incidence.alignment_index for incidence in incidences], int),
                np.array([incidence.chainage_m for incidence in incidences]),
            ),
            reference_position_m=reference_position_m,
            axis_position_m=axis_position_m,
            reference_axis=reference_axis,
        )

    @cached_property
    def first_incidence(self) -> IntArray:
        """The index of each node's first incidence, followed by the total count."""
        return np.cumulative_sum([len(node.incidences) for node in self.network.nodes], include_initial=True, dtype=int)

    @cached_property
    def axis_curvature_per_m(self) -> FloatArray:
        """The curvature of the axis over the grid step after each grid point."""
        grid = self.grid
        step_m = grid.step_m[grid.alignment_index]
        curvature_per_m = np.diff(self.axis.compute_turning(grid.position_m), append=0) / step_m
        return np.where(grid.is_last, np.roll(curvature_per_m, 1), curvature_per_m)

    @cached_property
    def rounding_variance(self) -> FloatArray:
        """The variance of the coordinate rounding error that is common to all passes, at each grid point."""
        return compute_rounding_variances(self.network, self.axis, self.grid, self.fix_offset_m)

    def project_near(self, xy: FloatArray, near_position_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the position, clipped to the alignment of `near_position_m`, and the offset of each of `xy`."""
        position_m, offset_m = self.axis.project_points(xy, near_position_m)
        return self.grid.clip_positions(self.grid.find_alignments(near_position_m), position_m), offset_m

    def find_incidences(self, span: SectionSpan) -> tuple[int, int]:
        """Return the incidences at the start and the end of `span`."""
        start, end = (
            int(self.first_incidence[node])
            + min(
                (incidence.alignment_index != span.alignment_index, abs(incidence.chainage_m - chainage_m), rank)
                for rank, incidence in enumerate(self.network.nodes[node].incidences)
            )[2]
            for node, chainage_m in ((span.start_node, span.start_m), (span.end_node, span.end_m))
        )
        return start, end

    def compute_track_points(self, pins: list[Pin], near_position_m: FloatArray) -> FloatArray:
        """Return the point of each of `pins` on the centre line, which is its `offset_m` toward the axis."""
        xy = self.network.plane.to_xy(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins]).reshape(-1, 2)
        position_m, offset_m = self.project_near(xy, near_position_m)
        shift_m = np.copysign([pin.offset_m or 0.0 for pin in pins], offset_m)
        return xy - self.axis.compute_normals(position_m) * shift_m[:, None]

    def build_pin_observations(self) -> tuple[ControlObservations, IntArray]:
        """Return an observation for each direction in which a surveyed pin has track, and the node of each."""
        rows = [
            (node_index, self.first_incidence[node_index] + rank, node.pin)
            for node_index, node in enumerate(self.network.nodes)
            if node.pin and node.pin.surveyed
            for rank, incidence in enumerate(node.incidences)
            if rank == 0 or not incidence.is_tangent
        ]
        pins = [pin for _, _, pin in rows]
        near_m = self.incidence_position_m[[incidence for _, incidence, _ in rows]]
        position_m, offset_m = self.project_near(self.compute_track_points(pins, near_m), near_m)
        # The unknown is the line through the fixes, so their common rounding variance adds to the variance of a pin.
        variance = np.array([pin.sigma_m**2 for pin in pins], float)
        variance += np.interp(position_m, self.grid.position_m, self.rounding_variance)
        observations = self._create_controls(position_m, offset_m, np.sqrt(variance))
        return observations, np.array([node_index for node_index, _, _ in rows], int)

    def build_prior_observations(self) -> ControlObservations:
        """Return points along the reference lines that come from a prior network."""
        sigma_m = np.array([alignment.prior_sigma_m or 0.0 for alignment in self.network.alignments])
        if not sigma_m.any():
            return ControlObservations.create_empty()
        samples = Grid(self.reference_axis.length_m, PRIOR_SPACING_M)
        is_prior = sigma_m[samples.alignment_index] > 0
        alignment_index, position_m = samples.alignment_index[is_prior], samples.position_m[is_prior]
        near_m = self.grid.clip_positions(
            alignment_index, np.interp(position_m, self.reference_position_m, self.axis_position_m)
        )
        return self._create_controls(
            *self.project_near(self.reference_axis.compute_points(position_m), near_m), sigma_m[alignment_index]
        )

    def measure_curvature_rates(self) -> FloatArray:
        """Return the variance per metre of the changes in the axis's curvature, for each alignment."""
        samples = Grid(self.grid.length_m, np.minimum(CURVATURE_BASELINE_M, self.grid.length_m / MIN_STEP_COUNT))
        # The median keeps the lasting turn of a curve, and removes the brief turns of a receiver's jump.
        step_m, turning_rad = samples.step_m, median_filter(self.axis.compute_turning(samples.position_m), 5)
        is_inner = ~samples.is_first & ~samples.is_last
        squares = np.pad(np.diff(turning_rad, 2), 1) ** 2 * is_inner
        return np.bincount(samples.alignment_index, squares) / step_m**2 / self.grid.length_m

    def measure_prior_curvature_rates(self) -> FloatArray:
        """Return the variance per metre of the curvature near each grid point of a prior network; elsewhere 0.

        Where no pass measured a reverse curve, a stiffer line would straighten it.
        """
        grid = self.grid
        is_prior = np.array([alignment.prior_sigma_m is not None for alignment in self.network.alignments])
        change_per_m = np.diff(self.axis_curvature_per_m, prepend=0) * (is_prior[grid.alignment_index] & ~grid.is_first)
        return np.convolve(change_per_m**2 / grid.step_m[grid.alignment_index], [0.25, 0.5, 0.25], "same")

    def build_junction_conditions(self) -> JunctionConditions:
        """Return the conditions that join each tangent incidence to the first incidence of its node.

        An alignment that ends on another at an angle, as in a prior network, is joined in position only.
        """
        pairs = [
            (first, first + rank, incidence.is_tangent)
            for first, node in zip(self.first_incidence.tolist(), self.network.nodes, strict=False)
            for rank, incidence in enumerate(node.incidences)
            if rank
            and (
                incidence.is_tangent
                or incidence.chainage_m in {0, self.network.alignments[incidence.alignment_index].line.length_m}
            )
        ]
        table = np.array(pairs, int).reshape(-1, 3)
        axis, (first_m, second_m) = self.axis, self.incidence_position_m[table[:, :2]].T
        first_m, offset_m = self.project_near(axis.compute_points(second_m), first_m)
        rotation = axis.compute_tangents(second_m) / axis.compute_tangents(first_m)
        sign = np.where(rotation.real < 0, -1.0, 1.0)
        return JunctionConditions(
            position_m=np.column_stack([first_m, second_m]),
            sign=sign,
            value_m=axis.compute_developed_offsets(first_m)
            + offset_m
            - sign * axis.compute_developed_offsets(second_m),
            slope=np.where(
                table[:, 2],
                np.angle(sign * rotation) + axis.compute_turning(first_m) - axis.compute_turning(second_m),
                np.nan,
            ),
        )

    def _create_controls(
        self, position_m: FloatArray, offset_m: FloatArray, sigma_m: FloatArray
    ) -> ControlObservations:
        return ControlObservations(
            position_m=position_m,
            value_m=offset_m + self.axis.compute_developed_offsets(position_m),
            normal=self.axis.compute_normals(position_m),
            sigma_m=sigma_m,
        )


def sample_lines(grid: Grid, curvature_per_m: FloatArray, sagitta_m: float) -> tuple[FloatArray, IntArray]:
    """Subdivide `grid` until chords stay within `sagitta_m` of lines with `curvature_per_m` at the grid points.

    Return the positions, and the index of each alignment's first one, followed by their count.
    """
    step_m = np.diff(grid.position_m, append=0) * ~grid.is_last
    max_curvature_per_m = np.maximum(np.abs(curvature_per_m), np.abs(np.roll(curvature_per_m, -1)))
    count = np.maximum(np.ceil(step_m * np.sqrt(max_curvature_per_m / (8 * sagitta_m))), 1).astype(int)
    first = np.cumulative_sum(count, include_initial=True)
    point = np.repeat(np.arange(grid.size), count)
    return grid.position_m[point] + (np.arange(len(point)) - first[point]) * (step_m / count)[point], first[
        grid.first_point
    ]
