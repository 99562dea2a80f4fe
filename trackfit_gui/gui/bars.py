"""The menu bar, the toolbar and the status bar."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QMenu, QProgressBar, QStatusBar, QToolBar, QToolButton

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import create_label, escape_mnemonics, format_tooltip
from trackfit_gui.gui.widgets.fields import configure_widget
from trackfit_gui.gui.widgets.tool_bar import AdaptiveToolBar
from trackfit_gui.model import Method
from trackfit_gui.project import edits

# Each value lists action names. "|" is a separator, and a capitalized name is a key of `SUBMENUS`.
MENUS = {
    "&File": "new open open_directory Recent Sample | import_pins add_layer import_design clear_import_choices "
    "| save save_as | export report export_setting_out export_pins locate_log save_map_image | quit",
    "&Edit": "undo redo | pan pin connect lasso reshape vertex measure | type_pins static_pin halt_pin "
    "| coordinate_system plan cant release release_orphaned clear_topology_edits",
    "&View": "zoom_in zoom_out zoom_all zoom_map zoom_selection | background | Theme Panels reset_layout",
    "F&it": "fit cancel | compare_methods compare_maps verify locate",
    "&Help": "guide about",
}
SUBMENUS = {
    "Recent": "",
    "Sample": "sample station_sample junction_sample",
    "Theme": "system_theme light_theme dark_theme",
    "Panels": "",
}
TOOLBAR_ITEMS = (
    "open save undo redo | pan pin lasso reshape vertex measure zoom_all | method fit cancel | export report"
)
ICON_ONLY_ACTIONS = ("undo", "redo", "zoom_all")
PRIMARY_ACTIONS = ("open", "fit", "export", "report")  # these keep their texts in a narrow window
METHOD_TOOLTIPS = {
    Method.CS: "Reconstructs straights, clothoids and arcs, with an error band. The most accurate method.",
    Method.MPMOPT: "The fastest of the three published methods.",
    Method.DCOPT: "A published method that supports self-intersecting lines.",
    Method.ALLOPT: "The published method that optimizes every vertex in each iteration.",
}
MAX_SYSTEM_NAME_LENGTH = 48  # the tooltip has the full name
STATUS_MESSAGE_TIMEOUT_MS = 12_000


def add_menus(actions: Actions, open_paths: Callable[[Sequence[Path]], object]) -> dict[str, QMenu]:
    """Populate the menu bar, and return the submenus by title. `open_paths` is called to open a recent file."""
    submenus = {title: QMenu(title, actions.window) for title in SUBMENUS}
    recent_menu = submenus["Recent"]

    def populate_menu(menu: QMenu, item_names: str) -> None:
        for name in item_names.split():
            if name == "|":
                menu.addSeparator()
            elif name in submenus:
                populate_menu(submenus[name], SUBMENUS[name])
                menu.addMenu(submenus[name])
            else:
                menu.addAction(actions[name])

    def populate_recent_menu() -> None:
        recent_menu.clear()
        for path in actions.preferences.recent_paths:
            recent_menu.addAction(escape_mnemonics(str(path)), partial(open_paths, [path]))
        if recent_menu.isEmpty():
            recent_menu.addAction("No recent projects").setEnabled(False)

    for title, item_names in MENUS.items():
        populate_menu(actions.window.menuBar().addMenu(title), item_names)
    recent_menu.aboutToShow.connect(populate_recent_menu)
    return submenus


def create_toolbar(actions: Actions) -> QToolBar:
    toolbar = AdaptiveToolBar("Tools")
    toolbar.setObjectName("tools")
    toolbar.toggleViewAction().setVisible(False)
    for name in TOOLBAR_ITEMS.split():
        if name == "|":
            toolbar.addSeparator()
        elif name == "method":
            toolbar.addWidget(create_label(" Method "))
            toolbar.addWidget(_create_method_combo(actions.session))
        else:
            toolbar.add_button(
                actions[name], has_text=name not in ICON_ONLY_ACTIONS, is_text_optional=name not in PRIMARY_ACTIONS
            )
    return toolbar


def _create_method_combo(session: Session) -> QComboBox:
    combo, methods = configure_widget(QComboBox(), "method", "Fitting method"), list(Method)
    for index, method in enumerate(methods):
        combo.addItem(method.label)
        combo.setItemData(index, format_tooltip(METHOD_TOOLTIPS.get(method, "")), Qt.ItemDataRole.ToolTipRole)

    def set_method(index: int) -> None:
        session.apply_edit("Change method", partial(edits.change_settings, method=methods[index]))

    combo.activated.connect(set_method)
    session.project_changed.connect(lambda: combo.setCurrentIndex(methods.index(session.project.settings.method)))
    return combo


class StatusBar(QStatusBar):
    """Shows status messages, the cursor position, and the progress of foreground jobs."""

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        session = self._session = actions.session
        self._system_button = QToolButton(autoRaise=True)
        self._system_button.setObjectName("coordinate_system")
        self._system_button.clicked.connect(actions["coordinate_system"].trigger)
        self.setContentsMargins(4, 0, 6, 0)
        self._position_label, self._job_label = create_label(), create_label()
        self._position_label.setObjectName("position")
        self._progress_bar = QProgressBar(maximum=1000, textVisible=False)
        self._progress_bar.setFixedSize(150, 14)
        self._progress_bar.setObjectName("progress_bar")
        for widget in (self._position_label, self._job_label, self._progress_bar, self._system_button):
            self.addPermanentWidget(widget)
        self._set_progress_visible(False)
        session.status_reported.connect(self._show_status)
        session.cursor_changed.connect(self._update_position)
        session.grid.changed.connect(self._update_coordinate_system)
        self._update_coordinate_system()
        session.jobs.busy_changed.connect(self._set_progress_visible)
        session.jobs.progress_changed.connect(self._update_progress)

    def _show_status(self, message: str) -> None:
        self.showMessage(message, STATUS_MESSAGE_TIMEOUT_MS)

    def _update_position(self) -> None:
        fields = []
        if cursor := self._session.cursor:
            if cursor.section:
                fields += [
                    self._elide_text(cursor.section),
                    f"chainage {cursor.chainage_m:,.2f} m",
                    f"offset {cursor.offset_m:+z.2f} m",
                ]
            fields.append(self._format_position(cursor.lat, cursor.lon))
        self._position_label.setText("     ".join(fields))

    def _format_position(self, lat: float, lon: float) -> str:
        grid = self._session.grid
        if grid.transformation and (xy := grid.to_xy(lat, lon)):
            return f"E {xy[0]:,.2f}  N {xy[1]:,.2f} {grid.transformation.unit_symbol}"
        return f"{abs(lat):.7f}° {'S' if lat < 0 else 'N'}  {abs(lon):.7f}° {'W' if lon < 0 else 'E'}"

    def _update_coordinate_system(self) -> None:
        transformation = self._session.grid.transformation
        name = transformation.crs.name.replace("unknown", "Custom grid") if transformation else "Degrees"
        self._system_button.setText(escape_mnemonics(name[:MAX_SYSTEM_NAME_LENGTH]))
        self._system_button.setToolTip(
            format_tooltip(transformation.description if transformation else "Select a coordinate system")
        )
        self._update_position()

    def _set_progress_visible(self, visible: bool) -> None:
        self._job_label.setVisible(visible)
        self._progress_bar.setVisible(visible)

    def _update_progress(self, description: str, completed_fraction: float) -> None:
        self._job_label.setText(self._elide_text(description))
        self._progress_bar.setValue(round(self._progress_bar.maximum() * completed_fraction))

    def _elide_text(self, text: str) -> str:
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, self.width() // 4)
