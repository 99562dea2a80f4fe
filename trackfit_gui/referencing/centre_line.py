"""The position, profile and cant of a section as functions of the chainage of its fitted line."""

from collections.abc import Iterable

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.geometry.gradient_chain import MIN_SEGMENT_LENGTH_M
from trackfit_gui.model import Cant, Section, VerticalElement
from trackfit_gui.model.curvature import compute_curvature_diagram
from trackfit_gui.model.routes import RouteSection

# A cant table that ends above zero drops to zero over this distance, because CAD formats have no step in cant.
CANT_STEP_LENGTH_M = 0.001
MIN_GRADIENT_CHANGE = 1e-7  # 1 mm over 10 km
JOIN_TOLERANCE_M = 0.001  # profiles whose ends are closer than this are continuous


def compute_chord_offsets(section: Section, chainage_m: FloatArray) -> FloatArray:
    """Return the offset of the curve of the elements from the chords of the fitted line, at each `chainage_m`."""
    if not (section.fit and section.fit.elements):
        return np.zeros(len(chainage_m))
    vertex_m = section.fitted_line.chainage_m
    index = np.searchsorted(vertex_m[1:-1], chainage_m, side="right")
    start_m, end_m = vertex_m[index], vertex_m[index + 1]
    # The interpolation error of a cubic is exact with the second derivative at the mean of the three abscissas.
    curvature_per_m = np.interp((start_m + chainage_m + end_m) / 3, *compute_curvature_diagram(section))
    return -curvature_per_m * (chainage_m - start_m) * (end_m - chainage_m) / 2


def interpolate_centre_line(section: Section, chainage_m: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the latitude, longitude and approximate azimuth of the fitted curve at each `chainage_m`, in degrees."""
    return section.fitted_line.interpolate_positions(chainage_m, compute_chord_offsets(section, chainage_m))


def list_profiles(section: Section) -> list[FloatArray]:
    """Return one array for each interval with known heights. Its rows are chainage, height and vertical curve length.

    The rows are the points of intersection of the vertical elements or, if there are none, the vertices.
    """
    length_m = section.fitted_line.length_m
    if isinstance(section, RouteSection):
        return _join_profiles(section.parts)
    if section.fit and section.fit.vertical_elements:
        return _convert_vertical_elements(section.fit.vertical_elements)
    line = section.vertices
    rows = np.column_stack([line.chainage_m * length_m / line.length_m, line.height_m, np.zeros(len(line))])
    rows = rows[np.diff(rows[:, 0], prepend=-1) > MIN_SEGMENT_LENGTH_M]
    return [rows[run] for run in find_true_runs(np.isfinite(rows[:, 1])) if run.stop - run.start > 1]


def _convert_vertical_elements(elements: Iterable[VerticalElement]) -> list[FloatArray]:
    profiles = []
    for element in elements:
        start_m, length_m, height_m = element.start_m, element.length_m, element.start_height_m
        rows = [(start_m, height_m, 0.0), (start_m + length_m, element.end_height_m, 0.0)]
        if element.start_gradient != element.end_gradient:
            rows.insert(1, (start_m + length_m / 2, height_m + element.start_gradient * length_m / 2, length_m))
        if length_m > 2 * MIN_SEGMENT_LENGTH_M:
            profiles.append(np.array(rows))
    return _merge_profiles(profiles)


def _join_profiles(parts: Iterable[Section]) -> list[FloatArray]:
    profiles, start_m = [], 0.0
    for part in parts:
        profiles += [profile + np.array([start_m, 0, 0]) for profile in list_profiles(part)]
        start_m += part.fitted_line.length_m
    return _merge_profiles(profiles)


def _merge_profiles(profiles: list[FloatArray]) -> list[FloatArray]:
    """Join the contiguous `profiles`, and remove the points at which the gradient does not change."""
    groups: list[list[FloatArray]] = []
    for profile in profiles:
        if groups and np.allclose(groups[-1][-1][-1, :2], profile[0, :2], rtol=0, atol=JOIN_TOLERANCE_M):
            groups[-1].append(profile[1:])
        else:
            groups.append([profile])
    merged = []
    for rows in map(np.vstack, groups):
        has_change = np.abs(np.diff(np.diff(rows[:, 1]) / np.diff(rows[:, 0]))) > MIN_GRADIENT_CHANGE
        merged.append(rows[np.pad(has_change, 1, constant_values=True)])
    return merged


def compute_signed_cant(section: Section, cant: Iterable[Cant]) -> FloatArray:
    """Return rows of chainage and cant (mm) over the whole of `section`, from its rows `cant` of the cant table.

    Cant is linear between the rows, and positive where the left rail is higher: in a right-hand curve. A change of
    sign has a row of its own. Without `cant`, there are no rows.
    """
    table = np.array(sorted({row.chainage_m: row.cant_mm for row in cant}.items())).reshape(-1, 2)
    if not len(table):
        return table
    chainage_m = np.pad(table[:, 0], 1, "edge") + CANT_STEP_LENGTH_M * np.r_[-1, np.zeros(len(table)), 1]
    cant_mm = np.pad(table[:, 1] * _find_curve_directions(section, table[:, 0]), 1)
    is_needed = np.r_[cant_mm[1] != 0, np.ones(len(table), bool), cant_mm[-2] != 0]
    chainage_m, cant_mm = chainage_m[is_needed], cant_mm[is_needed]
    index = np.flatnonzero(cant_mm[:-1] * cant_mm[1:] < 0)
    zero_m = chainage_m[index] - cant_mm[index] * np.diff(chainage_m)[index] / np.diff(cant_mm)[index]
    chainage_m, cant_mm = np.insert(chainage_m, index + 1, zero_m), np.insert(cant_mm, index + 1, 0)
    length_m = section.fitted_line.length_m
    is_inside = (chainage_m > CANT_STEP_LENGTH_M) & (chainage_m < length_m - CANT_STEP_LENGTH_M)
    row_m = np.r_[0, chainage_m[is_inside], length_m]
    return np.column_stack([row_m, np.interp(row_m, chainage_m, cant_mm)])


def _find_curve_directions(section: Section, chainage_m: FloatArray) -> FloatArray:
    """Return 1 for a right-hand curve and -1 for a left-hand curve. A straight has the value of the nearest curve."""
    knot_m, curvature_per_m = compute_curvature_diagram(section)
    is_curved = curvature_per_m != 0
    if not is_curved.any():
        return np.ones(len(chainage_m))
    nearest_sign = np.interp(chainage_m, knot_m[is_curved], np.sign(curvature_per_m[is_curved]))
    local_curvature = np.interp(chainage_m, knot_m, curvature_per_m)
    return np.copysign(1, np.where(local_curvature != 0, local_curvature, nearest_sign))
