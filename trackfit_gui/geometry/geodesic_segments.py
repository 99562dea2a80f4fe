"""Geodesic polylines subdivided into short segments, each with a local frame in ECEF coordinates.

The along-track and cross-track coordinates of a point are then two dot products, with sub-millimetre error anywhere on
the Earth.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from trackfit_gui.geometry import ellipsoid, sphere
from trackfit_gui.geometry.arrays import FloatArray, IntArray, expand_counts
from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.ellipsoid import ECCENTRICITY_SQUARED, MEAN_RADIUS_M, MIN_SEGMENT_LENGTH_M

# Short enough for tight bounding boxes, and long enough to keep their number small.
MAX_SEGMENT_LENGTH_M = 100.0
# Input segments per cancellation check.
BATCH_SIZE = 10_000
# The row indices of a segment's frame: its origin and its three unit axes.
MIDPOINT, FORWARD, RIGHT, UP = range(4)


@dataclass(frozen=True, kw_only=True, eq=False)
class GeodesicSegments:
    """The segments of several lines, sorted by line and then by chainage."""

    line_index: IntArray
    chainage_m: FloatArray  # of the midpoint
    half_length_m: FloatArray
    frames: FloatArray  # [segment, MIDPOINT / FORWARD / RIGHT / UP, x / y / z]

    @classmethod
    def from_lines(cls, lines: Sequence[tuple[FloatArray, FloatArray]], check_cancelled: Callable[[], None]) -> Self:
        """Subdivide `lines`, each a pair of latitude and longitude arrays. A line of zero length has no segments."""
        all_lat, all_lon = (np.concatenate(arrays) for arrays in zip(*lines, strict=True))
        all_line_indices = np.repeat(np.arange(len(lines)), [len(lat) for lat, _ in lines])
        batches = []
        for start in range(0, len(all_lat) - 1, BATCH_SIZE):
            check_cancelled()
            rows = slice(start, start + BATCH_SIZE + 1)
            lat, lon, line_index = all_lat[rows], all_lon[rows], all_line_indices[rows]
            azimuth_deg, _, length_m = ellipsoid.measure_segments(lat=lat, lon=lon)
            is_valid = (line_index[:-1] == line_index[1:]) & (length_m >= MIN_SEGMENT_LENGTH_M)
            counts = is_valid * np.ceil(length_m / MAX_SEGMENT_LENGTH_M).astype(int)
            i, subdivision_index = expand_counts(counts)
            half_length_m = length_m[i] / counts[i] / 2
            midpoint_distance_m = (2 * subdivision_index + 1) * half_length_m
            lon, lat, back_azimuth_deg = ellipsoid.get_geod().fwd(lon[i], lat[i], azimuth_deg[i], midpoint_distance_m)
            batches.append((line_index[i], half_length_m, _build_frames(lat, lon, back_azimuth_deg + 180)))
        return cls._from_frames(*map(np.concatenate, zip(*batches, strict=True)))

    @classmethod
    def from_ecef(cls, polylines: Sequence[FloatArray]) -> Self:
        """Use the chords of `polylines`, whose ECEF vertices are at most about `MAX_SEGMENT_LENGTH_M` apart."""
        points = np.concatenate(polylines)
        line_index = np.repeat(np.arange(len(polylines)), [len(polyline) for polyline in polylines])
        chords = np.diff(points, axis=0)
        length_m = sphere.compute_norm(chords)[:, 0]
        i = np.flatnonzero((line_index[:-1] == line_index[1:]) & (length_m >= MIN_SEGMENT_LENGTH_M))
        midpoints, forward = points[i] + chords[i] / 2, chords[i] / length_m[i, None]
        up = sphere.normalize_vectors(midpoints / [1, 1, 1 - ECCENTRICITY_SQUARED])
        frames = np.stack([midpoints, forward, np.cross(forward, up), up], axis=1)
        return cls._from_frames(line_index[i], length_m[i] / 2, frames)

    @classmethod
    def _from_frames(cls, line_index: IntArray, half_length_m: FloatArray, frames: FloatArray) -> Self:
        start_m = compute_chainage(2 * half_length_m)[:-1]
        chainage_m = start_m - start_m[np.searchsorted(line_index, line_index)] + half_length_m
        return cls(line_index=line_index, chainage_m=chainage_m, half_length_m=half_length_m, frames=frames)

    def __len__(self) -> int:
        return len(self.line_index)

    @cached_property
    def line_start(self) -> IntArray:
        """Line i has the segments from element i to element i + 1."""
        return np.cumulative_sum(np.bincount(self.line_index), include_initial=True)

    @cached_property
    def _cumulative_length_m(self) -> FloatArray:
        return compute_chainage(2 * self.half_length_m)

    def find_segments(self, line_index: int | IntArray, chainage_m: FloatArray) -> IntArray:
        """Return the index of the segment at each `line_index` and `chainage_m`."""
        start, stop = self.line_start[line_index], self.line_start[line_index + 1]
        index = np.searchsorted(self._cumulative_length_m, self._cumulative_length_m[start] + chainage_m) - 1
        return np.clip(index, start, stop - 1)

    def interpolate_points(self, segment_index: IntArray, along_m: FloatArray) -> FloatArray:
        """Return the ECEF points at signed distances `along_m` from the midpoints of the segments `segment_index`."""
        frames, along_m = self.frames[segment_index], along_m[:, None]
        return frames[:, MIDPOINT] + along_m * frames[:, FORWARD] - along_m**2 / (2 * MEAN_RADIUS_M) * frames[:, UP]


def _build_frames(lat: FloatArray, lon: FloatArray, azimuth_deg: FloatArray) -> FloatArray:
    up, lon_rad, azimuth_rad = sphere.from_lat_lon(lat=lat, lon=lon), np.radians(lon), np.radians(azimuth_deg)[:, None]
    east = np.column_stack([-np.sin(lon_rad), np.cos(lon_rad), np.zeros(len(lon_rad))])
    forward = np.sin(azimuth_rad) * east + np.cos(azimuth_rad) * np.cross(up, east)
    return np.stack([to_ecef(lat=lat, lon=lon), forward, np.cross(forward, up), up], axis=1)
