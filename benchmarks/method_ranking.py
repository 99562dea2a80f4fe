"""Count how often the holdout error and AD order two methods as their true errors do."""

from itertools import permutations, product

import numpy as np

from trackfit_gui.model import Pass, Settings, Survey
from trackfit_gui.project import Project, compare_methods
from trackfit_gui.simulation.survey import simulate_survey

RECEIVERS = (
    {"noise_m": 0.02, "drift_m": 0.01},
    {"noise_m": 0.5},
    {"noise_m": 0.35, "drift_m": 0.1, "bias_m": 0.5, "outlier_fraction": 0.01},
    {"noise_m": 0.3, "drift_m": 0.7, "bias_m": 1.2},
)
PASS_COUNTS = range(2, 7)
# Two methods are tied unless their true errors differ by both this factor and this distance.
MIN_ERROR_RATIO, MIN_ERROR_DIFFERENCE_M = 1.2, 0.001


def main() -> None:
    agreements = []
    for seed, (receiver, pass_count, as_published) in enumerate(product(RECEIVERS, PASS_COUNTS, (False, True))):
        simulation = simulate_survey(pass_count=pass_count, pin_count=3, seed=seed, **receiver)
        project = Project(survey=simulation.survey, pins=simulation.pins, settings=Settings(as_published=as_published))
        ground_truth = Survey((Pass(name="truth", lat=simulation.track.line.lat, lon=simulation.track.line.lon),))
        for better, worse in permutations(compare_methods(project, reference=ground_truth), 2):
            error_m = better.reference_error_m
            if worse.reference_error_m > max(MIN_ERROR_RATIO * error_m, error_m + MIN_ERROR_DIFFERENCE_M):
                agreements.append((better.holdout_error_m < worse.holdout_error_m, better.ad_m < worse.ad_m))
    holdout_count, ad_count = np.sum(agreements, axis=0)
    print(f"Of {len(agreements)} pairs, the holdout error orders {holdout_count} correctly, and AD {ad_count}.")


if __name__ == "__main__":
    main()
