"""The map widget, which owns the view transform and the render cache, and dispatches input to the active tool."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.symbols import draw_cursor
from trackfit_gui.gui.drawing.view_transform import ARROW_KEY_PAN_PX, ViewTransform
from trackfit_gui.gui.map import extent
from trackfit_gui.gui.map.hit_testing import CURSOR_RADIUS_PX, HitTest
from trackfit_gui.gui.map.menu import create_context_menu
from trackfit_gui.gui.map.raster_cache import RasterCache
from trackfit_gui.gui.map.renderer import MapRenderer
from trackfit_gui.gui.map.scene import Scene, build_scene
from trackfit_gui.gui.map.tools import PanTool, Tool
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_tooltip
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import FixStatus, Progress
from trackfit_gui.project import Project
lazy from trackfit_gui.gui.map.tiles import TileLayer

ZOOM_FACTOR_PER_STEP = 1.5  # one step is one notch of the mouse wheel


class MapView(QWidget):
    """The interactive map of the project in `session`."""

    tool_cancelled = Signal()  # Escape was pressed while the tool had no gesture to cancel

    def __init__(self, session: Session) -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.FocusPolicy.StrongFocus)
        self.setObjectName("map")
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMinimumSize(320, 200)
        self.session = session
        self.scene = build_scene(Project(), (), session.fix_display, None, Progress())
        self.tool: Tool = PanTool(session)
        self.tiles: TileLayer | None = None
        self.labels: list[tuple[str, QRectF]] = []  # the text and rectangle of each label in the last frame
        self._rasters = RasterCache(session, self.update)
        self._transform = ViewTransform(x_scale=extent.MIN_SCALE_PX_PER_UNIT, y_scale=extent.MIN_SCALE_PX_PER_UNIT)
        self._auto_zoom = True  # the view tracks the scene's extent until the user pans or zooms
        self._static_cache: tuple[tuple[object, ...], QPixmap] | None = None  # cache key and pixmap
        self._drag_position: QPointF | None = None  # None unless a mouse button is down
        self._is_dragging = self._tool_handles_drag = False
        session.project_changed.connect(self._rebuild_scene)
        session.overlays_changed.connect(self._rebuild_scene)
        session.fix_display_changed.connect(self._rebuild_scene)
        session.project_replaced.connect(self._reset_view)
        session.zoom_requested.connect(self._zoom_to_selection)
        for signal in (
            session.selection_changed,
            session.hidden_features_changed,
            session.feature_styles_changed,
            session.fit_history_changed,
            session.cursor_changed,
            session.grid.changed,
        ):
            signal.connect(self.update)
        self._rebuild_scene()

    @property
    def transform(self) -> ViewTransform:
        """The view transform, updated to the widget's current size."""
        if (self._transform.width, self._transform.height) != (self.width(), self.height()):
            self._transform = replace(self._transform, width=self.width(), height=self.height())
            self._apply_auto_zoom()
        return self._transform

    def to_pixel(self, *, lat: float, lon: float) -> QPointF:
        """Convert `lat` and `lon`, in degrees, to widget coordinates."""
        return QPointF(*map(float, self.transform.to_px(*self.scene.projection.to_xy(lat=lat, lon=lon))))

    def set_tool(self, tool: Tool) -> None:
        """Make `tool` the active tool."""
        self.tool = tool
        self.setCursor(tool.cursor_shape)
        self.update()

    def set_tiles(self, tiles: TileLayer | None) -> None:
        """Close the current background layer, and show `tiles` unless it is None."""
        if self.tiles:
            self.tiles.close_layer()
        self.tiles = tiles
        if tiles:
            tiles.request_finished.connect(self.update)
        self.update()

    def zoom_by_steps(self, step_count: float, anchor: QPointF | None = None) -> None:
        """Zoom in by `step_count` steps, or out if negative, about the pixel `anchor` (default: the centre)."""
        anchor = QPointF(self.width() / 2, self.height() / 2) if anchor is None else anchor
        self._zoom_by_factor(ZOOM_FACTOR_PER_STEP**step_count, anchor)

    def zoom_to_full_extent(self) -> None:
        """Zoom to the fixes, pins and sections."""
        self._zoom_to_extent(extent.get_full_extent)

    def zoom_to_track_map(self) -> None:
        """Zoom to the pins and sections."""
        self._zoom_to_extent(extent.get_track_map_extent)

    def render_for_export(self, painter: QPainter) -> None:
        """Draw the map for export. This bypasses the pixmap cache, so that SVG output contains vector graphics."""
        painter.setFont(self.font())
        self._create_renderer(painter).draw_map(self.tiles, self._rasters)

    def _zoom_by_factor(self, factor: float, anchor: QPointF) -> None:
        self._set_transform(extent.zoom_about_pixel(self.transform, factor, anchor.x(), anchor.y()))

    def _pan_by_pixels(self, right_px: float, down_px: float) -> None:
        self._set_transform(extent.clamp_centre(self.transform.pan_by_pixels(right_px, down_px)))

    def _zoom_to_extent(self, get_extent: Callable[[Scene], tuple[FloatArray, FloatArray]]) -> None:
        self._set_transform(extent.zoom_to_points(self.transform, *get_extent(self.scene)))

    def _zoom_to_selection(self) -> None:
        if self.scene.project is self.session.project:
            self._zoom_to_extent(partial(extent.get_selection_extent, selection=self.session.selection))
        else:
            self._auto_zoom = True

    def _reset_view(self) -> None:
        self._auto_zoom = True
        self.tool.cancel_gesture()

    def _set_transform(self, transform: ViewTransform) -> None:
        self._transform, self._auto_zoom = transform, False
        self.update()

    def _apply_auto_zoom(self) -> None:
        if self._auto_zoom:
            self._transform = extent.zoom_to_points(self._transform, *extent.get_initial_extent(self.scene))

    def _rebuild_scene(self) -> None:
        task = partial(build_scene, self.session.project, self.session.overlays, self.session.fix_display, self.scene)
        self.session.jobs.start_job("scene", task, self._set_scene)

    def _set_scene(self, scene: Scene) -> None:
        if scene.projection != self.scene.projection:
            self._auto_zoom = True
        self.scene = scene
        self._apply_auto_zoom()
        self.update()

    def _create_renderer(self, painter: QPainter) -> MapRenderer:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        return MapRenderer(painter, self.transform, self.scene, self.session, self.tool.min_vertex_spacing_px)

    def _get_static_pixmap(self) -> QPixmap:
        """Return the cached static content, rendering it again if any of its inputs has changed."""
        session, pixel_ratio = self.session, self.devicePixelRatioF()
        display_state = (
            session.selection,
            session.hidden_features,
            session.feature_styles,
            session.fit_history.step is None,
        )
        key = (
            self.transform,
            self.scene,
            self.tool,
            display_state,
            session.grid.transformation,
            get_colours(),
            pixel_ratio,
        )
        if self._static_cache is None or self._static_cache[0] != key:
            pixmap = QPixmap(self.size() * pixel_ratio)
            pixmap.setDevicePixelRatio(pixel_ratio)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                self.labels = self._create_renderer(painter).draw_static_content().labels
            self._static_cache = key, pixmap
        return self._static_cache[1]

    def _create_hit_test(self, pixel: QPointF | QPoint) -> HitTest:
        return HitTest(self.scene, self.transform, QPointF(pixel))

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        self._rasters.request_images(self.transform, self.scene, self.devicePixelRatioF())
        with QPainter(self) as painter:
            self._create_renderer(painter).draw_map(
                self.tiles, self._rasters, self._get_static_pixmap(), self.tool.hint
            )
            if (cursor := self.session.cursor) and not self.underMouse():
                draw_cursor(painter, self.to_pixel(lat=cursor.lat, lon=cursor.lon))
            self.tool.draw_overlay(painter, lambda lat_lon: self.to_pixel(lat=lat_lon[0], lon=lat_lon[1]))

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.RightButton:
            is_left_button, hit = event.button() == Qt.MouseButton.LeftButton, self._create_hit_test(event.position())
            self._tool_handles_drag = is_left_button and self.tool.begin_drag(hit, event.modifiers())
            self._drag_position, self._is_dragging, self._auto_zoom = event.position(), not is_left_button, False

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._drag_position is None:
            self.tool.handle_hover(self._create_hit_test(position))
        else:
            delta = position - self._drag_position
            if self._is_dragging or delta.manhattanLength() >= QApplication.startDragDistance() / 2:
                self._drag_position, self._is_dragging = position, True
                if self._tool_handles_drag:
                    self.tool.update_drag(self._create_hit_test(position))
                else:
                    self._pan_by_pixels(delta.x(), delta.y())
        self.session.set_cursor(self._create_hit_test(position).compute_cursor(CURSOR_RADIUS_PX))
        self.update()

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._drag_position is not None:
            self._drag_position = None
            if not self._is_dragging:
                self.tool.handle_click(self._create_hit_test(event.position()))
            elif self._tool_handles_drag:
                self.tool.end_drag(self._create_hit_test(event.position()))
            self.update()

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if is_left_button and not self.tool.handle_double_click(self._create_hit_test(event.position())):
            self.zoom_by_steps(2, event.position())

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by_steps(event.angleDelta().y() / 120, event.position())

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if delta_px := ARROW_KEY_PAN_PX.get(Qt.Key(event.key())):
            self._pan_by_pixels(*delta_px)
        elif event.key() in {Qt.Key.Key_Delete, Qt.Key.Key_Backspace}:
            self.tool.handle_delete_key()
        elif event.key() == Qt.Key.Key_Escape:
            self._drag_position = None
            if not self.tool.cancel_gesture():
                self.tool_cancelled.emit()
        else:
            super().keyPressEvent(event)
        self.update()

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self.session.set_cursor(None)

    @override
    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        create_context_menu(self._create_hit_test(event.pos()), self.session, self).popup(event.globalPos())

    @override
    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            pass_name, status = self._create_hit_test(event.pos()).find_fix() or ("", FixStatus.USED)
            text = pass_name if status is FixStatus.USED else f"{pass_name}\nUnused: {status.label}"
            QToolTip.showText(event.globalPos(), format_tooltip(text), self)
            return True
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._zoom_by_factor(1 + event.value(), event.position())
            return True
        return super().event(event)
