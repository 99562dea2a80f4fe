"""The base class of table panels, and the controller of a panel's map overlays."""

from collections.abc import Callable, Sequence
from typing import override

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Overlay, Session
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import create_icon_toolbar, create_vbox
from trackfit_gui.gui.widgets.table import Column, Table


class OverlayController(QObject):
    """An event filter that shows the overlays of `panel` on the map only while `panel` is visible."""

    def __init__(self, panel: QWidget, session: Session) -> None:
        super().__init__(panel)
        self._panel, self._session = panel, session
        self._overlays: tuple[Overlay, ...] = ()
        panel.installEventFilter(self)

    def replace_overlays(self, *overlays: Overlay) -> None:
        """Replace the panel's overlays with `overlays`."""
        self._overlays = overlays
        if self._panel.isVisible():
            self._session.set_overlays(overlays)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._session.set_overlays(self._overlays)
        elif event.type() == QEvent.Type.Hide and self._session.overlays == self._overlays:
            self._session.set_overlays(())
        return False


class TablePanel[Row](QWidget):
    """A table with a toolbar and a context menu. Its selected row is synchronized with the session's selection."""

    def __init__(self, actions: Actions, object_name: str, columns: Sequence[Column[Row]], placeholder: str) -> None:
        super().__init__()
        self.session = actions.session
        self.table, self.toolbar = Table(object_name, columns, placeholder), create_icon_toolbar()
        self._action_predicates: list[tuple[QAction, Callable[[int], bool]]] = []
        self.box = create_vbox(self.toolbar, self.table)
        self.setLayout(self.box)
        self.table.row_selected.connect(lambda row: self.session.set_selection(self.to_selection(row)))
        self.table.row_activated.connect(self.zoom_to_row)
        self.table.selectionModel().selectionChanged.connect(self._update_actions)
        RefreshScheduler(self, self.refresh_table, self.session.project_changed)
        RefreshScheduler(self, self._synchronize_selection, self.session.selection_changed)

    def build_rows(self) -> Sequence[Row]:
        """Return the table's rows for the current state of the session."""
        raise NotImplementedError

    def to_selection(self, row: Row) -> Selection:
        """Return the session selection that corresponds to `row`."""
        return self.session.selection

    def is_selected(self, row: Row) -> bool:
        """Return whether `row` matches the session's selection."""
        return self.to_selection(row) == self.session.selection

    def zoom_to_row(self, row: Row) -> None:
        """Select the item in `row`, and zoom the views to it."""
        self.session.set_selection(self.to_selection(row), zoom=True)

    def refresh_table(self) -> None:
        """Rebuild the rows, and restore the selection."""
        self.table.set_rows(self.build_rows())
        self._synchronize_selection()

    def add_row_action(
        self,
        text: str,
        callback: Callable[[list[Row]], object],
        icon_name: str = "",
        *,
        shortcut: str = "",
        is_enabled: Callable[[int], bool] = bool,
    ) -> None:
        """Add a context menu action that passes the selected rows to `callback`.

        An action with an `icon_name` also appears in the toolbar. `is_enabled` receives the selected row count.
        """
        action = self.table.add_action(text, lambda: callback(list(self.table.selected_rows)), shortcut)
        self._action_predicates.append((action, is_enabled))
        if icon_name:
            action.setIcon(get_icon(icon_name))
            self.toolbar.addAction(action)

    def _synchronize_selection(self) -> None:
        self.table.select_matching_row(self.is_selected)
        self._update_actions()

    def _update_actions(self) -> None:
        row_count = len(self.table.selected_rows)
        for action, is_enabled in self._action_predicates:
            action.setEnabled(is_enabled(row_count))
