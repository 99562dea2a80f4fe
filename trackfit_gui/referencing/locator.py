"""Conversion from latitude and longitude to section, chainage and offset."""

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.spatial_index import BATCH_SIZE
from trackfit_gui.model.errors import TrackFitError
from trackfit_gui.model.locations import DEFAULT_MAX_OFFSET_M, Locations, MatchState
from trackfit_gui.model.network import TrackNetwork
from trackfit_gui.model.progress import Progress
from trackfit_gui.model.survey import FixQuality
from trackfit_gui.referencing.matcher import MapMatcher
from trackfit_gui.referencing.routes import RouteGraph


class Locator:
    """Locates points on the sections of `track_map`, independently or by map matching."""

    def __init__(self, track_map: TrackNetwork, route_graph: RouteGraph, progress: Progress) -> None:
        self._section_names, self._route_graph = tuple(section.name for section in track_map.sections), route_graph
        if not route_graph.section_length_m.any():
            raise TrackFitError("The map has no track: the total length of its sections is 0 m")
        lines = [section.vertices for section in track_map.sections]
        self._matcher = MapMatcher.from_lines(lines, route_graph.connected_ends, progress)
        self.index = self._matcher.index

    def locate_points(
        self, lat: ArrayLike, lon: ArrayLike, max_offset_m: float | None, progress: Progress
    ) -> Locations:
        """Project each of the points `lat`, `lon` onto its nearest track. See `TrackMap.locate`."""
        lat, lon = _validate_points(lat, lon, max_offset_m)
        section_index, (chainage_m, offset_m) = np.full(len(lat), -1), np.full((2, len(lat)), np.nan)
        valid_rows = np.flatnonzero(~np.isnan(lat + lon))
        for start in range(0, len(valid_rows), BATCH_SIZE):
            progress.report_step("Locating", start / len(valid_rows))
            rows = valid_rows[start : start + BATCH_SIZE]
            points = to_ecef(lat=lat[rows], lon=lon[rows])
            projections = self.index.find_nearest(points, max_distance_m=max_offset_m or DEFAULT_MAX_OFFSET_M)
            if (is_past_end := self.index.is_past_open_end(projections)).any():
                projections = projections[~is_past_end]
            rows = rows[projections.point_index]
            section_index[rows], offset_m[rows] = self.index.get_line_index(projections), projections.offset_m
            chainage_m[rows] = np.maximum(self.index.get_chainage(projections), 0)
        state = np.where(section_index < 0, MatchState.OFF_MAP, MatchState.MEASURED)
        return self._build_locations(lat, lon, section_index, chainage_m, offset_m=offset_m, state=state)

    def match_fixes(
        self,
        lat: ArrayLike,
        lon: ArrayLike,
        *,
        time_s: ArrayLike,
        quality: ArrayLike,
        pass_start: IntArray | None = None,
        max_offset_m: float | None,
        progress: Progress,
    ) -> Locations:
        """Match the fixes to a route, one per pass. Pass i has the rows `pass_start[i]` to `pass_start[i + 1]`."""
        lat, lon = _validate_points(lat, lon, max_offset_m, times=time_s, qualities=quality)
        rows = np.flatnonzero(~np.isnan(lat + lon))
        result = self._matcher.match_fixes(
            to_ecef(lat=lat[rows], lon=lon[rows]),
            trip_start=None if pass_start is None else np.searchsorted(rows, pass_start),
            time_s=np.broadcast_to(np.asarray(time_s, float).ravel(), len(lat))[rows],
            is_dead_reckoned=np.broadcast_to(np.ravel(quality) == FixQuality.DEAD_RECKONING, len(lat))[rows],
            max_offset_m=max_offset_m or DEFAULT_MAX_OFFSET_M,
            use_traffic_prior=True,
            progress=progress,
        )
        is_matched = np.abs(result.offset_m) <= (max_offset_m or np.inf)

        def scatter_values(values: np.ndarray, fill_value: float) -> np.ndarray:
            array = np.full(len(lat), fill_value, values.dtype)
            array[rows] = np.where(is_matched, values, fill_value)
            return array

        return self._build_locations(
            lat,
            lon,
            scatter_values(result.edge_index, -1),
            scatter_values(result.chainage_m, np.nan),
            offset_m=scatter_values(result.offset_m, np.nan),
            state=scatter_values(result.state, MatchState.OFF_MAP),
            direction=scatter_values(2 * result.is_forward.astype(np.int8) - 1, 0),
            speed_m_per_s=scatter_values(result.speed_m_per_s, np.nan),
            confidence=scatter_values(result.confidence, np.nan),
        )

    def _build_locations(
        self, lat: FloatArray, lon: FloatArray, section_index: IntArray, chainage_m: FloatArray, **arrays: np.ndarray
    ) -> Locations:
        return Locations(
            lat=lat,
            lon=lon,
            section_index=section_index,
            chainage_m=chainage_m,
            km=self._route_graph.interpolate_km(section_index, chainage_m),
            section_names=self._section_names,
            line_names=(),
            **arrays,
        )


def _validate_points(
    lat: ArrayLike, lon: ArrayLike, max_offset_m: float | None, **values_per_point: ArrayLike
) -> tuple[FloatArray, FloatArray]:
    """Return `lat` and `lon` as flat arrays. Each of `values_per_point` must have their length, or be a scalar."""
    lat, lon = np.asarray(lat, float).ravel(), np.asarray(lon, float).ravel()
    sizes = {name: np.size(values) for name, values in values_per_point.items() if np.size(values) != 1}
    if {len(lon), *sizes.values()} != {len(lat)}:
        sizes_text = "".join(f" and {size} {name}" for name, size in sizes.items())
        raise TrackFitError(f"Array lengths differ: {len(lat)} latitudes for {len(lon)} longitudes{sizes_text}")
    if max_offset_m is not None and not max_offset_m > 0:
        raise TrackFitError(f"The maximum offset from the track must be above 0 m, got {max_offset_m:g}")
    if len(invalid_rows := np.flatnonzero((np.abs(lat) > 90) | np.isinf(lon))):
        i = invalid_rows[0]
        raise TrackFitError(
            f"Point {i + 1}: latitude {lat[i]}, longitude {lon[i]} is not a valid position on the Earth"
        )
    return lat, lon
