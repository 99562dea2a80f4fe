from pathlib import Path

import numpy as np
import pytest

import trackfit_gui as tf
from tests.cli.test_fit import SAMPLE_ARGUMENTS, run_fit, run_fit_json, sample_directory  # noqa: F401
from trackfit_gui.project import edits


def write_and_read_table(text):
    Path("constraints.csv").write_text(text)
    return tf.read_constraints("constraints.csv")


def test_read_constraints_parses_horizontal_kinds():
    constraints = write_and_read_table(
        "section;chainage_m;kind;radius_m;length_m;lat;lon\n"
        "A-B;100;;-600,5;;;\nA-B;200;Transition_length;;60;;\nA-B;;minimum length;;30;;\n"
        "A-B;300;straight;;;;\nA-B;400;point;;;50,5;4,25\n"
    )
    assert constraints == (
        tf.Constraint(section="A-B", chainage_m=100, value_m=-600.5),
        tf.Constraint(section="A-B", chainage_m=200, kind="transition length", value_m=60),
        tf.Constraint(section="A-B", kind="minimum length", value_m=30),
        tf.Constraint(section="A-B", chainage_m=300, kind="straight"),
        tf.Constraint(section="A-B", chainage_m=400, kind="point", lat=50.5, lon=4.25),
    )


@pytest.mark.parametrize(("header", "cell"), [("gradient", "-0.005"), ("Gradient (‰)", "-5"), ("gradient %", "-0.5")])
def test_read_constraints_parses_vertical_kinds(header, cell):
    assert write_and_read_table(
        f"section,chainage_m,kind,radius_m,height_m,{header}\n"
        f"A-B,1,gradient,,,{cell}\nA-B,2,vertical radius,9000,,\nA-B,3,height,,-2.5,\nA-B,4,vertical merge,,,\n"
    ) == (
        tf.Constraint(section="A-B", chainage_m=1, kind="gradient", gradient=-0.005),
        tf.Constraint(section="A-B", chainage_m=2, kind="vertical radius", value_m=9000),
        tf.Constraint(section="A-B", chainage_m=3, kind="height", value_m=-2.5),
        tf.Constraint(section="A-B", chainage_m=4, kind="vertical merge"),
    )


def test_point_constraint_in_project_crs_is_satisfied():
    run_fit(*SAMPLE_ARGUMENTS, "--project-crs", "EPSG:2056", "-o", "line.trackfit")
    columns = tf.compute_setting_out(tf.open_project("line.trackfit").current_map(), interval_m=500).columns
    name, easting, northing = columns["section"][1], columns["easting"][1] + 0.1, columns["northing"][1] + 0.1
    with pytest.raises(tf.TrackFitError, match="does not specify a coordinate system"):
        write_and_read_table(
            f"section,chainage_m,kind,easting,northing\n{name},0,split,,\n{name},500,point,{easting},{northing}"
        )
    run_fit("line.trackfit", "--constraints", "constraints.csv", "-o", "line.trackfit")
    columns = tf.compute_setting_out(tf.open_project("line.trackfit").current_map(), interval_m=0.05).columns
    offsets = (columns["easting"] - easting) + 1j * (columns["northing"] - northing)
    nearest_index = np.abs(offsets).argmin()
    assert abs((offsets[nearest_index] * np.exp(1j * np.radians(columns["bearing_deg"][nearest_index]))).real) < 0.002


@pytest.mark.parametrize(("suffix", "direction"), [("xml", 1), ("xml", -1), ("ifc", 1), ("dxf", 1)])
def test_design_initializes_elements(suffix, direction):
    def list_kinds(sections):
        return [[element["kind"] for element in section["elements"]] for section in sections]

    initial_sections = run_fit_json(*SAMPLE_ARGUMENTS)["sections"]
    arc = next(element for element in initial_sections[0]["elements"] if element["kind"] == "arc")
    write_and_read_table(
        f"section,chainage_m,kind\n{initial_sections[0]['name']},{arc['start_m'] + arc['length_m'] / 2},split"
    )
    edited_sections = run_fit_json(*SAMPLE_ARGUMENTS, "--constraints", "constraints.csv", "-o", "edited.trackfit")[
        "sections"
    ]
    route = tf.Route(name="Main", via=(edited_sections[0]["start_pin"], edited_sections[-1]["end_pin"])[::direction])
    design_map = tf.join_routes(tf.open_project("edited.trackfit").current_map(), [route])
    tf.write_map(design_map, f"design.{suffix}", crs="EPSG:2056")

    options = ["--design-crs", "EPSG:2056", "--alignment", "ELEMENTS"] * (suffix == "dxf")
    run_fit(*SAMPLE_ARGUMENTS, "--design", f"design.{suffix}", *options, "-o", "line.trackfit")
    summary = run_fit_json("line.trackfit")
    assert not any(constraint["conflict"] for constraint in summary["constraints"])
    assert list_kinds(summary["sections"]) == list_kinds(edited_sections) != list_kinds(initial_sections)
    assert summary["sections"][0]["constraint_cost"] < 4


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("A-B,100,,0", "Row 2.*at least 5 m"),
        ("A-B,100,,", "Row 2.*value in metres is required"),
        ("A-B,,,600", "Row 2.*chainage_m is missing"),
        (",100,,600", "Row 2.*section is missing"),
        ("A-B,100,bend,600", "Row 2.*kind must be one of"),
        ("A-B,100,straight,600", "Row 2.*takes no radius"),
        ("A-B,100,point,", "Row 2.*lat and lon are required"),
        ("A-B,100,gradient,", "Row 2.*gradient is required"),
        ("A-B,100,design,", "Row 2.*kind must be one of"),
    ],
)
def test_invalid_row_error_includes_row_number(row, expected):
    with pytest.raises(tf.TrackFitError, match=expected):
        write_and_read_table(f"section,chainage_m,kind,radius_m\n{row}\n")


def test_constraints_are_applied_reported_and_stored():
    section = run_fit_json(*SAMPLE_ARGUMENTS)["sections"][0]
    arc = next(element for element in section["elements"] if element["kind"] == "arc")
    location, radius_m = f"{section['name']},{arc['start_m'] + arc['length_m'] / 2}", round(arc["radius_m"] * 1.01)
    constraints = write_and_read_table(
        f"section,chainage_m,radius_m\n{location},{radius_m}\n{location},{radius_m + 9}\n"
    )
    output = run_fit(*SAMPLE_ARGUMENTS, "--constraints", "constraints.csv", "-o", "line.trackfit").stdout
    assert "Constraints: 1 of 2 satisfied" in output
    assert "is not applied: it contradicts an earlier one" in output

    summary = run_fit_json("line.trackfit")
    assert [bool(constraint["conflict"]) for constraint in summary["constraints"]] == [False, True]
    assert pytest.approx(radius_m, abs=1e-6) in [element["radius_m"] for element in summary["sections"][0]["elements"]]
    assert summary["sections"][0]["constraint_cost"] > 0

    project = tf.open_project("line.trackfit")
    assert (project.constraints, project.stale) == (constraints, False)
    assert section["name"] in edits.change_constraints(project, removed=constraints[:1]).stale_sections
    renamed_project = edits.change_pin(project, section["start_pin"], name="Z")
    assert renamed_project.constraints[0].section == f"Z-{section['end_pin']}"
