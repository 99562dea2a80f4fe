"""The globe widget, which shows a survey, a track map and a regression on the sphere."""

from dataclasses import replace
from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import QEvent, QPointF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.map_decorations import draw_footnotes, draw_scale_bar
from trackfit_gui.gui.globe import basemap, land, renderer, tooltips
from trackfit_gui.gui.globe.camera import EARTH_RADIUS_M, FULL_SPHERE_ZOOM, compute_north_up_axes
from trackfit_gui.gui.globe.graticule import draw_graticule
from trackfit_gui.gui.globe.regression_overlay import RegressionOverlay
from trackfit_gui.gui.globe.scene import Scene, SectionPosition, build_scene, sample_extent_points
from trackfit_gui.gui.globe.viewport import Viewport
from trackfit_gui.gui.map_features import MapFeature
from trackfit_gui.gui.selection import Cursor, Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_tooltip
from trackfit_gui.gui.theme import blend_colours, get_colours
from trackfit_gui.model import ChainageInterval

HIT_RADIUS_PX = 7.0
MAX_COARSE_LAND_RADIUS_PX = 700  # at a larger sphere radius, the vertices of the coarse coastlines are visible
MIN_SCENE_SIZE_PX = 10.0  # a smaller scene is hard to see, so it is marked with a ring
SCENE_JOB_KEY, LAND_JOB_KEY = "globe", "coastlines"


