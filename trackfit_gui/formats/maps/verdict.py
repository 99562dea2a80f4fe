"""Evaluation of a map against a required accuracy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from trackfit_gui.formats.maps.verdict_reasons import (
    ReasonEffect,
    VerdictReason,
    find_uncontrolled_sections,
    find_unsurveyed_intervals,
    format_section_names,
    has_prior_geometry,
    has_reached_limit,
    list_reasons,
)
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import ChainageInterval, Progress, Section
from trackfit_gui.model.accuracy import compute_accuracy
from trackfit_gui.model.routes import list_parts
from trackfit_gui.model.topology import EvidenceGrade
from trackfit_gui.track_map import TrackMap


class Outcome(StrEnum):
    NONE = "no verdict"
    PASS = "pass"
    FAIL = "fail"


@dataclass(frozen=True, kw_only=True, eq=False)
class SectionVerdict:
    section: Section
    chainage_m: FloatArray
    accuracy_m: FloatArray  # NaN where sigma is unknown
    failing_intervals: tuple[ChainageInterval, ...]  # where `accuracy_m` exceeds the required accuracy or is NaN
    outcome: Outcome

    @property
    def worst_accuracy_m(self) -> float:
        """The maximum of `accuracy_m`, or NaN if any value is unknown."""
        return float(self.accuracy_m.max())


@dataclass(frozen=True, kw_only=True)
class Verdict:
    required_m: float | None
    tolerance_m: float
    sections: tuple[SectionVerdict, ...]
    outcome: Outcome
    reasons: tuple[VerdictReason, ...]  # all failures and caveats, most severe first

    def format_lines(self) -> list[str]:
        """Return the outcome against `required_m`, followed by one line for each of `reasons`."""
        requirement = "not specified" if self.required_m is None else f"{self.required_m:g} m"
        return [f"Required accuracy {requirement}: {self.outcome}", *(f"  {reason.message}" for reason in self.reasons)]


def compute_verdict(track_map: TrackMap, required_m: float | None, progress: Progress | None = None) -> Verdict:
    """Evaluate `track_map` against `required_m`. There is no verdict if `required_m` is None.

    The map fails if its accuracy is unknown or above `required_m` at any chainage, or for any failing reason of
    `list_reasons`. Otherwise it passes, provided that each of its connected networks has a surveyed pin.
    """
    progress = progress or Progress()
    tolerance_m, uncontrolled_sections = track_map.tolerance_m, set(find_uncontrolled_sections(track_map))
    section_verdicts = []
    for section in track_map.sections:
        progress.check_cancelled()
        section_verdicts.append(
            compute_section_verdict(section, tolerance_m, required_m, has_control=section not in uncontrolled_sections)
        )
    reasons = (*_list_accuracy_reasons(section_verdicts, required_m), *list_reasons(track_map))
    effects = {reason.effect for reason in reasons}
    outcome = _get_outcome(
        required_m, has_failed=ReasonEffect.FAIL in effects, has_control=ReasonEffect.NO_VERDICT not in effects
    )
    return Verdict(
        required_m=required_m,
        tolerance_m=tolerance_m,
        sections=tuple(section_verdicts),
        outcome=outcome,
        reasons=reasons,
    )


def compute_section_verdict(
    section: Section, tolerance_m: float, required_m: float | None, *, has_control: bool = True
) -> SectionVerdict:
    """Evaluate `section` against `required_m`. `has_control` is whether its network has a surveyed pin."""
    line = section.fitted_line
    accuracies_m = compute_accuracy(line.sigma_m, tolerance_m)
    intervals = () if required_m is None else _find_positive_intervals(line.chainage_m, accuracies_m - required_m)
    is_ambiguous = any(part.evidence and part.evidence.grade is EvidenceGrade.AMBIGUOUS for part in list_parts(section))
    has_failed = bool(intervals or find_unsurveyed_intervals(section)) or is_ambiguous or has_reached_limit(section)
    return SectionVerdict(
        section=section,
        chainage_m=line.chainage_m,
        accuracy_m=accuracies_m,
        failing_intervals=intervals,
        outcome=_get_outcome(required_m, has_failed=has_failed, has_control=has_control),
    )


def _get_outcome(required_m: float | None, *, has_failed: bool, has_control: bool) -> Outcome:
    if required_m is None:
        return Outcome.NONE
    return Outcome.FAIL if has_failed else Outcome.PASS if has_control else Outcome.NONE


def _list_accuracy_reasons(verdicts: Sequence[SectionVerdict], required_m: float | None) -> Iterator[VerdictReason]:
    if failing_verdicts := [
        verdict for verdict in verdicts if verdict.failing_intervals and not has_prior_geometry(verdict.section)
    ]:
        length_m = sum(
            interval.end_m - interval.start_m for verdict in failing_verdicts for interval in verdict.failing_intervals
        )
        is_known = all(np.isfinite(verdict.worst_accuracy_m) for verdict in failing_verdicts)
        message = (
            f"The accuracy is {'' if is_known else 'unknown or '}worse than {required_m:g} m over {length_m:,.0f} m of "
            f"{format_section_names(verdict.section.name for verdict in failing_verdicts)}."
        )
        yield VerdictReason("accuracy", ReasonEffect.FAIL, message)


def _find_positive_intervals(chainage_m: FloatArray, values: FloatArray) -> tuple[ChainageInterval, ...]:
    """Return the intervals where the piecewise linear `values` are positive, including all segments with a NaN end."""
    is_positive = ~(values <= 0)
    indices = np.flatnonzero(np.diff(is_positive))
    fractions = values[indices] / (values[indices] - values[indices + 1])
    fractions = np.where(np.isnan(fractions), is_positive[indices], fractions)
    crossings_m = chainage_m[indices] + fractions * (chainage_m[indices + 1] - chainage_m[indices])
    bounds_m = np.concatenate([chainage_m[:1][is_positive[:1]], crossings_m, chainage_m[-1:][is_positive[-1:]]])
    return tuple(ChainageInterval(start_m=start_m, end_m=end_m) for start_m, end_m in bounds_m.reshape(-1, 2).tolist())
