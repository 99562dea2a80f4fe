"""The tables of the summary that list the evidence grades and the sections."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import starmap

from trackfit_gui.formats.maps.report.document import Badge, Block, Caption, Cell, Heading, Link, Table
from trackfit_gui.formats.maps.report.formatting import MISSING_VALUE, format_accuracy, format_number
from trackfit_gui.formats.maps.report.sections import format_anchor
from trackfit_gui.formats.maps.verdict import Outcome, SectionVerdict, Verdict
from trackfit_gui.formats.maps.verdict_reasons import find_unsurveyed_intervals, has_prior_geometry
from trackfit_gui.model.routes import list_parts
from trackfit_gui.model.topology import EvidenceGrade

GRADE_DESCRIPTIONS = {
    EvidenceGrade.CONFIRMED: "measured by two or more passes",
    EvidenceGrade.SINGLE_PASS: "measured by one pass",
    EvidenceGrade.AMBIGUOUS: "the data allows another topology",
    EvidenceGrade.ACCEPTED: "accepted or connected by the user",
    EvidenceGrade.UNSURVEYED: "not measured by any pass",
}
SECTION_CAPTION = (
    "AD is the mean distance from the used, corrected fixes to the line. The details of each fitted section follow the "
    "sign-off."
)


def generate_section_summary(verdict: Verdict) -> Iterator[Block]:
    lengths_by_grade = defaultdict(list)
    for part in (part for section_verdict in verdict.sections for part in list_parts(section_verdict.section)):
        if part.evidence:
            lengths_by_grade[part.evidence.grade].append(part.vertices.length_m)
    if lengths_by_grade:
        rows = (
            (str(grade), description, f"{len(lengths_m):,}", format_number(sum(lengths_m), ",.0f"))
            for grade, description in GRADE_DESCRIPTIONS.items()
            if (lengths_m := lengths_by_grade[grade])
        )
        yield Heading("Evidence grades")
        yield Table.from_rows(("Grade", "Meaning", "Sections", "Length (m)"), rows, text_column_count=2)
    header = (
        "Section",
        "Evidence",
        "Passes",
        "Length (m)",
        "Not measured (m)",
        "AD (m)",
        "Worst accuracy (m)",
        "Verdict",
    )
    yield Heading("Sections")
    yield Table.from_rows(header, starmap(_format_section_row, enumerate(verdict.sections)), text_column_count=2)
    yield Caption(SECTION_CAPTION)


def _format_section_row(index: int, verdict: SectionVerdict) -> tuple[Cell, ...]:
    section, evidence, is_fitted = verdict.section, verdict.section.evidence, not has_prior_geometry(verdict.section)
    unsurveyed_m = sum(interval.end_m - interval.start_m for interval in find_unsurveyed_intervals(section))
    return (
        Link(section.name, format_anchor(index)) if is_fitted else section.name,
        str(evidence.grade) if evidence else MISSING_VALUE,
        f"{len(evidence.passes):,}" if evidence else MISSING_VALUE,
        format_number(section.vertices.length_m, ",.1f"),
        format_number(unsurveyed_m or None, ",.1f"),
        format_number(section.fit.ad_m if section.fit and section.fit.ad_m else None, ".3f"),
        format_accuracy(verdict.worst_accuracy_m) if is_fitted else MISSING_VALUE,
        MISSING_VALUE if verdict.outcome is Outcome.NONE else Badge(verdict.outcome),
    )
