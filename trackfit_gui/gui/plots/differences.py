"""The plot of the lateral offsets of other track maps from the active section."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, override

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.plots.chainage import ChainagePlot
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import Progress, Section
from trackfit_gui.model.routes import RouteSection, list_parts
from trackfit_gui.project.method_comparison import extract_fitted_lines
from trackfit_gui.track_map import TrackMap

SAMPLE_COUNT = 4000  # several samples per pixel column


class _OffsetSeries(NamedTuple):
    colour_index: int
    chainage_m: FloatArray
    offset_m: FloatArray


class DifferencesPlot(ChainagePlot):
    """The offset of each method's fitted line against the chainage of the current map."""

    name, y_label = "differences", "Offset (m)"

    def __init__(self, actions: Actions) -> None:
        self._track_maps: Sequence[tuple[int, TrackMap]] = ()
        super().__init__(actions)

    def set_track_maps(self, track_maps: Sequence[tuple[int, TrackMap]]) -> None:
        """Plot `track_maps`, given as pairs of a pass colour index and a map."""
        self._track_maps = track_maps
        self.reset_view()

    @override
    def draw(self, section: Section) -> None:
        if self._track_maps:
            self.caption = "each method’s offset from the map" if section.fit else "no fixes"
            self.add_horizontal_line(0.0, get_colours().grid)
            task = partial(_compute_offset_series, section, self._track_maps)
            self.session.jobs.start_job("differences", task, partial(self._add_series, section))

    @override
    def to_offset_m(self, y: float) -> float:
        return y

    def _add_series(self, section: Section, series_list: list[_OffsetSeries]) -> None:
        if section is self.section:
            for series in series_list:
                self.add_line(series.chainage_m, series.offset_m, get_colours().get_pass_colour(series.colour_index))
            self.autoscale_y_axis(np.concatenate([series.offset_m for series in series_list]), 0.1)
            self.canvas.update()


def _compute_offset_series(
    section: Section, track_maps: Sequence[tuple[int, TrackMap]], progress: Progress
) -> list[_OffsetSeries]:
    """Return the offset from `section` of the same-named sections in each of `track_maps`, or NaN if it has none."""
    line = section.fitted_line
    chainage_m = np.linspace(0, line.length_m, SAMPLE_COUNT)
    lat, lon, _ = line.interpolate_positions(chainage_m)
    is_reversed = section.is_reversed if isinstance(section, RouteSection) else (False,)
    signs = {part.name: -1 if reverse else 1 for part, reverse in zip(list_parts(section), is_reversed, strict=True)}
    series_list = []
    for colour_index, track_map in track_maps:
        matching_sections = tuple(other for other in extract_fitted_lines(track_map).sections if other.name in signs)
        offset_m = np.full(SAMPLE_COUNT, np.nan)
        if matching_sections:
            locations = TrackMap(sections=matching_sections, pins=()).locate(lat=lat, lon=lon, progress=progress)
            section_signs = np.array([signs[other.name] for other in matching_sections])
            offset_m = -locations.offset_m * section_signs[locations.section_index]
        series_list.append(_OffsetSeries(colour_index, chainage_m, offset_m))
    return series_list
