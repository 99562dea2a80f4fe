import json

import numpy as np
import pytest
from typer.testing import CliRunner

import trackfit_gui as tf
from trackfit_gui.cli.app import app
from trackfit_gui.model import FixStatus
from trackfit_gui.project import Project, adopt, concerns, fit_project
from trackfit_gui.project.sample import make_junction_sample, write_sample


def fit_directory(directory):
    return tf.fit(tf.read_survey([directory / "passes"]), tf.read_pins(directory / "pins.csv"), method="mpmopt")


def test_line_sample_has_two_sections_halt_and_outliers(tmp_path):
    result = CliRunner().invoke(app, ["sample", str(tmp_path / "new" / "sample"), "--json"])
    assert json.loads(result.stdout)["pins"] == str(tmp_path / "new" / "sample" / "pins.csv")
    track_map = fit_directory(tmp_path / "new" / "sample")
    assert len(track_map.sections) == 2
    assert track_map.height_datum == "ellipsoid"
    assert {FixStatus.HALT, FixStatus.OUTLIER} <= set(np.concatenate([usage.status for usage in track_map.uses]))


def test_station_sample_has_loop_and_siding(tmp_path):
    assert CliRunner().invoke(app, ["sample", str(tmp_path), "--station"]).exit_code == 0
    end_pins = [(section.start_pin, section.end_pin) for section in fit_directory(tmp_path).sections]
    assert len(end_pins) == 6
    assert end_pins.count(("Switch 1", "Switch 2")) == 2
    assert ("Switch 3", "Siding end") in end_pins


def test_write_sample_restores_missing_file(tmp_path):
    write_sample(tmp_path)
    original_bytes = (tmp_path / "pins.csv").read_bytes()
    (tmp_path / "pins.csv").unlink()
    write_sample(tmp_path)
    assert (tmp_path / "pins.csv").read_bytes() == original_bytes


@pytest.mark.parametrize("name", ["pins.csv", "passes/pass3.csv", "passes/monday.gpx", "passes"])
def test_write_sample_rejects_directory_with_user_files(tmp_path, name):
    user_path = tmp_path / name
    user_path.parent.mkdir(exist_ok=True)
    user_path.write_text("user data")
    with pytest.raises(tf.TrackFitError):
        write_sample(tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [user_path]
    assert user_path.read_text() == "user data"


def test_junction_sample_is_fitted_without_quality_issues():
    survey, pins = make_junction_sample()
    project = Project(survey=survey, pins=pins)
    assert concerns(adopt(project, fit_project(project))) == ()
