"""The heights along a network, adjusted like its horizontal alignment, with an offset and a drift for each pass."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import median_filter

from trackfit_gui.fitting.adjustment.common_errors import CommonErrors
from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.fitting.adjustment.grid import Grid
from trackfit_gui.fitting.adjustment.line_model import CurvatureModel, LineModel
from trackfit_gui.fitting.adjustment.observations import ControlObservations
from trackfit_gui.fitting.adjustment.receiver_classes import classify_fixes
from trackfit_gui.fitting.adjustment.receiver_model import ReceiverModel
from trackfit_gui.fitting.adjustment.system import Problem
from trackfit_gui.fitting.linearisation import Linearisation
from trackfit_gui.fitting.network_adjustment import create_fix_observations
from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.model import Progress

GRID_STEP_M = 40.0  # sufficient because vertical curves are long
TYPICAL_CURVATURE_RATE = 1e-11  # a vertical radius of 10 km that changes every kilometre
HEIGHT_SIGMA_FACTOR = 2.0  # the typical ratio of a receiver's vertical to its horizontal sigma
MAX_ITERATION_COUNT = 8
MIN_HEIGHT_COUNT = 5
MEDIAN_FILTER_SIZE = 31  # fixes in the running median that initialises the profile
MAX_EXTRAPOLATION_M = 200.0  # beyond the first and the last fix of an alignment that has a height


@dataclass(frozen=True, eq=False)
class HeightProfile:
    estimator: Estimator
    extent_m: FloatArray  # for each alignment, the first and last position at which the profile is known
    pass_offset_m: dict[int, float]  # each receiver's height offset, by index into the survey

    def compute_heights(self, position_m: FloatArray) -> FloatArray:
        """Return the height at each `position_m`, or NaN where it is unknown."""
        start_m, end_m = self.extent_m[self.estimator.problem.grid.find_alignments(position_m)].T
        return np.where(
            (start_m <= position_m) & (position_m <= end_m), self.estimator.evaluate_line(position_m), np.nan
        )


def fit_height_profile(linearisation: Linearisation, is_used: BoolArray, progress: Progress) -> HeightProfile | None:
    """Fit the heights of the fixes marked in `is_used`. Return None if too few have one."""
    fixes = linearisation.network.fixes
    is_observed = is_used & np.isfinite(fixes.height_m)
    if is_observed.sum() < MIN_HEIGHT_COUNT:
        return None
    position_m, height_m = linearisation.fix_position_m[is_observed], fixes.height_m[is_observed]
    grid = Grid(linearisation.grid.length_m, np.minimum(GRID_STEP_M, linearisation.grid.length_m / 2))
    order = np.argsort(position_m, kind="stable")
    alignment_stops = np.searchsorted(position_m[order], grid.origin_m)
    extent_m, median_m = np.full((len(grid.length_m), 2), np.nan), height_m[order]
    for index, rows in enumerate(map(slice, alignment_stops[:-1], alignment_stops[1:], strict=True)):
        if rows.stop > rows.start:
            median_m[rows] = median_filter(median_m[rows], MEDIAN_FILTER_SIZE, mode="mirror")
            extent_m[index] = position_m[order[[rows.start, rows.stop - 1]]] + np.array([-1, 1]) * MAX_EXTRAPOLATION_M
        elif grid.length_m[index] < MAX_EXTRAPOLATION_M:
            extent_m[index] = grid.origin_m[index : index + 2]

    group, classes = classify_fixes(
        fixes.pass_index[is_observed], fixes.quality[is_observed], fixes.accuracy_m[is_observed]
    )
    observations = create_fix_observations(
        fixes, is_observed, group, position_m, height_m, _get_unit_normals(position_m)
    )
    observations = replace(observations, side=np.ones(len(height_m), np.int8))
    classes = classes._replace(family_sigma_m=HEIGHT_SIGMA_FACTOR * classes.family_sigma_m)
    receivers = ReceiverModel(
        observations, classes, height_m - np.interp(position_m, position_m[order], median_m), raw=False
    )
    junctions = linearisation.build_junction_conditions()
    zeros = np.zeros(len(junctions))
    problem = Problem.from_fixes(
        observations,
        receivers,
        grid,
        np.zeros(grid.size),
        pins=ControlObservations.create_empty(),
        prior_network=ControlObservations.create_empty(),
        junctions=replace(junctions, sign=zeros + 1, value_m=zeros, slope=zeros + np.nan),
        compute_normals=_get_unit_normals,
    )
    coefficients = np.interp(grid.get_sample_positions(grid.basis), position_m[order], median_m)
    line = LineModel(basis=grid.basis, coefficients=coefficients, free_spans=np.arange(len(grid.basis.breaks) - 1))
    estimator = Estimator(problem, line, CurvatureModel(len(grid.length_m), TYPICAL_CURVATURE_RATE), CommonErrors(0.0))
    estimator.estimate_variances(MAX_ITERATION_COUNT, progress)
    estimator.solve_system(progress)
    offset_m = estimator.compute_receiver_errors().offset_m[estimator.receivers.starts_pass, 0]
    return HeightProfile(
        estimator,
        extent_m,
        dict(zip(np.unique(fixes.pass_index[is_observed]).tolist(), offset_m.tolist(), strict=True)),
    )


def _get_unit_normals(position_m: FloatArray) -> FloatArray:
    """Return (1, 0) for each of `position_m`: a height offset has one component, independent of direction."""
    return np.tile([1.0, 0.0], (len(position_m), 1))
