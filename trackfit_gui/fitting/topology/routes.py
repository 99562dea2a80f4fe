"""Routes: the mean lines of traces that took the same tracks. Averaging lets poor receivers resolve parallel tracks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.fitting.topology.bundles import Member, build_bundles
from trackfit_gui.fitting.topology.clustering import cluster_members
from trackfit_gui.fitting.topology.curves import Curve, fit_curve
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M, PRIOR_SAMPLE_COUNT
from trackfit_gui.fitting.topology.traces import Trace
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.geometry.statistics import compute_robust_sigma
from trackfit_gui.model import Progress

# At a distance d from the nearest sample, the line is uncertain by d² times this curvature.
GAP_CURVATURE_PER_M = 1 / 5000
# The part of the offset that averaging does not remove, such as the antenna's position on the vehicle.
SYSTEMATIC_OFFSET_M = 0.3
# The scale of the Cauchy weights, in robust standard deviations.
ROBUST_SCALE_SIGMAS = 3.0
# Receivers of one kind differ in noise by less than this factor.
NOISE_CLASS_RATIO = 3.0


@dataclass(frozen=True, kw_only=True)
class OffsetStatistics:
    """The scatter of the mean offsets of the traces that form a line."""

    count: int
    sum_of_squares_m2: float
    line_count: int = 1  # each line's mean takes one degree of freedom

    def combine(self, other: OffsetStatistics) -> OffsetStatistics:
        return OffsetStatistics(
            count=self.count + other.count,
            sum_of_squares_m2=self.sum_of_squares_m2 + other.sum_of_squares_m2,
            line_count=self.line_count + other.line_count,
        )

    def estimate_pass_sigma(self, prior_sigma_m: float) -> float:
        """Return the standard deviation of one trace's offset in metres, given its prior value."""
        squares_m2 = PRIOR_SAMPLE_COUNT * prior_sigma_m**2 + self.sum_of_squares_m2
        return math.sqrt(squares_m2 / (PRIOR_SAMPLE_COUNT + self.count - self.line_count))

    def estimate_variance(self, prior_sigma_m: float) -> float:
        """Return the variance of the line's offset in m², given the prior standard deviation for one trace."""
        return self.estimate_pass_sigma(prior_sigma_m) ** 2 / self.count + SYSTEMATIC_OFFSET_M**2


@dataclass(frozen=True, kw_only=True, eq=False)
class Route:
    """A mean line. The arrays have a value for each vertex of `curve`, to which the members' coordinates refer."""

    curve: Curve
    members: list[Member]
    sigma_m: FloatArray  # from gaps, and the members' unusual errors
    is_dead_reckoned: BoolArray  # no member measured the vertex, and one has dead-reckoned samples there
    halt_s: FloatArray  # the mean duration of the members' halts, during which their errors keep drifting
    offsets: OffsetStatistics
    noise_m: float

    @property
    def noise_class(self) -> int:
        """A key that is equal for routes whose receivers have similar noise."""
        return round(math.log(self.noise_m, NOISE_CLASS_RATIO))


def build_routes(traces: Sequence[Trace], progress: Progress) -> list[Route]:
    """Group `traces` into routes."""
    return [
        _average_members(bundle.axis, members)
        for bundle in build_bundles(traces, progress)
        for rows in cluster_members(bundle, progress)
        for members in _split_disjoint([bundle.members[row] for row in rows])
    ]


def pool_offsets(routes: Sequence[Route]) -> dict[int, OffsetStatistics]:
    """Return the combined `offsets` of the `routes` of each noise class."""
    pooled: dict[int, OffsetStatistics] = {}
    for route in routes:
        earlier = pooled.get(route.noise_class)
        pooled[route.noise_class] = earlier.combine(route.offsets) if earlier else route.offsets
    return pooled


def _split_disjoint(members: list[Member]) -> Iterator[list[Member]]:
    """Yield the groups of `members` whose chainage ranges overlap, so that no route spans track that none drove."""
    group: list[Member] = []
    end_m = -np.inf
    for member in sorted(members, key=lambda member: member.chainage_m.min()):
        if group and member.chainage_m.min() > end_m:
            yield group
            group = []
        group.append(member)
        end_m = max(end_m, member.chainage_m.max())
    yield group


