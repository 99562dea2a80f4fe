"""Time each command in a new process, on a small and a large survey."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.formats.pins import write_pins
from trackfit_gui.model import Pass
from trackfit_gui.simulation.survey import simulate_survey

SMALL_FIX_COUNT = 2_000
LARGE_FIX_COUNT = 200_000
PASS_COUNT = 4
FIX_SPACING_M = 4.0
FIT_COMMAND = "fit passes --pins pins.csv -o map.csv -o line.trackfit"
COMMANDS = (
    "info passes",
    "export map.csv -o map.gpkg",
    "export line.trackfit -o report.html",
    "locate map.csv passes/pass1.csv -o located.csv",
    "compare map.csv line.trackfit",
    "regress passes/pass1.csv",
)
PYQTGRAPH_SCRIPT = "import pyqtgraph; pyqtgraph.mkQApp(); plot = pyqtgraph.PlotWidget(); plot.show(); plot.grab()"
WINDOW_SCRIPT = """
import os
from PySide6.QtWidgets import QApplication
from trackfit_gui.cli import main
QApplication.exec = lambda *_: (QApplication.processEvents(), os._exit(0))
main()
"""
# The baseline for `fit`: read the logs, sort the fixes along the first pass, and fit a least-squares spline.
SPLINE_SCRIPT = """
import pathlib, sys
import numpy as np
from pyproj import Proj
from scipy.interpolate import splev, splprep
from scipy.spatial import KDTree
logs = [np.loadtxt(path, delimiter=",", skiprows=1) for path in sorted(pathlib.Path(sys.argv[1]).iterdir())]
plane = Proj(proj="tmerc", lat_0=float(logs[0][0, 1]), lon_0=float(logs[0][0, 2]))
xy = np.concatenate([np.column_stack(plane(log[:, 2], log[:, 1])) for log in logs])
order = np.argsort(KDTree(xy[: len(logs[0])]).query(xy)[1])
u = np.linspace(0, 1, len(xy))
knots = np.pad(np.linspace(0, 1, len(logs[0]) // 50), 3, "edge")
spline = splprep(xy[order].T, u=u, task=-1, t=knots)[0]
np.savetxt(sys.argv[2], np.column_stack(plane(*splev(u[::100], spline), inverse=True)), delimiter=",")
"""


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as temp_directory:
        yield from _measure_startup(Path(temp_directory))
    for fix_count in (SMALL_FIX_COUNT, round(LARGE_FIX_COUNT * scale)):
        with tempfile.TemporaryDirectory() as temp_directory:
            yield from _measure_commands(Path(temp_directory), fix_count)


def _measure_startup(directory: Path) -> Iterator[Measurement]:
    duration_s = _measure_process_s(directory, "-m", "trackfit_gui", "--help")
    baseline_s = _measure_process_s(directory, "-c", "import scipy, numba")
    yield Measurement("`trackfit --help`", "", duration_s, "importing scipy and numba", baseline_s)
    duration_s = _measure_process_s(directory, "-c", WINDOW_SCRIPT)
    baseline_s = _measure_process_s(directory, "-c", PYQTGRAPH_SCRIPT)
    yield Measurement("open the window", "", duration_s, "an empty pyqtgraph window", baseline_s)


def _measure_commands(directory: Path, fix_count: int) -> Iterator[Measurement]:
    length_m, input_size = fix_count * FIX_SPACING_M / PASS_COUNT, f"{fix_count:,} fixes"
    simulation = simulate_survey(length_m=length_m, pass_count=PASS_COUNT, pin_count=3, spacing_m=FIX_SPACING_M)
    (directory / "passes").mkdir()
    for survey_pass in simulation.survey.passes:
        _write_log(survey_pass, directory / "passes" / f"{survey_pass.name}.csv")
    write_pins(simulation.pins, directory / "pins.csv")
    duration_s = _measure_process_s(directory, "-m", "trackfit_gui", *FIT_COMMAND.split())
    baseline_s = _measure_process_s(directory, "-c", SPLINE_SCRIPT, "passes", "spline.csv")
    yield Measurement("`trackfit fit` to a map and a project", input_size, duration_s, "a spline script", baseline_s)
    for command in COMMANDS:
        duration_s = _measure_process_s(directory, "-m", "trackfit_gui", *command.split())
        yield Measurement(f"`trackfit {command}`", input_size, duration_s)


def _measure_process_s(directory: Path, *arguments: str) -> float:
    """Return the duration of a Python process that runs with `arguments` in `directory`."""
    environment = {**os.environ, "TRACKFIT_HOME": str(directory), "QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, *arguments]
    return measure_duration_s(
        lambda: subprocess.run(command, cwd=directory, env=environment, check=True, capture_output=True)
    )


def _write_log(survey_pass: Pass, path: Path) -> None:
    table = np.column_stack([survey_pass.time_s, survey_pass.lat, survey_pass.lon])
    np.savetxt(path, table, fmt=["%.2f", "%.9f", "%.9f"], delimiter=",", header="time,lat,lon", comments="")
