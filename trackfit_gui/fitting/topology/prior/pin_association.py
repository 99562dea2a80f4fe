"""Association of pins with the nodes and sections of an existing network.

The network may be 2 m off where tracks are 4 m apart, so the nearest track is often the wrong one. Its error is
smooth, though. A candidate is therefore judged by whether the displacement that it implies agrees with those of the
neighbouring pins, and with the offset of the fixes nearby.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.fitting.topology.prior.alignments import PinPosition
from trackfit_gui.fitting.topology.prior.displacement import (
    LOCAL_ERROR_FRACTION,
    FieldObservations,
    compute_correlation,
)
from trackfit_gui.fitting.topology.prior.trip_matching import MatchedTrips
from trackfit_gui.geometry.arrays import FloatArray, IntArray, expand_counts
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.geodesic_segments import MIDPOINT, RIGHT
from trackfit_gui.geometry.spatial_index import SpatialIndex
from trackfit_gui.model import Pin, TrackNetwork, WarningKind, WarningMessage

# A pin may be this far from its track or node. The adjustment tests it.
MAX_PIN_OFFSET_M, MAX_CANDIDATE_COUNT = 12.0, 6
# A pin on plain track says nothing about the error along the track. This scale also makes a node in reach likelier.
PLAIN_TRACK_SIGMA_M = 100.0
# The pins whose displacements are compared with each pin's, and the probability that one is a blunder.
NEIGHBOUR_COUNT, BLUNDER_PROBABILITY = 6, 0.02
# The median offset of the fixes within this radius of a pin has this error, for an ordinary receiver.
FIX_RADIUS_M, FIX_SIGMA_M = 60.0, 1.2
# Candidates that are less than half a track spacing apart laterally are on one track. A pin is used if that track has
# this probability, because a pin on the wrong track would move it by a whole spacing.
MAX_SAME_TRACK_M, MIN_TRACK_PROBABILITY = 1.5, 0.9


class _Displacements(NamedTuple):
    """Observations of the network's error at pins, as vectors of east and north. Rows are sorted by `pin_index`."""

    pin_index: IntArray
    value_m: FloatArray
    covariance: FloatArray  # of the observation alone
    sigma_m: FloatArray  # of the network's error


def associate_pins(
    pins: Sequence[Pin], network: TrackNetwork, sigma_m: FloatArray, index: SpatialIndex, trips: MatchedTrips | None
) -> tuple[list[PinPosition | None], list[WarningMessage]]:
    """Return the position of each of `pins` on `network`, or None, and a warning for each pin that has none.

    `sigma_m` is the error of each section, and `index` contains the sections' lines.
    """
    positions: list[PinPosition | None] = [None] * len(pins)
    reasons = [
        f"it is more than {MAX_PIN_OFFSET_M:g} m from the network"
        if pin.surveyed
        else "the network's elements are the sections"
        for pin in pins
    ]
    if any(pin.surveyed for pin in pins):
        points = to_ecef(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins])
        lat, lon = np.radians([(pin.lat, pin.lon) for pin in pins]).T
        east = np.column_stack([-np.sin(lon), np.cos(lon), np.zeros(len(pins))])
        north = np.column_stack([-np.sin(lat) * np.cos(lon), -np.sin(lat) * np.sin(lon), np.cos(lat)])
        bases = np.stack([east, north], axis=1)
        candidates, displacements, normals = _find_candidates(pins, points, bases, network, sigma_m, index)
        fix_offsets = _observe_fix_offsets(points, bases, index, trips) if trips else None
        scores = _score_candidates(displacements, points, fix_offsets)
        taken_nodes = set()
        for row in np.argsort(-scores, kind="stable").tolist():
            pin_index, node_name = displacements.pin_index[row], candidates[row].node_name
            if positions[pin_index] or node_name in taken_nodes:
                continue
            own = slice(*np.searchsorted(displacements.pin_index, [pin_index, pin_index + 1]))
            lateral_m = (displacements.value_m[own] - displacements.value_m[row]) @ normals[row]
            probabilities = np.exp(scores[own] - scores[own].max())
            if probabilities[np.abs(lateral_m) < MAX_SAME_TRACK_M].sum() >= MIN_TRACK_PROBABILITY * probabilities.sum():
                positions[pin_index] = candidates[row]
                taken_nodes |= {node_name} - {""}
            reasons[pin_index] = "the network is not accurate enough there to tell which track it is on"
    return positions, [
        WarningMessage(f"Pin {pin.name} was left out, because {reason}.", WarningKind.UNUSED_PIN, pin.name)
        for pin, position, reason in zip(pins, positions, reasons, strict=True)
        if position is None
    ]


