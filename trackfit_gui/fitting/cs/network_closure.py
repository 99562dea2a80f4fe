"""Exact geometry for a whole network: every alignment is closed in turn, through the nodes that are already fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.node_points import NodePoints
from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.closure import Chain, ChainTargets, close_chain, get_sample_chainages
from trackfit_gui.geometry.curvature_layout import Layout, separate_knots
from trackfit_gui.model import Progress

MAX_NODE_MISS_M = 2e-4
# The chain may leave the adjusted line by this distance, plus this fraction of its sigma, to meet a node exactly.
MAX_DEPARTURE_M, MAX_DEPARTURE_SIGMAS = 0.04, 0.7
# Where that is not enough, the track within this distance becomes freeform, with knots this far apart.
RELAXED_HALF_LENGTH_M, RELAXED_SPACING_M = 60.0, 15.0
MAX_ATTEMPT_COUNT = 4


class FixedPoint(NamedTuple):
    """A point, other than a node, that an alignment must pass through."""

    alignment_index: int
    position_m: float
    xy: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class ClosedAlignment:
    chain: Chain
    knot_position_m: FloatArray  # on the axis
    departure_m: FloatArray  # from the adjusted line, at `get_sample_chainages`
    has_converged: bool

    def to_position(self, chainage_m: FloatArray) -> FloatArray:
        """Return the position on the axis that corresponds to each `chainage_m` of the chain."""
        return np.interp(chainage_m, self.chain.layout.knot_m, self.knot_position_m)

    def to_chainage(self, position_m: FloatArray) -> FloatArray:
        """Invert `to_position`."""
        return np.interp(position_m, self.knot_position_m, self.chain.layout.knot_m)


def close_network(
    linearisation: Linearisation,
    estimator: Estimator,
    layouts: list[Layout],
    nodes: NodePoints,
    points: Sequence[FixedPoint],
    sigma_m: FloatArray,
    progress: Progress,
) -> tuple[list[ClosedAlignment], FloatArray, FloatArray]:
    """Close the `layouts` of the solution of `estimator`, whose sigma at the grid points is `sigma_m`.

    Return the alignments, the point of each node in the plane, and the chainage of each incidence on its chain.
    """
    axis, grid = linearisation.axis, linearisation.grid
    node_xy, is_fixed, node_bearing_rad = nodes.xy.copy(), nodes.is_fixed.copy(), nodes.bearing_rad.copy()
    incidence_chainage_m, closed = np.zeros(len(nodes.incidence_node)), {}
    by_alignment = np.argsort(nodes.incidence_alignment, kind="stable")
    own_incidences = np.split(
        by_alignment, np.searchsorted(nodes.incidence_alignment[by_alignment], range(1, len(layouts)))
    )
    # Long alignments are closed first: they are the through routes, and determine the switches for their branches.
    for index in np.argsort(-grid.length_m, kind="stable").tolist():
        progress.check_cancelled()
        incidence: IntArray = own_incidences[index]
        node, position_m = nodes.incidence_node[incidence], linearisation.incidence_position_m[incidence]
        is_tangent, end = nodes.is_tangent[incidence], nodes.end[incidence]
        rotation_rad = np.angle(axis.get_similarities(position_m))
        # A ring, or a loop that rejoins itself, meets the node at the pose of the adjusted line.
        is_repeated = np.bincount(node, minlength=len(node_xy))[node] > 1
        is_fixed[node[is_repeated]] = True
        is_unset = is_repeated & is_tangent & np.isnan(node_bearing_rad[node])
        node_bearing_rad[node[is_unset]] = (estimator.evaluate_line(position_m, 1) + rotation_rad)[is_unset]
        point = axis.develop_points(node_xy[node], position_m)
        chainage_m = np.where(end < 0, 0, np.where(end > 0, np.inf, position_m - grid.origin_m[index]))
        heading_rad = np.where(is_tangent, node_bearing_rad[node] - rotation_rad, np.nan)
        targets = ChainTargets(chainage_m[is_fixed[node]], point[is_fixed[node]], heading_rad[is_fixed[node]])
        for item in (point for point in points if point.alignment_index == index):
            extra = (
                item.position_m - grid.origin_m[index],
                axis.develop_points(item.xy[None], np.array([item.position_m])),
                np.nan,
            )
            targets = ChainTargets(*map(np.append, targets, extra, strict=True))
        closed[index] = alignment = _close_alignment(linearisation, estimator, index, layouts[index], targets, sigma_m)

        chain, length_m = alignment.chain, alignment.chain.layout.knot_m[-1]
        chainage_m = np.clip(chain.project_points(point, alignment.to_chainage(position_m))[0], 0, length_m)
        chainage_m = np.where(is_fixed[node] & (end != 0), (end > 0) * length_m, chainage_m)
        incidence_chainage_m[incidence] = chainage_m
        point, heading_rad = chain.evaluate_chain(chainage_m)
        node_xy[node] = np.where(is_fixed[node, None], node_xy[node], axis.undevelop_points(point, position_m))
        node_bearing_rad[node[is_tangent]], is_fixed[node] = (heading_rad + rotation_rad)[is_tangent], True
    return [closed[index] for index in range(len(layouts))], node_xy, incidence_chainage_m


def _close_alignment(
    linearisation: Linearisation,
    estimator: Estimator,
    index: int,
    layout: Layout,
    targets: ChainTargets,
    sigma_m: FloatArray,
) -> ClosedAlignment:
    """Close one alignment. Where its elements cannot meet `targets` near the adjusted line, they become freeform."""
    axis, grid, origin_m = linearisation.axis, linearisation.grid, linearisation.grid.origin_m[index]

    def compute_adjusted_points(chainage_m: FloatArray) -> tuple[ComplexArray, FloatArray]:
        position_m = grid.to_position(index, chainage_m)
        xy = axis.compute_points(position_m, estimator.evaluate_line(position_m)) - estimator.get_common_offset()
        heading_rad = estimator.evaluate_line(position_m, 1)
        beyond_m = chainage_m - (position_m - origin_m)
        return axis.develop_points(xy, position_m) + beyond_m * np.exp(1j * heading_rad), heading_rad

    # The common offset also moves the line along the track, so its ends are first moved to the nodes that they meet.
    knot_m, (end_point, end_heading_rad) = layout.knot_m.copy(), compute_adjusted_points(layout.knot_m[[0, -1]])
    for end, is_end in ((0, targets.chainage_m == 0), (-1, np.isinf(targets.chainage_m))):
        knot_m[end] += ((targets.point[is_end][:1] - end_point[end]) * np.exp(-1j * end_heading_rad[end])).real.sum()
    layout = replace(layout, knot_m=separate_knots(knot_m))
    target_m = np.clip(targets.chainage_m, layout.knot_m[0], layout.knot_m[-1])
    if not np.isnan(layout.get_locks()).all():
        # A locked value can force the line off its axis, and the error of the linearisation grows with that distance.
        position_m = grid.position_m[grid.get_points(index)]
        offset_m = estimator.evaluate_line(position_m) - axis.compute_developed_offsets(position_m)
        sigma_m = np.hypot(sigma_m, np.abs(offset_m).max())
    for attempt in range(MAX_ATTEMPT_COUNT):
        point, heading_rad = compute_adjusted_points(layout.knot_m)
        sample_m = get_sample_chainages(layout)
        start = Chain(
            layout=replace(layout, knot_m=layout.knot_m - layout.knot_m[0]), point=point, heading_rad=heading_rad
        )
        chain, departure_m, has_converged = close_chain(start, compute_adjusted_points(sample_m)[0], targets)
        limit_m = MAX_DEPARTURE_M + MAX_DEPARTURE_SIGMAS * np.interp(origin_m + sample_m, grid.position_m, sigma_m)
        foot_m, miss_m = chain.project_points(targets.point, target_m - layout.knot_m[0])
        turn_rad = np.nan_to_num(np.sin(chain.evaluate_chain(foot_m)[1] - targets.heading_rad))
        is_missed = np.abs(miss_m) + np.abs(turn_rad) * RELAXED_SPACING_M > MAX_NODE_MISS_M
        violation_m = np.append(sample_m[~(departure_m <= limit_m)], target_m[is_missed])
        if (has_converged and not len(violation_m)) or attempt == MAX_ATTEMPT_COUNT - 1:
            break
        if attempt == 0 and len(target_m) and len(violation_m):  # the likeliest cause is the nearest node
            intervals_m = np.unique(target_m[np.abs(violation_m[:, None] - target_m).argmin(axis=1)])
        else:
            intervals_m = np.sort(np.append(violation_m, target_m))
        half_length_m = RELAXED_HALF_LENGTH_M * 2**attempt
        intervals_m = polyline.merge_intervals(intervals_m[:, None] + [-half_length_m, half_length_m], 0)
        if not has_converged and not len(violation_m):
            intervals_m = layout.knot_m[None, [0, -1]]
        layout = layout.make_freeform(intervals_m, min(RELAXED_SPACING_M, 2 * grid.step_m[index]))
    return ClosedAlignment(
        chain=chain,
        knot_position_m=np.interp(
            layout.knot_m, layout.knot_m[[0, -1]], grid.to_position(index, np.array([0, np.inf]))
        ),
        departure_m=departure_m,
        has_converged=has_converged and not is_missed.any(),
    )
