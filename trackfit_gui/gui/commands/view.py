"""The actions for map tools, zoom, the background map and the theme."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QActionGroup, QKeySequence

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.globe import Globe
from trackfit_gui.gui.image_export import export_image
from trackfit_gui.gui.map.connect_tool import ConnectTool
from trackfit_gui.gui.map.lasso import LassoTool
from trackfit_gui.gui.map.pin_tool import PinTool
from trackfit_gui.gui.map.reshape_tool import ReshapeTool
from trackfit_gui.gui.map.tools import MeasureTool, PanTool, Tool
from trackfit_gui.gui.map.vertex_tool import VertexTool
from trackfit_gui.gui.map.view import MapView
from trackfit_gui.gui.selection import Selection
from trackfit_gui.gui.theme import DEFAULT_THEME, THEME_NAMES, apply_theme
lazy from trackfit_gui.gui.dialogs.background import prompt_tile_layer

TOOL_CLASSES = (PanTool, PinTool, ConnectTool, LassoTool, ReshapeTool, VertexTool, MeasureTool)


def add_tool_actions(actions: Actions, map_view: MapView) -> QActionGroup:
    """Register a checkable action for each map tool, and return their exclusive group."""
    session, group = actions.session, QActionGroup(actions)

    def activate_tool(tool: Tool) -> None:
        map_view.set_tool(tool)
        map_view.setFocus()

    for tool_class in TOOL_CLASSES:
        tool = tool_class(session)
        name = tool.name.lower()
        action = actions.add_action(
            name,
            tool.name,
            partial(activate_tool, tool),
            icon_name=name,
            shortcuts=tool.shortcut,
            tooltip=tool.description,
            is_enabled=lambda: not session.is_empty,
        )
        action.setCheckable(True)
        group.addAction(action)
    actions["pan"].setChecked(True)
    map_view.tool_cancelled.connect(actions["pan"].trigger)
    return group


def add_view_actions(actions: Actions, map_view: MapView, get_active_view: Callable[[], MapView | Globe]) -> None:
    """Register the image export and background actions of `map_view`, and zoom actions for `get_active_view()`."""
    session, standard_key = actions.session, QKeySequence.StandardKey
    actions.add_action(
        "zoom_in", "Zoom &in", lambda: get_active_view().zoom_by_steps(1), shortcuts=(standard_key.ZoomIn, "+", "=")
    )
    actions.add_action(
        "zoom_out", "Zoom &out", lambda: get_active_view().zoom_by_steps(-1), shortcuts=(standard_key.ZoomOut, "-")
    )
    add_action = partial(actions.add_action, is_enabled=lambda: not session.is_empty)
    add_action(
        "zoom_all",
        "Zoom to the full &extent",
        lambda: get_active_view().zoom_to_full_extent(),
        icon_name="zoom-all",
        shortcuts="Ctrl+0",
    )
    add_action(
        "zoom_map", "Zoom to the &pins and sections", lambda: get_active_view().zoom_to_track_map(), shortcuts="Ctrl+1"
    )
    add_action(
        "zoom_selection",
        "Zoom to the &selection",
        session.zoom_requested.emit,
        shortcuts="Ctrl+J",
        is_enabled=lambda: session.selection != Selection(),
    )
    add_action("save_map_image", "Save the &map as an image…", partial(export_image, map_view, session, "map"))

    def toggle_background() -> None:
        map_view.set_tiles(None if map_view.tiles else prompt_tile_layer(actions))
        background_action.setChecked(map_view.tiles is not None)

    background_action = actions.add_action(
        "background",
        "&Background map…",
        toggle_background,
        icon_name="picture",
        tooltip="Show map tiles from a server behind the survey",
    )
    background_action.setCheckable(True)


def add_theme_actions(actions: Actions) -> None:
    group, preferences = QActionGroup(actions), actions.preferences

    def select_theme(theme_name: str) -> None:
        preferences.set_value("theme", theme_name)
        apply_theme(theme_name)

    for theme_name in THEME_NAMES:
        action = actions.add_action(f"{theme_name.lower()}_theme", f"&{theme_name}", partial(select_theme, theme_name))
        action.setCheckable(True)
        action.setChecked(theme_name == preferences.get_text("theme", DEFAULT_THEME))
        group.addAction(action)
