"""The globe's meridians and parallels, and their labels."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step, format_graticule_label, use_small_font
from trackfit_gui.gui.drawing.polylines import create_pen, draw_polyline
from trackfit_gui.gui.globe.camera import Camera
from trackfit_gui.gui.theme import apply_opacity, get_colours

MAX_SPACING_PX = 260
LINE_POINT_COUNT = 121  # per meridian or parallel


class _Ticks(NamedTuple):
    angles_deg: FloatArray
    step_deg: float


def draw_graticule(painter: QPainter, camera: Camera, *, show_labels: bool) -> None:
    """Draw the meridians and parallels in the viewport of `camera`."""
    lat, lon = map(float, sphere.to_lat_lon(camera.axes[2]))
    radius_deg = math.degrees(math.asin(min(camera.half_diagonal, 1.0)))
    south, north = max(lat - radius_deg, -90.0), min(lat + radius_deg, 90.0)
    cos_lat, half_lon_range_deg = math.cos(math.radians(lat)), 180.0
    if abs(lat) + radius_deg < 90:
        half_lon_range_deg = math.degrees(math.asin(min(1.0, math.sin(math.radians(radius_deg)) / cos_lat)))
    max_step_deg = math.degrees(MAX_SPACING_PX / camera.radius_px)
    lats, lat_step_deg = _compute_ticks(south, north, max_step_deg)
    lons, lon_step_deg = _compute_ticks(lon - half_lon_range_deg, lon + half_lon_range_deg, max_step_deg / cos_lat)
    lats, lons = lats[np.abs(lats) < 90], lons[lons < lon + 180]

    fractions = np.append(np.linspace(0, 1, LINE_POINT_COUNT), np.nan)  # the NaN separates consecutive lines
    parallels = np.broadcast_arrays(lats[:, None], lon + half_lon_range_deg * (2 * fractions - 1))
    meridians = np.broadcast_arrays(south + (north - south) * fractions, lons[:, None])
    lines = [sphere.from_lat_lon(lat=grid[0], lon=grid[1]).reshape(-1, 3) for grid in (parallels, meridians)]
    painter.setPen(create_pen(apply_opacity(get_colours().muted, 0.22), 1 / painter.device().devicePixelRatioF()))
    draw_polyline(painter, camera.transform, *camera.to_image_plane(np.concatenate(lines)))
    if show_labels and len(lats) and len(lons):
        anchor = _select_label_anchor(camera, lats, lons, half_lon_range_deg)
        _draw_labels(painter, camera, _Ticks(lats, lat_step_deg), _Ticks(lons, lon_step_deg), *anchor)


def _compute_ticks(min_deg: float, max_deg: float, max_step_deg: float) -> _Ticks:
    """Return the multiples of a round step from `min_deg` to `max_deg`."""
    step_deg = 30.0 if max_step_deg >= 22 else min(floor_to_tick_step(max_step_deg), 10.0)
    while (max_deg - min_deg) / step_deg > 40:  # meridians converge near a pole
        step_deg = 30.0 if step_deg >= 10 else min(floor_to_tick_step(2.6 * step_deg), 10.0)
    multiples = np.arange(math.ceil(min_deg / step_deg), math.floor(max_deg / step_deg) + 1, dtype=np.float64)
    return _Ticks(multiples * step_deg, step_deg)


def _select_label_anchor(
    camera: Camera, lats: FloatArray, lons: FloatArray, half_lon_range_deg: float
) -> tuple[float, float]:
    """Return the latitude of the meridians' labels and the longitude of the parallels' labels, in degrees."""
    if half_lon_range_deg < 0.3:  # the lines are almost straight, so the labels can align with the viewport's edges
        edge_points = [camera.from_px(*pixel) for pixel in ((camera.width / 2, 0), (0, camera.height / 2))]
        (top_lat, _), (_, left_lon) = sphere.to_lat_lon(np.array(edge_points))
        return top_lat, left_lon
    # Use the graticule lines nearest to the bottom left corner, if that corner is on the sphere.
    corner = camera.from_px(0.2 * camera.width, 0.75 * camera.height) if camera.half_diagonal < 0.8 else None
    lat, lon = map(float, sphere.to_lat_lon(camera.axes[2] if corner is None else corner))
    if corner is None:
        lat = min(max(lat - math.copysign(20, lat), -60.0), 60.0)
    return lats[np.abs(lats - lat).argmin()], lons[np.cos(np.radians(lons - lon)).argmax()]


def _draw_labels(
    painter: QPainter, camera: Camera, parallels: _Ticks, meridians: _Ticks, anchor_lat: float, anchor_lon: float
) -> None:
    """Label `parallels` along the longitude `anchor_lon`, and `meridians` along the latitude `anchor_lat`."""
    with use_small_font(painter):
        line_height_px = painter.fontMetrics().ascent() + 2.0
        labels = [
            (lat, anchor_lon, format_graticule_label(lat, parallels.step_deg, "NS"), -4.0)
            for lat in parallels.angles_deg
        ]
        labels += [
            (anchor_lat, lon, format_graticule_label(lon, meridians.step_deg, "EW"), line_height_px)
            for lon in meridians.angles_deg
        ]
        for lat, lon, text, row_offset_px in labels:
            x, y, z = camera.axes @ sphere.from_lat_lon(lat=lat, lon=lon)
            column, row = camera.transform.to_px(x, y)
            # A parallel's label must not overlap the meridians' labels or the scale bar.
            if z > 0.5 and (row_offset_px > 0 or 32 < row < camera.height - 26):
                painter.drawText(QPointF(float(column) + 4, float(row) + row_offset_px), text)
