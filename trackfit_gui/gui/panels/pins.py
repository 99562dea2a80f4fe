"""The Pins panel, an editable table of the pins and inferred nodes, with the results of the blunder test."""

from functools import partial
from operator import attrgetter
from typing import Any, override

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QCheckBox, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.panels.base import TablePanel
from trackfit_gui.gui.panels.field_sheet import FieldSheet
from trackfit_gui.gui.panels.position_columns import PositionColumns
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import configure_widget, create_hbox, create_vbox, parse_number
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import Misclosure, Pin, TrackFitError
from trackfit_gui.project import Project, edits

MIN_TABLE_HEIGHT_PX = 90  # the header and two rows
# Column title, `Misclosure` attribute name, decimal count and tooltip.
TEST_COLUMNS = (
    ("Test", "test_outcome", None, "The result of the blunder test"),
    ("Residual\n(m)", "residual_m", 3, "The distance from the pin to the adjusted line, in metres"),
    ("Redun-\ndancy", "redundancy", 2, "The fraction of an error in the pin that shows in its residual"),
    ("MDB\n(m)", "min_detectable_m", 2, "The minimal detectable blunder, which the test finds four times in five"),
    ("Misclosure\n(m)", "distance_m", 2, "The distance from the pin to the track of the uncorrected passes, in metres"),
)
# Column title, `Pin` field name, decimal count and tooltip.
NUMERIC_COLUMNS = (
    ("Sigma (m)", "sigma_m", 3, "The pin’s standard deviation, in metres"),
    ("Offset (m)", "offset_m", 3, "The unsigned distance from the centre line, in metres. Required for a signal."),
    ("Height (m)", "height_m", 3, "The top-of-rail height, in metres"),
    ("km", "km", 3, "The kilometre post"),
)


