"""The linear system of one adjustment, solved by preconditioned conjugate gradients.

The unknowns are the lines as the receivers see them, the common drift, the common offset, and the error of a prior
network. A line that is translated is no more and no less smooth, so the common offset appears only in the equations of
control points. Each pass's own errors are eliminated through their covariance.

Next to the observed values, three simulated data sets are solved with the same matrix. Their residuals give the degrees
of freedom that restricted maximum likelihood needs (Hutchinson's trace estimator).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from trackfit_gui.fitting.adjustment import common_errors, receiver_filter
from trackfit_gui.fitting.adjustment.equations import Equations, Unknowns, create_markov_rows
from trackfit_gui.fitting.adjustment.equivalent_noise import NoisePooling, PooledNoise
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.line_model import LineModel
from trackfit_gui.fitting.adjustment.observations import Bins, ControlObservations, FixObservations, JunctionConditions
from trackfit_gui.fitting.adjustment.pooled_equations import PooledEquations
from trackfit_gui.fitting.adjustment.receiver_model import BinnedReceiverModel, ReceiverModel
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.design_matrix import Rows, stack_rows, sum_rows
from trackfit_gui.geometry.sparse_cholesky import RHS_COUNT, NormalEquations

COARSE_STEP_M = 200.0  # the knot spacing of errors that change slowly along the track
JUNCTION_SIGMA_M, JUNCTION_SLOPE_SIGMA = 1e-3, 2e-5
# A prior network's error is smooth over this length, apart from this fraction, which is independent between its points.
PRIOR_ERROR_LENGTH_M, PRIOR_NOISE_FRACTION = 300.0, 0.1
# Without any observation, a line stays within about this distance of its approximation.
UNOBSERVED_SIGMA_M = 1000.0
MAX_CG_ITERATION_COUNT = 200
# The simulated steps are random signs, which repeat after this many bins.
SIGN_ROW_COUNT = 16_381


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """The observations of one linearisation, apart from the model of the line."""

    pooling: NoisePooling
    pins: ControlObservations
    prior_network: ControlObservations
    junctions: JunctionConditions
    compute_normals: Callable[[FloatArray], FloatArray]

    @classmethod
    def from_fixes(
        cls,
        fixes: FixObservations,
        receivers: ReceiverModel,
        grid: Grid,
        curvature_per_m: FloatArray,
        *,
        pins: ControlObservations,
        prior_network: ControlObservations,
        junctions: JunctionConditions,
        compute_normals: Callable[[FloatArray], FloatArray],
    ) -> Self:
        """Bin `fixes` on `grid`, along lines that have about `curvature_per_m` at its points."""
        binned = BinnedReceiverModel(receivers, Bins.from_fixes(fixes, grid, curvature_per_m), grid)
        pooling = NoisePooling(binned, grid)
        if not pooling.has_repeated_coverage:
            receivers.assume_hidden_drift()
        return cls(
            pooling=pooling,
            pins=pins,
            prior_network=prior_network,
            junctions=junctions,
            compute_normals=compute_normals,
        )

    @property
    def grid(self) -> Grid:
        return self.pooling.grid


@dataclass(frozen=True, kw_only=True, eq=False)
class Variances:
    """The stochastic model of one solution."""

    bins: FloatArray
    pooled: PooledNoise
    curvature_step: FloatArray  # for each free span
    pins: FloatArray
    common_offset: float
    common_drift: float
    for_band: bool


class LinearSystem:
    """The equations of `problem` for the lines of `line`. The `probes` are rows whose variances can be computed."""

    def __init__(self, problem: Problem, line: LineModel, probes: Mapping[str, Rows]) -> None:
        self.problem, self.line, grid, bins = problem, line, problem.grid, problem.pooling.receivers.bins
        self.coarse_grid, unknowns = Grid(grid.length_m, COARSE_STEP_M), Unknowns()
        coarse_basis, prior, junctions = self.coarse_grid.basis, problem.prior_network, problem.junctions
        unknowns.add_unknowns(line.basis.supports)
        self.common_drift = unknowns.add_unknowns(coarse_basis.supports)
        self.common_offset = unknowns.add_unknowns(np.full((2, 2), np.inf))
        prior_error = unknowns.add_unknowns(coarse_basis.supports[: coarse_basis.size * bool(len(prior))])
        self.unknown_count = unknowns.count

        breaks_m = line.basis.breaks
        self.span_length_m = np.diff(breaks_m)[line.free_spans]
        self.span_position_m = breaks_m[line.free_spans] + self.span_length_m / 2
        curvature_slopes = Rows(*line.basis.compute_rows(self.span_position_m, 3, line.free_spans))
        is_tangent = ~np.isnan(junctions.slope)
        self._drift_decay = self._compute_coarse_decays(common_errors.DRIFT_LENGTH_M)
        prior_decay = self._compute_coarse_decays(PRIOR_ERROR_LENGTH_M)[: len(prior_error)]
        prior_error_rows = Rows(*coarse_basis.compute_rows(prior.position_m)).scale_rows(prior.sigma_m)
        approximate_m = line.basis.evaluate_spline(line.coefficients, grid.position_m)
        # Each block has its rows, its observed values and, unless they are estimated, its variances.
        blocks: dict[str, Equations] = {
            "curvature": (curvature_slopes.scale_rows(self.span_length_m), 0.0, np.nan),
            **{f"constraint {index}": equations for index, equations in enumerate(line.constraints)},
            "pins": (self._create_true_line_rows(problem.pins.position_m), problem.pins.value_m, np.nan),
            "prior network": (
                sum_rows(
                    self._create_true_line_rows(prior.position_m),
                    prior_error_rows.shift_unknowns(unknowns.count - len(prior_error)),
                ),
                prior.value_m,
                (PRIOR_NOISE_FRACTION * prior.sigma_m) ** 2,
            ),
            "prior error": (create_markov_rows(prior_error, prior_decay), 0.0, 1 - prior_decay**2),
            "junctions": (self._create_junction_rows(junctions, 0), junctions.value_m, JUNCTION_SIGMA_M**2),
            "tangents": (
                self._create_junction_rows(junctions[is_tangent], 1),
                junctions.slope[is_tangent],
                JUNCTION_SLOPE_SIGMA**2,
            ),
            "common drift": (create_markov_rows(self.common_drift, self._drift_decay), 0.0, np.nan),
            "common offset": (Rows.from_unknowns(self.common_offset), 0.0, np.nan),
            "true line": (self._create_true_line_rows(grid.position_m), approximate_m, UNOBSERVED_SIGMA_M**2),
            "offset sum": (Rows(self.common_offset[None], np.ones((1, 2))), 0.0, np.inf),
            **{name: (rows, 0.0, np.inf) for name, rows in probes.items()},
        }
        rows = {name: block[0] for name, block in blocks.items()}
        self._design, _ = stack_rows(rows, self.unknown_count)
        self._pooled = PooledEquations(
            problem.pooling,
            self.coarse_grid,
            unknowns,
            junctions.position_m,
            self._create_signal_rows,
            problem.compute_normals,
        )
        whole_design, self._slices = stack_rows(rows | self._pooled.blocks, unknowns.count)
        self._normal_equations = NormalEquations(
            whole_design, unknowns.compute_elimination_order(grid, junctions.position_m)
        )
        self._value, self._variance = np.zeros(self._design.shape[0]), np.zeros(whole_design.shape[0])
        for name, (_, value, variance) in blocks.items():
            self._value[self._slices[name]], self._variance[self._slices[name]] = value, variance
        fix_rows = self._create_signal_rows(bins.means.position_m).scale_rows(bins.means.side.astype(float))
        self._fix_design, _ = stack_rows({"fixes": fix_rows}, self.unknown_count)
        self._transposed, self._fix_transposed = self._design.T, self._fix_design.T
        self._estimates = np.zeros((self.unknown_count, RHS_COUNT))
        self._estimates[: line.basis.size, 0] = line.coefficients

    @property
    def estimates(self) -> FloatArray:
        """The unknowns after the last `solve_equations`."""
        return self._estimates[:, 0]

    def set_variances(self, variances: Variances) -> None:
        """Factorise the pooled equations with `variances`, which also apply to later solutions."""
        self.variances = variances
        block_variances = self._pooled.compute_variances(variances.pooled, for_band=variances.for_band) | {
            "curvature": variances.curvature_step,
            "pins": variances.pins,
            "common drift": variances.common_drift * (1 - self._drift_decay**2),
            "common offset": np.full(2, variances.common_offset),
        }
        for name, variance in block_variances.items():
            self._variance[self._slices[name]] = variance
        self._normal_equations.factorise_matrix(1 / self._variance)

    def solve_equations(self, tolerance: float, check_cancelled: Callable[[], None], *, simulate: bool) -> bool:
        """Iterate until chi squared is within `tolerance` of its minimum, and return whether that was reached."""
        receivers, variance = self.problem.pooling.receivers, self._variance[: len(self._value)]
        self.filter = receiver_filter.compute_gains(receivers.dynamics, self.variances.bins)
        weight, signs = 1 / variance[:, None], _create_signs()
        values, self._fix_values = np.zeros((len(variance), RHS_COUNT)), np.zeros((len(receivers.bins), RHS_COUNT))
        if simulate:
            self._fix_values, _ = receiver_filter.propagate_steps(
                receivers.dynamics, np.sqrt(self.variances.bins), signs
            )
            sigma = np.sqrt(np.where(variance < UNOBSERVED_SIGMA_M**2, variance, 0))
            values = sigma[:, None] * signs[np.arange(len(sigma)) % SIGN_ROW_COUNT, -1]
        values[:, 0], self._fix_values[:, 0] = self._value, receivers.bins.means.value_m * receivers.bins.means.side
        no_scores, column_count = np.empty((2, 0, 0), np.float32), RHS_COUNT if simulate else 1

        def apply_transposed(fix_values: FloatArray, other_values: FloatArray) -> FloatArray:
            receiver_filter.apply_precision(self.filter, fix_values, no_scores)
            return self._fix_transposed @ fix_values + self._transposed @ (weight * other_values)

        def compute_gradient() -> FloatArray:
            return apply_transposed(
                self._fix_values - self._fix_design @ self._estimates, values - self._design @ self._estimates
            )

        # A full first step satisfies the heavily weighted rows, which the preconditioner represents exactly.
        self._estimates += self._normal_equations.solve_system(compute_gradient())
        gradient = compute_gradient()
        direction = self._normal_equations.solve_system(gradient)
        decrement = np.einsum("ij,ij->j", gradient, direction)
        for _ in range(MAX_CG_ITERATION_COUNT):
            if decrement[:column_count].max() < tolerance:
                return True
            check_cancelled()
            product = apply_transposed(self._fix_design @ direction, self._design @ direction)
            step = decrement / (np.einsum("ij,ij->j", direction, product) + 1e-300)
            self._estimates += step * direction
            gradient -= step * product
            preconditioned = self._normal_equations.solve_system(gradient)
            previous_decrement, decrement = decrement, np.einsum("ij,ij->j", gradient, preconditioned)
            direction = preconditioned + decrement / (previous_decrement + 1e-300) * direction
        return False

    def compute_scores(self) -> np.ndarray:
        """Return the scores of the receivers' steps in the last solution, as `apply_precision` defines them."""
        scores = np.empty((2, *self.variances.bins.shape), np.float32)
        receiver_filter.apply_precision(self.filter, self._fix_values - self._fix_design @ self._estimates, scores)
        return scores

    def compute_residuals(self, block: str) -> FloatArray:
        """Return the observed minus the adjusted value of each row of `block`."""
        return (self._value - self._design @ self.estimates)[self._slices[block]]

    def get_prior_variances(self, block: str) -> FloatArray:
        """Return the variance of the observation in each row of `block`."""
        return self._variance[self._slices[block]]

    def compute_adjusted_variances(self, block: str) -> FloatArray:
        """Return the variance of the adjusted value of each row of `block`."""
        return np.maximum(self._normal_equations.compute_row_variances(self._slices[block]), 0)

    def compute_redundancies(self, block: str) -> FloatArray:
        """Return the redundancy number of each row of `block`: the fraction of an error that shows in its residual."""
        return np.clip(1 - self.compute_adjusted_variances(block) / self.get_prior_variances(block), 0, 1)

    def compute_offset_covariance(self) -> FloatArray:
        """Return the covariance of the two components of the common offset."""
        east, north = self.compute_adjusted_variances("common offset")
        covariance = (self.compute_adjusted_variances("offset sum")[0] - east - north) / 2
        return np.array([[east, covariance], [covariance, north]])

    def compute_total_offset_variances(self) -> FloatArray:
        """Return each alignment's variance per axis of the common offset plus that of the passes' mean offset."""
        own_variance = self.compute_adjusted_variances("offset level").reshape(2, -1).mean(axis=0)
        least_variance = np.minimum.reduceat(own_variance, self.coarse_grid.first_point[:-1])
        return least_variance + self.compute_adjusted_variances("common offset").mean()

    def _create_true_line_rows(self, position_m: FloatArray) -> Rows:
        offset_rows = Rows(np.tile(self.common_offset, (len(position_m), 1)), -self.problem.compute_normals(position_m))
        return sum_rows(Rows(*self.line.basis.compute_rows(position_m)), offset_rows)

    def _create_signal_rows(self, position_m: FloatArray) -> Rows:
        drift_rows = Rows(*self.coarse_grid.basis.compute_rows(position_m)).shift_unknowns(self.common_drift[0])
        return sum_rows(Rows(*self.line.basis.compute_rows(position_m)), drift_rows)

    def _create_junction_rows(self, junctions: JunctionConditions, derivative: int) -> Rows:
        first, second = (Rows(*self.line.basis.compute_rows(column, derivative)) for column in junctions.position_m.T)
        return sum_rows(first, second.scale_rows(-1.0 if derivative else -junctions.sign))

    def _compute_coarse_decays(self, length_m: float) -> FloatArray:
        """Return the decay between successive coarse spline coefficients, for the correlation length `length_m`."""
        grid, supports_m = self.coarse_grid, self.coarse_grid.basis.supports
        alignment_index, centre_m = grid.find_alignments(supports_m.mean(axis=1)), supports_m.mean(axis=1)
        decay = np.exp(-np.maximum(np.diff(centre_m, prepend=0), grid.step_m[alignment_index] / 2) / length_m)
        return decay * (np.diff(alignment_index, prepend=-1) == 0)


@cache
def _create_signs() -> IntArray:
    """Return fixed random signs, by bin, step and data set. Those of the observed data set, the first, are all 1."""
    shape = SIGN_ROW_COUNT, receiver_filter.RECKONED_OFFSET + 3, RHS_COUNT
    signs = 2 * np.random.default_rng(0).integers(0, 2, shape, np.int8) - 1
    signs[:, :, 0] = 1
    return signs
