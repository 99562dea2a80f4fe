"""Detect a recording that was imported twice: trimmed, downsampled, rounded, reversed or without times.

A few probe fixes of each pass are looked up in a grid of all fixes. Only the passes that share cells with them are
then compared in full, so the time is linear in the number of passes.
"""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.geometry.arrays import FloatArray, IntArray, expand_counts
from trackfit_gui.geometry.ellipsoid import wrap_degrees
from trackfit_gui.geometry.rounding import compute_rounding_sigma
from trackfit_gui.model import FixStatus, Pass, Progress, WarningKind, WarningMessage

# About 2 cm. A copy that was stored in another format or coordinate system differs by less.
MIN_CELL_SIZE_DEG = 2e-7
# These counts find a copy that overlaps a tenth of either pass.
PROBE_COUNT, MIN_VOTE_COUNT = 32, 3
# Many passes share coarse cells by chance. These limits keep the work for each pass constant.
MAX_CELL_FIX_COUNT, MAX_CANDIDATE_COUNT = 32, 3
# The fraction of the fixes in the overlap that must match. A few may have been deleted from either copy.
MIN_MATCH_FRACTION = 0.8
# Two copies that were downsampled differently share fewer fixes. This fraction suffices if they are exactly equal.
MIN_EQUAL_FRACTION = 0.2
# The threshold against the null hypothesis that two independent passes along one track match by chance.
MIN_LOG_LIKELIHOOD_RATIO = 20.0
# The probability that an independent pass is in the same cell at the same time, as a second antenna on a train may be.
SIMULTANEOUS_MATCH_PROBABILITY = 0.1
# The variance of this noise is added to that of the rounding, to find the copy with the most information.
TYPICAL_NOISE_M = 0.3


def mark_duplicates(
    passes: Sequence[Pass], rounding_steps_deg: Sequence[float], statuses: Sequence[IntArray], progress: Progress
) -> list[WarningMessage]:
    """Set `statuses` to `DUPLICATE` where a higher-ranked pass has the same recording, and return warnings."""

    def compute_rank(index: int) -> tuple[int, int]:
        variance = TYPICAL_NOISE_M**2 + compute_rounding_sigma(rounding_steps_deg[index]) ** 2
        # The information is rounded, so that timestamps break the tie between copies of nearly equal precision.
        information = round(np.count_nonzero(~passes[index].excluded) * TYPICAL_NOISE_M**2 / variance)
        return -information, int(np.isnan(passes[index].time_s).sum())

    order = sorted(
        (index for index, survey_pass in enumerate(passes) if not survey_pass.excluded.all()), key=compute_rank
    )
    if len(order) < 2:
        return []
    ranked = [passes[index] for index in order]
    steps_deg = np.maximum(np.array(rounding_steps_deg)[order], MIN_CELL_SIZE_DEG)
    # Bonferroni correction for the number of pairs.
    min_log_ratio = MIN_LOG_LIKELIHOOD_RATIO + 2 * np.log(len(order))
    originals: dict[int, str] = {}
    for probed, other in sorted(_find_candidates(ranked, steps_deg, progress), key=sorted):
        progress.check_cancelled()
        original, copy = sorted((probed, other))
        status = statuses[order[copy]]
        if not (status == FixStatus.USED.value).any():
            continue
        rows = _match_fixes(ranked[probed], ranked[other], steps_deg[[probed, other]], min_log_ratio)
        original_rows, copy_rows = rows if original == probed else rows[::-1]
        if len(copy_rows := copy_rows[~ranked[original].excluded[original_rows]]):
            overlap = status[copy_rows.min() : copy_rows.max() + 1]
            overlap[overlap == FixStatus.USED.value] = FixStatus.DUPLICATE
            originals.setdefault(order[copy], ranked[original].name)
    return [
        WarningMessage(
            f"Pass {passes[index].name} is the same recording as pass {name}, so "
            f"{np.count_nonzero(statuses[index] == FixStatus.DUPLICATE):,} of its {len(passes[index]):,} fixes "
            "are excluded as duplicates.",
            WarningKind.UNUSED_PASS,
            passes[index].name,
        )
        for index, name in sorted(originals.items())
    ]


