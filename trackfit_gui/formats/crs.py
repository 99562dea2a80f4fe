"""Coordinate reference systems. All datum shifts are selected in this module, with PROJ's network access disabled."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
lazy import pyproj

from trackfit_gui.formats.datum_shifts import WGS84, Crs, DatumShift, has_same_datum, list_datum_shifts, load_grid_file
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import CoordinateSystem, Progress, TrackFitError
from trackfit_gui.model.coordinate_system import WGS84_FRAME

UNIT_SYMBOLS = {"metre": "m", "meter": "m", "foot": "ft", "us survey foot": "US ft"}
GRID_FILE_SUFFIXES = (".gsb", ".tif", ".tiff")
# Projections are used outside their area of use: Norway extends one UTM zone 13 degrees beyond its eastern edge.
AREA_MARGIN_LAT_DEG, AREA_MARGIN_LON_DEG = 2.0, 15.0
# PROJ transforms this many points in tens of milliseconds, which bounds the cancellation latency.
BATCH_POINT_COUNT = 50_000
# The median point only has to identify the region, so a subsample is sufficient.
MAX_MEDIAN_SAMPLE_COUNT = 1000

_active_system: ContextVar[CoordinateSystem | None] = ContextVar("active_system", default=None)


@dataclass(frozen=True, eq=False)
class Transformation:
    """A transformation between `crs` and WGS 84. `x` is easting or longitude, regardless of the axis order of `crs`."""

    crs: Crs
    shift: DatumShift
    position: tuple[float, float]  # the latitude and longitude for which `shift` was selected
    grid_hint: str = ""  # names a missing grid file that would be more accurate

    @cached_property
    def system(self) -> CoordinateSystem:
        """The stored form, from which `restore_transformation` rebuilds this transformation."""
        code = self.crs.to_authority(min_confidence=100)
        return CoordinateSystem(
            crs=":".join(code) if code else self.crs.srs,
            transformation=self.shift.code,
            frame=self.shift.frame,
            accuracy_m=self.shift.accuracy_m,
        )

    @cached_property
    def description(self) -> str:
        """The name of `crs`, the datum shift with its accuracy and resulting frame, and `grid_hint`."""
        shift = self.shift
        text = f"{format_crs_name(self.crs)} with {shift.name}"
        if not shift.covers_position:
            text += ", outside its area of use"
        if shift.accuracy_m:
            text += f", {'assumed ' * shift.is_accuracy_assumed}accurate to {shift.accuracy_m:g} m"
        if shift.frame != WGS84_FRAME:
            text += f"; degrees are in {shift.frame}"
        return text + self.grid_hint

    @property
    def unit_m(self) -> float:
        """The length of the unit of a projected `crs`, in metres."""
        return self.crs.axis_info[0].unit_conversion_factor

    @property
    def unit_symbol(self) -> str:
        """The symbol of the unit of a projected `crs`."""
        name = self.crs.axis_info[0].unit_name
        return UNIT_SYMBOLS.get(name.lower(), name)

    def to_wgs84(
        self, *, x: FloatArray, y: FloatArray, progress: Progress | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the latitudes and longitudes of `x` and `y`, in degrees."""
        lon, lat = self._transform_points(x, y, "FORWARD", progress)
        return lat, lon

    def from_wgs84(
        self, *, lat: FloatArray, lon: FloatArray, progress: Progress | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the x and y coordinates of `lat` and `lon`, in the unit of `crs`."""
        x, y = self._transform_points(lon, lat, "INVERSE", progress)
        return x + self._inverse_correction[0], y + self._inverse_correction[1]

    @cached_property
    def _transformer(self) -> pyproj.Transformer:
        """Unlike the members of a `TransformerGroup`, this transformer may be used from any thread."""
        return pyproj.Transformer.from_pipeline(self.shift.pipeline)

    @cached_property
    def _inverse_correction(self) -> FloatArray:
        """The offset that makes `from_wgs84` reproduce the input of `to_wgs84` around `position`.

        A Helmert transformation assumes a height of 0 in both directions, so its round-trip error is millimetres.
        """
        xy = self._transformer.transform(*self.position[::-1], direction="INVERSE")
        round_trip_xy = self._transformer.transform(*self._transformer.transform(*xy), direction="INVERSE")
        return np.subtract(xy, round_trip_xy) if np.isfinite(round_trip_xy).all() else np.zeros(2)

    def _transform_points(
        self, x: FloatArray, y: FloatArray, direction: Literal["FORWARD", "INVERSE"], progress: Progress | None
    ) -> tuple[FloatArray, FloatArray]:
        x, y = np.array(x, float, ndmin=1), np.array(y, float, ndmin=1)
        for start in range(0, len(x), BATCH_POINT_COUNT):
            if progress:
                progress.check_cancelled()
            batch = slice(start, start + BATCH_POINT_COUNT)
            x[batch], y[batch] = self._transformer.transform(x[batch], y[batch], direction=direction)
        return x, y


def parse_crs(text: str) -> Crs:
    """Return the horizontal CRS defined by `text`: a code such as `EPSG:27700` or `27700`, WKT, or a PROJ string.

    Raise `TrackFitError` unless `text` defines a projected or geographic CRS.
    """
    pyproj.network.set_network_enabled(False)
    text = str(text).strip()
    try:
        # PROJ resolves any other text by fuzzy matching on CRS names.
        if not (text.isdigit() or any(character in text for character in ":[=")):
            raise ValueError(text)
        crs = pyproj.CRS.from_user_input(f"EPSG:{text}" if text.isdigit() else text).to_2d()
    except (pyproj.exceptions.ProjError, ValueError) as error:
        raise TrackFitError(
            f"{text[:80]!r} is not a known coordinate system. Specify a code such as EPSG:27700."
        ) from error
    if not (crs.is_projected or crs.is_geographic):
        raise TrackFitError(f"The coordinate system {format_crs_name(crs)} is neither projected nor geographic")
    return crs


def is_in_feet(text: str) -> bool:
    """Return whether the CRS defined by `text` is in feet. An invalid CRS gives False; `parse_crs` reports it."""
    try:
        return "foot" in parse_crs(text).axis_info[0].unit_name.lower()
    except TrackFitError:
        return False


def format_crs_name(crs: Crs) -> str:
    """Return the name of `crs`, followed by its authority code if it has one."""
    code = crs.to_authority(min_confidence=100)
    return f"{crs.name} ({':'.join(code)})" if code else crs.name


def select_export_transformation(
    crs: str, *, lat: FloatArray, lon: FloatArray, transformation: str | None = None
) -> Transformation:
    """Return the transformation for `crs` at the WGS 84 points `lat`, `lon`.

    `transformation` is the EPSG code or name of a datum transformation, or the path of a grid file. The default is the
    most accurate one whose area of use contains the points.
    """
    return _select_transformation(parse_crs(crs), *_find_median_point(lat, lon), transformation)


def restore_transformation(system: CoordinateSystem, *, lat: FloatArray, lon: FloatArray) -> Transformation:
    """Return the transformation that `system` stores, for the WGS 84 points `lat`, `lon`."""
    return select_export_transformation(system.crs, lat=lat, lon=lon, transformation=system.transformation)


def restore_grid(system: CoordinateSystem, lat: float, lon: float) -> Transformation | None:
    """Return the transformation that `system` stores at `lat`, `lon`, or None if its coordinates are degrees."""
    if not parse_crs(system.crs).is_projected:
        return None
    return restore_transformation(system, lat=np.array([lat]), lon=np.array([lon]))


def find_shared_transformation(crs: str, *systems: CoordinateSystem | None) -> str | None:
    """Return the datum transformation of the first of `systems` that has the datum of `crs`, or None."""
    matches = (system for system in systems if system and has_same_datum(parse_crs(crs), parse_crs(system.crs)))
    return next((system.transformation for system in matches), None)


def list_transformations(crs: str, *, lat: float, lon: float) -> list[DatumShift]:
    """Return the candidate datum transformations for `crs` at `lat`, `lon`, in order of preference.

    The default is the first that has no `missing_grids`.
    """
    parsed_crs = parse_crs(crs)
    _check_area_of_use(parsed_crs, lat, lon)
    return list_datum_shifts(parsed_crs, lat, lon)


def is_grid_file(transformation: str) -> bool:
    return Path(transformation).suffix.lower() in GRID_FILE_SUFFIXES


@contextmanager
def use_coordinate_system(system: CoordinateSystem | None) -> Iterator[None]:
    """Within the context, files on the datum of `system` are read with its datum transformation by default."""
    with _active_system.set(system):
        yield


def select_import_transformation(
    crs: str, *, x: FloatArray, y: FloatArray, transformation: str | None = None
) -> Transformation:
    """Like `select_export_transformation`, for the points `x`, `y`, which are coordinates in `crs`."""
    parsed_crs = parse_crs(crs)
    try:
        # This position only identifies the region, so any datum shift is accurate enough.
        transformer = pyproj.Transformer.from_crs(parsed_crs, WGS84, always_xy=True)
        lon, lat = transformer.transform(*_find_median_point(x, y))
    except pyproj.exceptions.ProjError as error:
        raise TrackFitError(
            f"The coordinate system {format_crs_name(parsed_crs)} cannot be converted to WGS 84"
        ) from error
    transformation = transformation or find_shared_transformation(crs, _active_system.get())
    return _select_transformation(parsed_crs, lat, lon, transformation)


def _find_median_point(x: FloatArray, y: FloatArray) -> tuple[float, float]:
    """Return the finite point with the median `x`, as a representative position that is robust to outliers."""
    x, y = np.atleast_1d(x), np.atleast_1d(y)
    indices = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if not len(indices):
        raise TrackFitError("There are no coordinates to convert")
    indices = indices[:: len(indices) // MAX_MEDIAN_SAMPLE_COUNT + 1]
    median_index = indices[np.argsort(x[indices])[len(indices) // 2]]
    return float(x[median_index]), float(y[median_index])


def _select_transformation(crs: Crs, lat: float, lon: float, requested_name: str | None) -> Transformation:
    _check_area_of_use(crs, lat, lon)
    candidates = list_datum_shifts(crs, lat, lon)
    shift: DatumShift | None
    if not requested_name:
        shift = next((candidate for candidate in candidates if not candidate.missing_grids), None)
    elif is_grid_file(str(requested_name)):
        shift = load_grid_file(crs, Path(requested_name), candidates, lat, lon)
    else:
        shift = _find_requested_shift(crs, str(requested_name).strip(), candidates, lat, lon)
    grid_hint = ""
    best_shift = candidates[0] if candidates else None
    if best_shift and best_shift.missing_grids and (not shift or best_shift.accuracy_m < shift.accuracy_m):
        grid_hint = f"; the grid file {' with '.join(best_shift.missing_grids)} would give {best_shift.accuracy_m:g} m"
    if shift is None:
        raise TrackFitError(
            f"Only a ballpark datum shift is available between the coordinate system {format_crs_name(crs)} and WGS 84 "
            f"at this location, and its error can be hundreds of metres{grid_hint}"
        )
    return Transformation(crs, shift, (lat, lon), grid_hint)


def _find_requested_shift(
    crs: Crs, requested_name: str, candidates: list[DatumShift], lat: float, lon: float
) -> DatumShift:
    def find_match(shifts: list[DatumShift]) -> DatumShift | None:
        names = {requested_name.casefold(), f"epsg:{requested_name}"}
        return next((shift for shift in shifts if names & {shift.code.casefold(), shift.name.casefold()}), None)

    shift = find_match(candidates) or find_match(list_datum_shifts(crs, lat, lon, is_local_only=False))
    if shift is None:
        codes = ", ".join(candidate.code for candidate in candidates if candidate.code and not candidate.missing_grids)
        raise TrackFitError(
            f"{requested_name[:80]!r} is not a datum transformation of {format_crs_name(crs)}, nor a grid file "
            f"({', '.join(GRID_FILE_SUFFIXES)}). Candidates at this location: {codes or 'none'}."
        )
    if shift.missing_grids:
        raise TrackFitError(
            f"{shift.name} requires the grid file {' and '.join(shift.missing_grids)}. "
            "Specify the path of that file as the transformation."
        )
    return shift


def _check_area_of_use(crs: Crs, lat: float, lon: float) -> None:
    if not (abs(lat) <= 90 and abs(lon) <= 360):
        raise TrackFitError(f"The coordinates are out of range for the coordinate system {format_crs_name(crs)}")
    # A definition from a .prj file has no area of use, so use that of the matching EPSG entry.
    area = crs.area_of_use or ((code := crs.to_epsg()) and pyproj.CRS.from_epsg(code).area_of_use)
    if not area:
        return
    width_deg = (area.east - area.west) % 360 or 360
    is_lon_in_range = (lon - area.west + AREA_MARGIN_LON_DEG) % 360 <= width_deg + 2 * AREA_MARGIN_LON_DEG
    is_lat_in_range = area.south - AREA_MARGIN_LAT_DEG <= lat <= area.north + AREA_MARGIN_LAT_DEG
    if not (is_lon_in_range and is_lat_in_range):
        raise TrackFitError(
            f"The points are near latitude {lat:.2f}, longitude {lon:.2f}, far outside the area of use of the "
            f"coordinate system {format_crs_name(crs)}"
        )
