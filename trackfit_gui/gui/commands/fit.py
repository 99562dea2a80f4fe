"""Runs fits in a worker thread. A failed or cancelled fit leaves the previous result unchanged."""

import time
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from trackfit_gui.gui.actions import COMPACT_JOB_KEY, Actions
from trackfit_gui.gui.fit_history import FitHistory
from trackfit_gui.gui.jobs import format_error
from trackfit_gui.gui.text import format_count
from trackfit_gui.model import FitSnapshot
from trackfit_gui.project import Project, Result, adopt, edits, fit_project

FIT_JOB_KEY = "fit"


class FitController(QObject):
    """Registers the `fit` and `cancel` actions, and applies the result of a fit to the session."""

    started = Signal()
    finished = Signal()

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions)
        session = self._session = actions.session
        self._cache: dict[Any, Any] = {}
        self._previous_history = FitHistory()  # the history of the result that a running fit replaces
        session.project_replaced.connect(self._clear_cache)
        session.project_changed.connect(self.end_replay)
        session.refit_requested.connect(self._apply_and_refit)
        session.jobs.cancelled.connect(self._handle_cancellation)
        actions.add_action(
            "fit",
            "&Fit",
            self.start_fit,
            icon_name="fit",
            shortcuts=("F5", "Ctrl+R"),
            tooltip="Fit the track network to the passes and any pins",
            is_enabled=lambda: session.survey.passes and not session.jobs.is_busy,
            flush=True,
        )
        actions.add_action(
            "cancel",
            "&Cancel",
            session.jobs.cancel_jobs,
            icon_name="cancel",
            shortcuts="Esc",
            tooltip="Cancel loading or fitting",
            is_enabled=lambda: session.jobs.is_busy,
        )

    def start_fit(self) -> None:
        project = self._session.project
        if project.result and not project.stale:  # the inputs are unchanged, so this is a request for a full refit
            self._clear_cache()
        self._start_job(project)
        self.started.emit()

    def _apply_and_refit(self, undo_label: str, project: Project) -> None:
        if project is not self._session.project:
            self._session.apply_edit(undo_label, lambda _: project)
            self._start_job(project, undo_label)

    def _start_job(self, project: Project, edit_label: str = "") -> None:
        """Fit `project`. With an `edit_label`, the result is merged into that undo step, with no live preview."""
        session, cache = self._session, self._cache
        if not session.jobs.is_running(FIT_JOB_KEY):
            self._previous_history = session.fit_history
        session.clear_fit_history()
        session.jobs.start_job(
            FIT_JOB_KEY,
            lambda progress: fit_project(project, cache=cache, progress=progress),
            partial(self._apply_result, start_time_s=time.perf_counter(), edit_label=edit_label),
            description="Fitting",
            on_error=self._handle_error,
            on_snapshots=None if edit_label else self._record_snapshots,
        )

    def set_tolerances(self, **tolerances: float) -> None:
        """Change the tolerance settings. A current map is recompacted, and replaced in the same undo step."""
        session = self._session

        def apply_tolerances(project: Project) -> Project:
            return edits.change_settings(project, **tolerances)

        if not session.project.result or session.project.stale:
            session.apply_edit("Change tolerance", apply_tolerances, merge=True)
            return
        updated_project = apply_tolerances(session.project)

        def apply_result(result: Result) -> None:
            session.apply_edit("Change tolerance", lambda project: adopt(apply_tolerances(project), result), merge=True)

        session.jobs.start_job(
            COMPACT_JOB_KEY,
            lambda progress: fit_project(updated_project, progress=progress),
            apply_result,
            description="Compacting",
        )

    def end_replay(self) -> None:
        """Display the result again, so that a replayed step does not hide the map that is edited and exported."""
        if self._session.fit_history.step is not None and not self._session.jobs.is_running(FIT_JOB_KEY):
            self._session.set_replay_step(None)

    def _record_snapshots(self, snapshots: list[FitSnapshot]) -> None:
        self._session.fit_history.add_snapshots(snapshots)
        self._session.fit_history_changed.emit()

    def _apply_result(self, result: Result, start_time_s: float, edit_label: str) -> None:
        session, track_map = self._session, result.track_map
        session.fit_history.set_results(track_map)
        session.set_replay_step(None)
        session.apply_edit(edit_label or "Fit", lambda project: adopt(project, result), merge=bool(edit_label))
        elapsed_s = time.perf_counter() - start_time_s
        session.show_status(f"Fitted {format_count(len(track_map.sections), 'section')} in {elapsed_s:.1f} s")
        if failures := track_map.failures:
            reasons = (f"{failure.section}: {failure.reason}" for failure in failures)
            session.warning_reported.emit("\n".join([f"{format_count(len(failures), 'section')} failed.", *reasons]))
        elif conflicts := [
            constraint_result.message
            for constraint_result in track_map.constraint_results
            if constraint_result.conflict
        ]:
            session.warning_reported.emit(f"{conflicts[-1]}.")
        if not edit_label:
            self.finished.emit()

    def _handle_error(self, error: Exception) -> None:
        self._restore_history()
        self._session.error_reported.emit(f"The fit failed. {format_error(error)}")

    def _handle_cancellation(self, job_key: str) -> None:
        if job_key == FIT_JOB_KEY:
            self._restore_history()
            self._session.show_status("The fit was cancelled")

    def _restore_history(self) -> None:
        """Display the previous result again, with the history of its fit if there is one."""
        if self._previous_history.sections:
            self._session.fit_history = self._previous_history
        self._session.set_replay_step(None)

    def _clear_cache(self) -> None:
        self._cache = {}  # a new dict, because a cancelled worker may still use the old one
