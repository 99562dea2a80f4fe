from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import trackfit_gui as tf
from tests.fitting.test_pipeline import LINE
from trackfit_gui.project.sample import make_station_sample
from trackfit_gui.simulation.survey import simulate_survey

GRADIENTS = np.array([0.008, -0.004, 0.0, 0.01])


@pytest.fixture(scope="module")
def simulation():
    return simulate_survey(LINE, noise_m=0.3)


@pytest.fixture(scope="module")
def reference_map(simulation):
    return tf.fit(simulation.survey, simulation.pins)


@pytest.fixture(scope="module")
def fit_map(simulation, reference_map):
    (section,) = reference_map.sections
    matches, sample_m = section.fit.matches, np.arange(section.fit.line.length_m + 1)
    knot_m = np.add.outer(sample_m[-1] * np.array([0.25, 0.5, 0.75]), [-100, 100]).ravel()
    true_height_m = 300 + np.cumsum(np.interp(sample_m - 0.5, knot_m, np.repeat(GRADIENTS, 2)[1:-1]))

    cache = {}

    def fit_map(noise_m, pins=simulation.pins, known_fraction=1.0, constraints=()):
        rng, passes = np.random.default_rng(1), []
        for index, survey_pass in enumerate(simulation.survey.passes):
            height_m = np.full(len(survey_pass), np.nan)
            is_in_pass = (matches.pass_index == index) & (matches.chainage_m <= known_fraction * sample_m[-1])
            height_m[matches.fix_index[is_in_pass]] = np.interp(matches.chainage_m[is_in_pass], sample_m, true_height_m)
            passes.append(replace(survey_pass, height_m=height_m + rng.normal(0, noise_m, len(height_m))))
        return tf.fit(replace(simulation.survey, passes=tuple(passes)), pins, constraints=constraints, cache=cache)

    return fit_map


@pytest.fixture(scope="module")
def fit_profile(fit_map):
    return lambda *args, **kwargs: fit_map(*args, **kwargs).sections[0].fit


@pytest.fixture(scope="module")
def fit_constrained(simulation, fit_map, fit_profile):
    """A function of (fraction of the length, kind, value) rows, which returns the first fit and the conflicts."""
    length_m = fit_profile(0.1).line.length_m

    def fit_constrained(*rows, pins=simulation.pins):
        constraints = [
            tf.Constraint(
                section=f"{pins[0].name}-{pins[1].name}",
                chainage_m=fraction * length_m,
                kind=kind,
                **{"gradient" if kind == "gradient" else "value_m": value},
            )
            for fraction, kind, value in rows
        ]
        track_map = fit_map(0.1, pins, constraints=constraints)
        assert_elements_match_line(fit := track_map.sections[0].fit)
        return fit, [result.conflict for result in track_map.constraint_results]

    return fit_constrained


def assert_elements_match_line(fit):
    elements = fit.vertical_elements
    for first, second in pairwise(elements):
        assert (first.start_m + first.length_m, first.end_height_m, first.end_gradient) == pytest.approx(
            (second.start_m, second.start_height_m, second.start_gradient), abs=1e-9
        )
    assert [elements[0].start_height_m, elements[-1].end_height_m] == pytest.approx(fit.line.height_m[[0, -1]])


@pytest.mark.parametrize("noise_m", [0.02, 1.0])
def test_gradients_are_recovered_within_their_sigma(fit_profile, noise_m):
    fit = fit_profile(noise_m)
    assert "".join(element.kind[0] for element in fit.vertical_elements) == "gpgpgpg"
    for element, expected in zip(fit.vertical_elements[::2], GRADIENTS, strict=True):
        assert abs(element.start_gradient - expected) < 3.5 * element.gradient_sigma
        assert element.gradient_sigma < 0.0002 + 0.001 * noise_m
    assert_elements_match_line(fit)


def test_elements_follow_section_direction_and_pin_heights(simulation, fit_profile):
    start, end = simulation.pins[::-1]
    free_heights_m = fit_profile(0.02).line.height_m[[-1, 0]]
    fit = fit_profile(
        0.02, [replace(start, height_m=free_heights_m[0] + 5), replace(end, height_m=free_heights_m[1] + 5.1)]
    )
    assert [element.start_gradient for element in fit.vertical_elements[::2]] == pytest.approx(
        -GRADIENTS[::-1], abs=1e-4
    )
    assert fit.vertical_elements[0].start_height_m == pytest.approx(free_heights_m[0] + 5)
    assert_elements_match_line(fit)


def test_elements_cover_only_track_with_heights(fit_profile, reference_map):
    assert reference_map.sections[0].fit.vertical_elements == ()
    fit = fit_profile(0.02, known_fraction=0.4)
    last = fit.vertical_elements[-1]
    assert last.start_m + last.length_m == pytest.approx(0.4 * fit.line.length_m + 200, abs=30)
    assert np.isnan(fit.line.height_m[-1])


def test_every_section_of_a_station_has_a_continuous_profile():
    for section in tf.fit(*make_station_sample()).sections:
        assert_elements_match_line(section.fit)


@pytest.mark.parametrize("gradient", [-0.004, -0.006])
def test_gradient_is_met_exactly_and_its_cost_is_reported(fit_constrained, gradient):
    fit, conflicts = fit_constrained((0.375, "gradient", gradient))
    assert (len(fit.vertical_elements), conflicts, fit.constraint_cost) == (7, [""], 0)
    assert fit.vertical_elements[2].start_gradient == pytest.approx(gradient, abs=1e-9)
    assert fit.vertical_constraint_cost < 5 if gradient == GRADIENTS[1] else fit.vertical_constraint_cost > 20


