"""The options that `write_map` passes to a format's writer."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from trackfit_gui.formats.maps.grid import Grid
from trackfit_gui.model import Progress, Section, Survey
from trackfit_gui.track_map import TrackMap


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    grid: Grid | None = None  # None for WGS 84 latitude and longitude
    required_m: float | None = None  # the required accuracy, for the verdict of the report
    reference: TrackMap | Survey | None = None  # the report compares the map with it
    plan_scale: int | None = None  # the denominator of the scale of the plan sheets; None selects it by the map's size
    progress: Progress = field(default_factory=Progress)

    def iterate_sections(self, track_map: TrackMap) -> Iterator[Section]:
        """Yield the sections of `track_map`, reporting progress and checking for cancellation before each one."""
        for index, section in enumerate(track_map.sections):
            self.progress.report_step("Writing", index / len(track_map.sections))
            yield section
