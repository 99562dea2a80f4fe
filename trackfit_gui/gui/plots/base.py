"""The base class of all plots, with theming, a caption and image export."""

from collections.abc import Callable
from typing import override

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QRegion
from PySide6.QtWidgets import QGraphicsView, QWidget

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.map_decorations import compute_label_rect, draw_label
from trackfit_gui.gui.drawing.polylines import create_pen, draw_polyline
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.image_export import export_image
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.theme import get_colours

Y_AXIS_WIDTH_PX = 58  # equal for all plots, so that their chainage axes align between tabs

type DrawCallback = Callable[[QPainter, ViewTransform], object]


class _Canvas(pg.GraphicsObject):
    """A graphics item that paints in pixel coordinates with the map's routines, which scale to a million points."""

    def __init__(self, view_box: pg.ViewBox) -> None:
        super().__init__(view_box)
        self.draw_callbacks: list[DrawCallback] = []
        self._view_box = view_box
        view_box.sigResized.connect(self.prepareGeometryChange)

    @property
    def view_transform(self) -> ViewTransform:
        """The transform from data coordinates to the pixels of the view box."""
        (min_x, max_x), (min_y, max_y) = self._view_box.viewRange()
        width, height = max(round(self._view_box.width()), 1), max(round(self._view_box.height()), 1)
        return ViewTransform(
            centre_x=(min_x + max_x) / 2,
            centre_y=(min_y + max_y) / 2,
            x_scale=width / (max_x - min_x),
            y_scale=height / (max_y - min_y),
            width=width,
            height=height,
        )

    @override
    def boundingRect(self) -> QRectF:
        return self._view_box.rect()

    @override
    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setClipRect(self.boundingRect())
        for callback in self.draw_callbacks:
            callback(painter, self.view_transform)


class Plot(pg.PlotWidget):
    """A plot whose contents are the callbacks in `canvas.draw_callbacks`, drawn in order."""

    def __init__(self, session: Session, object_name: str, x_label: str, y_label: str) -> None:
        super().__init__(enableMenu=False)
        self.setObjectName(object_name)
        self.session, self.view_box = session, self.getViewBox()
        self.canvas = _Canvas(self.view_box)
        self.caption = ""  # drawn in the top left corner, or centred if the plot is empty
        self.shares_x_axis = (
            False  # whether other plots share the x axis, which is then shown even if this plot is empty
        )
        self.axis_labels = {"bottom": x_label, "left": y_label}
        self.hideButtons()
        self.view_box.disableAutoRange()
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)  # the background changes with the selection
        self.getPlotItem().setContentsMargins(6, 8, 12, 3)
        self.getAxis("left").setWidth(Y_AXIS_WIDTH_PX)
        self.setMinimumHeight(110)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.add_menu_action("Save image…", lambda: export_image(self, session, object_name))

    def add_menu_action(self, text: str, callback: Callable[[], object]) -> QAction:
        """Add and return a context menu action that calls `callback`."""
        action = QAction(text, self)
        action.triggered.connect(lambda: callback())
        QWidget.addAction(self, action)
        return action

    def reset_plot(self) -> None:
        """Remove the contents and the caption, and apply the current theme."""
        self.canvas.draw_callbacks, self.caption = [], ""
        theme = get_colours()
        if self.backgroundBrush().color() != QColor(theme.base) or not self.getAxis("left").labelText:
            self.setBackground(theme.base)
            for side, text in self.axis_labels.items():
                axis = self.getAxis(side)
                axis.enableAutoSIPrefix(False)
                axis.setPen(theme.muted)
                axis.setTextPen(theme.muted)
                axis.setStyle(maxTickLevel=1)
                axis.setLabel(text, color=theme.muted)
                axis.showLabel(bool(text))
        self.viewport().update()

    def add_line(self, x: FloatArray, y: FloatArray, colour: str | QColor, width_px: float = 1.5) -> None:
        """Add the polyline (`x`, `y`), in data coordinates."""

        def draw_line(painter: QPainter, transform: ViewTransform) -> None:
            painter.setPen(create_pen(colour, width_px))
            draw_polyline(painter, transform, x, y)

        self.canvas.draw_callbacks.append(draw_line)

    def add_horizontal_line(self, y: float, colour: str | QColor, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> None:
        """Add a line across the plot at the data value `y`."""

        def draw_line(painter: QPainter, transform: ViewTransform) -> None:
            if 0 <= (row := float(transform.to_px(0.0, y)[1])) <= transform.height:
                painter.setPen(create_pen(colour, 1.0, style))
                painter.drawLine(0, round(row), transform.width, round(row))

        self.canvas.draw_callbacks.append(draw_line)

    def autoscale_y_axis(self, values: FloatArray, min_span: float) -> None:
        """Set the y range to contain `values` and span at least `min_span`, unless no value is finite."""
        if np.isfinite(values).any():
            min_y, max_y = float(np.nanmin(values)), float(np.nanmax(values))
            centre, half_span = (min_y + max_y) / 2, max(max_y - min_y, min_span) / 2
            self.view_box.setYRange(centre - half_span, centre + half_span * 1.25, padding=0.08)

    def render_for_export(self, painter: QPainter) -> None:
        """Draw the plot for export. This bypasses the item cache, so that SVG output contains vector graphics."""
        cache_mode = self.canvas.cacheMode()
        self.canvas.setCacheMode(self.canvas.CacheMode.NoCache)
        QGraphicsView.render(self, painter, self.rect().toRectF())  # pyqtgraph's override has a different signature
        self.canvas.setCacheMode(cache_mode)

    @override
    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        area = self.view_box.sceneBoundingRect()
        if not self.canvas.draw_callbacks:
            blank_region = QRegion(rect.toAlignedRect())
            if self.shares_x_axis and (axis := self.getAxis("bottom")).isVisible():
                blank_region -= axis.geometry().adjusted(0, -1, 20, 0).toAlignedRect()
            painter.setClipRegion(blank_region)
            painter.fillRect(rect, QColor(get_colours().base))
            painter.setPen(QColor(get_colours().muted))
            painter.drawText(
                area if self.shares_x_axis else self.sceneRect(),
                Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
                self.caption,
            )
        elif self.caption:
            text = painter.fontMetrics().elidedText(self.caption, Qt.TextElideMode.ElideRight, int(area.width()) - 16)
            draw_label(painter, compute_label_rect(painter, area.left() + 6, area.top() + 4, text), text)
