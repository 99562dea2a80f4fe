"""Reader and writer for the onboard map, a compact binary format with a checksum. docs/tfmap.md specifies it."""

import math
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from trackfit_gui.formats.maps.features import collect_pins
from trackfit_gui.formats.maps.metadata import apply_notes, format_notes, parse_notes
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.formats.maps.schema import VERTEX_SCALES, check_version, from_vertex_table, to_vertex_table
from trackfit_gui.formats.maps.tfmap_types import BinaryReader, encode_block, encode_table, encode_text, encode_varint
from trackfit_gui.formats.output_detection import TFMAP_MAGIC as MAGIC
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import HeightDatum, Pin, Progress, Section, TrackFitError
from trackfit_gui.model.section_attributes import LineKilometres, SectionAttributes
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.referencing.located_objects import locate_objects
lazy from trackfit_gui.referencing.routes import RouteGraph
lazy from trackfit_gui.referencing.section_attributes import collect_attributes

VERSION = 2
HEADER = struct.Struct("<4sBBBI")  # magic, version, incomplete flag, height datum code, file length
CHECKSUM = struct.Struct("<I")
DATUMS_BY_CODE = (HeightDatum.UNKNOWN, HeightDatum.ELLIPSOID, HeightDatum.SEA_LEVEL)
# Quantization steps per degree, metre or kilometre, by column.
PIN_SCALES = {"lat": 1e9, "lon": 1e9, "height_m": 1e3, "sigma_m": 1e6, "offset_m": 1e3, "km": 1e6}
CURVATURE_SCALES = {"chainage_m": 1e3, "curvature_per_m": 1e9}
GRADIENT_SCALES = {"chainage_m": 1e3, "gradient": 1e6}
CANT_SCALES = {"chainage_m": 1e3, "cant_mm": 10}
KILOMETRE_SCALES = {"start_km": 1e6, "end_km": 1e6}
CONNECTION_SCALES = {"exit_end": 1, "entry_end": 1}
OBJECT_SCALES = {"pin_index": 1, "section_index": 1, "chainage_m": 1e3, "offset_m": 1e3}
SURVEYED_FLAG, OBJECT_FLAG = 1, 2
MAX_NOTES_BYTES = 50_000_000  # after decompression; sufficient for the names of a million logs


def write(track_map: TrackMap, path: Path, options: ExportOptions) -> None:
    path.write_bytes(encode_map(track_map, options))


def encode_map(track_map: TrackMap, options: ExportOptions, version: int = VERSION) -> bytes:
    """Return the content of the .tfmap file for `track_map`."""
    pins = [pin for pin in collect_pins(track_map) if pin.divides or version > 1]
    pin_indices = {pin.name: index for index, pin in enumerate(pins)}
    chunks = [encode_varint(len(pins))]
    for pin in pins:
        options.progress.check_cancelled()
        chunks.append(_encode_pin(pin))
    chunks.append(encode_varint(len(track_map.sections)))
    for section in options.iterate_sections(track_map):
        chunks += [
            encode_text(section.name),
            encode_varint(pin_indices[section.start_pin]),
            encode_varint(pin_indices[section.end_pin]),
            encode_table(to_vertex_table(section.vertices), VERTEX_SCALES, f"Section {section.name}"),
        ]
    if version > 1:
        chunks += map(_encode_attributes, collect_attributes(track_map, track_map.routes))
        objects = [(pin_indices[pin.name], *location) for pin, *location in locate_objects(track_map, options.progress)]
        chunks.append(
            encode_table(np.array(sorted(RouteGraph(track_map).connected_ends)), CONNECTION_SCALES, "A connection")
        )
        chunks.append(encode_table(np.array(objects), OBJECT_SCALES, "An object"))
    notes = "\n".join(format_notes(track_map)).encode()
    chunks.append(encode_block(zlib.compress(notes, level=9, wbits=-zlib.MAX_WBITS)))
    file_length = HEADER.size + sum(map(len, chunks)) + CHECKSUM.size
    data = b"".join([_encode_header(track_map, version, file_length), *chunks])
    return data + CHECKSUM.pack(zlib.crc32(data))


def read_file(path: Path, progress: Progress) -> TrackMap:
    data = path.read_bytes()
    if len(data) < HEADER.size + CHECKSUM.size or not data.startswith(MAGIC):
        raise TrackFitError(f"{path} is damaged, or is not a .tfmap file: its header is invalid")
    _, version, _, _, expected_length = HEADER.unpack_from(data)
    if CHECKSUM.pack(zlib.crc32(data[: -CHECKSUM.size])) != data[-CHECKSUM.size :]:
        if expected_length != len(data):
            raise TrackFitError(f"{path} is damaged: it has {len(data)} bytes, expected {expected_length}")
        raise TrackFitError(f"{path} is damaged: its checksum does not match")
    check_version(path, version, VERSION)
    try:
        track_map = _read_body(BinaryReader(data[HEADER.size : -CHECKSUM.size]), version, progress)
        if not data.startswith(_encode_header(track_map, version, len(data))):
            raise ValueError("its header is inconsistent with its content")
    except (ValueError, IndexError, zlib.error, TrackFitError) as error:
        raise TrackFitError(f"{path} is damaged: {error}") from error
    return track_map


