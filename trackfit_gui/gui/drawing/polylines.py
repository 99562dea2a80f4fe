"""Viewport culling, decimation and drawing of long polylines. A NaN coordinate separates two polylines."""

from collections.abc import Iterable

import numpy as np
from pyqtgraph import functions
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.gui.drawing.view_transform import CULLING_MARGIN_PX, ViewTransform

# Decimation keeps only the first of the consecutive points in a grid cell of this size.
DECIMATION_CELL_PX = 2.0
# This many points draw in a few milliseconds, and sample a 40 km section every 2 m.
MAX_POINT_COUNT = 20_000
# More visible segments are drawn as hairlines, which Qt strokes about 30 times as fast.
MAX_WIDE_SEGMENT_COUNT = 10_000


def concatenate_polylines(polylines: Iterable[FloatArray]) -> FloatArray:
    """Concatenate one coordinate of several `polylines`, with a NaN separator after each."""
    separator = np.full(1, np.nan)
    return np.concatenate([np.empty(0), *(array for polyline in polylines for array in (polyline, separator))])


def clip_polyline(chainage_m: FloatArray, start_m: float, end_m: float, *coordinates: FloatArray) -> list[FloatArray]:
    """Return each array of `coordinates` clipped to the chainages from `start_m` to `end_m`, with interpolated ends."""
    clipped_m = np.concatenate([[start_m], chainage_m[(chainage_m > start_m) & (chainage_m < end_m)], [end_m]])
    return [np.interp(clipped_m, chainage_m, coordinate) for coordinate in coordinates]


def decimate_indices(point_count: int) -> IntArray:
    """Return up to `MAX_POINT_COUNT` evenly spaced indices below `point_count`, including the first and the last."""
    return np.linspace(0, point_count - 1, min(point_count, MAX_POINT_COUNT)).round().astype(int)


def create_pen(colour: QColor | str, width_px: float = 1.0, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    """Return a pen with round caps."""
    return QPen(QColor(colour), width_px, style, Qt.PenCapStyle.RoundCap)


def create_polygon(columns: FloatArray, rows: FloatArray) -> QPolygonF:
    """Return a QPolygonF of the pixels (`columns`, `rows`), filled by one array copy."""
    polygon = functions.create_qpolygonf(len(columns))
    if len(columns):
        functions.ndarray_from_qpolygonf(polygon)[:] = np.column_stack([columns, rows])
    return polygon


def draw_segments(painter: QPainter, *endpoints: FloatArray) -> None:
    """Draw separate segments, which Qt strokes much faster than one long path.

    `endpoints` is four arrays: start columns, start rows, end columns and end rows.
    """
    if segment_count := len(endpoints[0]):
        lines = PrimitiveArray(QLineF, 4)
        lines.resize(segment_count)
        lines.ndarray()[:] = np.column_stack(endpoints)
        painter.drawLines(*lines.drawargs())


def find_visible_segments(
    transform: ViewTransform, x: FloatArray, y: FloatArray, margin_px: float = CULLING_MARGIN_PX
) -> BoolArray:
    """Return a mask of the segments of the polyline (`x`, `y`) with a bounding box within `margin_px` of the view."""
    min_x, max_x = np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:])
    min_y, max_y = np.minimum(y[:-1], y[1:]), np.maximum(y[:-1], y[1:])
    return transform.intersects_boxes(min_x, max_x, min_y, max_y, margin_px)


def draw_polyline(painter: QPainter, transform: ViewTransform, x: FloatArray, y: FloatArray) -> None:
    """Draw the visible segments of the polyline (`x`, `y`), in plane coordinates, with the current pen."""
    if len(x) > 1:
        indices, connects_to_next = _decimate_polyline(transform, x, y, find_visible_segments(transform, x, y))
        columns, rows = transform.to_px(x[indices], y[indices])
        starts, pen = np.flatnonzero(connects_to_next), painter.pen()
        if len(starts) > MAX_WIDE_SEGMENT_COUNT:
            painter.save()
            painter.setPen(QPen(pen.color(), 0))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            draw_segments(painter, columns[starts], rows[starts], columns[starts + 1], rows[starts + 1])
            painter.restore()
        elif pen.style() == Qt.PenStyle.SolidLine:
            draw_segments(painter, columns[starts], rows[starts], columns[starts + 1], rows[starts + 1])
        else:  # a dash pattern restarts with each separate segment
            for run in find_true_runs(connects_to_next):
                painter.drawPolyline(create_polygon(columns[run.start : run.stop + 1], rows[run.start : run.stop + 1]))


def draw_band(
    painter: QPainter,
    transform: ViewTransform,
    x: FloatArray,
    y: FloatArray,
    offset_x: FloatArray,
    offset_y: FloatArray,
) -> None:
    """Fill a band centred on the polyline (`x`, `y`) with the current brush, where its half-width exceeds one pixel.

    (`offset_x`, `offset_y`) is the vector from each point to the right edge of the band, in plane units.
    """
    half_width_px = np.hypot(offset_x * transform.x_scale, offset_y * transform.y_scale)
    is_wide = np.maximum(half_width_px[:-1], half_width_px[1:]) > 1.0
    if not is_wide.any():
        return
    is_visible = is_wide & find_visible_segments(transform, x, y, float(np.nanmax(half_width_px)))
    indices, connects_to_next = _decimate_polyline(transform, x + offset_x, y + offset_y, is_visible)
    painter.setPen(Qt.PenStyle.NoPen)
    for part_indices in np.split(indices, np.flatnonzero(~connects_to_next)[:-1] + 1):
        ring, sign = np.concatenate([part_indices, part_indices[::-1]]), np.repeat([1.0, -1.0], len(part_indices))
        boundary_px = transform.to_px(x[ring] + sign * offset_x[ring], y[ring] + sign * offset_y[ring])
        painter.drawPolygon(create_polygon(*boundary_px), Qt.FillRule.WindingFill)


def _decimate_polyline(
    transform: ViewTransform, x: FloatArray, y: FloatArray, segment_mask: BoolArray
) -> tuple[IntArray, BoolArray]:
    """Return the point indices that draw the segments in `segment_mask`, and whether each connects to the next."""
    starts_segment, ends_segment = np.append(segment_mask, False), np.insert(segment_mask, 0, False)
    indices = np.flatnonzero(starts_segment | ends_segment)
    cell_columns, cell_rows = (np.floor(px / DECIMATION_CELL_PX) for px in transform.to_px(x[indices], y[indices]))
    enters_cell = (np.diff(cell_columns, prepend=np.inf) != 0) | (np.diff(cell_rows, prepend=np.inf) != 0)
    indices = indices[enters_cell | (starts_segment != ends_segment)[indices]]
    return indices, starts_segment[indices]
