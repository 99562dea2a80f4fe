import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trackfit_gui import Antenna, open_project, read_map, save_project
from trackfit_gui.cli.app import app
from trackfit_gui.project import edits
from trackfit_gui.project.sample import write_sample

SAMPLE_ARGUMENTS = ("passes", "--pins", "pins.csv")


@pytest.fixture(autouse=True)
def sample_directory(tmp_path, monkeypatch):
    write_sample(tmp_path)
    monkeypatch.chdir(tmp_path)


def run_fit(*arguments):
    return CliRunner().invoke(app, ["fit", *arguments])


def run_fit_json(*arguments):
    result = run_fit(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_json_summary_matches_written_map():
    summary = run_fit_json(*SAMPLE_ARGUMENTS, "-o", "map.csv")
    written_sections = [
        (section.name, len(section.vertices), section.vertices.length_m) for section in read_map("map.csv").sections
    ]
    assert written_sections == [
        (section["name"], section["vertices"], pytest.approx(section["length_m"])) for section in summary["sections"]
    ]
    first_section = summary["sections"][0]
    radii_m = [element["radius_m"] for element in first_section["elements"] if element["kind"] == "arc"]
    assert radii_m == pytest.approx([700, -500], rel=0.05)
    assert 0 < first_section["ad_m"] < first_section["largest_m"]
    assert (first_section["stop"], first_section["gaps"], len(first_section["passes"]), summary["failures"]) == (
        "converged",
        [],
        4,
        [],
    )
    assert [misclosure["pin"] for misclosure in summary["misclosures"]] == ["West", "Mill Lane", "East"]
    assert {"halt", "outlier"} <= {entry["reason"] for entry in summary["left_out"]}


def test_text_summary_lists_method_sections_and_outputs():
    result = run_fit(*SAMPLE_ARGUMENTS, "--method", "MPMopt", "-o", "map.csv")
    for expected in ("MPMopt on", "West-Mill Lane", "misclosure", "(halt)", "Wrote map.csv"):
        assert expected in result.stdout


def test_each_output_receives_only_supported_options():
    outputs = "-o", "map.csv", "-o", "map.tfmap", "-o", "report.html"
    summary = run_fit_json(*SAMPLE_ARGUMENTS, *outputs, "--export-crs", "EPSG:25832", "--required-accuracy", "4.75")
    assert (summary["verdict"], "25832" in summary["grids"][0]) == ("pass", True)
    assert "easting" in Path("map.csv").read_text("utf-8")
    assert "4.75" in Path("report.html").read_text("utf-8")
    assert len(read_map("map.tfmap").sections) == 2


def test_saved_project_preserves_inputs_and_refits_without_logs():
    pass_name = sorted(Path("passes").iterdir())[0].stem
    Path("cant.csv").write_text("section,chainage_m,cant_mm\nUp,500,0\nUp,700,90\nUp,950,0\n")
    options = (
        "--antenna",
        "3.5",
        "--antenna",
        f"{pass_name}=4:-0.2",
        "--section",
        "West, Mill Lane, Up",
        "--cant",
        "cant.csv",
    )
    run_fit_json(
        *SAMPLE_ARGUMENTS,
        *options,
        "--method",
        "dcopt",
        "--radius-factor",
        "4",
        "--tolerance",
        "0.3",
        "-o",
        "a.trackfit",
    )
    shutil.rmtree("passes")
    project = open_project("a.trackfit")
    assert [survey_pass.antenna for survey_pass in project.survey.passes[:2]] == [
        Antenna(height_m=4, offset_m=-0.2),
        Antenna(height_m=3.5),
    ]
    assert len(project.cant) == 3

    line = project.track_map.sections[0].vertices
    save_project(edits.move_vertex(project, "Up", 2, lat=line.lat[2], lon=line.lon[2]), "a.trackfit")
    summary = run_fit_json("a.trackfit", "--method", "cs", "-o", "map.csv")
    assert summary["settings"] == vars(replace(project.settings, method="cs"))
    (section,) = read_map("map.csv").sections
    assert (section.name, line.lat[2] in section.vertices.lat) == ("Up", True)


def test_incomplete_map_requires_allow_incomplete():
    Path("passes/short.csv").write_text("".join(next(Path("passes").iterdir()).read_text().splitlines(True)[:60]))
    arguments = (
        *SAMPLE_ARGUMENTS,
        "--section",
        "West,Mill Lane",
        "--section",
        "Mill Lane,East,Far,short",
        "-o",
        "map.csv",
    )
    result = run_fit(*arguments, "-o", "partial.trackfit")
    assert (result.exit_code, Path("map.csv").exists()) == (1, False)
    assert "Far" in result.stderr
    assert "--allow-incomplete" in result.stderr
    assert len(open_project("partial.trackfit").track_map.sections) == 1
    assert [failure["section"] for failure in run_fit_json(*arguments, "--allow-incomplete")["failures"]] == ["Far"]
    assert len(read_map("map.csv").sections) == 1


def test_unreadable_log_requires_skip_unreadable():
    Path("passes/empty.gpx").touch()
    assert "empty.gpx" in run_fit(*SAMPLE_ARGUMENTS, "-o", "map.csv").stderr
    assert not Path("map.csv").exists()
    assert "empty.gpx" in " ".join(run_fit_json(*SAMPLE_ARGUMENTS, "--skip-unreadable")["warnings"])


def test_pins_and_output_in_log_directory_are_ignored():
    arguments = "passes", "--pins", str(Path("pins.csv").rename("passes/pins.csv")), "-o", "passes/map.csv"
    assert run_fit_json(*arguments)["fixes"] == run_fit_json(*arguments)["fixes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("-o", "map.doc"), "format"),
        (("-o", "missing/map.csv"), "no directory"),
        (("-o", "missing/line.trackfit"), "Cannot write"),
        (("-o", "pins.csv"), "one of the inputs"),
        (("-o", "passes/LOG"), "not overwritten"),
        (("-o", "map.csv", "--export-crs", "EPSG:1"), "EPSG:1"),
        (("-o", "map.gpx", "--export-crs", "EPSG:25832"), "--export-crs"),
        (("--required-accuracy", "0"), "above 0"),
        (("--tolerance", "0"), "tolerance must be"),
        (("--setting-error", "nan"), "setting error must be"),
        (("--antenna", "3,8"), "--antenna 3,8"),
        (("--antenna", "missing=3"), "no pass is named missing"),
        (("--section", "West"), "two pins"),
        (("--section", "West,North"), "no pin named North"),
        (("a.trackfit", "b.trackfit"), "one at a time"),
    ],
)
def test_invalid_arguments_fail_before_fit_and_modify_no_file(monkeypatch, arguments, cause):
    monkeypatch.delattr("trackfit_gui.cli.fit.fit_project")
    original_files, log_name = read_all_files(), next(Path("passes").iterdir()).name
    result = run_fit(*SAMPLE_ARGUMENTS, *(argument.replace("LOG", log_name) for argument in arguments))
    assert (result.exit_code, result.stdout, read_all_files()) == (1, "", original_files)
    assert cause in result.stderr


