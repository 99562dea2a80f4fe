"""The validation of pins, and their assignment to tracks."""

from dataclasses import fields, replace

import numpy as np
import pytest

from tests.fitting.topology.sites import LINE, SECOND, Site, offset_track
from trackfit_gui.fitting.topology import derive_sections
from trackfit_gui.model import TrackFitError


@pytest.fixture
def driven(site):
    return site.add_passes(LINE, count=2, noise=0.03).add_pins(LINE, A=100)


def get_error_message(site, **options):
    with pytest.raises(TrackFitError) as caught:
        site.infer(**options)
    return str(caught.value)


def test_extent_pins_needs_two_pins(driven):
    assert "at least two pins" in get_error_message(driven)
    assert "at least two pins" in get_error_message(Site(), extent="pins")


@pytest.mark.parametrize(
    ("name", "chainage_m", "kind", "message"),
    [
        ("A", 900, "", "Two pins are named A"),
        ("B", 100, "", "Pins A and B are at the same position"),
        ("B", 900, "signal", "Pin B is a signal"),
    ],
)
def test_invalid_pin_is_refused(driven, name, chainage_m, kind, message):
    assert message in get_error_message(driven.add_pin(name, LINE[chainage_m], kind=kind))


def test_missing_passes_are_refused_with_the_cause(site):
    assert "no passes" in get_error_message(site.add_pins(LINE, A=100, B=2900))
    assert "none of them moves" in get_error_message(site.add_log(np.full(50, LINE[100])))
    site.add_passes(LINE, 0, 900).add_passes(LINE, 2000, 3000)
    assert get_error_message(site) == "No pass runs between pins A and B"


@pytest.mark.parametrize(
    ("point", "text"),
    [(500 - 15j, "15 m"), (500 - 800j, "800 m"), (500 - 30_000j, "30.0 km"), (-150, "15"), (-300 + 25j, "30")],
)
def test_pin_far_from_every_pass_is_refused_with_its_distance(driven, point, text):
    message = get_error_message(driven.add_pin("B", point))
    assert f"Pin B is {text}" in message
    assert "Pin A" not in message


def test_swapped_axes_are_pointed_out(driven):
    pin = driven.add_pins(LINE, B=2900).pins.pop()
    driven.pins.append(replace(pin, lat=pin.lon, lon=pin.lat))
    assert "latitude and longitude swapped" in get_error_message(driven)


@pytest.mark.parametrize("offset_m", [15, 40])
def test_pass_with_a_gap_does_not_excuse_a_mistyped_pin(driven, offset_m):
    driven.add_log(np.append(driven.simulate_fixes(LINE, 0, 1400), driven.simulate_fixes(LINE, 2300, 3000)))
    driven.add_pin("X", offset_track(LINE, offset_m)[1850]).add_pins(LINE, B=2900)
    assert f"Pin X is {offset_m} m" in get_error_message(driven)


@pytest.fixture
def converging(site):
    """A log whose first 150 m are rejected, and whose next fixes curve in from 40 m aside."""
    chainage_m = np.arange(100, 3000, 8)
    fixes = LINE[chainage_m] + 40j * np.exp(-np.maximum(chainage_m - 240, 0) / 16) * (chainage_m > 240)
    fixes[:18] += np.resize([0, 70j, 90j], 18)
    site.add_log(fixes + 0.02 * site.draw_normal(len(fixes)), time_s=0.4 * np.arange(len(fixes)))
    return site.add_pins(LINE, B=2900)


def test_pin_beyond_the_hook_of_a_converging_receiver_is_reached(converging):
    inference = converging.add_pins(LINE, A=90).infer()
    assert inference.measure_error("B-A", LINE) < 5


@pytest.mark.parametrize("point", [90 - 150j, -200, 330 - 20j])
def test_hook_of_a_converging_receiver_does_not_excuse_a_mistyped_pin(converging, point):
    assert "Pin A is" in get_error_message(converging.add_pin("A", point))


def test_pin_some_metres_off_is_left_to_the_adjustment(driven):
    driven.add_pins(LINE, B=1000, D=2900).add_pins(offset_track(LINE, 5), C=2000)
    assert list(driven.infer().spans) == ["A-B", "B-C", "D-C"]


def test_walk_along_the_platform_counts_as_a_visit(site):
    walk = offset_track(LINE, 4)[np.arange(0, 220, 1.3).astype(int)]
    fixes = np.r_[walk, np.full(60, walk[-1]), LINE[220::20]]
    site.add_log(fixes + 0.3 * site.draw_normal(len(fixes)), time_s=np.arange(len(fixes)))
    assert site.add_pins(LINE, A=100, B=2900).infer().lengths_m == pytest.approx([2800], abs=5)


@pytest.mark.parametrize("offset_m", [3.0, -3.0, 14.0])
def test_signal_is_assigned_at_its_offset(driven, offset_m):
    driven.add_pin("S", offset_track(LINE, offset_m)[1200], kind="signal", offset_m=abs(offset_m))
    assert driven.add_pins(LINE, B=2900).infer().lengths_m == pytest.approx([1100, 1700], abs=1)


def test_signal_between_two_tracks_belongs_to_the_one_at_its_offset(site):
    second = offset_track(LINE, 6.5)
    site.add_passes(LINE, noise=0.1).add_passes(second, noise=0.1)
    site.add_pins(LINE, A1=100, B1=2900).add_pins(second, A2=100, B2=2900)
    site.add_pin("S", SECOND[1500], kind="signal", offset_m=4.0)
    assert site.infer().passes == {"A1-S": [0], "B1-S": [0], "A2-B2": [1]}


@pytest.mark.parametrize("offset_m", [1, 40, -150])
def test_clicked_pin_adds_a_node_and_changes_nothing_else(driven, offset_m):
    before = driven.add_pins(LINE, B=2900).infer().topology.graph
    inference = driven.add_pin("C", LINE[500] + 1j * offset_m, surveyed=False).infer()
    after = inference.topology.graph
    assert inference.lengths_m == pytest.approx([400, 2400], abs=2)
    np.testing.assert_array_equal(after.alignments[0].line.lat, before.alignments[0].line.lat)
    for field in fields(before.fixes):
        np.testing.assert_array_equal(getattr(after.fixes, field.name), getattr(before.fixes, field.name))


def test_click_past_the_end_of_the_passes_moves_to_their_end(driven):
    assert driven.add_pin("C", LINE[0] - 90 + 20j, surveyed=False).infer().lengths_m == pytest.approx([100], abs=10)


def test_extent_all_lists_the_pins_that_no_pass_visits(site):
    site.add_passes(LINE, count=3, noise=0.1, bias=1.5j).add_pins(LINE, A=10, B=1000, C=2000, D=2500)
    inference = site.add_pins(SECOND, Beside=1500).add_pin("Far", 9000j).infer(extent="all")
    assert [pin.name for pin in inference.topology.unvisited_pins] == ["Beside", "Far"]
    assert [name[:5] for name in inference.spans] == ["A-B", "B-C", "C-D", "D-END"]


def test_rejected_pin_neither_names_nor_divides(site):
    topology = site.add_passes(LINE).add_pins(LINE, A=10, B=1000, C=2990).infer(extent="all").topology
    assert [span.name[:5] for span in derive_sections(topology, {"B", "C"})[1]] == ["A-END"]
