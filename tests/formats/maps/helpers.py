"""Helper functions for the map format tests."""

from dataclasses import replace

import numpy as np
import pyproj

from benchmarks.synthetic_map import build_synthetic_map
from trackfit_gui.model import Cant, VerticalElement
from trackfit_gui.model.topology import EvidenceGrade, SectionEvidence
from trackfit_gui.simulation.survey import make_curve, make_straight

UTM = "EPSG:32632"
REVERSE_CURVE = make_straight(300) + make_curve(400, 200, 80) + make_curve(-700, 300, 100) + make_straight(200)


def project_line(line, crs):
    """Return the (easting, northing) rows of `line` in `crs`."""
    return np.column_stack(pyproj.Proj(crs)(line.lon, line.lat))


def replace_fit(track_map, **changes):
    """Return `track_map` with `changes` applied to the fit of its first section."""
    section, *other_sections = track_map.sections
    return replace(track_map, sections=(replace(section, fit=replace(section.fit, **changes)), *other_sections))


def mark_unsurveyed(track_map, index):
    """Return `track_map` with section `index` as `--network` copies it when no pass ran on it."""
    sections = list(track_map.sections)
    line = replace(sections[index].vertices, sigma_m=np.full(len(sections[index].vertices), 3.0))
    evidence = SectionEvidence(grade=EvidenceGrade.UNSURVEYED)
    sections[index] = replace(sections[index], vertices=line, fit=None, evidence=evidence)
    return replace(track_map, sections=tuple(sections))


def compute_design_height_m(chainage_m):
    """Return the heights of `build_design_map`: 10 per mille, a parabola from 500 to 700 m, and -5 per mille."""
    curve_m = np.clip(chainage_m - 500, 0, 200)
    return 400 + 0.01 * chainage_m - 0.015 * (curve_m**2 / 400 + np.maximum(chainage_m - 700, 0))


def build_design_map(start_km=12.0, end_km=13.36):
    """Return a map of `REVERSE_CURVE` with vertical elements, cant and kilometre posts."""
    track_map = build_synthetic_map(REVERSE_CURVE)
    rows = (
        (0, 500, 0.01, 0.01),
        (500, 200, 0.01, -0.005),
        (700, track_map.sections[0].fit.line.length_m - 700, -0.005, -0.005),
    )
    vertical_elements = tuple(
        VerticalElement(
            start_m=start_m,
            length_m=length_m,
            start_height_m=float(compute_design_height_m(start_m)),
            start_gradient=start,
            end_gradient=end,
        )
        for start_m, length_m, start, end in rows
    )
    cant_rows = (300, 0), (380, 120), (580, 120), (660, 0), (760, 80), (1060, 80), (1160, 0)
    return replace(
        replace_fit(track_map, vertical_elements=vertical_elements),
        pins=tuple(replace(pin, km=km) for pin, km in zip(track_map.pins, (start_km, end_km), strict=True)),
        cant=tuple(Cant(section="P1-P2", chainage_m=chainage_m, cant_mm=cant_mm) for chainage_m, cant_mm in cant_rows),
    )
