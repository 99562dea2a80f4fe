"""The Compare maps panel, which lists the differences between the track map and a reference."""

from functools import partial
from pathlib import Path
from typing import override

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.file_dialogs import prompt_input_file
from trackfit_gui.gui.panels.base import OverlayController, TablePanel
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Overlay
from trackfit_gui.gui.text import create_label, format_distance
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import NumberField, create_button
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import ChainageInterval, Line, Progress, Survey
from trackfit_gui.referencing.comparison import DEFAULT_LIMIT_M, Comparison, Difference, compare
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.formats.crs import use_coordinate_system
lazy from trackfit_gui.project.reference import load_reference

NO_REFERENCE_TEXT = "Open an older release, a project or a reference line to list its differences from the map."
REFERENCE_COLOUR_INDEX = 7  # the last pass hue, which only surveys of eight or more passes use
COMPARISON_JOB_KEY = "compare"


class ComparisonPanel(TablePanel[Difference]):
    """A table of the intervals where the map and the reference differ by more than a limit."""

    def __init__(self, actions: Actions) -> None:
        columns: list[Column[Difference]] = [
            Column("Section", lambda row: row.section if row.in_map else f"{row.section} (reference)"),
            Column("Change", lambda row: row.change.value),
            Column("From (m)", lambda row: row.start_m, 1),
            Column("To (m)", lambda row: row.end_m, 1),
            Column("Mean (m)", lambda row: row.mean_m, 2),
            Column("Maximum (m)", lambda row: row.largest_m, 2),
            Column(
                "Offset (m)",
                lambda row: row.offset_m,
                2,
                "The mean offset of the map from the reference, positive to the right",
            ),
            Column("Sigma (m)", lambda row: row.sigma_m, 2, "The standard deviation of the distance, from both maps"),
        ]
        super().__init__(actions, "map_differences", columns, NO_REFERENCE_TEXT)
        self._overlay_controller = OverlayController(self, self.session)
        self._last_inputs: tuple[object, ...] = ()
        self._open_button = create_button("Compare with…", partial(prompt_reference, actions), "open_reference")
        self._limit_field = NumberField(
            "limit_m", 0.001, 1000.0, "List the intervals that differ by more than this distance"
        )
        self._limit_field.setValue(DEFAULT_LIMIT_M)
        self._limit_field.valueChanged.connect(self.refresh_table)
        self._summary_label = create_label(muted=True)
        self._summary_label.setObjectName("comparison")
        self._summary_label.setIndent(8)
        for widget in (self._open_button, create_label("  Limit "), self._limit_field, self._summary_label):
            self.toolbar.addWidget(widget)
        self.table.row_selected.connect(self.zoom_to_row)
        RefreshScheduler(self, self._show_reference, self.session.reference_changed)

    @override
    def to_selection(self, row: Difference) -> Selection:
        if row.in_map:
            return Selection(section=row.section, interval=ChainageInterval(start_m=row.start_m, end_m=row.end_m))
        return Selection(focus_points=((row.lat, row.lon),))

    @override
    def refresh_table(self) -> None:
        track_map, reference, limit_m = self.session.track_map, self.session.reference, self._limit_field.value()
        self._open_button.setEnabled(bool(self.session.sections))
        if (track_map, reference, limit_m) == self._last_inputs:
            return
        self._last_inputs = track_map, reference, limit_m
        self.table.placeholder_text = "Comparing…" if track_map and reference else NO_REFERENCE_TEXT
        self.table.set_rows(())
        self._summary_label.clear()
        self.session.jobs.cancel_jobs(COMPARISON_JOB_KEY)
        if track_map and reference:
            self.session.jobs.start_job(
                COMPARISON_JOB_KEY,
                lambda progress: compare(track_map, reference, limit_m=limit_m, progress=progress),
                self._show_comparison,
            )

    def _show_reference(self) -> None:
        reference = self.session.reference
        overlays = [Overlay(lines=_extract_lines(reference), colour_index=REFERENCE_COLOUR_INDEX)] if reference else []
        self._overlay_controller.replace_overlays(*overlays)
        self.refresh_table()

    def _show_comparison(self, comparison: Comparison) -> None:
        self.table.placeholder_text = f"No difference exceeds {format_distance(comparison.limit_m)}."
        self.table.set_rows(comparison.differences)
        summary = (
            f"Mean distance {format_distance(comparison.mean_m)}, maximum {format_distance(comparison.largest_m)}, "
            f"over {format_distance(comparison.shared_m)}"
        )
        self._summary_label.setText(summary if comparison.shared_m else "The map and the reference do not overlap")


def prompt_reference(actions: Actions) -> None:
    """Prompt for a map or a reference line, and load it as the session's `reference`."""
    session, import_prompt, system = actions.session, actions.import_prompt, actions.session.project.coordinate_system

    def read_reference(path: Path, progress: Progress) -> TrackMap | Survey:
        with use_coordinate_system(system):
            return load_reference(path, resolve_ambiguity=import_prompt, progress=progress)

    if path := prompt_input_file(actions.window, "Compare with"):
        session.jobs.start_job("reference", partial(read_reference, path), session.set_reference, description="Loading")


def _extract_lines(reference: TrackMap | Survey) -> tuple[Line, ...]:
    if isinstance(reference, TrackMap):
        return tuple(section.vertices for section in reference.sections)
    return tuple(
        Line(lat=survey_pass.lat, lon=survey_pass.lon) for survey_pass in reference.passes if len(survey_pass) > 1
    )
