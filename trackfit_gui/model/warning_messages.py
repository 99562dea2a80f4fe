"""Warning messages with a typed kind, so that code never has to match on their text."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import Self


class WarningKind(Enum):
    """The cause of a warning. Each comment states what the warning's `subject` names."""

    UNSPECIFIED = auto()  # no subject; the warning was supplied as a plain string
    FILE_CONTENT = auto()  # the file, of which some content was skipped or interpreted with a default
    SKIPPED_INPUT = auto()  # the file or directory
    UNUSED_PIN = auto()  # the pin
    REPEATED_PIN = auto()  # the pin into which the repeated observations were merged
    TRACK_CHANGE = auto()  # the section
    UNUSED_PASS = auto()  # the pass
    UNUSED_CANT = auto()  # no subject
    TOPOLOGY = auto()  # no subject
    OTHER_TRACK = auto()  # the section
    UNMAPPED_TRACK = auto()  # a pass that ran on track which the prior network lacks
    HEIGHT_DATUM = auto()  # no subject
    HEIGHT_TOLERANCE = auto()  # no subject
    MODIFIED_MAP = auto()  # the map file
    VERTEX_OVERRIDE = auto()  # the section
    UNMATCHED_OVERRIDE = auto()  # the section on which the override was created


class WarningMessage(str):
    """The text of a warning, with its `kind` and the name of its `subject`. It compares and hashes as its text."""

    kind: WarningKind
    subject: str | None

    def __new__(cls, text: str, kind: WarningKind = WarningKind.UNSPECIFIED, subject: str | None = None) -> Self:
        message = super().__new__(cls, text)
        message.kind, message.subject = kind, subject
        return message

    @classmethod
    def from_file(cls, file_name: str, text: str, kind: WarningKind) -> Self:
        """Create a warning whose subject is `file_name`, and whose text is prefixed with it."""
        return cls(f"{file_name}: {text}", kind, file_name)


def to_warning_messages(warnings: Iterable[str]) -> tuple[WarningMessage, ...]:
    """Return `warnings`, with each plain string converted to a warning of unspecified kind."""
    return tuple(warning if isinstance(warning, WarningMessage) else WarningMessage(warning) for warning in warnings)
