"""Comparison of a route with a `TrackSet`, which assigns each route vertex to an existing track or to new track."""

import math
from dataclasses import dataclass

import numpy as np
lazy from scipy.ndimage import uniform_filter1d

from trackfit_gui.fitting.topology.candidates import Candidates
from trackfit_gui.fitting.topology.error_model import (
    FAULT_PENALTY,
    JUMP_SIGMA_M,
    MIN_CLEARANCE_M,
    NOMINAL_TRACK_SPACING_M,
    PARALLEL_TRACK_PENALTY,
    SWITCH_PENALTY,
    estimate_offset_sigma,
)
from trackfit_gui.fitting.topology.route_decoder import (
    FAULTY,
    FREE,
    PARALLEL,
    UNUSUAL_ERROR_LENGTH_M,
    Nodes,
    RouteModel,
    decode_route,
)
from trackfit_gui.fitting.topology.routes import SYSTEMATIC_OFFSET_M, Route
from trackfit_gui.fitting.topology.tracks import TrackSet
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.viterbi import DRIFT_LENGTH_M
from trackfit_gui.referencing.trajectory import EQUIVALENT_SPEED_M_PER_S

# The lags at which the variogram is measured. Smoothing correlates a line's noise over the shorter one.
SHORT_LAG_M, LONG_LAG_M = 40.0, 200.0
# The standard deviation of a normal error, as a multiple of the lower quartile of its magnitude.
SIGMA_PER_QUARTILE = 3.138
# Differences above this many standard deviations come from the geometry of the tracks.
TRIM_SIGMAS, TRIM_ITERATION_COUNT = 3.0, 4
# Two lines of one track differ by at least this noise and this drift, from sway and from the sampling of curves.
MIN_NOISE_M, MIN_DRIFT_M = 0.1, 0.4
# A receiver's drift is at most this multiple of its noise. A larger variation is the geometry of the tracks.
MAX_DRIFT_TO_NOISE_RATIO = 30.0
# A larger `Candidates.sigma_m` makes an offset no measurement of the route's error.
MAX_MEASURED_SIGMA_M = 1.0
# A turnout moves a route by a track spacing within this length.
TURNOUT_LENGTH_M = 100.0
# Where that step costs this much as drift, even half of it is improbable, and a switch has the minimum penalty.
DECISIVE_STEP_COST, MIN_SWITCH_PENALTY = 44.0, 0.3
# A route that becomes parallel within this distance of entering a corridor has come from elsewhere, with no switch.
APPROACH_LENGTH_M = 300.0
# The spline spreads the step at a halt over about this many vertices.
HALT_VERTEX_COUNT = 5


@dataclass(frozen=True, kw_only=True, eq=False)
class RouteMatch:
    """The most probable explanation of a route, with a value for each of its vertices."""

    column: IntArray  # in `Candidates`, or -1 on new track
    error_m: FloatArray  # the route's lateral error relative to the tracks; NaN where it is not measured
    margin: FloatArray  # the least extra cost, in nats, of new track where `column` has a track, and the reverse


def match_route(route: Route, candidates: Candidates, track_set: TrackSet, penalty_factor: FloatArray) -> RouteMatch:
    """Match `route` to its `candidates`, with the penalties for new track at each vertex times `penalty_factor`."""
    model = _build_model(route, candidates, track_set, penalty_factor)
    nodes = decode_route(model)
    path = np.flatnonzero(nodes.is_on_path)
    mode, column, spacing_m = nodes.mode[path], nodes.column[path], nodes.spacing_m[path]
    for run in find_true_runs(mode == PARALLEL):
        spacing_m[run] = spacing_m[run.stop - 1]
    rows = np.arange(len(mode))
    # A track that is much less certain than the route does not measure its error.
    is_measured = candidates.sigma_m[rows, column] < MAX_MEASURED_SIGMA_M + 2 * route.sigma_m
    is_measured &= (mode != FREE) & (mode != FAULTY)
    return RouteMatch(
        column=np.where(mode < PARALLEL, column, -1),
        error_m=np.where(is_measured, candidates.offset_m[rows, column] - spacing_m, np.nan),
        margin=_compute_margins(nodes, model, mode >= PARALLEL),
    )


