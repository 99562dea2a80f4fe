"""The plan view of the whole map in the summary, with north up."""

import numpy as np

from trackfit_gui.formats.maps.markup import XmlElement
from trackfit_gui.formats.maps.report import plan_drawing
from trackfit_gui.formats.maps.report.charts import (
    SVG_WIDTH,
    build_svg,
    create_element,
    format_polyline_path,
    round_up_step,
)
from trackfit_gui.formats.maps.verdict import Verdict
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.plane import Plane
from trackfit_gui.model import Progress
from trackfit_gui.track_map import TrackMap

# Dimensions are in SVG user units.
MIN_HEIGHT, MAX_HEIGHT, MARGIN = 220, 440, 50
MAX_PIN_COUNT = 40  # more markers would obscure the track


def build_plan_view(track_map: TrackMap, verdict: Verdict, progress: Progress) -> XmlElement:
    """Return an SVG element with the sections and pins of `track_map`, its gaps, and the failures in `verdict`."""
    lat, lon = np.array([(section.vertices.lat[0], section.vertices.lon[0]) for section in track_map.sections]).T
    features = plan_drawing.PlanFeatures.from_map(
        track_map, verdict, Plane.from_points(lat=lat, lon=lon).to_xy, progress
    )
    min_xy, max_xy = features.compute_bounds()
    available_size = np.array([SVG_WIDTH - 4 * MARGIN, MAX_HEIGHT - 2 * MARGIN])
    units_per_m = float((available_size / np.maximum(max_xy - min_xy, 1)).min())
    height = max(MIN_HEIGHT, round((max_xy - min_xy)[1] * units_per_m) + 2 * MARGIN)

    def to_svg_xy(xy: FloatArray) -> FloatArray:
        return (xy - (min_xy + max_xy) / 2) * [units_per_m, -units_per_m] + [SVG_WIDTH / 2, height / 2]

    children = [create_element("rect", x=1, y=1, width=SVG_WIDTH - 2, height=height - 2, class_="frame")]
    for css_class, lines_xy in features.lines.items():
        path_data = "".join(_format_decimated_path(to_svg_xy(xy)) for xy in lines_xy)
        children.append(create_element("path", d=path_data, class_=css_class))
    indices = [index for index, pin in enumerate(features.pins) if pin.surveyed or len(features.pins) <= MAX_PIN_COUNT]
    indices = indices[:: len(indices) // (MAX_PIN_COUNT + 1) + 1]
    pins, pin_xy = [features.pins[index] for index in indices], to_svg_xy(features.pin_xy[indices])
    markers = plan_drawing.group_markers(pins, pin_xy, to_svg_xy(features.ambiguity_xy))
    children += [plan_drawing.draw_markers(css_class, xy) for css_class, xy in markers.items()]
    labels = plan_drawing.LabelLayout((0, 24, SVG_WIDTH, height - 28), map(to_svg_xy, features.section_xy))
    for pin, (x, y) in zip(pins, pin_xy.tolist(), strict=True):
        labels.add_label(pin.name, x, y, "pin-label")
    children += labels.elements
    if 0 < len(pins) < len(features.pins):
        text = f"{len(pins)} of the {len(features.pins):,} pins and nodes are shown"
        children.append(create_element("text", text, x=16, y=22))
    bar_length_m, y = round_up_step(60 / units_per_m), height - 14
    children += [
        create_element("path", d=f"M16 {y - 4}v4h{bar_length_m * units_per_m:.1f}v-4", class_="decoration"),
        create_element("text", plan_drawing.format_distance(bar_length_m), x=22, y=y - 5),
        *plan_drawing.draw_north_arrow(SVG_WIDTH - 24, 30, "N"),
        *plan_drawing.draw_legend([*(name for name in features.lines if name != "track"), *markers], SVG_WIDTH - 8, y),
    ]
    return build_svg(children, height, "Plan of the map")


def _format_decimated_path(xy: FloatArray) -> str:
    """Return path data for the polyline `xy`, with at most one vertex per user unit of length."""
    distances = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(xy, axis=0).T))]).astype(int)
    is_selected = np.diff(distances, prepend=-1) > 0
    is_selected[-1] = True
    return format_polyline_path(xy[is_selected])
