"""The context menu of an element. The tables, the plots and the map share it."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QMenu, QWidget

from trackfit_gui.gui.editors.base import Editor
from trackfit_gui.gui.editors.horizontal import ElementEditor
from trackfit_gui.gui.editors.vertical import GradientEditor
from trackfit_gui.gui.session import Session
from trackfit_gui.project.element_location import locate_element


def create_editor(
    session: Session, chainage_m: float, parent: QWidget, section_name: str = "", *, is_vertical: bool = False
) -> Editor[Any] | None:
    """Return the editor at `chainage_m` of `section_name` or the active section, or None if it has no elements."""
    section = session.find_section(section_name) if section_name else session.active_section
    location = locate_element(session.project, section, chainage_m, is_vertical=is_vertical) if section else None
    return (GradientEditor if is_vertical else ElementEditor)(session, location, parent) if location else None


def install_element_menu(
    view: QAbstractScrollArea,
    session: Session,
    to_chainage: Callable[[QPoint], float | None],
    *,
    is_vertical: bool = False,
) -> None:
    """Put the element commands before the actions in the context menu of `view`, which shows the active section."""

    def show_menu(position: QPoint) -> None:
        menu = QMenu(view)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        chainage_m = to_chainage(position)
        if chainage_m is not None and (editor := create_editor(session, chainage_m, view, is_vertical=is_vertical)):
            editor.add_actions(menu)
            menu.addSeparator()
        menu.addActions(QWidget.actions(view))
        menu.popup(view.viewport().mapToGlobal(position))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    view.customContextMenuRequested.connect(show_menu)
