"""The result type that all methods return for a section."""

from dataclasses import dataclass

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import ChainageInterval, Element, StopReason


@dataclass(frozen=True, kw_only=True, eq=False)
class SectionLine:
    """A fitted horizontal line, from the section's start node to its end node. The arrays have one entry per point."""

    xy: FloatArray
    position_m: FloatArray  # on the axis of the network
    sigma_m: FloatArray
    curvature_per_m: FloatArray
    stop: StopReason
    setting_error_m: float | None = None
    elements: tuple[Element, ...] = ()
    freeform: tuple[ChainageInterval, ...] = ()
    is_irregular: bool = False  # the fixes show deviations from the elements of its alignment
    constraint_cost: float = 0.0
