"""Tests of the PDF report, which PDFium reads and renders independently of the writer."""

import re
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest
from lxml import html
from scipy import ndimage

from benchmarks.synthetic_map import build_synthetic_map
from tests.formats.maps.helpers import UTM, project_line
from trackfit_gui import JobDetails, TrackFitError, write_map
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.simulation.survey import make_straight

PIXELS_PER_MM, POINTS_PER_MM = 8, 72 / 25.4
TRACK_RGB = 0x1D, 0x5F, 0xA8


@pytest.fixture
def write_pdf(tmp_path):
    def write(track_map, **options):
        write_map(track_map, tmp_path / "report.pdf", **options)
        return pypdfium2.PdfDocument((tmp_path / "report.pdf").read_bytes())

    return write


def get_text(page):
    return " ".join(page.get_textpage().get_text_range().split())


def list_sheets(document):
    return [page for page in document if page.get_width() > page.get_height()]


def find_text_centre_mm(page, text):
    """Return the distances of the centre of `text` from the left and bottom edges of `page`."""
    text_page = page.get_textpage()
    start, count = text_page.search(text, match_whole_word=True).get_next()
    boxes = np.array([text_page.get_charbox(index, loose=True) for index in (start, start + count - 1)])
    return boxes.reshape(-1, 2).mean(axis=0) / POINTS_PER_MM


def render_sheet(page):
    return page.render(scale=PIXELS_PER_MM / POINTS_PER_MM, rev_byteorder=True).to_numpy()[..., :3]


@pytest.mark.parametrize(("crs", "unit_m"), [(UTM, 1.0), ("+proj=utm +zone=32 +datum=WGS84 +units=ft", 0.3048)])
def test_track_and_grid_are_drawn_to_the_stated_scale(write_pdf, crs, unit_m):
    track_map = build_synthetic_map(make_straight(600), azimuth_deg=70)
    (sheet,) = list_sheets(write_pdf(track_map, plan_scale=2000, crs=crs))
    assert np.divide(sheet.get_size(), POINTS_PER_MM) == pytest.approx([420, 297], abs=0.01)
    assert "1:2,000 on A3" in get_text(sheet)
    ends_m = project_line(track_map.sections[0].vertices, UTM)[[0, -1]]

    # The grid labels give the position of each end on paper.
    origin_mm = []
    for axis, prefix in enumerate("EN"):
        values = np.array(re.findall(rf"\b{prefix} (\d{{6,}})", get_text(sheet)), int)
        centres_mm = np.array([find_text_centre_mm(sheet, f"{prefix} {value}")[axis] for value in values])
        offsets_mm = centres_mm - values * unit_m / 2
        assert len(values) > 1 and np.ptp(offsets_mm) < 0.1
        origin_mm.append(offsets_mm.mean())
    expected_mm = ends_m / 2 + origin_mm

    # The pins are the only solid black areas in the frame. The centroid of each triangle marks its point.
    pixels = render_sheet(sheet)
    is_black = ndimage.maximum_filter(pixels[..., 2], 7) < 60
    is_black[245 * PIXELS_PER_MM :] = False
    labels, count = ndimage.label(is_black)
    rows, columns = (np.array(ndimage.center_of_mass(is_black, labels, range(1, count + 1))).T + 0.5) / PIXELS_PER_MM
    measured_mm = np.column_stack([columns, 297 - rows])[np.argsort(columns)]
    assert np.hypot(*np.diff(measured_mm, axis=0)[0]) == pytest.approx(300 * 0.9996, abs=0.25)
    assert measured_mm == pytest.approx(expected_mm, abs=0.6)  # the centre of a label depends on the font
    x_mm, y_mm = expected_mm[0] + 0.04 * (expected_mm[1] - expected_mm[0])
    assert pixels[int((297 - y_mm) * PIXELS_PER_MM), int(x_mm * PIXELS_PER_MM)].tolist() == pytest.approx(
        TRACK_RGB, abs=90
    )

    bar_columns = np.flatnonzero(pixels[round(253.4 * PIXELS_PER_MM), : 70 * PIXELS_PER_MM].max(axis=1) < 128)
    assert "80 100 m" in get_text(sheet) and np.ptp(bar_columns) / PIXELS_PER_MM == pytest.approx(50, abs=0.4)


