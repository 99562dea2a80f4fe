"""The intermediate results of a fit, stored for the live plots and for replay."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from operator import itemgetter

from trackfit_gui.gui.drawing.polylines import MAX_POINT_COUNT, decimate_indices
from trackfit_gui.model import FitSnapshot
from trackfit_gui.model.progress import SnapshotKind
from trackfit_gui.track_map import TrackMap

# About the resolution of the replay slider. A section that reaches this count drops every second snapshot.
MAX_SNAPSHOT_COUNT = 256


@dataclass
class SectionHistory:
    """The AD and vertex count of one section at every step, with a decimated list of its snapshots."""

    ad_m: list[float] = field(default_factory=list)
    vertex_counts: list[int] = field(default_factory=list)
    has_result: bool = False  # whether the last step is the finished line, which is no iteration
    has_vertices: bool = False  # whether the iterations are polylines
    _stride: int = 1
    _snapshots: list[tuple[int, FitSnapshot]] = field(default_factory=list)  # each with its 1-based step

    @property
    def iteration_count(self) -> int:
        return len(self.ad_m) - self.has_result

    def add_snapshot(self, snapshot: FitSnapshot) -> None:
        """Append `snapshot` as a step. It replaces the last step if that is a result."""
        if self.has_result:
            del self.ad_m[-1], self.vertex_counts[-1], self._snapshots[-1]
        self.has_result = snapshot.kind is SnapshotKind.RESULT
        self.has_vertices |= snapshot.kind is SnapshotKind.POLYLINE
        # The latest snapshot is always stored. Once superseded, it is dropped unless its step is on the stride.
        if self._snapshots and (self._snapshots[-1][0] - 1) % self._stride:
            self._snapshots.pop()
        if len(self._snapshots) >= MAX_SNAPSHOT_COUNT:
            del self._snapshots[1::2]
            self._stride *= 2
        self.ad_m.append(snapshot.ad_m)
        self.vertex_counts.append(len(snapshot.lat))
        if len(snapshot.lat) > MAX_POINT_COUNT:
            indices = decimate_indices(len(snapshot.lat))
            snapshot = replace(snapshot, lat=snapshot.lat[indices], lon=snapshot.lon[indices])
        self._snapshots.append((len(self.ad_m), snapshot))

    def get_snapshot(self, step: int) -> FitSnapshot:
        """Return the last stored snapshot at or before the 1-based `step`."""
        index = max(bisect_right(self._snapshots, step, key=itemgetter(0)) - 1, 0)
        return self._snapshots[index][1]


@dataclass
class FitHistory:
    """The history of each section, by name, and the replay position."""

    sections: dict[str, SectionHistory] = field(default_factory=dict)
    step: int | None = None  # the displayed step, 1-based; None displays the result

    @property
    def last_step(self) -> int:
        """The step of the results, which follows the last iteration of every section."""
        return 1 + max((history.iteration_count for history in self.sections.values()), default=0)

    def add_snapshots(self, snapshots: list[FitSnapshot]) -> None:
        """Append `snapshots` to their sections, and advance `step` to the last step."""
        for snapshot in snapshots:
            self.sections.setdefault(snapshot.section, SectionHistory()).add_snapshot(snapshot)
        self.step = self.last_step

    def set_results(self, track_map: TrackMap) -> None:
        """Make the compacted vertices in `track_map` the last step of each section that has a history."""
        for section in track_map.sections:
            if section.fit and (history := self.sections.get(section.name)):
                lat, lon, ad_m = section.vertices.lat, section.vertices.lon, section.fit.ad_m
                history.add_snapshot(
                    FitSnapshot(section=section.name, lat=lat, lon=lon, ad_m=ad_m, kind=SnapshotKind.RESULT)
                )

    def get_current_snapshots(self) -> list[FitSnapshot]:
        """Return the snapshot of each section at `step`, or an empty list if `step` is None."""
        return [] if self.step is None else [history.get_snapshot(self.step) for history in self.sections.values()]
