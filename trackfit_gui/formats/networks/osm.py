"""The reader for the railways in an OpenStreetMap XML or PBF file, using GDAL."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
lazy import pyogrio
lazy import shapely

from trackfit_gui.formats.networks.elements import Junction
from trackfit_gui.formats.readers.contents import Contents, Run, check_run_count
from trackfit_gui.formats.readers.xml import get_root_name
from trackfit_gui.formats.source import CHUNK_BYTES, Source

# The values of the key `railway` for track that is in use.
TRACK_TYPES = ("rail", "light_rail", "narrow_gauge", "subway", "tram", "funicular", "monorail", "preserved")
# The type of the first blob of a PBF file, as a protobuf string field after the four bytes of the header's length.
_PBF_SIGNATURE = b"\x0a\x09OSMHeader"
# Selects the tags that GDAL returns as fields.
_GDAL_CONFIGURATION = "[points]\nosm_id=yes\nattributes=railway,ref\n[lines]\nosm_id=yes\nattributes=railway\n"


def recognises(source: Source) -> bool:
    return (source.head.startswith(b"\0\0") and source.head.startswith(_PBF_SIGNATURE, 4)) or get_root_name(
        source
    ) == "osm"


def read_ways(source: Source) -> tuple[Contents, list[Junction]]:
    """Return the ways that are track, labelled with their ids, and the nodes that several of them share."""
    # GDAL selects a driver by content, and interprets some names as archives or URLs. It therefore receives a copy.
    with tempfile.TemporaryDirectory(prefix="trackfit-") as temp_directory:
        path, configuration_path = Path(temp_directory, "network.osm"), Path(temp_directory, "osmconf.ini")
        configuration_path.write_text(_GDAL_CONFIGURATION, "ascii")
        with source.open() as input_file, path.open("wb") as output_file:
            shutil.copyfileobj(input_file, output_file, CHUNK_BYTES)

        def read_layer(layer: str, values: tuple[str, ...], fraction: float) -> tuple[np.ndarray, list[np.ndarray]]:
            source.report_progress(fraction)
            try:
                # The default index requires ascending positive ids, which an edited file does not have.
                _, _, geometries, fields = pyogrio.raw.read(
                    path,
                    layer=layer,
                    where=f"railway IN {values}",
                    CONFIG_FILE=str(configuration_path),
                    USE_CUSTOM_INDEXING="NO",
                )
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                cause = str(error).replace(str(path), source.path.name)
                raise source.make_error(f"The OpenStreetMap data cannot be read ({cause}).") from error
            return shapely.from_wkb(geometries), fields

        ways, (way_ids, *_) = read_layer("lines", TRACK_TYPES, 0.1)
        points, (_, point_types, point_names, *_) = read_layer("points", ("switch", "railway_crossing"), 0.6)
    if not len(ways):
        raise source.make_error(
            f"The file contains no way with railway={'|'.join(TRACK_TYPES)}. The nodes must precede the ways."
        )
    check_run_count(source, len(ways))
    lon_lat = shapely.get_coordinates(ways)
    way_vertices = np.split(lon_lat, np.cumsum(shapely.get_num_coordinates(ways))[:-1])
    runs = [
        Run({"lon": vertices[:, 0], "lat": vertices[:, 1]}, way_id)
        for vertices, way_id in zip(way_vertices, way_ids, strict=True)
    ]
    # GDAL does not return the nodes of a way, so a shared node is identified by its coordinates.
    is_distinct = np.concatenate([np.append(True, np.diff(vertices, axis=0).any(axis=1)) for vertices in way_vertices])
    positions, counts = np.unique(lon_lat[is_distinct], axis=0, return_counts=True)
    tags = {
        (point.x, point.y): (name or "", point_type == "railway_crossing")
        for point, point_type, name in zip(points, point_types, point_names, strict=True)
    }
    junctions = [Junction(lat, lon, *tags.get((lon, lat), ())) for lon, lat in positions[counts > 1].tolist()]
    return Contents(runs=runs), junctions
