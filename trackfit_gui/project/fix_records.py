"""The attributes of every fix of a project as columns, and a filter on them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import FixMatches, FixQuality, FixStatus, Pass, TrackFitError, mask_undated_times
from trackfit_gui.project.state import Project

KM_PER_H_PER_M_PER_S = 3.6

type Bounds = tuple[float, float]  # the inclusive minimum and maximum

UNBOUNDED: Bounds = (-math.inf, math.inf)


class FixRecords:
    """One row per fix of `project`, ordered by pass. Each column is computed on first use; NaN means unknown."""

    def __init__(self, project: Project) -> None:
        self.project, self.passes = project, project.survey.passes
        self.pass_sizes = {survey_pass.name: len(survey_pass) for survey_pass in self.passes}
        self.pass_names = tuple(self.pass_sizes)
        self.sections = project.track_map.sections if project.track_map else ()
        self._first_rows = np.cumsum([0, *self.pass_sizes.values()])

    def __len__(self) -> int:
        return int(self._first_rows[-1])

    @cached_property
    def pass_index(self) -> IntArray:
        return np.repeat(np.arange(len(self.passes), dtype=np.int32), np.diff(self._first_rows))

    @cached_property
    def fix_index(self) -> IntArray:
        """The zero-based index of each fix in its pass."""
        return np.arange(len(self)) - self._first_rows[self.pass_index]

    @cached_property
    def is_enabled(self) -> BoolArray:
        """Whether the pass of each fix is enabled."""
        is_pass_enabled = np.array([name not in self.project.switched_off for name in self.pass_names], bool)
        return np.repeat(is_pass_enabled, np.diff(self._first_rows))

    @cached_property
    def is_excluded(self) -> BoolArray:
        return self._concatenate_field("excluded", bool)

    @cached_property
    def lat(self) -> FloatArray:
        return self._concatenate_field("lat", float)

    @cached_property
    def lon(self) -> FloatArray:
        return self._concatenate_field("lon", float)

    @cached_property
    def time_s(self) -> FloatArray:
        """The Unix time, or NaN if the log has no date."""
        return mask_undated_times(self._concatenate_field("time_s", float))

    @cached_property
    def quality(self) -> IntArray:
        return self._concatenate_field("quality", np.uint8)

    @cached_property
    def accuracy_m(self) -> FloatArray:
        return self._concatenate_field("accuracy_m", float)

    @cached_property
    def speed_km_per_h(self) -> FloatArray:
        return np.concatenate([np.empty(0), *map(_compute_speeds, self.passes)]) * KM_PER_H_PER_M_PER_S

    @cached_property
    def status(self) -> IntArray:
        """The `FixStatus` from the last fit, updated with the exclusions since. It is `USED` before the first fit."""
        status = np.zeros(len(self), np.uint8)
        usages = self.project.result.track_map.uses if self.project.result else ()
        first_rows = dict(zip(self.pass_names, self._first_rows.tolist(), strict=False))
        for usage in usages:
            if self.pass_sizes.get(usage.name) == len(usage.status):
                status[first_rows[usage.name] :][: len(usage.status)] = usage.status
        return _apply_exclusions(status, self.is_excluded)

    @property
    def section_index(self) -> IntArray:
        """The index into `sections` of the section that each fix was matched to, or -1."""
        return self._match_columns[0]

    @property
    def chainage_m(self) -> FloatArray:
        return self._match_columns[1]

    @property
    def residual_m(self) -> FloatArray:
        """The offset from the fitted line after correction for receiver errors, positive to the right."""
        return self._match_columns[2]

    def has_same_rows(self, other: FixRecords) -> bool:
        """Return whether each row refers to the same fix in `other`."""
        return self.pass_names == other.pass_names and self.pass_sizes == other.pass_sizes

    def find_match_rows(self, matches: FixMatches) -> IntArray:
        """Return the row of each of `matches`, or -1 if its pass was removed or replaced after the fit."""
        first_rows = self._fitted_first_rows[matches.pass_index]
        return np.where(first_rows < 0, -1, first_rows + matches.fix_index)

    def get_match_statuses(self, rows: IntArray, fitted_status: IntArray) -> IntArray:
        """Return `fitted_status`, the statuses of `rows` in one section, updated with the exclusions since the fit."""
        return _apply_exclusions(fitted_status, self.is_excluded[rows])

    def group_by_pass(self, rows: IntArray) -> dict[str, IntArray]:
        """Return the fix indices of `rows` by pass name, as `edits.exclude_fixes` takes them."""
        rows = np.sort(rows)
        bounds = pairwise(np.searchsorted(rows, self._first_rows))
        return {
            name: rows[start:stop] - first_row
            for name, first_row, (start, stop) in zip(self.pass_names, self._first_rows, bounds, strict=False)
            if stop > start
        }

    @cached_property
    def _fitted_first_rows(self) -> IntArray:
        """The first row of each pass of the last fit's survey, or -1."""
        first_rows = dict(zip(self.pass_sizes.items(), self._first_rows.tolist(), strict=False))
        fitted_passes = self.project.result.inputs.survey.passes if self.project.result else ()
        return np.array([first_rows.get((fitted.name, len(fitted)), -1) for fitted in fitted_passes], int)

    @cached_property
    def _match_columns(self) -> tuple[IntArray, FloatArray, FloatArray]:
        section_index, is_used = np.full(len(self), -1, np.int32), np.zeros(len(self), bool)
        chainage_m, residual_m = np.full((2, len(self)), np.nan)
        for index, section in enumerate(self.sections):
            if section.fit:
                matches = section.fit.matches
                rows = self.find_match_rows(matches)
                # A fix along two sections belongs to the one that used it.
                is_assigned = rows >= 0
                is_assigned[is_assigned] = ~is_used[rows[is_assigned]]
                rows = rows[is_assigned]
                section_index[rows], is_used[rows] = index, matches.status[is_assigned] == FixStatus.USED
                chainage_m[rows], residual_m[rows] = matches.chainage_m[is_assigned], matches.residual_m[is_assigned]
        return section_index, chainage_m, residual_m

    def _concatenate_field(self, name: str, dtype: type) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype), *(getattr(survey_pass, name) for survey_pass in self.passes)])


