"""Detection of the work that is lost if a project file is replaced by a project that was not opened from it."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from trackfit_gui.model import Pass, Pin
from trackfit_gui.project.file import open_project, track_project_file
from trackfit_gui.project.state import Project

# The other fields of `Project` are empty by default, and otherwise contain manual edits.
_SEPARATELY_CHECKED_FIELDS = {"survey", "pins", "settings", "required_m", "result", "file_checksums"}
_FIELD_LABELS = {
    "switched_off": "disabled passes",
    "held": "vertex edits",
    "network": "an existing network",
    "extent": "a selected extent",
    "job": "job details",
    "plans": "section definitions",
    "selected_system": "a coordinate system",
}


def list_lost_work(project: Project, path: Path) -> list[str]:
    """Return a description of each kind of content that the project file at `path` has and `project` lacks.

    The list is empty for the output of an earlier fit of the same logs. Raise `TrackFitError` if `path` is unreadable.
    """
    track_project_file(project, path)
    return list(_iterate_lost_work(open_project(path), project, path.stat().st_mtime))


def _iterate_lost_work(old_project: Project, new_project: Project, saved_time_s: float) -> Iterator[str]:
    def get_first_fix(survey_pass: Pass) -> tuple[float, ...]:  # identifies a log even if it was moved or extended
        return (*survey_pass.lat[:1], *survey_pass.lon[:1])

    def get_values(pin: Pin) -> tuple[object, ...]:
        return pin.name, pin.lat, pin.lon, pin.kind, pin.height_m, pin.offset_m, pin.km

    def is_superseded(pin: Pin) -> bool:
        return Path(pin.source).is_file() and Path(pin.source).stat().st_mtime >= saved_time_s

    new_first_fixes, new_pin_values = (
        set(map(get_first_fix, new_project.survey.passes)),
        set(map(get_values, new_project.pins)),
    )
    if any(get_first_fix(survey_pass) not in new_first_fixes for survey_pass in old_project.survey.passes):
        yield "other passes"
    if any(get_values(pin) not in new_pin_values and not is_superseded(pin) for pin in old_project.pins):
        yield "other pins"
    if any(survey_pass.excluded.any() for survey_pass in old_project.survey.passes):
        yield "excluded fixes"
    for name in (field.name for field in fields(Project) if field.name not in _SEPARATELY_CHECKED_FIELDS):
        if getattr(old_project, name) and not getattr(new_project, name):
            yield _FIELD_LABELS.get(name, name.replace("_", " "))
