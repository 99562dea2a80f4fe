import pytest

from trackfit_gui.project.sample import write_sample


def test_verify_lists_slew_and_update_retires_older_passes(driver, line_project, tmp_path):
    write_sample(tmp_path / "next_year", next_year=True)
    driver.load_project(line_project)
    driver.click_tab("Verify")
    driver.expect_dialogs(tmp_path / "next_year" / "passes")
    driver.click_button("Verify a directory…")
    rows = driver.read_table("findings")
    assert (rows[0][1], float(rows[0][4]), rows[0][-1]) == ("West-Mill Lane", pytest.approx(1, abs=0.25), "2027-06-01")
    assert [row[:2] for row in rows[-2:]] == [["changed", "West-Mill Lane"], ["confirmed", "Mill Lane-East"]]
    assert driver.session.project is line_project
    assert len(driver.session.overlays[0].lines) == 1
    driver.click_row(driver.find_widget("findings"), 0)
    assert driver.session.selection.interval.start_m == pytest.approx(1030, abs=80)

    driver.click_button("Update the map")
    assert (len(driver.session.survey.passes), driver.session.project.stale) == (8, False)
    assert "the track was moved" in driver.message
    assert not driver.read_table("findings")
    driver.trigger_action("undo")
    assert driver.session.project is line_project
