import json
from dataclasses import replace

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from lxml import html
from matplotlib.figure import Figure

import trackfit_gui as tf
from tests.networks import STATION, build_track_map, to_lat_lon
from trackfit_gui.project.sample import write_sample


@pytest.fixture(scope="module")
def sample_directory(tmp_path_factory):
    write_sample(directory := tmp_path_factory.mktemp("notebook") / "sample")
    return directory


@pytest.fixture(scope="module")
def survey(sample_directory):
    return tf.read_survey(sample_directory / "passes")


@pytest.fixture(scope="module")
def track_map(survey, sample_directory):
    return tf.fit(survey, tf.read_pins(sample_directory / "pins.csv"))


@pytest.mark.parametrize(
    "convert_frame",
    [
        lambda frame: frame,
        lambda frame: frame.to_crs(frame.estimate_utm_crs()),
        lambda frame: pd.DataFrame(frame.drop(columns="geometry")).rename(columns={"lat": "Latitude"}),
        lambda frame: frame.set_index("time").tz_convert("Asia/Tokyo").rename_axis(None),
    ],
)
def test_survey_round_trips_through_frame(survey, convert_frame):
    actual = tf.read_survey_frame(convert_frame(tf.survey_to_frame(survey)))
    assert [survey_pass.name for survey_pass in actual.passes] == [survey_pass.name for survey_pass in survey.passes]
    for actual_pass, expected_pass in zip(actual.passes, survey.passes, strict=True):
        for name, tolerance in {"lat": 1e-9, "lon": 1e-9, "time_s": 1e-5, "height_m": 1e-6, "quality": 0}.items():
            np.testing.assert_allclose(getattr(actual_pass, name), getattr(expected_pass, name), 0, tolerance)


def test_each_line_of_geodataframe_is_a_pass():
    lines = [shapely.LineString([(5, 52), (5.1, 52)]), shapely.LineString([(5, 53), (5.1, 53), (5.2, 53)])]
    survey = tf.read_survey_frame(geopandas.GeoDataFrame({"name": ["up", "down"]}, geometry=lines, crs=4326))
    assert {survey_pass.name: survey_pass.lat.tolist() for survey_pass in survey.passes} == {
        "up": [52] * 2,
        "down": [53] * 3,
    }


def test_read_pins_frame_converts_units_and_missing_values():
    frame = pd.DataFrame(
        {
            "lat": [52.125, 52.2],
            "lon": [5.0, 5.1],
            "sigma_mm": [20, None],
            "km": [1.234, np.nan],
            "surveyed": [True, False],
        },
        index=pd.Index(["007", "B"], name="name"),
    )
    assert tf.read_pins_frame(frame) == (
        tf.Pin(name="007", lat=52.125, lon=5.0, sigma_m=0.02, km=1.234),
        tf.Pin(name="B", lat=52.2, lon=5.1, surveyed=False),
    )


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (pd.DataFrame({"name": ["A"], "easting": [400_000.0], "northing": [5e6]}), "coordinate system"),
        (geopandas.GeoDataFrame({"name": ["A"]}, geometry=[shapely.Point(5, 52)]), "coordinate system"),
        (pd.DataFrame({"speed": [1.0, 2.0]}), "latitude and longitude"),
        (pd.DataFrame(), "latitude and longitude"),
        ([1, 2], "must be a DataFrame"),
    ],
)
@pytest.mark.parametrize("read_frame", [tf.read_survey_frame, tf.read_pins_frame])
def test_invalid_frame_raises_error_with_cause(read_frame, frame, message):
    with pytest.raises(tf.TrackFitError, match=message):
        read_frame(frame)


def test_map_tables_match_map(track_map, survey):
    section = track_map.sections[0]
    sections, vertices, elements, residuals = (
        frame[frame["section"] == section.name]
        for frame in map(track_map.to_frame, ("sections", "vertices", "elements", "residuals"))
    )
    grid = sections.estimate_utm_crs()
    assert sections.to_crs(grid).length.item() == pytest.approx(section.vertices.length_m, rel=1e-3)
    assert sections["max_sigma_m"].item() == section.vertices.sigma_m.max()
    np.testing.assert_array_equal(vertices["sigma_m"], section.vertices.sigma_m)
    np.testing.assert_allclose(elements.to_crs(grid).length, elements["length_m"], rtol=1e-3, atol=0.05)
    assert elements["radius_m"].notna().tolist() == (elements["kind"] == "arc").tolist()
    row = residuals[residuals["status"] == "used"].iloc[20]
    (survey_pass,) = (survey_pass for survey_pass in survey.passes if survey_pass.name == row["pass"])
    assert row["lat"] == pytest.approx(survey_pass.lat[row["fix_index"]], abs=1e-6)
    assert [pin.name for pin in tf.read_pins_frame(track_map.to_frame("pins"))] == [pin.name for pin in track_map.pins]


def test_locations_frame_has_map_sigma(track_map):
    section = track_map.sections[-1]
    locations = track_map.locate(lat=[section.vertices.lat[1], 0], lon=[section.vertices.lon[1], 0])
    frame = tf.locations_to_frame(locations, track_map)
    assert frame["section"][0] == section.name
    assert frame["sigma_m"][0] == pytest.approx(section.vertices.sigma_m[1])
    assert frame.loc[1, ["section", "chainage_m", "sigma_m"]].isna().all()
    with pytest.raises(tf.TrackFitError, match="must come from track_map"):
        tf.locations_to_frame(locations, build_track_map(STATION))


def test_to_frame_rejects_unknown_table_and_missing_fit():
    with pytest.raises(tf.TrackFitError, match="Unknown table 'arcs'"):
        build_track_map(STATION).to_frame("arcs")
    with pytest.raises(tf.TrackFitError, match="requires fit results"):
        build_track_map(STATION).to_frame("elements")


def test_geo_interface_is_valid_json_and_follows_geodesic():
    collection = json.loads(json.dumps(build_track_map({"A-B": [-5000, 5000]}).__geo_interface__, allow_nan=False))
    midpoint = to_lat_lon(0)
    distance_deg = shapely.geometry.shape(collection["features"][0]["geometry"]).distance(
        shapely.Point(midpoint["lon"][0], midpoint["lat"][0])
    )
    assert distance_deg < 1e-7


def test_repr_is_short(track_map, survey):
    assert repr(build_track_map(STATION)) == "<TrackMap: 4 sections, 4.000 km, 4 pins>"
    section = track_map.sections[0]
    assert all(len(repr(value)) < 100 for value in (track_map, section, section.vertices, survey, survey.passes[0]))


def test_html_and_plot_keep_names_as_text(track_map):
    name = r"<b>$\undefined$"
    renamed_map = replace(
        track_map, sections=(replace(track_map.sections[0], name=name),), pins=(replace(track_map.pins[0], name=name),)
    )
    assert html.fromstring(renamed_map._repr_html_()).findtext(".//td") == name
    ax = renamed_map.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == [name]
    assert ax.collections[0].get_array().max() <= track_map.sections[0].vertices.sigma_m.max()


def test_network_round_trips_through_frame():
    frame = build_track_map(STATION).to_frame().rename(columns={"section": "id"}).to_crs(32631)
    track_map = tf.read_network_frame(frame)
    assert [section.name for section in track_map.sections] == list(STATION)
    assert track_map.locate(**to_lat_lon(1500 + 4j)).section[0] == "S1-S2 loop"
