"""A section as a CAD alignment in a grid: horizontal elements, profile, cant and stations.

Points are complex numbers, easting + i·northing, and curvature is positive to the left. A distance is measured along
the elements in the grid, so it differs from a chainage by the grid's scale factor.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trackfit_gui.formats.maps.grid import Grid
from trackfit_gui.formats.maps.horizontal_layout import lay_out_section, project_centre_line
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.geometry.element_chain import ElementChain
from trackfit_gui.model import Cant, Section, TrackFitError
from trackfit_gui.model.routes import KilometrePost, RouteSection
from trackfit_gui.referencing.centre_line import compute_signed_cant, list_profiles
from trackfit_gui.referencing.stationing import Stationing, list_posts
from trackfit_gui.track_map import TrackMap

MIN_LENGTH_M = 0.01  # a shorter section has no direction at the precision of a map file
SCALE_SAMPLE_STEP_M = 200.0  # the scale factor of a grid is constant to about 1e-6 over this distance


@dataclass(frozen=True, kw_only=True, eq=False)
class GridAlignment:
    """Points, distances, stations and heights are in a unit of `unit_m` metres. Chainages are always in metres."""

    section: Section
    grid: Grid
    horizontal: ElementChain
    posts: Sequence[KilometrePost]
    cant_rows: Sequence[Cant]
    unit_m: float = 1.0

    @property
    def length_m(self) -> float:
        return float(self.horizontal.knot_m[-1])

    @property
    def description(self) -> str:
        return f"from {self.section.start_pin} to {self.section.end_pin}"

    @property
    def identifiers(self) -> dict[str, str]:
        """The identifiers of the railway line and of the track, where a route specifies them."""
        if not isinstance(self.section, RouteSection):
            return {}
        route = self.section.route
        return {key: value for key, value in (("line", route.line), ("track", route.track)) if value}

    @cached_property
    def stationing(self) -> Stationing:
        distance_m = self.to_distances(np.array([post.chainage_m for post in self.posts]))
        return Stationing.from_posts(distance_m, [post.km / self.unit_m for post in self.posts], self.length_m)

    @cached_property
    def profiles(self) -> list[FloatArray]:
        """The result of `list_profiles`, with chainages converted to grid distances."""
        profiles = []
        for chainage_m, height_m, curve_m in (profile.T for profile in list_profiles(self.section)):
            start_m, end_m = (self.to_distances(chainage_m + side * curve_m) for side in (-0.5, 0.5))
            profiles.append(np.column_stack([(start_m + end_m) / 2, height_m / self.unit_m, end_m - start_m]))
        return profiles

    @cached_property
    def cant(self) -> FloatArray:
        """The result of `compute_signed_cant`, with chainages converted to grid distances."""
        chainage_m, cant_mm = compute_signed_cant(self.section, self.cant_rows).T
        return np.column_stack([self.to_distances(chainage_m), cant_mm])

    def to_distances(self, chainage_m: FloatArray) -> FloatArray:
        """Convert each `chainage_m` of the fitted line to a distance."""
        return np.interp(chainage_m, *self._scale_samples) if len(chainage_m) else chainage_m

    def to_chainages(self, distance_m: FloatArray) -> FloatArray:
        """Convert each `distance_m` to a chainage of the fitted line."""
        return np.interp(distance_m, *self._scale_samples[::-1])

    @cached_property
    def _scale_samples(self) -> tuple[FloatArray, FloatArray]:
        """Sampled chainages and their grid distances, between which the conversion is linear."""
        line = self.section.fitted_line
        chainage_m = np.linspace(0, line.length_m, int(line.length_m / SCALE_SAMPLE_STEP_M) + 2)
        vertex_xy = self.grid.to_xy(lat=line.lat, lon=line.lon) / self.unit_m
        initial_m = np.interp(chainage_m, line.chainage_m, compute_chainage(np.hypot(*np.diff(vertex_xy, axis=0).T)))
        point = project_centre_line(self.section, self.grid, chainage_m) / self.unit_m
        distance_m = self.horizontal.project_points(point, initial_m)[0]
        distance_m[[0, -1]] = 0, self.length_m
        return chainage_m, distance_m


def iterate_alignments(track_map: TrackMap, options: ExportOptions, unit_m: float = 1.0) -> Iterator[GridAlignment]:
    """Yield each section of `track_map` in `options.grid` and a unit of `unit_m` metres, reporting progress."""
    assert options.grid
    cant_by_section = defaultdict(list)
    for row in track_map.cant:
        cant_by_section[row.section].append(row)
    for section, posts in zip(options.iterate_sections(track_map), list_posts(track_map), strict=True):
        if section.fitted_line.length_m < MIN_LENGTH_M:
            raise TrackFitError(f"Section {section.name} is shorter than {MIN_LENGTH_M} m, so it has no alignment")
        yield GridAlignment(
            section=section,
            grid=options.grid,
            horizontal=lay_out_section(section, options.grid, options.progress).convert_unit(unit_m),
            unit_m=unit_m,
            posts=posts,
            cant_rows=cant_by_section[section.name],
        )
