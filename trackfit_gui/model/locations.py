"""Linearly referenced points: section, chainage, offset and kilometre post."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model.array_fields import declare_optional_array, normalize_array_fields

# The radius within which a point is projected onto a track. It is well above the error of a working receiver.
DEFAULT_MAX_OFFSET_M = 30.0


class MatchState(IntEnum):
    """The method by which a fix was located on the map."""

    OFF_MAP = 0
    MEASURED = 1  # by projection onto the track
    BRIDGED = 2  # from the distance travelled along the route, during dead reckoning or a receiver jump


@dataclass(frozen=True, kw_only=True, eq=False)
class Locations:
    """Points with their geographic and linear coordinates, one array element per point.

    For a point off the map, `section` is "", `section_index` is -1, and `chainage_m`, `offset_m` and `km` are NaN.
    """

    lat: FloatArray
    lon: FloatArray
    section_index: IntArray  # index into `TrackNetwork.sections`
    chainage_m: FloatArray
    offset_m: FloatArray
    km: FloatArray  # also NaN if the section is on no route between two pins with kilometre posts
    section_names: tuple[str, ...]  # one per section of the map
    # The kilometres of a named route over the section; NaN if it has none.
    line_km: FloatArray = declare_optional_array()
    line_names: tuple[tuple[str, str], ...] = ()  # the line and track of each section; empty if the map has no routes
    # Map matching sets the remaining fields.
    state: IntArray = declare_optional_array()  # `MatchState` values
    direction: IntArray = declare_optional_array()  # 1 toward increasing chainage, -1 against it, 0 if unknown
    speed_m_per_s: FloatArray = declare_optional_array()  # along the route; NaN if unknown
    confidence: FloatArray = declare_optional_array()  # the probability of the matched track; NaN if unknown

    def __post_init__(self) -> None:
        defaults = {"state": np.uint8(MatchState.OFF_MAP), "direction": np.int8(0)}
        normalize_array_fields(self, len(self.lat), **defaults, line_km=np.nan, speed_m_per_s=np.nan, confidence=np.nan)

    def __getitem__(self, rows: slice) -> Locations:
        names = (field.name for field in fields(self) if field.name not in ("section_names", "line_names"))
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def __len__(self) -> int:
        return len(self.lat)

    @cached_property
    def section(self) -> np.ndarray:
        """The section name of each point."""
        return np.array([*self.section_names, ""], object)[self.section_index]

    @property
    def line(self) -> np.ndarray:
        """The railway line to which each `line_km` refers, or ""."""
        return self._get_line_names()[:, 0]

    @property
    def track(self) -> np.ndarray:
        """The track identifier within `line` of each point, or ""."""
        return self._get_line_names()[:, 1]

    def _get_line_names(self) -> np.ndarray:
        names = self.line_names or (("", ""),) * len(self.section_names)
        return np.array([*names, ("", "")], object)[self.section_index]

    @property
    def off_map(self) -> BoolArray:
        return self.section_index < 0
