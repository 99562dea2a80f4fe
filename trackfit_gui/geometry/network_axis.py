"""Polylines concatenated on one axis, with the coordinates in which fitting a line is a linear problem."""

from collections.abc import Sequence

import numpy as np

from trackfit_gui.geometry import ellipsoid
from trackfit_gui.geometry.arrays import ComplexArray, FloatArray, IntArray
from trackfit_gui.geometry.jit import compile_kernel
from trackfit_gui.geometry.plane import Plane


class NetworkAxis:
    """The polylines `lines`, in `plane`. A `position_m` is a chainage plus the total length of all earlier lines.

    The developed offset of a point is its offset to the right, plus the line's own turning integrated twice. For any
    curve near the line, the second derivative of the developed offset is that curve's curvature. Lengths and turning
    are those on the ellipsoid. Complex points are north + i · east, so that their argument is a bearing.
    """

    def __init__(self, plane: Plane, lines: Sequence[FloatArray]) -> None:
        self.plane, xy = plane, np.concatenate(lines)
        lat, lon = plane.to_lat_lon(xy)
        start_deg, end_deg, length_m = ellipsoid.measure_segments(lat=lat, lon=lon)
        segment_count = np.array([len(line) - 1 for line in lines])
        is_segment = np.ones(len(xy) - 1, bool)
        is_segment[np.cumsum(segment_count + 1)[:-1] - 1] = False
        self.first_segment = np.cumulative_sum(segment_count, include_initial=True)
        line_start = np.repeat(self.first_segment[:-1], segment_count)

        def accumulate_within_lines[Array: np.ndarray](values: Array) -> Array:
            total = np.cumulative_sum(values, include_initial=True)
            return total[:-1] - total[line_start]

        start_deg, end_deg, self._length_m = start_deg[is_segment], end_deg[is_segment], length_m[is_segment]
        points = to_complex(xy)
        self._start, self._step = points[:-1][is_segment], np.diff(points)[is_segment]
        self._position_m = np.cumulative_sum(self._length_m, include_initial=True)
        self.origin_m = self._position_m[self.first_segment]
        self.length_m = np.diff(self.origin_m)
        turn_rad = np.radians(ellipsoid.wrap_degrees(np.roll(start_deg, -1) - end_deg))
        turn_rad[self.first_segment[1:] - 1] = 0
        self._turning_rad = accumulate_within_lines(turn_rad)
        self._developed_offset_m = accumulate_within_lines(self._turning_rad * self._length_m)
        developed_step = self._length_m * np.exp(1j * self._turning_rad)
        self._developed_start = accumulate_within_lines(developed_step)
        self._similarity = self._step / developed_step
        # The turning per metre over the first and the second half of each segment.
        self._curvature_after = turn_rad / (self._length_m + np.roll(self._length_m, -1)) * 2
        self._curvature_before = np.roll(self._curvature_after, 1)

    @property
    def vertex_position_m(self) -> FloatArray:
        """The position of every vertex of every line."""
        return np.insert(self._position_m, self.first_segment[1:-1], self.origin_m[1:-1])

    def find_segments(self, position_m: FloatArray) -> IntArray:
        """Return the index of the segment that contains each `position_m`."""
        return np.searchsorted(self._position_m[1:-1], position_m, side="right")

    def compute_developed_offsets(self, position_m: FloatArray) -> FloatArray:
        """Return the developed offset of the axis itself at each `position_m`."""
        segment = self.find_segments(position_m)
        return self._developed_offset_m[segment] + (position_m - self._position_m[segment]) * self._turning_rad[segment]

    def compute_turning(self, position_m: FloatArray) -> FloatArray:
        """Return the angle in radians by which the axis has turned right at `position_m`, with rounded corners."""
        segment = self.find_segments(position_m)
        return self._turning_rad[segment] + self._compute_corner_angles(position_m, segment)

    def compute_tangents(self, position_m: FloatArray) -> ComplexArray:
        """Return the unit tangent in the plane at each `position_m`, with rounded corners."""
        segment = self.find_segments(position_m)
        angle_rad = self._compute_corner_angles(position_m, segment)
        return (self._step / np.abs(self._step))[segment] * (np.cos(angle_rad) + 1j * np.sin(angle_rad))

    def compute_normals(self, position_m: FloatArray) -> FloatArray:
        """Return the unit normal to the right at each `position_m`, as rows of x and y."""
        return to_xy(1j * self.compute_tangents(position_m))

    def compute_points(self, position_m: FloatArray, developed_offset_m: FloatArray | None = None) -> FloatArray:
        """Return rows of x and y at `position_m` and `developed_offset_m`, which defaults to that of the axis."""
        segment = self.find_segments(position_m)
        fraction = (position_m - self._position_m[segment]) / self._length_m[segment]
        point = self._start[segment] + fraction * self._step[segment]
        if developed_offset_m is not None:
            offset_m = developed_offset_m - self.compute_developed_offsets(position_m)
            point += 1j * self.compute_tangents(position_m) * offset_m
        return to_xy(point)

    def project_points(self, xy: FloatArray, near_position_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the position and the offset of each of `xy`, on the line and near the position `near_position_m`.

        A point beyond the end of its line is projected onto the extension of the last segment.
        """
        segment = self.find_segments(near_position_m)
        line = np.searchsorted(self.first_segment[1:], segment, side="right")
        bounds = self.first_segment[line], self.first_segment[line + 1]
        return project_onto_segments(self._start, self._step, self._position_m, to_complex(xy), segment, *bounds)

    def get_similarities(self, position_m: FloatArray) -> ComplexArray:
        """Return the complex factor that maps a vector at each `position_m` from the development to the plane."""
        return self._similarity[self.find_segments(position_m)]

    def develop_points(self, xy: FloatArray, position_m: FloatArray) -> ComplexArray:
        """Map `xy` near `position_m` into the development: the line in a plane, with its true lengths and turns."""
        segment = self.find_segments(position_m)
        return self._developed_start[segment] + (to_complex(xy) - self._start[segment]) / self._similarity[segment]

    def undevelop_points(self, points: ComplexArray, position_m: FloatArray) -> FloatArray:
        """Invert `develop_points`."""
        segment = self.find_segments(position_m)
        return to_xy(self._start[segment] + (points - self._developed_start[segment]) * self._similarity[segment])

    def _compute_corner_angles(self, position_m: FloatArray, segment: IntArray) -> FloatArray:
        from_middle_m = position_m - self._position_m[segment] - self._length_m[segment] / 2
        return from_middle_m * np.where(
            from_middle_m > 0, self._curvature_after[segment], self._curvature_before[segment]
        )


def to_complex(xy: FloatArray) -> ComplexArray:
    """Convert rows of x (east) and y (north) to north + i · east."""
    return np.ascontiguousarray(xy[..., ::-1], float).view(complex)[..., 0]


def to_xy(points: ComplexArray) -> FloatArray:
    """Invert `to_complex`."""
    return np.stack([points.imag, points.real], axis=-1)


@compile_kernel
def project_onto_segments(
    start: ComplexArray,
    step: ComplexArray,
    chainage_m: FloatArray,
    points: ComplexArray,
    initial: IntArray,
    first: IntArray,
    stop: IntArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the chainage and the offset to the right of each of `points`, on the segments from `start` by `step`.

    The search for point k starts at segment `initial[k]`, and stays within the segments `first[k]:stop[k]`.
    """
    along_m, offset_m = np.zeros(len(points)), np.zeros(len(points))
    for k in range(len(points)):
        i, direction = initial[k], 0
        while True:
            dx, dy = step[i].real, step[i].imag
            px, py = points[k].real - start[i].real, points[k].imag - start[i].imag
            fraction = (px * dx + py * dy) / (dx * dx + dy * dy)
            next_direction = 1 if fraction > 1 and i + 1 < stop[k] else -1 if fraction < 0 and i > first[k] else 0
            if next_direction == 0 or next_direction == -direction:
                break
            i, direction = i + next_direction, next_direction
        offset_m[k] = (py * dx - px * dy) / np.sqrt(dx * dx + dy * dy)
        if next_direction:  # outside a corner, whose vertex is the nearest point
            fraction = 1.0 if next_direction > 0 else 0.0
            offset_m[k] = np.copysign(np.hypot(px - fraction * dx, py - fraction * dy), offset_m[k])
        along_m[k] = chainage_m[i] + fraction * (chainage_m[i + 1] - chainage_m[i])
    return along_m, offset_m
