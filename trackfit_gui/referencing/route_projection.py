"""The position, direction and speed of each fix along a route."""

import math
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.geodesic_segments import FORWARD, MIDPOINT, RIGHT, GeodesicSegments
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.route_search import EdgeGraph
from trackfit_gui.geometry.spatial_index import MARGIN_M
from trackfit_gui.referencing.route_builder import Waypoints
from trackfit_gui.referencing.trajectory import Trajectory

# The direction is that of the motion over this many anchors on each side, so that noise does not reverse it.
DIRECTION_HALF_WINDOW_SIZE = 3
# The speed is the mean over this time on each side.
SPEED_HALF_WINDOW_S = 1.0


class RoutePositions(NamedTuple):
    """One value per fix. `offset_m` is NaN for a fix past an open end."""

    edge_index: IntArray
    chainage_m: FloatArray
    offset_m: FloatArray
    is_forward: BoolArray
    speed_m_per_s: FloatArray


def project_fixes(
    segments: GeodesicSegments,
    graph: EdgeGraph,
    trajectory: Trajectory,
    anchors: np.ndarray,
    waypoints: Waypoints,
    *,
    rows: IntArray,
    anchor_index: IntArray,
    is_measured: BoolArray,
    max_offset_m: float,
) -> RoutePositions:
    """Return the positions of the fixes `rows` on the route.

    A fix with `is_measured` is projected onto the route near its anchor `anchor_index`. Any other fix is interpolated
    by the odometer between that anchor and the next, and then projected if it is a satellite fix within `max_offset_m`.
    """
    waypoint = waypoints.anchor_waypoints[anchor_index]
    shift_m = np.zeros(len(rows))
    if len(interpolated := np.flatnonzero(~is_measured)):
        anchor_distance_m = waypoints.distance_m[waypoints.anchor_waypoints]
        distance_m = np.interp(
            trajectory.odometer_m[rows[interpolated]], trajectory.odometer_m[anchors["row"]], anchor_distance_m
        )
        waypoint[interpolated] = np.searchsorted(waypoints.distance_m, distance_m, "right") - 1
        shift_m[interpolated] = waypoints.direction[waypoint[interpolated]] * (
            distance_m - waypoints.distance_m[waypoint[interpolated]]
        )
    chainage_m = waypoints.chainage_m[waypoint] + shift_m
    segment_index = segments.find_segments(waypoints.edge[waypoint], chainage_m)
    offset_m, is_flipped = np.empty(len(rows)), np.zeros(len(rows), bool)
    search_radius_m = np.where(is_measured, np.inf, np.where(trajectory.is_dead_reckoned[rows], 0.0, max_offset_m))
    _walk_route(
        trajectory.ecef, rows, search_radius_m, waypoints.leg[waypoint], waypoints.direction[waypoint],
        waypoints.get_leg_ends(), graph, segments.line_start, segments.line_index, segments.frames,
        segments.half_length_m, segments.chainage_m, segment_index, chainage_m, offset_m, shift_m, is_flipped,
    )  # fmt: skip

    orientation = waypoints.orientation[waypoint]
    part_index = np.cumsum(~anchors["is_connected"])
    anchor_position_m, anchor_number = (
        waypoints.position_m[waypoints.anchor_waypoints],
        np.arange(len(anchors), dtype=float),
    )
    anchor_rate = _compute_rates(anchor_number, anchor_position_m, part_index, DIRECTION_HALF_WINDOW_SIZE)
    position_m = waypoints.position_m[waypoint] + orientation * shift_m
    clock_s = np.cumsum(trajectory.interval_s)[rows]
    speed_m_per_s = np.abs(_compute_rates(clock_s, position_m, part_index[anchor_index], SPEED_HALF_WINDOW_S))
    return RoutePositions(
        segments.line_index[segment_index],
        chainage_m,
        offset_m,
        is_forward=(anchor_rate[anchor_index] * orientation < 0) == is_flipped,
        speed_m_per_s=np.where(np.isnan(trajectory.time_s[rows]), np.nan, speed_m_per_s),
    )


