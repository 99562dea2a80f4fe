"""The commands that constrain a straight, a clothoid or an arc."""

from functools import partial
from typing import override

from PySide6.QtWidgets import QMenu

from trackfit_gui.gui.editors.base import Editor
from trackfit_gui.gui.widgets.fields import parse_number
from trackfit_gui.model import ConstraintKind, Element, ElementKind, TrackFitError
from trackfit_gui.project.element_location import round_radius

RADIUS_HELP = "+ is a right-hand curve and - a left-hand curve. Without a sign, a curve keeps its direction."


class ElementEditor(Editor[Element]):
    @override
    def add_actions(self, menu: QMenu, point: tuple[float, float] | None = None) -> None:
        element = self._location.element
        add_command, add_prompt = partial(self._add_command, menu), partial(self._add_prompt, menu)
        if element.radius_m:
            rounded_m = round_radius(element.radius_m, element.radius_sigma_m or 0.0)
            add_command(f"Round radius to {abs(rounded_m):,} m", ConstraintKind.RADIUS, value_m=float(rounded_m))
        if element.kind is ElementKind.CLOTHOID:
            add_prompt("Set transition length", {"Length (m)": f"{element.length_m:.0f}"}, self.set_transition_length)
        else:
            radius_text = f"{abs(element.radius_m):.0f}" if element.radius_m else ""
            add_prompt("Lock radius", {"Radius (m)": radius_text}, self.lock_radius, RADIUS_HELP)
            add_command("Force straight", ConstraintKind.STRAIGHT)
        is_transition = element.kind is ElementKind.CLOTHOID
        add_command("Merge its two sides" if is_transition else "Merge with next", ConstraintKind.MERGE)
        add_command("Split element", ConstraintKind.SPLIT)
        add_command("Insert arc", ConstraintKind.INSERT)
        add_command("Delete element", ConstraintKind.DELETE)
        menu.addSeparator()
        if point:
            add_command("Pass through this point", ConstraintKind.POINT, lat=point[0], lon=point[1])
        add_prompt("Pass through a typed point", self._get_position_fields(), self._add_typed_point)
        help_text = f"Applies to every element of {self._location.route.name}."
        add_prompt("Set minimum length", {"Length (m)": ""}, self._set_min_length, help_text)
        self._add_removal_actions(menu)

    def lock_radius(self, text: str) -> None:
        """Lock the radius to `text`, as `RADIUS_HELP` defines it. An empty `text` releases the radius."""
        element = self._location.element
        if (radius_m := parse_number(text, "The radius")) is None:
            return self._remove_kind(ConstraintKind.RADIUS)
        curvature_per_m = element.start_curvature_per_m + element.end_curvature_per_m
        if text.strip()[0] in "+-−" or not curvature_per_m:
            radius_m *= self._location.direction
        elif curvature_per_m < 0:
            radius_m = -radius_m
        return self._add_constraint("Lock radius", ConstraintKind.RADIUS, value_m=radius_m)

    def set_transition_length(self, text: str) -> None:
        """Lock the length of a clothoid to `text`. An empty `text` releases the length."""
        if self._location.element.kind is not ElementKind.CLOTHOID:
            raise TrackFitError("Only the length of a clothoid can be set. Other lengths follow from the fit.")
        if (length_m := parse_number(text, "The length")) is None:
            return self._remove_kind(ConstraintKind.TRANSITION_LENGTH)
        return self._add_constraint("Set transition length", ConstraintKind.TRANSITION_LENGTH, value_m=length_m)

    def _set_min_length(self, text: str) -> None:
        self._add_constraint("Set minimum length", ConstraintKind.MIN_LENGTH, value_m=parse_number(text, "The length"))

    def _get_position_fields(self) -> dict[str, str]:
        (lat,), (lon,), _ = self._location.section.fitted_line.interpolate_positions(self._location.chainage_m)
        titles = ("Easting", "Northing") if self._session.grid.to_xy(lat, lon) else ("Latitude", "Longitude")
        return dict(zip(titles, self._session.grid.format_position(lat, lon).split(", "), strict=True))

    def _add_typed_point(self, *texts: str) -> None:
        titles = list(self._get_position_fields())
        first, second = map(parse_number, texts, titles, strict=True)
        if first is None or second is None:
            raise TrackFitError(f"{titles[0]} and {titles[1].lower()} are both required.")
        lat, lon = self._session.grid.to_lat_lon(first, second) if "Easting" in titles else (first, second)
        self._add_constraint("Pass through a point", ConstraintKind.POINT, lat=lat, lon=lon)
