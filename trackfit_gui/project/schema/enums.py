"""The stored value of each enum member. These strings are file format identifiers, not display text: never edit one.

Arrays of `FixStatus` and `FixQuality` store the members' integer values, so those enums must not be renumbered.
"""

from enum import Enum

from trackfit_gui.model import ConstraintKind, HeightDatum, Method, PinStatus, StopReason, WarningKind
from trackfit_gui.model.topology import EvidenceGrade, Extent, TopologyEditKind


class EnumTable[Member: Enum]:
    """A two-way mapping between the members of an enum and their stored values."""

    def __init__(self, stored_values: dict[Member, str]) -> None:
        self._stored_values = stored_values
        self._members = {stored_value: member for member, stored_value in stored_values.items()}

    def encode_member(self, member: Member) -> str:
        return self._stored_values[member]

    def decode_member(self, stored_value: str) -> Member:
        if stored_value not in self._members:
            raise ValueError(f"invalid enum value {stored_value!r}, expected one of {list(self._members)}")
        return self._members[stored_value]


HEIGHT_DATUMS = EnumTable(
    {HeightDatum.UNKNOWN: "unknown", HeightDatum.ELLIPSOID: "ellipsoid", HeightDatum.SEA_LEVEL: "sea level"}
)
METHODS = EnumTable({Method.CS: "cs", Method.MPMOPT: "mpmopt", Method.DCOPT: "dcopt", Method.ALLOPT: "allopt"})
WARNING_KINDS = EnumTable(
    {
        WarningKind.UNSPECIFIED: "unspecified",
        WarningKind.FILE_CONTENT: "file_content",
        WarningKind.SKIPPED_INPUT: "skipped_input",
        WarningKind.UNUSED_PIN: "unused_pin",
        WarningKind.REPEATED_PIN: "repeated_pin",
        WarningKind.TRACK_CHANGE: "track_change",
        WarningKind.UNUSED_PASS: "unused_pass",
        WarningKind.UNUSED_CANT: "unused_cant",
        WarningKind.TOPOLOGY: "topology",
        WarningKind.OTHER_TRACK: "other_track",
        WarningKind.UNMAPPED_TRACK: "unmapped_track",
        WarningKind.HEIGHT_DATUM: "height_datum",
        WarningKind.HEIGHT_TOLERANCE: "height_tolerance",
        WarningKind.MODIFIED_MAP: "modified_map",
        WarningKind.VERTEX_OVERRIDE: "vertex_override",
        WarningKind.UNMATCHED_OVERRIDE: "unmatched_override",
    }
)
STOP_REASONS = EnumTable(
    {
        StopReason.SETTING_ERROR_REACHED: "reached the setting error",
        StopReason.NOISE_FLOOR: (
            "the setting error is below the noise in the fixes, so more vertices would only follow the noise"
        ),
        StopReason.NO_IMPROVEMENT: "a new vertex lowered AD by less than 1%",
        StopReason.TOO_FEW_FIXES: "there are too few fixes for more vertices",
        StopReason.CONVERGED: "converged",
        StopReason.ITERATION_LIMIT: "iteration limit",
    }
)
CONSTRAINT_KINDS = EnumTable(
    {
        ConstraintKind.RADIUS: "radius",
        ConstraintKind.TRANSITION_LENGTH: "transition_length",
        ConstraintKind.STRAIGHT: "straight",
        ConstraintKind.MERGE: "merge",
        ConstraintKind.SPLIT: "split",
        ConstraintKind.INSERT: "insert",
        ConstraintKind.DELETE: "delete",
        ConstraintKind.MIN_LENGTH: "min_length",
        ConstraintKind.POINT: "point",
        ConstraintKind.DESIGN: "design",
        ConstraintKind.GRADIENT: "gradient",
        ConstraintKind.VERTICAL_RADIUS: "vertical_radius",
        ConstraintKind.CONSTANT_GRADIENT: "constant_gradient",
        ConstraintKind.VERTICAL_MERGE: "vertical_merge",
        ConstraintKind.VERTICAL_SPLIT: "vertical_split",
        ConstraintKind.VERTICAL_DELETE: "vertical_delete",
        ConstraintKind.HEIGHT: "height",
        ConstraintKind.VERTICAL_DESIGN: "vertical_design",
    }
)
PIN_STATUSES = EnumTable({PinStatus.USED: "used", PinStatus.REJECTED: "rejected", PinStatus.CHECK_POINT: "check point"})
EXTENTS = EnumTable({Extent.PINS: "pins", Extent.ALL: "all"})
EVIDENCE_GRADES = EnumTable(
    {
        EvidenceGrade.CONFIRMED: "confirmed",
        EvidenceGrade.SINGLE_PASS: "single_pass",
        EvidenceGrade.AMBIGUOUS: "ambiguous",
        EvidenceGrade.ACCEPTED: "accepted",
        EvidenceGrade.UNSURVEYED: "unsurveyed",
    }
)
TOPOLOGY_EDIT_KINDS = EnumTable(
    {
        TopologyEditKind.ACCEPT: "accept",
        TopologyEditKind.DELETE: "delete",
        TopologyEditKind.CONNECT: "connect",
        TopologyEditKind.MERGE: "merge",
        TopologyEditKind.ASSIGN_PASS: "assign_pass",
    }
)
