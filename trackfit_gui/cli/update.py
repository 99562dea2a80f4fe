"""The `trackfit update` command."""

from pathlib import Path
from typing import Annotated

import typer

from trackfit_gui.cli import options
from trackfit_gui.cli.compare import format_comparison
from trackfit_gui.cli.output import print_json, print_lines, print_warnings, show_progress
from trackfit_gui.model import TrackFitError, WarningKind
from trackfit_gui.project import is_project, open_project, save_project
from trackfit_gui.project.update import update_project
lazy from trackfit_gui.formats.logs import read_survey


def run_update(
    project_path: Annotated[Path, typer.Argument(metavar="PROJECT", help="The fitted project, which is replaced.")],
    log_paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="New logs, or directories of logs.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report the update without saving it.")] = False,
    crs: options.Crs = None,
    columns: options.Columns = None,
    skip_unreadable: options.SkipUnreadable = False,
    as_json: options.Json = False,
) -> None:
    """Add new logs to a project, and refit the affected sections. Older fixes on moved track are superseded."""
    if not is_project(project_path):
        raise TrackFitError(f"{project_path} is not a project. An update requires the passes of the earlier fit.")
    with show_progress() as progress:
        project = open_project(project_path, progress=progress.create_subtask(0.0, 0.05))
        survey = read_survey(
            log_paths,
            crs=crs,
            columns=options.parse_columns(columns),
            skip_unreadable=skip_unreadable,
            ignore=[project_path],
            progress=progress.create_subtask(0.05, 0.2),
        )
        update = update_project(project, survey, progress=progress.create_subtask(0.2, 0.95))
        track_map = update.project.current_map()
        if new_failures := [failure for failure in track_map.failures if failure.section in update.removed_sections]:
            reasons = "; ".join(f"{failure.section} ({failure.reason})" for failure in new_failures)
            raise TrackFitError(f"{project_path} was not updated, because these sections would fail: {reasons}")
        if not dry_run:
            save_project(update.project, project_path, progress=progress.create_subtask(0.95, 1.0))

    new_warnings = update.project.survey.warnings[len(project.survey.warnings) :]
    warnings = [
        *new_warnings,
        *(warning for warning in track_map.warnings if warning.kind is not WarningKind.TRACK_CHANGE),
    ]
    print_warnings(warnings)
    if as_json:
        results = {name: value for name, value in vars(update).items() if name != "project"}
        print_json(results | {"saved": not dry_run, "warnings": warnings})
        return
    print_lines(
        f"{'Not saved' if dry_run else 'Saved'}: {project_path}. Passes added: {len(update.added_passes):,}.",
        f"Sections refitted: {len(update.refitted_sections):,} of {len(track_map.sections):,}.",
        *update.messages,
        *(interval.message for interval in update.retired),
        *format_comparison(update.comparison, "new map", "previous map"),
    )
