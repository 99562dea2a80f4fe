"""Time each export format against a library that writes the same vertices."""

import csv
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pyogrio.raw
import pyproj
import shapely
from ezdxf.addons import r12writer
from gpxpy import gpx

from benchmarks.synthetic_map import build_synthetic_map
from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.formats.maps import FORMATS, read_map, write_map
from trackfit_gui.track_map import TrackMap


def write_with_csv(track_map: TrackMap, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        for section in track_map.sections:
            line = section.vertices
            table = np.column_stack([line.chainage_m, line.lat, line.lon, line.height_m, line.sigma_m]).tolist()
            writer.writerows([section.name, *row, ""] for row in table)


def read_with_csv(path: Path) -> list[np.ndarray]:
    with path.open(newline="") as file:
        reader = csv.DictReader(line for line in file if not line.startswith("#"))
        columns = "chainage_m", "lat", "lon", "height_m", "sigma_m"
        sections = groupby(reader, lambda row: row["section"])
        return [np.array([[float(row[column]) for column in columns] for row in rows]) for _, rows in sections]


def write_with_gdal(driver: str, track_map: TrackMap, path: Path) -> None:
    """Write only the sections, without pins or densification."""
    lines = [section.vertices for section in track_map.sections]
    geometries = shapely.to_wkb([shapely.linestrings(line.lon, line.lat, line.height_m) for line in lines])
    names = np.array([section.name for section in track_map.sections], object)
    path.unlink(missing_ok=True)
    pyogrio.raw.write(
        str(path), geometries, [names], ["name"], driver=driver, geometry_type="LineString Z", crs="EPSG:4326"
    )


def write_with_gpxpy(track_map: TrackMap, path: Path) -> None:
    document = gpx.GPX()
    for section in track_map.sections:
        line, track = section.vertices, gpx.GPXTrack(section.name)
        points = zip(line.lat.tolist(), line.lon.tolist(), line.height_m.tolist(), strict=True)
        track.segments.append(gpx.GPXTrackSegment([gpx.GPXTrackPoint(*point) for point in points]))
        document.tracks.append(track)
    path.write_text(document.to_xml())


def write_with_ezdxf(track_map: TrackMap, path: Path) -> None:
    """Use the streaming writer, which is the faster of ezdxf's two writers."""
    projection = pyproj.Proj("EPSG:32632")
    with r12writer(path) as drawing:
        for line in (section.vertices for section in track_map.sections):
            drawing.add_polyline(np.column_stack([*projection(line.lon, line.lat), line.height_m]).tolist())


BASELINES: dict[str, tuple[str, Callable[[TrackMap, Path], None]]] = {
    ".csv": ("csv module", write_with_csv),
    ".geojson": ("GDAL", partial(write_with_gdal, "GeoJSON")),
    ".gpkg": ("GDAL", partial(write_with_gdal, "GPKG")),
    ".shp": ("GDAL", partial(write_with_gdal, "ESRI Shapefile")),
    ".kml": ("GDAL", partial(write_with_gdal, "KML")),
    ".gpx": ("gpxpy", write_with_gpxpy),
    ".dxf": ("ezdxf", write_with_ezdxf),
}


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    track_map = build_synthetic_map(
        section_count=max(round(50 * scale), 1), length_m=10_000, fix_count=round(100_000 * scale)
    )
    input_size = f"{len(track_map.sections)} sections, {track_map.vertex_count:,} vertices"
    with tempfile.TemporaryDirectory() as directory:
        for map_format in FORMATS:
            path = Path(directory, f"map{map_format.suffix}")
            duration_s = measure_duration_s(partial(write_map, track_map, path))
            baseline, writer = BASELINES.get(map_format.suffix, ("", None))
            baseline_s = writer and measure_duration_s(partial(writer, track_map, path.with_stem("baseline")))
            yield Measurement(
                f"write {map_format.label}", input_size, duration_s, baseline, baseline_s, _format_size(path)
            )

        path = Path(directory, "map.csv")
        duration_s = measure_duration_s(partial(read_map, path))
        baseline_s = measure_duration_s(partial(read_with_csv, path))
        yield Measurement("read Map CSV", input_size, duration_s, "csv module", baseline_s)
        yield Measurement(
            "read Onboard map", input_size, measure_duration_s(partial(read_map, path.with_suffix(".tfmap")))
        )

        fix_count, path = round(1_000_000 * scale), Path(directory, "line.html")
        duration_s = measure_duration_s(
            partial(write_map, build_synthetic_map(length_m=40_000, fix_count=fix_count), path)
        )
        yield Measurement("write Report", f"40 km, {fix_count:,} fixes", duration_s, note=_format_size(path))


def _format_size(path: Path) -> str:
    return f"{path.stat().st_size / 1000:,.0f} kB"
