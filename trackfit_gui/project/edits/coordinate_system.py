"""Edits of the project's coordinate system. All inputs on its datum are converted with one datum transformation."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import CoordinateSystem, HeightDatum, Pass, Pin, Survey, TrackFitError
from trackfit_gui.project.state import Layer, Project
lazy from trackfit_gui.formats.crs import (
    Transformation,
    find_shared_transformation,
    restore_transformation,
    select_export_transformation,
)
lazy from trackfit_gui.formats.height_conversion import convert_heights


def set_coordinate_system(project: Project, crs: str | None, transformation: str | None = None) -> Project:
    """Select `crs` for display and export or, if it is None, the coordinate system of the inputs.

    `transformation` is the EPSG code of a datum transformation, or the path of a grid file. The default is the one that
    the project already uses for that datum. Pins, passes, drawings and images on that datum are converted again.
    """
    target_crs = crs or (project.input_system.crs if project.input_system else None)
    if not target_crs:
        if transformation:
            raise TrackFitError("A datum transformation requires a coordinate system, but the inputs are in WGS 84")
        return replace(project, selected_system=None) if project.selected_system else project
    if not (position := project.position):
        raise TrackFitError("A coordinate system requires a location. Add logs or pins first.")
    transformation = transformation or find_shared_transformation(
        target_crs, project.selected_system, project.input_system
    )
    lat, lon = np.transpose([position])
    system = select_export_transformation(target_crs, lat=lat, lon=lon, transformation=transformation).system
    selected_system = system if crs else None
    pins, survey = conform_pins(project.pins, system), conform_survey(project.survey, system)
    layers = tuple(_conform_layer(layer, system) for layer in project.layers)
    if (selected_system, pins, survey, layers) == (
        project.selected_system,
        project.pins,
        project.survey,
        project.layers,
    ):
        edited_project = project
    else:
        edited_project = replace(project, selected_system=selected_system, pins=pins, survey=survey, layers=layers)
    if _is_outdated(edited_project.input_system, system):
        raise TrackFitError("The datum transformation of a map file cannot be changed. Change it in the map's project.")
    return edited_project


def set_height_datum(project: Project, datum: HeightDatum | None, geoid: str | Path | None = None) -> Project:
    """Convert the heights of passes and pins with `convert_heights`. With `geoid`, `datum` defaults to sea level."""
    if not (datum or geoid):
        return project
    if not project.survey.passes and project.result:
        raise TrackFitError("The heights of a map file cannot be converted. Convert them in the map's project.")
    survey, pins = convert_heights(project.survey, project.pins, datum or HeightDatum.SEA_LEVEL, geoid=geoid)
    return project if (survey, pins) == (project.survey, project.pins) else replace(project, survey=survey, pins=pins)


def conform_pins(pins: Iterable[Pin], system: CoordinateSystem | None) -> tuple[Pin, ...]:
    """Return `pins`, with those that were read on the datum of `system` converted by its datum transformation."""
    pins = list(pins)
    for old_system in {pin.coordinate_system for pin in pins}:
        if old_system and system and _is_outdated(old_system, system):
            indices = [index for index, pin in enumerate(pins) if pin.coordinate_system == old_system]
            lat, lon = np.transpose([(pins[index].lat, pins[index].lon) for index in indices])
            old, new = _create_transformations(old_system, system, lat, lon)
            for index, new_lat, new_lon in zip(indices, *_convert_points(old, new, lat, lon), strict=True):
                pins[index] = replace(
                    pins[index],
                    lat=float(new_lat),
                    lon=float(new_lon),
                    transformation=new.description,
                    coordinate_system=new.system,
                )
    return tuple(pins)


def conform_survey(survey: Survey, system: CoordinateSystem | None) -> Survey:
    """Like `conform_pins`, for the passes of `survey`. Return `survey` itself if no pass changes."""
    new_descriptions: dict[str, str] = {}

    def conform_pass(survey_pass: Pass) -> Pass:
        old_system = survey_pass.coordinate_system
        if not (old_system and system and _is_outdated(old_system, system)):
            return survey_pass
        old, new = _create_transformations(old_system, system, survey_pass.lat, survey_pass.lon)
        new_descriptions[old.description] = new.description
        lat, lon = _convert_points(old, new, survey_pass.lat, survey_pass.lon)
        return replace(survey_pass, lat=lat, lon=lon, coordinate_system=new.system)

    passes = tuple(map(conform_pass, survey.passes))
    descriptions = dict.fromkeys(new_descriptions.get(text, text) for text in survey.transformations)
    return replace(survey, passes=passes, transformations=tuple(descriptions)) if new_descriptions else survey


def _conform_layer(layer: Layer, system: CoordinateSystem) -> Layer:
    """Like `conform_pins`, for a drawing or an image."""
    if not (layer.coordinate_system and _is_outdated(layer.coordinate_system, system)):
        return layer
    old, new = _create_transformations(layer.coordinate_system, system, *layer.compute_corners())
    if texts := layer.texts:
        lat, lon = _convert_points(old, new, texts.lat, texts.lon)
        texts = replace(texts, lat=lat, lon=lon)
    lines = tuple(_convert_points(old, new, *line) for line in layer.lines)
    return replace(layer, lines=lines, texts=texts, coordinate_system=new.system)


def _is_outdated(input_system: CoordinateSystem | None, system: CoordinateSystem) -> bool:
    """Return whether `input_system` has the datum of `system`, but another datum transformation."""
    return bool(
        input_system
        and input_system.transformation != system.transformation
        and find_shared_transformation(input_system.crs, system)
    )


def _create_transformations(
    old_system: CoordinateSystem, system: CoordinateSystem, lat: FloatArray, lon: FloatArray
) -> tuple[Transformation, Transformation]:
    """Return the transformation of `old_system`, and that of its CRS with the datum transformation of `system`."""
    old_path = Path(old_system.transformation)
    if old_path.name == Path(system.transformation).name and not old_path.is_file():  # the grid file has been moved
        old_system = replace(old_system, transformation=system.transformation)
    return (
        restore_transformation(old_system, lat=lat, lon=lon),
        restore_transformation(replace(system, crs=old_system.crs), lat=lat, lon=lon),
    )


def _convert_points(
    old: Transformation, new: Transformation, lat: FloatArray, lon: FloatArray
) -> tuple[FloatArray, FloatArray]:
    x, y = old.from_wgs84(lat=lat, lon=lon)
    return new.to_wgs84(x=x, y=y)
