"""Project edits. Each returns a new `Project`, or raises `TrackFitError` if the edit is invalid."""

from trackfit_gui.project.edits.cad import add_design, add_routes, remove_routes
from trackfit_gui.project.edits.constraints import change_constraints, set_constraints, set_design_constraints
from trackfit_gui.project.edits.coordinate_system import set_coordinate_system, set_height_datum
from trackfit_gui.project.edits.passes import (
    add_passes,
    exclude_fixes,
    remove_passes,
    restore_fixes,
    restore_passes,
    set_antenna,
    switch_passes,
    trim_pass,
)
from trackfit_gui.project.edits.pins import add_pins, change_pin, delete_pins, generate_pin_name
from trackfit_gui.project.edits.sections import get_section_plans, join_sections, set_cant, set_plans, split_section
from trackfit_gui.project.edits.settings import (
    add_layer,
    change_settings,
    remove_layer,
    set_job_details,
    set_network,
    set_required,
    show_layer,
)
from trackfit_gui.project.edits.topology import (
    accept_sections,
    add_topology_edit,
    assign_pass,
    clear_topology_edits,
    connect_points,
    delete_sections,
    merge_section,
    set_extent,
)
from trackfit_gui.project.edits.vertices import (
    add_vertex,
    delete_vertex,
    get_overridden_indices,
    move_vertex,
    release_lost_vertices,
    release_vertices,
)

__all__ = [
    "accept_sections",
    "add_design",
    "add_layer",
    "add_passes",
    "add_pins",
    "add_routes",
    "add_topology_edit",
    "add_vertex",
    "assign_pass",
    "change_constraints",
    "change_pin",
    "change_settings",
    "clear_topology_edits",
    "connect_points",
    "delete_pins",
    "delete_sections",
    "delete_vertex",
    "exclude_fixes",
    "generate_pin_name",
    "get_overridden_indices",
    "get_section_plans",
    "join_sections",
    "merge_section",
    "move_vertex",
    "release_lost_vertices",
    "release_vertices",
    "remove_layer",
    "remove_passes",
    "remove_routes",
    "restore_fixes",
    "restore_passes",
    "set_antenna",
    "set_cant",
    "set_constraints",
    "set_coordinate_system",
    "set_design_constraints",
    "set_extent",
    "set_height_datum",
    "set_job_details",
    "set_network",
    "set_plans",
    "set_required",
    "show_layer",
    "split_section",
    "switch_passes",
    "trim_pass",
]
