"""The tangent points and arcs of a track map, as arrays from which the map selects those in view."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.map.projected_lines import ProjectedLines
from trackfit_gui.model import Element, ElementKind, Section

# The usual abbreviations: tangent, spiral and circular curve.
KIND_CODES = {ElementKind.STRAIGHT: "T", ElementKind.CLOTHOID: "S", ElementKind.ARC: "C"}
FREEFORM_CODE = "F"
TANGENT_POINT_DTYPE = np.dtype(
    [
        ("section_index", int),
        ("chainage_m", float),
        ("code", "U2"),  # the kinds of the elements before and after the point
        ("clearance_m", float),  # the length of the shorter of the two
        ("point", complex),  # x + iy in the plane of the map
        ("tangent", complex),
    ]
)


@dataclass(frozen=True, eq=False)
class ElementMarks:
    tangent_points: np.ndarray  # of `TANGENT_POINT_DTYPE`
    # Distances along all sections in turn. The arrays of the arcs end with a sentinel at infinity.
    section_start_m: FloatArray
    arc_start_m: FloatArray
    arc_end_m: FloatArray
    arc_radius_m: FloatArray

    def find_arcs(self, section_index: IntArray, chainage_m: FloatArray) -> IntArray:
        """Return the index of the arc at each `section_index` and `chainage_m`, or -1 where there is none."""
        distance_m = self.section_start_m[section_index] + chainage_m
        arc_index = np.searchsorted(self.arc_end_m, distance_m)
        return np.where(self.arc_start_m[arc_index] <= distance_m, arc_index, -1)


def build_element_marks(sections: Sequence[Section], fitted_lines: ProjectedLines) -> ElementMarks:
    """Return the marks of `sections`, whose projected fitted lines are `fitted_lines`."""
    section_start_m = np.cumsum([0.0, *(section.fitted_line.length_m for section in sections)])
    tangent_points, arcs = [], []
    for index, section in enumerate(sections):
        elements, points = list(_iter_coded_elements(section)), fitted_lines.find_points(index)
        for element, code in elements:
            if code == KIND_CODES[ElementKind.ARC]:
                start_m = section_start_m[index] + element.start_m
                arcs.append((start_m, start_m + element.length_m, element.radius_m))
        chainage_m, line = fitted_lines.chainage_m[points], fitted_lines.x[points] + 1j * fitted_lines.y[points]
        for (before, before_code), (after, after_code) in pairwise(elements):
            if (code := before_code + after_code) != 2 * FREEFORM_CODE:
                behind, point, ahead = np.interp(after.start_m + np.array([-1, 0, 1]), chainage_m, line)
                clearance_m = min(before.length_m, after.length_m)
                tangent_points.append((index, after.start_m, code, clearance_m, point, ahead - behind))
    arc_arrays = np.transpose([*arcs, (np.inf, np.inf, np.nan)]).copy()
    return ElementMarks(np.array(tangent_points, TANGENT_POINT_DTYPE), section_start_m, *arc_arrays)


def _iter_coded_elements(section: Section) -> Iterator[tuple[Element, str]]:
    if fit := section.fit:
        for element in fit.elements:
            middle_m = element.start_m + element.length_m / 2
            is_freeform = any(interval.start_m <= middle_m <= interval.end_m for interval in fit.freeform)
            yield element, FREEFORM_CODE if is_freeform else KIND_CODES[element.kind]
