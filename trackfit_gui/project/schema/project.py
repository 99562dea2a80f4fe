"""Stored records of a project. `ProjectRecord` is the root."""

from dataclasses import replace
from typing import Self, override

from msgspec import field, structs

from trackfit_gui.project.array_storage import ArrayResolver, ArrayWriter
from trackfit_gui.project.inputs import Inputs
from trackfit_gui.project.schema.cad import RouteRecord
from trackfit_gui.project.schema.constraints import ConstraintRecord
from trackfit_gui.project.schema.coordinate_system import CoordinateSystemRecord
from trackfit_gui.project.schema.enums import EXTENTS
from trackfit_gui.project.schema.inputs import (
    CantRecord,
    InputsRecord,
    PinRecord,
    SectionPlanRecord,
    SettingsRecord,
    SurveyRecord,
)
from trackfit_gui.project.schema.layers import LayerRecord
from trackfit_gui.project.schema.record import Record
from trackfit_gui.project.schema.report import JobDetailsRecord
from trackfit_gui.project.schema.superseded import SupersededFixesRecord
from trackfit_gui.project.schema.topology import TopologyEditRecord
from trackfit_gui.project.schema.track_map import TrackMapRecord
from trackfit_gui.project.state import Project, Result
from trackfit_gui.project.vertex_overrides import VertexOverride


class VertexOverrideRecord(Record, frozen=True, kw_only=True):
    section: str
    position: tuple[float, float] | None = field(name="at")
    anchor: tuple[float, float] = field(name="foot")
    before_m: float
    after_m: float
    azimuth_deg: float
    max_shift_m: float = field(name="leeway_m")

    @classmethod
    def from_model(cls, override: VertexOverride) -> Self:
        return cls(
            section=override.section,
            position=override.position,
            anchor=override.anchor,
            before_m=override.before_m,
            after_m=override.after_m,
            azimuth_deg=override.azimuth_deg,
            max_shift_m=override.max_shift_m,
        )

    def to_model(self) -> VertexOverride:
        return VertexOverride(
            section=self.section,
            position=self.position,
            anchor=self.anchor,
            before_m=self.before_m,
            after_m=self.after_m,
            azimuth_deg=self.azimuth_deg,
            max_shift_m=self.max_shift_m,
        )


class FitInputsRecord(InputsRecord, frozen=True, kw_only=True):
    """Adds the existing network, whose record depends on those of the other inputs."""

    network: TrackMapRecord | None = None

    @classmethod
    @override
    def from_model(cls, inputs: Inputs, arrays: ArrayWriter) -> Self:
        network = TrackMapRecord.from_model(inputs.network, arrays) if inputs.network else None
        return structs.replace(super().from_model(inputs, arrays), network=network)

    @override
    def to_model(self, arrays: ArrayResolver) -> Inputs:
        return replace(super().to_model(arrays), network=self.network.to_model(arrays) if self.network else None)


class ResultRecord(Record, frozen=True, kw_only=True):
    track_map: TrackMapRecord
    inputs: FitInputsRecord = FitInputsRecord()

    @classmethod
    def from_model(cls, result: Result, arrays: ArrayWriter) -> Self:
        return cls(
            track_map=TrackMapRecord.from_model(result.track_map, arrays),
            inputs=FitInputsRecord.from_model(result.inputs, arrays),
        )

    def to_model(self, arrays: ArrayResolver) -> Result:
        track_map, inputs = self.track_map.to_model(arrays), self.inputs.to_model(arrays)
        # Version 1 stores the cant only with the inputs.
        track_map = replace(track_map, cant=track_map.cant or inputs.cant, survey_passes=inputs.survey.passes)
        return Result(track_map=track_map, inputs=inputs)


class ProjectRecord(Record, frozen=True, kw_only=True):
    survey: SurveyRecord = SurveyRecord()
    switched_off: tuple[str, ...] = ()
    pins: tuple[PinRecord, ...] = ()
    plans: tuple[SectionPlanRecord, ...] = ()
    cant: tuple[CantRecord, ...] = ()
    settings: SettingsRecord = SettingsRecord()
    extent: str | None = None
    topology_edits: tuple[TopologyEditRecord, ...] = ()
    constraints: tuple[ConstraintRecord, ...] = ()
    superseded: tuple[SupersededFixesRecord, ...] = ()
    required_m: float | None = None
    job: JobDetailsRecord = JobDetailsRecord()
    held: tuple[VertexOverrideRecord, ...] = ()
    layers: tuple[LayerRecord, ...] = ()
    routes: tuple[RouteRecord, ...] = ()
    result: ResultRecord | None = None
    network: TrackMapRecord | None = None
    selected_system: CoordinateSystemRecord | None = None

    @classmethod
    def from_model(cls, project: Project, arrays: ArrayWriter) -> Self:
        return cls(
            network=TrackMapRecord.from_model(project.network, arrays) if project.network else None,
            survey=SurveyRecord.from_model(project.survey, arrays),
            switched_off=tuple(sorted(project.switched_off)),
            pins=tuple(map(PinRecord.from_model, project.pins)),
            plans=tuple(map(SectionPlanRecord.from_model, project.plans)),
            cant=tuple(map(CantRecord.from_model, project.cant)),
            settings=SettingsRecord.from_model(project.settings),
            extent=EXTENTS.encode_member(project.extent) if project.extent else None,
            topology_edits=tuple(map(TopologyEditRecord.from_model, project.topology_edits)),
            constraints=tuple(map(ConstraintRecord.from_model, project.constraints)),
            superseded=tuple(map(SupersededFixesRecord.from_model, project.superseded)),
            required_m=project.required_m,
            job=JobDetailsRecord.from_model(project.job),
            held=tuple(map(VertexOverrideRecord.from_model, project.held)),
            layers=tuple(LayerRecord.from_model(layer, arrays) for layer in project.layers),
            routes=tuple(map(RouteRecord.from_model, project.routes)),
            result=ResultRecord.from_model(project.result, arrays) if project.result else None,
            selected_system=CoordinateSystemRecord.from_model(project.selected_system),
        )

    def to_model(self, arrays: ArrayResolver) -> Project:
        result = self.result.to_model(arrays) if self.result else None
        # Networks are compared by identity, so equal records must give one object.
        is_shared = self.result is not None and self.result.inputs.network == self.network
        return Project(
            network=result.inputs.network
            if result and is_shared
            else self.network.to_model(arrays)
            if self.network
            else None,
            survey=self.survey.to_model(arrays),
            switched_off=frozenset(self.switched_off),
            pins=tuple(record.to_model() for record in self.pins),
            plans=tuple(record.to_model() for record in self.plans),
            cant=tuple(record.to_model() for record in self.cant),
            settings=self.settings.to_model(),
            extent=EXTENTS.decode_member(self.extent) if self.extent else None,
            topology_edits=tuple(record.to_model() for record in self.topology_edits),
            constraints=tuple(record.to_model() for record in self.constraints),
            superseded=tuple(record.to_model() for record in self.superseded),
            required_m=self.required_m,
            job=self.job.to_model(),
            held=tuple(record.to_model() for record in self.held),
            layers=tuple(record.to_model(arrays) for record in self.layers),
            routes=tuple(record.to_model() for record in self.routes),
            result=result,
            selected_system=self.selected_system.to_model() if self.selected_system else None,
        )
