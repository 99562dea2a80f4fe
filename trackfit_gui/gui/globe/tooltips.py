"""Tooltip text for the track segments and regression points on the globe."""

import numpy as np

from trackfit_gui.geometry import ellipsoid, sphere
from trackfit_gui.gui.globe.regression_overlay import RegressionOverlay
from trackfit_gui.gui.globe.scene import SectionPosition
from trackfit_gui.gui.text import format_count, format_distance
from trackfit_gui.model.regression import Regression
from trackfit_gui.project.fit_statistics import find_used_matches


def format_segment(position: SectionPosition) -> str:
    """Return the length, the azimuth and the mean absolute residual of the segment that contains `position`."""
    section, interval, index = position.section, position.segment_interval, position.segment_index
    vertices = section.vertices
    azimuth_deg, _, length_m = ellipsoid.measure_segments(
        lat=vertices.lat[index : index + 2], lon=vertices.lon[index : index + 2]
    )
    lines = [
        f"{section.name}, segment {index + 1:,} of {len(vertices) - 1:,}",
        f"Length {format_distance(length_m[0])}",
        f"Azimuth {azimuth_deg[0] % 360:.3f}°",
    ]
    if section.fit:
        distance_m = np.abs(section.fit.matches.residual_m[find_used_matches(section.fit, interval)])
        if len(distance_m):
            fix_count_text = format_count(len(distance_m), "fix", "fixes")
            lines.append(f"Residual {format_distance(float(distance_m.mean()))} (mean of {fix_count_text})")
        else:
            lines.append("No usable fixes")
    return "\n".join(lines)


def format_regression_point(overlay: RegressionOverlay, index: int) -> str:
    """Return the 1-based number of point `index` of `overlay`, and its residual if the solver has finished."""
    regression, lines = overlay.curve, [f"Point {index + 1:,}"]
    if isinstance(regression, Regression):
        observed, fitted = regression.x[index], regression.at(regression.t[index])
        if overlay.is_geographic:
            lat, lon = sphere.to_lat_lon(np.array([observed, fitted]))
            lines.append(f"Residual {format_distance(ellipsoid.compute_geodesic_chainage(lat=lat, lon=lon)[-1])}")
        else:
            lines += [f"t = {regression.t[index]:.4g}", f"Residual {sphere.compute_angle(observed, fitted):.4g} rad"]
    return "\n".join(lines)
