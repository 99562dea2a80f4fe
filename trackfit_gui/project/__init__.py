"""The project document: its state, edits, undo history, fit and file."""

from trackfit_gui.project import edits
from trackfit_gui.project.autosave import Autosave, Recovery
from trackfit_gui.project.file import PROJECT_SUFFIX, is_project, open_project, save_project
from trackfit_gui.project.fit_runner import adopt, fit_project
from trackfit_gui.project.history import History
from trackfit_gui.project.inputs import Inputs
from trackfit_gui.project.map_source import load_map
from trackfit_gui.project.method_comparison import Trial, adopt_trial, compare_methods, rank_trials
from trackfit_gui.project.quality_issues import QualityIssue, QualityIssueKind, concerns
from trackfit_gui.project.state import Layer, Project, Result
from trackfit_gui.project.vertex_overrides import VertexOverride

__all__ = [
    "PROJECT_SUFFIX",
    "Autosave",
    "History",
    "Inputs",
    "Layer",
    "Project",
    "QualityIssue",
    "QualityIssueKind",
    "Recovery",
    "Result",
    "Trial",
    "VertexOverride",
    "adopt",
    "adopt_trial",
    "compare_methods",
    "concerns",
    "edits",
    "fit_project",
    "is_project",
    "load_map",
    "open_project",
    "rank_trials",
    "save_project",
]
