"""The fields that the export dialog shows for a report: the job, the reference and the plan scale."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QPlainTextEdit, QWidget

from trackfit_gui.formats.maps import Format
from trackfit_gui.gui.file_dialogs import prompt_input_file
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.job_details import JOB_FIELD_LABELS, JobDetails

AUTOMATIC_SCALE_TEXT = "Automatic"
PLAN_SCALES = 200, 500, 1000, 2000, 2500, 5000, 10_000, 25_000, 50_000
NOTES_LINE_COUNT = 3
JOB_PLACEHOLDERS = {"dates": "From the logs", "equipment": "Receiver, antenna and vehicle"}


class ReportFields:
    """Appends its rows to `form`, with the values of `job`."""

    def __init__(self, parent: QWidget, form: QFormLayout, job: JobDetails) -> None:
        self._parent, self._form, first_row = parent, form, form.rowCount()
        self._scale_combo = configure_widget(QComboBox(editable=True), "plan_scale", "The scale of the A3 plan sheets")
        self._scale_combo.addItems([AUTOMATIC_SCALE_TEXT, *(f"1:{scale}" for scale in PLAN_SCALES)])
        self._reference_field = configure_widget(
            QLineEdit(placeholderText="An older map or a reference line (optional)"), "reference"
        )
        form.addRow("Plan scale", self._scale_combo)
        form.addRow("Compare with", create_hbox(self._reference_field, create_button("Browse…", self._browse_for_path)))
        self._job_fields = dict[str, QLineEdit]()
        for name in (name for name in JOB_FIELD_LABELS if name != "notes"):
            field = QLineEdit(getattr(job, name), placeholderText=JOB_PLACEHOLDERS.get(name, ""), cursorPosition=0)
            self._job_fields[name] = configure_widget(field, f"job_{name}")
            form.addRow(JOB_FIELD_LABELS[name], field)
        self._notes_field = configure_widget(QPlainTextEdit(job.notes, tabChangesFocus=True), "job_notes")
        self._notes_field.setFixedHeight((NOTES_LINE_COUNT + 1) * self._notes_field.fontMetrics().lineSpacing())
        form.addRow(JOB_FIELD_LABELS["notes"], self._notes_field)
        self._rows = range(first_row, form.rowCount())

    @property
    def job(self) -> JobDetails:
        """The entered job. Raise `TrackFitError` if a field is too long."""
        texts = {name: field.text().strip() for name, field in self._job_fields.items()}
        return JobDetails(**texts, notes=self._notes_field.toPlainText().strip())

    @property
    def plan_scale(self) -> int | None:
        """The denominator of the entered scale, or None for the default. Raise `TrackFitError` for other text."""
        if (text := self._scale_combo.currentText().strip()) in ("", AUTOMATIC_SCALE_TEXT):
            return None
        if not (digits := text.replace(" ", "").replace(",", "").removeprefix("1:")).isdecimal():
            raise TrackFitError(f"The plan scale must have the form 1:2000, not “{text}”.")
        return int(digits)

    @property
    def reference_path(self) -> Path | None:
        """The entered reference, or None. Raise `TrackFitError` if it does not exist."""
        if (text := self._reference_field.text().strip()) and not Path(text).exists():
            raise TrackFitError(f"The reference {text} does not exist.")
        return Path(text) if text else None

    def show_for_format(self, map_format: Format) -> None:
        for row in self._rows:
            self._form.setRowVisible(row, map_format.has_verdict)
        self._form.setRowVisible(self._scale_combo, map_format.has_plan_sheets)

    def _browse_for_path(self) -> None:
        if path := prompt_input_file(self._parent, "Compare with"):
            self._reference_field.setText(str(path))
