"""Input points for a geodesic regression: from the selection, or a generated example."""

from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.geometry import sphere
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.text import format_distance
from trackfit_gui.model import ChainageInterval, FixMatches, Line, Pass, Section, Survey, TrackFitError
from trackfit_gui.model.regression import SpherePoints
from trackfit_gui.project import Project
from trackfit_gui.project.fit_statistics import find_used_matches

SAMPLE_SPACING_M = 10.0  # for sampling the line of a section that has no fixes
PASS_NOTE = "Uncorrected fixes, which include the receiver's offset from the map."
SECTION_NOTE = "Corrected fixes, as in the fit. A geodesic deviates from the map where the track curves."


@dataclass(frozen=True, kw_only=True, eq=False)
class RegressionInput:
    """The points to regress, and their context in the project."""

    points: Pass | SpherePoints
    note: str = ""
    line: Line | None = None  # the map's line, if the parameter of `points` is chainage along it
    speed_m_per_s: float | None = None  # the mean speed, if the parameter of `points` is not time


def format_title(selection: Selection) -> str:
    """Return the title for a regression of `selection`, or "" if it is neither a section nor a pass."""
    if selection.section and (interval := selection.interval):
        return f"{selection.section}, {format_distance(interval.start_m)} to {format_distance(interval.end_m)}"
    return selection.section or selection.pass_name


def extract_selected_points(selection: Selection, project: Project) -> RegressionInput:
    """Return the selected pass, or the points of the selected section. Raise TrackFitError if `project` lacks it."""
    item = replace(selection, pin="").get_selected_item(project)
    if isinstance(item, Section) and project.result:
        interval = selection.interval or ChainageInterval(start_m=-np.inf, end_m=np.inf)
        return _extract_section_points(item, interval, project.result.inputs.survey)
    if isinstance(item, Pass):
        return RegressionInput(points=item, note=PASS_NOTE)
    raise TrackFitError(f"{format_title(selection)} no longer exists in the project")


def generate_example_points() -> SpherePoints:
    """Return noisy points on an S-curve across most of a hemisphere, for which each higher degree fits better."""
    rng, t = np.random.default_rng(5), np.linspace(0, 1, 48)
    control_points = sphere.from_lat_lon(lat=[-25.0, 55.0, -15.0, 45.0], lon=[-62.0, -35.0, 25.0, 85.0])
    return SpherePoints(
        x=sphere.normalize_vectors(sphere.evaluate_bezier(control_points, t) + rng.normal(0, 0.05, (len(t), 3))), t=t
    )


def _extract_section_points(section: Section, interval: ChainageInterval, survey: Survey) -> RegressionInput:
    """Return the used fixes of `section` in `interval`, corrected, or samples of its line if there are fewer than four.

    The parameter `t` is the chainage, because different passes have no common time base.
    """
    if section.fit and survey.passes and len(indices := find_used_matches(section.fit, interval)) > 3:
        matches, line = section.fit.matches, section.fit.line
        lat, lon, _ = line.interpolate_positions(matches.chainage_m[indices], matches.residual_m[indices])
        points = SpherePoints(
            x=sphere.from_lat_lon(lat=lat, lon=lon), t=matches.chainage_m[indices], is_geographic=True
        )
        speed_m_per_s = _compute_mean_speed(matches, indices, survey)
        return RegressionInput(points=points, note=SECTION_NOTE, line=line, speed_m_per_s=speed_m_per_s)
    start_m, end_m = max(interval.start_m, 0.0), min(interval.end_m, section.vertices.length_m)
    chainage_m = np.linspace(start_m, end_m, 4 + int(abs(end_m - start_m) / SAMPLE_SPACING_M))
    lat, lon, _ = section.vertices.interpolate_positions(chainage_m)
    note = "The selection has fewer than 4 used fixes, so the regression uses samples of the section's line."
    points = SpherePoints(x=sphere.from_lat_lon(lat=lat, lon=lon), t=chainage_m, is_geographic=True)
    return RegressionInput(points=points, note=note, line=section.vertices)


def _compute_mean_speed(matches: FixMatches, indices: IntArray, survey: Survey) -> float | None:
    """Return distance over time in m/s, between those `indices` of `matches` that are consecutive fixes of a pass."""
    pass_starts = np.cumsum([0, *map(len, survey.passes)])
    rows = pass_starts[matches.pass_index[indices]] + matches.fix_index[indices]
    indices, rows = indices[np.argsort(rows)], np.sort(rows)
    duration_s = np.abs(np.diff(np.concatenate([survey_pass.time_s for survey_pass in survey.passes])[rows]))
    is_step = (np.diff(rows) == 1) & (np.diff(matches.pass_index[indices]) == 0) & (duration_s > 0)
    distance_m = np.abs(np.diff(matches.chainage_m[indices]))
    return float(distance_m[is_step].sum() / duration_s[is_step].sum()) if is_step.any() else None
