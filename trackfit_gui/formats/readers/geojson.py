"""The reader for GeoJSON and GeoJSON text sequences."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np

from trackfit_gui.formats.crs import WGS84
from trackfit_gui.formats.readers.contents import Contents
from trackfit_gui.formats.readers.features import MAX_GEOMETRY_DEPTH, Layer, build_contents
from trackfit_gui.formats.source import MAX_UNCOMPRESSED_BYTES, Source
from trackfit_gui.formats.tables.cells import encode_cells
from trackfit_gui.formats.tables.table import BATCH_ROW_COUNT
from trackfit_gui.formats.tables.times import parse_numeric_times, parse_timestamps
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import HeightDatum

# The number of list levels that enclose each point or line in `coordinates`, by geometry type.
_PART_DEPTHS = {"Point": 0, "MultiPoint": 1, "LineString": 0, "MultiLineString": 1, "Polygon": 1, "MultiPolygon": 2}
# Matches the `crs` member of the 2008 specification, once for each part of a compound system. Only EPSG codes are used;
# linked definitions are never fetched.
_EPSG_CODE_PATTERN = re.compile(r"EPSG\W+(?:[\d.]+[:/])?(\d+(?:\+\d+)?)(?=$|[,&])", re.IGNORECASE)
_KEYWORD_PATTERN = re.compile(r'"(?:features|geometry|geometries|coordinates|Feature|FeatureCollection)"')
_DOCUMENT_START_PATTERN = re.compile(r"[^\s\x1e]")  # RFC 8142 puts a record separator before each document
_FLOATS_PER_PROGRESS_REPORT = 20_000


def recognises(source: Source) -> bool:
    """Return whether `source` starts with a JSON object and contains a GeoJSON keyword."""
    return source.head_text.lstrip().startswith("{") and bool(_KEYWORD_PATTERN.search(source.head_text))


def read(source: Source) -> Contents:
    """Parse all features of `source`. Unless it is strict, keep the features that precede a syntax error."""
    source.check_size(MAX_UNCOMPRESSED_BYTES, "GeoJSON")
    layer = Layer(name="", crs=WGS84, height_datum=HeightDatum.ELLIPSOID)  # RFC 7946, section 4
    progress, source.progress = source.progress, source.progress.create_subtask(0, 0.1)
    text = "".join(chunk.decode() for chunk in source.iter_chunks())
    source.progress = progress
    relations: list[dict[str, Any]] = []
    located_objects: list[dict[str, Any]] = []
    float_count, estimated_float_count = 0, text.count(".") + 1

    def parse_float(literal: str) -> float:
        """Convert `literal` and report progress. A Python callback also lets other threads acquire the GIL."""
        nonlocal float_count
        float_count += 1
        if float_count % _FLOATS_PER_PROGRESS_REPORT == 0:
            source.report_progress(0.1 + 0.9 * float_count / estimated_float_count)
        return float(literal)

    def handle_object(json_object: dict[str, Any]) -> dict[str, Any] | None:
        """Move each decoded feature into `layer`, so that only one is in memory at a time. Return other objects."""
        if json_object.get("type") == "Feature" or ("geometry" in json_object and "properties" in json_object):
            properties = json_object.get("properties") or {}
            geometry = json_object.get("geometry")
            if "id" in json_object and geometry and "LineString" in geometry["type"]:
                properties.setdefault("id", json_object["id"])
            if "netelementA" in properties or properties.get("type") == "netrelation":
                relations.append(properties)
                return None
            if properties.get("type") == "object" and "netelement" in properties:
                located_objects.append(properties)
            if geometry and geometry["type"] not in (*_PART_DEPTHS, "GeometryCollection"):
                raise ValueError(f"unknown geometry type {geometry['type']!r}")
            _add_geometry(source, layer, geometry, properties)
            if source.is_strict and not geometry:  # the missing coordinates then raise an error that names the pin
                layer.add_point(None, None, None, properties)
            return None
        if isinstance(json_object.get("crs"), dict) and "type" in json_object:
            _set_crs(layer, json_object["crs"])
        # Apply a named CRS immediately, because the enclosing object is never completed in a truncated file.
        if json_object.get("type") == "name" and "properties" in json_object:
            _set_crs(layer, json_object)
        return json_object

    try:
        decoder, offset = json.JSONDecoder(object_hook=handle_object, parse_float=parse_float, strict=False), 0
        while match := _DOCUMENT_START_PATTERN.search(text, offset):  # a logger may write one feature per line
            document, offset = decoder.raw_decode(text, match.start())
            _add_geometry(source, layer, document, {})
    except json.JSONDecodeError as error:
        message = f"The JSON is truncated or malformed at line {error.lineno}, column {error.colno}."
        if source.is_strict or not source.allows_truncation or not (layer.lines or layer.to_tables()):
            raise source.make_error(message) from error
        source.add_warning(f"{message} The preceding features were read.")
    except RecursionError as error:
        raise source.make_error("The JSON is nested deeper than the limit.") from error
    except (ValueError, TypeError, AttributeError, LookupError, OverflowError) as error:
        raise source.make_error(f"A feature is not valid GeoJSON ({str(error)[:100]}).") from error
    return replace(build_contents(source, [layer]), relations=relations, located_objects=located_objects)


def _set_crs(layer: Layer, crs: dict[str, Any]) -> None:
    name = str(crs["properties"].get("name") or f"{crs.get('type')}:{crs['properties'].get('code')}")
    if not name.endswith("CRS84"):
        codes = _EPSG_CODE_PATTERN.findall(name[:300])
        layer.crs, layer.height_datum = f"EPSG:{'+'.join(codes)}" if codes else None, HeightDatum.UNKNOWN


def _add_geometry(
    source: Source, layer: Layer, geometry: dict[str, Any] | None, properties: dict[str, Any], depth: int = 0
) -> None:
    if depth > MAX_GEOMETRY_DEPTH:
        raise RecursionError
    if not geometry:
        return
    for member in geometry.get("geometries", ()):
        _add_geometry(source, layer, member, properties, depth + 1)
    if (geometry_type := geometry.get("type")) not in _PART_DEPTHS:
        return
    parts = [geometry["coordinates"]]
    for _ in range(_PART_DEPTHS[geometry_type]):
        parts = [child for parent in parts for child in parent]
    if geometry_type.endswith("Point"):
        for x, y, *extra_values in filter(None, parts):
            layer.add_point(x, y, extra_values[0] if extra_values else None, properties)
        return
    times = properties.get("coordTimes") or (properties.get("coordinateProperties") or properties).get("times")
    times = times if isinstance(times, list) else []
    times_by_part = dict(enumerate([times] if geometry_type == "LineString" else times))
    for part_index, part in enumerate(parts):
        time_s = _parse_times(times_by_part.get(part_index) or [])
        xyz = _consume_positions(source, part)
        layer.add_line(xyz, properties, is_ring=geometry_type.endswith("Polygon"), time_s=time_s)


def _consume_positions(source: Source, positions: list[list[float]]) -> FloatArray:
    """Move `positions` into an (n, 3) array in batches, because freeing a long list at once blocks the GUI thread."""
    xyz = np.empty((len(positions), 3))
    for start in reversed(range(0, len(positions), BATCH_ROW_COUNT)):
        source.progress.check_cancelled()
        batch = slice(start, start + BATCH_ROW_COUNT)
        xyz[batch] = [(point[0], point[1], point[2] if len(point) > 2 else np.nan) for point in positions[batch]]
        del positions[batch]
    return xyz


def _parse_times(values: list[object]) -> FloatArray:
    time_s = np.empty(len(values))
    for start in range(0, len(values), BATCH_ROW_COUNT):
        cells = encode_cells(list(map(str, values[start : start + BATCH_ROW_COUNT])))
        time_s[start : start + len(cells)] = np.fmax(parse_timestamps(cells), parse_numeric_times(cells))
    return time_s
