"""The Locate panel, which converts between geographic coordinates and section, chainage and offset."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, override

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.panels.base import TablePanel
from trackfit_gui.gui.panels.position_columns import PositionColumns
from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.widgets import fields
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import Locations, Progress, TrackFitError
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.formats.crs import Transformation
lazy from trackfit_gui.formats.pins import parse_pins


class LocationRow(NamedTuple):
    """The result of one query. `section` is empty if the position matches no section."""

    section: str
    chainage_m: float
    offset_m: float
    km: float
    lat: float
    lon: float
    line_km: float
    line: str  # and its track


class LocatePanel(TablePanel[LocationRow]):
    """Query fields, and a table of their results with the newest first."""

    def __init__(self, actions: Actions) -> None:
        position_columns = PositionColumns[LocationRow](actions.session.grid)
        columns: list[Column[LocationRow]] = [
            Column("Section", lambda row: row.section or "off the map"),
            Column("Chainage (m)", lambda row: row.chainage_m, 3),
            Column("Offset (m)", lambda row: row.offset_m, 3, "Positive to the right of increasing chainage"),
            Column("km", lambda row: row.km, 4, "The kilometre post, interpolated between pins that have one"),
            Column("Line", lambda row: row.line),
            Column("Line km", lambda row: row.line_km, 4, "The kilometres of the first route over the section"),
            *position_columns.columns,
        ]
        placeholder = "Type a position, a chainage or a kilometre post, and press Enter."
        super().__init__(actions, "locations", columns, placeholder)
        position_columns.attach_to_table(self.table)
        self._results: list[LocationRow] = []
        self._track_map: TrackMap | None = None
        self._lat_lon_field = _create_field("lat_lon", "latitude, longitude", self._query_position)
        self._section_combo = QComboBox(
            sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self._section_combo.setMinimumContentsLength(12)
        self._chainage_field = _create_field("chainage", "chainage (m)", self._query_chainage)
        self._offset_field = _create_field("offset", "offset (m)", self._query_chainage)
        self._km_field = _create_field("km", "km post", self._query_kilometre_post)
        log_button, table_button = (
            fields.create_button(text, actions[name].trigger, tooltip=actions[name].toolTip())
            for text, name in (("From log…", "locate_log"), ("From table…", "set_out"))
        )
        layout = fields.create_hbox(
            self._lat_lon_field,
            create_label("or"),
            self._section_combo,
            self._chainage_field,
            self._offset_field,
            create_label("or"),
            self._km_field,
            create_label("or"),
            log_button,
            table_button,
            margin=2,
        )
        for widget, stretch_factor in (
            (self._lat_lon_field, 4),
            (self._section_combo, 3),
            (self._chainage_field, 2),
            (self._offset_field, 2),
            (self._km_field, 2),
        ):
            layout.setStretchFactor(widget, stretch_factor)
        self._query_bar = QWidget()
        self._query_bar.setLayout(layout)
        self.toolbar.addWidget(self._query_bar)
        self.table.row_selected.connect(self._show_location)
        self.session.grid.changed.connect(self._update_position_hint)
        self._update_position_hint()

    @override
    def build_rows(self) -> list[LocationRow]:
        if self._track_map is not self.session.track_map:  # the results are valid only for the previous map
            self._track_map, self._results = self.session.track_map, []
            self._section_combo.clear()
            self._section_combo.addItems([section.name for section in self.session.sections])
        self._query_bar.setEnabled(bool(self.session.sections))
        return self._results

    @override
    def to_selection(self, row: LocationRow) -> Selection:
        return Selection(section=row.section, focus_points=((row.lat, row.lon),))

    def _update_position_hint(self) -> None:
        hint = "easting, northing" if self.session.grid.transformation else "latitude, longitude"
        self._lat_lon_field.setPlaceholderText(hint)
        self._lat_lon_field.setToolTip(hint.capitalize())

    def _query_position(self) -> None:
        text, grid = self._lat_lon_field.text(), self.session.grid.transformation

        def locate_position(track_map: TrackMap) -> Locations:
            lat, lon = _parse_position(text, grid)
            return track_map.locate(lat=lat, lon=lon)

        self._start_query(locate_position)

    def _query_chainage(self) -> None:
        section_name, chainage_text = self._section_combo.currentText(), self._chainage_field.text()
        offset_text = self._offset_field.text().strip() or "0"

        def locate_chainage(track_map: TrackMap) -> Locations:
            chainage_m = _parse_required_number(chainage_text, "The chainage")
            return track_map.place(section_name, chainage_m, _parse_required_number(offset_text, "The offset"))

        self._start_query(locate_chainage)

    def _query_kilometre_post(self) -> None:
        km_text, offset_text = self._km_field.text(), self._offset_field.text().strip() or "0"

        def locate_kilometre_post(track_map: TrackMap) -> Locations:
            offset_m = _parse_required_number(offset_text, "The offset")
            return track_map.place(offset_m=offset_m, km=_parse_required_number(km_text, "The kilometre post"))

        self._start_query(locate_kilometre_post)

    def _start_query(self, query: Callable[[TrackMap], Locations]) -> None:
        """Run `query` on the current map in a worker thread, and add its result to the table."""
        if not (track_map := self.session.get_current_map()):
            return

        def run_query(progress: Progress) -> LocationRow:
            locations = query(track_map)
            arrays = (locations.chainage_m, locations.offset_m, locations.km, locations.lat, locations.lon)
            chainage_m, offset_m, km, lat, lon = (float(array[0]) for array in arrays)
            line, line_km = f"{locations.line[0]} {locations.track[0]}".strip(), float(locations.line_km[0])
            return LocationRow(locations.section[0], chainage_m, offset_m, km, lat, lon, line_km, line)

        self.session.jobs.start_job("locate", run_query, self._add_result, description="Locating")

    def _add_result(self, row: LocationRow) -> None:
        self._results = [row, *self._results]
        self.refresh_table()
        self._show_location(row)

    def _show_location(self, row: LocationRow) -> None:
        """Zoom the views to `row`, and move the cursor to it."""
        self.zoom_to_row(row)
        linear_reference = {"chainage_m": row.chainage_m, "offset_m": row.offset_m} if row.section else {}
        self.session.set_cursor(Cursor(lat=row.lat, lon=row.lon, section=row.section, **linear_reference))


def _create_field(object_name: str, placeholder: str, on_submit: Callable[[], object]) -> QLineEdit:
    field = fields.configure_widget(QLineEdit(placeholderText=placeholder), object_name, placeholder.capitalize())
    field.returnPressed.connect(on_submit)
    return field


def _parse_required_number(text: str, field_name: str) -> float:
    """Parse `text`, and raise a TrackFitError that names `field_name` if it is empty or not a number."""
    if (value := fields.parse_number(text, field_name)) is None:
        raise TrackFitError(f"{field_name} is missing.")
    return value


def _parse_position(text: str, grid: Transformation | None) -> tuple[float, float]:
    """Parse `text`, in any notation that a pins file accepts, as degrees or else as coordinates in `grid`."""
    with suppress(TrackFitError):
        pin = parse_pins(text, columns=("lat", "lon"))[0]
        return pin.lat, pin.lon
    if not grid:
        raise TrackFitError(f"“{text}” is not a latitude and a longitude, such as 50.8863, 4.4661.")
    try:
        pins = parse_pins(
            text, crs=grid.system.crs, transformation=grid.system.transformation, columns=("easting", "northing")
        )
    except TrackFitError:
        raise TrackFitError(f"“{text}” is not an easting and a northing in {grid.crs.name}.") from None
    return pins[0].lat, pins[0].lon
