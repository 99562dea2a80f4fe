"""Time redrawing a million fixes against a scatter plot, and the longest event-loop stall while loading and fitting."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QTabWidget, QWidget

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.formats.pins import write_pins
from trackfit_gui.gui.app import create_application
from trackfit_gui.gui.runtime import configure_interpreter
from trackfit_gui.gui.window import MainWindow
from trackfit_gui.simulation.survey import simulate_survey

FIX_COUNT = 1_000_000
PASS_COUNT = 4
FIX_SPACING_M = 1.0


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["TRACKFIT_HOME"] = temp_directory
        yield from _measure_window(Path(temp_directory, "survey"), int(FIX_COUNT * scale))


def _measure_window(survey_directory: Path, fix_count: int) -> Iterator[Measurement]:
    _write_survey(survey_directory, fix_count)
    create_application()
    window, input_size = MainWindow(), f"{fix_count:,} fixes"
    window.resize(1400, 900)
    window.show()
    configure_interpreter(window)

    stall_s = _measure_longest_stall_s(window, lambda: window.open_controller.open_paths([survey_directory]))
    yield Measurement("longest freeze: loading", input_size, stall_s)
    stall_s = _measure_longest_stall_s(window, window.commands["fit"].trigger, min_idle_s=3.0)
    yield Measurement("longest freeze: fitting and autosaving", input_size, stall_s)
    plots = window.findChild(QTabWidget, "plots")
    stall_s = _measure_longest_stall_s(window, lambda: plots.select_tab("Offsets"))
    yield Measurement("longest freeze: opening the offsets plot", input_size, stall_s)

    scatter_plot, points = pyqtgraph.PlotWidget(), np.random.default_rng(0).normal(size=(2, fix_count))
    scatter_plot.addItem(pyqtgraph.ScatterPlotItem(*points, size=2, pen=None))
    baseline_s = measure_duration_s(scatter_plot.grab)
    zoom_steps, offsets_plot = cycle((1, -1)), window.findChild(QWidget, "offsets")
    duration_s = measure_duration_s(lambda: (window.map_view.zoom_by_steps(next(zoom_steps)), window.map_view.grab()))
    yield Measurement("zoom the map", input_size, duration_s, "ScatterPlotItem", baseline_s)
    duration_s = measure_duration_s(
        lambda: (offsets_plot.view_box.scaleBy(x=0.9 ** next(zoom_steps)), offsets_plot.grab())
    )
    yield Measurement("zoom the offsets plot", input_size, duration_s, "ScatterPlotItem", baseline_s)
    window.session.history.mark_saved(window.session.project)
    window.close()


def _measure_longest_stall_s(window: MainWindow, action: Callable[[], object], min_idle_s: float = 0.3) -> float:
    """Call `action`, and return the longest interval between timer events until no job has run for `min_idle_s`."""
    event_loop, timer, tick_times_s = QEventLoop(), QTimer(interval=5), [time.perf_counter()]
    last_busy_s = tick_times_s[0]

    def record_tick() -> None:
        nonlocal last_busy_s
        tick_times_s.append(time.perf_counter())
        if not window.session.jobs.is_idle:
            last_busy_s = tick_times_s[-1]
        if tick_times_s[-1] > last_busy_s + min_idle_s:
            event_loop.quit()

    timer.timeout.connect(record_tick)
    timer.start()
    action()
    event_loop.exec()
    return float(np.diff(tick_times_s).max())


def _write_survey(directory: Path, fix_count: int) -> None:
    simulation = simulate_survey(
        length_m=fix_count * FIX_SPACING_M / PASS_COUNT, pass_count=PASS_COUNT, spacing_m=FIX_SPACING_M
    )
    directory.mkdir()
    write_pins(simulation.pins, directory / "pins.csv")
    for survey_pass in simulation.survey.passes:
        table = np.column_stack([survey_pass.lat, survey_pass.lon])
        np.savetxt(directory / f"{survey_pass.name}.csv", table, "%.8f", ",", header="lat,lon", comments="")
