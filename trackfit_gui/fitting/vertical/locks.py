"""The values that constraints fix in a profile."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from trackfit_gui.fitting.vertical.alignment import CurveBasis
from trackfit_gui.geometry.arrays import FloatArray

GRADIENT_BASELINE_M = 100.0  # converts a gradient to a height, so that the residuals of all locks are comparable


class LockKind(Enum):
    HEIGHT = auto()
    GRADIENT = auto()
    CONSTANT = auto()  # a gradient of any value
    RADIUS = auto()  # positive in a sag
    CURVE_LENGTH = auto()


@dataclass(frozen=True, kw_only=True, eq=False)
class Lock:
    """A fixed `value` at `distance_m` along an alignment, on the heights before they are levelled."""

    kind: LockKind
    alignment_index: int
    distance_m: float
    value: float
    element_index: int = -1  # the level of a gradient, or the ramp of a curve, in the design
    constant_m: FloatArray | None = None  # the two distances between which a gradient has no curve

    def build_equation(self, basis: CurveBasis) -> tuple[FloatArray, float]:
        """Return the coefficients of the heights of the points of intersection, and the right-hand side in metres."""
        inner_m = basis.intersection_m[1:-1]
        if self.kind is LockKind.HEIGHT:
            return basis.compute_rows(np.array([self.distance_m])).toarray()[0], self.value
        if self.kind is LockKind.GRADIENT:
            row, value = basis.to_gradients[[inner_m.searchsorted(self.distance_m)]], self.value
        elif self.kind is LockKind.RADIUS and len(inner_m):
            index = np.abs(inner_m - self.distance_m).argmin()
            row, value = basis.to_changes[[index]], float(basis.end_m[index] - basis.start_m[index]) / self.value
        else:  # `basis` already has the position and the length of each curve
            return np.zeros(len(basis.intersection_m)), 0.0
        return GRADIENT_BASELINE_M * row.toarray()[0], GRADIENT_BASELINE_M * value
