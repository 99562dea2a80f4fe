"""The Verify panel, which tests new logs against the map without adding them to the project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import override

import numpy as np

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.file_dialogs import prompt_directory, prompt_input_files
from trackfit_gui.gui.panels.base import OverlayController, TablePanel
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.session import Overlay
from trackfit_gui.gui.text import create_label, format_count
from trackfit_gui.gui.widgets.fields import create_button
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import ChainageInterval, Line, Progress, Survey
from trackfit_gui.project import Project
from trackfit_gui.project.update import Update, update_project
from trackfit_gui.track_map import TrackMap
from trackfit_gui.verification.result import Verification, format_date
lazy from trackfit_gui.formats.logs import read_survey
lazy from trackfit_gui.verification.verifier import verify

NO_LOGS_TEXT = "Open new logs to test them against the map. They are not added to the project."
VERIFY_JOB_KEY = "verify"
CHANGE_COLOUR_INDEX, UNMAPPED_COLOUR_INDEX = 7, 6  # the last pass hues, which small surveys do not use
DEVIATION_ZOOM_M = 200.0  # to each side: half the window in which a deviation is measured


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One row of the table."""

    kind: str
    location: str
    selection: Selection
    start_m: float | None = None
    end_m: float | None = None
    offset_m: float | None = None
    sigma_m: float | None = None
    detectable_m: float | None = None
    pass_count: int = 1
    first_seen: str = ""


class VerificationPanel(TablePanel[Finding]):
    """A table of the changes, unmapped track and single-pass deviations, followed by the status of each section."""

    def __init__(self, actions: Actions) -> None:
        columns: list[Column[Finding]] = [
            Column("Finding", lambda row: row.kind),
            Column("Location", lambda row: row.location),
            Column("From (m)", lambda row: row.start_m, 0),
            Column("To (m)", lambda row: row.end_m, 0),
            Column("Offset (m)", lambda row: row.offset_m, 2, "From the map to the track, positive to the right"),
            Column("Sigma (m)", lambda row: row.sigma_m, 2),
            Column("Detectable (m)", lambda row: row.detectable_m, 2, "The slew over 400 m that these logs would show"),
            Column("Passes", lambda row: row.pass_count, 0),
            Column("First seen", lambda row: row.first_seen),
        ]
        super().__init__(actions, "findings", columns, NO_LOGS_TEXT)
        self._actions = actions
        self._survey: Survey | None = None
        self._overlay_controller = OverlayController(self, self.session)
        self._last_inputs: tuple[object, ...] = ()
        self._open_buttons = [
            create_button(
                "Verify logs…", lambda: self._load_logs(prompt_input_files(self, "Verify logs")), "verify_logs"
            ),
            create_button("Verify a directory…", self._prompt_directory),
        ]
        self._update_button = create_button(
            "Update the map", self._start_update, "update_map", "Add these logs to the project, and fit it again"
        )
        self._summary_label = create_label(muted=True)
        self._summary_label.setObjectName("verification")
        self._summary_label.setIndent(8)
        for widget in (*self._open_buttons, self._update_button, self._summary_label):
            self.toolbar.addWidget(widget)
        self.table.row_selected.connect(self.zoom_to_row)
        self.session.project_replaced.connect(lambda: self._set_survey(None))

    @override
    def to_selection(self, row: Finding) -> Selection:
        return row.selection

    @override
    def refresh_table(self) -> None:
        track_map, survey = self.session.track_map, self._survey
        for button in self._open_buttons:
            button.setEnabled(bool(self.session.sections))
        self._update_button.setEnabled(bool(survey and self.session.survey.passes))
        if (track_map, survey) == self._last_inputs:
            return
        self._last_inputs = track_map, survey
        self.table.placeholder_text = NO_LOGS_TEXT
        self.table.set_rows(())
        self._summary_label.clear()
        self._overlay_controller.replace_overlays()
        self.session.jobs.cancel_jobs(VERIFY_JOB_KEY)
        if track_map and survey:

            def run_verification(progress: Progress) -> tuple[Verification, tuple[Line, ...]]:
                verification = verify(track_map, survey, progress=progress)
                return verification, _trace_changes(track_map, verification)

            self.session.jobs.start_job(
                VERIFY_JOB_KEY,
                run_verification,
                lambda result: self._show_verification(*result),
                description="Verifying",
            )

    def _prompt_directory(self) -> None:
        if directory := prompt_directory(self, "Verify a directory of logs"):
            self._load_logs([directory])

    def _load_logs(self, paths: Sequence[Path]) -> None:
        import_prompt = self._actions.import_prompt
        if paths:
            self.session.jobs.start_job(
                "verification logs",
                lambda progress: read_survey(
                    paths, skip_unreadable=True, resolve_ambiguity=import_prompt, progress=progress
                ),
                self._set_survey,
                description="Loading",
            )

    def _set_survey(self, survey: Survey | None) -> None:
        self._survey = survey
        self.refresh_table()

    def _start_update(self) -> None:
        project, survey = self.session.project, self._survey
        if survey:
            self.session.jobs.start_job(
                "update",
                lambda progress: update_project(project, survey, progress=progress.copy_without_snapshots()),
                partial(self._apply_update, project),
                description="Updating",
            )

    def _apply_update(self, original: Project, update: Update) -> None:
        if self.session.project is not original:
            self.session.error_reported.emit("The project was edited during the update. Update it again.")
            return
        self._set_survey(None)  # a map cannot be tested with the logs from which it was fitted
        self.session.apply_edit("Update the map", lambda _: update.project)
        self.session.show_status(f"Added {format_count(len(update.added_passes), 'pass', 'passes')} to the map")
        if messages := [*update.messages, *(interval.message for interval in update.retired)]:
            self.session.warning_reported.emit("\n".join(messages))

    def _show_verification(self, verification: Verification, changed_lines: tuple[Line, ...]) -> None:
        self.table.set_rows(tuple(_list_findings(verification)))
        self._summary_label.setText(verification.summary)
        self._overlay_controller.replace_overlays(
            Overlay(lines=changed_lines, colour_index=CHANGE_COLOUR_INDEX),
            Overlay(lines=tuple(track.line for track in verification.unmapped), colour_index=UNMAPPED_COLOUR_INDEX),
        )
        if verification.warnings:
            self.session.warning_reported.emit("\n".join(verification.warnings))


