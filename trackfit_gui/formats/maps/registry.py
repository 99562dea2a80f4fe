"""The table of map file formats. To add a format, add a module and an entry in `FORMATS`.

A format module defines `write(track_map, path, options)`, and optionally `read_file(path, progress)` and
`prepare_overwrite(path)`. The latter handles the sidecar files that other programs create next to `path`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from trackfit_gui.formats.ifc_library import require_ifcopenshell
lazy from trackfit_gui.formats.maps import (
    dxf,
    geojson,
    geopackage,
    gpx,
    ifc,
    kml,
    landxml,
    map_csv,
    network,
    shapefile,
    tfmap,
    tfmap_v1,
)
lazy from trackfit_gui.formats.maps.report import html, pdf


@dataclass(frozen=True)
class Format:
    """A map file format and its capabilities."""

    suffix: str
    label: str
    load_module: Callable[[], ModuleType]  # a function, so that building `FORMATS` does not resolve the lazy imports
    is_readable: bool = False
    requires_fit: bool = False  # contains fit results, which a map file does not store
    supports_crs: bool = False
    requires_grid: bool = False  # without a CRS, uses a local projection that is defined in the file
    has_verdict: bool = False  # contains a verdict against a required accuracy
    has_plan_sheets: bool = False


def _load_ifc_writer() -> ModuleType:
    require_ifcopenshell()
    return ifc


FORMATS = (
    Format(".csv", "Map CSV", lambda: map_csv, is_readable=True, supports_crs=True),
    Format(".tfmap", "Onboard map", lambda: tfmap, is_readable=True),
    Format(".v1.tfmap", "Onboard map, version 1", lambda: tfmap_v1, is_readable=True),
    Format(".geojson", "GeoJSON", lambda: geojson, is_readable=True),
    Format(".network.geojson", "Network GeoJSON", lambda: network, is_readable=True),
    Format(".gpkg", "GeoPackage", lambda: geopackage, supports_crs=True),
    Format(".shp", "Shapefile", lambda: shapefile, supports_crs=True),
    Format(".kml", "KML", lambda: kml),
    Format(".gpx", "GPX", lambda: gpx),
    Format(".xml", "LandXML", lambda: landxml, requires_fit=True, supports_crs=True, requires_grid=True),
    Format(".ifc", "IFC 4.3", _load_ifc_writer, requires_fit=True, supports_crs=True, requires_grid=True),
    Format(".dxf", "DXF", lambda: dxf, supports_crs=True, requires_grid=True),
    Format(".html", "Report", lambda: html, requires_fit=True, supports_crs=True, has_verdict=True),
    Format(
        ".pdf", "PDF report", lambda: pdf, requires_fit=True, supports_crs=True, has_verdict=True, has_plan_sheets=True
    ),
)
SUFFIX_ALIASES = {".landxml": ".xml", ".htm": ".html"}


def find_format(path: str | Path) -> Format | None:
    """Return the format with the longest suffix that matches `path`, ignoring case, or None if there is no match."""
    stem, suffix = Path(path).stem.lower(), Path(path).suffix.lower()
    # The leading dot makes the file name network.geojson match the suffix .network.geojson.
    name = f".{stem}{SUFFIX_ALIASES.get(suffix, suffix)}" if suffix else ""
    matches = (file_format for file_format in FORMATS if name.endswith(file_format.suffix))
    return max(matches, key=lambda file_format: len(file_format.suffix), default=None)


def list_suffixes(predicate: Callable[[Format], bool] = lambda _: True) -> str:
    """Return the suffixes of the formats that satisfy `predicate`, in the form ".a, .b or .c"."""
    *suffixes, last_suffix = (file_format.suffix for file_format in filter(predicate, FORMATS))
    return f"{', '.join(suffixes)} or {last_suffix}" if suffixes else last_suffix
