"""The plot of the fixes' lateral offsets from the fitted line, with the error band and the tolerance."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QApplication

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.drawing.polylines import decimate_indices, draw_band
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.fix_exclusion import apply_lasso, draw_lasso
from trackfit_gui.gui.fix_style import FixDisplay, FixLayer, FixStyles
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.text import format_distance
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.model import FixMatches, FixStatus, Progress, Section
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.project import Project

CLICK_RADIUS_PX = 6.0  # slightly more than the diameter of a dot
# The initial y range ends at this percentile of the used fixes on each side, so that outliers do not set the scale.
Y_RANGE_PERCENTILE = 99.5


class OffsetsPlot(ChainagePlot):
    """The offset of each fix against chainage, either as recorded or corrected for receiver offset and drift.

    A click selects a fix. While the Lasso tool is active, a drag excludes fixes and Shift+drag restores them.
    """

    name, y_label = "offsets", "Offset right (m)"

    def __init__(self, actions: Actions, *, corrected: bool = False) -> None:
        self._fixes: FixLayer | None = None
        self._min_range_m: FloatArray | None = None  # set until the y axis has been scaled to the fixes
        self._lasso_action = actions["lasso"]
        self._lasso_px: list[QPointF] = []  # in the pixels of the view box
        self._is_restoring = False
        self._press_position: QPointF | None = None  # None unless the left button is down
        super().__init__(actions)
        self._correction_action = self.add_menu_action("Subtract receiver offset and drift", self.reset_view)
        self._correction_action.setCheckable(True)
        self._correction_action.setChecked(corrected)
        self._lasso_action.toggled.connect(self._update_cursor_shape)
        self._update_cursor_shape()
        self._layer_key: tuple[object, ...] = ()  # the inputs of the latest job
        RefreshScheduler(self, self._load_fixes, self.session.project_changed, self.session.fix_display_changed)

    @override
    def draw(self, section: Section) -> None:
        line, theme, project = section.fitted_line, get_colours(), self.session.project
        indices = decimate_indices(len(line))
        chainage_m, half_width_m = line.chainage_m[indices], BAND_COVERAGE_FACTOR * line.sigma_m[indices]
        zeros = np.zeros(len(indices))
        self._fixes, self._layer_key = None, ()

        def draw_error_band(painter: QPainter, transform: ViewTransform) -> None:
            painter.setBrush(apply_opacity(theme.accent, 0.18))
            draw_band(painter, transform, chainage_m, zeros, zeros, half_width_m)

        for gap in section.fit.gaps if section.fit else ():
            self.shade_interval(gap, apply_opacity(theme.warning, 0.12))
        self.canvas.draw_callbacks += [draw_error_band, self._draw_fixes]
        self.add_horizontal_line(0.0, theme.foreground)
        tolerance_m = (project.result.inputs if project.result else project).settings.tolerance_m
        for sign in (-1, 1):
            self.add_line(chainage_m, sign * half_width_m, theme.accent, 1.0)
            self.add_horizontal_line(sign * tolerance_m, apply_opacity(theme.foreground, 0.6), Qt.PenStyle.DashLine)
        correction = "corrected" if self._correction_action.isChecked() else "uncorrected"
        self.caption = f"{correction} fixes, 95% band, tolerance (dashed)" if section.fit else "no fixes"
        self._min_range_m = np.fmax(np.fmax.reduce(half_width_m), tolerance_m) * np.array([-1.0, 1.0])
        self.autoscale_y_axis(self._min_range_m, 0.0)
        self._load_fixes()

    @override
    def format_readout(self, section: Section, chainage_m: float) -> str:
        line = section.fitted_line
        half_width_m = BAND_COVERAGE_FACTOR * float(np.interp(chainage_m, line.chainage_m, line.sigma_m))
        return f"95% band ±{format_distance(half_width_m)}" if half_width_m >= 0 else ""

    @override
    def to_offset_m(self, y: float) -> float:
        return y

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._press_position = event.position() if event.button() == Qt.MouseButton.LeftButton else None
        if event.button() == Qt.MouseButton.LeftButton and self._lasso_action.isChecked():
            self._lasso_px = [self._to_canvas_pixel(event)]
            self._is_restoring = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        else:
            super().mousePressEvent(event)

    @override
    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._lasso_px:
            self._lasso_px.append(self._to_canvas_pixel(event))
            self.viewport().update()
        else:
            super().mouseMoveEvent(event)

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        polygon_px, press_position = self._lasso_px, self._press_position
        self._lasso_px, self._press_position = [], None
        if not polygon_px:
            super().mouseReleaseEvent(event)
        self.viewport().update()
        if not (self._fixes and self.section) or press_position is None:
            return
        path_px = np.array([point.toTuple() for point in polygon_px or (press_position, event.position())])
        transform = self.canvas.view_transform
        if np.ptp(path_px, axis=0).sum() < QApplication.startDragDistance() / 2:
            row = self._fixes.find_nearest_row(transform, self._to_canvas_pixel(event), CLICK_RADIUS_PX)
            fix_selection = None if row is None else Selection.from_fix(self._fixes.records, row)
            self.session.set_selection(fix_selection or Selection(section=self.section.name))
        elif polygon_px:
            apply_lasso(self.session, self._fixes, transform, polygon_px, restore=self._is_restoring)

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._lasso_px:
            self._lasso_px, self._press_position = [], None
            self.viewport().update()
        else:
            super().keyPressEvent(event)

    @override
    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        super().drawForeground(painter, rect)
        if self._lasso_px:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            polygon_px = [point + self.view_box.scenePos() for point in self._lasso_px]
            draw_lasso(painter, polygon_px, restore=self._is_restoring)

    def _to_canvas_pixel(self, event: QMouseEvent) -> QPointF:
        return self.mapToScene(event.position().toPoint()) - self.view_box.scenePos()

    def _update_cursor_shape(self) -> None:
        is_active = self._lasso_action.isChecked()
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if is_active else Qt.CursorShape.ArrowCursor)

    def _load_fixes(self) -> None:
        """Start a job that builds the layer of fixes, unless its inputs are unchanged."""
        section, project, display = self.section, self.session.project, self.session.fix_display
        key = section, project.survey, project.switched_off, display
        if section and section.fit and section is self.session.active_section and key != self._layer_key:
            self._layer_key = key
            task = partial(_build_fix_layer, project, display, section.fit.matches, self._correction_action.isChecked())
            self.session.jobs.start_job(self.objectName(), task, partial(self._set_fix_layer, section))

    def _set_fix_layer(self, section: Section, job_result: tuple[FixLayer, FloatArray]) -> None:
        if section is self.section:
            self._fixes, offset_range_m = job_result
            if self._min_range_m is not None:  # an exclusion or a filter preserves the user's zoom
                self.autoscale_y_axis(np.append(offset_range_m, self._min_range_m), 0.0)
            self._min_range_m = None
            self.canvas.update()

    def _draw_fixes(self, painter: QPainter, transform: ViewTransform) -> None:
        if self._fixes:
            selection = self.session.selection
            self._fixes.draw_unused(painter, transform, selection.pass_name)
            self._fixes.draw_used(painter, transform, selection.pass_name)
            self._fixes.draw_selected(painter, transform, selection.fixes)


def _build_fix_layer(
    project: Project, display: FixDisplay, matches: FixMatches, corrected: bool, progress: Progress
) -> tuple[FixLayer, FloatArray]:
    """Return the fixes in `matches` that `display` shows, and the y range of all used `matches` in metres."""
    styles = FixStyles.from_project(project, display)
    progress.check_cancelled()
    offset_m, rows = matches.residual_m if corrected else matches.offset_m, styles.records.find_match_rows(matches)
    used_offset_m = offset_m[matches.status == FixStatus.USED]
    percentiles = [100 - Y_RANGE_PERCENTILE, Y_RANGE_PERCENTILE]
    offset_range_m = np.percentile(used_offset_m, percentiles) * 1.2 if len(used_offset_m) else np.empty(0)
    indices = np.flatnonzero(np.append(styles.is_visible, False)[rows])
    status = styles.records.get_match_statuses(rows[indices], matches.status[indices])
    return FixLayer(styles, rows[indices], matches.chainage_m[indices], offset_m[indices], status), offset_range_m
