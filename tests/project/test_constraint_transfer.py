from dataclasses import replace

import numpy as np
import pytest

import trackfit_gui as tf
from tests.fitting.ground_truth import BEND
from trackfit_gui.project import Project, adopt, edits, fit_project
from trackfit_gui.project.constraint_transfer import transfer_constraints
from trackfit_gui.simulation.survey import simulate_survey


def test_constraints_are_transferred_across_a_split_a_join_and_a_reversal():
    simulation, cache = simulate_survey(BEND, noise_m=0.5), {}

    def refit_project(project):
        project = adopt(project, fit_project(project, cache=cache))
        track_map = project.current_map()
        assert not any(result.conflict for result in track_map.constraint_results)
        radii_m = [element.radius_m for section in track_map.sections for element in section.fit.elements]
        assert [abs(radius_m) for radius_m in radii_m if radius_m] == [pytest.approx(603, abs=1e-6)]
        return project

    constraints = (
        tf.Constraint(section="P1-P2", chainage_m=1000, value_m=603),
        tf.Constraint(section="P1-P2", kind="minimum length", value_m=10),
    )
    project = refit_project(Project(survey=simulation.survey, pins=simulation.pins, constraints=constraints))
    (lat,), (lon,), _ = project.track_map.sections[0].vertices.interpolate_positions(300.0)
    project = refit_project(edits.split_section(project, "P1-P2", lat=lat, lon=lon, pin="M"))
    assert [(constraint.section, round(constraint.chainage_m)) for constraint in project.constraints] == [
        ("M-P2", 700),
        ("P1-M", 0),
        ("M-P2", 0),
    ]
    reversed_plan = tf.SectionPlan(start_pin="P2", end_pin="P1")
    project = refit_project(replace(project, pins=simulation.pins, plans=(reversed_plan,)))
    assert (project.constraints[0].section, project.constraints[0].value_m) == ("P2-P1", -603)


def test_gradient_and_design_are_transferred_to_a_reversed_part():
    simulation = simulate_survey(BEND, noise_m=0.5)
    old_map = tf.fit(simulation.survey, simulation.pins)
    new_map = tf.fit(simulation.survey, [simulation.track.make_pin("M", 800), *simulation.pins])
    constraints = (
        tf.Constraint(section="P1-P2", chainage_m=100, kind="gradient", gradient=0.01),
        tf.Constraint(section="P1-P2", kind="design", value_m=1200, levels=((0, 600, 0), (700, 1200, 0.002))),
    )
    gradient, first, second = transfer_constraints(constraints, old_map, new_map)
    assert (gradient.section, round(gradient.chainage_m), gradient.gradient) == ("M-P1", 700, -0.01)
    assert np.ravel(first.levels) == pytest.approx([0, 100, -0.002, 200, 800, 0], rel=1e-3)
    assert (second.section, *second.levels[0]) == ("M-P2", 0, pytest.approx(400, abs=0.1), 0.002)
