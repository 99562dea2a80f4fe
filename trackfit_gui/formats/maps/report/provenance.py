"""The blocks that state how the map was made: coordinate system, settings, program and files."""

from collections.abc import Iterator

import numpy as np

from trackfit_gui.formats.crs import Transformation, format_crs_name
from trackfit_gui.formats.maps.report.document import Block, Heading, Properties
from trackfit_gui.model import HeightDatum, Method, Settings
from trackfit_gui.model.coordinate_system import describe_frame
from trackfit_gui.track_map import TrackMap

DATUM_DESCRIPTIONS = {
    HeightDatum.UNKNOWN: "above an unspecified datum",
    HeightDatum.ELLIPSOID: "above the ellipsoid",
    HeightDatum.SEA_LEVEL: "above sea level",
}


def generate_coordinate_summary(track_map: TrackMap, grid: Transformation | None) -> Iterator[Block]:
    """Yield the coordinate system `grid` of the report's tables, and the transformations of the inputs."""
    has_heights = any(np.isfinite(section.vertices.height_m).any() for section in track_map.sections)
    yield Heading("Coordinate system")
    yield Properties.from_optional_values(
        {
            "Coordinates": format_crs_name(grid.crs) if grid else "latitude and longitude",
            "Transformation": grid.description if grid else "",
            "Reference frame": describe_frame(track_map.input_system),
            "Inputs converted from": "; ".join(track_map.provenance.transformations),
            "Heights": DATUM_DESCRIPTIONS[track_map.height_datum] if has_heights else "none",
            "Distances": "Lengths and chainages are on the ellipsoid. Offsets are positive to the right.",
        }
    )


def generate_settings_summary(track_map: TrackMap) -> Iterator[Block]:
    """Yield the settings that apply to the map's method, the cant and the constraints, in words."""
    if not (settings := track_map.provenance.settings):
        return
    height_text = f" and {settings.height_tolerance_m:g} m in height" * bool(np.isfinite(settings.height_tolerance_m))
    cant_count = len({row.section for row in track_map.cant})
    constraints = [result.constraint.label for result in track_map.constraint_results if not result.conflict]
    yield Heading("Settings")
    yield Properties.from_optional_values(
        {
            "Method": _describe_method(settings),
            "Fixes": "Used as recorded, without cleaning or correction. No pin is tested."
            if settings.raw
            else "Cleaned of halts, duplicates and outliers, and corrected for the errors of the receivers.",
            "Tolerance": f"The delivered polyline is within {settings.tolerance_m:g} m of the fitted line in plan"
            f"{height_text}.",
            "Cant": f"From a table, on {cant_count:,} of the sections." if cant_count else "No table was given.",
            "Constraints": "; ".join(constraints),
        }
    )


def _describe_method(settings: Settings) -> str:
    if settings.method is Method.CS:
        return "CS reconstruction: a tangent-continuous chain of straights, clothoids and circular arcs."
    factors = {
        Method.MPMOPT: f", with a loop A factor of {settings.loop_a_factor:g}",
        Method.DCOPT: f", with a radius factor of {settings.radius_factor:g}",
    }
    setting_error = (
        "a setting error that is estimated from their noise"
        if settings.setting_error_m is None
        else f"the setting error of {settings.setting_error_m:g} m"
    )
    return (
        f"{settings.method.label}{', exactly as published' * settings.as_published}{factors.get(settings.method, '')}: "
        f"a polyline that gains vertices until the mean distance of the fixes reaches {setting_error}."
    )


def generate_file_summary(track_map: TrackMap, fingerprint: str) -> Iterator[Block]:
    yield Heading("Provenance")
    yield Properties.from_optional_values(
        {
            "Program": f"TrackFit {track_map.provenance.version}",
            "Inputs": ", ".join(track_map.provenance.inputs),
            "Fingerprint": f"{fingerprint} (the SHA-256 of this map as a .tfmap file)",
        }
    )
