"""The transform between plane coordinates and widget pixels."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt

from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray

# The (column, row) displacement of the view's contents for each arrow key.
ARROW_KEY_PAN_PX = {
    Qt.Key.Key_Left: (80, 0),
    Qt.Key.Key_Right: (-80, 0),
    Qt.Key.Key_Up: (0, 80),
    Qt.Key.Key_Down: (0, -80),
}
CULLING_MARGIN_PX = 8.0  # a symbol whose centre is this far outside the viewport can still overlap it


@dataclass(frozen=True, kw_only=True)
class ViewTransform:
    """An immutable scale and translation from a plane (y up) to a viewport of `width` by `height` pixels (rows down).

    It replaces QTransform, which does not preserve millimetre precision at map coordinates.
    """

    centre_x: float = 0.0
    centre_y: float = 0.0
    x_scale: float = 1.0  # pixels per plane unit
    y_scale: float = 1.0
    width: int = 1
    height: int = 1

    def to_px(self, x: ArrayLike, y: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Convert the plane coordinates `x` and `y` to pixel columns and rows."""
        return (
            np.subtract(x, self.centre_x) * self.x_scale + self.width / 2,
            np.subtract(self.centre_y, y) * self.y_scale + self.height / 2,
        )

    def to_complex_px(self, x: FloatArray, y: FloatArray) -> ComplexArray:
        """Convert the plane coordinates `x` and `y` to pixels, each as the complex number column + i row."""
        columns, rows = self.to_px(x, y)
        return columns + 1j * rows

    def from_px(self, column: float, row: float) -> tuple[float, float]:
        """Convert the pixel (`column`, `row`) to plane coordinates (x, y)."""
        return (
            self.centre_x + (column - self.width / 2) / self.x_scale,
            self.centre_y - (row - self.height / 2) / self.y_scale,
        )

    def intersects_boxes(
        self,
        min_x: FloatArray,
        max_x: FloatArray,
        min_y: FloatArray,
        max_y: FloatArray,
        margin_px: float = CULLING_MARGIN_PX,
    ) -> BoolArray:
        """Return a mask of the bounding boxes within `margin_px` of the viewport. A NaN bound gives False."""
        left, top = self.from_px(-margin_px, -margin_px)
        right, bottom = self.from_px(self.width + margin_px, self.height + margin_px)
        return (max_x >= left) & (min_x <= right) & (max_y >= bottom) & (min_y <= top)

    def contains_points(self, x: FloatArray, y: FloatArray) -> BoolArray:
        """Return a mask of the points (`x`, `y`) within `CULLING_MARGIN_PX` of the viewport."""
        return self.intersects_boxes(x, x, y, y)

    def pan_by_pixels(self, right_px: float, down_px: float) -> ViewTransform:
        """Return a transform whose contents are displaced by `right_px` and `down_px`."""
        return replace(
            self, centre_x=self.centre_x - right_px / self.x_scale, centre_y=self.centre_y + down_px / self.y_scale
        )

    def scale_about_pixel(self, scale: float, column: float, row: float) -> ViewTransform:
        """Return a transform with `scale` pixels per unit that keeps the point at (`column`, `row`) fixed."""
        x, y = self.from_px(column, row)
        centred = replace(self, centre_x=x, centre_y=y, x_scale=scale, y_scale=scale)
        return centred.pan_by_pixels(column - self.width / 2, row - self.height / 2)
