"""The Settings panel: the parameters of the selected method, the tolerances, and the resulting map size."""

from functools import partial
from typing import Any, NamedTuple

from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from trackfit_gui.gui.actions import COMPACT_JOB_KEY
from trackfit_gui.gui.commands.fit import FIT_JOB_KEY, FitController
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import create_label, format_count, format_distance
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import NumberField, configure_widget, create_required_accuracy_field
from trackfit_gui.model import Method, Progress
from trackfit_gui.model.settings import SETTING_RANGES
from trackfit_gui.model.topology import Extent
from trackfit_gui.project import Project, edits
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.fitting.compact import try_tolerances
lazy from trackfit_gui.formats.maps import compute_tfmap_size


class FieldSpec(NamedTuple):
    title: str
    methods: tuple[Method, ...]  # the field is shown only for these
    tooltip: str


PUBLISHED_METHODS = (Method.MPMOPT, Method.DCOPT, Method.ALLOPT)
# The keys are field names of `Settings`.
FIELD_SPECS = {
    "setting_error_m": FieldSpec(
        "Setting error",
        PUBLISHED_METHODS,
        "The AD at which the method stops, in metres. “automatic” estimates it from the noise.",
    ),
    "loop_a_factor": FieldSpec(
        "Loop A factor", (Method.MPMOPT,), "Loop A ends when AD reaches this multiple of the setting error."
    ),
    "radius_factor": FieldSpec(
        "Radius factor",
        (Method.DCOPT,),
        "Regions are subdivided until their radius is below this multiple of the setting error.",
    ),
    "as_published": FieldSpec(
        "Run as published", PUBLISHED_METHODS, "Run the published algorithm without the added safeguards."
    ),
    "raw": FieldSpec("Raw fixes", tuple(Method), "Split the passes at the pins, but skip filtering and correction."),
    "tolerance_m": FieldSpec(
        "Tolerance", tuple(Method), "The maximum distance between the exported polyline and the fitted line, in metres."
    ),
    "height_tolerance_m": FieldSpec(
        "Height tolerance", tuple(Method), "The maximum height error of the exported polyline, in metres."
    ),
}
TOLERANCE_NAMES = ("tolerance_m", "height_tolerance_m")
EXTENT_LABELS = {Extent.PINS: "track between the pins", Extent.ALL: "all driven track"}
EXTENT_TOOLTIP = "With all driven track, a pin that no pass visits or that fails its test is left out and listed."


class SettingsPanel(QWidget):
    """A form for the project's `Settings`. A tolerance change is applied through `fit_controller`."""

    def __init__(self, session: Session, fit_controller: FitController) -> None:
        super().__init__(autoFillBackground=True)  # otherwise Qt does not erase the old position of the dock separator
        self._session, self._fit_controller = session, fit_controller
        self._form = QFormLayout(self, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.setContentsMargins(8, 6, 8, 6)
        self._form.setVerticalSpacing(4)
        self._extent_combo = configure_widget(QComboBox(), "extent", EXTENT_TOOLTIP)
        self._extent_combo.addItems(list(EXTENT_LABELS.values()))
        self._extent_combo.activated.connect(
            lambda index: session.apply_edit(
                "Change extent", partial(edits.set_extent, extent=list(EXTENT_LABELS)[index])
            )
        )
        self._form.addRow("Extent", self._extent_combo)
        self._required_field = create_required_accuracy_field("required_accuracy")
        self._required_field.valueChanged.connect(self._apply_required_accuracy)
        self._form.addRow("Required accuracy", self._required_field)
        self._fields = {name: self._add_field(name, spec) for name, spec in FIELD_SPECS.items()}
        self._summary_label = create_label(muted=True)
        self._summary_label.setObjectName("compaction_summary")
        self._summarized_map: TrackMap | None = None
        self._form.addRow(self._summary_label)
        RefreshScheduler(self, self._refresh_fields, session.project_changed, session.jobs.busy_changed)

    def _add_field(self, name: str, spec: FieldSpec) -> NumberField | QCheckBox:
        """Add and return the editor for the setting `name`: a number field if it has a range, else a check box."""
        if name not in SETTING_RANGES:
            check_box = configure_widget(QCheckBox(spec.title), name, spec.tooltip)
            check_box.clicked.connect(lambda: self._apply_setting(name, check_box.isChecked()))
            self._form.addRow(check_box)
            return check_box
        minimum, maximum = SETTING_RANGES[name]
        null_text, unit = "automatic" if name == "setting_error_m" else "", "m" if name.endswith("_m") else ""
        field = NumberField(name, 0.0 if null_text else minimum, maximum, spec.tooltip, unit=unit, null_text=null_text)
        field.valueChanged.connect(lambda: self._apply_setting(name, field.number))
        self._form.addRow(spec.title, field)
        return field

    def _apply_setting(self, name: str, value: Any) -> None:
        if name in TOLERANCE_NAMES:
            tolerances = {key: self._fields[key].property("value") for key in TOLERANCE_NAMES}
            self._fit_controller.set_tolerances(**tolerances)
        else:
            change_setting = partial(edits.change_settings, **{name: value})
            self._session.apply_edit(
                f"Change “{FIELD_SPECS[name].title}”", change_setting, merge=name in SETTING_RANGES
            )

    def _apply_required_accuracy(self) -> None:
        set_required = partial(edits.set_required, required_m=self._required_field.number)
        self._session.apply_edit("Change required accuracy", set_required, merge=True)

    def _refresh_fields(self) -> None:
        session, settings = self._session, self._session.project.settings
        self.setEnabled(not session.jobs.is_running(FIT_JOB_KEY))
        self._extent_combo.setCurrentText(EXTENT_LABELS[session.project.inputs.effective_extent])
        self._required_field.set_number(session.project.required_m)
        for name, field in self._fields.items():
            self._form.setRowVisible(field, settings.method in FIELD_SPECS[name].methods)
            if isinstance(field, QCheckBox):
                field.setChecked(getattr(settings, name))
            elif not session.jobs.is_running(COMPACT_JOB_KEY):
                field.set_number(getattr(settings, name))
        self._form.setRowVisible(self._summary_label, bool(session.sections))
        if session.sections and session.track_map is not self._summarized_map:
            self._summarized_map = session.track_map
            task = partial(_summarize_compaction, session.project)
            session.jobs.start_job("compaction_summary", task, self._summary_label.setText)


def _summarize_compaction(project: Project, progress: Progress) -> str:
    """Return the vertex count, the onboard file size and the maximum compaction error of the map of `project`."""
    assert project.result and project.track_map
    compaction = try_tolerances(project.result.track_map, **project.result.inputs.tolerances, progress=progress)
    vertex_count = sum(len(section.vertices) for section in project.track_map.sections)
    size_text = format_count(compute_tfmap_size(project.track_map), "byte")
    overrides_suffix = ", before edits" if project.held else ""
    return (
        f"{format_count(vertex_count, 'vertex', 'vertices')}, {size_text} on board\n"
        f"Maximum error {format_distance(compaction.largest_m)}{overrides_suffix}"
    )
