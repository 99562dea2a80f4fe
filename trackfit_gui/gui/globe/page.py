"""The Globe tab: the globe, its toolbar, and the control of regression jobs."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QGridLayout, QMenu, QToolBar, QToolButton, QWidget

from trackfit_gui.gui.file_dialogs import prompt_input_file
from trackfit_gui.gui.globe import regression_inputs
from trackfit_gui.gui.globe.regression_inputs import RegressionInput
from trackfit_gui.gui.globe.regression_overlay import RegressionOverlay
from trackfit_gui.gui.globe.regression_summary import summarize_regression
from trackfit_gui.gui.globe.result_panel import ResultPanel
from trackfit_gui.gui.globe.widget import Globe
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.image_export import export_image
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_tooltip
from trackfit_gui.model import Progress
from trackfit_gui.model.regression import CURVE_DEGREES, Regression
lazy from trackfit_gui.formats.sphere_points import read_sphere_points
lazy from trackfit_gui.regression import regress, to_sphere_points

REGRESSION_JOB_KEY = "regress"
PLAYBACK_INTERVAL_MS = 70  # the minimum display time at which a solver iteration is perceptible
MAX_QUEUED_ITERATION_COUNT = 8  # older iterations are dropped, which limits the display's lag to about 0.5 s

type PointLoader = Callable[[Progress], RegressionInput]  # runs in a worker thread


class GlobePage(QWidget):
    """The globe of `session` with its regression controls. `result` is the completed regression, if any."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.globe, self.result_panel = session, Globe(session), ResultPanel()
        self.result: Regression | None = None
        self._current_input: tuple[str, PointLoader] | None = None  # title and loader
        self._is_input_from_project = self._is_zoom_pending = False
        self._project = session.project
        self._iteration_queue: deque[RegressionOverlay] = deque()
        self._playback_timer = QTimer(self, interval=PLAYBACK_INTERVAL_MS)
        self._playback_timer.timeout.connect(self._show_next_iteration)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.setColumnStretch(0, 1)
        grid.addWidget(self._create_toolbar(), 0, 0, 1, 2)
        grid.addWidget(self.globe, 1, 0)
        grid.addWidget(self.result_panel, 1, 1)

        self.result_panel.close_button.clicked.connect(self._close_regression)
        session.project_changed.connect(self._handle_project_change)
        session.selection_changed.connect(self._update_regress_action)
        session.zoom_requested.connect(self._zoom_to_selection)
        self._update_regress_action()

    @property
    def is_regressing(self) -> bool:
        """Whether the solver is running or its iterations are still being displayed."""
        return self._playback_timer.isActive()

    def open_points(self, path: str | os.PathLike[str]) -> None:
        """Start a regression of the `t,x0,x1,...` table at `path`."""
        self._is_input_from_project = False
        self._start_regression(
            Path(path).name, lambda progress: RegressionInput(points=read_sphere_points(path, progress=progress))
        )

    def _create_toolbar(self) -> QToolBar:
        def create_action(
            name: str, text: str, callback: Callable[[], object], tooltip: str = "", icon_name: str = ""
        ) -> QAction:
            action = QAction(text, self, toolTip=tooltip)
            action.setObjectName(name)
            if icon_name:
                action.setIcon(get_icon(icon_name))
            action.triggered.connect(lambda: callback())
            return action

        toolbar = QToolBar(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        toolbar.setIconSize(toolbar.iconSize() * 0.75)
        self.regress_action = create_action("regress", "Regress", self._regress_selection, icon_name="fit")
        self.degree_combo = QComboBox()
        self.degree_combo.setToolTip("The model: a geodesic, or a spherical Bézier curve of degree 2 or 3")
        self.degree_combo.addItems(["Geodesic", *(f"Degree {degree}" for degree in CURVE_DEGREES[1:])])
        self.degree_combo.currentIndexChanged.connect(self._restart_regression)
        toolbar.addAction(self.regress_action)
        toolbar.addWidget(self.degree_combo)
        toolbar.addSeparator()
        tooltip = "Zoom to the selection, or to the full extent if nothing is selected"
        toolbar.addAction(create_action("zoom_globe", "Zoom to selection", self._zoom_to_content, tooltip, "zoom-all"))
        tooltip = "Zoom out to the whole sphere"
        toolbar.addAction(create_action("whole_sphere", "Whole globe", self.globe.zoom_to_sphere, tooltip))
        toolbar.addSeparator()
        menu = QMenu(self)
        menu.addAction(create_action("open_points", "Open a t,x0,x1,… file…", self._prompt_points_file))
        menu.addAction(create_action("sphere_example", "Show the example", self._regress_example))
        menu_button = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
        menu_button.setText("Unit sphere ")
        menu_button.setToolTip("Regress non-geographic points on the unit sphere")
        menu_button.setMenu(menu)
        toolbar.addWidget(menu_button)
        tooltip = "Save this view as PNG or SVG"
        toolbar.addAction(create_action("save_globe", "Save image…", self._export_globe_image, tooltip, "picture"))
        return toolbar

    def _zoom_to_selection(self) -> None:
        if not self.globe.is_geographic:
            self._close_regression()
        self.globe.zoom_to_selection()

    def _zoom_to_content(self) -> None:
        """Zoom to the selection on the Earth, or to the regression's points on the unit sphere."""
        if self.globe.is_geographic:
            self.globe.zoom_to_selection()
        else:
            self.globe.zoom_to_full_extent()

    def _export_globe_image(self) -> None:
        export_image(self.globe, self.session, "globe")

    def _prompt_points_file(self) -> None:
        if path := prompt_input_file(self, "Open points", "Tables (*.csv *.tsv *.txt *.xlsx);;All files (*)"):
            self.open_points(path)

    def _get_regression_selection(self) -> Selection:
        """Return the selected section or pass. It defaults to the project's only section, or else its only pass."""
        session = self.session
        if regression_inputs.format_title(session.selection):
            return session.selection
        if len(session.sections) == 1:
            return Selection(section=session.sections[0].name)
        return Selection(pass_name=session.survey.passes[0].name if len(session.survey.passes) == 1 else "")

    def _update_regress_action(self) -> None:
        title = regression_inputs.format_title(self._get_regression_selection())
        self.regress_action.setEnabled(bool(title))
        hint = "Select a pass or a section first. For a chainage interval, click one end and Shift-click the other."
        self.regress_action.setToolTip(format_tooltip(f"Regress {title}" if title else hint))

    def _handle_project_change(self) -> None:
        old_project, new_project = self._project, self.session.project
        self._project = new_project
        if self._is_input_from_project and (
            old_project.survey is not new_project.survey or old_project.result is not new_project.result
        ):
            self._close_regression()  # its input has changed, so its result is stale
        self._update_regress_action()

    def _regress_selection(self) -> None:
        selection, project = self._get_regression_selection(), self.session.project
        self._is_input_from_project = True
        title = regression_inputs.format_title(selection)
        self._start_regression(title, lambda _: regression_inputs.extract_selected_points(selection, project))

    def _regress_example(self) -> None:
        self._is_input_from_project = False
        self._start_regression("Example", lambda _: RegressionInput(points=regression_inputs.generate_example_points()))

    def _restart_regression(self) -> None:
        if self._current_input:
            self._start_regression(*self._current_input, zoom_to_input=False)

    def _start_regression(self, title: str, load_points: PointLoader, *, zoom_to_input: bool = True) -> None:
        self._cancel_regression()
        self._current_input, self._is_zoom_pending = (title, load_points), zoom_to_input
        degree, queue = CURVE_DEGREES[self.degree_combo.currentIndex()], self._iteration_queue

        def run_regression(progress: Progress) -> tuple[RegressionInput, RegressionOverlay]:
            source = load_points(progress.create_subtask(0, 0.1))
            points = to_sphere_points(source.points)
            queue.append(overlay := RegressionOverlay.from_points(points))
            regression = regress(
                points,
                degree=degree,
                progress=progress.create_subtask(0.1, 1),
                on_improvement=lambda curve: queue.append(overlay.replace_curve(curve)),
            )
            return source, overlay.replace_curve(regression)

        self.session.jobs.start_job(
            REGRESSION_JOB_KEY,
            run_regression,
            lambda job_result: self._handle_result(title, *job_result),
            description=f"Regressing {title}",
        )
        self.result_panel.show_result(title, [], ["Regressing…"])
        self._playback_timer.start()

    def _cancel_regression(self) -> None:
        self.session.jobs.cancel_jobs(REGRESSION_JOB_KEY)
        self._playback_timer.stop()
        self._iteration_queue, self.result = deque(maxlen=MAX_QUEUED_ITERATION_COUNT), None

    def _close_regression(self) -> None:
        """Cancel and discard the regression, and show the project's scene again."""
        if not self.globe.is_geographic:
            self.globe.zoom_to_selection()
        self._cancel_regression()
        self._current_input, self._is_input_from_project = None, False
        self.globe.set_overlay(None)
        self.result_panel.hide()

    def _handle_result(self, title: str, source: RegressionInput, overlay: RegressionOverlay) -> None:
        assert isinstance(overlay.curve, Regression)
        self.result = overlay.curve
        self.result_panel.show_result(title, *summarize_regression(self.result, source, self.session.grid))
        self._iteration_queue.append(overlay)

    def _show_next_iteration(self) -> None:
        if self._iteration_queue:
            self.globe.set_overlay(overlay := self._iteration_queue.popleft())
            if self._is_zoom_pending:
                self._is_zoom_pending = False
                self.globe.zoom_to_points(overlay.cloud.points)
        elif not self.session.jobs.is_running(REGRESSION_JOB_KEY):
            self._playback_timer.stop()
            if self.result is None:  # the job was cancelled or failed, so the displayed curve has not converged
                self._close_regression()
