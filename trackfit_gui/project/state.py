"""The immutable state of a project: its inputs, settings, manual edits and last result."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import (
    Cant,
    Constraint,
    CoordinateSystem,
    Pass,
    Pin,
    SectionPlan,
    Settings,
    Survey,
    TrackFitError,
)
from trackfit_gui.model.coordinate_system import find_most_common_system
from trackfit_gui.model.design import DesignAlignment
from trackfit_gui.model.job_details import JobDetails
from trackfit_gui.model.layers import LayerTexts, Raster
from trackfit_gui.model.retired_intervals import SupersededFixes
from trackfit_gui.model.routes import Route, RouteSection
from trackfit_gui.model.topology import Extent, TopologyEdit
from trackfit_gui.project.inputs import Inputs, find_affected_sections
from trackfit_gui.project.vertex_overrides import EditedMap, VertexOverride, apply_overrides
from trackfit_gui.track_map import TrackMap
lazy from trackfit_gui.referencing.named_routes import resolve_routes


@dataclass(frozen=True, kw_only=True, eq=False)
class Layer:
    """Reference lines, a drawing or an image. It is displayed with the map, and is not an input of the fit."""

    name: str
    # The latitudes and longitudes of each line, in degrees. NaN divides a line into parts.
    lines: tuple[tuple[FloatArray, FloatArray], ...]
    visible: bool = True
    colour: str = ""  # "#rrggbb", or empty for the colour of the theme
    opacity: float = 1.0
    design: tuple[DesignAlignment, ...] = ()  # if the lines are those of a design
    texts: LayerTexts | None = None
    raster: Raster | None = None  # if the lines are the outline of an image
    coordinate_system: CoordinateSystem | None = None  # of a drawing or an image; None for WGS 84 degrees

    def compute_corners(self) -> tuple[FloatArray, FloatArray]:
        """Return the latitudes and longitudes of the southernmost, northernmost, westernmost and easternmost points."""
        parts = [*self.lines, *([(self.texts.lat, self.texts.lon)] if self.texts else [])]
        lat, lon = (np.concatenate([np.empty(0), *(part[axis] for part in parts)]) for axis in (0, 1))
        indices = [find(values) for values in (lat, lon) for find in (np.nanargmin, np.nanargmax) if len(values)]
        return lat[indices], lon[indices]


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """A fitted map and the inputs of its fit. Pass indices in `track_map` refer to `inputs.survey`."""

    track_map: TrackMap
    inputs: Inputs = Inputs()
    # The project's constraints, if the fit transferred some to new sections. `adopt` then uses those of `inputs`.
    replaced_constraints: tuple[Constraint, ...] | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Project:
    """An immutable document. An edit returns a new project that shares every unchanged array."""

    survey: Survey = Survey()
    switched_off: frozenset[str] = frozenset()  # names of disabled passes; their exclusion masks are preserved
    pins: tuple[Pin, ...] = ()
    plans: tuple[SectionPlan, ...] = ()
    cant: tuple[Cant, ...] = ()
    settings: Settings = Settings()
    network: TrackMap | None = None  # an existing network, which the fit refines
    extent: Extent | None = None  # None selects the default for `pins`
    topology_edits: tuple[TopologyEdit, ...] = ()  # in the order in which they were made
    constraints: tuple[Constraint, ...] = ()  # on the elements, in the order in which they apply
    superseded: tuple[SupersededFixes, ...] = ()  # the fixes that updates have retired
    required_m: float | None = None  # the required accuracy, against which the report evaluates the map
    job: JobDetails = JobDetails()
    selected_system: CoordinateSystem | None = None  # if None, the project uses `input_system`
    held: tuple[VertexOverride, ...] = ()  # manual vertex edits, applied to each result
    layers: tuple[Layer, ...] = ()
    routes: tuple[Route, ...] = ()
    result: Result | None = None
    # The content checksum of each file when this project last read or wrote it. All edited copies share the dict.
    file_checksums: dict[Path, int] = field(default_factory=dict, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.required_m is not None and not 0 < self.required_m < math.inf:
            raise TrackFitError(f"The required accuracy must be finite and above 0 m, not {self.required_m:g}")

    @classmethod
    def from_map(cls, track_map: TrackMap) -> Project:
        """Return a project with no passes and `track_map` as its result, for viewing, editing and export."""
        settings = track_map.provenance.settings or Settings()
        result = Result(track_map=track_map, inputs=Inputs(pins=track_map.pins, settings=settings))
        selected_system = track_map.provenance.project_system
        return cls(pins=track_map.pins, settings=settings, selected_system=selected_system, result=result)

    @cached_property
    def input_system(self) -> CoordinateSystem | None:
        """The coordinate system of the pins or, if they were read as WGS 84 degrees, of the logs or the map file."""
        return (
            find_most_common_system(pin.coordinate_system for pin in self.pins)
            or find_most_common_system(survey_pass.coordinate_system for survey_pass in self.survey.passes)
            or (self.result.track_map.provenance.input_system if self.result else None)
        )

    @property
    def position(self) -> tuple[float, float] | None:
        """The (lat, lon) of the first pin, else of the first fix, else None."""
        positions = [(pin.lat, pin.lon) for pin in self.pins[:1]]
        positions += [(float(survey_pass.lat[0]), float(survey_pass.lon[0])) for survey_pass in self.survey.passes[:1]]
        return next(iter(positions), None)

    @property
    def coordinate_system(self) -> CoordinateSystem | None:
        """The system in which the project displays and exports coordinates, or None for WGS 84 degrees."""
        return self.selected_system or self.input_system

    @cached_property
    def inputs(self) -> Inputs:
        """The inputs of the next fit, in which every fix of a disabled pass is excluded."""
        passes = tuple(
            _exclude_all_fixes(survey_pass) if survey_pass.name in self.switched_off else survey_pass
            for survey_pass in self.survey.passes
        )
        survey = replace(self.survey, passes=passes)
        return Inputs(
            survey=survey,
            pins=self.pins,
            plans=self.plans,
            cant=self.cant,
            settings=self.settings,
            network=self.network,
            extent=self.extent,
            topology_edits=self.topology_edits,
            constraints=self.constraints,
            superseded=self.superseded,
        )

    @cached_property
    def edited_map(self) -> EditedMap | None:
        """The outcome of applying the vertex overrides to the result, or None without a result."""
        return apply_overrides(self.result.track_map, self.held) if self.result else None

    @property
    def track_map(self) -> TrackMap | None:
        """The last fitted map with the vertex overrides applied. It may be stale: use `current_map` for export."""
        return self.edited_map.track_map if self.edited_map else None

    @cached_property
    def inferred_nodes(self) -> tuple[Pin, ...]:
        """The nodes of the last fit that no pin names. They are results, and not inputs of the next fit."""
        if self.result is None:
            return ()
        pins = (*self.pins, *self.result.inputs.pins)
        names, positions = {pin.name for pin in pins}, {(pin.lat, pin.lon) for pin in self.pins}
        nodes = self.result.track_map.pins
        return tuple(node for node in nodes if node.name not in names and (node.lat, node.lon) not in positions)

    @cached_property
    def displayed_pins(self) -> tuple[Pin, ...]:
        return (*self.pins, *self.inferred_nodes)

    @cached_property
    def stale(self) -> bool:
        """Whether the project has a result whose inputs differ from the current inputs."""
        if self.result is None:
            return False
        fitted_inputs = self.result.inputs
        return not (fitted_inputs.has_same_fit(self.inputs) and fitted_inputs.tolerances == self.inputs.tolerances)

    @cached_property
    def stale_sections(self) -> frozenset[str]:
        """The names of the sections that the changed inputs affect.

        It can be empty in a stale project, for example after adding a pass that is far from every section.
        """
        if self.result is None or not self.stale:
            return frozenset()
        return find_affected_sections(self.result.track_map, self.result.inputs, self.inputs)

    def current_map(self) -> TrackMap:
        """Return the map for export. Raise `TrackFitError` if the project has no result or is stale."""
        if self.track_map is None:
            raise TrackFitError("The project has not been fitted yet")
        if self.stale:
            raise TrackFitError("The map is out of date: passes, pins or settings changed after the fit. Fit it again")
        return self._export_map

    @cached_property
    def _export_map(self) -> TrackMap:
        """`track_map` with the project's coordinate systems, routes and job, which can change without a new fit."""
        assert self.track_map
        provenance = replace(
            self.track_map.provenance, input_system=self.input_system, project_system=self.selected_system
        )
        if (provenance, self.routes) == (self.track_map.provenance, self.track_map.routes) and not self.job:
            return self.track_map
        return replace(self.track_map, provenance=provenance, routes=self.routes, job=self.job)

    @cached_property
    def resolved_routes(self) -> dict[str, RouteSection | str]:
        """By name, the joined sections of each route on `track_map`, or the reason why it is not on the map."""
        return resolve_routes(self.track_map, self.routes) if self.track_map and self.routes else {}

    @property
    def route_sections(self) -> tuple[RouteSection, ...]:
        return tuple(section for section in self.resolved_routes.values() if not isinstance(section, str))

    @property
    def design(self) -> tuple[DesignAlignment, ...]:
        """The design alignments of the visible layers."""
        return tuple(alignment for layer in self.layers if layer.visible for alignment in layer.design)

    @property
    def sources(self) -> tuple[str, ...]:
        """The paths of the input files, which no output may overwrite."""
        paths = [*(survey_pass.source for survey_pass in self.survey.passes), *(pin.source for pin in self.pins)]
        paths += [alignment.source for layer in self.layers for alignment in layer.design]
        paths += [layer.raster.path for layer in self.layers if layer.raster]
        paths += self.network.sources if self.network else ()
        paths += self.result.track_map.sources if self.result else ()
        return tuple(dict.fromkeys(filter(None, paths)))


def _exclude_all_fixes(survey_pass: Pass) -> Pass:
    return replace(survey_pass, excluded=np.ones(len(survey_pass), bool))
