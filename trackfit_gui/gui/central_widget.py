"""The central widget: the welcome page, the map and the globe, with the message and hint banners."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QLayout, QStackedWidget, QTabWidget, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.globe import Globe, GlobePage
from trackfit_gui.gui.map.view import MapView
from trackfit_gui.gui.text import format_count
from trackfit_gui.gui.welcome import WelcomePage
from trackfit_gui.gui.widgets.banner import Banner
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import create_vbox


class CentralWidget(QWidget):
    def __init__(self, actions: Actions, map_view: MapView, open_paths: Callable[[Sequence[Path]], object]) -> None:
        super().__init__()
        session = actions.session
        self._actions, self._session, self._map_view = actions, session, map_view
        self._message_banner, self._hint_banner = Banner("message"), Banner("hint", wrap=False)
        self._map_stack = QStackedWidget()
        self._map_stack.addWidget(WelcomePage(actions, open_paths))
        self._map_stack.addWidget(map_view)
        self._globe_page = GlobePage(session)
        self._tabs = QTabWidget(documentMode=True)
        self._tabs.setObjectName("views")
        self._tabs.addTab(self._map_stack, "Map")
        self._tabs.addTab(self._globe_page, "Globe")
        self.setLayout(create_vbox(self._tabs))
        # The banners float over the views, so that a message neither moves nor resizes the map.
        overlay_layout = create_vbox(self._message_banner, self._hint_banner, None, spacing=2)
        overlay_layout.setContentsMargins(8, self._tabs.tabBar().sizeHint().height() + 4, 44, 0)
        overlay_layout.setAlignment(self._hint_banner, Qt.AlignmentFlag.AlignHCenter)
        overlay_layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self._tabs.setLayout(overlay_layout)

        session.error_reported.connect(partial(self._message_banner.show_message, colour_role="danger"))
        session.warning_reported.connect(partial(self._message_banner.show_message, colour_role="warning"))
        session.success_reported.connect(self._show_success)
        session.project_replaced.connect(self._message_banner.hide)
        session.project_changed.connect(self._handle_project_change)
        session.jobs.busy_changed.connect(self._hide_message_if_busy)
        RefreshScheduler(
            self, self._update_hint, session.project_changed, session.jobs.busy_changed, self._tabs.currentChanged
        )

    def get_active_view(self) -> MapView | Globe:
        return self._globe_page.globe if self._tabs.currentWidget() is self._globe_page else self._map_view

    def select_map_tab(self) -> None:
        self._tabs.setCurrentWidget(self._map_stack)

    def _show_success(self, message: str, action: QAction) -> None:
        self._message_banner.show_message(message, "success", [(action.text(), action)])

    def _handle_project_change(self) -> None:
        self._map_stack.setCurrentIndex(0 if self._session.is_empty else 1)
        if self._message_banner.colour_role != "warning":  # an error or a success refers to the previous project state
            self._message_banner.hide()

    def _hide_message_if_busy(self, is_busy: bool) -> None:
        if is_busy:
            self._message_banner.hide()

    def _update_hint(self) -> None:
        if self._map_view.isVisible() and not self._session.jobs.is_busy and (hint := self._get_hint()):
            self._hint_banner.show_message(*hint)
        else:
            self._hint_banner.hide()

    def _get_hint(self) -> tuple[str, str, list[tuple[str, QAction]]] | None:
        """Return the message, colour role and buttons for the next workflow step, or None if the map is current."""
        project, actions = self._session.project, self._actions
        if not project.survey.passes and not (project.result and not project.stale):
            return "Next, add the logs.", "accent", [("Open logs…", actions["open"])]
        if not project.result and not project.pins:
            buttons = [("Fit", actions["fit"]), ("Import pins…", actions["import_pins"])]
            return "Ready to fit. Pins are optional.", "accent", buttons
        if not project.result:
            return "Ready to fit.", "accent", [("Fit", actions["fit"])]
        if project.stale:
            stale_count = len(project.stale_sections)
            subject = format_count(stale_count, "section is", "sections are") if stale_count else "The map is"
            return f"{subject} out of date.", "warning", [("Fit again", actions["fit"])]
        return None
