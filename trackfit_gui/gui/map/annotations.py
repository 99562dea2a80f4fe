"""The annotations of the track in view: chainage ticks, tangent points and radii."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QPainter

from trackfit_gui.geometry.arrays import ComplexArray, FloatArray
from trackfit_gui.gui.drawing.label_layout import LabelLayout
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step
from trackfit_gui.gui.drawing.polylines import create_pen, create_polygon, draw_segments
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.element_marks import ElementMarks
from trackfit_gui.gui.map.mercator import compute_metres_per_px
from trackfit_gui.gui.map.visible_track import SAMPLE_SPACING_PX, TrackPoints, VisibleTrack
from trackfit_gui.gui.theme import get_colours
lazy from trackfit_gui.referencing.stationing import format_station

MAX_CHAINAGE_LABEL_SPACING_PX = 250
MIN_CHAINAGE_STEP_M = 5  # gives unlabelled ticks at whole metres
TICK_LENGTH_PX, CASING_START_PX = 7.0, 3.0  # both from the centre of the line
LABEL_DISTANCE_PX = 9.0
MIN_ARC_LENGTH_PX = 45  # about the width of its label
# The length of the elements on both sides from which a tangent point has a symbol, a code, and a chainage.
MIN_SYMBOL_CLEARANCE_PX, MIN_CODE_CLEARANCE_PX, MIN_CHAINAGE_CLEARANCE_PX = 12, 24, 60
# Bounds the rendering time and the clutter of a large yard.
MAX_LABEL_COUNT = 40


@dataclass(frozen=True)
class Annotator:
    """Draws the annotations of `track`, with their labels placed by `layout`."""

    painter: QPainter
    transform: ViewTransform
    track: VisibleTrack
    marks: ElementMarks
    layout: LabelLayout

    def draw_radii(self, colour: str) -> None:
        """Label the middle of the visible part of each arc with its radius, on the outside of the curve if possible."""
        samples = self._select_unobscured(self.track.samples)
        arc_index = self.marks.find_arcs(samples.section_index, samples.chainage_m)
        samples, arc_index = samples.select_points(arc_index >= 0), arc_index[arc_index >= 0]
        arcs, first_sample, sample_counts = np.unique(arc_index, return_index=True, return_counts=True)
        longest = np.argsort(-sample_counts, kind="stable")[:MAX_LABEL_COUNT]
        for i in longest[sample_counts[longest] * SAMPLE_SPACING_PX >= MIN_ARC_LENGTH_PX]:
            radius_m = self.marks.arc_radius_m[arcs[i]]
            for fraction in (0.5, 0.3, 0.7):
                sample = first_sample[i] + int(fraction * sample_counts[i])
                outward = -np.sign(radius_m) * samples.normal[sample]
                if self._place_label(f"R {abs(radius_m):,.0f} m", samples.pixel[sample], outward, colour):
                    break

    def draw_tangent_points(self, colour: str) -> None:
        """Mark the boundaries between the elements, with as much text as their spacing on the screen allows."""
        points, metres_per_px = self.marks.tangent_points, compute_metres_per_px(self.transform)
        is_visible = self.transform.contains_points(points["point"].real, points["point"].imag)
        points = points[is_visible & (points["clearance_m"] >= MIN_SYMBOL_CLEARANCE_PX * metres_per_px)]
        pixel = self.transform.to_complex_px(points["point"].real, points["point"].imag)
        is_unobscured = self.track.find_unobscured(pixel, points["section_index"])
        points, pixel = points[is_unobscured], pixel[is_unobscured]
        left = -1j * np.exp(-1j * np.angle(points["tangent"]))
        self._draw_ticks(pixel, left * TICK_LENGTH_PX, 1.5, colour)
        self.painter.setPen(create_pen(colour, 6.0))
        self.painter.drawPoints(create_polygon(pixel.real, pixel.imag))
        clearance_px = points["clearance_m"] / metres_per_px
        for i in np.argsort(-clearance_px, kind="stable")[:MAX_LABEL_COUNT]:
            if clearance_px[i] >= MIN_CODE_CLEARANCE_PX:
                has_chainage = clearance_px[i] >= MIN_CHAINAGE_CLEARANCE_PX
                suffix = f" {format_station(points['chainage_m'][i], 1)}" if has_chainage else ""
                self._place_label(points["code"][i] + suffix, pixel[i], left[i], colour)

    def draw_chainage(self, section_length_m: FloatArray, colour: str) -> None:
        """Draw ticks at round chainages, on the sections that are long enough for a labelled one."""
        max_step_m = MAX_CHAINAGE_LABEL_SPACING_PX * compute_metres_per_px(self.transform)
        step_m = floor_to_tick_step(max(max_step_m, MIN_CHAINAGE_STEP_M))
        ticks = self._select_unobscured(self.track.find_chainage_multiples(floor_to_tick_step(step_m / 4)))
        ticks = ticks.select_points(section_length_m[ticks.section_index] > step_m)
        is_major = np.rint(ticks.chainage_m) % step_m == 0
        self._draw_ticks(ticks.pixel, ticks.normal * np.where(is_major, 1, 0.55) * TICK_LENGTH_PX, 1.0, colour)
        for i in np.flatnonzero(is_major)[:MAX_LABEL_COUNT]:
            self._place_label(format_station(ticks.chainage_m[i], 0), ticks.pixel[i], ticks.normal[i], colour)

    def _select_unobscured(self, points: TrackPoints) -> TrackPoints:
        return points.select_points(self.track.find_unobscured(points.pixel, points.section_index))

    def _draw_ticks(self, pixel: ComplexArray, arm: ComplexArray, width_px: float, colour: str) -> None:
        # A casing keeps a tick visible on imagery. It covers only the tips, so that it does not cut the line.
        tip = np.append(pixel + arm, pixel - arm)
        base = tip - np.append(arm, -arm) * (1 - CASING_START_PX / np.tile(np.abs(arm), 2))
        self.painter.setPen(create_pen(get_colours().canvas, width_px + 2))
        draw_segments(self.painter, base.real, base.imag, tip.real, tip.imag)
        self.painter.setPen(create_pen(colour, width_px))
        start, end = pixel - arm, pixel + arm
        draw_segments(self.painter, start.real, start.imag, end.real, end.imag)

    def _place_label(self, text: str, anchor: complex, direction: complex, colour: str) -> bool:
        return self.layout.place_label(self.painter, text, anchor, (direction, -direction), LABEL_DISTANCE_PX, colour)
