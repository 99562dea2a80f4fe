"""The stored form of the fixes that updates have retired."""

from typing import Self

from trackfit_gui.model.retired_intervals import SupersededFixes
from trackfit_gui.project.schema.record import Record


class SupersededFixesRecord(Record, frozen=True, kw_only=True):
    pass_name: str
    start_index: int
    stop_index: int
    later_passes: tuple[str, ...]

    @classmethod
    def from_model(cls, fixes: SupersededFixes) -> Self:
        return cls(
            pass_name=fixes.pass_name,
            start_index=fixes.start_index,
            stop_index=fixes.stop_index,
            later_passes=fixes.later_passes,
        )

    def to_model(self) -> SupersededFixes:
        return SupersededFixes(
            pass_name=self.pass_name,
            start_index=self.start_index,
            stop_index=self.stop_index,
            later_passes=self.later_passes,
        )