class PinsPanel(TablePanel[Pin]):
    """A table of pins, above all fields of the selected or first pin. Each cell edit is one undo step."""

    def __init__(self, actions: Actions) -> None:
        self._test_results: dict[str, Misclosure] = {}  # by pin name
        self._position_columns = PositionColumns(actions.session.grid, self._edit_coordinate)
        columns: list[Column[Pin]] = [
            Column(
                "Pin",
                lambda pin: pin.name,
                on_edit=lambda pin, text: self._edit_pin(pin, name=text.strip()),
                get_icon=self._get_test_icon,
            ),
            *(
                Column(title, partial(self._get_test_value, field), decimal_count, tooltip)
                for title, field, decimal_count, tooltip in TEST_COLUMNS
            ),
            Column(
                "Kind",
                lambda pin: pin.kind,
                tooltip="“signal” requires an offset; “crossing” permits only straight routes; “check” is only tested",
                on_edit=lambda pin, text: self._edit_pin(pin, kind=text.strip().lower()),
            ),
            *self._position_columns.columns,
            *(
                Column(title, attrgetter(field), decimal_count, tooltip, partial(self._edit_number, field, title))
                for title, field, decimal_count, tooltip in NUMERIC_COLUMNS
            ),
            Column(
                "Surveyed",
                lambda pin: "",
                tooltip="An unsurveyed pin only delimits a section, and is not used to correct receiver bias",
                is_checked=lambda pin: pin.surveyed,
                on_check=lambda pin, surveyed: self._edit_pin(pin, surveyed=surveyed),
            ),
            Column(
                "Divides",
                lambda pin: "",
                tooltip="Clear this for a located object, such as a balise. An object does not affect the fit.",
                is_checked=lambda pin: pin.divides,
                on_check=lambda pin, divides: self._edit_pin(pin, divides=divides),
            ),
        ]
        super().__init__(actions, "pins", columns, "No pins yet.\nImport or type pins, or add them with the Pin tool.")
        self._position_columns.attach_to_table(self.table)
        self.toolbar.addActions([actions[name] for name in ("import_pins", "type_pins", "static_pin", "halt_pin")])
        self.add_row_action("Zoom to the pin", lambda pins: self.zoom_to_row(pins[0]), "zoom-all")
        self.add_row_action("Delete", self._delete_pins, "remove", shortcut="Del")
        self.table.hides_overflow = True
        self._field_sheet = FieldSheet[Pin]("pin_fields")
        self._check_boxes = {column: self._create_check_box(column) for column in columns if column.on_check}
        self._editor = QWidget()
        self._editor.setLayout(create_vbox(self._field_sheet, create_hbox(*self._check_boxes.values(), margin=4)))
        self.box.addWidget(self._editor)
        self.box.setStretchFactor(self.table, 1)
        self.table.setMinimumHeight(MIN_TABLE_HEIGHT_PX)
        session = self.session
        RefreshScheduler(
            self, self._refresh_editor, session.project_changed, session.selection_changed, session.grid.changed
        )

    @override
    def build_rows(self) -> tuple[Pin, ...]:
        results = self.session.track_map.misclosures if self.session.track_map else ()
        self._test_results = {result.pin: result for result in results}
        self.table.omitted_column_indices = () if results else range(1, 1 + len(TEST_COLUMNS))
        return self.session.project.displayed_pins

    @override
    def to_selection(self, row: Pin) -> Selection:
        return Selection(pin=row.name)

    @override
    def is_selected(self, row: Pin) -> bool:
        return row.name == self.session.selection.pin

    def _find_edited_pin(self) -> Pin | None:
        """Return the selected pin, or else the first."""
        return self.session.find_pin(self.session.selection.pin) or next(
            iter(self.session.project.displayed_pins), None
        )

    def _refresh_editor(self) -> None:
        if not (pin := self._find_edited_pin()):
            self._editor.hide()
            return
        self._field_sheet.show_row(self.table.columns, pin)
        for column, check_box in self._check_boxes.items():
            check_box.setChecked(bool(column.is_checked and column.is_checked(pin)))
        self._editor.show()

    def _create_check_box(self, column: Column[Pin]) -> QCheckBox:
        def set_checked(is_checked: bool) -> None:
            if column.on_check and (pin := self._find_edited_pin()):
                column.on_check(pin, is_checked)

        check_box = configure_widget(QCheckBox(column.title), column.title.lower(), column.tooltip)
        check_box.clicked.connect(set_checked)
        return check_box

    def _get_test_value(self, field: str, pin: Pin) -> object:
        if field == "test_outcome" and pin in self.session.project.inferred_nodes:
            return "inferred"
        return getattr(self._test_results.get(pin.name), field, None)

    def _get_test_icon(self, pin: Pin) -> QIcon | None:
        return get_icon("warning", "warning") if self._get_test_value("has_failed", pin) else None

    def _edit_pin(self, pin: Pin, **changes: Any) -> None:
        if self.session.apply_edit("Edit pin", lambda project: edits.change_pin(project, pin.name, **changes)):
            self.session.set_selection(Selection(pin=changes.get("name", pin.name)))

    def _edit_number(self, field: str, title: str, pin: Pin, text: str) -> None:
        """Parse `text` and assign it to `field` of `pin`. An error message names the column `title`."""

        def set_field(project: Project) -> Project:
            value = parse_number(text, f"Pin {pin.name}: {title.split()[0]}")
            return edits.change_pin(project, pin.name, **{field: value or 0.0 if field == "sigma_m" else value})

        self.session.apply_edit("Edit pin", set_field)

    def _edit_coordinate(self, index: int, title: str, pin: Pin, text: str) -> None:
        """Parse `text` and assign it to the coordinate `index` of `pin`, which is in the column `title`."""
        grid, field_name = self.session.grid, f"Pin {pin.name}: {title.split()[0]}"

        def set_coordinate(project: Project) -> Project:
            if (value := parse_number(text, field_name)) is None:
                raise TrackFitError(f"{field_name} must not be empty.")
            coordinates = list(self._position_columns.get_coordinates(pin))
            coordinates[index] = value
            lat, lon = grid.to_lat_lon(*coordinates) if grid.transformation else coordinates
            return edits.change_pin(project, pin.name, lat=lat, lon=lon)

        self.session.apply_edit("Edit pin", set_coordinate)

    def _delete_pins(self, pins: list[Pin]) -> None:
        self.session.apply_edit("Delete pins", partial(edits.delete_pins, names=[pin.name for pin in pins]))
