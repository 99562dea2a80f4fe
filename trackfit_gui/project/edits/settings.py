"""Edits of the settings and the reference layers."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import TrackFitError
from trackfit_gui.project.edits.lookup import get_by_name, make_unique_name, replace_item
from trackfit_gui.project.state import Layer, Project
from trackfit_gui.track_map import TrackMap

NETWORK_LAYER_NAME = "Existing network"


def change_settings(project: Project, **changes: Any) -> Project:
    """Set the `Settings` fields in `changes`."""
    settings = replace(project.settings, **changes)
    return project if settings == project.settings else replace(project, settings=settings)


def set_required(project: Project, required_m: float | None) -> Project:
    """Set the required accuracy to `required_m` metres, or clear it with None."""
    return project if required_m == project.required_m else replace(project, required_m=required_m)


def set_job_details(project: Project, **changes: str) -> Project:
    """Set the `JobDetails` fields in `changes`."""
    job = project.job.replace_fields(changes)
    return project if job == project.job else replace(project, job=job)


def add_layer(project: Project, name: str, lines: Iterable[tuple[FloatArray, FloatArray]]) -> Project:
    """Append a layer of `lines`, each a pair of latitude and longitude arrays. A duplicate `name` gets a suffix."""
    return append_layer(project, Layer(name=name, lines=tuple(lines)))


def append_layer(project: Project, layer: Layer) -> Project:
    """Append `layer`. A duplicate name gets a suffix."""
    unique_name = make_unique_name(layer.name, {other.name for other in project.layers})
    return replace(project, layers=(*project.layers, replace(layer, name=unique_name)))


def show_layer(project: Project, name: str, *, visible: bool) -> Project:
    """Set the visibility of the layer `name`."""
    return change_layer(project, name, visible=visible)


def change_layer(project: Project, layer_name: str, /, **changes: Any) -> Project:
    """Set the `Layer` fields in `changes`, such as `colour` and `opacity`, on the layer `layer_name`."""
    layer = get_by_name(project.layers, layer_name, "layer")
    if all(getattr(layer, field) == value for field, value in changes.items()):
        return project
    changed = replace(layer, **changes)
    if not (0 <= changed.opacity <= 1 and re.fullmatch(r"(#[0-9a-fA-F]{6})?", changed.colour)):
        raise TrackFitError(
            f"Layer {layer_name}: opacity must be from 0 to 1 and colour must be #rrggbb or empty, "
            f"got {changed.opacity} and {changed.colour!r}"
        )
    return replace(project, layers=replace_item(project.layers, layer, changed))


def set_network(project: Project, network: TrackMap) -> Project:
    """Set the existing network that the fit refines, without any fit results, and show it as a layer."""
    sections = tuple(replace(section, vertices=section.fitted_line, fit=None) for section in network.sections)
    layer = Layer(
        name=NETWORK_LAYER_NAME, lines=tuple((section.vertices.lat, section.vertices.lon) for section in sections)
    )
    layers = (*(other for other in project.layers if other.name != layer.name), layer)
    return replace(project, network=replace(network, sections=sections, uses=(), survey_passes=()), layers=layers)


def remove_layer(project: Project, name: str) -> Project:
    """Remove the layer `name`. Removing that of the existing network removes the network from the fit."""
    if name == NETWORK_LAYER_NAME:
        project = replace(project, network=None)
    removed_layer = get_by_name(project.layers, name, "layer")
    return replace(project, layers=tuple(layer for layer in project.layers if layer is not removed_layer))
