"""The Design panel: the slew and lift plot, with the commands that import a design and export a table."""

from PySide6.QtWidgets import QLabel, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_swatch_icon
from trackfit_gui.gui.plots.design import LIFT_COLOUR_INDEX, SLEW_COLOUR_INDEX, DesignPlot
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import create_button, create_hbox, create_vbox
from trackfit_gui.project import edits
lazy from trackfit_gui.formats.designs.constraints import create_design_constraints
lazy from trackfit_gui.gui.dialogs.design import import_design

SWATCH_SIZE_PX = 16


class DesignPanel(QWidget):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        plot, self._warning_label = DesignPlot(actions), create_label(wrap=True, muted=True)
        self._warning_label.setIndent(8)
        self._warning_label.hide()
        plot.warnings_changed.connect(self._show_warnings)
        self._swatches = {SLEW_COLOUR_INDEX: QLabel(), LIFT_COLOUR_INDEX: QLabel()}
        session = actions.session
        start_button = create_button(
            "Use as starting elements", lambda: _start_from_design(session), "start_from_design"
        )
        start_button.setToolTip("Replace the elements with those of the design, and fit them to the passes")

        def update_button() -> None:
            start_button.setEnabled(bool(session.project.design and session.sections and session.survey.passes))

        RefreshScheduler(self, update_button, session.project_changed)
        toolbar = create_hbox(
            create_button("Import a design…", lambda: import_design(actions), "open_design"),
            start_button,
            create_button("Setting-out table…", actions["export_setting_out"].trigger, "export_table"),
            None,
            self._swatches[SLEW_COLOUR_INDEX],
            create_label("Slew, to the right  "),
            self._swatches[LIFT_COLOUR_INDEX],
            create_label("Lift  "),
            margin=4,
        )
        self.setLayout(create_vbox(toolbar, self._warning_label, plot))
        RefreshScheduler(self, self._update_swatches)

    def _show_warnings(self, text: str) -> None:
        self._warning_label.setText(text)
        self._warning_label.setVisible(bool(text))

    def _update_swatches(self) -> None:
        for colour_index, swatch in self._swatches.items():
            swatch.setPixmap(get_swatch_icon(get_colours().get_pass_colour(colour_index)).pixmap(SWATCH_SIZE_PX))


def _start_from_design(session: Session) -> None:
    if track_map := session.track_map:
        design = session.project.design
        session.jobs.start_job(
            "design constraints",
            lambda progress: create_design_constraints(track_map, design, progress=progress),
            lambda constraints: session.refit_requested.emit(
                "Start from the design", edits.set_design_constraints(session.project, constraints)
            ),
            description="Reading the design",
        )
