"""The output of preprocessing."""

from dataclasses import dataclass

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import WarningMessage


@dataclass(frozen=True, kw_only=True, eq=False)
class Trip:
    """The part of one pass between two reversals, or between gaps that are too long to bridge.

    Each array has one row for each entry of `fix_index`. At least two fixes are `USED`, and only those are
    observations. `NOT_ON_BOARD` and `INTERPOLATED` fixes still give the approximate position of the track.
    """

    pass_index: int
    reversal_count: int  # since the start of the pass
    fix_index: IntArray  # ascending; every fix of the trip that the user did not exclude
    status: IntArray  # of `FixStatus`
    is_dead_reckoned: BoolArray
    ecef: FloatArray  # (n, 3), on the ellipsoid
    noise_m: float  # the robust per-axis standard deviation from fix to fix, coordinate rounding included


@dataclass(frozen=True, kw_only=True, eq=False)
class PreprocessedSurvey:
    """The trips of all passes, in recording order."""

    trips: tuple[Trip, ...]
    status: tuple[IntArray, ...]  # of `FixStatus`, per pass and fix, including the fixes that are in no trip
    warnings: tuple[WarningMessage, ...] = ()
