from dataclasses import replace

import pytest
from PySide6.QtCore import Qt

from tests.formats.maps.test_verdict import AMBIGUITY
from trackfit_gui.model.topology import TopologyEditKind
from trackfit_gui.project import edits


def select_section(driver, name):
    driver.click_tab("Sections")
    table = driver.find_widget("sections")
    driver.click_row(table, [row.name for row in table.rows].index(name))
    return table


def test_logs_without_pins_are_fitted_and_get_no_verdict(driver, sample_directory):
    driver.drop_files(sample_directory / "passes")
    driver.press_keys("F5")
    driver.enter_text(driver.find_widget("required_accuracy"), "5", Qt.Key.Key_Return)
    driver.wait_until_idle()
    (verdict_text,), (reason_text,), *_ = driver.read_table("quality_issues")
    assert "5 m: no verdict" in verdict_text and "No surveyed pin" in reason_text
    driver.click_tab("Sections")
    assert [[row[2], row[4]] for row in driver.read_table("sections")] == [["confirmed", "4"]]
    node = driver.session.project.inferred_nodes[0]
    driver.click_map(driver.to_map_pixel(node.lat, node.lon))
    assert driver.read_table("details")[0] == ["Pin", f"{node.name} (end)"]


@pytest.mark.parametrize(
    ("action_text", "expected_kind"),
    [
        ("Accept", TopologyEditKind.ACCEPT),
        ("Delete", TopologyEditKind.DELETE),
        ("Merge", TopologyEditKind.MERGE),
        ("Assign", TopologyEditKind.ASSIGN_PASS),
    ],
)
def test_section_action_is_one_undo_step(driver, station_project, action_text, expected_kind):
    driver.load_project(station_project)
    if expected_kind is TopologyEditKind.ASSIGN_PASS:
        driver.expect_dialogs("Assign")
    driver.trigger_context_action(select_section(driver, "Switch 1-Switch 2 (2)"), action_text)
    assert [edit.kind for edit in driver.session.project.topology_edits] == [expected_kind]
    assert driver.session.project.stale
    driver.trigger_action("undo")
    assert driver.session.project is station_project


def test_connect_tool_snaps_to_section_ends(driver, station_project):
    driver.load_project(station_project)
    driver.trigger_action("connect")
    ends = [(pin.lat, pin.lon) for pin in station_project.track_map.pins if pin.name in ("East", "Siding end")]
    for end in ends:
        driver.click_map(driver.to_map_pixel(*end))
    (edit,) = driver.session.project.topology_edits
    assert (edit.kind, list(edit.points)) == (TopologyEditKind.CONNECT, ends)


def test_ambiguity_fails_verdict_and_offers_its_alternatives(driver, line_project):
    result = replace(line_project.result, track_map=replace(line_project.track_map, ambiguities=(AMBIGUITY,)))
    driver.load_project(edits.set_required(replace(line_project, result=result), 5.0))
    assert "5 m: fail" in driver.read_table("quality_issues")[0][0]

    def choose_second_alternative(dialog):
        driver.find_widget("alternative_1", dialog).click()
        driver.click_button("OK", dialog)

    driver.expect_dialogs(choose_second_alternative)
    table = driver.find_widget("quality_issues")
    table.activated.emit(table.model().index([row.ambiguity for row in table.rows].index(AMBIGUITY), 0))
    assert driver.session.project.topology_edits == (AMBIGUITY.alternatives[1].edit,)
