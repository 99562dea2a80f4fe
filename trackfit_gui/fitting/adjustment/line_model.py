"""The unknown lines: their spline basis, their shape constraints, and the prior on their changes of curvature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.adjustment.equations import Equations
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.receiver_model import NORMAL_CORE_SIGMAS
from trackfit_gui.fitting.adjustment.variance_components import ScalePrior, VarianceComponent
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.spline import SplineBasis

# Curvature is a random walk. Its variance per metre is typically that of a change of 1/1000 m every kilometre.
TYPICAL_CURVATURE_RATE = 1e-9
MIN_CURVATURE_RATE = 1e-15  # keeps the curvature weights of a straight line finite
CURVATURE_PRIOR = ScalePrior(absent_probability=0.0, log_sigma=1.5, uniform_probability=0.3)
# The maximum local factor on the rate. A larger one would let the line follow a receiver's jump.
MAX_CURVATURE_INFLATION = 30.0


@dataclass(frozen=True, kw_only=True, eq=False)
class LineModel:
    """The lines as a cubic spline. Curvature is a random walk on `free_spans`, and follows `constraints` elsewhere."""

    basis: SplineBasis
    coefficients: FloatArray  # approximate
    free_spans: IntArray
    constraints: Sequence[Equations] = ()


class CurvatureModel:
    """The variance per metre of the curvature's random walk: one per alignment, with heavy tails along it."""

    def __init__(self, alignment_count: int, typical_rate: float = TYPICAL_CURVATURE_RATE) -> None:
        self.rate = VarianceComponent(
            CURVATURE_PRIOR, np.sqrt([typical_rate]), np.zeros(alignment_count, np.int64), MIN_CURVATURE_RATE**0.5
        )
        self.rate.family_variance[:] = typical_rate
        # Positions are scaled so that alignment i runs from i to i + 1, which keeps them valid if its length changes.
        self._scaled_position, self._inflation = np.zeros(1), np.ones(1)
        self._min_rates = np.zeros(1), np.zeros(1)

    def compute_rates(self, grid: Grid, position_m: FloatArray) -> FloatArray:
        """Return the variance per metre at each `position_m`."""
        rates = self.rate.get_variances()[grid.find_alignments(position_m)] * self._get_inflation(grid, position_m)
        return np.maximum(rates, np.interp(self._scale_positions(grid, position_m), *self._min_rates))

    def initialise_rates(self, rates: FloatArray) -> None:
        """Start the estimation from `rates`, one for each alignment, or from the typical rate if that is higher.

        A lower initial rate would attribute tight curves to the heavy tails of the receivers' errors.
        """
        self.rate.initialise_variances(np.maximum(rates, self.rate.family_variance))

    def set_min_rates(self, grid: Grid, rates: FloatArray) -> None:
        """Keep the variance per metre above `rates`, which has a value for each point of `grid`."""
        self._min_rates = self._scale_positions(grid, grid.position_m), rates

    def update_rates(self, grid: Grid, position_m: FloatArray, squares: FloatArray, freedom: FloatArray) -> float:
        """Re-estimate the rates from the standardised `squares` and the degrees of `freedom` of steps at `position_m`.

        Return the change, in standard errors.
        """
        inflation = self._get_inflation(grid, position_m) * squares / np.maximum(freedom, 1e-9) / NORMAL_CORE_SIGMAS**2
        self._scaled_position = self._scale_positions(grid, position_m)
        self._inflation = np.clip(inflation, 1, MAX_CURVATURE_INFLATION)
        alignment_index, count = grid.find_alignments(position_m), len(grid.length_m)
        squares, freedom = (np.bincount(alignment_index, values, count) for values in (squares, freedom))
        return self.rate.update_from_sums(squares, freedom, np.full(count, 1.0))

    def _get_inflation(self, grid: Grid, position_m: FloatArray) -> FloatArray:
        return np.interp(self._scale_positions(grid, position_m), self._scaled_position, self._inflation)

    @staticmethod
    def _scale_positions(grid: Grid, position_m: FloatArray) -> FloatArray:
        return np.interp(position_m, grid.origin_m, np.arange(len(grid.origin_m)))
