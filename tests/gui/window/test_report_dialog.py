import pypdfium2

from trackfit_gui import JobDetails, write_map


def test_report_dialog_writes_pdf_and_stores_job(driver, line_project, tmp_path):
    write_map(line_project.current_map(), tmp_path / "previous.csv")
    driver.load_project(line_project)

    def submit_dialog(dialog):
        texts = {"file": tmp_path / "report.pdf", "reference": tmp_path / "previous.csv", "job_client": "Railway"}
        for object_name, text in texts.items():
            driver.enter_text(driver.find_widget(object_name, dialog), str(text))
        scale_field = driver.find_widget("plan_scale", dialog).lineEdit()
        driver.enter_text(scale_field, "large")
        driver.click_button("Export", dialog)
        assert "1:2000" in dialog.error_label.text()
        driver.enter_text(scale_field, "1:25000")
        driver.click_button("Export", dialog)

    driver.expect_dialogs(submit_dialog)
    driver.trigger_action("report")
    text = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(tmp_path / "report.pdf"))
    assert all(expected_text in text for expected_text in ("Railway", "1:25,000", "previous.csv"))
    assert driver.session.project.job == JobDetails(client="Railway") and not driver.session.project.stale
    driver.trigger_action("undo")
    assert not driver.session.project.job
