"""The ranking of the fitting methods, checked against simulated ground truth."""

import math
from dataclasses import replace

import pytest

from trackfit_gui.model import Method, Pass, Settings, Survey
from trackfit_gui.project import Project, compare_methods, rank_trials
from trackfit_gui.project.method_comparison import measure_reference_errors
from trackfit_gui.simulation.survey import simulate_survey


def compare_on_simulation(settings, **parameters):
    simulation = simulate_survey(length_m=2000, pin_count=3, **parameters)
    ground_truth = Survey((Pass(name="truth", lat=simulation.track.line.lat, lon=simulation.track.line.lon),))
    return compare_methods(
        Project(survey=simulation.survey, pins=simulation.pins, settings=settings), reference=ground_truth
    )


def rank_without_reference(trials):
    return [trial.method for trial in rank_trials(measure_reference_errors(trials, None))]


@pytest.mark.parametrize(
    "receiver", [{"noise_m": 0.02, "drift_m": 0.01}, {"noise_m": 0.3, "drift_m": 0.7, "bias_m": 1.2}]
)
def test_holdout_error_selects_method_closest_to_truth(receiver):
    trials = compare_on_simulation(Settings(), pass_count=3, seed=2, **receiver)
    assert rank_without_reference(trials)[0] is rank_trials(trials)[0].method


def test_holdout_error_penalises_overfitting_that_ad_rewards():
    trials = compare_on_simulation(Settings(setting_error_m=0.3, as_published=True), pass_count=2, seed=1)
    true_order = [trial.method for trial in rank_trials(trials)]
    assert min(trials, key=lambda trial: trial.ad_m).method is true_order[-1]
    holdout_order = rank_without_reference(trials)
    assert (holdout_order[0], holdout_order[-1]) == (true_order[0], true_order[-1])


def test_single_pass_is_ranked_only_by_reference():
    trials = compare_on_simulation(Settings(), pass_count=1)
    assert all(math.isnan(trial.holdout_error_m) and 0 < trial.reference_error_m < 0.5 for trial in trials)


def test_reference_takes_precedence_and_failed_method_is_last():
    cs, mpmopt, dcopt, allopt = compare_methods(Project())
    trials = [
        cs,
        replace(mpmopt, reference_error_m=0.2, holdout_error_m=0.3),
        replace(dcopt, reference_error_m=0.1, holdout_error_m=0.4),
        replace(allopt, holdout_error_m=0.1),
    ]
    assert [trial.method for trial in rank_trials(trials)] == [Method.DCOPT, Method.MPMOPT, Method.ALLOPT, Method.CS]
