"""The dialog that defines a named route."""

from PySide6.QtWidgets import QComboBox, QLineEdit

from trackfit_gui.gui.actions import Actions
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox, parse_number
from trackfit_gui.gui.widgets.form_dialog import FormDialog
from trackfit_gui.gui.widgets.table import Column, Table
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.routes import Route
from trackfit_gui.project import Project, edits
from trackfit_gui.project.edits.lookup import make_unique_name

DESCRIPTION = (
    "The route is the shortest path through these pins or sections without a reversal. "
    "Enter km values to define its kilometres; otherwise it uses those of the pins."
)


class RouteDialog(FormDialog):
    """Edits `route`, or defines a new one if it is None."""

    def __init__(self, actions: Actions, route: Route | None) -> None:
        super().__init__(actions.window, "Route", DESCRIPTION)
        self.resize(480, 440)
        session, self._route = actions.session, route
        self._via, self._km = (list(route.via), list(route.km)) if route else ([], [])
        default_name = make_unique_name("Route", {other.name for other in session.project.routes})
        self._fields = {}
        for name, default in (("name", default_name), ("line", ""), ("track", "")):
            self._fields[name] = configure_widget(QLineEdit(getattr(route, name, default)), name)
            self.form.addRow(name.capitalize(), self._fields[name])
        columns: list[Column[int]] = [
            Column("Via", lambda index: self._via[index]),
            Column("km", lambda index: self._km[index], 6, "The kilometre value from this pin onward", self._set_km),
        ]
        self._table = Table("waypoints", columns, "Add the first and the last pin.")
        self._waypoint_combo = configure_widget(QComboBox(), "waypoint")
        pin_names = dict.fromkeys(name for section in session.sections for name in (section.start_pin, section.end_pin))
        self._waypoint_combo.addItems([*pin_names, *(section.name for section in session.sections)])
        add_button = create_button("Add", self._add_waypoint, "add", "Add after the selected row, or at the end")
        self.form.addRow(self._table)
        self.form.addRow(create_hbox(self._waypoint_combo, add_button, create_button("Remove", self._remove_waypoints)))
        self._table.set_rows(range(len(self._via)))

    def apply_route(self, project: Project) -> Project:
        """Return `project` with the entered route. Raise `TrackFitError` if it is invalid."""
        if not self._via:
            raise TrackFitError("Add the first and the last pin of the route.")
        name, line, track = (field.text().strip() for field in self._fields.values())
        route = Route(name=name, via=tuple(self._via), km=tuple(self._km), line=line, track=track)
        if not (self._route and self._route.name == name):
            if any(other.name == name for other in project.routes):
                raise TrackFitError(f"There is already a route named {name}.")
            project = edits.remove_routes(project, [self._route.name] if self._route else [])
        return edits.add_routes(project, [route])

    def _set_km(self, index: int, text: str) -> None:
        with self.catch_errors():
            self._km[index] = parse_number(text, "km")

    def _add_waypoint(self) -> None:
        index = max(self._table.selected_rows, default=len(self._via) - 1) + 1
        self._via.insert(index, self._waypoint_combo.currentText())
        self._km.insert(index, None)
        self._table.set_rows(range(len(self._via)))

    def _remove_waypoints(self) -> None:
        for index in reversed(self._table.selected_rows):
            del self._via[index], self._km[index]
        self._table.set_rows(range(len(self._via)))


def show_route_dialog(actions: Actions, route: Route | None = None) -> None:
    dialog = RouteDialog(actions, route)
    dialog.run_modal_edit(actions.session, "Edit route" if route else "Add route", dialog.apply_route)
