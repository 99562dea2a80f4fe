"""Reader for the lines, arcs, polylines and splines of a DXF file. A layer's connected entities are an alignment."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
lazy import ezdxf
lazy from scipy.spatial import KDTree

from trackfit_gui.formats.designs.planar import MAX_GAP_M, SAGITTA_M, PlanarAlignment, PlanarDesign
from trackfit_gui.formats.source import Source
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.element_chain import ElementChain
from trackfit_gui.geometry.gradient_chain import GradientChain

MIN_ALIGNMENT_LENGTH = 20.0  # in drawing units; a shorter line is a tick or a symbol
_SIGNATURE = re.compile(r"\s*(?:999\n.*\n\s*)*0\s*\nSECTION\s|AutoCAD Binary DXF")
_GRID_NOTE = re.compile(r"eastings and northings in: .*?(\+proj=.*|EPSG:\d+)")


def recognises(source: Source) -> bool:
    return bool(_SIGNATURE.match(source.head_text))


@contextmanager
def open_modelspace(source: Source) -> Iterator[Any]:
    """Yield the model space of `source`. Within the context, convert the errors of ezdxf to `TrackFitError`."""
    try:
        document = ezdxf.readfile(source.path)
        try:
            yield document.modelspace()
        finally:
            # Each entity is in a reference cycle, and the window does not collect old cycles.
            for entity in document.modelspace():
                entity.destroy()
    except (ezdxf.DXFError, OSError, StopIteration, ValueError, ArithmeticError) as error:
        raise source.make_error(f"The drawing is corrupt ({error}).") from error


def find_stated_crs(modelspace: Any) -> str | None:
    """Return the CRS in the note that TrackFit's export adds to `modelspace`, or None."""
    notes = (_GRID_NOTE.match(text.dxf.text) for text in modelspace.query("TEXT[layer=='NOTES']"))
    return next((match[1] for match in notes if match), None)


def read_planar_design(source: Source) -> PlanarDesign:
    with open_modelspace(source) as modelspace:
        paths_by_layer = defaultdict(list)
        for entity in modelspace.query("LINE ARC LWPOLYLINE POLYLINE SPLINE"):
            source.progress.check_cancelled()
            if len(rows := _convert_entity(entity)) > 1:
                paths_by_layer[entity.dxf.layer].append(rows)
        crs = find_stated_crs(modelspace)
    if crs and "ELEMENTS" in paths_by_layer:  # TrackFit's export also has each track as a coarse polyline
        paths_by_layer.pop("SECTIONS", None)
    alignments = (
        _create_alignment(layer, rows) for layer, paths in paths_by_layer.items() for rows in _join_paths(paths)
    )
    return PlanarDesign(
        alignments=[alignment for alignment in alignments if alignment.horizontal.knot_m[-1] >= MIN_ALIGNMENT_LENGTH],
        crs=crs,
    )


def _convert_entity(entity: Any) -> FloatArray:
    """Return rows of world x, y and z, and the counterclockwise turn of the following segment in radians."""
    match entity.dxftype():
        case "LINE":
            return np.array([(*entity.dxf.start, 0), (*entity.dxf.end, 0)])
        case "SPLINE":
            return np.array([(*point, 0) for point in entity.flattening(SAGITTA_M)])
        case "ARC":
            turn_rad = math.radians((entity.dxf.end_angle - entity.dxf.start_angle) % 360)
            turn_rad *= math.copysign(1, entity.dxf.extrusion.z)
            return np.array([(*entity.start_point, turn_rad), (*entity.end_point, 0)])
        case "LWPOLYLINE":
            points, bulges = entity.vertices_in_wcs(), [bulge for (bulge,) in entity.get_points("b")]
        case _ if entity.is_2d_polyline or entity.is_3d_polyline:
            points, bulges = entity.points_in_wcs(), [vertex.dxf.bulge for vertex in entity.vertices]
        case _:
            return np.empty((0, 4))
    side = math.copysign(4, entity.dxf.extrusion.z)
    rows = [(*point, side * math.atan(bulge)) for point, bulge in zip(points, bulges, strict=True)]
    return np.array(rows + rows[: entity.is_closed])


def _join_paths(paths: list[FloatArray]) -> Iterator[FloatArray]:
    """Yield the concatenations of `paths`, which are joined where exactly two of their ends meet.

    Path i has the ends 2i and 2i + 1.
    """
    end_xy = np.concatenate([rows[[0, -1], :2] for rows in paths])
    distance, neighbour = KDTree(end_xy).query(end_xy, 3, distance_upper_bound=MAX_GAP_M)
    is_joint = np.isfinite(distance).sum(axis=1) == 2
    other_end = {end: int(neighbour[end, :2].sum()) - end for end in np.flatnonzero(is_joint).tolist()}
    unvisited = set(range(len(paths)))
    for first_end in np.argsort(is_joint, kind="stable").tolist():  # a closed loop starts at any joint
        parts, end = [], first_end
        while end // 2 in unvisited:
            unvisited.remove(end // 2)
            rows = paths[end // 2]
            parts.append(np.column_stack([rows[::-1, :3], -np.roll(rows[::-1, 3], -1)]) if end % 2 else rows)
            end = other_end.get(end ^ 1, end)
        if parts:
            yield np.vstack([*(rows[:-1] for rows in parts), parts[-1][-1:]])


def _create_alignment(name: str, rows: FloatArray) -> PlanarAlignment:
    point = rows[:, 0] + 1j * rows[:, 1]
    is_distinct = np.diff(point, append=np.inf) != 0
    point, (height, turn_rad) = point[is_distinct], rows[is_distinct, 2:].T
    horizontal = ElementChain.from_chords(point[:-1], np.diff(point), turn_rad[:-1])
    # An entity that was drawn in plan has a height of 0.
    profiles = [np.column_stack([horizontal.knot_m, height, np.zeros(len(height))])] if height.all() else []
    return PlanarAlignment(name=name, horizontal=horizontal, vertical=GradientChain.from_intersections(profiles))
