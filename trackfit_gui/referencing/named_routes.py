"""Resolution of named routes on a track map."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.model import Cant, Section, TrackFitError, TrackNetwork
from trackfit_gui.model.routes import KilometrePost, Route, RouteSection
from trackfit_gui.referencing.centre_line import CANT_STEP_LENGTH_M, compute_signed_cant
from trackfit_gui.referencing.routes import RouteGraph
from trackfit_gui.referencing.section_joining import join_lines, join_sections, reverse_section

# The end index at which a path enters a section, as in `RouteGraph`, and the number of waypoints passed on leaving it.
type _State = tuple[int, int]


def join_routes[Map: TrackNetwork](track_map: Map, routes: Iterable[Route]) -> Map:
    """Return a map with one section for each of `routes`, which has the route's name and a continuous chainage.

    Raise `TrackFitError` if a route is not on `track_map`.
    """
    resolver, sections, cant = RouteResolver(track_map), [], []
    for route in routes:
        sections.append(section := resolver.resolve_route(route))
        cant += _join_cant(track_map, section)
    pin_names = {name for section in sections for part in section.parts for name in (part.start_pin, part.end_pin)}
    pins = tuple(pin for pin in track_map.pins if pin.name in pin_names)
    return replace(track_map, sections=tuple(sections), pins=pins, cant=tuple(cant), navigable_ends=None)


@lru_cache(maxsize=1)  # an edit that changes neither argument keeps the same sections, so views need no update
def resolve_routes(track_map: TrackNetwork, routes: tuple[Route, ...]) -> dict[str, RouteSection | str]:
    """Return by name the joined sections of each of `routes`, or the reason why it is not on `track_map`."""
    resolver, results = RouteResolver(track_map), dict[str, RouteSection | str]()
    for route in routes:
        try:
            results[route.name] = resolver.resolve_route(route)
        except TrackFitError as error:
            results[route.name] = str(error)
    return results


class RouteResolver:
    """Finds routes on `track_map`."""

    def __init__(self, track_map: TrackNetwork) -> None:
        self._track_map, self._graph = track_map, RouteGraph(track_map)
        self._section_names = [section.name for section in track_map.sections]

    def resolve_route(self, route: Route) -> RouteSection:
        """Return the joined sections of `route`. Raise `TrackFitError` if it is not on the map."""
        if route.name in self._section_names:
            raise TrackFitError(f"Route {route.name} has the name of a section. Rename the route.")
        path, sections = self._find_path(route), self._track_map.sections
        parts = tuple(reverse_section(sections[end // 2]) if end % 2 else sections[end // 2] for end, _ in path)
        posts = self._list_posts(route, path, parts)
        joined, is_reversed = join_sections(parts, route.name), tuple(end % 2 == 1 for end, _ in path)
        line = joined.fit.line if joined.fit else join_lines([part.fitted_line for part in parts])
        return RouteSection(
            **vars(joined), route=route, parts=parts, is_reversed=is_reversed, posts=posts, joined_line=line
        )

    def _find_path(self, route: Route) -> list[_State]:
        """Return the states of the shortest path through `route.via`, by Dijkstra's algorithm."""
        via, length_m = route.via, self._graph.section_length_m
        if unknown_names := [
            name for name in via if name not in self._graph.pin_by_end and name not in self._section_names
        ]:
            raise TrackFitError(f"Route {route.name}: the map has no pin or section named {unknown_names[0]}")
        if len(via) == 1 and via[0] not in self._section_names:
            raise TrackFitError(f"Route {route.name} has only the pin {via[0]}, and needs a second pin")

        def traverse_section(end: int, passed_count: int) -> _State:
            for name in (self._section_names[end // 2], self._graph.pin_by_end[end ^ 1]):
                passed_count += via[passed_count : passed_count + 1] == (name,)
            return end, passed_count

        queue: list[tuple[float, _State, _State | tuple[()]]] = sorted(
            (length_m[end // 2], traverse_section(end, int(pin == via[0])), ())
            for end, pin in enumerate(self._graph.pin_by_end)
            if via[0] in (pin, self._section_names[end // 2])
        )
        previous_states: dict[_State, _State | tuple[()]] = {}
        while queue:
            distance_m, state, previous_state = heapq.heappop(queue)
            if state in previous_states:
                continue
            previous_states[state] = previous_state
            if state[1] == len(via):
                path = [state]
                while previous_state := previous_states[path[-1]]:
                    path.append(previous_state)
                return path[::-1]
            for end in self._graph.adjacent_ends[state[0] ^ 1]:
                heapq.heappush(queue, (distance_m + length_m[end // 2], traverse_section(end, state[1]), state))
        index = max(passed_count for _, passed_count in previous_states)
        raise TrackFitError(
            f"Route {route.name}: a train cannot run from {via[index - 1]} to {via[index]} without reversing"
        )

    def _list_posts(self, route: Route, path: list[_State], parts: Sequence[Section]) -> tuple[KilometrePost, ...]:
        """Return the posts that `route` specifies. If it has none, return those of its pins."""
        pins = [parts[0].start_pin, *(part.end_pin for part in parts)]
        if any(km is not None for km in route.km):
            km_by_index, passed_counts = (
                dict[int, float](),
                [int(route.via[0] == pins[0]), *(count for _, count in path)],
            )
            for count, (name, km) in enumerate(zip(route.via, route.km, strict=True), 1):
                index = int(np.searchsorted(passed_counts, count))
                if km is not None and pins[index] != name:
                    raise TrackFitError(f"Route {route.name}: a km value requires a pin, but {name} is a section")
                km_by_index |= {} if km is None else {index: km}
        else:
            km_by_pin = {pin.name: pin.km for pin in self._track_map.pins if pin.km is not None}
            km_by_index = {index: km_by_pin[pin] for index, pin in enumerate(pins) if pin in km_by_pin}
            if km_by_pin and len(km_by_index) < 2:  # the nearest posts may be beyond the ends of the route
                end_km = self._graph.section_km.ravel()[[path[0][0], path[-1][0] ^ 1]]
                ends = (0, len(parts)) if not km_by_index else (0,) if len(parts) in km_by_index else (len(parts),)
                km_by_index |= {index: float(km) for index in ends if not np.isnan(km := end_km[min(index, 1)])}
        chainage_m = compute_chainage(np.array([part.fitted_line.length_m for part in parts])).tolist()
        return tuple(KilometrePost(pins[index], chainage_m[index], km) for index, km in sorted(km_by_index.items()))


def _join_cant(track_map: TrackNetwork, section: RouteSection) -> list[Cant]:
    """Return the cant table of `section`, in which a part with no rows has no cant. It is empty if all have none."""
    sections_by_name, rows, start_m = {original.name: original for original in track_map.sections}, list[Cant](), 0.0
    for part, is_reversed in zip(section.parts, section.is_reversed, strict=True):
        original, length_m = sections_by_name[part.name], part.fitted_line.length_m
        table = compute_signed_cant(original, (row for row in track_map.cant if row.section == part.name))
        table = table if len(table) else np.array([[0, 0], [length_m, 0]])
        if is_reversed:
            table = np.column_stack([length_m - table[::-1, 0], table[::-1, 1]])
        table[0, 0] = CANT_STEP_LENGTH_M if rows else 0
        is_repeated = bool(rows) and rows[-1].cant_mm == abs(table[0, 1])
        rows += [
            Cant(section=section.name, chainage_m=start_m + chainage_m, cant_mm=abs(cant_mm))
            for chainage_m, cant_mm in table[int(is_repeated) :].tolist()
        ]
        start_m += length_m
    return rows if any(row.cant_mm for row in rows) else []
