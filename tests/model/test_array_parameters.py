from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import trackfit_gui as tf
from tests.networks import STATION, build_track_map, sample_loop, to_lat_lon

TIMES = pd.Series(pd.to_datetime(["2026-05-04 08:00:00.0", "2026-05-04 08:00:01.5", None]))
EXPECTED_S = [1777881600.0, 1777881601.5, np.nan]


def create_pass(**fields):
    return tf.Pass(**{"name": "run", "lat": [52.0, 52.1, 52.2], "lon": [5.0, 5.0, 5.0]} | fields)


@pytest.mark.parametrize(
    "times",
    [
        TIMES,
        TIMES.dt.as_unit("ms"),
        TIMES.dt.as_unit("ns").to_numpy(),
        TIMES.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        pd.DatetimeIndex(TIMES, tz="UTC").tz_convert("America/Denver"),
        TIMES.tolist(),
        [datetime(2026, 5, 4, 8), datetime(2026, 5, 4, 8, 0, 1, 500_000), None],
        TIMES - pd.Timestamp(0),
        [timedelta(seconds=EXPECTED_S[0]), timedelta(seconds=EXPECTED_S[1]), None],
        pd.Series(EXPECTED_S, dtype="Float64"),
        [*EXPECTED_S[:2], pd.NA],
        np.ma.masked_equal([*EXPECTED_S[:2], -999], -999),
    ],
)
def test_pass_converts_times_to_unix_seconds(times):
    np.testing.assert_array_equal(create_pass(time_s=times).time_s, EXPECTED_S)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("time_s", [1777881600000, 1777881601000, 1777881602000]),
        ("time_s", ["08:00", "08:01", "08:02"]),
        ("lat", TIMES),
        ("height_m", [1j, 2j, 3j]),
        ("accuracy_m", [True, False, True]),
        ("quality", [1, 260, 1]),
        ("quality", [1, 1.5, 1]),
        ("excluded", ["False", "False", "True"]),
        ("excluded", [0, 1, 2]),
    ],
)
def test_pass_rejects_values_that_a_cast_would_change(name, values):
    with pytest.raises(tf.TrackFitError, match=f"^{name} must"):
        create_pass(**{name: values})


def test_missing_values_are_unknown():
    survey_pass = create_pass(
        height_m=np.ma.masked_equal([1, -999, 3], -999), quality=[4, np.nan, None], excluded=[True, np.nan, False]
    )
    np.testing.assert_array_equal(survey_pass.height_m, [1, np.nan, 3])
    assert survey_pass.quality.tolist() == [4, 0, 0]
    assert survey_pass.excluded.tolist() == [True, False, False]
    pin = tf.Pin(name="A", lat=52, lon=5, height_m=np.nan, offset_m=np.nan, km=np.nan)
    assert (pin.height_m, pin.offset_m, pin.km) == (None, None, None)


def test_locate_gives_same_result_for_datetimes_and_seconds():
    track_map, time_s = build_track_map(STATION), np.arange(150.0)
    points = to_lat_lon(sample_loop(20 * time_s) + 1j * np.random.default_rng(0).normal(0, 2, 150))
    expected = track_map.locate(**points, follow=True, time_s=time_s)
    actual = track_map.locate(**points, follow=True, time_s=pd.Series(pd.to_datetime(time_s, unit="s", utc=True)))
    np.testing.assert_array_equal(actual.section_index, expected.section_index)
    np.testing.assert_array_equal(actual.chainage_m, expected.chainage_m)


def test_locate_applies_masks_and_place_rejects_durations():
    track_map, points = build_track_map(STATION), to_lat_lon([100, 200])
    assert track_map.locate(lat=np.ma.array(points["lat"], mask=[0, 1]), lon=points["lon"]).off_map.tolist() == [
        False,
        True,
    ]
    with pytest.raises(tf.TrackFitError, match=r"^chainage_m must"):
        track_map.place("A-S1", np.timedelta64(5, "s"))