def _compute_rates(x: FloatArray, y: FloatArray, part_index: IntArray, half_window: float) -> FloatArray:
    """Return the mean of dy/dx over x ± `half_window` within each run of `part_index`; NaN for a run of one value."""
    start = np.flatnonzero(np.diff(part_index, prepend=-1))
    counts = np.diff(start, append=len(x))
    lower = np.maximum(x - half_window, np.repeat(x[start], counts))
    upper = np.minimum(x + half_window, np.repeat(x[start + counts - 1], counts))
    return (np.interp(upper, x, y) - np.interp(lower, x, y)) / np.where(upper > lower, upper - lower, np.nan)


@compile_kernel
def _walk_route(
    points: FloatArray,
    rows: IntArray,
    search_radius_m: FloatArray,
    leg_index: IntArray,
    direction: FloatArray,
    leg_ends: IntArray,
    graph: EdgeGraph,
    line_start: IntArray,
    line_index: IntArray,
    frames: FloatArray,
    half_length_m: FloatArray,
    midpoint_chainage_m: FloatArray,
    segment_index: IntArray,
    chainage_m: FloatArray,
    offset_m: FloatArray,
    shift_m: FloatArray,
    is_flipped: BoolArray,
) -> None:
    """Set `offset_m`, after moving `segment_index` and `chainage_m` of each fix to its projection on the route.

    A fix beyond its `search_radius_m` is not moved. The signed distance is added to `shift_m`. `is_flipped` is set
    if the final edge runs against the first.
    """
    row_start, entry_end = graph.row_start, graph.entry_end
    for k in range(len(rows)):
        i, leg, sign, previous_side = segment_index[k], leg_index[k], 1.0, -1
        start_m = chainage_m[k] - midpoint_chainage_m[i]
        for _ in range(len(frames) + 1):
            along_m, across_m = 0.0, 0.0
            for axis in range(3):
                difference_m = points[rows[k], axis] - frames[i, MIDPOINT, axis]
                along_m += difference_m * frames[i, FORWARD, axis]
                across_m += difference_m * frames[i, RIGHT, axis]
            offset_m[k] = across_m
            if previous_side < 0 and (along_m - start_m) ** 2 + across_m**2 > search_radius_m[k] ** 2:
                break
            clamped_m, side, edge = (
                min(max(along_m, -half_length_m[i]), half_length_m[i]),
                int(along_m > 0),
                line_index[i],
            )
            segment_index[k], chainage_m[k], is_flipped[k] = i, max(midpoint_chainage_m[i] + clamped_m, 0.0), sign < 0
            shift_m[k] += sign * (clamped_m - start_m)
            offset_m[k] = math.copysign(math.sqrt(across_m**2 + (along_m - clamped_m) ** 2), across_m)
            if abs(along_m - clamped_m) <= 1e-6 or side == previous_side:  # the latter on the convex side of a corner
                break
            i, end, previous_side = i + 2 * side - 1, 2 * edge + side, 1 - side
            if not line_start[edge] <= i < line_start[edge + 1]:
                # At a reversal, a leg is entered and left by the same end.
                is_exit = end == leg_ends[leg, 1] and (end != leg_ends[leg, 0] or (direction[k] * sign > 0) == side)
                if is_exit:
                    leg, end = leg + 1, leg_ends[leg + 1, 0]
                elif end == leg_ends[leg, 0]:
                    leg, end = leg - 1, leg_ends[leg - 1, 1]
                elif row_start[end] < row_start[end + 1]:
                    end = entry_end[row_start[end]]
                else:
                    if abs(along_m - clamped_m) > MARGIN_M:
                        offset_m[k] = math.nan
                    break
                previous_side = end % 2
                i, sign = line_start[end // 2 + previous_side] - previous_side, -sign if previous_side == side else sign
            start_m = (2 * previous_side - 1) * half_length_m[i]
