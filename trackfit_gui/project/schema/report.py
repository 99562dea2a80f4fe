"""Stored records of the data that only the report uses."""

from typing import Self

from msgspec import structs

from trackfit_gui.model.adjustment_statistics import AdjustmentStatistics
from trackfit_gui.model.job_details import JobDetails
from trackfit_gui.project.schema.record import Record


class JobDetailsRecord(Record, frozen=True, kw_only=True):
    title: str = ""
    number: str = ""
    client: str = ""
    organisation: str = ""
    surveyor: str = ""
    checker: str = ""
    dates: str = ""
    equipment: str = ""
    notes: str = ""

    @classmethod
    def from_model(cls, job: JobDetails) -> Self:
        return cls(**vars(job))

    def to_model(self) -> JobDetails:
        return JobDetails(**structs.asdict(self))


class AdjustmentStatisticsRecord(Record, frozen=True, kw_only=True):
    first_section: str
    section_count: int
    pass_count: int
    fix_count: int
    observation_count: int
    pin_count: int
    line_parameter_count: int
    has_converged: bool
    noise_sigma_m: float
    drift_sigma_m: float
    pass_offset_sigma_m: float
    common_drift_sigma_m: float
    common_east_m: float
    common_north_m: float
    common_offset_sigma_m: float

    @classmethod
    def from_model(cls, statistics: AdjustmentStatistics) -> Self:
        return cls(**vars(statistics))

    def to_model(self) -> AdjustmentStatistics:
        return AdjustmentStatistics(**structs.asdict(self))
