"""Rendering of the scene and the regression overlay on the globe."""

import math
from collections.abc import Set

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPolygonF

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.drawing import symbols
from trackfit_gui.gui.drawing.point_raster import PointRaster
from trackfit_gui.gui.drawing.polylines import create_pen, create_polygon, draw_band, draw_polyline, draw_segments
from trackfit_gui.gui.fix_style import FixLayer
from trackfit_gui.gui.globe.basemap import get_palette
from trackfit_gui.gui.globe.camera import Camera
from trackfit_gui.gui.globe.regression_overlay import RegressionOverlay
from trackfit_gui.gui.globe.scene import Scene
from trackfit_gui.gui.map_features import MapFeature
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.theme import apply_opacity, get_colours

MAX_RESIDUAL_COUNT = 400  # more residual lines would overlap and become indistinguishable
MAX_RESIDUAL_SEGMENT_RAD = 0.05  # a longer residual line is subdivided, so that it follows its geodesic
FAR_SIDE_OPACITY = 0.22  # applies to the unit sphere; the Earth is opaque


def draw_scene(
    painter: QPainter, camera: Camera, scene: Scene, selection: Selection, hidden_features: Set[MapFeature]
) -> None:
    """Draw the fixes, the error band, the track and the vertices of `scene`, except for `hidden_features`."""
    transform = camera.transform
    indices, x, y = scene.fixes.find_visible_points(camera)
    rows = scene.fix_rows[indices]
    fixes = FixLayer(scene.fix_styles, rows, x, y, scene.fix_styles.records.status[rows])
    if MapFeature.UNUSED_FIXES not in hidden_features:
        fixes.draw_unused(painter, transform, selection.pass_name)
    if MapFeature.FIXES not in hidden_features:
        fixes.draw_used(painter, transform, selection.pass_name)
    if MapFeature.BAND not in hidden_features and scene.max_band_half_width_rad * camera.radius_px > 1:
        painter.setBrush(apply_opacity(get_colours().accent, 0.22))
        draw_band(
            painter, transform, *camera.to_image_plane(scene.band_points), *camera.axes[:2] @ scene.band_offsets.T
        )
    if MapFeature.LINE not in hidden_features:
        symbols.draw_track(painter, transform, *camera.to_image_plane(scene.track_points), scene.is_track_stale)
    if MapFeature.VERTICES not in hidden_features:
        symbols.draw_vertices(painter, transform, *camera.to_image_plane(scene.vertex_points))
    fixes.draw_selected(painter, transform, selection.fixes)


def draw_pins(
    painter: QPainter, camera: Camera, scene: Scene, selection: Selection, hidden_features: Set[MapFeature]
) -> None:
    """Draw the pins of `scene`, with labels unless `hidden_features` contains them."""
    xy, show_labels = camera.to_image_plane(scene.pin_points), MapFeature.NAMES not in hidden_features
    symbols.draw_pins(
        painter,
        camera.transform,
        scene.project.displayed_pins,
        xy,
        selection.pin,
        show_labels=show_labels,
        label_directions={},
    )


def draw_highlight(painter: QPainter, camera: Camera, points: FloatArray, colour: QColor | str) -> None:
    """Draw a wide line through the unit vectors `points`."""
    painter.setPen(create_pen(colour, symbols.HIGHLIGHT_WIDTH_PX))
    draw_polyline(painter, camera.transform, *camera.to_image_plane(points))


def draw_ring(painter: QPainter, camera: Camera, point: FloatArray, radius_px: float = 7.0) -> None:
    """Draw a ring around the unit vector `point`, if it is visible."""
    for column, row in zip(*_project_visible_points(camera, point[None]), strict=True):
        symbols.draw_cursor(painter, QPointF(column, row), radius_px)


