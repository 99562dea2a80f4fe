"""The usable fixes of a survey, with their positions on a map."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.adjustment.observations import Table
from trackfit_gui.fitting.preprocessing import PreprocessedSurvey
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import FixStatus, Progress, Survey, TrackNetwork
from trackfit_gui.referencing.matcher import MapMatcher, MatchState
from trackfit_gui.referencing.routes import RouteGraph

REFERENCE_FIX_COUNT = 200  # before an excursion; even at 10 Hz, most of them precede its ramp
TURNOUT_LENGTH_M = 70.0  # over which a branch is too close to its parent for the matcher to separate them
MAX_CANDIDATE_COUNT = 4  # the tracks near an excursion: more than meet at a switch


@dataclass(frozen=True, kw_only=True, eq=False)
class MatchedFixes(Table):
    """Satellite fixes in recording order. Off the map, `section_index` is -1, and chainage and offset are NaN."""

    pass_index: IntArray
    trip_index: IntArray
    ecef: FloatArray
    time_s: FloatArray
    quality: IntArray
    accuracy_m: FloatArray
    section_index: IntArray
    chainage_m: FloatArray
    offset_m: FloatArray  # of the vehicle's centre line
    direction: IntArray  # 1 toward increasing chainage, otherwise -1

    def find_runs(self, mask: BoolArray) -> list[tuple[int, int]]:
        """Return the start and stop row of each run of true values in `mask` that lies within one trip."""
        is_continued = mask[1:] & mask[:-1] & (np.diff(self.trip_index) == 0)
        starts, last_rows = (np.flatnonzero(mask & ~np.insert(is_continued, i, False)) for i in (0, len(mask) - 1))
        return list(zip(starts.tolist(), (last_rows + 1).tolist(), strict=True))

    def is_on_map(self, row: int, trip_index: int) -> bool:
        """Return whether `row` exists, belongs to the trip `trip_index`, and is on a section."""
        return 0 <= row < len(self) and self.trip_index[row] == trip_index and self.section_index[row] >= 0


def match_trips(
    track_map: TrackNetwork, survey: Survey, preprocessed: PreprocessedSurvey, progress: Progress
) -> tuple[MatchedFixes, IntArray, Counter[str]]:
    """Return the fixes of `preprocessed`, the sections that its trips traverse, and the excluded fixes by reason."""
    trips = preprocessed.trips
    used_rows = [np.flatnonzero(trip.status == FixStatus.USED) for trip in trips]
    counts, sources = [len(rows) for rows in used_rows], [survey.passes[trip.pass_index] for trip in trips]
    ecef, is_dead_reckoned = (
        np.concatenate([getattr(trip, name)[rows] for trip, rows in zip(trips, used_rows, strict=True)])
        for name in ("ecef", "is_dead_reckoned")
    )
    fix_indices = [trip.fix_index[rows] for trip, rows in zip(trips, used_rows, strict=True)]
    time_s, quality, accuracy_m = (
        np.concatenate([getattr(source, name)[index] for source, index in zip(sources, fix_indices, strict=True)])
        for name in ("time_s", "quality", "accuracy_m")
    )
    connections = RouteGraph(track_map).connected_ends
    matcher = MapMatcher.from_lines([section.vertices for section in track_map.sections], connections, progress)
    match = matcher.match_fixes(
        ecef, trip_start=np.cumsum([0, *counts]), time_s=time_s, is_dead_reckoned=is_dead_reckoned, progress=progress
    )
    fixes = MatchedFixes(
        pass_index=np.repeat([trip.pass_index for trip in trips], counts),
        trip_index=np.repeat(np.arange(len(trips)), counts),
        ecef=ecef,
        time_s=time_s,
        quality=quality,
        accuracy_m=accuracy_m,
        section_index=match.edge_index,
        chainage_m=match.chainage_m,
        offset_m=match.offset_m,
        direction=np.where(match.is_forward, 1, -1).astype(np.int8),
    )
    is_jump = (match.state == MatchState.BRIDGED) & ~is_dead_reckoned & (np.abs(match.offset_m) > MIN_TRACK_SPACING_M)
    fixes = fixes[~is_dead_reckoned & ~is_jump]
    _restore_excursions(
        fixes, matcher, {(exit_end // 2, entry_end // 2) for exit_end, entry_end in connections}, progress
    )
    _extend_over_turnouts(fixes, matcher, progress)
    antenna_offset_m = np.array(
        [source.antenna.offset_m * (-1) ** trip.reversal_count for source, trip in zip(sources, trips, strict=True)]
    )
    fixes.offset_m[:] -= antenna_offset_m[fixes.trip_index] * fixes.direction

    status_counts = np.bincount(np.concatenate(preprocessed.status), minlength=len(FixStatus))
    excluded_counts = Counter(
        {status.label: int(status_counts[status]) for status in FixStatus if status is not FixStatus.USED}
    )
    excluded_counts.update({"dead reckoning": int(is_dead_reckoned.sum()), "receiver jump": int(is_jump.sum())})
    return fixes, np.unique(match.route.edge_index), excluded_counts


def _restore_excursions(
    fixes: MatchedFixes, matcher: MapMatcher, connected_sections: set[tuple[int, int]], progress: Progress
) -> None:
    """Put back on the map, in place, each off-map run that stays beside the route that it leaves and rejoins.

    To the matcher, a slew under a precise receiver is the start of an unmapped loop.
    """
    for start, stop in fixes.find_runs(fixes.section_index < 0):
        progress.check_cancelled()
        if not all(fixes.is_on_map(row, fixes.trip_index[start]) for row in (start - 1, stop)):
            continue
        before, after = fixes.section_index[[start - 1, stop]].tolist()
        if before != after and (before, after) not in connected_sections:
            continue
        rows = np.arange(max(start - REFERENCE_FIX_COUNT, 0), start)
        rows = rows[(fixes.trip_index[rows] == fixes.trip_index[start]) & (fixes.section_index[rows] >= 0)]
        receiver_offset_m = np.median(fixes.offset_m[rows] * fixes.direction[rows])
        projections = matcher.index.find_nearest(
            fixes.ecef[start:stop],
            max_distance_m=MIN_TRACK_SPACING_M + abs(receiver_offset_m),
            max_count=MAX_CANDIDATE_COUNT,
        )
        projections = projections[np.isin(matcher.index.get_line_index(projections), [before, after])]
        projections = projections[np.lexsort([np.abs(projections.offset_m), projections.point_index])]
        projections = projections[np.unique(projections.point_index, return_index=True)[1]]
        section_index = matcher.index.get_line_index(projections)
        direction = np.where(section_index == before, fixes.direction[start - 1], fixes.direction[stop])
        excursion_m = projections.offset_m * direction - receiver_offset_m
        # An offset of a track spacing or more is another track, not a slew.
        if len(section_index) == stop - start and np.abs(excursion_m).max() < MIN_TRACK_SPACING_M:
            fixes.section_index[start:stop], fixes.direction[start:stop] = section_index, direction
            fixes.chainage_m[start:stop] = matcher.index.get_chainage(projections)
            fixes.offset_m[start:stop] = projections.offset_m


def _extend_over_turnouts(fixes: MatchedFixes, matcher: MapMatcher, progress: Progress) -> None:
    """Take off the map, in place, the fixes on the turnout to an unmapped track, which would resemble a slew."""
    for start, stop in fixes.find_runs(fixes.section_index < 0):
        progress.check_cancelled()
        for row, step in ((start, -1), (stop - 1, 1)):
            if matcher.index.is_past_open_end(matcher.index.find_nearest(fixes.ecef[row : row + 1])).any():
                continue
            boundary, row = fixes.ecef[row], row + step
            while (
                fixes.is_on_map(row, fixes.trip_index[start])
                and math.dist(fixes.ecef[row], boundary) < TURNOUT_LENGTH_M
            ):
                fixes.section_index[row] = -1
                row += step
