"""Rendering of the map's scene, in back-to-front order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from PySide6.QtGui import QColor, QPainter, QPixmap

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.drawing import map_decorations, symbols
from trackfit_gui.gui.drawing.label_layout import LabelLayout
from trackfit_gui.gui.drawing.polylines import (
    clip_polyline,
    concatenate_polylines,
    create_pen,
    create_polygon,
    draw_band,
    draw_polyline,
)
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.annotations import Annotator
from trackfit_gui.gui.map.graticule import compute_graticule, draw_graticule_labels, draw_graticule_lines
from trackfit_gui.gui.map.grid_lines import GridLine
from trackfit_gui.gui.map.mercator import compute_metres_per_px
from trackfit_gui.gui.map.projected_lines import project_polylines
from trackfit_gui.gui.map.raster_cache import RasterCache
from trackfit_gui.gui.map.scene import ProjectedTrack, Scene
from trackfit_gui.gui.map.track_style import draw_legend, draw_styled_track, layout_legend, select_styles
from trackfit_gui.gui.map.vector_layers import draw_layer_lines, draw_layer_texts
from trackfit_gui.gui.map.visible_track import VisibleTrack
from trackfit_gui.gui.map_features import MapFeature, get_feature_colour
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.model.connections import SectionEnd
lazy from trackfit_gui.gui.map.tiles import TileLayer

ROUTE_ARROW_LENGTH_PX = 160  # measured from the pin along each of the route's two sections


@dataclass(frozen=True)
class MapRenderer:
    """A renderer for one frame of `scene`, with the selection and the visibility settings of `session`."""

    painter: QPainter
    transform: ViewTransform
    scene: Scene
    session: Session
    min_vertex_spacing_px: float

    def draw_map(
        self, tiles: TileLayer | None, rasters: RasterCache, static_content: QPixmap | None = None, hint: str = ""
    ) -> None:
        """Draw the complete map over `tiles` and the images in `rasters`, with `hint` as a footnote.

        `static_content`, if given, is the cached output of `draw_static_content`.
        """
        painter, transform = self.painter, self.transform
        # At a fractional pixel ratio, the widget extends into one more device pixel.
        painter.fillRect(-1, -1, transform.width + 2, transform.height + 2, QColor(get_colours().canvas))
        if tiles:
            self._draw_feature(MapFeature.BACKGROUND, lambda _: tiles.draw_tiles(painter, transform))
        rasters.draw_rasters(painter, transform, self.scene)
        if static_content:
            painter.drawPixmap(0, 0, static_content)
        else:
            self.draw_static_content()
        if self.session.fit_history.step is not None:
            self._draw_fit_snapshot()
            self._draw_pins(LabelLayout(transform))
        self.scene.fixes.styles.draw_legend(painter, transform)
        map_decorations.draw_scale_bar(painter, transform, compute_metres_per_px(transform))
        map_decorations.draw_north_arrow(painter, transform)
        map_decorations.draw_footnotes(painter, transform, tiles.source.attribution if tiles else "", hint)

    def draw_static_content(self) -> LabelLayout:
        """Draw the content that is expensive to render and rarely changes, and return the layout of its labels."""
        painter, transform, scene, selection = self.painter, self.transform, self.scene, self.session.selection
        graticule = compute_graticule(transform, self.session.grid.transformation)
        self._draw_feature(MapFeature.GRATICULE, lambda _: draw_graticule_lines(painter, graticule))
        for layer in scene.layers:
            draw_layer_lines(painter, transform, layer)
        if scene.track:
            self._draw_selection_highlight(scene.track)
        self._draw_feature(
            MapFeature.UNUSED_FIXES, lambda _: scene.fixes.draw_unused(painter, transform, selection.pass_name)
        )
        # While the user inspects the fixes, the line must not hide them.
        are_fixes_in_front = bool(selection.pass_name or scene.fixes.styles.classes)
        if are_fixes_in_front:
            self._draw_track()
        self._draw_feature(MapFeature.FIXES, lambda _: scene.fixes.draw_used(painter, transform, selection.pass_name))
        if not are_fixes_in_front:
            self._draw_track()
        scene.fixes.draw_selected(painter, transform, selection.fixes)
        for overlay, lines in scene.overlays:
            self._draw_polyline(lines.x, lines.y, get_colours().get_pass_colour(overlay.colour_index), 2.0)
        return self._draw_labels(graticule)

    @property
    def _track(self) -> ProjectedTrack | None:
        """The track of the scene, unless a step of a fit is displayed instead."""
        return self.scene.track if self.session.fit_history.step is None else None

    @cached_property
    def _style_index(self) -> IntArray:
        sections = track_map.sections if self._track and (track_map := self.scene.project.track_map) else ()
        return select_styles(sections, self.scene.stale_sections, show_grades=self._is_visible(MapFeature.EVIDENCE))

    def _is_visible(self, feature: MapFeature) -> bool:
        return feature not in self.session.hidden_features

    def _draw_feature(self, feature: MapFeature, draw: Callable[[str], object]) -> None:
        """Unless `feature` is hidden, call `draw` with its colour, while the painter has its opacity."""
        if self._is_visible(feature):
            style = self.session.feature_styles[feature]
            self.painter.setOpacity(style.opacity)
            draw(get_feature_colour(feature, style))
            self.painter.setOpacity(1.0)

    def _draw_fit_snapshot(self) -> None:
        """Draw the lines of the current step of a running or replayed fit."""
        polylines = ((snapshot.lat, snapshot.lon) for snapshot in self.session.fit_history.get_current_snapshots())
        x, y = project_polylines(polylines, self.scene.projection)
        self._draw_polyline(x, y, get_colours().foreground, 2.0)
        symbols.draw_vertices(self.painter, self.transform, x, y)

    def _draw_pins(self, layout: LabelLayout) -> None:
        scene = self.scene
        symbols.draw_pins(
            self.painter,
            self.transform,
            scene.project.displayed_pins,
            scene.pins_xy,
            self.session.selection.pin,
            show_labels=self._is_visible(MapFeature.NAMES),
            label_directions=scene.track.pin_normals if scene.track else {},
            layout=layout,
        )

    def _draw_polyline(self, x: FloatArray, y: FloatArray, colour: QColor | str, width_px: float) -> None:
        self.painter.setPen(create_pen(colour, width_px))
        draw_polyline(self.painter, self.transform, x, y)

    def _draw_track(self) -> None:
        if not (track := self._track):
            return
        painter, transform, (x, y, *_, is_override) = self.painter, self.transform, track.vertices

        def fill_band(colour: str) -> None:
            painter.setBrush(QColor(colour))
            draw_band(painter, transform, *track.band)

        self._draw_feature(MapFeature.BAND, fill_band)
        self._draw_feature(
            MapFeature.LINE, partial(draw_styled_track, painter, transform, track.lines, self._style_index)
        )
        self._draw_feature(
            MapFeature.VERTICES,
            lambda _: symbols.draw_vertices(painter, transform, x, y, is_override, self.min_vertex_spacing_px),
        )
        self._draw_route_arrows(track)

    def _draw_labels(self, graticule: list[GridLine]) -> LabelLayout:
        """Draw the pins and all labels, in the order of their priority, and then the legend."""
        painter, transform, layout = self.painter, self.transform, LabelLayout(self.transform)
        for rect in map_decorations.list_reserved_rects(transform):
            layout.reserve_rect(rect)
        legend = layout_legend(painter.fontMetrics(), transform, self._style_index)
        for style, rect in legend.items():
            layout.add_label(style.label, rect)
        if track := self._track:
            self._draw_pins_and_annotations(track, layout)
        elif self.session.fit_history.step is None:
            self._draw_pins(layout)
        with map_decorations.use_small_font(painter):
            for layer in self.scene.layers:
                draw_layer_texts(painter, transform, layer, layout)
            self._draw_feature(MapFeature.GRATICULE, lambda _: draw_graticule_labels(painter, graticule, layout))
        self._draw_feature(MapFeature.LINE, partial(draw_legend, painter, legend))
        return layout

    def _draw_pins_and_annotations(self, track: ProjectedTrack, layout: LabelLayout) -> None:
        """Draw the pins and annotations. Overlapping sections rank by selection, then by fit, then by length."""
        is_selected = np.isin(np.arange(len(track.is_fitted)), list(self._selected_ranges_m))
        priority = np.lexsort([track.section_length_m, track.is_fitted, is_selected]).argsort() + 1
        visible_track = VisibleTrack(self.transform, track.lines, priority)
        layout.reserve_pixels(visible_track.samples.pixel)
        self._draw_pins(layout)
        annotator = Annotator(self.painter, self.transform, visible_track, track.marks, layout)
        with map_decorations.use_small_font(self.painter):
            self._draw_feature(MapFeature.RADII, annotator.draw_radii)
            self._draw_feature(MapFeature.TANGENT_POINTS, annotator.draw_tangent_points)
            self._draw_feature(MapFeature.CHAINAGE, partial(annotator.draw_chainage, track.section_length_m))

    @cached_property
    def _selected_ranges_m(self) -> dict[int, tuple[float, float]]:
        """The selected chainage range of each section, by index."""
        ranges_m, track_map = (
            self.session.selection.get_section_ranges(self.scene.project),
            self.scene.project.track_map,
        )
        sections = track_map.sections if track_map else ()
        return {index: ranges_m[section.name] for index, section in enumerate(sections) if section.name in ranges_m}

    def _draw_selection_highlight(self, track: ProjectedTrack) -> None:
        parts = [_clip_section(track, index, *range_m) for index, range_m in self._selected_ranges_m.items()]
        x, y = (concatenate_polylines(part[axis] for part in parts) for axis in (0, 1))
        self._draw_polyline(x, y, get_colours().halo, symbols.HIGHLIGHT_WIDTH_PX)

    def _draw_route_arrows(self, track: ProjectedTrack) -> None:
        """Draw a double-headed arrow for each navigable connection at the selected pin."""
        for connection in track.connections:
            if connection.pin != self.session.selection.pin or not connection.is_navigable:
                continue
            (ax, ay), (bx, by) = (
                self._clip_section_end(track, end) for end in (connection.first_end, connection.second_end)
            )
            columns, rows = self.transform.to_px(np.append(ax[::-1], bx), np.append(ay[::-1], by))
            self.painter.setPen(create_pen(apply_opacity(get_colours().success, 0.9), 3.0))
            self.painter.drawPolyline(create_polygon(columns, rows))
            for tip, neighbour in ((0, 1), (-1, -2)):
                shaft_rad = np.arctan2(rows[neighbour] - rows[tip], columns[neighbour] - columns[tip])
                arrowhead = np.exp(1j * (shaft_rad + np.array([0.5, 0, -0.5]))) * [10, 0, 10]
                self.painter.drawPolyline(create_polygon(columns[tip] + arrowhead.real, rows[tip] + arrowhead.imag))

    def _clip_section_end(self, track: ProjectedTrack, end: SectionEnd) -> tuple[FloatArray, FloatArray]:
        """Return x and y of up to `ROUTE_ARROW_LENGTH_PX` of a section, ordered from `end` toward its midpoint."""
        length_m = track.section_length_m[end.section_index]
        arrow_length_m = min(ROUTE_ARROW_LENGTH_PX * compute_metres_per_px(self.transform), length_m / 2)
        if end.is_start:
            return _clip_section(track, end.section_index, 0.0, arrow_length_m)
        x, y = _clip_section(track, end.section_index, length_m - arrow_length_m, length_m)
        return x[::-1], y[::-1]


def _clip_section(
    track: ProjectedTrack, section_index: int, start_m: float, end_m: float
) -> tuple[FloatArray, FloatArray]:
    """Return x and y of section `section_index` between the chainages `start_m` and `end_m`."""
    lines = track.lines
    indices = lines.find_points(section_index)
    x, y = clip_polyline(lines.chainage_m[indices], start_m, end_m, lines.x[indices], lines.y[indices])
    return x, y
