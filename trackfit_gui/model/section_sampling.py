"""Values of a map at arbitrary section indices and chainages."""

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.model.network import TrackNetwork


def interpolate_sigma(track_map: TrackNetwork, section_index: IntArray, chainage_m: FloatArray) -> FloatArray:
    """Return the lateral standard deviation of `track_map` in metres. It is NaN if unknown or `chainage_m` is NaN."""
    lines = [section.vertices for section in track_map.sections]
    length_m = np.array([line.length_m for line in lines])
    origin_m = np.cumsum(length_m + 1) - (length_m + 1)  # concatenates the chainage ranges, with gaps of 1 m
    position_m = origin_m[section_index] + np.clip(chainage_m, 0, length_m[section_index])
    vertex_position_m = np.concatenate(
        [start_m + line.chainage_m for start_m, line in zip(origin_m, lines, strict=True)]
    )
    return np.interp(position_m, vertex_position_m, np.concatenate([line.sigma_m for line in lines]))
