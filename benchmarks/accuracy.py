"""Measure the default fit's error and the coverage of its error band: `python -m benchmarks.accuracy [DIRECTORY...]`.

Without arguments, fit simulated surveys and compare with a spline. Each DIRECTORY contains `passes/`, `pins.csv` and
`reference.csv`, a line from pin to pin. It is fitted with all passes, with each pass omitted in turn, with the pins
moved along the reference, and with each single pass.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import shapely

import trackfit_gui as tf
from benchmarks.fitting import fit_spline
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Line, Pin, Survey
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.simulation.survey import simulate_survey

SEED_COUNT = 6
SAMPLE_POINT_COUNT = 1000
SCENARIOS = {
    "40 km, 3 passes, 1 m noise": {"length_m": 40_000, "noise_m": 1.0},
    "40 km, 3 passes, a fix every 80 m": {"length_m": 40_000, "noise_m": 1.0, "spacing_m": 80},
    "10 km, one pass, 1 m noise": {"length_m": 10_000, "noise_m": 1.0, "pass_count": 1},
    "10 km, 2 passes, 2 cm noise": {"length_m": 10_000, "noise_m": 0.02, "pass_count": 2, "spacing_m": 2},
    "10 km, 3 passes, a tunnel of 400 m": {"length_m": 10_000, "noise_m": 1.0, "gaps": [(4800, 5200)]},
    "3 km, 4 passes, 1 m bias per pass": {"length_m": 3000, "noise_m": 0.05, "pass_count": 4, "bias_m": 1.0},
    "20 km, 6 passes, 1.5 m drift": {
        "length_m": 20_000,
        "noise_m": 0.7,
        "pass_count": 6,
        "drift_m": 1.5,
        "spacing_m": 16,
    },
}
SMOOTHING_WEIGHTS = 10.0 ** np.arange(-1, 5.1, 0.5)
# The chainages of the moved pins, as fractions of the reference's length.
PIN_FRACTIONS = ((0.1, 0.9), (0.2, 1.0), (0.0, 0.8), (0.3, 0.95), (0.05, 0.6), (0.15, 0.7))
REFERENCE_ERROR_M = 0.1  # added to the band in the coverage test, because the reference has its own error


def compute_distances_m(xy: FloatArray, true_xy: FloatArray) -> FloatArray:
    """Return the distance from each point of `xy` to the polyline `true_xy`."""
    segments = shapely.STRtree(shapely.linestrings(np.stack([true_xy[:-1], true_xy[1:]], axis=1)))
    return segments.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)[1]


def evaluate_fit(
    survey: Survey, pins: Sequence[Pin], plane: Plane, true_xy: FloatArray, margin_m: float
) -> list[float]:
    """Return the mean error, maximum error, mean sigma, and coverage of the error band widened by `margin_m`."""
    line = tf.fit(survey, pins).sections[0].fitted_line
    chainage_m = np.linspace(0, line.length_m, SAMPLE_POINT_COUNT)
    lat, lon, _ = line.interpolate_positions(chainage_m)
    error_m = compute_distances_m(plane.to_xy(lat=lat, lon=lon), true_xy)
    sigma_m = np.interp(chainage_m, line.chainage_m, line.sigma_m)
    return [
        error_m.mean(),
        error_m.max(),
        sigma_m.mean(),
        np.mean(error_m <= BAND_COVERAGE_FACTOR * sigma_m + margin_m),
    ]


def format_cells(metrics: Sequence[Sequence[float]]) -> list[str]:
    """Format the mean of `metrics`, which contains results of `evaluate_fit`."""
    mean_error_m, max_error_m, sigma_m, coverage = np.mean(metrics, axis=0)[:4]
    return [f"{mean_error_m:.2g} m", f"{max_error_m:.2g} m", f"{sigma_m:.2g} m", f"{coverage:.0%}"]


def evaluate_simulations() -> Iterator[list[str]]:
    """Yield one table row for each of `SCENARIOS`."""
    for name, options in SCENARIOS.items():
        metrics, spline_errors_m = [], []
        for seed in range(100, 100 + SEED_COUNT):
            simulation = simulate_survey(seed=seed, **options)
            track = simulation.track
            metrics.append(evaluate_fit(simulation.survey, simulation.pins, track.plane, track.xy, 0.001))
            splines = (fit_spline(simulation, weight) for weight in SMOOTHING_WEIGHTS)
            spline_errors_m.append(min(compute_distances_m(spline[::10], track.xy[::2]).mean() for spline in splines))
        yield [name, *format_cells(metrics), f"{np.mean(metrics, axis=0)[0] / np.mean(spline_errors_m):.2f}"]


def evaluate_recorded_survey(directory: Path) -> Iterator[list[str]]:
    """Yield one table row for each experiment on the survey in `directory`."""
    passes, pins = tf.read_survey([directory / "passes"]).passes, tf.read_pins(directory / "pins.csv")
    (points,) = tf.read_survey([directory / "reference.csv"]).passes
    reference, plane = Line(lat=points.lat, lon=points.lon), Plane.from_points(lat=points.lat, lon=points.lon)
    reference_xy = plane.to_xy(lat=points.lat, lon=points.lon)

    def make_pins(fractions: tuple[float, float]) -> list[Pin]:
        lat, lon, _ = reference.interpolate_positions(np.multiply(fractions, reference.length_m))
        return [Pin(name=name, lat=lat[index], lon=lon[index]) for index, name in enumerate("AB")]

    experiments = {
        "all passes": [(passes, pins)],
        "one pass omitted": [(passes[:index] + passes[index + 1 :], pins) for index in range(len(passes))],
        "pins moved": [(passes, make_pins(fractions)) for fractions in PIN_FRACTIONS],
        "one pass": [((survey_pass,), pins) for survey_pass in passes],
    }
    for name, cases in experiments.items():
        metrics = []
        for case_passes, case_pins in cases:
            with suppress(tf.TrackFitError):
                metrics.append(evaluate_fit(Survey(case_passes), case_pins, plane, reference_xy, REFERENCE_ERROR_M))
        yield [f"{directory.name}, {name}", *format_cells(metrics), f"{len(metrics)} of {len(cases)}"]


def main(directories: list[str]) -> None:
    if directories:
        last_heading = "successful fits"
        rows = (row for directory in directories for row in evaluate_recorded_survey(Path(directory)))
    else:
        last_heading, rows = "error ratio to the best spline", evaluate_simulations()
    print(f"| survey | mean error | maximum error | mean sigma | coverage | {last_heading} |\n" + "| --- " * 6 + "|")
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
