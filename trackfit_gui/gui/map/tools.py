"""Map tools, which handle the left mouse button: the base class, and the pan and measure tools."""

from collections.abc import Callable
from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from trackfit_gui.geometry import ellipsoid
from trackfit_gui.gui.drawing.map_decorations import draw_callout
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.map.hit_testing import HitTest
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_distance
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.project import edits

type LatLon = tuple[float, float]  # degrees
type PixelProjection = Callable[[LatLon], QPointF]


class Tool:
    """The base class of map tools. Every handler does nothing by default."""

    name = ""
    shortcut = ""
    description = ""
    cursor_shape = Qt.CursorShape.CrossCursor
    min_vertex_spacing_px = 60.0  # denser vertex markers are hidden, because they would obscure the annotations

    def __init__(self, session: Session) -> None:
        self.session = session

    @property
    def hint(self) -> str:
        """The usage text that the map shows while the tool is active."""
        return self.description

    def begin_drag(self, hit: HitTest, modifiers: Qt.KeyboardModifier) -> bool:
        """Return whether the tool handles a drag that starts at `hit`. If it does not, the drag pans the map."""
        return False

    def handle_double_click(self, hit: HitTest) -> bool:
        """Return whether the tool consumed a double click at `hit`. If it did not, the map zooms in."""
        return True

    def cancel_gesture(self) -> bool:
        """Discard the gesture in progress, and return whether there was one."""
        return False

    def handle_hover(self, hit: HitTest) -> None: ...
    def handle_click(self, hit: HitTest) -> None: ...
    def update_drag(self, hit: HitTest) -> None: ...
    def end_drag(self, hit: HitTest) -> None: ...
    def handle_delete_key(self) -> None: ...
    def draw_overlay(self, painter: QPainter, to_pixel: PixelProjection) -> None: ...


class PanTool(Tool):
    """The default tool: a drag pans the map, and a click selects an item."""

    name = "Pan"
    shortcut = "H"
    description = "Drag to pan the map. Click a pin, a section or a fix to select it."
    cursor_shape = Qt.CursorShape.ArrowCursor

    @property
    @override
    def hint(self) -> str:
        return ""

    @override
    def handle_click(self, hit: HitTest) -> None:
        self.session.set_selection(hit.compute_selection())

    @override
    def handle_double_click(self, hit: HitTest) -> bool:
        return False

    @override
    def handle_delete_key(self) -> None:
        if pin_name := self.session.selection.pin:
            self.session.apply_edit("Delete pin", partial(edits.delete_pins, names=[pin_name]))

    @override
    def cancel_gesture(self) -> bool:
        self.session.set_selection(Selection())
        return True


class MeasureTool(Tool):
    """A tool that measures the geodesic length of a clicked path. Clicks snap to pins."""

    name = "Measure"
    shortcut = "M"
    description = "Click to add points. Double-click to finish; Esc clears."

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._clicked_points: list[LatLon] = []
        self._hover_point: LatLon | None = None
        self._is_finished = False

    @property
    def readout(self) -> str:
        """The path's length on the ellipsoid and the azimuth of its last segment, or "" for fewer than two points."""
        if len(self._path) < 2:
            return ""
        lat, lon = np.transpose(self._path)
        azimuth_deg, _, length_m = ellipsoid.measure_segments(lat=lat, lon=lon)
        return f"{format_distance(length_m.sum())}, azimuth {azimuth_deg[-1] % 360:.2f}°"

    @property
    def _path(self) -> list[LatLon]:
        if self._clicked_points and self._hover_point:
            return [*self._clicked_points, self._hover_point]
        return self._clicked_points

    @override
    def handle_hover(self, hit: HitTest) -> None:
        self._hover_point = None if self._is_finished else hit.lat_lon

    @override
    def handle_click(self, hit: HitTest) -> None:
        if self._is_finished:
            self._clicked_points = []
        pin = self.session.find_pin(hit.find_pin())
        self._clicked_points.append((pin.lat, pin.lon) if pin else hit.lat_lon)
        self._hover_point, self._is_finished = None, False
        self.session.show_status(self.readout)

    @override
    def handle_double_click(self, hit: HitTest) -> bool:
        self._hover_point, self._is_finished = None, True
        return True

    @override
    def cancel_gesture(self) -> bool:
        was_active, self._clicked_points = bool(self._clicked_points), []
        return was_active

    @override
    def draw_overlay(self, painter: QPainter, to_pixel: PixelProjection) -> None:
        if pixels := [to_pixel(lat_lon) for lat_lon in self._path]:
            painter.setPen(create_pen(get_colours().accent, 2.0))
            painter.drawPolyline(pixels)
            painter.setPen(create_pen(get_colours().accent, 7.0))
            painter.drawPoints(pixels)
            draw_callout(painter, pixels[-1], self.readout)
