"""The options and findings of topology inference: extent, evidence, ambiguities, and the user's edits."""

from dataclasses import dataclass
from enum import StrEnum

from trackfit_gui.model.errors import TrackFitError

type LatLon = tuple[float, float]  # degrees, WGS 84


class Extent(StrEnum):
    """The part of the driven track that a fit maps."""

    PINS = "pins"  # the track that joins pins; every pin must be on the map
    ALL = "all"  # all driven track; pins are optional control


class EvidenceGrade(StrEnum):
    """The strength of the evidence that a section exists. The value is shown to the user."""

    CONFIRMED = "confirmed"  # two or more passes measured it
    SINGLE_PASS = "single pass"
    AMBIGUOUS = "ambiguous"  # it is part of a `TopologyAmbiguity`
    ACCEPTED = "accepted"  # the user accepted or connected it
    UNSURVEYED = "unsurveyed"  # no pass measured it


@dataclass(frozen=True, kw_only=True)
class SectionEvidence:
    """The evidence for one section."""

    grade: EvidenceGrade
    passes: tuple[str, ...] = ()  # the names of the passes with used fixes on it that are not dead-reckoned


class TopologyEditKind(StrEnum):
    """A user's decision about the topology. Each comment gives the meaning of the edit's `points`."""

    ACCEPT = "accept"  # a line along track to include, regardless of the evidence for it
    DELETE = "delete"  # a line along a section to remove, or the single point of a crossing that is a flyover
    CONNECT = "connect"  # two points on track, to be joined by a new section
    MERGE = "merge"  # a line along a section that is the same track as its neighbour
    ASSIGN_PASS = "assign pass"  # a line along the section that the pass `pass_name` ran on


@dataclass(frozen=True, kw_only=True)
class TopologyEdit:
    """A decision that refers to track by position, so that it still applies after a refit renames or moves sections."""

    kind: TopologyEditKind
    points: tuple[LatLon, ...]
    pass_name: str = ""

    def __post_init__(self) -> None:
        if not self.points or not all(abs(lat) <= 90 and abs(lon) <= 360 for lat, lon in self.points):
            raise TrackFitError(
                f"The points of the edit '{self.kind}' must be one or more valid latitudes and longitudes"
            )
        if self.kind is TopologyEditKind.CONNECT and len(self.points) != 2:
            raise TrackFitError(f"The edit '{self.kind}' needs 2 points, got {len(self.points)}")
        if self.kind is TopologyEditKind.ASSIGN_PASS and not self.pass_name:
            raise TrackFitError(f"The edit '{self.kind}' needs a pass_name")


@dataclass(frozen=True, kw_only=True)
class TopologyAlternative:
    """One interpretation of ambiguous data, and the edit that selects it."""

    description: str
    edit: TopologyEdit


@dataclass(frozen=True, kw_only=True)
class TopologyAmbiguity:
    """A location where the data fits more than one topology. The map uses the first of `alternatives`."""

    description: str
    lat: float
    lon: float
    passes: tuple[str, ...]
    alternatives: tuple[TopologyAlternative, ...]
