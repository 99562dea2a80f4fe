"""The reader for binary u-blox UBX logs. pyubx2 defines the message layouts, which are decoded with numpy."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np
lazy import pyubx2

from trackfit_gui.formats.readers.binary_frames import FrameBlock, Frames, decode_field, iter_frame_blocks
from trackfit_gui.formats.readers.contents import (
    Contents,
    FixArrays,
    Run,
    concatenate_fixes,
    drop_repeated_fixes,
    report_corrupt_messages,
    select_fixes,
)
from trackfit_gui.formats.readers.epochs import find_nearest_epochs, subtract_cyclic_times, unwrap_cyclic_times
from trackfit_gui.formats.readers.quality import NO_FIX
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.times import WEEK_S, compute_midnight_s, convert_gps_to_utc, from_gps_week
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model import FixQuality, HeightDatum

_SYNC = b"\xb5\x62"
_HEADER_BYTES, _CHECKSUM_BYTES = 6, 2
# The position messages come first, in order of precedence. NAV-PVT has 84 bytes in u-blox 7.
_PAYLOAD_SIZES_BY_MESSAGE = {
    "NAV-HPPOSLLH": (36,),
    "NAV-PVT": (92, 84),
    "NAV-POSLLH": (28,),
    "NAV-SOL": (52,),
    "NAV-STATUS": (16,),
    "NAV-TIMEUTC": (20,),
    "NAV-TIMEGPS": (16,),
}
_HPPOSLLH, _PVT, _POSLLH = range(3)
_MAX_FRAME_BYTES = _HEADER_BYTES + max(map(max, _PAYLOAD_SIZES_BY_MESSAGE.values())) + _CHECKSUM_BYTES
_POSITION_FIELDS = ("lat", "lon", "height_m", "geoid_separation_m", "accuracy_m")
# The fields that must be set for the time of a message to be valid. Each message has a subset of them.
_TIME_FLAGS = ("validDate", "validTime", "validUTC", "wknSet", "towSet", "weekValid", "towValid")
_DEAD_RECKONING_FIX, _2D_FIX, _COMBINED_FIX = 1, 2, 4
_CARRIER_FLOAT, _CARRIER_FIXED = 1, 2
# The synchronization bytes, and the classes NAV and RXM.
_DETECTION_PATTERN = re.compile(_SYNC + rb"[\x01\x02]")


def recognises(source: Source) -> bool:
    """Return whether `source` starts with a navigation or measurement frame, or has several in its head."""
    # One match in 64 kB occurs by chance in 1% of binary files.
    return bool(_DETECTION_PATTERN.match(source.head)) or len(_DETECTION_PATTERN.findall(source.head)) > 2


def read(source: Source) -> Contents:
    """Return one run with one fix per epoch. Corrupt frames are skipped and counted in a warning."""
    message_counts: Counter[str] = Counter()
    blocks = iter_frame_blocks(source, _SYNC[0], _MAX_FRAME_BYTES)
    messages = concatenate_fixes(source, (_parse_block(block, message_counts) for block in blocks))
    report_corrupt_messages(source, message_counts["corrupt"])
    position_counts = np.bincount(messages["type"], minlength=_POSLLH + 1)[: _POSLLH + 1]
    if not position_counts.any():
        source.add_warning(
            "The UBX log has no NAV-PVT, NAV-HPPOSLLH or NAV-POSLLH messages. "
            "Raw measurements must be post-processed first, for example with RTKLIB."
        )
        return Contents()
    fixes = _merge_epochs(messages, np.flatnonzero(messages["type"] == position_counts.argmax()))
    return Contents(runs=[Run(drop_repeated_fixes(source, fixes), height_datum=HeightDatum.SEA_LEVEL)])


def _parse_block(block: FrameBlock, message_counts: Counter[str]) -> FixArrays:
    """Return the messages of `block` in file order, and count the invalid frames in `message_counts["corrupt"]`."""
    batches: list[FixArrays] = []
    for message_type, (name, payload_sizes) in enumerate(_PAYLOAD_SIZES_BY_MESSAGE.items()):
        for payload_bytes in payload_sizes:
            prefix = _SYNC + _find_message_id(name) + payload_bytes.to_bytes(2, "little")
            offsets, frames = block.find_frames(prefix, _HEADER_BYTES + payload_bytes + _CHECKSUM_BYTES)
            # The Fletcher checksum is the sum of the bytes and the sum of their partial sums, modulo 256.
            partial_sums = np.cumsum(frames[:, len(_SYNC) : -_CHECKSUM_BYTES], axis=1, dtype=np.uint8)
            is_valid = (partial_sums[:, -1] == frames[:, -2]) & (partial_sums.sum(1, np.uint8) == frames[:, -1])
            message_counts["corrupt"] += int((~is_valid).sum())
            if is_valid.any() or not batches:
                fields = dict(_iter_fields(name, frames[is_valid, _HEADER_BYTES:-_CHECKSUM_BYTES]))
                types = np.full(is_valid.sum(), message_type, np.uint8)
                batches.append(_convert_fields(fields) | {"type": types, "offset": offsets[is_valid]})
    messages = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    return select_fixes(messages, np.argsort(messages.pop("offset")))


@cache
def _find_message_id(name: str) -> bytes:
    return next(message_id for message_id, message_name in pyubx2.UBX_MSGIDS.items() if message_name == name)


def _iter_fields(name: str, payloads: Frames) -> Iterator[tuple[str, FloatArray]]:
    """Yield the name and the scaled values of each field and flag that `payloads` of the message `name` contain."""
    offset = 0
    for field_name, definition in pyubx2.UBX_PAYLOADS_GET[name].items():
        is_bit_field = isinstance(definition[1], dict)
        type_code, size, *scale = ("U", definition[0]) if is_bit_field else definition
        if offset + size > payloads.shape[1]:
            return
        values = decode_field(payloads, offset, f"<{type_code.lower()}{size}").astype(np.int64)
        offset += size
        yield field_name, values.astype(float) * (scale[0] if scale else 1)
        for flag_name, (_, bit_count) in definition[1].items() if is_bit_field else ():
            yield flag_name, (values % (1 << bit_count)).astype(float)
            values >>= bit_count


def _convert_fields(fields: dict[str, FloatArray]) -> FixArrays:
    """Return the position, quality and UTC time in the `fields` of one message type. Absent values are NaN."""
    time_of_week_s = fields["iTOW"] / 1000
    values = dict.fromkeys((*_POSITION_FIELDS, "quality", "time_s"), np.full(len(time_of_week_s), np.nan))
    if "lat" in fields:
        lat, lon, height_mm, sea_level_mm = (
            fields[name] + fields.get(f"_HP{name}", 0) for name in ("lat", "lon", "height", "hMSL")
        )
        values["lat"], values["lon"] = np.where(fields.get("invalidLlh", 0), np.nan, lat), lon
        values["height_m"], values["geoid_separation_m"] = sea_level_mm / 1000, (height_mm - sea_level_mm) / 1000
        values["accuracy_m"] = fields["hAcc"] / 1000
    if (fix_type := fields.get("fixType", fields.get("gpsFix"))) is not None:
        is_ok = next(fields[name] for name in ("gnssFixOk", "gpsFixOk", "gpsfixOK") if name in fields) > 0
        carrier_solution = fields.get("carrSoln", np.zeros(len(fix_type)))
        conditions_by_quality = {
            FixQuality.DEAD_RECKONING: fix_type == _DEAD_RECKONING_FIX,
            NO_FIX: ~is_ok | (fix_type < _2D_FIX) | (fix_type > _COMBINED_FIX),
            FixQuality.RTK_FIXED: carrier_solution == _CARRIER_FIXED,
            FixQuality.RTK_FLOAT: carrier_solution == _CARRIER_FLOAT,
            FixQuality.DIFFERENTIAL: fields["diffSoln"] > 0,
        }
        qualities = np.select(list(conditions_by_quality.values()), list(conditions_by_quality), FixQuality.SINGLE)
        values["quality"] = qualities.astype(float)
    if "year" in fields:
        seconds = fields.get("second", fields.get("sec", 0)) + np.round(fields["nano"] / 1e9, 3)
        midnight_s = compute_midnight_s(fields["year"], fields["month"], fields["day"])
        values["time_s"] = midnight_s + fields["hour"] * 3600 + fields["min"] * 60 + seconds
    elif "week" in fields:
        values["time_s"] = convert_gps_to_utc(from_gps_week(fields["week"], time_of_week_s))
    is_time_valid = np.all([fields[name] for name in _TIME_FLAGS if name in fields], axis=0)
    return values | {"time_s": np.where(is_time_valid, values["time_s"], np.nan), "time_of_week_s": time_of_week_s}


def _merge_epochs(messages: FixArrays, position_indices: IntArray) -> FixArrays:
    """Return the fixes at `position_indices`, completed from the other messages of their epochs."""
    time_of_week_s = messages["time_of_week_s"]
    fixes = {name: messages[name][position_indices] for name in _POSITION_FIELDS}
    fixes["quality"] = np.zeros(len(position_indices), np.uint8)

    def find_nearest_messages(is_candidate: np.ndarray) -> tuple[IntArray, FloatArray]:
        nearest_indices = find_nearest_epochs(np.flatnonzero(is_candidate), position_indices, time_of_week_s, WEEK_S)
        return nearest_indices, subtract_cyclic_times(
            time_of_week_s[position_indices], time_of_week_s[nearest_indices], WEEK_S
        )

    types, has_quality = messages["type"], np.isfinite(messages["quality"])
    # Only NAV-PVT reports the carrier solution in every firmware, so its quality is applied last.
    for is_candidate, names in (
        (types == _HPPOSLLH, _POSITION_FIELDS),
        (has_quality & (types != _PVT), ("quality",)),
        (types == _PVT, ("quality",)),
    ):
        if is_candidate.any():
            nearest_indices, elapsed_s = find_nearest_messages(is_candidate)
            for name in names:
                fixes[name][elapsed_s == 0] = messages[name][nearest_indices[elapsed_s == 0]]
    if (has_time := np.isfinite(messages["time_s"])).any():
        nearest_indices, elapsed_s = find_nearest_messages(has_time)
        return fixes | {"time_s": np.round(messages["time_s"][nearest_indices] + elapsed_s, 3)}
    return fixes | {"time_s": unwrap_cyclic_times(time_of_week_s[position_indices], WEEK_S)}
