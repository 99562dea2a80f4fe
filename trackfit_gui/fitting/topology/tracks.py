"""The network while it is inferred: tracks, each attached by its ends to earlier ones, and the fixes on them."""

from dataclasses import dataclass, field

import numpy as np

from trackfit_gui.fitting.topology.curves import Curve, measure_chainage
from trackfit_gui.fitting.topology.routes import OffsetStatistics
from trackfit_gui.fitting.topology.traces import Trace
from trackfit_gui.geometry.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """The point where a track leaves its parent tangentially, or continues it past its end."""

    track_index: int
    chainage_m: float
    direction: int  # 1 if the track leaves toward the parent's increasing chainage, else -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    """A line that is no part of any other track. `sigma_m` has a value for each vertex of `curve`."""

    curve: Curve
    sigma_m: FloatArray  # from dead reckoning, cold starts and gaps
    offsets: OffsetStatistics
    noise_m: float
    datum: int  # the key in `TrackSet.datums`
    halt_s: FloatArray | None = None  # as in `Route`, if the track has the shape of one
    start: Attachment | None = None
    end: Attachment | None = None

    @property
    def attachments(self) -> list[tuple[float, Attachment]]:
        """The chainage and the attachment of each attached end."""
        ends = ((0.0, self.start), (self.curve.length_m, self.end))
        return [(chainage_m, attachment) for chainage_m, attachment in ends if attachment]


@dataclass(frozen=True, kw_only=True, eq=False)
class Datum:
    """The offset that a set of tracks shares, because they were all aligned with the first of them."""

    shift: FloatArray  # the ECEF vector from the tracks to the mean of all routes on them
    offsets: OffsetStatistics  # of those routes


@dataclass(frozen=True, kw_only=True, eq=False)
class Placement:
    """The position of each fix of one trace. Edits modify the arrays in place."""

    trace: Trace
    track_index: IntArray  # -1 for a fix on no track
    chainage_m: FloatArray
    is_forward: BoolArray


@dataclass(eq=False)
class TrackSet:
    tracks: list[Track] = field(default_factory=list)
    placements: list[Placement] = field(default_factory=list)
    datums: dict[int, Datum] = field(default_factory=dict)
    pooled_offsets: dict[int, OffsetStatistics] = field(default_factory=dict)  # of all routes, by `Route.noise_class`
    bounds: FloatArray = field(default_factory=lambda: np.empty((0, 2, 3)))  # of each track

    def add_track(self, track: Track) -> int:
        """Append `track`, and return its index."""
        self.tracks.append(track)
        self.datums.setdefault(track.datum, Datum(shift=np.zeros(3), offsets=track.offsets))
        self.bounds = np.concatenate([self.bounds, track.curve.bounds[None]])
        return len(self.tracks) - 1

    def get_point(self, attachment: Attachment) -> FloatArray:
        return self.tracks[attachment.track_index].curve.interpolate_points(attachment.chainage_m)

    def find_free_ends(self) -> list[Attachment]:
        """Return the attachment that would continue each end at which no other track is attached."""
        taken = {attachment for track in self.tracks for _, attachment in track.attachments}
        return [
            end
            for index, track in enumerate(self.tracks)
            for own, chainage_m, direction in ((track.start, 0.0, -1), (track.end, track.curve.length_m, 1))
            if not own
            and (end := Attachment(track_index=index, chainage_m=chainage_m, direction=direction)) not in taken
        ]


def resample_values(values: FloatArray, points: FloatArray, curve: Curve) -> FloatArray:
    """Interpolate `values`, given at the vertices of the polyline `points`, at those of its resampling `curve`."""
    return np.interp(curve.chainage_m, measure_chainage(points), values)
