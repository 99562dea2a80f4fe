"""The `trackfit fit` command."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from trackfit_gui.cli import options, report_options
from trackfit_gui.cli.output import print_diagnostic, print_json, print_lines, print_warnings, show_progress
from trackfit_gui.cli.output_files import OutputFiles
from trackfit_gui.cli.summary import build_summary, format_summary
from trackfit_gui.formats.maps.verdict import compute_verdict
from trackfit_gui.model import Antenna, HeightDatum, Method, Progress, SectionPlan, Settings, TrackFitError
from trackfit_gui.model.topology import Extent
from trackfit_gui.project import Project, adopt, edits, fit_project, is_project, open_project
from trackfit_gui.project.compile_process import compile_in_parallel
from trackfit_gui.project.fit_runner import fit_from_design
lazy from trackfit_gui.formats.cant import read_cant
lazy from trackfit_gui.formats.constraints import read_constraints
lazy from trackfit_gui.formats.crs import use_coordinate_system
lazy from trackfit_gui.formats.designs import read_design
lazy from trackfit_gui.formats.logs import read_survey
lazy from trackfit_gui.formats.pins import read_pins
lazy from trackfit_gui.project.map_source import read_network
lazy from trackfit_gui.project.reference import load_reference_for_map

ANTENNA_SYNTAX = "[PASS=]HEIGHT[:OFFSET[:ALONG[:BOGIES]]]"


def _make_setting_option(flag: str, description: str, default: float | str, metavar: str = "M") -> Any:
    """Return an option whose help shows `default`. Its actual default is None, to preserve a project's setting."""
    return typer.Option(flag, metavar=metavar, help=f"{description}. Default: {default}.")


