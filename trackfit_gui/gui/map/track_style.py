"""The line styles that show the evidence grade of each section, and their legend."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetrics, QPainter, QPen

from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.gui.drawing.polylines import create_pen, draw_polyline
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.map.projected_lines import ProjectedLines
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.model import Section
from trackfit_gui.model.topology import EvidenceGrade

LINE_WIDTH_PX = 2.0
CASING_WIDTH_PX = 4.0  # an outline in the background colour separates the line from fixes and imagery
LEGEND_SAMPLE_WIDTH_PX = 30
LEGEND_BOTTOM_MARGIN_PX = 52  # above two footnotes


class TrackStyle(NamedTuple):
    label: str
    colour_role: str = ""  # a field name of `ThemeColours`; empty for the colour of the line
    dashes: tuple[float, ...] = ()  # in line widths; the grades are also distinct without colour vision

    def create_line_pen(self, line_colour: str) -> QPen:
        pen = create_pen(getattr(get_colours(), self.colour_role, line_colour), LINE_WIDTH_PX)
        if self.dashes:
            pen.setCapStyle(Qt.PenCapStyle.FlatCap)
            pen.setDashPattern(self.dashes)
        return pen


STALE_STYLE, PLAIN_STYLE = TrackStyle("out of date", "muted"), TrackStyle("")
# In back-to-front order, so that surveyed track covers unsurveyed track, and an ambiguity covers both.
GRADE_STYLES = {
    grade: TrackStyle(grade.value, *style)
    for grade, style in {
        EvidenceGrade.UNSURVEYED: ("muted", (2.5, 2.0)),
        EvidenceGrade.ACCEPTED: ("success", ()),
        EvidenceGrade.SINGLE_PASS: ("warning", (7.0, 1.5)),
        EvidenceGrade.CONFIRMED: ("", ()),
        EvidenceGrade.AMBIGUOUS: ("danger", (4.0, 1.0, 1.0, 1.0)),
    }.items()
}
STYLES = (STALE_STYLE, PLAIN_STYLE, *GRADE_STYLES.values())


def select_styles(sections: Sequence[Section], stale_names: frozenset[str], *, show_grades: bool) -> IntArray:
    """Return the index into `STYLES` of each of `sections`."""

    def select_style(section: Section) -> TrackStyle:
        if section.name in stale_names:
            return STALE_STYLE
        return GRADE_STYLES[section.evidence.grade] if show_grades and section.evidence else PLAIN_STYLE

    return np.array([STYLES.index(select_style(section)) for section in sections])


def draw_styled_track(
    painter: QPainter, transform: ViewTransform, lines: ProjectedLines, style_index: IntArray, line_colour: str
) -> None:
    """Draw `lines`, each in the style that `style_index` selects."""
    painter.setPen(create_pen(get_colours().canvas, CASING_WIDTH_PX))
    draw_polyline(painter, transform, lines.x, lines.y)
    point_style_index = style_index[lines.line_index]
    for index in np.unique(style_index):
        painter.setPen(STYLES[index].create_line_pen(line_colour))
        has_style = point_style_index == index
        draw_polyline(painter, transform, lines.x[has_style], lines.y[has_style])


def layout_legend(metrics: QFontMetrics, transform: ViewTransform, style_index: IntArray) -> dict[TrackStyle, QRectF]:
    """Return a row in the bottom right corner for each style in `style_index`, unless no grade needs an explanation."""
    styles = [STYLES[index] for index in np.unique(style_index) if STYLES[index].label]
    if set(styles) <= {STALE_STYLE, GRADE_STYLES[EvidenceGrade.CONFIRMED]}:
        return {}
    width_px = LEGEND_SAMPLE_WIDTH_PX + max(metrics.horizontalAdvance(style.label) for style in styles) + 18
    rect = QRectF(
        transform.width - width_px - 4, transform.height - LEGEND_BOTTOM_MARGIN_PX, width_px, metrics.height()
    )
    return {style: rect.translated(0, -index * rect.height()) for index, style in enumerate(styles, 1)}


def draw_legend(painter: QPainter, rows: dict[TrackStyle, QRectF], line_colour: str) -> None:
    """Draw the `rows` that `layout_legend` returned."""
    for style, rect in rows.items():
        painter.fillRect(rect, QColor(get_colours().canvas))
        painter.setPen(QColor(get_colours().foreground))
        text_rect = rect.adjusted(LEGEND_SAMPLE_WIDTH_PX + 12, 0, 0, 0)
        painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, style.label)
        painter.setPen(style.create_line_pen(line_colour))
        painter.drawLine(QLineF(rect.left() + 6, rect.center().y(), text_rect.left() - 6, rect.center().y()))
