"""The `trackfit locate` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from trackfit_gui.cli import options
from trackfit_gui.cli.output import print_diagnostic, print_json, print_lines, print_warnings, show_progress
from trackfit_gui.cli.routes import load_routes
from trackfit_gui.formats import location_table
from trackfit_gui.formats.crs import use_coordinate_system
from trackfit_gui.formats.logs import read_survey
from trackfit_gui.formats.maps.grid import find_table_grid
from trackfit_gui.formats.setting_out_table import read_setting_out_table
from trackfit_gui.model.locations import DEFAULT_MAX_OFFSET_M
from trackfit_gui.project import load_map
lazy from trackfit_gui.referencing.named_routes import join_routes


def run_locate(
    map_path: options.MapPath,
    input_path: Annotated[Path, typer.Argument(metavar="FILE", help="A log, or a directory of logs.")],
    output_path: Annotated[Path, typer.Option("--output", "-o", metavar="CSV", help="The output table.")],
    follow: Annotated[
        bool,
        typer.Option(
            "--follow/--nearest",
            help="Map-match each pass to a route through the network, or each fix to its nearest track.",
        ),
    ] = True,
    max_offset_m: Annotated[
        float | None,
        typer.Option(
            "--within",
            metavar="M",
            help="The maximum distance in metres from a located fix to its track. "
            f"Default: {DEFAULT_MAX_OFFSET_M:g}, and no limit during dead reckoning or a receiver jump.",
        ),
    ] = None,
    reverse: Annotated[
        bool,
        typer.Option(
            "--reverse",
            help="Compute coordinates from a table FILE with section and chainage_m, or km, and optionally offset_m.",
        ),
    ] = False,
    route_names: Annotated[
        list[str] | None,
        typer.Option("--route", metavar="NAME", help="Report the kilometres of this route. May be repeated."),
    ] = None,
    routes_path: options.RoutesPath = None,
    crs: options.Crs = None,
    columns: options.Columns = None,
    as_json: options.Json = False,
) -> None:
    """Convert fixes to section, chainage, offset and kilometre post, or the reverse."""
    location_table.check_target(output_path, [map_path, input_path])
    with show_progress() as progress:
        track_map = load_map(map_path, progress=progress.create_subtask(0.0, 0.1))
        if route_names or routes_path:
            track_map = load_routes(track_map, map_path, route_names, routes_path)
            join_routes(track_map, track_map.routes)  # raises `TrackFitError` if a route is not on the map
        read_progress, write_progress = progress.create_subtask(0.1, 0.4), progress.create_subtask(0.6, 1.0)
        protected_paths = [input_path, *map(Path, track_map.sources)]
        grid = find_table_grid(track_map)
        if reverse:
            table = read_setting_out_table(track_map, input_path, progress=read_progress)
            location_batches, warnings = [table.locations], list(table.warnings)
            location_table.write_setting_out_table(
                table, output_path, grid=grid, inputs=protected_paths, progress=write_progress
            )
        else:
            with use_coordinate_system(track_map.coordinate_system):
                survey = read_survey(
                    input_path, crs=crs, columns=options.parse_columns(columns), progress=read_progress
                )
            warnings = list(survey.warnings)
            location_batches = list(
                track_map.locate_survey(
                    survey,
                    follow=follow,
                    max_offset_m=max_offset_m,
                    progress=progress.create_subtask(0.4, 0.6),
                )
            )
            location_table.write_fix_locations(
                survey, location_batches, output_path, grid=grid, inputs=protected_paths, progress=write_progress
            )

    counts_by_section = Counter(name for locations in location_batches for name in locations.section.tolist())
    fix_count = counts_by_section.total()
    unmatched_count = counts_by_section.pop("", 0)
    warnings += [
        f"Section {failure.section} is missing from the map: {failure.reason}" for failure in track_map.failures
    ]
    if unmatched_count == fix_count:
        warnings.append(
            f"No fix of {input_path} is within {max_offset_m or DEFAULT_MAX_OFFSET_M:g} m of the map. "
            "Check that both cover the same line."
        )
    if grid:
        print_diagnostic(f"Eastings and northings are in {grid.description}")
    print_warnings(warnings)
    if as_json:
        print_json(
            {
                "output": output_path,
                "fixes": fix_count,
                "off_map": unmatched_count,
                "sections": counts_by_section,
                "warnings": warnings,
            }
        )
    else:
        print_lines(f"Wrote {output_path}: {fix_count - unmatched_count:,} matched, {unmatched_count:,} unmatched")
