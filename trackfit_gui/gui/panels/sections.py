"""The Sections panel, which lists each section with its fit state and its evidence."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, override

from PySide6.QtGui import QIcon

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.commands.fit import FIT_JOB_KEY
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.panels.base import TablePanel
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model.topology import EvidenceGrade, SectionEvidence
from trackfit_gui.project import Project, edits
lazy from trackfit_gui.gui.dialogs.topology import show_assign_pass_dialog

FIT_REFRESH_INTERVAL_MS = 500  # each repaint of the table takes the GIL from the fit thread hundreds of times
STATE_COLUMN_INDEX = 1
# The icon name and colour role for each state.
STATE_ICONS = {
    "fitted": ("done", "success"),
    "out of date": ("warning", "warning"),
    "failed": ("error", "danger"),
    "fitting": ("fit", "accent"),
}


class SectionRow(NamedTuple):
    name: str
    state: str
    length_m: float | None = None
    ad_m: float | None = None
    evidence: SectionEvidence | None = None


class SectionsPanel(TablePanel[SectionRow]):
    """A table of the planned, fitted and failed sections. During a fit, it shows which sections are queued."""

    def __init__(self, actions: Actions) -> None:
        columns: list[Column[SectionRow]] = [
            Column("Section", lambda row: row.name, get_icon=_get_state_icon),
            Column("State", lambda row: row.state),
            Column("Evidence", lambda row: row.evidence and row.evidence.grade, None, "The grade of the evidence"),
            Column("Length\n(m)", lambda row: row.length_m, 0),
            Column("Passes", lambda row: row.evidence and len(row.evidence.passes), 0, "The supporting passes"),
            Column("AD\n(m)", lambda row: row.ad_m, 3, "The mean distance from the fixes to the line"),
        ]
        super().__init__(actions, "sections", columns, "The fit determines the sections.")
        self.table.hides_overflow = True
        self.toolbar.addActions([actions["plan"], actions["cant"]])
        self.add_row_action(
            "Split: click the split point on the line",
            lambda _: actions["pin"].trigger(),
            "split",
            is_enabled=lambda _: bool(self.session.sections),
        )
        self.add_row_action(
            "Join the two selected sections", self._join_sections, "join", is_enabled=lambda row_count: row_count == 2
        )
        self.add_row_action("Release the vertex overrides", self._release_vertex_overrides, "undo")
        self._add_topology_actions(actions)
        RefreshScheduler(self, self.refresh_table, self.session.fit_history_changed, delay_ms=FIT_REFRESH_INTERVAL_MS)

    @override
    def build_rows(self) -> list[SectionRow]:
        project, is_fitting = self.session.project, self.session.jobs.is_running(FIT_JOB_KEY)
        rows = {plan.label: SectionRow(plan.label, "queued" if is_fitting else "not fitted") for plan in project.plans}
        for section in self.session.sections:
            if section.name in project.stale_sections:
                state = "queued" if is_fitting else "out of date"
            else:
                state = "fitted" if section.fit else "imported"
            ad_m = section.fit.ad_m if section.fit else None
            rows[section.name] = SectionRow(section.name, state, section.vertices.length_m, ad_m, section.evidence)
        for failure in project.track_map.failures if project.track_map else ():
            rows[failure.section] = SectionRow(failure.section, "failed")
        for name, history in self.session.fit_history.sections.items() if is_fitting else ():
            rows[name] = SectionRow(name, "fitting", None, history.ad_m[-1])
        return list(rows.values())

    @override
    def refresh_table(self) -> None:
        super().refresh_table()
        # If every section is fitted, the state column is redundant and its width goes to the names.
        is_all_fitted = all(row.state == "fitted" for row in self.table.rows)
        self.table.omitted_column_indices = [STATE_COLUMN_INDEX] * is_all_fitted
        self.table.resize_columns()

    @override
    def to_selection(self, row: SectionRow) -> Selection:
        return Selection(section=row.name)

    @override
    def is_selected(self, row: SectionRow) -> bool:
        return row.name == self.session.selection.section

    def _add_topology_actions(self, actions: Actions) -> None:
        def is_single(row_count: int) -> bool:
            return row_count == 1

        def apply_to_rows(
            undo_label: str, edit: Callable[[Project, list[str]], Project], rows: list[SectionRow]
        ) -> None:
            self.session.apply_edit(undo_label, lambda project: edit(project, [row.name for row in rows]))

        self.toolbar.addSeparator()
        self.add_row_action(
            "Accept: this track exists", partial(apply_to_rows, "Accept sections", edits.accept_sections), "done"
        )
        self.add_row_action(
            "Delete", partial(apply_to_rows, "Delete sections", edits.delete_sections), "remove", shortcut="Del"
        )
        self.add_row_action(
            "Merge into the parallel section",
            partial(apply_to_rows, "Merge sections", lambda project, names: edits.merge_section(project, names[0])),
            "merge",
            is_enabled=is_single,
        )
        self.add_row_action(
            "Assign a pass to this section…",
            lambda rows: show_assign_pass_dialog(actions, rows[0].name),
            "assign",
            is_enabled=is_single,
        )
        self.toolbar.addAction(actions["connect"])

    def _join_sections(self, rows: list[SectionRow]) -> None:
        self.session.apply_edit(
            "Join sections", lambda project: edits.join_sections(project, rows[0].name, rows[1].name)
        )

    def _release_vertex_overrides(self, rows: list[SectionRow]) -> None:
        def release_overrides(project: Project) -> Project:
            for row in rows:
                project = edits.release_vertices(project, row.name)
            return project

        self.session.apply_edit("Release vertex overrides", release_overrides)


def _get_state_icon(row: SectionRow) -> QIcon:
    if (
        row.state == "fitted"
        and row.evidence
        and row.evidence.grade in (EvidenceGrade.AMBIGUOUS, EvidenceGrade.UNSURVEYED)
    ):
        return get_icon("warning", "danger")
    return get_icon(*STATE_ICONS.get(row.state, ("halt", "muted")))
