"""From a linearised solution to exact geometry: a tangent-continuous chain of elements that meets its nodes.

The chain is fitted by multiple shooting in the development of its axis. Each knot has a position and a heading of its
own, and continuity equations tie them together, which keeps the problem banded and well conditioned at any length.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry import clothoid
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.curvature_layout import MIN_SPAN_M, Layout, SpanKind
from trackfit_gui.geometry.design_matrix import Rows, stack_rows, sum_rows
from trackfit_gui.geometry.element_chain import ElementChain
from trackfit_gui.geometry.sparse_cholesky import RHS_COUNT, NormalEquations

# Standard deviations that rank the equations: continuity, then nodes, then following the adjusted line.
CONTINUITY_SIGMA_M, NODE_SIGMA_M, FOLLOWING_SIGMA_M = 1e-6, 1e-5, 0.01
HEADING_LEVER_M = 50.0  # converts an angle to a distance
# Damping of the steps, for what the equations leave undetermined.
POSITION_DAMPING_M, LENGTH_DAMPING_FRACTION, CURVATURE_DAMPING_PER_M = 3.0, 0.1, 1e-3
SHORTEST_SPAN_DAMPING_M = 1e-4
SAMPLE_FRACTIONS = np.array([0.11, 0.5, 0.89])  # where each span follows the adjusted line: the Gauss points
MAX_ITERATION_COUNT, POSITION_TOLERANCE_M = 10, 2e-6
FOLLOWING_ITERATION_COUNT, MAX_RESIDUAL_PULL_M = 6, 0.02
MAX_HEADING_STEP_RAD = 0.1
# The unknowns of each knot. The length is that of the following span.
REAL, IMAGINARY, HEADING, CURVATURE, LENGTH = range(5)


class ChainTargets(NamedTuple):
    """Points of the development that a chain must meet. `heading_rad` is NaN where any heading will do."""

    chainage_m: FloatArray  # approximate; 0 or infinity for an end of the chain, which must then lie on the point
    point: ComplexArray
    heading_rad: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Chain:
    """A layout with the point and the heading of each knot in the development."""

    layout: Layout
    point: ComplexArray
    heading_rad: FloatArray

    @cached_property
    def elements(self) -> ElementChain:
        """The spans as elements, whose distances start at the first knot."""
        length_m, curvature_per_m = np.diff(self.layout.knot_m), self.layout.curvature_per_m
        return ElementChain(self.point[:-1], self.heading_rad[:-1], length_m, curvature_per_m[:-1], curvature_per_m[1:])

    def evaluate_chain(self, chainage_m: FloatArray) -> tuple[ComplexArray, FloatArray]:
        """Return the point and the heading at each `chainage_m`."""
        return self.elements.evaluate_points(chainage_m - self.layout.knot_m[0])[:2]

    def project_points(self, point: ComplexArray, chainage_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the chainage and the offset of each `point`, which is near the chain at about `chainage_m`."""
        distance_m, offset_m = self.elements.project_points(point, chainage_m - self.layout.knot_m[0])
        return distance_m + self.layout.knot_m[0], offset_m

    def get_parameters(
        self, span: IntArray, distance_m: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        return self.heading_rad[span], self.layout.curvature_per_m[span], self.elements.rate_per_m2[span], distance_m


def get_sample_chainages(layout: Layout) -> FloatArray:
    """Return the chainages at which `close_chain` needs points of the adjusted line."""
    return (layout.knot_m[:-1, None] + np.diff(layout.knot_m)[:, None] * SAMPLE_FRACTIONS).ravel()


def close_chain(chain: Chain, samples: ComplexArray, targets: ChainTargets) -> tuple[Chain, FloatArray, bool]:
    """Make `chain` continuous and take it through `targets`, staying as close as possible to the points `samples`.

    Return the chain, its distance from each sample, and whether the iteration converged.
    """
    span_count, (number, is_zero) = len(chain.layout.kind), chain.layout.number_curvatures()
    spans, knot_unknown = np.arange(span_count), 5 * np.arange(span_count + 1)
    # Knots that share a curvature use the unknown of the first.
    curvature_unknown = knot_unknown[np.searchsorted(number, number)] + CURVATURE
    is_locked, is_arc = ~np.isnan(chain.layout.get_locks()), chain.layout.kind == SpanKind.ARC
    is_variable = ~is_zero[number] & ~np.isin(number, number[:-1][is_locked & is_arc])
    is_start, is_end = targets.chainage_m == 0, np.isinf(targets.chainage_m)
    has_heading, target_m = ~np.isnan(targets.heading_rad), np.minimum(targets.chainage_m, chain.layout.knot_m[-1])
    sample_m, sample_count = get_sample_chainages(chain.layout), len(samples)
    sample_sigma_m = FOLLOWING_SIGMA_M * np.sqrt(HEADING_LEVER_M / np.diff(chain.layout.knot_m))
    sample_sigma_m = np.repeat(sample_sigma_m, len(SAMPLE_FRACTIONS))
    is_following = True
    for iteration in range(MAX_ITERATION_COUNT):
        knot_m, length_m = chain.layout.knot_m, np.diff(chain.layout.knot_m)
        if len(target_m):
            target_m = np.where(
                is_start, 0, np.where(is_end, knot_m[-1], chain.project_points(targets.point, target_m)[0])
            )
        # Knots move along the line, so each sample is projected onto the chain again.
        sample_m = chain.project_points(samples, sample_m)[0]
        inner_m = np.concatenate([sample_m, target_m])
        inner_span = chain.layout.find_spans(inner_m)
        span = np.concatenate([spans, inner_span])
        fraction = np.concatenate([np.ones(span_count), (inner_m - knot_m[inner_span]) / length_m[inner_span]])
        point, heading_rad, point_jacobian, heading_jacobian = _linearise_points(chain, span, fraction)
        for jacobian in (point_jacobian, heading_jacobian):
            jacobian[:, 3] *= (is_arc | ~is_locked)[span]
            jacobian[:, 4:] *= is_variable[span[:, None] + [0, 1]]
        unknown: IntArray = np.column_stack(
            [knot_unknown[span, None] + [REAL, IMAGINARY, HEADING, LENGTH], curvature_unknown[span[:, None] + [0, 1]]]
        )
        ends, inner, at_targets = (
            slice(span_count),
            slice(span_count, None),
            np.arange(span_count + sample_count, len(span)),
        )
        to_local = np.exp(-1j * heading_rad[inner])
        miss = (np.concatenate([samples, targets.point]) - point[inner]) * to_local
        # Distant samples displace the chain from its targets by the ratio of the weights, so the last
        # steps ignore them.
        miss[:sample_count] *= is_following
        local_jacobian = point_jacobian[inner] * to_local[:, None]
        gap, turn_rad = chain.point[1:] - point[ends], chain.heading_rad[1:] - heading_rad[ends]
        target_turn_rad = np.angle(np.exp(2j * (targets.heading_rad - heading_rad[at_targets])[has_heading])) / 2
        # A step that moves the chain along itself also moves each target to a point with another heading.
        target_curvature_per_m = np.interp(target_m, knot_m, chain.layout.curvature_per_m)
        heading_jacobian[at_targets] -= target_curvature_per_m[:, None] * local_jacobian.real[sample_count:]
        along = sample_count + np.flatnonzero(is_start | is_end)
        following = [
            Rows.from_unknowns(knot_unknown[1:] + component).scale_rows(-1) for component in (REAL, IMAGINARY, HEADING)
        ]
        damping = np.tile([POSITION_DAMPING_M, POSITION_DAMPING_M, 1.0, CURVATURE_DAMPING_PER_M, 1.0], span_count + 1)
        # A span at its minimum length keeps it, since clipping its step would break the continuity.
        is_shortest = length_m < MIN_SPAN_M + NODE_SIGMA_M
        damping[LENGTH:-1:5] = np.where(is_shortest, SHORTEST_SPAN_DAMPING_M, LENGTH_DAMPING_FRACTION * length_m)
        step = _solve_equations(
            [
                (sum_rows(Rows(unknown[ends], point_jacobian[ends].real), following[0]), gap.real, CONTINUITY_SIGMA_M),
                (sum_rows(Rows(unknown[ends], point_jacobian[ends].imag), following[1]), gap.imag, CONTINUITY_SIGMA_M),
                (
                    sum_rows(Rows(unknown[ends], heading_jacobian[ends]), following[2]),
                    turn_rad,
                    CONTINUITY_SIGMA_M / HEADING_LEVER_M,
                ),
                (
                    Rows(unknown[inner], local_jacobian.imag),
                    miss.imag,
                    np.append(sample_sigma_m, [NODE_SIGMA_M] * len(at_targets)),
                ),
                (Rows(unknown[inner][along], local_jacobian.real[along]), miss.real[along], NODE_SIGMA_M),
                (
                    Rows(unknown[at_targets[has_heading]], heading_jacobian[at_targets[has_heading]]),
                    target_turn_rad,
                    NODE_SIGMA_M / HEADING_LEVER_M,
                ),
                (Rows.from_unknowns(np.arange(len(damping))), 0.0, damping),
            ],
            len(damping),
        )
        by_knot = step.reshape(-1, 5)
        max_shortening_m = length_m - np.minimum(length_m, MIN_SPAN_M) / 2
        step /= max(
            1.0,
            np.abs(by_knot[:, HEADING]).max() / MAX_HEADING_STEP_RAD,
            (-by_knot[:-1, LENGTH] / max_shortening_m).max(),
        )
        new_length_m = length_m + by_knot[:-1, LENGTH]
        chain = Chain(
            layout=replace(
                chain.layout,
                knot_m=np.cumulative_sum(new_length_m, include_initial=True),
                curvature_per_m=chain.layout.curvature_per_m + step[curvature_unknown],
            ),
            point=chain.point + by_knot[:, REAL] + 1j * by_knot[:, IMAGINARY],
            heading_rad=chain.heading_rad + by_knot[:, HEADING],
        )
        end_point, _, _, _ = _linearise_points(chain, spans, np.ones(span_count))
        is_continuous = np.abs(end_point - chain.point[1:]).max() < POSITION_TOLERANCE_M
        if is_continuous and np.abs(miss.imag[:sample_count]).max() < MAX_RESIDUAL_PULL_M:
            break
        is_following &= not is_continuous and iteration < FOLLOWING_ITERATION_COUNT
    has_converged = bool(np.abs(end_point - chain.point[1:]).max() < 100 * POSITION_TOLERANCE_M)
    return chain, np.abs(chain.project_points(samples, sample_m)[1]), has_converged


def _linearise_points(
    chain: Chain, span: IntArray, fraction: FloatArray
) -> tuple[ComplexArray, FloatArray, ComplexArray, FloatArray]:
    """Return the point and the heading at `fraction` of each `span`, and their derivatives.

    The columns are for the start point (two), the start heading, the length, and the curvatures at the start and the
    end.
    """
    length_m = np.diff(chain.layout.knot_m)[span]
    distance_m = fraction * length_m
    parameters = _, curvature_per_m, rate_per_m2, _ = chain.get_parameters(span, distance_m)
    displacement, first_moment, second_moment = clothoid.integrate_moments(*parameters)
    heading_rad, zero = clothoid.compute_headings(*parameters), np.zeros(len(span))
    by_end_curvature, turn_by_end_curvature = 0.5j * second_moment / length_m, distance_m * fraction / 2
    by_length = fraction * np.exp(1j * heading_rad) - rate_per_m2 * by_end_curvature
    turn_by_length = fraction * (curvature_per_m + rate_per_m2 * distance_m / 2)
    return (
        chain.point[span] + displacement,
        heading_rad,
        np.column_stack(
            [zero + 1, zero + 1j, 1j * displacement, by_length, 1j * first_moment - by_end_curvature, by_end_curvature]
        ),
        np.column_stack(
            [zero, zero, zero + 1, turn_by_length, distance_m - turn_by_end_curvature, turn_by_end_curvature]
        ),
    )


def _solve_equations(
    equations: list[tuple[Rows, FloatArray | float, FloatArray | float]], unknown_count: int
) -> FloatArray:
    """Return the least-squares solution of blocks of rows, observed values and standard deviations."""
    design, slices = stack_rows({str(index): rows for index, (rows, _, _) in enumerate(equations)}, unknown_count)
    value, weight = np.empty((2, design.shape[0]))
    for rows, (_, block_value, sigma) in zip(slices.values(), equations, strict=True):
        value[rows], weight[rows] = block_value, 1 / np.square(sigma)
    normal_equations = NormalEquations(design, np.arange(unknown_count))
    normal_equations.factorise_matrix(weight)
    return normal_equations.solve_system(np.repeat((design.T @ (weight * value))[:, None], RHS_COUNT, axis=1))[:, 0]
