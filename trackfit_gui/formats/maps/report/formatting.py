"""Text formatting of the report's numbers and intervals."""

import math
from collections.abc import Iterable

from trackfit_gui.model import ChainageInterval

MISSING_VALUE = "–"


def format_number(value: float | None, format_spec: str = ",.2f", unit: str = "") -> str:
    """Format `value` with a typographic minus sign. Return `MISSING_VALUE` for None or NaN."""
    if value is None or math.isnan(value):
        return MISSING_VALUE
    return f"{value:{format_spec}} {unit}".replace("-", "−").rstrip()


def format_accuracy(accuracy_m: float) -> str:
    """Format `accuracy_m` rounded up to the millimetre, so that a failing value is never shown as a passing one."""
    rounded_m = math.ceil(round(accuracy_m * 1000, 6)) / 1000 if math.isfinite(accuracy_m) else None
    return format_number(rounded_m, ",.3f")


def format_section_count(section_count: int) -> str:
    return f"{section_count:,} {'section' if section_count == 1 else 'sections'}"


def format_intervals(intervals: Iterable[ChainageInterval]) -> str:
    return "; ".join(f"{interval.start_m:,.0f} to {interval.end_m:,.0f} m" for interval in intervals)


def shorten_text(text: str, max_length: int) -> str:
    """Return `text` on one line, cut to `max_length` characters with an ellipsis."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else text[: max_length - 1] + "…"
