"""Residuals, per-pass statistics and gaps of a fitted section."""

from collections.abc import Sequence

import numpy as np

from trackfit_gui.fitting.adjustment.receiver_model import MAX_SPEED_M_PER_S
from trackfit_gui.fitting.antenna import compute_lean_sigmas
from trackfit_gui.fitting.height_profile import HeightProfile
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.network_adjustment import Corrections
from trackfit_gui.fitting.network_input import FixTable
from trackfit_gui.fitting.section_line import SectionLine
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.network_axis import project_onto_segments, to_complex
from trackfit_gui.geometry.statistics import compute_robust_sigma
from trackfit_gui.model import (
    ChainageInterval,
    FixMatches,
    FixStatus,
    Line,
    Method,
    Pass,
    PassFit,
    SectionFit,
)

# An interval without fixes is a gap if it exceeds both this length and this multiple of the trimmed mean spacing.
MIN_GAP_M, MIN_GAP_SPACING_COUNT = 60.0, 12.0
# Fixes with less noise than this resolve the kinks that uncorrected lean causes at the ends of a cant ramp.
MAX_KINK_NOISE_M = 0.1
LINE_SPEED_QUANTILE, SPEED_BASELINE_FIX_COUNT = 0.9, 10
MAX_LEAN_FIX_COUNT = 200_000  # a sample of this size gives the speed, the antennas and the cant of a section


