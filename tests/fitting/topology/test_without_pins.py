"""Networks that are inferred from the passes alone."""

import numpy as np
import pytest

from tests.fitting.topology.sites import BRANCH, LINE, LOOP, SECOND, make_track, offset_track
from trackfit_gui.model.topology import EvidenceGrade

CROSSOVER = offset_track(LINE, 4.0, start=400)


def add_junction(site, count, offset_m, **receiver):
    """Add `count` passes on each of five routes, which have five switches and a crossing."""
    for line in (LINE, SECOND[::-1], CROSSOVER, offset_track(LINE, -4.5, start=800, end=1400), BRANCH):
        for _ in range(count):
            site.add_passes(line, bias=offset_m * site.draw_normal(1)[0], **receiver)
    return site


@pytest.mark.parametrize(
    ("count", "offset_m", "receiver"),
    [
        (2, 0.4, {"noise": 0.2, "drift": 0.2, "spacing": 20}),
        (8, 1.5, {"noise": 0.3, "drift": 1.0, "spacing": 20}),
        (80, 1.0, {"noise": 1.0, "drift": 0.8, "spacing": 100}),
    ],
    ids=["good receivers", "phones", "sparse fleet"],
)
def test_junction_is_found_with_its_switches(site, count, offset_m, receiver):
    inference = add_junction(site, count, offset_m, **receiver).infer()
    assert inference.get_node_points("switch") == pytest.approx([*LINE[[400, 490, 800, 1400, 1600]]], abs=35)
    assert len(inference.spans) == 12
    assert len(inference.topology.graph.alignments) == 5
    assert max(alignment.line.length_m for alignment in inference.topology.graph.alignments) > 2950


@pytest.mark.parametrize("count", [1, 2, 20])
def test_phones_on_one_track_give_one_section(site, count):
    for index in range(count):
        line = LINE[:: (-1) ** index]
        site.add_passes(line, bias=1.5 * site.draw_normal(1)[0], drift=1.2, noise=0.3, spacing=20)
    assert len(site.infer().spans) == 1


def test_double_track_tramway_with_tight_curves_has_two_tracks(site):
    line = make_track((300, 0), (47, 30), (250, 0), (47, -30), (400, 0), (40, -30), (200, 0))
    second = offset_track(line, 3.5)[::-1]
    for track in (line, second) * 12:
        start_m, end_m = site.rng.uniform(0, 120), len(line) - site.rng.uniform(1, 120)
        site.add_passes(track, start_m, end_m, spacing=6, noise=0.1, drift=0.3, bias=0.7 * site.draw_normal(1)[0])
    site.add_passes(line, spacing=6, noise=0.3, drift=2.5, bias=-3j)
    inference = site.infer()
    assert (
        sorted(set(passes) - {24} == set(range(passes[0], 24, 2)) for passes in inference.passes.values()) == [True] * 2
    )


@pytest.mark.parametrize(("start_m", "end_m"), [(-100, 5000), (200, 900)], ids=["whole pass", "part of the pass"])
def test_displaced_pass_adds_no_track_to_a_tramway(site, start_m, end_m):
    line = make_track((300, 0), (47, 30), (250, 0), (47, -30), (400, 0), (40, -30), (200, 0))
    for track in (line, offset_track(line, 3.5)[::-1]) * 25:
        site.add_passes(track, spacing=6, noise=0.05, drift=0.1, bias=0.2 * site.draw_normal(1)[0])
    chainage_m = np.arange(len(line))
    fraction = np.clip(np.minimum(chainage_m - start_m, end_m - chainage_m) / 40, 0, 1)
    inference = site.add_passes(line + (4 - 6j) * fraction, spacing=6, noise=0.05).infer()
    assert len(inference.spans) == 2


def test_loop_that_one_pass_of_thirty_takes_is_found(site):
    site.add_passes(LINE, count=29, noise=0.2, drift=0.2, spacing=20)
    inference = site.add_passes(offset_track(LINE, 4.5, start=800, end=1400), noise=0.2, drift=0.2, spacing=20).infer()
    assert inference.get_node_points("switch") == pytest.approx([*LINE[[800, 1400]]], abs=30)


def test_drift_during_a_halt_is_no_turnout(site):
    before, after = (
        site.simulate_fixes(LINE, *stops, noise=0.2, drift=1.2, spacing=20) for stops in ((0, 600), (600, 3000))
    )
    shifted = offset_track(LINE, 3.0)[600] - LINE[600]
    halt = before[-1] + np.linspace(0, 1, 300) * (after[0] + shifted - before[-1]).imag * 1j
    fixes = np.r_[before, halt + 0.2 * site.draw_normal(len(halt)), after + shifted]
    site.add_log(fixes, time_s=np.arange(len(fixes))).add_passes(LINE, noise=0.2, drift=1.2, spacing=20)
    assert len(site.infer().spans) == 1


def test_balloon_loop_returns_to_its_own_track(site):
    line = make_track((600, 0), (60, -180 / np.pi), (300, 180 / np.pi), (60, -180 / np.pi), (600, 0))
    inference = site.add_passes(line, noise=0.1, spacing=5).infer()
    assert inference.lengths_m == pytest.approx([420, 600], abs=40)
    assert inference.get_node_points("switch") == pytest.approx([600], abs=20)


def test_ring_is_one_closed_section(site):
    inference = site.add_passes(make_track((6500, 500))).infer()
    assert inference.lengths_m == pytest.approx([3142], abs=5)


@pytest.mark.parametrize(("height_m", "section_count", "ambiguity_count"), [(np.nan, 4, 1), (0.0, 4, 0), (7.0, 2, 0)])
def test_heights_tell_a_diamond_crossing_from_a_flyover(site, height_m, section_count, ambiguity_count):
    other = LINE[500] + (make_track((1000, 0)) - 500) * np.exp(0.3j)
    for line, own_m in ((LINE, 0.0), (other, height_m)):
        fixes = site.simulate_fixes(line)
        site.add_log(fixes, height_m=np.full(len(fixes), 400 + own_m))
    inference = site.infer()
    assert (len(inference.spans), len(inference.topology.ambiguities)) == (section_count, ambiguity_count)


def test_pass_that_states_a_poor_accuracy_makes_no_loop(site):
    fixes = site.add_passes(LINE, count=2, noise=0.1).simulate_fixes(
        offset_track(LINE, 9, start=800, end=2000), noise=0.1
    )
    assert len(site.add_log(fixes, accuracy_m=np.full(len(fixes), 20.0)).infer().spans) == 1


def test_generated_names_survive_more_passes_and_a_pin(site):
    before = site.add_passes(LINE, count=2, noise=0.1).add_passes(LOOP, count=2, noise=0.1).infer()
    after = site.add_passes(LOOP, count=3, noise=0.1).add_passes(LINE + 5000j).infer()
    assert set(before.spans) < set(after.spans)
    pinned = site.add_pins(LINE, M=2500).infer(extent="all")
    assert len(set(after.spans) - set(pinned.spans)) == 1


def test_evidence_grades_each_section_by_its_passes(site):
    inference = site.add_passes(LINE, count=2).add_passes(LOOP).infer()
    grades = sorted((evidence.grade, len(evidence.passes)) for evidence in inference.evidence.values())
    confirmed, single = EvidenceGrade.CONFIRMED, EvidenceGrade.SINGLE_PASS
    assert grades == [(confirmed, 2), (confirmed, 3), (confirmed, 3), (single, 1)]
