"""A generic table view: `Column` objects render rows of any type as plain text that can be copied."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, override

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QIcon, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QStyle, QTableView

from trackfit_gui.gui.text import format_tooltip
from trackfit_gui.gui.theme import get_colours
lazy from trackfit_gui.formats.name_escaping import to_cell

type ModelIndex = QModelIndex | QPersistentModelIndex

ROOT_INDEX = QModelIndex()
MAX_COLUMN_WIDTH_PX = 260
ICON_SIZES_PX = (16, 24, 32, 48)  # for the pixel ratios 1, 1.5, 2 and 3
SAMPLED_ROW_COUNT = 40  # about one screen of rows determines the column widths
CELL_PADDING_PX = 6  # Qt's margins around the text, the icon and the check box of a cell
_DISPLAY_ROLE = Qt.ItemDataRole.DisplayRole
_TOOLTIP_ROLE = Qt.ItemDataRole.ToolTipRole
_ALIGNMENT_ROLE = Qt.ItemDataRole.TextAlignmentRole
_READ_ONLY_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


@dataclass(frozen=True)
class Column[Row]:
    """A column definition. `on_edit` makes its cells editable; `is_checked` and `on_check` add a checkbox."""

    title: str
    get_value: Callable[[Row], Any]
    decimals: int | None = None  # None for a text column
    tooltip: str = ""
    on_edit: Callable[[Row, str], object] | None = None
    is_checked: Callable[[Row], bool] | None = None
    on_check: Callable[[Row, bool], object] | None = None
    get_icon: Callable[[Row], QIcon | None] | None = None
    muted: bool = False
    align_top: bool = False  # for a column adjacent to multi-line text

    @property
    def is_numeric(self) -> bool:
        return self.decimals is not None

    def format_cell(self, row: Row, thousands_separator: str = "") -> str:
        """Return the cell text for `row`, which is empty for None or NaN."""
        value = self.get_value(row)
        if value is None or (isinstance(value, float) and math.isnan(value)):
            return ""
        return f"{value:z{thousands_separator}.{self.decimals}f}" if self.is_numeric else str(value)


class _TableModel(QAbstractTableModel):
    def __init__(self, columns: Sequence[Column[Any]], parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: Sequence[Any] = ()
        self.set_columns(columns)

    def set_columns(self, columns: Sequence[Column[Any]]) -> None:
        self.beginResetModel()
        self.columns = columns
        # Padding separates a left-aligned text column from a right-aligned numeric column before it.
        self._paddings = [
            "",
            *("\N{EN SPACE}" if left.is_numeric and not right.is_numeric else "" for left, right in pairwise(columns)),
        ]
        self.endResetModel()

    @override
    def rowCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.rows)

    @override
    def columnCount(self, parent: ModelIndex = ROOT_INDEX) -> int:
        return len(self.columns)

    @override
    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY_ROLE) -> Any:
        if orientation == Qt.Orientation.Horizontal and role in {_DISPLAY_ROLE, _TOOLTIP_ROLE, _ALIGNMENT_ROLE}:
            column = self.columns[section]
            return {
                _DISPLAY_ROLE: self._paddings[section] + column.title,
                _TOOLTIP_ROLE: format_tooltip(column.tooltip),
                _ALIGNMENT_ROLE: _get_alignment(column),
            }[Qt.ItemDataRole(role)]
        return None

    @override
    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        column, flags = self.columns[index.column()], _READ_ONLY_FLAGS
        if column.on_edit:
            flags |= Qt.ItemFlag.ItemIsEditable
        return flags | Qt.ItemFlag.ItemIsUserCheckable if column.on_check else flags

    @override
    def data(self, index: ModelIndex, role: int = _DISPLAY_ROLE) -> Any:
        if role == _DISPLAY_ROLE:
            return self.format_display_text(index.column(), self.rows[index.row()])
        get_data = _DATA_GETTERS_BY_ROLE.get(role)
        return get_data(self.columns[index.column()], self.rows[index.row()]) if get_data else None

    @override
    def multiData(self, index: ModelIndex, span: Any) -> None:
        """Return all roles of a cell in one call from Qt, because each call waits for the GIL while a worker runs."""
        for position in range(len(span)):
            role_data = span[position]
            if (value := self.data(index, role_data.role())) is None:
                role_data.clearData()
            else:
                role_data.setData(value)

    def format_display_text(self, column_index: int, row: Any) -> str:
        column = self.columns[column_index]
        return self._paddings[column_index] + column.format_cell(row, "" if column.on_edit else ",")

    @override
    def setData(self, index: ModelIndex, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        column, row = self.columns[index.column()], self.rows[index.row()]
        if role == Qt.ItemDataRole.CheckStateRole and column.on_check:
            column.on_check(row, Qt.CheckState(value) == Qt.CheckState.Checked)
        elif column.on_edit and value != column.format_cell(row):
            column.on_edit(row, value)
        return True


def _get_alignment(column: Column[Any]) -> Qt.AlignmentFlag:
    horizontal = Qt.AlignmentFlag.AlignRight if column.is_numeric else Qt.AlignmentFlag.AlignLeft
    return horizontal | (Qt.AlignmentFlag.AlignTop if column.align_top else Qt.AlignmentFlag.AlignVCenter)


def _get_check_state[Row](column: Column[Row], row: Row) -> Qt.CheckState | None:
    if not column.is_checked:
        return None
    return Qt.CheckState.Checked if column.is_checked(row) else Qt.CheckState.Unchecked


def _rasterize_icon(icon: QIcon | None) -> QIcon | None:
    """Return a cached copy of `icon` in the current theme, which Qt paints without calling a Python icon engine."""
    if icon is None:
        return None
    if (key := (icon.cacheKey(), get_colours().foreground)) not in _rasterized_icons:
        _rasterized_icons[key] = QIcon()
        for mode, size_px in product((QIcon.Mode.Normal, QIcon.Mode.Selected), ICON_SIZES_PX):
            _rasterized_icons[key].addPixmap(icon.pixmap(QSize(size_px, size_px), 1.0, mode), mode)
    return _rasterized_icons[key]


_rasterized_icons: dict[tuple[int, str], QIcon] = {}
_DATA_GETTERS_BY_ROLE: dict[int, Callable[[Column[Any], Any], Any]] = {
    _TOOLTIP_ROLE: lambda column, row: None if column.is_numeric else format_tooltip(column.format_cell(row)),
    _ALIGNMENT_ROLE: lambda column, row: _get_alignment(column),
    Qt.ItemDataRole.EditRole: lambda column, row: column.format_cell(row),
    Qt.ItemDataRole.CheckStateRole: _get_check_state,
    Qt.ItemDataRole.ForegroundRole: lambda column, row: QColor(get_colours().muted) if column.muted else None,
    Qt.ItemDataRole.DecorationRole: lambda column, row: (
        _rasterize_icon(column.get_icon(row)) if column.get_icon else None
    ),
}


class Table[Row](QTableView):
    """A table of `Row` objects, which shows `placeholder_text` while it has no rows."""

    row_selected = Signal(object)  # the row that the user selected
    row_activated = Signal(object)  # the row that received a double click or Enter

    def __init__(self, object_name: str, columns: Sequence[Column[Row]], placeholder_text: str = "") -> None:
        super().__init__(wordWrap=False, showGrid=False)
        self.setAlternatingRowColors(True)
        self.setObjectName(object_name)
        self.placeholder_text = placeholder_text
        self.hides_overflow = False  # whether the trailing columns that do not fit are hidden, instead of scrolled to
        self.omitted_column_indices: Container[int] = ()
        self._model, self._is_syncing_selection = _TableModel(columns, self), False
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names often differ only in their suffix
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.add_action("Copy rows", lambda: self.copy_rows(self.selected_rows), QKeySequence.StandardKey.Copy)
        self.add_action("Copy table", lambda: self.copy_rows(self.rows), "Ctrl+Shift+C")
        self.selectionModel().currentRowChanged.connect(self._emit_row_selected)
        self.pressed.connect(self._emit_row_selected)
        self.activated.connect(lambda index: self.row_activated.emit(self.rows[index.row()]))

    @property
    def rows(self) -> Sequence[Row]:
        return self._model.rows

    @property
    def columns(self) -> Sequence[Column[Row]]:
        return self._model.columns

    @property
    def selected_rows(self) -> Sequence[Row]:
        row_indices = sorted(index.row() for index in self.selectionModel().selectedRows())
        return [self.rows[row_index] for row_index in row_indices]

    def add_action(
        self, text: str, on_trigger: Callable[[], object], shortcut: QKeySequence.StandardKey | str = ""
    ) -> QAction:
        """Add a context menu action. `shortcut` is active only while the table has the focus."""
        action = QAction(text, self, shortcutContext=Qt.ShortcutContext.WidgetShortcut)
        action.setShortcut(QKeySequence(shortcut))
        action.triggered.connect(lambda: on_trigger())
        self.addAction(action)
        return action

    def set_rows(self, rows: Sequence[Row]) -> None:
        """Display `rows`. The scroll position and the selection are preserved if the row count is unchanged."""
        if len(rows) == len(self.rows):
            self._model.rows = rows
            self.viewport().update()
        else:
            self._model.beginResetModel()
            self._model.rows = rows
            self._model.endResetModel()
        self.resize_columns()

    def replace_columns(self, old_columns: Sequence[Column[Row]], new_columns: Sequence[Column[Row]]) -> None:
        """Replace each of `old_columns` with the corresponding one of `new_columns`. This clears the selection."""
        replacements = dict(zip(old_columns, new_columns, strict=True))
        self._model.set_columns([replacements.get(column, column) for column in self._model.columns])
        self.resize_columns()

    def resize_columns(self) -> None:
        """Size each column to its contents. The first column absorbs a small difference from the viewport width."""
        first_row_index = max(self.rowAt(0), 0)
        sampled_rows = [self.rows[index] for index in range(len(self.rows))[first_row_index:][:SAMPLED_ROW_COUNT]]
        widths_px, has_overflow = [], False
        for index in range(len(self.columns)):
            is_hidden = has_overflow or index in self.omitted_column_indices
            self.setColumnHidden(index, is_hidden)
            widths_px.append(0 if is_hidden else self._measure_column(index, sampled_rows))
            if self.hides_overflow and index and sum(widths_px) > self.viewport().width() + widths_px[0] // 9:
                self.hideColumn(index)
                widths_px[index], has_overflow = 0, True
        if -widths_px[0] / 8 < (remaining_px := self.viewport().width() - sum(widths_px)) < MAX_COLUMN_WIDTH_PX:
            widths_px[0] += remaining_px
        for index, width_px in enumerate(widths_px):
            if width_px:
                self.setColumnWidth(index, width_px)

    def _measure_column(self, index: int, rows: Sequence[Row]) -> int:
        """Return the width of the column `index` for `rows`.

        `sizeHintForColumn` would call the model for each cell, and wait for the GIL each time.
        """
        column, metrics, get_metric = self.columns[index], self.fontMetrics(), self.style().pixelMetric
        texts = {self._model.format_display_text(index, row) for row in rows}
        width_px = max((metrics.size(0, text).width() for text in texts), default=0) + CELL_PADDING_PX
        if column.is_checked:
            width_px += get_metric(QStyle.PixelMetric.PM_IndicatorWidth) + CELL_PADDING_PX
        if column.get_icon and any(map(column.get_icon, rows)):
            width_px += get_metric(QStyle.PixelMetric.PM_SmallIconSize) + CELL_PADDING_PX
        return min(max(width_px, self.horizontalHeader().sectionSizeHint(index)) + 6, MAX_COLUMN_WIDTH_PX)

    def select_matching_row(self, predicate: Callable[[Row], bool]) -> None:
        """Select the first row that matches `predicate`, unless one is selected. Do not emit `row_selected`."""
        if any(map(predicate, self.selected_rows)):
            return
        self._is_syncing_selection = True
        self.selectionModel().clear()
        if (row_index := next((index for index, row in enumerate(self.rows) if predicate(row)), None)) is not None:
            self.setCurrentIndex(self._model.index(row_index, 0))
        self._is_syncing_selection = False

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.resize_columns()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(get_colours().muted))
                text_rect = self.viewport().rect().adjusted(16, 4, -16, -4)
                painter.drawText(
                    text_rect, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.placeholder_text
                )

    def copy_rows(self, rows: Sequence[Row]) -> None:
        """Copy the header and `rows` as tab-separated values, with text escaped against formula injection."""
        columns = self._model.columns
        header = [column.title.replace("-\n", "").replace("\n", " ") for column in columns]
        records = [
            [column.format_cell(row) if column.is_numeric else to_cell(column.format_cell(row)) for column in columns]
            for row in rows
        ]
        QApplication.clipboard().setText("".join("\t".join(record) + "\n" for record in [header, *records]))

    def _emit_row_selected(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_syncing_selection:
            self.row_selected.emit(self.rows[index.row()])
