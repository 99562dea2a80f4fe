"""Construction of a connected route from matched fixes, and its extension through a tunnel at the end of a log."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.geodesic_segments import FORWARD, GeodesicSegments
from trackfit_gui.geometry.route_search import MAX_ROUTE_EDGE_COUNT, EdgeGraph
from trackfit_gui.referencing.trajectory import Trajectory, compute_lengths

# An extension that ends before the last fix has the cost of this heading error over the remaining distance.
DEAD_END_HEADING_ERROR_DEG = 30.0

# One row per matched fix. `is_connected` refers to the previous anchor.
ANCHOR_DTYPE = np.dtype(
    [("row", int), ("edge", int), ("chainage_m", float), ("is_connected", bool), ("confidence", float)], align=True
)


@dataclass(frozen=True, order=True)
class _Extension:
    """A partial route from an anchor, ordered by its cost."""

    cost: float
    is_complete: bool
    entry_end: int  # of the last edge, or the end behind the anchor if that is still the anchor's edge
    entry_m: float  # the distance from the anchor to `entry_end`; negative on the anchor's edge
    crossings: tuple[tuple[int, int], ...]
    confidence: float


class RouteBuilder:
    """Collects `anchors`, and the node crossings between them as (row of the next anchor, exit end, entry end)."""

    def __init__(
        self, segments: GeodesicSegments, graph: EdgeGraph, reverse_graph: EdgeGraph, anchors: np.ndarray
    ) -> None:
        self._segments, self._graph, self._reverse_graph = segments, graph, reverse_graph
        self._anchors, self._added_anchors = anchors, list[tuple[int, int, float, bool, float]]()
        self.crossings: list[tuple[int, int, int]] = []
        # By the row of an anchor: the prior probability of the route to it, among the routes that the map allows.
        self.route_confidence: dict[int, float] = {}

    def get_anchors(self) -> np.ndarray:
        """Return the matched anchors and the far ends of the extensions, sorted by row."""
        added_anchors = np.sort(np.array(self._added_anchors, ANCHOR_DTYPE), order="row")
        return np.insert(self._anchors, np.searchsorted(self._anchors["row"], added_anchors["row"]), added_anchors)

    def connect_ends(self, row: int, exit_end: int, entry_end: int) -> None:
        """Add the shortest route from `exit_end` to `entry_end`, which the train took before the anchor at `row`."""
        if entry_end in self._graph.get_successors(exit_end):
            self.crossings.append((row, exit_end, entry_end))
            return
        route, confidence = self._graph.find_route(exit_end, entry_end, math.inf), 1.0
        max_length_m = 2 * self._graph.edge_length_m[np.array(route[:-1], int) // 2].sum()
        for end in route:
            self.crossings.append((row, exit_end, end))
            alternatives = (other for other in self._graph.get_successors(exit_end) if other != end)
            confidence /= 1 + sum(
                bool(self._graph.find_route(other ^ 1, entry_end, max_length_m)) for other in alternatives
            )
            exit_end = end ^ 1
        self.route_confidence[row] = confidence

    def extend_route(self, trajectory: Trajectory, anchor_index: int, far_row: int) -> None:
        """Continue the route from an anchor toward the fix `far_row`, along the edges that best match the headings."""
        anchor = self._anchors[anchor_index]
        anchor_row = int(anchor["row"])
        direction = 1 if far_row > anchor_row else -1
        rows = np.arange(anchor_row, far_row + direction, direction)
        distance_m = np.abs(trajectory.odometer_m[rows] - trajectory.odometer_m[anchor_row])
        graph = self._graph if direction > 0 else self._reverse_graph
        extension = self._search_extension(graph, anchor, distance_m, np.diff(trajectory.ecef[rows], axis=0))

        edge, is_entered_at_end = divmod(extension.entry_end, 2)
        length_m = graph.edge_length_m[edge]
        last = int(np.searchsorted(distance_m, extension.entry_m + length_m, "right")) - 1
        if last < 1:
            return
        along_m = max(distance_m[last] - extension.entry_m, 0.0)
        chainage_m, far_row = length_m - along_m if is_entered_at_end else along_m, int(rows[last])
        self._added_anchors.append((far_row, edge, chainage_m, direction > 0, anchor["confidence"]))
        self.route_confidence[max(far_row, anchor_row)] = extension.confidence
        if direction > 0:
            self.crossings += [(far_row, *crossing) for crossing in extension.crossings]
        else:
            self.crossings += [(anchor_row, *crossing[::-1]) for crossing in extension.crossings[::-1]]
            self._anchors["is_connected"][anchor_index] = True

    def _search_extension(
        self, graph: EdgeGraph, anchor: np.void, distance_m: FloatArray, displacement_m: FloatArray
    ) -> _Extension:
        """Run a best-first search from `anchor`. A step of the fixes costs its length times 1 - cos(heading error)."""
        headings = displacement_m / np.maximum(compute_lengths(displacement_m), 1e-9)[:, None]
        step_m, midpoint_m = np.diff(distance_m), (distance_m[1:] + distance_m[:-1]) / 2
        queue: list[_Extension] = []

        def push_edge(cost: float, entry_end: int, entry_m: float, crossings: tuple, confidence: float) -> None:
            edge, is_entered_at_end = divmod(entry_end, 2)
            length_m = graph.edge_length_m[edge]
            steps = slice(*np.searchsorted(midpoint_m, [entry_m, entry_m + length_m]))
            along_m = midpoint_m[steps] - entry_m
            segment_index = self._segments.find_segments(edge, length_m - along_m if is_entered_at_end else along_m)
            cosine = np.sum(self._segments.frames[segment_index, FORWARD] * headings[steps], axis=1)
            cost += float(step_m[steps] @ (1 + cosine if is_entered_at_end else 1 - cosine))
            remaining_m = max(distance_m[-1] - entry_m - length_m, 0.0)
            dead_end_cost = remaining_m * (1 - math.cos(math.radians(DEAD_END_HEADING_ERROR_DEG)))
            heapq.heappush(queue, _Extension(cost + dead_end_cost, True, entry_end, entry_m, crossings, confidence))
            if remaining_m:
                heapq.heappush(queue, _Extension(cost, False, entry_end, entry_m, crossings, confidence))

        edge, chainage_m = int(anchor["edge"]), float(anchor["chainage_m"])
        push_edge(0.0, 2 * edge, -chainage_m, (), 1.0)
        push_edge(0.0, 2 * edge + 1, chainage_m - graph.edge_length_m[edge], (), 1.0)
        expanded_ends: set[int] = set()
        while not (extension := heapq.heappop(queue)).is_complete:
            exit_end = extension.entry_end ^ 1
            if exit_end not in expanded_ends and len(expanded_ends) < MAX_ROUTE_EDGE_COUNT:
                expanded_ends.add(exit_end)
                successors, exit_m = (
                    graph.get_successors(exit_end),
                    extension.entry_m + graph.edge_length_m[exit_end // 2],
                )
                for end in successors:
                    crossings = (*extension.crossings, (exit_end, end))
                    push_edge(extension.cost, end, exit_m, crossings, extension.confidence / len(successors))
        return extension


class Waypoints:
    """A route as a sequence of points: each anchor, and both sides of each node crossing.

    A leg is a run of waypoints on one edge. `distance_m` is the distance travelled. `position_m` is signed, so that it
    decreases after a reversal, and `orientation` is its derivative with respect to chainage.
    """

    def __init__(self, graph: EdgeGraph, anchors: np.ndarray, crossings: list[tuple[int, int, int]]) -> None:
        table = np.array(crossings, int).reshape(-1, 3)
        table = table[np.argsort(table[:, 0], kind="stable")]
        ends, positions = table[:, 1:].ravel(), np.repeat(np.searchsorted(anchors["row"], table[:, 0]), 2)
        self.end: IntArray = np.insert(np.full(len(anchors), -1), positions, ends)
        self.anchor_waypoints = np.flatnonzero(self.end < 0)
        self.edge: IntArray = np.insert(anchors["edge"], positions, ends // 2)
        end_chainage_m = ends % 2 * graph.edge_length_m[ends // 2]
        self.chainage_m: FloatArray = np.insert(anchors["chainage_m"], positions, end_chainage_m)
        self.is_break = np.insert(~anchors["is_connected"], positions, False)
        is_entry = np.insert(np.zeros(len(anchors), bool), positions, np.arange(len(ends)) % 2 == 1)
        is_leg_start = self.is_break | is_entry
        self.leg, self.leg_start = np.cumsum(is_leg_start) - 1, np.flatnonzero(is_leg_start)

        change_m = np.diff(self.chainage_m, prepend=0.0) * ~is_leg_start
        self.direction = np.sign(np.append(change_m[1:], 0.0))  # of the chainage, toward the next waypoint
        self.distance_m = np.cumsum(np.abs(change_m) + self.is_break)  # the gap at a break keeps the search unambiguous
        is_flipped = is_entry & (self.end % 2 == np.roll(self.end, 1) % 2)
        self.orientation = 1.0 - 2 * (np.cumsum(is_flipped) % 2)
        self.position_m = np.cumsum(change_m * self.orientation)

    def get_leg_ends(self) -> IntArray:
        """Return the entry end and the exit end of each leg, with -1 where the route is broken."""
        return np.column_stack([self.end[self.leg_start], self.end[np.roll(self.leg_start, -1) - 1]])
