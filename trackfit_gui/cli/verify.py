"""The `trackfit verify` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from trackfit_gui.cli import options
from trackfit_gui.cli.output import format_table, print_json, print_lines, print_warnings, show_progress
from trackfit_gui.formats.crs import use_coordinate_system
from trackfit_gui.project import load_map
from trackfit_gui.verification.result import UnmappedTrack, Verification, format_date
lazy from trackfit_gui.formats.logs import read_survey
lazy from trackfit_gui.verification.verifier import verify


def run_verify(
    map_path: options.MapPath,
    log_paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="New logs, or directories of logs.")],
    crs: options.Crs = None,
    columns: options.Columns = None,
    skip_unreadable: options.SkipUnreadable = False,
    as_json: options.Json = False,
) -> None:
    """Test new logs against a map, without changing it: moved track, unmapped track, and confirmed sections."""
    with show_progress() as progress:
        track_map = load_map(map_path, progress=progress.create_subtask(0.0, 0.1))
        with use_coordinate_system(track_map.coordinate_system):
            survey = read_survey(
                log_paths,
                crs=crs,
                columns=options.parse_columns(columns),
                skip_unreadable=skip_unreadable,
                ignore=[map_path],
                progress=progress.create_subtask(0.1, 0.3),
            )
        verification = verify(track_map, survey, progress=progress.create_subtask(0.3, 1.0))

    print_warnings(verification.warnings)
    if as_json:
        print_json(to_json_object(verification))
    else:
        print_lines(*format_verification(verification))


def to_json_object(verification: Verification) -> dict[str, Any]:
    """Return `verification` for `print_json`, with the coordinates and length of each unmapped line."""

    def convert_track(track: UnmappedTrack) -> dict[str, Any]:
        return vars(track) | {"length_m": track.line.length_m, "line": {"lat": track.line.lat, "lon": track.line.lon}}

    return vars(verification) | {"unmapped": [convert_track(track) for track in verification.unmapped]}


def format_verification(verification: Verification) -> Iterator[str]:
    """Yield the summary of `verification`, and a table for each kind of finding that it has."""
    yield verification.summary
    yield "Fixes: " + ", ".join(f"{count:,} {label}" for label, count in verification.fix_counts.items())
    yield from _format_findings(
        "Changes",
        ["change", "section", "from (m)", "to (m)", "offset (m)", "sigma (m)", "passes", "first seen"],
        [
            [
                *(change.change, change.section, f"{change.start_m:,.0f}", f"{change.end_m:,.0f}"),
                *(f"{change.offset_m:+.2f}", f"{change.sigma_m:.2f}", f"{change.pass_count:,}"),
                format_date(change.first_seen),
            ]
            for change in verification.changes
        ],
    )
    yield from _format_findings(
        "Driven track that the map lacks",
        ["position", "length (m)", "passes", "first seen"],
        [
            [track.description, f"{track.line.length_m:,.0f}", f"{track.pass_count:,}", format_date(track.first_seen)]
            for track in verification.unmapped
        ],
    )
    yield from _format_findings(
        "Single-pass offsets: receiver errors, or changes that require a second pass",
        ["pass", "section", "chainage (m)", "offset (m)"],
        [
            [deviation.pass_name, deviation.section, f"{deviation.chainage_m:,.0f}", f"{deviation.offset_m:+.2f}"]
            for deviation in verification.deviations
        ],
    )
    yield from _format_findings(
        "Sections",
        ["section", "status", "passes", "length (m)", "covered (m)", "detectable (m)", "mean offset (m)"],
        [
            [
                *(check.section, check.status, f"{check.pass_count:,}"),
                *(f"{check.length_m:,.0f}", f"{check.covered_m:,.0f}"),
                "" if check.detectable_m is None else f"{check.detectable_m:.2f}",
                "" if check.mean_offset_m is None else f"{check.mean_offset_m:+.2f}",
            ]
            for check in verification.sections
        ],
    )


def _format_findings(title: str, header: list[str], rows: list[list[str]]) -> list[str]:
    return ["", f"{title}:", *format_table(header, rows)] if rows else []
