"""Parsing of fix timestamps from one or more table columns."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from trackfit_gui.formats.ambiguity import MissingInformation
from trackfit_gui.formats.logs.time_scales import compute_utc_offsets_s, find_gps_offset_s, find_header_offset_s
from trackfit_gui.formats.readers.contents import FixArrays
from trackfit_gui.formats.readers.epochs import unwrap_cyclic_times
from trackfit_gui.formats.tables.cells import Cells, decode_cell, join_columns, parse_numbers
from trackfit_gui.formats.tables.headers import split_words
from trackfit_gui.formats.tables.layout import Layout
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.formats.tables.times import (
    DAY_S,
    UNIX_EPOCH_SERIAL_DAY,
    WEEK_S,
    compute_midnight_s,
    convert_gps_to_utc,
    from_gps_week,
    parse_numeric_times,
    parse_timestamps,
    split_digit_pairs,
)
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.model.survey import GPS_EPOCH_S

_CALENDAR_ROLES = ("year", "month", "date", "hour", "minute", "second")
_ORDERED_ROLES = ("time_dmy", "time_mdy", "time_ymd")
_ORDER_BY_HEADER_PATTERN = {r"ymd|yy\W?mm\W?dd": "ymd", r"dmy|dd\W?mm\W?yy": "dmy", r"mdy|mm\W?dd\W?yy": "mdy"}
_CELL_UTC_OFFSET_PATTERN = re.compile(r":\d\d(?:[.,:]\d+){0,2}\s*(?:[AP]M\s*)?(?:[-+]\d|Z|UTC|GMT)", re.IGNORECASE)
_NUMBER_PATTERN = re.compile(rb"\s*[-+]?\d{1,13}(?:[.,]\d*)?\s*")  # 14 digits can be YYYYMMDDHHMMSS
_AMBIGUOUS_DATE_PATTERN = re.compile(rb"(?<![\d/-])\d\d?[-/]\d\d?[-/]\d")
# The spreadsheet serial dates from 2013 to 2037, which are not valid as DDMMYY.
_UNAMBIGUOUS_SERIAL_DAYS = range(41_300, 50_100)
_SECONDS_BY_HEADER_WORD = {
    **dict.fromkeys(("ms", "millis", "milliseconds", "itow"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "tow", "sow"), 1.0),
}


class _Notation(Enum):
    GPS_WEEK = auto()
    EPOCH_OFFSET = auto()  # Unix time, GPS seconds or a spreadsheet serial date
    CALENDAR = auto()
    CLOCK = auto()  # a time of day as text, with the date in another column or absent
    NUMBER = auto()  # HHMMSS or seconds, with the date in another column or absent


@dataclass
class TimestampParser:
    """A two-stage parser, because the date order and the meaning of a number follow only from the entire column."""

    layout: Layout
    first_timestamp: str = ""  # the first non-empty cell, unparsed
    first_date: str = ""  # the first non-empty cell of a separate date column, unparsed
    notation: _Notation | None = None

    @cached_property
    def role(self) -> str | None:
        """The role of the column with the time of day, or None if the table has none."""
        roles = self.layout.roles
        second_roles = ["second"] if "minute" not in roles else []
        return next((role for role in ("time", *_ORDERED_ROLES, *second_roles, "date") if role in roles), None)

    @cached_property
    def date_role(self) -> str | None:
        """The role of the separate date column, or None if the table has none."""
        return next(
            (role for role in (*_ORDERED_ROLES, "date") if role in self.layout.roles and role != self.role), None
        )

    @cached_property
    def date_order(self) -> str:
        """The order that a role or the date's header states: "dmy", "mdy", "ymd", or "" if none does."""
        if role := next((role for role in _ORDERED_ROLES if role in self.layout.roles), None):
            return role.removeprefix("time_")
        header = self.layout.get_header(self.date_role or self.role or "").lower()
        return next((order for pattern, order in _ORDER_BY_HEADER_PATTERN.items() if re.search(pattern, header)), "")

    @cached_property
    def header(self) -> str:
        return self.layout.get_header(self.role) if self.role else ""

    @cached_property
    def unit_s(self) -> float | None:
        """The unit that the header states for a numeric time, in seconds."""
        words = ["itow"] if "itow" in self.header.lower() else split_words(self.header)
        return next((unit_s for word, unit_s in _SECONDS_BY_HEADER_WORD.items() if word in words), None)

    def parse_batch(self, batch: RowBatch, has_position: BoolArray) -> dict[str, FloatArray]:
        """Return the arrays that `finalize_times` combines. Only the rows in `has_position` determine the notation.

        "day_first_s" and "month_first_s" are timestamps or, if "clock" holds the time of day, dates.
        """
        if not self.role:
            return {}
        cells = self.layout.get_cells(batch, self.role)
        is_filled = has_position & (cells != b"")
        nan_values = np.full(len(cells), np.nan)
        times = dict.fromkeys(("day_first_s", "month_first_s", "clock"), nan_values)
        if is_filled.any():
            self.first_timestamp = self.first_timestamp or decode_cell(cells[is_filled.argmax()])
            for notation, candidates in self._iter_notations(batch, cells, is_filled):
                if np.isfinite([values[is_filled] for values in candidates]).any():
                    self.notation = self.notation or notation
                    if notation in (_Notation.CLOCK, _Notation.NUMBER):
                        times["clock"], candidates = candidates[0], self._parse_dates(batch, is_filled) or (nan_values,)
                    times["day_first_s"], times["month_first_s"] = candidates[0], candidates[-1]
                    break
        if "utc_offset" in self.layout.roles:
            local_time_s = np.fmax(times["day_first_s"], times["month_first_s"])
            if self.notation is _Notation.CLOCK:
                local_time_s = local_time_s + times["clock"]
            times["utc_offset_s"] = compute_utc_offsets_s(self.layout.get_cells(batch, "utc_offset"), local_time_s)
        return times

    def _iter_notations(
        self, batch: RowBatch, cells: Cells, is_filled: BoolArray
    ) -> Iterator[tuple[_Notation, tuple[FloatArray, ...]]]:
        """Yield the values of `cells` in each notation, in order of precedence."""
        layout = self.layout
        if self.role == "date":
            yield _Notation.CALENDAR, (self._parse_calendar_columns(batch),)
        if not _NUMBER_PATTERN.fullmatch(cells[is_filled.argmax()]):
            yield _Notation.CALENDAR, self._parse_in_both_orders(cells, is_filled)
            clock_s = parse_timestamps(np.strings.add(b"1970-01-01 ", cells))
            yield _Notation.CLOCK, (np.where(np.isnan(parse_numbers(cells)), clock_s, np.nan),)
        numbers = parse_numbers(cells)
        if "week" in layout.roles:
            weeks = parse_numbers(layout.get_cells(batch, "week"))
            yield _Notation.GPS_WEEK, (from_gps_week(weeks, numbers * (self.unit_s or 1)),)
        yield _Notation.EPOCH_OFFSET, (parse_numeric_times(cells),)
        if self.date_role:
            yield _Notation.CALENDAR, (self._parse_calendar_columns(batch),)
            yield _Notation.CALENDAR, self._parse_in_both_orders(self._get_date_cells(batch), is_filled)
        yield _Notation.NUMBER, (numbers,)

    def _parse_calendar_columns(self, batch: RowBatch) -> FloatArray:
        """Return the times in the six columns from year to second, or NaN if the table lacks one."""
        year, month, day, hour, minute, second = (
            parse_numbers(self.layout.get_cells(batch, role)) for role in _CALENDAR_ROLES
        )
        return compute_midnight_s(year, month, day) + hour * 3600 + minute * 60 + second

    def _get_date_cells(self, batch: RowBatch) -> Cells:
        """Return the date column, without the time of day that a spreadsheet appends to a date."""
        cells = self.layout.get_cells(batch, self.date_role or "")
        for midnight in (b" 00:00:00", b" 00:00"):
            cells = np.strings.replace(cells, midnight, b"")
        return cells

    def _parse_in_both_orders(self, cells: Cells, is_filled: BoolArray) -> tuple[FloatArray, ...]:
        """Return the timestamps in `cells` parsed day-first and, if the order is ambiguous, month-first."""
        first_cell = cells[is_filled.argmax()].strip()
        if self.date_order == "ymd" and re.match(rb"\d\d(?:\d{4})?\D", first_cell):
            return (parse_timestamps(np.strings.add(b"20", np.strings.lstrip(cells))),)
        orders = (False, True) if _AMBIGUOUS_DATE_PATTERN.search(first_cell) else (False,)
        return tuple(parse_timestamps(cells, month_first=month_first) for month_first in orders)

    def _parse_dates(self, batch: RowBatch, is_filled: BoolArray) -> tuple[FloatArray, ...]:
        """Return the midnight of each date, as in `_parse_in_both_orders`, or () if there is no date column."""
        if not self.date_role:
            return ()
        cells = self._get_date_cells(batch)
        first_date = decode_cell(cells[is_filled.argmax()])
        self.first_date = self.first_date or first_date
        if re.fullmatch(r"\d{5,6}", first_date) and self.date_order:
            parts = dict(zip(self.date_order, split_digit_pairs(parse_numbers(cells)), strict=True))
            return (compute_midnight_s(parts["y"], parts["m"], parts["d"]),)
        if re.fullmatch("[0-9]{5}", first_date) and int(first_date) in _UNAMBIGUOUS_SERIAL_DAYS:
            return ((parse_numbers(cells) - UNIX_EPOCH_SERIAL_DAY) * DAY_S,)
        return self._parse_in_both_orders(join_columns(cells, np.array(b"00:00")), is_filled)

    def finalize_times(self, fixes: FixArrays) -> None:
        """Replace the arrays from `parse_batch` in `fixes` with "time_s", which is UTC if the table has dates.

        Raise `Ambiguous` if both date orders are equally valid and give different times.
        """
        if not self.role:
            return
        source, has_position = self.layout.source, np.isfinite(fixes["lat"])
        time_s = self._select_date_order(fixes.pop("day_first_s"), fixes.pop("month_first_s"))
        clock, utc_offset_s = np.where(has_position, fixes.pop("clock"), np.nan), fixes.pop("utc_offset_s", None)
        if self.notation in (_Notation.CLOCK, _Notation.NUMBER):
            clock_s, is_time_of_day = (
                (clock, True) if self.notation is _Notation.CLOCK else self._convert_numbers(clock, time_s)
            )
            if not (is_time_of_day and np.isfinite(time_s).any()) and np.isfinite(clock_s).any():
                fixes["time_s"] = unwrap_cyclic_times(clock_s, DAY_S if np.nanmax(clock_s) <= DAY_S else WEEK_S)
                hint = ""
                if self.first_date.isdigit():
                    hint = f" To use {self.first_date!r}, assign its column the role time_dmy, time_mdy or time_ymd."
                source.add_warning(f"The fixes have no known date, so only their time intervals are used.{hint}")
                return
            time_s = time_s + (clock_s if self.notation is _Notation.CLOCK else clock_s % DAY_S)
        fixes["time_s"] = self._convert_to_utc(time_s, utc_offset_s)
        is_unknown = np.isnan(time_s[has_position])
        if self.first_timestamp and is_unknown.all():
            source.add_warning(
                f"The times are unknown because {self.first_timestamp[:40]!r} is not a date with a time of day."
            )
        elif self.first_timestamp and is_unknown.any():
            source.add_warning(f"Fixes with a missing or invalid timestamp: {is_unknown.sum():,}.")

    def _select_date_order(self, day_first_s: FloatArray, month_first_s: FloatArray) -> FloatArray:
        """Return the times in the stated order or, if there is none, in the order with fewer parse failures."""
        failure_difference = np.isnan(month_first_s).sum() - np.isnan(day_first_s).sum()
        day_first_score = {"dmy": 1, "ymd": 1, "mdy": -1}.get(self.date_order, failure_difference)
        if not day_first_score and not np.array_equal(day_first_s, month_first_s, equal_nan=True):
            raise self.layout.make_ambiguity_error(
                f"The order of day and month in {self.first_date or self.first_timestamp!r} is ambiguous.",
                [self.layout.roles[(self.date_role if self.first_date else None) or self.role or ""]],
                ("time_dmy", "time_mdy"),
                MissingInformation.DATE_ORDER,
            )
        return month_first_s if day_first_score < 0 else day_first_s

    def _convert_numbers(self, numbers: FloatArray, midnight_s: FloatArray) -> tuple[FloatArray, bool]:
        """Return `numbers` in seconds, or NaN if their unit is unknown, and whether they count from a midnight."""
        words = set(split_words(self.header))
        has_time_scale = find_gps_offset_s(self.header) is not None
        seconds = numbers * (self.unit_s or 1)
        is_known = np.isfinite(numbers + midnight_s)
        weekdays = (midnight_s[is_known] - GPS_EPOCH_S) % WEEK_S // DAY_S
        is_time_of_week = bool(
            is_known.any() and np.median(weekdays == seconds[is_known] // DAY_S) and np.nanmax(seconds) >= DAY_S
        )
        if self.unit_s or (has_time_scale and is_time_of_week):
            is_time_of_day = np.nanmax(seconds) <= DAY_S and (
                has_time_scale or bool(words & {"utc", "day", "week", "tow", "sow"})
            )
            return np.where(seconds < GPS_EPOCH_S, seconds, np.nan), bool(is_time_of_week or is_time_of_day)
        hours, minutes, clock_seconds = split_digit_pairs(numbers)
        is_invalid = (numbers < 0) | (hours > 23) | (minutes > 59) | (clock_seconds >= 61)
        if re.match(r"\d{5,6}\b", self.first_timestamp) and not is_invalid.any():
            return hours * 3600 + minutes * 60 + clock_seconds, True
        if is_time_of_week or (has_time_scale and np.nanmax(seconds) <= WEEK_S):
            return seconds, is_time_of_week
        return numbers * np.nan, False

    def _convert_to_utc(self, time_s: FloatArray, utc_offset_s: FloatArray | None) -> FloatArray:
        """Convert `time_s` to UTC with the time scale or zone in the header, or otherwise with `utc_offset_s`."""
        gps_offset_s, header_offset_s = find_gps_offset_s(self.header), find_header_offset_s(self.header)
        if self.notation is _Notation.GPS_WEEK:
            return time_s if header_offset_s == 0 else convert_gps_to_utc(time_s)
        if self.notation is _Notation.EPOCH_OFFSET:
            # Loggers also write Unix time under "GPS time". Counted from the GPS epoch, it is ten years in the future.
            is_unix_time = gps_offset_s != 0 or (time_s + GPS_EPOCH_S > time.time() + DAY_S).any()
            return time_s if is_unix_time else convert_gps_to_utc(time_s + GPS_EPOCH_S)
        if _CELL_UTC_OFFSET_PATTERN.search(self.first_timestamp):
            return time_s
        if gps_offset_s is not None:
            return convert_gps_to_utc(time_s - gps_offset_s)
        if header_offset_s is not None:
            return time_s - header_offset_s
        if utc_offset_s is not None and np.isfinite(utc_offset_s).any():
            return time_s - utc_offset_s
        if utc_offset_s is not None or "local" in split_words(self.header):
            self.layout.source.add_warning("The times have no valid UTC offset, so they are interpreted as UTC.")
        return time_s