def assess_section(
    linearisation: Linearisation,
    rows: IntArray,
    corrections: Corrections,
    section_line: SectionLine,
    profile: HeightProfile | None,
    method: Method,
) -> SectionFit:
    """Return the fit of `section_line`, whose fixes are the ascending `rows` of `linearisation.network.fixes`."""
    network = linearisation.network
    selection = slice(None) if len(rows) == len(network.fixes) else rows  # a slice copies nothing
    fixes, status, passes = network.fixes[selection], corrections.status[rows], network.passes
    lat, lon = linearisation.axis.plane.to_lat_lon(section_line.xy)
    position_m, is_used = section_line.position_m, status == FixStatus.USED
    height_m = profile.compute_heights(position_m) if profile else np.empty(0)
    line = Line(lat=lat, lon=lon, height_m=height_m, sigma_m=section_line.sigma_m)
    points, direction = to_complex(section_line.xy), np.sign(position_m[-1] - position_m[0])
    segment = np.searchsorted(direction * position_m[1:-1], direction * linearisation.fix_position_m[selection])
    bounds = np.zeros(len(rows), int), np.full(len(rows), len(points) - 1)
    segments = points[:-1], np.diff(points), line.chainage_m
    chainage_m, offset_m = project_onto_segments(*segments, to_complex(fixes.xy), segment, *bounds)
    chainage_m, corrected_m = np.clip(chainage_m, 0, line.length_m), offset_m
    if corrections.xy is not network.fixes.xy:
        corrected_m = project_onto_segments(*segments, to_complex(corrections.xy[selection]), segment, *bounds)[1]
        sample = np.flatnonzero(is_used)[:: 1 + len(fixes) // MAX_LEAN_FIX_COUNT]
        lean_sigma_m = _compute_lean_sigmas(
            fixes[sample], chainage_m[sample], corrected_m[sample], passes, line, section_line
        )
        rounding_variance = np.interp(position_m, linearisation.grid.position_m, linearisation.rounding_variance)
        line.sigma_m[:] = np.sqrt(line.sigma_m**2 + lean_sigma_m**2 + rounding_variance)

    pass_indices, local_pass_index = np.unique(fixes.pass_index, return_inverse=True)
    used_count = np.bincount(local_pass_index[is_used], minlength=len(pass_indices))
    is_counted: BoolArray = is_used | (used_count == 0)[local_pass_index]
    mean_offset_m, mean_m, mean_square_m2, east_m, north_m = (
        (np.bincount(local_pass_index, is_counted * values) / np.bincount(local_pass_index, is_counted)).tolist()
        for values in (offset_m, corrected_m, corrected_m**2, *corrections.receiver_offset_m[selection].T)
    )
    pass_fits = tuple(
        PassFit(
            name=passes[index].name,
            used=int(used_count[rank]),
            offset_m=mean_offset_m[rank],
            scatter_m=max(mean_square_m2[rank] - mean_m[rank] ** 2, 0.0) ** 0.5,
            east_m=east_m[rank],
            north_m=north_m[rank],
            height_offset_m=profile.pass_offset_m.get(index) if profile else None,
        )
        for rank, index in enumerate(pass_indices.tolist())
    )
    distance_m = np.abs(corrected_m[is_used])
    return SectionFit(
        method=method,
        line=line,
        ad_m=float(distance_m.sum() / max(len(distance_m), 1)),
        largest_m=float(distance_m.max(initial=0)),
        seconds=0.0,
        stop=section_line.stop,
        setting_error_m=section_line.setting_error_m,
        matches=FixMatches(
            pass_index=fixes.pass_index,
            fix_index=fixes.fix_index,
            chainage_m=chainage_m,
            offset_m=offset_m,
            corrected_offset_m=corrected_m,
            status=status,
        ),
        passes=pass_fits,
        gaps=_find_gaps(chainage_m[is_used & ~fixes.is_dead_reckoned], line.length_m),
        elements=section_line.elements,
        freeform=section_line.freeform,
        constraint_cost=section_line.constraint_cost,
    )


def _compute_lean_sigmas(
    fixes: FixTable,
    chainage_m: FloatArray,
    offset_m: FloatArray,
    passes: Sequence[Pass],
    line: Line,
    section_line: SectionLine,
) -> FloatArray:
    lag = min(SPEED_BASELINE_FIX_COUNT, max(len(fixes) // 4, 1))
    is_same_pass = fixes.pass_index[lag:] == fixes.pass_index[:-lag]
    speed = np.abs(chainage_m[lag:] - chainage_m[:-lag]) / np.maximum(
        np.abs(fixes.time_s[lag:] - fixes.time_s[:-lag]), 1e-3
    )
    has_kinks = section_line.is_irregular and compute_robust_sigma(offset_m) < MAX_KINK_NOISE_M
    is_line_speed_observed = is_same_pass.any() and not has_kinks
    cant_mm = None
    if (has_cant := np.isfinite(fixes.cant_mm)).any():
        order = np.argsort(chainage_m[has_cant])
        cant_mm = np.interp(line.chainage_m, chainage_m[has_cant][order], fixes.cant_mm[has_cant][order])
    pass_indices, local_pass_index = np.unique(fixes.pass_index, return_inverse=True)
    return compute_lean_sigmas(
        np.array([passes[index].antenna.height_m for index in pass_indices])[local_pass_index],
        float(np.quantile(speed[is_same_pass], LINE_SPEED_QUANTILE)) if is_line_speed_observed else MAX_SPEED_M_PER_S,
        cant_mm,
        section_line.curvature_per_m,
    )


def _find_gaps(chainage_m: FloatArray, length_m: float) -> tuple[ChainageInterval, ...]:
    edges_m = np.concatenate([[0], np.sort(chainage_m), [length_m]])
    spacing_m = np.diff(edges_m)
    mean_spacing_m = (
        np.sort(spacing_m)[: len(spacing_m) * 9 // 10].mean() if len(chainage_m) > MIN_GAP_SPACING_COUNT else 0.0
    )
    is_gap = (spacing_m > max(MIN_GAP_M, MIN_GAP_SPACING_COUNT * mean_spacing_m)) | (len(chainage_m) == 0)
    return tuple(
        ChainageInterval(start_m=float(edges_m[k]), end_m=float(edges_m[k + 1])) for k in np.flatnonzero(is_gap)
    )
