"""The blocks of a report, independent of the output format. Every string is plain text, never markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from msgspec import Struct

from trackfit_gui.formats.maps.markup import XmlElement
from trackfit_gui.formats.maps.report.formatting import MISSING_VALUE
from trackfit_gui.formats.maps.verdict import Outcome


class Node(Struct, frozen=True, tag=True):
    """The PDF template selects the layout of a node by its tag, which is the class name."""


class Badge(Node, frozen=True):
    outcome: Outcome


class Link(Node, frozen=True):
    text: str
    anchor: str  # that of a `Part`


type Cell = str | Badge | Link


class Heading(Node, frozen=True):
    text: str
    level: int = 2


class Paragraph(Node, frozen=True):
    text: str


class Caption(Node, frozen=True):
    text: str


class BulletList(Node, frozen=True):
    items: Sequence[str]


class Metrics(Node, frozen=True):
    """A horizontal list of values, each below its label."""

    values: Mapping[str, Cell]


class Properties(Node, frozen=True):
    """A two-column list of labels and values."""

    values: Mapping[str, str]

    @classmethod
    def from_optional_values(cls, values: Mapping[str, str]) -> Self:
        """Return the list of those `values` that are not empty."""
        return cls({label: value for label, value in values.items() if value})


class Table(Node, frozen=True):
    """A table whose first `text_column_count` columns are left-aligned. The others are right-aligned."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    text_column_count: int

    @classmethod
    def from_rows(cls, header: Sequence[str], rows: Iterable[Sequence[Cell]], *, text_column_count: int = 1) -> Self:
        """Return the table of `rows`, without the columns in which every cell is `MISSING_VALUE`."""
        rows = list(rows)
        columns = [column for column in range(len(header)) if any(row[column] != MISSING_VALUE for row in rows)]
        return cls(
            [header[column] for column in columns],
            [[row[column] for column in columns] for row in rows],
            sum(column < text_column_count for column in columns),
        )


class Figure(Node, frozen=True):
    svg: XmlElement


class VerdictBanner(Node, frozen=True):
    outcome: Outcome
    findings: str
    reasons: Sequence[str]
    definition: str


class SignOff(Node, frozen=True):
    """The signature block, which stays on one page."""

    heading: str
    outcome: Outcome
    statement: str
    field_labels: Sequence[str]  # for each signatory; the first field holds the name
    names_by_role: Mapping[str, str]  # an empty name is filled in on paper


type Block = (
    Heading | Paragraph | Caption | BulletList | Metrics | Properties | Table | Figure | VerdictBanner | SignOff
)


class Part(Node, frozen=True):
    """Blocks that start on a new page. `label` names them in the page footer."""

    label: str
    anchor: str
    blocks: Sequence[Block]


class PlanSheet(Node, frozen=True):
    """A page with a drawing of exactly `size_mm`, above a title block of columns."""

    label: str
    figure: Figure
    size_mm: tuple[float, float]
    title_block: Sequence[Properties]
