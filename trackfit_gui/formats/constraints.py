"""Reader for constraint tables, which have the columns `section`, `chainage_m`, and `radius_m` or `kind`."""

from collections.abc import Iterator

import numpy as np

from trackfit_gui.formats.ambiguity import ImportOptions
from trackfit_gui.formats.readers import read_contents
from trackfit_gui.formats.source import PathLike, Source
from trackfit_gui.formats.tables.cells import parse_numbers
from trackfit_gui.formats.tables.coordinates import select_axes, transform_table_coordinates
from trackfit_gui.formats.tables.headers import split_words
from trackfit_gui.formats.tables.layout import Layout, find_header_layout, has_coordinates
from trackfit_gui.formats.tables.records import Record, iter_records
from trackfit_gui.formats.tables.table import RowBatch, Table
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Constraint, ConstraintKind, TrackFitError

# Each is the first word of its header. In logs, these words have other meanings.
_VALUE_ROLES = ("radius", "length", "height", "gradient")
_VALUE_ROLE_BY_KIND = {
    ConstraintKind.RADIUS: "radius",
    ConstraintKind.TRANSITION_LENGTH: "length",
    ConstraintKind.INSERT: "length",
    ConstraintKind.MIN_LENGTH: "length",
    ConstraintKind.GRADIENT: "gradient",
    ConstraintKind.VERTICAL_RADIUS: "radius",
    ConstraintKind.CONSTANT_GRADIENT: "length",
    ConstraintKind.HEIGHT: "height",
}
_KINDS = tuple(kind for kind in ConstraintKind if not kind.is_design)
_GRADIENT_UNITS = {"‰": 1e-3, "mille": 1e-3, "mm/m": 1e-3, "%": 1e-2, "percent": 1e-2}  # by text in the header


def read_constraints(path: PathLike, *, crs: str | None = None) -> tuple[Constraint, ...]:
    """Return the constraints of the table at `path`, in row order. A row without a `kind` locks a radius.

    `crs` is the coordinate system of the points, as for `read_pins`.
    """
    source = Source.from_path(path, options=ImportOptions.from_arguments(crs, None), is_strict=True)
    return source.run_reader(_parse_constraints)


def _parse_constraints(source: Source) -> tuple[Constraint, ...]:
    layouts = [layout for table in read_contents(source).tables if (layout := _find_layout(source, table))]
    if not layouts:
        raise source.make_error("The file has no header with the columns section, chainage_m, and radius_m or kind.")
    return tuple(constraint for layout in layouts for constraint in _parse_table(layout))


def _find_layout(source: Source, table: Table) -> Layout | None:
    if not (layout := find_header_layout(source, table, {"section", "chainage"}.issubset)):
        return None
    for column, header in enumerate(layout.headers):
        if (words := split_words(header)) and words[0] in _VALUE_ROLES and not {"sigma", "sd"} & set(words):
            layout.roles.setdefault(words[0], column)
    return select_axes(layout) if {"radius", "kind"} & layout.roles.keys() else None


def _parse_columns(layout: Layout, batch: RowBatch) -> dict[str, FloatArray]:
    columns = {role: layout.parse_lengths(batch, role) for role in ("chainage", *_VALUE_ROLES)}
    columns["chainage"][layout.find_overflow_rows(batch)] = np.nan
    if "gradient" in layout.roles:  # `parse_lengths` would take a unit in this header for that of a length
        header = layout.get_header("gradient").lower()
        unit = next((factor for text, factor in _GRADIENT_UNITS.items() if text in header), 1.0)
        columns["gradient"] = unit * parse_numbers(layout.get_cells(batch, "gradient"))
    if has_coordinates(layout.roles):
        columns |= zip(layout.axes, layout.parse_coordinates(batch), strict=True)
    # A minimum length has no chainage, so any value marks a data row.
    return {"any value": np.fmax(columns["chainage"], columns["length"]), **columns}


def _parse_table(layout: Layout) -> Iterator[Constraint]:
    rows = list(iter_records(layout, _parse_columns))
    kinds, points = [_parse_kind(row) for row in rows], {}
    indices = [index for index, kind in enumerate(kinds) if kind is ConstraintKind.POINT]
    if indices and has_coordinates(layout.roles):
        y, x = (np.array([rows[index].get_required_number(role) for index in indices]) for role in layout.axes)
        lat, lon, _ = transform_table_coordinates(layout, y, x)
        points = dict(zip(indices, zip(lat.tolist(), lon.tolist(), strict=True), strict=True))
    return (_parse_row(row, kinds[index], *points.get(index, (None, None))) for index, row in enumerate(rows))


def _parse_kind(row: Record) -> ConstraintKind:
    text = row.get_text("kind").lower().replace("_", " ") or ConstraintKind.RADIUS
    if text not in _KINDS:
        raise row.make_error(f"kind must be one of {', '.join(_KINDS)}, got {text[:40]!r}")
    return ConstraintKind(text)


def _parse_row(row: Record, kind: ConstraintKind, lat: float | None, lon: float | None) -> Constraint:
    if not (section := row.get_text("section")):
        raise row.make_error("the section is missing")
    chainage_m = 0.0 if kind is ConstraintKind.MIN_LENGTH else row.get_required_number("chainage")
    values = {role: row.get_number(role) for role in _VALUE_ROLES}
    value = values.pop(_VALUE_ROLE_BY_KIND.get(kind, ""), None)
    for role, unused in values.items():
        if unused is not None:
            raise row.make_error(f"a constraint of kind '{kind}' takes no {role}, got {unused:g}")
    value_m, gradient = (None, value) if kind is ConstraintKind.GRADIENT else (value, None)
    try:
        return Constraint(
            section=section, chainage_m=chainage_m, kind=kind, value_m=value_m, gradient=gradient, lat=lat, lon=lon
        )
    except TrackFitError as error:
        raise row.make_error(str(error)) from None
