"""The properties of a project, pin, section, pass or fix, formatted for the Selection panel."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.project_grid import ProjectGrid
from trackfit_gui.gui.selection import SelectedFixes, Selection
from trackfit_gui.gui.text import format_count, format_distance, format_timestamp
from trackfit_gui.model import ChainageInterval, FixQuality, FixStatus, Misclosure, Pass, PassFit, Pin, Section, Survey
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.model.connections import connections
from trackfit_gui.model.coordinate_system import describe_frame
from trackfit_gui.model.routes import RouteSection
from trackfit_gui.project import Project
from trackfit_gui.project.fit_statistics import restrict_fit_statistics
from trackfit_gui.project.fix_records import FixRecords
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.referencing.stationing import Stationing

SIGMA_SAMPLE_SPACING_M = 10.0  # uniform samples make the mean independent of the line's vertex density

type Property = tuple[str, str]  # name and formatted value


def list_properties(project: Project, selection: Selection, grid: ProjectGrid) -> list[Property]:
    """Return the non-empty properties of the item in `selection`, or of `project` if nothing is selected."""
    is_stale = selection.section in project.stale_sections if selection.section else project.stale
    properties = [("Out of date", "These values are from the last fit.")] if is_stale else []
    return properties + [(name, value) for name, value in _describe_selection(project, selection, grid) if value]


def _describe_selection(project: Project, selection: Selection, grid: ProjectGrid) -> Iterator[Property]:
    track_map = project.track_map or TrackMap(sections=(), pins=())
    fix_properties = list(_describe_fixes(selection.fixes, project, grid)) if selection.fixes else []
    match selection.get_selected_item(project):
        case Pin() as pin:
            return _describe_pin(pin, track_map, grid)
        case Section() as section:
            return _describe_section(
                section, selection.interval, project.result.inputs.survey if project.result else Survey()
            )
        case Pass() as survey_pass:
            return chain(fix_properties, _describe_pass(survey_pass, track_map))
    return iter(fix_properties) if fix_properties else _describe_project(project, track_map)


def _describe_project(project: Project, track_map: TrackMap) -> Iterator[Property]:
    survey = project.survey
    if survey.passes:
        yield (
            "Survey",
            f"{format_count(len(survey.passes), 'pass', 'passes')}, {format_count(survey.fixes, 'fix', 'fixes')}",
        )
    if project.pins:
        yield "Pins", f"{len(project.pins):,}"
    if project.inferred_nodes:
        yield "Inferred nodes", f"{len(project.inferred_nodes):,}"
    if project.topology_edits:
        yield "Topology edits", f"{len(project.topology_edits):,}"
    if sections := track_map.sections:
        length_m = sum(section.vertices.length_m for section in sections)
        yield "Map", f"{format_count(len(sections), 'section')}, {format_distance(length_m)}"
        yield "Failed", ", ".join(failure.section for failure in track_map.failures)
        yield from _describe_band(np.concatenate([_sample_sigma(section, None) for section in sections]))
    if project.input_system and project.input_system.accuracy_m:
        yield "Frame", describe_frame(project.input_system)
    if track_map.uses:
        yield from _describe_fix_statuses(np.concatenate([usage.status for usage in track_map.uses]))
    for transformation in dict.fromkeys([*survey.transformations, *(pin.transformation for pin in project.pins)]):
        yield "Datum", transformation


def _describe_pin(pin: Pin, track_map: TrackMap, grid: ProjectGrid) -> Iterator[Property]:
    yield "Pin", f"{pin.name} ({pin.kind})" if pin.kind else pin.name
    sections = tuple(section for section in track_map.sections if pin.name in (section.start_pin, section.end_pin))
    local_connections = connections(replace(track_map, sections=sections))
    for connection in sorted(local_connections, key=lambda connection: not connection.is_navigable):
        if connection.pin == pin.name:
            first_name, second_name = (
                sections[connection.first_end.section_index].name,
                sections[connection.second_end.section_index].name,
            )
            if connection.is_navigable:
                yield "Navigable", f"{first_name}\n↔ {second_name}"
            else:
                yield "Not navigable", f"{first_name}\n× {second_name}"
    for misclosure in track_map.misclosures:
        if misclosure.pin == pin.name:
            yield from _describe_pin_test(misclosure)
    yield "Position", grid.format_position(pin.lat, pin.lon)
    yield "Sigma", format_distance(pin.sigma_m) if pin.surveyed else "not surveyed"
    yield "Offset", format_distance(pin.offset_m)
    yield "File", Path(pin.source).name
    yield "Datum", pin.transformation


def _describe_pin_test(result: Misclosure) -> Iterator[Property]:
    statistic_text = "" if result.test_statistic is None else f", at {result.test_statistic:.1f} sigma"
    yield "Test", result.test_outcome + statistic_text
    yield "Misclosure", format_distance(result.distance_m)
    yield "Residual", format_distance(result.residual_m)
    yield "Redundancy", "" if result.redundancy is None else f"{result.redundancy:.2f}"
    yield "MDB", format_distance(result.min_detectable_m)


def _describe_section(section: Section, interval: ChainageInterval | None, fitted_survey: Survey) -> Iterator[Property]:
    """Yield the properties of `section`. With an `interval`, every figure refers to that interval."""
    if isinstance(section, RouteSection):
        yield "Route", section.name
        yield "Sections", ", ".join(part.name for part in section.parts)
        yield from (("Equation", text) for text in Stationing.from_route(section).format_equations())
    else:
        yield "Section", section.name
    chainage_m, fit = section.vertices.chainage_m, section.fit
    start_m, end_m = np.clip([interval.start_m, interval.end_m] if interval else [0, np.inf], 0, chainage_m[-1])
    if interval:
        yield "Interval", f"{start_m:,.1f} to {end_m:,.1f} m"
        fit = fit and restrict_fit_statistics(fit, interval, fitted_survey)
    vertex_count = int(np.count_nonzero((chainage_m >= start_m) & (chainage_m <= end_m)))
    yield "Length", f"{format_distance(end_m - start_m)}, {format_count(vertex_count, 'vertex', 'vertices')}"
    if (evidence := section.evidence) and not interval:
        yield "Evidence", f"{evidence.grade}, {format_count(len(evidence.passes), 'pass', 'passes')}"
    yield from _describe_band(_sample_sigma(section, interval))
    used_count = sum(pass_fit.used for pass_fit in fit.passes) if fit else 0
    if fitted_survey.passes:
        yield "Used", format_count(used_count, "fix", "fixes")
    if fit and used_count:
        yield "AD", f"{format_distance(fit.ad_m)}, maximum {format_distance(fit.largest_m)}"
    if fit and not interval:
        yield "Setting error", format_distance(fit.setting_error_m)
        yield fit.method.label, f"{fit.stop} in {fit.seconds:.2f} s"
    yield from ((pass_fit.name, _format_pass_fit(pass_fit)) for pass_fit in (fit.passes if fit else ()))


def _describe_fixes(selected: SelectedFixes, project: Project, grid: ProjectGrid) -> Iterator[Property]:
    """Yield the attributes of a single fix, or the statistics of several."""
    records = FixRecords(project)
    rows = np.flatnonzero(selected.compute_mask(records))
    if len(rows) > 1:
        yield "Fixes", f"{len(rows):,} selected"
        yield from _describe_fix_statuses(records.status[rows])
        if len(distance_m := np.abs(records.residual_m[rows][np.isfinite(records.residual_m[rows])])):
            yield "Residual", f"mean {format_distance(distance_m.mean())}, maximum {format_distance(distance_m.max())}"
    elif len(rows):
        row, speed = rows[0], records.speed_km_per_h[rows[0]]
        yield "Fix", f"{records.fix_index[row] + 1:,} of {records.pass_names[records.pass_index[row]]}"
        yield "Status", FixStatus(records.status[row]).label
        yield "Residual", format_distance(records.residual_m[row])
        yield "Position", grid.format_position(records.lat[row], records.lon[row])
        yield "Time", format_timestamp(records.time_s[row])
        yield "Quality", FixQuality(records.quality[row]).label if records.quality[row] else ""
        yield "Accuracy", format_distance(records.accuracy_m[row])
        yield "Speed", "" if np.isnan(speed) else f"{speed:.1f} km/h"


def _describe_pass(survey_pass: Pass, track_map: TrackMap) -> Iterator[Property]:
    yield "Pass", survey_pass.name
    yield "Fixes", f"{len(survey_pass):,}"
    for usage in track_map.uses:
        if usage.name == survey_pass.name:
            yield from _describe_fix_statuses(usage.status)
    antenna = survey_pass.antenna
    if antenna.height_m or antenna.offset_m:
        yield "Antenna", f"height {antenna.height_m:.2f} m, offset {antenna.offset_m:+.2f} m right"
    if antenna.along_m or antenna.bogie_spacing_m:
        yield "Overhang", f"{antenna.along_m:.2f} m from the midpoint, bogies {antenna.bogie_spacing_m:.2f} m apart"
    yield "Start", format_timestamp(survey_pass.time_s[0]) if len(survey_pass) else ""
    yield "File", Path(survey_pass.source).name
    for section in track_map.sections:
        for pass_fit in section.fit.passes if section.fit else ():
            if pass_fit.name == survey_pass.name:
                yield section.name, _format_pass_fit(pass_fit)


def _describe_fix_statuses(statuses: IntArray) -> Iterator[Property]:
    """Yield the counts of used and unused fixes in `statuses`, an array of `FixStatus` values."""
    fix_counts = np.bincount(statuses, minlength=len(FixStatus))
    unused_statuses = [status for status in FixStatus if status is not FixStatus.USED and fix_counts[status]]
    yield "Used", format_count(fix_counts[FixStatus.USED], "fix", "fixes")
    yield "Unused", "\n".join(f"{fix_counts[status]:,} {status.label}" for status in unused_statuses)


def _describe_band(sigma_m: FloatArray) -> Iterator[Property]:
    """Yield the mean and maximum half-width of the 95% band, unless `sigma_m` has no finite value."""
    if len(half_width_m := BAND_COVERAGE_FACTOR * sigma_m[np.isfinite(sigma_m)]):
        yield "95% band", f"±{format_distance(half_width_m.mean())}, maximum ±{format_distance(half_width_m.max())}"


def _format_pass_fit(pass_fit: PassFit) -> str:
    return f"offset {pass_fit.offset_m:+z.2f} m, scatter {pass_fit.scatter_m:.2f} m" if pass_fit.used else "not used"


def _sample_sigma(section: Section, interval: ChainageInterval | None) -> FloatArray:
    """Return uniform samples of the fitted line's `sigma_m` in `interval` (default: all), followed by its maximum."""
    line = section.fitted_line
    start_m, end_m = (interval.start_m, interval.end_m) if interval else (0.0, line.length_m)
    chainage_m = np.linspace(start_m, end_m, 2 + int((end_m - start_m) / SIGMA_SAMPLE_SPACING_M))
    sigma_m = np.interp(chainage_m, line.chainage_m, line.sigma_m)
    is_in_interval = (line.chainage_m >= start_m) & (line.chainage_m <= end_m)
    return np.append(sigma_m, line.sigma_m[is_in_interval].max(initial=sigma_m[0]))
