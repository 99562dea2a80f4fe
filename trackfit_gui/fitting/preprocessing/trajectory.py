"""The planar representation of a pass, which is the input of all detectors."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.ellipsoid import SEMI_MAJOR_AXIS_M
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.model import FixQuality, Pass

# Without times, a pass is assumed to have the usual logging period, or a longer one if this speed would be exceeded.
# The speed is low, so that the acceleration limit allows tight curves between sparse fixes.
DEFAULT_PERIOD_S, DEFAULT_SPEED_M_PER_S = 1.0, 10.0
# Enough for a median within a few per cent.
MAX_SAMPLE_COUNT = 1000
# A step is a gap if it is longer than this distance and than this multiple of the median step.
MIN_GAP_M, MIN_GAP_STEP_RATIO = 150.0, 6.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Trajectory:
    """A subset of the fixes of one pass, in recording order."""

    fix_index: IntArray
    xy: ComplexArray  # metres in a conformal plane of arbitrary orientation
    time_s: FloatArray  # strictly increasing, from an arbitrary origin
    accuracy_m: FloatArray  # as the receiver states it; 0 if unknown
    is_flagged: BoolArray  # as dead reckoning, by the receiver
    jump: ComplexArray  # the step in the error from the previous fix, where outlier removal left one; else 0
    has_times: bool  # False if `time_s` is assumed

    @classmethod
    def from_pass(cls, survey_pass: Pass, ecef: FloatArray, fix_index: IntArray) -> Self:
        """Select the fixes at `fix_index`, at least two, from `survey_pass`, whose positions are `ecef`."""
        xy = _project_stereographic(ecef if len(fix_index) == len(ecef) else ecef[fix_index])
        time_s = _regularize_times(survey_pass.time_s[fix_index])
        has_times = time_s is not None
        if time_s is None:
            period_s = max(DEFAULT_PERIOD_S, compute_median_step(xy) / DEFAULT_SPEED_M_PER_S)
            time_s = np.arange(len(xy), dtype=np.float64) * period_s
        return cls(
            fix_index=fix_index,
            xy=xy,
            time_s=time_s,
            accuracy_m=np.fmax(survey_pass.accuracy_m[fix_index], 0.0),
            is_flagged=survey_pass.quality[fix_index] == FixQuality.DEAD_RECKONING.value,
            jump=np.zeros(len(xy), complex),
            has_times=has_times,
        )

    def __len__(self) -> int:
        return len(self.xy)

    def remove_fixes(self, is_removed: BoolArray) -> Self:
        """Return the trajectory without the fixes where `is_removed` is true."""
        if not is_removed.any():
            return self
        return self._select_rows(~is_removed)

    def reverse_time(self) -> Self:
        """Return the time-reversed trajectory."""
        return replace(self._select_rows(slice(None, None, -1)), time_s=-self.time_s[::-1])

    def _select_rows(self, rows: BoolArray | slice) -> Self:
        array_names = "fix_index", "xy", "time_s", "accuracy_m", "is_flagged", "jump"
        return replace(self, **{name: getattr(self, name)[rows] for name in array_names})


def compute_median_step(values: IntArray | FloatArray | ComplexArray) -> float:
    """Return the lower median of the distance between adjacent `values`, from a sample."""
    stride = len(values) // MAX_SAMPLE_COUNT + 1
    steps = np.sort(np.abs(values[1::stride] - values[:-1:stride]))
    return float(steps[(len(steps) - 1) // 2])


def compute_gap_threshold(xy: ComplexArray) -> float:
    """Return the length, in metres, above which a step between adjacent `xy` is a gap."""
    return max(MIN_GAP_M, MIN_GAP_STEP_RATIO * compute_median_step(xy))


@compile_kernel
def compute_dot(first: complex, second: complex) -> float:
    """Return the dot product of two plane vectors."""
    return first.real * second.real + first.imag * second.imag


@compile_kernel
def compute_segment_offset(point: complex, start: complex, end: complex) -> complex:
    """Return the vector to `point` from the nearest point of the segment from `start` to `end`."""
    edge = end - start
    fraction = compute_dot(point - start, edge) / (compute_dot(edge, edge) + 1e-18)
    return point - start - min(max(fraction, 0.0), 1.0) * edge


def _project_stereographic(ecef: FloatArray) -> ComplexArray:
    """Project `ecef` about its median. The scale error is below 1% within 1,200 km."""
    sample = np.sort(ecef[:: len(ecef) // 8 + 1], axis=0)
    x, y, z = sample[len(sample) // 2].tolist()
    lat, lon = math.atan2(z, math.hypot(x, y)), math.atan2(y, x)
    sin_lat, cos_lat, sin_lon, cos_lon = math.sin(lat), math.cos(lat), math.sin(lon), math.cos(lon)
    east = -sin_lon, cos_lon, 0.0
    north = -sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat
    up = cos_lat * cos_lon, cos_lat * sin_lon, sin_lat
    # The centre of projection is just outside the ellipsoid, so that the antipode has a finite image.
    scale = 2 * SEMI_MAJOR_AXIS_M / (SEMI_MAJOR_AXIS_M + 1 + ecef @ np.array(up))
    xy: ComplexArray = (ecef @ np.array([east, north]).T).view(complex)[:, 0] * scale
    return xy


def _regularize_times(time_s: FloatArray) -> FloatArray | None:
    """Return strictly increasing times with the intervals of `time_s`, or None if it has no two distinct values.

    Missing and repeated times are interpolated, and a log that is listed newest first is reversed in time.
    """
    if (time_s[1:] > time_s[:-1]).all():
        return time_s
    rows = np.flatnonzero(np.isfinite(time_s))
    rows = rows[np.diff(time_s[rows], prepend=np.inf) != 0]
    if len(rows) < 2:
        return None
    intervals_s = np.abs(np.diff(time_s[rows]))
    period_s = np.median(intervals_s / np.diff(rows))
    knots = np.concatenate([[-1], rows, [len(time_s)]])
    elapsed_s = np.cumsum(np.r_[0, (rows[0] + 1) * period_s, intervals_s, (len(time_s) - rows[-1]) * period_s])
    return np.interp(np.arange(len(time_s)), knots, elapsed_s)
