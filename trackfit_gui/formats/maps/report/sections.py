"""The per-section part of the report: charts, elements and passes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from trackfit_gui.formats.maps.report.charts import MIN_BIN_SIZE, Chart, build_chart_stack
from trackfit_gui.formats.maps.report.document import (
    Badge,
    Block,
    Cell,
    Figure,
    Heading,
    Metrics,
    Part,
    Properties,
    Table,
)
from trackfit_gui.formats.maps.report.formatting import MISSING_VALUE, format_accuracy, format_intervals, format_number
from trackfit_gui.formats.maps.report.provenance import DATUM_DESCRIPTIONS
from trackfit_gui.formats.maps.verdict import Outcome, SectionVerdict, Verdict
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import ChainageInterval, Element, ElementKind, FixStatus, HeightDatum, SectionFit
from trackfit_gui.model.curvature import compute_curvature_diagram
from trackfit_gui.track_map import TrackMap

# The bin width of the charts increases by one unit per this many sections, which limits the file size for a network.
SECTIONS_PER_BIN_UNIT = 30
MAX_BIN_WIDTH = 12
# The range of an offset chart is based on this quantile of the used fixes. Offsets outside the range are clamped.
OFFSET_QUANTILE = 0.995
MAX_QUANTILE_SAMPLE_COUNT = 20_000


def format_anchor(section_index: int) -> str:
    """Return the anchor of the details of the section at `section_index`."""
    return f"section-{section_index + 1}"


def build_section_part(track_map: TrackMap, verdict: Verdict, section_index: int) -> Part:
    section_verdict = verdict.sections[section_index]
    section, fit = section_verdict.section, section_verdict.section.fit
    metrics: dict[str, Cell] = {
        "From": section.start_pin,
        "To": section.end_pin,
        "Length": format_number(section.vertices.length_m, ",.1f", "m"),
        "Vertices": f"{len(section.vertices):,}",
        "Worst accuracy": f"{format_accuracy(section_verdict.worst_accuracy_m)} m",
    }
    if section_verdict.outcome is not Outcome.NONE:
        metrics["Verdict"] = Badge(section_verdict.outcome)
    properties = (_describe_fit(fit) if fit else {}) | {"Fails at": format_intervals(section_verdict.failing_intervals)}
    if evidence := section.evidence:
        properties["Evidence"] = ": ".join(filter(None, [evidence.grade, ", ".join(evidence.passes)]))
    bin_width = min(MIN_BIN_SIZE + len(verdict.sections) // SECTIONS_PER_BIN_UNIT, MAX_BIN_WIDTH)
    charts = _generate_charts(
        section_verdict, verdict.required_m, track_map.height_datum, include_corrected=bin_width == MIN_BIN_SIZE
    )
    length_m = max(section_verdict.chainage_m[-1], 1)
    blocks: list[Block] = [
        Heading(f"Section {section.name}"),
        Metrics(metrics),
        Properties.from_optional_values(properties),
        Figure(
            build_chart_stack(list(charts), length_m, bin_width=bin_width, label=f"Charts of section {section.name}")
        ),
    ]
    if fit and fit.passes:
        blocks += [Heading("Passes", 3), _build_pass_table(fit)]
    if fit and fit.elements:
        blocks += [Heading("Elements", 3), _build_element_table(fit)]
    return Part(f"Section {section_index + 1:,} of {len(verdict.sections):,}", format_anchor(section_index), blocks)


def _describe_fit(fit: SectionFit) -> dict[str, str]:
    fix_counts = np.bincount(fit.matches.status, minlength=len(FixStatus)).tolist()
    exclusions = [
        f"{use.label} {fix_counts[use]:,}" for use in FixStatus if use is not FixStatus.USED and fix_counts[use]
    ]
    setting_error = "" if fit.setting_error_m is None else f", with a setting error of {fit.setting_error_m:.3f} m"
    correction = "" if fit.matches.corrected_offset_m is None else " after correction"
    distances = f"mean (AD) {format_number(fit.ad_m, '.3f')} m, maximum {format_number(fit.largest_m)} m"
    return {
        "Method": f"{fit.method.label}{setting_error}",
        "Stop reason": fit.stop,
        "Fixes used": f"{fix_counts[FixStatus.USED]:,}; distance from the line{correction}: {distances}",
        "Fixes excluded": ", ".join(exclusions) or "none",
        "No usable fixes": f"{format_intervals(fit.gaps)} (grey in the charts)" if fit.gaps else "",
        "Free-form": f"{format_intervals(fit.freeform)} (not represented by elements)" if fit.freeform else "",
    }


def _generate_charts(
    verdict: SectionVerdict, required_m: float | None, datum: HeightDatum, *, include_corrected: bool
) -> Iterator[Chart]:
    """Yield the charts of accuracy, offset, curvature, height and gradient for which the section has data."""
    fit, line = verdict.section.fit, verdict.section.fitted_line
    gaps = {"gap": fit.gaps} if fit else {}
    yield Chart(
        title="Accuracy (m)" + (f", against the required {required_m:g} m" if required_m else ""),
        y_min=0,
        y_max=1.15 * np.nanmax(verdict.accuracy_m, initial=required_m or 0.001),
        line_series=(line.chainage_m, verdict.accuracy_m),
        limit=required_m,
        shaded_intervals=gaps,
    )
    if fit and len(fit.matches.status):
        title = "Offsets of the recorded fixes (m, positive to the right); excluded fixes are amber"
        yield _create_offset_chart(title, fit, fit.matches.offset_m)
        if include_corrected and fit.matches.corrected_offset_m is not None:
            yield _create_offset_chart(
                "Offsets after correction for receiver errors (m)", fit, fit.matches.corrected_offset_m
            )
    chainage_m, curvature_per_m = compute_curvature_diagram(verdict.section)
    title = "Curvature (1/km, positive to the right)"
    title += "" if fit and fit.elements else ", from the deflection angles at the vertices"
    title += "; free-form intervals are shaded" if fit and fit.freeform else ""
    freeform = {"freeform": fit.freeform} if fit else {}
    yield _create_line_chart(title, chainage_m, 1000 * curvature_per_m, freeform, min_range=0.2, include_zero=True)
    if np.isfinite(line.height_m).any():
        title = f"Height (m {DATUM_DESCRIPTIONS[datum]})"
        yield _create_line_chart(title, line.chainage_m, line.height_m, gaps, min_range=1.0, include_zero=False)
        lengths_m = np.diff(line.chainage_m)
        gradients = np.repeat(1000 * np.diff(line.height_m) / np.where(lengths_m > 0, lengths_m, np.nan), 2)
        segment_ends_m = np.repeat(line.chainage_m, 2)[1:-1]
        yield _create_line_chart("Gradient (‰)", segment_ends_m, gradients, gaps, min_range=2.0, include_zero=True)


def _create_offset_chart(title: str, fit: SectionFit, offset_m: FloatArray) -> Chart:
    is_used = fit.matches.status == FixStatus.USED
    sample_m = np.abs(offset_m[is_used][:: len(is_used) // MAX_QUANTILE_SAMPLE_COUNT + 1])
    y_max = max(1.3 * float(np.quantile(np.append(sample_m[np.isfinite(sample_m)], 0), OFFSET_QUANTILE)), 0.01)
    masks = {"used": is_used, "excluded": ~is_used}
    series = {css_class: (fit.matches.chainage_m[mask], offset_m[mask]) for css_class, mask in masks.items()}
    return Chart(title=title, y_min=-y_max, y_max=y_max, scatter_series=series, shaded_intervals={"gap": fit.gaps})


def _create_line_chart(
    title: str,
    chainage_m: FloatArray,
    values: FloatArray,
    shaded_intervals: Mapping[str, Sequence[ChainageInterval]],
    *,
    min_range: float,
    include_zero: bool,
) -> Chart:
    """Return a chart whose y axis covers `values` and spans at least `min_range`."""
    finite_values = np.append(values[np.isfinite(values)], [0.0] if include_zero else [])
    centre = (finite_values.max() + finite_values.min()) / 2
    half_range = 0.58 * max(np.ptp(finite_values), min_range)
    return Chart(
        title=title,
        y_min=centre - half_range,
        y_max=centre + half_range,
        line_series=(chainage_m, values),
        shaded_intervals=shaded_intervals,
    )


def _build_pass_table(fit: SectionFit) -> Table:
    header = "Pass", "Fixes used", "Mean offset (m)", "Scatter (m)", "Bias east (m)", "Bias north (m)", "Bias up (m)"
    has_bias = any(pass_fit.east_m or pass_fit.north_m for pass_fit in fit.passes)
    rows = [
        (
            pass_fit.name,
            f"{pass_fit.used:,}",
            format_number(pass_fit.offset_m, "+z.2f"),
            format_number(pass_fit.scatter_m),
            format_number(pass_fit.east_m if has_bias else None, "+z.2f"),
            format_number(pass_fit.north_m if has_bias else None, "+z.2f"),
            format_number(pass_fit.height_offset_m, "+z.2f"),
        )
        for pass_fit in fit.passes
    ]
    return Table.from_rows(header, rows)


def is_freeform(element: Element, fit: SectionFit) -> bool:
    """Return whether `element` is one of the short clothoids of a free-form interval of `fit`."""
    centre_m = element.start_m + element.length_m / 2
    return element.kind is ElementKind.CLOTHOID and any(
        interval.start_m < centre_m < interval.end_m for interval in fit.freeform
    )


def _build_element_table(fit: SectionFit) -> Table:
    """Return one row for each element, and one for each free-form interval."""
    rows = []
    for is_freeform_run, run in groupby(fit.elements, lambda element: is_freeform(element, fit)):
        for elements in [list(run)] if is_freeform_run else [[element] for element in run]:
            first = elements[0]
            curvatures = () if is_freeform_run else (first.start_curvature_per_m, first.end_curvature_per_m)
            deflection_deg = math.degrees(
                sum(
                    element.length_m * (element.start_curvature_per_m + element.end_curvature_per_m) / 2
                    for element in elements
                )
            )
            rows.append(
                (
                    "free-form" if is_freeform_run else first.kind,
                    format_number(first.start_m, ",.1f"),
                    format_number(sum(element.length_m for element in elements), ",.1f"),
                    " to ".join(map(_format_radius, dict.fromkeys(curvatures))) if any(curvatures) else MISSING_VALUE,
                    format_number(first.radius_sigma_m, ",.1f"),
                    format_number(deflection_deg or None, "+z.2f"),
                )
            )
    header = "Element", "Start (m)", "Length (m)", "Radius (m)", "Radius sigma (m)", "Deflection (°)"
    return Table.from_rows(header, rows)


def _format_radius(curvature_per_m: float) -> str:
    direction = "right" if curvature_per_m > 0 else "left"
    return f"{1 / abs(curvature_per_m):,.0f} {direction}" if curvature_per_m else "∞"
