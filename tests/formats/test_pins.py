import csv
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.logs import samples
from tests.formats.logs.samples import write_file
from trackfit_gui.formats.ambiguity import Ambiguous
from trackfit_gui.formats.pins import is_pins_file, parse_pins, read_pins, write_pins
from trackfit_gui.model import HeightDatum, Pin, TrackFitError


def test_parse_pins_reads_every_column():
    text = "Name;Type;Lat;Long;Sigma (mm);Height MSL;Offset;km;Surveyed\nS 1;Signal;52,5;1°30'W;20;81,5;3,1 m;12+345;No"
    other_fields = {"height_datum": HeightDatum.SEA_LEVEL, "offset_m": 3.1, "km": 12.345, "surveyed": False}
    assert parse_pins(text) == (
        Pin(name="S 1", kind="signal", lat=52.5, lon=-1.5, sigma_m=0.02, height_m=81.5, **other_fields),
    )


def test_read_pins_preserves_names(tmp_path):
    text = "Pins of line 4\n\nname,lat,lon\n007,52.1,1.1\n\nLiège,52.2,1.2\n# a remark\n#3,52.3,1.3\nTotal,52.4,1.4\n"
    pins = read_pins(write_file(tmp_path, text.encode("cp1252")))
    assert [pin.name for pin in pins] == ["007", "Liège", "#3", "Total"]


def test_datum_shift_is_recorded_and_not_added_to_sigma():
    text = "name,easting,northing,sigma_m\nA,530000,180000,0\n"
    with pytest.raises(Ambiguous, match=r"coordinate system.*--pins-crs"):
        parse_pins(text)
    (pin,) = parse_pins(text, crs="EPSG:27700")
    assert (pin.lat, pin.lon) == pytest.approx((51.50399, -0.12835), abs=5e-5)
    assert pin.sigma_m == 0 and pin.coordinate_system.accuracy_m >= 1
    assert f"accurate to {pin.coordinate_system.accuracy_m:g} m" in pin.transformation


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,52.1,1.1\nB,,1.2", r"Row 3 \(B\): lat is missing"),
        ("A,52.1,1.1\nB,52.2x,1.2", "52.2x"),
        ("A,52.1,1.1\nA,52.2,1.2", "duplicate pin name A"),
        ("A,52,1,1,1,5", "decimal commas"),
        ("A,0,0", "missing position"),
        (",52.1,1.1", "name must not be blank"),
        ("A,52.1,1.1,-3", "non-negative"),
        ('A,52.1,1.1,"1,200"', "thousands"),
        ("", "no pins"),
    ],
)
def test_parse_pins_rejects_invalid_rows(rows, message):
    with pytest.raises(TrackFitError, match=message):
        parse_pins(f"name,lat,lon,offset_m\n{rows}")


def test_parse_pins_rejects_space_in_name_in_space_delimited_table():
    with pytest.raises(TrackFitError, match="Row 3"):
        parse_pins("name lat lon\nA 52.1 1.1\nW 1.5 52.2 1.2")


def test_headerless_rows_require_columns_or_hemisphere_letters():
    with pytest.raises(Ambiguous, match=r"latitude.*longitude"):
        parse_pins("A\t52.12345\t1.12345")
    assert parse_pins("A\t52.12345\t1.12345", columns="name,lat,lon") == parse_pins("A 1.12345E 52.12345N")


def test_read_pins_accepts_waypoints_and_gis_points(tmp_path):
    waypoint = '<wpt lat="52.1" lon="1.1"><name>W 1</name><type>Switch</type></wpt>'
    paths = [
        write_file(tmp_path, samples.make_gpx(waypoint), "a.gpx"),
        write_file(
            tmp_path,
            samples.make_xlsx({"Sheet": [["name", "lat", "lon", "kind"], ["W 1", 52.1, 1.1, "switch"]]}),
            "a.xlsx",
        ),
        *(
            samples.write_gis_file(tmp_path / name, [1.1], [52.1], name=["W 1"], kind=["switch"])
            for name in ("a.shp", "a.gpkg")
        ),
    ]
    for path in paths:
        assert [(pin.name, pin.lat, pin.lon, pin.kind) for pin in read_pins(path)] == [("W 1", 52.1, 1.1, "switch")]
        assert is_pins_file(path)
    assert not any(is_pins_file(write_file(tmp_path, content)) for content in samples.LOG_BY_FORMAT.values())


