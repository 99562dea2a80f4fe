"""The curvature diagram. Curvature is zero on a straight, constant on an arc and linear on a clothoid."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtGui import QColor, QPainter

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.drawing.polylines import draw_band
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.element_menu import install_element_menu
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.model import Element, Section
from trackfit_gui.model.curvature import compute_curvature_diagram

# A larger radius has no significance in railway engineering, and is reported as straight.
MAX_RADIUS_M = 50_000.0


class CurvaturePlot(ChainagePlot):
    """Curvature against chainage, positive to the right, with the radius of each arc."""

    name, y_label = "curvature", "Curvature (1/km)"

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions)
        install_element_menu(self, self.session, self.to_chainage_m)

    @override
    def draw(self, section: Section) -> None:
        fit, theme = section.fit, get_colours()
        elements = fit.elements if fit else ()
        chainage_m, curvature_per_m = compute_curvature_diagram(section)
        curvature_per_km = 1000 * curvature_per_m
        self._diagram = chainage_m, curvature_per_km

        def fill_area(painter: QPainter, transform: ViewTransform) -> None:
            painter.setBrush(apply_opacity(theme.accent, 0.14))
            half_height = curvature_per_km / 2
            draw_band(painter, transform, chainage_m, half_height, np.zeros(len(chainage_m)), half_height)

        for interval in fit.freeform if fit else ():
            self.shade_interval(interval, apply_opacity(theme.warning, 0.12))
        self.canvas.draw_callbacks.append(fill_area)
        self.add_horizontal_line(0.0, theme.grid)
        self.add_line(chainage_m, curvature_per_km, theme.accent, 2.0)
        self.canvas.draw_callbacks.append(partial(_draw_radius_labels, elements=elements))
        self.caption = "straights, clothoids and arcs" if elements else "from the deflection angle at each vertex"
        self.caption += "; free-form intervals are shaded" if fit and fit.freeform else ""
        self.autoscale_y_axis(np.append(curvature_per_km, 0.0) * 1.2, 0.2)

    @override
    def format_readout(self, section: Section, chainage_m: float) -> str:
        curvature_per_km = float(np.interp(chainage_m, *self._diagram))
        if abs(curvature_per_km) * MAX_RADIUS_M < 1000:
            return "straight"
        return f"radius {1000 / abs(curvature_per_km):,.0f} m to the {'right' if curvature_per_km > 0 else 'left'}"


def _draw_radius_labels(painter: QPainter, transform: ViewTransform, elements: tuple[Element, ...]) -> None:
    """Label each arc in `elements` with its radius, omitting a label that would overlap the previous one."""
    painter.setPen(QColor(get_colours().foreground))
    metrics, min_left_px = painter.fontMetrics(), 0.0
    for element in elements:
        if (radius_m := element.radius_m) and element.length_m * transform.x_scale > 8:
            text = f"R {abs(radius_m):,.0f}"
            column, row = map(float, transform.to_px(element.start_m + element.length_m / 2, 1000 / radius_m))
            half_width_px = metrics.horizontalAdvance(text) / 2
            if min_left_px <= column - half_width_px and column < transform.width and abs(row) < 2 * transform.height:
                # In a low plot, the caption or the edge would hide a label outside the diagram.
                is_above = row > 2 * metrics.height() if radius_m > 0 else row + metrics.height() > transform.height
                baseline_px = row + (-5 if is_above else metrics.ascent() + 3)
                painter.drawText(round(column - half_width_px), round(baseline_px), text)
                min_left_px = column + half_width_px + 6
