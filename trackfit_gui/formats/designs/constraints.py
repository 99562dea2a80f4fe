"""A design as constraints, which make its elements the starting point of a fit."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from trackfit_gui.formats.designs.comparison import match_datum
from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.geometry.ellipsoid import measure_segments, wrap_degrees
from trackfit_gui.model import Constraint, ConstraintKind, Progress, Section, TrackFitError, TrackNetwork
from trackfit_gui.model.design import DesignAlignment
from trackfit_gui.referencing.design_comparison import DesignComparator

SAMPLE_STEP_M = 10.0
# A design describes a section if this fraction of it is within half a track spacing.
MIN_NEAR_FRACTION, MAX_SLEW_M = 0.8, 2.0
# A run of one value is part of a transition if it is shorter than the first length, or as long as its neighbour to
# within the second, unless it is an extremum. DXF files draw a clothoid as arcs of equal length.
MIN_LEVEL_M, SAME_LENGTH_M = 20.0, 0.01
CURVATURE_RESOLUTION_PER_M, MIN_CURVATURE_EXTREMUM_PER_M = 1e-9, 2e-5
GRADIENT_RESOLUTION, MIN_GRADIENT_EXTREMUM = 1e-6, 5e-4
MAX_CORNER_RAD, MIN_CHORD_M = 1e-3, 1.0  # a larger turn between two longer chords with no curvature is a corner


def create_design_constraints(
    track_map: TrackNetwork, design: Sequence[DesignAlignment], *, progress: Progress | None = None
) -> tuple[Constraint, ...]:
    """Return the constraints that give each section along `design` its horizontal and vertical elements.

    Raise `TrackFitError` if no section runs along it, or if it is a polyline.
    """
    comparator = DesignComparator(match_datum(design, track_map), track_map.height_datum, progress or Progress())
    constraints = [
        constraint
        for section in track_map.sections
        for constraint in _create_section_constraints(section, design, comparator)
    ]
    if not constraints:
        raise TrackFitError(f"No section runs within {MAX_SLEW_M:g} m of the design. Check its coordinate system.")
    return tuple(constraints)


def _create_section_constraints(
    section: Section, design: Sequence[DesignAlignment], comparator: DesignComparator
) -> Iterator[Constraint]:
    length_m = section.fitted_line.length_m
    offsets = comparator.compute_offsets(section, np.linspace(0, length_m, int(length_m / SAMPLE_STEP_M) + 3))
    for index in np.unique(offsets.design_index[offsets.design_index >= 0]):
        alignment = design[index]
        for run in find_true_runs(offsets.design_index == index):
            chainage_m, design_m = offsets.chainage_m[run], offsets.design_chainage_m[run]
            # A run that ends before both the section and the design is where one of them leaves the other.
            to_end_m = np.minimum(
                np.minimum(chainage_m, length_m - chainage_m), np.minimum(design_m, alignment.line.length_m - design_m)
            )
            is_near = np.abs(offsets.slew_m[run]) <= MAX_SLEW_M
            if len(chainage_m) < 2 or to_end_m[[0, -1]].max() > 2 * SAMPLE_STEP_M or is_near.mean() < MIN_NEAR_FRACTION:
                continue
            direction = int(offsets.direction[run.start])
            # The run is extended to the end of the section or the design, which lies between two samples.
            extension_m = to_end_m[[0, -1]] * [-1, 1]
            chainage_m[[0, -1]] += extension_m
            design_m[[0, -1]] += direction * extension_m
            for kind, levels in _list_levels(alignment, *np.sort(design_m[[0, -1]])):
                if kind.is_vertical and not (section.fit and section.fit.vertical_elements):
                    continue
                ends_m = np.interp(levels[:, :2], design_m[::direction], chainage_m[::direction])
                rows = np.column_stack([ends_m[:, ::direction], direction * levels[:, 2] + 0.0])[::direction]
                yield Constraint(
                    section=section.name,
                    chainage_m=max(float(chainage_m[0]), 0.0),
                    kind=kind,
                    value_m=float(chainage_m[-1] - chainage_m[0]),
                    levels=tuple(map(tuple, rows.tolist())),
                )


def _list_levels(design: DesignAlignment, start_m: float, end_m: float) -> Iterator[tuple[ConstraintKind, FloatArray]]:
    """Yield the constant curvatures and, if it has heights, the constant gradients of `design` in an interval."""
    line, curvature_per_m = design.line, design.curvature_per_m
    azimuth_deg, end_azimuth_deg, length_m = measure_segments(lat=line.lat, lon=line.lon)
    is_chord = (curvature_per_m == 0) & (length_m > MIN_CHORD_M)
    turn_rad = np.radians(wrap_degrees(azimuth_deg[1:] - end_azimuth_deg[:-1]))
    if (np.abs(turn_rad[is_chord[:-1] & is_chord[1:]]) > MAX_CORNER_RAD).any():
        raise TrackFitError(f"Alignment {design.name} of the design is a polyline with corners, so it has no elements.")
    diagrams = (
        (ConstraintKind.DESIGN, curvature_per_m, CURVATURE_RESOLUTION_PER_M, MIN_CURVATURE_EXTREMUM_PER_M),
        (ConstraintKind.VERTICAL_DESIGN, np.diff(line.height_m) / length_m, GRADIENT_RESOLUTION, MIN_GRADIENT_EXTREMUM),
    )
    is_inside = (line.chainage_m[1:] > start_m + SAMPLE_STEP_M) & (line.chainage_m[:-1] < end_m - SAMPLE_STEP_M)
    for kind, values, resolution, min_extremum in diagrams:
        if np.isfinite(values[is_inside]).all() and np.isfinite(values).any():
            levels = _find_levels(line.chainage_m, values, resolution, min_extremum)
            yield kind, levels[(levels[:, 1] > start_m) & (levels[:, 0] < end_m)]


def _find_levels(knot_m: FloatArray, values: FloatArray, resolution: float, min_extremum: float) -> FloatArray:
    """Return the start, the end and the value of each constant part of `values`, which lie between `knot_m`."""
    first = np.flatnonzero(~(np.abs(np.diff(values, prepend=np.nan)) <= resolution))
    runs = np.column_stack([knot_m[first], knot_m[np.append(first[1:], -1)], values[first]])
    runs = runs[np.isfinite(runs[:, 2])]
    length_m = runs[:, 1] - runs[:, 0]
    has_equal_neighbour = np.pad(np.abs(np.diff(length_m)) < SAME_LENGTH_M, 1)
    is_level = (length_m >= MIN_LEVEL_M) & ~(has_equal_neighbour[:-1] | has_equal_neighbour[1:])
    is_level[[0, -1]] = True
    pending = list(pairwise(np.flatnonzero(is_level).tolist()))
    while pending:
        start, stop = pending.pop()
        between = runs[start : stop + 1, 2]
        excess = np.abs(between - between.clip(*np.sort(between[[0, -1]])))
        if excess.max() > min_extremum:
            is_level[extremum := start + int(excess.argmax())] = True
            pending += [(start, extremum), (extremum, stop)]
    return runs[is_level]
