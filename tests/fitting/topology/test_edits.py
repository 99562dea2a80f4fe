"""Ambiguities, and the user's decisions."""

import pytest

from tests.fitting.topology.sites import LINE, LOOP, SECOND, offset_track
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.topology import EvidenceGrade, TopologyEdit, TopologyEditKind


def create_edit(site, kind, points, pass_name=""):
    return TopologyEdit(kind=TopologyEditKind(kind), points=site.to_edit_points(points), pass_name=pass_name)


def test_ambiguity_has_an_edit_for_each_alternative(site):
    site.add_passes(LINE, noise=0.05).add_passes(offset_track(LINE, 3.4), noise=0.05)
    (ambiguity,) = site.infer().topology.ambiguities
    results = {alternative.edit.kind: site.infer(edits=[alternative.edit]) for alternative in ambiguity.alternatives}
    assert {kind: len(item.spans) for kind, item in results.items()} == {"accept": 2, "merge": 1}
    assert not any(item.topology.ambiguities for item in results.values())
    assert len(site.infer().spans) == len(results[ambiguity.alternatives[0].edit.kind].spans)
    assert EvidenceGrade.ACCEPTED in {item.grade for item in results["accept"].evidence.values()}


@pytest.mark.parametrize("kind", ["delete", "merge"])
def test_loop_is_removed_and_stays_removed_after_more_passes(site, kind):
    site.add_passes(LINE, count=2).add_passes(LOOP)
    edits = [create_edit(site, kind, LOOP[800:2001:20])]
    assert len(site.infer(edits=edits).spans) == 1
    inference = site.add_passes(LINE).infer(edits=edits)
    assert len(inference.spans) == 1
    assert inference.count_fixes()[2] == pytest.approx(375 if kind == "merge" else 225, abs=12)


def test_deleting_a_section_that_is_no_longer_inferred_spares_its_neighbour(site):
    inference = site.add_passes(LINE, count=2).infer(edits=[create_edit(site, "delete", LOOP[800:2001:20])])
    assert len(inference.spans) == 1
    assert "matches no track" in inference.topology.warnings[0]


def test_connect_joins_two_ends(site):
    site.add_passes(LINE, 0, 1000).add_passes(LINE, 1500, 3000)
    assert len(site.infer().spans) == 2
    inference = site.infer(edits=[create_edit(site, "connect", LINE[[1000, 1500]])])
    assert inference.lengths_m == pytest.approx([2980], abs=20)


def test_connect_adds_a_crossover(site):
    site.add_passes(LINE, count=4, noise=0.1).add_passes(SECOND, count=4, noise=0.1)
    inference = site.infer(edits=[create_edit(site, "connect", [LINE[400], SECOND[490]])])
    assert inference.get_node_points("switch") == pytest.approx([LINE[400], SECOND[490]], abs=3)
    assert [item.grade for item in inference.evidence.values()].count(EvidenceGrade.ACCEPTED) == 1


def test_assign_pass_moves_its_fixes_to_the_section(site):
    site.add_passes(LINE, count=4, noise=0.1).add_passes(SECOND, count=4, noise=0.1)
    inference = site.infer(edits=[create_edit(site, "assign pass", SECOND[::50], "pass 1")])
    assert sorted(inference.passes.values()) == [[0, 2, 3], [1, 4, 5, 6, 7]]


def test_edit_that_matches_no_track_gives_a_warning(site):
    inference = site.add_passes(LINE).infer(edits=[create_edit(site, "connect", [5000j, 6000j])])
    assert "matches no track" in inference.topology.warnings[0]


def test_connect_needs_two_points():
    with pytest.raises(TrackFitError, match="needs 2 points, got 1"):
        TopologyEdit(kind=TopologyEditKind.CONNECT, points=((47.0, 8.0),))
