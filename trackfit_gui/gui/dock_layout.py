"""The default arrangements of the docks, which depend on the size of the window, and persistence of the layout."""

from collections.abc import Sequence

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSizePolicy

from trackfit_gui.gui.preferences import Preferences

LAYOUT_VERSION = 1
DEFAULT_WINDOW_SIZE = QSize(1500, 940)
# Reserved for the title bar and borders, which would otherwise move the status bar off a small screen.
WINDOW_FRAME_SIZE = QSize(4, 34)
CONTENTS_WIDTH_PX, SIDE_WIDTH_PX = 330, 300
# In a narrower window, docks on both sides would leave the map about half of the width.
MIN_TWO_COLUMN_WIDTH_PX = 1340
MIN_SPLIT_COLUMN_HEIGHT_PX = 620  # a lower column has no space for two docks
PLOTS_HEIGHT_FRACTION = 0.28


class DockLayout:
    """Arranges the docks `contents`, `plots` and `side_docks` of `window`. A narrow one has its own saved layout."""

    def __init__(
        self,
        window: QMainWindow,
        preferences: Preferences,
        contents: QDockWidget,
        plots: QDockWidget,
        side_docks: Sequence[QDockWidget],
    ) -> None:
        self._window, self._preferences = window, preferences
        self._contents, self._plots, self._side_docks = contents, plots, side_docks
        self._initial_state = window.saveState(LAYOUT_VERSION)
        window.resize(DEFAULT_WINDOW_SIZE.boundedTo(window.screen().availableSize() - WINDOW_FRAME_SIZE))
        window.restoreGeometry(preferences.get_bytes("geometry"))

    def restore_layout(self) -> None:
        """Apply the saved layout for the current size of the window, or else the default one."""
        self._update_size_policy()
        if not self._window.restoreState(self._preferences.get_bytes(self._layout_key), LAYOUT_VERSION):
            self._arrange_docks()

    def reset_layout(self) -> None:
        self._update_size_policy()
        self._window.restoreState(self._initial_state, LAYOUT_VERSION)
        self._arrange_docks()

    def save_layout(self) -> None:
        self._preferences.set_value("geometry", self._window.saveGeometry())
        self._preferences.set_value(self._layout_key, self._window.saveState(LAYOUT_VERSION))

    @property
    def _is_narrow(self) -> bool:
        return self._window.width() < MIN_TWO_COLUMN_WIDTH_PX

    @property
    def _layout_key(self) -> str:
        return "narrow_layout" if self._is_narrow else "layout"

    def _update_size_policy(self) -> None:
        """Fix the height of the first side dock, which is a form, unless that would limit the docks tabbed with it."""
        if form := self._side_docks[0].widget():
            policy = QSizePolicy.Policy
            form.setSizePolicy(policy.Preferred, policy.Preferred if self._is_narrow else policy.Fixed)

    def _arrange_docks(self) -> None:
        window, contents, side_docks = self._window, self._contents, self._side_docks
        horizontal, vertical = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        if self._is_narrow:
            window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            tabbed_docks = side_docks if window.height() >= MIN_SPLIT_COLUMN_HEIGHT_PX else [contents, *side_docks]
            window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, tabbed_docks[0])
            for dock in tabbed_docks[1:]:
                window.tabifyDockWidget(tabbed_docks[0], dock)
            tabbed_docks[0].raise_()
            window.resizeDocks([contents], [CONTENTS_WIDTH_PX], horizontal)
        else:
            window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
            window.resizeDocks([contents, side_docks[0]], [CONTENTS_WIDTH_PX, SIDE_WIDTH_PX], horizontal)
            window.resizeDocks(side_docks, [100, 220, 270], vertical)
        window.resizeDocks([self._plots], [round(PLOTS_HEIGHT_FRACTION * window.height())], vertical)