def _find_candidates(
    pins: Sequence[Pin],
    points: FloatArray,
    bases: FloatArray,
    network: TrackNetwork,
    sigma_m: FloatArray,
    index: SpatialIndex,
) -> tuple[list[PinPosition], _Displacements, FloatArray]:
    """Return the candidates of the surveyed `pins`, their displacements, and the normal of the track at each."""

    def observe_displacement(i: int, directions: FloatArray, value_m: FloatArray) -> FieldObservations:
        return FieldObservations(
            points[[i] * len(value_m)], directions, value_m, np.full(len(value_m), pins[i].sigma_m)
        )

    segments, rows = index.segments, []
    search_radius_m = MAX_PIN_OFFSET_M + max(pin.offset_m or 0.0 for pin in pins)
    projections = index.find_nearest(points, max_distance_m=search_radius_m, max_count=MAX_CANDIDATE_COUNT)
    projections = projections[~index.is_past_open_end(projections)]
    columns = projections.point_index, projections.segment_index, index.get_chainage(projections), projections.offset_m
    for i, segment, chainage_m, offset_m in zip(*(column.tolist() for column in columns), strict=True):
        normal, offset_m = (
            bases[i] @ segments.frames[segment, RIGHT],
            offset_m - np.copysign(pins[i].offset_m or 0, offset_m),
        )
        if abs(offset_m) <= MAX_PIN_OFFSET_M:
            observation = observe_displacement(i, segments.frames[segment, None, RIGHT], np.array([offset_m]))
            position = PinPosition(
                section_index=int(segments.line_index[segment]), chainage_m=chainage_m, observation=observation
            )
            rows.append((i, position, offset_m * normal, normal))

    end_by_node = {
        name: (section_index, side)
        for section_index, section in enumerate(network.sections)
        for side, name in enumerate((section.start_pin, section.end_pin))
    }
    section_index, side = np.array(list(end_by_node.values())).T
    end_segments, node_names = segments.line_start[section_index + side] - side, list(end_by_node)
    node_points = segments.interpolate_points(end_segments, (2 * side - 1) * segments.half_length_m[end_segments])
    for i, nodes in enumerate(KDTree(node_points).query_ball_point(points, MAX_PIN_OFFSET_M, return_sorted=True)):
        for node in [] if pins[i].offset_m else nodes:
            observation = observe_displacement(i, bases[i], bases[i] @ (points[i] - node_points[node]))
            position = PinPosition(
                observation=observation,
                section_index=int(section_index[node]),
                chainage_m=np.nan,
                node_name=node_names[node],
            )
            normal = bases[i] @ segments.frames[end_segments[node], RIGHT]
            rows.append((i, position, observation.value_m, normal))

    rows = sorted((row for row in rows if pins[row[0]].surveyed), key=lambda row: row[0])
    pin_index, candidates = np.array([row[0] for row in rows], int), [row[1] for row in rows]
    value_m, normals = (np.reshape([row[column] for row in rows], (-1, 2)) for column in (2, 3))
    network_sigma_m = sigma_m[[candidate.section_index for candidate in candidates]]
    across_m = np.hypot([pins[i].sigma_m for i in pin_index], LOCAL_ERROR_FRACTION * network_sigma_m)
    along_m = np.where([bool(candidate.node_name) for candidate in candidates], across_m, PLAIN_TRACK_SIGMA_M)
    return (
        candidates,
        _Displacements(pin_index, value_m, _build_covariances(normals, across_m, along_m), network_sigma_m),
        normals,
    )


