"""Stored records of the evidence, ambiguities and edits of the topology."""

from typing import Self

from trackfit_gui.model.topology import SectionEvidence, TopologyAlternative, TopologyAmbiguity, TopologyEdit
from trackfit_gui.project.schema.enums import EVIDENCE_GRADES, TOPOLOGY_EDIT_KINDS
from trackfit_gui.project.schema.record import Record


class EvidenceRecord(Record, frozen=True, kw_only=True):
    grade: str
    passes: tuple[str, ...] = ()

    @classmethod
    def from_model(cls, evidence: SectionEvidence) -> Self:
        return cls(grade=EVIDENCE_GRADES.encode_member(evidence.grade), passes=evidence.passes)

    def to_model(self) -> SectionEvidence:
        return SectionEvidence(grade=EVIDENCE_GRADES.decode_member(self.grade), passes=self.passes)


class TopologyEditRecord(Record, frozen=True, kw_only=True):
    kind: str
    points: tuple[tuple[float, float], ...]
    pass_name: str = ""

    @classmethod
    def from_model(cls, edit: TopologyEdit) -> Self:
        return cls(kind=TOPOLOGY_EDIT_KINDS.encode_member(edit.kind), points=edit.points, pass_name=edit.pass_name)

    def to_model(self) -> TopologyEdit:
        kind = TOPOLOGY_EDIT_KINDS.decode_member(self.kind)
        return TopologyEdit(kind=kind, points=self.points, pass_name=self.pass_name)


class AlternativeRecord(Record, frozen=True, kw_only=True):
    description: str
    edit: TopologyEditRecord


class AmbiguityRecord(Record, frozen=True, kw_only=True):
    description: str
    lat: float
    lon: float
    passes: tuple[str, ...] = ()
    alternatives: tuple[AlternativeRecord, ...] = ()

    @classmethod
    def from_model(cls, ambiguity: TopologyAmbiguity) -> Self:
        alternatives = tuple(
            AlternativeRecord(description=alternative.description, edit=TopologyEditRecord.from_model(alternative.edit))
            for alternative in ambiguity.alternatives
        )
        return cls(
            description=ambiguity.description,
            lat=ambiguity.lat,
            lon=ambiguity.lon,
            passes=ambiguity.passes,
            alternatives=alternatives,
        )

    def to_model(self) -> TopologyAmbiguity:
        alternatives = tuple(
            TopologyAlternative(description=record.description, edit=record.edit.to_model())
            for record in self.alternatives
        )
        return TopologyAmbiguity(
            description=self.description, lat=self.lat, lon=self.lon, passes=self.passes, alternatives=alternatives
        )
