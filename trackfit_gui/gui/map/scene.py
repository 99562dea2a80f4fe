"""The projected geometry of a project, built in a worker thread for the map to draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.gui.fix_style import FixDisplay, FixLayer, FixStyles
from trackfit_gui.gui.map.element_marks import ElementMarks, build_element_marks
from trackfit_gui.gui.map.mercator import RADIUS_M, Mercator
from trackfit_gui.gui.map.projected_lines import ProjectedLines, project_geodesics, project_polylines
from trackfit_gui.gui.session import Overlay
from trackfit_gui.model import Pin, Progress
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.model.connections import Connection, connections
from trackfit_gui.project import Layer, Project, edits


class ProjectedVertices(NamedTuple):
    """The vertices of all sections. Every field has one value per vertex."""

    x: FloatArray
    y: FloatArray
    section_index: IntArray
    vertex_index: IntArray  # within the section
    is_override: BoolArray  # true for a manually edited vertex


class ProjectedTrack(NamedTuple):
    """The projected geometry of a track map."""

    lines: ProjectedLines
    # x and y of the fitted line, then of the offset to the band's edge.
    band: tuple[FloatArray, FloatArray, FloatArray, FloatArray]
    vertices: ProjectedVertices
    section_length_m: FloatArray
    is_fitted: BoolArray  # per section
    marks: ElementMarks
    connections: tuple[Connection, ...]
    pin_normals: dict[str, complex]  # by pin name: the line's northward unit normal, as x + iy


class ProjectedLayer(NamedTuple):
    """A visible reference layer, with its lines and the positions of its texts."""

    layer: Layer
    lines_xy: tuple[FloatArray, FloatArray]
    texts_xy: tuple[FloatArray, FloatArray]


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    """All geometry that the map draws for `project`, in the coordinates of `projection`."""

    project: Project
    projection: Mercator
    fixes: FixLayer
    track: ProjectedTrack | None
    pins_xy: tuple[FloatArray, FloatArray]
    stale_sections: frozenset[str]
    layers: tuple[ProjectedLayer, ...]
    overlays: tuple[tuple[Overlay, ProjectedLines], ...]


def build_scene(
    project: Project, overlays: tuple[Overlay, ...], fix_display: FixDisplay, previous: Scene | None, progress: Progress
) -> Scene:
    """Project the geometry of `project` and `overlays`, reusing the unchanged fixes and layers of `previous`."""
    projection = Mercator.from_longitude(next(_iter_longitudes(project), 0.0))
    if previous and previous.projection != projection:
        previous = None
    if previous and previous.fixes.styles.display == fix_display and _has_same_fixes(previous.project, project):
        fixes = previous.fixes
    else:
        fixes = _project_fixes(FixStyles.from_project(project, fix_display), projection)
    if previous and previous.project.result is project.result and previous.project.held is project.held:
        track = previous.track
    else:
        track = _project_track(project, projection, progress)
    previous_layers = {id(layer.layer.lines): layer for layer in previous.layers} if previous else {}
    layers = tuple(
        (previous_layers.get(id(layer.lines)) or _project_layer(layer, projection))._replace(layer=layer)
        for layer in project.layers
        if layer.visible
    )
    pins = _list_located_pins(project)
    return Scene(
        project=project,
        projection=projection,
        fixes=fixes,
        track=track,
        pins_xy=projection.to_xy(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins]),
        stale_sections=project.stale_sections,
        layers=layers,
        overlays=tuple((overlay, project_geodesics(overlay.lines, projection, progress)) for overlay in overlays),
    )


def _project_layer(layer: Layer, projection: Mercator) -> ProjectedLayer:
    texts_xy = projection.to_xy(lat=layer.texts.lat if layer.texts else [], lon=layer.texts.lon if layer.texts else [])
    return ProjectedLayer(layer, project_polylines(layer.lines, projection), texts_xy)


def _list_located_pins(project: Project) -> list[Pin]:
    """Return `project.displayed_pins`, with each unsurveyed pin at the track point that the last fit gave it."""
    if not project.result:
        return list(project.displayed_pins)
    fitted_pins = {pin for pin in project.result.inputs.pins if not pin.surveyed}
    located_pins = {pin.name: pin for pin in project.result.track_map.pins}
    return [located_pins.get(pin.name, pin) if pin in fitted_pins else pin for pin in project.displayed_pins]


def _has_same_fixes(old: Project, new: Project) -> bool:
    return all(getattr(old, name) is getattr(new, name) for name in ("survey", "switched_off", "result", "held"))


def _iter_longitudes(project: Project) -> Iterator[float]:
    """Yield longitudes of each pass, pin and layer of `project`."""
    yield from (float(survey_pass.lon[0]) for survey_pass in project.survey.passes if len(survey_pass))
    yield from (pin.lon for pin in project.pins)
    yield from (float(lon) for layer in project.layers for lon in layer.compute_corners()[1])


def _project_fixes(styles: FixStyles, projection: Mercator) -> FixLayer:
    records, rows = styles.records, np.flatnonzero(styles.is_visible)
    x, y = projection.to_xy(lat=records.lat[rows], lon=records.lon[rows])
    return FixLayer(styles, rows, x, y, records.status[rows])


def _project_track(project: Project, projection: Mercator, progress: Progress) -> ProjectedTrack | None:
    if not (track_map := project.track_map) or not (sections := track_map.sections):
        return None
    lines = project_geodesics([section.vertices for section in sections], projection, progress)
    fitted_lines = project_geodesics([section.fitted_line for section in sections], projection, progress)
    vertex_arrays = []
    pin_normals: dict[str, complex] = {}
    for section_index, section in enumerate(sections):
        vertex_indices = np.arange(len(section.vertices))
        is_override = np.isin(
            vertex_indices, edits.get_overridden_indices(project, section.name) if project.held else ()
        )
        x, y = projection.to_xy(lat=section.vertices.lat, lon=section.vertices.lon)
        vertex_arrays.append((x, y, np.full(len(x), section_index), vertex_indices, is_override))
        segment_normals = np.exp(1j * (np.angle(1j * np.diff(x + 1j * y)) % np.pi))
        pin_normals |= {section.start_pin: segment_normals[0], section.end_pin: segment_normals[-1]}
    return ProjectedTrack(
        lines=lines,
        band=(fitted_lines.x, fitted_lines.y, *_compute_band_offsets(fitted_lines)),
        vertices=ProjectedVertices(*(np.concatenate(arrays) for arrays in zip(*vertex_arrays, strict=True))),
        section_length_m=np.array([section.vertices.length_m for section in sections]),
        is_fitted=np.array([section.fit is not None for section in sections]),
        marks=build_element_marks(sections, fitted_lines),
        connections=connections(track_map),
        pin_normals=pin_normals,
    )


def _compute_band_offsets(lines: ProjectedLines) -> tuple[FloatArray, FloatArray]:
    """Return x and y of the vector from each point of `lines` to the right edge of its error band."""
    segments = np.diff(lines.x + 1j * lines.y)
    tangents = np.nan_to_num(segments) / np.maximum(np.nan_to_num(np.abs(segments)), 1e-9)
    heading_rad = np.angle(np.append(tangents, 0) + np.insert(tangents, 0, 0))
    half_width = BAND_COVERAGE_FACTOR * lines.sigma_m * np.cosh(lines.y / RADIUS_M)
    return half_width * np.sin(heading_rad), -half_width * np.cos(heading_rad)
