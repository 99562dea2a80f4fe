"""The reader for the NovAtel logs BESTPOS and BESTGNSSPOS, in ASCII, abbreviated ASCII or binary.

The layouts are those of the OEM7 Commands and Logs Reference Manual.
"""

import re
import struct
import zlib
from collections import Counter
from collections.abc import Buffer, Iterable, Iterator
from itertools import compress, repeat

import numpy as np

from trackfit_gui.formats.readers.binary_frames import decode_field, iter_frame_blocks
from trackfit_gui.formats.readers.contents import (
    Contents,
    FixArrays,
    Run,
    concatenate_fixes,
    drop_repeated_fixes,
    report_corrupt_messages,
    select_fixes,
)
from trackfit_gui.formats.readers.quality import NO_FIX, parse_quality
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import map_cells, parse_numbers
from trackfit_gui.formats.tables.text import split_block
from trackfit_gui.formats.tables.times import convert_gps_to_utc, from_gps_week
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.model import FixQuality, HeightDatum

_BINARY_HEADER_BYTES, _BINARY_FRAME_BYTES = 28, 104
# The synchronization bytes, the header length and the message ID.
_BESTPOS_PREFIX, _BESTGNSSPOS_PREFIX = (
    b"\xaa\x44\x12" + struct.pack("<BH", _BINARY_HEADER_BYTES, message_id) for message_id in (42, 1429)
)
_SOURCE_MASK = 0x1F  # the bits of the message type that are nonzero for a secondary antenna
_UNKNOWN_TIME_STATUS, _WGS84_DATUM_ID = 20, 61
_QUALITY_BY_POSITION_TYPE = {
    **dict.fromkeys((0, 1), NO_FIX),  # NONE, and FIXEDPOS, which is entered manually
    **dict.fromkeys((16, 53), FixQuality.SINGLE),
    **dict.fromkeys((17, 18, 52, 54), FixQuality.DIFFERENTIAL),
    19: FixQuality.DEAD_RECKONING,
    **dict.fromkeys((32, 33, 34, 55, 68, 69, 73, 74, 77, 78, 79, 80), FixQuality.RTK_FLOAT),
    **dict.fromkeys((48, 49, 50, 51, 56), FixQuality.RTK_FIXED),
}
# The index among the ASCII fields, the offset in a binary frame, and the binary type of each numeric field.
_LOCATION_BY_FIELD = {
    "week": (5, 14, "<u2"),
    "time_of_week_s": (6, 16, "<u4"),
    "lat": (12, 36, "<f8"),
    "lon": (13, 44, "<f8"),
    "height_m": (14, 52, "<f8"),
    "geoid_separation_m": (15, 60, "<f4"),
    "lat_sigma_m": (17, 68, "<f4"),
    "lon_sigma_m": (18, 72, "<f4"),
}
_ASCII_PATTERN = re.compile(rb"#(BEST(?:GNSS)?POSA,[^#*\n]{0,400}+)(?:\*([0-9a-fA-F]{8}))?")
# An abbreviated log has no CRC, so only the line break shows that it is complete.
_ABBREVIATED_PATTERN = re.compile(rb"<(BEST(?:GNSS)?POS [^<\n]{0,150}+)\n<( [^<\n]{0,300}+)\n")
_MAX_ASCII_LOG_BYTES = 500
_TEXT_DETECTION_PATTERN = re.compile(rb"#BEST(?:GNSS)?POSA,|<BEST(?:GNSS)?POS ")
_LOG_START_PATTERN = re.compile(rb"[#<]BEST")


def recognises(source: Source) -> bool:
    """Return whether the head of `source` contains the start of a position log."""
    return _is_binary(source) or bool(_TEXT_DETECTION_PATTERN.search(source.head.replace(b"\0", b"")))


def _is_binary(source: Source) -> bool:
    return _BESTPOS_PREFIX in source.head or _BESTGNSSPOS_PREFIX in source.head


