"""Geometric differences between a map and another map or reference line."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, expand_counts
from trackfit_gui.geometry.ecef import from_ecef
from trackfit_gui.geometry.geodesic_segments import MIDPOINT, RIGHT, GeodesicSegments
from trackfit_gui.model.errors import TrackFitError
from trackfit_gui.model.network import TrackNetwork
from trackfit_gui.model.progress import Progress
from trackfit_gui.model.section_sampling import interpolate_sigma
from trackfit_gui.model.survey import Survey
lazy from trackfit_gui.geometry.spatial_index import SpatialIndex
lazy from trackfit_gui.referencing.locator import Locator
lazy from trackfit_gui.referencing.routes import RouteGraph

# At the default tolerance, compaction alone can separate two maps of one track by 0.2 m, and their fits also differ.
DEFAULT_LIMIT_M = 0.5
# Distances are sampled at every vertex and at this spacing, or at this fraction of their excess over the limit if
# that is larger.
SAMPLE_SPACING_M, SPACING_EXCESS_FRACTION = 2.0, 0.01
# Intervals with a smaller gap are merged, for example where one line crosses from the left of the other to its right.
MERGE_GAP_M = 20.0
# Half the track spacing. A line at a larger mean distance is a different track.
MAX_MOVED_DISTANCE_M = 2.0
# An interval is reported as a change only if its distance somewhere exceeds this many standard deviations of both maps.
CRITICAL_VALUE = 3.0
# A shorter interval exceeds the limit by a few centimetres at most.
MIN_INTERVAL_LENGTH_M = 0.1
# Segments per cancellation check.
BATCH_SIZE = 500


class ChangeKind(StrEnum):
    MOVED = "moved"
    NEWLY_SURVEYED = "newly surveyed"  # the uncertainty of the maps explains the distance
    ADDED = "added"  # only in the map
    REMOVED = "gone"  # only in the reference


@dataclass(frozen=True, kw_only=True)
class Difference:
    """A chainage interval in which the distance between the map and the reference exceeds the limit."""

    change: ChangeKind
    in_map: bool  # True if `section` and the chainages refer to the map, False if they refer to the reference
    section: str
    start_m: float
    end_m: float
    mean_m: float
    largest_m: float
    offset_m: float  # the mean offset of the map from the reference, to the right of the chainage of `section`
    sigma_m: float  # the mean standard deviation of the distance, from both sigmas; an unknown sigma counts as 0
    lat: float  # `lat` and `lon` are the position of `largest_m`
    lon: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The differences, and distance statistics for the track that the map and the reference have in common."""

    limit_m: float
    differences: tuple[Difference, ...]
    shared_m: float  # the length of the map, without added track and track past the ends of the reference
    mean_m: float  # the mean distance over `shared_m`; NaN if that is 0
    largest_m: float  # the maximum distance, from the map to the reference or the reverse; NaN if `shared_m` is 0


class _IndexedLines:
    """The names and the spatial index of the sections of a map, or of the passes of a survey."""

    def __init__(self, source: TrackNetwork | Survey, progress: Progress) -> None:
        self._source = source
        if isinstance(source, TrackNetwork):
            self.names = [section.name for section in source.sections]
            self.index = Locator(source, RouteGraph(source), progress).index
            return
        passes = [survey_pass for survey_pass in source.passes if len(survey_pass) > 1]
        lines = [(survey_pass.lat, survey_pass.lon) for survey_pass in passes]
        if not lines or not len(segments := GeodesicSegments.from_lines(lines, progress.check_cancelled)):
            raise TrackFitError("The reference contains no line: a line needs at least two distinct points")
        self.names = [survey_pass.name for survey_pass in passes]
        self.index = SpatialIndex(segments, (), progress.check_cancelled)

    def interpolate_sigma(self, line_index: IntArray, chainage_m: FloatArray) -> FloatArray:
        """Return the standard deviation of the lines in metres, or 0 where it is unknown."""
        if isinstance(self._source, Survey):
            return np.zeros(len(line_index))
        return np.nan_to_num(interpolate_sigma(self._source, line_index, chainage_m))


