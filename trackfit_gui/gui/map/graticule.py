"""The map's grid lines, or its meridians and parallels, labelled along the top and left edges."""

import math

import numpy as np
from PySide6.QtGui import QPainter

from trackfit_gui.gui.drawing.label_layout import LabelLayout
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step, format_graticule_label
from trackfit_gui.gui.drawing.polylines import create_polygon
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.grid_lines import GridLine, compute_grid_lines
from trackfit_gui.gui.map.mercator import WORLD_WIDTH, Mercator, compute_metres_per_unit, to_lat_lon
from trackfit_gui.gui.theme import apply_opacity, get_colours
lazy from trackfit_gui.formats.crs import Transformation

MAX_SPACING_PX = 380
LINE_OPACITY = 0.14


def compute_graticule(transform: ViewTransform, grid: Transformation | None) -> list[GridLine]:
    """Return the lines of `grid` in the viewport of `transform`, or else the meridians and parallels."""
    lines = compute_grid_lines(transform, grid, MAX_SPACING_PX) if grid else []
    return lines or _compute_meridians_and_parallels(transform)


def draw_graticule_lines(painter: QPainter, lines: list[GridLine]) -> None:
    painter.setPen(apply_opacity(get_colours().muted, LINE_OPACITY))
    for line in lines:
        painter.drawPolyline(create_polygon(line.columns, line.rows))


def draw_graticule_labels(painter: QPainter, lines: list[GridLine], layout: LabelLayout) -> None:
    for line in lines:
        anchor, direction = (line.edge_px + 1j, 1 + 1j) if line.is_vertical else (1j * line.edge_px, 1 - 1j)
        layout.place_label(painter, line.label, anchor, [direction], 0, get_colours().muted)


def _compute_meridians_and_parallels(transform: ViewTransform) -> list[GridLine]:
    (left, top), (right, bottom) = transform.from_px(0, 0), transform.from_px(transform.width, transform.height)
    max_step_deg = min(MAX_SPACING_PX / transform.x_scale * 360 / WORLD_WIDTH, 90.0)
    lines = []
    for lon, text in _compute_ticks(left * 360 / WORLD_WIDTH, right * 360 / WORLD_WIDTH, max_step_deg, "EW"):
        column = round(float(transform.to_px(lon * WORLD_WIDTH / 360, 0.0)[0])) + 0.5
        lines.append(GridLine(text, np.full(2, column), np.array([0.0, transform.height]), True, column))
    south, north = to_lat_lon(0, bottom)[0], to_lat_lon(0, top)[0]
    for lat, text in _compute_ticks(south, north, max_step_deg * compute_metres_per_unit(transform.centre_y), "NS"):
        row = round(float(transform.to_px(*Mercator().to_xy(lat=lat, lon=0.0))[1])) + 0.5
        lines.append(GridLine(text, np.array([0.0, transform.width]), np.full(2, row), False, row))
    return lines


def _compute_ticks(min_deg: float, max_deg: float, max_step_deg: float, hemispheres: str) -> list[tuple[float, str]]:
    """Return the angle and the label of each graticule line from `min_deg` to `max_deg`."""
    step_deg = floor_to_tick_step(max(max_step_deg, (max_deg - min_deg) / 20))
    angles_deg = np.arange(math.ceil(min_deg / step_deg), math.floor(max_deg / step_deg) + 1) * step_deg
    return [(angle_deg, format_graticule_label(angle_deg, step_deg, hemispheres)) for angle_deg in angles_deg]
