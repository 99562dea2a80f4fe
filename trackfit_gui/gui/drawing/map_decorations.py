"""View decorations: the scale bar, the north arrow, footnotes, callouts and graticule labels."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.theme import apply_opacity, get_colours

MAX_SCALE_BAR_PX = 150


def floor_to_tick_step(value: float) -> float:
    """Return the largest number of the form 1, 2 or 5 times a power of ten that does not exceed `value`."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * next((mantissa for mantissa in (5, 2) if mantissa * power <= value), 1)


def compute_label_rect(painter: QPainter, column: float, row: float, text: str) -> QRectF:
    """Return the padded rectangle of the single-line `text`, with its left edge centred on (`column`, `row`)."""
    metrics = painter.fontMetrics()
    return QRectF(column, row - metrics.height() / 2, metrics.horizontalAdvance(text) + 8, metrics.height())


def draw_label(painter: QPainter, rect: QRectF, text: str, colour: str = "") -> None:
    """Draw `text` centred in `rect`, on a translucent fill that keeps it legible over any background."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(apply_opacity(get_colours().canvas, 0.8))
    painter.drawRoundedRect(rect, 3, 3)
    painter.setPen(QColor(colour or get_colours().foreground))
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextSingleLine, text)


@contextmanager
def use_small_font(painter: QPainter) -> Iterator[None]:
    """Set a small font and a muted pen on `painter` for the duration of the context."""
    painter.save()
    font = painter.font()
    font.setPointSizeF(font.pointSizeF() * 0.85)
    painter.setFont(font)
    painter.setPen(QColor(get_colours().muted))
    yield
    painter.restore()


def format_graticule_label(angle_deg: float, step_deg: float, hemispheres: str) -> str:
    """Format `angle_deg` with the decimals that the line spacing `step_deg` requires.

    `hemispheres` is "NS" or "EW". 0° and 180° have no hemisphere suffix.
    """
    wrapped_deg, decimal_count = float(wrap_degrees(angle_deg)), max(0, -math.floor(math.log10(step_deg)))
    suffix = f" {hemispheres[int(wrapped_deg < 0)]}" if round(wrapped_deg, decimal_count) % 180 else ""
    return f"{abs(wrapped_deg):.{decimal_count}f}°{suffix}"


def list_reserved_rects(transform: ViewTransform) -> list[QRectF]:
    """Return the areas of the scale bar and the north arrow, which labels must avoid."""
    return [QRectF(0, transform.height - 26, MAX_SCALE_BAR_PX + 80, 26), QRectF(transform.width - 36, 20, 36, 46)]


def draw_scale_bar(painter: QPainter, transform: ViewTransform, metres_per_px: float) -> None:
    """Draw a scale bar of at most `MAX_SCALE_BAR_PX` in the bottom left corner."""
    length_m = floor_to_tick_step(MAX_SCALE_BAR_PX * metres_per_px)
    unit, unit_m = ("km", 1000) if length_m >= 1000 else ("m", 1) if length_m >= 1 else ("mm", 0.001)
    text = f"{length_m / unit_m:g} {unit}"
    left, right, row = 14, 14 + length_m / metres_per_px, transform.height - 12
    draw_label(painter, compute_label_rect(painter, right + 4, row - 3, text), text)
    bar = QPolygonF([QPointF(left, row - 6), QPointF(left, row), QPointF(right, row), QPointF(right, row - 6)])
    for colour, width_px in ((get_colours().canvas, 4.0), (get_colours().foreground, 1.5)):
        painter.setPen(create_pen(colour, width_px))
        painter.drawPolyline(bar)


def draw_north_arrow(painter: QPainter, transform: ViewTransform) -> None:
    """Draw a north arrow in the top right corner."""
    tip = QPointF(transform.width - 22, 26)
    label_left = tip.x() - 4 - painter.fontMetrics().horizontalAdvance("N") / 2
    draw_label(painter, compute_label_rect(painter, label_left, tip.y() + 28, "N"), "N")
    painter.setPen(create_pen(get_colours().canvas))
    painter.setBrush(QColor(get_colours().foreground))
    painter.drawPolygon([tip, tip + QPointF(7, 20), tip + QPointF(0, 15), tip + QPointF(-7, 20)])


def draw_footnotes(painter: QPainter, transform: ViewTransform, *footnotes: str) -> None:
    """Draw the non-empty `footnotes` in the bottom right corner, stacked upward."""
    for index, footnote in enumerate(filter(None, footnotes)):
        text = painter.fontMetrics().elidedText(footnote, Qt.TextElideMode.ElideRight, transform.width - 16)
        rect = compute_label_rect(painter, 0, transform.height - 14, text)
        rect.moveRight(transform.width - 4)
        overlaps_scale_bar = rect.left() < MAX_SCALE_BAR_PX + 80
        draw_label(painter, rect.translated(0, -(index + overlaps_scale_bar) * (rect.height() + 4)), text)


def draw_callout(painter: QPainter, anchor: QPointF, text: str) -> None:
    """Draw `text` to the right of the pixel `anchor`, or to its left if it would overflow the viewport."""
    if text:
        rect = compute_label_rect(painter, anchor.x() + 12, anchor.y() - 18, text)
        if rect.right() > painter.window().right():
            rect.moveRight(anchor.x() - 12)
        draw_label(painter, rect, text)
