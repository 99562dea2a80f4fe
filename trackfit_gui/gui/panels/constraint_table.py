"""The base class of the panels that list and constrain the elements of the active section."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, override

from PySide6.QtCore import QPoint

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.element_menu import create_editor, install_element_menu
from trackfit_gui.gui.panels.base import TablePanel
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.text import create_label, format_count
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import ChainageInterval, Section, TrackFitError
from trackfit_gui.model.routes import list_parts
from trackfit_gui.project.element_location import locate_element

MAX_LISTED_CONFLICT_COUNT = 3  # the quality issues list all of them


class Interval(Protocol):
    @property
    def start_m(self) -> float: ...
    @property
    def length_m(self) -> float: ...


class ConstraintTablePanel[Row: Interval](TablePanel[Row]):
    """A table of elements, and the cost of their constraints. Selecting a row selects its chainage interval."""

    is_vertical = False
    hint = ""  # shown while the section has no constraints

    def __init__(self, actions: Actions, object_name: str, columns: Sequence[Column[Row]], placeholder: str) -> None:
        self._section: Section | None = None
        super().__init__(actions, object_name, columns, placeholder)
        self.toolbar.hide()
        self._status_label = create_label(wrap=True)
        self._status_label.setObjectName(f"{object_name}_status")
        self._status_label.setMargin(4)
        self.box.addWidget(self._status_label)
        install_element_menu(self.table, self.session, self._to_chainage_m, is_vertical=self.is_vertical)
        RefreshScheduler(self, self.refresh_table, self.session.selection_changed)

    def format_heading(self, section: Section) -> str:
        """Return the text that precedes the status of the constraints."""
        return f"{section.name}:"

    @override
    def refresh_table(self) -> None:
        self._section = self.session.active_section
        super().refresh_table()
        self._status_label.setText(self._format_status())

    @override
    def to_selection(self, row: Row) -> Selection:
        interval = ChainageInterval(start_m=row.start_m, end_m=row.start_m + row.length_m)
        return Selection(section=self._section.name if self._section else "", interval=interval)

    @override
    def is_selected(self, row: Row) -> bool:
        """Match by the middle of the selected interval, so that the row stays selected when a refit moves its ends."""
        selection = self.session.selection
        if not (selection.interval and self._section and selection.section == self._section.name):
            return False
        return abs((selection.interval.start_m + selection.interval.end_m) / 2 - _get_middle_m(row)) < row.length_m / 2

    def edit_cell(self, command: Callable[[Any, str], None], row: Row, text: str) -> None:
        """Call `command`, a method of the editor of `row`, with the `text` that the user typed."""
        if editor := create_editor(self.session, _get_middle_m(row), self, is_vertical=self.is_vertical):
            try:
                command(editor, text)
            except TrackFitError as error:
                self.session.error_reported.emit(str(error))

    def format_constraints(self, row: Row) -> str:
        project = self.session.project
        if not (project.constraints and (section := self.session.active_section)):
            return ""
        if not (location := locate_element(project, section, _get_middle_m(row), is_vertical=self.is_vertical)):
            return ""
        results = project.track_map.constraint_results if project.track_map else ()
        conflicting = {result.constraint for result in results if result.conflict}
        return ", ".join(
            item.kind + " (conflict)" * (item in conflicting) for item in location.list_constraints(project)
        )

    def _to_chainage_m(self, position: QPoint) -> float | None:
        row_index = self.table.rowAt(position.y())
        return _get_middle_m(self.table.rows[row_index]) if row_index >= 0 else None

    def _format_status(self) -> str:
        section, track_map = self._section, self.session.track_map
        if not (section and section.fit and track_map and self.table.rows):
            return ""
        if self.session.project.stale:
            return f"{self.format_heading(section)}  The elements are out of date."
        fits = {part.name: part.fit for part in list_parts(section) if part.fit}
        results = [
            item for item in track_map.constraint_results if item.constraint.kind.is_vertical == self.is_vertical
        ]
        text = self.hint
        if count := sum(result.constraint.section in fits for result in results):
            cost = sum(
                fit.vertical_constraint_cost if self.is_vertical else fit.constraint_cost for fit in fits.values()
            )
            text = f"{format_count(count, 'constraint')}, at a cost of {cost:z,.1f} in χ² (up to 4 each is noise)."
        conflicts = [result.message for result in results if result.conflict]
        return "\n".join([f"{self.format_heading(section)}  {text}", *conflicts[-MAX_LISTED_CONFLICT_COUNT:]])


def _get_middle_m(row: Interval) -> float:
    return row.start_m + row.length_m / 2
