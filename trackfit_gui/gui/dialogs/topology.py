"""The dialogs that resolve an ambiguity about the topology, and that assign a pass to a section."""

from PySide6.QtWidgets import QButtonGroup, QComboBox, QRadioButton

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.widgets.fields import configure_widget, create_hbox
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.model.topology import TopologyAmbiguity
from trackfit_gui.project import edits


def show_ambiguity_dialog(actions: Actions, ambiguity: TopologyAmbiguity) -> None:
    """Prompt for one of the alternatives of `ambiguity`, and record its edit."""
    dialog = FormDialog(actions.window, "Resolve the topology", ambiguity.description)
    group = QButtonGroup(dialog)
    for index, alternative in enumerate(ambiguity.alternatives):
        button = configure_widget(QRadioButton(), f"alternative_{index}")
        button.setAccessibleName(alternative.description)
        button.setChecked(index == 0)
        group.addButton(button, index)
        row = create_hbox(button, create_label(alternative.description + " (as mapped)" * (index == 0), wrap=True))
        row.setStretch(1, 1)
        dialog.form.addRow(row)
    dialog.move_to_bottom_left()
    dialog.run_modal_edit(
        actions.session,
        "Resolve ambiguity",
        lambda project: edits.add_topology_edit(project, ambiguity.alternatives[group.checkedId()].edit),
    )


def show_assign_pass_dialog(actions: Actions, section_name: str) -> None:
    """Prompt for a pass that ran on the section `section_name`."""
    description = f"The next fit matches this pass to section {section_name}, and not to an adjacent track."
    dialog = FormDialog(actions.window, "Assign a pass", description, "Assign")
    pass_combo = configure_widget(QComboBox(), "pass")
    pass_combo.addItems([survey_pass.name for survey_pass in actions.session.survey.passes])
    dialog.form.addRow("Pass", pass_combo)
    dialog.run_modal_edit(
        actions.session,
        "Assign pass",
        lambda project: edits.assign_pass(project, pass_combo.currentText(), section_name),
    )
