"""TrackFit: railway centre lines from GPS runs and a few surveyed points.

The imports are lazy, so that the window and `trackfit --help` start without numba, scipy, pyproj or GDAL.
"""

from trackfit_gui.version import __version__
lazy from trackfit_gui.fitting.compact import recompact
lazy from trackfit_gui.fitting.pipeline import fit
lazy from trackfit_gui.formats.cant import read_cant
lazy from trackfit_gui.formats.constraints import read_constraints
lazy from trackfit_gui.formats.crs import list_transformations
lazy from trackfit_gui.formats.designs import read_design
lazy from trackfit_gui.formats.designs.comparison import compare_design
lazy from trackfit_gui.formats.designs.constraints import create_design_constraints
lazy from trackfit_gui.formats.frames import read_network_frame, read_pins_frame, read_survey_frame
lazy from trackfit_gui.formats.height_conversion import convert_heights
lazy from trackfit_gui.formats.logs import read_survey
lazy from trackfit_gui.formats.maps import read_map, write_map
lazy from trackfit_gui.formats.maps.setting_out import compute_setting_out
lazy from trackfit_gui.formats.pins import read_pins
lazy from trackfit_gui.formats.routes import read_routes
lazy from trackfit_gui.model import (
    Antenna,
    Cancelled,
    Cant,
    Constraint,
    Pass,
    Pin,
    Progress,
    SectionPlan,
    Survey,
    TrackFitError,
)
lazy from trackfit_gui.model.job_details import JobDetails
lazy from trackfit_gui.model.routes import Route
lazy from trackfit_gui.notebook.frames import locations_to_frame, survey_to_frame
lazy from trackfit_gui.project import compare_methods, open_project, rank_trials, save_project
lazy from trackfit_gui.project.edits import set_coordinate_system, set_job_details
lazy from trackfit_gui.project.map_source import read_network
lazy from trackfit_gui.project.update import update_project
lazy from trackfit_gui.referencing.comparison import compare
lazy from trackfit_gui.referencing.named_routes import join_routes
lazy from trackfit_gui.regression import regress
lazy from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.verification.verifier import verify

__all__ = [
    "Antenna",
    "Cancelled",
    "Cant",
    "Constraint",
    "JobDetails",
    "Pass",
    "Pin",
    "Progress",
    "Route",
    "SectionPlan",
    "Survey",
    "TrackFitError",
    "TrackMap",
    "__version__",
    "compare",
    "compare_design",
    "compare_methods",
    "compute_setting_out",
    "convert_heights",
    "create_design_constraints",
    "fit",
    "join_routes",
    "list_transformations",
    "locations_to_frame",
    "open_project",
    "rank_trials",
    "read_cant",
    "read_constraints",
    "read_design",
    "read_map",
    "read_network",
    "read_network_frame",
    "read_pins",
    "read_pins_frame",
    "read_routes",
    "read_survey",
    "read_survey_frame",
    "recompact",
    "regress",
    "save_project",
    "set_coordinate_system",
    "set_job_details",
    "survey_to_frame",
    "update_project",
    "verify",
    "write_map",
]
