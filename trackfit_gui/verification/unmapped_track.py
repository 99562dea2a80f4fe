"""Driven track that a map lacks: runs of fixes off the map, and trips along an unmapped parallel track."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc, ndtr

from trackfit_gui.fitting.adjustment.common_errors import MIN_OFFSET_PRIOR_M
from trackfit_gui.fitting.topology.error_model import MIN_TRACK_SPACING_M
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.geometry.ecef import from_ecef
from trackfit_gui.model import Line, Progress, TrackNetwork
from trackfit_gui.verification.matched_fixes import TURNOUT_LENGTH_M, MatchedFixes
from trackfit_gui.verification.offset_series import OffsetSeries
from trackfit_gui.verification.result import UnmappedTrack, to_datetime

# A shorter run is an overrun of a buffer stop or a receiver fault, unless several passes join two sections there.
MIN_LENGTH_M = 100.0 + 2 * TURNOUT_LENGTH_M
VERTEX_SPACING_M = 20.0  # at this spacing, the noise of the fixes adds little to the length of a run
CELL_SIZE_M = 50.0  # runs that share a cube of this size are on the same track
PARALLEL_SIGNIFICANCE = 1e-4  # the probability that receiver offsets alone resemble a parallel track on one section


def find_distant_bins(series: OffsetSeries) -> tuple[BoolArray, BoolArray]:
    """Return the bins of trips that run a track spacing beside a section, and those of them on a parallel track.

    The matcher takes such an offset for a receiver's own, so only the number of trips that share it can decide.
    """
    starts = (np.diff(series.trip_index, prepend=-1) | np.diff(series.section_index, prepend=-1)) != 0
    traversal, section = np.cumsum(starts) - 1, series.section_index[starts]
    offset_m = np.bincount(traversal, series.recorded_m * series.direction) / np.bincount(traversal)
    variance = MIN_OFFSET_PRIOR_M**2 + series.class_sigma_m**2 + series.drift_variance.sum(axis=1)
    traversal_count = np.bincount(section)[section]
    probability = (
        np.bincount(section, ndtr(-MIN_TRACK_SPACING_M / np.sqrt(variance[starts])))[section] / traversal_count
    )
    is_distant, side = np.abs(offset_m) > MIN_TRACK_SPACING_M, 2 * section + (offset_m > 0)
    distant_count = np.bincount(side, is_distant).astype(int)[side]
    is_parallel = is_distant & (bdtrc(distant_count - 1, traversal_count, probability) < PARALLEL_SIGNIFICANCE)
    return is_distant[traversal], is_parallel[traversal]


def find_unmapped_track(track_map: TrackNetwork, fixes: MatchedFixes, progress: Progress) -> tuple[UnmappedTrack, ...]:
    """Group the runs of `fixes` that are off the map, and describe each group by its longest run."""
    runs, lines, cells, is_long = [], [], [], []
    for start, stop in fixes.find_runs(fixes.section_index < 0):
        progress.check_cancelled()
        before, after = (fixes.is_on_map(row, fixes.trip_index[start]) for row in (start - 1, stop))
        is_link = before and after and fixes.section_index[start - 1] != fixes.section_index[stop]
        extent_m = np.linalg.norm(np.ptp(fixes.ecef[start:stop], axis=0))
        if extent_m >= MIN_LENGTH_M or is_link:
            lat, lon = from_ecef(ecef := _thin_points(fixes.ecef[start - before : stop + after]))
            runs.append((start, stop))
            lines.append(Line(lat=lat, lon=lon))
            is_long.append(extent_m >= MIN_LENGTH_M)
            cells.append(np.floor(ecef / CELL_SIZE_M).astype(int))
    if not runs:
        return ()
    run_index = np.repeat(np.arange(len(runs)), [len(run_cells) for run_cells in cells])
    _, first_rows, cell_index = np.unique(np.concatenate(cells), axis=0, return_index=True, return_inverse=True)
    links = coo_array((np.ones(len(run_index)), (run_index, run_index[first_rows][cell_index])), (len(runs), len(runs)))
    groups: dict[int, list[int]] = {}
    label = connected_components(links, directed=False)[1]
    for index in sorted(range(len(runs)), key=lambda index: -lines[index].length_m):
        groups.setdefault(label[index], []).append(index)

    def describe_end(row: int, trip_index: int) -> tuple[str | None, float | None]:
        if not fixes.is_on_map(row, trip_index):
            return None, None
        return track_map.sections[fixes.section_index[row]].name, float(fixes.chainage_m[row])

    tracks = []
    for indices in groups.values():
        if len(indices) == 1 and not is_long[indices[0]]:
            continue
        (start, stop), start_rows = runs[indices[0]], [runs[index][0] for index in indices]
        (start_section, start_m), (end_section, end_m) = (
            describe_end(row, fixes.trip_index[start]) for row in (start - 1, stop)
        )
        tracks.append(
            UnmappedTrack(
                line=lines[indices[0]],
                pass_count=len(np.unique(fixes.pass_index[start_rows])),
                first_seen=to_datetime(np.fmin.reduce(fixes.time_s[start_rows])),
                start_section=start_section,
                start_m=start_m,
                end_section=end_section,
                end_m=end_m,
            )
        )
    return tuple(tracks)


def _thin_points(ecef: FloatArray) -> FloatArray:
    """Return the first and last of `ecef`, and about one point per `VERTEX_SPACING_M` between them."""
    distance_m = np.cumulative_sum(np.linalg.norm(np.diff(ecef, axis=0), axis=1), include_initial=True)
    return np.vstack([ecef[np.flatnonzero(np.diff(distance_m[:-1] // VERTEX_SPACING_M, prepend=-1))], ecef[-1]])
