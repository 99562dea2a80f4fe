"""Rendering of millions of points by chunk culling and direct rasterization."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.drawing.polylines import create_pen, create_polygon, draw_segments
from trackfit_gui.gui.drawing.view_transform import ViewTransform

# Consecutive points are spatially close, so they are culled, or collapsed to one point, in chunks of this size.
CHUNK_POINT_COUNT = 32
# A batch of this many chunks fits in the CPU cache.
BATCH_CHUNK_COUNT = 1024
# Up to this many visible points are drawn as antialiased symbols; more are rasterized.
MAX_SYMBOL_COUNT = 3000
# Up to this many rasterized points cover 2 × 2 pixels, so that an outlier is visible; more cover one pixel, for speed.
MAX_ENLARGED_POINT_COUNT = 300_000
CROSS_SIZE_PX = 5

type PointBatch = tuple[FloatArray, FloatArray, IntArray]  # pixel columns, pixel rows and styles


class PointRaster:
    """Points (`x`, `y`) in recording order. `styles` holds a small integer per point that selects its colour."""

    def __init__(self, x: FloatArray, y: FloatArray, styles: IntArray) -> None:
        self._unique_styles = np.flatnonzero(np.bincount(styles)).tolist()
        self._x, self._y, self._styles = _split_chunks(x, np.nan), _split_chunks(y, np.nan), _split_chunks(styles, 0)
        self._chunk_bounds = [
            ufunc.reduce(coordinate, axis=1) for coordinate in (self._x, self._y) for ufunc in (np.fmin, np.fmax)
        ]

    def get_chunk_corners(self) -> tuple[FloatArray, FloatArray]:
        """Return x and y of the corners of each chunk's bounding box, which have the same extent as the points."""
        return np.concatenate(self._chunk_bounds[:2]), np.concatenate(self._chunk_bounds[2:])

    def draw_points(
        self,
        painter: QPainter,
        transform: ViewTransform,
        get_colour: Callable[[int], QColor],
        *,
        crosses: bool = False,
        top_style: int = -1,
    ) -> None:
        """Draw the visible points in the colour that `get_colour` returns for each style, with `top_style` last.

        If `crosses` is true, the symbols are crosses instead of discs.
        """
        collapsed_chunks, full_chunks = self._cull_chunks(transform)
        if len(collapsed_chunks) + len(full_chunks) <= BATCH_CHUNK_COUNT:
            columns, rows, styles = self._find_visible_points(transform)
            if len(styles) <= MAX_SYMBOL_COUNT:
                _draw_symbols(painter, columns, rows, styles, get_colour, crosses=crosses, top_style=top_style)
                return
        palette = np.zeros(self._unique_styles[-1] + 1, np.uint32)
        palette[self._unique_styles] = [get_colour(style).rgba() for style in self._unique_styles]
        batches = self._iter_batches(transform, collapsed_chunks, full_chunks)
        enlarged = len(collapsed_chunks) + CHUNK_POINT_COUNT * len(full_chunks) <= MAX_ENLARGED_POINT_COUNT
        _draw_pixels(painter, transform, batches, palette, top_style=top_style, enlarged=enlarged)

    def _find_visible_points(self, transform: ViewTransform) -> PointBatch:
        batches = self._iter_batches(transform, *self._cull_chunks(transform))
        columns, rows, styles = map(np.concatenate, zip(*batches, strict=True))
        return columns, rows, styles

    def _cull_chunks(self, transform: ViewTransform) -> tuple[IntArray, IntArray]:
        """Return the indices of the visible chunks that collapse to one point, and of the other visible chunks."""
        min_x, max_x, min_y, max_y = self._chunk_bounds
        is_visible = transform.intersects_boxes(min_x, max_x, min_y, max_y)
        is_collapsed = ((max_x - min_x) * transform.x_scale < 1.5) & ((max_y - min_y) * transform.y_scale < 1.5)
        return np.flatnonzero(is_visible & is_collapsed), np.flatnonzero(is_visible & ~is_collapsed)

    def _iter_batches(
        self, transform: ViewTransform, collapsed_chunks: IntArray, full_chunks: IntArray
    ) -> Iterator[PointBatch]:
        """Yield the first points of `collapsed_chunks`, then all points of `full_chunks`, clipped to the viewport."""
        batch_starts = range(0, len(full_chunks), BATCH_CHUNK_COUNT)
        selectors: list[Any] = [(collapsed_chunks, 0), *(full_chunks[i : i + BATCH_CHUNK_COUNT] for i in batch_starts)]
        for selector in selectors:
            columns, rows = transform.to_px(self._x[selector], self._y[selector])
            is_inside = (columns >= 0) & (columns < transform.width) & (rows >= 0) & (rows < transform.height)
            yield columns[is_inside], rows[is_inside], self._styles[selector][is_inside]


def _split_chunks(values: np.ndarray, fill_value: float) -> np.ndarray:
    """Reshape `values` to one row per chunk, padding the last row with `fill_value`."""
    padding = np.full(-len(values) % CHUNK_POINT_COUNT, fill_value, values.dtype)
    return np.append(values, padding).reshape(-1, CHUNK_POINT_COUNT)


def _draw_symbols(
    painter: QPainter,
    columns: FloatArray,
    rows: FloatArray,
    styles: IntArray,
    get_colour: Callable[[int], QColor],
    *,
    crosses: bool,
    top_style: int,
) -> None:
    for style in sorted(np.unique(styles).tolist(), key=lambda style: style == top_style):
        x, y = columns[styles == style], rows[styles == style]
        if crosses:
            # Overlapping crosses would add up to an opaque band.
            kept = np.unique(x // CROSS_SIZE_PX + 1j * (y // CROSS_SIZE_PX), return_index=True)[1]
            x, y, arm_px = x[kept], y[kept], CROSS_SIZE_PX / 2
            painter.setPen(create_pen(get_colour(style)))
            for dy in (-arm_px, arm_px):
                draw_segments(painter, x - arm_px, y - dy, x + arm_px, y + dy)
        else:
            painter.setPen(create_pen(get_colour(style), 5.0 if len(styles) < MAX_SYMBOL_COUNT / 4 else 3.5))
            painter.drawPoints(create_polygon(x, y))


def _draw_pixels(
    painter: QPainter,
    transform: ViewTransform,
    batches: Iterable[PointBatch],
    palette: IntArray,
    *,
    top_style: int,
    enlarged: bool,
) -> None:
    """Rasterize `batches` with the ARGB colours in `palette`, at 2 × 2 pixels per point if `enlarged`."""
    stride = transform.width + 2
    pixels, top_indices = np.zeros((transform.height + 2, stride), np.uint32), []
    shifted_buffers = [pixels.ravel()[shift:] for shift in ((0, 1, stride, stride + 1) if enlarged else (0,))]
    for columns, rows, styles in batches:
        pixel_indices = (rows + 0.5).astype(np.intp) * stride + (columns + 0.5).astype(np.intp)
        pixel_colours = palette.take(styles)
        for buffer in shifted_buffers:
            buffer[pixel_indices] = pixel_colours
        top_indices.append(pixel_indices[styles == top_style])
    if top_style in range(len(palette)):
        for buffer in shifted_buffers:
            buffer[np.concatenate(top_indices)] = palette[top_style]
    image = QImage(pixels.data, stride, len(pixels), QImage.Format.Format_ARGB32)
    painter.drawImage(QRectF(-1, -1, stride, len(pixels)), image)
