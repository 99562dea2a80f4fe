"""The lines of constant easting and northing of the project's grid, in the pixels of the map."""

import math
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.mercator import WORLD_WIDTH, Mercator, compute_metres_per_px, to_lat_lon
lazy from trackfit_gui.formats.crs import Transformation

# A projection is not meaningful much beyond one zone or country, so a view that is wider or farther shows degrees.
MAX_EXTENT_M = 1_500_000.0
POINTS_PER_LINE = 9  # grid lines are slightly curved in the map's projection


class GridLine(NamedTuple):
    label: str
    columns: FloatArray
    rows: FloatArray
    is_vertical: bool
    edge_px: float  # the column at the top edge if `is_vertical`, and otherwise the row at the left edge


def compute_grid_lines(transform: ViewTransform, grid: Transformation, max_spacing_px: float) -> list[GridLine]:
    """Return the lines of `grid` in the viewport of `transform`, or none if the view exceeds `MAX_EXTENT_M`."""
    pixels = [(column, row) for column in np.linspace(0, transform.width, 3) for row in (0, transform.height)]
    lat, lon = np.transpose([*(to_lat_lon(*transform.from_px(*pixel)) for pixel in pixels), grid.position])
    xy = np.column_stack(grid.from_wgs84(lat=lat, lon=lon))
    units_per_px = compute_metres_per_px(transform) / grid.unit_m
    max_extent = MAX_EXTENT_M / grid.unit_m
    if not (np.isfinite(xy).all() and max(*np.ptp(xy, axis=0), units_per_px * transform.width) < max_extent):
        return []
    min_xy, max_xy = xy[:-1].min(axis=0), xy[:-1].max(axis=0)
    step = floor_to_tick_step(max(max_spacing_px * units_per_px, (max_xy - min_xy).max() / 20))
    decimal_count = max(0, -math.floor(math.log10(step)))
    projection = Mercator(transform.centre_x * 360 / WORLD_WIDTH)
    lines = []
    for axis, prefix in enumerate("EN"):
        for index in range(math.ceil(min_xy[axis] / step), math.floor(max_xy[axis] / step) + 1):
            line_xy = np.linspace(min_xy, max_xy, POINTS_PER_LINE)
            line_xy[:, axis] = index * step
            lat, lon = grid.to_wgs84(x=line_xy[:, 0], y=line_xy[:, 1])
            columns, rows = transform.to_px(*projection.to_xy(lat=lat, lon=lon))
            if np.isfinite(columns + rows).all():
                lines.append(_create_line(f"{prefix} {index * step:z,.{decimal_count}f}", columns, rows))
    return lines


def _create_line(label: str, columns: FloatArray, rows: FloatArray) -> GridLine:
    is_vertical = bool(np.ptp(rows) > np.ptp(columns))
    along_px, across_px = (rows, columns) if is_vertical else (columns, rows)
    order = np.argsort(along_px)
    return GridLine(label, columns, rows, is_vertical, float(np.interp(0.0, along_px[order], across_px[order])))
