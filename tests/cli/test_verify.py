import json

import numpy as np
import pytest
from typer.testing import CliRunner

import trackfit_gui as tf
from tests.networks import build_track_map
from tests.verification.traffic import create_slew, simulate_survey, write_logs
from trackfit_gui.cli.app import app


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    route = create_slew(1300, 1700, 0.8, np.arange(0.0, 3500.0, 5.0))
    write_logs(simulate_survey([route] * 8), tmp_path / "logs")
    return tmp_path


@pytest.mark.parametrize("map_name", ["map.csv", "map.tfmap"])
def test_verify_reports_findings_and_leaves_map_unchanged(working_directory, map_name):
    tf.write_map(build_track_map({"A-B": [0, 3000], "C-D": [500j, 500j + 1000]}), map_name)
    original_bytes = (working_directory / map_name).read_bytes()
    summary = json.loads(CliRunner().invoke(app, ["verify", map_name, "logs", "--json"]).stdout)
    (change,) = summary["changes"]
    assert (change["section"], change["offset_m"]) == ("A-B", pytest.approx(0.8, abs=0.2))
    assert change["first_seen"].startswith("2026-05-04T08:01")
    assert [check["status"] for check in summary["sections"]] == ["changed", "not visited"]
    assert summary["unmapped"][0]["length_m"] == pytest.approx(500, abs=50)
    output = CliRunner().invoke(app, ["verify", map_name, "logs"]).stdout
    assert output.startswith("Sections: 1 changed, 1 not visited. Unmapped track: ")
    assert "2026-05-04" in output
    assert (working_directory / map_name).read_bytes() == original_bytes
