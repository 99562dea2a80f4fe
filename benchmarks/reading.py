"""Time reading logs against the standard parser of each format."""

import csv
import gzip
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial, reduce
from importlib.util import find_spec
from operator import xor
from pathlib import Path
from typing import IO

import numpy as np
lazy import fitdecode
lazy import fitfast
lazy import gpxpy
lazy import novatel_edie.oem
lazy import pynmea2
lazy import pyubx2
lazy from tcxreader import TCXReader

from benchmarks.timing import Measurement
from trackfit_gui.formats.logs import read_survey

FIX_COUNT = 200_000
# For the formats in which one of the two readers is too slow for `FIX_COUNT` fixes.
DEVICE_FIX_COUNT = 40_000
WARM_UP_FIX_COUNT = 10

type Fix = tuple[str, float, float, float]  # ISO 8601 timestamp, latitude, longitude, height


def generate_fixes(fix_count: int) -> Iterator[Fix]:
    """Yield a random walk sampled at 5 Hz."""
    rng = np.random.default_rng(1)
    times = np.datetime64("2025-03-17T21:00:00.000") + np.arange(fix_count) * np.timedelta64(200, "ms")
    lat, lon, height_m = (np.cumsum(rng.normal(0, step_sigma, fix_count)) for step_sigma in (2e-5, 3e-5, 0.02))
    yield from zip(
        times.astype(str), (lat + 49.5).tolist(), (lon + 9.9).tolist(), (height_m + 99).tolist(), strict=True
    )


def generate_csv_lines(fix_count: int) -> Iterator[str]:
    yield "time,lat,lon,height"
    for timestamp, lat, lon, height_m in generate_fixes(fix_count):
        yield f"{timestamp}Z,{lat:.8f},{lon:.8f},{height_m:.3f}"


def generate_gpx_lines(fix_count: int) -> Iterator[str]:
    yield '<gpx version="1.1" creator="benchmark" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>'
    for timestamp, lat, lon, height_m in generate_fixes(fix_count):
        yield f'<trkpt lat="{lat:.8f}" lon="{lon:.8f}"><ele>{height_m:.3f}</ele><time>{timestamp}Z</time></trkpt>'
    yield "</trkseg></trk></gpx>"


def generate_nmea_lines(fix_count: int) -> Iterator[str]:
    for timestamp, lat, lon, height_m in generate_fixes(fix_count):
        time_of_day, date = timestamp[11:22].replace(":", ""), timestamp[8:10] + timestamp[5:7] + timestamp[2:4]
        position = f"{int(lat):02}{lat % 1 * 60:09.6f},N,{int(lon):03}{lon % 1 * 60:09.6f},E"
        gga = f"GNGGA,{time_of_day},{position},4,12,0.7,{height_m:.3f},M,47.9,M,,"
        rmc = f"GNRMC,{time_of_day},A,{position},30,45,{date},,,R"
        yield from (f"${sentence}*{reduce(xor, sentence.encode()):02X}" for sentence in (gga, rmc))


def generate_tcx_lines(fix_count: int) -> Iterator[str]:
    namespace = "http://www.garmin.com/xmlschemas/TrainingCenterDatabase/v2"
    yield f'<TrainingCenterDatabase xmlns="{namespace}"><Activities><Activity Sport="Other"><Lap><Track>'
    for timestamp, lat, lon, height_m in generate_fixes(fix_count):
        position = f"<LatitudeDegrees>{lat:.8f}</LatitudeDegrees><LongitudeDegrees>{lon:.8f}</LongitudeDegrees>"
        yield f"<Trackpoint><Time>{timestamp}Z</Time><Position>{position}</Position>"
        yield f"<AltitudeMeters>{height_m:.3f}</AltitudeMeters></Trackpoint>"
    yield "</Track></Lap></Activity></Activities></TrainingCenterDatabase>"


def generate_bestpos_lines(fix_count: int) -> Iterator[str]:
    for index, (_, lat, lon, height_m) in enumerate(generate_fixes(fix_count)):
        body = (
            f"BESTPOSA,COM1,0,71.0,FINESTEERING,2358,{162_018 + index / 5:.3f},02000000,b1f6,16809;SOL_COMPUTED,"
            f'NARROW_INT,{lat:.11f},{lon:.11f},{height_m:.4f},47.9000,WGS84,0.0120,0.0110,0.0240,"",1.000,0.000,'
            "24,21,21,20,00,01,11,33"
        )
        yield f"#{body}*{zlib.crc32(body.encode(), 0xFFFFFFFF) ^ 0xFFFFFFFF:08x}\r"


def encode_lines(generate_lines: Callable[[int], Iterator[str]], fix_count: int) -> bytes:
    return "".join(line + "\n" for line in generate_lines(fix_count)).encode()


def encode_compressed_csv(fix_count: int) -> bytes:
    return gzip.compress(encode_lines(generate_csv_lines, fix_count))


def encode_ubx(fix_count: int) -> bytes:
    """Return NAV-PVT messages with a valid time and an RTK fixed solution."""
    frames = []
    for index, (timestamp, lat, lon, height_m) in enumerate(generate_fixes(fix_count)):
        fix_time = datetime.fromisoformat(timestamp)
        time_fields = (162_018_000 + 200 * index, *fix_time.timetuple()[:6], 7, 20, fix_time.microsecond * 1000)
        position = (round(lon * 1e7), round(lat * 1e7), round(height_m * 1000) + 47_900, round(height_m * 1000), 14)
        body = struct.pack("<2BHIH6BIi4B4iI48x", 1, 7, 92, *time_fields, 3, 0x83, 0, 20, *position)
        frames.append(b"\xb5\x62" + body + pyubx2.calc_checksum(body))
    return b"".join(frames)


