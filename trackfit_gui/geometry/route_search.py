"""Shortest routes without reversal in a graph of edges that are connected at their ends.

Edge i has the ends 2i (start) and 2i + 1 (end), so `end ^ 1` is the opposite end of the same edge.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# Bounds the time of one search. It exceeds the edge count of a long tunnel that contains a station.
MAX_ROUTE_EDGE_COUNT = 256


class EdgeGraph(NamedTuple):
    """A train that leaves by end e can enter the ends `entry_end[row_start[e] : row_start[e + 1]]`."""

    edge_length_m: FloatArray
    row_start: IntArray
    entry_end: IntArray

    @classmethod
    def from_connections(cls, edge_length_m: FloatArray, connections: IntArray) -> Self:
        """Build the graph from `connections`, which has rows of an exit end and an entry end."""
        exit_end, entry_end = connections[np.argsort(connections[:, 0], kind="stable")].T
        return cls(edge_length_m, np.searchsorted(exit_end, np.arange(2 * len(edge_length_m) + 1)), entry_end.copy())

    def get_successors(self, exit_end: int) -> list[int]:
        return self.entry_end[self.row_start[exit_end] : self.row_start[exit_end + 1]].tolist()

    def find_route(self, exit_end: int, entry_end: int, max_length_m: float) -> list[int]:
        """Return the ends that are entered on the shortest route from `exit_end` to `entry_end`, including the latter.

        The list is empty if the edges in between are longer than `max_length_m`.
        """
        (ends, parents), distance_m = np.empty((2, MAX_ROUTE_EDGE_COUNT), int), np.empty(MAX_ROUTE_EDGE_COUNT)
        count = search_routes(self, exit_end, max_length_m, ends, distance_m, parents)
        rows, route = np.flatnonzero(ends[:count] == entry_end), []
        row = rows[0] if len(rows) else -1
        while row >= 0:
            route.append(int(ends[row]))
            row = parents[row]
        return route[::-1]


@compile_kernel
def search_routes(
    graph: EdgeGraph, exit_end: int, max_length_m: float, ends: IntArray, distance_m: FloatArray, parents: IntArray
) -> int:
    """Run Dijkstra's algorithm from `exit_end`, and return the number of ends within `max_length_m`.

    Fill `ends` with them in the order of `distance_m`, and `parents` with the row of the previous end or -1. Edge
    lengths are added on exit, so the first distance found for an end is final.
    """
    count, row, exit_m = 0, -1, 0.0
    is_expanded = np.zeros(len(ends), np.bool_)
    while exit_m <= max_length_m:
        for k in range(graph.row_start[exit_end], graph.row_start[exit_end + 1]):
            is_new = count < len(ends)
            for i in range(count):
                is_new &= ends[i] != graph.entry_end[k]
            if is_new:
                ends[count], distance_m[count], parents[count] = graph.entry_end[k], exit_m, row
                count += 1
        row, exit_m = -1, math.inf
        for i in range(count):
            if not is_expanded[i] and distance_m[i] + graph.edge_length_m[ends[i] // 2] < exit_m:
                row, exit_m = i, distance_m[i] + graph.edge_length_m[ends[i] // 2]
        if row < 0:
            break
        is_expanded[row], exit_end = True, ends[row] ^ 1
    return count
