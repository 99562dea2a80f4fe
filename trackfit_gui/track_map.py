"""The public map type: a `TrackNetwork` with linear referencing methods.

This module imports `referencing`, which imports `model`. Defining the type here avoids an import cycle between them.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, override

import numpy as np
from numpy.typing import ArrayLike

from trackfit_gui.model import FixQuality, Locations, Pass, Progress, Survey, TrackNetwork
from trackfit_gui.model.array_parameters import to_float_array, to_time_array
from trackfit_gui.model.job_details import JobDetails
from trackfit_gui.model.routes import Route
lazy from trackfit_gui.notebook.display import format_map_html, plot_map
lazy from trackfit_gui.notebook.features import build_feature_collection
lazy from trackfit_gui.notebook.frames import map_to_frame
lazy from trackfit_gui.referencing.locator import Locator
lazy from trackfit_gui.referencing.routes import RouteGraph
lazy from trackfit_gui.referencing.section_attributes import select_line_kilometres
lazy from trackfit_gui.referencing.setting_out import set_out_points


@dataclass(frozen=True, kw_only=True, eq=False)
class TrackMap(TrackNetwork):
    """A track network that converts between geographic and linear coordinates."""

    # The source of the line kilometres in `Locations` and the onboard formats. `Project.routes` is the stored copy.
    routes: tuple[Route, ...] = field(default=(), compare=False)
    # The job fields of the report. `Project.job` is the stored copy.
    job: JobDetails = field(default=JobDetails(), compare=False)
    survey_passes: tuple[Pass, ...] = field(default=(), compare=False)  # the inputs of the fit

    def locate(
        self,
        *,
        lat: ArrayLike,
        lon: ArrayLike,
        follow: bool = False,
        time_s: ArrayLike = math.nan,
        quality: ArrayLike = FixQuality.UNKNOWN,
        max_offset_m: float | None = None,
        progress: Progress | None = None,
    ) -> Locations:
        """Return the section, chainage, offset and kilometre post of the points `lat`, `lon`, in degrees.

        Each point is projected onto the nearest track within 30 m. With `follow`, the points are instead the ordered
        fixes of one pass, and are matched to the most likely route, which continues through receiver jumps and where
        `quality` is dead reckoning; `time_s` gives the speed, and improves the match across gaps. A point is off the
        map if it is NaN, past an open track end, or farther than `max_offset_m` from its track.
        """
        progress = progress or Progress()
        lat, lon, time_s = to_float_array(lat, "lat"), to_float_array(lon, "lon"), to_time_array(time_s, "time_s")
        locator = self._get_locator(progress)
        if not follow:
            return self._add_line_kilometres(locator.locate_points(lat, lon, max_offset_m, progress))
        return self._add_line_kilometres(
            locator.match_fixes(lat, lon, time_s=time_s, quality=quality, max_offset_m=max_offset_m, progress=progress)
        )

    def locate_survey(
        self,
        survey: Survey,
        *,
        follow: bool = True,
        max_offset_m: float | None = None,
        progress: Progress | None = None,
    ) -> tuple[Locations, ...]:
        """Return the result of `locate` for each pass of `survey`."""
        progress = progress or Progress()
        if not survey.passes:
            return ()
        locator, pass_start = self._get_locator(progress), np.cumsum([0, *map(len, survey.passes)])
        lat, lon, time_s, quality = (
            np.concatenate([getattr(survey_pass, name) for survey_pass in survey.passes])
            for name in ("lat", "lon", "time_s", "quality")
        )
        if follow:
            locations = locator.match_fixes(
                lat,
                lon,
                time_s=time_s,
                quality=quality,
                pass_start=pass_start,
                max_offset_m=max_offset_m,
                progress=progress,
            )
        else:
            locations = locator.locate_points(lat, lon, max_offset_m, progress)
        locations = self._add_line_kilometres(locations)
        return tuple(locations[start:stop] for start, stop in pairwise(pass_start))

    def place(
        self,
        section: ArrayLike = "",
        chainage_m: ArrayLike = math.nan,
        offset_m: ArrayLike = 0.0,
        *,
        km: ArrayLike = math.nan,
        progress: Progress | None = None,
    ) -> Locations:
        """Return the latitude and longitude at `section`, `chainage_m` and `offset_m`: the inverse of `locate`.

        A kilometre post `km` can replace `chainage_m`, and also `section` if only one track has that post.
        Raise `TrackFitError` for a location that is not on the map.
        """
        locations = set_out_points(self, self._route_graph, section, chainage_m, offset_m, km, progress or Progress())
        return self._add_line_kilometres(locations)

    def to_frame(self, table: str = "sections") -> Any:
        """Return `table` as a GeoDataFrame: "sections", "vertices", "pins", "elements" or "residuals"."""
        return map_to_frame(self, table)

    def plot(self, ax: Any = None) -> Any:
        """Draw the sections, coloured by sigma, and the pins on the matplotlib axes `ax`. Return the axes."""
        return plot_map(self, ax)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        """The sections as a GeoJSON-like feature collection."""
        return build_feature_collection(self)

    @override
    def __repr__(self) -> str:
        length_km = sum(section.vertices.length_m for section in self.sections) / 1000
        failure_text = f", INCOMPLETE: {len(self.failures):,} missing" if self.failures else ""
        return (
            f"<TrackMap: {len(self.sections):,} sections, {length_km:,.3f} km, {len(self.pins):,} pins{failure_text}>"
        )

    def _repr_html_(self) -> str:
        return format_map_html(self, repr(self)[1:-1])

    def _get_locator(self, progress: Progress) -> Locator:
        """Return the cached locator, building it on the first call. `cached_property` cannot take `progress`."""
        if "_locator" not in vars(self):
            vars(self)["_locator"] = Locator(self, self._route_graph, progress)
        return vars(self)["_locator"]

    def _add_line_kilometres(self, locations: Locations) -> Locations:
        names, table = self._line_kilometres
        if not names:
            return locations
        start_km, km_per_m = table[locations.section_index].T
        return replace(locations, line_km=start_km + km_per_m * locations.chainage_m, line_names=names)

    @cached_property
    def _line_kilometres(self) -> tuple[tuple[tuple[str, str], ...], np.ndarray]:
        """The line and track of each section, and rows of its first kilometre and its kilometres per metre."""
        has_kilometres = self.routes or any(section.attributes for section in self.sections)
        entries = select_line_kilometres(self, self.routes) if has_kilometres else []
        rows = [
            (entry.start_km, (entry.end_km - entry.start_km) / (section.vertices.length_m or 1.0))
            for entry, section in zip(entries, self.sections, strict=False)
        ]
        return tuple(entry[:2] for entry in entries) if any(entry.line for entry in entries) else (), np.array(rows)

    @cached_property
    def _route_graph(self) -> RouteGraph:
        return RouteGraph(self)
