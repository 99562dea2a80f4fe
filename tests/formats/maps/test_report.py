import hashlib
import re
from dataclasses import replace

import numpy as np
import pytest
from lxml import html

from benchmarks.synthetic_map import build_synthetic_map
from tests.formats.maps.helpers import mark_unsurveyed, replace_fit
from trackfit_gui import Antenna, JobDetails, Pin, fit, write_map
from trackfit_gui.model import ChainageInterval, FixStatus, Line, Method, Settings, StopReason
from trackfit_gui.model.curvature import compute_curvature_diagram
from trackfit_gui.simulation.survey import make_curve, make_straight, simulate_survey


@pytest.fixture
def render_report(tmp_path):
    def render(track_map, **options):
        write_map(track_map, tmp_path / "report.html", **options)
        return html.fromstring((tmp_path / "report.html").read_bytes())

    return render


def get_banner(page):
    return page.find_class("verdict")[0].findtext("b"), page.find_class("verdict")[0].text_content()


def replace_sigma(track_map, transform):
    line = track_map.sections[0].fit.line
    return replace_fit(track_map, line=replace(line, sigma_m=transform(line.chainage_m, line.sigma_m)))


def get_table_rows(page, heading):
    table = page.xpath(f"(//h2|//h3)[.='{heading}']/following-sibling::table")[0]
    return [[cell.text_content().strip() for cell in row] for row in table.iter("tr")]


@pytest.mark.parametrize(("required_m", "expected_outcome"), [(0.297, "pass"), (0.295, "fail"), (None, "no verdict")])
def test_verdict_compares_error_band_plus_tolerance_with_required_accuracy(
    line_map, render_report, required_m, expected_outcome
):
    # The maximum sigma and the tolerance are both 0.1 m.
    outcome, text = get_banner(render_report(line_map, required_m=required_m))
    assert outcome == expected_outcome
    assert "worst accuracy is 0.296 m, at 1,500 m" in text


def test_report_lists_failing_interval(line_map, render_report):
    track_map = replace_sigma(line_map, lambda chainage_m, _: np.interp(chainage_m, [1000, 1200, 1400], [0, 1, 0]))
    page = render_report(track_map, required_m=0.1 + 1.96 / 2)
    assert "worse than 1.08 m over 200 m of section P1-P2" in get_banner(page)[1]
    assert "1,100 to 1,300 m" in page.get_element_by_id("section-1").text_content()
    assert [row[-1] for row in get_table_rows(page, "Sections")] == ["Verdict", "fail", "pass"]


@pytest.mark.parametrize("start_m", [-1, 2000])
def test_unknown_accuracy_fails(line_map, render_report, start_m):
    track_map = replace_sigma(line_map, lambda chainage_m, sigma_m: np.where(chainage_m > start_m, np.nan, sigma_m))
    outcome, text = get_banner(render_report(track_map, required_m=50))
    assert outcome == "fail" and "not known" in text


def test_incomplete_map_fails(incomplete_map, render_report):
    page = render_report(incomplete_map, required_m=50, allow_incomplete=True)
    assert get_banner(page)[0] == "fail"
    assert page.findtext(".//h1") == "Track map report: incomplete map"
    assert "Section P3-P4 is missing: no pass runs there" in page.text_content()


def test_report_contains_fit_results_and_excluded_fixes(line_map, render_report):
    page = render_report(
        replace_fit(line_map, stop=StopReason.NO_IMPROVEMENT, gaps=(ChainageInterval(start_m=700, end_m=1250),))
    )
    for text in (
        StopReason.NO_IMPROVEMENT,
        "no usable fixes from 700 to 1,250 m",
        "m above the ellipsoid",
        "Gradient",
        "Signature",
    ):
        assert text in page.text_content()
    header, *_, total_row = get_table_rows(page, "Passes and excluded fixes")
    assert (
        int(total_row[header.index("Outlier")])
        == sum((pass_use.status == FixStatus.OUTLIER).sum() for pass_use in line_map.uses)
        > 0
    )
    assert [row[-1] for row in get_table_rows(page, "Pin residuals and tests")] == [
        "Misclosure (m)",
        "0.25",
        "0.25",
        "0.25",
    ]
    elements = line_map.sections[0].fit.elements
    assert [row[0] for row in get_table_rows(page, "Elements")[1:]] == [element.kind for element in elements]


def test_fingerprint_equals_sha256_of_tfmap_file(line_map, render_report, tmp_path):
    write_map(line_map, tmp_path / "map.tfmap")
    assert hashlib.sha256((tmp_path / "map.tfmap").read_bytes()).hexdigest() in render_report(line_map).text_content()


def test_report_escapes_names_and_loads_no_resources(special_names_map, render_report):
    page = render_report(special_names_map)
    assert [link.text for link in page.iter("a")] == [section.name for section in special_names_map.sections]
    assert not page.xpath("//script|//link|//img|//*[@src]|//*[@href and not(starts-with(@href, '#'))]")


def test_curvature_without_elements_is_derived_from_vertices():
    section = replace_fit(
        build_synthetic_map(make_straight(200) + make_curve(-500, 400) + make_straight(200)), elements=()
    ).sections[0]
    assert np.interp([100, 400, 700], *compute_curvature_diagram(section)) == pytest.approx([0, -1 / 500, 0], abs=1e-6)


