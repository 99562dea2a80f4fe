"""Parser for the vertex rows of a map CSV, in any dialect that a spreadsheet or a manual edit produces."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from trackfit_gui.formats.maps.schema import from_vertex_table
from trackfit_gui.formats.name_escaping import from_cell
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import decode_cell
from trackfit_gui.formats.tables.layout import Layout, find_header_layout
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.formats.tables.text import read_text_table
from trackfit_gui.formats.tables.units import MAX_HEIGHT_M
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import Progress, Section

# The table reader's roles for the numeric columns. The role of the column `pin` is "name".
NUMERIC_ROLES = ("lat", "lon", "height", "sigma", "chainage")


@dataclass(frozen=True, eq=False)
class _VertexRows:
    row_numbers: IntArray  # in the file, for error messages
    values: FloatArray  # one column for each of `NUMERIC_ROLES`
    section_starts: list[tuple[int, str]]  # the index of each vertex where the section name changes, and the new name
    pin_names: dict[int, str]  # by vertex index


def parse_sections(path: Path, text: str, progress: Progress, *, require_pins: bool) -> tuple[Section, ...]:
    """Return the sections in `text`, which is the content of `path` with its comments replaced by blank lines.

    If `require_pins` is false, a section end without a pin name is named after the section. Raise `ValueError` if the
    rows are invalid.
    """
    body = text.lstrip("\n")
    source = Source.from_text(body, str(path), is_strict=True, progress=progress)
    layout = find_header_layout(source, read_text_table(source), {"section", "lat", "lon", "name"}.issubset)
    if not layout:
        raise ValueError("it has no header row with the columns section, lat, lon and pin")
    rows = _parse_rows(layout, row_offset=len(text) - len(body))
    first_indices: dict[str, int] = {}
    for start, name in rows.section_starts:
        if first_indices.setdefault(name, start) != start:
            raise ValueError(
                f"section {name} starts again in row {rows.row_numbers[start]}. The rows may have been sorted."
            )
    sections = []
    for (start, name), (stop, _) in pairwise([*rows.section_starts, (len(rows.values), "")]):
        progress.check_cancelled()
        sections.append(_build_section(rows, name, start, stop, require_pins=require_pins))
    return tuple(sections)


def _build_section(rows: _VertexRows, name: str, start: int, stop: int, *, require_pins: bool) -> Section:
    """Return the section `name`, which consists of the vertices of `rows` from index `start` up to `stop`."""
    if not name:
        raise ValueError(f"row {rows.row_numbers[start]} has no section name")
    if len(decrease_indices := np.flatnonzero(np.diff(rows.values[start:stop, -1]) < 0)):
        row_number = rows.row_numbers[start + decrease_indices[0] + 1]
        raise ValueError(f"the chainage decreases in row {row_number}. The rows may have been sorted.")
    for index in (start, stop - 1):
        if require_pins and index not in rows.pin_names:
            raise ValueError(
                f"row {rows.row_numbers[index]} is an end of section {name} but has no pin name. "
                "The file may be truncated."
            )
    return Section(
        name=name,
        start_pin=rows.pin_names.get(start, f"{name} start"),
        end_pin=rows.pin_names.get(stop - 1, f"{name} end"),
        vertices=from_vertex_table(name, rows.values[start:stop, :-1]),
    )


def _parse_rows(layout: Layout, row_offset: int) -> _VertexRows:
    """Return the vertex rows of `layout`, with `row_offset` added to their row numbers."""
    row_numbers, values = [], []
    section_starts: list[tuple[int, str]] = []
    pin_names: dict[int, str] = {}
    vertex_count = 0
    for batch in layout.iter_batches():
        batch = replace(batch, row_numbers=batch.row_numbers + row_offset)
        is_vertex, batch_values = _parse_numbers(layout, batch)
        names, pins = (np.strings.strip(layout.get_cells(batch, role))[is_vertex] for role in ("section", "name"))
        for index in np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1]]))[: len(names)]:
            name = from_cell(decode_cell(names[index]))
            if not section_starts or name != section_starts[-1][1]:
                section_starts.append((vertex_count + index, name))
        for index in np.flatnonzero(pins != b""):
            pin_names[vertex_count + int(index)] = from_cell(decode_cell(pins[index]))
        row_numbers.append(batch.row_numbers[is_vertex])
        values.append(batch_values[is_vertex])
        vertex_count += len(names)
    if not vertex_count:
        raise ValueError("it has no rows")
    return _VertexRows(np.concatenate(row_numbers), np.concatenate(values), section_starts, pin_names)


def _parse_numbers(layout: Layout, batch: RowBatch) -> tuple[BoolArray, FloatArray]:
    """Return a mask of the rows of `batch` that are vertices (not blanks or totals), and the values of all rows."""
    values = np.column_stack(
        [*layout.parse_coordinates(batch), *(layout.parse_lengths(batch, role) for role in NUMERIC_ROLES[2:])]
    )
    values[np.abs(values[:, 2]) > MAX_HEIGHT_M, 2] = np.nan
    is_vertex = np.isfinite(values[:, 0])
    if not is_vertex.all():
        is_vertex |= ~(layout.find_blank_rows(batch) | layout.find_non_data_rows(batch, ~is_vertex))
    for role, column in zip(NUMERIC_ROLES, values.T, strict=True):
        if len(nan_indices := np.flatnonzero(np.isnan(column) & is_vertex)):
            cells = np.strings.strip(layout.get_cells(batch, role)[nan_indices])
            for index in np.flatnonzero(~np.isin(cells, [b"", b"nan", b"NaN", b"NA"]))[:1]:
                cell_reference = f"{layout.get_header(role)} in row {batch.row_numbers[nan_indices[index]]}"
                raise ValueError(f"{cell_reference} has the invalid value {decode_cell(cells[index])[:40]!r}")
    return is_vertex, values