@pytest.mark.parametrize("radius_m", [1000, 15_000, 50_000])
def test_radius_is_met_between_two_locked_gradients(fit_constrained, radius_m):
    rows = (0.1, "gradient", 0.008), (0.25, "vertical radius", radius_m), (0.375, "gradient", -0.004)
    fit, conflicts = fit_constrained(*rows)
    assert (fit.vertical_elements[1].radius_m, fit.vertical_elements[1].length_m) == pytest.approx(
        (-radius_m, 0.012 * radius_m), rel=1e-5
    )
    assert not any(conflicts)


def test_constraints_refer_to_levelled_heights_and_the_direction_of_their_section(simulation, fit_constrained):
    start_m, end_m = fit_constrained()[0].line.height_m[[-1, 0]] + np.array([5.0, 5.2])
    pins = [replace(pin, height_m=h) for pin, h in zip(simulation.pins[::-1], (start_m, end_m), strict=True)]
    line = fit_constrained(pins=pins)[0].line
    height_m = np.interp(0.4 * line.length_m, line.chainage_m, line.height_m) + 0.1
    fit, conflicts = fit_constrained((0.625, "gradient", 0.004), (0.4, "height", height_m), pins=pins)
    assert (fit.vertical_elements[4].start_gradient, conflicts) == (pytest.approx(0.004, abs=1e-9), ["", ""])
    heights_m = np.interp(line.length_m * np.array([0, 0.4, 1]), fit.line.chainage_m, fit.line.height_m)
    assert heights_m == pytest.approx([start_m, height_m, end_m], abs=1e-4)


@pytest.mark.parametrize(
    ("rows", "curve_count"),
    [
        ([(0.1, "vertical split", None)], 4),
        ([(0.5, "vertical split", None)], 4),
        ([(0.4, "vertical merge", None)], 2),
        ([(0.5, "constant gradient", None)], 2),
        ([(0.1, "constant gradient", 5000)], 0),
        ([(0.62, "vertical delete", None)], 2),
        ([(0.1, "vertical split", None), (0.02, "vertical merge", None)], 3),
    ],
)
def test_structure_is_edited(fit_constrained, rows, curve_count):
    fit, conflicts = fit_constrained(*rows)
    assert "".join(element.kind[0] for element in fit.vertical_elements) == "g" + "pg" * curve_count
    assert (any(conflicts), fit.vertical_constraint_cost > 20) == (False, curve_count < 3)


def test_deleted_curve_becomes_a_break_in_gradient(fit_constrained):
    fit, _ = fit_constrained((0.5, "vertical delete", None))
    assert fit.vertical_elements[3].length_m < 1.5


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([(0.35, "gradient", -0.004), (0.4, "gradient", -0.0041)], "gradient -4 ‰"),
        ([(0.35, "gradient", -0.004), (0.36, "height", 302), (0.36, "height", 303)], "an earlier one"),
        ([(0.1, "gradient", 0.008), (0.375, "gradient", -0.004), (0.25, "vertical radius", 2.6e5)], "an earlier one"),
        ([(0.1, "constant gradient", 5000), (0.5, "vertical radius", 1e4)], "no vertical curve"),
        ([(1.5, "gradient", 0.0)], "the section is only"),
    ],
)
def test_last_of_conflicting_constraints_is_reported(fit_constrained, rows, expected):
    *earlier, last = fit_constrained(*rows)[1]
    assert not any(earlier)
    assert expected in last


def test_gradient_that_conflicts_with_pin_heights_is_not_applied(simulation, fit_constrained):
    pins = [replace(pin, height_m=300.0) for pin in simulation.pins]
    fit, conflicts = fit_constrained((0, "constant gradient", 5000), (0.5, "gradient", 0.01), pins=pins)
    assert "pin" in conflicts[1]
    assert fit.line.height_m == pytest.approx(300)


def test_profile_starts_from_the_curves_of_a_reversed_design(simulation, fit_map, tmp_path):
    removal = tf.Constraint(section="P2-P1", chainage_m=1500, kind="constant gradient")
    tf.write_map(fit_map(0.1, simulation.pins[::-1], constraints=[removal]), tmp_path / "design.xml")
    constraints = tf.create_design_constraints(fit_map(0.1), tf.read_design(tmp_path / "design.xml"))
    assert [constraint.kind for constraint in constraints] == ["design", "vertical design"]
    assert len(fit_map(0.1, constraints=constraints).sections[0].fit.vertical_elements) == 5


def test_vertical_constraint_without_heights_is_reported(simulation):
    constraint = tf.Constraint(section="P1-P2", kind="gradient", gradient=0.0)
    (result,) = tf.fit(simulation.survey, simulation.pins, constraints=[constraint]).constraint_results
    assert "passes have heights" in result.conflict


def test_branches_follow_a_locked_gradient_of_the_main_line():
    survey, pins = make_station_sample()
    location = {"section": "Switch 1-Switch 2", "chainage_m": 300}
    constraint = tf.Constraint(**location, kind="gradient", gradient=0.002)
    track_map = tf.fit(survey, pins, constraints=[tf.Constraint(**location, kind="constant gradient"), constraint])
    end_heights_m = {}
    for section in track_map.sections:
        assert_elements_match_line(section.fit)
        for name, height_m in zip(
            (section.start_pin, section.end_pin), section.fit.line.height_m[[0, -1]], strict=True
        ):
            assert end_heights_m.setdefault(name, height_m) == pytest.approx(height_m, abs=1e-3)
    fit = next(section.fit for section in track_map.sections if section.name == constraint.section)
    assert pytest.approx(0.002, abs=1e-6) in [element.start_gradient for element in fit.vertical_elements]
