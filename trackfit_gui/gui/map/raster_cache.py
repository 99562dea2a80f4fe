"""The images of the raster layers for the current view, which a worker thread reads and reprojects."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter

from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.mercator import unproject_points
from trackfit_gui.gui.map.scene import ProjectedLayer, Scene
from trackfit_gui.gui.session import Session
from trackfit_gui.model import CoordinateSystem, Progress, TrackFitError
from trackfit_gui.model.layers import Raster
lazy from trackfit_gui.formats.crs import Transformation, restore_transformation
lazy from trackfit_gui.formats.rasters import resample_raster

JOB_KEY = "rasters"
MESH_NODE_COUNT = 33  # per axis; between the nodes, the projection is linear to well within a pixel


class RasterImage(NamedTuple):
    image: QImage
    top_left: tuple[float, float]  # in the plane of the map
    bottom_right: tuple[float, float]


class RasterCache:
    """Holds one image for each raster layer in view. Until that of a new view is ready, the previous one is scaled."""

    def __init__(self, session: Session, on_loaded: Callable[[], object]) -> None:
        self._session, self._on_loaded = session, on_loaded
        self._images: dict[Raster, RasterImage] = {}
        self._request_key: object = None
        self._reported_errors: set[str] = set()
        session.project_replaced.connect(self._reported_errors.clear)

    def request_images(self, transform: ViewTransform, scene: Scene, pixel_ratio: float) -> None:
        """Start reading the images of `scene` for `transform`, unless they are cached or another read is running."""
        layers = [projected for projected in scene.layers if projected.layer.raster]
        key = transform, pixel_ratio, [(layer.raster, layer.coordinate_system) for layer, *_ in layers]
        if not layers:
            self._images, self._request_key = {}, None
        elif key != self._request_key and not self._session.jobs.is_running(JOB_KEY):
            self._request_key = key
            task = partial(_render_images, layers, transform, pixel_ratio)
            self._session.jobs.start_job(JOB_KEY, task, self._store_images)

    def draw_rasters(self, painter: QPainter, transform: ViewTransform, scene: Scene) -> None:
        """Draw the cached images of the layers of `scene`."""
        for layer, *_ in scene.layers:
            if layer.raster and (cached := self._images.get(layer.raster)):
                corners = (QPointF(*map(float, transform.to_px(*xy))) for xy in (cached.top_left, cached.bottom_right))
                painter.setOpacity(layer.opacity)
                painter.drawImage(QRectF(*corners), cached.image)
        painter.setOpacity(1.0)

    def _store_images(self, result: tuple[dict[Raster, RasterImage], list[str]]) -> None:
        self._images, errors = result
        if new_errors := [error for error in errors if error not in self._reported_errors]:
            self._reported_errors.update(new_errors)
            self._session.warning_reported.emit("\n".join(new_errors))
        self._on_loaded()


def _render_images(
    layers: list[ProjectedLayer], transform: ViewTransform, pixel_ratio: float, progress: Progress
) -> tuple[dict[Raster, RasterImage], list[str]]:
    """Return the images of the `layers` that are in view, and the error messages of those that cannot be read."""
    images, errors = {}, []
    for projected in layers:
        progress.check_cancelled()
        assert projected.layer.raster
        try:
            if image := _render_image(projected, transform, pixel_ratio):
                images[projected.layer.raster] = image
        except TrackFitError as error:
            errors.append(f"Layer {projected.layer.name} is not displayed. {error}")
    return images, errors


def _render_image(projected: ProjectedLayer, transform: ViewTransform, pixel_ratio: float) -> RasterImage | None:
    """Return the part of the raster `projected` that is in the viewport, aligned with its device pixels."""
    layer = projected.layer
    assert layer.raster
    (left, right), (top, bottom) = (
        (max(math.floor(np.nanmin(px) * pixel_ratio), 0), math.ceil(min(np.nanmax(px), size_px) * pixel_ratio))
        for px, size_px in zip(transform.to_px(*projected.lines_xy), (transform.width, transform.height), strict=True)
    )
    if left >= right or top >= bottom:
        return None
    top_left = transform.from_px(left / pixel_ratio, top / pixel_ratio)
    bottom_right = transform.from_px(right / pixel_ratio, bottom / pixel_ratio)
    mesh_x, mesh_y = np.meshgrid(*np.linspace(top_left, bottom_right, MESH_NODE_COUNT).T)
    y, x = unproject_points(mesh_x.ravel(), mesh_y.ravel())
    if layer.coordinate_system:
        lat, lon = (float(np.median(values)) for values in layer.lines[0])
        x, y = _get_transformation(layer.coordinate_system, lat, lon).from_wgs84(lat=y, lon=x)
    rgba = resample_raster(layer.raster, (x + 1j * y).reshape(mesh_x.shape), (bottom - top, right - left))
    image = QImage(rgba.data, right - left, bottom - top, QImage.Format.Format_RGBA8888)
    # The conversion also copies the pixels, which `image` does not own.
    return RasterImage(image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied), top_left, bottom_right)


@lru_cache(maxsize=256)
def _get_transformation(system: CoordinateSystem, lat: float, lon: float) -> Transformation:
    return restore_transformation(system, lat=np.array([lat]), lon=np.array([lon]))
