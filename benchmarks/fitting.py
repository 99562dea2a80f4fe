"""Time the four methods, through `trackfit_gui.fit`, against a smoothing spline built on scipy."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline
from scipy.linalg import solveh_banded
from scipy.ndimage import uniform_filter1d
from scipy.spatial import KDTree

import trackfit_gui as tf
from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.polyline import compute_planar_chainage
from trackfit_gui.model import Method
from trackfit_gui.simulation.survey import Simulation, simulate_survey

KNOT_SPACING_M = 20.0
SAMPLE_SPACING_M = 4.0  # of the spline points onto which the fixes are projected
SMOOTHING_WEIGHT = 1000.0  # approximately minimises the true error for this noise and fix spacing
PIN_WEIGHT = 1e4
ITERATION_COUNT = 3  # alternations of projection and fitting
VARIANTS = {
    "": {},
    ", raw": {"raw": True},
    ", raw, as published": {"raw": True, "as_published": True, "setting_error_m": 1.0},
}


def fit_spline(simulation: Simulation, smoothing_weight: float = SMOOTHING_WEIGHT) -> FloatArray:
    """Fit a principal curve of penalised cubic B-splines to the raw fixes, initialised from the first pass."""
    plane, pins = simulation.track.plane, simulation.pins
    passes_xy = [plane.to_xy(lat=survey_pass.lat, lon=survey_pass.lon) for survey_pass in simulation.survey.passes]
    pins_xy = plane.to_xy(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins])
    points = np.vstack([*passes_xy, pins_xy])
    weights = np.r_[np.ones(len(points) - 2), PIN_WEIGHT, PIN_WEIGHT]
    line = np.vstack([pins_xy[0], uniform_filter1d(passes_xy[0], 9, axis=0)[5:-5], pins_xy[1]])
    for _ in range(ITERATION_COUNT):
        point_chainage_m, length_m = project_points(points, line)[0], compute_planar_chainage(line)[-1]
        span_count = round(length_m / KNOT_SPACING_M)
        knots = length_m / span_count * np.arange(-3, span_count + 4)
        basis = BSpline.design_matrix(np.clip(point_chainage_m, 0, knots[-4]), knots, 3)
        differences = sparse.eye_array(span_count + 3, format="csr")
        for _ in range(3):
            differences = differences[1:] - differences[:-1]
        weighted_basis = basis.T * weights
        normal_matrix = weighted_basis @ basis + smoothing_weight * differences.T @ differences
        bands = np.array([np.pad(normal_matrix.diagonal(-k), (0, k)) for k in range(4)])
        spline = BSpline(knots, solveh_banded(bands, weighted_basis @ points, lower=True), 3)
        line = spline(np.linspace(0, length_m, round(length_m / SAMPLE_SPACING_M)))
    return line


def project_points(points: FloatArray, line: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the chainage of each of `points` on the densely sampled `line`, and its distance from it, in metres."""
    line_chainage_m = compute_planar_chainage(line)
    nearest_index = KDTree(line).query(points)[1]
    ux, uy = np.gradient(line, line_chainage_m, axis=0)[nearest_index].T
    dx, dy = (points - line[nearest_index]).T
    return line_chainage_m[nearest_index] + ux * dx + uy * dy, np.abs(ux * dy - uy * dx)


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    """At `scale` 1, the survey has the size of the published one: 40 km, three passes, 15,000 fixes, 1 m of noise."""
    simulation = simulate_survey(length_m=40_000 * scale, noise_m=1.0)
    input_size = f"{40 * scale:g} km, {simulation.survey.fixes:,} fixes"
    baseline = f"scipy spline ({_format_error(simulation, fit_spline(simulation))})"
    baseline_s = measure_duration_s(partial(fit_spline, simulation))
    for variant, settings in VARIANTS.items():
        for method in Method:
            if method is Method.CS and settings:
                continue
            fit_survey = partial(tf.fit, simulation.survey, simulation.pins, method=method, **settings)
            (section,) = fit_survey().sections
            line = simulation.track.plane.to_xy(lat=section.vertices.lat, lon=section.vertices.lon)
            note = f"AD {section.fit.ad_m:.2f} m; {len(line):,} vertices; {_format_error(simulation, line)}"
            duration_s = measure_duration_s(fit_survey)
            yield Measurement(f"fit, {method.label}{variant}", input_size, duration_s, baseline, baseline_s, note)


def _format_error(simulation: Simulation, line: FloatArray) -> str:
    line_chainage_m = compute_planar_chainage(line)
    sample_chainage_m = np.arange(0, line_chainage_m[-1], SAMPLE_SPACING_M)
    samples = np.column_stack([np.interp(sample_chainage_m, line_chainage_m, column) for column in line.T])
    errors_m = project_points(samples, simulation.track.xy)[1]
    return f"mean error {errors_m.mean():.2f} m, maximum {errors_m.max():.2f} m"
