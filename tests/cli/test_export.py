import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from benchmarks.synthetic_map import build_synthetic_map
from trackfit_gui.cli.app import app
from trackfit_gui.formats.maps import read_map, write_map
from trackfit_gui.model import SectionFailure
from trackfit_gui.project import Project, fit_project, save_project
from trackfit_gui.simulation.survey import simulate_survey


@pytest.fixture(autouse=True)
def track_map(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track_map = build_synthetic_map(length_m=3000)
    write_map(track_map, "map.csv")
    return track_map


@pytest.fixture
def saved_project(track_map):
    simulation = simulate_survey(length_m=3000)
    project = Project(survey=simulation.survey, pins=simulation.pins, required_m=0.9)
    save_project(replace(project, result=fit_project(project)), "work.trackfit")


def run_export(arguments):
    return CliRunner().invoke(app, ["export", *arguments.split()])


def run_export_json(arguments):
    result = run_export(f"{arguments} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_export_round_trips_through_tfmap(tmp_path):
    summary = run_export_json("map.csv -o map.tfmap")
    assert (summary["sections"], summary["bytes"]) == (1, (tmp_path / "map.tfmap").stat().st_size)
    assert "Wrote back.csv" in run_export("map.tfmap -o back.csv").stdout
    original, round_tripped = (
        (tmp_path / name).read_text().partition("# sections")[2] for name in ("map.csv", "back.csv")
    )
    assert original == round_tripped != ""


def test_export_prints_datum_shift_accuracy():
    assert "accurate to 1 m" in run_export("map.csv -o map.dxf --crs EPSG:2056").stderr


def test_required_accuracy_defaults_to_project_value(saved_project):
    assert run_export_json("work.trackfit -o report.html")["verdict"] == "pass"
    assert run_export_json("work.trackfit -o report.html --required-accuracy 0.1")["verdict"] == "fail"


def test_export_recompacts_project_and_evaluates_new_tolerance(saved_project):
    fine_count, coarse_count = (
        run_export_json(f"work.trackfit -o out.csv --tolerance {tolerance_m}")["vertices"] for tolerance_m in (0.01, 1)
    )
    assert fine_count > 2 * coarse_count
    assert read_map("out.csv").provenance.settings.tolerance_m == 1
    assert run_export_json("work.trackfit -o report.html --tolerance 1")["verdict"] == "fail"


def test_export_rejects_finer_tolerance_for_map_file(tmp_path):
    result = run_export("map.csv -o out.csv --tolerance 0.01")
    assert result.exit_code == 1 and "tolerance" in result.stderr
    assert not (tmp_path / "out.csv").exists()


def test_incomplete_map_requires_allow_incomplete(track_map):
    write_map(
        replace(track_map, failures=(SectionFailure(section="X-Y", reason="no pass"),)),
        "part.csv",
        allow_incomplete=True,
    )
    result = run_export("part.csv -o out.kml")
    assert result.exit_code == 1 and "X-Y" in result.stderr and "--allow-incomplete" in result.stderr
    assert "X-Y" in run_export_json("part.csv -o out.kml --allow-incomplete")["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("map.csv -o map.csv", "one of the inputs"),
        ("absent.csv -o out.kml", "absent.csv"),
        ("map.csv -o report.html", "from a project"),
        ("map.csv -o out.docx", ".geojson"),
    ],
)
def test_export_error_prints_one_line(arguments, cause):
    result = run_export(arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr
