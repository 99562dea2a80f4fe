"""The Gradients panel, an editable table of the constant gradients and vertical curves of the active section."""

from functools import partial
from typing import override

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.editors.vertical import GRADIENT_HELP, GradientEditor
from trackfit_gui.gui.panels.constraint_table import ConstraintTablePanel
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.model import VerticalElement


class GradientsPanel(ConstraintTablePanel[VerticalElement]):
    is_vertical = True
    hint = "To constrain an element, type a gradient or a radius, or right-click its row."

    def __init__(self, actions: Actions) -> None:
        edit_gradient = partial(self.edit_cell, GradientEditor.lock_gradient)
        edit_radius = partial(self.edit_cell, GradientEditor.lock_radius)
        gradient_help = f"At the start. Type a gradient to lock it. {GRADIENT_HELP}"
        radius_help = "Positive in a sag, negative on a crest. Type a radius to lock it."
        columns: list[Column[VerticalElement]] = [
            Column("Element", lambda row: row.kind.value),
            Column("From (m)", lambda row: row.start_m, 1),
            Column("Length (m)", lambda row: row.length_m, 1),
            Column("Start height (m)", lambda row: row.start_height_m, 3),
            Column("Gradient (‰)", lambda row: 1000 * row.start_gradient, 2, gradient_help, edit_gradient),
            Column("End gradient (‰)", lambda row: 1000 * row.end_gradient, 2),
            Column("Sigma (‰)", lambda row: row.gradient_sigma and 1000 * row.gradient_sigma, 2, muted=True),
            Column("Radius (m)", lambda row: row.radius_m, 0, radius_help, edit_radius),
            Column("Constraints", self.format_constraints),
        ]
        super().__init__(actions, "gradients", columns, "Gradients require a CS fit of passes that have heights.")

    @override
    def build_rows(self) -> tuple[VerticalElement, ...]:
        section = self.session.active_section
        return section.fit.vertical_elements if section and section.fit else ()
