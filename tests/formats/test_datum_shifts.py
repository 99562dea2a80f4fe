"""Tests of the selection of datum transformations."""

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.grid_files import write_ntv2
from trackfit_gui import TrackFitError, list_transformations
from trackfit_gui.formats.crs import restore_transformation, select_export_transformation
from trackfit_gui.formats.pins import parse_pins

BADAJOZ_PINS = "name,easting,northing,sigma_m\nA,675100,4306900,0.02\n"


def select_transformation(crs, lat, lon, transformation=None):
    return select_export_transformation(crs, lat=np.array([lat]), lon=np.array([lon]), transformation=transformation)


@pytest.mark.parametrize(
    ("crs", "lat", "lon", "expected_code"),
    [
        pytest.param("EPSG:23029", 38.891, -6.982, "EPSG:1633", id="Badajoz"),
        pytest.param("EPSG:23029", 38.896, -7.143, "EPSG:1989", id="Elvas"),
        pytest.param("EPSG:23029", 42.054, -8.643, "EPSG:1635", id="Tui"),
        pytest.param("EPSG:23029", 42.024, -8.639, "EPSG:1989", id="Valenca"),
        pytest.param("EPSG:23030", 42.6, -5.57, "EPSG:1635", id="Leon"),
        pytest.param("EPSG:23030", 43.353, -1.782, "EPSG:1275", id="Hendaye"),
        pytest.param("EPSG:5514", 49.2, 16.6, "EPSG:5239", id="Brno"),
        pytest.param("EPSG:5514", 49.22, 18.74, "EPSG:4836", id="Zilina"),
    ],
)
def test_default_transformation_is_for_country_of_position(crs, lat, lon, expected_code):
    assert select_transformation(crs, lat, lon).system.transformation == expected_code


def test_national_grid_is_usable_across_border():
    assert "outside its area of use" in select_transformation("EPSG:2056", 46.11, 8.29).description


def test_candidates_state_area_and_missing_grid():
    shifts = {shift.code: shift for shift in list_transformations("EPSG:23029", lat=38.891, lon=-6.982)}
    assert shifts["EPSG:1989"].area.startswith("Portugal") and shifts["EPSG:1989"].restriction == "for another area"
    assert shifts["EPSG:1633"].area.startswith("Spain") and not shifts["EPSG:1633"].restriction
    assert shifts["EPSG:15933"].restriction == "requires es_ign_SPED2ETV2.tif"


@pytest.mark.parametrize(
    ("crs", "lat", "lon", "frame", "accuracy_m"),
    [
        ("EPSG:32632", 47, 9, "WGS 84", 0),
        ("+proj=tmerc +lon_0=9 +datum=WGS84", 47, 9, "WGS 84", 0),
        ("EPSG:25832", 47, 9, "ETRS89", 1),
        ("EPSG:2056", 47, 8, "ETRS89", 1),
        ("EPSG:27572", 47, 2, "ETRS89", 2),
        ("EPSG:6584", 32.75, -97.3, "NAD83(2011)", 2),
        ("EPSG:4547", 30.6, 114.25, "China Geodetic Coordinate System 2000", 2),
        ("+proj=utm +zone=30 +ellps=intl +towgs84=-87,-98,-121", 40, -3, "WGS 84", 5),
    ],
)
def test_system_states_frame_and_accuracy_and_is_restorable(crs, lat, lon, frame, accuracy_m):
    transformation = select_transformation(crs, lat, lon)
    assert (transformation.system.frame, transformation.system.accuracy_m) == (frame, accuracy_m)
    restored_transformation = restore_transformation(transformation.system, lat=np.array([lat]), lon=np.array([lon]))
    assert restored_transformation.shift == transformation.shift


@pytest.mark.parametrize("crs", ["EPSG:2435", "+proj=utm +zone=50 +ellps=GRS80"])
def test_datum_that_is_not_known_to_be_geocentric_is_rejected(crs):
    with pytest.raises(TrackFitError, match="ballpark"):
        select_transformation(crs, 30.6, 114.25)


@pytest.mark.parametrize("requested", ["EPSG:1989", "1989", "ed50 to wgs 84 (34)"])
def test_requested_transformation_replaces_default(requested):
    (default_pin,) = parse_pins(BADAJOZ_PINS, crs="EPSG:23029")
    (pin,) = parse_pins(BADAJOZ_PINS, crs="EPSG:23029", transformation=requested)
    distance_m = pyproj.Geod(ellps="WGS84").inv(pin.lon, pin.lat, default_pin.lon, default_pin.lat)[2]
    assert distance_m == pytest.approx(8.6, abs=0.1)
    assert pin.sigma_m == default_pin.sigma_m == 0.02


@pytest.mark.parametrize(
    ("requested", "message"),
    [("EPSG:1314", "Candidates.*EPSG:1633"), ("EPSG:15933", "requires the grid file"), ("absent.gsb", "not exist")],
)
def test_unusable_requested_transformation_is_rejected(requested, message):
    with pytest.raises(TrackFitError, match=message):
        parse_pins(BADAJOZ_PINS, crs="EPSG:23029", transformation=requested)


@pytest.mark.parametrize(
    ("name", "frame"), [("SPED2ETV2.gsb", "ETRS89"), ("Añó 1.gsb", "the target frame of Añó 1.gsb")]
)
def test_grid_file_is_applied(tmp_path, name, frame):
    path = write_ntv2(tmp_path / name, lat=39, lon=-7, north_arcsec=-4.5, east_arcsec=-5.0)
    (pin,) = parse_pins(BADAJOZ_PINS, crs="EPSG:23029", transformation=str(path))
    lon, lat = pyproj.Proj("EPSG:23029")(675100, 4306900, inverse=True)
    assert (pin.lat, pin.lon) == pytest.approx((lat - 4.5 / 3600, lon - 5 / 3600), abs=1e-9)
    assert pin.coordinate_system.frame == frame


@pytest.mark.parametrize(("lat", "shift_arcsec", "message"), [(45, -4.5, "covers"), (39, 4.5, "differs from")])
def test_grid_file_for_another_area_or_direction_is_rejected(tmp_path, lat, shift_arcsec, message):
    path = write_ntv2(tmp_path / "grid.gsb", lat=lat, lon=-7, north_arcsec=shift_arcsec, east_arcsec=shift_arcsec)
    with pytest.raises(TrackFitError, match=message):
        parse_pins(BADAJOZ_PINS, crs="EPSG:23029", transformation=str(path))


def test_damaged_grid_file_is_rejected(tmp_path):
    (tmp_path / "grid.gsb").write_text("text")
    with pytest.raises(TrackFitError, match="not an NTv2"):
        parse_pins(BADAJOZ_PINS, crs="EPSG:23029", transformation=str(tmp_path / "grid.gsb"))


@pytest.fixture(scope="module")
def helmert_transformation():
    return select_transformation("EPSG:23029", 38.891, -6.982)


@given(x=st.floats(655_000, 695_000), y=st.floats(4_287_000, 4_327_000))
def test_round_trip_reproduces_grid_coordinates(helmert_transformation, x, y):
    lat, lon = helmert_transformation.to_wgs84(x=np.array([x]), y=np.array([y]))
    assert np.ravel(helmert_transformation.from_wgs84(lat=lat, lon=lon)) == pytest.approx([x, y], abs=1e-4)
