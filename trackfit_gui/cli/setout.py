"""The `trackfit setout` command."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from trackfit_gui.cli import options
from trackfit_gui.cli.output import print_diagnostic, print_json, print_lines, print_warnings, show_progress
from trackfit_gui.cli.routes import select_routes
from trackfit_gui.formats.crs import use_coordinate_system
from trackfit_gui.formats.designs import read_design
from trackfit_gui.formats.maps.setting_out import DEFAULT_CHORD_M, DEFAULT_INTERVAL_M, compute_setting_out
from trackfit_gui.model import HeightDatum, TrackFitError
from trackfit_gui.project import is_project, load_map, open_project


def run_setout(
    map_path: options.MapPath,
    output_path: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The output CSV file.")],
    interval_m: Annotated[
        float, typer.Option("--interval", metavar="M", help="The station interval in metres.")
    ] = DEFAULT_INTERVAL_M,
    chord_m: Annotated[
        float, typer.Option("--chord", metavar="M", help="The chord length of the versines in metres.")
    ] = DEFAULT_CHORD_M,
    crs: Annotated[
        str | None, typer.Option("--crs", "--export-crs", metavar="EPSG:N", help="The coordinate system of the table.")
    ] = None,
    design_path: Annotated[
        Path | None,
        typer.Option("--design", metavar="FILE", help="A LandXML, IFC or DXF design. Default: the project's."),
    ] = None,
    design_crs: options.DesignCrs = None,
    design_heights: Annotated[
        Literal["ellipsoid", "sea-level"] | None,
        typer.Option("--design-heights", help="The height datum of the design."),
    ] = None,
    alignment_name: options.AlignmentName = None,
    route_names: options.RouteNames = None,
    routes_path: options.RoutesPath = None,
    allow_incomplete: options.AllowIncomplete = False,
    as_json: options.Json = False,
) -> None:
    """Write the position, bearing, radius and versine at regular stations, and the slew and lift to a design."""
    if not design_path and (design_crs or design_heights or alignment_name):
        raise TrackFitError("--design-crs, --design-heights and --alignment require --design")
    with show_progress() as progress:
        track_map = select_routes(load_map(map_path), map_path, route_names, routes_path)
        if design_path:
            with use_coordinate_system(track_map.coordinate_system):
                datum = design_heights and HeightDatum(design_heights.replace("-", " "))
                design = read_design(design_path, crs=design_crs, alignment=alignment_name, height_datum=datum)
        else:
            design = open_project(map_path).design if is_project(map_path) else ()
        table = compute_setting_out(
            track_map,
            design=design,
            interval_m=interval_m,
            chord_m=chord_m,
            crs=crs,
            allow_incomplete=allow_incomplete,
            progress=progress,
        )
        table.write_csv(output_path)
    maxima_m = {name: np.fmax.reduce(np.abs(table.columns.get(f"{name}_m", [np.nan]))) for name in ("slew", "lift")}
    print_diagnostic(f"Eastings and northings are in {table.grid}")
    print_warnings(table.warnings)
    if as_json:
        maxima = {f"largest_{name}_m": value_m for name, value_m in maxima_m.items()}
        print_json(
            {"output": output_path, "rows": len(table), "grid": table.grid, **maxima, "warnings": table.warnings}
        )
    else:
        maximum_texts = (
            f", largest {name} {value_m:.3f} m" for name, value_m in maxima_m.items() if not np.isnan(value_m)
        )
        print_lines(f"Wrote {output_path}: {len(table):,} rows{''.join(maximum_texts)}")