@dataclass(frozen=True, eq=False)
class _DistanceSamples:
    """Distances from points on the source lines to the target lines, sorted by source line and chainage."""

    line_index: IntArray
    segment_index: IntArray
    chainage_m: FloatArray
    weight_m: FloatArray  # the length of line that each sample represents
    offset_m: FloatArray  # of the source from the target, positive to the right of the source
    target_line_index: IntArray
    target_chainage_m: FloatArray
    is_past_target_end: BoolArray

    @cached_property
    def distance_m(self) -> FloatArray:
        return np.abs(self.offset_m)

    def find_crossing(self, row: int, outer_row: int, limit_m: float) -> float:
        """Return the chainage between `row` and `outer_row` where the distance is `limit_m`, or the line ends."""
        if not 0 <= outer_row < len(self.line_index) or self.line_index[outer_row] != self.line_index[row]:
            return max(float(self.chainage_m[row]), 0.0)
        return max(float(np.interp(limit_m, self.distance_m[[outer_row, row]], self.chainage_m[[outer_row, row]])), 0.0)

    def find_neighbours(self, line_index: int, chainage_m: float) -> slice:
        """Return the samples of line `line_index` within `MERGE_GAP_M` of `chainage_m`. The slice is never empty."""
        line_start, line_stop = np.searchsorted(self.line_index, [line_index, line_index + 1])
        bounds_m = [chainage_m - MERGE_GAP_M, chainage_m + MERGE_GAP_M]
        start, stop = line_start + np.searchsorted(self.chainage_m[line_start:line_stop], bounds_m)
        return slice(min(start, line_stop - 1), max(stop, start + 1))


def compare(
    track_map: TrackNetwork,
    other: TrackNetwork | Survey,
    *,
    limit_m: float = DEFAULT_LIMIT_M,
    progress: Progress | None = None,
) -> Comparison:
    """Find the intervals of `track_map` that are more than `limit_m` from the reference `other`, and the reverse.

    If `other` is a survey, each of its passes is a line.
    """
    if not 0 < limit_m < math.inf:
        raise TrackFitError(f"The distance limit must be finite and above 0 m, got {limit_m:g}")
    progress = progress or Progress()
    map_lines, reference_lines = _IndexedLines(track_map, progress), _IndexedLines(other, progress)
    forward = _sample_distances(map_lines.index, reference_lines.index, limit_m, progress.create_subtask(0, 0.5))
    reverse = _sample_distances(reference_lines.index, map_lines.index, limit_m, progress.create_subtask(0.5, 1))

    differences: list[Difference] = []
    difference_index = np.full(len(forward.line_index), -1)
    is_shared, is_shared_reverse = ~forward.is_past_target_end, ~reverse.is_past_target_end
    for rows, difference in _find_differences(map_lines, reference_lines, forward, limit_m, progress, in_map=True):
        if difference.change is not ChangeKind.ADDED:
            difference_index[rows] = len(differences)
        else:
            is_shared[rows] = False
        differences.append(difference)
    for rows, difference in _find_differences(reference_lines, map_lines, reverse, limit_m, progress, in_map=False):
        # Moved track is detected in both directions, and is reported once with the larger maximum.
        peak_row = rows.start + reverse.distance_m[rows].argmax()
        neighbours = forward.find_neighbours(reverse.target_line_index[peak_row], reverse.target_chainage_m[peak_row])
        duplicate_index = difference_index[neighbours].max()
        if difference.change is ChangeKind.REMOVED:
            is_shared_reverse[rows] = False
        if difference.change is ChangeKind.REMOVED or duplicate_index < 0:
            differences.append(difference)
        elif difference.largest_m > differences[duplicate_index].largest_m:
            differences[duplicate_index] = replace(
                differences[duplicate_index], largest_m=difference.largest_m, lat=difference.lat, lon=difference.lon
            )

    weight_m, distance_m = forward.weight_m[is_shared], forward.distance_m[is_shared]
    mean_m = largest_m = math.nan
    if is_shared.any():
        mean_m = float(np.average(distance_m, weights=weight_m))
        largest_m = float(reverse.distance_m[is_shared_reverse].max(initial=distance_m.max()))
    return Comparison(
        limit_m=limit_m,
        differences=tuple(differences),
        shared_m=float(weight_m.sum()),
        mean_m=mean_m,
        largest_m=largest_m,
    )


