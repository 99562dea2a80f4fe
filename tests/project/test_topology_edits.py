from dataclasses import replace

import pytest

from tests.formats.maps.test_verdict import AMBIGUITY
from trackfit_gui.formats.maps.verdict import compute_verdict
from trackfit_gui.model import Cant, Survey, TrackFitError
from trackfit_gui.model.topology import EvidenceGrade, Extent
from trackfit_gui.project import Project, adopt, edits, fit_project, open_project, save_project
from trackfit_gui.project.sample import make_junction_sample, make_station_sample

STATION_SECTION_COUNT = 6


def refit_project(project):
    return adopt(project, fit_project(project))


def get_siding(project):
    return next(section for section in project.track_map.sections if section.evidence.passes[0] == "pass7")


def split_in_middle(project, section):
    (lat,), (lon,), _ = section.vertices.interpolate_positions(0.4 * section.vertices.length_m)
    return edits.split_section(project, section.name, lat=lat, lon=lon)


@pytest.fixture(scope="module")
def inferred_project():
    """The station sample, fitted without pins."""
    return refit_project(Project(survey=make_station_sample()[0]))


def test_junction_sample_infers_every_switch():
    survey, pins = make_junction_sample()
    project = refit_project(Project(survey=survey, pins=pins))
    assert [node.kind for node in project.inferred_nodes] == ["switch"] * 6
    assert [section.evidence.grade for section in project.track_map.sections] == [EvidenceGrade.CONFIRMED] * 11
    assert [result.test_outcome for result in project.track_map.misclosures] == ["passed"] * 5


def test_inferred_nodes_are_not_inputs(inferred_project):
    assert sorted(node.kind for node in inferred_project.inferred_nodes) == ["end"] * 3 + ["switch"] * 3
    assert (inferred_project.pins, inferred_project.stale) == ((), False)


def test_deleted_section_stays_deleted_after_saving_and_refitting(inferred_project, tmp_path):
    edited = edits.delete_sections(inferred_project, [get_siding(inferred_project).name])
    assert len(edited.stale_sections) == STATION_SECTION_COUNT
    save_project(edited, tmp_path / "station.trackfit")
    refitted = refit_project(open_project(tmp_path / "station.trackfit"))
    assert (len(refitted.track_map.sections), refitted.stale) == (STATION_SECTION_COUNT - 2, False)
    assert len(refit_project(edits.clear_topology_edits(refitted)).track_map.sections) == STATION_SECTION_COUNT


def test_merged_loop_joins_main_line(inferred_project):
    loop = next(section for section in inferred_project.track_map.sections if section.evidence.passes[0] == "pass4")
    refitted = refit_project(edits.merge_section(inferred_project, loop.name))
    assert [node.kind for node in refitted.inferred_nodes].count("switch") == 1


def test_assigned_pass_supports_its_section_after_saving_and_refitting(inferred_project, tmp_path):
    def get_loop(project):
        return min((item for item in project.track_map.sections if "pass4" in item.evidence.passes), key=count_passes)

    def count_passes(section):
        return len(section.evidence.passes)

    save_project(edits.assign_pass(inferred_project, "pass1", get_loop(inferred_project).name), tmp_path / "a.trackfit")
    refitted = refit_project(open_project(tmp_path / "a.trackfit"))
    assert get_loop(refitted).evidence.passes == ("pass1", "pass4", "pass5", "pass6")
    assert ("pass2", "pass3", "pass7", "pass8", "pass9") in [
        item.evidence.passes for item in refitted.track_map.sections
    ]
    assert len(refitted.track_map.sections) == STATION_SECTION_COUNT


def test_accepted_section_keeps_its_grade_after_another_edit(inferred_project):
    project = edits.accept_sections(inferred_project, [get_siding(inferred_project).name])
    refitted = refit_project(edits.switch_passes(refit_project(project), ["pass9"], enabled=False))
    assert get_siding(refitted).evidence.grade is EvidenceGrade.ACCEPTED