def run_fit(
    input_paths: Annotated[list[Path], typer.Argument(metavar="FILE", help="Logs, directories of logs, or a project.")],
    pins_path: options.PinsPath = None,
    output_paths: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", metavar="FILE", help="A map or project to write, by suffix. May be repeated."),
    ] = None,
    network_path: Annotated[
        Path | None,
        typer.Option(
            "--network",
            metavar="FILE",
            help="An existing network to refine: netelement GeoJSON, GIS lines, OpenStreetMap data or a TrackFit map.",
        ),
    ] = None,
    extent: Annotated[
        Extent | None,
        typer.Option(
            case_sensitive=False,
            help="Map the track that joins the pins, or all driven track. Default: pins if there are any, else all.",
        ),
    ] = None,
    method: Annotated[
        Method | None, typer.Option(case_sensitive=False, help=f"The fitting method. Default: {Settings.method}.")
    ] = None,
    tolerance_m: Annotated[
        float | None,
        _make_setting_option(
            "--tolerance", "The maximum horizontal deviation from the fitted line", Settings.tolerance_m
        ),
    ] = None,
    height_tolerance_m: Annotated[
        float | None,
        _make_setting_option(
            "--height-tolerance", "The maximum vertical deviation from the fitted line", Settings.height_tolerance_m
        ),
    ] = None,
    setting_error_m: Annotated[
        float | None,
        _make_setting_option(
            "--setting-error", "The AD at which ALLopt, MPMopt and DCopt stop", "estimated from the noise"
        ),
    ] = None,
    loop_a_factor: Annotated[
        float | None,
        _make_setting_option("--loop-a-factor", "MPMopt's loop A factor, from 2 to 4", Settings.loop_a_factor, "X"),
    ] = None,
    radius_factor: Annotated[
        float | None,
        _make_setting_option("--radius-factor", "DCopt's radius factor, from 3 to 7", Settings.radius_factor, "X"),
    ] = None,
    as_published: Annotated[
        bool | None,
        typer.Option("--as-published/--improved", help="Run ALLopt, MPMopt and DCopt exactly as published."),
    ] = None,
    raw: Annotated[
        bool | None, typer.Option("--raw/--cleaned", help="Fit the fixes as recorded, without cleaning or correction.")
    ] = None,
    section_specs: Annotated[
        list[str] | None,
        typer.Option(
            "--section", metavar="START,END[,NAME[,PASS...]]", help="Fit only the given sections. May be repeated."
        ),
    ] = None,
    antenna_specs: Annotated[
        list[str] | None,
        typer.Option(
            "--antenna",
            metavar=ANTENNA_SYNTAX,
            help="The antenna's height above the rails, offset to the right and distance from the midpoint between the "
            "bogies, and the bogie spacing, in metres, for all passes or those that match PASS. May be repeated.",
        ),
    ] = None,
    cant_path: Annotated[Path | None, typer.Option("--cant", metavar="FILE", help="The cant table.")] = None,
    constraints_path: Annotated[
        Path | None,
        typer.Option("--constraints", metavar="FILE", help="A table of locked radii and other element constraints."),
    ] = None,
    design_path: Annotated[
        Path | None,
        typer.Option(
            "--design", metavar="FILE", help="A LandXML, IFC or DXF design, whose elements initialize the fit."
        ),
    ] = None,
    design_crs: options.DesignCrs = None,
    alignment_name: options.AlignmentName = None,
    crs: options.Crs = None,
    columns: options.Columns = None,
    pins_crs: options.PinsCrs = None,
    pins_columns: options.PinsColumns = None,
    skip_unreadable: options.SkipUnreadable = False,
    export_crs: options.ExportCrs = None,
    project_crs: Annotated[
        str | None,
        typer.Option(
            metavar="EPSG:N",
            help="The coordinate system of the project and of all its exports. Default: that of the pins.",
        ),
    ] = None,
    transformation: options.Transformation = None,
    heights: Annotated[
        Literal["ellipsoid", "sea-level"] | None, typer.Option(help="Convert all heights to this datum.")
    ] = None,
    geoid_path: Annotated[
        Path | None,
        typer.Option(
            "--geoid", metavar="FILE", help="A GTX or GeoTIFF geoid grid. --heights then defaults to sea-level."
        ),
    ] = None,
    required_m: options.RequiredAccuracy = None,
    job_specs: report_options.JobSpecs = None,
    reference_path: report_options.ReferencePath = None,
    plan_scale: report_options.PlanScale = None,
    allow_incomplete: options.AllowIncomplete = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing project even if it has other inputs or edits.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Fit a track map to logs and any pins, or to a project. Omitted options default to the project's settings."""
    setting_options = {
        "method": method,
        "tolerance_m": tolerance_m,
        "height_tolerance_m": height_tolerance_m,
        "setting_error_m": setting_error_m,
        "loop_a_factor": loop_a_factor,
        "radius_factor": radius_factor,
        "as_published": as_published,
        "raw": raw,
    }
    setting_changes = {name: value for name, value in setting_options.items() if value is not None}
    if not design_path and (design_crs or alignment_name):
        raise TrackFitError("--design-crs and --alignment require --design")
    table_paths = [
        path for path in (pins_path, cant_path, constraints_path, design_path, network_path, reference_path) if path
    ]
    outputs = OutputFiles(
        paths=output_paths or [],
        input_paths=[*input_paths, *table_paths],
        crs=export_crs,
        required_m=required_m,
        plan_scale=plan_scale,
        has_reference=bool(reference_path),
        overwrite=overwrite,
    )
    job_changes = report_options.parse_job_specs(job_specs)
    plans = [_parse_section_spec(spec) for spec in section_specs or []]
    antennas = [_parse_antenna_spec(spec) for spec in antenna_specs or []]

    with show_progress() as progress, compile_in_parallel():
        project = _open_or_create_project(input_paths, progress.create_subtask(0.0, 0.1))
        project = edits.change_settings(project, **setting_changes)
        project = edits.set_required(project, project.required_m if required_m is None else required_m)
        project = edits.set_job_details(project, **job_changes)
        # A datum with no usable default transformation requires the grid file while the pins are read.
        is_transformation_for_pins = (project_crs or export_crs or pins_crs) == pins_crs
        project = _load_pins(
            project, pins_path, pins_crs, pins_columns, transformation if is_transformation_for_pins else None
        )
        if network_path:
            network = read_network(network_path, crs=crs, progress=progress.create_subtask(0.1, 0.1))
            project = edits.set_network(project, network)
        project = edits.set_extent(project, extent or project.extent)
        if cant_path:
            project = edits.set_cant(project, read_cant(cant_path))
        if log_paths := [path for path in input_paths if not is_project(path)]:
            survey = read_survey(
                log_paths,
                crs=crs,
                columns=options.parse_columns(columns),
                skip_unreadable=skip_unreadable,
                ignore=[*table_paths, *outputs.paths],
                progress=progress.create_subtask(0.1, 0.4),
            )
            project = edits.add_passes(project, survey)
        project = _select_coordinate_system(project, project_crs, export_crs, transformation)
        project = edits.set_height_datum(project, heights and HeightDatum(heights.replace("-", " ")), geoid_path)
        with use_coordinate_system(system := project.coordinate_system):
            if constraints_path:
                constraints = read_constraints(constraints_path, crs=pins_crs or (system.crs if system else None))
                project = edits.set_constraints(project, constraints)
            design = read_design(design_path, crs=design_crs, alignment=alignment_name) if design_path else ()
        project = edits.set_plans(project, plans or project.plans)
        for pattern, antenna in antennas:
            project = edits.set_antenna(project, _match_pass_names(project, pattern), antenna)
        outputs.reject_overwrite(project)
        reference = load_reference_for_map(reference_path, project.coordinate_system, progress.create_subtask(0.4, 0.4))

        fit_progress = progress.create_subtask(0.4, 0.95)
        if design_path:
            project = fit_from_design(edits.add_design(project, design_path.stem, design), progress=fit_progress)
        else:
            project = adopt(project, fit_project(project, progress=fit_progress))
        grids = outputs.write_files(
            project, reference=reference, allow_incomplete=allow_incomplete, progress=progress.create_subtask(0.95, 1.0)
        )

    verdict = compute_verdict(project.current_map(), project.required_m)
    summary = build_summary(project, verdict, outputs.paths, grids)
    for description in summary["transformations"]:
        print_diagnostic(f"Coordinates: {description}")
    for grid in grids:
        print_diagnostic(f"Eastings and northings are in {grid}")
    print_warnings(summary["warnings"])
    print_warnings(f"Section {failure.section} is missing: {failure.reason}" for failure in summary["failures"])
    if as_json:
        print_json(summary)
    else:
        print_lines(*format_summary(summary, verdict))


