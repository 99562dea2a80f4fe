"""The map's context menu."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from trackfit_gui.gui.image_export import export_image
from trackfit_gui.gui.map.hit_testing import HitTest
from trackfit_gui.gui.map.pin_tool import add_pin
from trackfit_gui.gui.map.vertex_tool import add_vertex, delete_vertex, find_interior_vertex
from trackfit_gui.gui.session import Session
from trackfit_gui.gui.text import escape_mnemonics
from trackfit_gui.project import edits
lazy from trackfit_gui.gui.element_menu import create_editor


def create_context_menu(hit: HitTest, session: Session, view: QWidget) -> QMenu:
    """Return a menu, parented to `view`, with the commands for the items at `hit`. It is deleted when it closes."""
    menu, cursor = QMenu(view), hit.compute_cursor()
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if pin_name := hit.find_pin():
        delete_pin = partial(edits.delete_pins, names=[pin_name])
        menu.addAction(escape_mnemonics(f"Delete pin {pin_name}"), lambda: session.apply_edit("Delete pin", delete_pin))
    else:
        menu.addAction("Split the section here" if cursor.section else "Add a pin here", lambda: add_pin(session, hit))
    if vertex := find_interior_vertex(session, hit):
        menu.addAction("Delete this vertex", lambda: delete_vertex(session, *vertex))
    elif cursor.section and not pin_name:
        menu.addAction("Add a vertex here", lambda: add_vertex(session, hit))
    if cursor.section and (editor := create_editor(session, cursor.chainage_m, view, cursor.section)):
        editor.add_actions(menu.addMenu("Element"), (cursor.lat, cursor.lon))
    if cursor.section and (editor := create_editor(session, cursor.chainage_m, view, cursor.section, is_vertical=True)):
        editor.add_actions(menu.addMenu("Gradient"))
    if fix := hit.find_fix():
        disable_pass = partial(edits.switch_passes, names=[fix[0]], enabled=False)
        menu.addAction(escape_mnemonics(f"Disable {fix[0]}"), lambda: session.apply_edit("Disable pass", disable_pass))
    menu.addSeparator()
    coordinates = session.grid.format_position(cursor.lat, cursor.lon)
    menu.addAction(f"Copy {coordinates}", lambda: QApplication.clipboard().setText(coordinates))
    menu.addAction("Save image…", lambda: export_image(view, session, "map"))
    return menu
