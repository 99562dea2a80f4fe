"""The layout of a table: its header row, its first data row and the role of each column."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

import numpy as np

from trackfit_gui.formats.ambiguity import Ambiguous, MissingInformation, Preview
from trackfit_gui.formats.crs import WGS84, is_in_feet, parse_crs
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import (
    Cells,
    decode_cell,
    encode_cells,
    is_numeric,
    join_columns,
    map_cells,
    parse_angles,
    parse_numbers,
    parse_stations,
)
from trackfit_gui.formats.tables.equipment import parse_crs_units, refine_roles
from trackfit_gui.formats.tables.headers import COORDINATE_ROLE_PAIRS, assign_roles, is_unit, match_roles, parse_unit
from trackfit_gui.formats.tables.table import RowBatch, Table
from trackfit_gui.formats.tables.text import is_header_candidate, is_numeric_row
from trackfit_gui.formats.tables.units import (
    METRES_PER_UNIT,
    find_angle_converter,
    from_ddmm,
    from_degrees_e7,
    from_semicircles,
)
from trackfit_gui.formats.vertical_axis import VerticalAxis, find_vertical_axis
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.model import HeightDatum

PREVIEW_ROW_COUNT = 12
UNUSED_COLUMN, UNKNOWN_COLUMN = "-", "?"
HEIGHT_DATUM_BY_ROLE = {
    "height_ellipsoid": HeightDatum.ELLIPSOID,
    "height_sea_level": HeightDatum.SEA_LEVEL,
    "height": HeightDatum.UNKNOWN,
}
# "Longitude (°W)" is positive westward, but "Longitude (-W)" and "Longitude (west negative)" are not.
_SOUTH_OR_WEST_PATTERN = re.compile(
    r"[a-z]+[\s_(\[]+(?:°|deg(?:rees?|(?-i:s))?+)?[\s_]*(s|w)(?:outh|est)?[)\]]?", re.IGNORECASE
)
_TOTAL_LABEL_PATTERN = re.compile(r"(?:grand )?totals?|sum|summe|average|mean|```\w*", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """A table with its column roles, and the methods that parse its columns by role."""

    source: Source
    table: Table
    headers: list[str]  # empty if the table has no header row
    data_start_index: int  # the index of the first data row in `table.head`
    roles: dict[str, int]  # the column index of each role

    def iter_batches(self) -> Iterator[RowBatch]:
        """Yield the data rows in batches, and check for cancellation before each."""
        for batch in self.table.read_batches(self.data_start_index):
            self.source.progress.check_cancelled()
            yield batch

    def get_header(self, role: str) -> str:
        """Return the header of the column for `role`, or "" if the column has no header."""
        return "".join(self.headers[self.roles[role] : self.roles[role] + 1])

    def get_cells(self, batch: RowBatch, role: str) -> Cells:
        """Return the column of `batch` for `role`, or empty cells if no column has that role."""
        return batch.get_column(self.roles[role]) if role in self.roles else np.zeros(len(batch.row_numbers), "S1")

    def parse_lengths(self, batch: RowBatch, role: str, unit: str = "m") -> FloatArray:
        """Parse the column for `role`, converted to `unit` from its header's or cells' unit. Missing values are NaN."""
        if role not in self.roles:
            return np.full(len(batch.row_numbers), np.nan)
        column_unit = parse_unit(self.get_header(role)) or self._get_default_unit(role)
        values = parse_numbers(self.get_cells(batch, role), unit, column_unit)
        if role in ("km", "chainage") and column_unit in ("", "m", "km") and np.isnan(values).any():
            return np.fmax(values, parse_stations(self.get_cells(batch, role)) / METRES_PER_UNIT[unit])
        return values

    def _get_default_unit(self, role: str) -> str:
        """Return the unit of the column for `role` if its header states none, or "" for the role's own unit."""
        horizontal_unit, vertical_unit = self.declared_units
        if role in HEIGHT_DATUM_BY_ROLE or role == "geoid_separation":
            return vertical_unit or self._vertical_axis.unit
        return horizontal_unit if role in ("sigma", "offset") else ""

    @cached_property
    def declared_units(self) -> tuple[str, str]:
        """The horizontal and vertical units in the table's `crs_name` column, as in `parse_crs_units`."""
        names = self.sample_column(self.roles["crs_name"]) if "crs_name" in self.roles else []
        return parse_crs_units(names[0] if names else "")

    @cached_property
    def _vertical_axis(self) -> VerticalAxis:
        crs = self.table.crs or self.source.options.crs
        is_for_other_files = crs and self.axes == ("lat", "lon") and parse_crs(crs).is_projected
        return find_vertical_axis(None if is_for_other_files else crs)

    def get_height_datum(self, role: str) -> HeightDatum:
        """Return the datum of the height column for `role`: that of the role, the coordinate system or the format."""
        is_z = role in self.table.geometry_columns and self.roles[role] == self.table.geometry_columns[role]
        datums = (
            HEIGHT_DATUM_BY_ROLE[role],
            self._vertical_axis.datum,
            self.table.height_datum if is_z else HeightDatum.UNKNOWN,
        )
        return next((datum for datum in datums if datum is not HeightDatum.UNKNOWN), HeightDatum.UNKNOWN)

    @cached_property
    def grid_unit(self) -> str:
        """The unit of the projected coordinates, "ft" or "m"."""
        crs = self.table.crs or self.source.options.crs
        return "ft" if crs and crs != WGS84 and self.axes != ("lat", "lon") and is_in_feet(crs) else "m"

    @property
    def axes(self) -> tuple[str, str]:
        """The roles of the y and x columns."""
        return next(pair for pair in COORDINATE_ROLE_PAIRS if set(pair) <= self.roles.keys())

    def parse_coordinates(self, batch: RowBatch) -> tuple[FloatArray, FloatArray]:
        """Return the untransformed y and x of `batch`, in degrees or `grid_unit`. Invalid values are NaN."""
        if self.axes != ("lat", "lon"):
            y, x = (parse_numbers(self.get_cells(batch, role), self.grid_unit) for role in self.axes)
        else:
            y, x = self._parse_degrees(batch, "lat", "ns"), self._parse_degrees(batch, "lon", "ew")
        if (may_be_misaligned := (y == np.floor(y)) | (x == np.floor(x)) | (self.table.separator == " ")).any():
            y[may_be_misaligned & self.find_overflow_rows(batch)] = np.nan
        return y, x

    def find_overflow_rows(self, batch: RowBatch) -> BoolArray:
        """Return a mask of rows with a number after the last header, as when a decimal comma or space splits a cell."""
        if self.table.separator not in (",", " ") or not self.headers or self.source.options.columns:
            return np.zeros(len(batch.row_numbers), bool)
        column_count = max(number for number, header in enumerate(self.headers, 1) if header or number == 1)
        return np.isfinite(parse_numbers(batch.get_column(column_count)))

    def _parse_degrees(self, batch: RowBatch, role: str, hemisphere_role: str) -> FloatArray:
        cells = self.get_cells(batch, role)
        for component_role in (f"{role}_min", f"{role}_sec", hemisphere_role):
            if component_role in self.roles:
                cells = join_columns(cells, self.get_cells(batch, component_role))
        degrees = parse_angles(cells, hemisphere_role.upper())
        if to_degrees := self.inferred_angle_converter or find_angle_converter(self.get_header(role)):
            degrees = to_degrees(degrees)
        match = _SOUTH_OR_WEST_PATTERN.fullmatch(self.get_header(role))
        return -np.abs(degrees) if match and match[1].lower() == hemisphere_role[1] else degrees

    @cached_property
    def inferred_angle_converter(self) -> Callable[[FloatArray], FloatArray] | None:
        """The conversion for latitudes and longitudes that are too large to be degrees and have no stated notation."""
        if self.axes != ("lat", "lon") or find_angle_converter(self.get_header("lat")):
            return None
        lat, lon = (np.abs(parse_numbers(encode_cells(self.sample_column(self.roles[role])))) for role in self.axes)
        values = np.concatenate([lat, lon])
        if (values > 360).sum() <= (values > 0).sum() / 4:
            return None
        if {"ns", "ew"} <= self.roles.keys() and not (values > 36_000).any():
            return from_ddmm
        if (values % 1 > 0).any():
            return None
        if self.get_header("lat") == "position_lat":  # the field name in FIT files
            return from_semicircles
        # Smaller integers could be microdegrees or grid coordinates.
        is_e7 = ((lat > 90e6).any() or (lon > 180e6).any()) and not ((lat > 90e7).any() or (lon > 180e7).any())
        return from_degrees_e7 if is_e7 else None

    def sample_column(self, column: int) -> list[str]:
        """Return the non-empty cells at index `column` in the data rows of `table.head`."""
        return [row[column] for row in self.table.head[self.data_start_index :] if column < len(row) and row[column]]

    def find_non_data_rows(self, batch: RowBatch, is_invalid: BoolArray) -> BoolArray:
        """Return a mask of comments, totals and other record types. `is_invalid` marks rows with unparsable numbers."""
        first_column = batch.get_column(0)
        if self._record_type:
            return first_column != self._record_type.encode()
        is_comment = _starts_with_any(first_column, b"#%") & is_invalid & (self.roles.get("name") != 0)
        is_total = self.find_total_rows(batch) & (is_invalid | (not self.source.is_strict))  # "Total" may name a pin
        return is_comment | is_total | (first_column.astype("S2") == b"# ")

    def find_total_rows(self, batch: RowBatch) -> BoolArray:
        """Return a mask of rows whose first cell is a label such as "Total" or "Mean", or a Markdown code fence."""
        first_column = batch.get_column(0)
        mask = _starts_with_any(first_column, b"`aAgGmMsStT")
        mask[mask] = map_cells(first_column[mask], lambda text: bool(_TOTAL_LABEL_PATTERN.fullmatch(text)))
        return mask

    @cached_property
    def _record_type(self) -> str:
        """The first cell of the data rows in a file that mixes record types, or "" for any other table.

        Android's GNSS Logger starts each row with its record type, and writes each type's header row as a comment.
        """
        first_cells = {row[0] for row in self.table.head if len(row) > 1}
        has_comment_header = self.headers and self.headers[0][:2] == "# "
        is_mixed = has_comment_header and any(f"# {cell}" in first_cells for cell in first_cells)
        return self.headers[0][2:] if is_mixed else ""

    def find_blank_rows(self, batch: RowBatch) -> BoolArray:
        """Return a mask of rows that are empty in every column that has a role."""
        return np.all([np.strings.strip(self.get_cells(batch, role)) == b"" for role in self.roles], axis=0)

    def format_coordinates(self, batch: RowBatch, row_index: int) -> str:
        """Return the quoted y and x cells at `row_index` in `batch`, for use in messages."""
        return ", ".join(repr(decode_cell(self.get_cells(batch, role)[row_index])[:40]) for role in self.axes)

    @property
    def preview(self) -> Preview:
        rows = [row for row in self.table.head[self.data_start_index :] if any(row)][:PREVIEW_ROW_COUNT]
        role_by_column = {column: role for role, column in self.roles.items()}
        column_count = max(map(len, [self.headers, *rows]))
        column_roles = tuple(role_by_column.get(column, UNUSED_COLUMN) for column in range(column_count))
        return Preview(headers=self.headers, rows=rows, columns=column_roles)

    def make_ambiguity_error(
        self,
        problem: str,
        unknown_columns: Collection[int],
        choices: Sequence[str],
        missing: MissingInformation = MissingInformation.COLUMNS,
    ) -> Ambiguous:
        """Return an `Ambiguous` error for `problem`, which the user resolves with `choices` for `unknown_columns`.

        The hint has a placeholder for each of them, because a guessed role would be accepted even if it is wrong.
        """
        preview = self.preview
        roles = ",".join(
            UNKNOWN_COLUMN if column in unknown_columns else role for column, role in enumerate(preview.columns)
        )
        if self.source.is_strict:
            hint = f"Specify the column roles in a header row or, for pins, with --pins-columns={roles}"
        else:
            hint = f"Specify the column roles in order with --columns={roles}"
        if unknown_columns:
            hint += f" and replace each {UNKNOWN_COLUMN} with {', '.join(choices[:-1])} or {choices[-1]}"
            first_row = next((row for row in preview.rows if is_numeric_row(list(row))), ())
            cells = [repr(cell[:24]) for column, cell in enumerate(first_row) if column in unknown_columns]
            hint += f". The first values there are {', '.join(cells[:PREVIEW_ROW_COUNT])}" * bool(cells)
        return self.source.make_ambiguity_error(missing, problem, f"{hint}.", preview)


