"""The free-text fields that identify a survey job in its report."""

from dataclasses import dataclass, fields

from trackfit_gui.model.errors import TrackFitError

MAX_JOB_FIELD_LENGTH = 1000  # a paragraph; the signature block, which repeats names, must fit on one page

JOB_FIELD_LABELS = {
    "title": "Job",
    "number": "Job number",
    "client": "Client",
    "organisation": "Survey organisation",
    "surveyor": "Surveyed by",
    "checker": "Checked by",
    "dates": "Survey dates",
    "equipment": "Equipment",
    "notes": "Notes",
}


@dataclass(frozen=True, kw_only=True)
class JobDetails:
    """Text that the report prints. It does not affect the fit. An instance is false if all fields are empty."""

    title: str = ""
    number: str = ""
    client: str = ""
    organisation: str = ""
    surveyor: str = ""
    checker: str = ""
    dates: str = ""  # for logs without dates; the report also lists the dates in the logs
    equipment: str = ""  # the receiver and antenna models, and the vehicle
    notes: str = ""

    def __post_init__(self) -> None:
        for field in fields(self):
            if not isinstance(text := getattr(self, field.name), str):
                raise TrackFitError(f"The job field {field.name} must be text, got {text!r}")
            if len(text) > MAX_JOB_FIELD_LENGTH:
                raise TrackFitError(
                    f"The job field {field.name} has {len(text):,} characters. The limit is {MAX_JOB_FIELD_LENGTH:,}."
                )

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def replace_fields(self, changes: dict[str, str]) -> JobDetails:
        """Return a copy with `changes`. Raise `TrackFitError` if a key is not a field name."""
        if unknown_names := changes.keys() - JOB_FIELD_LABELS.keys():
            raise TrackFitError(
                f"Unknown job field {min(unknown_names)!r}: expected one of {', '.join(JOB_FIELD_LABELS)}"
            )
        return JobDetails(**vars(self) | changes)
