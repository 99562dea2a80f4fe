from pathlib import Path

import pypdfium2
import pytest
from typer.testing import CliRunner

from trackfit_gui import JobDetails, open_project
from trackfit_gui.cli.app import app
from trackfit_gui.project.sample import write_sample

FIT_ARGUMENTS = "fit", "passes", "--pins", "pins.csv"


@pytest.fixture(autouse=True)
def sample_directory(tmp_path, monkeypatch):
    write_sample(tmp_path / "sample")
    monkeypatch.chdir(tmp_path / "sample")


def run_command(*arguments):
    return CliRunner().invoke(app, arguments)


def test_job_is_stored_by_fit_and_overridden_by_export():
    outputs = "-o", "line.trackfit", "-o", "map.csv", "-o", "fit.html"
    assert run_command(*FIT_ARGUMENTS, *outputs, "--job", "client=A=B Ltd", "--job", "number=7").exit_code == 0
    assert "A=B Ltd" in Path("fit.html").read_text("utf-8")
    options = "--job", "number=J-8", "--plan-scale", "20000", "--reference", "map.csv"
    assert run_command("export", "line.trackfit", "-o", "report.pdf", *options).exit_code == 0
    text = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument("report.pdf"))
    for expected_text in ("A=B Ltd", "J-8", "1:20,000", "Comparison with a reference", "2026-06-01", "Least squares"):
        assert expected_text in text
    assert open_project("line.trackfit").job == JobDetails(client="A=B Ltd", number="7")
    assert "job details" in run_command(*FIT_ARGUMENTS, "-o", "line.trackfit").stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--job client", "FIELD=TEXT"),
        ("--job customer=X", "expected one of title"),
        (f"--job notes={'x' * 1001}", "limit is 1,000"),
        ("-o a.html --plan-scale 500", "PDF report"),
        ("-o a.csv --reference pins.csv", "requires a report"),
        ("-o a.pdf --reference absent.csv", "absent.csv"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_report_option_is_rejected(options, cause):
    result = run_command(*FIT_ARGUMENTS, *options.split())
    assert result.exit_code == 1 and cause in result.stderr
