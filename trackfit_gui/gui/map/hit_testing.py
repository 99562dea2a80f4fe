"""Hit testing of pins, sections, vertices and fixes at a pixel of the map."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.local_tangent_plane import project_onto_segments, to_local_xy
from trackfit_gui.gui.drawing.polylines import find_visible_segments
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.mercator import to_lat_lon
from trackfit_gui.gui.map.scene import Scene
from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.model import FixStatus

CLICK_RADIUS_PX = 8.0
# The status bar shows chainage and offset while the pointer is within this distance of a section.
CURSOR_RADIUS_PX = 120.0


@dataclass(frozen=True)
class HitTest:
    """Queries for the items of `scene` near `pixel`. The search radius is `CLICK_RADIUS_PX` unless stated."""

    scene: Scene
    transform: ViewTransform
    pixel: QPointF

    @property
    def lat_lon(self) -> tuple[float, float]:
        """The latitude and longitude of `pixel`, in degrees."""
        return to_lat_lon(*self.transform.from_px(self.pixel.x(), self.pixel.y()))

    def compute_cursor(self, radius_px: float = CLICK_RADIUS_PX) -> Cursor:
        """Return the cursor at `pixel`, with the chainage and offset on the nearest section within `radius_px`."""
        lat, lon = self.lat_lon
        if not (track := self.scene.track) or not self.scene.project.track_map:
            return Cursor(lat=lat, lon=lon)
        lines = track.lines
        candidates = np.flatnonzero(find_visible_segments(self._create_search_window(radius_px), lines.x, lines.y, 0))
        start_px, end_px = (
            np.column_stack(self.transform.to_px(lines.x[i], lines.y[i])) for i in (candidates, candidates + 1)
        )
        distance_px = np.abs(project_onto_segments(np.array([self.pixel.x(), self.pixel.y()]), start_px, end_px)[1])
        if not len(candidates) or distance_px.min() > radius_px:
            return Cursor(lat=lat, lon=lon)
        index = int(candidates[distance_px.argmin()])
        endpoints = np.array([to_lat_lon(lines.x[i], lines.y[i]) for i in (index, index + 1)])
        endpoints_xy = to_local_xy(lat=endpoints[:, 0], lon=endpoints[:, 1], origin=(lat, lon))
        fraction, offset_m = project_onto_segments(np.zeros(2), *endpoints_xy)
        section_name = self.scene.project.track_map.sections[lines.line_index[index]].name
        chainage_m = float(np.interp(fraction, [0, 1], lines.chainage_m[index : index + 2]))
        return Cursor(lat=lat, lon=lon, section=section_name, chainage_m=chainage_m, offset_m=float(offset_m))

    def find_pin(self) -> str:
        """Return the name of the nearest pin, or "" if there is none."""
        index = self.find_nearest_index(*self.scene.pins_xy)
        return "" if index is None else self.scene.project.displayed_pins[index].name

    def find_vertex(self) -> tuple[str, int] | None:
        """Return the section name and the vertex index of the nearest vertex, or None."""
        track, track_map = self.scene.track, self.scene.project.track_map
        if not track or not track_map:
            return None
        vertices = track.vertices
        if (index := self.find_nearest_index(vertices.x, vertices.y)) is None:
            return None
        return track_map.sections[vertices.section_index[index]].name, int(vertices.vertex_index[index])

    def find_fix(self) -> tuple[str, FixStatus] | None:
        """Return the pass name and the status of the nearest fix, or None."""
        records, row = self.scene.fixes.records, self._find_fix_row()
        return None if row is None else (records.pass_names[records.pass_index[row]], FixStatus(records.status[row]))

    def compute_selection(self) -> Selection:
        """Return the selection for a click at `pixel`.

        The priority order is a pin, a section within half the radius, a fix with its pass, and any other section.
        """
        if pin_name := self.find_pin():
            return Selection(pin=pin_name)
        if section_name := self.compute_cursor(CLICK_RADIUS_PX / 2).section:
            return Selection(section=section_name)
        if (row := self._find_fix_row()) is not None:
            return Selection.from_fix(self.scene.fixes.records, row)
        return Selection(section=self.compute_cursor().section)

    def _find_fix_row(self) -> int | None:
        return self.scene.fixes.find_nearest_row(self.transform, self.pixel, CLICK_RADIUS_PX)

    def _create_search_window(self, radius_px: float) -> ViewTransform:
        """Return a transform whose viewport is the square that extends `radius_px` from `pixel`."""
        x, y = self.transform.from_px(self.pixel.x(), self.pixel.y())
        size_px, scale = int(2 * radius_px), self.transform.x_scale
        return ViewTransform(centre_x=x, centre_y=y, x_scale=scale, y_scale=scale, width=size_px, height=size_px)

    def find_nearest_index(self, x: FloatArray, y: FloatArray) -> int | None:
        """Return the index of the nearest of the map coordinates `x`, `y`, or None."""
        columns, rows = self.transform.to_px(x, y)
        distance_px = np.hypot(columns - self.pixel.x(), rows - self.pixel.y())
        return int(distance_px.argmin()) if len(x) and distance_px.min() <= CLICK_RADIUS_PX else None
