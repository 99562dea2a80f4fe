"""Densification of geodesic segments for GIS and CAD software, which joins vertices by straight lines."""

from itertools import pairwise

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.model.line import Line

MAX_DEVIATION_M = 0.009  # between the geodesic and the straight line: 1 cm minus a margin for rounding
# A line that is straight in geographic coordinates has a geodesic curvature of at most 1.09 tan(latitude) / R.
CURVATURE_FACTOR_PER_M = 1.1 / 6_335_000
MAX_LAT_DEG_PER_M = 1 / 110_000
# Per segment and iteration, so that a segment near a pole is finely subdivided only where its curvature is high.
MAX_SUBDIVISION_COUNT = 16


def densify_line(line: Line) -> Line:
    """Return `line` with vertices inserted on its geodesics, and with longitudes in [-180, 180].

    Straight segments between the returned vertices, in geographic or grid coordinates, are within `MAX_DEVIATION_M`
    of the geodesics.
    """
    chainage_m, lat, lon = line.chainage_m, line.lat, line.lon
    while True:
        length_m = np.diff(chainage_m)
        max_lat_deg = np.maximum(np.abs(lat[:-1]), np.abs(lat[1:])) + length_m / 2 * MAX_LAT_DEG_PER_M
        # The curvature at latitude 45° is an upper bound for any projection within its area of use.
        curvature_per_m = CURVATURE_FACTOR_PER_M * np.tan(np.radians(np.clip(max_lat_deg, 45, 90)))
        max_length_m = np.maximum(np.sqrt(8 * MAX_DEVIATION_M / curvature_per_m), MAX_DEVIATION_M)
        subdivision_counts = np.clip(np.ceil(length_m / max_length_m), 1, MAX_SUBDIVISION_COUNT).astype(int)
        if subdivision_counts.max() == 1:
            break
        existing_indices = np.concatenate([[0], np.cumsum(subdivision_counts)])
        chainage_m = np.interp(np.arange(existing_indices[-1] + 1), existing_indices, chainage_m)
        is_inserted = np.ones(len(chainage_m), bool)
        is_inserted[existing_indices] = False
        lat, lon = (np.repeat(values, [*subdivision_counts, 1]) for values in (lat, lon))
        lat[is_inserted], lon[is_inserted], _ = line.interpolate_positions(chainage_m[is_inserted])
    if len(lat) == len(line) and np.abs(lon).max() <= 180:
        return line
    height_m = np.interp(chainage_m, line.chainage_m, line.height_m)
    return Line(lat=lat, lon=wrap_degrees(lon), height_m=height_m)


def to_geographic_parts(line: Line) -> list[FloatArray]:
    """Return the densified `line` as arrays of (longitude, latitude, height) rows, split at the antimeridian."""
    line = densify_line(line)
    coordinates = np.column_stack([line.lon, line.lat, line.height_m])
    split_indices = np.flatnonzero(np.abs(np.diff(line.lon)) > 180) + 1
    if not len(split_indices):
        return [coordinates]
    parts = np.split(coordinates, split_indices)
    for index, next_index in pairwise(range(len(parts))):
        start_point, end_point = parts[index][-1], parts[next_index][0]
        lon_shift = np.array([np.copysign(360, start_point[0]), 0, 0])
        delta = end_point + lon_shift - start_point
        crossing_point = start_point + delta * ((lon_shift[0] / 2 - start_point[0]) / delta[0] if delta[0] else 0)
        parts[index] = np.vstack([parts[index], crossing_point])
        parts[next_index] = np.vstack([crossing_point - lon_shift, parts[next_index]])
    return [part for part in parts if np.ptp(part[:, :2], axis=0).any()] or [coordinates]