def _average_members(axis: Curve, members: list[Member]) -> Route:
    curve, members, level_m = _fit_mean_curve(axis, members)
    information, gap_m = np.zeros(len(curve)), np.full(len(curve), np.inf)
    is_measured, is_dead_reckoned = np.zeros((2, len(curve)), bool)
    halt_s = np.zeros(len(curve))
    for member in members:
        halts = np.flatnonzero(member.trace.halt_s)
        np.add.at(halt_s, curve.get_vertex_index(member.chainage_m[halts]), member.trace.halt_s[halts])
        order = slice(None, None, member.direction)
        sample_m = np.maximum.accumulate(member.chainage_m[order])
        first, last = curve.get_vertex_index(sample_m[[0, -1]])
        vertices = slice(first, last + 1)
        position = np.interp(curve.chainage_m[vertices], sample_m, np.arange(len(sample_m)))
        nearest = np.rint(position).astype(np.intp)
        distance_m = np.abs(curve.chainage_m[vertices] - sample_m[nearest])
        gap_m[vertices] = np.minimum(gap_m[vertices], distance_m)
        information[vertices] += (
            member.trace.sigma_m[order][nearest] + GAP_CURVATURE_PER_M * distance_m**2 + 1e-3
        ) ** -2
        is_dead_reckoned[vertices] |= member.trace.is_dead_reckoned[order][nearest]
        is_measured[vertices] |= ~member.trace.is_dead_reckoned[order][nearest]
    return Route(
        curve=curve,
        members=members,
        sigma_m=np.where(information > 0, np.maximum((information + 1e-12) ** -0.5, GAP_CURVATURE_PER_M * gap_m**2), 0),
        is_dead_reckoned=is_dead_reckoned & ~is_measured,
        halt_s=halt_s / len(members),
        offsets=OffsetStatistics(count=len(members), sum_of_squares_m2=float(level_m @ level_m)),
        noise_m=float(np.median([member.trace.trip.noise_m for member in members])),
    )


def _fit_mean_curve(axis: Curve, members: list[Member]) -> tuple[Curve, list[Member], FloatArray]:
    """Return the robust mean curve of `members`, the members in its coordinates, and each one's mean offset from it."""
    sizes = [len(member.chainage_m) for member in members]
    row = np.repeat(np.arange(len(members)), sizes)
    chainage_m = np.concatenate([member.chainage_m for member in members])
    offset_m = np.concatenate([member.offset_m for member in members])
    points = np.concatenate([member.trace.points for member in members])
    weights = np.concatenate([member.trace.weights for member in members])
    sigma_m = np.concatenate([member.trace.sigma_m for member in members])
    vertex, level_m = axis.get_vertex_index(chainage_m), np.zeros(len(members))
    if len(members) > 1:
        # Each member's offset is removed, so that the mean does not step where a member starts or ends.
        cell, is_measured = vertex // 8, sigma_m < MIN_TRACK_SPACING_M
        has_level = np.bincount(row, is_measured) > 0
        variance_m2 = 1 / weights + sigma_m**2
        weights = 1 / variance_m2
        for _ in range(3):
            mean_m = np.bincount(cell, weights * (offset_m - level_m[row])) / (np.bincount(cell, weights) + 1e-12)
            residual_m = offset_m - mean_m[cell]
            level_m = np.bincount(row, is_measured * weights * residual_m) / (
                np.bincount(row, is_measured * weights) + 1
            )
            level_m -= level_m.sum() * has_level / max(has_level.sum(), 1)
            residual_m -= level_m[row]
            scatter_m = compute_robust_sigma(residual_m[is_measured][::7])
            scale_m = ROBUST_SCALE_SIGMAS * max(scatter_m, SYSTEMATIC_OFFSET_M)
            # Between the fixes of different members, their drift acts as noise.
            weights = 1 / (np.maximum(variance_m2, scatter_m**2) * (1 + (residual_m / scale_m) ** 2))
        points -= level_m[row, None] * axis.normals.take(vertex, axis=0)
    curve = fit_curve(chainage_m, points, weights, axis)
    # Each vertex's chainage on the axis converts the members' chainages.
    initial_m = np.r_[chainage_m.min(), np.full(len(curve) - 1, np.nan)]
    axis_m, shift_m = axis.project_points(curve.points, initial_m, 1)
    axis_m = np.maximum.accumulate(axis_m)
    converted = [
        replace(
            member,
            chainage_m=np.interp(member.chainage_m, axis_m, curve.chainage_m),
            offset_m=member.offset_m - np.interp(member.chainage_m, axis_m, shift_m),
        )
        for member in members
    ]
    return curve, converted, level_m
