"""What pins and junctions say about one alignment while its elements are selected."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.adjustment.observations import Table
from trackfit_gui.geometry.arrays import FloatArray

# The offset's covariance comes from a solution that used the same pins, so it is widened by this factor on sigma.
OFFSET_SIGMA_FACTOR = 3.0
# A branch is anchored at two points this far apart, with this sigma each, which fixes its direction at the switch.
TANGENT_BASELINE_M, TANGENT_SIGMA_M = 2.0, 0.002
# The sigma of an exact pin in the linear adjustment of the elements. The closure removes the remaining residual.
ELEMENT_PIN_SIGMA_FLOOR_M = 0.005


@dataclass(frozen=True, kw_only=True, eq=False)
class Anchors(Table):
    """Points on the line as the receivers see it. Their covariance is diag(`variance`) + `modes_m` · `modes_m`ᵀ."""

    chainage_m: FloatArray
    value_m: FloatArray
    variance: FloatArray
    modes_m: FloatArray

    def compute_whitening_matrix(self) -> FloatArray:
        """Return the matrix that makes the residuals independent, with unit variance."""
        return np.linalg.inv(np.linalg.cholesky(np.diag(self.variance) + self.modes_m @ self.modes_m.T))


def build_anchors(smooth: Estimator) -> Iterator[Anchors]:
    """Yield the anchors of each alignment: its pins, and the ends at which it leaves another alignment."""
    grid, pins, system = smooth.problem.grid, smooth.problem.pins[smooth.is_pin_used], smooth.system
    pin_alignment, line_variance = grid.find_alignments(pins.position_m), system.compute_adjusted_variances("true line")
    # The uncertainty of the receivers' mean offset moves all pins together, relative to the readings.
    offset_sigma_m = OFFSET_SIGMA_FACTOR * np.sqrt(system.compute_total_offset_variances())
    branch_m = smooth.problem.junctions.position_m[:, 1]
    branch_alignment = grid.find_alignments(branch_m)
    for index, (origin_m, length_m) in enumerate(zip(grid.origin_m.tolist(), grid.length_m.tolist(), strict=False)):
        own = pins[pin_alignment == index]
        end_m = branch_m[branch_alignment == index]
        inward_m = np.copysign(min(TANGENT_BASELINE_M, length_m / 4), origin_m + length_m / 2 - end_m)
        tangent_m = np.concatenate([end_m, end_m + inward_m])
        end_modes_m = np.tile(np.diag(np.sqrt(np.interp(end_m, grid.position_m, line_variance))), (2, 1))
        modes_m = np.zeros((len(own) + len(tangent_m), 2 + len(end_m)))
        modes_m[: len(own), :2], modes_m[len(own) :, 2:] = own.normal * offset_sigma_m[index], end_modes_m
        yield Anchors(
            chainage_m=np.concatenate([own.position_m, tangent_m]) - origin_m,
            value_m=np.concatenate(
                [own.value_m + own.normal @ smooth.get_common_offset(), smooth.evaluate_line(tangent_m)]
            ),
            variance=np.concatenate(
                [own.sigma_m**2 + ELEMENT_PIN_SIGMA_FLOOR_M**2, np.full(len(tangent_m), TANGENT_SIGMA_M**2)]
            ),
            modes_m=modes_m,
        )
