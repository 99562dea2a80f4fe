"""Recomputation of a section's fit statistics for a chainage interval, or after manual vertex edits.

Throughout, `source_chainage_m` maps each vertex of the edited line to a chainage on the unedited line, and
`is_edited` has one flag per segment of the edited line.
"""

from dataclasses import replace

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray, find_true_runs
from trackfit_gui.geometry.local_tangent_plane import project_onto_segments, to_local_xy
from trackfit_gui.model import ChainageInterval, FixStatus, Line, PassFit, SectionFit, Survey


def find_used_matches(fit: SectionFit, interval: ChainageInterval) -> IntArray:
    """Return the indices into `fit.matches` of the used fixes in `interval`."""
    matches = fit.matches
    is_inside = (matches.chainage_m >= interval.start_m) & (matches.chainage_m <= interval.end_m)
    return np.flatnonzero(is_inside & (matches.status == FixStatus.USED))


def restrict_fit_statistics(fit: SectionFit, interval: ChainageInterval, survey: Survey) -> SectionFit:
    """Return `fit` with `ad_m`, `largest_m` and `passes` computed from the used fixes in `interval` only.

    `survey` is the input of the fit.
    """
    matches, indices = fit.matches, find_used_matches(fit, interval)
    indices, pass_fits = indices[np.argsort(matches.pass_index[indices], kind="stable")], []
    pass_indices, starts = np.unique(matches.pass_index[indices], return_index=True)
    for pass_index, rows in zip(pass_indices, np.split(indices, starts)[1:], strict=True):
        offset_m, scatter_m = float(matches.offset_m[rows].mean()), float(matches.residual_m[rows].std())
        name = survey.passes[pass_index].name
        pass_fits.append(PassFit(name=name, used=len(rows), offset_m=offset_m, scatter_m=scatter_m))
    distance_m = np.abs(matches.residual_m[indices]) if len(indices) else np.full(1, np.nan)
    return replace(fit, ad_m=float(distance_m.mean()), largest_m=float(distance_m.max()), passes=tuple(pass_fits))


def compute_edited_sigma(
    fitted_line: Line, edited_line: Line, source_chainage_m: FloatArray, is_edited: BoolArray
) -> FloatArray:
    """Return the sigma of each vertex of `edited_line`, in metres.

    At both ends of an edited segment, the segment's deviation from `fitted_line` is added in quadrature.
    """
    sigma_m = np.interp(source_chainage_m, fitted_line.chainage_m, fitted_line.sigma_m)
    for index in np.flatnonzero(is_edited):
        endpoints = slice(index, index + 2)
        origin = edited_line.lat[index], edited_line.lon[index]
        start_m, end_m = source_chainage_m[endpoints]
        is_interior = (fitted_line.chainage_m > start_m) & (fitted_line.chainage_m < end_m)
        chainage_m = np.append(fitted_line.chainage_m[is_interior], [start_m, end_m])
        endpoint_xy = to_local_xy(lat=edited_line.lat[endpoints], lon=edited_line.lon[endpoints], origin=origin)
        xy, normals = _interpolate_line(fitted_line, chainage_m, origin)
        interior_deviation_m = project_onto_segments(xy[:-2], *endpoint_xy)[1]
        endpoint_deviation_m = np.sum((endpoint_xy - xy[-2:]) * normals[-2:], axis=1)
        fitted_sigma_m = np.interp(chainage_m, fitted_line.chainage_m, fitted_line.sigma_m)
        max_sigma_m = np.hypot(fitted_sigma_m, np.append(interior_deviation_m, endpoint_deviation_m)).max()
        sigma_m[endpoints] = np.maximum(sigma_m[endpoints], max_sigma_m)
    return sigma_m


def recompute_fit_statistics(
    fit: SectionFit, edited_line: Line, source_chainage_m: FloatArray, is_edited: BoolArray
) -> SectionFit:
    """Return `fit` with AD, offsets and chainages measured against `edited_line`, and with no elements."""
    matches = fit.matches
    # Rescale from the compacted line to the fitted line, which the matches refer to.
    source_chainage_m = source_chainage_m * (fit.line.length_m / source_chainage_m[-1])
    old_residual_m = matches.residual_m
    new_residual_m, offset_m, distance_change_m = old_residual_m.copy(), matches.offset_m.copy(), 0.0
    is_used = matches.status == FixStatus.USED
    for run in find_true_runs(is_edited):
        start_m, end_m = source_chainage_m[run.start], source_chainage_m[run.stop]
        rows = np.flatnonzero((matches.chainage_m > start_m) & (matches.chainage_m < end_m))
        origin = edited_line.lat[run.start], edited_line.lon[run.start]
        projected_xy, normals = _interpolate_line(fit.line, matches.chainage_m[rows], origin)
        fix_xy = projected_xy + normals * old_residual_m[rows, None]
        vertex_xy = to_local_xy(lat=edited_line.lat, lon=edited_line.lon, origin=origin)
        segment_index = np.searchsorted(source_chainage_m, matches.chainage_m[rows]) - 1
        new_residual_m[rows] = _compute_offsets(fix_xy, vertex_xy, segment_index)
        offset_m[rows] += new_residual_m[rows] - old_residual_m[rows]
        distance_change_m += np.sum(np.abs(new_residual_m[rows]) - np.abs(old_residual_m[rows]), where=is_used[rows])

    def remap_gap(gap: ChainageInterval) -> ChainageInterval:
        start_m, end_m = np.interp([gap.start_m, gap.end_m], source_chainage_m, edited_line.chainage_m).tolist()
        return ChainageInterval(start_m=start_m, end_m=end_m)

    chainage_m = np.interp(matches.chainage_m, source_chainage_m, edited_line.chainage_m)
    return replace(
        fit,
        line=edited_line,
        ad_m=float(fit.ad_m + distance_change_m / (np.count_nonzero(is_used) or 1)),
        largest_m=float(np.abs(new_residual_m).max(where=is_used, initial=0.0)),
        matches=replace(matches, chainage_m=chainage_m, offset_m=offset_m, corrected_offset_m=new_residual_m),
        gaps=tuple(map(remap_gap, fit.gaps)),
        elements=(),
        vertical_elements=(),
        freeform=(),
    )


def _interpolate_line(line: Line, chainage_m: FloatArray, origin: tuple[float, float]) -> tuple[FloatArray, FloatArray]:
    """Return the points and right-hand unit normals of `line` at `chainage_m`, in the tangent plane at `origin`."""
    xy = to_local_xy(lat=line.lat, lon=line.lon, origin=origin)
    tangents = np.diff(xy, axis=0) / np.maximum(np.diff(line.chainage_m), np.finfo(float).eps)[:, None]
    index = np.clip(np.searchsorted(line.chainage_m, chainage_m) - 1, 0, len(line) - 2)
    points = xy[index] + tangents[index] * (chainage_m - line.chainage_m[index])[:, None]
    return points, tangents[index, ::-1] * [1, -1]


def _compute_offsets(xy: FloatArray, vertex_xy: FloatArray, segment_index: IntArray) -> FloatArray:
    """Return the signed offset in metres of each point from the nearest of `segment_index` and its two neighbours."""
    nearest_offset_m = np.full(len(xy), np.inf)
    for shift in (0, -1, 1):
        index = np.clip(segment_index + shift, 0, len(vertex_xy) - 2)
        offset_m = project_onto_segments(xy, vertex_xy[index], vertex_xy[index + 1])[1]
        nearest_offset_m = np.where(np.abs(offset_m) < np.abs(nearest_offset_m), offset_m, nearest_offset_m)
    return nearest_offset_m