def test_parse_pins_treats_placemark_cdata_as_text():
    placemark_content = (
        "<description><![CDATA[speed < 50<br>]]></description><Point><coordinates>1.1,52.1</coordinates></Point>"
    )
    assert parse_pins(samples.make_kml(placemark_content).replace("Up", "<![CDATA[Up & down]]>"))[0].name == "Up & down"


def test_parse_pins_rejects_feature_without_geometry():
    with pytest.raises(TrackFitError, match="W 2"):
        parse_pins(
            samples.make_geojson(features=[{"type": "Feature", "properties": {"name": "W 2"}, "geometry": None}])
        )


NUMBERS = st.floats(0, 9000)
PINS = st.builds(
    Pin,
    name=st.text("aé=@+-'\",;#%01 \n\t", min_size=1).filter(str.strip),
    lat=st.floats(1, 90) | st.floats(-90, -1e-9),
    lon=st.floats(-180, 180),
    kind=st.sampled_from(["", "signal", "level crossing"]),
    sigma_m=NUMBERS,
    height_m=NUMBERS,
    height_datum=st.sampled_from(HeightDatum),
    offset_m=st.none() | NUMBERS,
    km=st.none() | NUMBERS,
    surveyed=st.booleans(),
    transformation=st.sampled_from(["", "A to B, accurate to 2 m; a grid would give 1 m"]),
)


@given(st.lists(PINS, min_size=1, max_size=4, unique_by=lambda pin: pin.name))
def test_write_pins_round_trips(tmp_path_factory, pins):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    write_pins(pins, path)
    assert [replace(pin, source="") for pin in read_pins(path)] == pins
    assert not any(row[0].startswith(tuple("=+-@")) for row in csv.reader(path.read_text("utf-8").splitlines()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Weiche Süd", "São João €", "'s-Hertogenbosch", "1%25 grade"])
def test_read_pins_decodes_name_at_end_of_large_file(tmp_path, name, encoding):
    text = (
        "name,lat,lon,remark\n"
        + "".join(f"P{index},52.1,1.1,{'-' * 900}\n" for index in range(90))
        + f"{name},52.2,1.2\n"
    )
    assert read_pins(write_file(tmp_path, text.encode(encoding)))[-1].name == name


def test_heights_default_to_feet_in_crs_with_feet():
    text = "Pt,Northing,Easting,Elevation\nA,2100000.12,6010000.34,100\nB,2100000.12 ft,6010000.34 ft,100 m"
    pin_a, pin_b = parse_pins(text, crs="EPSG:2227")
    assert (pin_a.height_m, pin_b.height_m, pin_a.lat) == pytest.approx((30.48, 100, pin_b.lat))


def test_signal_type_without_offset_is_normalized_to_signal():
    text = (
        "Asset name,Asset type,lat,lon,Lateral offset (millimetres)\nA,Vorsignal,52.1,1.1,\nB,Main signal,52.2,1.1,2500"
    )
    assert [(pin.kind, pin.offset_m) for pin in parse_pins(text)] == [("signal", None), ("main signal", 2.5)]


def test_parse_pins_reads_wkt_points():
    text = 'WKT,name,description\n"POINT (-1.52 52.21)",S 1,\n"Point Z (-1.53 52.22 81)",S 2,by the bridge\n'
    with pytest.raises(Ambiguous, match="coordinate system"):
        parse_pins(text)
    pins = parse_pins(text, crs="EPSG:4326")
    assert [(pin.name, pin.lat, pin.lon) for pin in pins] == [("S 1", 52.21, -1.52), ("S 2", 52.22, -1.53)]
    with pytest.raises(TrackFitError, match=r"Row 4 \(S 3\).*LINESTRING"):
        parse_pins(text + '"LINESTRING (1 2,3 4)",S 3,\n', crs="EPSG:4326")
