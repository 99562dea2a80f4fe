import numpy as np
import pytest

from trackfit_gui.geometry.rounding import compute_rounding_sigma, detect_rounding_step

LAT, LON = np.array([[-33.9], [151.2]]) + np.random.default_rng(0).uniform(0, 0.05, (2, 500))


@pytest.mark.parametrize("decimals", range(4, 9))
def test_decimals_of_degrees_are_detected(decimals):
    assert detect_rounding_step(lat=LAT.round(decimals), lon=LON.round(decimals)) == pytest.approx(10.0**-decimals)


@pytest.mark.parametrize("decimals", range(2, 6))
def test_decimals_of_minutes_are_detected_after_conversion_to_degrees(decimals):
    lat, lon = ((60 * np.array([LAT, LON])).round(decimals) / 60).round(9)
    assert detect_rounding_step(lat=lat, lon=lon) == pytest.approx(10.0**-decimals / 60)


@pytest.mark.parametrize(
    ("lat", "lon"),
    [
        (LAT, LON),
        (LAT.round(4), LON),
        (LAT[:0], LON[:0]),
        (LAT[:3].round(4), LON[:3].round(4)),
        (np.linspace(50, 50.01, 101), np.full(101, 8.0)),
    ],
    ids=["unrounded", "one axis", "empty", "three fixes", "constructed"],
)
def test_rounding_is_not_detected_in_unrounded_or_insufficient_data(lat, lon):
    assert detect_rounding_step(lat=lat, lon=lon) == 0


def test_rounding_sigma_matches_the_error():
    assert compute_rounding_sigma(1e-5) == pytest.approx(np.std(LAT.round(5) - LAT) * 111_000, rel=0.1)
