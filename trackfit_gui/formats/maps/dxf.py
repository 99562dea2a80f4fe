"""DXF writer: the sections, their elements with annotations, and the pins. Release 12 has the widest CAD support."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from ezdxf import colors

from trackfit_gui.formats.maps import dxf_drawing as drawing
from trackfit_gui.formats.maps.alignment import GridAlignment, iterate_alignments
from trackfit_gui.formats.maps.densification import to_grid_coordinates
from trackfit_gui.formats.maps.dxf_drawing import TEXT_HEIGHT_M, encode_text
from trackfit_gui.formats.maps.features import collect_pins_with_heights, has_heights
from trackfit_gui.formats.maps.metadata import format_notes
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.element_chain import ElementChain
from trackfit_gui.model import Section
from trackfit_gui.model.routes import list_parts
from trackfit_gui.referencing.stationing import format_station
from trackfit_gui.track_map import TrackMap

LAYER_COLOURS = {
    "SECTIONS": colors.RED,
    "ELEMENTS": colors.GREEN,
    "CHAINAGE": colors.CYAN,
    "TANGENT_POINTS": colors.MAGENTA,
    "RADII": colors.MAGENTA,
    "PINS": colors.BLUE,
    "NAMES": colors.WHITE,
    "NOTES": colors.GRAY,
}
TICK_INTERVAL_M = 100.0
TICK_LENGTH_M = 1.5  # on each side of the line
BIARC_TOLERANCE_M = 0.0002  # DXF has no clothoid
MAX_ARC_RADIUS_M = 1e6  # the centre of a larger arc is outside the precision of CAD programs, so it is a polyline
MIN_LABELLED_LENGTH_M = 2 * TEXT_HEIGHT_M  # the labels of a shorter element would overlap


def write(track_map: TrackMap, path: Path, options: ExportOptions) -> None:
    grid = options.grid
    assert grid
    lines = [to_grid_coordinates(section.vertices, grid) for section in track_map.sections]
    all_xy = np.vstack(lines)[:, :2]
    min_xy, pins = all_xy.min(axis=0), collect_pins_with_heights(track_map)
    head, tail = drawing.format_envelope(LAYER_COLOURS, min_xy, all_xy.max(axis=0))
    notes = [string for note in format_notes(track_map, grid) for string in encode_text(note)]
    note_points = complex(*min_xy) - 2j * TEXT_HEIGHT_M * np.arange(2, len(notes) + 2)
    pin_points = grid.project_pins(pins) @ np.array([1, 1j]) / grid.unit_m
    has_elements = any(map(_has_elements, track_map.sections))
    with path.open("w", encoding="ascii", newline="\r\n") as file:
        file.write(head + drawing.format_texts("NOTES", notes, note_points))
        for alignment, coordinates in zip(iterate_alignments(track_map, options, grid.unit_m), lines, strict=True):
            file.writelines(chain(_format_section(alignment.section, coordinates), _format_chainage(alignment)))
            if has_elements:  # the layer then has no gap at a section without any
                file.writelines(_format_elements(alignment.horizontal))
            if _has_elements(alignment.section):
                file.writelines(_format_element_labels(alignment))
        for pin, point in zip(pins, pin_points, strict=True):
            file.write(drawing.format_point("PINS", point, (pin.height_m or 0) / grid.unit_m, pin.name))
        file.write(drawing.format_texts("NAMES", [encode_text(pin.name)[0] for pin in pins], pin_points) + tail)


def _has_elements(section: Section) -> bool:
    return any(part.fit and part.fit.elements for part in list_parts(section))


def _format_section(section: Section, coordinates: FloatArray) -> Iterator[str]:
    is_3d = has_heights(section.vertices)
    yield drawing.format_polyline(
        "SECTIONS", coordinates if is_3d else np.nan_to_num(coordinates) * [1, 1, 0], is_3d=is_3d, name=section.name
    )
    midpoint_xy = coordinates[(len(coordinates) - 1) // 2 : len(coordinates) // 2 + 1, :2].mean(axis=0)
    yield drawing.format_texts("NAMES", encode_text(section.name)[:1], np.array([complex(*midpoint_xy)]))


def _format_elements(elements: ElementChain) -> Iterator[str]:
    """Yield a line for each straight, an arc for each arc, and a polyline of tangent-continuous arcs for the rest."""
    is_arc = (elements.rate_per_m2 == 0) & (np.abs(elements.start_curvature_per_m) * MAX_ARC_RADIUS_M > 1)
    straights, arcs, others = (
        elements[mask] for mask in (elements.is_straight, is_arc, ~elements.is_straight & ~is_arc)
    )
    yield drawing.format_lines("ELEMENTS", straights.start_point, straights.end_point)
    radius = -1j * np.exp(1j * arcs.start_heading_rad) / arcs.start_curvature_per_m  # from the centre to the start
    start_rad = np.angle(radius) + np.minimum(arcs.turn_rad, 0)
    yield drawing.format_arcs(
        "ELEMENTS", arcs.start_point - radius, np.abs(radius), start_rad, start_rad + np.abs(arcs.turn_rad)
    )
    if len(others):
        biarcs, arc_count = others.to_biarcs(BIARC_TOLERANCE_M)
        rows = np.column_stack([biarcs.start_point.real, biarcs.start_point.imag, np.tan(biarcs.turn_rad / 4)])
        for element_rows, end in zip(np.split(rows, np.cumsum(arc_count)[:-1]), others.end_point, strict=True):
            yield drawing.format_polyline("ELEMENTS", np.vstack([element_rows, [end.real, end.imag, 0]]), is_3d=False)


def _format_chainage(alignment: GridAlignment) -> Iterator[str]:
    """Yield a labelled tick at each multiple of `TICK_INTERVAL_M` and at each station equation."""
    stationing = alignment.stationing
    equation_m, distance_m = stationing.start_m[1:], stationing.find_multiples(TICK_INTERVAL_M)
    distance_m = distance_m[~np.isin(distance_m, equation_m)]
    digit_count, stations = _get_station_digit_count(alignment), stationing.to_stations(distance_m).tolist()
    labels = [format_station(station_m, 0, digit_count=digit_count) for station_m in stations]
    labels += stationing.format_equations(digit_count=digit_count)
    yield from _format_ticks("CHAINAGE", alignment.horizontal, np.r_[distance_m, equation_m], labels, side=-1j)


def _format_element_labels(alignment: GridAlignment) -> Iterator[str]:
    """Yield the tangent points, labelled with the elements that meet there, and the radius of each arc."""
    elements = alignment.horizontal
    is_labelled = elements.length_m >= MIN_LABELLED_LENGTH_M
    # The usual abbreviations: tangent, circular curve and spiral.
    kinds = np.where(elements.is_straight, "T", np.where(elements.rate_per_m2 == 0, "C", "S"))
    previous = np.flatnonzero(is_labelled[:-1])
    next_labelled = np.append(np.flatnonzero(is_labelled), len(elements) - 1)[1 : len(previous) + 1]
    distance_m = elements.knot_m[previous + 1]
    stations = map(
        partial(format_station, digit_count=_get_station_digit_count(alignment)),
        alignment.stationing.to_stations(distance_m).tolist(),
    )
    labels = [
        f"{pair} {station}" for pair, station in zip(kinds[previous] + kinds[next_labelled], stations, strict=True)
    ]
    yield from _format_ticks("TANGENT_POINTS", elements, distance_m, labels, side=1j)
    index = np.flatnonzero(is_labelled & (kinds == "C"))
    point, heading_rad, curvature_per_m = elements.evaluate_points(
        elements.knot_m[index] + elements.length_m[index] / 2
    )
    heading_rad = np.arctan(np.tan(heading_rad))  # keeps the text upright
    radii = [f"R = {radius_m:.3f}" for radius_m in 1 / np.abs(curvature_per_m)]
    yield drawing.format_texts("RADII", radii, point + 1j * TEXT_HEIGHT_M * np.exp(1j * heading_rad), heading_rad)


def _get_station_digit_count(alignment: GridAlignment) -> int:
    """Return the digits after the plus sign: stations are kilometres plus metres, or hundreds of feet plus feet."""
    return 3 if alignment.unit_m == 1 else 2


def _format_ticks(
    layer: str, elements: ElementChain, distance_m: FloatArray, labels: list[str], *, side: complex
) -> Iterator[str]:
    """Yield a tick across the line at each `distance_m`, with its label on the left (`side` = i) or the right (-i)."""
    point, heading_rad, _ = elements.evaluate_points(distance_m)
    normal = side * np.exp(1j * heading_rad)
    yield drawing.format_lines(layer, point - TICK_LENGTH_M * normal, point + TICK_LENGTH_M * normal)
    label_point = point + normal * (2 * TICK_LENGTH_M - 0.5j * TEXT_HEIGHT_M)
    yield drawing.format_texts(layer, labels, label_point, np.angle(normal))
