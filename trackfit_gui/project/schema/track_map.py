"""Stored records of a track map."""

from typing import Self

from msgspec import field

from trackfit_gui.model import (
    Misclosure,
    PassUsage,
    Provenance,
    SectionFailure,
)
from trackfit_gui.project.array_storage import ArrayReference, ArrayResolver, ArrayWriter
from trackfit_gui.project.schema.constraints import ConstraintResultRecord
from trackfit_gui.project.schema.coordinate_system import CoordinateSystemRecord
from trackfit_gui.project.schema.enums import HEIGHT_DATUMS, PIN_STATUSES
from trackfit_gui.project.schema.inputs import (
    CantRecord,
    PinRecord,
    SettingsRecord,
)
from trackfit_gui.project.schema.record import Record
from trackfit_gui.project.schema.report import AdjustmentStatisticsRecord
from trackfit_gui.project.schema.sections import SectionRecord
from trackfit_gui.project.schema.topology import AmbiguityRecord
from trackfit_gui.project.schema.warning_messages import WarningRecord
from trackfit_gui.track_map import TrackMap
from trackfit_gui.version import __version__


class ProvenanceRecord(Record, frozen=True, kw_only=True):
    version: str = __version__
    settings: SettingsRecord | None = None
    inputs: tuple[str, ...] = ()
    transformations: tuple[str, ...] = ()
    input_system: CoordinateSystemRecord | None = None
    project_system: CoordinateSystemRecord | None = None

    @classmethod
    def from_model(cls, provenance: Provenance) -> Self:
        return cls(
            version=provenance.version,
            settings=SettingsRecord.from_model(provenance.settings) if provenance.settings else None,
            inputs=provenance.inputs,
            transformations=provenance.transformations,
            input_system=CoordinateSystemRecord.from_model(provenance.input_system),
            project_system=CoordinateSystemRecord.from_model(provenance.project_system),
        )

    def to_model(self) -> Provenance:
        return Provenance(
            version=self.version,
            settings=self.settings.to_model() if self.settings else None,
            inputs=self.inputs,
            transformations=self.transformations,
            input_system=self.input_system.to_model() if self.input_system else None,
            project_system=self.project_system.to_model() if self.project_system else None,
        )


class FailureRecord(Record, frozen=True, kw_only=True):
    section: str
    reason: str

    @classmethod
    def from_model(cls, failure: SectionFailure) -> Self:
        return cls(section=failure.section, reason=failure.reason)

    def to_model(self) -> SectionFailure:
        return SectionFailure(section=self.section, reason=self.reason)


class MisclosureRecord(Record, frozen=True, kw_only=True):
    pin: str
    distance_m: float
    status: str = "used"
    residual_m: float | None = None
    redundancy: float | None = None
    prediction_error_m: float | None = None
    prediction_sigma_m: float | None = None
    min_detectable_m: float | None = None
    has_failed: bool = False

    @classmethod
    def from_model(cls, misclosure: Misclosure) -> Self:
        return cls(
            pin=misclosure.pin,
            distance_m=misclosure.distance_m,
            status=PIN_STATUSES.encode_member(misclosure.status),
            residual_m=misclosure.residual_m,
            redundancy=misclosure.redundancy,
            prediction_error_m=misclosure.prediction_error_m,
            prediction_sigma_m=misclosure.prediction_sigma_m,
            min_detectable_m=misclosure.min_detectable_m,
            has_failed=misclosure.has_failed,
        )

    def to_model(self) -> Misclosure:
        return Misclosure(
            pin=self.pin,
            distance_m=self.distance_m,
            status=PIN_STATUSES.decode_member(self.status),
            residual_m=self.residual_m,
            redundancy=self.redundancy,
            prediction_error_m=self.prediction_error_m,
            prediction_sigma_m=self.prediction_sigma_m,
            min_detectable_m=self.min_detectable_m,
            has_failed=self.has_failed,
        )


class PassUsageRecord(Record, frozen=True, kw_only=True):
    name: str
    status: ArrayReference = field(name="use")

    @classmethod
    def from_model(cls, usage: PassUsage, arrays: ArrayWriter) -> Self:
        return cls(name=usage.name, status=arrays.add_array(usage.status))

    def to_model(self, arrays: ArrayResolver) -> PassUsage:
        return PassUsage(name=self.name, status=arrays.get_ints(self.status))


class TrackMapRecord(Record, frozen=True, kw_only=True):
    sections: tuple[SectionRecord, ...]
    pins: tuple[PinRecord, ...]
    height_datum: str = "unknown"
    provenance: ProvenanceRecord = ProvenanceRecord()
    navigable_ends: tuple[tuple[tuple[str, bool], tuple[str, bool]], ...] | None = None
    failures: tuple[FailureRecord, ...] = ()
    cant: tuple[CantRecord, ...] = ()
    misclosures: tuple[MisclosureRecord, ...] = ()
    adjustments: tuple[AdjustmentStatisticsRecord, ...] = ()
    constraint_results: tuple[ConstraintResultRecord, ...] = ()
    ambiguities: tuple[AmbiguityRecord, ...] = ()
    uses: tuple[PassUsageRecord, ...] = ()
    warnings: tuple[WarningRecord, ...] = ()
    sources: tuple[str, ...] = ()

    @classmethod
    def from_model(cls, track_map: TrackMap, arrays: ArrayWriter) -> Self:
        return cls(
            sections=tuple(SectionRecord.from_model(section, arrays) for section in track_map.sections),
            pins=tuple(map(PinRecord.from_model, track_map.pins)),
            height_datum=HEIGHT_DATUMS.encode_member(track_map.height_datum),
            provenance=ProvenanceRecord.from_model(track_map.provenance),
            navigable_ends=None if track_map.navigable_ends is None else tuple(sorted(track_map.navigable_ends)),
            failures=tuple(map(FailureRecord.from_model, track_map.failures)),
            cant=tuple(map(CantRecord.from_model, track_map.cant)),
            misclosures=tuple(map(MisclosureRecord.from_model, track_map.misclosures)),
            adjustments=tuple(map(AdjustmentStatisticsRecord.from_model, track_map.adjustments)),
            constraint_results=tuple(map(ConstraintResultRecord.from_model, track_map.constraint_results)),
            ambiguities=tuple(map(AmbiguityRecord.from_model, track_map.ambiguities)),
            uses=tuple(PassUsageRecord.from_model(usage, arrays) for usage in track_map.uses),
            warnings=tuple(map(WarningRecord.from_model, track_map.warnings)),
            sources=track_map.sources,
        )

    def to_model(self, arrays: ArrayResolver) -> TrackMap:
        return TrackMap(
            sections=tuple(record.to_model(arrays) for record in self.sections),
            pins=tuple(record.to_model() for record in self.pins),
            height_datum=HEIGHT_DATUMS.decode_member(self.height_datum),
            provenance=self.provenance.to_model(),
            navigable_ends=None if self.navigable_ends is None else frozenset(self.navigable_ends),
            failures=tuple(record.to_model() for record in self.failures),
            cant=tuple(record.to_model() for record in self.cant),
            misclosures=tuple(record.to_model() for record in self.misclosures),
            adjustments=tuple(record.to_model() for record in self.adjustments),
            constraint_results=tuple(record.to_model() for record in self.constraint_results),
            ambiguities=tuple(record.to_model() for record in self.ambiguities),
            uses=tuple(record.to_model(arrays) for record in self.uses),
            warnings=tuple(record.to_model() for record in self.warnings),
            sources=self.sources,
        )
