"""Comparison of the fitting methods, by their error on held-out passes or against a reference."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import FixQuality, FixStatus, Method, Progress, SectionFit, Survey, TrackFitError
from trackfit_gui.model.topology import Extent
from trackfit_gui.project.edits import change_settings, switch_passes
from trackfit_gui.project.fit_runner import adopt, fit_project
from trackfit_gui.project.fix_records import FixRecords
from trackfit_gui.project.state import Project, Result
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.referencing.comparison import compare

# Each fold costs one fit per method. With three, the training fits have two thirds of the passes.
MAX_FOLD_COUNT = 3
# A held-out fix is tested only if a training pass has a fix in the same cell of chainage, which exceeds their spacing.
COVERAGE_CELL_M = 50.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """The outcome of fitting a project with one method, without the vertex overrides. Unknown values are NaN."""

    method: Method
    seconds: float
    result: Result | None = None
    error: str = ""  # the error message if `result` is None
    # The mean distance from the fixes of each pass, less its constant bias, to a line fitted without that pass.
    holdout_error_m: float = math.nan
    reference_error_m: float = math.nan  # the mean distance from the fitted line to the reference

    @property
    def vertex_count(self) -> int:
        """The number of vertices in the map; 0 without a result."""
        return self.result.track_map.vertex_count if self.result else 0

    @property
    def ad_m(self) -> float:
        """The mean distance from the used fixes of all sections to their lines; NaN without a result."""
        fix_counts = [sum(pass_fit.used for pass_fit in section_fit.passes) for section_fit in self._section_fits]
        total_m = sum(
            section_fit.ad_m * fix_count for section_fit, fix_count in zip(self._section_fits, fix_counts, strict=True)
        )
        return total_m / (sum(fix_counts) or math.nan)

    @property
    def largest_m(self) -> float:
        """The maximum distance from a used fix to its line; NaN without a result."""
        return max((section_fit.largest_m for section_fit in self._section_fits), default=math.nan)

    @property
    def _section_fits(self) -> list[SectionFit]:
        return [section.fit for section in self.result.track_map.sections if section.fit] if self.result else []


def compare_methods(
    project: Project, *, reference: TrackMap | Survey | None = None, progress: Progress | None = None
) -> tuple[Trial, ...]:
    """Fit `project` with each method, and measure each on held-out passes and against `reference`, if it is given.

    A method that fails records its error, and the remaining methods still run.
    """
    progress, fit_fraction = progress or Progress(), 1 / (1 + MAX_FOLD_COUNT)
    trials = _fit_trials(project, progress.create_subtask(0, fit_fraction))
    trials = _measure_holdout_errors(project, trials, progress.create_subtask(fit_fraction, 1))
    return measure_reference_errors(trials, reference, progress=progress.create_subtask(1, 1))


def measure_reference_errors(
    trials: Sequence[Trial], reference: TrackMap | Survey | None, *, progress: Progress | None = None
) -> tuple[Trial, ...]:
    """Return `trials` with `reference_error_m` measured against `reference`, or NaN if it is None."""

    def measure_error(result: Result | None) -> float:
        if result is None or reference is None:
            return math.nan
        return compare(extract_fitted_lines(result.track_map), reference, progress=progress).mean_m

    return tuple(replace(trial, reference_error_m=measure_error(trial.result)) for trial in trials)


def rank_trials(trials: Sequence[Trial]) -> tuple[Trial, ...]:
    """Return `trials` by increasing `reference_error_m` or, where that is unknown, `holdout_error_m`."""

    def get_errors(trial: Trial) -> list[float]:
        return np.nan_to_num([trial.reference_error_m, trial.holdout_error_m], nan=np.inf).tolist()

    return tuple(sorted(trials, key=get_errors))


def adopt_trial(project: Project, trial: Trial) -> Project:
    """Return `project` with the method and result of `trial`. Raise `TrackFitError` if `trial` failed."""
    if trial.result is None:
        raise TrackFitError(f"Method {trial.method.label} failed: {trial.error}")
    return adopt(change_settings(project, method=trial.method), trial.result)


def extract_fitted_lines(track_map: TrackMap) -> TrackMap:
    """Return the surveyed sections of `track_map` with their lines before compaction, which no tolerance affects."""
    sections = (replace(section, vertices=section.fit.line) for section in track_map.sections if section.fit)
    return TrackMap(sections=tuple(sections), pins=track_map.pins)


def _fit_trials(project: Project, progress: Progress) -> tuple[Trial, ...]:
    trials = []
    for index, method in enumerate(Method):
        method_progress = progress.create_subtask(index / len(Method), (index + 1) / len(Method))
        unfitted_project = replace(change_settings(project, method=method), result=None)
        start_s = time.perf_counter()
        try:
            result, message = fit_project(unfitted_project, progress=method_progress), ""
        except TrackFitError as error:
            result, message = None, str(error)
        trials.append(Trial(method=method, seconds=time.perf_counter() - start_s, result=result, error=message))
    return tuple(trials)


def _measure_holdout_errors(project: Project, trials: Sequence[Trial], progress: Progress) -> tuple[Trial, ...]:
    """Return `trials` with `holdout_error_m` from cross-validation by pass, on the same fixes for all methods."""
    all_records = {
        trial.method: FixRecords(replace(project, result=trial.result, held=())) for trial in trials if trial.result
    }
    if not all_records:
        return tuple(trials)
    records = next(iter(all_records.values()))
    is_testable = records.quality != FixQuality.DEAD_RECKONING
    for method_records in all_records.values():
        is_testable &= method_records.status == FixStatus.USED
    # Pins that the training passes do not visit must not fail the fit.
    training_project = project if project.plans else replace(project, extent=Extent.ALL)
    folds, distances_m = list(_iter_folds(records, is_testable)), [np.empty((len(all_records), 0))]
    for fold_index, (pass_names, rows) in enumerate(folds):
        task = progress.create_subtask(fold_index / len(folds), (fold_index + 1) / len(folds))
        fold_trials = _fit_trials(switch_passes(training_project, pass_names, enabled=False), task)
        results = [trial.result for trial in fold_trials if trial.method in all_records and trial.result]
        if len(results) == len(all_records):
            distances_m.append(_measure_distances([result.track_map for result in results], records, rows))
    errors_m = {
        method: float(row.mean()) for method, row in zip(all_records, np.hstack(distances_m), strict=True) if len(row)
    }
    return tuple(replace(trial, holdout_error_m=errors_m.get(trial.method, math.nan)) for trial in trials)


def _iter_folds(records: FixRecords, is_testable: BoolArray) -> Iterator[tuple[list[str], IntArray]]:
    """Yield the names of each fold's passes, and its testable rows on the track that another fold also measured."""
    pass_indices = np.unique(records.pass_index[is_testable])
    cell_indices = np.nan_to_num(records.chainage_m // COVERAGE_CELL_M).astype(int)
    cell_keys = cell_indices * len(records.sections) + records.section_index
    for fold_index in range(MAX_FOLD_COUNT):
        fold_pass_indices = pass_indices[fold_index::MAX_FOLD_COUNT]
        is_held_out = np.isin(records.pass_index, fold_pass_indices)
        is_predictable = np.isin(cell_keys, cell_keys[is_testable & ~is_held_out])
        if len(rows := np.flatnonzero(is_testable & is_held_out & is_predictable)):
            yield [records.pass_names[index] for index in fold_pass_indices], rows


def _measure_distances(track_maps: Sequence[TrackMap], records: FixRecords, rows: IntArray) -> FloatArray:
    """Return one row of distances per map, for the `rows` of `records` that are on all `track_maps`.

    The bias of each pass is subtracted: it is the same for every map, and would mask their differences.
    """
    all_locations = [
        extract_fitted_lines(track_map).locate(lat=records.lat[rows], lon=records.lon[rows]) for track_map in track_maps
    ]
    is_located = ~np.any([locations.off_map for locations in all_locations], axis=0)
    pass_starts = np.flatnonzero(np.diff(records.pass_index[rows[is_located]])) + 1
    distances_m = []
    for track_map, locations in zip(track_maps, all_locations, strict=True):
        azimuth_rad = np.zeros(len(rows))
        for index, section in enumerate(extract_fitted_lines(track_map).sections):
            is_on_section = locations.section_index == index
            azimuth_deg = section.vertices.interpolate_positions(locations.chainage_m[is_on_section])[2]
            azimuth_rad[is_on_section] = np.radians(azimuth_deg)
        normals = np.column_stack([np.cos(azimuth_rad), -np.sin(azimuth_rad)])[is_located]
        passes = zip(np.split(normals, pass_starts), np.split(locations.offset_m[is_located], pass_starts), strict=True)
        residuals_m = [offset_m - normal @ np.linalg.lstsq(normal, offset_m)[0] for normal, offset_m in passes]
        distances_m.append(np.abs(np.concatenate(residuals_m)))
    return np.array(distances_m)
