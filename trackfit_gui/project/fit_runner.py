"""Fitting of a project. Functions that take a `Progress` are long-running, and safe to call in a worker thread."""

from dataclasses import asdict, replace
from typing import Any

from trackfit_gui.model import Constraint, Progress
from trackfit_gui.project.constraint_transfer import transfer_constraints
from trackfit_gui.project.edits import set_design_constraints
from trackfit_gui.project.state import Project, Result
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.fitting.compact import recompact
lazy from trackfit_gui.fitting.pipeline import fit
lazy from trackfit_gui.formats.designs.constraints import create_design_constraints


def fit_project(project: Project, *, progress: Progress | None = None, cache: dict[Any, Any] | None = None) -> Result:
    """Fit the current inputs of `project`. If only a tolerance has changed, recompact the last result instead.

    Pass the same `cache` to successive calls to refit only the connected networks whose inputs changed.
    """
    inputs, previous = project.inputs, project.result
    if previous and inputs.has_same_fit(previous.inputs) and inputs.tolerances != previous.inputs.tolerances:
        return Result(track_map=recompact(previous.track_map, **inputs.tolerances, progress=progress), inputs=inputs)
    if cache is None and inputs.constraints and previous:
        cache = {}  # a second fit after a transfer then only applies the constraints

    def fit_inputs(constraints: tuple[Constraint, ...], task: Progress | None) -> TrackMap:
        return fit(
            inputs.survey,
            inputs.pins,
            network=inputs.network,
            extent=inputs.extent,
            edits=inputs.topology_edits,
            constraints=constraints,
            plans=inputs.plans,
            cant=inputs.cant,
            superseded=inputs.superseded,
            progress=task,
            cache=cache,
            previous=previous.track_map if previous and not previous.inputs.plans else None,
            **asdict(inputs.settings),
        )

    track_map = fit_inputs(inputs.constraints, progress)
    transferred_constraints = (
        transfer_constraints(inputs.constraints, previous.track_map, track_map) if previous else inputs.constraints
    )
    if transferred_constraints == inputs.constraints:
        return Result(track_map=track_map, inputs=inputs)
    track_map = fit_inputs(transferred_constraints, progress and progress.create_subtask(1, 1))
    return Result(
        track_map=track_map,
        inputs=replace(inputs, constraints=transferred_constraints),
        replaced_constraints=inputs.constraints,
    )


def adopt(project: Project, result: Result) -> Project:
    """Return `project` with `result`, unless that would replace an up-to-date result with a stale one.

    Edits made during the fit are preserved, and make the returned project stale.
    """
    updated = replace(project, result=result)
    if project.constraints == result.replaced_constraints:
        updated = replace(updated, constraints=result.inputs.constraints)
    return project if updated.stale and project.result and not project.stale else updated


def fit_from_design(project: Project, *, progress: Progress) -> Project:
    """Return `project`, fitted with the elements of its visible design as the starting elements."""
    cache: dict[Any, Any] = {}
    project = adopt(project, fit_project(project, progress=progress.create_subtask(0, 0.8), cache=cache))
    project = set_design_constraints(project, create_design_constraints(project.current_map(), project.design))
    return adopt(project, fit_project(project, progress=progress.create_subtask(0.8, 1), cache=cache))
