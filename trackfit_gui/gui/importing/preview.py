"""The dialog that previews an ambiguous file, in which the user assigns its column roles and coordinate system."""

import math
from functools import partial

import numpy as np
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QGroupBox,
    QHBoxLayout,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from trackfit_gui.formats.ambiguity import Ambiguous, ImportOptions, MissingInformation
from trackfit_gui.formats.crs import select_import_transformation
from trackfit_gui.formats.tables.coordinates import find_first_point
from trackfit_gui.formats.tables.layout import UNUSED_COLUMN
from trackfit_gui.geometry import sphere
from trackfit_gui.gui.importing.crs_chooser import CrsChooser
from trackfit_gui.gui.jobs import JobRunner
from trackfit_gui.gui.text import create_label
from trackfit_gui.model import Progress

_POSITION_ROLES = {
    UNUSED_COLUMN: "Not used",
    "lat": "Latitude",
    "lon": "Longitude",
    "easting": "Easting",
    "northing": "Northing",
}
_COMMON_ROLES = {
    "height": "Height",
    "height_sea_level": "Height (sea level)",
    "height_ellipsoid": "Height (ellipsoid)",
    "sigma": "Accuracy",
    "ns": "N or S",
    "ew": "E or W",
}
_TIME_ROLES = {
    "time": "Time",
    "time_dmy": "Time (day first)",
    "time_mdy": "Time (month first)",
    "time_ymd": "Time (year first)",
    "date": "Date",
    "utc_offset": "UTC offset",
}
_PIN_ATTRIBUTE_ROLES = {
    "name": "Name",
    "kind": "Kind",
    "offset": "Offset",
    "km": "km",
    "surveyed": "Surveyed",
    "divides": "Divides",
}
_LOG_ROLES = _POSITION_ROLES | _TIME_ROLES | _COMMON_ROLES | {"quality": "Quality", "run": "Run"}
_PIN_ROLES = _POSITION_ROLES | _PIN_ATTRIBUTE_ROLES | _COMMON_ROLES
_TRANSFORM_JOB_KEY = "transform"
# Each column requires a combo box. The widest receiver exports have about this many columns.
MAX_COLUMN_COUNT = 100
MAX_CELL_LENGTH = 40
EARTH_RADIUS_KM = 6371


