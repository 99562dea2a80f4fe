"""The height profile plot."""

from typing import override

import numpy as np

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.drawing.polylines import decimate_indices
from trackfit_gui.gui.element_menu import install_element_menu
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.model import ChainageInterval, HeightDatum, Section

DATUM_CAPTIONS = {
    HeightDatum.ELLIPSOID: "heights above the ellipsoid",
    HeightDatum.SEA_LEVEL: "heights above sea level",
    HeightDatum.UNKNOWN: "heights on an unspecified vertical datum",
}
GRADIENT_BASELINE_M = 20.0  # about the length of a railway vehicle


class HeightPlot(ChainagePlot):
    """Height against chainage, with a readout of the gradient at the cursor. Vertical curves are shaded."""

    name, y_label = "height", "Height (m)"

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions)
        install_element_menu(self, self.session, self.to_chainage_m, is_vertical=True)

    @override
    def draw(self, section: Section) -> None:
        line = section.fitted_line
        if np.isnan(line.height_m).all() or not self.session.track_map:
            self.caption = "This section has no heights."
            return
        for element in section.fit.vertical_elements if section.fit else ():
            if element.radius_m:
                interval = ChainageInterval(start_m=element.start_m, end_m=element.start_m + element.length_m)
                self.shade_interval(interval, apply_opacity(get_colours().accent, 0.1))
        indices = decimate_indices(len(line))
        self.add_line(line.chainage_m[indices], line.height_m[indices], get_colours().accent, 2.0)
        self.caption = DATUM_CAPTIONS[self.session.track_map.height_datum]
        self.autoscale_y_axis(line.height_m, 1.0)

    @override
    def format_readout(self, section: Section, chainage_m: float) -> str:
        line = section.fitted_line
        sample_chainage_m = np.clip(chainage_m + GRADIENT_BASELINE_M * np.array([-0.5, 0, 0.5]), 0, line.length_m)
        start_height_m, height_m, end_height_m = np.interp(sample_chainage_m, line.chainage_m, line.height_m)
        gradient = (end_height_m - start_height_m) / np.ptp(sample_chainage_m)
        return f"height {height_m:.2f} m, gradient {1000 * gradient:+z.1f} ‰" if np.isfinite(gradient) else ""
