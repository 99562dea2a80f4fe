"""A vertical view of one table row, for a table whose columns do not all fit in its dock."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QSize

from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.gui.widgets.wrapped_table import WrappedTable


class FieldSheet[Row](WrappedTable[tuple[Column[Row], Row]]):
    """One line for each editable column: its title, and its value in one row."""

    def __init__(self, object_name: str) -> None:
        columns: list[Column[tuple[Column[Row], Row]]] = [
            Column("Field", lambda field: field[0].title, muted=True),
            Column("Value", lambda field: field[0].format_cell(field[1]), on_edit=_edit_field),
        ]
        super().__init__(object_name, columns)
        self.setAlternatingRowColors(False)

    @override
    def sizeHint(self) -> QSize:
        return QSize(super().sizeHint().width(), self.maximumHeight() if self.rows else 0)

    def show_row(self, columns: Sequence[Column[Row]], row: Row) -> None:
        """Display the editable `columns` of `row`, and limit the height to theirs."""
        self.set_rows([(column, row) for column in columns if column.on_edit])
        self.setMaximumHeight(self.verticalHeader().length() + 2 * self.frameWidth())


def _edit_field[Row](field: tuple[Column[Row], Row], text: str) -> None:
    column, row = field
    assert column.on_edit
    column.on_edit(row, text)
