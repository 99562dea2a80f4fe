"""Progress reporting and cooperative cancellation for long-running jobs."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.errors import Cancelled

# Snapshots are throttled so that they take at most this fraction of a job's run time.
MAX_SNAPSHOT_TIME_FRACTION = 0.1


class SnapshotKind(Enum):
    POLYLINE = auto()  # an iteration whose points are vertices
    CURVE = auto()  # an iteration whose points sample a smooth curve, and whose AD is estimated from binned fixes
    RESULT = auto()  # the finished line


@dataclass(frozen=True, kw_only=True, eq=False)
class FitSnapshot:
    """An intermediate line of a running fit."""

    section: str
    lat: FloatArray
    lon: FloatArray
    ad_m: float
    kind: SnapshotKind = SnapshotKind.POLYLINE


@dataclass(kw_only=True)
class Progress:
    """A job's listeners and cancellation flag. Listeners are called in the job's threads; copies share the flag."""

    on_step: Callable[[str, float], None] | None = None  # receives the step description and the completed fraction
    on_snapshot: Callable[[FitSnapshot], None] | None = None
    _fraction_range: tuple[float, float] = (0.0, 1.0)
    _cancel_event: threading.Event = field(default_factory=threading.Event)
    _next_snapshot_time_s: float = 0.0

    def cancel(self) -> None:
        """Request cancellation. This is safe to call from any thread."""
        self._cancel_event.set()

    def check_cancelled(self) -> None:
        """Raise `Cancelled` if cancellation was requested. A job calls this or `report_step` at least every 100 ms."""
        if self._cancel_event.is_set():
            raise Cancelled

    def report_step(self, description: str, fraction: float) -> None:
        """Check for cancellation, then report the current step and the completed `fraction`, from 0 to 1."""
        self.check_cancelled()
        if self.on_step:
            self.on_step(description, self._to_job_fraction(fraction))

    def create_subtask(self, start: float, end: float) -> Progress:
        """Return a copy whose fractions 0 to 1 map to the fractions `start` to `end` of this object."""
        return replace(self, _fraction_range=(self._to_job_fraction(start), self._to_job_fraction(end)))

    def copy_with_listener(self, on_step: Callable[[str, float], None]) -> Progress:
        """Return a copy that reports unscaled fractions to `on_step`, so that parallel tasks can be aggregated."""
        return replace(self, on_step=on_step, _fraction_range=(0.0, 1.0))

    def copy_without_snapshots(self) -> Progress:
        """Return a copy that discards snapshots, for an auxiliary fit whose lines are not to be displayed."""
        return replace(self, on_snapshot=None)

    def report_snapshot(self, create_snapshot: Callable[[], FitSnapshot]) -> None:
        """Check for cancellation, then pass the result of `create_snapshot` to `on_snapshot` unless throttled."""
        self.check_cancelled()
        if self.on_snapshot and (start_s := time.perf_counter()) >= self._next_snapshot_time_s:
            self.on_snapshot(create_snapshot())
            self._next_snapshot_time_s = start_s + (time.perf_counter() - start_s) / MAX_SNAPSHOT_TIME_FRACTION

    def _to_job_fraction(self, fraction: float) -> float:
        start, end = self._fraction_range
        return start + fraction * (end - start)
