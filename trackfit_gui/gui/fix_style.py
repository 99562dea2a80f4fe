"""The colours of fixes in all views. A fix's style code is `colour_index * STATUS_COUNT + status`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.gui.drawing.map_decorations import compute_label_rect, draw_label
from trackfit_gui.gui.drawing.point_raster import PointRaster
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.drawing.symbols import draw_cursor
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.fix_legend import FixAttribute, FixClass, classify_records, format_filter
from trackfit_gui.gui.selection import SelectedFixes
from trackfit_gui.gui.theme import ThemeColours, apply_opacity, get_colours
from trackfit_gui.model import FixStatus
from trackfit_gui.project import Project
from trackfit_gui.project.fix_records import FixFilter, FixRecords

STATUS_COUNT = len(FixStatus)
# Drawn in the danger colour. Other unused fixes are valid measurements that do not contribute to the fit.
REJECTED_STATUSES = (FixStatus.OUTLIER, FixStatus.OTHER_TRACK, FixStatus.INTERPOLATED, FixStatus.NOT_ON_BOARD)
MAX_RINGED_FIX_COUNT = 200  # more rings would overlap, so a larger selection is drawn as points
LEGEND_BOTTOM_MARGIN_PX = 36  # clears the scale bar


@dataclass(frozen=True, kw_only=True)
class FixDisplay:
    """The colouring and the filter that all views apply to fixes."""

    colour_attribute: FixAttribute = FixAttribute.PASS
    fix_filter: FixFilter = FixFilter()


@dataclass(frozen=True, kw_only=True, eq=False)
class FixStyles:
    """The result of applying `display` to `records`. The arrays have one entry per row of `records`."""

    records: FixRecords
    display: FixDisplay
    is_visible: BoolArray
    colour_index: IntArray  # an index into `classes` or, if that is empty, a pass index
    classes: tuple[FixClass, ...]
    legend: tuple[FixClass, ...]  # the classes that have a visible fix

    @classmethod
    def from_project(cls, project: Project, display: FixDisplay) -> Self:
        records = FixRecords(project)
        is_visible = display.fix_filter.compute_mask(records)
        colour_index, classes = classify_records(records, display.colour_attribute)
        present_indices = np.flatnonzero(np.bincount(colour_index[is_visible])) if classes else ()
        return cls(
            records=records,
            display=display,
            is_visible=is_visible,
            colour_index=colour_index,
            classes=classes,
            legend=tuple(classes[index] for index in present_indices),
        )

    def get_colour(self, theme: ThemeColours, colour_index: int) -> str:
        return self.classes[colour_index].colour if self.classes else theme.get_pass_colour(colour_index)

    def draw_legend(self, painter: QPainter, transform: ViewTransform) -> None:
        """Draw the colour classes and the filter, if there are any, in the bottom left corner."""
        entries = [FixClass(self.display.colour_attribute, ""), *self.legend] if self.legend else []
        if filter_text := format_filter(self.display.fix_filter):
            entries.append(FixClass(f"Filter: {filter_text}", ""))
        metrics = painter.fontMetrics()
        for index, (label, colour) in enumerate(reversed(entries)):
            row = transform.height - LEGEND_BOTTOM_MARGIN_PX - index * metrics.height()
            text = metrics.elidedText(label, Qt.TextElideMode.ElideRight, transform.width - 32)
            rect = compute_label_rect(painter, 22 if colour else 10, row, text)
            draw_label(painter, rect, text)
            if colour:
                painter.setPen(create_pen(colour, 8.0))
                painter.drawPoint(QPointF(17, row))


class FixLayer:
    """The fixes `rows` of `styles.records` at the view coordinates (`x`, `y`), each with its `FixStatus`."""

    def __init__(self, styles: FixStyles, rows: IntArray, x: FloatArray, y: FloatArray, status: IntArray) -> None:
        self.styles, self.records, self.rows, self.x, self.y = styles, styles.records, rows, x, y
        style_codes = styles.colour_index[rows].astype(np.int32) * STATUS_COUNT + status
        is_used = status == FixStatus.USED
        self.used, self.unused = (PointRaster(x[mask], y[mask], style_codes[mask]) for mask in (is_used, ~is_used))
        self._selection_cache: tuple[SelectedFixes, IntArray, PointRaster] | None = None

    def draw_used(self, painter: QPainter, transform: ViewTransform, selected_pass_name: str) -> None:
        """Draw the used fixes as dots, with the selected pass on top."""
        top_style = self._find_pass_index(selected_pass_name) * STATUS_COUNT
        self.used.draw_points(painter, transform, self._bind_colours(selected_pass_name), top_style=top_style)

    def draw_unused(self, painter: QPainter, transform: ViewTransform, selected_pass_name: str) -> None:
        """Draw the unused fixes as crosses."""
        self.unused.draw_points(painter, transform, self._bind_colours(selected_pass_name), crosses=True)

    def draw_selected(self, painter: QPainter, transform: ViewTransform, selected: SelectedFixes | None) -> None:
        """Mark the fixes in `selected` with rings or, if there are too many, with points in the foreground colour."""
        if selected is None:
            return
        if not self._selection_cache or self._selection_cache[0] is not selected:
            indices: IntArray = np.flatnonzero(selected.compute_mask(self.records)[self.rows])
            raster = PointRaster(self.x[indices], self.y[indices], np.zeros(len(indices), np.uint8))
            self._selection_cache = selected, indices, raster
        _, indices, raster = self._selection_cache
        if len(indices) > MAX_RINGED_FIX_COUNT:
            raster.draw_points(painter, transform, lambda _: QColor(get_colours().foreground))
            return
        indices = indices[transform.contains_points(self.x[indices], self.y[indices])]
        for column, row in zip(*transform.to_px(self.x[indices], self.y[indices]), strict=True):
            draw_cursor(painter, QPointF(column, row), 5.5)

    def find_nearest_row(self, transform: ViewTransform, pixel: QPointF, max_distance_px: float) -> int | None:
        """Return the row in `records` of the fix nearest to `pixel`, or None if none is within `max_distance_px`."""
        search_rect = QRectF(pixel, pixel).adjusted(-max_distance_px, -max_distance_px, *[max_distance_px] * 2)
        indices, columns, rows = self._find_in_rect(transform, search_rect)
        distance_px = np.hypot(columns - pixel.x(), rows - pixel.y())
        return int(self.rows[indices[distance_px.argmin()]]) if (distance_px <= max_distance_px).any() else None

    def find_enclosed_rows(self, transform: ViewTransform, polygon_px: Sequence[QPointF]) -> IntArray:
        """Return the rows in `records` of the fixes that are in the viewport and inside `polygon_px`."""
        # With a mask of the pixels, each point-in-polygon test takes constant time.
        pixels = np.zeros((transform.height, transform.width), np.uint32)
        image = QImage(pixels.data, transform.width, transform.height, QImage.Format.Format_ARGB32_Premultiplied)
        with QPainter(image) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.black)
            painter.drawPolygon(list(polygon_px), Qt.FillRule.WindingFill)
        indices, columns, rows = self._find_in_rect(transform, QRectF(0, 0, transform.width - 1, transform.height - 1))
        return self.rows[indices[pixels[rows.astype(int), columns.astype(int)] > 0]]

    def _find_in_rect(self, transform: ViewTransform, rect_px: QRectF) -> tuple[IntArray, FloatArray, FloatArray]:
        """Return the indices into `rows`, the pixel columns and the pixel rows of the fixes inside `rect_px`."""
        left, top = transform.from_px(rect_px.left(), rect_px.top())
        right, bottom = transform.from_px(rect_px.right(), rect_px.bottom())
        indices = np.flatnonzero((self.x >= left) & (self.x <= right) & (self.y >= bottom) & (self.y <= top))
        return indices, *transform.to_px(self.x[indices], self.y[indices])

    def _bind_colours(self, selected_pass_name: str) -> Callable[[int], QColor]:
        return partial(_get_style_colour, self.styles, get_colours(), self._find_pass_index(selected_pass_name))

    def _find_pass_index(self, pass_name: str) -> int:
        """Return the index of `pass_name`, or -1 if there is no such pass or the colours do not represent passes."""
        is_known = pass_name in self.records.pass_sizes and not self.styles.classes
        return self.records.pass_names.index(pass_name) if is_known else -1


def _get_style_colour(styles: FixStyles, theme: ThemeColours, selected_index: int, style_code: int) -> QColor:
    """Return the colour of `style_code`. Passes other than `selected_index` are dimmed, unless it is -1."""
    colour_index, status = divmod(style_code, STATUS_COUNT)
    opacity = 1.0 if selected_index in {-1, colour_index} else 0.25
    if status == FixStatus.USED or (styles.classes and status != FixStatus.MANUALLY_EXCLUDED):
        return apply_opacity(styles.get_colour(theme, colour_index), opacity * 0.85)
    if status == FixStatus.OUTSIDE_SECTIONS:
        return apply_opacity(styles.get_colour(theme, colour_index), opacity * 0.45)
    return apply_opacity(theme.danger if status in REJECTED_STATUSES else theme.muted, opacity * 0.85)