def read(source: Source) -> Contents:
    """Return one run of BESTPOS fixes, or of BESTGNSSPOS fixes if there are none. Corrupt logs are counted."""
    message_counts: Counter[str] = Counter()
    iter_batches = _iter_binary_batches if _is_binary(source) else _iter_text_batches
    logs = concatenate_fixes(source, iter_batches(source, message_counts))
    report_corrupt_messages(source, message_counts["corrupt"])
    if not logs:
        return Contents()
    if logs["is_bestpos"].any():
        logs = select_fixes(logs, logs["is_bestpos"])
    is_valid = logs["is_computed"] | (logs["quality"] == FixQuality.DEAD_RECKONING)
    if (is_valid & ~logs["is_wgs84"]).any():
        raise source.make_error("The positions are not in the WGS84 datum. Set the receiver's DATUM to WGS84.")
    gps_time_s = np.where(logs["has_time"], from_gps_week(logs["week"], logs["time_of_week_s"]), np.nan)
    fixes = {name: logs[name] for name in ("lat", "lon", "height_m", "geoid_separation_m")} | {
        "time_s": convert_gps_to_utc(gps_time_s),
        "accuracy_m": np.hypot(logs["lat_sigma_m"], logs["lon_sigma_m"]),
        "quality": np.where(is_valid, logs["quality"], NO_FIX).astype(np.uint8),
    }
    # The receiver subtracts the undulation from the ellipsoidal height, and the user can set it to zero.
    if fixes["geoid_separation_m"].any():
        return Contents(runs=[Run(drop_repeated_fixes(source, fixes), height_datum=HeightDatum.SEA_LEVEL)])
    del fixes["geoid_separation_m"]
    return Contents(runs=[Run(drop_repeated_fixes(source, fixes), height_datum=HeightDatum.ELLIPSOID)])


def _compute_crcs(messages: Iterable[Buffer]) -> IntArray:
    """Return NovAtel's CRC-32 of each of `messages`, which is that of zlib without the initial and final inversions."""
    return np.fromiter(map(zlib.crc32, messages, repeat(0xFFFFFFFF), strict=False), np.int64) ^ 0xFFFFFFFF


def _iter_binary_batches(source: Source, message_counts: Counter[str]) -> Iterator[FixArrays]:
    quality_by_type = np.zeros(256, np.uint8)
    quality_by_type[list(_QUALITY_BY_POSITION_TYPE)] = list(_QUALITY_BY_POSITION_TYPE.values())
    for block in iter_frame_blocks(source, _BESTPOS_PREFIX[0], _BINARY_FRAME_BYTES):
        for prefix in (_BESTPOS_PREFIX, _BESTGNSSPOS_PREFIX):
            _, frames = block.find_frames(prefix, _BINARY_FRAME_BYTES)
            # The CRC of a frame that includes its own CRC is zero.
            is_valid = _compute_crcs(frames) == 0
            message_counts["corrupt"] += int((~is_valid).sum())
            frames = frames[is_valid & (frames[:, 6] & _SOURCE_MASK == 0)]
            logs = {
                name: decode_field(frames, offset, dtype).astype(float)
                for name, (_, offset, dtype) in _LOCATION_BY_FIELD.items()
            }
            yield logs | {
                "time_of_week_s": logs["time_of_week_s"] / 1000,
                "is_bestpos": np.full(len(frames), prefix == _BESTPOS_PREFIX),
                "has_time": frames[:, 13] != _UNKNOWN_TIME_STATUS,
                "is_computed": decode_field(frames, 28, "<u4") == 0,
                "quality": quality_by_type[frames[:, 32]],
                "is_wgs84": decode_field(frames, 64, "<u4") == _WGS84_DATUM_ID,
            }


def _iter_text_batches(source: Source, message_counts: Counter[str]) -> Iterator[FixArrays]:
    for text in source.iter_message_blocks(_LOG_START_PATTERN, _MAX_ASCII_LOG_BYTES):
        matches = _ASCII_PATTERN.findall(text)
        bodies = [body for body, crc in matches if crc]
        expected_crcs = np.frombuffer(bytes.fromhex(b"".join([crc for _, crc in matches])), ">u4")
        lines = list(compress(bodies, (_compute_crcs(bodies) == expected_crcs).tolist()))
        message_counts["corrupt"] += len(matches) - len(lines)
        if b"<" in text:
            logs = [b",".join((header + body).split()) for header, body in _ABBREVIATED_PATTERN.findall(text)]
            message_counts["corrupt"] += text.count(b"<BESTPOS ") + text.count(b"<BESTGNSSPOS ") - len(logs)
            lines += logs
        if not lines:
            continue
        get_column = split_block(b"\n".join(lines).replace(b";", b",")).get_column
        yield {name: parse_numbers(get_column(index)) for name, (index, _, _) in _LOCATION_BY_FIELD.items()} | {
            "is_bestpos": np.strings.startswith(get_column(0), b"BESTPOS"),
            "has_time": get_column(4) != b"UNKNOWN",
            "is_computed": get_column(10) == b"SOL_COMPUTED",
            "quality": map_cells(get_column(11), parse_quality).astype(np.uint8),
            "is_wgs84": np.isin(get_column(16), [b"WGS84", b"%d" % _WGS84_DATUM_ID]),
        }