@dataclass(frozen=True, kw_only=True)
class FixFilter:
    """Criteria that a fix must all meet. A fix with an unknown value fails a criterion on that value."""

    pass_name: str = ""  # "" accepts every pass
    qualities: frozenset[FixQuality] = frozenset(FixQuality)
    statuses: frozenset[FixStatus] = frozenset(FixStatus)
    time_s: Bounds = UNBOUNDED
    speed_km_per_h: Bounds = UNBOUNDED
    accuracy_m: Bounds = UNBOUNDED
    residual_m: Bounds = UNBOUNDED  # applies to the absolute value

    def __post_init__(self) -> None:
        for label, (minimum, maximum) in (
            ("date", self.time_s),
            ("speed", self.speed_km_per_h),
            ("stated accuracy", self.accuracy_m),
            ("residual", self.residual_m),
        ):
            if not minimum <= maximum:
                raise TrackFitError(f"The lower bound of the {label} must not exceed its upper bound.")

    def compute_mask(self, records: FixRecords) -> BoolArray:
        """Return whether each row of `records` is in an enabled pass and meets every criterion."""
        mask = records.is_enabled.copy()
        for criterion_mask in self._iter_masks(records):
            mask &= criterion_mask
        return mask

    def _iter_masks(self, records: FixRecords) -> Iterator[BoolArray]:
        if self.pass_name:
            yield np.array([name == self.pass_name for name in records.pass_names], bool)[records.pass_index]
        if len(self.qualities) < len(FixQuality):
            yield np.array([quality in self.qualities for quality in FixQuality])[records.quality]
        if len(self.statuses) < len(FixStatus):
            yield np.array([status in self.statuses for status in FixStatus])[records.status]
        for column_name in ("time_s", "speed_km_per_h", "accuracy_m", "residual_m"):
            if (bounds := getattr(self, column_name)) != UNBOUNDED:
                values = np.abs(getattr(records, column_name))
                yield (values >= bounds[0]) & (values <= bounds[1])


def _apply_exclusions(fitted_status: IntArray, is_excluded: BoolArray) -> IntArray:
    """Return `fitted_status` with `is_excluded` applied. A fix that was restored since the fit counts as used."""
    status = fitted_status.astype(np.uint8)
    status[status == FixStatus.MANUALLY_EXCLUDED] = FixStatus.USED
    status[is_excluded] = FixStatus.MANUALLY_EXCLUDED
    return status


def _compute_speeds(survey_pass: Pass) -> FloatArray:
    """Return the speed in m/s at each fix of `survey_pass`, from the chord between its two neighbours."""
    points, indices = to_ecef(lat=survey_pass.lat, lon=survey_pass.lon), np.arange(len(survey_pass))
    previous, following = np.maximum(indices - 1, 0), np.minimum(indices + 1, len(survey_pass) - 1)
    duration_s = np.abs(survey_pass.time_s[following] - survey_pass.time_s[previous])
    return np.linalg.norm(points[following] - points[previous], axis=1) / np.where(duration_s > 0, duration_s, np.nan)
