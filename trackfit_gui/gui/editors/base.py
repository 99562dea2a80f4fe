"""What the editors of horizontal and vertical elements share."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QMenu, QWidget

from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import escape_mnemonics
from trackfit_gui.gui.widgets.fields import configure_widget
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.model import Constraint, ConstraintKind
from trackfit_gui.project import edits
from trackfit_gui.project.element_location import AnyElement, ElementLocation


class Editor[ElementType: AnyElement]:
    """Constrains the element at `location`. Each command is one undo step, and starts a refit."""

    def __init__(self, session: Session, location: ElementLocation[ElementType], parent: QWidget) -> None:
        self._session, self._location, self._parent = session, location, parent

    def add_actions(self, menu: QMenu, point: tuple[float, float] | None = None) -> None:
        """Add the commands to `menu`. `point` is the latitude and longitude of a click on the map."""
        raise NotImplementedError

    def _add_command(self, menu: QMenu, text: str, kind: ConstraintKind, **values: Any) -> None:
        menu.addAction(text, lambda: self._add_constraint(text, kind, **values))

    def _add_prompt(
        self, menu: QMenu, text: str, fields: dict[str, str], on_submit: Callable[..., None], help_text: str = ""
    ) -> None:
        menu.addAction(f"{text}…", lambda: self._prompt_for_values(text, help_text, fields, on_submit))

    def _add_removal_actions(self, menu: QMenu) -> None:
        menu.addSeparator()
        project = self._session.project
        results = project.track_map.constraint_results if project.track_map else ()
        # A constraint in conflict may have no element, so it can be removed from any.
        conflicting = [
            result.constraint for result in results if result.conflict and result.constraint in project.constraints
        ]
        for constraint in dict.fromkeys([*self._location.list_constraints(project), *conflicting]):
            text = escape_mnemonics(f"Remove {constraint.label[0].lower()}{constraint.label[1:]}")
            menu.addAction(text, partial(self._remove_constraints, [constraint]))
        if len(project.constraints) > 1:
            menu.addAction("Remove all constraints", partial(self._remove_constraints, list(project.constraints)))

    def _add_constraint(self, undo_label: str, kind: ConstraintKind, **values: Any) -> None:
        project = self._location.add_constraint(self._session.project, kind, **values)
        self._session.refit_requested.emit(undo_label, project)

    def _remove_kind(self, kind: ConstraintKind) -> None:
        constraints = self._location.list_constraints(self._session.project)
        self._remove_constraints([constraint for constraint in constraints if constraint.kind is kind])

    def _remove_constraints(self, constraints: list[Constraint]) -> None:
        project = edits.change_constraints(self._session.project, removed=constraints)
        self._session.refit_requested.emit("Remove constraint", project)

    def _prompt_for_values(
        self, title: str, description: str, fields: dict[str, str], on_submit: Callable[..., None]
    ) -> None:
        """Show a dialog with the initial text of each of `fields`, and pass the entered texts to `on_submit`."""
        dialog = FormDialog(self._parent.window(), title, description, "Apply")
        line_edits = [configure_widget(QLineEdit(text), name) for name, text in fields.items()]
        for line_edit in line_edits:
            line_edit.selectAll()
            dialog.form.addRow(line_edit.objectName(), line_edit)
        dialog.run_modal(lambda: on_submit(*(line_edit.text() for line_edit in line_edits)))
