"""Projection of polylines to the plane of the map."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.drawing.polylines import concatenate_polylines
from trackfit_gui.gui.map.mercator import Mercator
from trackfit_gui.model import Line, Progress

# A projected geodesic of this length deviates from its chord by less than 1 mm, at latitudes up to 75°.
MAX_SEGMENT_LENGTH_M = 100.0


class ProjectedLines(NamedTuple):
    """Concatenated polylines with a NaN separator after each. Every field has one value per point."""

    x: FloatArray
    y: FloatArray
    chainage_m: FloatArray
    sigma_m: FloatArray
    line_index: IntArray

    def find_points(self, line_index: int) -> slice:
        """Return the points of the line `line_index`, without its separator."""
        start, stop = np.searchsorted(self.line_index, [line_index, line_index + 1])
        return slice(start, stop - 1)


def project_polylines(
    polylines: Iterable[tuple[FloatArray, FloatArray]], projection: Mercator
) -> tuple[FloatArray, FloatArray]:
    """Project `polylines`, given as (latitudes, longitudes), to x and y arrays with NaN separators."""
    polylines = list(polylines)
    return projection.to_xy(
        lat=concatenate_polylines(lat for lat, _ in polylines), lon=concatenate_polylines(lon for _, lon in polylines)
    )


def project_geodesics(lines: Iterable[Line], projection: Mercator, progress: Progress) -> ProjectedLines:
    """Project `lines`, densified so that no segment exceeds `MAX_SEGMENT_LENGTH_M`."""
    line_arrays = []
    for line in lines:
        progress.check_cancelled()
        chainage_m, lat, lon = line.chainage_m, line.lat, line.lon
        if np.diff(chainage_m).max() > MAX_SEGMENT_LENGTH_M:
            chainage_m = np.union1d(chainage_m, np.arange(0, line.length_m, MAX_SEGMENT_LENGTH_M))
            lat, lon, _ = line.interpolate_positions(chainage_m)
        line_arrays.append((lat, lon, chainage_m, np.interp(chainage_m, line.chainage_m, line.sigma_m)))
    lat, lon, chainage_m, sigma_m = (concatenate_polylines(arrays[i] for arrays in line_arrays) for i in range(4))
    line_index = np.repeat(np.arange(len(line_arrays)), [len(arrays[0]) + 1 for arrays in line_arrays])
    return ProjectedLines(*projection.to_xy(lat=lat, lon=lon), chainage_m, sigma_m, line_index)