def _observe_fix_offsets(
    points: FloatArray, bases: FloatArray, index: SpatialIndex, trips: MatchedTrips
) -> _Displacements:
    """Return the median lateral offset from the lines of `index` of the fixes near each of `points` that has any."""
    result, segments, rows = trips.result, index.segments, np.flatnonzero(trips.is_observation)
    rows = rows[np.isfinite(KDTree(points).query(trips.ecef[rows], distance_upper_bound=FIX_RADIUS_M)[0])]
    frames = segments.frames[segments.find_segments(result.edge_index[rows], result.chainage_m[rows])]
    right = frames[:, RIGHT]
    fix_offset_m = np.sum((trips.ecef[rows] - frames[:, MIDPOINT]) * right, axis=1)
    observations = []
    for i, near in enumerate(KDTree(trips.ecef[rows]).query_ball_point(points, FIX_RADIUS_M, return_sorted=True)):
        if near:
            cosine = right[near] @ right[near[0]]
            is_parallel = np.abs(cosine) > 0.9
            offset_m = np.median((fix_offset_m[near] * np.sign(cosine))[is_parallel])
            observations.append((i, offset_m, *(bases[i] @ right[near[0]])))
    table = np.reshape(observations, (-1, 4))
    across_m, along_m = (np.full(len(table), sigma_m) for sigma_m in (FIX_SIGMA_M, PLAIN_TRACK_SIGMA_M))
    covariance = _build_covariances(table[:, 2:], across_m, along_m)
    return _Displacements(
        table[:, 0].astype(int), table[:, 1:2] * table[:, 2:], covariance, np.full(len(table), np.nan)
    )


def _score_candidates(candidates: _Displacements, points: FloatArray, fix_offsets: _Displacements | None) -> FloatArray:
    """Return the log-likelihood of each of `candidates`, with the neighbours as independent given that candidate."""
    # The distribution of the network's error at each candidate, given that candidate.
    prior = candidates.sigma_m[:, None, None] ** 2 * np.eye(2)
    scores = _compute_log_densities(candidates.value_m, prior + candidates.covariance)
    gain = prior @ np.linalg.inv(prior + candidates.covariance)
    mean_m, covariance = np.einsum("ijk,ik->ij", gain, candidates.value_m), prior - gain @ prior

    def add_evidence(rows: IntArray, others: _Displacements, other_pins: IntArray, correlation: FloatArray) -> None:
        """Add to `scores[rows]` the evidence of the pins `other_pins`, summed over their rows in `others`."""
        start, stop = np.searchsorted(others.pin_index, [other_pins, other_pins + 1])
        pair, other = expand_counts(stop - start)
        row, other, rho = rows[pair], other + start[pair], correlation[pair, None, None]
        conditional = rho**2 * covariance[row] + (1 - rho**2) * prior[row] + others.covariance[other]
        given = _compute_log_densities(others.value_m[other] - rho[:, 0] * mean_m[row], conditional)
        alone = _compute_log_densities(others.value_m[other], prior[row] + others.covariance[other])
        given, alone = (np.bincount(pair, np.exp(values), len(rows)) + 1e-300 for values in (given, alone))
        np.add.at(scores, rows, np.log(BLUNDER_PROBABILITY + given / alone))

    rows = np.arange(len(scores))
    if fix_offsets:
        add_evidence(rows, fix_offsets, candidates.pin_index, np.ones(len(rows)))
    distance_m, neighbours = KDTree(points).query(points, range(2, NEIGHBOUR_COUNT + 2))
    correlation = compute_correlation(distance_m)
    add_evidence(
        np.repeat(rows, NEIGHBOUR_COUNT),
        candidates,
        neighbours[candidates.pin_index].ravel(),
        correlation[candidates.pin_index].ravel(),
    )
    return scores


def _build_covariances(normals: FloatArray, across_m: FloatArray, along_m: FloatArray) -> FloatArray:
    projectors = normals[:, :, None] * normals[:, None, :]
    return across_m[:, None, None] ** 2 * projectors + along_m[:, None, None] ** 2 * (np.eye(2) - projectors)


def _compute_log_densities(residual_m: FloatArray, covariance: FloatArray) -> FloatArray:
    """Return the Gaussian log-density of each 2-vector, up to a constant."""
    weighted = np.linalg.solve(covariance, residual_m[..., None])[..., 0]
    return -(np.sum(residual_m * weighted, axis=1) + np.linalg.slogdet(covariance)[1]) / 2
