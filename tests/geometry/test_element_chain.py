"""Property tests of element chains, on seeded random curvature diagrams."""

from dataclasses import replace

import numpy as np
import pytest

from trackfit_gui.geometry.element_chain import ElementChain


@pytest.fixture(params=range(8))
def chain(request):
    rng = np.random.default_rng(request.param)
    curvature_per_m = np.repeat(rng.normal(0, 1 / 300, 6) * (rng.random(6) > 0.3), 2)
    return ElementChain.integrate_curvature(
        5e5 + 5e6j, rng.uniform(-7, 7), np.cumsum(rng.uniform(1, 200, 12)), curvature_per_m
    )


def assert_tangent_continuous(chain):
    assert np.abs(chain.start_point[1:] - chain.end_point[:-1]).max() < 1e-7
    corner_rad = chain.start_heading_rad[1:] - (chain.start_heading_rad + chain.turn_rad)[:-1]
    assert np.abs(np.exp(1j * corner_rad) - 1).max() < 1e-7


def compute_max_offset_m(chain, other):
    distance_m = np.sort(np.r_[np.linspace(0, chain.knot_m[-1], 2000), chain.knot_m])
    return np.abs(other.project_points(chain.evaluate_points(distance_m)[0], distance_m)[1]).max()


def test_subdivision_preserves_the_curve(chain):
    divided = chain.subdivide_elements(np.arange(len(chain)) % 3 + 1).split_at_inflections()
    assert_tangent_continuous(divided)
    assert (divided.start_curvature_per_m * divided.end_curvature_per_m >= 0).all()
    assert compute_max_offset_m(chain, divided) < 1e-7


def test_biarcs_are_within_tolerance(chain):
    arcs, arc_count = chain.to_biarcs(0.001)
    assert_tangent_continuous(arcs)
    assert len(arcs) == arc_count.sum() and not arcs.rate_per_m2.any()
    assert compute_max_offset_m(chain, arcs) < 0.00105


def test_rounded_corners_are_within_tolerance(chain):
    rotation_rad = np.cumsum(np.resize([0.3, -1e-5, 0.02, 0.0, -1.0], len(chain)))
    start_point = np.cumulative_sum((chain.chord * np.exp(1j * rotation_rad))[:-1], include_initial=True)
    with_corners = replace(chain, start_point=start_point, start_heading_rad=chain.start_heading_rad + rotation_rad)
    rounded = with_corners.round_corners(0.001)
    assert_tangent_continuous(rounded)
    assert compute_max_offset_m(with_corners, rounded) < 0.00105
