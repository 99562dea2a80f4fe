"""User-supplied track data: control points, section plans and cant."""

import math
from dataclasses import dataclass

from trackfit_gui.model.coordinate_system import CoordinateSystem
from trackfit_gui.model.errors import TrackFitError
from trackfit_gui.model.survey import HeightDatum

RAIL_CENTRE_SPACING_MM = 1500.0  # on standard gauge; cant is measured over this distance


@dataclass(frozen=True, kw_only=True)
class Pin:
    """A control point: a switch, signal or other point with known coordinates."""

    name: str
    lat: float
    lon: float
    kind: str = ""  # lower case; "signal", "crossing" and "check" affect the fit, and any other value is a label
    sigma_m: float = 0.0  # the standard deviation of the position
    height_m: float | None = None  # top of rail
    height_datum: HeightDatum = HeightDatum.UNKNOWN
    offset_m: float | None = None  # the unsigned distance from the centre line
    km: float | None = None  # the kilometre post
    surveyed: bool = True  # False for a pin that was created by clicking on the map
    divides: bool = True  # False for a located object, which is referenced to the map but is no input of the fit
    source: str = ""  # the path of the input file
    transformation: str = ""  # the name and accuracy of the coordinate transformation to WGS 84
    coordinate_system: CoordinateSystem | None = None  # of the input file; None for WGS 84 degrees

    @property
    def is_check_point(self) -> bool:
        """Whether the pin is excluded from the adjustment, and is only compared with the map."""
        return self.kind == "check"

    def __post_init__(self) -> None:
        for name in ("height_m", "offset_m", "km"):  # an empty cell of a data frame is NaN
            if (value := getattr(self, name)) is not None and math.isnan(value):
                object.__setattr__(self, name, None)
        if not self.name.strip():
            raise TrackFitError(f"The pin name must not be blank, got {self.name!r}")
        if not (abs(self.lat) <= 90 and abs(self.lon) <= 360):
            raise TrackFitError(
                f"Pin {self.name}: latitude {self.lat}, longitude {self.lon} is not a valid position on the Earth "
                "(latitude must be within ±90° and longitude within ±360°)"
            )
        for name, value in (("sigma_m", self.sigma_m), ("offset_m", self.offset_m)):
            if value is not None and not 0 <= value < math.inf:
                raise TrackFitError(f"Pin {self.name}: {name} must be finite and non-negative, got {value}")


@dataclass(frozen=True, kw_only=True)
class SectionPlan:
    """A user-defined section. If a fit is given any plans, it fits those and detects no other sections."""

    start_pin: str
    end_pin: str
    name: str = ""  # if empty, the name is derived from the pins
    passes: tuple[str, ...] = ()  # the names of the passes to use; if empty, all passes along the section

    @property
    def label(self) -> str:
        """The name of the resulting section."""
        return self.name or f"{self.start_pin}-{self.end_pin}"


@dataclass(frozen=True, kw_only=True)
class Cant:
    """One row of a cant table. Cant is linear between the rows of a section, and zero outside their range."""

    section: str
    chainage_m: float
    cant_mm: float  # unsigned: the outer rail of a curve is the higher one
