"""The stored form of the user's constraints on elements, and of their results."""

from typing import Self

from trackfit_gui.model import Constraint, ConstraintResult
from trackfit_gui.project.schema.enums import CONSTRAINT_KINDS
from trackfit_gui.project.schema.record import Record


class ConstraintRecord(Record, frozen=True, kw_only=True):
    section: str
    chainage_m: float
    kind: str
    value_m: float | None = None
    lat: float | None = None
    lon: float | None = None
    gradient: float | None = None
    levels: tuple[tuple[float, float, float], ...] = ()

    @classmethod
    def from_model(cls, constraint: Constraint) -> Self:
        return cls(
            section=constraint.section,
            chainage_m=constraint.chainage_m,
            kind=CONSTRAINT_KINDS.encode_member(constraint.kind),
            value_m=constraint.value_m,
            lat=constraint.lat,
            lon=constraint.lon,
            gradient=constraint.gradient,
            levels=constraint.levels,
        )

    def to_model(self) -> Constraint:
        return Constraint(
            section=self.section,
            chainage_m=self.chainage_m,
            kind=CONSTRAINT_KINDS.decode_member(self.kind),
            value_m=self.value_m,
            lat=self.lat,
            lon=self.lon,
            gradient=self.gradient,
            levels=self.levels,
        )


class ConstraintResultRecord(Record, frozen=True, kw_only=True):
    constraint: ConstraintRecord
    conflict: str = ""

    @classmethod
    def from_model(cls, result: ConstraintResult) -> Self:
        return cls(constraint=ConstraintRecord.from_model(result.constraint), conflict=result.conflict)

    def to_model(self) -> ConstraintResult:
        return ConstraintResult(constraint=self.constraint.to_model(), conflict=self.conflict)
