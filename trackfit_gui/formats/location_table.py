"""CSV output of locations on a map, for the fixes of a survey or the points of a setting-out table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from trackfit_gui.formats.atomic import reject_input_overwrite, replace_atomically
from trackfit_gui.formats.crs import Transformation
from trackfit_gui.formats.name_escaping import to_cell
from trackfit_gui.formats.output_detection import reject_user_data_overwrite
from trackfit_gui.formats.setting_out_table import SettingOutTable
from trackfit_gui.formats.source import PathLike
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Locations, Progress, Survey, TrackFitError, mask_undated_times
from trackfit_gui.model.locations import MatchState

LOCATION_COLUMNS = "lat,lon,section,chainage_m,offset_m,km"
MOTION_COLUMNS = "state,direction,speed_m_per_s,confidence"
LINE_COLUMNS, GRID_COLUMNS = ",line,track,line_km", ",easting,northing"
# Formatting this many rows takes about 10 ms, which bounds the cancellation latency.
BATCH_ROW_COUNT = 5000


def check_target(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise `TrackFitError` if `path` has no .csv suffix, is one of `inputs`, or contains user data."""
    if Path(path).suffix.lower() != ".csv":
        raise TrackFitError(f"Locations are written as CSV, so the output path {path} must end in .csv")
    reject_input_overwrite([Path(path)], map(Path, inputs))
    reject_user_data_overwrite(Path(path))


def write_fix_locations(
    survey: Survey,
    pass_locations: Sequence[Locations],
    path: PathLike,
    *,
    grid: Transformation | None = None,
    inputs: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> None:
    """Write one row per fix of `survey` to `path`. The source files of `survey` and `inputs` are never overwritten.

    With `grid`, each row ends with the easting and the northing.
    """

    def generate_batches() -> Iterator[list[str]]:
        for survey_pass, locations in zip(survey.passes, pass_locations, strict=True):
            name = to_cell(survey_pass.name)
            for batch, rows in _format_locations(locations):
                cells = zip(
                    _format_times(mask_undated_times(survey_pass.time_s[batch])),
                    rows,
                    _format_motion(locations[batch]),
                    _format_optional_cells(locations[batch], grid),
                    strict=True,
                )
                yield [
                    f"{name},{number},{time},{row},{motion}{optional_cells}"
                    for number, (time, row, motion, optional_cells) in enumerate(cells, batch.start + 1)
                ]

    inputs = chain(inputs, {survey_pass.source for survey_pass in survey.passes if survey_pass.source})
    header = f"pass,fix,time,{LOCATION_COLUMNS},{MOTION_COLUMNS}{_format_optional_header(pass_locations[:1], grid)}"
    _write_table(path, header, generate_batches(), survey.fixes, inputs, progress)


def write_setting_out_table(
    table: SettingOutTable,
    path: PathLike,
    *,
    grid: Transformation | None = None,
    inputs: Iterable[PathLike] = (),
    progress: Progress | None = None,
) -> None:
    """Write one row per point of `table` to `path`, also in `grid`. The files in `inputs` are never overwritten."""
    batches = (
        [
            f"{to_cell(name)},{row}{optional_cells}"
            for name, row, optional_cells in zip(
                table.names[batch], rows, _format_optional_cells(table.locations[batch], grid), strict=True
            )
        ]
        for batch, rows in _format_locations(table.locations)
    )
    header = f"name,{LOCATION_COLUMNS}{_format_optional_header([table.locations], grid)}"
    _write_table(path, header, batches, len(table.names), inputs, progress)


def _write_table(
    path: PathLike,
    header: str,
    batches: Iterable[list[str]],
    row_count: int,
    inputs: Iterable[PathLike],
    progress: Progress | None,
) -> None:
    progress = progress or Progress()
    input_paths = list(map(Path, inputs))
    check_target(path, input_paths)
    written_count = 0
    with (
        replace_atomically(Path(path), input_paths) as temp_path,
        temp_path.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        file.write(f"{header}\n")
        for rows in batches:
            progress.report_step("Writing", written_count / row_count)
            file.write("\n".join(rows) + "\n")
            written_count += len(rows)


def _format_locations(locations: Locations) -> Iterator[tuple[slice, list[str]]]:
    """Yield the slice of each batch of `locations`, and its CSV rows with the columns `LOCATION_COLUMNS`."""
    names = {index: to_cell(locations.section_names[index]) for index in np.unique(locations.section_index).tolist()}
    columns = (
        locations.lat,
        locations.lon,
        locations.section_index,
        locations.chainage_m,
        locations.offset_m,
        locations.km,
    )

    def format_row(lat: float, lon: float, section_index: int, chainage_m: float, offset_m: float, km: float) -> str:
        if section_index < 0:
            return f"{lat:.9f},{lon:.9f},,,,"
        km_cell = "" if math.isnan(km) else f"{km:z.6f}"
        return f"{lat:.9f},{lon:.9f},{names[section_index]},{chainage_m:z.3f},{offset_m:z.3f},{km_cell}"

    for start in range(0, len(locations), BATCH_ROW_COUNT):
        batch = slice(start, start + BATCH_ROW_COUNT)
        yield batch, list(map(format_row, *(column[batch].tolist() for column in columns), strict=True))


def _format_optional_header(batches: Sequence[Locations], grid: Transformation | None) -> str:
    return LINE_COLUMNS * any(locations.line_names for locations in batches) + GRID_COLUMNS * bool(grid)


def _format_optional_cells(locations: Locations, grid: Transformation | None) -> list[str]:
    """Return the cells of `_format_optional_header` for each of `locations`."""
    grid_cells = _format_grid_cells(locations, grid)
    if not locations.line_names:
        return grid_cells
    names = {index: locations.line_names[index] for index in np.unique(locations.section_index).tolist()}
    prefixes = {index: f",{to_cell(line)},{to_cell(track)}" for index, (line, track) in names.items()}
    return [
        f",,,{cells}" if math.isnan(km) else f"{prefixes[index]},{km:z.6f}{cells}"
        for index, km, cells in zip(
            locations.section_index.tolist(), locations.line_km.tolist(), grid_cells, strict=True
        )
    ]


def _format_grid_cells(locations: Locations, grid: Transformation | None) -> list[str]:
    """Return the cells of `GRID_COLUMNS` for each of `locations`, or empty strings if `grid` is None."""
    if not grid:
        return [""] * len(locations)
    x, y = grid.from_wgs84(lat=locations.lat, lon=locations.lon)
    points = zip(x.tolist(), y.tolist(), strict=True)
    return [f",{easting:.3f},{northing:.3f}" if math.isfinite(easting) else ",," for easting, northing in points]


def _format_motion(locations: Locations) -> list[str]:
    """Return the cells of `MOTION_COLUMNS` for each of `locations`. An unknown value is an empty cell."""
    labels = [state.name.lower() if state else "" for state in MatchState]
    columns = locations.state, locations.direction, locations.speed_m_per_s, locations.confidence
    return [
        f"{labels[state]},{direction or ''},{speed_m_per_s:.2f},{confidence:.3f}".replace("nan", "")
        for state, direction, speed_m_per_s, confidence in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _format_times(time_s: FloatArray) -> list[str]:
    """Return the Unix times `time_s` as ISO 8601 timestamps, with an empty string for NaN."""
    timestamps = np.datetime_as_string(np.round(time_s * 1000).astype("datetime64[ms]"), timezone="UTC")
    return np.where(np.isnan(time_s), "", timestamps).tolist()
