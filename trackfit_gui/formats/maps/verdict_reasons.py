"""The failures and caveats that accompany a verdict, and the effect of each on its outcome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate

from trackfit_gui.model import ChainageInterval, Misclosure, PinStatus, Section, StopReason, WarningKind
from trackfit_gui.model.connectivity import group_connected_sections
from trackfit_gui.model.routes import RouteSection
from trackfit_gui.model.topology import EvidenceGrade, TopologyAmbiguity
from trackfit_gui.track_map import TrackMap

MAX_LISTED_NAME_COUNT = 3  # keeps a reason to one or two lines


class ReasonEffect(StrEnum):
    FAIL = "fail"
    NO_VERDICT = "no verdict"  # the map can fail, but cannot pass
    NOTE = "note"


@dataclass(frozen=True)
class VerdictReason:
    kind: str  # an identifier for programs, listed in docs/report.md
    effect: ReasonEffect
    message: str


def list_reasons(track_map: TrackMap) -> Iterator[VerdictReason]:
    """Yield the verdict reasons for `track_map` that are independent of the required accuracy, most severe first."""
    sections, fail, note = track_map.sections, ReasonEffect.FAIL, ReasonEffect.NOTE
    if names := [failure.section for failure in track_map.failures]:
        yield VerdictReason(
            "incomplete", fail, f"The map is incomplete: the fit failed for {format_section_names(names)}."
        )
    if gaps_by_section := {section.name: gaps for section in sections if (gaps := find_unsurveyed_intervals(section))}:
        length_m = sum(gap.end_m - gap.start_m for gaps in gaps_by_section.values() for gap in gaps)
        yield VerdictReason(
            "unsurveyed", fail, f"No pass measured {length_m:,.0f} m of {format_section_names(gaps_by_section)}."
        )
    for ambiguity in track_map.ambiguities:
        yield VerdictReason("topology", fail, describe_ambiguity(ambiguity))
    for result in track_map.misclosures:
        if result.has_failed and result.status is not PinStatus.REJECTED:
            yield VerdictReason("failed test", fail, describe_failed_test(result))
    if names := [section.name for section in sections if has_reached_limit(section)]:
        yield VerdictReason(
            "iteration limit", fail, f"The solver reached an iteration limit on {format_section_names(names)}."
        )
    if uncontrolled_sections := find_uncontrolled_sections(track_map):
        yield VerdictReason(
            "no control", ReasonEffect.NO_VERDICT, describe_missing_control(track_map, uncontrolled_sections)
        )

    for result in track_map.misclosures:
        if result.status is PinStatus.REJECTED:
            yield VerdictReason("rejected pin", note, describe_failed_test(result))
    if names := [result.pin for result in track_map.misclosures if result.test_statistic is None]:
        yield VerdictReason("untested pin", note, f"No blunder test was run on {_format_names(names)}.")
    tested_names = {result.pin for result in track_map.misclosures}
    if names := [
        name for name in _list_warning_subjects(track_map, WarningKind.UNUSED_PIN) if name not in tested_names
    ]:
        yield VerdictReason("unused pin", note, f"The map does not use {_format_names(names)}.")
    if names := _list_warning_subjects(track_map, WarningKind.TRACK_CHANGE):
        yield VerdictReason(
            "track change", note, f"Track was moved between survey dates in {format_section_names(names)}."
        )
    for grade, kind, text in (
        (EvidenceGrade.SINGLE_PASS, "single pass", "Only one pass measured"),
        (EvidenceGrade.ACCEPTED, "accepted", "The user accepted the topology of"),
    ):
        if names := [section.name for section in sections if section.evidence and section.evidence.grade is grade]:
            yield VerdictReason(kind, note, f"{text} {format_section_names(names)}.")


def find_unsurveyed_intervals(section: Section) -> tuple[ChainageInterval, ...]:
    """Return the intervals of `section` that no pass measured."""
    if isinstance(section, RouteSection):
        start_m = accumulate((part.vertices.length_m for part in section.parts), initial=0.0)
        return tuple(
            ChainageInterval(start_m=offset_m + interval.start_m, end_m=offset_m + interval.end_m)
            for part, offset_m in zip(section.parts, start_m, strict=False)
            for interval in find_unsurveyed_intervals(part)
        )
    evidence, fit = section.evidence, section.fit
    if evidence and not evidence.passes:
        return (ChainageInterval(start_m=0.0, end_m=section.vertices.length_m),)
    is_between_fixes = evidence and fit and not any(pass_fit.used for pass_fit in fit.passes)
    return fit.gaps if fit and not is_between_fixes else ()


def has_prior_geometry(section: Section) -> bool:
    """Return whether `section` was copied from an existing network, so that its sigma is assumed and not estimated."""
    return section.fit is None and section.evidence is not None and not section.evidence.passes


def has_reached_limit(section: Section) -> bool:
    return section.fit is not None and section.fit.stop is StopReason.ITERATION_LIMIT


def find_uncontrolled_sections(track_map: TrackMap) -> list[Section]:
    """Return the sections of each connected network that has no surveyed pin. Unsurveyed sections do not connect."""
    used_names = {result.pin for result in track_map.misclosures if result.status is PinStatus.USED}
    if used_names - {pin.name for pin in track_map.pins}:  # a pin that is no section end has no recorded network
        return []
    control_names = {pin.name for pin in track_map.pins if pin.surveyed}
    return [
        section
        for group in group_connected_sections(
            [section for section in track_map.sections if not has_prior_geometry(section)]
        )
        if all(control_names.isdisjoint((section.start_pin, section.end_pin)) for section in group)
        for section in group
    ]


def describe_missing_control(track_map: TrackMap, sections: Sequence[Section]) -> str:
    is_whole_map = len(sections) == sum(not has_prior_geometry(section) for section in track_map.sections)
    subject = "the map" if is_whole_map else format_section_names(section.name for section in sections)
    return f"No surveyed pin controls {subject}, so an error common to all passes cannot be detected."


def describe_ambiguity(ambiguity: TopologyAmbiguity) -> str:
    """Return the description and position of `ambiguity`, followed by its numbered alternatives."""
    alternatives = [
        f"({number}{', mapped' * (number == 1)}) {alternative.description.rstrip('.')}"
        for number, alternative in enumerate(ambiguity.alternatives, 1)
    ]
    description = f"{ambiguity.description.rstrip('.')} (at {ambiguity.lat:.5f}, {ambiguity.lon:.5f})."
    return description + (f" Alternatives: {'; '.join(alternatives)}." if alternatives else "")


def describe_failed_test(result: Misclosure) -> str:
    subject = "Check point" if result.status is PinStatus.CHECK_POINT else "Pin"
    consequence = " and was left out" if result.status is PinStatus.REJECTED else ""
    return (
        f"{subject} {result.pin} fails the blunder test{consequence}: it is {result.prediction_error_m or 0:.2f} m "
        f"({result.test_statistic or 0:.1f} sigma) from the track estimated from the other observations."
    )


def format_section_names(names: Iterable[str]) -> str:
    """Return `names` as a phrase, such as "sections A-B, B-C"."""
    names = list(names)
    return f"section{'s' * (len(names) > 1)} {_format_names(names)}"


def _format_names(names: Sequence[str]) -> str:
    omitted_count = len(names) - MAX_LISTED_NAME_COUNT
    return ", ".join(names[:MAX_LISTED_NAME_COUNT]) + (f" and {omitted_count:,} more" if omitted_count > 0 else "")


def _list_warning_subjects(track_map: TrackMap, kind: WarningKind) -> list[str]:
    return [
        *dict.fromkeys(warning.subject for warning in track_map.warnings if warning.kind is kind and warning.subject)
    ]
