"""The Compare methods panel, which fits with all four methods and shows the results in a table, a plot and the map."""

import math
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QSplitter, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_swatch_icon
from trackfit_gui.gui.panels.base import OverlayController
from trackfit_gui.gui.panels.comparison import prompt_reference
from trackfit_gui.gui.plots.differences import DifferencesPlot
from trackfit_gui.gui.session import Overlay
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox, create_vbox
from trackfit_gui.gui.widgets.table import Column, Table
from trackfit_gui.model import Method
from trackfit_gui.project import Trial, adopt_trial, compare_methods, rank_trials
from trackfit_gui.project.method_comparison import measure_reference_errors

REFERENCE_COLUMN_INDEX = 1


class MethodsPanel(QSplitter):
    """A table with one trial fit per method, the most accurate first, beside a plot of their differences."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(childrenCollapsible=False)
        session = self._session = actions.session
        self._overlay_controller = OverlayController(self, session)
        columns: list[Column[Trial]] = [
            Column(
                "Method",
                lambda trial: trial.method.label,
                get_icon=lambda trial: get_swatch_icon(get_colours().get_pass_colour(_get_colour_index(trial))),
            ),
            Column(
                "Reference (m)",
                lambda trial: trial.reference_error_m,
                3,
                "The mean distance from the fitted line to the reference",
            ),
            Column(
                "Holdout (m)",
                lambda trial: trial.holdout_error_m,
                3,
                "The mean distance from the fixes of each pass to a line fitted without that pass.\n"
                "It includes the noise of the receiver, which is the same for every method.",
            ),
            Column("Vertices", lambda trial: trial.vertex_count or None, 0),
            Column(
                "AD (m)",
                lambda trial: trial.ad_m,
                3,
                "The mean distance from the fitted fixes to the line. A line that follows their noise has a lower AD.",
                muted=True,
            ),
            Column("Time (s)", lambda trial: trial.seconds, 2),
            Column("Stop reason", _format_stop_reasons),
        ]
        self._table = Table("methods", columns, "Run all four methods to compare their results.")
        self._run_button = create_button("Run all four", self._start_comparison, "run_methods")
        self._adopt_button = create_button(
            "Use this method", self._adopt_selected_trial, "use_method", "Use the selected method’s map as the result"
        )
        self._table.omitted_column_indices = [REFERENCE_COLUMN_INDEX]
        reference_button = create_button(
            "Reference…", partial(prompt_reference, actions), "method_reference", "Rank the methods against a reference"
        )
        self._summary_label = configure_widget(create_label(wrap=True), "method_ranking")
        self._summary_label.setMargin(4)
        self._plot = DifferencesPlot(actions)
        table_pane = QWidget()
        button_layout = create_hbox(self._run_button, reference_button, self._adopt_button, None, margin=4)
        table_pane.setLayout(create_vbox(self._summary_label, self._table, button_layout))
        self.addWidget(table_pane)
        self.addWidget(self._plot)
        self.setSizes([1300, 1000])
        session.project_replaced.connect(lambda: self._set_trials(()))
        RefreshScheduler(self, self._measure_reference_errors, session.reference_changed)
        signals = session.project_changed, session.jobs.busy_changed, self._table.selectionModel().selectionChanged
        RefreshScheduler(self, self._update_controls, *signals)

    def _start_comparison(self) -> None:
        project = self._session.project
        self._session.jobs.start_job(
            "methods",
            lambda progress: compare_methods(project, progress=progress),
            self._set_trials,
            description="Comparing",
        )

    def _measure_reference_errors(self) -> None:
        trials, reference = self._table.rows, self._session.reference
        self._session.jobs.start_job(
            "method reference errors",
            lambda progress: measure_reference_errors(trials, reference, progress=progress),
            self._list_trials,
        )

    def _list_trials(self, trials: tuple[Trial, ...]) -> None:
        has_reference = any(math.isfinite(trial.reference_error_m) for trial in trials)
        self._table.omitted_column_indices = [] if has_reference else [REFERENCE_COLUMN_INDEX]
        self._table.clearSelection()
        self._table.set_rows(rank_trials(trials))
        self._update_controls()

    def _set_trials(self, trials: tuple[Trial, ...]) -> None:
        """Display `trials`. If the project has no result, adopt the trial of its configured method, or the first."""
        track_maps = [(_get_colour_index(trial), trial.result.track_map) for trial in trials if trial.result]
        overlays = [
            Overlay(lines=tuple(section.vertices for section in track_map.sections), colour_index=colour_index)
            for colour_index, track_map in track_maps
        ]
        self._overlay_controller.replace_overlays(*overlays)
        self._list_trials(trials)
        self._measure_reference_errors()
        self._plot.set_track_maps(track_maps)
        successful_trials = [trial for trial in trials if trial.result]
        if successful_trials and not self._session.project.result:
            method = self._session.project.settings.method
            default_trial = next((trial for trial in successful_trials if trial.method is method), successful_trials[0])
            self._session.apply_edit("Fit", lambda project: adopt_trial(project, default_trial))
        self._update_controls()

    def _adopt_selected_trial(self) -> None:
        trial = self._table.selected_rows[0]
        self._session.apply_edit(f"Use {trial.method.label}", lambda project: adopt_trial(project, trial))

    def _update_controls(self) -> None:
        session, current = self._session, self._session.project.inputs
        trial_inputs = [trial.result.inputs for trial in self._table.rows if trial.result]
        is_stale = any(
            not inputs.has_same_fit(replace(current, settings=replace(current.settings, method=inputs.settings.method)))
            for inputs in trial_inputs
        )
        summary = _format_ranking(self._table.rows[0]) if trial_inputs else ""
        self._summary_label.setText(f"Out of date. {summary}" if is_stale else summary)
        self._summary_label.setVisible(bool(summary))
        self._run_button.setEnabled(bool(session.survey.passes) and not session.jobs.is_busy)
        self._adopt_button.setEnabled(len(self._table.selected_rows) == 1 and not is_stale and not session.jobs.is_busy)


def _format_ranking(best_trial: Trial) -> str:
    if math.isfinite(best_trial.reference_error_m):
        return f"{best_trial.method.label} is closest to the reference."
    if math.isfinite(best_trial.holdout_error_m):
        return f"{best_trial.method.label} is closest to the passes that were left out of the fit."
    return "Not ranked: that needs two passes over the same track, or a reference that overlaps the map."


def _get_colour_index(trial: Trial) -> int:
    return list(Method).index(trial.method)


def _format_stop_reasons(trial: Trial) -> str:
    """Return the failed sections and the distinct stop reasons of `trial`, or its error if it has no result."""
    if not trial.result:
        return trial.error
    track_map = trial.result.track_map
    failures = [f"{failure.section} failed" for failure in track_map.failures]
    return "; ".join(dict.fromkeys([*failures, *(section.fit.stop for section in track_map.sections if section.fit)]))
