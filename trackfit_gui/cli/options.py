"""Parameter annotations for the arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MapPath = Annotated[Path, typer.Argument(metavar="MAP", help="A map CSV, a .tfmap file or a project.")]
PinsPath = Annotated[Path | None, typer.Option("--pins", metavar="FILE", help="The pins file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object on standard output.")]
Crs = Annotated[
    str | None, typer.Option("--crs", metavar="EPSG:N", help="The coordinate system of logs that do not specify one.")
]
PinsCrs = Annotated[
    str | None, typer.Option("--pins-crs", metavar="EPSG:N", help="The coordinate system of the pins file.")
]
PinsColumns = Annotated[
    str | None,
    typer.Option(
        "--pins-columns", metavar="NAMES", help="The column names of the pins table, such as name,northing,easting."
    ),
]
Columns = Annotated[
    str | None,
    typer.Option("--columns", metavar="NAMES", help="The column names of a log table, in order, such as lon,lat."),
]
SkipUnreadable = Annotated[
    bool, typer.Option("--skip-unreadable", help="Skip each log that cannot be read, with a warning.")
]
ExportCrs = Annotated[
    str | None,
    typer.Option(
        "--export-crs", metavar="EPSG:N", help="The projected coordinate system of exported eastings and northings."
    ),
]
Transformation = Annotated[
    str | None,
    typer.Option(
        "--transformation",
        metavar="EPSG:N|FILE",
        help="A datum transformation from `trackfit transformations`, or an NTv2 or GeoTIFF grid file.",
    ),
]
RequiredAccuracy = Annotated[
    float | None,
    typer.Option("--required-accuracy", metavar="M", help="The accuracy in metres that the map must meet to pass."),
]
AllowIncomplete = Annotated[
    bool, typer.Option("--allow-incomplete", help="Write the map even if some of its sections failed.")
]
DesignCrs = Annotated[
    str | None, typer.Option("--design-crs", metavar="EPSG:N", help="The coordinate system of the design.")
]
AlignmentName = Annotated[
    str | None, typer.Option("--alignment", metavar="NAME", help="Use only this alignment or DXF layer of the design.")
]
RouteNames = Annotated[
    list[str] | None,
    typer.Option("--route", metavar="NAME", help="Use this route instead of the sections. May be repeated."),
]
RoutesPath = Annotated[
    Path | None, typer.Option("--routes", metavar="FILE", help="A table of routes. Without --route, all are used.")
]


def parse_columns(columns: str | None) -> tuple[str, ...] | None:
    """Split the comma-separated value of `--columns` into column names."""
    return None if columns is None else tuple(name.strip() for name in columns.split(","))
