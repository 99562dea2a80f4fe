"""The chainage ticks, tangent points, radii and evidence grades on the map."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.gui.window.test_inspection import grab_rgb, has_colour
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.theme import LIGHT
from trackfit_gui.model import ElementKind, FixStatus
from trackfit_gui.model.topology import EvidenceGrade, SectionEvidence


def read_labels(driver):
    driver.map_view.grab()
    return driver.map_view.labels


def zoom_to_chainage(driver, section, chainage_m, step_count):
    (lat,), (lon,), _ = section.vertices.interpolate_positions(chainage_m)
    return driver.zoom_to_position(lat, lon, step_count)


def is_beside_chainage(driver, rect, section, chainage_m):
    (lat,), (lon,), _ = section.vertices.interpolate_positions(chainage_m)
    return rect.adjusted(-11, -11, 11, 11).contains(driver.map_view.to_pixel(lat=lat, lon=lon))


def test_curve_is_labelled_with_radius_tangent_points_and_chainage(driver, line_project):
    section = line_project.track_map.sections[0]
    _, _, arc, spiral, *_ = section.fit.elements
    assert arc.kind is ElementKind.ARC
    driver.load_project(line_project)
    zoom_to_chainage(driver, section, 700.0, 5)
    labels = dict(read_labels(driver))
    assert f"R {arc.radius_m:.0f} m" in labels
    for code, chainage_m in (("SC", arc.start_m), ("CS", spiral.start_m)):
        assert is_beside_chainage(driver, labels[f"{code} 0+{chainage_m:05.1f}"], section, chainage_m)
    ticks = {int(text.replace("+", "")): rect for text, rect in labels.items() if re.fullmatch(r"\d\+\d+", text)}
    assert len(ticks) >= 2
    assert all(is_beside_chainage(driver, rect, section, chainage_m) for chainage_m, rect in ticks.items())


def test_labels_do_not_overlap_at_any_scale(driver, station_project):
    driver.load_project(station_project)
    for _ in range(10):
        rects = [rect for _, rect in read_labels(driver)]
        assert 0 < len(rects) < 30
        assert not any(first.intersects(second) for first, second in combinations(rects, 2))
        zoom_to_chainage(driver, station_project.track_map.sections[1], 100.0, 2)


def test_radius_is_labelled_when_only_part_of_arc_is_in_view(driver, line_project):
    section = line_project.track_map.sections[0]
    driver.load_project(line_project)
    zoom_to_chainage(driver, section, 600.0, 14)
    assert f"R {section.fit.elements[2].radius_m:.0f} m" in dict(read_labels(driver))


def test_hidden_annotation_stays_hidden_in_next_window(driver, open_window, line_project):
    driver.load_project(line_project)
    assert any(text.startswith("R ") for text, _ in read_labels(driver))
    driver.click_tab("Layers")
    names = [row[0] for row in driver.read_table("layers")]
    driver.click_row(driver.find_widget("layers"), names.index("Radii"), on_checkbox=True)
    (next_driver := open_window()).load_project(line_project)
    assert not any(text.startswith("R ") for text, _ in read_labels(driver) + read_labels(next_driver))


@pytest.fixture
def graded_project(line_project):
    """The first section has a single pass, and the second is unsurveyed, as after a fit with an existing network."""
    first, second = line_project.track_map.sections
    sections = (
        replace(first, evidence=SectionEvidence(grade=EvidenceGrade.SINGLE_PASS)),
        replace(second, fit=None, evidence=SectionEvidence(grade=EvidenceGrade.UNSURVEYED)),
    )
    track_map = replace(line_project.track_map, sections=sections)
    return replace(line_project, result=replace(line_project.result, track_map=track_map))


def test_evidence_grades_have_line_styles_and_legend(driver, line_project, graded_project):
    driver.load_project(line_project)
    assert "confirmed" not in dict(read_labels(driver))
    assert not has_colour(driver.map_view, LIGHT.warning)
    driver.load_project(graded_project)
    assert {"single pass", "unsurveyed"} <= dict(read_labels(driver)).keys()
    assert (np.abs(grab_rgb(driver.map_view) - (0x9A, 0x60, 0)).max(axis=2) < 30).sum() > 100


def test_unsurveyed_section_is_selected_by_click_and_shown_in_every_tab(driver, graded_project):
    section = graded_project.track_map.sections[1]
    driver.load_project(graded_project)
    driver.click_map(zoom_to_chainage(driver, section, 900.0, 2))
    assert driver.session.selection == Selection(section=section.name)
    assert has_colour(driver.map_view, LIGHT.halo)
    for title in ("Sections", "Offsets", "Curvature", "Height", "Elements", "Gradients", "Globe"):
        driver.click_tab(title)
        driver.window.grab()
    assert not driver.message


def test_line_has_over_twice_the_contrast_of_rejected_fixes(driver, line_project):
    section = line_project.track_map.sections[0]
    matches = section.fit.matches
    index = np.argmax(np.abs(matches.offset_m) * (matches.status == FixStatus.OUTLIER))
    driver.load_project(line_project)
    line_pixel = zoom_to_chainage(driver, section, matches.chainage_m[index], 6)
    (lat,), (lon,), _ = section.vertices.interpolate_positions(matches.chainage_m[index], matches.offset_m[index])
    contrast = 250 - grab_rgb(driver.map_view).mean(axis=2)
    outlier_contrast, line_contrast = (
        contrast[pixel.y() - 3 : pixel.y() + 4, pixel.x() - 3 : pixel.x() + 4].mean()
        for pixel in (driver.to_map_pixel(lat, lon), line_pixel)
    )
    assert 5 < outlier_contrast < line_contrast / 2
