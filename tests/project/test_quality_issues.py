from dataclasses import replace

import numpy as np
import pytest

from trackfit_gui.model import FixStatus, Misclosure, SectionFailure, StopReason, WarningKind, WarningMessage
from trackfit_gui.project import Project, QualityIssueKind, adopt, concerns, edits, fit_project
from trackfit_gui.project.quality_issues import QualityIssue, list_other_warnings


def filter_issues(project, kind):
    return [issue for issue in concerns(project) if issue.kind is kind]


def replace_map_fields(project, **changes):
    return replace(project, result=replace(project.result, track_map=replace(project.track_map, **changes)))


def replace_fit_fields(project, **changes):
    first, second = project.track_map.sections
    return replace_map_fields(project, sections=(replace(first, fit=replace(first.fit, **changes)), second))


def test_clean_fit_has_no_issues(fitted_project):
    assert concerns(fitted_project) == concerns(Project()) == ()


def test_gap_issue_has_interval_and_position(fitted_project):
    section = fitted_project.track_map.sections[0]
    matches = section.fit.matches
    is_in_tunnel = (matches.chainage_m > 300) & (matches.chainage_m < 650)
    fixes = {
        survey_pass.name: matches.fix_index[is_in_tunnel & (matches.pass_index == index)]
        for index, survey_pass in enumerate(fitted_project.survey.passes)
    }
    project = edits.exclude_fixes(fitted_project, fixes)
    (gap,) = filter_issues(adopt(project, fit_project(project)), QualityIssueKind.GAP)
    assert (gap.section, gap.interval.start_m, gap.interval.end_m) == (
        "P1-P2",
        *(pytest.approx(chainage_m, abs=25) for chainage_m in (300, 650)),
    )
    assert gap.positions[0] == pytest.approx(np.ravel(section.vertices.interpolate_positions(300.0)[:2]), abs=3e-4)


def test_high_sigma_depends_on_required_accuracy(fitted_project):
    assert not filter_issues(edits.set_required(fitted_project, 50.0), QualityIssueKind.HIGH_SIGMA)
    issues = filter_issues(edits.set_required(fitted_project, 0.001), QualityIssueKind.HIGH_SIGMA)
    assert {issue.section for issue in issues} == {"P1-P2", "P2-P3"}


def test_issues_are_sorted_by_severity_and_located_at_pins(fitted_project):
    misclosures = (
        Misclosure(pin="P1", distance_m=4.0),
        Misclosure(pin="P2", distance_m=0.3, prediction_error_m=0.4, prediction_sigma_m=0.1, has_failed=True),
    )
    project = replace_map_fields(
        fitted_project, failures=(SectionFailure(section="P1-P3", reason="no pass"),), misclosures=misclosures
    )
    failure, not_converged, misclosure = concerns(replace_fit_fields(project, stop=StopReason.NO_IMPROVEMENT))
    assert np.allclose(failure.positions, [(pin.lat, pin.lon) for pin in fitted_project.pins[::2]])
    assert StopReason.NO_IMPROVEMENT in not_converged.message
    assert misclosure.pin == "P2" and "0.40 m (4.0 sigma)" in misclosure.message


def test_each_interval_on_other_track_is_a_separate_issue(fitted_project):
    matches = fitted_project.track_map.sections[0].fit.matches
    is_on_other_track = (matches.pass_index == 1) & (np.abs(matches.chainage_m - 400) > 250)
    project = replace_fit_fields(
        fitted_project,
        matches=replace(matches, status=np.where(is_on_other_track, FixStatus.OTHER_TRACK, matches.status)),
    )
    assert [issue.pass_name for issue in filter_issues(project, QualityIssueKind.OTHER_TRACK)] == [
        fitted_project.survey.passes[1].name
    ] * 2


def test_superseded_interval_is_one_issue_for_all_its_passes(fitted_project):
    matches = fitted_project.track_map.sections[0].fit.matches
    is_superseded = (matches.pass_index < 2) & (np.abs(matches.chainage_m - 400) < 100)
    status = np.where(is_superseded, FixStatus.SUPERSEDED, matches.status)
    (issue,) = concerns(replace_fit_fields(fitted_project, matches=replace(matches, status=status)))
    assert (issue.interval.start_m, issue.interval.end_m) == pytest.approx((300, 500), abs=10)
    assert issue.kind is QualityIssueKind.TRACK_CHANGE and "pass1, pass2" in issue.message


def test_list_other_warnings_omits_duplicates_by_kind_and_subject(fitted_project):
    warnings = (
        WarningMessage("first", WarningKind.OTHER_TRACK, "P1-P2"),
        WarningMessage("second", WarningKind.OTHER_TRACK, "P2-P3"),
        "Section P1-P2: fixes of pass1 ran on another track",
    )
    issue = QualityIssue(kind=QualityIssueKind.OTHER_TRACK, message="", positions=(), section="P1-P2")
    assert list_other_warnings(replace_map_fields(fitted_project, warnings=warnings), [issue]) == warnings[1:]