def _starts_with_any(cells: Cells, initial_bytes: bytes) -> BoolArray:
    lookup_table = np.zeros(256, bool)
    lookup_table[list(initial_bytes)] = True
    return lookup_table[cells.astype("S1").view(np.uint8)]


def has_coordinates(roles: Collection[str]) -> bool:
    """Return whether `roles` includes both roles of a coordinate pair."""
    return any(y_role in roles and x_role in roles for y_role, x_role in COORDINATE_ROLE_PAIRS)


def find_header_layout(
    source: Source, table: Table, has_required_roles: Callable[[Collection[str]], bool]
) -> Layout | None:
    """Return the layout for the header row of `table` that satisfies `has_required_roles`, or None if none does."""
    head = table.head
    first_index_by_row = {
        tuple(row): index for index, row in reversed(list(enumerate(head))) if is_header_candidate(row)
    }
    header_indices = sorted(index for row, index in first_index_by_row.items() if has_required_roles(match_roles(row)))
    if not header_indices:
        return None
    # A log may be preceded by a one-row table that describes its base station.
    eligible_indices = (
        index
        for index, next_index in pairwise(header_indices)
        if source.is_strict or sum(map(is_numeric_row, head[index:next_index])) > 1
    )
    header_index = next(eligible_indices, header_indices[-1])
    headers, start = head[header_index], header_index + 1
    roles = refine_roles(headers, assign_roles(headers))
    next_row = head[start] if start < len(head) else []
    non_time_columns = {column for role, column in roles.items() if role not in ("time", "date")}
    unit_cells = [cell for column, cell in enumerate(next_row) if cell and column in non_time_columns]
    angle_cells = [cell for role in ("lat", "lon") if role in roles for cell in next_row[roles[role] : roles[role] + 1]]
    has_text = any(cell.strip("#%") for cell in next_row)
    has_angle_units = len(angle_cells) == 2 and all("deg" in cell.lower() and is_unit(cell) for cell in angle_cells)
    if has_angle_units or (has_text and all(map(is_unit, unit_cells)) and not any(map(is_numeric, next_row))):
        headers = [f"{name} ({unit})" if unit else name for name, unit in zip_longest(headers, next_row, fillvalue="")]
        start += 1
    return Layout(source, table, headers, start, roles)
