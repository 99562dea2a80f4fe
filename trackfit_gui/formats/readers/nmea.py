"""The NMEA 0183 reader. It accepts any talker ID, and sentences embedded in logger text or binary frames."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trackfit_gui.formats.readers.contents import (
    Contents,
    FixArrays,
    Run,
    concatenate_fixes,
    report_corrupt_messages,
    select_fixes,
)
from trackfit_gui.formats.readers.epochs import find_nearest_epochs, subtract_cyclic_times, unwrap_cyclic_times
from trackfit_gui.formats.readers.quality import NO_FIX, QUALITY_BY_GGA_CODE
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import Cells, map_cells, parse_numbers
from trackfit_gui.formats.tables.table import RowBatch
from trackfit_gui.formats.tables.text import split_block
from trackfit_gui.formats.tables.times import DAY_S, compute_midnight_s, split_digit_pairs
from trackfit_gui.formats.tables.units import from_ddmm
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import FixQuality, HeightDatum


@dataclass(frozen=True)
class _FieldIndices:
    """The field indices of a sentence type. Field 0 is the sentence address, so 0 marks an absent field."""

    time: int
    last_required: int
    lat: int = 0  # followed by the N/S indicator, the longitude and the E/W indicator
    mode: int = 0
    status: int = 0
    height: int = 0
    geoid_separation: int = 0


# The position sentences come first, in order of precedence.
_FIELDS_BY_SENTENCE_TYPE = {
    b"GGA": _FieldIndices(time=1, last_required=12, lat=2, mode=6, height=9, geoid_separation=11),
    b"GNS": _FieldIndices(time=1, last_required=10, lat=2, mode=6, height=9, geoid_separation=10),
    b"RMC": _FieldIndices(time=1, last_required=9, lat=3, mode=12, status=2),
    b"GLL": _FieldIndices(time=5, last_required=4, lat=1, mode=7, status=6),
    b"ZDA": _FieldIndices(time=1, last_required=4),
    b"GST": _FieldIndices(time=1, last_required=7),
}
_GGA, _GNS, _RMC, _GLL, _ZDA, _GST = range(len(_FIELDS_BY_SENTENCE_TYPE))
_SENTENCE_PATTERN = re.compile(
    rb"\$([A-OQ-Z][A-Z](?:%b),[ -#%%-)+-~]{0,200})(\*[0-9A-Fa-f]{2}|\n|)" % b"|".join(_FIELDS_BY_SENTENCE_TYPE)
)
_DETECTION_PATTERN = re.compile(rb"\$[A-Z]{2}(?:GGA|GNS|RMC|GLL)(?:,[\w. -]{0,20}){4}")
# The mode indicators of RMC, GLL and GNS, in order of precedence. GNS has one indicator per constellation.
_QUALITY_BY_MODE = {
    "R": FixQuality.RTK_FIXED,
    "F": FixQuality.RTK_FLOAT,
    "D": FixQuality.DIFFERENTIAL,
    "P": FixQuality.SINGLE,
    "A": FixQuality.SINGLE,
    "E": FixQuality.DEAD_RECKONING,
    "N": NO_FIX,
    "M": NO_FIX,  # manual input
    "S": NO_FIX,  # simulation
}
_SENTENCE_START_PATTERN = re.compile(rb"\$")
_MAX_SENTENCE_BYTES = 300
# Receivers with these talker IDs were rare (GN, GL) or did not exist before 2011.
_MULTI_GNSS_PATTERN = re.compile(rb"\$(?:G[NLABQI]|BD)(?:GGA|RMC|GNS|GSA|GSV),")
_MULTI_GNSS_MIN_TIME_S = 1_293_840_000
# Loggers that buffer sentences write them out of order by up to this interval.
_MAX_REORDERING_S = 3.0
_HEX_DIGIT_VALUES = np.array([int(chr(byte), 16) if byte in b"0123456789abcdefABCDEF" else 0 for byte in range(256)])


def recognises(source: Source) -> bool:
    """Return whether the head of `source` contains a position sentence."""
    return bool(_DETECTION_PATTERN.search(source.head.replace(b"\0", b"")))


def read(source: Source) -> Contents:
    """Return one run with one fix per epoch. Corrupt sentences are skipped and counted in a warning."""
    message_counts: Counter[str] = Counter()
    sentences = concatenate_fixes(source, _iter_sentence_batches(source, message_counts))
    if not sentences:
        return Contents()
    # If most sentences have a checksum, those without one are truncated.
    has_checksum = sentences.pop("has_checksum")
    if 2 * has_checksum.sum() > len(has_checksum) and not has_checksum.all():
        message_counts["corrupt"] += int((~has_checksum).sum())
        sentences = select_fixes(sentences, has_checksum)
    report_corrupt_messages(source, message_counts["corrupt"])
    if not (fixes := _merge_epochs(source, sentences)):
        return Contents()
    # A receiver without a geoid model reports an empty or zero separation, and its altitude can be in either datum.
    has_geoid = np.nan_to_num(fixes["geoid_separation_m"][fixes["quality"] != NO_FIX]).any()
    if not has_geoid:
        del fixes["geoid_separation_m"]
    datum = HeightDatum.SEA_LEVEL if has_geoid else HeightDatum.UNKNOWN
    min_time_s = _MULTI_GNSS_MIN_TIME_S if _MULTI_GNSS_PATTERN.search(source.head) else 0
    return Contents(runs=[Run(fixes, height_datum=datum, min_time_s=min_time_s)])


def _iter_sentence_batches(source: Source, message_counts: Counter[str]) -> Iterator[FixArrays]:
    """Yield the fields of the valid sentences in each block, and count the others in `message_counts["corrupt"]`."""
    for text in source.iter_message_blocks(_SENTENCE_START_PATTERN, _MAX_SENTENCE_BYTES):
        yield from _parse_sentences(text, message_counts)


def _parse_sentences(text: bytes, message_counts: Counter[str]) -> Iterator[FixArrays]:
    if not (matches := _SENTENCE_PATTERN.findall(text)):
        return
    bodies, terminators = zip(*matches, strict=True)
    block = b"\n".join(bodies) + b"\n"
    characters = np.frombuffer(block, np.uint8)
    starts = np.concatenate([[0], np.flatnonzero(characters == ord("\n"))[:-1] + 1])
    delimiter, high_digit, low_digit = np.array(terminators, "S3").view(np.uint8).reshape(-1, 3).T
    has_checksum = delimiter == ord("*")
    actual_checksums = np.bitwise_xor.reduceat(characters, starts) ^ ord("\n")
    expected_checksums = _HEX_DIGIT_VALUES[high_digit] * 16 + _HEX_DIGIT_VALUES[low_digit]
    is_valid = np.where(has_checksum, actual_checksums == expected_checksums, delimiter == ord("\n"))
    comma_counts = np.add.reduceat(characters == ord(","), starts, dtype=int)
    batch = split_block(block)
    type_names = np.ascontiguousarray(characters[starts[:, None] + [2, 3, 4]]).view("S3")[:, 0]
    types = map_cells(type_names, _parse_sentence_type).astype(np.int8)

    sentences: FixArrays = {
        name: np.full(len(types), np.nan)
        for name in ("lat", "lon", "time_of_day_s", "value_m", "geoid_separation_m", "date_s")
    }
    sentences |= {"type": types, "has_checksum": has_checksum, "quality": np.zeros(len(types), np.uint8)}
    for sentence_type, fields in enumerate(_FIELDS_BY_SENTENCE_TYPE.values()):
        is_valid &= (types != sentence_type) | (comma_counts >= fields.last_required)
        if len(row_indices := np.flatnonzero(is_valid & (types == sentence_type))):
            for name, values in _parse_fields(sentence_type, fields, batch, row_indices).items():
                sentences[name][row_indices] = values
    message_counts["corrupt"] += int((~is_valid).sum())
    yield select_fixes(sentences, is_valid)


def _parse_sentence_type(name: str) -> int:
    return list(_FIELDS_BY_SENTENCE_TYPE).index(name.encode())


def _parse_fields(sentence_type: int, fields: _FieldIndices, batch: RowBatch, row_indices: IntArray) -> FixArrays:
    """Parse the sentences at `row_indices`. "value_m" is the height of a position, or the accuracy from GST."""

    def get_field(index: int) -> Cells:
        return batch.get_column(index)[row_indices]

    def parse_field(index: int) -> FloatArray:
        return parse_numbers(get_field(index))

    hours, minutes, seconds = split_digit_pairs(parse_field(fields.time))
    values: FixArrays = {"time_of_day_s": np.round(hours * 3600 + minutes * 60 + seconds, 3)}
    if sentence_type == _GST:
        return values | {"value_m": np.hypot(parse_field(6), parse_field(7))}
    if sentence_type == _ZDA:
        return values | {"date_s": compute_midnight_s(parse_field(4), parse_field(3), parse_field(2))}
    lat = _parse_degrees(get_field(fields.lat), get_field(fields.lat + 1), b"N", b"S")
    lon = _parse_degrees(get_field(fields.lat + 2), get_field(fields.lat + 3), b"E", b"W")
    quality = map_cells(get_field(fields.mode), _parse_mode)
    if fields.status:
        quality[(get_field(fields.status) == b"V") & (quality != FixQuality.DEAD_RECKONING)] = NO_FIX
    quality[np.isnan(lat + lon)] = NO_FIX
    if fields.height:
        values["value_m"] = parse_field(fields.height)
        values["geoid_separation_m"] = parse_field(fields.geoid_separation)
    if sentence_type == _RMC:  # before its first fix, a receiver reports the firmware's default date
        day, month, year = split_digit_pairs(parse_field(9))
        values["date_s"] = np.where(quality == NO_FIX, np.nan, compute_midnight_s(year, month, day))
    return values | {"lat": lat, "lon": lon, "quality": quality}


def _parse_degrees(cells: Cells, hemispheres: Cells, positive_letter: bytes, negative_letter: bytes) -> FloatArray:
    ddmm = parse_numbers(cells)
    conditions = [ddmm < 0, hemispheres == positive_letter, hemispheres == negative_letter]
    return np.select(conditions, [np.nan, 1, -1], np.nan) * from_ddmm(ddmm)


def _parse_mode(mode: str) -> int:
    if mode.isdigit():
        return QUALITY_BY_GGA_CODE.get(int(mode), FixQuality.UNKNOWN)
    return next((quality for letter, quality in _QUALITY_BY_MODE.items() if letter in mode), FixQuality.UNKNOWN)


def _merge_epochs(source: Source, sentences: FixArrays) -> FixArrays:
    """Return one fix per epoch, with the date from RMC or ZDA and the accuracy from GST."""
    types, time_of_day_s = sentences["type"], sentences["time_of_day_s"]
    is_invalid = sentences["quality"] == NO_FIX
    # GLL is only a fallback, because some receivers timestamp it one second late.
    position_indices = np.flatnonzero(types < _GLL if ((types < _GLL) & ~is_invalid).any() else types == _GLL)
    if not len(position_indices):
        return {}
    selected_indices, is_rejected = _select_epoch_sentences(source, sentences, position_indices)
    quality = sentences["quality"][selected_indices]
    quality[is_rejected & (quality != FixQuality.DEAD_RECKONING)] = NO_FIX
    fixes = {
        "lat": sentences["lat"][selected_indices],
        "lon": sentences["lon"][selected_indices],
        "height_m": sentences["value_m"][selected_indices],
        "geoid_separation_m": sentences["geoid_separation_m"][selected_indices],
        "quality": quality,
    }

    has_date = np.isfinite(sentences["date_s"] + time_of_day_s)
    has_rmc_date = has_date & (types == _RMC)
    if len(date_indices := np.flatnonzero(has_rmc_date if has_rmc_date.any() else has_date)):
        source.progress.check_cancelled()
        nearest_indices = find_nearest_epochs(date_indices, selected_indices, time_of_day_s, DAY_S)
        source.progress.check_cancelled()
        elapsed_s = subtract_cyclic_times(time_of_day_s[selected_indices], time_of_day_s[nearest_indices], DAY_S)
        fixes["time_s"] = sentences["date_s"][nearest_indices] + time_of_day_s[nearest_indices] + elapsed_s
    else:
        fixes["time_s"] = unwrap_cyclic_times(time_of_day_s[selected_indices], DAY_S)
    if len(gst_indices := np.flatnonzero(types == _GST)):
        source.progress.check_cancelled()
        nearest_indices = find_nearest_epochs(gst_indices, selected_indices, time_of_day_s, DAY_S)
        is_same_epoch = time_of_day_s[nearest_indices] == time_of_day_s[selected_indices]
        fixes["accuracy_m"] = np.where(is_same_epoch, sentences["value_m"][nearest_indices], np.nan)
    return fixes


def _select_epoch_sentences(source: Source, sentences: FixArrays, indices: IntArray) -> tuple[IntArray, BoolArray]:
    """Group the position sentences at `indices` into epochs.

    Return, for each epoch, the index of the valid sentence with the highest precedence, and whether any sentence type
    reports the epoch as invalid.
    """
    time_of_day_s = sentences["time_of_day_s"]
    source.progress.check_cancelled()
    indices = indices[_compute_time_order(time_of_day_s[indices])]
    source.progress.check_cancelled()
    epochs = np.cumsum(np.concatenate([[False], time_of_day_s[indices[1:]] != time_of_day_s[indices[:-1]]]))
    types, has_fix = sentences["type"][indices], sentences["quality"][indices] != NO_FIX
    selected_indices = np.zeros(epochs[-1] + 1, int)
    selected_indices[epochs] = indices
    is_rejected = np.zeros(len(selected_indices), bool)
    for sentence_type in (_GLL, _RMC, _GNS, _GGA):
        source.progress.check_cancelled()
        is_type = types == sentence_type
        is_valid = is_type & has_fix
        selected_indices[epochs[is_valid]] = indices[is_valid]
        is_rejected_by_type = np.zeros(len(selected_indices), bool)
        is_rejected_by_type[epochs[is_type]] = True
        is_rejected_by_type[epochs[is_valid]] = False  # a valid fix from any one talker is sufficient
        is_rejected |= is_rejected_by_type
    return selected_indices, is_rejected


def _compute_time_order(time_of_day_s: FloatArray) -> IntArray:
    """Return the indices that sort sentences by time. A backward step above `_MAX_REORDERING_S` starts a later run."""
    steps_s = np.nan_to_num(subtract_cyclic_times(time_of_day_s[1:], time_of_day_s[:-1], DAY_S))
    steps_s[steps_s < -_MAX_REORDERING_S] = DAY_S
    return np.argsort(np.concatenate([[0], np.cumsum(np.round(steps_s * 1000))]), kind="stable")
