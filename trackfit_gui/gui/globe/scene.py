"""The fixes, pins and sections of a project as unit vectors, built in a worker thread for the globe to draw."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.local_tangent_plane import project_onto_segments
from trackfit_gui.gui.drawing.polylines import clip_polyline
from trackfit_gui.gui.fix_style import FixDisplay, FixStyles
from trackfit_gui.gui.globe.camera import Camera
from trackfit_gui.gui.globe.point_cloud import PointCloud
from trackfit_gui.gui.selection import Selection
from trackfit_gui.model import ChainageInterval, Line, Pin, Progress, Section
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.project import Project

# Over this length, the great circle between two ellipsoid normals deviates from the geodesic by less than 0.1 mm.
MAX_SEGMENT_LENGTH_M = 500.0
EXTENT_POINT_COUNT = 2000  # sufficient to estimate the extent of a point set


def _create_empty_points() -> FloatArray:
    return np.empty((0, 3))


def sample_extent_points(points: FloatArray) -> FloatArray:
    """Return up to about `EXTENT_POINT_COUNT` evenly spaced rows of `points`, including the first and the last."""
    return np.concatenate([points[:: len(points) // EXTENT_POINT_COUNT + 1], points[-1:]])


@dataclass(frozen=True, kw_only=True, eq=False)
class SectionPosition:
    """The position at `chainage_m` on `section`."""

    section: Section
    chainage_m: float

    @property
    def segment_index(self) -> int:
        return int(np.searchsorted(self.section.vertices.chainage_m[1:-1], self.chainage_m, side="right"))

    @property
    def segment_interval(self) -> ChainageInterval:
        """The chainage interval of the segment that contains the position."""
        start_m, end_m = self.section.vertices.chainage_m[self.segment_index : self.segment_index + 2]
        return ChainageInterval(start_m=float(start_m), end_m=float(end_m))


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    """All geometry that the globe draws for `project`."""

    project: Project = field(default_factory=Project)
    fixes: PointCloud = field(default_factory=lambda: PointCloud(_create_empty_points()))
    fix_styles: FixStyles = field(default_factory=lambda: FixStyles.from_project(Project(), FixDisplay()))
    fix_rows: IntArray = field(
        default_factory=lambda: np.empty(0, int)
    )  # in `fix_styles.records`, per point of `fixes`
    pin_points: FloatArray = field(default_factory=_create_empty_points)
    sections: tuple[Section, ...] = ()
    track_points: FloatArray = field(default_factory=_create_empty_points)  # with a NaN row after each section
    track_chainage_m: FloatArray = field(default_factory=lambda: np.empty(0))  # per row of `track_points`
    is_track_stale: BoolArray = field(default_factory=lambda: np.empty(0, bool))  # per row of `track_points`
    separator_indices: tuple[int, ...] = ()  # the NaN rows of `track_points`
    vertex_points: FloatArray = field(default_factory=_create_empty_points)
    # The fitted lines, with a NaN row after each, and the vector from each point to the right edge of the 95% band.
    band_points: FloatArray = field(default_factory=_create_empty_points)
    band_offsets: FloatArray = field(default_factory=_create_empty_points)

    @cached_property
    def max_band_half_width_rad(self) -> float:
        return float(np.nanmax(np.linalg.norm(self.band_offsets, axis=1), initial=0))

    def get_section_points(self, section_name: str, interval: ChainageInterval | None = None) -> FloatArray:
        """Return the points of the section `section_name`, clipped to `interval`. An unknown name gives no points."""
        section_names = [section.name for section in self.sections]
        if section_name not in section_names:
            return _create_empty_points()
        index = section_names.index(section_name)
        rows = slice(self.separator_indices[index - 1] + 1 if index else 0, self.separator_indices[index])
        points, chainage_m = self.track_points[rows], self.track_chainage_m[rows]
        if interval is None:
            return points
        return sphere.normalize_vectors(
            np.column_stack(clip_polyline(chainage_m, interval.start_m, interval.end_m, *points.T))
        )

    def compute_extent_points(self, selection: Selection) -> FloatArray:
        """Return points that span `selection`, or the whole scene if `selection` is empty."""
        if lat_lon := selection.get_extent_points(self.project):
            return sphere.from_lat_lon(lat=sample_extent_points(lat_lon[0]), lon=sample_extent_points(lat_lon[1]))
        return np.concatenate(
            [sample_extent_points(self.fixes.points), self.pin_points, sample_extent_points(self.vertex_points)]
        )

    def find_pin(self, camera: Camera, column: float, row: float, radius_px: float) -> Pin | None:
        """Return the pin nearest to the pixel (`column`, `row`), or None if none is within `radius_px`."""
        index = PointCloud(self.pin_points).find_nearest_index(camera, column, row, radius_px)
        return None if index is None else self.project.displayed_pins[index]

    def find_position(self, camera: Camera, column: float, row: float, radius_px: float) -> SectionPosition | None:
        """Return the track position nearest to the pixel (`column`, `row`), or None if none is within `radius_px`."""
        track_px = np.column_stack(camera.to_px(self.track_points))
        fractions, offset_px = project_onto_segments(np.array([column, row]), track_px[:-1], track_px[1:])
        distance_px = np.abs(offset_px)
        if not (distance_px <= radius_px).any():
            return None
        index = int(np.nanargmin(distance_px))
        start_m, end_m = self.track_chainage_m[index : index + 2]
        section = self.sections[np.searchsorted(self.separator_indices, index)]
        return SectionPosition(section=section, chainage_m=float(start_m + fractions[index] * (end_m - start_m)))


def build_scene(project: Project, fix_display: FixDisplay, progress: Progress) -> Scene:
    """Convert the geometry of `project` to unit vectors, with sections densified to `MAX_SEGMENT_LENGTH_M`."""
    fix_styles = FixStyles.from_project(project, fix_display)
    records, fix_rows = fix_styles.records, np.flatnonzero(fix_styles.is_visible)
    pins, sections = project.displayed_pins, project.track_map.sections if project.track_map else ()
    track_points, track_chainage_m, vertex_points = [_create_empty_points()], [np.empty(0)], [_create_empty_points()]
    band_points, band_offsets = [_create_empty_points()], [_create_empty_points()]
    for section in sections:
        progress.check_cancelled()
        line = section.vertices
        chainage_m = _densify_chainages(line)
        track_points.append(_sample_line(line, chainage_m))
        track_chainage_m.append(np.append(chainage_m, np.nan))
        vertex_points.append(sphere.from_lat_lon(lat=line.lat, lon=line.lon))
        line = section.fitted_line
        chainage_m = _densify_chainages(line)
        half_width_m = BAND_COVERAGE_FACTOR * np.nan_to_num(np.interp(chainage_m, line.chainage_m, line.sigma_m))
        band_points.append(_sample_line(line, chainage_m))
        band_offsets.append(_sample_line(line, chainage_m, half_width_m) - band_points[-1])
    row_counts = np.array([len(chainage_m) for chainage_m in track_chainage_m[1:]], int)
    is_section_stale = np.array([section.name in project.stale_sections for section in sections], bool)
    return Scene(
        project=project,
        fixes=PointCloud(sphere.from_lat_lon(lat=records.lat[fix_rows], lon=records.lon[fix_rows])),
        fix_styles=fix_styles,
        fix_rows=fix_rows,
        pin_points=sphere.from_lat_lon(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins]),
        sections=sections,
        track_points=np.concatenate(track_points),
        track_chainage_m=np.concatenate(track_chainage_m),
        is_track_stale=np.repeat(is_section_stale, row_counts),
        separator_indices=tuple(np.cumsum(row_counts) - 1),
        vertex_points=np.concatenate(vertex_points),
        band_points=np.concatenate(band_points),
        band_offsets=np.concatenate(band_offsets),
    )


def _densify_chainages(line: Line) -> FloatArray:
    return np.union1d(line.chainage_m, np.arange(0, line.length_m, MAX_SEGMENT_LENGTH_M))


def _sample_line(line: Line, chainage_m: FloatArray, offset_m: FloatArray | float = 0.0) -> FloatArray:
    """Return the unit vectors at `chainage_m` and `offset_m` from `line`, followed by a NaN row."""
    lat, lon, _ = line.interpolate_positions(chainage_m, offset_m)
    return np.vstack([sphere.from_lat_lon(lat=lat, lon=lon), np.full(3, np.nan)])
