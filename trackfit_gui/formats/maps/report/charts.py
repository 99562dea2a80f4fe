"""Charts against chainage, stacked in one SVG element whose size is independent of the number of data points."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trackfit_gui.formats.maps.markup import ElementFactory, XmlElement
from trackfit_gui.formats.maps.report.formatting import format_number
from trackfit_gui.formats.maps.row_formatting import format_rows
from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model import ChainageInterval

# Dimensions are in SVG user units, which are approximately pixels.
SVG_WIDTH, LEFT_MARGIN, RIGHT_MARGIN = 850, 52, 14
TITLE_HEIGHT, PLOT_HEIGHT, AXIS_HEIGHT = 26, 84, 34
PLOT_WIDTH = SVG_WIDTH - LEFT_MARGIN - RIGHT_MARGIN
MIN_BIN_SIZE = 2  # scatter points in the same bin are drawn once
PATH_STEPS_PER_UNIT = 5  # finer path coordinates are not visible
MAX_X_INTERVAL_COUNT, MAX_Y_INTERVAL_COUNT = 9, 5  # more tick labels would overlap

# Inline SVG in an HTML document requires no namespace.
create_element = ElementFactory()


@dataclass(frozen=True, kw_only=True, eq=False)
class Chart:
    """The data of one chart. Each series is a pair of chainages and values."""

    title: str
    y_min: float
    y_max: float
    line_series: tuple[FloatArray, FloatArray] | None = None
    scatter_series: dict[str, tuple[FloatArray, FloatArray]] = field(default_factory=dict)  # by CSS class
    limit: float | None = None
    shaded_intervals: Mapping[str, Sequence[ChainageInterval]] = field(default_factory=dict)  # by CSS class


def build_chart_stack(charts: Sequence[Chart], length_m: float, *, bin_width: int, label: str) -> XmlElement:
    """Return an SVG element with `charts` on a shared chainage axis from 0 to `length_m`.

    Data points are aggregated over `bin_width` user units. `label` is the accessible name.
    """
    groups = [
        create_element(
            "g",
            *_draw_chart(chart, length_m, bin_width),
            transform=f"translate({LEFT_MARGIN} {TITLE_HEIGHT + index * (TITLE_HEIGHT + PLOT_HEIGHT)})",
        )
        for index, chart in enumerate(charts)
    ]
    axis_y = len(charts) * (TITLE_HEIGHT + PLOT_HEIGHT)
    tick_labels = (
        create_element("text", text, x=round(LEFT_MARGIN + chainage_m / length_m * PLOT_WIDTH), y=axis_y + 15)
        for chainage_m, text in _compute_ticks(0, length_m, MAX_X_INTERVAL_COUNT)
    )
    axis_title = create_element("text", "Chainage (m)", x=LEFT_MARGIN + PLOT_WIDTH // 2, y=axis_y + 30)
    groups.append(create_element("g", *tick_labels, axis_title, class_="anchor-middle"))
    return build_svg(groups, axis_y + AXIS_HEIGHT, label)


def build_svg(children: Iterable[XmlElement], height: int, label: str, width: int = SVG_WIDTH) -> XmlElement:
    """Return an SVG element of `width` by `height` user units, with the accessible name `label`."""
    return create_element("svg", *children, viewBox=f"0 0 {width} {height}", role="img", **{"aria-label": label})


def round_up_step(min_step: float) -> float:
    """Return the smallest number of the form 1, 2 or 5 times a power of ten that is at least `min_step`."""
    power = 10.0 ** math.floor(math.log10(min_step))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= min_step)


def format_polyline_path(xy: FloatArray) -> str:
    """Return SVG path data for the polyline `xy`, with quantized coordinates and collinear segments merged."""
    points = np.rint(xy * PATH_STEPS_PER_UNIT).astype(np.int64)
    deltas = np.diff(points, axis=0)
    deltas = deltas[deltas.any(axis=1)]
    if len(deltas):
        is_parallel = deltas[:-1, 0] * deltas[1:, 1] == deltas[:-1, 1] * deltas[1:, 0]
        is_same_direction = is_parallel & ((deltas[:-1] * deltas[1:]).sum(axis=1) > 0)
        deltas = np.add.reduceat(deltas, np.flatnonzero(np.concatenate([[True], ~is_same_direction])))
    segments = format_rows("%g %g ", deltas / PATH_STEPS_PER_UNIT).rstrip() or "0 0"
    return format_rows("M%g %g", points[:1] / PATH_STEPS_PER_UNIT) + "l" + segments


def _compute_ticks(minimum: float, maximum: float, max_interval_count: int) -> list[tuple[float, str]]:
    """Return the value and the label of each tick from `minimum` to `maximum`."""
    step = round_up_step((maximum - minimum) / max_interval_count)
    format_spec = f",.{max(0, -math.floor(math.log10(step)))}f"
    values = (index * step for index in range(math.ceil(minimum / step), math.floor(maximum / step) + 1))
    return [(value, format_number(value, format_spec)) for value in values]


def _draw_chart(chart: Chart, length_m: float, bin_width: int) -> Iterator[XmlElement]:
    def to_plot_xy(chainage_m: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        y_fraction = (chart.y_max - values) / (chart.y_max - chart.y_min)
        return np.clip(chainage_m / length_m, 0, 1) * PLOT_WIDTH, np.clip(y_fraction, 0, 1) * PLOT_HEIGHT

    def to_plot_x(chainage_m: float) -> int:
        return round(chainage_m / length_m * PLOT_WIDTH)

    def to_plot_y(value: float) -> int:
        return round((chart.y_max - value) / (chart.y_max - chart.y_min) * PLOT_HEIGHT)

    yield create_element("text", chart.title, y=-6, class_="title")
    for css_class, intervals in chart.shaded_intervals.items():
        for left, right in dict.fromkeys(
            (to_plot_x(interval.start_m), to_plot_x(interval.end_m)) for interval in intervals
        ):
            yield create_element("rect", x=left, width=max(right - left, 1), height=PLOT_HEIGHT, class_=css_class)
    x_ticks = _compute_ticks(0, length_m, MAX_X_INTERVAL_COUNT)
    y_ticks = _compute_ticks(chart.y_min, chart.y_max, MAX_Y_INTERVAL_COUNT)
    grid_lines = [f"M0 {to_plot_y(value)}h{PLOT_WIDTH}" for value, _ in y_ticks]
    grid_lines += [f"M{to_plot_x(chainage_m)} 0v{PLOT_HEIGHT}" for chainage_m, _ in x_ticks]
    yield create_element("path", d="".join(grid_lines), class_="grid")
    tick_labels = (create_element("text", text, x=-6, y=to_plot_y(value) + 4) for value, text in y_ticks)
    yield create_element("g", *tick_labels, class_="anchor-end")
    yield create_element("rect", width=PLOT_WIDTH, height=PLOT_HEIGHT, class_="frame")
    for css_class, series in chart.scatter_series.items():
        yield create_element("path", d=_format_scatter_path(*to_plot_xy(*series), bin_width), class_=css_class)
    if chart.line_series:
        yield create_element("path", d=_format_line_path(*to_plot_xy(*chart.line_series), bin_width), class_="line")
    if chart.limit is not None:
        yield create_element("path", d=f"M0 {to_plot_y(chart.limit)}h{PLOT_WIDTH}", class_="limit")


def _format_line_path(x: FloatArray, y: FloatArray, bin_width: int) -> str:
    """Return path data with the minimum and maximum of `y` in each bin, which preserves peaks. NaN splits the path."""
    is_finite = np.isfinite(y)
    x, y, run_ids = x[is_finite], y[is_finite], np.cumsum(~is_finite)[is_finite]
    if not len(x):
        return ""
    is_bin_start = (np.diff(x // bin_width, prepend=-1) != 0) | (np.diff(run_ids, prepend=-1) != 0)
    bin_starts, bin_ids = np.flatnonzero(is_bin_start), np.cumsum(is_bin_start) - 1
    is_selected = np.diff(run_ids, prepend=-1) + np.diff(run_ids, append=run_ids[-1] + 1) > 0  # the ends of each run
    for ufunc in (np.minimum, np.maximum):
        extremum_indices = np.flatnonzero(y == ufunc.reduceat(y, bin_starts)[bin_ids])
        is_selected[extremum_indices[np.diff(bin_ids[extremum_indices], prepend=-1) != 0]] = True
    xy = np.column_stack([x, y])[is_selected]
    return "".join(map(format_polyline_path, np.split(xy, np.flatnonzero(np.diff(run_ids[is_selected])) + 1)))


def _format_scatter_path(x: FloatArray, y: FloatArray, bin_width: int) -> str:
    """Return path data with one vertical segment for each run of bins that contain a point of `x`, `y`."""
    is_finite = np.isfinite(x) & np.isfinite(y)
    # The first and last rows stay empty, so that every run has a start and an end.
    is_occupied = np.zeros((PLOT_WIDTH // bin_width + 2, PLOT_HEIGHT // MIN_BIN_SIZE + 3), bool)
    is_occupied[_round_to_indices(x[is_finite] / bin_width), _round_to_indices(y[is_finite] / MIN_BIN_SIZE) + 1] = True
    if bin_width > MIN_BIN_SIZE:
        is_occupied[:, 1:-1] |= is_occupied[:, :-2] & is_occupied[:, 2:]
    columns, rows = np.nonzero(np.diff(is_occupied, axis=1))
    top, bottom = rows[::2] * MIN_BIN_SIZE, (rows[1::2] - 1) * MIN_BIN_SIZE
    segment_x = np.minimum(columns[::2] * bin_width, PLOT_WIDTH)
    return format_rows("M%d %dv%d", np.column_stack([segment_x, top, bottom - top]))


def _round_to_indices(values: FloatArray) -> IntArray:
    return (values + 0.5).astype(np.intp)
