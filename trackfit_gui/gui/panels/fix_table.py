"""The table of fixes. It formats only the visible cells, so its cost does not depend on the row count."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, Signal

from trackfit_gui.geometry.arrays import BoolArray, IntArray, find_true_runs
from trackfit_gui.gui.fix_style import FixDisplay, FixStyles
from trackfit_gui.gui.icons import get_swatch_icon
from trackfit_gui.gui.selection import SelectedFixes, Selection
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.table import Column, Table
from trackfit_gui.model import FixQuality, FixStatus, Progress
from trackfit_gui.project import Project
from trackfit_gui.project.fix_records import FixRecords

# Qt searches the selection ranges for every painted cell, so a more fragmented selection is cleared.
MAX_SELECTION_RANGE_COUNT = 1000
MAX_COPIED_ROW_COUNT = 20_000  # formatting this many rows blocks the window for about a second


class _Field(NamedTuple):
    title: str
    column_name: str  # the attribute of `FixRecords`
    decimals: int | None = None
    tooltip: str = ""
    convert_value: Callable[[FixRecords, float], object] = lambda _, value: value
    unknown_value: float = np.nan  # the column is hidden if it has no other value


def _format_time(_: FixRecords, time_s: float) -> str:
    return "" if np.isnan(time_s) else str(np.datetime64(round(1000 * time_s), "ms")).replace("T", " ")[:-1]


_FIELDS = (
    _Field("Pass", "pass_index", convert_value=lambda records, index: records.pass_names[int(index)]),
    _Field("Fix", "fix_index", 0, "The number of the fix in its pass", lambda _, index: index + 1),
    _Field("Status", "status", None, "", lambda _, code: FixStatus(int(code)).label),
    _Field("Residual (m)", "residual_m", 3, "The offset from the fitted line after correction. It sorts by magnitude."),
    _Field("Quality", "quality", None, "", lambda _, code: FixQuality(int(code)).label, FixQuality.UNKNOWN),
    _Field("Accuracy (m)", "accuracy_m", 3, "The horizontal accuracy that the receiver stated"),
    _Field("Speed (km/h)", "speed_km_per_h", 1, "From the previous and the next fix"),
    _Field("Time (UTC)", "time_s", convert_value=_format_time),
    _Field(
        "Section",
        "section_index",
        convert_value=lambda records, index: records.sections[int(index)].name if index >= 0 else "",
        unknown_value=-1,
    ),
    _Field("Chainage (m)", "chainage_m", 1),
)


@dataclass(frozen=True, eq=False)
class FixListing:
    """The rows of `styles.records` that pass the filter, in display order."""

    styles: FixStyles
    rows: IntArray
    empty_column_indices: frozenset[int]


class FixTable(Table[int]):
    """A sortable table whose selected rows are the session's selected fixes. A row is an index into `FixRecords`."""

    listing_changed = Signal()

    def __init__(self, session: Session) -> None:
        self.listing = _list_fixes(Project(), FixDisplay(), -1, False, Progress())
        super().__init__("fixes", [self._create_column(field) for field in _FIELDS], "No fixes to list.")
        self._session, self._is_updating = session, False
        self._displayed_selection: SelectedFixes | None = None
        self.verticalHeader().setMinimumSectionSize(row_height_px := self.fontMetrics().height() + 2)
        self.verticalHeader().setDefaultSectionSize(row_height_px)
        header = self.horizontalHeader()
        # With the table's selection model, the header would query every selected row each time that it is painted.
        header.setSelectionModel(QItemSelectionModel(self.model(), header))
        header.sectionPressed.disconnect()  # it would select all rows of the column
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.sortIndicatorChanged.connect(self.scrollToTop)
        self.selectionModel().selectionChanged.connect(self._publish_selection)
        self.row_activated.connect(session.zoom_requested)
        signals = session.project_changed, session.fix_display_changed, header.sortIndicatorChanged
        RefreshScheduler(self, self._start_listing, *signals)
        RefreshScheduler(self, self._follow_selection, session.selection_changed)

    @property
    @override
    def selected_rows(self) -> Sequence[int]:
        return self.listing.rows[self._compute_selection_mask()].data

    @override
    def copy_rows(self, rows: Sequence[int]) -> None:
        if len(rows) <= MAX_COPIED_ROW_COUNT:
            super().copy_rows(rows)
        else:
            message = f"Cannot copy {len(rows):,} rows: the maximum is {MAX_COPIED_ROW_COUNT:,}. Select fewer fixes."
            self._session.error_reported.emit(message)

    def _create_column(self, field: _Field) -> Column[int]:
        def get_value(row: int) -> object:
            records = self.listing.styles.records
            return field.convert_value(records, getattr(records, field.column_name)[row])

        def get_colour(row: int) -> str:
            return self.listing.styles.get_colour(get_colours(), int(self.listing.styles.colour_index[row]))

        get_icon = (lambda row: get_swatch_icon(get_colour(row))) if field is _FIELDS[0] else None
        return Column(field.title, get_value, field.decimals, field.tooltip, get_icon=get_icon)

    def _start_listing(self) -> None:
        header, project, display = self.horizontalHeader(), self._session.project, self._session.fix_display
        sort_order = header.sortIndicatorSection(), header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        self._session.jobs.start_job(
            "fix table", lambda progress: _list_fixes(project, display, *sort_order, progress), self._set_listing
        )

    def _set_listing(self, listing: FixListing) -> None:
        if listing.styles.display.fix_filter != self.listing.styles.display.fix_filter:
            self.scrollToTop()
        self.listing, self.omitted_column_indices, self._is_updating = listing, listing.empty_column_indices, True
        self.set_rows(listing.rows.data)  # a memoryview is a sequence of Python integers
        self._is_updating = False
        self._select_fixes(self._session.selection.fixes)
        self.listing_changed.emit()

    def _follow_selection(self) -> None:
        if (fixes := self._session.selection.fixes) is not self._displayed_selection:
            self._select_fixes(fixes)
            if fixes and (indices := np.flatnonzero(self._compute_selection_mask())).size:
                self.scrollTo(self.model().index(int(indices[0]), 0), self.ScrollHint.PositionAtCenter)

    def _select_fixes(self, fixes: SelectedFixes | None) -> None:
        """Select the listed rows of `fixes`, without changing the session's selection."""
        model, selection = self.model(), QItemSelection()
        is_selected = fixes.compute_mask(self.listing.styles.records)[self.listing.rows] if fixes else np.zeros(0, bool)
        if np.count_nonzero(np.diff(is_selected)) <= 2 * MAX_SELECTION_RANGE_COUNT:
            for run in find_true_runs(is_selected):
                selection.select(model.index(run.start, 0), model.index(run.stop - 1, model.columnCount() - 1))
        self._displayed_selection, self._is_updating = fixes, True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        if not (selection.isEmpty() or selection.contains(self.currentIndex())):
            self.setAutoScroll(False)
            self.selectionModel().setCurrentIndex(
                selection.first().topLeft(), QItemSelectionModel.SelectionFlag.NoUpdate
            )
            self.setAutoScroll(True)
        self._is_updating = False

    def _publish_selection(self) -> None:
        if not self._is_updating:
            rows = np.asarray(self.selected_rows)
            self._displayed_selection = SelectedFixes(self.listing.styles.records, rows) if len(rows) else None
            self._session.set_selection(Selection(fixes=self._displayed_selection))

    def _compute_selection_mask(self) -> BoolArray:
        """Return whether each listed row is selected. Unlike `selectedRows`, this creates no index per row."""
        is_selected = np.zeros(len(self.listing.rows), bool)
        for selection_range in self.selectionModel().selection().toList():
            is_selected[selection_range.top() : selection_range.bottom() + 1] = True
        return is_selected


def _list_fixes(
    project: Project, display: FixDisplay, sort_index: int, descending: bool, progress: Progress
) -> FixListing:
    """List the fixes of `display`, sorted by column `sort_index` unless it is -1, with unknown values last."""
    styles, empty_column_indices = FixStyles.from_project(project, display), set()
    rows = np.flatnonzero(styles.is_visible)
    for index, field in enumerate(_FIELDS):
        progress.check_cancelled()
        values = getattr(styles.records, field.column_name)
        is_unknown = np.isnan(values) | (values == field.unknown_value)
        if index and is_unknown.all():
            empty_column_indices.add(index)
        if index == sort_index:
            keys = np.where(is_unknown[rows], np.nan, np.abs(values[rows]))
            rows = rows[np.argsort(-keys if descending else keys, kind="stable")]
    return FixListing(styles, rows, frozenset(empty_column_indices))
