"""The adjustment of one network with a smooth line, which corrects the fixes and tests the pins for every method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.fitting.adjustment.blunder_tests import PIN_SIGMA_FLOOR_M, PinTests, screen_pins
from trackfit_gui.fitting.adjustment.common_errors import CommonErrors
from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.adjustment.line_model import CurvatureModel, LineModel
from trackfit_gui.fitting.adjustment.observations import ControlObservations, FixObservations
from trackfit_gui.fitting.adjustment.receiver_classes import classify_fixes, compute_stated_sigma
from trackfit_gui.fitting.adjustment.receiver_model import ReceiverModel
from trackfit_gui.fitting.adjustment.system import Problem
from trackfit_gui.fitting.adjustment.track_changes import find_superseded_bins
from trackfit_gui.fitting.antenna import compute_antenna_offsets
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.network_input import FixTable
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.rounding import compute_rounding_sigma
from trackfit_gui.model import FixStatus, Progress

MAX_ITERATION_COUNT = 12
GRID_POINTS_PER_DEGREE_OF_FREEDOM = 5.0
# A fix is reported as an outlier beyond this many standard deviations, and beyond this distance.
OUTLIER_SIGMAS, MIN_OUTLIER_M = 5.0, 0.25
MIN_JUMP_M = 2.5  # the minimum drift for which a fix is reported as an outlier

# Receives a linearisation and a solution on it, for a live display.
type SolutionListener = Callable[[Linearisation, Estimator], None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Corrections:
    """The corrected fixes of a network. A fix that is not an observation has the correction of its neighbour."""

    xy: FloatArray  # the centre line position that each fix measures
    status: IntArray
    receiver_offset_m: FloatArray  # east and north


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkAdjustment:
    """A solution with a smooth line. The estimators of other line models start from its variances."""

    linearisation: Linearisation
    estimator: Estimator
    is_observed: BoolArray  # for each fix
    status: IntArray  # of each fix, before outliers are marked
    antenna_offset_m: FloatArray  # of each fix
    pin_tests: PinTests

    def compute_corrections(self, estimator: Estimator) -> Corrections:
        """Return the fixes corrected by `estimator`, which contains a solution of the same problem."""
        linearisation, receivers, errors = self.linearisation, estimator.receivers, estimator.compute_receiver_errors()
        fixes, bins, normal = (
            linearisation.network.fixes,
            receivers.bins,
            linearisation.axis.compute_normals(linearisation.fix_position_m),
        )
        if not len(bins):
            return Corrections(xy=fixes.xy, status=self.status, receiver_offset_m=np.zeros((len(fixes), 2)))
        # Each fix takes the bin of the last observed fix, or of the next one at the start of its pass.
        observed_bin = bins.expand_values(np.arange(len(bins)))
        previous = (np.cumsum(self.is_observed) - 1).clip(0)
        is_other_pass = fixes.pass_index[self.is_observed][previous] != fixes.pass_index
        bin_index = observed_bin[np.minimum(previous + is_other_pass, len(observed_bin) - 1)]
        has_bin = fixes.pass_index[self.is_observed][bins.first_fix][bin_index] == fixes.pass_index
        offset_m = errors.offset_m[bin_index] * has_bin[:, None] + estimator.get_common_offset()
        lateral_m = (errors.drift_m + errors.common_drift_m)[bin_index] * has_bin + self.antenna_offset_m
        status = self.status.copy()
        line_m = estimator.evaluate_line(linearisation.fix_position_m) - normal @ estimator.get_common_offset()
        residual_m = (
            linearisation.fix_offset_m
            + linearisation.axis.compute_developed_offsets(linearisation.fix_position_m)
            - line_m
        )
        residual_m -= lateral_m + np.einsum("ij,ij->i", normal, offset_m)
        noise_m, drift_m = (sigma_m[bin_index] for sigma_m in receivers.compute_typical_errors())
        # The fixes of a bin can be correlated, so their scatter is measured too, with the largest residuals clipped.
        group, weight = bins.means.group[bin_index], self.is_observed * 1.0
        clipped_m = np.minimum(np.abs(residual_m), np.maximum(OUTLIER_SIGMAS * noise_m, MIN_OUTLIER_M))
        scatter_m = np.sqrt(np.pi / 2) * np.bincount(group, weight * clipped_m) / (np.bincount(group, weight) + 1)
        is_outlier = np.abs(residual_m) > np.maximum(
            OUTLIER_SIGMAS * np.maximum(noise_m, scatter_m[group]), MIN_OUTLIER_M
        )
        is_outlier |= np.abs(errors.drift_m[bin_index]) > np.maximum(OUTLIER_SIGMAS * drift_m, MIN_JUMP_M)
        status[is_outlier & self.is_observed] = FixStatus.OUTLIER
        return Corrections(
            xy=fixes.xy - offset_m - normal * lateral_m[:, None], status=status, receiver_offset_m=offset_m
        )


def adjust_network(
    initial: Linearisation, *, raw: bool, progress: Progress, on_solution: SolutionListener
) -> NetworkAdjustment:
    """Adjust the network of `initial` without pins, linearise again about that result, and add the accepted pins."""
    fixes = initial.network.fixes
    is_observed, status = fixes.status == FixStatus.USED, fixes.status.copy()
    group, classes = classify_fixes(
        fixes.pass_index[is_observed], fixes.quality[is_observed], fixes.accuracy_m[is_observed]
    )
    observations, _ = _build_fix_observations(initial, is_observed, group, raw=raw)
    receivers = ReceiverModel(observations, classes, initial.fix_offset_m[is_observed], raw=raw)
    # Along a parallel or a meridian, rounding gives a step function that would be estimated as receiver error.
    steps_deg = initial.network.rounding_steps_deg[np.flatnonzero(np.bincount(fixes.pass_index[is_observed]))]
    receivers.set_min_noise(steps_deg * compute_rounding_sigma(1.0))
    curvature = CurvatureModel(len(initial.network.alignments))
    curvature.initialise_rates(initial.measure_curvature_rates())
    curvature.set_min_rates(initial.grid, initial.measure_prior_curvature_rates())
    common = CommonErrors(compute_stated_sigma(fixes.accuracy_m[is_observed]))

    def create_estimator(
        linearisation: Linearisation, observations: FixObservations, pins: ControlObservations
    ) -> Estimator:
        problem = Problem.from_fixes(
            observations,
            receivers,
            linearisation.grid,
            linearisation.axis_curvature_per_m,
            pins=pins,
            prior_network=linearisation.build_prior_observations(),
            junctions=linearisation.build_junction_conditions(),
            compute_normals=linearisation.axis.compute_normals,
        )
        return Estimator(problem, _create_smooth_line(linearisation), curvature, common, PIN_SIGMA_FLOOR_M)

    # The variances are estimated without the pins, so that a blunder in a pin cannot bias them.
    estimator = create_estimator(initial, observations, ControlObservations.create_empty())
    estimator.estimate_variances(
        MAX_ITERATION_COUNT, progress.create_subtask(0, 0.5), on_iteration=lambda: on_solution(initial, estimator)
    )
    estimator.receivers.store_inflation()
    degrees_of_freedom = np.bincount(
        initial.grid.find_alignments(estimator.system.span_position_m),
        estimator.system.compute_redundancies("curvature"),
    )
    linearisation = initial.relinearise_about(
        estimator, initial.grid.length_m / (degrees_of_freedom + 2) / GRID_POINTS_PER_DEGREE_OF_FREEDOM
    )
    is_superseded = np.zeros(len(group), bool)
    if not raw:
        is_superseded = estimator.receivers.bins.expand_values(find_superseded_bins(estimator))
    if is_superseded.any():
        status[np.flatnonzero(is_observed)[is_superseded]] = FixStatus.SUPERSEDED
        remaining_network = replace(initial.network, fixes=replace(fixes, status=status))
        return adjust_network(
            replace(initial, network=remaining_network), raw=raw, progress=progress, on_solution=on_solution
        )

    observations, antenna_offset_m = _build_fix_observations(linearisation, is_observed, group, raw=raw)
    pins, pin_nodes = linearisation.build_pin_observations()
    estimator = create_estimator(linearisation, observations, pins)
    del observations
    is_check_point = np.array(
        [bool((pin := linearisation.network.nodes[node].pin) and pin.is_check_point) for node in pin_nodes], bool
    )
    pin_tests = screen_pins(estimator, pin_nodes, is_check_point, progress.create_subtask(0.5, 1))
    estimator.solve_system(progress)
    on_solution(linearisation, estimator)
    return NetworkAdjustment(
        linearisation=linearisation,
        estimator=estimator,
        is_observed=is_observed,
        status=status,
        antenna_offset_m=antenna_offset_m,
        pin_tests=pin_tests,
    )


def _build_fix_observations(
    linearisation: Linearisation, is_observed: BoolArray, group: IntArray, *, raw: bool
) -> tuple[FixObservations, FloatArray]:
    """Return the fixes of `is_observed` as observations of the centre line, and the antenna's offset at all fixes."""
    fixes, axis, position_m = linearisation.network.fixes, linearisation.axis, linearisation.fix_position_m
    antenna_offset_m = np.zeros(len(fixes))
    if not raw:
        curvature_per_m = linearisation.axis_curvature_per_m[linearisation.grid.locate_positions(position_m)[0]]
        antennas = [survey_pass.antenna for survey_pass in linearisation.network.passes]
        antenna_offset_m = compute_antenna_offsets(
            antennas, fixes.pass_index, fixes.side, fixes.cant_mm, curvature_per_m
        )
    position_m = position_m[is_observed]
    value_m = (linearisation.fix_offset_m - antenna_offset_m)[is_observed] + axis.compute_developed_offsets(position_m)
    observations = create_fix_observations(
        fixes, is_observed, group, position_m, value_m, axis.compute_normals(position_m)
    )
    return observations, antenna_offset_m


