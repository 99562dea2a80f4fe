"""What the plan view and the plan sheets share: the classes of track, the markers, the labels and the legend."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self
from unicodedata import east_asian_width

import numpy as np
import shapely
from numpy.typing import ArrayLike

from trackfit_gui.formats.maps.features import collect_pins
from trackfit_gui.formats.maps.markup import XmlElement
from trackfit_gui.formats.maps.report.charts import create_element
from trackfit_gui.formats.maps.report.formatting import shorten_text
from trackfit_gui.formats.maps.verdict import Verdict
from trackfit_gui.formats.maps.verdict_reasons import find_unsurveyed_intervals, has_prior_geometry
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import ChainageInterval, Pin, Progress
from trackfit_gui.track_map import TrackMap

# Dimensions are in SVG user units.
CHARACTER_WIDTH, LINE_HEIGHT, LABEL_GAP = 7, 14, 7  # approximate font metrics of a label
MAX_LABEL_LENGTH = 32  # the tables have the full name
LEGEND_SAMPLE_WIDTH = 28
# By CSS class, in drawing order: the legend's text, and the classes of its sample.
LINE_LEGEND = {
    "failing": ("worse than required", ("failing", "track")),
    "unsurveyed": ("not surveyed", ("unsurveyed",)),
    "track": ("centre line", ("track",)),
    "track-gap": ("no usable fixes", ("track", "track-gap")),
}
# By CSS class: the legend's text, and the path data relative to the marked point.
MARKER_LEGEND = {
    "node": ("node", "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"),
    "pin": ("surveyed pin", "m0-6l5.2 9h-10.4z"),
    "ambiguity": ("ambiguous topology", "m0-8l8 8l-8 8l-8-8z"),
    "tangent-point": ("tangent point", "m0-8v16"),
}
_LABEL_DIRECTIONS = (0, -1), (0, 1), (1, 0), (-1, 0), (-0.6, -0.8), (0.6, 0.8), (0.6, -0.8), (-0.6, 0.8)

type Projection = Callable[..., FloatArray]  # from the keywords `lat` and `lon` to rows of east and north, in metres


@dataclass(frozen=True, kw_only=True, eq=False)
class PlanFeatures:
    """The geometry of a map in a plane, in metres."""

    section_xy: list[FloatArray]
    lines: dict[str, list[FloatArray]]  # by the keys of `LINE_LEGEND`, in their order
    pins: tuple[Pin, ...]
    pin_xy: FloatArray
    ambiguity_xy: FloatArray

    @classmethod
    def from_map(cls, track_map: TrackMap, verdict: Verdict, project: Projection, progress: Progress) -> Self:
        def project_points(points: Sequence) -> FloatArray:
            lat, lon = np.array([(point.lat, point.lon) for point in points]).reshape(-1, 2).T
            return project(lat=lat, lon=lon) if len(lat) else np.empty((0, 2))

        section_xy, lines, pins = [], defaultdict(list), collect_pins(track_map)
        for section_verdict in verdict.sections:
            progress.check_cancelled()
            section, chainage_m = section_verdict.section, section_verdict.section.vertices.chainage_m
            section_xy.append(xy := project(lat=section.vertices.lat, lon=section.vertices.lon))
            if has_prior_geometry(section):
                lines["unsurveyed"].append(xy)
                continue
            lines["track"].append(xy)
            lines["failing"] += _cut_intervals(chainage_m, xy, section_verdict.failing_intervals)
            gaps = section.fit.gaps if section.fit else find_unsurveyed_intervals(section)
            lines["track-gap"] += _cut_intervals(chainage_m, xy, gaps)
        return cls(
            section_xy=section_xy,
            lines={css_class: lines[css_class] for css_class in LINE_LEGEND if lines[css_class]},
            pins=pins,
            pin_xy=project_points(pins),
            ambiguity_xy=project_points(track_map.ambiguities),
        )

    def compute_bounds(self) -> tuple[FloatArray, FloatArray]:
        """Return the south-west and north-east corners of the track and the pins."""
        xy = np.vstack([self.pin_xy, *self.section_xy])
        return xy.min(axis=0), xy.max(axis=0)


def interpolate_points(chainage_m: FloatArray, xy: FloatArray, at_m: FloatArray) -> FloatArray:
    """Return the points at the chainages `at_m` of the polyline `xy`, whose vertices have `chainage_m`."""
    return np.column_stack([np.interp(at_m, chainage_m, axis) for axis in xy.T])


def _cut_intervals(
    chainage_m: FloatArray, xy: FloatArray, intervals: Iterable[ChainageInterval]
) -> Iterator[FloatArray]:
    for interval in intervals:
        interior_m = chainage_m[slice(*np.searchsorted(chainage_m, [interval.start_m, interval.end_m]))]
        yield interpolate_points(chainage_m, xy, np.concatenate([[interval.start_m], interior_m, [interval.end_m]]))


class LabelLayout:
    """Positions labels inside `bounds` (left, top, right, bottom) without overlap, and off `lines_xy` if possible."""

    def __init__(self, bounds: tuple[float, float, float, float], lines_xy: Iterable[FloatArray]) -> None:
        self._frame, self._boxes = shapely.box(*bounds), np.empty((0, 4))
        self._lines = shapely.MultiLineString(list(lines_xy))
        shapely.prepare(self._lines)
        self.elements: list[XmlElement] = []

    def reserve_box(self, left: float, top: float, right: float, bottom: float) -> None:
        self._boxes = np.vstack([self._boxes, [left, top, right, bottom]])

    def add_label(
        self, text: str, x: float, y: float, css_class: str, directions: ArrayLike = _LABEL_DIRECTIONS
    ) -> None:
        """Add `text` beside `x`, `y`, in the first of the unit vectors `directions` with free space, if any."""
        text, vectors = shorten_text(text, MAX_LABEL_LENGTH), np.asarray(directions)
        half_size = np.array([measure_text(text), LINE_HEIGHT]) / 2
        centres = (LABEL_GAP + np.abs(vectors) @ half_size)[:, None] * vectors + [x, y]
        corners = np.hstack([centres - half_size, centres + half_size])
        overlaps = (self._boxes[:, :2] < corners[:, None, 2:]) & (self._boxes[:, 2:] > corners[:, None, :2])
        boxes = shapely.box(*corners.T)
        is_free = ~overlaps.all(axis=2).any(axis=1) & shapely.contains(self._frame, boxes)
        if is_free.any():
            index = np.argmax(is_free * (2 - shapely.intersects(self._lines, boxes)))
            self.reserve_box(*corners[index])
            centre_x, centre_y = centres[index].round().astype(int).tolist()
            self.elements.append(create_element("text", text, x=centre_x, y=centre_y + 4, class_=f"label {css_class}"))


def measure_text(text: str) -> float:
    """Return the approximate width of `text`, in which an East Asian wide character counts twice."""
    return CHARACTER_WIDTH * sum(2 if east_asian_width(character) in "WF" else 1 for character in text)


def group_markers(pins: Sequence[Pin], pin_xy: FloatArray, ambiguity_xy: FloatArray) -> dict[str, FloatArray]:
    """Return the positions for each key of `MARKER_LEGEND` that has any."""
    is_surveyed = np.array([pin.surveyed for pin in pins], bool)
    groups = {"node": pin_xy[~is_surveyed], "pin": pin_xy[is_surveyed], "ambiguity": ambiguity_xy}
    return {css_class: xy for css_class, xy in groups.items() if len(xy)}


def draw_markers(css_class: str, xy: FloatArray) -> XmlElement:
    path_data = "".join(f"M{x:.1f} {y:.1f}{MARKER_LEGEND[css_class][1]}" for x, y in xy.tolist())
    return create_element("path", d=path_data, class_=css_class)


def draw_legend(css_classes: Iterable[str], right: float, baseline: float) -> Iterator[XmlElement]:
    """Yield one row that ends at `right`, with a sample and a text for each of `css_classes`."""
    for css_class in reversed(list(css_classes)):
        text = (LINE_LEGEND | MARKER_LEGEND)[css_class][0]
        right -= 0.8 * measure_text(text) + 8
        yield create_element("text", text, x=round(right), y=baseline)
        if css_class in MARKER_LEGEND:
            yield draw_markers(css_class, np.array([[right - 12, baseline - 4]]))
            right -= 26
        else:
            right -= LEGEND_SAMPLE_WIDTH + 14
            sample = f"M{right + 6:.0f} {baseline - 4}h{LEGEND_SAMPLE_WIDTH}"
            yield from (create_element("path", d=sample, class_=name) for name in LINE_LEGEND[css_class][1])


def draw_north_arrow(x: float, y: float, text: str) -> Iterator[XmlElement]:
    """Yield an arrow whose tip is at `x`, `y`, below `text`."""
    yield create_element("path", d=f"M{x} {y + 28}v-28l-5 12m5 -12l5 12", class_="decoration")
    yield create_element("text", text, x=x, y=y - 6, class_="label title")


def format_distance(distance_m: float) -> str:
    return f"{distance_m / 1000:g} km" if distance_m >= 1000 else f"{distance_m:g} m"