def _trace_changes(track_map: TrackMap, verification: Verification) -> tuple[Line, ...]:
    """Return the position of the track in each change: the map's line at the change's mean offset."""
    vertices, lines = {section.name: section.vertices for section in track_map.sections}, []
    for change in verification.changes:
        lat, lon, _ = vertices[change.section].interpolate_positions(
            np.linspace(change.start_m, change.end_m), change.offset_m
        )
        lines.append(Line(lat=lat, lon=lon))
    return tuple(lines)


def _list_findings(verification: Verification) -> Iterator[Finding]:
    for change in verification.changes:
        yield Finding(
            kind=change.change.value,
            location=change.section,
            selection=Selection(
                section=change.section, interval=ChainageInterval(start_m=change.start_m, end_m=change.end_m)
            ),
            start_m=change.start_m,
            end_m=change.end_m,
            offset_m=change.offset_m,
            sigma_m=change.sigma_m,
            pass_count=change.pass_count,
            first_seen=format_date(change.first_seen),
        )
    for track in verification.unmapped:
        yield Finding(
            kind="unmapped track",
            location=track.description,
            selection=Selection(focus_points=tuple(zip(track.line.lat.tolist(), track.line.lon.tolist(), strict=True))),
            start_m=0.0,
            end_m=track.line.length_m,
            pass_count=track.pass_count,
            first_seen=format_date(track.first_seen),
        )
    length_m = {check.section: check.length_m for check in verification.sections}
    for deviation in verification.deviations:
        start_m = max(deviation.chainage_m - DEVIATION_ZOOM_M, 0.0)
        end_m = min(deviation.chainage_m + DEVIATION_ZOOM_M, length_m[deviation.section])
        yield Finding(
            kind=f"only in {deviation.pass_name}",
            location=deviation.section,
            selection=Selection(section=deviation.section, interval=ChainageInterval(start_m=start_m, end_m=end_m)),
            start_m=start_m,
            end_m=end_m,
            offset_m=deviation.offset_m,
        )
    for check in verification.sections:
        yield Finding(
            kind=check.status.value,
            location=check.section,
            selection=Selection(section=check.section),
            detectable_m=check.detectable_m,
            pass_count=check.pass_count,
        )
