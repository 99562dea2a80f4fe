"""Track without fixes: across a short hole between two logs, and where the user connects two points."""

from dataclasses import replace

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.fitting.topology.curves import FINE_SPACING_M, Curve
from trackfit_gui.fitting.topology.pin_assignment import MAX_OVERSHOOT_M
from trackfit_gui.fitting.topology.tracks import Attachment, Track, TrackSet
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.sphere import compute_norm, normalize_vectors

# Two ends are joined across a hole of up to this length, if each faces the other to within 45°.
MAX_HOLE_M, MIN_HOLE_COSINE = 300.0, 0.7
# The error of a rejected fix, per metre from the last fix that is used.
UNUSED_FIX_ERROR_RATE = 0.2
# A point of an edit belongs to a track within this distance, and to a free end within the same distance along it.
MAX_EDIT_DISTANCE_M = 20.0


def bridge_holes(track_set: TrackSet) -> None:
    """Join the free ends of tracks that face each other across a short hole, the best aligned first."""
    ends = track_set.find_free_ends()
    points = np.array([track_set.get_point(end) for end in ends]).reshape(-1, 3)
    headings = [_get_heading(track_set, end) for end in ends]
    holes = []
    for first, second in sorted(KDTree(points).query_pairs(MAX_HOLE_M)):
        chord = points[second] - points[first]
        direction = normalize_vectors(chord)
        if min(direction @ headings[first], -direction @ headings[second]) > MIN_HOLE_COSINE:
            # On a straight or an arc, the chord is parallel to the mean of the two headings.
            mismatch_m = np.linalg.norm(np.cross(chord, normalize_vectors(headings[first] - headings[second])))
            holes.append((mismatch_m, first, second))
    joined: set[int] = set()
    for _, first, second in sorted(holes):
        if joined.isdisjoint((first, second)):
            joined |= {first, second}
            _add_connector(track_set, ends[first], ends[second])


def extend_to_pin(track_set: TrackSet, pin_point: FloatArray) -> bool:
    """Continue the nearest free end to the ECEF `pin_point`, if fixes that are not used show that a log went there."""
    traces = [placement.trace for placement in track_set.placements]
    # A log also visits a pin that it misses by half the distance between its fixes.
    miss_m = min(
        compute_norm(trace.trip.ecef - pin_point).min() - np.median(np.diff(trace.chainage_m)) / 2 for trace in traces
    )
    starts = [_find_extension_start(track_set, end, pin_point, miss_m) for end in track_set.find_free_ends()]
    options = [(pin_point - track_set.get_point(start), start) for start in starts if start]
    if not options:
        return False
    chord, start = min(options, key=lambda option: np.linalg.norm(option[0]))
    if miss_m > MAX_OVERSHOOT_M + UNUSED_FIX_ERROR_RATE * np.linalg.norm(chord):
        return False
    # On a circular arc, the end heading is the start heading reflected in the chord.
    heading, direction = _get_heading(track_set, start), normalize_vectors(chord)
    _add_hermite_track(track_set, start, pin_point, heading - 2 * (heading @ direction) * direction, None)
    return True


def _find_extension_start(
    track_set: TrackSet, end: Attachment, pin_point: FloatArray, miss_m: float
) -> Attachment | None:
    """Return the point at or before the free `end` that faces `pin_point`, which the logs miss by `miss_m`.

    A receiver that is still converging draws a hook at the end of a log. If its rejected fixes lead on to the pin, the
    extension starts before the hook, where the tangent passes closest to the pin.
    """
    curve = track_set.tracks[end.track_index].curve
    length_m = np.linalg.norm(pin_point - track_set.get_point(end))
    is_beyond = curve.measure_distance(pin_point[None])[0] > length_m - curve.spacing_m
    max_trim_m = length_m * (is_beyond and length_m - miss_m > MAX_OVERSHOOT_M)
    trim_m = np.abs(curve.chainage_m - end.chainage_m)
    rows = np.flatnonzero(trim_m < max_trim_m + curve.spacing_m / 2)
    chords = pin_point - curve.points[rows]
    best = np.argmin(np.abs(np.einsum("ij,ij->i", chords, curve.normals[rows])) + UNUSED_FIX_ERROR_RATE * trim_m[rows])
    start = replace(end, chainage_m=float(curve.chainage_m[rows[best]]))
    return start if normalize_vectors(chords[best]) @ _get_heading(track_set, start) > MIN_HOLE_COSINE else None


def connect_points(track_set: TrackSet, points: FloatArray) -> bool:
    """Add a track between the two ECEF `points`. Return False if they are not two distinct points on track."""
    attachments, free_ends = [], track_set.find_free_ends()
    for point, other in (points, points[::-1]):
        distance_m = [track.curve.measure_distance(point[None])[0] for track in track_set.tracks]
        index = int(np.argmin(distance_m))
        if distance_m[index] > MAX_EDIT_DISTANCE_M:
            return False
        curve = track_set.tracks[index].curve
        chainage_m = float(np.clip(curve.project_points(point[None])[0][0], 0, curve.length_m))
        direction = 1 if curve.tangents[curve.get_vertex_index(chainage_m)] @ (other - point) > 0 else -1
        ends = (end for end in free_ends if (end.track_index, end.direction) == (index, direction))
        switch = Attachment(track_index=index, chainage_m=chainage_m, direction=direction)
        attachments.append(
            next((end for end in ends if abs(end.chainage_m - chainage_m) < MAX_EDIT_DISTANCE_M), switch)
        )
    if np.linalg.norm(track_set.get_point(attachments[0]) - track_set.get_point(attachments[1])) < FINE_SPACING_M:
        return False
    _add_connector(track_set, *attachments)
    return True


def _get_heading(track_set: TrackSet, attachment: Attachment) -> FloatArray:
    curve = track_set.tracks[attachment.track_index].curve
    return attachment.direction * curve.tangents[curve.get_vertex_index(attachment.chainage_m)]


def _add_connector(track_set: TrackSet, start: Attachment, end: Attachment) -> None:
    _add_hermite_track(track_set, start, track_set.get_point(end), _get_heading(track_set, end), end)


def _add_hermite_track(
    track_set: TrackSet, start: Attachment, end_point: FloatArray, end_heading: FloatArray, end: Attachment | None
) -> None:
    """Add the cubic curve from `start` to `end_point`. `end_heading` points back along the curve."""
    origin = track_set.get_point(start)
    chord = end_point - origin
    length_m = float(np.linalg.norm(chord))
    t = np.linspace(0, 1, int(length_m) + 2)[:, None]
    bends = (1 - t) * _get_heading(track_set, start) + t * end_heading
    curve = Curve.from_polyline(origin + t * t * (3 - 2 * t) * chord + length_m * t * (1 - t) * bends)
    parent = track_set.tracks[start.track_index]
    track_set.add_track(
        Track(
            curve=curve, sigma_m=np.zeros(len(curve)), offsets=parent.offsets, noise_m=parent.noise_m,
            datum=parent.datum, start=start, end=end,
        )
    )  # fmt: skip
