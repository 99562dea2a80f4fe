"""The plot of the slew and lift from the track to the design."""

from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import Signal

from trackfit_gui.geometry.arrays import find_true_runs
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.model import Section
from trackfit_gui.model.design import DesignAlignment
from trackfit_gui.referencing.design_comparison import MAX_SLEW_M, DesignOffsets
lazy from trackfit_gui.formats.designs.comparison import compare_design

SAMPLE_STEP_M, MAX_SAMPLE_COUNT = 2.0, 50_000  # finer than a tamping machine's correction, and fast to draw
SLEW_COLOUR_INDEX, LIFT_COLOUR_INDEX = 0, 1
MIN_SPAN_MM = 10.0


class DesignPlot(ChainagePlot):
    """Slew, positive to the right, and lift against chainage."""

    name, y_label = "design", "To design (mm)"
    warnings_changed = Signal(str)

    def __init__(self, actions: Actions) -> None:
        self._design: tuple[DesignAlignment, ...] = ()
        self._offsets: DesignOffsets | None = None
        super().__init__(actions)
        RefreshScheduler(self, self._reset_if_design_changed, self.session.project_changed)

    @override
    def draw(self, section: Section) -> None:
        design = self._design = self.session.project.design
        track_map, length_m, self._offsets = self.session.track_map, section.fitted_line.length_m, None
        self.warnings_changed.emit("")
        if not (design and track_map):
            self.caption = "Import a design from LandXML, IFC or DXF to plot the slew and lift."
            return
        self.caption = "Comparing…"
        chainage_m = np.linspace(0, length_m, min(int(length_m / SAMPLE_STEP_M) + 2, MAX_SAMPLE_COUNT))
        self.session.jobs.start_job(
            f"{self.objectName()} offsets",
            lambda progress: compare_design(track_map, design, section, chainage_m, progress=progress),
            partial(self._add_offsets, section, design),
        )

    @override
    def format_readout(self, section: Section, chainage_m: float) -> str:
        if not self._offsets:
            return ""
        values_m = {
            name: np.interp(chainage_m, self._offsets.chainage_m, values) for name, values in self._list_series()
        }
        return ", ".join(f"{name} {1000 * value:+z,.0f} mm" for name, value in values_m.items() if not np.isnan(value))

    def _list_series(self) -> list[tuple[str, np.ndarray]]:
        return [("slew", self._offsets.slew_m), ("lift", self._offsets.lift_m)] if self._offsets else []

    def _reset_if_design_changed(self) -> None:
        if self.session.project.design != self._design:
            self.reset_view()

    def _add_offsets(self, section: Section, design: tuple[DesignAlignment, ...], offsets: DesignOffsets) -> None:
        if section is not self.section or design != self._design:
            return
        self._offsets, theme, summaries = offsets, get_colours(), []
        self.warnings_changed.emit(" ".join(offsets.warnings))
        if not np.isnan(offsets.slew_m).all():
            self.add_horizontal_line(0.0, theme.grid)
        for (name, values_m), colour_index in zip(
            self._list_series(), (SLEW_COLOUR_INDEX, LIFT_COLOUR_INDEX), strict=True
        ):
            for run in (runs := find_true_runs(np.isfinite(values_m))):
                self.add_line(offsets.chainage_m[run], 1000 * values_m[run], theme.get_pass_colour(colour_index))
            if runs:
                summaries.append(
                    f"{name} {1000 * np.nanmin(values_m):+z,.0f} to {1000 * np.nanmax(values_m):+z,.0f} mm"
                )
        self.caption = ", ".join(summaries) or f"No design is within {MAX_SLEW_M:g} m of {section.name}."
        self.autoscale_y_axis(1000 * np.r_[0, offsets.slew_m, offsets.lift_m], MIN_SPAN_MM)
        self.canvas.update()
        self.viewport().update()
