"""The sequence of elements along one alignment. Its curvature is continuous, and linear between knots."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import FloatArray, IntArray

MIN_SPAN_M = 0.5  # a change of curvature without a transition is a clothoid of this length
MIN_FREEFORM_SPAN_COUNT = 4
LEVEL_MARGIN_M = 5.0  # freeform track that includes a transition extends this far into the adjacent element


class SpanKind(IntEnum):
    STRAIGHT = 0
    ARC = 1
    TRANSITION = 2  # a clothoid between two straights or arcs, whose ends can move
    FREEFORM = 3  # one of several short clothoids that follow track without a design


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """Span i lies between the knots i and i + 1. A transition always has a straight or an arc on each side."""

    knot_m: FloatArray  # chainage
    curvature_per_m: FloatArray  # at each knot
    kind: IntArray  # of `SpanKind`
    locked_m: FloatArray | None = None  # for each span, the fixed radius of an arc or length of a transition, or NaN

    def make_freeform(self, intervals_m: FloatArray, spacing_m: float) -> Layout:
        """Return the layout with short clothoids, at most `spacing_m` long, over the sorted rows of `intervals_m`."""
        if not len(intervals_m):
            return self
        intervals_m = np.column_stack(
            [self._move_out_of_transitions(intervals_m[:, 0], -1), self._move_out_of_transitions(intervals_m[:, 1], 1)]
        )
        intervals_m = polyline.merge_intervals(np.maximum.accumulate(intervals_m), LEVEL_MARGIN_M)
        is_kept = np.searchsorted(intervals_m.ravel(), self.knot_m, side="right") % 2 == 0
        new_knots_m = [
            np.linspace(start_m, end_m, max(int(np.ceil((end_m - start_m) / spacing_m)), MIN_FREEFORM_SPAN_COUNT) + 1)
            for start_m, end_m in intervals_m
        ]
        knot_m = np.unique(np.concatenate([self.knot_m[is_kept], *new_knots_m]))
        middle_m = (knot_m[:-1] + knot_m[1:]) / 2
        is_freeform = np.searchsorted(intervals_m.ravel(), middle_m) % 2 == 1
        return Layout(
            knot_m=knot_m,
            curvature_per_m=np.interp(knot_m, self.knot_m, self.curvature_per_m),
            kind=np.where(is_freeform, SpanKind.FREEFORM, self.kind[self.find_spans(middle_m)]),
            locked_m=np.where(is_freeform, np.nan, self.get_locks()[self.find_spans(middle_m)]),
        )

    def get_locks(self) -> FloatArray:
        """Return `locked_m`, with NaN for every span if it is None."""
        return np.full(len(self.kind), np.nan) if self.locked_m is None else self.locked_m

    def apply_locks(self) -> Layout:
        """Return the layout with each locked radius and length exactly at its value."""
        knot_m, curvature_per_m, locked_m = self.knot_m.copy(), self.curvature_per_m.copy(), self.get_locks()
        for span in np.flatnonzero(~np.isnan(locked_m)):
            ends = slice(span, span + 2)
            if self.kind[span] == SpanKind.ARC:
                curvature_per_m[ends] = 1 / locked_m[span]
            else:
                knot_m[ends] = knot_m[ends].mean() + locked_m[span] * np.array([-0.5, 0.5])
        return replace(self, knot_m=separate_knots(knot_m), curvature_per_m=curvature_per_m)

    def find_spans(self, chainage_m: FloatArray) -> IntArray:
        """Return the index of the span that contains each `chainage_m`, or of the nearest span."""
        return np.searchsorted(self.knot_m[1:-1], chainage_m, side="right")

    def number_curvatures(self) -> tuple[IntArray, np.ndarray]:
        """Return the index of the curvature value at each knot, and whether each value is zero by definition."""
        value_index = np.cumulative_sum(self.kind > SpanKind.ARC, include_initial=True, dtype=int)
        return value_index, np.bincount(value_index[:-1], self.kind == SpanKind.STRAIGHT, value_index[-1] + 1) > 0

    def _move_out_of_transitions(self, chainage_m: FloatArray, direction: int) -> FloatArray:
        """Move each `chainage_m` in `direction` out of any transition, and away from the knots of its span."""
        span = self.find_spans(chainage_m)
        span += direction * (self.kind[span] == SpanKind.TRANSITION)
        start_m, end_m = self.knot_m[span], self.knot_m[span + 1]
        margin_m = np.minimum(LEVEL_MARGIN_M, (end_m - start_m) / 2)
        moved_m = np.clip(chainage_m, start_m + margin_m, end_m - margin_m)
        moved_m = np.where(self.kind[span] == SpanKind.FREEFORM, start_m if direction < 0 else end_m, moved_m)
        alignment_end_m = self.knot_m[0 if direction < 0 else -1]
        return np.where(direction * (alignment_end_m - moved_m) <= LEVEL_MARGIN_M + 1e-6, alignment_end_m, moved_m)


def separate_knots(knot_m: FloatArray) -> FloatArray:
    """Return `knot_m` in ascending order and at least `MIN_SPAN_M` apart, if its range allows. The ends are fixed."""
    ramp_m = np.arange(len(knot_m)) * min(MIN_SPAN_M, (knot_m[-1] - knot_m[0]) / len(knot_m))
    slack_m = np.clip(knot_m - ramp_m, knot_m[0], knot_m[-1] - ramp_m[-1])
    separated_m = (np.maximum.accumulate(slack_m) + np.minimum.accumulate(slack_m[::-1])[::-1]) / 2 + ramp_m
    separated_m[[0, -1]] = knot_m[[0, -1]]
    return separated_m
