"""The ESRI Shapefile reader, using GDAL."""

import shutil
import struct
import tempfile
from pathlib import Path

import numpy as np
lazy import pyogrio

from trackfit_gui.formats.archives import SIDECAR_SUFFIXES
from trackfit_gui.formats.readers.contents import Contents
from trackfit_gui.formats.readers.features import Layer, build_contents
from trackfit_gui.formats.readers.wkb import add_features, report_skipped_geometries
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.table import BATCH_ROW_COUNT


def recognises(source: Source) -> bool:
    """Return whether the header of `source` has the shapefile file code and version."""
    return source.head[:4] == struct.pack(">i", 9994) and source.head[28:32] == struct.pack("<i", 1000)


def read(source: Source) -> Contents:
    """Read the .shp file `source` with its sidecar files."""
    stem = source.content_name.stem
    if source.content_name.suffix.lower() == ".shx":
        raise source.make_error("The file is a shapefile index. Open the .shp file with the same name.")
    siblings = {path.name.lower(): path for path in source.path.parent.iterdir() if path.is_file()}
    sidecar_paths = {suffix: siblings.get(stem.lower() + suffix) for suffix in SIDECAR_SUFFIXES}
    if not (source.sidecars.get(".shx") if source.member_name else sidecar_paths[".shx"]):
        raise source.make_error(f"The index file {stem}.shx is missing from the same directory.")
    # GDAL selects a driver by file name and content, and interprets some names as archives or URLs. It therefore
    # receives a copy with a fixed name, whose signature matches only the shapefile driver.
    with tempfile.TemporaryDirectory(prefix="trackfit-") as temp_directory:
        with source.open() as file, Path(temp_directory, "layer.shp").open("wb") as temp_file:
            shutil.copyfileobj(file, temp_file)
        for suffix, path in sidecar_paths.items():
            source.progress.check_cancelled()
            if suffix in source.sidecars:
                Path(temp_directory, "layer" + suffix).write_bytes(source.sidecars[suffix])
            elif path and not source.member_name:
                shutil.copyfile(Source.from_path(path).path, Path(temp_directory, "layer" + suffix))
        try:
            layer = _read_layer(source, Path(temp_directory, "layer.shp"))
        except UnboundLocalError as error:  # pyogrio raises this for a .prj file that is not UTF-8
            raise source.make_error("The .prj file cannot be read.") from error
        except (
            pyogrio.errors.DataSourceError,
            pyogrio.errors.DataLayerError,
            struct.error,
            ValueError,
            LookupError,
        ) as error:
            cause = str(error).replace(str(Path(temp_directory, "layer")), stem)
            raise source.make_error(f"The shapefile cannot be read ({cause}).") from error
    return build_contents(source, [layer])


def _read_layer(source: Source, path: Path) -> Layer:
    layer_info = pyogrio.read_info(path)
    layer = Layer(name="", crs=layer_info["crs"])
    skipped_count = 0
    for start in range(0, layer_info["features"], BATCH_ROW_COUNT):
        source.report_progress(start / layer_info["features"])
        metadata, _, geometries, fields = pyogrio.raw.read(
            path, skip_features=start, max_features=BATCH_ROW_COUNT, datetime_as_string=True
        )
        has_geometry = geometries.astype(bool)
        blobs = geometries[has_geometry].tolist()
        # GDAL returns a NULL number as NaN.
        columns = [np.where(field != field, None, field.astype(object))[has_geometry].tolist() for field in fields]
        rows = list(zip(*columns, strict=True)) if columns else [()] * len(blobs)
        skipped_count += len(geometries) - len(blobs) + add_features(layer, blobs, metadata["fields"].tolist(), rows)
    report_skipped_geometries(source, skipped_count)
    return layer
