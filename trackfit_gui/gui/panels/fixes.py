"""The Fixes panel, which lists, colours, filters and excludes fixes."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtWidgets import QComboBox, QSizePolicy, QSplitter, QWidget

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.dialogs.fix_filter import show_fix_filter_dialog
from trackfit_gui.gui.fix_exclusion import edit_exclusions
from trackfit_gui.gui.fix_legend import FixAttribute, format_filter
from trackfit_gui.gui.panels.fix_table import FixTable
from trackfit_gui.gui.plots.offsets import OffsetsPlot
from trackfit_gui.gui.text import create_label, format_count, format_tooltip
from trackfit_gui.gui.widgets.deferred import RefreshScheduler
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox, create_vbox
from trackfit_gui.project.fix_records import FixFilter


class FixesPanel(QWidget):
    """The fix table beside a plot of the residuals, below the controls for colour, filter and exclusion."""

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        session = self._session = actions.session
        self._table, plot = FixTable(session), OffsetsPlot(actions, corrected=True)
        plot.setObjectName("fix_residuals")
        self._colour_combo = configure_widget(QComboBox(), "fix_colour", "The attribute that colours the fixes")
        self._colour_combo.addItems(list(FixAttribute))
        self._colour_combo.currentTextChanged.connect(
            lambda text: session.set_fix_display(replace(session.fix_display, colour_attribute=FixAttribute(text)))
        )
        filter_button = create_button(
            "Filter…", lambda: show_fix_filter_dialog(actions), "filter_fixes", "Hide fixes in every view"
        )
        self._clear_button = create_button(
            "Clear filter", lambda: session.set_fix_display(replace(session.fix_display, fix_filter=FixFilter()))
        )
        self._count_label = configure_widget(create_label(muted=True), "fix_count")
        self._count_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._edit_buttons = {}
        for verb, restore, shortcut in (("Exclude", False, "Del"), ("Restore", True, "")):
            edit_fixes = partial(self._edit_fixes, restore=restore)
            self._edit_buttons[verb] = create_button(verb, edit_fixes, f"{verb.lower()}_fixes")
            self._table.add_action(f"{verb} the selected fixes", partial(edit_fixes, selected_only=True), shortcut)

        controls = create_hbox(
            create_label("Colour by"),
            self._colour_combo,
            filter_button,
            self._clear_button,
            *self._edit_buttons.values(),
            self._count_label,
            margin=3,
        )
        controls.setStretchFactor(self._count_label, 1)
        splitter = QSplitter()
        splitter.addWidget(self._table)
        splitter.addWidget(plot)
        splitter.setSizes([2000, 1000])
        layout = create_vbox(controls, splitter)
        layout.setStretchFactor(splitter, 1)
        self.setLayout(layout)
        signals = session.fix_display_changed, session.selection_changed, self._table.listing_changed
        RefreshScheduler(self, self._update_controls, *signals)

    def _edit_fixes(self, *, restore: bool, selected_only: bool = False) -> None:
        """Exclude or restore the selected rows or, if there are none and not `selected_only`, all listed rows."""
        listing, rows = self._table.listing, np.asarray(self._table.selected_rows)
        rows = rows if len(rows) or selected_only else listing.rows
        edit_exclusions(self._session, listing.styles.records, rows, restore=restore)

    def _update_controls(self) -> None:
        display, listing = self._session.fix_display, self._table.listing
        filter_text, selected_count = format_filter(display.fix_filter), len(self._table.selected_rows)
        self._colour_combo.setCurrentText(display.colour_attribute)
        self._clear_button.setVisible(bool(filter_text))
        is_filtered = bool(filter_text) and len(listing.rows) > 0 and listing.styles.display == display
        for verb, button in self._edit_buttons.items():
            button.setText(f"{verb} {selected_count:,} selected" if selected_count else f"{verb} all listed")
            button.setEnabled(bool(selected_count) or is_filtered)
        count_text = format_count(int(listing.styles.records.is_enabled.sum()), "fix", "fixes")
        self._count_label.setText(
            f"{len(listing.rows):,} of {count_text}: {filter_text}" if filter_text else count_text
        )
        self._count_label.setToolTip(format_tooltip(filter_text))
