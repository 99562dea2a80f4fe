"""Zoom limits of the map, and the extents that its zoom commands fit into the viewport."""

from dataclasses import replace

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.mercator import WORLD_WIDTH, compute_metres_per_unit
from trackfit_gui.gui.map.scene import Scene
from trackfit_gui.gui.selection import Selection

MIN_SCALE_PX_PER_UNIT = 500 / WORLD_WIDTH  # the whole Earth fits in a small window
MAX_SCALE_PX_PER_UNIT = 10_000.0  # 0.1 mm per pixel
MARGIN_PX = 48
MIN_EXTENT_M = 80.0  # determines the scale when zooming to a single point


def clamp_centre(transform: ViewTransform) -> ViewTransform:
    """Return `transform` with both coordinates of its centre clamped to ±`WORLD_WIDTH`."""
    x, y = (min(max(value, -WORLD_WIDTH), WORLD_WIDTH) for value in (transform.centre_x, transform.centre_y))
    return replace(transform, centre_x=x, centre_y=y)


def zoom_about_pixel(transform: ViewTransform, factor: float, column: float, row: float) -> ViewTransform:
    """Return `transform` magnified by `factor` about the pixel (`column`, `row`), within the scale limits."""
    scale = min(max(transform.x_scale * factor, MIN_SCALE_PX_PER_UNIT), MAX_SCALE_PX_PER_UNIT)
    return clamp_centre(transform.scale_about_pixel(scale, column, row))


def zoom_to_points(transform: ViewTransform, x: FloatArray, y: FloatArray) -> ViewTransform:
    """Return `transform` fitted to the bounding box of (`x`, `y`), or unchanged if `x` is empty or all NaN."""
    if np.isnan(x).all():
        return transform
    (min_x, max_x), (min_y, max_y) = ((float(np.nanmin(values)), float(np.nanmax(values))) for values in (x, y))
    min_span = MIN_EXTENT_M / compute_metres_per_unit(max_y)
    axes = ((transform.width, max_x - min_x), (transform.height, max_y - min_y))
    scale = min(max(size_px - 2 * MARGIN_PX, size_px / 2) / max(span, min_span) for size_px, span in axes)
    scale = max(scale, MIN_SCALE_PX_PER_UNIT)
    return replace(transform, centre_x=(min_x + max_x) / 2, centre_y=(min_y + max_y) / 2, x_scale=scale, y_scale=scale)


def get_full_extent(scene: Scene) -> tuple[FloatArray, FloatArray]:
    """Return points (x, y) that span the fixes, pins and sections of `scene`, or its layers if it has none of these."""
    fixes = scene.fixes
    point_sets = [fixes.used.get_chunk_corners(), fixes.unused.get_chunk_corners(), get_track_map_extent(scene)]
    x, y = (np.concatenate(arrays) for arrays in zip(*point_sets, strict=True))
    if not len(x) and scene.layers:
        point_sets = [xy for layer in scene.layers for xy in (layer.lines_xy, layer.texts_xy)]
        x, y = (np.concatenate(arrays) for arrays in zip(*point_sets, strict=True))
    return x, y


def get_track_map_extent(scene: Scene) -> tuple[FloatArray, FloatArray]:
    """Return points (x, y) that span the pins and sections of `scene`."""
    x, y = scene.pins_xy
    return (np.append(x, scene.track.lines.x), np.append(y, scene.track.lines.y)) if scene.track else (x, y)


def get_selection_extent(scene: Scene, selection: Selection) -> tuple[FloatArray, FloatArray]:
    """Return points (x, y) that span `selection`, or the full extent of `scene` if `selection` is empty."""
    lat_lon = selection.get_extent_points(scene.project)
    return scene.projection.to_xy(lat=lat_lon[0], lon=lat_lon[1]) if lat_lon else get_full_extent(scene)


def get_initial_extent(scene: Scene) -> tuple[FloatArray, FloatArray]:
    """Return the extent of the track map of `scene`, or the full extent if it has no track map."""
    return get_track_map_extent(scene) if scene.track else get_full_extent(scene)
