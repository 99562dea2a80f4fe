"""Where track follows no design: the intervals that elements explain worse than a smooth line does."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass
from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.curvature_layout import Layout, SpanKind

# A parameter that was selected among many has a higher penalty than the 2 of Akaike's criterion.
PARAMETER_PENALTY = 3.0
# Over a window of this many of the smooth line's degrees of freedom, the maximum penalised misfit of the
# elements for each.
WIDE_WINDOW_FREEDOM, MAX_COST_PER_FREEDOM = 12.0, 3.0
# A local conflict, such as a pin that the elements cannot meet, is this excess of chi squared in a narrow window.
NARROW_WINDOW_FREEDOM, MAX_LOCAL_EXCESS = 1.5, 25.0


def discount_irregularity(equivalent_pass: EquivalentPass, excess_misfit: FloatArray, line_m: FloatArray) -> FloatArray:
    """Return the part of `excess_misfit` that the track's irregularity does not explain, which precise fixes resolve.

    `line_m` is the adjusted line of the elements at each reading.
    """
    sigma = _compute_window_sigma(equivalent_pass, NARROW_WINDOW_FREEDOM)
    misfit, irregular_misfit = (
        gaussian_filter1d(_compute_misfit(variant, line_m), sigma, truncate=3) + 1e-12
        for variant in (equivalent_pass, equivalent_pass.add_irregularity())
    )
    return excess_misfit * np.minimum(irregular_misfit / misfit, 1)


def find_freeform_intervals(equivalent_pass: EquivalentPass, layout: Layout, excess_misfit: FloatArray) -> FloatArray:
    """Return rows of start and end chainage, given the `excess_misfit` of `layout` over the smooth line per node."""
    node_m = equivalent_pass.node_m
    parameter_count = np.select([layout.kind == SpanKind.ARC, layout.kind == SpanKind.TRANSITION], [1.0, 2.0])
    node = ((layout.knot_m[:-1] + layout.knot_m[1:]) / 2 / node_m[1]).astype(int)
    cost = excess_misfit + PARAMETER_PENALTY * np.bincount(node, parameter_count, len(node_m))
    wide_sigma = _compute_window_sigma(equivalent_pass, WIDE_WINDOW_FREEDOM)
    local_cost, local_freedom = (
        gaussian_filter1d(values, wide_sigma, truncate=3) for values in (cost, equivalent_pass.smooth_freedom)
    )
    is_freeform = local_cost > MAX_COST_PER_FREEDOM * (local_freedom + 2 / len(node_m))
    narrow_sigma = _compute_window_sigma(equivalent_pass, NARROW_WINDOW_FREEDOM)
    local_excess = (
        gaussian_filter1d(excess_misfit, narrow_sigma, mode="constant", truncate=3) * np.sqrt(2 * np.pi) * narrow_sigma
    )
    # A conflict extends over the interval around it in which the excess stays above half the limit.
    interval = np.cumsum(np.diff(local_excess > MAX_LOCAL_EXCESS / 2, prepend=False))
    is_freeform |= np.isin(interval, interval[local_excess > MAX_LOCAL_EXCESS])
    return polyline.find_intervals(node_m, is_freeform)


def _compute_misfit(equivalent_pass: EquivalentPass, line_m: FloatArray) -> FloatArray:
    """Return the chi squared per node of `line_m` about the smooth line."""
    deviation_m = (line_m - equivalent_pass.smooth_line_m)[:, None]
    whitened = equivalent_pass.whiten_readings(0, equivalent_pass.node_m[-1], deviation_m)
    return np.bincount(equivalent_pass.readings.node, whitened[:, 0] ** 2, len(equivalent_pass.node_m)).astype(float)


def _compute_window_sigma(equivalent_pass: EquivalentPass, degrees_of_freedom: float) -> float:
    """Return the number of nodes that hold `degrees_of_freedom` of the smooth line."""
    node_m = equivalent_pass.node_m
    return min(degrees_of_freedom * equivalent_pass.smoothing_length_m / float(node_m[1]), len(node_m))