class PreviewDialog(QDialog):
    """Resolves `ambiguity`. The first point is compared with `project_position`, a (lat, lon) pair or None."""

    def __init__(self, ambiguity: Ambiguous, parent: QWidget, project_position: tuple[float, float] | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {ambiguity.path.name}")
        self._ambiguity, self._project_position = ambiguity, project_position
        self._jobs = JobRunner(self)
        self.role_combos = [self._create_role_combo(role) for role in ambiguity.preview.columns[:MAX_COLUMN_COUNT]]
        self.crs_chooser = CrsChooser(position=project_position)
        self.crs_chooser.set_crs(ambiguity.attempted_options.crs)
        self._crs_group = QGroupBox("Coordinate system")
        QVBoxLayout(self._crs_group).addWidget(self.crs_chooser)
        self.status_label = create_label(wrap=True)
        self.save_checkbox = QCheckBox(
            f"Apply to files {'with the same column layout' if self.role_combos else 'of this type in this directory'}"
        )
        self.save_checkbox.setChecked(True)
        button_box = QDialogButtonBox()
        self.read_button = button_box.addButton("Read", QDialogButtonBox.ButtonRole.AcceptRole)
        self.read_button.setDefault(True)
        button_box.addButton(
            "Cancel" if ambiguity.for_pins else "Skip this file", QDialogButtonBox.ButtonRole.RejectRole
        )

        footer_layout = QHBoxLayout()
        footer_layout.addWidget(self.save_checkbox)
        footer_layout.addWidget(button_box)
        layout = QVBoxLayout(self)
        layout.addWidget(create_label(f"{ambiguity.path.name}: {ambiguity.problem}", wrap=True))
        layout.addWidget(self._create_preview_table(), 1)
        layout.addWidget(self._crs_group, 1)
        layout.addWidget(self.status_label)
        layout.addLayout(footer_layout)

        for combo in self.role_combos:
            combo.currentIndexChanged.connect(partial(self._assign_role, combo))
        self.crs_chooser.changed.connect(self._validate_choice)
        self.crs_chooser.activated.connect(self.read_button.click)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        self.resize(800, 600)
        self._validate_choice()
        (self.crs_chooser if ambiguity.missing is MissingInformation.CRS else self.role_combos[0]).setFocus()

    def get_choice(self) -> ImportOptions:
        crs = None if self._crs_group.isHidden() else self.crs_chooser.crs
        return ImportOptions.from_arguments(crs, [combo.currentData() for combo in self.role_combos])

    def _create_role_combo(self, initial_role: str) -> QComboBox:
        combo = QComboBox(maxVisibleItems=20)
        for role, title in (_PIN_ROLES if self._ambiguity.for_pins else _LOG_ROLES).items():
            combo.addItem(title, role)
        initial_role = {"x": "easting", "y": "northing"}.get(initial_role, initial_role)
        if combo.findData(initial_role) < 0:  # a detected role that the list omits
            combo.addItem(initial_role.replace("_", " ").capitalize(), initial_role)
        combo.setCurrentIndex(combo.findData(initial_role))
        return combo

    def _create_preview_table(self) -> QTableWidget:
        preview, role_row_count = self._ambiguity.preview, int(bool(self.role_combos))
        column_count = len(self.role_combos) or len(preview.headers)
        table = QTableWidget(role_row_count + len(preview.rows), column_count)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        table.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        table.setHorizontalHeaderLabels([header[:MAX_CELL_LENGTH] for header in preview.headers[:column_count]])
        table.verticalHeader().hide()
        for column_index, combo in enumerate(self.role_combos):
            table.setCellWidget(0, column_index, combo)
        for row_index, cells in enumerate(preview.rows, role_row_count):
            for column_index, cell in enumerate(cells[:column_count]):
                table.setItem(row_index, column_index, QTableWidgetItem(cell[:MAX_CELL_LENGTH]))
        table.resizeColumnsToContents()
        table.resizeRowsToContents()
        return table

    def _assign_role(self, changed_combo: QComboBox, role_index: int) -> None:
        """Clear `role_index` from all other columns, because each role can have only one column."""
        for combo in self.role_combos:
            if combo is not changed_combo and role_index and combo.currentData() == changed_combo.currentData():
                combo.setCurrentIndex(0)
        self._validate_choice()

    def _validate_choice(self) -> None:
        """Show which input is missing or else the position of the first point, so that the user can verify it."""
        self._jobs.cancel_jobs(_TRANSFORM_JOB_KEY)
        roles = {combo.currentData() for combo in self.role_combos}
        is_geographic = {"lat", "lon"} <= roles
        is_projected = not is_geographic and (not self.role_combos or bool(roles & {"easting", "northing"}))
        lacks_date_order = bool(roles & {"time", "date"}) and not roles & {"time_dmy", "time_mdy", "time_ymd"}
        self._crs_group.setVisible(is_projected)
        choice = self.get_choice()
        y, x = find_first_point(self._ambiguity.preview, choice.columns)
        if self.role_combos and not (is_geographic or {"easting", "northing"} <= roles):
            self._set_status("Assign latitude and longitude, or easting and northing, above the columns.")
        elif self._ambiguity.missing is MissingInformation.DATE_ORDER and lacks_date_order:
            self._set_status("Select day first or month first above the time column.")
        elif math.isnan(y + x):
            self._set_status("The assigned columns do not contain valid coordinates.")
        elif is_geographic:
            self._show_first_point(y, x)
        elif choice.crs:
            self._set_status("Converting…")
            self._jobs.start_job(
                _TRANSFORM_JOB_KEY,
                partial(_transform_point, choice.crs, y, x),
                lambda result: self._show_first_point(*result),
                on_error=lambda error: self._set_status(f"{error}."),
            )
        else:
            self._set_status("Select the coordinate system.")

    def _show_first_point(self, lat: float, lon: float, conversion_note: str = "") -> None:
        if abs(lat) <= 90 and abs(lon) <= 360:
            location = f"{abs(lat):.6f}° {'NS'[lat < 0]}, {abs(lon):.6f}° {'EW'[lon < 0]}"
            if self._project_position:
                project_lat, project_lon = self._project_position
                unit_vectors = sphere.from_lat_lon(lat=[lat, project_lat], lon=[lon, project_lon])
                distance_km = EARTH_RADIUS_KM * float(sphere.compute_angle(unit_vectors[0], unit_vectors[1]))
                location += f", about {distance_km:,.0f} km from the project"
            self._set_status(f"The first point is at {location}. {conversion_note}", is_valid=True)
        else:
            self._set_status(f"Latitude {lat:g}, longitude {lon:g} is out of range.")

    def _set_status(self, message: str, *, is_valid: bool = False) -> None:
        self.status_label.setText(message)
        self.read_button.setEnabled(is_valid)


def _transform_point(crs: str, y: float, x: float, _progress: Progress) -> tuple[float, float, str]:
    """Return the WGS 84 latitude and longitude of (`x`, `y`) in `crs`, and a description of the transformation."""
    transformation = select_import_transformation(crs, x=np.array([x]), y=np.array([y]))
    lat, lon = transformation.to_wgs84(x=np.array([x]), y=np.array([y]))
    return float(lat[0]), float(lon[0]), f"Converted from {transformation.description}."