def test_sheets_follow_an_index_and_cover_every_chainage(line_map, write_pdf):
    index, *sheets = map(get_text, list_sheets(write_pdf(line_map, plan_scale=2000)))
    assert "Sheet index" in index and "UTM zone 32N" in index
    assert all(
        f"Sheet {number} of {len(sheets)}" in text and "Grid north" in text for number, text in enumerate(sheets, 1)
    )
    words = [word for text in sheets for word in text.split()]
    assert all(words.count(f"{chainage_m:,}") >= 2 for chainage_m in range(150, 3000, 50))  # once for each section


@pytest.mark.parametrize(("lat", "lon", "expected_grid"), [(-16, 179.99, "UTM zone 60S"), (-85, 0, "+proj=tmerc")])
def test_map_without_grid_uses_utm_or_local_grid(write_pdf, lat, lon, expected_grid):
    assert expected_grid in get_text(list_sheets(write_pdf(build_synthetic_map(origin=Plane(lat=lat, lon=lon))))[0])


def test_default_scale_limits_the_sheet_count(write_pdf):
    assert 2 < len(list_sheets(write_pdf(build_synthetic_map(length_m=40_000)))) <= 13


def test_pdf_has_all_text_of_html_report(line_map, write_pdf, tmp_path):
    options = {"required_m": 0.2, "job": JobDetails(title="Up line", client="Railway", notes="Night shift")}
    pdf_text = "".join(map(get_text, write_pdf(line_map, **options))).replace(" ", "").lower()
    write_map(line_map, tmp_path / "report.html", **options)
    texts = html.fromstring((tmp_path / "report.html").read_bytes()).body.itertext()
    assert not {word for text in texts for word in text.lower().split() if word not in pdf_text}


def test_user_text_is_never_markup(special_names_map, write_pdf):
    job = JobDetails(title='#panic("x") *a* $b$ \\', client="Укрзалізниця Łódź", surveyor="Νίκος", notes="\ud800\x00")
    pins = (replace(special_names_map.pins[0], name="Київ <g>"), *special_names_map.pins[1:])
    document = write_pdf(replace(special_names_map, pins=pins), job=job)
    for page in (document[0], list_sheets(document)[0]):
        assert all(text in get_text(page) for text in (job.title, job.client, job.surveyor))
    assert "Київ <g>" in "".join(map(get_text, list_sheets(document)))
    assert "<script>alert(1)</script>" in get_text(document[0])
    assert job.title in document.get_metadata_dict()["Title"]


def test_outline_lists_every_section_across_batches(write_pdf):
    track_map = build_synthetic_map(make_straight(100), section_count=30)
    titles = [bookmark.get_title() for bookmark in write_pdf(track_map).get_toc()]
    assert [title for title in titles if title.startswith("Section P")] == [
        f"Section {section.name}" for section in track_map.sections
    ]


@pytest.mark.parametrize(
    ("name", "plan_scale", "cause"),
    [
        ("a.pdf", 0, "from 100"),
        ("a.pdf", 2000.5, "integer"),
        ("a.pdf", 100, "limit is 1,000"),
        ("a.html", 500, "PDF"),
    ],
)
def test_invalid_plan_scale_is_rejected(tmp_path, name, plan_scale, cause):
    with pytest.raises(TrackFitError, match=cause):
        write_map(build_synthetic_map(length_m=40_000), tmp_path / name, plan_scale=plan_scale)
    assert not list(tmp_path.iterdir())


def test_long_word_wraps_inside_the_margins(line_map, write_pdf):
    text_page = write_pdf(line_map, job=JobDetails(client="x" * 300))[0].get_textpage()
    assert max(text_page.get_charbox(index)[2] for index in range(text_page.count_chars())) < 195 * POINTS_PER_MM