def test_connection_is_mapped_and_fails_verdict_until_surveyed(inferred_project):
    main, loop = (
        section.vertices
        for section in inferred_project.track_map.sections
        if 650 < section.vertices.length_m < 750 and len(section.evidence.passes) < 9
    )
    start, end = (
        (line.interpolate_positions(m)[0][0], line.interpolate_positions(m)[1][0])
        for line, m in ((main, 300.0), (loop, 380.0))
    )
    refitted = refit_project(edits.connect_points(inferred_project, start, end))
    assert len(refitted.track_map.sections) == STATION_SECTION_COUNT + 3
    verdict = compute_verdict(refitted.track_map, 100.0)
    assert (verdict.outcome, verdict.reasons[0].kind) == ("fail", "unsurveyed")


def test_evidence_ambiguities_and_edits_survive_round_trip(inferred_project, tmp_path, assert_deep_equal):
    name = get_siding(inferred_project).name
    project = edits.assign_pass(edits.set_extent(inferred_project, "all"), "pass7", name)
    project = edits.connect_points(edits.merge_section(project, name), (47.0, 9.0), (47.1, 9.0))
    project = replace(
        project, result=replace(project.result, track_map=replace(project.track_map, ambiguities=(AMBIGUITY,)))
    )
    save_project(project, tmp_path / "station.trackfit")
    assert_deep_equal(open_project(tmp_path / "station.trackfit"), project)


def test_first_pin_divides_section_and_keeps_whole_map(inferred_project):
    siding = get_siding(inferred_project)
    split = split_in_middle(inferred_project, siding)
    assert (split.extent, split.stale_sections >= {siding.name}) == (Extent.ALL, True)
    refitted = refit_project(split)
    names = [section.name for section in refitted.track_map.sections]
    assert len(names) == STATION_SECTION_COUNT + 1
    joined = edits.join_sections(refitted, f"{siding.start_pin}-P1", f"P1-{siding.end_pin}")
    assert (joined.pins, joined.plans) == ((), ())


def test_split_keeps_cant_at_its_position(inferred_project):
    siding = get_siding(inferred_project)
    project = edits.set_cant(inferred_project, [Cant(section=siding.name, chainage_m=10, cant_mm=40)])
    project = refit_project(split_in_middle(project, siding))
    (row,) = project.cant
    (part,) = (section for section in project.track_map.sections if section.name == row.section)
    expected_position = siding.vertices.interpolate_positions(10.0)[1]
    assert part.vertices.interpolate_positions(row.chainage_m)[1] == pytest.approx(expected_position, abs=1e-5)


def test_deleted_split_pin_restores_cant(inferred_project):
    siding = get_siding(inferred_project)
    cant = (Cant(section=siding.name, chainage_m=10, cant_mm=40),)
    project = refit_project(split_in_middle(edits.set_cant(inferred_project, cant), siding))
    assert edits.delete_pins(project, ["P1"]).cant == cant


def test_renamed_node_keeps_its_name(inferred_project):
    switch = next(node for node in inferred_project.inferred_nodes if node.kind == "switch")
    refitted = refit_project(edits.change_pin(inferred_project, switch.name, name="Switch 1"))
    assert sum("Switch 1" in section.name for section in refitted.track_map.sections) == 3
    assert len(refitted.track_map.sections) == STATION_SECTION_COUNT


def test_edits_that_need_a_pin_reject_an_inferred_node(inferred_project):
    with pytest.raises(TrackFitError, match="delete a section"):
        edits.delete_pins(inferred_project, [inferred_project.inferred_nodes[0].name])
    with pytest.raises(TrackFitError, match="is inferred"):
        edits.get_section_plans(inferred_project)
    with pytest.raises(TrackFitError, match="at least one section"):
        edits.delete_sections(inferred_project, [section.name for section in inferred_project.track_map.sections])


def test_edit_does_not_mark_other_network_stale(unfitted_project):
    passes = unfitted_project.survey.passes
    distant_passes = [replace(source, name=f"distant {source.name}", lon=source.lon + 0.2) for source in passes]
    project = refit_project(Project(survey=Survey((*passes, *distant_passes))))
    (expected,) = (section for section in project.track_map.sections if "pass1" in section.evidence.passes)
    assert edits.switch_passes(project, ["pass1"], enabled=False).stale_sections == {expected.name}
