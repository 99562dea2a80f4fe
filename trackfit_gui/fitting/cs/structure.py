"""Select the structure of a design by greedy search: which ramps exist, and which levels are straights."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from trackfit_gui.fitting.adjustment.equivalent_noise import GAP_LENGTH_M
from trackfit_gui.fitting.cs.design import Design, propose_simplifications, propose_splits
from trackfit_gui.fitting.cs.window import FitContext, Window, WindowFit
from trackfit_gui.model import Progress

# A proposal for a level is scored with this many adjustable ramps on each side. Fewer suffice for the initial pruning.
WINDOW_MARGIN_RAMP_COUNT = 2
PRUNING_MARGIN_RAMP_COUNT = 1
# A proposal must lower the score by at least this much, so that rounding error cannot make the search cycle.
MIN_SCORE_REDUCTION = 0.5
MAX_REPEAT_COUNT = 2  # of one change to the structure
# Bounds the search on freeform track, where it converges slowly.
MAX_ITERATIONS_PER_LEVEL = 12
# Splits are proposed only if the design's chi squared exceeds the smooth line's by this much more than the difference
# in degrees of freedom explains.
MIN_EXCESS_CHI_SQUARED = 4.0


def select_structure(
    context: FitContext, design: Design, progress: Progress, *, allow_splits: bool
) -> tuple[Design, bool]:
    """Apply the best proposal at each level until none lowers the score. Also return whether that point was reached.

    An accepted proposal makes every level of its window pending again. Without `allow_splits`, only simplifications are
    proposed.
    """
    is_pending = [True] * (design.ramp_count + 1)
    change_counts = Counter[tuple[int, int, bytes]]()
    margin = WINDOW_MARGIN_RAMP_COUNT if allow_splits else PRUNING_MARGIN_RAMP_COUNT
    for _ in range(MAX_ITERATIONS_PER_LEVEL * (len(is_pending) + 4)):
        if True not in is_pending:
            break
        level_index = is_pending.index(True)
        progress.report_step("Selecting elements", level_index / len(is_pending))
        window = _create_window(context, design, level_index - margin, level_index + margin + 1)
        best_fit = current_fit = window.fit_design(window.design)
        for proposal in _propose_designs(context, window, current_fit, level_index - window.start, allow_splits):
            score_bound = best_fit.score - MIN_SCORE_REDUCTION
            if (trial_fit := window.fit_design(proposal, score_bound)).score < score_bound:
                best_fit = trial_fit
        if best_fit is not current_fit:
            # Overlapping windows score different readings, so they can undo each other's changes in a cycle.
            change = level_index, design.ramp_count, best_fit.design.is_free.tobytes()
            change_counts[change] += 1
            if change_counts[change] > MAX_REPEAT_COUNT:
                best_fit = current_fit
        design = design.splice_design(window.start, window.stop, best_fit.design)
        is_pending[level_index] = False
        if best_fit is not current_fit:
            is_pending[window.start : window.stop + 1] = [True] * (best_fit.design.ramp_count + 1)
    return design, True not in is_pending


def _create_window(context: FitContext, design: Design, start: int, stop: int) -> Window:
    """Return the window of the ramps `start:stop`, extended until neither end level is mostly in a gap.

    A window that ended in a gap would leave the direction beyond it free, so that a hidden curve could be removed.
    """

    def is_in_gap(level_index: int) -> bool:
        ends_m, chainage_m = design.centre_m[level_index - 1 : level_index + 1], context.equivalent_pass.chainage_m
        first, last = chainage_m.searchsorted(ends_m)
        max_spacing_m = np.diff(np.concatenate([ends_m[:1], chainage_m[first:last], ends_m[1:]])).max()
        return bool(max_spacing_m > max((ends_m[1] - ends_m[0]) / 2, GAP_LENGTH_M))

    while 0 < start < design.ramp_count and is_in_gap(start):
        start -= 1
    while 0 < stop < design.ramp_count and is_in_gap(stop):
        stop += 1
    return Window(context, design, start, stop)


def _propose_designs(
    context: FitContext, window: Window, current_fit: WindowFit, level_index: int, allow_splits: bool
) -> Iterator[Design]:
    """Yield the variants of `current_fit.design` to score at `level_index`, which is relative to `window`."""
    design, chainage_m = current_fit.design, window.chainage_m
    yield from propose_simplifications(design, level_index, current_fit.level_covariance)
    if not allow_splits or not len(chainage_m):
        return
    line_m = current_fit.evaluate_line_m(chainage_m)
    degrees_of_freedom = context.equivalent_pass.sum_degrees_of_freedom(window.start_m, window.end_m)
    excess = window.compute_misfit(line_m) - window.compute_misfit(window.smooth_line_m)
    if excess - 0.5 * (degrees_of_freedom - len(current_fit.parameters)) > MIN_EXCESS_CHI_SQUARED:
        span_m = design.compute_knots_m(window.start_m, window.end_m)[level_index]
        is_in_span = (span_m[0] <= chainage_m) & (chainage_m <= span_m[1])
        max_residual_index = (np.abs(line_m - window.smooth_line_m) * is_in_span).argmax()
        yield from propose_splits(design, level_index, span_m, float(chainage_m[max_residual_index]))
