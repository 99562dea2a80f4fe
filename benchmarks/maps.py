"""Time compaction, locating and comparison against shapely, whose times include projection to a plane."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.fitting.compact import compact_line
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Line, Locations, Section
from trackfit_gui.referencing.comparison import SAMPLE_SPACING_M, compare
from trackfit_gui.simulation.survey import Track, generate_design
from trackfit_gui.track_map import TrackMap

TOLERANCE_M = 0.1


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    track = Track(generate_design(40_000 * scale, seed=5))
    plane, input_size = track.plane, f"{track.length_m / 1000:,.0f} km"
    line = Line(lat=track.line.lat[::5], lon=track.line.lon[::5])

    def compact_with_trackfit(tolerance_m: float = TOLERANCE_M) -> Line:
        return compact_line(line, tolerance_m=tolerance_m, height_tolerance_m=1.0)

    def compact_with_shapely() -> tuple[np.ndarray, np.ndarray]:
        simplified = shapely.simplify(shapely.linestrings(_to_xy(line, plane)), TOLERANCE_M, preserve_topology=False)
        return plane.to_lat_lon(shapely.get_coordinates(simplified))

    vertices, baseline_count = compact_with_trackfit(), len(compact_with_shapely()[0])
    yield Measurement(
        "compact",
        f"{input_size}, {len(line):,} points",
        measure_duration_s(compact_with_trackfit),
        "shapely Douglas-Peucker",
        measure_duration_s(compact_with_shapely),
        f"{len(vertices):,} vertices, baseline {baseline_count:,} (ratio {len(vertices) / baseline_count:.2f})",
    )

    track_map, rng, fix_count = _build_map(vertices), np.random.default_rng(0), round(100_000 * scale)
    random_chainage_m = rng.uniform(0, vertices.length_m, fix_count)
    for chainage_m, follow in ((random_chainage_m, False), (np.sort(random_chainage_m), True)):
        fixes = track_map.place("A-B", chainage_m, rng.normal(0, 2, fix_count))
        yield _measure_locate(track_map, fixes, plane, input_size, follow=follow)

    other_map = _build_map(compact_with_trackfit(0.05))

    def compare_with_shapely() -> None:
        for source_map, target_map in ((track_map, other_map), (other_map, track_map)):
            densified = shapely.segmentize(
                shapely.linestrings(_to_xy(source_map.sections[0].vertices, plane)), SAMPLE_SPACING_M
            )
            points = shapely.points(shapely.get_coordinates(densified))
            _build_tree(target_map, plane).query_nearest(points, return_distance=True, all_matches=False)

    duration_s = measure_duration_s(lambda: compare(replace(track_map), replace(other_map)))
    yield Measurement(
        "compare two maps", input_size, duration_s, "shapely STRtree", measure_duration_s(compare_with_shapely)
    )


def _measure_locate(
    track_map: TrackMap, fixes: Locations, plane: Plane, input_size: str, *, follow: bool
) -> Measurement:
    def locate_with_shapely() -> None:
        tree, points = _build_tree(track_map, plane), shapely.points(_to_xy(fixes, plane))
        shapely.line_locate_point(tree.geometries[tree.query_nearest(points, all_matches=False)[1]], points)

    return Measurement(
        "map-match a log" if follow else "locate",
        f"{input_size}, {len(fixes):,} fixes",
        # A copy of the map has no cached spatial index, so both durations include building one.
        measure_duration_s(lambda: replace(track_map).locate(lat=fixes.lat, lon=fixes.lon, follow=follow)),
        "shapely STRtree, nearest",
        measure_duration_s(locate_with_shapely),
    )


def _build_map(vertices: Line) -> TrackMap:
    return TrackMap(sections=(Section(name="A-B", start_pin="A", end_pin="B", vertices=vertices),), pins=())


def _to_xy(points: Line | Locations, plane: Plane) -> np.ndarray:
    return plane.to_xy(lat=points.lat, lon=points.lon)


def _build_tree(track_map: TrackMap, plane: Plane) -> shapely.STRtree:
    xy = _to_xy(track_map.sections[0].vertices, plane)
    return shapely.STRtree(shapely.linestrings(np.stack([xy[:-1], xy[1:]], axis=1)))
