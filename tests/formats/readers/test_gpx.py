import pytest

from tests.formats.logs.samples import LAT, make_gpx, make_gpx_points, read_log
from trackfit_gui.model import FixQuality, HeightDatum


def test_track_segments_become_passes_and_take_precedence_over_routes(tmp_path):
    points = make_gpx_points()
    segments = f"<trkseg>{points}</trkseg><trkseg/><trkseg>{points.replace('T10', 'T11')}</trkseg>"
    route = f"<rte>{make_gpx_points('rtept').replace('52.', '53.')}</rte>"
    survey = read_log(tmp_path, make_gpx(f"{make_gpx_points('wpt')}{route}<trk><name>A & B</name>{segments}</trk>"))
    actual = [(survey_pass.name, survey_pass.lat[0]) for survey_pass in survey.passes]
    assert actual == [("log 1", LAT[0]), ("log 2", LAT[0])]
    assert read_log(tmp_path, make_gpx(route)).passes[0].lat[0] == pytest.approx(LAT[0] + 1)


def test_document_appended_after_truncation_is_read(tmp_path):
    first_document, second_document = make_gpx(), make_gpx().replace("T10", "T11")
    assert list(map(len, read_log(tmp_path, first_document + second_document).passes)) == [4, 4]
    for last_text in ('lon="-1.5207', "<ele>82"):
        truncated_document = first_document[: first_document.index(last_text) + len(last_text)]
        survey = read_log(tmp_path, truncated_document + second_document)
        assert list(map(len, survey.passes)) == [3, 4]
        assert survey.warnings


def test_quality_accuracy_and_height_datum_are_read(tmp_path):
    extra_xml = "<geoidheight>48</geoidheight><fix>dgps</fix><extensions><app:hAcc>1.5</app:hAcc></extensions>"
    text = make_gpx(f"<trk><trkseg>{make_gpx_points(extra_xml=extra_xml)}</trkseg></trk>")
    (survey_pass,) = read_log(tmp_path, text).passes
    assert survey_pass.quality[0] == FixQuality.DIFFERENTIAL
    assert survey_pass.accuracy_m[0] == 1.5
    assert (survey_pass.height_datum, survey_pass.geoid_separation_m[0]) == (HeightDatum.SEA_LEVEL, 48)


@pytest.mark.parametrize(("creator", "geoid_height"), [("GPSLogger 131 - http://gpslogger.mendhak.com/", 48), ("A", 0)])
def test_ambiguous_geoid_height_gives_unknown_datum(tmp_path, creator, geoid_height):
    points = make_gpx_points(extra_xml=f"<geoidheight>{geoid_height}</geoidheight>")
    text = make_gpx(f"<trk><trkseg>{points}</trkseg></trk>").replace("<gpx ", f'<gpx creator="{creator}" ')
    assert read_log(tmp_path, text).passes[0].height_datum == HeightDatum.UNKNOWN


def test_network_position_is_skipped(tmp_path):
    text = make_gpx().replace("</trkpt>", "<src>network</src></trkpt>", 1)
    assert read_log(tmp_path, text).passes[0].lat.tolist() == LAT[1:]
