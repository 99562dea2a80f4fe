"""The result summary of `trackfit fit`. The text output is formatted from the same dictionary as the JSON output."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from trackfit_gui.cli.output import format_table
from trackfit_gui.formats.maps.verdict import Verdict
from trackfit_gui.model import Element, FixStatus, Misclosure, PassUsage, PinStatus, Section
from trackfit_gui.model.coordinate_system import describe_frame
from trackfit_gui.project import Project, QualityIssueKind, concerns
from trackfit_gui.version import __version__

# Limits the text output to about one screen. The JSON output lists all quality issues.
MAX_PRINTED_ISSUE_COUNT = 20


def build_summary(
    project: Project, verdict: Verdict, output_paths: Sequence[Path], grids: Sequence[str]
) -> dict[str, Any]:
    """Return the `fit --json` object. `grids` describes the projected coordinate systems of the outputs."""
    track_map = project.current_map()
    transformations = [*project.survey.transformations, *(pin.transformation for pin in project.pins)]
    return {
        "version": __version__,
        "settings": project.settings,
        "extent": project.inputs.effective_extent,
        "passes": len(project.survey.passes),
        "fixes": project.survey.fixes,
        "sections": [_summarize_section(section) for section in track_map.sections],
        "constraints": [
            {**vars(constraint_result.constraint), "conflict": constraint_result.conflict}
            for constraint_result in track_map.constraint_results
        ],
        "ambiguities": track_map.ambiguities,
        "misclosures": [_summarize_pin_test(result) for result in track_map.misclosures],
        "left_out": [entry for pass_usage in track_map.uses for entry in _summarize_exclusions(pass_usage)],
        "height_datum": track_map.height_datum,
        "coordinate_system": track_map.coordinate_system,
        "reference_frame": describe_frame(track_map.input_system),
        "datum_accuracy_m": track_map.input_system.accuracy_m if track_map.input_system else 0.0,
        "transformations": [*dict.fromkeys(filter(None, transformations))],
        "attention": [
            {"kind": issue.kind, "message": issue.message, "places": issue.positions} for issue in concerns(project)
        ],
        "failures": track_map.failures,
        "warnings": [*dict.fromkeys([*project.survey.warnings, *track_map.warnings])],
        "required_m": project.required_m,
        "verdict": verdict.outcome if project.required_m else None,
        "verdict_reasons": verdict.reasons,
        "outputs": output_paths,
        "grids": grids,
    }


def format_summary(summary: dict[str, Any], verdict: Verdict) -> Iterator[str]:
    """Yield the text lines for `summary`, a result of `build_summary`."""
    settings = summary["settings"]
    fixes_text = _format_count(summary["fixes"], "fix", "fixes")
    passes_text = _format_count(summary["passes"], "pass", "passes")
    yield f"{settings.method.label} on {fixes_text} in {passes_text}, at a tolerance of {settings.tolerance_m:g} m"
    yield ""
    header = ["section", "length m", "vertices", "AD m", "largest m", "max sigma m", "elements", "time s", "stopped"]
    yield from format_table([*header, "evidence"], map(_format_section_row, summary["sections"]))
    if summary["misclosures"]:
        header = ["pin", "misclosure m", "residual m", "redundancy", "statistic", "MDB m", "test"]
        yield ""
        yield from format_table(header, map(_format_pin_row, summary["misclosures"]))

    yield ""
    if constraints := summary["constraints"]:
        satisfied_count = sum(not constraint["conflict"] for constraint in constraints)
        cost_keys = "constraint_cost", "vertical_constraint_cost"
        cost = sum(section[key] or 0 for section in summary["sections"] for key in cost_keys)
        yield f"Constraints: {satisfied_count} of {len(constraints)} satisfied, chi-squared increase {cost:z,.1f}"
    yield from _format_exclusions(summary["left_out"])
    yield f"Reference frame: {summary['reference_frame']}"
    yield f"Height datum: {summary['height_datum']}"
    printed_reasons = set()
    if summary["verdict"]:
        yield from verdict.format_lines()
        printed_reasons = {reason.message for reason in verdict.reasons}
    if messages := [
        issue["message"]
        for issue in summary["attention"]
        if issue["kind"] is not QualityIssueKind.FAILURE and issue["message"] not in printed_reasons
    ]:
        yield "Quality issues:"
        yield from (f"  {message}" for message in messages[:MAX_PRINTED_ISSUE_COUNT])
        if len(messages) > MAX_PRINTED_ISSUE_COUNT:
            yield f"  and {len(messages) - MAX_PRINTED_ISSUE_COUNT} more, which --json lists"
    if summary["outputs"]:
        yield f"Wrote {', '.join(map(str, summary['outputs']))}"
    else:
        yield "Nothing was written: specify an output file with -o"


def _summarize_section(section: Section) -> dict[str, Any]:
    line, fit = section.vertices, section.fit
    vertical_elements = fit.vertical_elements if fit else ()
    return {
        "name": section.name,
        "start_pin": section.start_pin,
        "end_pin": section.end_pin,
        "length_m": line.length_m,
        "vertices": len(line),
        "largest_sigma_m": np.fmax.reduce(line.sigma_m),
        "evidence": section.evidence,
        "ad_m": fit and fit.ad_m,
        "largest_m": fit and fit.largest_m,
        "setting_error_m": fit and fit.setting_error_m,
        "seconds": fit and fit.seconds,
        "stop": fit and fit.stop,
        "passes": fit and fit.passes,
        "gaps": fit and fit.gaps,
        "freeform": fit and fit.freeform,
        "constraint_cost": fit and fit.constraint_cost,
        "vertical_constraint_cost": fit and fit.vertical_constraint_cost,
        "elements": [_summarize_element(element) for element in fit.elements] if fit else [],
        "vertical_elements": [{"kind": element.kind, **vars(element)} for element in vertical_elements],
    }


def _summarize_pin_test(result: Misclosure) -> dict[str, Any]:
    return {**vars(result), "test_statistic": result.test_statistic, "test": result.test_outcome}


def _summarize_element(element: Element) -> dict[str, Any]:
    return {"kind": element.kind, "radius_m": element.radius_m, **vars(element)}


def _summarize_exclusions(pass_usage: PassUsage) -> Iterator[dict[str, Any]]:
    """Yield the fix count of each exclusion reason in `pass_usage`."""
    fix_counts = np.bincount(pass_usage.status, minlength=len(FixStatus))
    is_whole_pass = not fix_counts[FixStatus.USED]
    for status in FixStatus:
        if status is not FixStatus.USED and fix_counts[status]:
            yield {
                "pass": pass_usage.name,
                "reason": status.label,
                "fixes": fix_counts[status],
                "whole_pass": is_whole_pass,
            }


def _format_exclusions(entries: Sequence[dict[str, Any]]) -> Iterator[str]:
    fix_counts: Counter[str] = Counter()
    for entry in entries:
        fix_counts[entry["reason"]] += entry["fixes"]
    yield "Excluded fixes: " + (", ".join(f"{count:,} ({reason})" for reason, count in fix_counts.items()) or "none")
    if pass_names := dict.fromkeys(entry["pass"] for entry in entries if entry["whole_pass"]):
        yield f"Excluded passes: {', '.join(pass_names)}"


def _format_number(row: dict[str, Any], key: str, decimal_count: int) -> str:
    return "" if row[key] is None or not np.isfinite(row[key]) else f"{row[key]:,.{decimal_count}f}"


def _format_pin_row(result: dict[str, Any]) -> list[str]:
    decimal_counts = {"distance_m": 2, "residual_m": 3, "redundancy": 2, "test_statistic": 1, "min_detectable_m": 2}
    return [
        result["pin"],
        *(_format_number(result, key, decimal_count) for key, decimal_count in decimal_counts.items()),
        result["test"] + " (check point)" * (result["status"] is PinStatus.CHECK_POINT),
    ]


def _format_section_row(section: dict[str, Any]) -> list[str]:
    format_number, evidence = partial(_format_number, section), section["evidence"]
    return [
        section["name"],
        format_number("length_m", 1),
        format_number("vertices", 0),
        format_number("ad_m", 3),
        format_number("largest_m", 2),
        format_number("largest_sigma_m", 2),
        str(len(section["elements"]) or ""),
        format_number("seconds", 2),
        section["stop"].name.lower().replace("_", " ") if section["stop"] else "",
        f"{evidence.grade} ({len(evidence.passes)})" if evidence else "",
    ]


def _format_count(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"
