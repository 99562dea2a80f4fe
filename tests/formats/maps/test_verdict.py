from dataclasses import replace

import pytest

from benchmarks.synthetic_map import build_synthetic_map
from tests.formats.maps.helpers import mark_unsurveyed, replace_fit
from trackfit_gui import Route, join_routes
from trackfit_gui.formats.maps.verdict import compute_verdict
from trackfit_gui.model import ChainageInterval, Misclosure, PinStatus, StopReason
from trackfit_gui.model.topology import (
    EvidenceGrade,
    SectionEvidence,
    TopologyAlternative,
    TopologyAmbiguity,
    TopologyEdit,
    TopologyEditKind,
)
from trackfit_gui.simulation.survey import make_straight

REQUIRED_M = 50  # large enough that the accuracy test always passes
AMBIGUITY = TopologyAmbiguity(
    description="Pass 3 runs beside the track",
    lat=47.0,
    lon=9.0,
    passes=("pass3",),
    alternatives=tuple(
        TopologyAlternative(description=description, edit=TopologyEdit(kind=kind, points=((47.0, 9.0),)))
        for description, kind in (("one track", TopologyEditKind.MERGE), ("two tracks", TopologyEditKind.ACCEPT))
    ),
)


def replace_evidence(track_map, grade, passes):
    first, *other_sections = track_map.sections
    return replace(
        track_map, sections=(replace(first, evidence=SectionEvidence(grade=grade, passes=passes)), *other_sections)
    )


def add_test_result(track_map, status, *, has_failed):
    result = Misclosure(
        pin="Q", distance_m=3.0, status=status, prediction_error_m=3.0, prediction_sigma_m=0.5, has_failed=has_failed
    )
    return replace(track_map, misclosures=(result,))


def remove_control(track_map):
    return replace(track_map, pins=tuple(replace(pin, surveyed=False) for pin in track_map.pins))


@pytest.mark.parametrize(
    ("transform", "expected_outcome", "expected_kind", "expected_text"),
    [
        (
            lambda track_map: replace_fit(track_map, gaps=(ChainageInterval(start_m=700, end_m=900),)),
            "fail",
            "unsurveyed",
            "200 m",
        ),
        (lambda track_map: replace_evidence(track_map, EvidenceGrade.UNSURVEYED, ()), "fail", "unsurveyed", "P1-P2"),
        (lambda track_map: replace_evidence(track_map, EvidenceGrade.ACCEPTED, ()), "fail", "unsurveyed", "P1-P2"),
        (
            lambda track_map: replace(track_map, ambiguities=(AMBIGUITY,)),
            "fail",
            "topology",
            "(1, mapped) one track; (2) two tracks",
        ),
        (
            lambda track_map: add_test_result(track_map, PinStatus.CHECK_POINT, has_failed=True),
            "fail",
            "failed test",
            "Check point Q",
        ),
        (
            lambda track_map: add_test_result(track_map, PinStatus.USED, has_failed=True),
            "fail",
            "failed test",
            "6.0 sigma",
        ),
        (lambda track_map: replace_fit(track_map, stop=StopReason.ITERATION_LIMIT), "fail", "iteration limit", "P1-P2"),
        (remove_control, "no verdict", "no control", "the map"),
        (lambda track_map: remove_control(replace(track_map, ambiguities=(AMBIGUITY,))), "fail", "topology", "Pass 3"),
        (
            lambda track_map: add_test_result(track_map, PinStatus.REJECTED, has_failed=True),
            "pass",
            "rejected pin",
            "left out",
        ),
        (
            lambda track_map: replace_evidence(track_map, EvidenceGrade.SINGLE_PASS, ("pass1",)),
            "pass",
            "single pass",
            "P1-P2",
        ),
    ],
)
def test_reason_determines_outcome(line_map, transform, expected_outcome, expected_kind, expected_text):
    verdict = compute_verdict(transform(replace(line_map, misclosures=())), REQUIRED_M)
    assert (verdict.outcome, verdict.reasons[0].kind) == (expected_outcome, expected_kind)
    assert expected_text in verdict.reasons[0].message


def test_large_misclosure_that_passes_its_test_adds_no_reason(line_map):
    verdict = compute_verdict(add_test_result(line_map, PinStatus.CHECK_POINT, has_failed=False), REQUIRED_M)
    assert (verdict.outcome, verdict.reasons) == ("pass", ())


def test_each_connected_network_requires_control(line_map):
    first, second = line_map.sections
    isolated_section = replace(second, start_pin="END1", end_pin="END2")
    verdict = compute_verdict(replace(line_map, sections=(first, isolated_section), misclosures=()), REQUIRED_M)
    assert [verdict.outcome, *(section.outcome for section in verdict.sections)] == ["no verdict", "pass", "no verdict"]
    assert second.name in verdict.reasons[0].message


def test_unsurveyed_section_is_one_reason_and_has_no_accuracy_reason(line_map):
    verdict = compute_verdict(mark_unsurveyed(replace(line_map, misclosures=()), 1), 1.0)
    assert [reason.kind for reason in verdict.reasons] == ["unsurveyed"]
    assert [section.outcome for section in verdict.sections] == ["pass", "fail"]


def test_control_does_not_propagate_through_unsurveyed_section():
    track_map = mark_unsurveyed(build_synthetic_map(section_count=3, length_m=300), 1)
    pins = tuple(replace(pin, surveyed=pin.name == "P1") for pin in track_map.pins)
    verdict = compute_verdict(replace(track_map, pins=pins, misclosures=()), REQUIRED_M)
    assert [section.outcome for section in verdict.sections] == ["pass", "fail", "no verdict"]


def test_route_over_unsurveyed_section_fails():
    track_map = mark_unsurveyed(build_synthetic_map(make_straight(500), section_count=2), 1)
    verdict = compute_verdict(join_routes(track_map, [Route(name="Up", via=("P1", "P3"))]), REQUIRED_M)
    assert (verdict.outcome, verdict.reasons[0].message) == ("fail", "No pass measured 500 m of section Up.")
