"""The annotations along the track on a plan sheet: section names, radii, tangent points and chainage ticks."""

from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from trackfit_gui.formats.maps.markup import XmlElement
from trackfit_gui.formats.maps.report.charts import create_element, round_up_step
from trackfit_gui.formats.maps.report.plan_drawing import LabelLayout, interpolate_points
from trackfit_gui.formats.maps.report.sections import is_freeform
from trackfit_gui.formats.maps.report.sheet_layout import UNITS_PER_MM, SheetView
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Section

MIN_TICK_SPACING_MM = 25
MIN_ANNOTATED_LENGTH_MM = 12  # on paper; the label of a shorter section or arc could not be attributed to it
TICK_HALF_LENGTH, TANGENT_POINT_HALF_LENGTH = 4, 8  # SVG user units
MAX_TANGENT_POINT_SCALE = 10_000  # at smaller scales the marks of a transition merge


class _SectionOnSheet:
    """A section with its vertices `xy` in the grid, seen through `view`."""

    def __init__(self, section: Section, xy: FloatArray, view: SheetView) -> None:
        self.section, self._xy, self._view = section, xy, view
        self.min_annotated_m = MIN_ANNOTATED_LENGTH_MM * UNITS_PER_MM / view.units_per_m
        line = shapely.LineString(xy)
        parts = shapely.get_parts(shapely.clip_by_rect(line, *view.bounds))
        longest_part = max(parts, key=lambda part: part.length, default=None)
        # The middle of the longest visible part, or nothing if that is too short.
        self.label_chainage_m = np.empty(0)
        if longest_part and longest_part.length >= self.min_annotated_m:
            fraction = line.project(longest_part.interpolate(0.5, normalized=True), normalized=True)
            self.label_chainage_m = np.array([fraction * section.vertices.length_m])

    def generate_points(self, chainage_m: FloatArray) -> Iterator[tuple[int, FloatArray, FloatArray]]:
        """Yield the index, the SVG position and the right-hand unit normal of each of `chainage_m` inside the frame."""
        xy, behind, ahead = (
            interpolate_points(self.section.vertices.chainage_m, self._xy, chainage_m + step_m) for step_m in (0, -1, 1)
        )
        normals = (ahead - behind)[:, ::-1] / np.maximum(np.hypot(*(ahead - behind).T), 1e-9)[:, None]
        for index in np.flatnonzero(self._view.contains_points(xy)).tolist():
            yield index, self._view.to_svg_xy(xy[index]), normals[index]


def annotate_sections(
    sections: Sequence[tuple[Section, FloatArray]], view: SheetView, labels: LabelLayout
) -> Iterator[XmlElement]:
    """Yield the marks across `sections`, each given with its vertices in the grid, and add their texts to `labels`.

    Names are added first and chainages last, which decides the labels that are omitted where space is short.
    """

    def add_label(text: str, position: FloatArray, normal: FloatArray, css_class: str) -> None:
        x, y = position.tolist()
        labels.add_label(text, x, y, css_class, [normal, -normal])

    items, ticks, tangent_points = [_SectionOnSheet(section, xy, view) for section, xy in sections], "", ""
    for item in items:
        for _, position, normal in item.generate_points(item.label_chainage_m):
            add_label(item.section.name, position, -normal, "section-label")
    for item in items:
        fit = item.section.fit
        elements = [element for element in fit.elements if not is_freeform(element, fit)] if fit else []
        arcs = [element for element in elements if element.radius_m and element.length_m >= item.min_annotated_m]
        for index, position, normal in item.generate_points(np.array([arc.start_m + arc.length_m / 2 for arc in arcs])):
            radius_m = arcs[index].radius_m or 0
            add_label(f"R {abs(radius_m):,.0f} m", position, np.sign(radius_m) * normal, "radius-label")
        if view.scale <= MAX_TANGENT_POINT_SCALE:
            ends_m = np.round([(element.start_m, element.start_m + element.length_m) for element in elements], 1)
            ends_m = np.unique(ends_m[(ends_m > 1) & (ends_m < item.section.vertices.length_m - 1)])
            for _, position, normal in item.generate_points(ends_m):
                tangent_points += _format_tick_path(position, TANGENT_POINT_HALF_LENGTH * normal)
    step_m = round_up_step(MIN_TICK_SPACING_MM * UNITS_PER_MM / view.units_per_m)
    for item in items:
        chainage_m = np.arange(step_m, item.section.vertices.length_m, step_m)
        for index, position, normal in item.generate_points(chainage_m):
            ticks += _format_tick_path(position, TICK_HALF_LENGTH * normal)
            add_label(f"{chainage_m[index]:,.0f}", position, normal, "note-label")
    yield create_element("path", d=ticks, class_="decoration")
    yield create_element("path", d=tangent_points, class_="tangent-point")


def _format_tick_path(centre: FloatArray, half_vector: FloatArray) -> str:
    return "M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*centre - half_vector, *centre + half_vector)
