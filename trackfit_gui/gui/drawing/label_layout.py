"""Greedy label placement on an occupancy grid. Labels that are placed first have priority."""

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from trackfit_gui.geometry.arrays import ComplexArray
from trackfit_gui.gui.drawing.map_decorations import compute_label_rect, draw_label
from trackfit_gui.gui.drawing.view_transform import ViewTransform

CELL_SIZE_PX = 3  # a fifth of the height of a label
LABEL_SPACING_PX = 4  # the minimum gap between two labels


class LabelLayout:
    """Draws labels that overlap neither each other nor any obstacle. A pixel is the complex number column + i row."""

    def __init__(self, transform: ViewTransform) -> None:
        self._viewport = QRectF(0, 0, transform.width, transform.height)
        self._is_occupied = np.zeros((transform.height // CELL_SIZE_PX + 1, transform.width // CELL_SIZE_PX + 1), bool)
        self.labels: list[tuple[str, QRectF]] = []  # the text and rectangle of each label that was drawn

    def reserve_pixels(self, pixels: ComplexArray) -> None:
        """Make an obstacle of each of `pixels`."""
        rows, columns = (pixels.imag // CELL_SIZE_PX).astype(int), (pixels.real // CELL_SIZE_PX).astype(int)
        row_count, column_count = self._is_occupied.shape
        is_inside = (rows >= 0) & (rows < row_count) & (columns >= 0) & (columns < column_count)
        self._is_occupied[rows[is_inside], columns[is_inside]] = True

    def reserve_rect(self, rect: QRectF) -> None:
        """Make an obstacle of `rect`."""
        self._get_cells(rect)[:] = True

    def add_label(self, text: str, rect: QRectF) -> None:
        """Record that `text` was drawn in `rect`."""
        self.reserve_rect(rect.adjusted(-LABEL_SPACING_PX, -LABEL_SPACING_PX, LABEL_SPACING_PX, LABEL_SPACING_PX))
        self.labels.append((text, rect))

    def place_label(
        self,
        painter: QPainter,
        text: str,
        anchor: complex,
        directions: Iterable[complex],
        distance_px: float,
        colour: str = "",
    ) -> bool:
        """Draw `text` at `distance_px` from `anchor`, in the first of the unit vectors `directions` that is free.

        Return whether any was free. `colour` defaults to the foreground colour.
        """
        rect = compute_label_rect(painter, anchor.real, anchor.imag, text)
        half_width_px, half_height_px = rect.width() / 2, rect.height() / 2
        for direction in directions:
            # The label touches its anchor with a corner, except for a direction that is close to an axis.
            right, down = (min(max(3 * component, -1), 1) for component in (direction.real, direction.imag))
            candidate = rect.translated(
                distance_px * direction.real + (right - 1) * half_width_px,
                distance_px * direction.imag + down * half_height_px,
            )
            if self._viewport.contains(candidate) and not self._get_cells(candidate).any():
                self.add_label(text, candidate)
                draw_label(painter, candidate, text, colour)
                return True
        return False

    def _get_cells(self, rect: QRectF) -> np.ndarray:
        edges_px = rect.left(), rect.top(), rect.right(), rect.bottom()
        left, top, right, bottom = (max(int(edge_px // CELL_SIZE_PX), 0) for edge_px in edges_px)
        return self._is_occupied[top : bottom + 1, left : right + 1]
