"""The commands that constrain a constant gradient or a vertical curve."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtWidgets import QMenu

from trackfit_gui.gui.editors.base import Editor
from trackfit_gui.gui.widgets.fields import parse_number
from trackfit_gui.model import ConstraintKind, TrackFitError, VerticalElement
from trackfit_gui.project.element_location import GRADIENT_STEPS, locate_element, round_radius, round_value

GRADIENT_HELP = "Positive where the track rises with the chainage."
# A vertical radius has no standard deviation of its own. Heights rarely determine it better than to this fraction.
RADIUS_SIGMA_FRACTION = 0.02


class GradientEditor(Editor[VerticalElement]):
    @override
    def add_actions(self, menu: QMenu, point: tuple[float, float] | None = None) -> None:
        element, direction = self._location.element, self._location.direction
        add_command, add_prompt = partial(self._add_command, menu), partial(self._add_prompt, menu)
        if element.radius_m:
            radius_m = abs(element.radius_m)
            rounded_m = round_radius(radius_m, RADIUS_SIGMA_FRACTION * radius_m)
            add_command(f"Round radius to {rounded_m:,} m", ConstraintKind.VERTICAL_RADIUS, value_m=float(rounded_m))
            add_prompt("Lock radius", {"Radius (m)": f"{radius_m:.0f}"}, self.lock_radius)
            interval = {"chainage_m": element.start_m, "value_m": element.length_m}
            add_command("Force constant gradient", ConstraintKind.CONSTANT_GRADIENT, **interval)
        else:
            rounded = round(round_value(element.start_gradient, element.gradient_sigma or 0.0, GRADIENT_STEPS), 9)
            add_command(
                f"Round gradient to {1000 * direction * rounded:zg} ‰", ConstraintKind.GRADIENT, gradient=rounded
            )
            fields = {"Gradient (‰)": f"{1000 * direction * element.start_gradient:z.2f}"}
            add_prompt("Lock gradient", fields, self.lock_gradient, GRADIENT_HELP)
            add_command("Merge with next", ConstraintKind.VERTICAL_MERGE)
        add_command("Split element", ConstraintKind.VERTICAL_SPLIT)
        add_command("Delete element", ConstraintKind.VERTICAL_DELETE)
        menu.addSeparator()
        line = self._location.section.fitted_line
        height_m = np.interp(self._location.chainage_m, line.chainage_m, line.height_m)
        fields = {"Chainage (m)": f"{self._location.route_chainage_m:.3f}", "Height (m)": f"{height_m:.3f}"}
        add_prompt("Pass through a height", fields, self._add_height)
        self._add_removal_actions(menu)

    def lock_gradient(self, text: str) -> None:
        """Lock the gradient to `text`, in per mille. An empty `text` releases the gradient."""
        if self._location.element.radius_m:
            raise TrackFitError("A vertical curve has no gradient of its own. Lock a gradient next to it.")
        if (per_mille := parse_number(text, "The gradient")) is None:
            return self._remove_kind(ConstraintKind.GRADIENT)
        gradient = self._location.direction * per_mille / 1000
        return self._add_constraint("Lock gradient", ConstraintKind.GRADIENT, gradient=gradient)

    def lock_radius(self, text: str) -> None:
        """Lock the radius of a vertical curve to `text`. An empty `text` releases the radius."""
        if not self._location.element.radius_m:
            raise TrackFitError("A constant gradient has no radius. Split it to add a vertical curve.")
        if (radius_m := parse_number(text, "The radius")) is None:
            return self._remove_kind(ConstraintKind.VERTICAL_RADIUS)
        return self._add_constraint("Lock radius", ConstraintKind.VERTICAL_RADIUS, value_m=abs(radius_m))

    def _add_height(self, chainage_text: str, height_text: str) -> None:
        project, route = self._session.project, self._location.route
        chainage_m, length_m = parse_number(chainage_text, "The chainage"), route.fitted_line.length_m
        if chainage_m is None or not 0 <= chainage_m <= length_m:
            raise TrackFitError(f"The chainage must be between 0 and {length_m:.3f} m.")
        if location := locate_element(project, route, chainage_m, is_vertical=True):
            edited = location.add_constraint(
                project, ConstraintKind.HEIGHT, value_m=parse_number(height_text, "The height")
            )
            self._session.refit_requested.emit("Pass through a height", edited)
