from itertools import pairwise

import numpy as np
import pytest

from tests.formats.logs.samples import LAT, assert_sample_pass, make_csv, make_kml, read_log
from trackfit_gui.formats.pins import parse_pins
from trackfit_gui.model import TrackFitError

ABSOLUTE_XML = "<altitudeMode>absolute</altitudeMode>"
LINE_STRING_XML = f"<LineString>{ABSOLUTE_XML}<coordinates>{make_csv('{lon},{lat},{h}', '')}</coordinates></LineString>"


def test_truncated_line_string_keeps_complete_positions(tmp_path):
    text = make_kml("<LineString><coordinates>" + make_csv("{lon},{lat},{h}", ""))
    survey = read_log(tmp_path, text[: text.rindex("52.21") + 5])
    assert survey.passes[0].lat.tolist() == LAT[:3]
    assert "truncated" in survey.warnings[0]


def test_spaces_in_tuples_are_accepted_and_relative_altitudes_are_ignored(tmp_path):
    template = "<LineString>{}<coordinates>" + make_csv(" {lon} , {lat}, {h}", "") + "</coordinates></LineString>"
    assert_sample_pass(read_log(tmp_path, make_kml(template.format(ABSOLUTE_XML))), has_times=False)
    relative_line = template.format("<altitudeMode>relativeToGround</altitudeMode>")
    assert_sample_pass(read_log(tmp_path, make_kml(relative_line)), has_times=False, has_heights=False)


@pytest.mark.parametrize(
    "preceding_xml",
    [
        "<LookAt><altitudeMode>relativeToGround</altitudeMode></LookAt>",
        "<gx:LatLonQuad><coordinates>1,1 2,1 2,2 1,2</coordinates></gx:LatLonQuad>",
    ],
)
def test_views_and_overlays_do_not_affect_next_line_string(tmp_path, preceding_xml):
    assert_sample_pass(read_log(tmp_path, make_kml(preceding_xml + LINE_STRING_XML)), has_times=False)


def test_consecutive_two_point_lines_are_merged_into_one_pass(tmp_path):
    lat = np.arange(5200, 5231) / 100
    segments = (
        f"<LineString><coordinates>1,{start_lat},5 1,{end_lat},5</coordinates></LineString>"
        for start_lat, end_lat in pairwise(lat)
    )
    (survey_pass,) = read_log(tmp_path, make_kml("</Placemark><Placemark>".join(segments))).passes
    assert survey_pass.lat.tolist() == lat.tolist()


def test_tuples_without_whitespace_separators_are_rejected(tmp_path):
    with pytest.raises(TrackFitError, match="whitespace between tuples"):
        read_log(tmp_path, make_kml(LINE_STRING_XML.replace("\n", ",")))


@pytest.mark.parametrize("mode", ["", "clampToGround", "clampToSeaFloor", "relativeToSeaFloor"])
def test_only_absolute_altitudes_are_heights(tmp_path, mode):
    mode_xml = mode and f"<gx:altitudeMode>{mode}</gx:altitudeMode>"
    assert_sample_pass(read_log(tmp_path, make_kml().replace(ABSOLUTE_XML, mode_xml)), has_heights=False)
    point_xml = make_kml(f"<Point>{mode_xml}<coordinates>1.5,52.1,81</coordinates></Point>")
    assert parse_pins(point_xml)[0].height_m is None


def test_tracks_inherit_the_altitude_mode_of_their_multi_track(tmp_path):
    tracks = [f"<gx:Track>{make_csv(f'<gx:coord>{lon} {{lat}} {{h}}</gx:coord>', '')}</gx:Track>" for lon in (1, 2, 3)]
    text = make_kml(f"<gx:MultiTrack>{ABSOLUTE_XML}{tracks[0]}{tracks[1]}</gx:MultiTrack>{tracks[2]}")
    heights_m = [survey_pass.height_m[0] for survey_pass in read_log(tmp_path, text).passes]
    np.testing.assert_array_equal(heights_m, [81.25, 81.25, np.nan])


def test_time_span_causes_no_truncation_warning(tmp_path):
    time_span = "<TimeSpan><begin>2025-03-17</begin><end>2025-03-18</end></TimeSpan>"
    assert read_log(tmp_path, make_kml(time_span + LINE_STRING_XML)).warnings == ()
    assert parse_pins(make_kml(f"{time_span}<Point><coordinates>1.5,52.1</coordinates></Point>"))[0].name == "Up"
