"""The part of the track that is inside the viewport, in pixels. A pixel is the complex number column + i row."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray, IntArray, expand_counts
from trackfit_gui.gui.drawing.polylines import find_visible_segments
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.projected_lines import ProjectedLines

SAMPLE_SPACING_PX = 3.0
# Sections within one or two cells of this size cannot be told apart, so only one of them is annotated.
OVERLAP_CELL_PX = 5


class TrackPoints(NamedTuple):
    """Points on the track. Every field has one value per point."""

    pixel: ComplexArray
    normal: ComplexArray  # the unit vector to the right of increasing chainage
    chainage_m: FloatArray
    section_index: IntArray

    def select_points(self, selector: BoolArray | IntArray) -> TrackPoints:
        return TrackPoints(*(values[selector] for values in self))  # type: ignore[arg-type]


class VisibleTrack:
    """The segments of `lines`, clipped to the viewport of `transform`.

    `priority` has a distinct positive value for each section. Of overlapping sections, the highest is annotated.
    """

    def __init__(self, transform: ViewTransform, lines: ProjectedLines, priority: IntArray) -> None:
        self._transform, self._priority = transform, priority
        indices = np.flatnonzero(find_visible_segments(transform, lines.x, lines.y, 0))
        start, end = (transform.to_complex_px(lines.x[i], lines.y[i]) for i in (indices, indices + 1))
        first, last = _clip_segments(start, end, transform)
        is_visible = (first < last) & (start != end)
        indices, start, step, first, last = (
            values[is_visible] for values in (indices, start, end - start, first, last)
        )
        length_m = lines.chainage_m[indices + 1] - lines.chainage_m[indices]
        self._start, self._step = start + first * step, (last - first) * step
        self._start_m, self._length_m = lines.chainage_m[indices] + first * length_m, (last - first) * length_m
        self._normal, self._section_index = 1j * step / np.abs(step), lines.line_index[indices]

    @cached_property
    def samples(self) -> TrackPoints:
        """Points about `SAMPLE_SPACING_PX` apart, ordered by section and chainage."""
        length_px = np.abs(self._step)
        return self._find_multiples(np.cumsum(length_px) - length_px, length_px, SAMPLE_SPACING_PX)

    def find_chainage_multiples(self, step_m: float) -> TrackPoints:
        """Return the points whose chainage is a positive multiple of `step_m`."""
        return self._find_multiples(self._start_m, self._length_m, step_m)

    def find_unobscured(self, pixel: ComplexArray, section_index: IntArray) -> BoolArray:
        """Return a mask of the points `pixel` of `section_index` that no section with a higher priority overlaps."""
        rows, columns = self._to_cells(pixel)
        neighbours = [self._priority_grid[rows + i, columns + j] for i in (-1, 0, 1) for j in (-1, 0, 1)]
        return np.max(neighbours, axis=0) <= self._priority[section_index]

    @cached_property
    def _priority_grid(self) -> IntArray:
        shape = self._transform.height // OVERLAP_CELL_PX + 3, self._transform.width // OVERLAP_CELL_PX + 3
        grid = np.zeros(shape, self._priority.dtype)
        np.maximum.at(grid, self._to_cells(self.samples.pixel), self._priority[self.samples.section_index])
        return grid

    def _to_cells(self, pixel: ComplexArray) -> tuple[IntArray, IntArray]:
        rows, columns = pixel.imag.clip(0, self._transform.height), pixel.real.clip(0, self._transform.width)
        return rows.astype(int) // OVERLAP_CELL_PX + 1, columns.astype(int) // OVERLAP_CELL_PX + 1

    def _find_multiples(self, start: FloatArray, length: FloatArray, step: float) -> TrackPoints:
        """Return the points at multiples of `step`, in a measure that has `start` and `length` for each segment."""
        first_multiple = np.floor(start / step) + 1
        counts = (np.floor((start + length) / step) + 1 - first_multiple).astype(int)
        i, rank = expand_counts(counts)
        fraction = ((first_multiple[i] + rank) * step - start[i]) / length[i]
        chainage_m = self._start_m[i] + fraction * self._length_m[i]
        return TrackPoints(
            self._start[i] + fraction * self._step[i], self._normal[i], chainage_m, self._section_index[i]
        )


def _clip_segments(start: ComplexArray, end: ComplexArray, transform: ViewTransform) -> tuple[FloatArray, FloatArray]:
    """Return the fractions at which each segment enters and leaves the viewport, by the Liang-Barsky algorithm."""
    first, last = np.zeros(len(start)), np.ones(len(start))
    for get_axis, size_px in ((np.real, transform.width), (np.imag, transform.height)):
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (np.array([[0], [size_px]]) - get_axis(start)) / get_axis(end - start)
        first, last = np.fmax(first, crossings.min(axis=0)), np.fmin(last, crossings.max(axis=0))
    return first, last
