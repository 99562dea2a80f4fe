"""The options of the report, which `trackfit fit` and `trackfit export` share."""

from pathlib import Path
from typing import Annotated

import typer

from trackfit_gui.model import TrackFitError
from trackfit_gui.model.job_details import JOB_FIELD_LABELS, JobDetails

JobSpecs = Annotated[
    list[str] | None,
    typer.Option(
        "--job", metavar="FIELD=TEXT", help=f"A field of the report: {', '.join(JOB_FIELD_LABELS)}. May be repeated."
    ),
]
ReferencePath = Annotated[
    Path | None,
    typer.Option(
        "--reference", metavar="FILE", help="An older map or a reference line for the report to compare with."
    ),
]
PlanScale = Annotated[
    int | None,
    typer.Option(
        "--plan-scale", metavar="N", help="The scale 1:N of the PDF report's plan sheets. Default: by the map's size."
    ),
]


def parse_job_specs(specs: list[str] | None) -> dict[str, str]:
    """Return the text of each field in `specs`, which have the form `FIELD=TEXT`. Raise `TrackFitError` if invalid."""
    changes = {}
    for spec in specs or []:
        name, separator, text = spec.partition("=")
        if not separator:
            raise TrackFitError(f'--job {spec}: expected FIELD=TEXT, such as --job client="Northern Railway"')
        changes[name.strip().lower()] = text.strip()
    JobDetails().replace_fields(changes)
    return changes
