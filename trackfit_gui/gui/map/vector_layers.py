"""Rendering of the lines, points and texts of reference layers."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from trackfit_gui.gui.drawing.label_layout import LabelLayout
from trackfit_gui.gui.drawing.polylines import create_pen, create_polygon, draw_polyline
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.scene import ProjectedLayer
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.project import Layer

LINE_WIDTH_PX = 1.3
MAX_SYMBOL_COUNT = 400  # more visible points are drawn as pixels
MAX_TEXT_COUNT = 100  # with more visible texts, the scale is too small for any of them to be useful


def get_layer_colour(layer: Layer) -> str:
    return layer.colour or get_colours().layer


def draw_layer_lines(painter: QPainter, transform: ViewTransform, projected: ProjectedLayer) -> None:
    """Draw the lines and points of `projected`, unless it is an image."""
    layer, (x, y) = projected.layer, projected.lines_xy
    if layer.raster:
        return
    painter.setOpacity(layer.opacity)
    pen = create_pen(get_layer_colour(layer), LINE_WIDTH_PX)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)  # translucent round caps would overlap at each vertex
    painter.setPen(pen)
    draw_polyline(painter, transform, x, y)
    is_separator = np.pad(np.isnan(x), 1, constant_values=True)
    is_point_feature = is_separator[:-2] & is_separator[2:]
    x, y = x[is_point_feature], y[is_point_feature]
    is_visible = transform.contains_points(x, y)
    painter.setPen(create_pen(get_layer_colour(layer), 6.0 if is_visible.sum() <= MAX_SYMBOL_COUNT else 1.0))
    painter.drawPoints(create_polygon(*transform.to_px(x[is_visible], y[is_visible])))
    painter.setOpacity(1.0)


def draw_layer_texts(
    painter: QPainter, transform: ViewTransform, projected: ProjectedLayer, layout: LabelLayout
) -> None:
    """Draw the visible texts of `projected` for which `layout` has space."""
    layer, (x, y) = projected.layer, projected.texts_xy
    indices = np.flatnonzero(transform.contains_points(x, y))
    if layer.texts and len(indices) <= MAX_TEXT_COUNT:
        painter.setOpacity(layer.opacity)
        for index, pixel in zip(indices, transform.to_complex_px(x[indices], y[indices]), strict=True):
            layout.place_label(painter, layer.texts.texts[index], pixel, (1 - 1j, -1 + 1j), 2, get_layer_colour(layer))
        painter.setOpacity(1.0)