def test_straight_without_heights_or_sigma_has_finite_paths(line_map, render_report):
    line = Line(lat=[50, 50.001], lon=[4, 4])
    page = render_report(replace_fit(line_map, line=line, elements=(), passes=()))
    assert not any(re.search("nan|inf", path.get("d")) for path in page.iter("path"))


def test_network_report_includes_all_sections_and_limits_pin_markers(render_report, tmp_path):
    page = render_report(build_synthetic_map(section_count=100, length_m=200, fix_count=100_000))
    assert len(page.findall(".//section")) == 100 and page.find_class("pin")[0].get("d").count("M") <= 40
    assert (tmp_path / "report.html").stat().st_size < 1_500_000


def test_report_size_is_bounded_for_one_million_fixes(tmp_path):
    write_map(build_synthetic_map(length_m=40_000, fix_count=1_000_000), tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 100_000


def get_properties(page):
    return {item.findtext("dt"): item.findtext("dd") for items in page.find_class("properties") for item in items}


def test_job_fields_are_text_and_name_the_signatories(line_map, render_report):
    job = JobDetails(title="<b>Up</b> & down", client="東京", surveyor="Ана", organisation="A&B", checker="Νίκος")
    page = render_report(line_map, job=job)
    assert (get_properties(page)["Job"], get_properties(page)["Client"]) == (job.title, job.client)
    names = [cell.text for cell in page.find_class("signatures")[0].findall("div")[::3]]
    assert names == ["Ана, A&B", "Νίκος", None]


def test_report_of_fit_states_survey_adjustment_and_check_points(render_report):
    simulation = simulate_survey(length_m=2000)
    start_s = 1_780_000_000  # 28 May 2026
    passes = tuple(
        replace(
            survey_pass,
            time_s=survey_pass.time_s - survey_pass.time_s[0] + start_s + 86_400 * day,
            antenna=Antenna(height_m=4.1),
        )
        for day, survey_pass in enumerate(simulation.survey.passes)
    )
    survey = replace(simulation.survey, passes=passes)
    (lat,), (lon,), _ = fit(survey, simulation.pins).sections[0].fit.line.interpolate_positions(500, 0.05)
    track_map = fit(survey, [*simulation.pins, Pin(name="C1", lat=lat, lon=lon, kind="check", sigma_m=0.02)])
    page = render_report(track_map)
    properties = get_properties(page)
    assert (
        properties["Survey dates"].startswith("2026-05-28 to ") and f"{len(passes)} days" in properties["Survey dates"]
    )
    assert properties["Antenna"].startswith("4.1 m above the rails")
    assert properties["Solution"].endswith("It converged.")
    statistics = dict(zip(*get_table_rows(page, "Adjustment"), strict=True))
    scatter_m = np.median([pass_fit.scatter_m for pass_fit in track_map.sections[0].fit.passes])
    assert float(statistics["Noise (m)"]) == pytest.approx(scatter_m, rel=0.2)
    assert (int(statistics["Passes"]), int(statistics["Pins"])) == (len(passes), len(simulation.pins))
    check_point = dict(zip(*get_table_rows(page, "Check points"), strict=True))
    assert (check_point["Check point"], check_point["Test"]) == ("C1", "passed")
    assert float(check_point["Distance (m)"]) < 0.3


def test_settings_and_transformation_are_in_words(line_map, render_report):
    settings = Settings(method=Method.DCOPT, radius_factor=4, setting_error_m=0.3)
    track_map = replace(line_map, provenance=replace(line_map.provenance, settings=settings))
    page = render_report(track_map, crs="EPSG:2056")
    text = page.text_content()
    assert all(phrase in text for phrase in ("DCopt, with a radius factor of 4", "setting error of 0.3 m", "pass3.gpx"))
    assert "loop" not in text and "tolerance_m" not in text
    assert "accurate to 1 m" in get_properties(page)["Transformation"]
    assert "Easting (m)" in get_table_rows(page, "Pins and nodes")[0]


def test_difference_from_reference_is_noted_beside_verdict(line_map, render_report):
    first, second = line_map.sections
    lat, lon, _ = first.vertices.interpolate_positions(first.vertices.chainage_m, 1.5)
    reference = replace(line_map, sections=(replace(first, vertices=Line(lat=lat, lon=lon), fit=None), second))
    page = render_report(line_map, required_m=1, reference=reference)
    outcome, text = get_banner(page)
    assert outcome == "pass" and "more than 1 m from the reference over" in text
    header, row, *_ = get_table_rows(page, "Comparison with a reference")
    assert (row[0], row[header.index("Offset (m)")]) == ("P1-P2", "−1.50")


def test_unsurveyed_section_has_no_accuracy_and_no_details(line_map, render_report):
    page = render_report(mark_unsurveyed(line_map, 1), required_m=1)
    outcome, text = get_banner(page)
    assert outcome == "fail" and "worst accuracy is 0.296 m" in text
    header, _, row = get_table_rows(page, "Sections")
    assert [row[header.index(title)] for title in ("Evidence", "Worst accuracy (m)")] == ["unsurveyed", "–"]
    assert row[header.index("Not measured (m)")] == row[header.index("Length (m)")]
    assert len(page.findall(".//section")) == 1 and page.find_class("unsurveyed")
