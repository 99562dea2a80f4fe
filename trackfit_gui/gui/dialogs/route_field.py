"""The selector between the sections and the named routes, in the export dialogs."""

from PySide6.QtWidgets import QComboBox, QFormLayout

from trackfit_gui.gui.session import Session
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.referencing.named_routes import join_routes


class RouteField(QComboBox):
    """Appends itself to `form`, and is hidden if the project has no routes. The selected route is the default."""

    def __init__(self, session: Session, form: QFormLayout) -> None:
        super().__init__()
        self.setObjectName("route")
        self._project, routes = session.project, session.project.routes
        self._choices = [(), routes, *((route,) for route in routes)]
        self.addItems(["Each section", "Each route", *(f"Route {route.name}" for route in routes)])
        self.setCurrentIndex(
            next((i for i, route in enumerate(routes, 2) if route.name == session.selection.section), 0)
        )
        form.addRow("Content", self)
        form.setRowVisible(self, bool(routes))

    def get_track_map(self) -> TrackMap:
        """Return the map to export. Raise `TrackFitError` if it is out of date, or if a route is not on it."""
        track_map, routes = self._project.current_map(), self._choices[self.currentIndex()]
        return join_routes(track_map, routes) if routes else track_map
