"""Reader for points on the unit sphere, from a table with the columns `x0, x1, ...` and an optional column `t`."""

import re

import numpy as np

from trackfit_gui.formats.readers import detect_reader
from trackfit_gui.formats.source import PathLike, Source
from trackfit_gui.formats.tables.cells import Cells, decode_cell, parse_numbers
from trackfit_gui.formats.tables.headers import is_unit, match_roles
from trackfit_gui.formats.tables.layout import Layout, has_coordinates
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.formats.tables.times import parse_timestamps
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import Progress, TrackFitError
from trackfit_gui.model.regression import SpherePoints

MAX_COORDINATE_COUNT = 10_000
_COORDINATE_HEADER = re.compile(r"[#%\s]*x[_ ]?(\d{1,6})", re.IGNORECASE)
_TIME_HEADER = re.compile(r"[#%\s]*t(?:[\s_]*[(\[]\w+[)\]]|_\w+)?", re.IGNORECASE)
_AMBIGUOUS_COMMA = re.compile(rb"[1-9]\d{0,2},\d{3}")

# Pairs of axis number and column index, sorted by axis number.
type AxisColumns = list[tuple[int, int]]


class NoSpherePointsError(TrackFitError):
    """The file has no table of sphere points. It may be a log."""


def read_sphere_points(path: PathLike, *, progress: Progress | None = None) -> SpherePoints:
    """Return the points in the table at `path`, whose times are numbers or dates.

    Only blank, comment and total rows are skipped; any other invalid row raises `TrackFitError`.
    """
    return Source.from_path(path, progress, is_strict=True).run_reader(_parse_points)


def _find_layout(source: Source) -> Layout:
    reader = detect_reader(source)
    for table in reader.read(source).tables if {".csv", ".xlsx"} & set(reader.suffixes) else ():
        for row_index, header in enumerate(table.head):
            matches = enumerate(map(_COORDINATE_HEADER.fullmatch, header))
            axes = sorted((int(match[1]), column) for column, match in matches if match)
            if len(axes) > 1 and not has_coordinates(other_roles := match_roles(_mask_axis_columns(header, axes))):
                time_columns = [column for column, cell in enumerate(header) if _TIME_HEADER.fullmatch(cell)]
                time_columns = time_columns or [*other_roles.get("date", ()), *other_roles.get("time", ())]
                has_unit_row = all(is_unit(cell) for row in table.head[row_index + 1 : row_index + 2] for cell in row)
                roles = _assign_roles(source, header, axes, time_columns)
                return Layout(source, table, header, row_index + 1 + has_unit_row, roles)
    raise NoSpherePointsError(f"{source.path}: The file has no table with the columns t, x0, x1, ...")


def _mask_axis_columns(header: list[str], axes: AxisColumns) -> list[str]:
    axis_columns = {column for _, column in axes}
    return ["" if column in axis_columns else cell for column, cell in enumerate(header)]


def _assign_roles(source: Source, header: list[str], axes: AxisColumns, time_columns: list[int]) -> dict[str, int]:
    first_number = min(axes[0][0], 1)
    if [number for number, _ in axes] != list(range(first_number, first_number + len(axes))):
        raise source.make_error("The columns x0, x1, ... must be consecutive, with none missing or duplicated.")
    if len(axes) > MAX_COORDINATE_COUNT:
        raise source.make_error(f"The points have {len(axes):,} coordinates; the limit is {MAX_COORDINATE_COUNT:,}.")
    if len(time_columns) > 1 or (not time_columns and any(_mask_axis_columns(header, axes))):
        raise source.make_error(
            "The table must have one column of times, named t. To fit a great circle, include only x0, x1, ..."
        )
    return {f"x{number}": column for number, column in axes} | ({"t": time_columns[0]} if time_columns else {})