def _build_model(route: Route, candidates: Candidates, track_set: TrackSet, penalty_factor: FloatArray) -> RouteModel:
    curve, count, step_m = route.curve, route.offsets.count, float(route.curve.spacing_m)
    track = track_set.tracks[np.bincount(candidates.track_index[candidates.is_in_corridor, 0]).argmax()]
    noise_m, drift_m = _estimate_error_scales(route, candidates, math.hypot(route.noise_m, track.noise_m))
    white_variance, drift_variance = max(noise_m, MIN_NOISE_M) ** 2, max(drift_m, MIN_DRIFT_M) ** 2
    # The filter takes the noise to be independent between vertices, so its variance is raised to compensate.
    noise_variance = white_variance * SHORT_LAG_M / step_m
    process_variance = 2 * drift_variance * step_m / DRIFT_LENGTH_M

    # The offset of one pass follows from its drift, and then from the scatter of all passes with similar noise.
    short_term_m = drift_m * math.sqrt(LONG_LAG_M / DRIFT_LENGTH_M / (1 / count + 1 / track.offsets.count))
    pooled_offsets = track_set.pooled_offsets[route.noise_class]
    pass_variance = pooled_offsets.estimate_pass_sigma(float(estimate_offset_sigma(short_term_m))) ** 2
    indices, inverse = np.unique(candidates.track_index, return_inverse=True)
    keys = [track_set.tracks[index].datum for index in indices]
    datums = [track_set.datums[key] for key in keys]
    shifts = np.array([datum.shift for datum in datums])[inverse]
    datum_counts = np.array([datum.offsets.count for datum in datums])[inverse]

    # The more passes that the known tracks explain, the less probable it is that one more found a new track.
    novelty_cost = math.log(max(track_set.datums[track.datum].offsets.count / count, 1)) / count
    step_variance = 2 * white_variance + process_variance * TURNOUT_LENGTH_M / step_m + candidates.sigma_m[:, 0] ** 2
    step_cost = NOMINAL_TRACK_SPACING_M**2 / (2 * step_variance)
    switch_cost = np.maximum(SWITCH_PENALTY * (1 - step_cost / DECISIVE_STEP_COST), MIN_SWITCH_PENALTY)
    parallel_cost = max(switch_cost.min(), PARALLEL_TRACK_PENALTY / math.sqrt(count)) + novelty_cost
    fault_count = min(count, track.offsets.count)  # of the passes that must be faulty to move either line

    # On a curve, an offset vector acts along the mean of the two lines' normals.
    heading_rad = curve.heading_rad + candidates.angle_rad[:, 0] / 2
    halt_s = uniform_filter1d((route.halt_s + candidates.halt_s[:, 0]) / 2, HALT_VERTEX_COUNT)
    return RouteModel(
        track_index=candidates.track_index,
        datum=np.array(keys)[inverse],
        offset_m=candidates.offset_m - np.einsum("ijk,ik->ij", shifts, curve.normals),
        sigma_m=candidates.sigma_m,
        expected_cost=_compute_expected_costs(candidates, step_m, process_variance, white_variance, noise_variance),
        offset_variance=pass_variance * (1 / count + 1 / datum_counts) + SYSTEMATIC_OFFSET_M**2,
        is_at_end=candidates.is_at_end,
        normals=np.column_stack([np.cos(heading_rad), np.sin(heading_rad)]),
        drift_step_m=step_m + EQUIVALENT_SPEED_M_PER_S * halt_s,
        switch_cost=penalty_factor * (switch_cost + novelty_cost),
        parallel_cost=penalty_factor * parallel_cost * _find_approaches(candidates, step_m),
        fault_cost=FAULT_PENALTY * fault_count / penalty_factor,
        jump_variance=(JUMP_SIGMA_M / fault_count) ** 2,
        noise_variance=noise_variance,
        drift_variance=drift_variance,
        converged_variance=float(_compute_converged_variance(process_variance, noise_variance)),
        vertex_spacing_m=step_m,
    )


def _compute_converged_variance(process_variance: FloatArray | float, noise_variance: float) -> FloatArray:
    """Return the steady-state variance with which a Kalman filter predicts a random walk."""
    return (process_variance + np.sqrt(process_variance * (process_variance + 4 * noise_variance))) / 2


