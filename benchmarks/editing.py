"""Time the refit after one constraint is edited. The baseline is the first fit."""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

import trackfit_gui as tf
from benchmarks.timing import Measurement, measure_duration_s
from trackfit_gui.model import ConstraintKind
from trackfit_gui.simulation.survey import simulate_survey

LENGTHS_M, PASS_COUNT = (10_000, 40_000), 5


def run_benchmarks(scale: float) -> Iterator[Measurement]:
    for length_m in LENGTHS_M:
        yield from _measure_line(max(length_m * scale, 5000))


def _measure_line(length_m: float) -> Iterator[Measurement]:
    simulation = simulate_survey(
        length_m=length_m, pass_count=PASS_COUNT, noise_m=0.4, drift_m=0.2, bias_m=0.4, has_heights=True
    )
    fit_line, cache, edit_numbers = partial(tf.fit, simulation.survey, simulation.pins), dict[Any, Any](), count()
    fit_s, (section,) = measure_duration_s(fit_line), fit_line(cache=cache).sections
    arc = next(element for element in simulation.track.elements if element.radius_m)
    create_constraint = partial(tf.Constraint, section=section.name, chainage_m=arc.start_m + arc.length_m / 2)

    def lock_radius() -> None:  # a new value each time, because the cache holds the result of the last one
        fit_line(
            cache=cache, constraints=[create_constraint(value_m=1 / arc.end_curvature_per_m + next(edit_numbers) / 100)]
        )

    def lock_gradient() -> None:
        fit_line(
            cache=cache, constraints=[create_constraint(chainage_m=100.0, kind=ConstraintKind.GRADIENT, gradient=0.01)]
        )

    for name, edit in (("lock a radius", lock_radius), ("lock a gradient", lock_gradient)):
        yield Measurement(name, f"{length_m / 1000:g} km", measure_duration_s(edit), "the first fit", fit_s)
