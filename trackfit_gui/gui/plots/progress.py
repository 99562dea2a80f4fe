"""The Progress panel: live plots of AD and vertex count against the iteration, and a replay slider."""

import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPalette
from PySide6.QtWidgets import QSlider, QWidget

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.commands.fit import FIT_JOB_KEY
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step
from trackfit_gui.gui.drawing.polylines import concatenate_polylines, create_pen, create_polygon
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.fit_history import SectionHistory
from trackfit_gui.gui.plots.base import Plot
from trackfit_gui.gui.text import create_label, format_count, format_distance
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import configure_widget, create_hbox, create_vbox

MIN_AD_M = 1e-4  # the logarithmic axis cannot represent zero
PLACEHOLDER_TEXT = "During a fit, this plot shows the mean distance from the fixes to the line (AD)."


class ProgressPanel(QWidget):
    """The convergence plots of the running or most recent fit."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(autoFillBackground=True)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        session = self._session = actions.session
        self._status_text = ""
        self._ad_plot = Plot(session, "progress", "Iteration", "AD (m)")
        self._vertex_plot = Plot(session, "vertex_count", "Iteration", "Vertices")
        self._slider = configure_widget(
            QSlider(Qt.Orientation.Horizontal), "replay", "Drag to replay the fit on the map"
        )
        self._slider.setMinimum(1)
        self._slider.valueChanged.connect(
            lambda step: session.set_replay_step(step if step < self._slider.maximum() else None)
        )
        self._step_label = create_label(muted=True)
        self._step_label.setMinimumWidth(self.fontMetrics().horizontalAdvance("iteration 000 of 000"))
        self._replay_bar = QWidget()
        self._replay_bar.setLayout(create_hbox(create_label("Replay"), self._slider, self._step_label))
        self._replay_bar.setContentsMargins(10, 0, 10, 4)
        plot_layout = create_hbox(self._ad_plot, self._vertex_plot)
        for plot, stretch_factor in ((self._ad_plot, 3), (self._vertex_plot, 2)):
            plot.setMouseEnabled(False, False)
            plot_layout.setStretchFactor(plot, stretch_factor)
        self.setLayout(create_vbox(plot_layout, self._replay_bar))
        session.jobs.progress_changed.connect(self._update_status_text)
        RefreshScheduler(
            self,
            self._refresh_plots,
            session.fit_history_changed,
            session.selection_changed,
            session.jobs.progress_changed,
        )

    def _update_status_text(self, description: str, completed_fraction: float) -> None:
        self._status_text = f"{description}… {completed_fraction:.0%}"

    def _refresh_plots(self) -> None:
        fit_history, is_fitting = self._session.fit_history, self._session.jobs.is_running(FIT_JOB_KEY)
        self._ad_plot.reset_plot()
        self._vertex_plot.reset_plot()
        self._vertex_plot.setVisible(any(history.has_vertices for history in fit_history.sections.values()))
        self._replay_bar.setVisible(bool(fit_history.sections))
        if not fit_history.sections:
            self._ad_plot.caption = self._status_text if is_fitting else PLACEHOLDER_TEXT
            return
        section = self._session.active_section
        if section and section.name in fit_history.sections and not is_fitting:
            section_name = section.name
        else:
            section_name = next(reversed(fit_history.sections))
        history, last_step = fit_history.sections[section_name], fit_history.last_step
        step = min(fit_history.step or last_step, history.iteration_count if is_fitting else len(history.ad_m)) or 1
        self._plot_histories(self._ad_plot, history, step, _compute_log_ad, 0.3, show_results=not is_fitting)
        self._ad_plot.getAxis("left").setTicks([_compute_log_ticks(*self._ad_plot.view_box.viewRange()[1])])
        self._plot_histories(self._vertex_plot, history, step, _get_vertex_counts, 4.0, show_results=not is_fitting)
        status_suffix = f"    {self._status_text}" if is_fitting else ""
        self._ad_plot.caption = f"{section_name}:  AD {format_distance(history.ad_m[step - 1])}{status_suffix}"
        self._vertex_plot.caption = format_count(history.vertex_counts[step - 1], "vertex", "vertices")

        self._slider.blockSignals(True)
        self._slider.setMaximum(last_step)
        self._slider.setValue(fit_history.step or last_step)
        self._slider.blockSignals(False)
        self._replay_bar.setEnabled(not is_fitting)
        iteration_text = f"iteration {min(self._slider.value(), last_step - 1)} of {last_step - 1}"
        self._step_label.setText(iteration_text if fit_history.step else "result")

    def _plot_histories(
        self,
        plot: Plot,
        highlighted: SectionHistory,
        step: int,
        get_values: Callable[[SectionHistory], FloatArray],
        min_span: float,
        *,
        show_results: bool,
    ) -> None:
        """Plot `get_values` for every section, with `highlighted` on top and a marker at its 1-based `step`.

        A result is a separate point, because its AD and vertex count are not comparable with those of an iteration.
        """
        fit_history, theme = self._session.fit_history, get_colours()
        histories, last_step = fit_history.sections.values(), fit_history.last_step
        section_values = [get_values(history)[: history.iteration_count] for history in histories]
        x = concatenate_polylines(np.arange(1.0, len(values) + 1) for values in section_values)
        y, highlighted_y = concatenate_polylines(section_values), get_values(highlighted)
        result_y = np.array([get_values(history)[-1] for history in histories if history.has_result and show_results])
        iteration_count = highlighted.iteration_count
        plot.add_line(x, y, apply_opacity(theme.muted, 0.5), 1.0)
        plot.add_line(np.arange(1.0, iteration_count + 1), highlighted_y[:iteration_count], theme.accent, 2.0)

        def draw_markers(painter: QPainter, transform: ViewTransform) -> None:
            painter.setPen(create_pen(theme.muted, 4.0))
            painter.drawPoints(create_polygon(*transform.to_px(np.full(len(result_y), last_step), result_y)))
            marker_px = transform.to_px(step if step <= iteration_count else last_step, highlighted_y[step - 1])
            painter.setPen(create_pen(theme.accent, 8.0))
            painter.drawPoint(QPointF(*map(float, marker_px)))

        plot.canvas.draw_callbacks.append(draw_markers)
        plot.view_box.setXRange(1, max(last_step, 6), padding=0.08)
        tick_step = math.ceil(floor_to_tick_step(last_step / 4))
        ticks = [(tick, str(tick)) for tick in range(tick_step, last_step - tick_step // 2, tick_step)]
        plot.getAxis("bottom").setTicks([[*ticks, *[(last_step, "result")] * bool(len(result_y))]])
        plot.autoscale_y_axis(np.append(y, result_y), min_span)


def _compute_log_ad(history: SectionHistory) -> FloatArray:
    return np.log10(np.maximum(history.ad_m, MIN_AD_M))


def _get_vertex_counts(history: SectionHistory) -> FloatArray:
    return np.array(history.vertex_counts, float)


def _compute_log_ticks(min_log: float, max_log: float) -> list[tuple[float, str]]:
    """Return (position, label) ticks for a log10 axis from `min_log` to `max_log`, fewer per decade on a wide range."""
    decade_count = max_log - min_log
    mantissas = (1, 1.5, 2, 3, 5, 7) if decade_count < 1 else (1, 2, 5) if decade_count < 2.5 else (1,)
    exponents = range(math.floor(min_log), math.ceil(max_log))
    values = (mantissa * 10.0**exponent for exponent in exponents for mantissa in mantissas)
    return [(math.log10(value), f"{value:g}") for value in values]
