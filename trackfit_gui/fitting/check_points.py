"""Check points: surveyed pins that are predicted and tested, but that neither constrain nor divide the map."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.fitting.topology.graph import Incidence, Node, NodeKind, TrackGraph
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.polyline import subdivide_intervals
from trackfit_gui.model import Pin, TrackFitError

MAX_DISTANCE_M = 30.0  # a check point that is farther from every track is an input error
SAMPLES_PER_SEGMENT = 20  # a spacing of about 1 m, so that the nearest sample is on the nearest track


def attach_check_points(graph: TrackGraph, check_points: Sequence[Pin]) -> TrackGraph:
    """Return `graph` with a node for each of `check_points` on its nearest alignment. Those nodes end no section."""
    if not check_points:
        return graph
    samples = [
        np.column_stack(
            [subdivide_intervals(values, np.full(len(line) - 1, SAMPLES_PER_SEGMENT)) for values in columns]
        )
        for index, line in enumerate(alignment.line for alignment in graph.alignments)
        for columns in [(*to_ecef(lat=line.lat, lon=line.lon).T, line.chainage_m, np.full(len(line), index))]
    ]
    table = np.concatenate(samples)
    points = to_ecef(lat=[pin.lat for pin in check_points], lon=[pin.lon for pin in check_points])
    nodes = []
    for pin, distance_m, row in zip(check_points, *KDTree(table[:, :3]).query(points), strict=True):
        if distance_m > MAX_DISTANCE_M:
            raise TrackFitError(
                f"Check point {pin.name} is {distance_m:.0f} m from the nearest mapped track; "
                f"the limit is {MAX_DISTANCE_M:g} m"
            )
        incidence = Incidence(alignment_index=int(table[row, 4]), chainage_m=float(table[row, 3]))
        nodes.append(Node(kind=NodeKind.POINT, incidences=(incidence,), pin=pin))
    return replace(graph, nodes=(*graph.nodes, *nodes))
