"""The error of an existing network as a smooth vector field, estimated by kriging from observations of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.ecef import from_ecef, to_ecef
from trackfit_gui.geometry.polyline import subdivide_intervals
from trackfit_gui.model import Line

# The length scale of the Matérn 3/2 correlation of the error, and the fraction of the error that is local.
ERROR_LENGTH_M, LOCAL_ERROR_FRACTION = 200.0, 0.15
# Beyond this distance the correlation is below 1%.
MAX_CORRELATED_DISTANCE_M = 7 * ERROR_LENGTH_M
# The field is evaluated at this spacing along a line, from this many of the nearest observations.
KNOT_SPACING_M, NEIGHBOUR_COUNT = 50.0, 16


class FieldObservations(NamedTuple):
    """The components `value_m` of the displacement at the ECEF `points`, along the unit vectors `directions`."""

    points: FloatArray
    directions: FloatArray
    value_m: FloatArray
    sigma_m: FloatArray

    @classmethod
    def from_parts(cls, parts: Sequence[FieldObservations]) -> Self:
        empty = np.empty((0, 3)), np.empty((0, 3)), np.empty(0), np.empty(0)
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))


def compute_correlation(distance_m: FloatArray) -> FloatArray:
    ratio = np.minimum(distance_m, 10 * MAX_CORRELATED_DISTANCE_M) / ERROR_LENGTH_M
    return (1 + ratio) * np.exp(-ratio)


def sample_line(line: Line, chainage_m: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the ECEF points of `line` at `chainage_m`, and the unit vectors to its right there."""
    points, right_points = (
        to_ecef(lat=lat, lon=lon)
        for lat, lon, _ in (line.interpolate_positions(chainage_m, side_m) for side_m in (0, 1))
    )
    return points, right_points - points


class DisplacementField:
    """The displacement from a network to the true track, given `observations`."""

    def __init__(self, observations: FieldObservations) -> None:
        self._observations, self._tree = observations, KDTree(observations.points)

    def displace_line(self, line: Line, sigma_m: float) -> tuple[Line, FloatArray]:
        """Return `line` moved by the field, and the fraction of its error `sigma_m` that is left at each vertex."""
        vertices = to_ecef(lat=line.lat, lon=line.lon)
        search_radius_m = MAX_CORRELATED_DISTANCE_M + np.diff(line.chainage_m).max() / 2
        if np.isinf(self._tree.query(vertices, distance_upper_bound=search_radius_m)[0]).all():
            return line, np.ones(len(line))
        knot_m = np.linspace(0, line.length_m, int(line.length_m / KNOT_SPACING_M) + 2)
        shift_m, fraction = self._predict_shifts(*sample_line(line, knot_m), sigma_m)
        counts = np.maximum(np.ceil(np.diff(line.chainage_m) / KNOT_SPACING_M), 1).astype(int)
        chainage_m = subdivide_intervals(line.chainage_m, counts)
        lat, lon, _ = line.interpolate_positions(chainage_m)
        vertex_shift_m = np.column_stack([np.interp(chainage_m, knot_m, column) for column in shift_m.T])
        lat, lon = from_ecef(to_ecef(lat=lat, lon=lon) + vertex_shift_m)
        values = {name: np.interp(chainage_m, line.chainage_m, getattr(line, name)) for name in ("height_m", "sigma_m")}
        return replace(line, lat=lat, lon=lon, **values), np.interp(chainage_m, knot_m, fraction)

    def _predict_shifts(self, points: FloatArray, normals: FloatArray, sigma_m: float) -> tuple[FloatArray, FloatArray]:
        """Return the displacement at `points`, and its error along `normals` as a fraction of `sigma_m`."""
        distance_m, rows = self._tree.query(points, range(1, min(NEIGHBOUR_COUNT, self._tree.n) + 1))
        neighbours, directions, value_m, noise_m = (column[rows] for column in self._observations)
        correlation = compute_correlation(np.linalg.norm(neighbours[:, :, None] - neighbours[:, None], axis=-1))
        noise = ((noise_m / sigma_m) ** 2 + LOCAL_ERROR_FRACTION**2)[..., None] * np.eye(rows.shape[1])
        cross = compute_correlation(distance_m)[..., None] * directions
        weights = np.linalg.solve(correlation * (directions @ directions.mT) + noise, cross)
        explained = np.einsum("ij,ikj,ikl,il->i", normals, cross, weights, normals, optimize=True)
        return np.einsum("ikj,ik->ij", weights, value_m), np.sqrt(
            np.clip(1 - explained + LOCAL_ERROR_FRACTION**2, 0, 1)
        )
