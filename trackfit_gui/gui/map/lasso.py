"""The lasso tool, which excludes or restores the fixes inside a freehand polygon."""

from typing import override

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from trackfit_gui.gui.fix_exclusion import apply_lasso, draw_lasso
from trackfit_gui.gui.map.hit_testing import HitTest
from trackfit_gui.gui.map.tools import LatLon, PixelProjection, Tool
from trackfit_gui.gui.session import Session


class LassoTool(Tool):
    """A tool that edits the displayed fixes of the selected pass, or of all enabled passes if none is selected."""

    name = "Lasso"
    shortcut = "L"
    description = "Drag around fixes to exclude them. Hold Shift to restore them."

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._polygon: list[LatLon] = []
        self._is_restoring = False

    @property
    @override
    def hint(self) -> str:
        pass_name = self.session.selection.pass_name
        return f"Only {pass_name}. {self.description}" if pass_name else self.description

    @override
    def begin_drag(self, hit: HitTest, modifiers: Qt.KeyboardModifier) -> bool:
        self._polygon, self._is_restoring = [hit.lat_lon], bool(modifiers & Qt.KeyboardModifier.ShiftModifier)
        return True

    @override
    def handle_click(self, hit: HitTest) -> None:
        self._polygon = []
        self.session.set_selection(hit.compute_selection())

    @override
    def update_drag(self, hit: HitTest) -> None:
        self._polygon.append(hit.lat_lon)

    @override
    def end_drag(self, hit: HitTest) -> None:
        lat, lon = zip(*self._polygon, strict=True)
        polygon_px = list(
            map(QPointF, *hit.transform.to_px(*hit.scene.projection.to_xy(lat=lat, lon=lon)), strict=True)
        )
        self._polygon = []
        apply_lasso(self.session, hit.scene.fixes, hit.transform, polygon_px, restore=self._is_restoring)

    @override
    def cancel_gesture(self) -> bool:
        was_active, self._polygon = bool(self._polygon), []
        return was_active

    @override
    def draw_overlay(self, painter: QPainter, to_pixel: PixelProjection) -> None:
        if self._polygon:
            draw_lasso(painter, [to_pixel(lat_lon) for lat_lon in self._polygon], restore=self._is_restoring)
