"""The `trackfit export` command."""

from pathlib import Path
from typing import Annotated

import typer

from trackfit_gui.cli import options, report_options
from trackfit_gui.cli.output import print_diagnostic, print_json, print_lines, print_warnings, show_progress
from trackfit_gui.cli.routes import select_routes
from trackfit_gui.formats import maps
from trackfit_gui.formats.maps.verdict import compute_verdict
from trackfit_gui.model import TrackFitError
from trackfit_gui.project import is_project, load_map, open_project
lazy from trackfit_gui.project.reference import load_reference_for_map

_SUFFIXES_TEXT = ", ".join(map_format.suffix for map_format in maps.FORMATS)


def run_export(
    map_path: options.MapPath,
    output_path: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help=f"The output file: {_SUFFIXES_TEXT}.")
    ],
    crs: Annotated[
        str | None,
        typer.Option(
            "--crs", "--export-crs", metavar="EPSG:N", help="The projected coordinate system of eastings and northings."
        ),
    ] = None,
    transformation: options.Transformation = None,
    tolerance_m: Annotated[
        float | None,
        typer.Option("--tolerance", metavar="M", help="The maximum horizontal deviation from the fitted line."),
    ] = None,
    height_tolerance_m: Annotated[
        float | None,
        typer.Option("--height-tolerance", metavar="M", help="The maximum vertical deviation from the fitted line."),
    ] = None,
    route_names: options.RouteNames = None,
    routes_path: options.RoutesPath = None,
    required_m: options.RequiredAccuracy = None,
    job_specs: report_options.JobSpecs = None,
    reference_path: report_options.ReferencePath = None,
    plan_scale: report_options.PlanScale = None,
    allow_incomplete: options.AllowIncomplete = False,
    as_json: options.Json = False,
) -> None:
    """Write a map or a project in another format. The suffix of the output file selects the format."""
    map_format = maps.check_target(
        output_path,
        crs=crs,
        required_m=required_m,
        plan_scale=plan_scale,
        has_reference=bool(reference_path),
        inputs=[map_path],
    )
    if (job_changes := report_options.parse_job_specs(job_specs)) and not map_format.has_verdict:
        raise TrackFitError(f"{output_path} contains no job details. --job applies only to the report.")
    with show_progress() as progress:
        track_map = load_map(
            map_path,
            tolerance_m=tolerance_m,
            height_tolerance_m=height_tolerance_m,
            progress=progress.create_subtask(0.0, 0.6),
        )
        track_map = select_routes(track_map, map_path, route_names, routes_path)
        if required_m is None and map_format.has_verdict and is_project(map_path):
            required_m = open_project(map_path).required_m
        grid = maps.write_map(
            track_map,
            output_path,
            crs=crs,
            transformation=transformation,
            required_m=required_m,
            job=track_map.job.replace_fields(job_changes),
            reference=load_reference_for_map(
                reference_path, track_map.coordinate_system, progress.create_subtask(0.6, 0.6)
            ),
            plan_scale=plan_scale,
            allow_incomplete=allow_incomplete,
            progress=progress.create_subtask(0.6, 1.0),
        )

    warnings: list[str] = list(track_map.warnings)
    warnings += [f"Section {failure.section} is missing: {failure.reason}" for failure in track_map.failures]
    verdict = compute_verdict(track_map, required_m) if required_m else None
    section_count, vertex_count = len(track_map.sections), track_map.vertex_count
    if grid:
        print_diagnostic(f"Eastings and northings are in {grid}")
    print_warnings(warnings)
    if as_json:
        print_json(
            {
                "output": output_path,
                "format": map_format.label,
                "sections": section_count,
                "vertices": vertex_count,
                "bytes": output_path.stat().st_size,
                "grid": grid,
                "verdict": verdict and verdict.outcome,
                "verdict_reasons": verdict.reasons if verdict else [],
                "warnings": warnings,
            }
        )
    else:
        sections_text = f"{section_count:,} section{'s' * (section_count != 1)}"
        print_lines(f"Wrote {output_path} ({map_format.label}): {sections_text}, {vertex_count:,} vertices")
        if verdict:
            print_lines(*verdict.format_lines())
