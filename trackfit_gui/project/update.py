"""The update of a fitted project with new logs."""

from dataclasses import dataclass, replace
from typing import Any

from trackfit_gui.model import Progress, Survey, TrackFitError
from trackfit_gui.model.retired_intervals import RetiredInterval, SupersededFixes, list_retired_intervals
from trackfit_gui.model.topology import Extent
from trackfit_gui.project.edits import add_passes, change_pin
from trackfit_gui.project.fit_runner import adopt, fit_project
from trackfit_gui.project.state import Project, Result
from trackfit_gui.referencing.comparison import Comparison, compare
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.fitting.regional.refit import refit_region
lazy from trackfit_gui.fitting.regional.region import Region
lazy from trackfit_gui.verification.result import UnmappedTrack
lazy from trackfit_gui.verification.retirement import find_superseded_fixes
lazy from trackfit_gui.verification.verifier import verify

# Two compactions of one line differ by up to twice the tolerance, so only a larger difference is reported.
DIFFERENCE_LIMIT_TOLERANCES = 3.0
# Track that continues beyond a terminal pin has at most this many points on the map, where it leaves it.
MAX_OVERRUN_POINT_COUNT = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Update:
    """The updated project, and how its map differs from the previous one."""

    project: Project
    added_passes: tuple[str, ...]
    retired: tuple[RetiredInterval, ...]  # including those of earlier updates
    retired_pins: tuple[str, ...]  # surveyed before their track was moved, and now marked as not surveyed
    refitted_sections: tuple[str, ...]  # all others are unchanged
    added_sections: tuple[str, ...]
    removed_sections: tuple[str, ...]  # such as one that a new switch divides
    comparison: Comparison  # of the refitted sections with the previous ones

    @property
    def messages(self) -> list[str]:
        """One sentence for each added or removed section, and for each retired pin."""
        return [
            *(f"Section {name} was added." for name in self.added_sections),
            *(f"Section {name} was removed." for name in self.removed_sections),
            *(f"Pin {name} is on moved track, and is now marked as not surveyed." for name in self.retired_pins),
        ]


def update_project(
    project: Project, survey: Survey, *, progress: Progress | None = None, cache: dict[Any, Any] | None = None
) -> Update:
    """Add the passes of `survey` that `project` lacks, and refit the part of the map that they touch.

    Raise `TrackFitError` if `project` has no fit.
    """
    progress, previous_map = progress or Progress(), project.track_map
    if not (project.result and previous_map and project.survey.passes):
        raise TrackFitError("An update requires a project that has been fitted to passes. Fit it first.")
    updated = add_passes(project, survey)
    added_passes = updated.survey.passes[len(project.survey.passes) :]
    superseded, region = _plan_update(project, project.result, Survey(added_passes), progress.create_subtask(0, 0.2))
    stored = project.result.track_map

    def refit_project(edited: Project, start: float, end: float) -> Project:
        if not edited.stale:
            return edited
        task, inputs = progress.create_subtask(start, end), edited.inputs
        track_map = region and refit_region(
            stored,
            region,
            inputs.survey,
            inputs.pins,
            network=inputs.network,
            edits=inputs.topology_edits,
            constraints=inputs.constraints,
            superseded=inputs.superseded,
            settings=inputs.settings,
            progress=task,
        )
        result = (
            Result(track_map=track_map, inputs=inputs) if track_map else fit_project(edited, progress=task, cache=cache)
        )
        return adopt(edited, result)

    updated = refit_project(replace(updated, superseded=(*project.superseded, *superseded)), 0.2, 0.8)
    # A pin that was surveyed before its track was moved would bend the map back to the old position.
    unchanged_names = {pin.name for pin in set(project.pins) & set(project.result.inputs.pins)}
    retired_pins = sorted((_find_moved_pins(updated.current_map()) - _find_moved_pins(previous_map)) & unchanged_names)
    for name in retired_pins:
        updated = change_pin(updated, name, surveyed=False)
    updated = refit_project(updated, 0.8, 0.95)
    track_map = updated.current_map()
    names, previous_names = (
        dict.fromkeys(section.name for section in source_map.sections) for source_map in (track_map, previous_map)
    )
    assert updated.result
    kept_names = {section.name for section in {*stored.sections} & {*updated.result.track_map.sections}}
    limit_m = DIFFERENCE_LIMIT_TOLERANCES * max(track_map.tolerance_m, previous_map.tolerance_m)
    new_part, old_part = (_remove_sections(source_map, kept_names) for source_map in (track_map, previous_map))
    return Update(
        project=updated,
        added_passes=tuple(survey_pass.name for survey_pass in added_passes),
        retired=list_retired_intervals(track_map),
        retired_pins=tuple(retired_pins),
        refitted_sections=tuple(name for name in names if name not in kept_names),
        added_sections=tuple(name for name in names if name not in previous_names),
        removed_sections=tuple(name for name in previous_names if name not in names),
        comparison=compare(new_part, old_part, limit_m=limit_m, progress=progress.create_subtask(0.95, 1)),
    )


def _plan_update(
    project: Project, result: Result, added: Survey, progress: Progress
) -> tuple[list[SupersededFixes], Region | None]:
    """Return the fixes that the passes `added` supersede, and the region to refit, or None for the whole map."""
    stored = result.track_map
    locations = stored.locate_survey(added, progress=progress.create_subtask(0, 0.2))
    if all(own.off_map.all() for own in locations):
        return [], None
    try:
        verification = verify(stored, added, progress=progress.create_subtask(0.2, 1))
    except TrackFitError:  # no pass moves along the map
        progress.check_cancelled()
        return [], None
    survey = Survey((*result.inputs.survey.passes, *added.passes))
    superseded = list(find_superseded_fixes(stored, survey, locations, verification.changes))
    has_new_track = any(_can_change_topology(project, stored, track) for track in verification.unmapped)
    # A planned section selects its own passes, and can share its track with another.
    is_local = not (project.stale or project.plans or stored.failures or has_new_track)
    return superseded, Region.from_locations(stored, locations) if is_local else None


def _can_change_topology(project: Project, stored: TrackMap, unmapped: UnmappedTrack) -> bool:
    """Return whether a fit of `project` could add the track `unmapped` to `stored`, or must tell it from a section."""
    if project.network or project.inputs.effective_extent is Extent.ALL:
        return not project.network
    on_map_count = (~stored.locate(lat=unmapped.line.lat, lon=unmapped.line.lon).off_map).sum()
    return bool((unmapped.start_section and unmapped.end_section) or on_map_count > MAX_OVERRUN_POINT_COUNT)


def _remove_sections(track_map: TrackMap, names: set[str]) -> TrackMap:
    """Return `track_map` without the sections `names`, unless they are all that it has."""
    sections = tuple(section for section in track_map.sections if section.name not in names)
    return replace(track_map, sections=sections or track_map.sections, navigable_ends=None)


def _find_moved_pins(track_map: TrackMap) -> set[str]:
    return {name for interval in list_retired_intervals(track_map) for name in interval.pins}
