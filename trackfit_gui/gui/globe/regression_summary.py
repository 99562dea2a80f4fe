"""The rows and notes that describe a regression beside the globe."""

from dataclasses import replace

import numpy as np

from trackfit_gui.geometry import ellipsoid, sphere
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.globe.regression_inputs import RegressionInput
from trackfit_gui.gui.project_grid import ProjectGrid
from trackfit_gui.gui.text import format_distance
from trackfit_gui.model import Line
from trackfit_gui.model.regression import Regression

CURVE_SAMPLE_COUNT = 500  # resolves the distance between a curve of degree 3 and a line of many elements


def summarize_regression(
    regression: Regression, source: RegressionInput, grid: ProjectGrid
) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the (name, value) rows and the notes for `regression`, which was fitted to `source`."""
    notes = [*filter(None, [source.note]), *regression.warnings]
    if (dimension := len(regression.p)) > 3:
        notes.append(f"The points have {dimension} coordinates. The view shows their three principal axes.")
    if not (earth := regression.earth):
        return regression.format_summary(), notes
    earth = replace(earth, speed_m_per_s=source.speed_m_per_s or earth.speed_m_per_s)
    rows = []
    for name, value in replace(regression, earth=earth).format_summary():
        rows.append((name, grid.format_position(earth.start_lat, earth.start_lon) if name == "Start" else value))
        if name == "Length" and source.line:
            distance_m = _measure_map_distances(regression, source.line).max()
            rows.append(("From the map", f"up to {format_distance(distance_m)}"))
    return rows, notes


def _measure_map_distances(regression: Regression, line: Line) -> FloatArray:
    """Return the distances in metres between the curve, whose parameter is chainage, and `line` at equal chainages."""
    assert regression.span
    t = np.linspace(0, 1, CURVE_SAMPLE_COUNT)
    line_lat, line_lon, _ = line.interpolate_positions(np.interp(t, [0, 1], regression.span))
    lat, lon = sphere.to_lat_lon(regression.at(t))
    return ellipsoid.get_geod().inv(lon, lat, line_lon, line_lat)[2]
