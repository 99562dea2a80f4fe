"""The state of one main window. Views read it, modify it through its methods, and subscribe to its signals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from trackfit_gui.gui.fit_history import FitHistory
from trackfit_gui.gui.fix_style import FixDisplay
from trackfit_gui.gui.jobs import JobRunner
from trackfit_gui.gui.map_features import DEFAULT_STYLES, LayerStyle, MapFeature
from trackfit_gui.gui.project_grid import ProjectGrid
from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.model import Line, Pass, Pin, Section, Survey, TrackFitError
from trackfit_gui.model.routes import list_parts
from trackfit_gui.project import History, Project
from trackfit_gui.track_map import TrackMap


@dataclass(frozen=True, kw_only=True, eq=False)
class Overlay:
    """Temporary lines that are drawn over the map and not stored in the project."""

    lines: tuple[Line, ...]
    colour_index: int  # argument of `ThemeColours.get_pass_colour`


class Session(QObject):
    """The project with its undo history, the running jobs, and the view state that is shared between widgets."""

    project_changed = Signal()
    project_replaced = Signal()  # the undo history is also replaced
    saved = Signal()
    refit_requested = Signal(str, object)  # undo label, edited project; the edit and its fit are one undo step
    selection_changed = Signal()
    cursor_changed = Signal()
    zoom_requested = Signal()  # to the selection, or to the full extent if the selection is empty
    fit_history_changed = Signal()
    overlays_changed = Signal()
    reference_changed = Signal()
    fix_display_changed = Signal()
    chainage_range_changed = Signal()
    hidden_features_changed = Signal()
    feature_styles_changed = Signal()
    status_reported = Signal(str)
    success_reported = Signal(str, object)  # message, `QAction` that opens the output
    warning_reported = Signal(str)
    error_reported = Signal(str)

    def __init__(self, project: Project | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.jobs = JobRunner(self)
        self.history = History(project)
        self.path: Path | None = None
        self.selection = Selection()
        self.cursor: Cursor | None = None
        self.fit_history = FitHistory()
        self.fix_display = FixDisplay()
        self.reference: TrackMap | Survey | None = None  # the map or line with which maps and methods are compared
        self.overlays: tuple[Overlay, ...] = ()
        self.hidden_features: frozenset[MapFeature] = frozenset()
        self.feature_styles = DEFAULT_STYLES
        self.chainage_ranges_m: dict[str, tuple[float, float]] = {}  # the visible range of the plots, by section name
        self._last_section_name = ""
        self.jobs.failed.connect(self._report_job_failure)
        self.grid = ProjectGrid(self.jobs, self)
        self.grid.failed.connect(self.warning_reported)
        self.project_changed.connect(self._update_grid)
        self._update_grid()

    @property
    def project(self) -> Project:
        return self.history.project

    @property
    def is_empty(self) -> bool:
        return not (self.survey.passes or self.pins or self.project.layers or self.project.result)

    @property
    def title(self) -> str:
        return self.path.stem if self.path else "Untitled"

    @property
    def output_stem(self) -> str:
        """The default file name stem for output files."""
        return self.path.stem if self.path else "track"

    @property
    def input_paths(self) -> tuple[str, ...]:
        """The source files and the project file, which an export must not overwrite."""
        return (*self.project.sources, *([str(self.path)] if self.path else []))

    @property
    def survey(self) -> Survey:
        return self.project.survey

    @property
    def pins(self) -> tuple[Pin, ...]:
        return self.project.pins

    @property
    def track_map(self) -> TrackMap | None:
        return self.project.track_map

    @property
    def sections(self) -> tuple[Section, ...]:
        return self.track_map.sections if self.track_map else ()

    @property
    def active_section(self) -> Section | None:
        """The section or route that the plots show: the most recently selected, else the first section."""
        section = Selection(section=self._last_section_name).get_selected_item(self.project)
        return section if isinstance(section, Section) else next(iter(self.sections), None)

    def get_current_map(self) -> TrackMap | None:
        """Return the track map for export. If it is missing or stale, emit `error_reported` and return None."""
        try:
            return self.project.current_map()
        except TrackFitError as error:
            self.error_reported.emit(f"{error}.")
            return None

    def find_section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def find_pass(self, name: str) -> Pass | None:
        return next((survey_pass for survey_pass in self.survey.passes if survey_pass.name == name), None)

    def find_pin(self, name: str) -> Pin | None:
        return next((pin for pin in self.project.displayed_pins if pin.name == name), None)

    def apply_edit(self, undo_label: str, transform: Callable[[Project], Project], *, merge: bool = False) -> bool:
        """Apply `transform` to the project as one undo step. `merge` combines it with a preceding step of that label.

        If `transform` raises `TrackFitError`, emit `error_reported` and return False.
        """
        try:
            project = transform(self.project)
        except TrackFitError as error:
            self.error_reported.emit(str(error))
            return False
        if project is not self.project:
            self.history.do(undo_label, project, merge=merge)
            self.project_changed.emit()
        return True

    def undo_edit(self) -> None:
        self.history.undo()
        self.clear_fit_history()
        self.project_changed.emit()

    def redo_edit(self) -> None:
        self.history.redo()
        self.clear_fit_history()
        self.project_changed.emit()

    def replace_project(self, project: Project, path: Path | None = None, *, saved: bool = True) -> None:
        """Switch to `project`, stored at `path`: cancel foreground jobs, and reset the undo history and view state."""
        self.jobs.cancel_jobs()
        self.history, self.path, self.chainage_ranges_m = History(project, saved=saved), path, {}
        self.set_selection(Selection())
        self.set_cursor(None)
        self.clear_fit_history()
        self.set_overlays(())
        self.set_fix_display(FixDisplay())
        self.set_reference(None)
        self.project_replaced.emit()
        self.project_changed.emit()
        self.zoom_requested.emit()

    def mark_saved(self, project: Project, path: Path) -> None:
        """Record that `project`, which may precede the current state, was written to `path`."""
        self.history.mark_saved(project)
        self.path = path
        self.saved.emit()

    def set_selection(self, selection: Selection, *, zoom: bool = False) -> None:
        if selection != self.selection:
            self.selection = selection
            self._last_section_name = selection.section or self._last_section_name
            if selection.fixes and (name := selection.fixes.section_name) and (section := self.active_section):
                is_displayed = any(part.name == name for part in list_parts(section))  # a route contains its sections
                self._last_section_name = section.name if is_displayed else name
            self.selection_changed.emit()
        if zoom:
            self.zoom_requested.emit()

    def set_cursor(self, cursor: Cursor | None) -> None:
        if cursor != self.cursor:
            self.cursor = cursor
            self.cursor_changed.emit()

    def clear_fit_history(self) -> None:
        self.fit_history = FitHistory()
        self.fit_history_changed.emit()

    def set_replay_step(self, step: int | None) -> None:
        """Display the 1-based `step` of the last fit, or the result if `step` is None."""
        self.fit_history = replace(self.fit_history, step=step)
        self.fit_history_changed.emit()

    def set_overlays(self, overlays: tuple[Overlay, ...]) -> None:
        if overlays != self.overlays:
            self.overlays = overlays
            self.overlays_changed.emit()

    def set_reference(self, reference: TrackMap | Survey | None) -> None:
        self.reference = reference
        self.reference_changed.emit()

    def set_fix_display(self, display: FixDisplay) -> None:
        if display != self.fix_display:
            self.fix_display = display
            self.fix_display_changed.emit()

    def set_feature_visible(self, feature: MapFeature, visible: bool) -> None:
        self.hidden_features = self.hidden_features - {feature} if visible else self.hidden_features | {feature}
        self.hidden_features_changed.emit()

    def set_feature_style(self, feature: MapFeature, style: LayerStyle) -> None:
        self.feature_styles = self.feature_styles | {feature: style}
        self.feature_styles_changed.emit()

    def show_status(self, message: str) -> None:
        """Show `message` in the status bar."""
        self.status_reported.emit(message)

    def _update_grid(self) -> None:
        self.grid.follow_project(self.project)

    def _report_job_failure(self, description: str, message: str) -> None:
        self.error_reported.emit(f"{description} failed. {message}" if description else message)
