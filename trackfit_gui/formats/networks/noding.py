"""Derivation of nodes from the geometry of lines: ends that coincide, and ends that lie on another line."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
lazy from scipy import sparse, spatial

from trackfit_gui.formats.networks.elements import Junction, NetworkElement, compute_end_points, make_names_unique
from trackfit_gui.formats.source import Source
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.geodesic_segments import GeodesicSegments
from trackfit_gui.model import Line
lazy from trackfit_gui.geometry.spatial_index import SpatialIndex

# Covers coordinates that are rounded to six decimals. It is far below the track spacing.
SNAP_DISTANCE_M = 0.3
# The tolerance for a shared vertex. `SNAP_DISTANCE_M` would include both branches for some metres past a switch.
COINCIDENCE_DISTANCE_M = 0.002
# The number of lines that can pass through one node.
MAX_THROUGH_LINE_COUNT = 8


def split_elements_at_nodes(
    source: Source, elements: Sequence[NetworkElement], junctions: Sequence[Junction]
) -> tuple[list[NetworkElement], IntArray]:
    """Split `elements` at `junctions` and where another one ends on them. Return the parts and their ends' nodes."""
    if not (lines := [element for element in elements if element.line.length_m > SNAP_DISTANCE_M]):
        raise source.make_error(f"No line is longer than {SNAP_DISTANCE_M:g} m.")
    if len(lines) < len(elements):
        source.add_warning(f"Lines skipped as shorter than {SNAP_DISTANCE_M:g} m: {len(elements) - len(lines):,}.")
    split_chainages_m = _find_split_chainages(source, lines, junctions)
    parts = [
        replace(element, line=line, attributes={} if element_index in split_chainages_m else element.attributes)
        for element_index, element in enumerate(lines)
        for line in _split_line(element.line, split_chainages_m.get(element_index, []))
    ]
    names = make_names_unique(part.name for part in parts)
    parts = [replace(part, name=name) for part, name in zip(parts, names, strict=True)]
    return parts, _cluster_points(compute_end_points(parts))


def label_components(vertex_count: int, pairs: IntArray) -> IntArray:
    """Return the index of the connected component of each vertex, in the graph with the edges `pairs`."""
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(vertex_count, vertex_count))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _cluster_points(points: FloatArray) -> IntArray:
    """Link each of `points` to its nearest neighbours within `SNAP_DISTANCE_M`, and return the cluster indices."""
    distinct_points, inverse = np.unique(points, axis=0, return_inverse=True)
    tree = spatial.KDTree(distinct_points)
    neighbours = tree.query(distinct_points, 2 * MAX_THROUGH_LINE_COUNT, distance_upper_bound=SNAP_DISTANCE_M)[1]
    is_found = neighbours < len(distinct_points)
    labels = label_components(len(distinct_points), np.column_stack([is_found.nonzero()[0], neighbours[is_found]]))
    return labels[inverse]


def _find_split_chainages(
    source: Source, elements: Sequence[NetworkElement], junctions: Sequence[Junction]
) -> dict[int, list[float]]:
    """Return the chainages of the interior nodes, by element index. An unconnected end snaps to the nearest line."""
    end_points = compute_end_points(elements)
    node_index = _cluster_points(end_points)
    is_unconnected = np.append(np.bincount(node_index)[node_index] == 1, np.zeros(len(junctions), bool))
    junction_points = to_ecef(lat=[point.lat for point in junctions], lon=[point.lon for point in junctions])
    check_cancelled = source.progress.check_cancelled
    segments = GeodesicSegments.from_lines(
        [(element.line.lat, element.line.lon) for element in elements], check_cancelled
    )
    spatial_index = SpatialIndex(segments, (), check_cancelled)
    projections = spatial_index.find_nearest(
        np.vstack([end_points, junction_points]), max_distance_m=SNAP_DISTANCE_M, max_count=MAX_THROUGH_LINE_COUNT
    )
    line_index, chainage_m = spatial_index.get_line_index(projections), spatial_index.get_chainage(projections)
    length_m = np.array([element.line.length_m for element in elements])[line_index]
    rows = np.flatnonzero(np.minimum(chainage_m, length_m - chainage_m) > SNAP_DISTANCE_M)
    rows = rows[np.lexsort((np.abs(projections.offset_m[rows]), projections.point_index[rows]))]
    point_index = projections.point_index[rows]
    is_snapped = is_unconnected[point_index] & (np.diff(point_index, prepend=-1) > 0)
    chainages_m = defaultdict(list)
    for row in rows[is_snapped | (np.abs(projections.offset_m[rows]) <= COINCIDENCE_DISTANCE_M)]:
        chainages_m[int(line_index[row])].append(chainage_m[row])
    return chainages_m


def _split_line(line: Line, chainages_m: list[float]) -> list[Line]:
    if not chainages_m:
        return [line]
    bounds_m = np.array([0.0, *sorted(chainages_m), line.length_m])
    bounds_m = bounds_m[np.diff(bounds_m, prepend=-np.inf) > SNAP_DISTANCE_M]
    parts = []
    for start_m, end_m in pairwise(bounds_m):
        start, stop = np.searchsorted(
            line.chainage_m, [start_m + COINCIDENCE_DISTANCE_M, end_m - COINCIDENCE_DISTANCE_M]
        )
        chainage_m = np.concatenate([[start_m], line.chainage_m[start:stop], [end_m]])
        lat, lon, _ = line.interpolate_positions(chainage_m)
        parts.append(Line(lat=lat, lon=lon, sigma_m=np.interp(chainage_m, line.chainage_m, line.sigma_m)))
    return parts
