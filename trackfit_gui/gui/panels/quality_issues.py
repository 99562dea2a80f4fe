"""The Quality issues panel, which lists the issues of the map and the warnings of the readers and the fit."""

from functools import partial
from typing import NamedTuple

from trackfit_gui.formats.maps.verdict import Outcome, compute_verdict
from trackfit_gui.formats.maps.verdict_reasons import ReasonEffect
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.gui.widgets.wrapped_table import WrappedTable
from trackfit_gui.model import Progress
from trackfit_gui.model.topology import TopologyAmbiguity
from trackfit_gui.project import Project, QualityIssueKind, concerns
from trackfit_gui.project.quality_issues import list_other_warnings
lazy from trackfit_gui.gui.dialogs.topology import show_ambiguity_dialog

OUTCOME_ICONS = {Outcome.PASS: ("done", "success"), Outcome.FAIL: ("error", "danger"), Outcome.NONE: ("note", "muted")}


class IssueRow(NamedTuple):
    message: str
    icon_spec: tuple[str, str] = ("note", "muted")  # icon name and colour role
    selection: Selection | None = None  # None for a warning that has no location
    ambiguity: TopologyAmbiguity | None = None


class QualityIssuesPanel(WrappedTable[IssueRow]):
    """The verdict and a list of issues. A click zooms to an issue, and a double click resolves an ambiguity."""

    def __init__(self, actions: Actions) -> None:
        session = actions.session
        column: Column[IssueRow] = Column(
            "Issue", lambda row: row.message, get_icon=lambda row: get_icon(*row.icon_spec)
        )
        super().__init__("quality_issues", [column])
        self._session = session
        self.row_selected.connect(self._zoom_to_issue)
        self.row_activated.connect(partial(_resolve_ambiguity, actions))
        RefreshScheduler(self, self._refresh_rows, session.project_changed)
        RefreshScheduler(
            self,
            lambda: self.select_matching_row(lambda row: row.selection == session.selection),
            session.selection_changed,
        )

    def _refresh_rows(self) -> None:
        self.placeholder_text = (
            "No quality issues." if self._session.sections else "Quality issues are listed here after a fit."
        )
        self._session.jobs.start_job("quality_issues", partial(_build_rows, self._session.project), self.set_rows)

    def _zoom_to_issue(self, row: IssueRow) -> None:
        if row.selection:
            self._session.set_selection(row.selection, zoom=True)


def _resolve_ambiguity(actions: Actions, row: IssueRow) -> None:
    if row.ambiguity and row.ambiguity.alternatives:
        show_ambiguity_dialog(actions, row.ambiguity)


def _build_rows(project: Project, progress: Progress) -> list[IssueRow]:
    issues = concerns(project)
    rows = [
        IssueRow(
            issue.message + "\nDouble-click to choose." * bool(issue.ambiguity and issue.ambiguity.alternatives),
            ("error", "danger") if issue.kind is QualityIssueKind.FAILURE else ("warning", "warning"),
            Selection(
                pass_name=issue.pass_name or "",
                pin=issue.pin or "",
                section=issue.section or "",
                interval=issue.interval,
                focus_points=issue.positions,
            ),
            issue.ambiguity,
        )
        for issue in issues
    ]
    return [
        *_build_verdict_rows(project, {issue.message for issue in issues}, progress),
        *rows,
        *map(IssueRow, list_other_warnings(project, issues)),
    ]


def _build_verdict_rows(project: Project, issue_messages: set[str], progress: Progress) -> list[IssueRow]:
    """Return the verdict, if an accuracy is required, and those of its reasons that `issue_messages` lacks."""
    if not (project.track_map and project.required_m):
        return []
    if project.stale:
        return [IssueRow("No verdict: the map is out of date.")]
    verdict = compute_verdict(project.track_map, project.required_m, progress)
    kinds = ", ".join(
        dict.fromkeys(reason.kind for reason in verdict.reasons if reason.effect is not ReasonEffect.NOTE)
    )
    return [
        IssueRow(verdict.format_lines()[0] + (f" ({kinds})" if kinds else ""), OUTCOME_ICONS[verdict.outcome]),
        *(
            IssueRow(
                reason.message, OUTCOME_ICONS[Outcome.FAIL if reason.effect is ReasonEffect.FAIL else Outcome.NONE]
            )
            for reason in verdict.reasons
            if reason.message not in issue_messages
        ),
    ]
