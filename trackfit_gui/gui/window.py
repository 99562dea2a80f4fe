"""The main window, which constructs and connects the session, the controllers and the views."""

from pathlib import Path
from typing import override

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.bars import StatusBar, add_menus, create_toolbar
from trackfit_gui.gui.central_widget import CentralWidget
from trackfit_gui.gui.commands.edit import add_edit_actions
from trackfit_gui.gui.commands.export import add_export_actions
from trackfit_gui.gui.commands.fit import FitController
from trackfit_gui.gui.commands.help import add_help_actions
from trackfit_gui.gui.commands.open import OpenController
from trackfit_gui.gui.commands.save import SaveController
from trackfit_gui.gui.commands.view import add_theme_actions, add_tool_actions, add_view_actions
from trackfit_gui.gui.docks import DockManager
from trackfit_gui.gui.feature_preferences import persist_feature_styles
from trackfit_gui.gui.map.view import MapView
from trackfit_gui.gui.session import Session


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        session = self.session = Session(parent=self)
        actions = self.commands = Actions(self, session)
        persist_feature_styles(session, actions.preferences)
        self.map_view = MapView(session)
        self.save_controller = SaveController(actions)
        self.open_controller = OpenController(actions, self.save_controller)
        self.fit_controller = FitController(actions)
        add_edit_actions(actions)
        add_export_actions(actions)
        add_help_actions(actions)
        add_theme_actions(actions)
        tool_group = add_tool_actions(actions, self.map_view)
        actions.add_action("quit", "&Quit", self.close, shortcuts=(QKeySequence.StandardKey.Quit, "Ctrl+Q"))

        central_widget = CentralWidget(actions, self.map_view, self.open_controller.open_paths)
        add_view_actions(actions, self.map_view, central_widget.get_active_view)
        tool_group.triggered.connect(central_widget.select_map_tab)
        self.setCentralWidget(central_widget)
        self.setStatusBar(StatusBar(actions))
        self.addToolBar(Qt.ToolBarArea.TopToolBarArea, create_toolbar(actions))
        self._dock_manager = DockManager(actions, self.fit_controller)
        add_menus(actions, self.open_controller.open_paths)["Panels"].addActions(self._dock_manager.toggle_actions)

        self._is_close_confirmed = self._is_layout_restored = False
        session.project_changed.connect(self._update_title)
        session.saved.connect(self._update_title)
        self._update_title()

    def _update_title(self) -> None:
        self.setWindowTitle(f"{self.session.title.replace('[*]', '[*][*]')}[*] – TrackFit")
        self.setWindowModified(self.session.history.modified)

    @override
    def setVisible(self, visible: bool) -> None:
        if visible and not self._is_layout_restored:  # only now is the size final, which selects the layout
            self._is_layout_restored = True
            self._dock_manager.layout.restore_layout()
        super().setVisible(visible)

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _get_local_paths(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)  # after a move action, the file manager deletes the source
            event.accept()

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        self.dragEnterEvent(event)  # type: ignore[arg-type]
        self.open_controller.open_paths(_get_local_paths(event.mimeData()))

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._is_close_confirmed:
            self.save_controller.confirm_discard(self._confirm_close)
        event.setAccepted(self._is_close_confirmed)
        if self._is_close_confirmed:
            self._dock_manager.layout.save_layout()
            self.map_view.set_tiles(None)
            self.hide()
            self.session.jobs.shut_down()
            self.save_controller.stop_autosave()

    def _confirm_close(self) -> None:
        self._is_close_confirmed = True
        self.close()  # a no-op inside `closeEvent`; after an asynchronous save, it repeats the close request


def _get_local_paths(mime_data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
