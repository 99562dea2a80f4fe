"""Detection of the quality issues that a surveyor should review before approving a map."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from trackfit_gui.formats.maps.verdict import compute_section_verdict
from trackfit_gui.formats.maps.verdict_reasons import (
    describe_ambiguity,
    describe_failed_test,
    describe_missing_control,
    find_uncontrolled_sections,
    find_unsurveyed_intervals,
)
from trackfit_gui.geometry.arrays import BoolArray
from trackfit_gui.model import (
    ChainageInterval,
    FixMatches,
    FixStatus,
    Section,
    StopReason,
    Survey,
    WarningKind,
    WarningMessage,
)
from trackfit_gui.model.accuracy import compute_accuracy
from trackfit_gui.model.retired_intervals import list_retired_intervals
from trackfit_gui.model.topology import TopologyAmbiguity
from trackfit_gui.project.inputs import Inputs
from trackfit_gui.project.state import Project
from trackfit_gui.track_map import TrackMap

# With no required accuracy, sigma is reported where it exceeds both this multiple of the section's median sigma
# and this absolute minimum.
MAX_SIGMA_TO_MEDIAN_RATIO = 3.0
MIN_REPORTED_SIGMA_M = 0.25
# Consecutive fixes on another track that are farther apart than this in chainage belong to separate issues.
MAX_EXCLUDED_FIX_SPACING_M = 200.0


class QualityIssueKind(StrEnum):
    """The kinds of quality issue, in order of decreasing severity. The values appear in `fit --json`."""

    FAILURE = "failed"
    UNMATCHED_OVERRIDE = "hand edit not applied"
    CONSTRAINT_CONFLICT = "constraint conflict"
    TOPOLOGY = "topology"
    NOT_CONVERGED = "stopped short"
    MISCLOSURE = "misclosure"  # a pin or a check point failed the blunder test
    NO_CONTROL = "no control"
    GAP = "gap"
    HIGH_SIGMA = "wide sigma"
    OTHER_TRACK = "stray"
    TRACK_CHANGE = "passes retired"


# The warnings of the fit that describe the same finding as an issue on the same section or pin.
_EQUIVALENT_WARNING_KINDS = {
    QualityIssueKind.TRACK_CHANGE: WarningKind.TRACK_CHANGE,
    QualityIssueKind.OTHER_TRACK: WarningKind.OTHER_TRACK,
    QualityIssueKind.MISCLOSURE: WarningKind.UNUSED_PIN,
}


@dataclass(frozen=True, kw_only=True)
class QualityIssue:
    kind: QualityIssueKind
    message: str
    positions: tuple[tuple[float, float], ...]  # latitude and longitude pairs that span the extent of the issue
    section: str | None = None
    interval: ChainageInterval | None = None  # the chainage interval on `section`
    pin: str | None = None
    pass_name: str | None = None
    ambiguity: TopologyAmbiguity | None = None


def concerns(project: Project) -> tuple[QualityIssue, ...]:
    """Return the quality issues of the result of `project`, in order of decreasing severity."""
    if project.result is None or project.edited_map is None:
        return ()
    track_map, inputs = project.edited_map.track_map, project.result.inputs
    pin_positions = {pin.name: (pin.lat, pin.lon) for pin in (*inputs.pins, *track_map.pins)}
    issues = [*_find_failures(track_map, inputs, pin_positions), *_find_failed_tests(track_map, pin_positions)]
    issues += map(_make_ambiguity_issue, track_map.ambiguities)
    if uncontrolled_sections := find_uncontrolled_sections(track_map):
        end_positions = tuple(
            pin_positions[name]
            for section in uncontrolled_sections
            for name in (section.start_pin, section.end_pin)
            if name in pin_positions
        )
        message = describe_missing_control(track_map, uncontrolled_sections)
        issues.append(QualityIssue(kind=QualityIssueKind.NO_CONTROL, message=message, positions=end_positions))
    for override in project.edited_map.unmatched_overrides:
        message = f"A manual vertex edit of section {override.section} matches no fitted section"
        positions = (override.position or override.anchor,)
        issues.append(QualityIssue(kind=QualityIssueKind.UNMATCHED_OVERRIDE, message=message, positions=positions))
    issues += _find_constraint_conflicts(track_map)
    for section in track_map.sections:
        issues += _find_high_sigma(section, track_map, project.required_m)
        issues += _find_fit_issues(section, inputs.survey)
    sections = {section.name: section for section in track_map.sections}
    issues += [
        _make_interval_issue(
            sections[interval.section], QualityIssueKind.TRACK_CHANGE, interval.start_m, interval.end_m, interval.reason
        )
        for interval in list_retired_intervals(track_map)
    ]
    return tuple(sorted(issues, key=lambda issue: list(QualityIssueKind).index(issue.kind)))


def list_other_warnings(project: Project, issues: Iterable[QualityIssue]) -> tuple[WarningMessage, ...]:
    """Return the warnings of the fit and the readers, except those that duplicate one of `issues`."""
    duplicates = {(_EQUIVALENT_WARNING_KINDS.get(issue.kind), issue.pin or issue.section) for issue in issues}
    warnings = dict.fromkeys([*(project.track_map.warnings if project.track_map else ()), *project.survey.warnings])
    return tuple(warning for warning in warnings if (warning.kind, warning.subject) not in duplicates)


def _find_constraint_conflicts(track_map: TrackMap) -> Iterator[QualityIssue]:
    lines = {section.name: section.vertices for section in track_map.sections}
    for result in (result for result in track_map.constraint_results if result.conflict):
        name = result.constraint.section
        line = lines.get(name, track_map.sections[0].vertices)
        lat, lon, _ = line.interpolate_positions(min(result.constraint.chainage_m, line.length_m))
        yield QualityIssue(
            kind=QualityIssueKind.CONSTRAINT_CONFLICT,
            message=result.message,
            positions=((float(lat[0]), float(lon[0])),),
            section=name if name in lines else None,
        )


def _find_failures(
    track_map: TrackMap, inputs: Inputs, pin_positions: dict[str, tuple[float, float]]
) -> Iterator[QualityIssue]:
    for failure in track_map.failures:
        plan = next((plan for plan in inputs.plans if plan.label == failure.section), None)
        pin_names = (plan.start_pin, plan.end_pin) if plan else _parse_pin_names(failure.section, list(pin_positions))
        positions = tuple(pin_positions[name] for name in pin_names if name in pin_positions)
        yield QualityIssue(
            kind=QualityIssueKind.FAILURE,
            message=f"Section {failure.section} failed: {failure.reason}",
            positions=positions or tuple(pin_positions.values()),
            section=failure.section,
        )


def _parse_pin_names(section_name: str, pin_names: list[str]) -> tuple[str, ...]:
    """Return the longest pair of `pin_names` with which `section_name` starts, or an empty tuple."""
    pairs = [
        (start_pin, end_pin)
        for start_pin in pin_names
        if section_name.startswith(start_pin)
        for end_pin in pin_names
        if section_name.startswith(end_pin, len(start_pin) + 1)
    ]
    return max(pairs, key=lambda pair: len("".join(pair)), default=())


def _find_failed_tests(track_map: TrackMap, pin_positions: dict[str, tuple[float, float]]) -> Iterator[QualityIssue]:
    for result in track_map.misclosures:
        if result.has_failed and result.pin in pin_positions:
            yield QualityIssue(
                kind=QualityIssueKind.MISCLOSURE,
                message=describe_failed_test(result),
                positions=(pin_positions[result.pin],),
                pin=result.pin,
            )


def _make_ambiguity_issue(ambiguity: TopologyAmbiguity) -> QualityIssue:
    line_ends = [
        point for option in ambiguity.alternatives[:1] for point in (option.edit.points[0], option.edit.points[-1])
    ]
    positions = ((ambiguity.lat, ambiguity.lon), *line_ends)
    return QualityIssue(
        kind=QualityIssueKind.TOPOLOGY, message=describe_ambiguity(ambiguity), positions=positions, ambiguity=ambiguity
    )


def _find_fit_issues(section: Section, survey: Survey) -> Iterator[QualityIssue]:
    """Yield the gaps, the non-convergence and the passes on another track of `section`."""
    for gap in find_unsurveyed_intervals(section):
        yield _make_interval_issue(
            section, QualityIssueKind.GAP, gap.start_m, gap.end_m, "no usable fixes from satellites"
        )
    if (fit := section.fit) is None:
        return
    if fit.stop not in (StopReason.SETTING_ERROR_REACHED, StopReason.CONVERGED):
        description = f"stopped at AD {fit.ad_m:.2f} m: {fit.stop}"
        yield _make_interval_issue(section, QualityIssueKind.NOT_CONVERGED, 0.0, section.vertices.length_m, description)
    matches = fit.matches
    is_other_track = matches.status == FixStatus.OTHER_TRACK
    for pass_index in np.unique(matches.pass_index[is_other_track]):
        pass_name = survey.passes[pass_index].name
        description = f"pass {pass_name} is on another track and was excluded"
        for start_m, end_m in _split_intervals(matches, is_other_track & (matches.pass_index == pass_index)):
            yield _make_interval_issue(section, QualityIssueKind.OTHER_TRACK, start_m, end_m, description, pass_name)


def _split_intervals(matches: FixMatches, is_selected: BoolArray) -> Iterator[tuple[float, float]]:
    """Yield the start and end chainage of each interval of the selected fixes of `matches`."""
    chainage_m = np.sort(matches.chainage_m[is_selected])
    for run_m in np.split(chainage_m, np.flatnonzero(np.diff(chainage_m) > MAX_EXCLUDED_FIX_SPACING_M) + 1):
        yield run_m[0], run_m[-1]


def _find_high_sigma(section: Section, track_map: TrackMap, required_m: float | None) -> Iterator[QualityIssue]:
    """Yield the intervals of `section` that fail `required_m`, as in the report, or that have an outlying sigma."""
    line = section.fitted_line
    if required_m is None:
        if np.isnan(line.sigma_m).any():
            return
        median_sigma_m = np.median(np.interp(np.linspace(0, line.length_m, 101), line.chainage_m, line.sigma_m))
        threshold_m = np.maximum(MIN_REPORTED_SIGMA_M, MAX_SIGMA_TO_MEDIAN_RATIO * median_sigma_m)
        required_m = float(compute_accuracy(threshold_m, track_map.tolerance_m))
    for interval in compute_section_verdict(section, track_map.tolerance_m, required_m).failing_intervals:
        is_inside = (line.chainage_m >= interval.start_m) & (line.chainage_m <= interval.end_m)
        max_sigma_m = line.sigma_m[is_inside].max(initial=0)
        description = "sigma is unknown" if np.isnan(max_sigma_m) else f"sigma reaches {max_sigma_m:.2f} m"
        yield _make_interval_issue(section, QualityIssueKind.HIGH_SIGMA, interval.start_m, interval.end_m, description)


def _make_interval_issue(
    section: Section,
    kind: QualityIssueKind,
    start_m: float,
    end_m: float,
    description: str,
    pass_name: str | None = None,
) -> QualityIssue:
    lat, lon, _ = section.vertices.interpolate_positions(np.linspace(start_m, end_m, 9))
    return QualityIssue(
        kind=kind,
        message=f"Section {section.name}, {start_m:.0f} to {end_m:.0f} m: {description}",
        positions=tuple(zip(lat.tolist(), lon.tolist(), strict=True)),
        section=section.name,
        interval=ChainageInterval(start_m=float(start_m), end_m=float(end_m)),
        pass_name=pass_name,
    )
