"""Tests of named routes and setting-out on the fitted station sample, through the command line and Python."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lxml import etree
from typer.testing import CliRunner

import trackfit_gui as tf
from trackfit_gui.cli.app import app
from trackfit_gui.project import Project, adopt, edits, fit_project
from trackfit_gui.project.sample import make_station_sample

LOOP = "Switch 1-Switch 2 (2)"
ROUTES_CSV = f"""route,line,track,via,km
Main,L25,1,West,10
,,,Switch 2,11.5
,,,East,
Siding,L36,,Siding end,3.0
Siding,,,{LOOP},
Siding,,,West,1.2
"""


@pytest.fixture(scope="module")
def project():
    survey, pins = make_station_sample()
    project = Project(survey=survey, pins=pins)
    return adopt(project, fit_project(project))


@pytest.fixture(autouse=True)
def input_files(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.save_project(project, "station.trackfit")
    Path("routes.csv").write_text(ROUTES_CSV)


def run_command_json(arguments):
    result = CliRunner().invoke(app, [*arguments.split(), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_routes_with_shared_pins_have_independent_kilometres():
    main, siding = run_command_json("routes station.trackfit --routes routes.csv")["routes"]
    assert main["sections"] == ["West-Switch 1", "Switch 1-Switch 2", "Switch 2-Switch 3", "Switch 3-East"]
    assert siding["sections"] == ["Switch 3-Siding end", "Switch 2-Switch 3", LOOP, "West-Switch 1"]
    assert (main["line"], main["track"], main["start_km"], siding["line"]) == ("L25", "1", 10, "L36")
    (equation,) = main["equations"]
    assert (equation["back_km"], equation["ahead_km"]) == pytest.approx((10 + equation["chainage_m"] / 1000, 11.5))
    assert siding["end_km"] == pytest.approx(3 - siding["length_m"] / 1000) and not siding["equations"]


def test_saved_route_exports_as_one_alignment_with_equation(project):
    run_command_json("routes station.trackfit --routes routes.csv -o routes.trackfit")
    assert not tf.open_project("routes.trackfit").stale
    run_command_json("export routes.trackfit --route Main -o main.xml --crs EPSG:32632")
    (alignment,) = etree.parse("main.xml").iter("{*}Alignment")
    (equation,) = alignment.iter("{*}StaEquation")
    assert (alignment.get("name"), float(alignment.get("staStart")), float(equation.get("staAhead"))) == (
        "Main",
        10_000,
        11_500,
    )
    main_map = tf.join_routes(project.current_map(), tf.read_routes("routes.csv")[:1])
    assert len(alignment.find("{*}CoordGeom")) == len(main_map.sections[0].fit.elements)
    assert (
        len(main_map.sections[0].fit.elements) == sum(len(part.fit.elements) for part in main_map.sections[0].parts) - 3
    )


@pytest.mark.parametrize("suffix", ["xml", "ifc", "dxf"])
def test_diverging_route_round_trips_within_a_millimetre(suffix):
    run_command_json(f"export station.trackfit --routes routes.csv --route Siding -o design.{suffix} --crs EPSG:2056")
    summary = run_command_json(
        f"setout station.trackfit --routes routes.csv --route Siding --design design.{suffix} -o table.csv --interval 1"
    )
    assert summary["largest_slew_m"] < 0.001 and (summary["largest_lift_m"] or 0) < 0.001
    assert summary["rows"] > 1500


@pytest.mark.parametrize("suffix", ["csv", "gpkg", "html", "tfmap"])
def test_other_formats_export_along_routes(suffix):
    assert run_command_json(f"export station.trackfit --routes routes.csv -o map.{suffix}")["sections"] == 2


def test_locate_reports_the_kilometres_of_routes(project):
    run_command_json("routes station.trackfit --routes routes.csv -o routes.trackfit")
    Path("points.csv").write_text(f"section,chainage_m\nWest-Switch 1,100\nSwitch 3-East,0\n{LOOP},5\n")
    lengths_m = {section.name: section.fit.line.length_m for section in project.track_map.sections}

    def locate_points(arguments):
        run_command_json(f"locate {arguments} points.csv --reverse -o located.csv")
        rows = csv.DictReader(Path("located.csv").read_text("utf-8-sig").splitlines())
        return [(row["line"], float(row["line_km"] or 0)) for row in rows]

    first, second, third = expected = locate_points("routes.trackfit")
    assert (first, third[0]) == (("L25", pytest.approx(10.1, abs=1e-5)), "L36")
    assert second[1] == pytest.approx(11.5 + lengths_m["Switch 2-Switch 3"] / 1000, abs=1e-5)
    assert locate_points("routes.trackfit --route Siding")[1:] != expected[1:]
    assert locate_points("routes.trackfit --route Main")[2] == ("", 0)
    for name in ("map.tfmap", "map.network.geojson"):
        run_command_json(f"export routes.trackfit -o {name}")
        assert locate_points(name) == [(line, pytest.approx(km, abs=1e-5)) for line, km in expected]
    survey_pass = project.survey.passes[0]
    locations = tf.open_project("routes.trackfit").current_map().locate(lat=survey_pass.lat, lon=survey_pass.lon)
    assert (np.isnan(locations.line_km) == locations.off_map).all()


def test_network_geojson_round_trips_attributes_and_objects(project):
    track_map = project.current_map()
    (lat,), (lon,), _ = track_map.sections[0].vertices.interpolate_positions(200, -2.0)
    pins = [replace(pin, km={"West": 5.0, "Switch 1": 5.9}.get(pin.name)) for pin in track_map.pins]
    pins.append(tf.Pin(name="B1", lat=lat, lon=lon, kind="balise", divides=False))
    cant = tuple(tf.Cant(section="Switch 3-East", chainage_m=chainage_m, cant_mm=80) for chainage_m in (300, 400))
    track_map = replace(track_map, pins=tuple(pins), cant=cant, routes=tf.read_routes("routes.csv"))
    tf.write_map(track_map, "first.network.geojson")
    tf.write_map(reloaded_map := tf.read_map("first.network.geojson"), "second.network.geojson")
    first, second = (
        json.loads(Path(f"{name}.network.geojson").read_text())["features"] for name in ("first", "second")
    )
    keys = {"id", "curvature_per_m", "gradient", "cant_mm", "kilometres", "netelement", "chainage_m", "offset_m"}
    assert keys <= {key for feature in first for key in feature["properties"]}
    for first_feature, second_feature in zip(first, second, strict=True):
        assert [second_feature["properties"].get(key) for key in keys] == [
            first_feature["properties"].get(key) for key in keys
        ]
    assert reloaded_map.locate(lat=lat, lon=lon).km == pytest.approx(track_map.locate(lat=lat, lon=lon).km, abs=1e-5)

    first[0]["geometry"]["coordinates"][2][1] += 1e-3
    first[1]["properties"]["gradient"] = "steep"
    Path("edited.network.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": first}))
    edited_map = tf.read_map("edited.network.geojson")
    assert [section.attributes is None for section in edited_map.sections[:3]] == [True, True, False]
    assert sum("are ignored" in warning for warning in edited_map.warnings) == 2


def assert_export_round_trips(track_map, suffix):
    tf.write_map(track_map, f"design.{suffix}", crs="EPSG:32632")
    design = tf.read_design(f"design.{suffix}", crs="EPSG:32632")
    for section in track_map.sections:
        section_design = [alignment for alignment in design if suffix == "dxf" or alignment.name == section.name]
        offsets = tf.compare_design(track_map, section_design, section, np.arange(1, section.fitted_line.length_m - 1))
        assert np.abs(offsets.slew_m).max() < 0.001


@pytest.mark.parametrize("suffix", ["xml", "ifc"])
def test_project_of_version_1_round_trips_within_a_millimetre(suffix):
    path = Path(__file__).parents[1] / "project" / "data" / "version_1_station.trackfit"
    assert_export_round_trips(tf.open_project(path).current_map(), suffix)


@pytest.mark.parametrize("suffix", ["xml", "ifc", "dxf"])
def test_unsurveyed_sections_of_a_refined_network_are_exported(project, suffix):
    tf.write_map(project.current_map(), "earlier.network.geojson")
    names = project.track_map.sections[1].evidence.passes
    survey = tf.Survey(tuple(survey_pass for survey_pass in project.survey.passes if survey_pass.name in names))
    track_map = tf.fit(survey, network=tf.read_network("earlier.network.geojson"))
    assert {section.fit is None for section in track_map.sections} == {True, False}
    assert_export_round_trips(track_map, suffix)
    route = tf.Route(name="Loop", via=("West", LOOP, "East"))
    assert_export_round_trips(route_map := tf.join_routes(track_map, [route]), suffix)
    tf.write_map(route_map, "report.html")
    assert "Loop" in Path("report.html").read_text("utf-8")


def test_route_with_manual_edit_round_trips(project):
    vertices = project.track_map.sections[0].vertices
    project = edits.move_vertex(project, "West-Switch 1", 2, lat=vertices.lat[2] + 3e-6, lon=vertices.lon[2])
    route_map = tf.join_routes(project.current_map(), [tf.Route(name="Main", via=("East", "West"))])
    tf.write_map(route_map, "main.xml")
    table = tf.compute_setting_out(route_map, design=tf.read_design("main.xml"), interval_m=1)
    assert np.abs(table.columns["slew_m"]).max() < 0.001
    assert etree.parse("main.xml").find(".//{*}Spiral") is not None


def test_reversed_route_mirrors_geometry_and_cant(project):
    rows = (
        ("Switch 3-East", 200, 0),
        ("Switch 3-East", 280, 90),
        ("Switch 3-East", 500, 90),
        (LOOP, 10, 20),
        (LOOP, 20, 20),
    )
    cant = tuple(tf.Cant(section=name, chainage_m=chainage_m, cant_mm=cant_mm) for name, chainage_m, cant_mm in rows)
    routes = [tf.Route(name="Down", via=("West", LOOP, "East")), tf.Route(name="Up", via=("East", LOOP, "West"))]
    route_map = tf.join_routes(replace(project.current_map(), cant=cant), routes)
    columns = tf.compute_setting_out(route_map, interval_m=0.5).columns
    down, up = (
        {name: values[columns["section"] == route.name] for name, values in columns.items()} for route in routes
    )
    for name, sign in (("height_m", 1), ("versine_mm", -1), ("cant_mm", -1)):
        mirrored_values = sign * np.interp(down["chainage_m"][-1] - down["chainage_m"], up["chainage_m"], up[name])
        assert np.nanpercentile(np.abs(mirrored_values - down[name]), 99) < 0.1
    assert down["cant_mm"].min() == -90 and np.mean(down["cant_mm"] == 0) > 0.8


def test_route_uses_km_of_pins_by_default(project):
    track_map = project.current_map()
    pins = tuple(replace(pin, km={"Switch 1": 50.0, "Switch 2": 49.3}.get(pin.name)) for pin in track_map.pins)
    route_map = tf.join_routes(replace(track_map, pins=pins), [tf.Route(name="Main", via=("West", "East"))])
    km = tf.compute_setting_out(route_map, interval_m=100).columns["km"]
    assert km[0] == pytest.approx(50 + track_map.sections[0].vertices.length_m / 1000, abs=1e-4)
    assert (np.diff(km) < 0).all()


def test_renaming_pin_updates_routes(project):
    project = edits.change_pin(edits.add_routes(project, tf.read_routes("routes.csv")), "Switch 2", name="S2")
    assert [route.via[1] for route in project.routes] == ["S2", "Switch 1-S2 (2)"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("R,East,\nR,Siding end,", "from East to Siding end without reversing"),
        ("R,West,\nR,North,", "no pin or section named North"),
        ("R,West,", "needs a second pin"),
        ("R,West,\nR,Switch 3-East,4", "requires a pin"),
        ("R,West,ten\nR,East,", "cannot be parsed"),
        ("R,West,1\nR,,2", "is missing"),
        ("Switch 3-East,West,\n,East,", "name of a section"),
    ],
)
def test_invalid_route_is_rejected_with_cause(rows, message):
    Path("routes.csv").write_text(f"route,via,km\n{rows}\n")
    result = CliRunner().invoke(app, ["routes", "station.trackfit", "--routes", "routes.csv"])
    assert result.exit_code == 1 and message in result.output


def test_read_routes_accepts_semicolon_table_without_numbers():
    Path("routes.csv").write_text("Routes of the station\nRoute;Via\nMain;West\nMain;East\n")
    assert tf.read_routes("routes.csv") == (tf.Route(name="Main", via=("West", "East")),)
