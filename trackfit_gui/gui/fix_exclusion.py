"""Exclusion and restoration of fixes, shared by the lassos of the map and of the Offsets plot, and by the fix table."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.drawing.view_transform import ViewTransform
from trackfit_gui.gui.fix_style import FixLayer
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import format_count
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.project import edits
from trackfit_gui.project.fix_records import FixRecords


def edit_exclusions(session: Session, records: FixRecords, rows: IntArray, *, restore: bool, suffix: str = "") -> None:
    """Exclude or restore the `rows` of `records` as one undo step. `suffix` follows the count in the status message."""
    current_records = FixRecords(session.project)
    rows = rows if current_records.has_same_rows(records) else rows[:0]
    rows = rows[current_records.is_excluded[rows] == restore]
    verb, edit_fixes = ("Restore", edits.restore_fixes) if restore else ("Exclude", edits.exclude_fixes)
    session.apply_edit(f"{verb} fixes", lambda project: edit_fixes(project, records.group_by_pass(rows)))
    count_text = format_count(len(rows), "fix", "fixes")
    session.show_status(f"{verb}d {count_text}{suffix}" if len(rows) else f"No fixes{suffix} to {verb.lower()}")


def apply_lasso(
    session: Session, layer: FixLayer, transform: ViewTransform, polygon_px: Sequence[QPointF], *, restore: bool
) -> None:
    """Exclude or restore the fixes of `layer` inside `polygon_px`. If a pass is selected, only that pass is edited."""
    records, rows, pass_name = (
        layer.records,
        layer.find_enclosed_rows(transform, polygon_px),
        session.selection.pass_name,
    )
    if pass_name in records.pass_sizes:
        rows = rows[records.pass_index[rows] == records.pass_names.index(pass_name)]
    edit_exclusions(session, records, rows, restore=restore, suffix=f" of {pass_name}" if pass_name else "")


def draw_lasso(painter: QPainter, polygon_px: Sequence[QPointF], *, restore: bool) -> None:
    """Draw the outline `polygon_px`, in the colour for restoring or for excluding."""
    colour = get_colours().success if restore else get_colours().danger
    painter.setPen(create_pen(colour, 1.5))
    painter.setBrush(apply_opacity(colour, 0.12))
    painter.drawPolygon(list(polygon_px), Qt.FillRule.WindingFill)
