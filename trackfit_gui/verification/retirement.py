"""The fixes that the changes of a verification make obsolete."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.geometry.ellipsoid import compute_geodesic_chainage
from trackfit_gui.model import FixStatus, Locations, Pass, Survey, TrackNetwork
from trackfit_gui.model.retired_intervals import SupersededFixes
from trackfit_gui.referencing.comparison import ChangeKind
from trackfit_gui.verification.result import Change

RAMP_LENGTH_M = 100.0  # a change ends where it has about half of its size, and its ramps continue beyond that


def find_superseded_fixes(
    track_map: TrackNetwork, survey: Survey, new_locations: Sequence[Locations], changes: Sequence[Change]
) -> Iterator[SupersededFixes]:
    """Yield the fixes of `survey` that were recorded where `changes` show that the track has since been moved.

    `track_map` was fitted to the first passes of `survey`, and `new_locations` locate each of the others on it.
    """
    first_new = len(survey.passes) - len(new_locations)
    section_indices = {section.name: index for index, section in enumerate(track_map.sections)}
    for change in (change for change in changes if change.change is ChangeKind.MOVED):
        section_index, old, new = section_indices[change.section], dict[Pass, IntArray](), dict[Pass, IntArray]()
        if fit := track_map.sections[section_index].fit:
            matches = fit.matches
            is_inside = (change.start_m <= matches.chainage_m) & (matches.chainage_m <= change.end_m)
            is_inside &= matches.status == FixStatus.USED
            for index in np.unique(matches.pass_index[is_inside]):
                old[survey.passes[index]] = matches.fix_index[is_inside & (matches.pass_index == index)]
        for survey_pass, locations in zip(survey.passes[first_new:], new_locations, strict=True):
            is_inside = (change.start_m <= locations.chainage_m) & (locations.chainage_m <= change.end_m)
            if len(rows := np.flatnonzero(is_inside & (locations.section_index == section_index))):
                new[survey_pass] = rows
        if _find_last_time(old) > _find_last_time(new):  # the added logs are older than those of the map
            earlier, later = new, old
        else:
            onset_s = change.first_seen.timestamp() if change.first_seen else -math.inf
            later = {item: rows for item, rows in new.items() if not _find_last_time({item: rows}) < onset_s}
            earlier = old | {item: rows for item, rows in new.items() if item not in later}
        later_names = tuple(survey_pass.name for survey_pass in later)
        for survey_pass, fix_index in earlier.items():
            for start, stop in _extend_runs(survey_pass, fix_index):
                yield SupersededFixes(
                    pass_name=survey_pass.name, start_index=start, stop_index=stop, later_passes=later_names
                )


def _find_last_time(fixes: dict[Pass, IntArray]) -> float:
    """Return the latest time of `fixes`, or NaN if none has a time."""
    return float(np.fmax.reduce(np.concatenate([[np.nan], *(item.time_s[rows] for item, rows in fixes.items())])))


def _extend_runs(survey_pass: Pass, fix_index: IntArray) -> Iterator[tuple[int, int]]:
    """Yield the index range of each visit in the ascending `fix_index`, extended by `RAMP_LENGTH_M` on each side."""
    distance_m = compute_geodesic_chainage(lat=survey_pass.lat, lon=survey_pass.lon)
    for run_m in np.split(
        distance_m[fix_index], np.flatnonzero(np.diff(distance_m[fix_index]) > 2 * RAMP_LENGTH_M) + 1
    ):
        start, stop = distance_m.searchsorted([run_m[0] - RAMP_LENGTH_M, run_m[-1] + RAMP_LENGTH_M]).tolist()
        yield start, stop
