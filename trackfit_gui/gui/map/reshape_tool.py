"""The map tool that drags the line through a point. The elements follow, and the line stays tangent-continuous."""

from typing import override

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from trackfit_gui.gui.drawing.map_decorations import draw_callout
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.map.hit_testing import CLICK_RADIUS_PX, HitTest
from trackfit_gui.gui.map.tools import LatLon, PixelProjection, Tool
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_distance
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import Constraint, ConstraintKind, Section
from trackfit_gui.project import edits
from trackfit_gui.project.vertex_overrides import project_onto_line

MARKER_RADIUS_PX = 5.0


class ReshapeTool(Tool):
    """A drag from the line adds a point constraint, and a drag from an existing point moves it."""

    name = "Reshape"
    shortcut = "R"
    description = "Drag the line to a point that it must pass through. Drag a point to move it; Del removes it."

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._active_point: Constraint | None = None  # under the pointer, or being dragged
        self._section: Section | None = None  # during a drag
        self._target: LatLon | None = None
        session.project_changed.connect(self.cancel_gesture)

    @override
    def handle_hover(self, hit: HitTest) -> None:
        points = self._list_points()
        lat, lon = np.reshape(list(points.values()), (-1, 2)).T
        index = hit.find_nearest_index(*hit.scene.projection.to_xy(lat=lat, lon=lon))
        self._active_point = None if index is None else list(points)[index]

    @override
    def handle_click(self, hit: HitTest) -> None:
        self.session.set_selection(hit.compute_selection())

    @override
    def begin_drag(self, hit: HitTest, modifiers: Qt.KeyboardModifier) -> bool:
        self.handle_hover(hit)
        section = self.session.find_section((self._active_point or hit.compute_cursor()).section)
        if section and not (section.fit and section.fit.elements):
            self.session.show_status("Reshaping requires a CS fit without manual vertex edits")
        else:
            self._section = section
        return self._section is not None

    @override
    def update_drag(self, hit: HitTest) -> None:
        self._target = hit.lat_lon

    @override
    def end_drag(self, hit: HitTest) -> None:
        section, moved, (lat, lon) = self._section, self._active_point, hit.lat_lon
        self.cancel_gesture()
        if section:
            chainage_m = project_onto_line(section.fitted_line, (lat, lon)).chainage_m
            point = Constraint(section=section.name, chainage_m=chainage_m, kind=ConstraintKind.POINT, lat=lat, lon=lon)
            project = edits.change_constraints(self.session.project, added=[point], removed=[moved] if moved else [])
            self.session.set_selection(Selection(section=section.name))
            self.session.refit_requested.emit("Pass through a point", project)

    @override
    def handle_delete_key(self) -> None:
        if point := self._active_point:
            project = edits.change_constraints(self.session.project, removed=[point])
            self.session.refit_requested.emit("Remove constraint", project)

    @override
    def cancel_gesture(self) -> bool:
        was_active = self._section is not None
        self._active_point = self._section = self._target = None
        return was_active

    @override
    def draw_overlay(self, painter: QPainter, to_pixel: PixelProjection) -> None:
        painter.setPen(create_pen(get_colours().accent, 2.0))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for point, lat_lon in self._list_points().items():
            radius_px = CLICK_RADIUS_PX if point is self._active_point else MARKER_RADIUS_PX
            painter.drawEllipse(to_pixel(lat_lon), radius_px, radius_px)
        if self._section and self._target:
            distance_m, chainage_m = project_onto_line(self._section.fitted_line, self._target)
            (lat,), (lon,), _ = self._section.fitted_line.interpolate_positions(chainage_m)
            painter.drawLine(to_pixel((lat, lon)), target_px := to_pixel(self._target))
            painter.drawEllipse(target_px, MARKER_RADIUS_PX, MARKER_RADIUS_PX)
            draw_callout(painter, target_px, f"{format_distance(distance_m)} from the line")

    def _list_points(self) -> dict[Constraint, LatLon]:
        return {
            constraint: (constraint.lat, constraint.lon)
            for constraint in self.session.project.constraints
            if constraint.lat is not None and constraint.lon is not None
        }
