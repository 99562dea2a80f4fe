"""Tables as receivers, applications and post-processing programs export them."""

import re

import numpy as np
import pytest

from tests.formats.logs.samples import LAT, LON, assert_sample_pass, make_csv, read_log
from trackfit_gui.formats.ambiguity import Ambiguous
from trackfit_gui.model import FixQuality, HeightDatum, TrackFitError

WAYPOINT_TITLE = "Program:     Inertial Explorer Version 9.00\n   Lat, Lon, El Hgt 52 10 00.0, -1 30 00.0, 80.0 m\n\n"
GNSS_LOGGER_HEADER = (
    "# Raw,utcTimeMillis,TimeNanos\n# \n"
    "# Fix,Provider,LatitudeDegrees,LongitudeDegrees,AltitudeMeters,AccuracyMeters,UnixTimeMillis\n# \n"
    "# Status,UnixTimeMillis,Svid\n# "
)


@pytest.mark.parametrize(
    "text",
    [
        make_csv("2025-03-17, 10:20:3{i}, {lat}, {lon}, {h}", "Log Date, Log Time, Latitude, Longitude, Ell Height"),
        make_csv("2025-03-17 10:20:3{i} ; {lat} ; {lon} ; {h}", "Fix Time ; Own Latitude ; Own Longitude ; Ell Height"),
        make_csv("17 Mar 2025 10:20:3{i},{lat},{lon},{h}", "GPS UTC Time, Point Lat, Point Lon, Height"),
        make_csv(header="time,latitude,longitude,altitude\nUTC,degrees_north,degrees_east,m"),
        make_csv("{t},{lat},{lon},{h},4", "time,lat,lon,z,quality\nUTC,degree_N,degree_E,m,1"),
        make_csv(header="time,latitude,longitude,altitude\nUTC,degrees_north,degrees_west,m").replace(",-", ","),
        make_csv(header="time,Latitude (degrees),Longitude (degrees),height"),
        make_csv(header="Zeitpunkt,Geogr. Breite,Geogr. Länge,Höhe ü. NHN"),
        make_csv(header="Horodatage,Latitude,Longitude,Hauteur ellipsoïdale"),
        make_csv(header="定位时间,纬度(度),经度(度),大地高(m)"),
        make_csv(header="タイムスタンプ,北緯,東経,楕円体高"),
        make_csv(
            "1,T,250317,10203{i},{lat}N,{lon}W,{h}", "INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,HEIGHT"
        ).replace(",-", ","),
        make_csv(
            "2025/03/17 10:20:3{i} {lat} {lon} {h}", "UTC Time   Latitude (deg)   Longitude (deg)   Ell Height (m)"
        ),
        make_csv("2025/03/17 10:20:3{i} {lat} {lon} {h} 1", "Date  UTCTime  Latitude  Longitude  H-Ell Q\n---- ----"),
    ],
    ids=lambda text: text[:30].encode("ascii", "ignore").decode(),
)
def test_export_yields_the_sample_pass(tmp_path, text):
    survey = read_log(tmp_path, text)
    assert_sample_pass(survey)
    assert survey.warnings == ()


def test_inertial_explorer_angles_units_and_quality_are_read(tmp_path):
    text = WAYPOINT_TITLE + (
        "   Week    GPSTime Q         Latitude        Longitude     H-MSL Undulation\n"
        "(weeks)      (sec)         (+/-D M S)       (+/-D M S)      (ft)        (m)\n"
        "   2358  123648.00 1   52 12 36.00000   -0 31 30.00000   100.000     47.500\n"
        "   2358  123649.00 6   52 12 39.60000   -0 31 30.00000   100.000     47.500\n"
    )
    (survey_pass,) = read_log(tmp_path, text).passes
    np.testing.assert_allclose([survey_pass.lat, survey_pass.lon], [[52.21, 52.211], [-0.525] * 2], rtol=0, atol=1e-9)
    assert (survey_pass.height_m[0], survey_pass.geoid_separation_m[0]) == (30.48, 47.5)
    assert survey_pass.quality.tolist() == [FixQuality.RTK_FIXED, FixQuality.DIFFERENTIAL]
    assert survey_pass.time_s[0] == 1742206830


def test_pospac_units_are_read_from_their_sentence(tmp_path):
    header = (
        " TIME, DISTANCE, EASTING, NORTHING, LATITUDE, LONGITUDE, ELLIPSOID HEIGHT, NORTH SD\n\n"
        "  (time in Sec, distance in Feet, position in Feet, lat, long in Degrees, position SD in Meters)\n "
    )
    text = make_csv(" 20521{i}.5   0.0  321437.4  6401645.7  {lat}  {lon}  100.0  0.02", header)
    (survey_pass,) = read_log(tmp_path, text).passes
    assert (survey_pass.lat.tolist(), np.diff(survey_pass.time_s).tolist()) == (LAT, [1, 1, 1])
    assert (survey_pass.height_m[0], survey_pass.accuracy_m[0]) == (30.48, 0.02)