def _parse_points(source: Source) -> SpherePoints:
    layout = _find_layout(source)
    axis_roles = [role for role in layout.roles if role != "t"]
    batches: list[tuple[IntArray, FloatArray, Cells]] = []
    for batch in layout.iter_batches():
        x = np.column_stack([parse_numbers(layout.get_cells(batch, role)) for role in axis_roles])
        is_data = ~(
            layout.find_blank_rows(batch)
            | layout.find_total_rows(batch)
            | layout.find_non_data_rows(batch, np.isnan(x[:, -1]))
        )
        message = "the row has more cells than the header, possibly because of decimal commas"
        _reject_rows(source, batch.row_numbers, is_data & layout.find_overflow_rows(batch), message)
        for role, values in zip(axis_roles, x.T, strict=True):
            _reject_unparsed_cells(layout, batch, role, is_data & np.isnan(values))
        _reject_rows(source, batch.row_numbers, is_data & ~x.any(axis=1), "the zero vector cannot be normalized")
        batches.append((batch.row_numbers[is_data], x[is_data], layout.get_cells(batch, "t")[is_data]))
    if sum(len(row_numbers) for row_numbers, _, _ in batches) < 2:
        raise source.make_error("The table has fewer than two points.")
    x = np.concatenate([x for _, x, _ in batches])
    if "t" not in layout.roles:
        return SpherePoints(x=x)
    t, has_dates = _parse_times(layout, [(row_numbers, cells) for row_numbers, _, cells in batches if len(cells)])
    return SpherePoints(x=x, t=t, has_timestamps=has_dates)


def _parse_times(layout: Layout, batches: list[tuple[IntArray, Cells]]) -> tuple[FloatArray, bool]:
    """Return the times in `batches` of row numbers and cells, and whether they are dates.

    The first cell determines whether the times are dates. The whole column determines the order of day and month.
    """
    source = layout.source
    row_numbers, cells = (np.concatenate(column) for column in zip(*batches, strict=True))
    has_dates = bool(np.isnan(parse_numbers(cells[:1]))[0])
    t = np.concatenate([(_parse_dates if has_dates else parse_numbers)(batch) for _, batch in batches])
    if has_dates:
        month_first_t = np.concatenate([_parse_dates(batch, month_first=True) for _, batch in batches])
        if np.isfinite([t, month_first_t]).all():
            message = "either the day or the month could be first in the date. Use the format 2024-01-31"
            _reject_rows(source, row_numbers, t != month_first_t, message)
        t = min(t, month_first_t, key=lambda times: np.isnan(times).sum())
    elif layout.table.separator == "," and (
        match := _AMBIGUOUS_COMMA.search(b" ".join(cells[np.strings.find(cells, b",") > 0]))
    ):
        raise source.make_error(f"The comma in {decode_cell(match[0])} could be a decimal or a thousands separator.")
    invalid_text = decode_cell(cells[np.isnan(t).argmax()])[:40]
    expected_type = "number or a date" if has_dates else "number"
    _reject_rows(source, row_numbers, np.isnan(t), f"the time {invalid_text!r} is not a {expected_type}")
    return t, has_dates


def _parse_dates(cells: Cells, month_first: bool = False) -> FloatArray:
    """Return `cells` as Unix times in seconds. A date without a time of day is interpreted as midnight."""
    time_s = parse_timestamps(cells, month_first=month_first)
    if (is_unparsed := np.isnan(time_s)).any():
        time_s[is_unparsed] = parse_timestamps(np.strings.add(cells[is_unparsed], b" 00:00"), month_first=month_first)
    return time_s


def _reject_unparsed_cells(layout: Layout, batch: RowBatch, role: str, is_unparsed: BoolArray) -> None:
    if is_unparsed.any():
        text = decode_cell(layout.get_cells(batch, role)[is_unparsed.argmax()])[:40]
        message = f"{role} is {text!r}, not a number" if text else f"{role} is missing"
        _reject_rows(layout.source, batch.row_numbers, is_unparsed, message)


def _reject_rows(source: Source, row_numbers: IntArray, is_invalid: BoolArray, message: str) -> None:
    """Raise `TrackFitError` with `message` for the first row where `is_invalid` is true, if there is one."""
    if is_invalid.any():
        raise source.make_error(f"Row {row_numbers[is_invalid.argmax()]}: {message}.")
