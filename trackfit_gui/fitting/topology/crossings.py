"""Diamond crossings: points where two alignments intersect at the same level."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.topology.curves import Curve, find_overlapping_bounds
from trackfit_gui.fitting.topology.edits import EditLines, to_lat_lon_pairs
from trackfit_gui.fitting.topology.graph import Incidence, MatchedFixes, Node, NodeKind, TrackGraph
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import FixStatus, Survey
from trackfit_gui.model.topology import TopologyAlternative, TopologyAmbiguity, TopologyEdit, TopologyEditKind

# Lines that meet at a smaller angle, about 1 in 12, merge in a switch.
MIN_CROSSING_SINE = 0.08
# That angle is also measured over this distance to each side, which the noise of the lines does not affect.
CLEARING_M = 25.0
# No crossing is this close to an end of either alignment.
MIN_END_DISTANCE_M = 15.0
# A pin or an edit within this distance refers to the crossing.
MAX_MARK_DISTANCE_M = 10.0
# Heights are compared over this distance to each side. A difference above a structure gauge is a flyover.
HEIGHT_WINDOW_M, MIN_FLYOVER_HEIGHT_M = 60.0, 4.0


def add_crossings(
    graph: TrackGraph, survey: Survey, edits: EditLines, *, only_pinned: bool
) -> tuple[TrackGraph, list[TopologyAmbiguity]]:
    """Return `graph` with a node at each level crossing of two alignments, and an ambiguity where heights are unknown.

    With `only_pinned`, only a pin of kind `crossing` makes a crossing.
    """
    nodes, ambiguities = list(graph.nodes), []
    marked = [index for index, node in enumerate(nodes) if node.pin and node.pin.kind == "crossing"]
    if len(graph.alignments) < 2 or (only_pinned and not marked):
        return graph, []
    for point, incidences in _find_intersections(graph):
        if _mark_pinned_crossing(nodes, marked, incidences) or only_pinned:
            continue
        kinds = {
            edit.kind
            for edit, line in edits.items
            if len(edit.points) == 1 and np.linalg.norm(line.points[0] - point) < MAX_MARK_DISTANCE_M
        }
        heights_m, pass_names = zip(
            *(_measure_height(graph.fixes, survey, incidence) for incidence in incidences), strict=True
        )
        difference_m = 0.0 if TopologyEditKind.ACCEPT in kinds else abs(heights_m[0] - heights_m[1])
        if TopologyEditKind.DELETE in kinds or difference_m > MIN_FLYOVER_HEIGHT_M:
            continue
        nodes.append(Node(kind=NodeKind.CROSSING, incidences=(incidences[0], replace(incidences[1], is_tangent=False))))
        if np.isnan(difference_m):
            ambiguities.append(_create_ambiguity(point, tuple(dict.fromkeys(pass_names[0] + pass_names[1]))))
    return replace(graph, nodes=tuple(nodes)), ambiguities


def _mark_pinned_crossing(nodes: list[Node], marked: list[int], incidences: tuple[Incidence, Incidence]) -> bool:
    """Make the one of the `marked` nodes that is at `incidences` a crossing. Return False if there is none."""
    for index in marked:
        own = nodes[index].incidences[0]
        for near, other in (incidences, incidences[::-1]):
            if (
                near.alignment_index == own.alignment_index
                and abs(near.chainage_m - own.chainage_m) < MAX_MARK_DISTANCE_M
            ):
                pair = (own, replace(other, is_tangent=False))
                nodes[index] = replace(nodes[index], kind=NodeKind.CROSSING, incidences=pair)
                return True
    return False


def _find_intersections(graph: TrackGraph) -> Iterator[tuple[FloatArray, tuple[Incidence, Incidence]]]:
    lines = [alignment.line for alignment in graph.alignments]
    curves = [Curve.from_polyline(to_ecef(lat=line.lat, lon=line.lon)) for line in lines]
    bounds = np.array([curve.bounds for curve in curves])
    for index, curve in enumerate(curves):
        for other_index in find_overlapping_bounds(bounds[:index], curve.bounds, 1.0).tolist():
            other = curves[other_index]
            distance_m, vertex = other.tree.query(
                curve.points, distance_upper_bound=2 * max(curve.spacing_m, other.spacing_m)
            )
            rows = np.flatnonzero(np.isfinite(distance_m))
            other_m, offset_m = other.project_points(curve.points[rows], other.chainage_m[vertex[rows]])
            is_steep = np.abs(np.diff(offset_m)) > MIN_CROSSING_SINE * curve.spacing_m
            for k in np.flatnonzero((np.diff(rows) == 1) & np.diff(offset_m > 0) & is_steep):
                fraction = offset_m[k] / (offset_m[k] - offset_m[k + 1])
                own_m = (rows[k] + fraction) * curve.spacing_m
                positions = ((other_index, other_m[k] + fraction * (other_m[k + 1] - other_m[k])), (index, own_m))
                ends_m = other.project_points(curve.interpolate_points([own_m - CLEARING_M, own_m + CLEARING_M]))[1]
                is_clear = ends_m[0] * ends_m[1] < 0 and np.abs(ends_m).min() > MIN_CROSSING_SINE * CLEARING_M
                if is_clear and all(
                    MIN_END_DISTANCE_M < at_m < curves[item].length_m - MIN_END_DISTANCE_M for item, at_m in positions
                ):
                    first, second = (
                        Incidence(alignment_index=item, chainage_m=float(at_m)) for item, at_m in positions
                    )
                    yield curve.interpolate_points(own_m), (first, second)


def _measure_height(fixes: MatchedFixes, survey: Survey, incidence: Incidence) -> tuple[float, list[str]]:
    """Return the median height of the fixes near `incidence`, or NaN, and the names of their passes."""
    is_near = (fixes.alignment_index == incidence.alignment_index) & (fixes.status == FixStatus.USED)
    rows = np.flatnonzero(is_near & (np.abs(fixes.chainage_m - incidence.chainage_m) < HEIGHT_WINDOW_M))
    passes = [survey.passes[index] for index in fixes.pass_index[rows]]
    heights_m = np.array(
        [survey_pass.height_m[index] for survey_pass, index in zip(passes, fixes.fix_index[rows], strict=True)]
    )
    heights_m = heights_m[np.isfinite(heights_m)]
    return float(np.median(heights_m)) if len(heights_m) else np.nan, [survey_pass.name for survey_pass in passes]


def _create_ambiguity(point: FloatArray, pass_names: Sequence[str]) -> TopologyAmbiguity:
    points = to_lat_lon_pairs(point[None])
    return TopologyAmbiguity(
        description="Two tracks intersect, and the logs have no heights to show whether they are at the same level.",
        lat=points[0][0],
        lon=points[0][1],
        passes=tuple(pass_names),
        alternatives=tuple(
            TopologyAlternative(description=description, edit=TopologyEdit(kind=kind, points=points))
            for description, kind in (
                ("a diamond crossing", TopologyEditKind.ACCEPT),
                ("a flyover", TopologyEditKind.DELETE),
            )
        ),
    )
