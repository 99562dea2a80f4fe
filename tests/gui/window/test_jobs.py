"""Worker jobs: replacement, cancellation, errors and snapshot delivery."""

import gc
import sys
import threading
import time
import weakref

import numpy as np

from trackfit_gui.gui.fit_history import MAX_SNAPSHOT_COUNT, FitHistory
from trackfit_gui.gui.jobs import JobRunner
from trackfit_gui.model import FitSnapshot
from trackfit_gui.project import Project, adopt, edits, fit_project
from trackfit_gui.simulation.survey import simulate_survey


def test_replaced_or_cancelled_job_delivers_no_result(qtbot):
    runner, results, unblock_event = JobRunner(), [], threading.Event()
    runner.start_job("a", lambda _: unblock_event.wait() and "old", results.append, description="Waiting")
    runner.start_job("b", lambda _: unblock_event.wait() and "cancelled", results.append, description="Waiting")
    runner.cancel_jobs("b")
    runner.start_job("a", lambda _: unblock_event.wait() and "new", results.append)
    assert not runner.is_busy  # although two threads that never check for cancellation are still running
    unblock_event.set()
    qtbot.waitUntil(lambda: runner.is_idle)
    assert results == ["new"]


def test_job_starts_after_replaced_job_exits(qtbot):
    runner, writes, started_event = JobRunner(), [], threading.Event()
    runner.start_job("save", lambda _: (started_event.set(), time.sleep(0.1), writes.append("old")), bool)
    assert started_event.wait(30)
    runner.start_job("save", lambda _: writes.append("new"), bool)
    qtbot.waitUntil(lambda: runner.is_idle)
    assert writes == ["old", "new"]


def test_result_is_freed_without_garbage_collector(qtbot):
    runner, references = JobRunner(), []
    gc.disable()
    try:
        runner.start_job(
            "a", lambda _: np.zeros(9), lambda result: references.append(weakref.ref(result)), description="Working"
        )
        qtbot.waitUntil(lambda: bool(references) and references[0]() is None)
    finally:
        gc.enable()


def test_exception_in_job_emits_failed_signal(qtbot):
    runner = JobRunner()
    with qtbot.waitSignal(runner.failed) as failed_signal:
        runner.start_job("a", lambda _: 1 / 0, print, description="Dividing")
    description, message = failed_signal.args
    assert description == "Dividing"
    assert "ZeroDivisionError" in message


def test_snapshots_are_delivered_in_batches_and_decimated(qtbot):
    steps = range(1, 5001)

    def emit_snapshots(progress):
        for step in steps:
            progress.on_snapshot(FitSnapshot(section="A-B", lat=np.zeros(2), lon=np.zeros(2), ad_m=step))

    runner, batches, fit_history = JobRunner(), [], FitHistory()
    runner.start_job("a", emit_snapshots, bool, on_snapshots=batches.append)
    qtbot.waitUntil(lambda: runner.is_idle)
    for batch in batches:
        fit_history.add_snapshots(batch)
    history = fit_history.sections["A-B"]
    assert len(batches) < 50
    assert history.ad_m == list(steps)
    assert (history.get_snapshot(1).ad_m, history.get_snapshot(5000).ad_m) == (1, 5000)
    assert len({history.get_snapshot(step) for step in steps}) <= MAX_SNAPSHOT_COUNT
    assert max(step - history.get_snapshot(step).ad_m for step in steps) < 100


def test_disabling_pass_runs_no_geometry_per_section_on_gui_thread(driver):
    def count_geometry_call(frame, event, _argument):
        calls.extend([frame.f_code] * (event == "call" and "geometry" in frame.f_globals["__name__"]))

    simulation = simulate_survey(length_m=15_000, pin_count=151, spacing_m=10.0)
    project, calls = Project(survey=simulation.survey, pins=simulation.pins), []
    driver.load_project(adopt(project, fit_project(project)))
    sys.setprofile(count_geometry_call)  # applies to this thread only
    try:
        driver.session.apply_edit(
            "Disable pass", lambda project: edits.switch_passes(project, ["pass1"], enabled=False)
        )
        assert len(driver.session.project.stale_sections) == 150
        driver.wait_until_idle()
    finally:
        sys.setprofile(None)
    assert len(calls) < 150
