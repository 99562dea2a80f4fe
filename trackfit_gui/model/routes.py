"""Named routes: navigable sequences of sections, with the kilometres of their railway line."""

import math
from dataclasses import dataclass
from typing import NamedTuple, override

from trackfit_gui.model.errors import TrackFitError
from trackfit_gui.model.line import Line
from trackfit_gui.model.network import Section


@dataclass(frozen=True, kw_only=True)
class Route:
    """The shortest path without a reversal through the pins or sections named in `via`, in that order."""

    name: str
    via: tuple[str, ...]
    km: tuple[float | None, ...] = ()  # one per entry of `via`; if any is not None, `Pin.km` is ignored
    line: str = ""  # the identifier of the railway line
    track: str = ""  # the identifier of the track within `line`

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise TrackFitError(f"The route name must not be blank, got {self.name!r}")
        if isinstance(self.via, str) or not self.via:
            raise TrackFitError(f"Route {self.name}: via must be a sequence of pin or section names, got {self.via!r}")
        km = tuple(self.km) or (None,) * len(self.via)
        if len(km) != len(self.via) or not all(value is None or math.isfinite(value) for value in km):
            raise TrackFitError(f"Route {self.name}: km must have a finite number or None for each of via, got {km}")
        vars(self).update(via=tuple(self.via), km=km)


class KilometrePost(NamedTuple):
    """The kilometre value that applies from `chainage_m` onward."""

    pin: str
    chainage_m: float
    km: float


@dataclass(frozen=True, kw_only=True, eq=False)
class RouteSection(Section):
    """The sections of `route` joined into one, which has the route's name and a continuous chainage."""

    route: Route
    parts: tuple[Section, ...]  # the joined sections, each in the direction of the route
    is_reversed: tuple[bool, ...]  # whether each of `parts` is reversed relative to its section of the map
    posts: tuple[KilometrePost, ...]
    joined_line: Line  # the concatenated fitted lines of `parts`

    @property
    @override
    def fitted_line(self) -> Line:
        """The line before compaction, or `joined_line` if `fit` is None because a part has no fit."""
        return self.fit.line if self.fit else self.joined_line


def list_parts(section: Section) -> tuple[Section, ...]:
    """Return the sections of the map that `section` consists of: those of a route, or else `section` itself."""
    return section.parts if isinstance(section, RouteSection) else (section,)
