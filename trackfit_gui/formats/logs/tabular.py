"""Extraction of fixes from a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from trackfit_gui.formats.logs.timestamps import TimestampParser
from trackfit_gui.formats.logs.validity import QualityParser
from trackfit_gui.formats.readers.contents import (
    FixArrays,
    Run,
    concatenate_fixes,
    drop_repeated_fixes,
    group_by_run,
    select_fixes,
)
from trackfit_gui.formats.tables.cells import decode_cell, group_cells
from trackfit_gui.formats.tables.coordinates import select_axes, transform_table_coordinates
from trackfit_gui.formats.tables.headers import match_roles, parse_unit
from trackfit_gui.formats.tables.layout import HEIGHT_DATUM_BY_ROLE, Layout, has_coordinates
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.formats.tables.text import is_header_candidate
from trackfit_gui.formats.tables.units import from_degrees_e7
from trackfit_gui.geometry.arrays import BoolArray, IntArray


def read_table_runs(layout: Layout) -> list[Run]:
    """Return the fixes of the table in WGS 84, with one run per value of its `run` column if it has one."""
    layout = select_axes(layout)
    source = layout.source
    parser = _FixParser(layout, TimestampParser(layout), QualityParser(layout))
    fixes = concatenate_fixes(source, parser.iter_fix_batches())
    if not fixes or not len(fixes["lat"]):
        return []
    if parser.first_invalid_row:
        if not np.isfinite(fixes["lat"]).any():
            raise source.make_error(f"No row has valid coordinates; see {parser.first_invalid_row}.")
        source.add_warning(f"Some coordinates cannot be parsed, starting at {parser.first_invalid_row}.")
    fixes["lat"], fixes["lon"], _ = transform_table_coordinates(layout, fixes["lat"], fixes["lon"])
    parser.timestamp_parser.finalize_times(fixes)
    parser.quality_parser.finalize_qualities(fixes)
    if layout.inferred_angle_converter is from_degrees_e7:
        _discard_unscaled_lengths(layout, fixes)
    if {"height_ellipsoid", "height_sea_level"} <= fixes.keys() and "geoid_separation_m" not in fixes:
        fixes["geoid_separation_m"] = fixes["height_ellipsoid"] - fixes["height_sea_level"]
    height_roles = [role for role in HEIGHT_DATUM_BY_ROLE if role in fixes]
    height_role = max(height_roles, key=lambda role: np.isfinite(fixes[role]).any(), default="height")
    fixes = {name: values for name, values in fixes.items() if name not in height_roles} | {
        "height_m": fixes.get(height_role, np.full(len(fixes["lat"]), np.nan))
    }
    datum = layout.get_height_datum(height_role)
    # A column with a distinct value in most rows is a counter, not a run identifier.
    if not 1 < len(parser.run_index_by_label) <= len(fixes["lat"]) / 2:
        fixes.pop("run", None)
        return [Run(drop_repeated_fixes(source, fixes), layout.table.name, datum)]
    labels = list(parser.run_index_by_label)
    return [Run(run_fixes, labels[run_index], datum) for run_index, run_fixes in group_by_run(source, fixes)]


def _discard_unscaled_lengths(layout: Layout, fixes: FixArrays) -> None:
    """Remove from `fixes` the integer lengths without a unit, which may be millimetres if the angles are integers."""
    message = "The latitudes and longitudes are integers without a unit, and were interpreted as 1e-7 degrees."
    for role, name in {**{role: role for role in HEIGHT_DATUM_BY_ROLE}, "sigma": "accuracy_m"}.items():
        if name in fixes and not parse_unit(layout.get_header(role)) and not (fixes[name] % 1 > 0).any():
            del fixes[name]
            message += f" Column {layout.get_header(role) or role!r} has no unit, and was ignored."
    layout.source.add_warning(message)


@dataclass
class _FixParser:
    """A parser from row batches to fix arrays, with the state that persists between batches."""

    layout: Layout
    timestamp_parser: TimestampParser
    quality_parser: QualityParser
    run_index_by_label: dict[str, int] = field(default_factory=dict)  # in order of first occurrence
    first_invalid_row: str = ""  # the row number and coordinate cells, formatted for messages

    def iter_fix_batches(self) -> Iterator[FixArrays]:
        """Yield the fixes of each row batch. "lat" and "lon" hold the untransformed y and x."""
        layout = self.layout
        for batch in layout.iter_batches():
            y, x = layout.parse_coordinates(batch)
            is_invalid = np.isnan(y + x)
            fixes: FixArrays = {"lat": np.where(is_invalid, np.nan, y), "lon": x}
            fixes |= {role: layout.parse_lengths(batch, role) for role in HEIGHT_DATUM_BY_ROLE if role in layout.roles}
            if "sigma" in layout.roles:
                fixes["accuracy_m"] = layout.parse_lengths(batch, "sigma")
            if "geoid_separation" in layout.roles:
                fixes["geoid_separation_m"] = layout.parse_lengths(batch, "geoid_separation")
            fixes |= self.quality_parser.parse_batch(batch)
            fixes |= self.timestamp_parser.parse_batch(batch, ~is_invalid)
            is_data = ~layout.find_non_data_rows(batch, is_invalid)
            if is_invalid.any():
                is_data &= ~layout.find_blank_rows(batch)
                self._check_invalid_rows(batch, np.flatnonzero(is_invalid & is_data))
            if "run" in layout.roles:
                fixes["run"] = self._assign_run_indices(batch, is_invalid)
            yield fixes if is_data.all() else select_fixes(fixes, is_data)

    def _check_invalid_rows(self, batch: RowBatch, row_indices: IntArray) -> None:
        """Record the first invalid row. Raise `TrackFitError` if a row is a header with different column roles."""
        layout = self.layout
        cells = layout.get_cells(batch, layout.axes[0])[row_indices]
        distinct_indices = np.sort(row_indices[cells != b""][np.unique(cells[cells != b""], return_index=True)[1]])
        column_count = min(len(layout.headers) + 10, 100) if len(distinct_indices) else 0
        columns = [batch.get_column(index) for index in range(column_count)]
        for row_index in distinct_indices.tolist():
            layout.source.progress.check_cancelled()
            row_number = batch.row_numbers[row_index]
            row = [decode_cell(column[row_index]) for column in columns]
            roles = match_roles(row) if is_header_candidate(row) else {}
            if not has_coordinates(roles):
                if not self.first_invalid_row:
                    self.first_invalid_row = f"row {row_number} ({layout.format_coordinates(batch, row_index)})"
            elif roles != match_roles(layout.headers[:100]):  # concatenated logs repeat the same header row
                raise layout.source.make_error(f"Row {row_number} starts another table with different columns.")

    def _assign_run_indices(self, batch: RowBatch, is_invalid: BoolArray) -> IntArray:
        run_indices, valid_indices = np.zeros(len(is_invalid), int), np.flatnonzero(~is_invalid)
        groups = group_cells(self.layout.get_cells(batch, "run")[valid_indices])
        for label, indices in sorted(groups, key=lambda group: group[1][0]):
            run_index = self.run_index_by_label.setdefault(decode_cell(label), len(self.run_index_by_label))
            run_indices[valid_indices[indices]] = run_index
        return run_indices
