"""CS reconstruction of a network: select the elements of each alignment, and adjust them together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trackfit_gui.fitting.adjustment.blunder_tests import PIN_SIGMA_FLOOR_M
from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.cs.anchors import ELEMENT_PIN_SIGMA_FLOOR_M, build_anchors
from trackfit_gui.fitting.cs.element_model import ElementModel
from trackfit_gui.fitting.cs.equivalent_pass import build_equivalent_passes
from trackfit_gui.fitting.cs.freeform import discount_irregularity, find_freeform_intervals
from trackfit_gui.fitting.cs.selection import Selection, select_elements
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Progress
from trackfit_gui.model.accuracy import BAND_COVERAGE_FACTOR

# Straights and arcs reveal drift that a smooth line absorbs, so the variances are estimated again with the elements.
# If they change by more than this many standard errors, the elements are selected again.
MAX_ESTIMATION_ITERATION_COUNT, MAX_VARIANCE_CHANGE, MAX_ROUND_COUNT = 5, 4.0, 2
# The selected structure may be wrong, which its covariance does not include. This fraction of the sigma of the smooth
# line, which assumes no structure, represents that model error. In a gap the fraction is 1.
STRUCTURE_SIGMA_FRACTION = 0.3


@dataclass(frozen=True, kw_only=True, eq=False)
class Reconstruction:
    """The adjusted elements of a network, before closure."""

    smooth: Estimator
    smooth_variance: FloatArray  # of the smooth line's band, at each grid point
    selections: Sequence[Selection]
    model: ElementModel
    estimator: Estimator
    sigma_m: FloatArray  # at each grid point
    curvature_sigma_per_m: FloatArray  # of each span of `model`
    length_sigma_m: FloatArray  # likewise

    @classmethod
    def from_solution(
        cls,
        smooth: Estimator,
        smooth_variance: FloatArray,
        selections: Sequence[Selection],
        model: ElementModel,
        estimator: Estimator,
        progress: Progress,
    ) -> Self:
        """Compute the standard deviations of `estimator`, which solves for `model`, and leave it solved."""
        estimator.set_variances(for_band=True)
        variance, curvature_variance, length_variance = map(
            estimator.system.compute_adjusted_variances, ("true line", "element curvature", "element length")
        )
        structure_fraction = np.where(smooth.is_in_gap(smooth.problem.grid.position_m), 1.0, STRUCTURE_SIGMA_FRACTION)
        estimator.solve_system(progress)
        variance += structure_fraction**2 * np.maximum(smooth_variance - variance, 0)
        # The elements omit the track's irregularity, so the band extends to a smooth line that resolves it.
        deviation_m = estimator.evaluate_true_line() - smooth.evaluate_true_line()
        variance += np.maximum(deviation_m**2 - smooth_variance, 0) / BAND_COVERAGE_FACTOR**2
        return cls(
            smooth=smooth,
            smooth_variance=smooth_variance,
            selections=selections,
            model=model,
            estimator=estimator,
            sigma_m=np.sqrt(variance),
            curvature_sigma_per_m=np.sqrt(curvature_variance),
            length_sigma_m=np.sqrt(length_variance),
        )


def reconstruct_network(smooth: Estimator, progress: Progress) -> Reconstruction:
    """Replace the `smooth` lines with elements. The variance models of `smooth` are updated in place."""
    for round_index in range(MAX_ROUND_COUNT):
        task = progress.create_subtask(0.8 * round_index, 0.8 + 0.15 * round_index)
        selections, model, estimator = _adjust_elements(smooth, task.create_subtask(0, 0.8))
        change = estimator.estimate_variances(
            MAX_ESTIMATION_ITERATION_COUNT, task.create_subtask(0.8, 1), estimate_curvature=False
        )
        if change < MAX_VARIANCE_CHANGE or round_index == MAX_ROUND_COUNT - 1:
            break
        smooth.solve_system(progress)
    return Reconstruction.from_solution(smooth, smooth.compute_band_variances(), selections, model, estimator, progress)


def solve_model(
    smooth: Estimator, selections: Sequence[Selection], model: ElementModel, progress: Progress
) -> Estimator:
    """Return the solution for `model`, which holds `selections`, with the observations and variances of `smooth`."""
    # A pin on irregular track has a residual from the elements, which must not be estimated as a common offset.
    sigma_floor_m = np.where([item.is_irregular for item in selections], PIN_SIGMA_FLOOR_M, ELEMENT_PIN_SIGMA_FLOOR_M)
    sigma_floor_m = sigma_floor_m[smooth.problem.grid.find_alignments(smooth.problem.pins.position_m)]
    estimator = Estimator(smooth.problem, model.line, smooth.curvature, smooth.common, sigma_floor_m, model.probes)
    estimator.is_pin_used = smooth.is_pin_used
    estimator.solve_system(progress)
    return estimator


def _adjust_elements(smooth: Estimator, progress: Progress) -> tuple[list[Selection], ElementModel, Estimator]:
    """Select the elements, solve for them, and solve again if some track turns out to be irregular."""
    grid, selections = smooth.problem.grid, []
    typical_step_per_m = np.sqrt(smooth.curvature.rate.get_variances() * grid.step_m)
    for index, observations in enumerate(zip(build_equivalent_passes(smooth), build_anchors(smooth), strict=True)):
        task = progress.create_subtask(*grid.origin_m[index : index + 2] / grid.origin_m[-1])
        selections.append(select_elements(*observations, typical_step_per_m[index], task))
    width_priors = [selection.context.width_prior for selection in selections]
    model = ElementModel([selection.create_layout() for selection in selections], width_priors, smooth)
    estimator = solve_model(smooth, selections, model, progress)
    excess_misfit = estimator.compute_misfit() - smooth.compute_misfit()
    for index, (selection, layout) in enumerate(zip(selections, model.layouts, strict=True)):
        equivalent_pass, own_misfit = selection.context.equivalent_pass, excess_misfit[grid.get_points(index)]
        if len(find_freeform_intervals(equivalent_pass, layout, own_misfit)):
            line_m = estimator.evaluate_line(grid.origin_m[index] + equivalent_pass.chainage_m)
            own_misfit = discount_irregularity(equivalent_pass, own_misfit, line_m)
            intervals_m = find_freeform_intervals(equivalent_pass, layout, own_misfit)
            selections[index] = replace(selection.add_freeform(intervals_m), is_irregular=True)
    if any(selection.is_irregular for selection in selections):
        model = ElementModel([selection.create_layout() for selection in selections], width_priors, smooth)
        estimator = solve_model(smooth, selections, model, progress)
    return selections, model, estimator
