"""Time `verify` and an update, once each. The baselines are map matching alone, and the first fit."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import trackfit_gui as tf
from benchmarks.timing import Measurement
from trackfit_gui.project import Project, fit_project
from trackfit_gui.simulation.survey import RecordingProfile, Track, generate_design

LENGTH_M, PASS_COUNT, NEW_PASS_COUNT = 200_000, 100, 8  # the pass counts of a year and of a month
PIN_SPACING_M, UPDATED_FRACTION = 2000, 0.02
PROFILE = RecordingProfile(spacing_m=20, noise_m=0.3, drift_m=0.2, bias_m=0.4)


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    list(_measure_line(5000, 4))  # compiles the kernels
    yield from _measure_line(LENGTH_M * scale, PASS_COUNT)


def _measure_line(length_m: float, pass_count: int) -> Iterator[Measurement]:
    track = Track(generate_design(length_m, seed=5))
    pass_numbers = range(1, 2 * pass_count + 1)
    passes = tuple(PROFILE.simulate_pass(track, number, np.random.default_rng(number))[0] for number in pass_numbers)
    pin_m = np.linspace(0, track.length_m, int(track.length_m / PIN_SPACING_M) + 1)
    pins = tuple(track.make_pin(f"P{number}", chainage_m, sigma_m=0.02) for number, chainage_m in enumerate(pin_m))
    project, survey = Project(survey=tf.Survey(passes[:pass_count]), pins=pins), tf.Survey(passes[pass_count:])
    result, fit_s = _time_call(lambda: fit_project(project))
    input_size = f"{track.length_m / 1000:,.0f} km, {survey.fixes:,} fixes"

    verification, verify_s = _time_call(lambda: tf.verify(result.track_map, survey))
    _, match_s = _time_call(lambda: result.track_map.locate_survey(survey))
    yield Measurement(
        "verify", input_size, verify_s, "map matching alone", match_s, f"{len(verification.changes)} changes"
    )

    start_m = track.length_m / 2
    local_profile = replace(PROFILE, gaps=[(-np.inf, start_m), (start_m + UPDATED_FRACTION * track.length_m, np.inf)])
    for name, profile in (("update of a part", local_profile), ("update of all sections", PROFILE)):
        new_numbers = pass_numbers[pass_count : pass_count + NEW_PASS_COUNT]
        new_survey = tf.Survey(tuple(profile.simulate_pass(track, n, np.random.default_rng(n))[0] for n in new_numbers))
        update, update_s = _time_call(partial(tf.update_project, replace(project, result=result), new_survey))
        note = f"{len(update.refitted_sections)} of {len(pins) - 1} sections refitted"
        yield Measurement(name, f"{input_size}, {new_survey.fixes:,} new", update_s, "the first fit", fit_s, note)


def _time_call[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    """Return the result of `function` and its processor time, which is insensitive to other load on the machine."""
    start_s = time.process_time()
    return function(), time.process_time() - start_s