def encode_fit(fix_count: int) -> bytes:
    """Return `record` messages with a timestamp, a position and an altitude."""
    records = [struct.pack("<BBBHB12B", 0x40, 0, 0, 20, 4, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85, 2, 2, 0x84)]
    for index, (_, lat, lon, height_m) in enumerate(generate_fixes(fix_count)):
        position = (round(lat / 180 * 2**31), round(lon / 180 * 2**31), round((height_m + 500) * 5))
        records.append(struct.pack("<BIiiH", 0, 1_111_179_600 + index, *position))
    body = b"".join(records)
    content = struct.pack("<BBHI4s", 12, 0x20, 2100, len(body), b".FIT") + body
    return content + struct.pack("<H", fitdecode.utils.compute_crc(content))


def read_with_pyubx2(path: Path) -> object:
    with path.open("rb") as file:
        return [(message.iTOW, message.lat, message.lon) for _, message in pyubx2.UBXReader(file)]


def read_with_edie(path: Path) -> object:
    messages = (log for log in novatel_edie.oem.FileParser(str(path)) if isinstance(log, novatel_edie.oem.Message))
    return [(log.header.milliseconds, log.latitude, log.longitude, log.height) for log in messages]


def read_with_fitfast(path: Path) -> object:
    return fitfast.records(path)


def read_with_tcxreader(path: Path) -> object:
    return TCXReader().read(str(path))


def read_with_gzip_and_csv(path: Path) -> object:
    return read_with_csv(path, gzip.open)


def read_with_csv(path: Path, open_file: Callable[..., IO[str]] = open) -> object:
    with open_file(path, "rt", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        return [
            (datetime.fromisoformat(timestamp).timestamp(), float(lat), float(lon), float(height_m))
            for timestamp, lat, lon, height_m in rows
        ]


def read_with_gpxpy(path: Path) -> object:
    with path.open() as file:
        return gpxpy.parse(file)


def read_with_pynmea2(path: Path) -> object:
    with path.open() as file:
        return [(sentence.timestamp, sentence.latitude, sentence.longitude) for sentence in map(pynmea2.parse, file)]


def measure_reader(reader: Callable[[Path], object], warm_up_path: Path, path: Path) -> tuple[float, str]:
    """Run `reader` on `path` in a new process. Return its CPU time in seconds and the process's peak memory."""
    command = [sys.executable, "-m", "benchmarks.reading", reader.__name__, str(warm_up_path), str(path)]
    process = subprocess.run(command, capture_output=True, text=True, check=True, cwd=Path(__file__).parent.parent)
    duration_s, peak_memory = process.stdout.split(maxsplit=1)
    return float(duration_s), peak_memory.strip()


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    cases = [
        ("CSV", FIX_COUNT, partial(encode_lines, generate_csv_lines), "csv, fromisoformat", read_with_csv),
        ("gzip CSV", FIX_COUNT, encode_compressed_csv, "gzip, csv", read_with_gzip_and_csv),
        ("NMEA", FIX_COUNT, partial(encode_lines, generate_nmea_lines), "pynmea2", read_with_pynmea2),
        ("GPX", FIX_COUNT, partial(encode_lines, generate_gpx_lines), "gpxpy", read_with_gpxpy),
        ("TCX", DEVICE_FIX_COUNT, partial(encode_lines, generate_tcx_lines), "tcxreader", read_with_tcxreader),
        ("FIT", DEVICE_FIX_COUNT, encode_fit, "fitfast", read_with_fitfast),
        ("UBX", DEVICE_FIX_COUNT, encode_ubx, "pyubx2", read_with_pyubx2),
    ]
    if find_spec("novatel_edie"):  # it has no wheel for macOS
        cases.append(("BESTPOS", FIX_COUNT, partial(encode_lines, generate_bestpos_lines), "EDIE", read_with_edie))
    for format_name, full_fix_count, encode_log, baseline, baseline_reader in cases:
        fix_count = round(full_fix_count * scale)
        with tempfile.TemporaryDirectory() as temp_directory:
            warm_up_path, log_path = Path(temp_directory, "warm_up"), Path(temp_directory, "log")
            for path, file_fix_count in ((warm_up_path, WARM_UP_FIX_COUNT), (log_path, fix_count)):
                path.write_bytes(encode_log(file_fix_count))
            assert read_survey(log_path).fixes == fix_count
            duration_s, peak_memory = measure_reader(read_survey, warm_up_path, log_path)
            baseline_s, baseline_memory = measure_reader(baseline_reader, warm_up_path, log_path)
        note = f"peak memory {peak_memory}, baseline {baseline_memory}"
        yield Measurement(f"read {format_name}", f"{fix_count:,} fixes", duration_s, baseline, baseline_s, note)


def get_peak_memory() -> str:
    """Return this process's peak resident memory. Only Linux reports it separately from the parent's."""
    status_path = Path("/proc/self/status")
    lines = status_path.read_text().splitlines() if status_path.exists() else []
    return next((f"{int(line.split()[1]) // 1024} MB" for line in lines if line.startswith("VmHWM")), "unknown")


def main(reader_name: str, warm_up_path: str, path: str) -> None:
    """Print the CPU time and the peak memory for `measure_reader`, which starts this process."""
    reader = globals()[reader_name]
    reader(Path(warm_up_path))
    start_s = time.process_time()
    reader(Path(path))
    print(time.process_time() - start_s, get_peak_memory())


if __name__ == "__main__":
    main(*sys.argv[1:])
