"""Merging of repeated observations of one surveyed point into one pin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from trackfit_gui.geometry.ecef import from_ecef, to_ecef
from trackfit_gui.model import Pin, WarningKind, WarningMessage

MAX_REPEAT_DISTANCE_M = 0.5  # no two distinct features of one track are surveyed this close together
MIN_SIGMA_M = 1e-3  # a mean with a smaller sigma is treated as exact


def merge_repeated_pins(pins: Sequence[Pin]) -> tuple[tuple[Pin, ...], list[WarningMessage]]:
    """Return `pins` with each set of repeated observations replaced by its weighted mean, and a warning for each.

    The mean takes the name and the other attributes of the first observation.
    """
    candidates = [index for index, pin in enumerate(pins) if pin.surveyed and not pin.is_check_point]
    if len(candidates) < 3:
        return tuple(pins), []
    ecef = to_ecef(lat=np.array([pins[i].lat for i in candidates]), lon=np.array([pins[i].lon for i in candidates]))
    pairs = KDTree(ecef).query_pairs(MAX_REPEAT_DISTANCE_M, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(ecef), len(ecef)))
    _, label = connected_components(graph, directed=False)
    merged, warnings = dict(enumerate(pins)), []
    for members in (np.flatnonzero(label == group_label) for group_label in np.flatnonzero(np.bincount(label) > 1)):
        observations = tuple(merged.pop(candidates[member]) for member in members)
        merged[candidates[members[0]]] = mean = _average_pins(observations, ecef[members])
        distance_m = np.linalg.norm(ecef[members] - ecef[members[0]], axis=1).max()
        message = (
            f"Pins {', '.join(pin.name for pin in observations)} are {distance_m:.3f} m apart, and are merged. "
            f"Their mean is pin {mean.name}, with a sigma of {mean.sigma_m:.3f} m."
        )
        warnings.append(WarningMessage(message, WarningKind.REPEATED_PIN, mean.name))
    return tuple(pin for _, pin in sorted(merged.items())), warnings


def _average_pins(pins: Sequence[Pin], ecef: np.ndarray) -> Pin:
    """Return the weighted mean of `pins`, with the larger of its stated sigma and the sigma from their scatter."""
    weight = np.array([max(pin.sigma_m, 1e-6) ** -2 for pin in pins])
    mean = np.average(ecef, axis=0, weights=weight)
    scatter_variance = np.average(np.square(ecef - mean).sum(axis=1), weights=weight) / (len(pins) - 1)
    sigma_m = float(np.sqrt(max(1 / weight.sum(), scatter_variance)))
    (lat,), (lon,) = from_ecef(mean[None])
    return replace(pins[0], lat=float(lat), lon=float(lon), sigma_m=sigma_m if sigma_m > MIN_SIGMA_M else 0.0)