class Globe(Viewport):
    """The globe view of `session`. It builds its scene in a worker thread, and only after a paint event."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setObjectName("globe")
        self.setAccessibleName("Globe")
        self.setMinimumSize(200, 150)
        self.session = session
        self.scene = Scene()
        self.overlay: RegressionOverlay | None = None
        self._requested_inputs: tuple[object, ...] = ()  # of the latest scene job
        self._extent_points = np.empty((0, 3))  # for the whole scene
        self._fine_land: land.LandPolygons | None = None
        self._hovered_position: SectionPosition | None = None
        self._clicked_position: SectionPosition | None = None
        self.clicked.connect(self._handle_click)
        self.hovered.connect(self._handle_hover)
        for signal in (
            session.project_changed,
            session.selection_changed,
            session.hidden_features_changed,
            session.fix_display_changed,
        ):
            signal.connect(self.update)
        session.cursor_changed.connect(self._handle_cursor_change)

    @property
    def is_geographic(self) -> bool:
        """Whether the sphere is the Earth, as opposed to the unit sphere of a non-geographic regression."""
        return self.overlay is None or self.overlay.is_geographic

    def set_overlay(self, overlay: RegressionOverlay | None) -> None:
        self.overlay = overlay
        self.update()

    def zoom_to_full_extent(self) -> None:
        """Zoom to the whole scene or, on the unit sphere, to the regression's points."""
        self.zoom_to_points(
            self._extent_points if self.is_geographic or not self.overlay else self.overlay.cloud.points
        )

    def zoom_to_track_map(self) -> None:
        """Zoom to the pins and sections."""
        self.zoom_to_points(np.concatenate([self.scene.pin_points, self.scene.vertex_points]))

    def zoom_to_selection(self) -> None:
        """Zoom to the selection, or to the whole scene if it is empty, starting at the next paint event."""
        self._is_zoom_to_selection_pending = True
        self.update()

    def zoom_to_points(self, points: FloatArray) -> None:
        """Animate the camera to a view of the unit vectors `points`, if there are any."""
        self._is_zoom_to_selection_pending = False
        if len(points):
            self.animate_camera(self.camera.zoom_to_points(sample_extent_points(points)))

    def zoom_to_sphere(self) -> None:
        """Animate the camera to a north-up view of the whole sphere."""
        self._has_user_navigated = True
        axes = compute_north_up_axes(self.camera.axes[2])
        self.animate_camera(replace(self.camera, axes=axes, zoom=FULL_SPHERE_ZOOM))

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        self._synchronize_scene()
        camera, session = self.camera, self.session
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            basemap.draw_sphere(painter, camera, self._get_land_polygons() if self.is_geographic else None)
            if MapFeature.GRATICULE not in session.hidden_features:
                draw_graticule(painter, camera, show_labels=self.is_geographic)
            if self.is_geographic:
                self._draw_scene(painter)
            if self.overlay:
                renderer.draw_regression(painter, camera, self.overlay)
            if self.is_geographic:
                renderer.draw_pins(painter, camera, self.scene, session.selection, session.hidden_features)
                if not self.overlay:
                    self.scene.fix_styles.draw_legend(painter, camera.transform)
                if basemap.compute_land_opacity(camera):
                    draw_footnotes(painter, camera.transform, land.ATTRIBUTION)
                if camera.half_diagonal < 0.5:  # in a wider view, the scale varies too much across the viewport
                    draw_scale_bar(painter, camera.transform, EARTH_RADIUS_M / camera.radius_px)

    @override
    def leaveEvent(self, event: QEvent) -> None:
        self._hovered_position = None
        self.session.set_cursor(None)
        self.update()

    def _draw_scene(self, painter: QPainter) -> None:
        camera, theme, selection, cursor = self.camera, get_colours(), self.session.selection, self.session.cursor
        extent_points = self._extent_points
        if len(extent_points) and np.ptp(extent_points, axis=0).max() * camera.radius_px < MIN_SCENE_SIZE_PX:
            renderer.draw_ring(painter, camera, extent_points[0], 1.5 * MIN_SCENE_SIZE_PX)
        for name, (start_m, end_m) in selection.get_section_ranges(self.scene.project).items():
            selected_points = self.scene.get_section_points(name, ChainageInterval(start_m=start_m, end_m=end_m))
            renderer.draw_highlight(painter, camera, selected_points, theme.halo)
        if position := self._hovered_position:
            colour = blend_colours(
                theme.canvas, theme.accent, 0.45
            )  # opaque, since translucent segments darken at overlaps
            hovered_points = self.scene.get_section_points(position.section.name, position.segment_interval)
            renderer.draw_highlight(painter, camera, hovered_points, colour)
        # A regression draws its own points, which the uncorrected fixes would obscure.
        fix_features = {MapFeature.FIXES, MapFeature.UNUSED_FIXES} if self.overlay else set()
        renderer.draw_scene(painter, camera, self.scene, selection, self.session.hidden_features | fix_features)
        if cursor and not self.underMouse():
            renderer.draw_ring(painter, camera, sphere.from_lat_lon(lat=cursor.lat, lon=cursor.lon))

    def _get_land_polygons(self) -> land.LandPolygons:
        """Return the polygons for the current zoom. The coarse ones substitute while a job loads the fine ones."""
        if self.camera.radius_px < MAX_COARSE_LAND_RADIUS_PX:
            return land.load_polygons(land.COARSE_SCALE)
        if self._fine_land is None and not self.session.jobs.is_running(LAND_JOB_KEY):
            self.session.jobs.start_job(
                LAND_JOB_KEY, lambda _: land.load_polygons(land.FINE_SCALE), self._set_fine_land
            )
        return self._fine_land or land.load_polygons(land.COARSE_SCALE)

    def _set_fine_land(self, polygons: land.LandPolygons) -> None:
        self._fine_land = polygons
        self.update()

    def _synchronize_scene(self) -> None:
        """Start a scene job if its inputs have changed. Otherwise, start any pending zoom once that job has ended."""
        session = self.session
        if self._requested_inputs != (inputs := (session.project, session.fix_display)):
            self._requested_inputs, lat_lon = inputs, session.project.position
            session.jobs.start_job(SCENE_JOB_KEY, partial(build_scene, *inputs), self._set_scene)
            if lat_lon and self.is_geographic and not (self._has_user_navigated or len(self._extent_points)):
                axes = compute_north_up_axes(sphere.from_lat_lon(lat=lat_lon[0], lon=lat_lon[1]))
                self.set_camera(replace(self.camera, axes=axes))
        elif self._is_zoom_to_selection_pending and not session.jobs.is_running(SCENE_JOB_KEY):
            self.zoom_to_points(self.scene.compute_extent_points(session.selection))

    def _set_scene(self, scene: Scene) -> None:
        was_empty = not len(self._extent_points)
        self.scene, self._extent_points = scene, scene.compute_extent_points(Selection())
        self._hovered_position = self._clicked_position = None
        if was_empty and len(self._extent_points) and not (self._has_user_navigated or self.overlay):
            self._is_zoom_to_selection_pending = True
        self.update()

    def _handle_cursor_change(self) -> None:
        if not self.underMouse():
            self.update()

    def _handle_click(self, pixel: QPointF, extend_selection: bool) -> None:
        """Select the pin, section or pass at `pixel` or, with `extend_selection`, the interval from the last click."""
        if not self.is_geographic:
            return
        query, selection = (self.camera, pixel.x(), pixel.y(), HIT_RADIUS_PX), Selection()
        previous, position = self._clicked_position, self.scene.find_position(*query)
        if (
            extend_selection
            and position
            and previous
            and position.section is previous.section
            and position.chainage_m != previous.chainage_m
        ):
            start_m, end_m = sorted((position.chainage_m, previous.chainage_m))
            self.session.set_selection(
                Selection(section=position.section.name, interval=ChainageInterval(start_m=start_m, end_m=end_m))
            )
            return
        if pin := self.scene.find_pin(*query):
            selection = Selection(pin=pin.name)
        elif position:
            selection = Selection(section=position.section.name)
        elif (fix_index := self.scene.fixes.find_nearest_index(*query)) is not None:
            selection = Selection.from_fix(self.scene.fix_styles.records, self.scene.fix_rows[fix_index])
        self._clicked_position = position
        self.session.set_selection(selection)

    def _handle_hover(self, pixel: QPointF) -> None:
        query, text = (self.camera, pixel.x(), pixel.y(), HIT_RADIUS_PX), ""
        previous, position = self._hovered_position, self.scene.find_position(*query) if self.is_geographic else None
        if position:
            text = tooltips.format_segment(position)
        elif self.overlay and (point_index := self.overlay.cloud.find_nearest_index(*query)) is not None:
            text = tooltips.format_regression_point(self.overlay, point_index)
        QToolTip.showText(self.mapToGlobal(pixel.toPoint()), format_tooltip(text), self)
        previous_segment = previous and (previous.section, previous.segment_index)
        if previous_segment != (position and (position.section, position.segment_index)):
            self.update()
        self._hovered_position = position
        self.session.set_cursor(self._compute_cursor(pixel, position))

    def _compute_cursor(self, pixel: QPointF, position: SectionPosition | None) -> Cursor | None:
        """Return the cursor at `pixel`, snapped to `position` if given, or None if `pixel` is not on the Earth."""
        if not self.is_geographic or (point := self.camera.from_px(pixel.x(), pixel.y())) is None:
            return None
        if position is None:
            lat, lon = sphere.to_lat_lon(point)
            return Cursor(lat=float(lat), lon=float(lon))
        section, chainage_m = position.section, position.chainage_m
        lat, lon, _ = section.vertices.interpolate_positions(chainage_m)
        return Cursor(lat=float(lat[0]), lon=float(lon[0]), section=section.name, chainage_m=chainage_m)
