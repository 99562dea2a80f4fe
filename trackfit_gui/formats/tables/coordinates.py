"""Transformation of input coordinates to WGS 84 from the coordinate system that the file or the user specifies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.formats.ambiguity import Ambiguous, MissingInformation, Preview
from trackfit_gui.formats.crs import WGS84, Transformation, format_crs_name, parse_crs, select_import_transformation
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import Cells, encode_cells, parse_angles, parse_numbers
from trackfit_gui.formats.tables.headers import parse_unit
from trackfit_gui.formats.tables.layout import PREVIEW_ROW_COUNT, Layout
from trackfit_gui.formats.tables.units import METRES_PER_UNIT
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.model import TrackFitError

# Latitudes, longitudes and the transformation applied, which is None if the input was already WGS 84.
type TransformResult = tuple[FloatArray, FloatArray, Transformation | None]


def is_in_degree_range(lat: FloatArray, lon: FloatArray) -> BoolArray:
    """Return a mask of the points with `lat` within ±90° and `lon` within ±360°."""
    return (np.abs(lat) <= 90) & (np.abs(lon) <= 360)


def _is_mostly_in_degree_range(y: FloatArray, x: FloatArray) -> bool:
    return 2 * is_in_degree_range(y, x).sum() >= np.isfinite(y + x).sum()


def find_first_point(preview: Preview, columns: Sequence[str] | None) -> tuple[float, float]:
    """Return the first valid (y, x) in `preview`, given the column roles `columns`, or NaNs if there is none."""
    columns = columns or ("easting", "northing")

    def concatenate_cells(*roles: str) -> Cells:
        indices = [columns.index(role) for role in roles if role in columns]
        return encode_cells(["".join(row[index] for index in indices if index < len(row)) for row in preview.rows])

    if {"lat", "lon"} <= set(columns):
        y, x = parse_angles(concatenate_cells("lat", "ns"), "NS"), parse_angles(concatenate_cells("lon", "ew"), "EW")
    else:
        y, x = parse_numbers(concatenate_cells("northing")), parse_numbers(concatenate_cells("easting"))
    points = zip(y.tolist(), x.tolist(), strict=True)
    return next((point for point in points if any(point) and np.isfinite(point).all()), (np.nan, np.nan))


def select_axes(layout: Layout) -> Layout:
    """If `layout` has geographic and projected columns, select the latter only if the user's CRS is projected."""
    crs = layout.source.options.crs
    if crs and {"lat", "lon", "easting", "northing"} <= layout.roles.keys() and parse_crs(crs).is_projected:
        return replace(layout, roles={role: column for role, column in layout.roles.items() if role not in layout.axes})
    return layout


def transform_table_coordinates(layout: Layout, y: FloatArray, x: FloatArray) -> TransformResult:
    """Transform the table's `y` and `x` to WGS 84. Raise `Ambiguous` if the axes, unit or CRS are undetermined."""
    source, user_crs = layout.source, layout.source.options.crs
    if layout.table.geometry_columns:
        return to_wgs84(source, y, x, layout.table.crs)
    axis_columns = [layout.roles[role] for role in layout.axes]
    if layout.axes == ("lat", "lon"):
        if not _is_mostly_in_degree_range(y, x):
            problem = "The latitude and longitude are out of range. They may be swapped, or be projected coordinates."
            choices = ("lat", "lon", "easting", "northing", "a role with a unit, such as lat_e7 or lat_semicircles")
            raise layout.make_ambiguity_error(problem, axis_columns, choices)
        # A projected CRS is intended for other files, and does not apply to geographic coordinates.
        if not user_crs or parse_crs(user_crs).is_projected:
            return y, x, None
    elif layout.axes == ("y", "x") and user_crs:
        crs = parse_crs(user_crs)
        if any(axis.abbrev == "X" and axis.direction in ("north", "south") for axis in crs.axis_info):
            problem = f"X is the northing in {format_crs_name(crs)}, but most GIS export the easting as X."
            raise layout.make_ambiguity_error(problem, axis_columns, ("easting", "northing"))
    unit = parse_unit(layout.get_header(layout.axes[0])) or layout.declared_units[0]
    if (
        user_crs
        and unit
        and layout.axes != ("lat", "lon")
        and METRES_PER_UNIT[unit] != METRES_PER_UNIT[layout.grid_unit]
    ):
        crs_label = format_crs_name(parse_crs(user_crs))
        problem = f"The coordinates are in {unit}, which is not the unit of the coordinate system {crs_label}."
        raise _make_crs_error(source, problem, layout.preview)
    return to_wgs84(source, y, x, None, layout.preview)


def to_wgs84(
    source: Source, y: FloatArray, x: FloatArray, declared_crs: str | None, preview: Preview | None = None
) -> TransformResult:
    """Transform `y` and `x` from `declared_crs` or, if that is absent or invalid for them, from the user's CRS.

    Raise `Ambiguous`, with `preview`, if neither coordinate system applies.
    """
    y = np.where((y == 0) & (x == 0), np.nan, y)
    finite_indices = np.flatnonzero(np.isfinite(y + x))
    if not len(finite_indices) or (declared_crs == WGS84 and _is_mostly_in_degree_range(y, x)):
        return y, x, None
    problem = "The file does not specify a coordinate system."
    for crs in filter(None, (declared_crs, source.options.crs)):
        try:
            transformation = select_import_transformation(crs, x=x, y=y, transformation=source.transformation)
        except TrackFitError as error:
            problem = f"{str(error).rstrip('.')}."
        else:
            source.transformations.append(transformation.description)
            source.coordinate_system = transformation.system
            return *transformation.to_wgs84(x=x, y=y, progress=source.progress), transformation
    rows = [[f"{x[index]:.12g}", f"{y[index]:.12g}"] for index in finite_indices[:PREVIEW_ROW_COUNT]]
    raise _make_crs_error(source, problem, preview or Preview(headers=["x", "y"], rows=rows))


def _make_crs_error(source: Source, problem: str, preview: Preview) -> Ambiguous:
    option = "--pins-crs" if source.is_strict else "--crs"
    hint = f"Specify the coordinate system with {option}, such as {option} EPSG:25832 (or EPSG:4326 for GPS degrees)."
    return source.make_ambiguity_error(MissingInformation.CRS, problem, hint, preview)
