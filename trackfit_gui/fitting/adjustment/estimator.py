"""Iterated estimation: solve the linear system, re-estimate the variances from its residuals, and solve again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackfit_gui.fitting.adjustment import receiver_filter as states
from trackfit_gui.fitting.adjustment.common_errors import DRIFT_LENGTH_M, CommonErrors
from trackfit_gui.fitting.adjustment.equivalent_noise import GAP_LENGTH_M
from trackfit_gui.fitting.adjustment.line_model import CurvatureModel, LineModel
from trackfit_gui.fitting.adjustment.pooled_equations import FREE_VARIANCE
from trackfit_gui.fitting.adjustment.receiver_model import MIN_DRIFT_M
from trackfit_gui.fitting.adjustment.system import LinearSystem, Problem, Variances
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.geometry.design_matrix import Rows
from trackfit_gui.model import Progress

# The variances have converged when none changes by more than this many standard errors.
VARIANCE_TOLERANCE = 0.5
# Tolerances of chi squared: for the final solution and, per square root of the bin count, while variances are
# estimated.
SOLUTION_TOLERANCE, ESTIMATION_TOLERANCE = 0.02, 0.02
# To bound the condition number, the sigma of third differences of spline coefficients is at least this fraction of the
# receivers' error, or of 1 m if that is more.
MIN_THIRD_DIFFERENCE_FRACTION = 1e-5
# The variance per metre of the curvature in a gap, equal to a change of 1/1000 m every 100 m.
GAP_CURVATURE_RATE = 1e-8


@dataclass(frozen=True, eq=False)
class ReceiverErrors:
    """The estimated errors at each bin, toward the right of increasing chainage."""

    offset_m: FloatArray  # the pass's own, in two components
    drift_m: FloatArray  # the pass's own, including steps, a cold start and dead reckoning
    common_drift_m: FloatArray
    residual_m: FloatArray  # the white noise


class Estimator:
    """One linear system with its stochastic model. The variance models are updated in place.

    `pin_sigma_floor_m` is added in quadrature to the sigma of every pin. `is_pin_used` selects the pins that are
    weighted.
    """

    def __init__(
        self,
        problem: Problem,
        line: LineModel,
        curvature: CurvatureModel,
        common: CommonErrors,
        pin_sigma_floor_m: FloatArray | float = 0.0,
        probes: Mapping[str, Rows] | None = None,
    ) -> None:
        self.problem, self.curvature, self.common, self.receivers = (
            problem,
            curvature,
            common,
            problem.pooling.receivers,
        )
        self.system = LinearSystem(problem, line, probes or {})
        self.pin_variance = problem.pins.sigma_m**2 + pin_sigma_floor_m**2
        self.is_pin_used = np.ones(len(problem.pins), bool)
        self.has_converged = True

    def estimate_variances(
        self,
        max_iteration_count: int,
        progress: Progress,
        *,
        estimate_curvature: bool = True,
        on_iteration: Callable[[], None] = lambda: None,
    ) -> float:
        """Alternate between solving and updating the variances. Return the sum of their changes, in standard errors."""
        system, total_change = self.system, 0.0
        for iteration in range(max_iteration_count):
            progress.report_step("Adjusting the network", iteration / max_iteration_count)
            self.set_variances(for_band=False)
            tolerance = ESTIMATION_TOLERANCE * np.sqrt(len(self.receivers.bins) + 1)
            system.solve_equations(tolerance, progress.check_cancelled, simulate=True)
            on_iteration()
            information = states.compute_information(system.filter)
            change = self.receivers.update_variances(system.variances.bins, system.compute_scores(), information)
            if estimate_curvature:
                squares, freedom = self._compute_row_statistics("curvature")
                change = max(
                    change, self.curvature.update_rates(self.problem.grid, system.span_position_m, squares, freedom)
                )
            if not self.receivers.model.raw:
                change = max(change, self._update_common_errors())
            total_change += change
            if change < VARIANCE_TOLERANCE:
                break
        return total_change

    def solve_system(self, progress: Progress, *, for_band: bool = False) -> None:
        """Solve with the present variances: their medians or, `for_band`, those of the band."""
        self.set_variances(for_band=for_band)
        self.has_converged = self.system.solve_equations(SOLUTION_TOLERANCE, progress.check_cancelled, simulate=False)

    def set_variances(self, *, for_band: bool) -> None:
        """Factorise the system, after which it gives covariances."""
        system, is_modelled = self.system, not self.receivers.model.raw
        rate = self.curvature.compute_rates(self.problem.grid, system.span_position_m)
        if for_band:
            rate = np.maximum(rate, GAP_CURVATURE_RATE * self.is_in_gap(system.span_position_m))
        bin_variance = self.receivers.compute_variances(for_band=for_band)
        offset_variance = float(self.common.offset.get_variances(for_band=for_band)[0])
        drift_variance = self.common.get_drift_variance(self.receivers.model, for_band=for_band)
        min_third_variance = MIN_THIRD_DIFFERENCE_FRACTION**2 * max(self.receivers.model.compute_total_variance(), 1.0)
        system.set_variances(
            Variances(
                bins=bin_variance,
                pooled=self.problem.pooling.pool_noise(bin_variance, for_band=for_band),
                curvature_step=np.maximum(rate * system.span_length_m, min_third_variance / system.span_length_m**4),
                pins=np.where(self.is_pin_used, self.pin_variance, FREE_VARIANCE),
                common_offset=offset_variance if is_modelled else MIN_DRIFT_M**2,
                common_drift=drift_variance if is_modelled else MIN_DRIFT_M**2,
                for_band=for_band,
            )
        )

    def compute_band_variances(self) -> FloatArray:
        """Return the variance of the true line at each grid point, with the variances that the error band assumes."""
        self.set_variances(for_band=True)
        return self.system.compute_adjusted_variances("true line")

    def compute_misfit(self) -> FloatArray:
        """Return the chi squared of the last solution by grid point, without the prior on the line's own shape."""
        system, problem, grid = self.system, self.problem, self.problem.grid
        bin_misfit = (system.variances.bins * system.compute_scores()[0] ** 2)[:, states.MEDIUM_DRIFT :].sum(axis=1)
        junction_m = problem.junctions.position_m
        block_positions_m = {
            "pins": problem.pins.position_m,
            "prior network": problem.prior_network.position_m,
            "junctions": junction_m[:, 1],
            "tangents": junction_m[~np.isnan(problem.junctions.slope), 1],
            "common drift": grid.get_sample_positions(system.coarse_grid.basis),
        }
        misfit = np.bincount(self.receivers.bins.grid_point, bin_misfit, grid.size).astype(float)
        for block, position_m in block_positions_m.items():
            np.add.at(misfit, grid.locate_positions(position_m)[0], self._compute_squares(block))
        return misfit

    def is_in_gap(self, position_m: FloatArray) -> BoolArray:
        """Return whether each `position_m` lies between satellite fixes that are more than `GAP_LENGTH_M` apart."""
        observed_m = self._observed_position_m
        following = np.searchsorted(observed_m, position_m).clip(1, len(observed_m) - 1)
        step_m = self.problem.grid.step_m[self.problem.grid.find_alignments(position_m)]  # bins lie this far apart
        return observed_m[following] - observed_m[following - 1] > np.maximum(GAP_LENGTH_M, 2 * step_m)

    def evaluate_line(self, position_m: FloatArray, derivative: int = 0) -> FloatArray:
        """Return the line as the receivers see it at each `position_m`, differentiated `derivative` times."""
        return self.system.line.basis.evaluate_spline(self.system.estimates, position_m, derivative)

    def evaluate_true_line(self) -> FloatArray:
        """Return the line without the common offset, at each grid point."""
        position_m = self.problem.grid.position_m
        return self.evaluate_line(position_m) - self.problem.compute_normals(position_m) @ self.get_common_offset()

    def get_common_offset(self) -> FloatArray:
        """Return the two components of the common offset, in metres."""
        return self.system.estimates[self.system.common_offset]

    def compute_receiver_errors(self) -> ReceiverErrors:
        """Return the errors that the last solution attributes to the receivers."""
        system, means = self.system, self.receivers.bins.means
        steps = system.variances.bins * system.compute_scores()[0]
        error_m, state = self.receivers.propagate_steps(steps)
        offset_m = state[self.receivers.starts_pass, :2][means.pass_index]  # its later steps count as drift
        residual_m = steps[:, states.WHITE_NOISE] * means.side
        drift_m = error_m * means.side - np.einsum("ij,ij->i", offset_m, means.normal) - residual_m
        common_drift_m = system.coarse_grid.basis.evaluate_spline(
            system.estimates[system.common_drift], means.position_m
        )
        return ReceiverErrors(offset_m, drift_m, common_drift_m, residual_m)

    @cached_property
    def _observed_position_m(self) -> FloatArray:
        bins = self.receivers.bins
        fix_position_m = bins.means.position_m[~bins.means.is_dead_reckoned]
        return np.sort(
            np.concatenate([self.problem.grid.origin_m, fix_position_m, self.problem.prior_network.position_m])
        )

    def _compute_row_statistics(self, block: str) -> tuple[FloatArray, FloatArray]:
        return self._compute_squares(block), self.system.compute_redundancies(block)

    def _compute_squares(self, block: str) -> FloatArray:
        return self.system.compute_residuals(block) ** 2 / self.system.get_prior_variances(block)

    def _update_common_errors(self) -> float:
        system, common = self.system, self.common
        previous_variance = common.offset.get_variances()[0]
        precision = np.linalg.inv(system.compute_offset_covariance())
        likelihood_precision = precision - np.eye(2) / system.variances.common_offset
        score, has_elements = precision @ self.get_common_offset(), bool(system.line.constraints)
        common.update_offset(likelihood_precision, score, self.receivers.model, has_elements=has_elements)
        # The change is that of the offset's estimate, in its standard errors.
        updated = likelihood_precision + np.eye(2) / common.offset.get_variances()[0]
        shift_m = np.linalg.solve(updated, precision @ self.get_common_offset()) - self.get_common_offset()
        change = np.sqrt(
            abs(shift_m @ (precision if previous_variance > common.offset.get_variances()[0] else updated) @ shift_m)
        )
        squares, freedom = (values.sum(keepdims=True) for values in self._compute_row_statistics("common drift"))
        mode_count = np.array([self.problem.grid.origin_m[-1] / DRIFT_LENGTH_M])
        return max(float(change), common.drift.update_from_sums(squares, freedom, mode_count))