def _compute_expected_costs(
    candidates: Candidates, step_m: float, process_variance: float, white_variance: float, noise_variance: float
) -> FloatArray:
    """Return the mean cost of an innovation, if the route is on the candidate and has no unusual error."""
    total_variance = process_variance + 2 * candidates.sigma_m**2 * step_m / UNUSUAL_ERROR_LENGTH_M
    state_variance = _compute_converged_variance(total_variance, noise_variance)
    squared_m2 = state_variance * process_variance / total_variance + white_variance
    return (squared_m2 / (state_variance + noise_variance) + np.log1p(state_variance / noise_variance)) / 2


def _find_approaches(candidates: Candidates, step_m: float) -> BoolArray:
    """Return whether each vertex is the first of the route, in a corridor, or shortly follows one outside all."""
    rows = np.arange(len(candidates.is_in_corridor))
    last_outside = np.maximum.accumulate(np.where(candidates.is_in_corridor, -np.inf, rows))
    return candidates.is_in_corridor & ((rows == 0) | ((rows - last_outside) * step_m < APPROACH_LENGTH_M))


def _estimate_error_scales(route: Route, candidates: Candidates, fix_noise_m: float) -> tuple[float, float]:
    """Return the standard deviations of the noise and of the drift of `route` relative to its nearest tracks.

    `fix_noise_m` is the noise of the difference between two fixes, one from each line.
    """
    track_index, offset_m, variances = candidates.track_index[:, 0], candidates.offset_m[:, 0], []
    is_valid = candidates.is_in_corridor & (candidates.sigma_m[:, 0] < MAX_MEASURED_SIGMA_M)
    for lag_m in (SHORT_LAG_M, LONG_LAG_M):
        lag = max(round(lag_m / route.curve.spacing_m), 1)
        rows = np.flatnonzero(is_valid[lag:] & is_valid[:-lag] & (track_index[lag:] == track_index[:-lag]))
        if len(rows) < 2 * lag:
            return fix_noise_m, fix_noise_m
        variances.append(_compute_trimmed_sigma(np.abs(offset_m[rows + lag] - offset_m[rows])) ** 2 / 2)
    short_growth, long_growth = (-math.expm1(-lag_m / DRIFT_LENGTH_M) for lag_m in (SHORT_LAG_M, LONG_LAG_M))
    drift_variance = max(variances[1] - variances[0], 0) / (long_growth - short_growth)
    # A short overlap shows little of the drift, so all of the variance at the short lag counts as one more sample.
    drift_variance += (variances[0] / short_growth - drift_variance) / (len(rows) / lag + 1)
    noise_variance = max(variances[0] - drift_variance * short_growth, variances[0] / 2)
    return math.sqrt(noise_variance), min(math.sqrt(drift_variance), MAX_DRIFT_TO_NOISE_RATIO * fix_noise_m)


def _compute_trimmed_sigma(magnitudes: FloatArray) -> float:
    """Return the standard deviation of normal errors from their `magnitudes`, of which most may be outliers."""
    sigma = SIGMA_PER_QUARTILE * float(np.quantile(magnitudes, 0.25))
    for _ in range(TRIM_ITERATION_COUNT):
        sigma = math.sqrt(np.mean(magnitudes[magnitudes <= TRIM_SIGMAS * sigma] ** 2))
    return sigma


def _compute_margins(nodes: Nodes, model: RouteModel, is_new: BoolArray) -> FloatArray:
    """Return `RouteMatch.margin`. `is_new` is true at the vertices that the best path puts on new track."""
    rows = np.flatnonzero(np.isfinite(nodes.excess_cost))
    vertex = nodes.vertex[rows]
    is_clear = np.abs(model.offset_m[vertex] - nodes.error_m[rows, None]).min(axis=1) > MIN_CLEARANCE_M
    is_contrary = np.where(nodes.mode[rows] < PARALLEL, is_new[vertex], is_clear & ~is_new[vertex])
    margin = np.full(len(is_new), np.inf)
    np.minimum.at(margin, vertex[is_contrary], nodes.excess_cost[rows[is_contrary]])
    return margin
