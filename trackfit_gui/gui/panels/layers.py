"""The Layers panel, which controls the visibility, colour and opacity of the built-in and the reference layers."""

from functools import partial
from typing import Any, override

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon
from PySide6.QtWidgets import QColorDialog, QSlider

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.icons import get_icon, get_swatch_icon
from trackfit_gui.gui.map.vector_layers import get_layer_colour
from trackfit_gui.gui.map_features import DEFAULT_STYLES, LayerStyle, MapFeature, get_feature_colour
from trackfit_gui.gui.panels.base import TablePanel
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.text import create_label
from trackfit_gui.gui.theme import get_colours
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox
from trackfit_gui.gui.widgets.table import Column
from trackfit_gui.project import Layer, Project, edits

# These have no symbols of their own: they change those of the pins and of the line.
UNSTYLED_FEATURES = (MapFeature.NAMES, MapFeature.EVIDENCE)
# The icon name and colour role of the features that do not have one colour.
FEATURE_ICONS = {
    MapFeature.NAMES: ("pin", "foreground"),
    MapFeature.VERTICES: ("vertex", "foreground"),
    MapFeature.EVIDENCE: ("done", "success"),
    MapFeature.UNUSED_FIXES: ("close", "danger"),
    MapFeature.BACKGROUND: ("picture", "foreground"),
}

type LayerRow = MapFeature | Layer


class LayersPanel(TablePanel[LayerRow]):
    """A table of the layers from front to back, above the style controls of the selected ones."""

    def __init__(self, actions: Actions) -> None:
        self._background_action = actions["background"]
        columns: list[Column[LayerRow]] = [
            Column(
                "Layer",
                lambda row: row.name if isinstance(row, Layer) else row.value,
                is_checked=self._is_row_visible,
                on_check=self._set_row_visible,
                get_icon=self._get_legend_icon,
            ),
            Column(
                "Opacity (%)", lambda row: None if row in UNSTYLED_FEATURES else 100 * self._get_style(row).opacity, 0
            ),
        ]
        super().__init__(actions, "layers", columns, "")
        self.toolbar.addActions([actions["add_layer"], self._background_action])
        self.add_row_action("Zoom to the layer", lambda rows: self.zoom_to_row(rows[0]), "zoom-all")
        self.add_row_action("Reset the colour and opacity", lambda _: self._reset_styles(), "undo")
        self.add_row_action(
            "Remove the reference layer",
            lambda _: self._remove_selected_layers(),
            "remove",
            shortcut="Del",
            is_enabled=lambda _: bool(self._selected_layers),
        )
        self._colour_button = create_button("Colour…", self._prompt_colour, "layer_colour")
        self._opacity_slider = configure_widget(QSlider(Qt.Orientation.Horizontal), "layer_opacity")
        self._opacity_slider.setMaximum(100)
        self._opacity_slider.valueChanged.connect(lambda percent: self._change_styles(opacity=percent / 100))
        self.box.addLayout(create_hbox(self._colour_button, create_label("Opacity"), self._opacity_slider, margin=4))
        self.table.selectionModel().selectionChanged.connect(self._update_style_controls)
        for signal in (self._background_action.toggled, self.session.feature_styles_changed):
            signal.connect(self.refresh_table)

    @property
    def _selected_layers(self) -> list[Layer]:
        return [row for row in self.table.selected_rows if isinstance(row, Layer)]

    @property
    def _styled_rows(self) -> list[LayerRow]:
        return [row for row in self.table.selected_rows if row not in UNSTYLED_FEATURES]

    @override
    def build_rows(self) -> list[LayerRow]:
        *foreground, background = MapFeature
        layers = sorted(self.session.project.layers, key=lambda layer: layer.raster is None)
        return [*foreground, *reversed(layers), background]

    @override
    def refresh_table(self) -> None:
        super().refresh_table()
        self._update_style_controls()

    @override
    def to_selection(self, row: LayerRow) -> Selection:
        if isinstance(row, MapFeature):
            return self.session.selection
        return Selection(focus_points=tuple(zip(*(values.tolist() for values in row.compute_corners()), strict=True)))

    @override
    def is_selected(self, row: LayerRow) -> bool:
        return row in self.table.selected_rows

    def _is_row_visible(self, row: LayerRow) -> bool:
        if row is MapFeature.BACKGROUND:
            return self._background_action.isChecked()
        return row.visible if isinstance(row, Layer) else row not in self.session.hidden_features

    def _set_row_visible(self, row: LayerRow, visible: bool) -> None:
        if isinstance(row, Layer):
            undo_text = "Show layer" if visible else "Hide layer"
            self.session.apply_edit(undo_text, partial(edits.show_layer, name=row.name, visible=visible))
        elif row is MapFeature.BACKGROUND:
            self._background_action.trigger()
        else:
            self.session.set_feature_visible(row, visible)
            self.refresh_table()

    def _get_style(self, row: LayerRow) -> LayerStyle:
        return LayerStyle(row.colour, row.opacity) if isinstance(row, Layer) else self.session.feature_styles[row]

    def _get_colour(self, row: LayerRow) -> str:
        """Return the displayed colour of `row`, or "" if it does not have one colour."""
        if isinstance(row, Layer):
            return "" if row.raster else get_layer_colour(row)
        return get_feature_colour(row, self._get_style(row))

    def _get_legend_icon(self, row: LayerRow) -> QIcon:
        if colour := self._get_colour(row):
            return get_swatch_icon(colour, 0.3 if row is MapFeature.BAND else 1.0)
        if row in (MapFeature.FIXES, MapFeature.GRATICULE):
            return get_swatch_icon(get_colours().get_pass_colour(0) if row is MapFeature.FIXES else get_colours().grid)
        return get_icon("picture") if isinstance(row, Layer) else get_icon(*FEATURE_ICONS[row])

    def _update_style_controls(self) -> None:
        rows = self._styled_rows
        self._colour_button.setEnabled(any(map(self._get_colour, rows)))
        self._opacity_slider.setEnabled(bool(rows))
        self._opacity_slider.blockSignals(True)
        self._opacity_slider.setValue(round(100 * self._get_style(rows[0]).opacity) if rows else 0)
        self._opacity_slider.blockSignals(False)

    def _prompt_colour(self) -> None:
        initial_colour = QColor(next(filter(None, map(self._get_colour, self._styled_rows))))
        if (colour := QColorDialog.getColor(initial_colour, self, "Layer colour")).isValid():
            self._change_styles(colour=colour.name())

    def _change_styles(self, **changes: Any) -> None:
        """Set the `LayerStyle` fields in `changes` on the selected rows."""
        self._apply_styles({row: self._get_style(row)._replace(**changes) for row in self._styled_rows})

    def _reset_styles(self) -> None:
        rows = self._styled_rows
        self._apply_styles({row: LayerStyle() if isinstance(row, Layer) else DEFAULT_STYLES[row] for row in rows})

    def _apply_styles(self, styles: dict[LayerRow, LayerStyle]) -> None:
        def change_layers(project: Project) -> Project:
            for row, style in styles.items():
                if isinstance(row, Layer):
                    project = edits.change_layer(project, row.name, **style._asdict())
            return project

        self.session.apply_edit("Change layer style", change_layers, merge=True)
        for row, style in styles.items():
            if isinstance(row, MapFeature):
                self.session.set_feature_style(row, style)

    def _remove_selected_layers(self) -> None:
        def remove_layers(project: Project) -> Project:
            for layer in self._selected_layers:
                project = edits.remove_layer(project, layer.name)
            return project

        self.session.apply_edit("Remove layer", remove_layers)
