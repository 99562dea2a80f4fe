"""Edits of the survey. None of them copies or modifies the measurement arrays of a pass."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, IntArray
from trackfit_gui.model import Antenna, Pass, Survey, TrackFitError
from trackfit_gui.project.edits.coordinate_system import conform_survey
from trackfit_gui.project.edits.lookup import get_by_name, replace_item
from trackfit_gui.project.state import Project
lazy from trackfit_gui.formats.logs import merge_surveys

# Maps a pass name to a subset of its fixes, as indices, a mask or a slice.
type FixSelection = Mapping[str, IntArray | BoolArray | slice]


def add_passes(project: Project, survey: Survey) -> Project:
    """Append the passes of `survey`, except duplicates of existing passes."""
    return replace(project, survey=merge_surveys(project.survey, conform_survey(survey, project.coordinate_system)))


def remove_passes(project: Project, names: Iterable[str]) -> Project:
    """Remove the passes `names` from the survey and the plans. Raise `TrackFitError` if that empties a plan."""
    removed_names = {_get_pass(project, name).name for name in names}
    plans = []
    for plan in project.plans:
        remaining_names = tuple(name for name in plan.passes if name not in removed_names)
        if plan.passes and not remaining_names:  # an empty tuple would select all passes, including other tracks
            raise TrackFitError(f"Section {plan.label} would have no pass left: change or delete that section first")
        plans.append(replace(plan, passes=remaining_names))
    passes = tuple(survey_pass for survey_pass in project.survey.passes if survey_pass.name not in removed_names)
    survey = replace(project.survey, passes=passes)
    superseded = tuple(
        replace(entry, later_passes=later_names)
        for entry in project.superseded
        if entry.pass_name not in removed_names
        and (later_names := tuple(name for name in entry.later_passes if name not in removed_names))
    )
    switched_off = project.switched_off - removed_names
    return replace(project, survey=survey, plans=tuple(plans), switched_off=switched_off, superseded=superseded)


def switch_passes(project: Project, names: Iterable[str], *, enabled: bool) -> Project:
    """Enable or disable the passes `names`, preserving their exclusion masks."""
    selected_names = {_get_pass(project, name).name for name in names}
    switched_off = project.switched_off - selected_names if enabled else project.switched_off | selected_names
    return project if switched_off == project.switched_off else replace(project, switched_off=switched_off)


def trim_pass(project: Project, name: str, first_index: int, last_index: int) -> Project:
    """Exclude the fixes of the pass `name` before `first_index` and after `last_index`, both zero-based."""
    fix_count = len(_get_pass(project, name))
    if not 0 <= first_index <= last_index < fix_count:
        raise TrackFitError(
            f"Pass {name} has fixes 0 to {fix_count - 1}, so it cannot be trimmed to {first_index} to {last_index}"
        )
    return exclude_fixes(project, {name: np.r_[:first_index, last_index + 1 : fix_count]})


def exclude_fixes(project: Project, fixes: FixSelection) -> Project:
    """Exclude `fixes` from later fits."""
    return _set_excluded(project, fixes, excluded=True)


def restore_fixes(project: Project, fixes: FixSelection) -> Project:
    """Clear the exclusion of `fixes`."""
    return _set_excluded(project, fixes, excluded=False)


def restore_passes(project: Project, names: Iterable[str]) -> Project:
    """Clear the exclusion of every trimmed or excluded fix of the passes `names`."""
    return restore_fixes(project, dict.fromkeys(names, slice(None)))


def set_antenna(project: Project, names: Iterable[str], antenna: Antenna) -> Project:
    """Set the `antenna` of the passes `names`. Its values must be finite, and its height and bogie spacing unsigned."""
    if not (np.isfinite(astuple(antenna)).all() and min(antenna.height_m, antenna.bogie_spacing_m) >= 0):
        raise TrackFitError(
            f"Invalid antenna height {antenna.height_m:g} m, offset {antenna.offset_m:g} m, along-track offset "
            f"{antenna.along_m:g} m or bogie spacing {antenna.bogie_spacing_m:g} m: all must be finite, and the height "
            "and the spacing must be at least 0 m"
        )
    for name in names:
        if _get_pass(project, name).antenna != antenna:
            project = _update_pass(project, name, antenna=antenna)
    return project


def _set_excluded(project: Project, fixes: FixSelection, *, excluded: bool) -> Project:
    for name, selection in fixes.items():
        mask = _get_pass(project, name).excluded
        if (mask[selection] != excluded).any():
            mask = mask.copy()
            mask[selection] = excluded
            project = _update_pass(project, name, excluded=mask)
    return project


def _get_pass(project: Project, name: str) -> Pass:
    return get_by_name(project.survey.passes, name, "pass")


def _update_pass(project: Project, name: str, **changes: Any) -> Project:
    old_pass = _get_pass(project, name)
    passes = replace_item(project.survey.passes, old_pass, replace(old_pass, **changes))
    return replace(project, survey=replace(project.survey, passes=passes))
