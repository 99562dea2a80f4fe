"""The motion of a sequence of fixes, independent of any map: distances, discontinuities and key fixes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel

# Closer fixes share their errors, so a stop or a high logging rate must not add evidence. A turnout is 3 times as long.
KEY_SPACING_M = 10.0
# Converts time to distance: the error also changes at a stop, and a train may be shunted during a logging gap.
EQUIVALENT_SPEED_M_PER_S = 2.0
# The speed is the median of this many steps, which removes up to three jumps.
SPEED_WINDOW_SIZE = 7
# The limit for service braking, and for the lateral acceleration of a tram.
MAX_ACCELERATION_M_PER_S2 = 1.5


@dataclass(frozen=True, kw_only=True, eq=False)
class Trajectory:
    """The concatenated fixes of several trips. Values that refer to the previous fix are 0 at the start of a trip."""

    ecef: FloatArray
    time_s: FloatArray
    is_dead_reckoned: BoolArray
    trip_index: IntArray  # ascending

    def __len__(self) -> int:
        return len(self.ecef)

    @cached_property
    def is_trip_start(self) -> BoolArray:
        return np.diff(self.trip_index, prepend=-1) > 0

    @cached_property
    def displacement_m(self) -> FloatArray:
        """The ECEF vector from the previous fix."""
        displacement_m = np.diff(self.ecef, axis=0, prepend=self.ecef[:1])
        displacement_m[self.is_trip_start] = 0
        return displacement_m

    @cached_property
    def step_m(self) -> FloatArray:
        return compute_lengths(self.displacement_m)

    @cached_property
    def interval_s(self) -> FloatArray:
        """The time from the previous fix, or 1 s if that is unknown or not positive."""
        interval_s = np.diff(self.time_s, prepend=np.nan)
        return np.where((interval_s > 0) & ~self.is_trip_start, interval_s, 1.0)

    @cached_property
    def gap_m(self) -> FloatArray:
        """The distance that the train may have moved since the previous fix."""
        # Without timestamps, a logging gap cannot be distinguished from a jump.
        step_m = np.where(np.isnan(self.time_s), self.step_m, self._filtered_step_m)
        return np.maximum(step_m, EQUIVALENT_SPEED_M_PER_S * self.interval_s)

    @cached_property
    def odometer_m(self) -> FloatArray:
        """The cumulative distance without the receiver's jumps. It increases strictly, for interpolation."""
        return np.cumsum(self._filtered_step_m + 1e-6)

    @cached_property
    def _filtered_step_m(self) -> FloatArray:
        speed_m_per_s = ndimage.median_filter(self.step_m / self.interval_s, SPEED_WINDOW_SIZE, mode="nearest")
        return np.minimum(speed_m_per_s * self.interval_s, self.step_m)

    @cached_property
    def key_rows(self) -> IntArray:
        """The fixes that the Viterbi algorithm matches: one per `KEY_SPACING_M`, and the ends of trips and gaps."""
        is_boundary = self.is_trip_start | (EQUIVALENT_SPEED_M_PER_S * self.interval_s > 2 * KEY_SPACING_M)
        is_key = is_boundary | np.append(self.is_trip_start[1:], True)
        _mark_spaced_points(self.ecef, is_key)
        return np.flatnonzero(is_key)

    def measure_jumps(self, rows: IntArray, min_jump_m: FloatArray) -> FloatArray:
        """Return the distance of each fix in `rows` from its extrapolation from the two before, if that is a jump.

        The value is 0 up to `min_jump_m`, and up to twice the distance that acceleration explains.
        """
        previous_rows = np.maximum(rows - 1, 0)
        interval_s, previous_interval_s = self.interval_s[rows], self.interval_s[previous_rows]
        predicted_m = self.displacement_m[previous_rows] * (interval_s / previous_interval_s)[..., None]
        max_deviation_m = MAX_ACCELERATION_M_PER_S2 * interval_s * (interval_s + previous_interval_s) / 2
        is_defined = ~(self.is_trip_start[rows] | self.is_trip_start[previous_rows])
        jump_m = compute_lengths(self.displacement_m[rows] - predicted_m)
        return np.where(is_defined & (jump_m > np.maximum(2 * max_deviation_m, min_jump_m)), jump_m, 0.0)


def compute_lengths(vectors: FloatArray) -> FloatArray:
    """Return the norms along the last axis of `vectors`, several times as fast as `np.linalg.norm`."""
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


@compile_kernel
def _mark_spaced_points(points: FloatArray, is_key: BoolArray) -> None:
    """Set `is_key` for each of `points` that is at least `KEY_SPACING_M` from the previous key point."""
    last = 0
    for i in range(len(points)):
        squared_distance = 0.0
        for axis in range(3):
            squared_distance += (points[i, axis] - points[last, axis]) ** 2
        if is_key[i] or squared_distance >= KEY_SPACING_M**2:
            is_key[i], last = True, i
