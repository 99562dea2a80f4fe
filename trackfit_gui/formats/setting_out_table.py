"""Reader for setting-out tables, which specify points by section and chainage or by kilometre post."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackfit_gui.formats.readers import read_contents
from trackfit_gui.formats.source import PathLike, Source
from trackfit_gui.formats.tables.headers import match_roles
from trackfit_gui.formats.tables.layout import Layout, find_header_layout
from trackfit_gui.formats.tables.records import iter_records
from trackfit_gui.formats.tables.table import RowBatch, Table
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Locations, Progress, TrackFitError
from trackfit_gui.track_map import TrackMap


@dataclass(frozen=True, kw_only=True, eq=False)
class SettingOutTable:
    """The points of a setting-out table, with their computed coordinates."""

    names: list[str]
    locations: Locations
    warnings: tuple[str, ...]


class _Row(NamedTuple):
    name: str
    section: str
    chainage_m: float | None
    offset_m: float
    km: float | None


def read_setting_out_table(track_map: TrackMap, path: PathLike, *, progress: Progress | None = None) -> SettingOutTable:
    """Read the table at `path`, and compute the coordinates of its points on `track_map`.

    The table requires either the columns `section` and `chainage_m`, or `km`. `name` and `offset_m` are optional.
    """
    source = Source.from_path(path, progress, is_strict=True)
    names, sections, chainage_m, offset_m, km = zip(*source.run_reader(_parse_rows), strict=True)
    try:
        locations = track_map.place(
            sections, np.array(chainage_m, float), offset_m, km=np.array(km, float), progress=progress
        )
    except TrackFitError as error:
        raise source.make_error(str(error)) from error
    return SettingOutTable(names=list(names), locations=locations, warnings=source.warnings)


def _parse_rows(source: Source) -> list[_Row]:
    rows, skipped_count = [], 0
    for table in read_contents(source).tables:
        layout = find_header_layout(source, table, _has_required_roles) or _find_km_only_layout(source, table)
        for row in iter_records(layout, _parse_columns) if layout else ():
            section, chainage_m, km = row.get_text("section"), row.get_number("chainage"), row.get_number("km")
            if km is not None or (section and chainage_m is not None):
                offset_m = row.get_number("offset") or 0
                rows.append(_Row(row.get_text("name"), section, chainage_m if section else None, offset_m, km))
            elif section or chainage_m is not None or row.get_text("name") or row.get_number("offset") is not None:
                raise row.make_error("a location requires a section and a chainage, or a kilometre post")
            else:
                skipped_count += 1  # a location table has such a row for each fix that is off the map
    if not rows:
        raise source.make_error("The file has no rows with the columns section and chainage_m, or km.")
    if skipped_count:
        source.add_warning(f"Rows skipped because they have no location on the map: {skipped_count:,}.")
    return rows


def _has_required_roles(roles: Collection[str]) -> bool:
    return "km" in roles or ("section" in roles and "chainage" in roles)


def _find_km_only_layout(source: Source, table: Table) -> Layout | None:
    """Return the layout of a table whose only column is `km`, which delimiter detection cannot recognize."""
    rows = [[line] for line in source.head_text.split("\n")]
    for index, row in enumerate(rows):
        if "km" in match_roles(row) and not any(map(str.isdigit, row[0])):
            return Layout(source, replace(table, head=rows), row, index + 1, {"km": 0})
    return None


def _parse_columns(layout: Layout, batch: RowBatch) -> dict[str, FloatArray]:
    columns = {
        role: layout.parse_lengths(batch, role, "km" if role == "km" else "m") for role in ("chainage", "km", "offset")
    }
    for column in columns.values():
        column[layout.find_overflow_rows(batch)] = math.nan
    # `iter_records` requires a first column that is a number in every data row.
    return {"location": np.fmax(columns["chainage"], columns["km"]), **columns}