def _open_or_create_project(input_paths: Sequence[Path], progress: Progress) -> Project:
    project_paths = [path for path in input_paths if is_project(path)]
    if len(project_paths) > 1:
        raise TrackFitError(f"{project_paths[0]} and {project_paths[1]} are both projects: fit one at a time")
    return open_project(project_paths[0], progress=progress) if project_paths else Project()


def _load_pins(
    project: Project, pins_path: Path | None, pins_crs: str | None, columns: str | None, transformation: str | None
) -> Project:
    """Return `project` with the pins in `pins_path`, or unchanged if `pins_path` is None."""
    if pins_path:
        pins = read_pins(pins_path, crs=pins_crs, columns=options.parse_columns(columns), transformation=transformation)
        is_new_project = not (project.pins or project.result)
        return replace(project, pins=pins) if is_new_project else edits.add_pins(project, pins, update=True)
    return project


def _select_coordinate_system(
    project: Project, project_crs: str | None, export_crs: str | None, transformation: str | None
) -> Project:
    """Apply `project_crs` and `transformation`. Without a project system, `transformation` is that of `export_crs`."""
    if not (project_crs or transformation):
        return project
    crs = project_crs or (project.selected_system.crs if project.selected_system else None)
    if not crs and not (project.input_system and project.input_system.transformation):
        crs = export_crs
    return edits.set_coordinate_system(project, crs, transformation)


def _parse_section_spec(spec: str) -> SectionPlan:
    """Parse `spec`, a CSV row of the form `START,END[,NAME[,PASS...]]`."""
    cells = [cell.strip() for cell in next(csv.reader([spec.replace("\n", " ")], skipinitialspace=True), [])]
    if len(cells) < 2:
        raise TrackFitError(f"--section {spec}: expected two pins separated by a comma, such as --section S1,S2")
    return SectionPlan(start_pin=cells[0], end_pin=cells[1], name="".join(cells[2:3]), passes=tuple(cells[3:]))


def _parse_antenna_spec(spec: str) -> tuple[str, Antenna]:
    """Parse `spec`, of the form `ANTENNA_SYNTAX`, into a pass name pattern and an antenna."""
    pattern, _, values_text = spec.rpartition("=")
    # The separator is a colon, so that a decimal comma is rejected instead of being parsed as an offset.
    height_text, *optional_texts = values_text.split(":")
    try:
        values = [float(height_text), *(float(text or 0) for text in optional_texts)]
        height_m, offset_m, along_m, spacing_m = values + [0.0] * (4 - len(values))
    except ValueError:
        raise TrackFitError(
            f"--antenna {spec}: expected {ANTENNA_SYNTAX} in metres, such as 4.1 or run1=4.1:-0.6:11:19"
        ) from None
    return pattern or "*", Antenna(height_m=height_m, offset_m=offset_m, along_m=along_m, bogie_spacing_m=spacing_m)


def _match_pass_names(project: Project, pattern: str) -> list[str]:
    """Return `[pattern]` if a pass has that exact name, and otherwise the pass names that match it as a glob."""
    names = [survey_pass.name for survey_pass in project.survey.passes]
    if matching_names := [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]:
        return matching_names
    raise TrackFitError(f"--antenna: no pass is named {pattern}. The passes are {', '.join(names)}")
