"""Stored records of the inputs of a fit."""

from typing import Self

from trackfit_gui.model import (
    Antenna,
    Cant,
    Pass,
    Pin,
    SectionPlan,
    Settings,
    Survey,
)
from trackfit_gui.project.array_storage import ArrayReference, ArrayResolver, ArrayWriter
from trackfit_gui.project.inputs import Inputs
from trackfit_gui.project.schema.constraints import ConstraintRecord
from trackfit_gui.project.schema.coordinate_system import CoordinateSystemRecord
from trackfit_gui.project.schema.enums import EXTENTS, HEIGHT_DATUMS, METHODS
from trackfit_gui.project.schema.record import Record
from trackfit_gui.project.schema.superseded import SupersededFixesRecord
from trackfit_gui.project.schema.topology import TopologyEditRecord
from trackfit_gui.project.schema.warning_messages import WarningRecord


class AntennaRecord(Record, frozen=True, kw_only=True):
    height_m: float = 0.0
    offset_m: float = 0.0
    along_m: float = 0.0
    bogie_spacing_m: float = 0.0

    @classmethod
    def from_model(cls, antenna: Antenna) -> Self:
        return cls(
            height_m=antenna.height_m,
            offset_m=antenna.offset_m,
            along_m=antenna.along_m,
            bogie_spacing_m=antenna.bogie_spacing_m,
        )

    def to_model(self) -> Antenna:
        return Antenna(
            height_m=self.height_m, offset_m=self.offset_m, along_m=self.along_m, bogie_spacing_m=self.bogie_spacing_m
        )


class PassRecord(Record, frozen=True, kw_only=True):
    name: str
    lat: ArrayReference
    lon: ArrayReference
    time_s: ArrayReference | None = None
    height_m: ArrayReference | None = None
    geoid_separation_m: ArrayReference | None = None
    accuracy_m: ArrayReference | None = None
    quality: ArrayReference | None = None
    excluded: ArrayReference | None = None
    height_datum: str = "unknown"
    antenna: AntennaRecord = AntennaRecord()
    source: str = ""
    coordinate_system: CoordinateSystemRecord | None = None

    @classmethod
    def from_model(cls, survey_pass: Pass, arrays: ArrayWriter) -> Self:
        return cls(
            name=survey_pass.name,
            lat=arrays.add_array(survey_pass.lat),
            lon=arrays.add_array(survey_pass.lon),
            time_s=arrays.add_array(survey_pass.time_s),
            height_m=arrays.add_array(survey_pass.height_m),
            geoid_separation_m=arrays.add_array(survey_pass.geoid_separation_m),
            accuracy_m=arrays.add_array(survey_pass.accuracy_m),
            quality=arrays.add_array(survey_pass.quality),
            excluded=arrays.add_array(survey_pass.excluded),
            height_datum=HEIGHT_DATUMS.encode_member(survey_pass.height_datum),
            antenna=AntennaRecord.from_model(survey_pass.antenna),
            source=survey_pass.source,
            coordinate_system=CoordinateSystemRecord.from_model(survey_pass.coordinate_system),
        )

    def to_model(self, arrays: ArrayResolver) -> Pass:
        return Pass(
            name=self.name,
            lat=arrays.get_floats(self.lat),
            lon=arrays.get_floats(self.lon),
            time_s=arrays.get_floats(self.time_s),
            height_m=arrays.get_floats(self.height_m),
            geoid_separation_m=arrays.get_floats(self.geoid_separation_m),
            accuracy_m=arrays.get_floats(self.accuracy_m),
            quality=arrays.get_ints(self.quality),
            excluded=arrays.get_bools(self.excluded),
            height_datum=HEIGHT_DATUMS.decode_member(self.height_datum),
            antenna=self.antenna.to_model(),
            source=self.source,
            coordinate_system=self.coordinate_system.to_model() if self.coordinate_system else None,
        )


class SurveyRecord(Record, frozen=True, kw_only=True):
    passes: tuple[PassRecord, ...] = ()
    warnings: tuple[WarningRecord, ...] = ()
    transformations: tuple[str, ...] = ()

    @classmethod
    def from_model(cls, survey: Survey, arrays: ArrayWriter) -> Self:
        return cls(
            passes=tuple(PassRecord.from_model(survey_pass, arrays) for survey_pass in survey.passes),
            warnings=tuple(map(WarningRecord.from_model, survey.warnings)),
            transformations=survey.transformations,
        )

    def to_model(self, arrays: ArrayResolver) -> Survey:
        return Survey(
            passes=tuple(record.to_model(arrays) for record in self.passes),
            warnings=tuple(record.to_model() for record in self.warnings),
            transformations=self.transformations,
        )