def create_fix_observations(
    fixes: FixTable,
    is_observed: BoolArray,
    group: IntArray,
    position_m: FloatArray,
    value_m: FloatArray,
    normal: FloatArray,
) -> FixObservations:
    """Return the rows `is_observed` of `fixes` as observations. The other parameters have one entry per such row."""
    pass_index = fixes.pass_index[is_observed]
    return FixObservations(
        pass_index=np.cumsum(np.diff(pass_index, prepend=pass_index[:1]) != 0),
        group=group,
        position_m=position_m,
        value_m=value_m,
        normal=normal,
        side=fixes.side[is_observed],
        time_s=fixes.time_s[is_observed],
        acquisition_s=fixes.acquisition_s[is_observed],
        is_dead_reckoned=fixes.is_dead_reckoned[is_observed],
    )


def _create_smooth_line(linearisation: Linearisation) -> LineModel:
    """Return a line whose curvature is a random walk everywhere, initialised on the axis."""
    basis, grid = linearisation.grid.basis, linearisation.grid
    position_m = grid.get_sample_positions(basis)
    coefficients = basis.approximate_function(
        linearisation.axis.compute_developed_offsets(position_m),
        linearisation.axis.compute_turning(position_m),
        linearisation.axis_curvature_per_m[grid.locate_positions(position_m)[0]],
    )
    return LineModel(basis=basis, coefficients=coefficients, free_spans=np.arange(len(basis.breaks) - 1))
