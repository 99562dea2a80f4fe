"""The input and the output of ALLopt, MPMopt and DCopt."""

from collections.abc import Callable
from dataclasses import dataclass

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import StopReason

# A method calls this with its vertices and its AD at least every 100 ms. It raises `Cancelled` to stop the method.
type IterationCallback = Callable[[FloatArray, float], None]


@dataclass(frozen=True, kw_only=True, eq=False)
class Cloud:
    """The fixes of all passes on one section, sorted by `along_m`, their approximate chainage."""

    xy: FloatArray
    along_m: FloatArray
    start_xy: FloatArray
    end_xy: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Polyline:
    """The vertices that a method fits to a `Cloud`."""

    xy: FloatArray
    sigma_m: FloatArray  # at each vertex: from the noise in the fixes and from the chord error
    setting_error_m: float
    stop: StopReason
