"""The track network: sections that are joined at pins."""

from dataclasses import dataclass
from typing import override

from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model.adjustment_statistics import AdjustmentStatistics
from trackfit_gui.model.constraints import ConstraintResult
from trackfit_gui.model.coordinate_system import CoordinateSystem, find_most_common_system
from trackfit_gui.model.fit_results import Misclosure, SectionFailure, SectionFit
from trackfit_gui.model.line import Line
from trackfit_gui.model.pins import Cant, Pin
from trackfit_gui.model.section_attributes import SectionAttributes
from trackfit_gui.model.settings import Settings
from trackfit_gui.model.survey import HeightDatum
from trackfit_gui.model.topology import SectionEvidence, TopologyAmbiguity
from trackfit_gui.model.warning_messages import WarningMessage, to_warning_messages
from trackfit_gui.version import __version__

# The name of a section, and whether the end is its start.
type NamedEnd = tuple[str, bool]


@dataclass(frozen=True, kw_only=True, eq=False)
class Section:
    """The track between two pins."""

    name: str
    start_pin: str
    end_pin: str
    vertices: Line  # from the track point of `start_pin` to that of `end_pin`
    fit: SectionFit | None = None  # None if the map was read from a map file
    attributes: SectionAttributes | None = None  # read from an onboard map; if None, they are derived from `fit`
    evidence: SectionEvidence | None = None  # None if the map was read from a map file

    @property
    def fitted_line(self) -> Line:
        """The line before compaction, or `vertices` if `fit` is None."""
        return self.fit.line if self.fit else self.vertices

    @override
    def __repr__(self) -> str:
        return f"<Section {self.name!r}: {len(self.vertices):,} vertices, {self.vertices.length_m:,.1f} m>"


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The program version, settings and inputs that produced a map."""

    version: str = __version__
    settings: Settings | None = None
    inputs: tuple[str, ...] = ()  # file names without directories
    transformations: tuple[str, ...] = ()
    input_system: CoordinateSystem | None = None  # overrides that of the pins; a map file stores it once for all pins
    project_system: CoordinateSystem | None = None  # the user's selection, if any


@dataclass(frozen=True, kw_only=True, eq=False)
class PassUsage:
    """The status of each fix of one pass, combined over all sections."""

    name: str
    status: IntArray  # `FixStatus` values


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackNetwork:
    """The data of a track map. `TrackMap` adds the linear referencing methods."""

    sections: tuple[Section, ...]
    pins: tuple[Pin, ...]  # at their track points, except that located objects keep their own positions
    height_datum: HeightDatum = HeightDatum.UNKNOWN
    provenance: Provenance = Provenance()
    # The navigable directed pairs of section ends from a network file. If None, they are derived from the geometry.
    navigable_ends: frozenset[tuple[NamedEnd, NamedEnd]] | None = None
    # A fit sets the remaining fields.
    failures: tuple[SectionFailure, ...] = ()  # the map is incomplete unless this is empty
    cant: tuple[Cant, ...] = ()
    misclosures: tuple[Misclosure, ...] = ()
    adjustments: tuple[AdjustmentStatistics, ...] = ()  # one for each connected network
    constraint_results: tuple[ConstraintResult, ...] = ()  # in the order of the constraints
    ambiguities: tuple[TopologyAmbiguity, ...] = ()
    uses: tuple[PassUsage, ...] = ()  # in the order of `Survey.passes`
    warnings: tuple[WarningMessage, ...] = ()
    sources: tuple[str, ...] = ()  # the input paths, which an export must not overwrite

    def __post_init__(self) -> None:
        object.__setattr__(self, "warnings", to_warning_messages(self.warnings))

    @property
    def vertex_count(self) -> int:
        return sum(len(section.vertices) for section in self.sections)

    @property
    def input_system(self) -> CoordinateSystem | None:
        """The coordinate system of the inputs. It gives the map's reference frame and common datum error."""
        return self.provenance.input_system or find_most_common_system(pin.coordinate_system for pin in self.pins)

    @property
    def coordinate_system(self) -> CoordinateSystem | None:
        """The coordinate system that the user selected, or else that of the inputs."""
        return self.provenance.project_system or self.input_system

    @property
    def tolerance_m(self) -> float:
        """The compaction tolerance, or its default if `provenance` has no settings."""
        return (self.provenance.settings or Settings()).tolerance_m