def test_fit_without_pins_has_evidence_but_no_verdict():
    summary = run_fit_json("passes", "--required-accuracy", "5", "-o", "map.geojson")
    assert (summary["extent"], summary["verdict"]) == ("all", "no verdict")
    assert [reason["kind"] for reason in summary["verdict_reasons"]] == ["no control"]
    (section,) = summary["sections"]
    assert section["evidence"] == {"grade": "confirmed", "passes": ["pass1", "pass2", "pass3", "pass4"]}
    properties = json.loads(Path("map.geojson").read_text())["features"][0]["properties"]
    assert (properties["evidence"], properties["pass_count"]) == ("confirmed", 4)


@pytest.mark.parametrize(
    ("kind", "expected_test", "expected_verdict"), [("", "rejected", "pass"), ("check", "failed", "fail")]
)
def test_verdict_reason_names_displaced_pin(kind, expected_test, expected_verdict):
    header, west, middle, east = Path("pins.csv").read_text().splitlines()
    name, lat, lon, _, sigma_m = middle.split(",")
    Path("pins.csv").write_text(
        "\n".join([header, west, f"{name},{float(lat) + 3e-5:.9f},{lon},{kind},{sigma_m}", east])
    )
    summary = run_fit_json(*SAMPLE_ARGUMENTS, "--extent", "all", "--required-accuracy", "5", "-o", "line.trackfit")
    assert [result["test"] for result in summary["misclosures"]] == ["passed", expected_test, "passed"]
    verdict_line, reason_line, *_ = run_fit("line.trackfit").stdout.partition("Required accuracy")[2].splitlines()
    assert verdict_line == f" 5 m: {expected_verdict}"
    assert "Mill Lane fails the blunder test" in reason_line


def test_antenna_option_sets_overhang():
    run_fit_json(*SAMPLE_ARGUMENTS, "--antenna", "4::11:19", "-o", "line.trackfit")
    antenna = open_project("line.trackfit").survey.passes[0].antenna
    assert (antenna.height_m, antenna.offset_m, antenna.along_m, antenna.bogie_spacing_m) == (4, 0, 11, 19)
    assert "--antenna 1:2:3:4:5" in run_fit(*SAMPLE_ARGUMENTS, "--antenna", "1:2:3:4:5").stderr
