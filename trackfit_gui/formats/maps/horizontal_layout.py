"""The layout of a section's elements in a grid, as a tangent-continuous chain.

A projection changes lengths and bends straights, so the elements are fitted again to the projected line, with their
kinds fixed. Where that is not sufficient, the chain is split, and the resulting corner is rounded.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import override

import numpy as np

from trackfit_gui.formats.maps.grid import Grid
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.geometry.curvature_layout import MIN_SPAN_M, Layout, SpanKind
from trackfit_gui.geometry.element_chain import ZERO_CURVATURE_PER_M, ElementChain
from trackfit_gui.geometry.planar_development import PlanarDevelopment
from trackfit_gui.geometry.polyline import subdivide_intervals
from trackfit_gui.model import Line, Progress, Section
from trackfit_gui.model.routes import list_parts
from trackfit_gui.referencing.centre_line import compute_chord_offsets, interpolate_centre_line
from trackfit_gui.referencing.section_joining import join_sections
lazy from trackfit_gui.geometry import closure

# The maximum deviations from the fitted line of the elements and of the arc at a corner. Their sum is 1 mm.
ELEMENT_TOLERANCE_M, CORNER_TOLERANCE_M = 0.0007, 0.0003
FREEFORM_SPAN_M = 20.0  # the length of the clothoids that replace approximate elements in a free-form interval
MIN_PART_LENGTH_M = 2.0  # terminates the recursive subdivision at a corner
MIN_CHORD_M = 0.001  # the direction of a shorter chord is dominated by rounding error
DEVIATION_SAMPLE_COUNT = 12  # the number of intervals per element at whose ends the deviation is measured
TANGENT_STEP_M = 0.1  # half the chord from which an initial heading is computed
# A clothoid is defined by the intersection of its end tangents, which requires a deflection below 180°.
MAX_DEFLECTION_RAD = np.radians(150)

type _Curve = Callable[[FloatArray], ComplexArray]  # the point in the plane at each chainage


def project_centre_line(section: Section, grid: Grid, chainage_m: FloatArray) -> ComplexArray:
    """Return the point of the fitted curve at each `chainage_m`, as easting + i·northing."""
    lat, lon, _ = interpolate_centre_line(section, chainage_m)
    return _project_points(lat, lon, grid)


def lay_out_section(section: Section, grid: Grid, progress: Progress) -> ElementChain:
    """Return `section` in `grid`. No element has an inflection, or a deflection above `MAX_DEFLECTION_RAD`."""
    chains = []
    for has_elements, group in groupby(list_parts(section), lambda part: bool(part.fit and part.fit.elements)):
        if has_elements:
            chains += _lay_out_elements(join_sections(list(group), section.name), grid, progress)
        else:
            chains += [_lay_out_polyline(part.fitted_line, grid) for part in group]
    chain = ElementChain.concatenate_chains(chains).round_corners(CORNER_TOLERANCE_M).split_at_inflections()
    return chain.subdivide_elements((np.abs(chain.turn_rad) // MAX_DEFLECTION_RAD).astype(int) + 1)


def _project_points(lat: FloatArray, lon: FloatArray, grid: Grid) -> ComplexArray:
    return grid.to_xy(lat=lat, lon=lon) @ np.array([1, 1j])


def _lay_out_polyline(line: Line, grid: Grid) -> ElementChain:
    """Return straights within `ELEMENT_TOLERANCE_M` of the geodesics of `line`."""
    is_distinct = np.diff(line.chainage_m, prepend=-1) > MIN_CHORD_M
    vertex_m, point = line.chainage_m[is_distinct], _project_points(line.lat[is_distinct], line.lon[is_distinct], grid)
    midpoint = _project_points(*line.interpolate_positions((vertex_m[:-1] + vertex_m[1:]) / 2)[:2], grid)
    sagitta_m = np.abs(((midpoint - point[:-1]) * np.exp(-1j * np.angle(np.diff(point)))).imag)
    # The factor of 2 allows for a curvature that varies along the geodesic.
    if (part_count := np.sqrt(2 * sagitta_m / ELEMENT_TOLERANCE_M).astype(int) + 1).max(initial=1) > 1:
        point = _project_points(*line.interpolate_positions(subdivide_intervals(vertex_m, part_count))[:2], grid)
    return ElementChain.from_chords(point[:-1], np.diff(point))


class _GridLayout(Layout):
    """A layout in which every curvature of zero stays zero, such as that between the clothoids of a reverse curve."""

    @override
    def number_curvatures(self) -> tuple[IntArray, np.ndarray]:
        curvature_index, _ = super().number_curvatures()
        return curvature_index, np.bincount(curvature_index, self.curvature_per_m == 0) > 0


@dataclass(frozen=True, eq=False)
class _CurvatureDiagram:
    """A continuous curvature diagram against the chainage of the fitted line. Curvature is positive to the left."""

    knot_m: FloatArray
    curvature_per_m: FloatArray

    def extract_interval(self, start_m: float, end_m: float) -> _CurvatureDiagram:
        is_inside = (self.knot_m > start_m + MIN_CHORD_M) & (self.knot_m < end_m - MIN_CHORD_M)
        knot_m = np.r_[start_m, self.knot_m[is_inside], end_m]
        return _CurvatureDiagram(knot_m, np.asarray(np.interp(knot_m, self.knot_m, self.curvature_per_m)))

    def fit_curve(self, curve: _Curve) -> tuple[ElementChain, FloatArray, FloatArray]:
        """Fit the elements to `curve`, between its end points.

        Return the chain, and for each element the chainage and size of its largest deviation from `curve`.
        """
        knot_m, curvature_per_m = self.knot_m, self.curvature_per_m
        points = curve(np.r_[knot_m, knot_m - TANGENT_STEP_M, knot_m + TANGENT_STEP_M]).reshape(3, -1)
        origin, is_constant = points[0, 0], np.diff(curvature_per_m) == 0
        constant_kind = np.where(curvature_per_m[1:] == 0, SpanKind.STRAIGHT, SpanKind.ARC)
        layout = _GridLayout(
            knot_m=knot_m - knot_m[0],
            curvature_per_m=curvature_per_m,
            kind=np.where(is_constant, constant_kind, SpanKind.TRANSITION),
        )
        # An element can turn by more than 180°, so only the difference from the elements' turn is unwrapped.
        turn_rad = compute_chainage(np.diff(knot_m) * (curvature_per_m[:-1] + curvature_per_m[1:]) / 2)
        heading_rad = turn_rad + np.unwrap(np.angle(points[2] - points[1]) - turn_rad)
        closed_chain, _, _ = closure.close_chain(
            closure.Chain(layout=layout, point=points[0] - origin, heading_rad=heading_rad),
            curve(knot_m[0] + closure.get_sample_chainages(layout)) - origin,
            closure.ChainTargets(np.array([0, np.inf]), points[0, [0, -1]] - origin, np.full(2, np.nan)),
        )
        chain = ElementChain.integrate_curvature(
            origin, closed_chain.heading_rad[0], closed_chain.layout.knot_m, closed_chain.layout.curvature_per_m
        )
        fraction = np.linspace(0, 1, DEVIATION_SAMPLE_COUNT + 1)
        sample_chainage_m = knot_m[:-1, None] + np.diff(knot_m)[:, None] * fraction
        point = curve(sample_chainage_m.ravel())
        initial_m = chain.knot_m[:-1, None] + chain.length_m[:, None] * fraction
        deviation_m = np.abs(chain.project_points(point, initial_m.ravel())[1]).reshape(sample_chainage_m.shape)
        deviation_m[-1, -1] = abs(chain.end_point[-1] - point[-1])
        deviation_m = np.nan_to_num(deviation_m, nan=np.inf)
        # A split near a knot would produce a very short element.
        max_deviation_index = np.clip(
            deviation_m.argmax(axis=1),
            DEVIATION_SAMPLE_COUNT // 4,
            DEVIATION_SAMPLE_COUNT - DEVIATION_SAMPLE_COUNT // 4,
        )
        return chain, sample_chainage_m[np.arange(len(chain)), max_deviation_index], deviation_m.max(axis=1)


def _lay_out_elements(section: Section, grid: Grid, progress: Progress) -> list[ElementChain]:
    def compute_grid_points(chainage_m: FloatArray) -> ComplexArray:
        return project_centre_line(section, grid, chainage_m)

    def lay_out_interval(diagram: _CurvatureDiagram) -> list[ElementChain]:
        progress.check_cancelled()
        chain, max_deviation_chainage_m, deviation_m = diagram.fit_curve(compute_grid_points)
        start_m, end_m = diagram.knot_m[[0, -1]]
        if deviation_m.max() <= ELEMENT_TOLERANCE_M:
            return [chain]
        if end_m - start_m < MIN_PART_LENGTH_M:
            end_points = compute_grid_points(diagram.knot_m[[0, -1]])
            return [ElementChain.from_chords(end_points[:1], np.diff(end_points))]
        # An element with a poor fit also displaces its neighbours, but has the largest product of deviation and length.
        deviation_area_m2 = deviation_m * np.diff(diagram.knot_m)
        split_chainages_m = [
            max_deviation_chainage_m[run][deviation_area_m2[run].argmax()]
            for run in find_true_runs(deviation_m > ELEMENT_TOLERANCE_M)
        ]
        parts = (diagram.extract_interval(*interval) for interval in pairwise([start_m, *split_chainages_m, end_m]))
        return [chain for part in parts for chain in lay_out_interval(part)]

    diagram = _build_diagram(section)
    chain, _, deviation_m = diagram.fit_curve(compute_grid_points)
    if deviation_m.max() <= ELEMENT_TOLERANCE_M:
        return [chain]
    # In a project of format version 1, the elements only approximate the line, and ignore its free-form intervals.
    is_exact = diagram.fit_curve(_develop_centre_line(section))[2].max() <= ELEMENT_TOLERANCE_M
    return lay_out_interval(diagram if is_exact else _replace_freeform(diagram, section, compute_grid_points))


def _build_diagram(section: Section) -> _CurvatureDiagram:
    """Return the diagram of the elements of `section`, with a short clothoid at each step in curvature."""
    assert section.fit
    rows = [(0.0, section.fit.elements[0].start_curvature_per_m)]
    for element, next_element in pairwise(section.fit.elements):
        if math.isclose(element.end_curvature_per_m, next_element.start_curvature_per_m, abs_tol=ZERO_CURVATURE_PER_M):
            is_constant = element.start_curvature_per_m == element.end_curvature_per_m
            rows.append(
                (
                    next_element.start_m,
                    element.end_curvature_per_m if is_constant else next_element.start_curvature_per_m,
                )
            )
        else:
            half_length_m = min(MIN_SPAN_M, element.length_m / 2, next_element.length_m / 2) / 2
            rows.append((next_element.start_m - half_length_m, element.end_curvature_per_m))
            rows.append((next_element.start_m + half_length_m, next_element.start_curvature_per_m))
    last_element = section.fit.elements[-1]
    knot_m, curvature_per_m = np.array(
        [*rows, (last_element.start_m + last_element.length_m, last_element.end_curvature_per_m)]
    ).T
    return _CurvatureDiagram(knot_m, 0.0 - curvature_per_m).extract_interval(0, section.fitted_line.length_m)


def _develop_centre_line(section: Section) -> _Curve:
    """Return the fitted curve in a plane that does not distort it, where exact elements match it."""
    development = PlanarDevelopment(lat=section.fitted_line.lat, lon=section.fitted_line.lon)
    chords = ElementChain.from_chords(development.points[:-1], np.diff(development.points))

    def compute_points(chainage_m: FloatArray) -> ComplexArray:
        point, heading_rad, _ = chords.evaluate_points(chainage_m)
        return point - 1j * np.exp(1j * heading_rad) * compute_chord_offsets(section, chainage_m)

    return compute_points


def _replace_freeform(diagram: _CurvatureDiagram, section: Section, curve: _Curve) -> _CurvatureDiagram:
    """Return `diagram` with short clothoids that follow `curve` in the free-form intervals of `section`."""
    knot_m, curvature_per_m = diagram.knot_m, diagram.curvature_per_m
    for interval in section.fit.freeform if section.fit else ():
        start_m, end_m = np.clip([interval.start_m, interval.end_m], knot_m[0], knot_m[-1])
        new_knot_m = np.linspace(start_m, end_m, int((end_m - start_m) / FREEFORM_SPAN_M) + 3)
        chord = np.diff(curve(new_knot_m))
        new_curvature = np.interp(new_knot_m, knot_m, curvature_per_m)
        new_curvature[1:-1] = np.angle(chord[1:] / chord[:-1]) / np.diff(new_knot_m)[1:]
        is_before, is_after = knot_m < start_m - MIN_CHORD_M, knot_m > end_m + MIN_CHORD_M
        curvature_per_m = np.r_[curvature_per_m[is_before], new_curvature, curvature_per_m[is_after]]
        knot_m = np.r_[knot_m[is_before], new_knot_m, knot_m[is_after]]
    return _CurvatureDiagram(knot_m, curvature_per_m)
