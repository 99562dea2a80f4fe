"""The tracks that lie beside each vertex of a route."""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.topology.bundles import CORRIDOR_M, CORRIDOR_SIGMAS
from trackfit_gui.fitting.topology.curves import find_overlapping_bounds
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M
from trackfit_gui.fitting.topology.routes import Route
from trackfit_gui.fitting.topology.tracks import TrackSet
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray

CANDIDATE_COUNT = 4
# The excursions of a degraded receiver reach about this far.
MAX_DISTANCE_M = 120.0
# No uncertainty makes a farther track a candidate.
MAX_SEARCH_M = 600.0
# A track that meets the route at more than about 30° crosses it.
MIN_HEADING_COSINE = 0.85


@dataclass(frozen=True, kw_only=True, eq=False)
class Candidates:
    """The nearest tracks: a row for each route vertex, and `CANDIDATE_COUNT` columns in order of distance."""

    is_in_corridor: BoolArray  # for each vertex, whether its nearest track is in the same corridor
    track_index: IntArray  # -1 in an unused column
    chainage_m: FloatArray
    offset_m: FloatArray  # of the route from the track, positive to the route's right; infinite in an unused column
    sigma_m: FloatArray  # of both lines, from dead reckoning, cold starts and gaps
    is_at_end: BoolArray  # at an end that is attached to no track
    angle_rad: FloatArray  # from the route's direction to the track's, positive to the right
    halt_s: FloatArray  # of the track


def find_candidates(route: Route, track_set: TrackSet) -> Candidates:
    """Return the candidates of `route` in `track_set`."""
    curve, shape = route.curve, (len(route.curve), CANDIDATE_COUNT)
    fields = np.zeros((*shape, 7))
    fields[..., 0], fields[..., 2] = -1, np.inf
    search_radius_m = MAX_DISTANCE_M + CORRIDOR_SIGMAS * (route.sigma_m + route.noise_m)
    for index in find_overlapping_bounds(track_set.bounds, curve.bounds, min(search_radius_m.max(), MAX_SEARCH_M)):
        track = track_set.tracks[index]
        max_distance_m = min(search_radius_m.max() + CORRIDOR_SIGMAS * track.sigma_m.max(), MAX_SEARCH_M)
        distance_m, vertex = track.curve.tree.query(curve.points, distance_upper_bound=max_distance_m)
        rows = np.flatnonzero(np.isfinite(distance_m))
        vertex = vertex[rows]
        chainage_m, offset_m = track.curve.project_points(curve.points[rows], track.curve.chainage_m[vertex])
        cosine = np.einsum("ij,ij->i", curve.tangents[rows], track.curve.tangents[vertex])
        angle_rad = np.sign(cosine) * np.einsum("ij,ij->i", curve.normals[rows], track.curve.tangents[vertex])
        halt_s = np.zeros(len(rows)) if track.halt_s is None else track.halt_s[vertex]
        sigma_m = np.hypot(route.sigma_m[rows], track.sigma_m[vertex])
        end_distance_m = np.minimum(chainage_m, track.curve.length_m - chainage_m)
        column = np.abs(fields[rows, :, 2]).argmax(axis=1)
        limit_m = np.minimum(
            np.abs(fields[rows, column, 2]), search_radius_m[rows] + CORRIDOR_SIGMAS * track.sigma_m[vertex]
        )
        is_aligned = (np.abs(cosine) > MIN_HEADING_COSINE) | (sigma_m + route.noise_m > MIN_TRACK_SPACING_M)
        is_valid = (np.abs(offset_m) < limit_m) & is_aligned & (end_distance_m > -curve.spacing_m / 2)
        is_free = np.where(2 * chainage_m < track.curve.length_m, track.start is None, track.end is None)
        is_at_end = is_free & (end_distance_m < 1.5 * curve.spacing_m)
        values = np.column_stack(
            [np.full(len(rows), index), chainage_m, offset_m * np.sign(cosine), sigma_m, is_at_end, angle_rad, halt_s]
        )
        fields[rows[is_valid], column[is_valid]] = values[is_valid]
    fields = np.take_along_axis(fields, np.abs(fields[..., 2]).argsort(axis=1)[..., None], axis=1)
    track_index, chainage_m, offset_m, sigma_m, end_flags, angle_rad, halt_s = np.moveaxis(fields, 2, 0).copy()
    return Candidates(
        is_in_corridor=np.abs(offset_m[:, 0]) < 2 * CORRIDOR_M + CORRIDOR_SIGMAS * (sigma_m[:, 0] + route.noise_m),
        track_index=track_index.astype(np.intp),
        chainage_m=chainage_m,
        offset_m=offset_m,
        sigma_m=sigma_m,
        is_at_end=end_flags > 0,
        angle_rad=angle_rad,
        halt_s=halt_s,
    )