class PinRecord(Record, frozen=True, kw_only=True):
    name: str
    lat: float
    lon: float
    kind: str = ""
    sigma_m: float = 0.0
    height_m: float | None = None
    height_datum: str = "unknown"
    offset_m: float | None = None
    km: float | None = None
    surveyed: bool = True
    divides: bool = True
    source: str = ""
    transformation: str = ""
    coordinate_system: CoordinateSystemRecord | None = None

    @classmethod
    def from_model(cls, pin: Pin) -> Self:
        return cls(
            name=pin.name,
            lat=pin.lat,
            lon=pin.lon,
            kind=pin.kind,
            sigma_m=pin.sigma_m,
            height_m=pin.height_m,
            height_datum=HEIGHT_DATUMS.encode_member(pin.height_datum),
            offset_m=pin.offset_m,
            km=pin.km,
            surveyed=pin.surveyed,
            divides=pin.divides,
            source=pin.source,
            transformation=pin.transformation,
            coordinate_system=CoordinateSystemRecord.from_model(pin.coordinate_system),
        )

    def to_model(self) -> Pin:
        return Pin(
            name=self.name,
            lat=self.lat,
            lon=self.lon,
            kind=self.kind,
            sigma_m=self.sigma_m,
            height_m=self.height_m,
            height_datum=HEIGHT_DATUMS.decode_member(self.height_datum),
            offset_m=self.offset_m,
            km=self.km,
            surveyed=self.surveyed,
            divides=self.divides,
            source=self.source,
            transformation=self.transformation,
            coordinate_system=self.coordinate_system.to_model() if self.coordinate_system else None,
        )


class SectionPlanRecord(Record, frozen=True, kw_only=True):
    start_pin: str
    end_pin: str
    name: str = ""
    passes: tuple[str, ...] = ()

    @classmethod
    def from_model(cls, plan: SectionPlan) -> Self:
        return cls(
            start_pin=plan.start_pin,
            end_pin=plan.end_pin,
            name=plan.name,
            passes=plan.passes,
        )

    def to_model(self) -> SectionPlan:
        return SectionPlan(
            start_pin=self.start_pin,
            end_pin=self.end_pin,
            name=self.name,
            passes=self.passes,
        )


class CantRecord(Record, frozen=True, kw_only=True):
    section: str
    chainage_m: float
    cant_mm: float

    @classmethod
    def from_model(cls, cant: Cant) -> Self:
        return cls(section=cant.section, chainage_m=cant.chainage_m, cant_mm=cant.cant_mm)

    def to_model(self) -> Cant:
        return Cant(section=self.section, chainage_m=self.chainage_m, cant_mm=self.cant_mm)


class SettingsRecord(Record, frozen=True, kw_only=True):
    method: str = "cs"
    setting_error_m: float | None = None
    loop_a_factor: float = 3.0
    radius_factor: float = 5.0
    as_published: bool = False
    raw: bool = False
    tolerance_m: float = 0.1
    height_tolerance_m: float = 0.25

    @classmethod
    def from_model(cls, settings: Settings) -> Self:
        return cls(
            method=METHODS.encode_member(settings.method),
            setting_error_m=settings.setting_error_m,
            loop_a_factor=settings.loop_a_factor,
            radius_factor=settings.radius_factor,
            as_published=settings.as_published,
            raw=settings.raw,
            tolerance_m=settings.tolerance_m,
            height_tolerance_m=settings.height_tolerance_m,
        )

    def to_model(self) -> Settings:
        return Settings(
            method=METHODS.decode_member(self.method),
            setting_error_m=self.setting_error_m,
            loop_a_factor=self.loop_a_factor,
            radius_factor=self.radius_factor,
            as_published=self.as_published,
            raw=self.raw,
            tolerance_m=self.tolerance_m,
            height_tolerance_m=self.height_tolerance_m,
        )


class InputsRecord(Record, frozen=True, kw_only=True):
    survey: SurveyRecord = SurveyRecord()
    pins: tuple[PinRecord, ...] = ()
    plans: tuple[SectionPlanRecord, ...] = ()
    cant: tuple[CantRecord, ...] = ()
    settings: SettingsRecord = SettingsRecord()
    extent: str | None = None
    topology_edits: tuple[TopologyEditRecord, ...] = ()
    constraints: tuple[ConstraintRecord, ...] = ()
    superseded: tuple[SupersededFixesRecord, ...] = ()

    @classmethod
    def from_model(cls, inputs: Inputs, arrays: ArrayWriter) -> Self:
        return cls(
            survey=SurveyRecord.from_model(inputs.survey, arrays),
            pins=tuple(map(PinRecord.from_model, inputs.pins)),
            plans=tuple(map(SectionPlanRecord.from_model, inputs.plans)),
            cant=tuple(map(CantRecord.from_model, inputs.cant)),
            settings=SettingsRecord.from_model(inputs.settings),
            extent=EXTENTS.encode_member(inputs.extent) if inputs.extent else None,
            topology_edits=tuple(map(TopologyEditRecord.from_model, inputs.topology_edits)),
            constraints=tuple(map(ConstraintRecord.from_model, inputs.constraints)),
            superseded=tuple(map(SupersededFixesRecord.from_model, inputs.superseded)),
        )

    def to_model(self, arrays: ArrayResolver) -> Inputs:
        return Inputs(
            survey=self.survey.to_model(arrays),
            pins=tuple(record.to_model() for record in self.pins),
            plans=tuple(record.to_model() for record in self.plans),
            cant=tuple(record.to_model() for record in self.cant),
            settings=self.settings.to_model(),
            extent=EXTENTS.decode_member(self.extent) if self.extent else None,
            topology_edits=tuple(record.to_model() for record in self.topology_edits),
            constraints=tuple(record.to_model() for record in self.constraints),
            superseded=tuple(record.to_model() for record in self.superseded),
        )
