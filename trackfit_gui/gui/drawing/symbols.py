"""Symbols for the track, its vertices, the pins and the cursor, shared by the map and the globe."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.gui.drawing.label_layout import LabelLayout
from trackfit_gui.gui.drawing.polylines import create_pen, create_polygon, draw_polyline
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.model import Pin

PIN_DIAMETER_PX = 12
MIN_RING_SPACING_PX = 16  # a pin that is closer to a ring is drawn as a dot, without a label
LABEL_DISTANCE_PX = 13
MAX_LABEL_WIDTH_PX = 220
# Above this many visible pins, rings and labels would obscure the map, so pins are drawn as dots.
MAX_RINGED_PIN_COUNT = 80
MAX_DOT_COUNT = 300  # more dots would hide the line, so only the pins that end no section keep theirs
# Above this count or below this median spacing, vertex markers would obscure the line, so they are omitted.
MAX_VERTEX_COUNT, MIN_VERTEX_SPACING_PX = 400, 10.0
HIGHLIGHT_WIDTH_PX = 11.0


def draw_cursor(painter: QPainter, centre: QPointF, radius_px: float = 7.0) -> None:
    """Draw the cursor's ring around the pixel `centre`."""
    painter.setPen(create_pen(get_colours().accent, 2.0))
    painter.setBrush(apply_opacity(get_colours().accent, 0.25))
    painter.drawEllipse(centre, radius_px, radius_px)


def draw_track(painter: QPainter, transform: ViewTransform, x: FloatArray, y: FloatArray, is_stale: BoolArray) -> None:
    """Draw the polyline (`x`, `y`), in a muted colour at the points where `is_stale` is true."""
    for mask, colour in ((~is_stale, get_colours().foreground), (is_stale, get_colours().muted)):
        painter.setPen(create_pen(colour, 1.5))
        draw_polyline(painter, transform, np.where(mask, x, np.nan), y)


def draw_vertices(
    painter: QPainter,
    transform: ViewTransform,
    x: FloatArray,
    y: FloatArray,
    is_override: BoolArray | None = None,
    min_spacing_px: float = MIN_VERTEX_SPACING_PX,
) -> None:
    """Draw vertex markers at (`x`, `y`). Below `min_spacing_px`, draw only the manual edits in `is_override`."""
    columns, rows = transform.to_px(x, y)
    is_visible = transform.contains_points(x, y)
    is_override = np.zeros(len(x), bool) if is_override is None else is_override
    spacing_px = np.hypot(np.diff(columns[is_visible]), np.diff(rows[is_visible]))
    is_sparse = is_visible.sum() <= MAX_VERTEX_COUNT and (not len(spacing_px) or np.median(spacing_px) > min_spacing_px)
    painter.setPen(create_pen(get_colours().foreground))
    for mask, colour, size_px in (
        (is_visible & ~is_override & is_sparse, get_colours().canvas, 5),
        (is_visible & is_override, get_colours().accent, 8),
    ):
        painter.setBrush(QColor(colour))
        for left, top in zip(columns[mask] - size_px / 2, rows[mask] - size_px / 2, strict=True):
            painter.drawRect(QRectF(left, top, size_px, size_px))


def draw_pins(
    painter: QPainter,
    transform: ViewTransform,
    pins: Sequence[Pin],
    xy: tuple[FloatArray, FloatArray],
    selected_name: str,
    *,
    show_labels: bool,
    label_directions: Mapping[str, complex],
    layout: LabelLayout | None = None,
) -> None:
    """Draw `pins` at the plane coordinates `xy`, and highlight the pin named `selected_name`.

    `label_directions` maps each section end to the preferred direction of its label, as the unit vector x + iy. A label
    that collides there is tried in the opposite and perpendicular directions, and omitted if all four collide.
    `layout` has the obstacles that the labels avoid, and receives the pins and their labels.
    """
    theme = get_colours()
    columns, rows = transform.to_px(*xy)
    is_visible = transform.contains_points(*xy)
    is_selected = np.array([pin.name == selected_name for pin in pins], bool)
    is_surveyed = np.array([pin.surveyed for pin in pins], bool)
    pixels = columns + 1j * rows
    candidates = np.flatnonzero(is_visible if is_visible.sum() <= MAX_RINGED_PIN_COUNT else is_visible & is_selected)
    ringed_indices: list[int] = []
    for i in sorted(candidates.tolist(), key=lambda i: (not is_selected[i], not is_surveyed[i])):
        if not (np.abs(pixels[ringed_indices] - pixels[i]) < MIN_RING_SPACING_PX).any():
            ringed_indices.append(i)
    has_ring = np.isin(np.arange(len(pins)), ringed_indices)
    has_dot = is_visible & ~has_ring
    if has_dot.sum() > MAX_DOT_COUNT:
        has_dot &= [pin.name not in label_directions for pin in pins]
    discs = [(has_dot, theme.foreground, 4)]
    for mask, colour in ((has_ring & ~is_selected, theme.foreground), (has_ring & is_selected, theme.accent)):
        discs += [
            (mask, colour, PIN_DIAMETER_PX),
            (mask, theme.canvas, PIN_DIAMETER_PX - 4),
            (mask & is_surveyed, colour, 4),
        ]
    for mask, colour, diameter_px in discs:
        painter.setPen(create_pen(colour, diameter_px))
        painter.drawPoints(create_polygon(columns[mask], rows[mask]))
    layout = layout or LabelLayout(transform)
    radius_px = PIN_DIAMETER_PX / 2
    for i in ringed_indices:
        layout.reserve_rect(QRectF(columns[i] - radius_px, rows[i] - radius_px, PIN_DIAMETER_PX, PIN_DIAMETER_PX))
    for i in ringed_indices if show_labels else ():
        text = painter.fontMetrics().elidedText(pins[i].name, Qt.TextElideMode.ElideMiddle, MAX_LABEL_WIDTH_PX)
        direction = label_directions.get(pins[i].name, 1j).conjugate()
        directions = (direction * rotation for rotation in (1, -1, 1j, -1j))
        layout.place_label(painter, text, pixels[i], directions, LABEL_DISTANCE_PX)
