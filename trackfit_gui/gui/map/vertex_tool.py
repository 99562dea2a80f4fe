"""The vertex tool, which moves, adds and deletes the vertices of a section."""

from functools import partial
from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter

from trackfit_gui.gui.drawing.map_decorations import draw_callout
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.drawing.symbols import MIN_VERTEX_SPACING_PX
from trackfit_gui.gui.map.hit_testing import HitTest
from trackfit_gui.gui.map.tools import LatLon, PixelProjection, Tool
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import Section
from trackfit_gui.project import Project, edits


class VertexTool(Tool):
    """A tool that edits interior vertices, and previews the section's AD during a drag."""

    name = "Vertex"
    shortcut = "V"
    min_vertex_spacing_px = MIN_VERTEX_SPACING_PX
    description = "Drag a vertex to move it. Double-click the line to add one; Del deletes it."

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._active_vertex: tuple[str, int] | None = None  # section name and index of the hovered or dragged vertex
        self._preview_section: Section | None = None  # the section with the dragged vertex at the pointer
        session.project_changed.connect(self.cancel_gesture)

    @property
    def readout(self) -> str:
        """The AD of the previewed section and its change from the current AD, or "" outside a drag."""
        preview = self._preview_section
        current = self.session.find_section(preview.name) if preview else None
        if not (preview and preview.fit and current and current.fit):
            return ""
        return f"AD {preview.fit.ad_m:.4f} m ({preview.fit.ad_m - current.fit.ad_m:+.4f})"

    @override
    def handle_hover(self, hit: HitTest) -> None:
        self._active_vertex = find_interior_vertex(self.session, hit)

    @override
    def handle_click(self, hit: HitTest) -> None:
        vertex = self._active_vertex
        self.session.set_selection(Selection(section=vertex[0]) if vertex else hit.compute_selection())

    @override
    def begin_drag(self, hit: HitTest, modifiers: Qt.KeyboardModifier) -> bool:
        self.handle_hover(hit)
        return self._active_vertex is not None

    @override
    def update_drag(self, hit: HitTest) -> None:
        vertex = self._active_vertex
        if vertex and (track_map := _move_vertex(self.session.project, vertex, hit.lat_lon).track_map):
            self._preview_section = next(section for section in track_map.sections if section.name == vertex[0])

    @override
    def end_drag(self, hit: HitTest) -> None:
        if vertex := self._active_vertex:
            self.session.set_selection(Selection(section=vertex[0]))
            self.session.apply_edit("Move vertex", partial(_move_vertex, vertex=vertex, lat_lon=hit.lat_lon))

    @override
    def handle_double_click(self, hit: HitTest) -> bool:
        if hit.compute_cursor().section and not hit.find_vertex():
            add_vertex(self.session, hit)
        return True

    @override
    def handle_delete_key(self) -> None:
        if self._active_vertex:
            delete_vertex(self.session, *self._active_vertex)

    @override
    def cancel_gesture(self) -> bool:
        was_active = self._preview_section is not None
        self._active_vertex = self._preview_section = None
        return was_active

    @override
    def draw_overlay(self, painter: QPainter, to_pixel: PixelProjection) -> None:
        if not self._active_vertex:
            return
        section_name, index = self._active_vertex
        if not (section := self._preview_section or self.session.find_section(section_name)):
            return
        line, neighbourhood = section.vertices, slice(index - 1, index + 2)
        pixels = [to_pixel(lat_lon) for lat_lon in zip(line.lat[neighbourhood], line.lon[neighbourhood], strict=True)]
        painter.setPen(create_pen(get_colours().accent, 2.0))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if self._preview_section:
            painter.drawPolyline(pixels)
        painter.drawRect(QRectF(-6, -6, 12, 12).translated(pixels[1]))
        draw_callout(painter, pixels[1], self.readout)


def find_interior_vertex(session: Session, hit: HitTest) -> tuple[str, int] | None:
    """Return the section name and the index of the vertex at `hit`, or None.

    An end vertex is a pin and gives None. So does a scene of an older project state, whose indices may be invalid.
    """
    vertex = hit.find_vertex() if hit.scene.project is session.project else None
    section = session.find_section(vertex[0]) if vertex else None
    return vertex if vertex and section and 0 < vertex[1] < len(section.vertices) - 1 else None


def add_vertex(session: Session, hit: HitTest) -> None:
    """Add a vertex at `hit` to the nearest section, as one undo step."""
    cursor = hit.compute_cursor()
    session.apply_edit(
        "Add vertex", lambda project: edits.add_vertex(project, cursor.section, lat=cursor.lat, lon=cursor.lon)
    )


def delete_vertex(session: Session, section_name: str, index: int) -> None:
    """Delete vertex `index` of the section `section_name`, as one undo step."""
    session.apply_edit("Delete vertex", lambda project: edits.delete_vertex(project, section_name, index))


def _move_vertex(project: Project, vertex: tuple[str, int], lat_lon: LatLon) -> Project:
    return edits.move_vertex(project, *vertex, lat=lat_lon[0], lon=lat_lon[1])
