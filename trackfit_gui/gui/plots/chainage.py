"""The base class of plots against chainage, which share their x range, the cursor and the selected interval."""

from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QShowEvent, QWheelEvent

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.plots.base import Plot
from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.model import ChainageInterval, Section
from trackfit_gui.model.routes import RouteSection, list_parts
from trackfit_gui.project.fix_records import FixRecords
lazy from trackfit_gui.referencing.stationing import Stationing, format_station

MIN_CHAINAGE_RANGE_M = 1.0


class ChainagePlot(Plot):
    """A plot of the active section. The wheel zooms x, Ctrl+wheel zooms y, and Shift+drag selects an interval."""

    name = ""
    y_label = ""

    def __init__(self, actions: Actions) -> None:
        session = actions.session
        super().__init__(session, self.name, "Chainage (m)", self.y_label)
        self.section: Section | None = None
        self._content_key: tuple[object, ...] = ()  # the section and the theme of the current contents
        self._drag_start_m: float | None = None
        self.add_menu_action("Show all", self.reset_view)
        self.view_box.sigRangeChangedManually.connect(self._store_chainage_range)
        # With this cache, a cursor movement repaints only the foreground.
        self.canvas.setCacheMode(self.canvas.CacheMode.DeviceCoordinateCache)
        self.view_box.sigRangeChanged.connect(self._invalidate_canvas)
        session.cursor_changed.connect(self.viewport().update)
        session.chainage_range_changed.connect(self._restore_chainage_range)
        session.zoom_requested.connect(self._zoom_to_selection)
        RefreshScheduler(self, self._refresh_plot, session.project_changed, session.selection_changed)

    def draw(self, section: Section) -> None:
        """Add the contents for `section`, set `caption`, and call `autoscale_y_axis`."""
        raise NotImplementedError

    def format_readout(self, section: Section, chainage_m: float) -> str:
        """Return the text that replaces the caption while the cursor is at `chainage_m` on `section`."""
        return ""

    def to_offset_m(self, y: float) -> float:
        """Return the lateral offset that the data value `y` represents, or 0 if the y axis is not an offset."""
        return 0.0

    def to_chainage_m(self, position: QPoint) -> float:
        """Return the chainage at the pixel `position`, or 0 to the left of the section."""
        return max(self.view_box.mapSceneToView(self.mapToScene(position)).x(), 0.0)

    def shade_interval(self, interval: ChainageInterval, colour: QColor) -> None:
        """Add a full-height rectangle over the chainages in `interval`."""
        self.canvas.draw_callbacks.append(
            lambda painter, transform: painter.fillRect(_compute_interval_rect(transform, interval), colour)
        )

    def reset_view(self) -> None:
        """Rebuild the contents, and show the section's full chainage range."""
        if self.section:
            self.session.chainage_ranges_m.pop(self.section.name, None)
        self._content_key = ()
        self._refresh_plot()
        self.session.chainage_range_changed.emit()

    def _refresh_plot(self) -> None:
        section = self.session.active_section
        if (content_key := (section, get_colours())) != self._content_key:
            self.section, self._content_key = section, content_key
            self.reset_plot()
            if section:
                self.draw(section)
            else:
                self.caption = "Run a fit to show this plot."
        self._restore_chainage_range()
        self._invalidate_canvas()

    def _invalidate_canvas(self) -> None:
        self.canvas.update()
        self.viewport().update()

    def _restore_chainage_range(self) -> None:
        if self.section:
            min_m, max_m = -0.01 * self.section.vertices.length_m, 1.01 * self.section.vertices.length_m
            self.view_box.setLimits(xMin=min_m, xMax=max_m, minXRange=MIN_CHAINAGE_RANGE_M, minYRange=1e-4)
            self.view_box.setXRange(*self.session.chainage_ranges_m.get(self.section.name, (min_m, max_m)), padding=0)

    def _store_chainage_range(self) -> None:
        if self.section:
            self.session.chainage_ranges_m[self.section.name] = tuple(self.view_box.viewRange()[0])
            self.session.chainage_range_changed.emit()

    def _zoom_to_selection(self) -> None:
        selection, section = self.session.selection, self.session.active_section
        section_name, interval = selection.section, selection.interval
        if selection.fixes and section and section.fit and self.isVisible():
            records, matches = FixRecords(self.session.project), section.fit.matches
            is_selected = np.append(selection.fixes.compute_mask(records), False)[records.find_match_rows(matches)]
            if len(chainage_m := matches.chainage_m[is_selected]):
                section_name, interval = (
                    section.name,
                    ChainageInterval(start_m=chainage_m.min(), end_m=chainage_m.max()),
                )
        self.session.chainage_ranges_m.pop(section_name, None)
        if interval:
            margin_m = max(0.5 * (interval.end_m - interval.start_m), 20.0)
            self.session.chainage_ranges_m[section_name] = interval.start_m - margin_m, interval.end_m + margin_m
        self._restore_chainage_range()

    def _to_data_point(self, event: QMouseEvent) -> QPointF:
        """Return the position of `event` in data coordinates, with the chainage clamped to the section."""
        point = self.view_box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return QPointF(np.clip(point.x(), 0, self.section.vertices.length_m if self.section else 0), point.y())

    @override
    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._restore_chainage_range()

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._drag_start_m = self._to_data_point(event).x()
        elif event.button() != Qt.MouseButton.RightButton:
            super().mousePressEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        if not self.section:
            return
        point, name = self._to_data_point(event), self.section.name
        chainage_m, offset_m = point.x(), self.to_offset_m(point.y())
        lat, lon, _ = self.section.vertices.interpolate_positions(chainage_m, offset_m)
        self.session.set_cursor(Cursor(lat=lat[0], lon=lon[0], section=name, chainage_m=chainage_m, offset_m=offset_m))
        if self._drag_start_m is not None and chainage_m != self._drag_start_m:
            start_m, end_m = sorted((self._drag_start_m, chainage_m))
            self.session.set_selection(Selection(section=name, interval=ChainageInterval(start_m=start_m, end_m=end_m)))

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drag_start_m = None
        super().mouseReleaseEvent(event)

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.section:
            lat, lon, _ = self.section.vertices.interpolate_positions(self._to_data_point(event).x())
            range_m = tuple(self.view_box.viewRange()[0])
            self.session.set_selection(
                Selection(section=self.section.name, focus_points=((lat[0], lon[0]),)), zoom=True
            )
            self.view_box.setXRange(*range_m, padding=0)  # the zoom request also reset this plot's range
            self._store_chainage_range()

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        is_over_y_axis = event.position().x() < self.view_box.x()
        zoom_y = is_over_y_axis or bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        self.view_box.setMouseEnabled(x=not zoom_y, y=zoom_y)
        super().wheelEvent(event)
        self.view_box.setMouseEnabled(x=True, y=True)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self.session.set_cursor(None)

    @override
    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawBackground(painter, rect)
        selection, area = self.session.selection, self.view_box.sceneBoundingRect()
        if self.section and selection.section == self.section.name and selection.interval:
            interval_rect = _compute_interval_rect(self.canvas.view_transform, selection.interval)
            painter.fillRect(interval_rect.translated(area.topLeft()) & area, apply_opacity(get_colours().halo, 0.4))

    @override
    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        section, cursor = self.section, self.session.cursor
        readout, caption = "", self.caption
        if section and self.canvas.draw_callbacks:
            transform = self.canvas.view_transform
            painter.save()
            painter.translate(self.view_box.scenePos())
            painter.setClipRect(0, 0, transform.width, transform.height)
            if cursor and cursor.section == section.name:
                column = round(float(transform.to_px(cursor.chainage_m, 0.0)[0]))
                painter.setPen(create_pen(get_colours().accent))
                painter.drawLine(column, 0, column, transform.height)
                readout = self.format_readout(section, cursor.chainage_m)
                if isinstance(section, RouteSection) and section.posts:
                    (station_m,) = Stationing.from_route(section).to_stations(np.array([cursor.chainage_m]))
                    readout = f"km {format_station(station_m, 1)}  {readout}"
            painter.restore()
            is_stale = any(part.name in self.session.project.stale_sections for part in list_parts(section))
            stale_suffix = " (out of date)" if is_stale else ""
            self.caption = f"{section.name}{stale_suffix}:  {readout or caption}"
        super().drawForeground(painter, rect)
        self.caption = caption


def _compute_interval_rect(transform: ViewTransform, interval: ChainageInterval) -> QRectF:
    """Return the full-height pixel rectangle of `interval`, at least one pixel wide."""
    left, right = np.clip(transform.to_px([interval.start_m, interval.end_m], 0.0)[0], -2, transform.width + 2)
    return QRectF(left, 0, max(right - left, 1.0), transform.height)
