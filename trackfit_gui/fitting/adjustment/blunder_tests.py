"""Baarda's w-test: each pin is predicted from all other observations, and the miss is divided by its sigma."""

from dataclasses import dataclass

import numpy as np

from trackfit_gui.fitting.adjustment.estimator import Estimator
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray
from trackfit_gui.model import Progress

# Normal errors exceed this in one pin of 150,000. Real ones have heavier tails, and a false alarm stops a fit.
CRITICAL_VALUE = 4.5
POWER_QUANTILE = 0.84  # the smallest detectable blunder is the one that the test finds four times in five
# The minimum sigma of a pin relative to the smooth centre line, which accounts for track irregularity.
PIN_SIGMA_FLOOR_M = 0.03
MAX_ESTIMATION_ITERATION_COUNT = 8
MAX_ROUND_COUNT = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class PinTests:
    """One entry per pin observation."""

    is_used: BoolArray
    miss_m: FloatArray  # the pin's offset from the line that is predicted without it
    miss_sigma_m: FloatArray

    @property
    def statistic(self) -> FloatArray:
        return np.abs(self.miss_m) / self.miss_sigma_m

    @property
    def min_detectable_m(self) -> FloatArray:
        return (CRITICAL_VALUE + POWER_QUANTILE) * self.miss_sigma_m


def screen_pins(estimator: Estimator, pin_nodes: IntArray, is_check_point: BoolArray, progress: Progress) -> PinTests:
    """Estimate the variances with the pins that pass the test, which `estimator.is_pin_used` then marks.

    Observations with the same entry of `pin_nodes` belong to one pin. Those of `is_check_point` are tested but never
    used. A pin that fails at first is tested again once the variances have been estimated from the others.
    """
    estimator.is_pin_used = ~is_check_point
    tests = _remove_blunders(estimator, pin_nodes, progress)
    for round_index in range(MAX_ROUND_COUNT):
        was_used = estimator.is_pin_used
        estimator.estimate_variances(
            MAX_ESTIMATION_ITERATION_COUNT,
            progress.create_subtask(round_index / MAX_ROUND_COUNT, 1),
            estimate_curvature=False,
        )
        estimator.is_pin_used = ~is_check_point
        tests = _remove_blunders(estimator, pin_nodes, progress)
        if np.array_equal(was_used, estimator.is_pin_used):
            break
    return tests


def _remove_blunders(estimator: Estimator, pin_nodes: IntArray, progress: Progress) -> PinTests:
    """Stop using the pin with the largest statistic, until all that are used pass.

    The statistic of a used pin rests on its redundancy in the pooled equations, which is approximate. So a pin is
    rejected only if it also fails when it is really left out.
    """
    tests, is_verified = _test_pins(estimator, progress), np.zeros(len(pin_nodes), bool)
    # Raw fixes keep their receivers' errors, against which no pin can be tested.
    is_verified |= estimator.receivers.model.raw
    while (statistic := tests.statistic * (tests.is_used & ~is_verified)).max(initial=0) > CRITICAL_VALUE:
        is_suspect = pin_nodes == pin_nodes[statistic.argmax()]
        estimator.is_pin_used = tests.is_used & ~is_suspect
        without = _test_pins(estimator, progress)
        if without.statistic[is_suspect].max() > CRITICAL_VALUE:
            tests, is_verified = without, np.zeros(len(pin_nodes), bool)
        else:
            tests.miss_m[is_suspect], tests.miss_sigma_m[is_suspect] = (
                without.miss_m[is_suspect],
                without.miss_sigma_m[is_suspect],
            )
            estimator.is_pin_used, is_verified = tests.is_used, is_verified | is_suspect
    return tests


def _test_pins(estimator: Estimator, progress: Progress) -> PinTests:
    is_used, system = estimator.is_pin_used, estimator.system
    if not len(is_used):
        return PinTests(is_used=is_used, miss_m=np.empty(0), miss_sigma_m=np.empty(0))
    # Each pass gives one sample of the cold starts, so the posterior of their variance has a heavy tail.
    with estimator.receivers.model.cold_start.use_tail_variances():
        estimator.solve_system(progress, for_band=True)
    redundancy = np.maximum(system.compute_redundancies("pins"), 1e-9)
    unused_variance = estimator.pin_variance + system.compute_adjusted_variances("pins")
    return PinTests(
        is_used=is_used,
        miss_m=system.compute_residuals("pins") / redundancy,
        miss_sigma_m=np.sqrt(np.where(is_used, estimator.pin_variance / redundancy, unused_variance)),
    )
