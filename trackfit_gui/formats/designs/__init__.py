"""Reading of design alignments. Each format is a module with `recognises` and `read`, and an entry in `READERS`."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from trackfit_gui.formats.ambiguity import ImportOptions
from trackfit_gui.formats.crs import format_crs_name, parse_crs, select_import_transformation
from trackfit_gui.formats.designs import dxf, ifc, landxml
from trackfit_gui.formats.designs.planar import MAX_SAMPLE_COUNT, PlanarDesign
from trackfit_gui.formats.source import MB, PathLike, Source
from trackfit_gui.model import HeightDatum, Line, Progress, TrackFitError
from trackfit_gui.model.design import DesignAlignment

READERS = (landxml, ifc, dxf)
MAX_DESIGN_BYTES = 200 * MB  # the libraries hold the whole document, in about ten times its size


def is_design(source: Source) -> bool:
    return any(reader.recognises(source) for reader in READERS)


def read_design(
    path: PathLike,
    *,
    crs: str | None = None,
    alignment: str | None = None,
    height_datum: HeightDatum | str | None = None,
    progress: Progress | None = None,
) -> tuple[DesignAlignment, ...]:
    """Return the alignments of the LandXML, IFC or DXF file at `path`, or only those named `alignment`.

    `crs` and `height_datum` ("ellipsoid" or "sea level") replace what the file states. The alignments of a DXF file
    have the names of their layers.
    """
    if height_datum and height_datum not in HeightDatum:
        raise TrackFitError(f"height_datum must be 'ellipsoid' or 'sea level', got {height_datum!r}")
    source = Source.from_path(path, progress, options=ImportOptions(crs=crs), is_strict=True)
    source.check_size(MAX_DESIGN_BYTES, "a design")
    return source.run_reader(partial(_read_alignments, name=alignment, height_datum=height_datum))


def _read_alignments(source: Source, name: str | None, height_datum: str | None) -> tuple[DesignAlignment, ...]:
    if not (reader := next((reader for reader in READERS if reader.recognises(source)), None)):
        raise source.make_error("A design must be a LandXML, IFC or DXF file.")
    design: PlanarDesign = reader.read_planar_design(source)
    names = dict.fromkeys(alignment.name for alignment in design.alignments)
    if not names:
        raise source.make_error("The file contains no alignment.")
    if name and name not in names:
        raise source.make_error(f"The file has no alignment named {name}. It has: {', '.join(names)}.")
    if not (crs := source.options.crs or design.crs):
        raise source.make_error("The file does not state its coordinate system. Specify it, such as EPSG:27700.")
    datum = HeightDatum(height_datum) if height_datum else _parse_vertical_datum(design.vertical_datum)
    try:
        return tuple(_convert_alignments(source, design, name, crs, datum))
    except (ValueError, TrackFitError) as error:
        source.progress.check_cancelled()
        raise source.make_error(f"{error}.") from error


def _parse_vertical_datum(name: str) -> HeightDatum:
    """Return the kind of the datum `name`. National height systems, which have many names, refer to sea level."""
    if name.strip().lower() in ("", HeightDatum.UNKNOWN):
        return HeightDatum.UNKNOWN
    return HeightDatum.ELLIPSOID if "ellips" in name.lower() else HeightDatum.SEA_LEVEL


def _convert_alignments(
    source: Source, design: PlanarDesign, name: str | None, crs: str, height_datum: HeightDatum
) -> Iterator[DesignAlignment]:
    parsed_crs = parse_crs(crs)
    if not parsed_crs.is_projected:
        raise ValueError(f"a design needs a projected coordinate system, not {format_crs_name(parsed_crs)}")
    grid_unit_m = parsed_crs.axis_info[0].unit_conversion_factor
    unit_m, remaining_count, transformation = design.unit_m or grid_unit_m, MAX_SAMPLE_COUNT, None
    for alignment in design.alignments:
        if name and alignment.name != name:
            continue
        point, height, curvature = alignment.sample_points(unit_m, remaining_count)
        remaining_count -= len(point)
        point = (design.origin_m + design.rotation * unit_m * point) / grid_unit_m
        transformation = transformation or select_import_transformation(crs, x=point.real, y=point.imag)
        lat, lon = transformation.to_wgs84(x=point.real, y=point.imag, progress=source.progress)
        if len(lat) < 2 or not np.isfinite(lat + lon).all():
            raise ValueError(f"alignment {alignment.name} has no length, or is outside {format_crs_name(parsed_crs)}")
        yield DesignAlignment(
            name=alignment.name,
            line=Line(lat=lat, lon=lon, height_m=design.origin_height_m + unit_m * height),
            curvature_per_m=0.0 - curvature / (unit_m * abs(design.rotation)),
            height_datum=height_datum,
            source=str(source.path.resolve()),
            system=transformation.system,
        )
