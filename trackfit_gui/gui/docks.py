"""The dock widgets around the map."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import override

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QAbstractButton, QDockWidget, QPushButton, QTabWidget, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.commands.fit import FitController
from trackfit_gui.gui.dock_layout import DockLayout
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.panels.details import DetailsPanel
from trackfit_gui.gui.panels.quality_issues import QualityIssuesPanel
from trackfit_gui.gui.panels.settings import SettingsPanel
from trackfit_gui.gui.widgets.deferred import LazyWidget
lazy from trackfit_gui.gui.panels.comparison import ComparisonPanel
lazy from trackfit_gui.gui.panels.design import DesignPanel
lazy from trackfit_gui.gui.panels.elements import ElementsPanel
lazy from trackfit_gui.gui.panels.fixes import FixesPanel
lazy from trackfit_gui.gui.panels.gradients import GradientsPanel
lazy from trackfit_gui.gui.panels.layers import LayersPanel
lazy from trackfit_gui.gui.panels.locate import LocatePanel
lazy from trackfit_gui.gui.panels.methods import MethodsPanel
lazy from trackfit_gui.gui.panels.passes import PassesPanel
lazy from trackfit_gui.gui.panels.pins import PinsPanel
lazy from trackfit_gui.gui.panels.routes import RoutesPanel
lazy from trackfit_gui.gui.panels.sections import SectionsPanel
lazy from trackfit_gui.gui.panels.verification import VerificationPanel
lazy from trackfit_gui.gui.plots.curvature import CurvaturePlot
lazy from trackfit_gui.gui.plots.height import HeightPlot
lazy from trackfit_gui.gui.plots.offsets import OffsetsPlot
lazy from trackfit_gui.gui.plots.progress import ProgressPanel
lazy from trackfit_gui.gui.plots.stack import PlotStack

type TabFactory = Callable[[Actions], QWidget]

# The lambdas defer each lazy import until its tab is first shown.
CONTENT_TABS: dict[str, TabFactory] = {
    "Passes": lambda actions: PassesPanel(actions),
    "Pins": lambda actions: PinsPanel(actions),
    "Sections": lambda actions: SectionsPanel(actions),
    "Routes": lambda actions: RoutesPanel(actions),
    "Layers": lambda actions: LayersPanel(actions),
}
PLOTS: dict[str, TabFactory] = {
    "Progress": lambda actions: ProgressPanel(actions),
    "Fixes": lambda actions: FixesPanel(actions),
    "Offsets": lambda actions: OffsetsPlot(actions),
    "Curvature": lambda actions: CurvaturePlot(actions),
    "Height": lambda actions: HeightPlot(actions),
    "Stack": lambda actions: PlotStack(actions),
    "Elements": lambda actions: ElementsPanel(actions),
    "Gradients": lambda actions: GradientsPanel(actions),
    "Design": lambda actions: DesignPanel(actions),
    "Compare methods": lambda actions: MethodsPanel(actions),
    "Compare maps": lambda actions: ComparisonPanel(actions),
    "Verify": lambda actions: VerificationPanel(actions),
    "Locate": lambda actions: LocatePanel(actions),
}
# Replacements for the style's dock button icons, which are dark grey in every theme.
DOCK_BUTTON_ICONS = {"qt_dockwidget_floatbutton": "float", "qt_dockwidget_closebutton": "close"}


class Tabs(QTabWidget):
    """A tab widget that constructs each page when it is first shown. `factories` is keyed by tab title."""

    def __init__(self, object_name: str, actions: Actions, factories: Mapping[str, TabFactory]) -> None:
        super().__init__(documentMode=True)
        self.setObjectName(object_name)
        self._titles = list(factories)
        for title, create_page in factories.items():
            self.addTab(LazyWidget(partial(create_page, actions)), title)

    def select_tab(self, title: str) -> None:
        self.setCurrentIndex(self._titles.index(title))


class DockManager(QObject):
    """Creates the docks of the main window."""

    def __init__(self, actions: Actions, fit_controller: FitController) -> None:
        super().__init__(actions)
        window, session = actions.window, actions.session
        self._window = window
        self._plot_tabs = Tabs("plots", actions, PLOTS)
        self._tab_index_before_fit = 0
        area = Qt.DockWidgetArea
        self._contents_dock = self._add_dock(
            "Contents", Tabs("contents", actions, CONTENT_TABS), area.LeftDockWidgetArea
        )
        self._plots_dock = self._add_dock("Plots", self._plot_tabs, area.BottomDockWidgetArea)
        self._right_docks = [
            self._add_dock("Settings", SettingsPanel(session, fit_controller), area.RightDockWidgetArea),
            self._add_dock("Selection", DetailsPanel(session), area.RightDockWidgetArea),
            self._add_dock("Needs attention", QualityIssuesPanel(actions), area.RightDockWidgetArea, "Quality issues"),
        ]
        docks = (self._contents_dock, self._plots_dock, *self._right_docks)
        self.toggle_actions = [dock.toggleViewAction() for dock in docks]
        self.layout = DockLayout(window, actions.preferences, self._contents_dock, self._plots_dock, self._right_docks)

        actions.add_action("reset_layout", "&Reset the layout", self.layout.reset_layout)
        has_sections, has_passes = (lambda: session.sections), (lambda: session.survey.passes)
        for name, text, tab_title, control_name, is_enabled in (
            ("compare_methods", "Compare the &methods", "Compare methods", "run_methods", has_passes),
            ("compare_maps", "Compare with &another map…", "Compare maps", "open_reference", has_sections),
            ("import_design", "Import a desi&gn…", "Design", "open_design", has_sections),
            ("verify", "&Verify new logs…", "Verify", "verify_logs", has_sections),
            ("locate", "&Locate", "Locate", "lat_lon", has_sections),
        ):
            activate_tab = partial(self._activate_tab, tab_title, control_name)
            actions.add_action(name, text, activate_tab, is_enabled=is_enabled, flush=True)
        self._plot_tabs.currentChanged.connect(fit_controller.end_replay)
        fit_controller.started.connect(self._select_progress_tab)
        fit_controller.finished.connect(self._restore_previous_tab)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Set the themed icon before a dock button is painted. Qt resets it whenever a dock is floated or docked."""
        if event.type() == QEvent.Type.Paint and isinstance(watched, QAbstractButton):
            themed_icon = get_icon(DOCK_BUTTON_ICONS[watched.objectName()])
            if watched.icon().cacheKey() != themed_icon.cacheKey():
                watched.setIcon(themed_icon)
        return False

    def _add_dock(self, object_name: str, widget: QWidget, area: Qt.DockWidgetArea, title: str = "") -> QDockWidget:
        """Add a dock for `widget`. Saved layouts refer to it by `object_name`, which is also the default `title`."""
        dock = QDockWidget(title or object_name, self._window)
        dock.setObjectName(object_name)
        for dock_button in dock.findChildren(QAbstractButton):
            dock_button.installEventFilter(self)
        dock.setWidget(widget)
        if isinstance(widget, Tabs):  # the tab bar replaces the title bar, to save height on a small screen
            dock.setTitleBarWidget(QWidget())
        self._window.addDockWidget(area, dock)
        return dock

    def _activate_tab(self, title: str, control_name: str) -> None:
        """Show the plot tab `title`, then click the button or focus the field named `control_name`."""
        self._plots_dock.show()
        self._plot_tabs.select_tab(title)
        if isinstance(control := self._plot_tabs.findChild(QWidget, control_name), QPushButton):
            control.click()
        elif control:
            control.setFocus()

    def _select_progress_tab(self) -> None:
        self._tab_index_before_fit = self._plot_tabs.currentIndex()
        self._plot_tabs.select_tab("Progress")

    def _restore_previous_tab(self) -> None:
        """Select the tab that was current before the fit, unless the user has left the progress tab."""
        if self._plot_tabs.currentIndex() == 0:
            self._plot_tabs.setCurrentIndex(self._tab_index_before_fit)
