"""The first and last blocks of the summary: the job, the verdict with its reasons, and the signatures."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trackfit_gui.formats.maps.report.document import (
    Block,
    BulletList,
    Cell,
    Heading,
    Metrics,
    Paragraph,
    Properties,
    SignOff,
    VerdictBanner,
)
from trackfit_gui.formats.maps.report.formatting import (
    format_accuracy,
    format_intervals,
    format_number,
    format_section_count,
)
from trackfit_gui.formats.maps.report.survey import describe_survey_dates
from trackfit_gui.formats.maps.verdict import Outcome, Verdict
from trackfit_gui.formats.maps.verdict_reasons import (
    find_unsurveyed_intervals,
    format_section_names,
    has_prior_geometry,
)
from trackfit_gui.model import FixStatus, StopReason
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR
from trackfit_gui.model.coordinate_system import describe_frame
from trackfit_gui.model.job_details import JOB_FIELD_LABELS
from trackfit_gui.track_map import TrackMap

_NORMAL_STOP_REASONS = StopReason.SETTING_ERROR_REACHED, StopReason.CONVERGED


def describe_extent(track_map: TrackMap) -> str:
    """Return the names of the end pins if the sections of `track_map` form a chain, otherwise the section count."""
    sections = track_map.sections
    if all(section.end_pin == successor.start_pin for section, successor in pairwise(sections)):
        return f"{sections[0].start_pin} to {sections[-1].end_pin}"
    return f"Network of {format_section_count(len(sections))}"


def generate_title(track_map: TrackMap) -> Iterator[Block]:
    """Yield the title and the job fields that are not empty."""
    yield Heading("Track map report: incomplete map" if track_map.failures else "Track map report", 1)
    yield Paragraph(describe_extent(track_map))
    values = vars(track_map.job) | {"dates": describe_survey_dates(track_map), "checker": "", "equipment": ""}
    yield Properties.from_optional_values({label: values[name] for name, label in JOB_FIELD_LABELS.items()})


def build_metrics(track_map: TrackMap, tfmap_size: int) -> Metrics:
    sections = track_map.sections
    length_m = sum(section.vertices.length_m for section in sections)
    unsurveyed_m = sum(gap.end_m - gap.start_m for section in sections for gap in find_unsurveyed_intervals(section))
    values: dict[str, Cell] = {"Length": format_number(length_m / 1000, ",.3f", "km")}
    if unsurveyed_m:
        values["Of which not measured"] = format_number(unsurveyed_m / 1000, ",.3f", "km")
    values |= {"Sections": f"{len(sections):,}", "Vertices": f"{track_map.vertex_count:,}"}
    if track_map.uses:
        used_count = sum(np.count_nonzero(usage.status == FixStatus.USED) for usage in track_map.uses)
        total_count = sum(len(usage.status) for usage in track_map.uses)
        values |= {"Passes": f"{len(track_map.uses):,}", "Fixes used": f"{used_count:,} of {total_count:,}"}
    return Metrics(values | {"Onboard file": f"{tfmap_size:,} bytes"})


def build_verdict_banner(track_map: TrackMap, verdict: Verdict, notes: Sequence[str]) -> VerdictBanner:
    """Return `verdict` with all its reasons, followed by `notes`."""
    definition = (
        "Accuracy is the distance across the track within which the true centre line lies with 95% confidence: "
        f"{BAND_COVERAGE_FACTOR} sigma of the fitted line, plus the tolerance of {verdict.tolerance_m:g} m. "
        "It is estimated from the passes and the pins, and is not an independent check. Heights are not evaluated."
    )
    if track_map.input_system and track_map.input_system.accuracy_m:
        definition += f" The map is in {describe_frame(track_map.input_system)}."
    reasons = [*(reason.message for reason in verdict.reasons), *notes]
    return VerdictBanner(verdict.outcome, " ".join(_generate_findings(verdict)), reasons, definition)


def _generate_findings(verdict: Verdict) -> Iterator[str]:
    """Yield the sentences that explain `verdict`."""
    match verdict.outcome:
        case Outcome.PASS:
            yield f"The whole map is within the required accuracy of {verdict.required_m:g} m."
        case Outcome.FAIL:
            yield f"The map does not pass at the required accuracy of {verdict.required_m:g} m."
        case Outcome.NONE if verdict.required_m is None:
            yield "No required accuracy was specified."
        case Outcome.NONE:
            yield f"The error band is within the required accuracy of {verdict.required_m:g} m, but lacks control."
    fitted_sections = [section for section in verdict.sections if not has_prior_geometry(section.section)]
    if evaluated_sections := [section for section in fitted_sections if not np.isnan(section.accuracy_m).all()]:
        worst_section = max(evaluated_sections, key=lambda section: np.nanmax(section.accuracy_m))
        index = np.nanargmax(worst_section.accuracy_m)
        location = f"at {worst_section.chainage_m[index]:,.0f} m on section {worst_section.section.name}"
        yield f"The worst accuracy is {format_accuracy(worst_section.accuracy_m[index])} m, {location}."
    if unknown_count := sum(np.isnan(section.worst_accuracy_m) for section in fitted_sections):
        yield f"In {format_section_count(unknown_count)} the accuracy is not known at every chainage."
    if prior_count := len(verdict.sections) - len(fitted_sections):
        yield (
            f"No accuracy is stated for {format_section_count(prior_count)} that no pass ran on, "
            "whose shape is that of the existing network."
        )


def generate_warnings(track_map: TrackMap) -> Iterator[Block]:
    warnings = [f"Section {failure.section} is missing: {failure.reason}" for failure in track_map.failures]
    fits = [(section.name, section.fit) for section in track_map.sections if section.fit]
    for stop_reason in StopReason:
        if stop_reason not in _NORMAL_STOP_REASONS and (
            names := [name for name, fit in fits if fit.stop is stop_reason]
        ):
            warnings.append(f"The fit of {format_section_names(names)} stopped early: {stop_reason}.")
    warnings += [result.message for result in track_map.constraint_results if result.conflict]
    warnings += [
        f"Section {name} has no usable fixes from {format_intervals(fit.gaps)}." for name, fit in fits if fit.gaps
    ]
    if warnings := [*warnings, *map(str, track_map.warnings)]:
        yield Heading("Warnings")
        yield BulletList(warnings)


def build_sign_off(track_map: TrackMap, verdict: Verdict) -> SignOff:
    """Return the signature block. It repeats `verdict`, because the banner is printed on a different page."""
    job = track_map.job
    subject = ", ".join(filter(None, [job.title, describe_extent(track_map), "incomplete" * bool(track_map.failures)]))
    requirement = "none specified" if verdict.required_m is None else f"{verdict.required_m:g} m"
    names_by_role = {
        JOB_FIELD_LABELS["surveyor"]: job.surveyor and ", ".join(filter(None, [job.surveyor, job.organisation])),
        JOB_FIELD_LABELS["checker"]: job.checker,
        "Accepted by": "",
    }
    statement = f"{subject}. Required accuracy: {requirement}."
    return SignOff(
        "Sign-off", verdict.outcome, statement, ("Name and organisation", "Signature", "Date"), names_by_role
    )