def _find_candidates(passes: Sequence[Pass], steps_deg: FloatArray, progress: Progress) -> Iterator[tuple[int, int]]:
    """Yield index pairs where the probes of the first pass share cells with the second, at the coarser rounding."""
    pass_count, fix_counts = len(passes), np.array([len(survey_pass) for survey_pass in passes])
    lat, lon = (
        np.concatenate([survey_pass.lat for survey_pass in passes]),
        np.concatenate([survey_pass.lon for survey_pass in passes]),
    )
    pass_stops = np.cumsum(fix_counts)
    probe_pass, position = expand_counts(np.minimum(fix_counts, PROBE_COUNT))
    spacing = np.maximum(fix_counts / PROBE_COUNT, 1)[probe_pass]
    probe_rows = (pass_stops - fix_counts)[probe_pass] + ((position + 0.5) * spacing).astype(np.int64)
    for step_deg in np.unique(steps_deg):
        progress.check_cancelled()
        # The odd multiplier mixes the latitude into the low bits, and keeps all cells distinct.
        cells = np.rint(lat * (1 / step_deg)).astype(np.int64) * 0x9E3779B1
        cells += np.rint(lon * (1 / step_deg)).astype(np.int64)
        # A Bloom filter with one hash leaves only a few per cent of the fixes to be sorted.
        is_probed = np.zeros(64 << len(probe_rows).bit_length(), bool)
        is_probed[cells[probe_rows] & (len(is_probed) - 1)] = True
        rows = np.flatnonzero(is_probed[cells & (len(is_probed) - 1)])
        rows = rows[np.argsort(cells[rows], kind="stable")]
        first, stop = (cells[rows].searchsorted(cells[probe_rows], side) for side in ("left", "right"))
        probe, position = expand_counts(np.minimum(stop - first, MAX_CELL_FIX_COUNT))
        probed, other = probe_pass[probe], pass_stops.searchsorted(rows[first[probe] + position], "right")
        is_vote = (probed != other) & (np.maximum(steps_deg[probed], steps_deg[other]) == step_deg)
        # A probe has one vote for each other pass, however many of its fixes are in the cell.
        is_vote[1:] &= (probe[1:] != probe[:-1]) | (other[1:] != other[:-1])
        pairs, vote_counts = np.unique((probed * pass_count + other)[is_vote], return_counts=True)
        order = np.lexsort((-vote_counts, pairs // pass_count))
        probed, other = np.divmod(pairs[order], pass_count)
        rank = np.arange(len(probed)) - probed.searchsorted(probed)
        is_candidate = (vote_counts[order] >= MIN_VOTE_COUNT) & (rank < MAX_CANDIDATE_COUNT)
        yield from zip(probed[is_candidate].tolist(), other[is_candidate].tolist(), strict=True)


def _match_fixes(sparse: Pass, dense: Pass, steps_deg: FloatArray, min_log_ratio: float) -> tuple[IntArray, IntArray]:
    """Return the rows of the fixes that `sparse` and `dense` share, or none unless they are the same recording."""
    # Copies with the same rounding are equal, so their tolerance must not reach the adjacent grid points.
    tolerance_deg = np.unique(steps_deg).sum() * 0.505
    sparse_points, dense_points = (
        np.column_stack([survey_pass.lat, wrap_degrees(survey_pass.lon - dense.lon[0])]) / tolerance_deg
        for survey_pass in (sparse, dense)
    )
    distance, nearest = KDTree(dense_points, balanced_tree=False).query(sparse_points, p=np.inf, distance_upper_bound=1)
    rows = np.flatnonzero(distance < 1)
    overlap_count = np.ptp(rows) + 1 if len(rows) else 1
    equal_count = np.count_nonzero(distance == 0) if steps_deg.max() == MIN_CELL_SIZE_DEG else 0
    if len(rows) < MIN_MATCH_FRACTION * overlap_count and equal_count < MIN_EQUAL_FRACTION * overlap_count:
        return rows[:0], rows[:0]

    # An independent fix on the same track matches with the probability that the tolerances cover it along the track.
    spacing = np.abs(np.diff(dense_points, axis=0, prepend=dense_points[:1], append=dense_points[-1:])).max(axis=1)
    probability = 2 / np.maximum(np.maximum(spacing[:-1], spacing[1:])[nearest[rows]], 2)
    if (np.diff(dense.time_s) >= 0).all():
        expected = [np.interp(sparse.time_s[rows], dense.time_s, axis, np.nan, np.nan) for axis in dense_points.T]
        is_simultaneous = np.abs(expected - sparse_points[rows].T).max(axis=0) < 1
        probability[is_simultaneous] = np.minimum(probability[is_simultaneous], SIMULTANEOUS_MATCH_PROBABILITY)
    # Repeated positions are not independent observations.
    probability = probability[np.diff(nearest[rows], prepend=-1) != 0]
    is_same_recording = np.log(len(rows) / overlap_count / probability).sum() >= min_log_ratio
    return (rows, nearest[rows]) if is_same_recording else (rows[:0], rows[:0])