def draw_regression(painter: QPainter, camera: Camera, overlay: RegressionOverlay) -> None:
    """Draw the curve, residuals and points of `overlay`."""
    theme, curve_colour, points = get_colours(), get_palette().regression_curve, overlay.cloud.points
    point_colour = curve_colour if overlay.is_geographic else theme.get_pass_colour(0)
    visible_indices, x, y = overlay.cloud.find_visible_points(camera)
    sample_indices = _sample_residual_indices(camera, overlay, visible_indices)
    fitted_points = overlay.compute_fitted_points(sample_indices)

    for near_side in (True,) if overlay.is_geographic else (False, True):
        painter.setOpacity(1.0 if near_side else FAR_SIDE_OPACITY)
        if fitted_points is not None and len(fitted_points):
            width_px = 1 / painter.device().devicePixelRatioF()  # Qt draws lines of one device pixel much faster
            painter.setPen(
                create_pen(apply_opacity(curve_colour, 0.7) if overlay.is_geographic else theme.muted, width_px)
            )
            _draw_residuals(painter, camera, points[sample_indices], fitted_points, near_side)
        painter.setPen(create_pen(curve_colour, 2.2 if near_side else 1.0))
        draw_polyline(painter, camera.transform, *camera.to_image_plane(overlay.curve_points, near_side=near_side))
        if near_side and len(visible_indices) and (overlay.is_geographic or len(points) > MAX_RESIDUAL_COUNT):
            PointRaster(x, y, np.zeros(len(x), np.intp)).draw_points(
                painter, camera.transform, lambda _: QColor(point_colour)
            )
        else:
            columns, rows = _project_visible_points(camera, points[sample_indices], near_side)
            _draw_markers(painter, columns, rows, point_colour, theme.canvas, 6.5)
    _draw_markers(painter, *_project_visible_points(camera, overlay.curve_points[:1]), theme.canvas, curve_colour, 6.0)
    _draw_arrowhead(painter, camera, overlay.curve_points[-2:])


def _sample_residual_indices(camera: Camera, overlay: RegressionOverlay, visible_indices: IntArray) -> IntArray:
    """Return the indices of up to `MAX_RESIDUAL_COUNT` points of `overlay` whose residuals are drawn."""
    point_count = len(overlay.cloud.points)
    if not overlay.is_geographic and camera.zoom < 2:
        return np.arange(0, point_count, point_count // MAX_RESIDUAL_COUNT + 1)
    if point_count <= MAX_RESIDUAL_COUNT:
        return np.arange(point_count)
    # Multiples of a power of two select the same points in consecutive frames, which prevents flicker.
    indices, stride = visible_indices, 1
    while len(indices) > MAX_RESIDUAL_COUNT:
        stride *= 2
        indices = indices[indices % stride == 0]
    return indices


def _draw_residuals(
    painter: QPainter, camera: Camera, points: FloatArray, fitted_points: FloatArray, near_side: bool
) -> None:
    """Draw the geodesic from each of `points` to the same row of `fitted_points`."""
    segment_count = min(
        math.ceil(sphere.compute_angle(points, fitted_points).max() / MAX_RESIDUAL_SEGMENT_RAD + 1e-9), 24
    )
    vertices = sphere.interpolate_geodesic(
        points[:, None], fitted_points[:, None], np.linspace(0, 1, segment_count + 1)
    )
    vertex_px = camera.transform.to_px(*camera.to_image_plane(vertices.reshape(-1, 3), near_side=near_side))
    columns, rows = (values.reshape(len(points), -1) for values in vertex_px)
    endpoints = np.array([columns[:, :-1], rows[:, :-1], columns[:, 1:], rows[:, 1:]]).reshape(4, -1)
    draw_segments(painter, *endpoints[:, np.isfinite(endpoints).all(axis=0)])


def _draw_arrowhead(painter: QPainter, camera: Camera, segment: FloatArray) -> None:
    """Draw an arrowhead at the second of the two unit vectors in `segment`."""
    columns, rows = camera.to_px(segment)
    if len(_project_visible_points(camera, segment[1:])[0]) and np.isfinite(columns).all():
        painter.save()
        painter.translate(columns[1], rows[1])
        painter.rotate(-QLineF(0, 0, 1e6 * (columns[1] - columns[0]), 1e6 * (rows[1] - rows[0])).angle())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(get_palette().regression_curve))
        painter.drawPolygon(QPolygonF([QPointF(3, 0), QPointF(-10, 5.5), QPointF(-10, -5.5)]))
        painter.restore()


def _project_visible_points(
    camera: Camera, points: FloatArray, near_side: bool = True
) -> tuple[FloatArray, FloatArray]:
    """Return the columns and rows of the `points` in the viewport, for the hemisphere that `near_side` selects."""
    x, y = camera.to_image_plane(points, near_side=near_side)
    is_visible = camera.transform.contains_points(x, y)
    return camera.transform.to_px(x[is_visible], y[is_visible])


def _draw_markers(
    painter: QPainter, columns: FloatArray, rows: FloatArray, fill_colour: str, outline_colour: str, diameter_px: float
) -> None:
    if len(columns):
        for colour, width_px in ((outline_colour, diameter_px + 2.5), (fill_colour, diameter_px)):
            painter.setPen(create_pen(colour, width_px))
            painter.drawPoints(create_polygon(columns, rows))
