"""Cubic B-splines, as rows of a design matrix."""

from functools import cached_property

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel


class SplineBasis:
    """Cubic B-splines on the ascending `breaks`, where break i is a knot `multiplicity[i]` times.

    A simple knot keeps the second derivative continuous, a double knot only the first, and a fourfold knot separates
    two independent curves. The first and last breaks must be fourfold. Span i lies between breaks i and i + 1.
    """

    def __init__(self, breaks: FloatArray, multiplicity: IntArray) -> None:
        self.breaks, self.knots = breaks, np.repeat(breaks, multiplicity)
        self.size = len(self.knots) - 4
        self._first_coefficient = np.cumsum(multiplicity)[:-1] - 4

    @cached_property
    def supports(self) -> FloatArray:
        """The start and end of each basis function, one row each."""
        return np.column_stack([self.knots[:-4], self.knots[4:]])

    def find_spans(self, position: FloatArray) -> IntArray:
        """Return the index of the span that contains each `position`, or of the nearest span."""
        return np.searchsorted(self.breaks[1:-1], position, side="right")

    def compute_rows(
        self, position: FloatArray, derivative: int = 0, span: IntArray | None = None
    ) -> tuple[IntArray, FloatArray]:
        """Return the indices of the four basis functions at each `position`, and their `derivative`th derivatives.

        `span` selects the polynomial piece, which matters at a break.
        """
        first = self._first_coefficient[self.find_spans(position) if span is None else span]
        values = _evaluate_basis(self.knots, first, np.ascontiguousarray(position, float), derivative)
        return first[:, None] + np.arange(4), values

    def evaluate_spline(
        self, coefficients: FloatArray, position: FloatArray, derivative: int = 0, span: IntArray | None = None
    ) -> FloatArray:
        """Return the spline with `coefficients` at each `position`. See `compute_rows` for the other parameters."""
        index, values = self.compute_rows(position, derivative, span)
        return np.einsum("ij,ij->i", coefficients[index], values)

    @property
    def sample_positions(self) -> FloatArray:
        """The positions at which `approximate_function` samples a function: the middle knot of each basis function."""
        return self.knots[2:-2]

    def approximate_function(self, value: FloatArray, slope: FloatArray, curvature: FloatArray) -> FloatArray:
        """Return the coefficients of the de Boor-Fix quasi-interpolant, from derivatives at `sample_positions`."""
        before, after = self.knots[1:-3] - self.sample_positions, self.knots[3:-1] - self.sample_positions
        return value + slope * (before + after) / 3 + curvature * before * after / 6


@compile_kernel
def _evaluate_basis(knots: FloatArray, first: IntArray, position: FloatArray, derivative: int) -> FloatArray:
    """Run the Cox-de Boor recursion, with its differentiated form in the last `derivative` degrees."""
    values = np.zeros((len(position), 4))
    for row in range(len(position)):
        span, x = first[row] + 3, position[row]
        values[row, 0] = 1.0
        for degree in range(1, 4):
            carry = 0.0
            for k in range(degree):
                lower, upper = knots[span + k + 1 - degree], knots[span + k + 1]
                scaled = values[row, k] / (upper - lower)
                if degree > 3 - derivative:
                    values[row, k], carry = carry - degree * scaled, degree * scaled
                else:
                    values[row, k], carry = carry + (upper - x) * scaled, (x - lower) * scaled
            values[row, degree] = carry
    return values
