"""The blocks about the survey: dates, receivers, antennas, and the fixes that were excluded from each pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from trackfit_gui.formats.maps.report.document import Block, Caption, Heading, Properties, Table
from trackfit_gui.formats.maps.report.formatting import MISSING_VALUE, format_number
from trackfit_gui.model import Antenna, FixQuality, FixStatus, Pass, PassUsage, mask_undated_times
from trackfit_gui.model.job_details import JOB_FIELD_LABELS
from trackfit_gui.track_map import TrackMap

QUALITY_LABELS = {
    FixQuality.UNKNOWN: "not stated",
    FixQuality.SINGLE: "single",
    FixQuality.DIFFERENTIAL: "differential",
    FixQuality.RTK_FLOAT: "RTK float",
    FixQuality.RTK_FIXED: "RTK fixed",
    FixQuality.DEAD_RECKONING: "dead reckoning",
}
MAX_TIME_S = datetime(9999, 1, 1, tzinfo=UTC).timestamp()  # `datetime` cannot represent a later year
SECONDS_PER_DAY = 86_400
PASS_CAPTION = (
    "The interval and the stated accuracy are medians. Solution types and accuracies are as the receiver logged them. "
    "The adjustment estimates the actual errors."
)


def describe_survey_dates(track_map: TrackMap) -> str:
    """Return the dates of the job, and the range of the dates of the used fixes."""
    times_s = [
        _select_dated_times(survey_pass.time_s[usage.status == FixStatus.USED])
        for survey_pass, usage in zip(track_map.survey_passes, track_map.uses, strict=False)
    ]
    days = sorted({day for time_s in times_s for day in np.unique(time_s // SECONDS_PER_DAY).tolist()})
    if not days:
        return track_map.job.dates or "not stated in the logs"
    dates = dict.fromkeys(_format_time(day * SECONDS_PER_DAY, "%Y-%m-%d") for day in (days[0], days[-1]))
    logged_dates = " to ".join(dates) + (f", on {len(days):,} days" if len(days) > 1 else "") + " (UTC)"
    return f"{track_map.job.dates}; in the logs: {logged_dates}" if track_map.job.dates else logged_dates


def generate_survey_summary(track_map: TrackMap) -> Iterator[Block]:
    """Yield the equipment, the antenna positions, and the tables of the passes."""
    passes = track_map.survey_passes
    yield Heading("Survey and equipment")
    equipment = {JOB_FIELD_LABELS["equipment"]: track_map.job.equipment or "not stated"}
    yield Properties(equipment | _describe_antennas(passes))
    if passes:
        header = "Pass", "Start (UTC)", "Solution types", "Duration (min)", "Interval (s)", "Stated accuracy (m)"
        yield Table.from_rows(header, map(_format_pass_row, passes), text_column_count=3)
        yield Caption(PASS_CAPTION)
    if track_map.uses:
        yield Heading("Passes and excluded fixes", 3)
        yield _build_exclusion_table(track_map.uses)


def _select_dated_times(time_s: np.ndarray) -> np.ndarray:
    return time_s[mask_undated_times(time_s) < MAX_TIME_S]


def _format_time(time_s: float, format_spec: str) -> str:
    return format(datetime.fromtimestamp(time_s, UTC), format_spec)


def _describe_antennas(passes: Sequence[Pass]) -> dict[str, str]:
    """Return a label and a description for each distinct antenna position among `passes`."""
    names_by_antenna = defaultdict(list)
    for survey_pass in passes:
        names_by_antenna[survey_pass.antenna].append(survey_pass.name)
    if len(names_by_antenna) == 1:
        return {"Antenna": _describe_antenna(passes[0].antenna)}
    return {
        f"Antenna {number}": f"{_describe_antenna(antenna)}. Passes: {', '.join(names)}"
        for number, (antenna, names) in enumerate(names_by_antenna.items(), 1)
    }


def _describe_antenna(antenna: Antenna) -> str:
    side = "right" if antenna.offset_m > 0 else "left"
    phrases = [
        f"{antenna.height_m:g} m above the rails" if antenna.height_m else "height not stated",
        f"{abs(antenna.offset_m):g} m {side} of the vehicle's centre line" if antenna.offset_m else "no lateral offset",
        f"{abs(antenna.along_m):g} m from the midpoint between the bogies" * bool(antenna.along_m),
        f"bogies {antenna.bogie_spacing_m:g} m apart" * bool(antenna.bogie_spacing_m),
    ]
    return ", ".join(filter(None, phrases))


def _format_pass_row(survey_pass: Pass) -> tuple[str, ...]:
    def compute_median(values: np.ndarray) -> float | None:
        return float(np.median(finite_values)) if len(finite_values := values[np.isfinite(values)]) else None

    time_s, dated_s = survey_pass.time_s[np.isfinite(survey_pass.time_s)], _select_dated_times(survey_pass.time_s)
    counts = np.bincount(survey_pass.quality, minlength=len(FixQuality))
    qualities = [
        f"{label} {fraction:.0%}" if (fraction := counts[quality] / len(survey_pass)) >= 0.01 else f"{label} <1%"
        for quality, label in sorted(QUALITY_LABELS.items(), key=lambda item: -counts[item[0]])
        if counts[quality]
    ]
    return (
        survey_pass.name,
        _format_time(dated_s.min(), "%Y-%m-%d %H:%M") if len(dated_s) else MISSING_VALUE,
        ", ".join(qualities) if counts[FixQuality.UNKNOWN] < len(survey_pass) else MISSING_VALUE,
        format_number(np.ptp(time_s) / 60 if len(time_s) else None, ",.1f"),
        format_number(compute_median(np.diff(time_s)), ".3g"),
        format_number(compute_median(survey_pass.accuracy_m)),
    )


def _build_exclusion_table(usages: Sequence[PassUsage]) -> Table:
    """Return the fix counts of each pass, with one column for each `FixStatus` that occurs."""
    counts = np.array([np.bincount(usage.status, minlength=len(FixStatus)) for usage in usages])
    rows = [
        (name, f"{sum(row):,}", *(f"{count:,}" if count else MISSING_VALUE for count in row))
        for name, row in zip(
            [*(usage.name for usage in usages), "All"], [*counts.tolist(), counts.sum(axis=0).tolist()], strict=True
        )
    ]
    return Table.from_rows(("Pass", "Fixes", *(status.label.capitalize() for status in FixStatus)), rows)
