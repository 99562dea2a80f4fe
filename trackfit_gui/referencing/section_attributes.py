"""The curvature, gradient, cant and line kilometres of each section, on the chainage of its vertices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import Cant, Section, TrackNetwork
from trackfit_gui.model.curvature import compute_curvature_diagram
from trackfit_gui.model.routes import Route, RouteSection
from trackfit_gui.model.section_attributes import LineKilometres, SectionAttributes
from trackfit_gui.referencing.centre_line import compute_signed_cant
from trackfit_gui.referencing.named_routes import RouteResolver, resolve_routes
from trackfit_gui.referencing.routes import RouteGraph
from trackfit_gui.referencing.stationing import Stationing

NO_ROWS = np.empty((0, 2))


def collect_attributes(track_map: TrackNetwork, routes: Sequence[Route]) -> list[SectionAttributes]:
    """Return the attributes of each section. Raise `TrackFitError` if one of `routes` is not on the map."""
    cant: dict[str, list[Cant]] = defaultdict(list)
    for row in track_map.cant:
        cant[row.section].append(row)
    attributes = []
    for section, kilometres in zip(track_map.sections, _collect_kilometres(track_map, routes), strict=True):
        if stored := section.attributes:
            attributes.append(replace(stored, kilometres=kilometres))
            continue
        curvature = np.column_stack(compute_curvature_diagram(section)) if section.fit else NO_ROWS
        attributes.append(
            SectionAttributes(
                curvature=_to_vertex_chainage(section, curvature),
                gradient=_to_vertex_chainage(section, _compute_gradient_diagram(section)),
                cant=_to_vertex_chainage(section, compute_signed_cant(section, cant[section.name])),
                kilometres=kilometres,
            )
        )
    return attributes


def _compute_gradient_diagram(section: Section) -> FloatArray:
    """Return the gradient of the vertical elements or, for a fit without any, of each segment at its midpoint."""
    if not section.fit:
        return NO_ROWS
    if elements := section.fit.vertical_elements:
        ends = [
            (element.start_m, element.start_gradient, element.start_m + element.length_m, element.end_gradient)
            for element in elements
        ]
        return np.reshape(ends, (-1, 2))
    line = section.vertices
    if np.isnan(line.height_m).any() or not (length_m := np.diff(line.chainage_m)).all():
        return NO_ROWS
    midpoint_m = (line.chainage_m[:-1] + length_m / 2) * section.fitted_line.length_m / line.length_m
    gradient = np.pad(np.diff(line.height_m) / length_m, 1, "edge")
    return np.column_stack([np.r_[0, midpoint_m, section.fitted_line.length_m], gradient])


def _to_vertex_chainage(section: Section, diagram: FloatArray) -> FloatArray:
    """Scale `diagram` from the fitted line to the vertices, round it to the millimetre, and drop repeated rows."""
    if not len(diagram):
        return diagram
    chainage_m = np.round(diagram[:, 0] * section.vertices.length_m / section.fitted_line.length_m, 3)
    is_repeated = (np.diff(chainage_m) == 0) & np.isclose(diagram[1:, 1], diagram[:-1, 1], rtol=0, atol=1e-10)
    return np.column_stack([chainage_m, diagram[:, 1]])[np.append(True, ~is_repeated)]


def _collect_kilometres(track_map: TrackNetwork, routes: Sequence[Route]) -> list[tuple[LineKilometres, ...]]:
    """Return the kilometres of each section: those that its map file stored, those of the pins, and of each route."""
    sections = {section.name: section for section in track_map.sections}
    kilometres = {
        name: {entry[:2]: entry for entry in section.attributes.kilometres} if section.attributes else {}
        for name, section in sections.items()
    }
    if any(pin.km is not None for pin in track_map.pins):
        for name, (start_km, end_km) in zip(sections, RouteGraph(track_map).section_km.tolist(), strict=True):
            if not np.isnan(start_km):
                kilometres[name]["", ""] = LineKilometres("", "", start_km, end_km)
    is_joined = isinstance(track_map.sections[0], RouteSection)  # a map of routes lacks their original sections
    joined_routes = map(RouteResolver(track_map).resolve_route, routes) if routes and not is_joined else ()
    for joined in (joined for joined in joined_routes if joined.posts):
        key, stationing = (joined.route.line or joined.name, joined.route.track), Stationing.from_route(joined)
        start_m = 0.0
        for part, is_reversed in zip(joined.parts, joined.is_reversed, strict=True):
            # A station equation lies only at a pin, so two interior points give the kilometres of the whole part.
            length_m = part.fitted_line.length_m
            first_km, second_km = (stationing.to_stations(start_m + length_m * np.array([1, 2]) / 3) / 1000).tolist()
            end_km = [2 * first_km - second_km, 2 * second_km - first_km]
            kilometres[part.name][key] = LineKilometres(*key, *(end_km[::-1] if is_reversed else end_km))
            start_m += length_m
    return [tuple(entries.values()) for entries in kilometres.values()]


def select_line_kilometres(track_map: TrackNetwork, routes: tuple[Route, ...]) -> list[LineKilometres]:
    """Return for each section the kilometres of the first of `routes` over it, or else those that its map file stored.

    A route that is not on the map is ignored. A section with no kilometres has an empty `line`.
    """
    routes = tuple(item.route for item in resolve_routes(track_map, routes).values() if not isinstance(item, str))
    rank = {(route.line or route.name, route.track): -index for index, route in enumerate(reversed(routes), 1)}
    unknown = LineKilometres("", "", np.nan, np.nan)
    return [
        min((entry for entry in entries if entry.line), key=lambda entry: rank.get(entry[:2], 0), default=unknown)
        for entries in _collect_kilometres(track_map, routes)
    ]
