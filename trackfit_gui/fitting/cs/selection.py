"""The selected elements of one alignment, before they are adjusted with the rest of the network."""

from dataclasses import dataclass, field, replace

import numpy as np

from trackfit_gui.fitting.cs.anchors import Anchors
from trackfit_gui.fitting.cs.candidates import detect_candidate_ramps
from trackfit_gui.fitting.cs.design import Design, create_layout
from trackfit_gui.fitting.cs.equivalent_pass import EquivalentPass
from trackfit_gui.fitting.cs.refit import refit_design
from trackfit_gui.fitting.cs.structure import select_structure
from trackfit_gui.fitting.cs.window import FitContext
from trackfit_gui.geometry import polyline
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.curvature_layout import Layout
from trackfit_gui.model import Progress

FREEFORM_KNOTS_PER_FREEDOM = 2.0
MAX_FREEFORM_SPACING_M = 50.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Selection:
    context: FitContext
    design: Design
    has_converged: bool  # the search ended before its iteration limit
    is_irregular: bool = False  # the fixes show deviations from `design`
    freeform_m: FloatArray = field(default_factory=lambda: np.empty((0, 2)))  # sorted rows of start and end chainage

    def add_freeform(self, intervals_m: FloatArray) -> Selection:
        """Return the selection with the rows of `intervals_m` as freeform track too."""
        intervals_m = np.vstack([self.freeform_m, intervals_m])
        intervals_m = np.maximum.accumulate(intervals_m[np.argsort(intervals_m[:, 0])])
        return replace(self, freeform_m=polyline.merge_intervals(intervals_m, 0))

    def apply_freeform(self, layout: Layout) -> Layout:
        """Return `layout` with short clothoids over `freeform_m`."""
        equivalent_pass = self.context.equivalent_pass
        spacing_m = min(equivalent_pass.smoothing_length_m / FREEFORM_KNOTS_PER_FREEDOM, MAX_FREEFORM_SPACING_M)
        return layout.make_freeform(self.freeform_m, max(spacing_m, float(equivalent_pass.node_m[1])))

    def create_layout(self) -> Layout:
        """Return the elements of `design`, with the freeform intervals."""
        return self.apply_freeform(create_layout(self.design, self.context.length_m))

    @property
    def is_complete(self) -> bool:
        """Whether the search converged, or failed to only because most of the track follows no design."""
        return self.has_converged or bool(np.diff(self.freeform_m).sum() > self.context.length_m / 2)


def select_elements(
    equivalent_pass: EquivalentPass, anchors: Anchors, typical_step_per_m: float, progress: Progress
) -> Selection:
    """Search for the design of one alignment, whose smooth line changes curvature by `typical_step_per_m` per node."""
    node_m, is_reckoned = equivalent_pass.node_m, equivalent_pass.is_dead_reckoned
    # Dead reckoning cannot distinguish a straight from a wide curve, so it is freeform and its pins are no anchors.
    anchors = anchors[np.interp(anchors.chainage_m, node_m, is_reckoned) == 0]
    context = FitContext(equivalent_pass=equivalent_pass.add_irregularity(), anchors=anchors)
    design = detect_candidate_ramps(equivalent_pass, typical_step_per_m, progress.check_cancelled)
    for allow_splits, task in ((False, progress.create_subtask(0.1, 0.5)), (True, progress.create_subtask(0.5, 0.95))):
        design, has_converged = select_structure(context, design, task, allow_splits=allow_splits)
        context = context.update_width_prior(design, update_sigma=allow_splits)
    context = replace(context, equivalent_pass=equivalent_pass)
    return Selection(
        context=context,
        design=refit_design(context, design, progress.check_cancelled),
        has_converged=has_converged,
        freeform_m=polyline.find_intervals(node_m, is_reckoned),
    )
