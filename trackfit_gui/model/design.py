"""A design alignment, with which the fitted track is compared."""

from dataclasses import dataclass

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.coordinate_system import CoordinateSystem
from trackfit_gui.model.line import Line
from trackfit_gui.model.survey import HeightDatum


@dataclass(frozen=True, kw_only=True, eq=False)
class DesignAlignment:
    """An alignment from a CAD file, as a line that is within 0.1 mm of its elements."""

    name: str
    line: Line
    curvature_per_m: FloatArray  # one value per segment of `line`, in the design's grid; positive to the right
    system: CoordinateSystem  # the source coordinate system of `line`
    height_datum: HeightDatum = HeightDatum.UNKNOWN
    source: str = ""  # the path of the input file
