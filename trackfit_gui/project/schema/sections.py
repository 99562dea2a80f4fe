"""Stored records of a section and its fit."""

from typing import Self

from msgspec import field

from trackfit_gui.model import (
    ChainageInterval,
    Element,
    FixMatches,
    Line,
    PassFit,
    Section,
    SectionFit,
    VerticalElement,
)
from trackfit_gui.project.array_storage import ArrayReference, ArrayResolver, ArrayWriter
from trackfit_gui.project.schema.enums import METHODS, STOP_REASONS
from trackfit_gui.project.schema.record import Record
from trackfit_gui.project.schema.section_attributes import SectionAttributesRecord
from trackfit_gui.project.schema.topology import EvidenceRecord


class LineRecord(Record, frozen=True, kw_only=True):
    lat: ArrayReference
    lon: ArrayReference
    height_m: ArrayReference | None = None
    sigma_m: ArrayReference | None = None

    @classmethod
    def from_model(cls, line: Line, arrays: ArrayWriter) -> Self:
        return cls(
            lat=arrays.add_array(line.lat),
            lon=arrays.add_array(line.lon),
            height_m=arrays.add_array(line.height_m),
            sigma_m=arrays.add_array(line.sigma_m),
        )

    def to_model(self, arrays: ArrayResolver) -> Line:
        return Line(
            lat=arrays.get_floats(self.lat),
            lon=arrays.get_floats(self.lon),
            height_m=arrays.get_floats(self.height_m),
            sigma_m=arrays.get_floats(self.sigma_m),
        )


class MatchesRecord(Record, frozen=True, kw_only=True):
    pass_index: ArrayReference
    fix_index: ArrayReference
    chainage_m: ArrayReference
    offset_m: ArrayReference
    status: ArrayReference = field(name="use")
    corrected_offset_m: ArrayReference | None = field(name="seen_offset_m", default=None)

    @classmethod
    def from_model(cls, matches: FixMatches, arrays: ArrayWriter) -> Self:
        corrected_offset_m = matches.corrected_offset_m
        return cls(
            pass_index=arrays.add_array(matches.pass_index),
            fix_index=arrays.add_array(matches.fix_index),
            chainage_m=arrays.add_array(matches.chainage_m),
            offset_m=arrays.add_array(matches.offset_m),
            status=arrays.add_array(matches.status),
            corrected_offset_m=None if corrected_offset_m is None else arrays.add_array(corrected_offset_m),
        )

    def to_model(self, arrays: ArrayResolver) -> FixMatches:
        return FixMatches(
            pass_index=arrays.get_ints(self.pass_index),
            fix_index=arrays.get_ints(self.fix_index),
            chainage_m=arrays.get_floats(self.chainage_m),
            offset_m=arrays.get_floats(self.offset_m),
            status=arrays.get_ints(self.status),
            corrected_offset_m=None if self.corrected_offset_m is None else arrays.get_floats(self.corrected_offset_m),
        )


class PassFitRecord(Record, frozen=True, kw_only=True):
    name: str
    used: int
    offset_m: float
    scatter_m: float
    east_m: float = 0.0
    north_m: float = 0.0
    height_offset_m: float | None = None

    @classmethod
    def from_model(cls, pass_fit: PassFit) -> Self:
        return cls(
            name=pass_fit.name,
            used=pass_fit.used,
            offset_m=pass_fit.offset_m,
            scatter_m=pass_fit.scatter_m,
            east_m=pass_fit.east_m,
            north_m=pass_fit.north_m,
            height_offset_m=pass_fit.height_offset_m,
        )

    def to_model(self) -> PassFit:
        return PassFit(
            name=self.name,
            used=self.used,
            offset_m=self.offset_m,
            scatter_m=self.scatter_m,
            east_m=self.east_m,
            north_m=self.north_m,
            height_offset_m=self.height_offset_m,
        )


class IntervalRecord(Record, frozen=True, kw_only=True):
    start_m: float
    end_m: float

    @classmethod
    def from_model(cls, interval: ChainageInterval) -> Self:
        return cls(start_m=interval.start_m, end_m=interval.end_m)

    def to_model(self) -> ChainageInterval:
        return ChainageInterval(start_m=self.start_m, end_m=self.end_m)


class ElementRecord(Record, frozen=True, kw_only=True):
    start_m: float
    length_m: float
    start_curvature_per_m: float
    end_curvature_per_m: float
    radius_sigma_m: float | None = None
    length_sigma_m: float | None = None

    @classmethod
    def from_model(cls, element: Element) -> Self:
        return cls(
            start_m=element.start_m,
            length_m=element.length_m,
            start_curvature_per_m=element.start_curvature_per_m,
            end_curvature_per_m=element.end_curvature_per_m,
            radius_sigma_m=element.radius_sigma_m,
            length_sigma_m=element.length_sigma_m,
        )

    def to_model(self) -> Element:
        return Element(
            start_m=self.start_m,
            length_m=self.length_m,
            start_curvature_per_m=self.start_curvature_per_m,
            end_curvature_per_m=self.end_curvature_per_m,
            radius_sigma_m=self.radius_sigma_m,
            length_sigma_m=self.length_sigma_m,
        )


