"""The setting-out table: the geometry of the track at regular stations, and its offsets from a design."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trackfit_gui.formats.atomic import replace_atomically
from trackfit_gui.formats.designs.comparison import match_datum
from trackfit_gui.formats.maps import check_map
from trackfit_gui.formats.maps.alignment import GridAlignment, iterate_alignments
from trackfit_gui.formats.maps.grid import check_grid_crs, select_grid
from trackfit_gui.formats.maps.metadata import format_note, format_notes
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.name_escaping import to_cell
from trackfit_gui.formats.output_detection import reject_user_data_overwrite
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray
from trackfit_gui.geometry.gradient_chain import GradientChain
from trackfit_gui.model import Progress, TrackFitError
from trackfit_gui.model.design import DesignAlignment
from trackfit_gui.referencing.design_comparison import MAX_SLEW_M, DesignComparator, DesignOffsets
from trackfit_gui.track_map import TrackMap

DEFAULT_INTERVAL_M, DEFAULT_CHORD_M = 10.0, 20.0
MAX_ROW_COUNT = 1_000_000  # about the limit of a spreadsheet
DECIMAL_COUNTS = {"km": 6, "bearing_deg": 6, "versine_mm": 1, "design_versine_mm": 1, "cant_mm": 1}
DEFAULT_DECIMAL_COUNT = 4
DESIGN_COLUMNS = ("design_easting", "design_northing", "design_height_m", "design_radius_m", "design_versine_mm")

type Columns = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True, eq=False)
class SettingOut:
    """A setting-out table. An unknown number is NaN."""

    columns: Columns
    grid: str  # the description of the coordinate system
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    sources: tuple[str, ...]  # the input paths, which `write_csv` does not overwrite

    def __len__(self) -> int:
        return len(self.columns["km"])

    def write_csv(self, path: str | Path) -> None:
        """Write the table atomically to `path`."""
        path = Path(path)
        if path.suffix.lower() != ".csv":
            raise TrackFitError(f"Cannot write {path}: the name of a setting-out table ends in .csv")
        reject_user_data_overwrite(path)
        rows = zip(*map(_format_column, self.columns, self.columns.values(), strict=True), strict=True)
        lines = [*(f"# {note}" for note in self.notes), ",".join(self.columns), *map(",".join, rows), ""]
        with replace_atomically(path, self.sources) as temp_path:
            temp_path.write_text("\n".join(lines), "utf-8-sig", newline="\r\n")


def compute_setting_out(
    track_map: TrackMap,
    *,
    design: Sequence[DesignAlignment] = (),
    interval_m: float = DEFAULT_INTERVAL_M,
    chord_m: float = DEFAULT_CHORD_M,
    crs: str | None = None,
    allow_incomplete: bool = False,
    progress: Progress | None = None,
) -> SettingOut:
    """Return a row at each multiple of `interval_m` in the stations of each section, and at its ends and equations.

    Versines are measured on a chord of `chord_m`. `crs` and `allow_incomplete` are as for `write_map`.
    """
    for name, value in (("interval", interval_m), ("chord", chord_m)):
        if not 0 < value < math.inf:
            raise TrackFitError(f"The {name} must be a finite distance above 0 m, not {value:g}")
    check_map(track_map, "The setting-out table", allow_incomplete=allow_incomplete)
    if sum(section.vertices.length_m for section in track_map.sections) > MAX_ROW_COUNT * interval_m:
        raise TrackFitError(f"An interval of {interval_m:g} m exceeds the limit of {MAX_ROW_COUNT:,} rows")
    if crs:
        check_grid_crs(crs, allow_wgs84=False)
    grid, design = select_grid(track_map, crs, None, is_cad=True), match_datum(design, track_map)
    assert grid
    options = ExportOptions(grid=grid, progress=progress or Progress())
    comparator = DesignComparator(design, track_map.height_datum, options.progress) if design else None
    blocks, warnings = [], list[str]()
    for alignment in iterate_alignments(track_map, options):
        stationing = alignment.stationing
        distance_m = np.union1d(stationing.find_multiples(interval_m), [*stationing.start_m, alignment.length_m])
        blocks.append(_tabulate_track(alignment, distance_m, chord_m))
        if comparator:
            offsets = comparator.compute_offsets(alignment.section, blocks[-1]["chainage_m"])
            blocks[-1] |= _tabulate_design(alignment, design, offsets, chord_m)
            warnings += offsets.warnings
    columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    if design and np.isnan(columns["slew_m"]).all():
        raise TrackFitError(f"The design is nowhere within {MAX_SLEW_M:g} m of the track. Check its coordinate system.")
    notes = [*format_notes(track_map, grid), format_note("versine chord", f"{chord_m:g} m")]
    notes += dict.fromkeys(
        format_note("design", Path(design_alignment.source).name, design_alignment.system.crs)
        for design_alignment in design
    )
    return SettingOut(
        columns=columns,
        grid=grid.description,
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(notes),
        sources=(*track_map.sources, *{design_alignment.source for design_alignment in design}),
    )


def _tabulate_track(alignment: GridAlignment, distance_m: FloatArray, chord_m: float) -> Columns:
    horizontal, line, row_count = alignment.horizontal, alignment.section.fitted_line, len(distance_m)
    point, heading_rad, curvature_per_m = horizontal.evaluate_points(distance_m)
    chord_start, chord_end = (
        horizontal.evaluate_points(_mask_outside(distance_m + side * chord_m, alignment.length_m))[0]
        for side in (-0.5, 0.5)
    )
    chainage_m = alignment.to_chainages(distance_m)
    return {
        "section": np.full(row_count, alignment.section.name, object),
        "chainage_m": chainage_m,
        "km": alignment.stationing.to_stations(distance_m) / 1000,
        "easting": point.real / alignment.grid.unit_m,
        "northing": point.imag / alignment.grid.unit_m,
        "height_m": GradientChain.from_intersections(alignment.profiles).compute_heights(distance_m),
        "bearing_deg": (90 - np.degrees(heading_rad)) % 360,
        "radius_m": _to_radii(-curvature_per_m),
        "versine_mm": _compute_versines_mm(chord_start, point, chord_end),
        "cant_mm": np.interp(distance_m, *alignment.cant.T) if len(alignment.cant) else np.full(row_count, np.nan),
        "sigma_m": np.interp(chainage_m, line.chainage_m, line.sigma_m),
    }


def _tabulate_design(
    alignment: GridAlignment, designs: Sequence[DesignAlignment], offsets: DesignOffsets, chord_m: float
) -> Columns:
    values = np.full((len(DESIGN_COLUMNS), len(offsets.slew_m)), np.nan)
    for index in np.unique(offsets.design_index[offsets.design_index >= 0]):
        design, rows = designs[index], offsets.design_index == index
        line, chainage_m, direction = design.line, offsets.design_chainage_m[rows], offsets.direction[rows]
        chord_chainage_m = chainage_m + np.outer([-0.5, 0, 0.5], direction * chord_m)
        lat, lon, _ = line.interpolate_positions(chord_chainage_m.clip(0, line.length_m).ravel())
        chord_start, point, chord_end = (alignment.grid.to_xy(lat=lat, lon=lon) @ np.array([1, 1j])).reshape(3, -1)
        has_chord = np.isfinite(_mask_outside(chord_chainage_m[::2], line.length_m)).all(axis=0)
        curvature_per_m = np.interp(
            chainage_m, (line.chainage_m[:-1] + line.chainage_m[1:]) / 2, design.curvature_per_m
        )
        values[:, rows] = (
            point.real / alignment.grid.unit_m,
            point.imag / alignment.grid.unit_m,
            np.interp(chainage_m, line.chainage_m, line.height_m),
            _to_radii(direction * curvature_per_m),
            np.where(has_chord, _compute_versines_mm(chord_start, point, chord_end), np.nan),
        )
    names = np.array([*(design.name for design in designs), ""], object)[offsets.design_index]
    design_columns = dict(zip(DESIGN_COLUMNS, values, strict=True))
    return {"slew_m": offsets.slew_m, "lift_m": offsets.lift_m, "design": names, **design_columns}


def _mask_outside(distance_m: FloatArray, length_m: float) -> FloatArray:
    return np.where((distance_m >= 0) & (distance_m <= length_m), distance_m, np.nan)


def _to_radii(curvature_per_m: FloatArray) -> FloatArray:
    return 1 / np.where(curvature_per_m == 0, np.nan, curvature_per_m)


def _compute_versines_mm(chord_start: ComplexArray, point: ComplexArray, chord_end: ComplexArray) -> FloatArray:
    """Return the distance of `point` from the chord `chord_start` to `chord_end`, positive in a right-hand curve."""
    return 1000 * ((point - chord_start) * np.exp(-1j * np.angle(chord_end - chord_start))).imag


def _format_column(name: str, values: np.ndarray) -> list[str]:
    if values.dtype == object:
        cells = {text: to_cell(text) for text in set(values)}
        return [cells[text] for text in values]
    format_spec = f"z.{DECIMAL_COUNTS.get(name, DEFAULT_DECIMAL_COUNT)}f"
    return ["" if math.isnan(value) else format(value, format_spec) for value in values.tolist()]
