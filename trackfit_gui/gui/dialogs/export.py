"""The dialogs that export the map, the report and the pins."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDir, QTimer, QUrl
from PySide6.QtGui import QAction, QDesktopServices
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit

from trackfit_gui.formats.atomic import reject_input_overwrite
from trackfit_gui.formats.crs import WGS84
from trackfit_gui.formats.maps import FORMATS, Format, check_target, find_format, write_map
from trackfit_gui.gui.actions import EXPORT_JOB_KEY, Actions
from trackfit_gui.gui.dialogs.crs_field import CrsField
from trackfit_gui.gui.dialogs.report_fields import ReportFields
from trackfit_gui.gui.dialogs.route_field import RouteField
from trackfit_gui.gui.file_dialogs import confirm_overwrite, prompt_output_file
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.widgets.fields import (
    configure_widget,
    create_button,
    create_hbox,
    create_required_accuracy_field,
)
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.model import Progress, TrackFitError
from trackfit_gui.project import edits
lazy from trackfit_gui.formats.pins import write_pins
lazy from trackfit_gui.project.reference import load_reference_for_map


class ExportDialog(FormDialog):
    """Selects the format, path and options of an export. The initial format is the one with `suffix`."""

    def __init__(self, actions: Actions, suffix: str) -> None:
        super().__init__(actions.window, "Export", accept_text="Export")
        self.setMinimumWidth(560)
        session, project = actions.session, actions.session.project
        self._session, self._preferences, self._import_prompt = session, actions.preferences, actions.import_prompt
        has_fit = any(section.fit for section in session.sections)
        self._formats = [map_format for map_format in FORMATS if has_fit or not map_format.requires_fit]
        self._format_combo = configure_widget(QComboBox(maxVisibleItems=len(FORMATS)), "format")
        self._format_combo.addItems([f"{map_format.label} ({map_format.suffix})" for map_format in self._formats])
        self._output_directory = Path(self._preferences.last_directory or Path.home())
        self._path_field = configure_widget(QLineEdit(str(self._output_directory / session.output_stem)), "file")
        self._crs_field = CrsField(session, "", projected_only=True)
        self._crs_field.select_project_grid()
        self._accuracy_field = create_required_accuracy_field("required_m")
        self._accuracy_field.set_number(project.required_m)
        self._incomplete_checkbox = configure_widget(
            QCheckBox("Write the map without the failed sections, marked as incomplete"), "incomplete"
        )
        self.form.addRow("Format", self._format_combo)
        self.form.addRow("File", create_hbox(self._path_field, create_button("Browse…", self._browse_for_path)))
        self._route_field = RouteField(session, self.form)
        self.form.addRow("Coordinate system", self._crs_field)
        self.form.addRow("Required accuracy", self._accuracy_field)
        self._report_fields = ReportFields(self, self.form, project.job)
        self.form.addRow(self._incomplete_checkbox)
        self.form.setRowVisible(self._incomplete_checkbox, bool(project.track_map and project.track_map.failures))
        suffixes = [map_format.suffix for map_format in self._formats]
        self._format_combo.setCurrentIndex(suffixes.index(suffix) if suffix in suffixes else 0)
        self._format_combo.currentIndexChanged.connect(self._update_fields_from_format)
        self._path_field.textEdited.connect(self._update_format_from_path)
        self._update_fields_from_format()

    @property
    def _selected_format(self) -> Format:
        return self._formats[self._format_combo.currentIndex()]

    def start_export(self) -> None:
        """Validate the fields and start the export job. Raise `TrackFitError` if a field is invalid."""
        session = self._session
        if not self._path_field.text().strip():
            raise TrackFitError("The file name must not be empty.")
        self._update_fields_from_format()
        map_format = self._selected_format
        path = self._output_directory / QDir.cleanPath(self._path_field.text().strip())
        crs = self._crs_field.crs if map_format.supports_crs else None
        if map_format.supports_crs and not (map_format.requires_grid or map_format.has_verdict):
            crs = crs or WGS84  # an empty field overrides the project's coordinate system
        required_m, job, reference_path = None, None, None
        if map_format.has_verdict:
            required_m, job = self._accuracy_field.number, self._report_fields.job
            reference_path = self._report_fields.reference_path
        plan_scale = self._report_fields.plan_scale if map_format.has_plan_sheets else None
        check_target(path, crs=crs, required_m=required_m, plan_scale=plan_scale, inputs=session.input_paths)
        track_map = replace(self._route_field.get_track_map(), sources=session.input_paths)
        allow_incomplete = self._incomplete_checkbox.isChecked()
        if track_map.failures and not allow_incomplete:
            failed_sections = ", ".join(failure.section for failure in track_map.failures)
            raise TrackFitError(f"The map is incomplete. Failed sections: {failed_sections}.")
        if not confirm_overwrite(self, path):
            raise TrackFitError(f"{path.name} already exists. Enter a different file name.")
        if job is not None:
            session.apply_edit(
                "Set report details",
                lambda project: edits.set_job_details(edits.set_required(project, required_m), **vars(job)),
            )
        self._preferences.set_value("report_format" if map_format.has_verdict else "export_format", map_format.suffix)
        self._preferences.set_last_directory(path.parent)

        import_prompt = self._import_prompt

        def write_output(progress: Progress) -> str | None:
            task = progress.create_subtask(0, 0)
            reference = load_reference_for_map(reference_path, track_map.coordinate_system, task, import_prompt)
            return write_map(
                track_map,
                path,
                crs=crs,
                required_m=required_m,
                job=job,
                reference=reference,
                plan_scale=plan_scale,
                allow_incomplete=allow_incomplete,
                progress=progress,
            )

        session.jobs.start_job(
            EXPORT_JOB_KEY, write_output, partial(report_export, session, path), description="Exporting"
        )

    def _update_fields_from_format(self) -> None:
        map_format, path_text = self._selected_format, self._path_field.text()
        if (path_format := find_format(path_text)) is not map_format:
            if path_format and path_text.lower().endswith(path_format.suffix):
                path_text = path_text[: -len(path_format.suffix)]
            self._path_field.setText(path_text + map_format.suffix)
        self.setWindowTitle("Report" if map_format.has_verdict else "Export")
        default_crs = "The project’s grid, or else a local grid" if map_format.requires_grid else "WGS 84"
        default_crs = "The project’s coordinate system" if map_format.has_verdict else default_crs
        self._crs_field.line_edit.setPlaceholderText(default_crs)
        self.form.setRowVisible(self._crs_field, map_format.supports_crs)
        self.form.setRowVisible(self._accuracy_field, map_format.has_verdict)
        self._report_fields.show_for_format(map_format)
        # Deferred, because the layout applies the new minimum size in a later event.
        QTimer.singleShot(0, self, lambda: self.resize(self.width(), self.minimumSizeHint().height()))

    def _update_format_from_path(self) -> None:
        if (path_format := find_format(self._path_field.text())) in self._formats:
            self._format_combo.setCurrentIndex(self._formats.index(path_format))

    def _browse_for_path(self) -> None:
        file_types = {map_format.suffix: map_format.label for map_format in (self._selected_format, *self._formats)}
        if path := prompt_output_file(self, "Export", self._path_field.text(), file_types, confirm=False):
            self._path_field.setText(str(path))
            self._update_format_from_path()


def report_export(session: Session, path: Path, details: str | None = None) -> None:
    """Show a success message for `path`, with a button that opens a report, or else the output directory."""
    is_report = bool((map_format := find_format(path)) and map_format.has_verdict)
    url = QUrl.fromLocalFile(path if is_report else path.parent)
    open_action = QAction("Open" if is_report else "Open the directory")
    open_action.triggered.connect(lambda: QDesktopServices.openUrl(url))
    session.success_reported.emit("\n".join(filter(None, [f"Wrote {path}", details])), open_action)


def show_export_dialog(actions: Actions, suffix: str = "") -> None:
    """Show the export dialog if the map is current. `suffix` selects the format; the default is the last one used."""
    if actions.session.get_current_map():
        dialog = ExportDialog(actions, suffix or actions.preferences.get_text("export_format"))
        dialog.run_modal(dialog.start_export)


def show_report_dialog(actions: Actions) -> None:
    if any(section.fit for section in actions.session.sections):
        show_export_dialog(actions, actions.preferences.get_text("report_format", ".html"))
    else:
        actions.session.error_reported.emit("A report requires a fit. A map file contains only the vertices.")


def export_pins(actions: Actions) -> None:
    """Prompt for a CSV path, and start a job that writes the pins to it."""
    session, pins, input_paths = actions.session, actions.session.pins, actions.session.input_paths
    if path := prompt_output_file(actions.window, "Export pins", f"{session.output_stem}_pins.csv", {".csv": "Pins"}):

        def write_output(_progress: Progress) -> None:
            reject_input_overwrite([path], input_paths)
            write_pins(pins, path, grid=session.grid.transformation)

        session.jobs.start_job(
            EXPORT_JOB_KEY, write_output, partial(report_export, session, path), description="Exporting"
        )