class VerticalElementRecord(Record, frozen=True, kw_only=True):
    start_m: float
    length_m: float
    start_height_m: float
    start_gradient: float
    end_gradient: float
    gradient_sigma: float | None = None

    @classmethod
    def from_model(cls, element: VerticalElement) -> Self:
        return cls(
            start_m=element.start_m,
            length_m=element.length_m,
            start_height_m=element.start_height_m,
            start_gradient=element.start_gradient,
            end_gradient=element.end_gradient,
            gradient_sigma=element.gradient_sigma,
        )

    def to_model(self) -> VerticalElement:
        return VerticalElement(
            start_m=self.start_m,
            length_m=self.length_m,
            start_height_m=self.start_height_m,
            start_gradient=self.start_gradient,
            end_gradient=self.end_gradient,
            gradient_sigma=self.gradient_sigma,
        )


class SectionFitRecord(Record, frozen=True, kw_only=True):
    method: str
    line: LineRecord
    ad_m: float
    largest_m: float
    seconds: float
    stop: str
    setting_error_m: float | None
    matches: MatchesRecord
    passes: tuple[PassFitRecord, ...]
    gaps: tuple[IntervalRecord, ...] = ()
    elements: tuple[ElementRecord, ...] = ()
    freeform: tuple[IntervalRecord, ...] = ()
    constraint_cost: float = 0.0
    vertical_constraint_cost: float = 0.0
    vertical_elements: tuple[VerticalElementRecord, ...] = ()

    @classmethod
    def from_model(cls, fit: SectionFit, arrays: ArrayWriter) -> Self:
        return cls(
            method=METHODS.encode_member(fit.method),
            line=LineRecord.from_model(fit.line, arrays),
            ad_m=fit.ad_m,
            largest_m=fit.largest_m,
            seconds=fit.seconds,
            constraint_cost=fit.constraint_cost,
            vertical_constraint_cost=fit.vertical_constraint_cost,
            stop=STOP_REASONS.encode_member(fit.stop),
            setting_error_m=fit.setting_error_m,
            matches=MatchesRecord.from_model(fit.matches, arrays),
            passes=tuple(map(PassFitRecord.from_model, fit.passes)),
            gaps=tuple(map(IntervalRecord.from_model, fit.gaps)),
            elements=tuple(map(ElementRecord.from_model, fit.elements)),
            freeform=tuple(map(IntervalRecord.from_model, fit.freeform)),
            vertical_elements=tuple(map(VerticalElementRecord.from_model, fit.vertical_elements)),
        )

    def to_model(self, arrays: ArrayResolver) -> SectionFit:
        return SectionFit(
            method=METHODS.decode_member(self.method),
            line=self.line.to_model(arrays),
            ad_m=self.ad_m,
            largest_m=self.largest_m,
            seconds=self.seconds,
            constraint_cost=self.constraint_cost,
            vertical_constraint_cost=self.vertical_constraint_cost,
            stop=STOP_REASONS.decode_member(self.stop),
            setting_error_m=self.setting_error_m,
            matches=self.matches.to_model(arrays),
            passes=tuple(record.to_model() for record in self.passes),
            gaps=tuple(record.to_model() for record in self.gaps),
            elements=tuple(record.to_model() for record in self.elements),
            freeform=tuple(record.to_model() for record in self.freeform),
            vertical_elements=tuple(record.to_model() for record in self.vertical_elements),
        )


class SectionRecord(Record, frozen=True, kw_only=True):
    name: str
    start_pin: str
    end_pin: str
    vertices: LineRecord
    fit: SectionFitRecord | None = None
    evidence: EvidenceRecord | None = None
    attributes: SectionAttributesRecord | None = None

    @classmethod
    def from_model(cls, section: Section, arrays: ArrayWriter) -> Self:
        return cls(
            name=section.name,
            start_pin=section.start_pin,
            end_pin=section.end_pin,
            vertices=LineRecord.from_model(section.vertices, arrays),
            fit=SectionFitRecord.from_model(section.fit, arrays) if section.fit else None,
            evidence=EvidenceRecord.from_model(section.evidence) if section.evidence else None,
            attributes=SectionAttributesRecord.from_model(section.attributes) if section.attributes else None,
        )

    def to_model(self, arrays: ArrayResolver) -> Section:
        return Section(
            name=self.name,
            start_pin=self.start_pin,
            end_pin=self.end_pin,
            vertices=self.vertices.to_model(arrays),
            fit=self.fit.to_model(arrays) if self.fit else None,
            evidence=self.evidence.to_model() if self.evidence else None,
            attributes=self.attributes.to_model() if self.attributes else None,
        )
