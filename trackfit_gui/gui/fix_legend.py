"""Classification of fixes by an attribute, and the text of the legend and of the filter."""

import math
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray, IntArray
from trackfit_gui.gui.drawing.map_decorations import floor_to_tick_step
from trackfit_gui.gui.text import format_timestamp
from trackfit_gui.model import FixQuality, FixStatus
from trackfit_gui.project.fix_records import UNBOUNDED, Bounds, FixFilter, FixRecords

# From Paul Tol's discrete rainbow scheme, which is colour-blind-safe. These six have contrast in both themes.
RAMP_COLOURS = ("#437dbf", "#7bafde", "#4eb265", "#f7cb45", "#ee8026", "#dc050c")
UNKNOWN_COLOUR = "#8a8f98"
QUALITY_COLOURS = {
    FixQuality.RTK_FIXED: RAMP_COLOURS[2],
    FixQuality.RTK_FLOAT: RAMP_COLOURS[3],
    FixQuality.DIFFERENTIAL: RAMP_COLOURS[0],
    FixQuality.SINGLE: RAMP_COLOURS[4],
    FixQuality.DEAD_RECKONING: RAMP_COLOURS[5],
    FixQuality.UNKNOWN: UNKNOWN_COLOUR,
}
# The classes span these percentiles, so that outliers do not set the scale.
CLASS_RANGE_PERCENTILES = (10, 99)
MIN_CLASS_BOUNDARY = 0.001  # a millimetre; it keeps the logarithm of a zero value finite
SECONDS_PER_DAY = 86_400


class FixAttribute(StrEnum):
    """An attribute by which fixes are coloured. The value is its label."""

    PASS = "Pass"
    QUALITY = "Quality flag"
    DATE = "Date"
    SPEED = "Speed"
    ACCURACY = "Stated accuracy"
    RESIDUAL = "Residual"


class FixClass(NamedTuple):
    label: str
    colour: str


type Classification = tuple[IntArray, tuple[FixClass, ...]]  # the class index of each row, and the classes


def classify_records(records: FixRecords, attribute: FixAttribute) -> Classification:
    """Classify `records` by `attribute`. For `FixAttribute.PASS`, return the pass indices and no classes."""
    match attribute:
        case FixAttribute.PASS:
            return records.pass_index, ()
        case FixAttribute.QUALITY:
            class_indices = np.array([list(QUALITY_COLOURS).index(quality) for quality in FixQuality], np.uint8)
            classes = tuple(FixClass(quality.label, colour) for quality, colour in QUALITY_COLOURS.items())
            return class_indices[records.quality], classes
        case FixAttribute.DATE:
            return _classify_dates(records.time_s)
        case FixAttribute.SPEED:
            return _classify_values(records.speed_km_per_h, "km/h", is_logarithmic=False)
        case FixAttribute.ACCURACY:
            return _classify_values(records.accuracy_m, "m", is_logarithmic=True)
        case FixAttribute.RESIDUAL:
            return _classify_values(np.abs(records.residual_m), "m", is_logarithmic=True)


def format_filter(fix_filter: FixFilter) -> str:
    """Return the criteria of `fix_filter` in words, or "" if it has none."""
    criteria = [fix_filter.pass_name] if fix_filter.pass_name else []
    for selected, all_values in ((fix_filter.qualities, list(FixQuality)), (fix_filter.statuses, list(FixStatus))):
        if len(selected) <= len(all_values) / 2:
            criteria.append(" or ".join(value.label for value in all_values if value in selected) or "none")
        else:
            criteria += [f"not {value.label}" for value in all_values if value not in selected]
    criteria += [
        f"{preposition} {format_timestamp(time_s)}"
        for preposition, time_s in zip(("from", "until"), fix_filter.time_s, strict=True)
        if math.isfinite(time_s)
    ]
    for name, bounds, unit in (
        ("speed", fix_filter.speed_km_per_h, "km/h"),
        ("stated accuracy", fix_filter.accuracy_m, "m"),
        ("residual", fix_filter.residual_m, "m"),
    ):
        if bounds != UNBOUNDED:
            criteria.append(f"{name} {_format_bounds(bounds, unit)}")
    return "; ".join(criteria)


def _format_bounds(bounds: Bounds, unit: str) -> str:
    minimum, maximum = bounds
    if math.isinf(maximum):
        return f"≥ {minimum:g} {unit}"
    return f"≤ {maximum:g} {unit}" if math.isinf(minimum) else f"{minimum:g} to {maximum:g} {unit}"


def _classify_values(values: FloatArray, unit: str, *, is_logarithmic: bool) -> Classification:
    """Classify the non-negative `values` at round boundaries, which are evenly spaced or a geometric series."""
    known_values, boundary_count = values[np.isfinite(values)], len(RAMP_COLOURS) - 1
    if not len(known_values):
        return _assign_classes(values, [], [])
    low, high = np.maximum(np.percentile(known_values, CLASS_RANGE_PERCENTILES), MIN_CLASS_BOUNDARY)
    if is_logarithmic:
        boundaries = sorted({floor_to_tick_step(value) for value in np.geomspace(low, high, boundary_count)})
    else:
        step = floor_to_tick_step(high / 3)
        boundaries = [step * index for index in range(1, boundary_count + 1) if step * index < high]
    labels = [_format_bounds(bounds, unit) for bounds in pairwise([*boundaries, math.inf])]
    return _assign_classes(values, boundaries, [f"< {boundaries[0]:g} {unit}", *labels])


def _classify_dates(time_s: FloatArray) -> Classification:
    """Assign one class to each UTC day or, if there are more days than colours, to each group of consecutive days."""
    day_numbers = np.floor(time_s / SECONDS_PER_DAY)
    days = np.unique(day_numbers[np.isfinite(day_numbers)]).astype(int)
    groups = np.array_split(days, min(len(days), len(RAMP_COLOURS))) if len(days) else []
    labels = [" to ".join(map(str, np.unique(group[[0, -1]]).astype("datetime64[D]"))) for group in groups]
    return _assign_classes(day_numbers, [group[0] for group in groups[1:]], labels)


def _assign_classes(values: FloatArray, boundaries: list[float], labels: list[str]) -> Classification:
    """Return the classes `labels`, which `boundaries` separate, and a last class for the NaN entries of `values`."""
    colour_indices = np.linspace(0, len(RAMP_COLOURS) - 1, len(labels)).round().astype(int)
    classes = [FixClass(label, RAMP_COLOURS[index]) for label, index in zip(labels, colour_indices, strict=True)]
    class_indices = np.where(np.isfinite(values), np.searchsorted(boundaries, values, side="right"), len(labels))
    return class_indices.astype(np.uint8), (*classes, FixClass("unknown", UNKNOWN_COLOUR))
