"""Time map matching on double track with crossovers, in fixes per second."""

from collections.abc import Iterator

import numpy as np
import shapely

from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Line, Pass, Section, Survey
from trackfit_gui.track_map import TrackMap

PLANE = Plane(lat=52.0, lon=5.0)
BLOCK_COUNT, BLOCK_LENGTH_M, TRACK_SPACING_M, CROSSOVER_LENGTH_M = 20, 1000.0, 4.2, 100.0
SPEED_M_PER_S = 20.0


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    track_map = _build_double_track()
    for interval_s in (1.0, 0.1):
        yield _measure_matching(track_map, _simulate_survey(round(100_000 * scale), interval_s), interval_s)


def _measure_matching(track_map: TrackMap, survey: Survey, interval_s: float) -> Measurement:
    lines = (PLANE.to_xy(lat=section.vertices.lat, lon=section.vertices.lon) for section in track_map.sections)
    tree = shapely.STRtree(shapely.linestrings(np.vstack([np.stack([xy[:-1], xy[1:]], axis=1) for xy in lines])))

    def locate_with_shapely() -> None:
        for survey_pass in survey.passes:
            points = shapely.points(PLANE.to_xy(lat=survey_pass.lat, lon=survey_pass.lon))
            shapely.line_locate_point(tree.geometries[tree.query_nearest(points, all_matches=False)[1]], points)

    duration_s = measure_duration_s(lambda: track_map.locate_survey(survey))
    return Measurement(
        f"map-match double track, {1 / interval_s:g} Hz",
        f"{len(track_map.sections)} sections, {survey.fixes:,} fixes",
        duration_s,
        "shapely STRtree, nearest",
        measure_duration_s(locate_with_shapely),
        f"{survey.fixes / duration_s:,.0f} fixes per second",
    )


def _build_double_track() -> TrackMap:
    """Return two tracks with a crossover at the start of every block, and a vertex every 20 m."""
    points = {
        f"{track}{block}": (block * BLOCK_LENGTH_M + side * CROSSOVER_LENGTH_M, side * TRACK_SPACING_M)
        for block in range(BLOCK_COUNT + 1)
        for side, track in enumerate("UD")
    }
    pairs = [(f"{track}{block}", f"{track}{block + 1}") for block in range(BLOCK_COUNT) for track in "UD"]
    sections = []
    for start, end in [*pairs, *((f"U{block}", f"D{block}") for block in range(1, BLOCK_COUNT))]:
        vertex_count = round((points[end][0] - points[start][0]) / 20) + 1
        lat, lon = PLANE.to_lat_lon(np.linspace(points[start], points[end], vertex_count))
        sections.append(Section(name=f"{start}-{end}", start_pin=start, end_pin=end, vertices=Line(lat=lat, lon=lon)))
    return TrackMap(sections=tuple(sections), pins=())


def _simulate_survey(fix_count: int, interval_s: float) -> Survey:
    """Return passes that each use one crossover, with an offset of 1 m and noise of 0.5 m."""
    rng, east_m = np.random.default_rng(0), np.arange(0, BLOCK_COUNT * BLOCK_LENGTH_M, SPEED_M_PER_S * interval_s)
    passes = []
    for index in range(max(fix_count // len(east_m), 1)):
        switch_m = rng.integers(1, BLOCK_COUNT) * BLOCK_LENGTH_M
        north_m = np.interp(east_m, [switch_m, switch_m + CROSSOVER_LENGTH_M], [0, TRACK_SPACING_M])
        error_m = rng.normal(0, 1, 2) + rng.normal(0, 0.5, (len(east_m), 2))
        lat, lon = PLANE.to_lat_lon(np.column_stack([east_m, north_m]) + error_m)
        passes.append(Pass(name=f"pass{index}", lat=lat, lon=lon, time_s=east_m / SPEED_M_PER_S))
    return Survey(tuple(passes))
