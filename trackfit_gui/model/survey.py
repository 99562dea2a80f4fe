"""Receiver logs: passes of fixes, and the survey that groups them."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import override

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model.array_fields import declare_optional_array, normalize_array_fields
from trackfit_gui.model.array_parameters import to_bool_array, to_code_array, to_time_array
from trackfit_gui.model.coordinate_system import CoordinateSystem
from trackfit_gui.model.errors import TrackFitError
from trackfit_gui.model.warning_messages import WarningMessage, to_warning_messages

# The GPS epoch, 6 January 1980. An earlier time gives only the intervals between the fixes of a log without a date.
GPS_EPOCH_S = 315_964_800


def mask_undated_times(time_s: FloatArray | float) -> FloatArray:
    """Return `time_s` with NaN for each time that has no date."""
    return np.where(time_s >= GPS_EPOCH_S, time_s, np.nan)


class FixQuality(IntEnum):
    """The solution type that a receiver reports for a fix. It does not guarantee any accuracy."""

    UNKNOWN = 0
    SINGLE = 1
    DIFFERENTIAL = 2
    RTK_FLOAT = 3
    RTK_FIXED = 4
    DEAD_RECKONING = 5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ").replace("rtk", "RTK")


class HeightDatum(StrEnum):
    UNKNOWN = "unknown"
    ELLIPSOID = "ellipsoid"
    SEA_LEVEL = "sea level"


@dataclass(frozen=True, kw_only=True)
class Antenna:
    """The mounting position of the antenna on the vehicle."""

    height_m: float = 0.0  # above top of rail
    offset_m: float = 0.0  # from the vehicle's centre line, positive to the right of the initial direction of travel
    along_m: float = 0.0  # from the midpoint between the bogie pivots, toward either end of the vehicle
    bogie_spacing_m: float = 0.0  # between the bogie pivots


@dataclass(frozen=True, kw_only=True, eq=False)
class Pass:
    """The fixes of one log, in recording order. Unknown values are NaN."""

    name: str
    lat: FloatArray
    lon: FloatArray
    time_s: FloatArray = declare_optional_array()  # Unix time or, if the log has no date, seconds from any origin
    height_m: FloatArray = declare_optional_array()
    # The height of the geoid above the ellipsoid: ellipsoidal height = sea-level height + separation.
    geoid_separation_m: FloatArray = declare_optional_array()
    accuracy_m: FloatArray = declare_optional_array()  # the horizontal accuracy that the receiver reports
    quality: IntArray = declare_optional_array()  # `FixQuality` values
    excluded: BoolArray = declare_optional_array()  # set by the user; all true for a disabled pass
    height_datum: HeightDatum = HeightDatum.UNKNOWN
    antenna: Antenna = Antenna()
    source: str = ""  # the path of the input file
    coordinate_system: CoordinateSystem | None = None  # of the input file; None for WGS 84 degrees

    def __post_init__(self) -> None:
        object.__setattr__(self, "time_s", to_time_array(self.time_s, "time_s"))
        object.__setattr__(self, "quality", to_code_array(self.quality, "quality", len(FixQuality)))
        object.__setattr__(self, "excluded", to_bool_array(self.excluded, "excluded"))
        nan_fields = dict.fromkeys(("lat", "lon", "time_s", "height_m", "geoid_separation_m", "accuracy_m"), np.nan)
        normalize_array_fields(self, len(self.lat), **nan_fields, quality=np.uint8(FixQuality.UNKNOWN), excluded=False)
        if not (is_valid := (np.abs(self.lat) <= 90) & np.isfinite(self.lon)).all():
            invalid_index = is_valid.argmin()
            raise TrackFitError(
                f"Pass {self.name}, fix {invalid_index + 1}: latitude {self.lat[invalid_index]}, "
                f"longitude {self.lon[invalid_index]} is not a valid position on the Earth"
            )

    def __len__(self) -> int:
        return len(self.lat)

    @override
    def __repr__(self) -> str:
        return f"<Pass {self.name!r}: {len(self):,} fixes>"


@dataclass(frozen=True, eq=False)
class Survey:
    """A set of passes with unique names."""

    passes: tuple[Pass, ...] = ()
    warnings: tuple[WarningMessage, ...] = ()  # produced while the logs were read
    transformations: tuple[str, ...] = ()  # the name and accuracy of each coordinate transformation to WGS 84

    def __post_init__(self) -> None:
        object.__setattr__(self, "warnings", to_warning_messages(self.warnings))

    @property
    def fixes(self) -> int:
        """The total number of fixes."""
        return sum(map(len, self.passes))

    @override
    def __repr__(self) -> str:
        return f"<Survey: {len(self.passes):,} passes, {self.fixes:,} fixes>"
