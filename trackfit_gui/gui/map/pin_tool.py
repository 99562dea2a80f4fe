"""The tool that adds a pin on the track."""

import math
from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import Qt

from trackfit_gui.geometry.local_tangent_plane import project_onto_segments, to_local_xy
from trackfit_gui.gui.map.hit_testing import HitTest
from trackfit_gui.gui.map.mercator import compute_metres_per_px, to_lat_lon
from trackfit_gui.gui.map.tools import LatLon, PanTool
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.model import Pin
from trackfit_gui.project import edits

# A click snaps to track within either distance: twice the size of a symbol, or the error of a poor receiver.
SNAP_RADIUS_PX, SNAP_RADIUS_M = 16.0, 10.0


class PinTool(PanTool):
    """A tool that adds an unsurveyed pin at each click, or selects an existing pin."""

    name = "Pin"
    shortcut = "P"
    description = "Click the track to add a pin. It is marked as not surveyed."
    cursor_shape = Qt.CursorShape.CrossCursor

    @property
    @override
    def hint(self) -> str:
        return self.description

    @override
    def handle_click(self, hit: HitTest) -> None:
        if pin_name := hit.find_pin():
            self.session.set_selection(Selection(pin=pin_name))
        else:
            add_pin(self.session, hit)

    @override
    def cancel_gesture(self) -> bool:
        return False


def add_pin(session: Session, hit: HitTest) -> None:
    """Add and select an unsurveyed pin on the section at `hit`, or else on the pass. Report a click that is on neither.

    In a project that has no section and no fix, the pin is at `hit`.
    """
    metres_per_px, pin_name = compute_metres_per_px(hit.transform), edits.generate_pin_name(session.project)
    snap_radius_m = max(SNAP_RADIUS_PX * metres_per_px, SNAP_RADIUS_M)
    cursor = hit.compute_cursor(math.hypot(hit.transform.width, hit.transform.height) + snap_radius_m / metres_per_px)
    section_distance_m = abs(cursor.offset_m) if cursor.section else math.inf
    if section_distance_m <= snap_radius_m:
        undo_label = "Split section"
        edit = partial(edits.split_section, section_name=cursor.section, lat=cursor.lat, lon=cursor.lon, pin=pin_name)
    else:
        (lat, lon), pass_distance_m = _project_onto_passes(hit)
        if snap_radius_m < (distance_m := min(section_distance_m, pass_distance_m)) < math.inf:
            session.error_reported.emit(
                f"No pin was added: the nearest track is {distance_m:,.0f} m from the click. "
                "Click a section or a pass, or use Edit > Type or paste pins."
            )
            return
        undo_label, edit = (
            "Add pin",
            partial(edits.add_pins, pins=[Pin(name=pin_name, lat=lat, lon=lon, surveyed=False)]),
        )
    if session.apply_edit(undo_label, edit):
        session.set_selection(Selection(pin=pin_name))


def _project_onto_passes(hit: HitTest) -> tuple[LatLon, float]:
    """Return the point nearest to `hit` on the pass of the nearest fix, and its distance (infinite if none)."""
    fixes, (x, y) = hit.scene.fixes, hit.transform.from_px(hit.pixel.x(), hit.pixel.y())
    if not len(fixes.x):
        return hit.lat_lon, math.inf
    nearest = np.argmin((fixes.x - x) ** 2 + (fixes.y - y) ** 2)
    neighbours = np.clip(nearest + np.array([-1, 1]), 0, len(fixes.x) - 1)
    is_same_pass = fixes.records.pass_index[fixes.rows[neighbours]] == fixes.records.pass_index[fixes.rows[nearest]]
    start, end = (
        np.column_stack([fixes.x[i], fixes.y[i]]) for i in (nearest, np.where(is_same_pass, neighbours, nearest))
    )
    fraction, distance = project_onto_segments(np.array([x, y]), start, end)
    lat, lon = to_lat_lon(*(start + fraction[:, None] * (end - start))[np.abs(distance).argmin()])
    return (lat, lon), float(np.linalg.norm(to_local_xy(lat=lat, lon=lon, origin=hit.lat_lon)))
