"""The steps of preprocessing, in order."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from trackfit_gui.fitting.preprocessing.boarding import remove_off_board_fixes
from trackfit_gui.fitting.preprocessing.dead_reckoning import find_dead_reckoned_fixes
from trackfit_gui.fitting.preprocessing.duplicates import mark_duplicates
from trackfit_gui.fitting.preprocessing.halts import remove_halts, remove_repeats
from trackfit_gui.fitting.preprocessing.interpolation import remove_interpolated_fixes
from trackfit_gui.fitting.preprocessing.noise import estimate_noise
from trackfit_gui.fitting.preprocessing.outliers import remove_outliers
from trackfit_gui.fitting.preprocessing.result import PreprocessedSurvey, Trip
from trackfit_gui.fitting.preprocessing.trajectory import Trajectory
from trackfit_gui.fitting.preprocessing.trips import is_moving, split_trips
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.geometry.rounding import compute_rounding_sigma, detect_rounding_step
from trackfit_gui.model import FixStatus, Pass, Progress, Survey


def preprocess_survey(survey: Survey, *, raw: bool = False, progress: Progress | None = None) -> PreprocessedSurvey:
    """Classify the fixes of `survey` and split its passes into trips. With `raw`, every fix of a trip is `USED`."""
    progress = progress or Progress()
    rounding_steps_deg = [
        detect_rounding_step(lat=survey_pass.lat, lon=survey_pass.lon) for survey_pass in survey.passes
    ]
    statuses = [survey_pass.excluded * np.uint8(FixStatus.MANUALLY_EXCLUDED) for survey_pass in survey.passes]
    warnings = [] if raw else mark_duplicates(survey.passes, rounding_steps_deg, statuses, progress)
    trips: list[Trip] = []
    for pass_index, (survey_pass, status) in enumerate(zip(survey.passes, statuses, strict=True)):
        progress.report_step("Preprocessing the passes", pass_index / len(statuses))
        rounding_sigma_m = compute_rounding_sigma(rounding_steps_deg[pass_index])
        trips += _preprocess_pass(survey_pass, pass_index, status, rounding_sigma_m, raw, progress)
    return PreprocessedSurvey(trips=tuple(trips), status=tuple(statuses), warnings=tuple(warnings))


def _preprocess_pass(
    survey_pass: Pass, pass_index: int, status: IntArray, rounding_sigma_m: float, raw: bool, progress: Progress
) -> list[Trip]:
    """Classify the fixes whose `status` is `USED`, in place, and return the trips."""
    fix_index: IntArray = np.flatnonzero(status == FixStatus.USED.value)
    status[fix_index] = FixStatus.OUTSIDE_SECTIONS if raw else FixStatus.HALT
    if len(fix_index := remove_repeats(survey_pass, fix_index)) < 2:
        return []
    ecef = to_ecef(lat=survey_pass.lat, lon=survey_pass.lon)
    trajectory = Trajectory.from_pass(survey_pass, ecef, fix_index)

    def begin_step(reason: FixStatus) -> None:
        """Assign `reason` to all remaining fixes. The next step overwrites it for those that this step keeps."""
        progress.check_cancelled()
        if not raw:
            status[trajectory.fix_index] = reason

    begin_step(FixStatus.INTERPOLATED)
    noise_m = estimate_noise(trajectory, rounding_sigma_m)
    if len(measured := remove_interpolated_fixes(trajectory, noise_m, rounding_sigma_m)) < len(trajectory):
        trajectory, noise_m = measured, estimate_noise(measured, rounding_sigma_m)

    begin_step(FixStatus.OUTLIER)
    trajectory = remove_outliers(trajectory, noise_m)

    if not raw:
        begin_step(FixStatus.NOT_ON_BOARD)
        trajectory = remove_off_board_fixes(trajectory, noise_m)

    begin_step(FixStatus.HALT)
    if len(moving := remove_halts(trajectory, noise_m)) < len(trajectory):
        # Many receivers smooth more during a halt, so the noise is estimated again without it.
        trajectory, noise_m = moving, estimate_noise(moving, rounding_sigma_m)

    begin_step(FixStatus.HALT)  # remains for a trip that does not move
    return list(_build_trips(trajectory, pass_index, status, ecef, noise_m, raw))


def _build_trips(
    trajectory: Trajectory, pass_index: int, status: IntArray, ecef: FloatArray, noise_m: float, raw: bool
) -> Iterator[Trip]:
    """Yield the trips of `trajectory`, each with the removed fixes that follow its own, and mark those as `USED`."""
    if len(trajectory) < 2:
        return
    # A removed fix belongs to the last remaining fix before it, or else to the first.
    bounds = np.concatenate([[0], trajectory.fix_index[1:], [len(status)]])
    is_dead_reckoned = find_dead_reckoned_fixes(trajectory)
    start_rows, reversal_counts = split_trips(trajectory, is_dead_reckoned, noise_m)
    is_dead_reckoned = np.repeat(is_dead_reckoned, np.diff(bounds))
    for (start, stop), reversal_count in zip(pairwise([*start_rows, len(trajectory)]), reversal_counts, strict=True):
        if not is_moving(trajectory.xy[start:stop], trajectory.time_s[start:stop], noise_m):
            continue
        is_included = status[bounds[start] : bounds[stop]] != FixStatus.MANUALLY_EXCLUDED.value
        fix_index = bounds[start] + np.flatnonzero(is_included)
        status[fix_index if raw else trajectory.fix_index[start:stop]] = FixStatus.USED
        yield Trip(
            pass_index=pass_index,
            reversal_count=int(reversal_count),
            fix_index=fix_index,
            status=status[fix_index],
            is_dead_reckoned=is_dead_reckoned[fix_index],
            ecef=ecef[bounds[start] : bounds[stop]] if is_included.all() else ecef[fix_index],
            noise_m=noise_m,
        )