@pytest.mark.parametrize(("provider", "other_provider"), [("GPS", "FLP"), ("GPS", "NLP"), ("FLP", "network")])
def test_gnss_logger_yields_only_fixes_of_the_best_provider(tmp_path, provider, other_provider):
    rows = f"Raw,1,2\nFix,{provider},{{lat}},{{lon}},{{h}},3.8,174220683{{i}}000\n"
    survey = read_log(
        tmp_path, make_csv(f"{rows}Fix,{other_provider},52.3,-1.6,9,800,174220683{{i}}400", GNSS_LOGGER_HEADER)
    )
    assert_sample_pass(survey)
    assert survey.passes[0].height_datum == HeightDatum.ELLIPSOID


@pytest.mark.parametrize(
    ("header", "valid_cells", "invalid_cells"),
    [
        ("VALID", "SPS", "No fix"),
        ("gps_valid", "true", "false"),
        ("Quality", "1", "7"),
        ("Quality", "1", "8"),
        ("fix_type", "3", "0"),
        ("Fix", "3D", "No GPS fix"),
        ("position_type,solution_status", "SINGLE,SOL_COMPUTED", "SINGLE,INSUFFICIENT_OBS"),
        ("Quality,Status", "1,0", "1,V"),
    ],
)
def test_rows_marked_invalid_are_skipped(tmp_path, header, valid_cells, invalid_cells):
    text = make_csv("{t},{lat},{lon},{h}," + valid_cells, f"time,lat,lon,height,{header}")
    assert_sample_pass(read_log(tmp_path, f"{text}2025-03-17T10:20:40Z,46.9,7.4,540,{invalid_cells}\n"))


def test_only_a_column_of_placeholders_is_ignored(tmp_path):
    assert read_log(tmp_path, make_csv("{lat},{lon},0", "lat,lon,quality")).fixes == 4
    with pytest.raises(TrackFitError, match="All 4 fixes are invalid"):
        read_log(tmp_path, make_csv("{lat},{lon},No fix", "lat,lon,quality"))


def test_repeated_fix_is_dropped(tmp_path):
    survey = read_log(tmp_path, make_csv("{t},{lat},{lon},{h}\n{t},{lat},{lon},{h}"))
    assert_sample_pass(survey)
    assert "repeat" in survey.warnings[0]


def test_geoid_separation_is_computed_from_both_heights(tmp_path):
    assert read_log(tmp_path, "lat,lon,HAE,MSL\n52.1,1.1,130,82\n").passes[0].geoid_separation_m[0] == 48


@pytest.mark.parametrize(
    ("header", "scale", "columns"),
    [
        ("lat,lon", 1e7, None),
        ("Lat (deg*10^7),Lon (deg*10^7)", 1e7, None),
        ("lat [1e-7 deg],lon [1e-7 deg]", 1e7, None),
        ("latE6,lonE6", 1e6, None),
        ("position_lat,position_long", 2**31 / 180, None),
        ("lat,lon", 2**31 / 180, "lat_semicircles,lon_semicircles"),
    ],
)
def test_integer_angles_are_scaled(tmp_path, header, scale, columns):
    text = f"{header}\n{round(LAT[0] * scale)},{round(LON[0] * scale)}\n"
    (survey_pass,) = read_log(tmp_path, text, columns=columns).passes
    assert (*survey_pass.lat, *survey_pass.lon) == pytest.approx((LAT[0], LON[0]), abs=1e-6)


def test_integer_height_with_integer_angles_has_no_assumed_unit(tmp_path):
    survey = read_log(tmp_path, "lat,lon,alt\n522101234,-15201234,8125\n")
    assert np.isnan(survey.passes[0].height_m[0])
    assert "1e-7 degrees" in survey.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        make_csv("{lat},{lon}", ""),
        make_csv("{i},0.1234,{lat},{lon}", ""),
        make_csv("578000{i}.1234,60000{i}.1234", ""),
        make_csv("578000{i},60000{i}", "lat,lon"),
        make_csv("52210123,-152012{i}", "lat,lon"),
        make_csv("{i} {lat} {lon} {h}", "Point name lat lon height"),
        make_csv("50.1,3.1,{lat},{lon}", "Goal lat,Goal lon,Own lat,Own lon"),
        make_csv("01/02/2025 10:20:3{i},{lat},{lon},{h}"),
    ],
    ids=range(8),
)
def test_error_message_suggests_no_guessed_roles(tmp_path, text):
    with pytest.raises(Ambiguous) as exception_info:
        read_log(tmp_path, text)
    (columns,) = re.findall(r"--columns=(\S+)", str(exception_info.value))
    with pytest.raises(TrackFitError, match=r"Unknown column role '\?'"):
        read_log(tmp_path, text, columns=columns)
