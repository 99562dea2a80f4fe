"""Reading of gzip files and ZIP archives."""

import gzip
import io
import tarfile

import pytest

from tests.formats.logs.samples import (
    LAT,
    LOG_BY_FORMAT,
    LON,
    assert_sample_pass,
    make_csv,
    make_gpx,
    make_kml,
    make_zip,
    write_file,
    write_gis_file,
)
from trackfit_gui.formats.logs import read_survey
from trackfit_gui.formats.pins import read_pins
from trackfit_gui.model import TrackFitError

PINS_CSV = "name,lat,lon\nA,52.1,-1.5\nB,52.2,-1.6\n"


def get_pass_names(survey):
    return [survey_pass.name for survey_pass in survey.passes]


@pytest.mark.parametrize("file_format", ["nmea", "ubx", "xlsx", "kmz"])
def test_compressed_log_is_read_alone_and_in_an_archive(tmp_path, file_format):
    content = LOG_BY_FORMAT[file_format]
    compressed_content = gzip.compress(content.encode() if isinstance(content, str) else content)
    name = f"ride.{file_format}.gz"
    for path in (
        write_file(tmp_path, compressed_content, name),
        write_file(tmp_path, make_zip({name: compressed_content}), "a.zip"),
    ):
        survey = read_survey(path)
        assert_sample_pass(survey)
        assert (survey.passes[0].name, survey.passes[0].source) == ("ride", str(path))


def test_log_discovery_applies_to_archive_members(tmp_path):
    members = {
        "job/passes/run10.kml": make_kml().replace("T10", "T12"),
        "job/passes/run9.gpx": make_gpx(),
        "job/passes/pins.csv": PINS_CSV,
        "job/passes/photo.jpg": b"\xff\xd8",
        "job/reference.csv": make_csv("{lon},{lat}", "lat,lon"),
        "__MACOSX/job/passes/._run9.gpx": b"\0\5",
    }
    survey = read_survey(write_file(tmp_path, make_zip(members), "job.zip"))
    assert get_pass_names(survey) == ["run9", "run10"]
    assert {warning.subject for warning in survey.warnings} == {"pins.csv", "reference.csv"}


def test_archive_without_logs_does_not_prevent_subdirectory_search(tmp_path):
    write_file(tmp_path, make_zip({"notes.txt": "Up line"}), "notes.zip")
    write_file(tmp_path, gzip.compress(bytes(range(256))), "backup.gz")
    write_file(tmp_path, gzip.compress(make_csv().encode()), "monday/ride.csv.gz")
    assert get_pass_names(read_survey(tmp_path)) == ["ride"]


def test_corrupt_member_is_named_and_can_be_skipped(tmp_path):
    content = bytearray(make_zip({"a.csv": make_csv(), "b.gpx": make_gpx()}))
    content[50] ^= 0xFF
    path = write_file(tmp_path, content, "logs.zip")
    with pytest.raises(TrackFitError, match=r"logs.zip.a.csv: The file is corrupt"):
        read_survey(path)
    assert get_pass_names(read_survey(path, skip_unreadable=True)) == ["b"]


def test_truncated_gzip_stream_is_accepted_as_log_and_rejected_as_pins(tmp_path):
    survey = read_survey(write_file(tmp_path, gzip.compress(make_csv().encode(), 0)[:-30]))
    assert survey.passes[0].lat.tolist() == LAT[:3]
    assert "gzip stream is truncated" in survey.warnings[0]
    with pytest.raises(TrackFitError, match="corrupt"):
        read_pins(write_file(tmp_path, gzip.compress(PINS_CSV.encode(), 0)[:-10]))


@pytest.mark.parametrize("suffix", ["shp", "gpkg"])
def test_zipped_gis_file_is_read_as_pins_and_as_log(tmp_path, suffix):
    write_gis_file(tmp_path / f"points.{suffix}", LON, LAT, code=list("ABCD"))
    members = {f"gis/{path.name}": path.read_bytes() for path in tmp_path.iterdir()}
    path = write_file(tmp_path, make_zip(members), "other/gis.zip")
    assert [(pin.kind, pin.lat) for pin in read_pins(path)] == list(zip("abcd", LAT, strict=True))
    assert read_survey(path).passes[0].lat.tolist() == LAT


def test_archive_with_several_inputs_is_not_a_pins_file(tmp_path):
    with pytest.raises(TrackFitError, match="2 data files"):
        read_pins(write_file(tmp_path, make_zip({"old.csv": PINS_CSV, "new.csv": PINS_CSV})))


def test_tar_and_nested_zip_archives_are_rejected(tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(write_file(tmp_path, LOG_BY_FORMAT["nmea"]), "ride.nmea")
    for content, message in (
        (buffer.getvalue(), "tar archive"),
        (make_zip({"a.zip": make_zip({"a.gpx": make_gpx(), "b.kml": make_kml()})}), "Extract"),
    ):
        with pytest.raises(TrackFitError, match=message):
            read_survey(write_file(tmp_path, content))