def _sample_distances(
    source: SpatialIndex, target: SpatialIndex, limit_m: float, progress: Progress
) -> _DistanceSamples:
    segments, batches = source.segments, []
    for start in range(0, len(segments), BATCH_SIZE):
        progress.report_step("Comparing", start / len(segments))
        rows = slice(start, start + BATCH_SIZE)
        half_length_m = segments.half_length_m[rows]
        excess_m = np.abs(target.find_nearest(segments.frames[rows, MIDPOINT].copy()).offset_m) - limit_m
        step_counts = np.ceil(
            2 * half_length_m / np.maximum(SPACING_EXCESS_FRACTION * excess_m, SAMPLE_SPACING_M)
        ).astype(int)
        i, step_index = expand_counts(step_counts + 1)
        spacing_m, segment_index = (2 * half_length_m / step_counts)[i], start + i
        along_m = step_index * spacing_m - half_length_m[i]
        is_segment_end = step_index % step_counts[i] == 0
        projections = target.find_nearest(segments.interpolate_points(segment_index, along_m))
        cosine = np.vecdot(
            segments.frames[segment_index, RIGHT], target.segments.frames[projections.segment_index, RIGHT]
        )
        batches.append(
            (
                segments.line_index[segment_index],
                segment_index,
                segments.chainage_m[segment_index] + along_m,
                spacing_m / (1 + is_segment_end),  # trapezoidal rule
                np.where(cosine < 0, -projections.offset_m, projections.offset_m),
                target.get_line_index(projections),
                target.get_chainage(projections),
                target.is_past_open_end(projections),
            )
        )
    return _DistanceSamples(*map(np.concatenate, zip(*batches, strict=True)))


def _find_differences(
    lines: _IndexedLines,
    target_lines: _IndexedLines,
    samples: _DistanceSamples,
    limit_m: float,
    progress: Progress,
    *,
    in_map: bool,
) -> Iterator[tuple[slice, Difference]]:
    """Yield the rows and the `Difference` of each interval of `samples` whose distance exceeds `limit_m`."""
    if not len(exceeding_rows := np.flatnonzero(samples.distance_m > limit_m)):
        return
    is_break = (np.diff(exceeding_rows) > 1) & (np.diff(samples.chainage_m[exceeding_rows]) > MERGE_GAP_M)
    is_break |= np.diff(samples.line_index[exceeding_rows]) != 0
    first_rows, last_rows = exceeding_rows[np.append(True, is_break)], exceeding_rows[np.append(is_break, True)]
    segments, unmatched_kind = lines.index.segments, ChangeKind.ADDED if in_map else ChangeKind.REMOVED
    sigma_m = np.hypot(
        lines.interpolate_sigma(samples.line_index, samples.chainage_m),
        target_lines.interpolate_sigma(samples.target_line_index, samples.target_chainage_m),
    )
    for first_row, last_row in zip(first_rows, last_rows, strict=True):
        progress.check_cancelled()
        start_m = samples.find_crossing(first_row, first_row - 1, limit_m)
        end_m = samples.find_crossing(last_row, last_row + 1, limit_m)
        if end_m - start_m < MIN_INTERVAL_LENGTH_M:
            continue
        rows = slice(first_row, last_row + 1)
        distance_m = samples.distance_m[rows]
        mean_m, offset_m, mean_sigma_m = np.average(
            [distance_m, samples.offset_m[rows], sigma_m[rows]], axis=1, weights=samples.weight_m[rows]
        ).tolist()
        change = ChangeKind.MOVED if mean_m < MAX_MOVED_DISTANCE_M else unmatched_kind
        if (distance_m < CRITICAL_VALUE * sigma_m[rows]).all():
            change = ChangeKind.NEWLY_SURVEYED
        peak_row = first_row + distance_m.argmax(0, keepdims=True)
        segment_index = samples.segment_index[peak_row]
        along_m = samples.chainage_m[peak_row] - segments.chainage_m[segment_index]
        lat, lon = from_ecef(segments.interpolate_points(segment_index, along_m))
        difference = Difference(
            change=change,
            in_map=in_map,
            section=lines.names[samples.line_index[first_row]],
            start_m=start_m,
            end_m=end_m,
            mean_m=mean_m,
            largest_m=float(distance_m.max()),
            offset_m=offset_m if in_map else -offset_m,
            sigma_m=mean_sigma_m,
            lat=lat.item(),
            lon=lon.item(),
        )
        yield rows, difference
