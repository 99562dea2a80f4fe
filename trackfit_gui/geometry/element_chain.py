"""Sequences of straights, circular arcs and clothoids in a plane, with the conventions of `clothoid`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from trackfit_gui.geometry import clothoid
from trackfit_gui.geometry.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.geometry.polyline import subdivide_intervals

MIN_CORNER_RAD = 1e-9  # a smaller change of heading moves a point 100 km away by less than 0.1 mm
MAX_FILLET_TANGENT_M = 10.0  # keeps the arc at a very shallow corner short
ZERO_CURVATURE_PER_M = 1e-15  # the rounding error of an interpolated curvature
PROJECTION_ITERATION_COUNT = 3  # each divides the error by the ratio of radius to offset


@dataclass(frozen=True, eq=False)
class ElementChain:
    """One array entry per element. Each element has its own start point and heading, so a chain can have corners."""

    start_point: ComplexArray
    start_heading_rad: FloatArray
    length_m: FloatArray
    start_curvature_per_m: FloatArray
    end_curvature_per_m: FloatArray

    @classmethod
    def integrate_curvature(
        cls, origin: complex, heading_rad: float, knot_m: FloatArray, curvature_per_m: FloatArray
    ) -> Self:
        """Return the tangent-continuous chain from `origin`, with a curvature that is linear between `knot_m`."""
        length_m, start_curvature, end_curvature = np.diff(knot_m), curvature_per_m[:-1], curvature_per_m[1:]
        headings_rad = heading_rad + compute_chainage(length_m * (start_curvature + end_curvature) / 2)[:-1]
        chain = cls(np.zeros(len(length_m), complex), headings_rad, length_m, start_curvature, end_curvature)
        return replace(chain, start_point=origin + np.cumulative_sum(chain.chord[:-1], include_initial=True))

    @classmethod
    def from_chords(cls, start_point: ComplexArray, chord: ComplexArray, turn_rad: FloatArray | float = 0.0) -> Self:
        """Return one arc over each nonzero vector `chord`, whose heading changes by `turn_rad`. 0 gives a straight."""
        length_m = np.abs(chord) / np.sinc(turn_rad / (2 * np.pi))
        return cls(start_point, np.angle(chord) - turn_rad / 2, length_m, turn_rad / length_m, turn_rad / length_m)

    @classmethod
    def concatenate_chains(cls, chains: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(chain, field.name) for chain in chains]) for field in fields(cls)))

    def convert_unit(self, unit_m: float) -> Self:
        """Return this chain with its lengths in a unit of `unit_m` metres."""
        return replace(
            self,
            start_point=self.start_point / unit_m,
            length_m=self.length_m / unit_m,
            start_curvature_per_m=self.start_curvature_per_m * unit_m,
            end_curvature_per_m=self.end_curvature_per_m * unit_m,
        )

    def __len__(self) -> int:
        return len(self.length_m)

    def __getitem__(self, index: IntArray | BoolArray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @cached_property
    def knot_m(self) -> FloatArray:
        """The distance along the chain of the start of each element, followed by the total length."""
        return compute_chainage(self.length_m)

    @cached_property
    def rate_per_m2(self) -> FloatArray:
        """The derivative of the curvature by distance. It is zero except on clothoids."""
        return (self.end_curvature_per_m - self.start_curvature_per_m) / self.length_m

    @cached_property
    def turn_rad(self) -> FloatArray:
        return self.length_m * (self.start_curvature_per_m + self.end_curvature_per_m) / 2

    @cached_property
    def chord(self) -> ComplexArray:
        """The vector from the start to the end of each element."""
        parameters = self.start_heading_rad, self.start_curvature_per_m, self.rate_per_m2, self.length_m
        return clothoid.integrate_moments(*parameters)[0]

    @property
    def end_point(self) -> ComplexArray:
        return self.start_point + self.chord

    @property
    def is_straight(self) -> BoolArray:
        return (self.start_curvature_per_m == 0) & (self.end_curvature_per_m == 0)

    def find_elements(self, distance_m: FloatArray) -> IntArray:
        """Return the index of the element at each `distance_m`, or of the nearest one."""
        return np.searchsorted(self.knot_m[1:-1], distance_m, side="right")

    def evaluate_points(self, distance_m: FloatArray) -> tuple[ComplexArray, FloatArray, FloatArray]:
        """Return the point, heading and curvature at each `distance_m`. The end elements are extended if necessary."""
        index = self.find_elements(distance_m)
        return self._evaluate_elements(index, distance_m - self.knot_m[index])

    def project_points(self, point: ComplexArray, distance_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the distance along the chain and the left offset of each `point`, which is near `distance_m`."""
        for _ in range(PROJECTION_ITERATION_COUNT):
            curve_point, heading_rad, _ = self.evaluate_points(distance_m)
            relative = (point - curve_point) * np.exp(-1j * heading_rad)
            distance_m = distance_m + relative.real
        return distance_m, relative.imag

    def subdivide_elements(self, part_count: IntArray) -> Self:
        """Return the same curve with element i divided into `part_count[i]` equal parts."""
        position = subdivide_intervals(np.arange(len(self) + 1.0), part_count)
        index = np.repeat(np.arange(len(self)), part_count)
        length_m = self.length_m[index]
        return self._extract_parts(index, (position[:-1] - index) * length_m, (position[1:] - index) * length_m)

    def split_at_inflections(self) -> Self:
        """Return the same curve with each clothoid divided where its curvature changes sign."""
        has_inflection = self.start_curvature_per_m * self.end_curvature_per_m < 0
        index = np.repeat(np.arange(len(self)), 1 + has_inflection)
        start_m, end_m, second = np.zeros(len(index)), self.length_m[index], np.flatnonzero(np.diff(index) == 0) + 1
        inflection_m = -self.start_curvature_per_m[has_inflection] / self.rate_per_m2[has_inflection]
        start_m[second] = end_m[second - 1] = inflection_m
        return self._extract_parts(index, start_m, end_m)

    def round_corners(self, max_offset_m: float) -> Self:
        """Return a tangent-continuous chain, which passes within `max_offset_m` of each corner of this one.

        A corner between two straights becomes an arc, and any other corner two arcs.
        """
        corner_rad = _wrap_radians(self.start_heading_rad[1:] - (self.start_heading_rad + self.turn_rad)[:-1])
        before = np.flatnonzero(np.abs(corner_rad) > MIN_CORNER_RAD)
        if not len(before):
            return self
        corner_rad, tangent_m = corner_rad[before], np.zeros(len(self) + 1)
        max_tangent_m = np.minimum(np.minimum(self.length_m[:-1], self.length_m[1:]) / 3, MAX_FILLET_TANGENT_M)
        curvature_per_m = np.maximum(np.abs(self.start_curvature_per_m), np.abs(self.end_curvature_per_m))
        # With tangent length T, the offset is at most T · tan(corner / 4) + curvature · T² / 2. Solve that for T.
        slope, curvature_per_m = (
            np.tan(np.abs(corner_rad) / 4),
            np.maximum(curvature_per_m[before], curvature_per_m[before + 1]),
        )
        limit_m = 2 * max_offset_m / (slope + np.sqrt(slope**2 + 2 * curvature_per_m * max_offset_m))
        tangent_m[before + 1] = np.minimum(limit_m, max_tangent_m[before])
        trimmed = self._extract_parts(np.arange(len(self)), tangent_m[:-1], self.length_m - tangent_m[1:])
        incoming, outgoing = trimmed[before], trimmed[before + 1]
        start_point, start_heading_rad = incoming.end_point, incoming.start_heading_rad + incoming.turn_rad
        is_arc = incoming.is_straight & outgoing.is_straight
        arc_m = 2 * tangent_m[before + 1] * np.cos(corner_rad / 2) / np.sinc(corner_rad / (2 * np.pi))
        arcs = type(self)(start_point, start_heading_rad, arc_m, corner_rad / arc_m, corner_rad / arc_m)
        chord = outgoing.start_point - start_point
        biarcs = self._create_biarcs(start_point, chord, start_heading_rad, outgoing.start_heading_rad)
        is_biarc = np.repeat(~is_arc, 2)
        position = np.concatenate([np.arange(len(self)), before[is_arc], np.repeat(before, 2)[is_biarc]])
        return self.concatenate_chains([trimmed, arcs[is_arc], biarcs[is_biarc]])[np.argsort(position, kind="stable")]

    def to_biarcs(self, max_offset_m: float) -> tuple[Self, IntArray]:
        """Return tangent-continuous arcs within `max_offset_m` of the elements, and the count of arcs for each."""
        # A biarc of length L deviates from a clothoid by rate · L³ / 324.
        part_count = (self.length_m * np.cbrt(np.abs(self.rate_per_m2) / (324 * max_offset_m))).astype(int) + 1
        parts = self.subdivide_elements(part_count)
        end_heading_rad = parts.start_heading_rad + parts.turn_rad
        return self._create_biarcs(
            parts.start_point, parts.chord, parts.start_heading_rad, end_heading_rad
        ), 2 * part_count

    @classmethod
    def _create_biarcs(
        cls, start_point: ComplexArray, chord: ComplexArray, start_heading_rad: FloatArray, end_heading_rad: FloatArray
    ) -> Self:
        """Return two consecutive arcs with equal chords for each `chord`, which have the given end headings."""
        start_rad, end_rad = _wrap_radians(np.array([start_heading_rad, end_heading_rad]) - np.angle(chord))
        joint_rad, skew_rad = -(start_rad + end_rad) / 2, (start_rad - end_rad) / 4
        first_chord = chord * np.exp(1j * skew_rad) / (2 * np.cos(skew_rad))
        return cls.from_chords(
            np.ravel([start_point, start_point + first_chord], order="F"),
            np.ravel([first_chord, chord - first_chord], order="F"),
            np.ravel([joint_rad - start_rad, end_rad - joint_rad], order="F"),
        )

    def _evaluate_elements(self, index: IntArray, local_m: FloatArray) -> tuple[ComplexArray, FloatArray, FloatArray]:
        start_curvature, rate_per_m2 = self.start_curvature_per_m[index], self.rate_per_m2[index]
        parameters = self.start_heading_rad[index], start_curvature, rate_per_m2, local_m
        point = self.start_point[index] + clothoid.integrate_moments(*parameters)[0]
        return point, clothoid.compute_headings(*parameters), start_curvature + rate_per_m2 * local_m

    def _extract_parts(self, index: IntArray, start_m: FloatArray, end_m: FloatArray) -> Self:
        """Return the part of each element `index` between the distances `start_m` and `end_m` from its start."""
        point, heading_rad, _ = self._evaluate_elements(index, start_m)
        curvature_per_m = self.start_curvature_per_m[index] + self.rate_per_m2[index] * np.array([start_m, end_m])
        curvature_per_m[np.abs(curvature_per_m) < ZERO_CURVATURE_PER_M] = 0
        return type(self)(point, heading_rad, end_m - start_m, curvature_per_m[0], curvature_per_m[1])


def _wrap_radians(angle_rad: FloatArray) -> FloatArray:
    return angle_rad - 2 * np.pi * np.round(angle_rad / (2 * np.pi))
