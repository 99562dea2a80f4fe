"""The `trackfit routes` command, and the route options of other commands."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from trackfit_gui.cli import options
from trackfit_gui.cli.output import format_table, print_json, print_lines
from trackfit_gui.model import TrackFitError
from trackfit_gui.model.routes import RouteSection
from trackfit_gui.project import edits, is_project, save_project
from trackfit_gui.project.edits.lookup import get_by_name
from trackfit_gui.project.map_source import read_as_project
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.formats.routes import read_routes
lazy from trackfit_gui.referencing.named_routes import RouteResolver, join_routes
lazy from trackfit_gui.referencing.stationing import Stationing, format_station


def run_routes(
    map_path: options.MapPath,
    routes_path: Annotated[
        Path | None, typer.Option("--routes", metavar="FILE", help="A table of routes to add.")
    ] = None,
    output_path: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="PROJECT", help="Save the project with its routes.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the named routes of a project or a table, with their sections, kilometres and station equations."""
    project = read_as_project(map_path, None)
    resolver = RouteResolver(project.current_map())
    if routes_path:
        project = edits.add_routes(project, read_routes(routes_path))
    summaries = [_summarize_route(resolver.resolve_route(route)) for route in project.routes]
    if output_path:
        save_project(project, output_path)
    if as_json:
        print_json({"routes": summaries})
    else:
        print_lines(
            *_format_routes(summaries) if summaries else ["There are no routes. Specify a table with --routes."]
        )


def select_routes(
    track_map: TrackMap, map_path: Path, names: Sequence[str] | None, routes_path: Path | None
) -> TrackMap:
    """Return the map of the routes that `--route` and `--routes` select, or `track_map` if neither is given."""
    if not (names or routes_path):
        return track_map
    track_map = load_routes(track_map, map_path, names, routes_path)
    return join_routes(track_map, track_map.routes)


def load_routes(track_map: TrackMap, map_path: Path, names: Sequence[str] | None, routes_path: Path | None) -> TrackMap:
    """Return `track_map` with only the routes that `--route` and `--routes` select."""
    if routes_path:
        sources = (*track_map.sources, str(routes_path.resolve()))
        track_map = replace(track_map, routes=tuple(read_routes(routes_path)), sources=sources)
    elif not is_project(map_path):
        raise TrackFitError(f"{map_path} is a map file, which stores no routes. Specify a table with --routes.")
    routes = tuple(get_by_name(track_map.routes, name, "route") for name in names) if names else track_map.routes
    return replace(track_map, routes=routes)


def _summarize_route(section: RouteSection) -> dict[str, Any]:
    stationing = Stationing.from_route(section)
    equations = zip(stationing.start_m[1:], stationing.end_station_m[:-1], stationing.start_station_m[1:], strict=True)
    return {
        "name": section.name,
        "line": section.route.line,
        "track": section.route.track,
        "sections": [part.name for part in section.parts],
        "length_m": stationing.length_m,
        "start_km": stationing.start_station_m[0] / 1000,
        "end_km": stationing.end_station_m[-1] / 1000,
        "equations": [
            {"chainage_m": chainage_m, "back_km": back_m / 1000, "ahead_km": ahead_m / 1000}
            for chainage_m, back_m, ahead_m in equations
        ],
    }


def _format_routes(summaries: Sequence[dict[str, Any]]) -> Iterator[str]:
    rows = (
        [
            *(summary[key] for key in ("name", "line", "track")),
            f"{summary['length_m']:,.1f}",
            *(format_station(1000 * summary[key]) for key in ("start_km", "end_km")),
            ", ".join(summary["sections"]),
        ]
        for summary in summaries
    )
    yield from format_table(["route", "line", "track", "length m", "from km", "to km", "sections"], rows)
    for summary in summaries:
        for equation in summary["equations"]:
            back_station, ahead_station = (format_station(1000 * equation[key]) for key in ("back_km", "ahead_km"))
            yield (
                f"{summary['name']}: station equation {back_station} = {ahead_station} "
                f"at chainage {equation['chainage_m']:,.1f} m"
            )
