"""Decisions about the inferred topology. They refer to track by position, and take effect at every later fit."""

from collections.abc import Iterable
from dataclasses import replace

from trackfit_gui.model import Section, TrackFitError
from trackfit_gui.model.topology import Extent, LatLon, TopologyEdit, TopologyEditKind
from trackfit_gui.project.edits.lookup import get_by_name, get_section
from trackfit_gui.project.state import Project


def set_extent(project: Project, extent: Extent | str | None) -> Project:
    """Set the part of the driven track that a fit maps. None selects `pins` if there are pins, and otherwise `all`."""
    extent = None if extent is None else Extent(extent)
    return project if extent is project.extent else replace(project, extent=extent)


def add_topology_edit(project: Project, edit: TopologyEdit) -> Project:
    """Append `edit`, such as that of an alternative of a `TopologyAmbiguity`, unless it repeats the last edit."""
    if project.topology_edits[-1:] == (edit,):
        return project
    return replace(project, topology_edits=(*project.topology_edits, edit))


def clear_topology_edits(project: Project) -> Project:
    return replace(project, topology_edits=()) if project.topology_edits else project


def accept_sections(project: Project, names: Iterable[str]) -> Project:
    """Record that the sections `names` exist, whether or not the passes alone prove it."""
    for name in names:
        project = _edit_section(project, name, TopologyEditKind.ACCEPT)
    return project


def delete_sections(project: Project, names: Iterable[str]) -> Project:
    """Remove the sections `names` from later fits, with their plans and cant rows."""
    names = dict.fromkeys(names)
    if project.track_map and names.keys() >= {section.name for section in project.track_map.sections}:
        raise TrackFitError("The map must keep at least one section")
    for name in names:
        project = _remove_references(_edit_section(project, name, TopologyEditKind.DELETE), name)
    return project


def merge_section(project: Project, name: str) -> Project:
    """Record that the section `name` is the same track as the parallel section beside it."""
    return _remove_references(_edit_section(project, name, TopologyEditKind.MERGE), name)


def assign_pass(project: Project, pass_name: str, section_name: str) -> Project:
    """Record that the pass `pass_name` ran on the section `section_name`."""
    get_by_name(project.survey.passes, pass_name, "pass")
    return _edit_section(project, section_name, TopologyEditKind.ASSIGN_PASS, pass_name)


def connect_points(project: Project, start: LatLon, end: LatLon) -> Project:
    """Join the track at `start` and `end` by a new section. Each is a section end, or a point on a section."""
    if start == end:
        raise TrackFitError("A connection needs two different points")
    return add_topology_edit(project, TopologyEdit(kind=TopologyEditKind.CONNECT, points=(start, end)))


def _edit_section(project: Project, name: str, kind: TopologyEditKind, pass_name: str = "") -> Project:
    points = _list_vertices(get_section(project, name))
    return add_topology_edit(project, TopologyEdit(kind=kind, points=points, pass_name=pass_name))


def _list_vertices(section: Section) -> tuple[LatLon, ...]:
    return tuple(zip(section.vertices.lat.tolist(), section.vertices.lon.tolist(), strict=True))


def _remove_references(project: Project, section_name: str) -> Project:
    return replace(
        project,
        plans=tuple(plan for plan in project.plans if plan.label != section_name),
        cant=tuple(row for row in project.cant if row.section != section_name),
        constraints=tuple(constraint for constraint in project.constraints if constraint.section != section_name),
    )
