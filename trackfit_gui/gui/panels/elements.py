"""The Elements panel, an editable table of the straights, clothoids and arcs of the active section."""

import math
from dataclasses import dataclass
from functools import partial
from typing import override

import numpy as np

from trackfit_gui.geometry.local_tangent_plane import to_local_xy
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.editors.horizontal import RADIUS_HELP, ElementEditor
from trackfit_gui.gui.panels.constraint_table import ConstraintTablePanel
from trackfit_gui.gui.panels.position_columns import PositionColumns
from trackfit_gui.gui.text import format_distance
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import Element, ElementKind, Section
from trackfit_gui.referencing.centre_line import interpolate_centre_line

BEARING_BASELINE_M = 0.1  # the chord that stands for the tangent at the start of an element
SIGMA = "\N{GREEK SMALL LETTER SIGMA}"


@dataclass(frozen=True)
class ElementRow:
    """An element, with the position of its start and the (lat, lon) of a chord that is centred there."""

    element: Element
    lat: float
    lon: float
    chord: tuple[tuple[float, float], tuple[float, float]]

    @property
    def start_m(self) -> float:
        return self.element.start_m

    @property
    def length_m(self) -> float:
        return self.element.length_m


class ElementsPanel(ConstraintTablePanel[ElementRow]):
    hint = "To constrain an element, type a radius or a clothoid's length, or right-click its row."

    def __init__(self, actions: Actions) -> None:
        positions = PositionColumns[ElementRow](actions.session.grid)
        edit_length = partial(self.edit_cell, ElementEditor.set_transition_length)
        edit_radius = partial(self.edit_cell, ElementEditor.lock_radius)
        columns: list[Column[ElementRow]] = [
            Column("Element", lambda row: row.element.kind.value),
            Column("From (m)", lambda row: row.element.start_m, 1),
            Column(
                "Length (m)", lambda row: row.element.length_m, 2, "Type a clothoid's length to lock it", edit_length
            ),
            Column(
                SIGMA, lambda row: row.element.length_sigma_m, 1, "Standard deviation of the length (m)", muted=True
            ),
            Column("Radius (m)", _get_radius_m, 2, f"Type a radius to lock it. {RADIUS_HELP}", edit_radius),
            Column(
                SIGMA, lambda row: row.element.radius_sigma_m, 1, "Standard deviation of the radius (m)", muted=True
            ),
            Column("A (m)", _compute_clothoid_parameter_m, 1, "The clothoid parameter"),
            Column("Constraints", self.format_constraints),
            *positions.columns,
            Column("Bearing (°)", self._compute_bearing_deg, 4, "At the start, from grid north or else true north"),
            Column("End radius (m)", _get_end_radius_m, 1, "At the end of a clothoid"),
        ]
        super().__init__(actions, "elements", columns, "Elements require a CS fit without manual vertex edits.")
        positions.attach_to_table(self.table)

    @override
    def build_rows(self) -> list[ElementRow]:
        section = self.session.active_section
        if not (section and section.fit and section.fit.elements):
            return []
        start_m = [element.start_m for element in section.fit.elements]
        chainage_m = np.add.outer(start_m, BEARING_BASELINE_M * np.array([0, -0.5, 0.5]))
        points = np.column_stack(interpolate_centre_line(section, chainage_m.ravel())[:2]).reshape(-1, 3, 2).tolist()
        return [
            ElementRow(element, start[0], start[1], (tuple(before), tuple(after)))
            for element, (start, before, after) in zip(section.fit.elements, points, strict=True)
        ]

    @override
    def format_heading(self, section: Section) -> str:
        return f"{section.name}:  AD {format_distance(section.fit.ad_m)}." if section.fit else ""

    def _compute_bearing_deg(self, row: ElementRow) -> float:
        before, after = (self.session.grid.to_xy(*point) for point in row.chord)
        if not (before and after):
            lat, lon = np.transpose(row.chord)
            before, after = to_local_xy(lat=lat, lon=lon, origin=(row.lat, row.lon))
        return math.degrees(math.atan2(after[0] - before[0], after[1] - before[1])) % 360


def _get_radius_m(row: ElementRow) -> float | None:
    return row.element.radius_m


def _get_end_radius_m(row: ElementRow) -> float | None:
    curvature_per_m = row.element.end_curvature_per_m
    return 1 / curvature_per_m if curvature_per_m and row.element.kind is ElementKind.CLOTHOID else None


def _compute_clothoid_parameter_m(row: ElementRow) -> float | None:
    change_per_m = abs(row.element.end_curvature_per_m - row.element.start_curvature_per_m)
    return math.sqrt(row.element.length_m / change_per_m) if change_per_m else None
