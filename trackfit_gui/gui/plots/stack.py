"""The Stack panel: several plots against chainage, one above the other, with one x axis."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QCheckBox, QDockWidget, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.image_export import export_image
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.plots.curvature import CurvaturePlot
from trackfit_gui.gui.plots.design import DesignPlot
from trackfit_gui.gui.plots.height import HeightPlot
from trackfit_gui.gui.plots.offsets import OffsetsPlot
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox, create_vbox

# The class and the y label of each plot. The labels are short, because a stacked plot is low.
STACKED_PLOTS: dict[str, tuple[Callable[[Actions], ChainagePlot], str]] = {
    "Offsets": (OffsetsPlot, "m"),
    "Curvature": (CurvaturePlot, "1/km"),
    "Height": (HeightPlot, "m"),
    "Design": (DesignPlot, "mm"),
}
PREFERENCE_KEY, DEFAULT_TITLES = "stacked_plots", "Offsets,Curvature"
MIN_PLOT_HEIGHT_PX = 30  # four plots then fit in the default height of the dock
PREFERRED_PLOT_HEIGHT_PX = 100  # sufficient for a caption and two rows of labels


class PlotStack(QWidget):
    """The plots that the user has checked. Only the lowest has labels on its chainage axis."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(autoFillBackground=True)
        self.setObjectName("stack")
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self._window = actions.window
        self._preferences, self._plots = actions.preferences, dict[QCheckBox, ChainagePlot]()
        checked_titles = self._preferences.get_text(PREFERENCE_KEY, DEFAULT_TITLES).split(",")
        for title, (create_plot, y_label) in STACKED_PLOTS.items():
            check_box = configure_widget(QCheckBox(title), f"stack_{title.lower()}")
            check_box.setChecked(title in checked_titles)
            check_box.toggled.connect(self._update_plots)
            check_box.toggled.connect(self._enlarge_dock)
            plot = self._plots[check_box] = create_plot(actions)
            plot.setObjectName(f"stacked_{plot.objectName()}")
            plot.setMinimumHeight(MIN_PLOT_HEIGHT_PX)
            plot.getPlotItem().layout.setContentsMargins(6, 4, 12, 2)
            plot.axis_labels["left"], plot.shares_x_axis = y_label, True
            plot.getAxis("left").setTickDensity(0.5)
        plot_area = QWidget()
        self._plot_layout = create_vbox(*self._plots.values())
        plot_area.setLayout(self._plot_layout)
        save_button = create_button("Save image…", lambda: export_image(plot_area, actions.session, "plots"))
        layout = create_hbox(plot_area, create_vbox(*self._plots, None, save_button, margin=6, spacing=2))
        layout.setStretchFactor(plot_area, 1)
        self.setLayout(layout)
        self._update_plots()

    def _enlarge_dock(self) -> None:
        """Resize the dock to fit the checked plots, up to half the height of the window."""
        plot_count = sum(check_box.isChecked() for check_box in self._plots)
        for dock in self._window.findChildren(QDockWidget):
            if dock.isAncestorOf(self):
                height_px = dock.height() + plot_count * PREFERRED_PLOT_HEIGHT_PX - self.height()
                height_px = max(min(height_px, self._window.height() // 2), dock.height())
                self._window.resizeDocks([dock], [height_px], Qt.Orientation.Vertical)

    def _update_plots(self) -> None:
        checked_boxes = [check_box for check_box in self._plots if check_box.isChecked()]
        for check_box, plot in self._plots.items():
            is_lowest = check_box in checked_boxes[-1:]
            plot.setVisible(check_box.isChecked())
            plot.getPlotItem().showAxis("bottom", is_lowest)
            self._plot_layout.setStretchFactor(plot, 5 if is_lowest else 3)  # the lowest plot also contains the axis
        self._preferences.set_value(PREFERENCE_KEY, ",".join(check_box.text() for check_box in checked_boxes))