def _read_body(reader: BinaryReader, version: int, progress: Progress) -> TrackMap:
    pins = []
    for _ in range(reader.read_varint()):
        progress.check_cancelled()
        pins.append(_read_pin(reader))
    sections = []
    for _ in range(reader.read_varint()):
        progress.check_cancelled()
        name, start_pin, end_pin = reader.read_text(), pins[reader.read_varint()], pins[reader.read_varint()]
        vertices = from_vertex_table(name, reader.read_table(VERTEX_SCALES))
        sections.append(Section(name=name, start_pin=start_pin.name, end_pin=end_pin.name, vertices=vertices))
    if not sections:
        raise ValueError("it has no sections")
    track_map = TrackMap(sections=tuple(sections), pins=tuple(pins))
    if version > 1:
        sections = [replace(section, attributes=_read_attributes(reader)) for section in sections]
        track_map = _apply_connections(
            replace(track_map, sections=tuple(sections)), reader.read_table(CONNECTION_SCALES)
        )
        reader.read_table(OBJECT_SCALES)  # derived from the pins and the vertices
    decompressor = zlib.decompressobj(wbits=-zlib.MAX_WBITS)
    notes = decompressor.decompress(reader.read_block(), MAX_NOTES_BYTES).decode()
    if not decompressor.eof:
        raise ValueError(f"its notes are truncated or exceed {MAX_NOTES_BYTES:,} bytes")
    if reader.read(1):
        raise ValueError("it has trailing data after the notes")
    return apply_notes(track_map, parse_notes(notes.split("\n")))


def _read_attributes(reader: BinaryReader) -> SectionAttributes:
    curvature, gradient, cant = map(reader.read_table, (CURVATURE_SCALES, GRADIENT_SCALES, CANT_SCALES))
    kilometres = []
    for _ in range(reader.read_varint()):
        line, track, ((start_km, end_km),) = (
            reader.read_text(),
            reader.read_text(),
            reader.read_table(KILOMETRE_SCALES).tolist(),
        )
        kilometres.append(LineKilometres(line, track, start_km, end_km))
    if any(np.isnan(table).any() for table in (curvature, gradient, cant, [entry[2:] for entry in kilometres])):
        raise ValueError("a curvature, gradient, cant or kilometre value is missing")
    return SectionAttributes(curvature=curvature, gradient=gradient, cant=cant, kilometres=tuple(kilometres))


def _apply_connections(track_map: TrackMap, table: FloatArray) -> TrackMap:
    """Return `track_map` with the navigable pairs of ends in `table`, unless they equal those derived from geometry."""
    if not ((table >= 0) & (table < 2 * len(track_map.sections))).all():
        raise ValueError("a connection refers to a section that does not exist")
    pairs = set(map(tuple, table.astype(int).tolist()))
    if pairs == set(RouteGraph(track_map).connected_ends):
        return track_map
    ends = [(section.name, is_start) for section in track_map.sections for is_start in (True, False)]
    return replace(
        track_map, navigable_ends=frozenset((ends[exit_end], ends[entry_end]) for exit_end, entry_end in pairs)
    )


def _read_pin(reader: BinaryReader) -> Pin:
    name, kind, (flags, datum_code) = reader.read_text(), reader.read_text(), reader.read_bytes(2)
    ((lat, lon, *optional_values),) = reader.read_table(PIN_SCALES).tolist()
    height_m, sigma_m, offset_m, km = (None if math.isnan(value) else value for value in optional_values)
    return Pin(
        name=name,
        lat=lat,
        lon=lon,
        kind=kind,
        sigma_m=sigma_m or 0.0,
        height_m=height_m,
        height_datum=DATUMS_BY_CODE[datum_code],
        offset_m=offset_m,
        km=km,
        surveyed=bool(flags & SURVEYED_FLAG),
        divides=not flags & OBJECT_FLAG,
    )


def _encode_header(track_map: TrackMap, version: int, file_length: int) -> bytes:
    datum_code = DATUMS_BY_CODE.index(track_map.height_datum)
    return HEADER.pack(MAGIC, version, bool(track_map.failures), datum_code, file_length)


def _encode_pin(pin: Pin) -> bytes:
    codes = bytes(
        [SURVEYED_FLAG * pin.surveyed | OBJECT_FLAG * (not pin.divides), DATUMS_BY_CODE.index(pin.height_datum)]
    )
    values = np.array([[pin.lat, pin.lon, pin.height_m, pin.sigma_m, pin.offset_m, pin.km]], float)
    return encode_text(pin.name) + encode_text(pin.kind) + codes + encode_table(values, PIN_SCALES, f"Pin {pin.name}")


def _encode_attributes(attributes: SectionAttributes) -> bytes:
    chunks = [
        encode_table(attributes.curvature, CURVATURE_SCALES, "A curvature diagram"),
        encode_table(attributes.gradient, GRADIENT_SCALES, "A gradient diagram"),
        encode_table(attributes.cant, CANT_SCALES, "A cant table"),
        encode_varint(len(attributes.kilometres)),
    ]
    for line, track, *end_km in attributes.kilometres:
        chunks += [
            encode_text(line),
            encode_text(track),
            encode_table(np.array([end_km]), KILOMETRE_SCALES, "A kilometre post"),
        ]
    return b"".join(chunks)
