"""Opens projects and maps, and imports logs, pins and layers, in worker threads."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtGui import QKeySequence

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.commands.save import SaveController
from trackfit_gui.gui.file_dialogs import prompt_directory, prompt_input_files
from trackfit_gui.gui.text import format_count
from trackfit_gui.model import Pin, Progress, Survey
from trackfit_gui.project import Project, edits, is_project
from trackfit_gui.project.loading import LoadRequest, LoadResult, load_files
lazy from trackfit_gui.gui.importing import clear_saved_choices
lazy from trackfit_gui.project.sample import line_sample, make_junction_sample, make_station_sample


class OpenController:
    """Registers the actions that load files, and applies the loaded data to the session."""

    def __init__(self, actions: Actions, save_controller: SaveController) -> None:
        self._actions, self._session, self._save_controller = actions, actions.session, save_controller
        # Each load has a unique key, so that a second drop does not cancel the first.
        self._job_keys = (f"load {index}" for index in itertools.count())
        add_action = actions.add_action
        add_action(
            "new", "&New project", partial(self._replace_project, Project()), shortcuts=QKeySequence.StandardKey.New
        )
        add_action(
            "open",
            "&Open…",
            self._open_files,
            icon_name="open",
            shortcuts=QKeySequence.StandardKey.Open,
            tooltip="Add logs or pins, or open a project or a map",
        )
        add_action("open_directory", "Open a &directory of logs…", self._open_directory, shortcuts="Ctrl+Shift+O")
        add_action("import_pins", "&Import pins…", self._import_pins, icon_name="import", shortcuts="Ctrl+I")
        add_action(
            "add_layer",
            "Add a reference &layer…",
            self._add_layers,
            icon_name="add",
            tooltip="Add a GeoTIFF image, a DXF drawing or the lines of a GIS file",
        )
        add_action("sample", "A &line with curves", lambda: self._open_sample(line_sample))
        add_action("station_sample", "A &station", lambda: self._open_sample(make_station_sample))
        add_action(
            "junction_sample",
            "A &junction with no pins on its switches",
            lambda: self._open_sample(make_junction_sample),
        )
        add_action("clear_import_choices", "Clear saved import choices", self._clear_import_choices)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Load `paths`, and detect from its contents whether each is a log, a pins file, a map or a project."""
        self.load_files(LoadRequest(paths=tuple(paths)))

    def load_files(self, request: LoadRequest, on_loaded: Callable[[], object] | None = None) -> None:
        """Start a job that loads `request`, unless it is empty. Call `on_loaded` once the data is in the project."""
        if request.paths or request.pins or request.layers:
            if request.paths:
                self._actions.preferences.set_last_directory(request.paths[0].resolve().parent)
            request = replace(request, coordinate_system=self._actions.session.project.coordinate_system)
            task = partial(load_files, request, self._actions.import_prompt)
            on_success = partial(self._handle_load_result, on_loaded=on_loaded)
            self._session.jobs.start_job(next(self._job_keys), task, on_success, description="Loading")

    def _handle_load_result(self, load_result: LoadResult, on_loaded: Callable[[], object] | None) -> None:
        session, path = self._session, load_result.path

        def apply_result() -> None:
            if load_result.project:
                session.replace_project(load_result.project, path if path and is_project(path) else None)
            if path:
                self._actions.preferences.add_recent_path(path)
            previous_project = session.project
            session.apply_edit("Add files", load_result.add_to_project)
            summary = _summarize_import(previous_project, session.project)
            session.show_status(summary or (f"Opened {path}" if path else "No data was added"))
            if warnings := load_result.list_messages(previous_project):
                session.warning_reported.emit("\n".join(warnings))
            if on_loaded:
                on_loaded()

        if load_result.project:
            self._save_controller.confirm_discard(apply_result)
        else:
            apply_result()

    def _replace_project(self, project: Project) -> None:
        self._save_controller.confirm_discard(lambda: self._session.replace_project(project))

    def _open_files(self) -> None:
        self.open_paths(prompt_input_files(self._actions.window, "Open"))

    def _open_directory(self) -> None:
        if directory := prompt_directory(self._actions.window, "Open a directory of logs"):
            self.open_paths([directory])

    def _import_pins(self) -> None:
        self.load_files(LoadRequest(pins=tuple(prompt_input_files(self._actions.window, "Import pins"))))

    def _add_layers(self) -> None:
        self.load_files(LoadRequest(layers=tuple(prompt_input_files(self._actions.window, "Add a reference layer"))))

    def _open_sample(self, make_sample: Callable[[], tuple[Survey, tuple[Pin, ...]]]) -> None:
        def simulate_project(_progress: Progress) -> Project:
            survey, pins = make_sample()
            return edits.add_pins(Project(survey=survey), pins)

        self._session.jobs.start_job(
            "open", simulate_project, self._replace_project, description="Simulating the sample"
        )

    def _clear_import_choices(self) -> None:
        clear_saved_choices()
        self._session.show_status("Cleared the saved column and coordinate system choices")


def _summarize_import(before: Project, after: Project) -> str:
    """Return a message that counts the passes, fixes, pins and layers added between `before` and `after`, or ""."""
    differences = (
        (len(after.survey.passes) - len(before.survey.passes), "pass", "passes"),
        (after.survey.fixes - before.survey.fixes, "fix", "fixes"),
        (len(after.pins) - len(before.pins), "pin", "pins"),
        (len(after.layers) - len(before.layers), "layer", "layers"),
    )
    additions = [
        format_count(added_count, singular, plural) for added_count, singular, plural in differences if added_count > 0
    ]
    return f"Added {', '.join(additions)}" if additions else ""
