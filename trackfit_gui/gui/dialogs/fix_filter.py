"""The dialog that edits the fix filter."""

import math
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, time

import numpy as np
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.widgets.fields import configure_widget, create_hbox, parse_number
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.model import FixQuality, FixStatus, TrackFitError
from trackfit_gui.project.fix_records import UNBOUNDED, Bounds, FixFilter, FixRecords

# The label and the unit of each numeric field of `FixFilter`.
NUMERIC_FIELDS = {
    "speed_km_per_h": ("Speed", "km/h"),
    "accuracy_m": ("Stated accuracy", "m"),
    "residual_m": ("Absolute residual", "m"),
}
CHECK_BOX_COLUMN_COUNT = 2


class FixFilterDialog(FormDialog):
    """A form with the criteria of `fix_filter`. It lists the passes, flags and statuses that occur in `records`."""

    def __init__(self, actions: Actions, records: FixRecords, fix_filter: FixFilter) -> None:
        description = "Every view shows only the fixes that meet all criteria. The filter does not change the fit."
        super().__init__(actions.window, "Filter fixes", description, "Filter")
        self._pass_combo = configure_widget(QComboBox(), "pass_name")
        self._pass_combo.addItem("All passes", "")
        for name in records.pass_names:
            self._pass_combo.addItem(name, name)
        self._pass_combo.setCurrentIndex(max(self._pass_combo.findData(fix_filter.pass_name), 0))
        self.form.addRow("Pass", self._pass_combo)
        self._quality_boxes = self._add_check_boxes("Quality flag", FixQuality, records.quality, fix_filter.qualities)
        self._status_boxes = self._add_check_boxes("Status", FixStatus, records.status, fix_filter.statuses)
        self._time_fields = self._add_bound_fields("time_s", "Date (UTC)", map(_format_time, fix_filter.time_s))
        for field, time_s in zip(self._time_fields, _compute_range(records.time_s), strict=True):
            field.setPlaceholderText(_format_time(time_s) or "no dates")
        self._numeric_fields = {
            name: self._add_bound_fields(name, f"{label} ({unit})", map(_format_number, getattr(fix_filter, name)))
            for name, (label, unit) in NUMERIC_FIELDS.items()
        }

    def build_filter(self) -> FixFilter:
        """Return the filter that the form specifies. Raise `TrackFitError` for an invalid field."""
        bounds: dict[str, Bounds] = {}
        for name, fields in self._numeric_fields.items():
            minimum, maximum = (parse_number(field.text(), NUMERIC_FIELDS[name][0]) for field in fields)
            bounds[name] = -math.inf if minimum is None else minimum, math.inf if maximum is None else maximum
        start_text, end_text = (field.text().strip() for field in self._time_fields)
        return FixFilter(
            pass_name=self._pass_combo.currentData(),
            qualities=frozenset(quality for quality, box in self._quality_boxes.items() if box.isChecked()),
            statuses=frozenset(status for status, box in self._status_boxes.items() if box.isChecked()),
            time_s=(
                _parse_time(start_text, time.min) if start_text else -math.inf,
                _parse_time(end_text, time.max) if end_text else math.inf,
            ),
            **bounds,
        )

    def _add_check_boxes[Code: (FixQuality, FixStatus)](
        self, label: str, code_type: type[Code], codes: IntArray, checked_codes: frozenset[Code]
    ) -> dict[Code, QCheckBox]:
        """Add a box for each value of `code_type`. A checked value that does not occur in `codes` is hidden."""
        fix_counts, grid, boxes = np.bincount(codes, minlength=len(code_type)), QGridLayout(), {}
        for code in code_type:
            box = boxes[code] = QCheckBox(f"{code.label} ({fix_counts[code]:,})", self)
            box.setObjectName(code.label)
            box.setChecked(code in checked_codes)
            if fix_counts[code] or not box.isChecked():
                grid.addWidget(box, *divmod(grid.count(), CHECK_BOX_COLUMN_COUNT))
            else:
                box.hide()
        self.form.addRow(label, grid)
        return boxes

    def _add_bound_fields(self, name: str, label: str, texts: Iterable[str]) -> list[QLineEdit]:
        fields = [
            configure_widget(QLineEdit(text, placeholderText="no limit"), f"{prefix}_{name}")
            for prefix, text in zip(("min", "max"), texts, strict=True)
        ]
        self.form.addRow(label, create_hbox(fields[0], create_label("to"), fields[1]))
        return fields


def show_fix_filter_dialog(actions: Actions) -> None:
    session = actions.session
    dialog = FixFilterDialog(actions, FixRecords(session.project), session.fix_display.fix_filter)
    dialog.run_modal(lambda: session.set_fix_display(replace(session.fix_display, fix_filter=dialog.build_filter())))


def _compute_range(values: FloatArray) -> Bounds:
    return (np.nanmin(values), np.nanmax(values)) if np.isfinite(values).any() else UNBOUNDED


def _format_number(value: float) -> str:
    return f"{value:.12g}" if math.isfinite(value) else ""


def _format_time(time_s: float) -> str:
    return f"{datetime.fromtimestamp(math.floor(time_s), UTC):%Y-%m-%d %H:%M:%S}" if math.isfinite(time_s) else ""


def _parse_time(text: str, default_time: time) -> float:
    """Return the Unix time of the ISO 8601 `text`, in UTC unless it has an offset. A date gets `default_time`."""
    try:
        is_date = len(text) <= len("YYYY-MM-DD")
        timestamp = (
            datetime.combine(date.fromisoformat(text), default_time) if is_date else datetime.fromisoformat(text)
        )
    except ValueError:
        raise TrackFitError(f"The date must have the form 2026-06-01 or 2026-06-01 08:30, not “{text}”.") from None
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp()
