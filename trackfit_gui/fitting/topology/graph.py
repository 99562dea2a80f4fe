"""The output of the topology stage: alignments, their nodes, and the fixes matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import Line, Pin, SectionFailure, WarningMessage
from trackfit_gui.model.topology import Extent, TopologyAmbiguity, TopologyEdit


class NodeKind(StrEnum):
    SWITCH = "switch"
    CROSSING = "crossing"
    END = "end"  # of the track, or of the part that was driven
    POINT = "point"  # on plain track: a pin, or a boundary between two elements of a prior network


@dataclass(frozen=True, kw_only=True, eq=False)
class ReferenceAlignment:
    """The approximate line of one alignment, which runs on through pins and through the main route of a switch.

    `line` follows the fixes as recorded, to within a few metres, and is not moved to the pins. It is smooth, and has
    distinct vertices at most about 20 m apart. If `prior_sigma_m` is set, `line` comes from a prior network, and is
    itself an observation of the track with that standard deviation.
    """

    line: Line
    prior_sigma_m: float | None = None


@dataclass(frozen=True, kw_only=True)
class Incidence:
    """The position of a node on one alignment. At an end, `chainage_m` is exactly 0 or `line.length_m`."""

    alignment_index: int
    chainage_m: float
    is_tangent: bool = True  # parallel or antiparallel to the node's first incidence; False at a diamond crossing


@dataclass(frozen=True, kw_only=True)
class Node:
    """A point that all of `incidences` share. The first incidence is on the through route, if there is one.

    `pin` is the pin assigned to the node, with its coordinates as given. Its perpendicular foot sets the chainages.
    """

    kind: NodeKind
    incidences: tuple[Incidence, ...]
    pin: Pin | None = None
    azimuth_deg: float | None = None  # if set, the tangent incidences have this direction or its opposite


@dataclass(frozen=True, kw_only=True, eq=False)
class MatchedFixes:
    """Each fix that lies along an alignment, once, sorted by `pass_index` and then `fix_index`."""

    pass_index: IntArray
    fix_index: IntArray
    alignment_index: IntArray
    chainage_m: FloatArray  # on the reference line, to within some metres
    is_forward: BoolArray  # the train moves toward increasing chainage
    is_reversed: BoolArray  # the pass has reversed an odd number of times
    is_dead_reckoned: BoolArray
    status: IntArray  # of `FixStatus`; only fixes that are `USED` are observations


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackGraph:
    """An alignment may extend past its outermost nodes. The fixes there are observations, but are in no section."""

    alignments: tuple[ReferenceAlignment, ...]
    nodes: tuple[Node, ...]
    fixes: MatchedFixes


@dataclass(frozen=True, kw_only=True)
class SectionSpan:
    """The part of one alignment between two nodes. It runs against the alignment if `start_m` exceeds `end_m`."""

    name: str
    alignment_index: int
    start_node: int
    end_node: int
    start_m: float  # the `chainage_m` of an incidence of `start_node`
    end_m: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Topology:
    """A track graph, and the findings of its inference. Nodes with pins come first, in the order of the pins."""

    graph: TrackGraph
    extent: Extent = Extent.ALL
    failures: tuple[SectionFailure, ...] = ()
    warnings: tuple[WarningMessage, ...] = ()
    unvisited_pins: tuple[Pin, ...] = ()  # left out under `Extent.ALL`
    ambiguities: tuple[TopologyAmbiguity, ...] = ()
    edits: tuple[TopologyEdit, ...] = ()
    fixed_sections: tuple[SectionSpan, ...] | None = None  # from plans or a prior network; if None, nodes divide them
    node_names: Mapping[int, str] = field(default_factory=dict)  # by node index; these override all other names
