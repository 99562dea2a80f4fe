"""The intervals of a section in which later passes superseded earlier ones, because the track was moved."""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.model.fit_results import FixStatus
from trackfit_gui.model.network import TrackNetwork
from trackfit_gui.model.warning_messages import WarningKind, WarningMessage

MAX_GAP_M = 150.0  # the largest chainage gap within one interval; exceeds the fix spacing at 0.2 Hz
MAX_PIN_DISTANCE_M = 30.0  # an interval includes a pin within this distance: about the fix spacing at 1 Hz


@dataclass(frozen=True, kw_only=True)
class SupersededFixes:
    """The fixes `start_index:stop_index` of the pass `pass_name`, which `later_passes` supersede on moved track."""

    pass_name: str
    start_index: int
    stop_index: int
    later_passes: tuple[str, ...]  # if the survey contains none of these passes, the fixes are used again


@dataclass(frozen=True, kw_only=True)
class RetiredInterval:
    """A chainage interval in which `passes` are excluded from the fit. They are still used outside it."""

    section: str
    start_m: float
    end_m: float
    passes: tuple[str, ...]
    pins: tuple[str, ...]  # the surveyed pins in the interval, which may have moved with the track

    @property
    def reason(self) -> str:
        pin_text = "".join(
            f". Pin {name} is on the moved track: check that it was surveyed again" for name in self.pins
        )
        return (
            "the track was moved between survey dates. The map follows the later passes, and excludes "
            f"{', '.join(self.passes)} there{pin_text}"
        )

    @property
    def message(self) -> str:
        return f"Section {self.section}, {self.start_m:.0f} to {self.end_m:.0f} m: {self.reason}."


def list_retired_intervals(track_map: TrackNetwork) -> tuple[RetiredInterval, ...]:
    """Return the retired intervals of every section of `track_map` that has a fit."""
    intervals, surveyed_names = [], {pin.name for pin in track_map.pins if pin.surveyed}
    for section, matches in ((section, section.fit.matches) for section in track_map.sections if section.fit):
        match_indices = np.flatnonzero(matches.status == FixStatus.SUPERSEDED)
        match_indices = match_indices[np.argsort(matches.chainage_m[match_indices])]
        split_indices = np.flatnonzero(np.diff(matches.chainage_m[match_indices]) > MAX_GAP_M) + 1
        for interval_indices in filter(len, np.split(match_indices, split_indices)):
            start_m, end_m = matches.chainage_m[interval_indices[[0, -1]]].tolist()
            passes = tuple(track_map.uses[index].name for index in np.unique(matches.pass_index[interval_indices]))
            pin_distances_m = (section.start_pin, start_m), (section.end_pin, section.fitted_line.length_m - end_m)
            pins = tuple(
                name
                for name, distance_m in pin_distances_m
                if distance_m < MAX_PIN_DISTANCE_M and name in surveyed_names
            )
            intervals.append(
                RetiredInterval(section=section.name, start_m=start_m, end_m=end_m, passes=passes, pins=pins)
            )
    return tuple(intervals)


def describe_retired_intervals(track_map: TrackNetwork) -> list[WarningMessage]:
    """Return a warning for each retired interval of `track_map`."""
    intervals = list_retired_intervals(track_map)
    return [WarningMessage(interval.message, WarningKind.TRACK_CHANGE, interval.section) for interval in intervals]
