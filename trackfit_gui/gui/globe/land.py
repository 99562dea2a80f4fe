"""Natural Earth land polygons, and their clipping to the globe's viewport."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from pyqtgraph import functions
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.gui.globe.camera import Camera

ATTRIBUTION = "Made with Natural Earth"
COARSE_SCALE, FINE_SCALE = "110m", "50m"
# Edges are subdivided to this length, so an edge with both ends outside the clip circle cannot cross the viewport.
MAX_EDGE_LENGTH_DEG = {COARSE_SCALE: 1.0, FINE_SCALE: 0.25}
ARC_STEP_RAD = 0.04  # chords of this angle approximate the horizon to 0.1 pixel


@dataclass(frozen=True, kw_only=True, eq=False)
class LandPolygons:
    """The rings of all land polygons at one scale."""

    points: FloatArray  # concatenated closed rings, as unit vectors
    ring_starts: IntArray  # the index of each ring's first point
    is_coastline: BoolArray  # per point, for its edge to the next: false on a cut and at the end of a ring
    max_edge_length_rad: float

    def clip_to_viewport(self, camera: Camera) -> tuple[QPainterPath, FloatArray]:
        """Return the land as a path for odd-even filling, and the coastline's `endpoints` for `draw_segments`.

        Points on the far side, or outside a clip circle around the viewport of `camera`, are moved onto that circle.
        """
        x, y, z = camera.axes @ self.points.T
        clip_radius = min(1.0, camera.half_diagonal + self.max_edge_length_rad)
        is_inside = (z > 0) & (x * x + y * y < clip_radius * clip_radius)
        angle_rad = np.arctan2(y, x)
        sweep_rad = np.radians(wrap_degrees(np.degrees(np.diff(angle_rad, prepend=0.0))))
        sweep_rad[self.ring_starts] = 0.0

        ring_sizes = np.diff(self.ring_starts, append=len(x))
        winds_around_centre = np.abs(np.add.reduceat(sweep_rad, self.ring_starts)) > np.pi
        is_ring_visible = np.logical_or.reduceat(is_inside, self.ring_starts) | winds_around_centre
        arc_step_counts = np.abs(np.diff(np.floor(np.cumsum(sweep_rad) / ARC_STEP_RAD), prepend=0.0)).astype(np.intp)
        is_required = is_inside | np.roll(is_inside, 1) | np.roll(is_inside, -1)
        is_required[self.ring_starts] = is_required[self.ring_starts - 1] = True
        repeat_counts = np.where(is_inside, 1, np.maximum(arc_step_counts, is_required))
        repeat_counts *= np.repeat(is_ring_visible, ring_sizes)
        indices = np.repeat(np.arange(len(x)), repeat_counts)
        remaining_counts = np.cumsum(repeat_counts)[indices] - 1 - np.arange(len(indices))
        arc_angle_rad = angle_rad[indices] - sweep_rad[indices] * remaining_counts / repeat_counts[indices]
        is_unclipped = is_inside[indices]
        columns, rows = camera.transform.to_px(
            np.where(is_unclipped, x[indices], clip_radius * np.cos(arc_angle_rad)),
            np.where(is_unclipped, y[indices], clip_radius * np.sin(arc_angle_rad)),
        )
        connects_to_next = np.diff(np.searchsorted(self.ring_starts, indices, side="right"), append=-1) == 0
        path = functions.arrayToQPath(columns, rows, connect=connects_to_next, finiteCheck=False)

        # A ring that encloses the camera's antipode projects with its fill inverted, and has an area above 2π.
        ring_areas = np.add.reduceat(sweep_rad * (1 - z), self.ring_starts)
        if np.count_nonzero(np.abs(ring_areas) > 2 * np.pi) % 2:
            clip_radius_px = clip_radius * camera.radius_px
            path.addEllipse(QPointF(camera.width / 2, camera.height / 2), clip_radius_px, clip_radius_px)
        starts = np.flatnonzero(is_unclipped[:-1] & is_unclipped[1:] & self.is_coastline[indices[:-1]])
        return path, np.array([columns[starts], rows[starts], columns[starts + 1], rows[starts + 1]])


@cache
def load_polygons(scale: str) -> LandPolygons:
    """Load the bundled land polygons at `scale`, which is `COARSE_SCALE` or `FINE_SCALE`."""
    rings: list[FloatArray] = []

    def collect_rings(member: dict[str, Any]) -> None:
        """Append the rings of a GeoJSON geometry. A Python hook lets other threads acquire the GIL during parsing."""
        if "coordinates" in member:
            polygons = [member["coordinates"]] if member["type"] == "Polygon" else member["coordinates"]
            rings.extend(np.array(ring) for polygon in polygons for ring in polygon)

    json.loads((files("trackfit_resources") / f"ne_{scale}_land.geojson").read_bytes(), object_hook=collect_rings)
    vertices, ring_ends = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    edges = np.diff(vertices, axis=0, append=vertices[-1:])
    subdivision_counts = np.maximum(np.ceil(np.hypot(*edges.T) / MAX_EDGE_LENGTH_DEG[scale]), 1).astype(np.intp)
    subdivision_counts[ring_ends - 1] = 1
    edge_starts = np.cumsum(subdivision_counts) - subdivision_counts
    edge_indices = np.repeat(np.arange(len(vertices)), subdivision_counts)
    fractions = (np.arange(len(edge_indices)) - edge_starts[edge_indices]) / subdivision_counts[edge_indices]
    lon, lat = (vertices[edge_indices] + edges[edge_indices] * fractions[:, None]).T
    is_on_cut = (np.abs(lon) > 179.999) | (lat < -89.9)  # the polygons are cut at the antimeridian and the South Pole
    is_coastline = ~(is_on_cut & np.roll(is_on_cut, -1))
    is_coastline[edge_starts[ring_ends - 1]] = False
    return LandPolygons(
        points=sphere.from_lat_lon(lat=lat, lon=lon),
        ring_starts=edge_starts[np.r_[0, ring_ends[:-1]]],
        is_coastline=is_coastline,
        max_edge_length_rad=float(np.radians(MAX_EDGE_LENGTH_DEG[scale])),
    )
