"""The reader for GPX 1.0 and 1.1."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trackfit_gui.formats.crs import WGS84
from trackfit_gui.formats.readers.contents import Contents, FixArrays, Run, concatenate_fixes, group_by_run
from trackfit_gui.formats.readers.features import Layer
from trackfit_gui.formats.readers.quality import NETWORK_PROVIDERS, NO_FIX, parse_quality
from trackfit_gui.formats.readers.xml import ColumnCache, get_local_name, get_root_name, iter_elements
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.cells import map_cells, parse_angles, parse_numbers
from trackfit_gui.formats.tables.table import batch_rows
from trackfit_gui.formats.tables.times import parse_timestamps
from trackfit_gui.model import HeightDatum

_LAT, _LON, _ELE, _TIME, _FIX, _ACCURACY, _GEOID, _PROVIDER, _POINT, _WAYPOINT, _UNUSED = range(11)
_COLUMN_BY_LOCAL_NAME = {
    "ele": _ELE,
    "time": _TIME,
    "fix": _FIX,
    "geoidheight": _GEOID,
    "src": _PROVIDER,
    "hacc": _ACCURACY,
    "accuracy": _ACCURACY,
    "trkpt": _POINT,
    "rtept": _POINT,
    "wpt": _WAYPOINT,
}
# GPSLogger for Android writes `geoidheight` with heights on either datum, by a setting that the file omits.
_GPSLOGGER_PATTERN = re.compile(r"""creator\s*=\s*["'][^"']{0,40}GPS ?Logger""", re.IGNORECASE)


class _Segment(NamedTuple):
    """A track segment or a route."""

    is_track: bool
    name: str


def recognises(source: Source) -> bool:
    """Return whether the root element of `source` is `gpx`."""
    return get_root_name(source) == "gpx"


def read(source: Source) -> Contents:
    """Return the track segments of `source` as runs, or its routes if there are none, and its waypoints as a table."""
    waypoint_layer = Layer(name="", crs=WGS84, is_waypoint_layer=True)
    segments: list[_Segment] = []
    fixes = concatenate_fixes(source, _iter_fix_batches(source, waypoint_layer, segments))
    tracks: list[Run] = []
    routes: list[Run] = []
    is_from_gpslogger = bool(_GPSLOGGER_PATTERN.search(source.head_text))
    for index, segment_fixes in group_by_run(source, fixes) if fixes else ():
        # GPX does not define the datum of `ele`, and devices differ. With `geoidheight`, it is the NMEA altitude.
        has_geoid = np.nan_to_num(segment_fixes["geoid_separation_m"]).any()
        if not has_geoid:
            del segment_fixes["geoid_separation_m"]
        datum = HeightDatum.SEA_LEVEL if has_geoid and not is_from_gpslogger else HeightDatum.UNKNOWN
        segment = segments[index]
        (tracks if segment.is_track else routes).append(Run(segment_fixes, segment.name, datum))
    return Contents(runs=tracks or routes, tables=waypoint_layer.to_tables())


def _iter_fix_batches(source: Source, waypoint_layer: Layer, segments: list[_Segment]) -> Iterator[FixArrays]:
    for batch in batch_rows(_iter_point_rows(source, waypoint_layer, segments)):
        is_network = np.isin(batch.get_column(_PROVIDER), np.array(NETWORK_PROVIDERS, "S"))
        yield {
            "run": batch.row_numbers,
            "lat": parse_angles(batch.get_column(_LAT), "NS"),
            "lon": parse_angles(batch.get_column(_LON), "EW"),
            "height_m": parse_numbers(batch.get_column(_ELE)),
            "time_s": parse_timestamps(batch.get_column(_TIME)),
            "quality": np.where(is_network, NO_FIX, map_cells(batch.get_column(_FIX), parse_quality)).astype(np.uint8),
            "accuracy_m": parse_numbers(batch.get_column(_ACCURACY)),
            "geoid_separation_m": parse_numbers(batch.get_column(_GEOID)),
        }


def _iter_point_rows(
    source: Source, waypoint_layer: Layer, segments: list[_Segment]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the segment index and cells of each track or route point, and fill `waypoint_layer` and `segments`."""
    segment_element = None
    column_by_tag = ColumnCache(_COLUMN_BY_LOCAL_NAME, _UNUSED)
    for point in iter_elements(source, ("trkpt", "rtept", "wpt")):
        point_type = column_by_tag[point.tag]
        if point_type == _WAYPOINT:
            attributes = {get_local_name(child): child.text for child in point.iterdescendants()}
            waypoint_layer.add_point(point.get("lon"), point.get("lat"), attributes.pop("ele", None), attributes)
        elif point_type == _POINT:
            cells = [point.get("lat", ""), point.get("lon", ""), "", "", "", "", "", "", "", "", ""]
            for child in point.iterdescendants():
                column = column_by_tag[child.tag]
                cells[column] = cells[column] or child.text or " "
            if cells[_POINT]:  # a nested point means that logging resumed inside this one after a power loss
                cells[_LAT] = ""
            if (parent := point.getparent()) is not segment_element:
                segment_element = parent
                container = next(point.iterancestors("{*}trk", "{*}rte"), parent)
                segments.append(_Segment(get_local_name(point) == "trkpt", container.findtext("{*}name", "").strip()))
            yield len(segments) - 1, cells
