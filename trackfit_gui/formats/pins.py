"""Reader for pins in tables, waypoints, GIS points and pasted text, and writer for pins as CSV."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from trackfit_gui.formats.ambiguity import AmbiguityResolver, ImportOptions
from trackfit_gui.formats.atomic import replace_atomically
from trackfit_gui.formats.crs import Transformation, parse_crs
from trackfit_gui.formats.file_classification import contains_pins
from trackfit_gui.formats.name_escaping import to_cell
from trackfit_gui.formats.readers import read_contents
from trackfit_gui.formats.source import MB, PathLike, Source
from trackfit_gui.formats.tables.columns import detect_layout, select_coordinate_tables
from trackfit_gui.formats.tables.coordinates import select_axes, transform_table_coordinates
from trackfit_gui.formats.tables.layout import HEIGHT_DATUM_BY_ROLE, UNUSED_COLUMN, Layout
from trackfit_gui.formats.tables.records import Record, iter_records
from trackfit_gui.formats.tables.table import RowBatch, Table
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import HeightDatum, Pin, Progress, TrackFitError

# `is_pins_file` classifies a larger file as a log without parsing it.
MAX_CLASSIFIED_FILE_BYTES = MB // 2
_BOOLEAN_VALUES = {
    **dict.fromkeys(("", "yes", "y", "true", "t", "1", "1.0", "x", "ja", "oui", "wahr", "vrai"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0", "0.0", "nein", "non", "falsch", "faux"), False),
}


def read_pins(
    path: PathLike,
    *,
    crs: str | None = None,
    transformation: str | None = None,
    columns: Sequence[str] | None = None,
    resolve_ambiguity: AmbiguityResolver | None = None,
    progress: Progress | None = None,
) -> tuple[Pin, ...]:
    """Return all pins in the file at `path`, in WGS 84.

    `crs` is the coordinate system of the file, and `columns` lists the role of each column. An invalid row is never
    skipped: it raises `TrackFitError` with the row number. `transformation` is the EPSG code of a datum transformation,
    or the path of a grid file.
    """
    source = Source.from_path(
        path,
        progress,
        options=ImportOptions.from_arguments(crs, columns),
        is_strict=True,
        transformation=transformation,
    )
    return tuple(replace(pin, source=str(path)) for pin in source.run_reader(_parse_source, resolve_ambiguity))


def parse_pins(
    text: str,
    *,
    crs: str | None = None,
    transformation: str | None = None,
    columns: Sequence[str] | None = None,
    resolve_ambiguity: AmbiguityResolver | None = None,
) -> tuple[Pin, ...]:
    """Return all pins in `text`. The other parameters and the errors are those of `read_pins`."""
    return Source.from_text(
        text,
        "Pasted text",
        options=ImportOptions.from_arguments(crs, columns),
        is_strict=True,
        transformation=transformation,
    ).run_reader(_parse_source, resolve_ambiguity)


def is_pins_file(path: PathLike) -> bool:
    """Return whether the file at `path` contains pins rather than a log. An unreadable file gives False."""
    try:
        source = Source.from_path(path)
        if source.size > MAX_CLASSIFIED_FILE_BYTES:
            return False
        return source.run_reader(lambda source: contains_pins(source, read_contents(source)))
    except TrackFitError:
        return False


def write_pins(pins: Iterable[Pin], path: PathLike, *, grid: Transformation | None = None) -> None:
    """Write `pins` to `path` as a CSV file that `read_pins` reads, with one height column per datum.

    With `grid`, each row ends with the easting and the northing.
    """
    pins = tuple(pins)
    datums = {pin.height_datum for pin in pins if pin.height_m is not None} or {HeightDatum.UNKNOWN}
    height_columns = {f"{role}_m": datum for role, datum in HEIGHT_DATUM_BY_ROLE.items() if datum in datums}
    rows = [["name", "lat", "lon", "kind", "sigma_m", *height_columns, "offset_m", "km", "surveyed", "transformation"]]
    for pin in pins:
        heights_m = (pin.height_m if pin.height_datum is datum else None for datum in height_columns.values())
        rows.append(
            [
                to_cell(pin.name),
                *map(_format_number, (pin.lat, pin.lon)),
                to_cell(pin.kind),
                *map(_format_number, (pin.sigma_m, *heights_m, pin.offset_m, pin.km)),
                "yes" if pin.surveyed else "no",
                to_cell(pin.transformation),
            ]
        )
    if not all(pin.divides for pin in pins):
        for row, cell in zip(rows, ["divides", *("yes" if pin.divides else "no" for pin in pins)], strict=True):
            row.append(cell)
    if grid:
        x, y = grid.from_wgs84(lat=np.array([pin.lat for pin in pins]), lon=np.array([pin.lon for pin in pins]))
        rows[0] += ["easting", "northing"]
        for row, easting, northing in zip(rows[1:], x, y, strict=True):
            row += [f"{easting:.3f}", f"{northing:.3f}"]
    with replace_atomically(Path(path)) as temp_path:  # Excel requires the byte order mark to detect UTF-8
        temp_path.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8-sig", newline="")


def _format_number(value: float | None) -> str:
    return "" if value is None else repr(float(value))


def _parse_source(source: Source) -> tuple[Pin, ...]:
    return parse_pin_tables(source, read_contents(source).tables)


def parse_pin_tables(source: Source, tables: Sequence[Table]) -> tuple[Pin, ...]:
    """Return the pins in those `tables` of `source` that have coordinates."""
    if source.options.crs:
        parse_crs(source.options.crs)
    pins: dict[str, Pin] = {}
    for table in select_coordinate_tables(source, tables):
        layout = select_axes(detect_layout(source, table))
        if "name" not in layout.roles and not (table.geometry_columns or source.options.columns):
            unused_columns = [column for column, role in enumerate(layout.preview.columns) if role == UNUSED_COLUMN]
            problem = "The table has no column for pin names."
            raise layout.make_ambiguity_error(problem, unused_columns, ("name", UNUSED_COLUMN))
        rows = list(iter_records(layout, _parse_columns))
        y, x = (np.array([row.get_required_number(role) for row in rows]) for role in layout.axes)
        lat, lon, transformation = transform_table_coordinates(layout, y, x)
        for index, row in enumerate(rows):
            source.progress.check_cancelled()
            if y[index] == x[index] == 0:
                raise row.make_error("the coordinates 0, 0 indicate a missing position")
            name = row.get_text("name") if "name" in layout.roles else f"P{len(pins) + 1}"
            if name in pins:
                raise row.make_error(f"duplicate pin name {name}")
            pins[name] = _parse_row(row, name, float(lat[index]), float(lon[index]), transformation)
    if not pins:
        raise source.make_error("The input contains no pins.")
    return tuple(pins.values())


def _parse_columns(layout: Layout, batch: RowBatch) -> dict[str, FloatArray]:
    columns = dict(zip(layout.axes, layout.parse_coordinates(batch), strict=True))
    columns |= {role: layout.parse_lengths(batch, role) for role in ("sigma", "offset", *HEIGHT_DATUM_BY_ROLE)}
    return columns | {"km": layout.parse_lengths(batch, "km", "km")}


def _parse_boolean(row: Record, role: str) -> bool:
    """Return the cell of `row` for `role` as a Boolean. An empty cell is True."""
    if (value := _BOOLEAN_VALUES.get(row.get_text(role).lower())) is None:
        raise row.make_error(f"{role} must be yes or no, not {row.get_text(role)[:40]!r}")
    return value


def _parse_row(row: Record, name: str, lat: float, lon: float, transformation: Transformation | None) -> Pin:
    heights = ((role, row.get_number(role)) for role in HEIGHT_DATUM_BY_ROLE)
    height_role, height_m = next(((role, value) for role, value in heights if value is not None), ("", None))
    height_datum = row.layout.get_height_datum(height_role) if height_role else HeightDatum.UNKNOWN
    is_surveyed, divides_section = _parse_boolean(row, "surveyed"), _parse_boolean(row, "divides")
    sigma_m, offset_m, km = row.get_number("sigma") or 0.0, row.get_number("offset"), row.get_number("km")
    transformation_text = transformation.description if transformation else row.get_text("transformation")
    kind = unicodedata.normalize("NFKC", row.get_text("kind")).lower().rstrip(".")
    # The offset is required for every signal type, such as "main signal" or "Vorsignal".
    if "signal" in kind and offset_m is None:
        kind = "signal"
    try:
        return Pin(
            name=name,
            lat=lat,
            lon=lon,
            kind=kind,
            sigma_m=sigma_m,
            height_m=height_m,
            height_datum=height_datum,
            offset_m=offset_m,
            km=km,
            surveyed=is_surveyed,
            divides=divides_section,
            transformation=transformation_text,
            coordinate_system=transformation.system if transformation else None,
        )
    except TrackFitError as error:
        raise row.make_error(str(error)) from error
