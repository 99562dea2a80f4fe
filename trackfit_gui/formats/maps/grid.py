"""The projected coordinate system in which eastings and northings are exported."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from trackfit_gui.formats.crs import (
    WGS84,
    Transformation,
    find_shared_transformation,
    format_crs_name,
    parse_crs,
    restore_grid,
    select_export_transformation,
)
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.ellipsoid import get_geod
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Pin, TrackFitError
from trackfit_gui.track_map import TrackMap

# Survey grids have a smaller scale error, even UTM zone 33 across Norway. Web Mercator exceeds it everywhere.
MAX_SCALE_ERROR = 0.005


class UnsuitableGridError(TrackFitError):
    """The coordinate system would mirror or distort the map."""


@dataclass(frozen=True)
class Grid:
    """A projection with right-handed axes. Its methods return metres, which a writer divides by `unit_m`."""

    transformation: Transformation
    description: str

    @classmethod
    def from_crs(cls, crs: str, track_map: TrackMap, transformation: str | None = None) -> Self:
        """Return the grid of `crs` at the location of `track_map`. Raise `UnsuitableGridError` if it is left-handed.

        `transformation` defaults to the datum transformation that the map already uses for the datum of `crs`.
        """
        lat, lon = _get_section_endpoints(track_map)
        selected_transformation = select_export_transformation(
            crs,
            lat=lat,
            lon=lon,
            transformation=transformation
            or find_shared_transformation(crs, track_map.input_system, track_map.coordinate_system),
        )
        # A grid file is identified by its name, because it can be in another directory on another computer.
        input_code = find_shared_transformation(crs, track_map.input_system)
        if input_code and Path(input_code).name != Path(selected_transformation.shift.code).name:
            raise TrackFitError(
                f"The map's inputs were converted with {input_code}, so an export with {transformation} would not "
                "reproduce their coordinates. Fit the map again with that transformation."
            )
        grid = cls(selected_transformation, selected_transformation.description)
        if np.linalg.det(grid._compute_jacobians(lat[:1], lon[:1])[0]) < 0:
            raise UnsuitableGridError(
                f"The axes of the coordinate system {format_crs_name(selected_transformation.crs)} would mirror "
                "the map. Choose its east-north version."
            )
        return grid

    @classmethod
    def create_local(cls, track_map: TrackMap) -> Self:
        """Return a transverse Mercator grid centred on `track_map`, as the default for formats that require a grid."""
        lat, lon = _get_section_endpoints(track_map)
        centre = Plane.from_points(lat=lat, lon=lon)
        definition = f"+proj=tmerc +lat_0={centre.lat:.2f} +lon_0={centre.lon:.2f} +datum=WGS84 +units=m"
        transformation = select_export_transformation(definition, lat=lat, lon=lon)
        return cls(transformation, f"a local grid (not a national grid): {definition}")

    @property
    def unit_m(self) -> float:
        """The length of the grid's unit in metres."""
        return self.transformation.unit_m

    def check_distortion(self, track_map: TrackMap) -> None:
        """Raise `UnsuitableGridError` if the scale error in any direction exceeds `MAX_SCALE_ERROR` on `track_map`."""
        scale_factors = self.compute_scale_factors(*_get_section_endpoints(track_map))
        extreme_factor = scale_factors.flat[np.abs(scale_factors - 1).argmax()]
        if abs(extreme_factor - 1) > MAX_SCALE_ERROR:
            raise UnsuitableGridError(
                f"The coordinate system {format_crs_name(self.transformation.crs)} distorts the map: its scale factor "
                f"is {extreme_factor:.4f} here, so a radius of 1,000 m would become {1000 * extreme_factor:,.0f} m. "
                f"CAD formats allow a scale error of {MAX_SCALE_ERROR:.1%}. Choose a national grid or a UTM zone."
            )

    def compute_scale_factors(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        """Return the largest and the smallest scale factor at each point."""
        return np.linalg.svdvals(self._compute_jacobians(lat, lon))

    def _compute_jacobians(self, lat: FloatArray, lon: FloatArray) -> FloatArray:
        """Return one 2-by-2 matrix per point, whose rows are the grid vectors of one metre east and one metre north."""
        rows = []
        for azimuth_deg in (90.0, 0.0):
            end_lon, end_lat, _ = get_geod().fwd(lon, lat, np.full_like(lat, azimuth_deg), np.ones_like(lat))
            rows.append(self.to_xy(lat=end_lat, lon=end_lon) - self.to_xy(lat=lat, lon=lon))
        return np.stack(rows, axis=1)

    def to_xy(self, *, lat: FloatArray, lon: FloatArray) -> FloatArray:
        """Return (easting, northing) rows for `lat` and `lon`. Raise `TrackFitError` if a point has no projection."""
        xy = np.column_stack(self.transformation.from_wgs84(lat=lat, lon=lon))
        if not np.isfinite(xy).all():
            raise TrackFitError(
                f"Part of the map is outside the coordinate system {format_crs_name(self.transformation.crs)}"
            )
        return xy * self.unit_m

    def project_pins(self, pins: Sequence[Pin]) -> FloatArray:
        """Return one (easting, northing) row for each of `pins`."""
        return self.to_xy(lat=np.array([pin.lat for pin in pins]), lon=np.array([pin.lon for pin in pins]))


def select_grid(track_map: TrackMap, crs: str | None, transformation: str | None, *, is_cad: bool) -> Grid | None:
    """Return the grid for an export of `track_map`, or None for latitudes and longitudes.

    `crs` defaults to the coordinate system that the user selected for the project. A CAD format (`is_cad`) requires a
    grid with little distortion. It also defaults to the grid of the inputs, and then to a local grid.
    """

    def create_grid(grid_crs: str) -> Grid | None:
        if not parse_crs(grid_crs).is_projected:
            return None
        grid = Grid.from_crs(grid_crs, track_map, transformation)
        if is_cad:
            grid.check_distortion(track_map)
        return grid

    if crs:
        return create_grid(crs)
    grid = None
    if default_system := track_map.coordinate_system if is_cad else track_map.provenance.project_system:
        with suppress(UnsuitableGridError):
            grid = create_grid(default_system.crs)
    elif transformation:
        raise TrackFitError(f"The datum transformation {transformation} requires a coordinate system")
    return grid or (Grid.create_local(track_map) if is_cad else None)


def find_table_grid(track_map: TrackMap) -> Transformation | None:
    """Return the grid in which tables list positions on `track_map`, or None if there is no usable one."""
    with suppress(TrackFitError):
        if (system := track_map.coordinate_system) and track_map.sections:
            line = track_map.sections[0].vertices
            return restore_grid(system, float(line.lat[0]), float(line.lon[0]))
    return None


def check_grid_crs(crs: str, *, allow_wgs84: bool) -> None:
    """Raise `TrackFitError` unless `crs` is a projected coordinate system or, with `allow_wgs84`, WGS 84."""
    parsed_crs = parse_crs(crs)
    if not (parsed_crs.is_projected or (allow_wgs84 and parsed_crs.equals(WGS84, ignore_axis_order=True))):
        raise TrackFitError(
            f"The coordinate system {format_crs_name(parsed_crs)} has no eastings and northings. "
            f"Specify a projected coordinate system{f', or {WGS84} for latitude and longitude' * allow_wgs84}."
        )


def _get_section_endpoints(track_map: TrackMap) -> tuple[FloatArray, FloatArray]:
    """Return the latitudes and longitudes of the first and last vertex of each section."""
    lines = [section.vertices for section in track_map.sections]
    return np.concatenate([line.lat[[0, -1]] for line in lines]), np.concatenate([line.lon[[0, -1]] for line in lines])
