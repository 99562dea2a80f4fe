"""The plan sheets of the PDF report: the map to a stated scale in a projected grid, after an index of the sheets."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import shapely

from trackfit_gui.formats.crs import format_crs_name
from trackfit_gui.formats.maps.grid import Grid
from trackfit_gui.formats.maps.markup import XmlElement
from trackfit_gui.formats.maps.report import plan_drawing
from trackfit_gui.formats.maps.report.charts import build_svg, create_element, format_polyline_path, round_up_step
from trackfit_gui.formats.maps.report.content import Report
from trackfit_gui.formats.maps.report.document import Figure, PlanSheet, Properties
from trackfit_gui.formats.maps.report.formatting import shorten_text
from trackfit_gui.formats.maps.report.overview import describe_extent
from trackfit_gui.formats.maps.report.sheet_annotations import annotate_sections
from trackfit_gui.formats.maps.report.sheet_layout import (
    DRAWING_SIZE,
    FRAME_ORIGIN,
    FRAME_SIZE,
    UNITS_PER_MM,
    SheetLayout,
    SheetView,
    Tile,
)
from trackfit_gui.formats.maps.report.survey import describe_survey_dates
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Progress, TrackFitError
from trackfit_gui.model.job_details import JOB_FIELD_LABELS

MIN_GRID_SPACING_MM, MIN_SCALE_BAR_MM, SCALE_BAR_PART_COUNT = 40, 50, 5
MAX_TITLE_BLOCK_TEXT_LENGTH = 80  # two lines; the summary has the full text
(LEFT, TOP), (RIGHT, BOTTOM) = FRAME_ORIGIN.tolist(), (FRAME_ORIGIN + FRAME_SIZE).tolist()


class PlanSheetSet:
    """The sheets of `report` at 1:`scale`, or at the default scale. Construction raises if there are too many."""

    def __init__(self, report: Report, scale: int | None, progress: Progress) -> None:
        self._report, self._progress, self._grid = report, progress, _select_grid(report)
        self._features = plan_drawing.PlanFeatures.from_map(
            report.track_map, report.verdict, self._grid.to_xy, progress
        )
        self._layout = SheetLayout.from_features(self._features, scale)
        self._section_tree = _build_line_tree(self._features.section_xy)
        self._line_trees = {css_class: _build_line_tree(lines) for css_class, lines in self._features.lines.items()}
        crs = self._grid.transformation.crs
        self._grid_name = format_crs_name(crs) if crs.name != "unknown" else self._grid.description
        self._survey_dates = describe_survey_dates(report.track_map)

    def generate_sheets(self) -> Iterator[PlanSheet]:
        """Yield the index, if there are several sheets, and then each sheet."""
        layout = self._layout
        if len(layout.numbers) > 1:
            view = layout.create_index_view()
            children = [*self._draw_lines(view), *self._draw_index(view)]
            yield self._build_sheet("Sheet index", view, children, list(self._features.lines))
        for tile, number in layout.numbers.items():
            self._progress.check_cancelled()
            yield self._build_detail_sheet(tile, f"Sheet {number:,} of {len(layout.numbers):,}")

    def _build_detail_sheet(self, tile: Tile, label: str) -> PlanSheet:
        features, view = self._features, self._layout.create_view(tile)
        indices = np.flatnonzero(view.contains_points(features.pin_xy))
        pins, pin_xy = [features.pins[index] for index in indices], view.to_svg_xy(features.pin_xy[indices])
        ambiguity_xy = view.to_svg_xy(features.ambiguity_xy[view.contains_points(features.ambiguity_xy)])
        markers = plan_drawing.group_markers(pins, pin_xy, ambiguity_xy)
        section_indices = sorted(self._section_tree.query(shapely.box(*view.bounds)).tolist())
        sections = [(self._report.track_map.sections[index], features.section_xy[index]) for index in section_indices]
        labels = plan_drawing.LabelLayout((LEFT, TOP, RIGHT, BOTTOM), (view.to_svg_xy(xy) for _, xy in sections))
        labels.reserve_box(RIGHT - 80, TOP, RIGHT, TOP + 70)  # the north arrow
        self._label_neighbours(tile, labels)
        for x, y in pin_xy.tolist():
            labels.reserve_box(x - 4, y - 4, x + 4, y + 4)
        for pin, (x, y) in sorted(zip(pins, pin_xy.tolist(), strict=True), key=lambda pair: not pair[0].surveyed):
            labels.add_label(pin.name, x, y, "pin-label")
        children = [*self._draw_lines(view), *annotate_sections(sections, view, labels)]
        children += [plan_drawing.draw_markers(css_class, xy) for css_class, xy in markers.items()]
        return self._build_sheet(
            label, view, [*children, *labels.elements], [*features.lines, *markers, "tangent-point"]
        )

    def _label_neighbours(self, tile: Tile, labels: plan_drawing.LabelLayout) -> None:
        centre_x, centre_y = (LEFT + RIGHT) / 2, (TOP + BOTTOM) / 2
        edges = {
            (0, 1): (centre_x, TOP),
            (0, -1): (centre_x, BOTTOM),
            (1, 0): (RIGHT, centre_y),
            (-1, 0): (LEFT, centre_y),
        }
        for (east, north), (x, y) in edges.items():
            if number := self._layout.numbers.get((tile[0] + east, tile[1] + north)):
                directions = [(shift * north - east, shift * east + north) for shift in (0, 1, -1)]  # into the frame
                labels.add_label(f"Joins sheet {number:,}", x, y, "note-label", directions)

    def _draw_lines(self, view: SheetView) -> Iterator[XmlElement]:
        for css_class, tree in self._line_trees.items():
            lines = tree.geometries[np.sort(tree.query(shapely.box(*view.bounds)))]
            parts = shapely.get_parts(shapely.clip_by_rect(lines, *view.bounds))
            path_data = "".join(format_polyline_path(view.to_svg_xy(shapely.get_coordinates(part))) for part in parts)
            yield create_element("path", d=path_data, class_=css_class)

    def _draw_index(self, view: SheetView) -> Iterator[XmlElement]:
        layout = self._layout
        width, height = (layout.tile_size_m * view.units_per_m).round(1).tolist()
        font_size = min(22, round(0.6 * height, 1))
        for tile, number in layout.numbers.items():
            x, y = view.to_svg_xy(layout.create_view(tile).centre_xy).round(1).tolist()
            left, top = round(x - width / 2, 1), round(y - height / 2, 1)
            yield create_element("rect", x=left, y=top, width=width, height=height, class_="sheet-outline")
            position = {"x": left + font_size / 4, "y": top + font_size}
            yield create_element("text", str(number), **position, style=f"font-size:{font_size}px", class_="title")

    def _build_sheet(self, label: str, view: SheetView, children: list[XmlElement], legend: list[str]) -> PlanSheet:
        width, height = DRAWING_SIZE.tolist()
        elements = [
            *_draw_grid(view, self._grid.unit_m),
            *children,
            create_element("rect", x=LEFT, y=TOP, width=RIGHT - LEFT, height=BOTTOM - TOP, class_="sheet-outline"),
            *plan_drawing.draw_north_arrow(RIGHT - 40, TOP + 30, "Grid north"),
            *_draw_scale_bar(view, height - 22),
            *plan_drawing.draw_legend(legend, RIGHT, height - 16),
        ]
        figure = Figure(build_svg(elements, height, label, width))
        return PlanSheet(
            label, figure, (width / UNITS_PER_MM, height / UNITS_PER_MM), self._build_title_block(label, view)
        )

    def _build_title_block(self, label: str, view: SheetView) -> list[Properties]:
        report, transformation = self._report, self._grid.transformation
        job, required_m = report.track_map.job, report.verdict.required_m
        values = vars(job) | {"title": job.title or describe_extent(report.track_map), "dates": self._survey_dates}
        lat, lon = transformation.to_wgs84(
            x=view.centre_xy[:1] / self._grid.unit_m, y=view.centre_xy[1:] / self._grid.unit_m
        )
        columns = [
            *(
                {JOB_FIELD_LABELS[name]: values[name] for name in names}
                for names in (("title", "number", "client"), ("organisation", "surveyor", "dates"))
            ),
            {
                "Grid": self._grid_name,
                "Grid unit": transformation.unit_symbol,
                "Scale factor": f"{self._grid.compute_scale_factors(lat=lat, lon=lon).mean():.5f} at the centre",
                "Chainage": "in metres, from the start of each section",
            },
            {
                "Sheet": label,
                "Scale": f"1:{view.scale:,} on A3 at 100%",
                "Verdict": report.verdict.outcome
                + (f", at a required accuracy of {required_m:g} m" if required_m else ""),
                "Fingerprint": report.short_fingerprint,
            },
        ]
        return [
            Properties.from_optional_values(
                {name: shorten_text(value, MAX_TITLE_BLOCK_TEXT_LENGTH) for name, value in column.items()}
            )
            for column in columns
        ]


def _select_grid(report: Report) -> Grid:
    """Return the grid of the report's tables unless it would distort the sheets, else the UTM zone or a local grid."""
    track_map, line = report.track_map, report.track_map.sections[len(report.track_map.sections) // 2].vertices
    utm_code = (32601 if line.lat[0] >= 0 else 32701) + int((line.lon[0] + 180) % 360 // 6)
    candidates = [(report.grid.system.crs, report.grid.system.transformation)] if report.grid else []
    for crs, transformation in (*candidates, (f"EPSG:{utm_code}", "")):
        with suppress(TrackFitError):  # also raised beyond the latitudes of UTM
            grid = Grid.from_crs(crs, track_map, transformation or None)
            grid.check_distortion(track_map)
            return grid
    return Grid.create_local(track_map)


def _build_line_tree(lines_xy: list[FloatArray]) -> shapely.STRtree:
    return shapely.STRtree([shapely.LineString(xy) for xy in lines_xy])


def _draw_grid(view: SheetView, unit_m: float) -> Iterator[XmlElement]:
    """Yield the grid lines, with their eastings above the frame and their northings to its left, in `unit_m`."""
    west, south, east, north = np.divide(view.bounds, unit_m)
    step = round(round_up_step(MIN_GRID_SPACING_MM * UNITS_PER_MM / view.units_per_m / unit_m))
    path_data = ""
    for easting in range(math.ceil(west / step) * step, math.floor(east) + 1, step):
        x = round(view.to_svg_xy(np.array([easting * unit_m, 0]))[0], 2)
        path_data += f"M{x} {TOP}V{BOTTOM}"
        yield create_element("text", f"E {easting}", x=x, y=TOP - 6, class_="anchor-middle")
    for northing in range(math.ceil(south / step) * step, math.floor(north) + 1, step):
        y = round(view.to_svg_xy(np.array([0, northing * unit_m]))[1], 2)
        path_data += f"M{LEFT} {y}H{RIGHT}"
        transform = f"translate({LEFT - 6} {y})rotate(-90)"
        yield create_element("text", f"N {northing}", transform=transform, class_="anchor-middle")
    yield create_element("path", d=path_data, class_="grid")


def _draw_scale_bar(view: SheetView, top: int) -> Iterator[XmlElement]:
    part_m = round_up_step(MIN_SCALE_BAR_MM * UNITS_PER_MM / view.units_per_m) / SCALE_BAR_PART_COUNT
    width, end_index = part_m * view.units_per_m, SCALE_BAR_PART_COUNT
    unit_m, unit = (1000, "km") if part_m >= 1000 else (1, "m")
    for index in range(end_index + 1):
        x = round(LEFT + index * width, 2)
        text = f"{index * part_m / unit_m:,g}{f' {unit}' * (index == end_index)}"
        yield create_element("text", text, x=x, y=top - 5, class_="anchor-middle")
        if index < end_index:
            css_class = "sheet-outline" if index % 2 else "scale-bar"
            yield create_element("rect", x=x, y=top, width=round(width, 2), height=7, class_=css_class)
    yield create_element("text", f"1:{view.scale:,}", x=round(LEFT + end_index * width + 30), y=top + 7, class_="title")
