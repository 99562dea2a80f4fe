"""Sections cut from the closed alignments of a CS reconstruction."""

from collections.abc import Sequence

import numpy as np

from trackfit_gui.fitting.cs.network_closure import ClosedAlignment
from trackfit_gui.fitting.cs.reconstruction import Reconstruction
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.section_line import SectionLine
from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import FloatArray, find_true_runs
from trackfit_gui.geometry.closure import get_sample_chainages
from trackfit_gui.geometry.curvature_layout import SpanKind
from trackfit_gui.model import ChainageInterval, Element, StopReason

SAGITTA_M = 0.0004  # the maximum distance from the chords to the curve, well below the smallest tolerance
MAX_CHORD_M = 20.0  # carries heights and sigma along a straight
# The first and the last chord are this short, so that they have the direction of the line at its nodes.
END_CHORD_M = 0.2
MIN_ELEMENT_M = 1e-3  # a shorter remainder at a node is rounding error


def cut_section(
    linearisation: Linearisation,
    reconstruction: Reconstruction,
    alignment_index: int,
    alignment: ClosedAlignment,
    end_chainage_m: Sequence[float],
    end_xy: FloatArray,
) -> SectionLine:
    """Return the part of `alignment` from the first to the second of `end_chainage_m`, whose nodes lie at `end_xy`."""
    layout, (start_m, end_m) = alignment.chain.layout, end_chainage_m
    direction = 1 if end_m >= start_m else -1
    is_inside = (layout.knot_m > min(start_m, end_m) + MIN_ELEMENT_M) & (
        layout.knot_m < max(start_m, end_m) - MIN_ELEMENT_M
    )
    knot_m = np.concatenate([[start_m], layout.knot_m[is_inside][::direction], [end_m]])
    curvature_per_m = direction * np.interp(knot_m, layout.knot_m, layout.curvature_per_m) + 0.0
    along_m, span = np.abs(knot_m - start_m), layout.find_spans((knot_m[:-1] + knot_m[1:]) / 2)
    max_curvature_per_m = np.maximum(np.abs(curvature_per_m[:-1]), np.abs(curvature_per_m[1:]))
    density_per_m = np.maximum(np.sqrt(max_curvature_per_m / (8 * SAGITTA_M)), 1 / MAX_CHORD_M)
    chainage_m = polyline.subdivide_intervals(knot_m, np.ceil(np.diff(along_m) * density_per_m + 1e-9).astype(int))
    end_chord_m = direction * min(END_CHORD_M, *np.abs(np.diff(chainage_m)[[0, -1]]) / 3)
    chainage_m = np.insert(chainage_m, [1, -1], [start_m + end_chord_m, end_m - end_chord_m])
    position_m, (point, _) = alignment.to_position(chainage_m), alignment.chain.evaluate_chain(chainage_m)
    xy = linearisation.axis.undevelop_points(point, position_m)
    xy[[0, -1]] = end_xy
    departure_m = np.interp(chainage_m, get_sample_chainages(layout), alignment.departure_m)

    model = reconstruction.model
    model_span = model.basis.find_spans(alignment.to_position((layout.knot_m[:-1] + layout.knot_m[1:]) / 2))[span]
    kind = layout.kind[span]
    # A remainder shorter than `MIN_ELEMENT_M` must not turn a straight or an arc into a clothoid.
    end_curvatures = np.column_stack([curvature_per_m[:-1], curvature_per_m[1:]])
    end_curvatures[kind <= SpanKind.ARC] = direction * layout.curvature_per_m[span[kind <= SpanKind.ARC], None] + 0.0
    elements = tuple(
        Element(
            start_m=float(along_m[i]),
            length_m=float(along_m[i + 1] - along_m[i]),
            start_curvature_per_m=start_per_m,
            end_curvature_per_m=end_per_m,
            radius_sigma_m=float(reconstruction.curvature_sigma_per_m[model_span[i]] / start_per_m**2)
            if kind[i] == SpanKind.ARC and start_per_m
            else None,
            length_sigma_m=None
            if kind[i] == SpanKind.FREEFORM
            else float(reconstruction.length_sigma_m[model_span[i]]),
        )
        for i, (start_per_m, end_per_m) in enumerate(end_curvatures.tolist())
    )
    freeform_m = [along_m[[run.start, run.stop]].tolist() for run in find_true_runs(kind == SpanKind.FREEFORM)]
    has_converged = (
        reconstruction.selections[alignment_index].is_complete
        and reconstruction.estimator.has_converged
        and alignment.has_converged
    )
    return SectionLine(
        xy=xy,
        position_m=position_m,
        sigma_m=np.hypot(np.interp(position_m, linearisation.grid.position_m, reconstruction.sigma_m), departure_m),
        curvature_per_m=np.interp(np.abs(chainage_m - start_m), along_m, curvature_per_m),
        stop=StopReason.CONVERGED if has_converged else StopReason.ITERATION_LIMIT,
        elements=elements,
        freeform=tuple(ChainageInterval(start_m=first_m, end_m=last_m) for first_m, last_m in freeform_m),
    )
