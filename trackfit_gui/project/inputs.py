"""The inputs of a fit, and detection of the sections that a change of inputs affects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trackfit_gui.geometry.arrays import BoolArray, FloatArray
from trackfit_gui.geometry.local_tangent_plane import to_local_xy
from trackfit_gui.model import Cant, Constraint, Line, Method, Pass, Pin, Section, SectionPlan, Settings, Survey
from trackfit_gui.model.connectivity import group_connected_sections
from trackfit_gui.model.retired_intervals import SupersededFixes
from trackfit_gui.model.topology import Extent, TopologyEdit
from trackfit_gui.track_map import TrackMap

# A fix or pin farther than this from a section's bounding box does not affect that section.
BOUNDING_BOX_MARGIN_M = 50.0
# A sample of this size from the changed fixes of a pass is enough to identify the affected sections.
MAX_SAMPLED_FIX_COUNT = 2000
# A lower bound, so that a margin converted to degrees is never too small.
_MIN_METRES_PER_DEGREE_LAT = 110_000

_MEASUREMENT_FIELDS = ("lat", "lon", "time_s", "height_m", "accuracy_m", "quality")


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs:
    """All data on which the result of a fit depends."""

    survey: Survey = Survey()
    pins: tuple[Pin, ...] = ()
    plans: tuple[SectionPlan, ...] = ()
    cant: tuple[Cant, ...] = ()
    settings: Settings = Settings()
    network: TrackMap | None = None  # compared by identity
    extent: Extent | None = None  # None selects the default of `effective_extent`
    topology_edits: tuple[TopologyEdit, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    superseded: tuple[SupersededFixes, ...] = ()

    @property
    def effective_extent(self) -> Extent:
        """`extent` or, by default, `Extent.PINS` if there is no network, and a pin other than a check point."""
        return self.extent or (
            Extent.ALL if self.network or all(pin.is_check_point for pin in self.pins) else Extent.PINS
        )

    def has_same_fit(self, other: Inputs) -> bool:
        """Return whether `other` produces the same fitted lines, ignoring the compaction tolerances."""
        return (
            (self.pins, self.plans, self.cant) == (other.pins, other.plans, other.cant)
            and self.network is other.network
            and (self.effective_extent, self.topology_edits) == (other.effective_extent, other.topology_edits)
            and (self.constraints, self.superseded) == (other.constraints, other.superseded)
            and _normalize_settings(self.settings) == _normalize_settings(other.settings)
            and _list_pass_names(self.survey) == _list_pass_names(other.survey)
            and not any(_find_changed_fixes(self.survey, other.survey))
        )

    @property
    def tolerances(self) -> dict[str, Any]:
        """The compaction tolerances, as keyword arguments for `recompact`."""
        return {"tolerance_m": self.settings.tolerance_m, "height_tolerance_m": self.settings.height_tolerance_m}


def find_affected_sections(track_map: TrackMap, old: Inputs, new: Inputs) -> frozenset[str]:
    """Return the names of the sections of `track_map`, fitted from `old`, that the change to `new` affects.

    A connected network is adjusted as a whole, so a change affects all its sections. The exception is a change of an
    unsurveyed pin or a check point, which moves no track.
    """
    sections = track_map.sections
    old_options, new_options = (
        (_normalize_settings(inputs.settings), inputs.tolerances, inputs.effective_extent, inputs.network)
        for inputs in (old, new)
    )
    if old_options != new_options:
        return frozenset(section.name for section in sections)
    names = {row.section for row in set(old.cant) ^ set(new.cant)}
    names |= {constraint.section for constraint in set(old.constraints) ^ set(new.constraints)}
    names |= {plan.label for plan in set(old.plans) ^ set(new.plans)}
    if new.plans:
        names |= {section.name for section in sections} - {plan.label for plan in new.plans}
    changed_pins = set(old.pins) ^ set(new.pins)
    control_pins = {pin for pin in changed_pins if pin.surveyed and not pin.is_check_point}
    positions = [np.array(edit.points) for edit in set(old.topology_edits) ^ set(new.topology_edits)]
    for survey_pass, is_changed in _find_changed_fixes(old.survey, new.survey):
        indices = np.flatnonzero(is_changed)
        indices = indices[:: 1 + len(indices) // MAX_SAMPLED_FIX_COUNT]
        positions.append(np.column_stack([survey_pass.lat[indices], survey_pass.lon[indices]]))
    is_near_change = _create_proximity_test(track_map, control_pins, positions)
    affected = list(filter(_create_proximity_test(track_map, changed_pins - control_pins, []), sections))
    for group in group_connected_sections(sections):
        if any(section.name in names or is_near_change(section) for section in group):
            affected += group
    return frozenset(section.name for section in affected)


def _create_proximity_test(
    track_map: TrackMap, pins: set[Pin], positions: list[FloatArray]
) -> Callable[[Section], bool]:
    """Return a test of whether a section ends at one of `pins`, or is near another pin or a row of `positions`."""
    pin_names, end_names = {pin.name for pin in pins}, {pin.name for pin in track_map.pins}
    pin_positions = np.array([(pin.lat, pin.lon) for pin in pins if pin.name not in end_names]).reshape(-1, 2)
    lat_lon = np.concatenate([pin_positions, *positions])
    lat_lon = lat_lon[np.argsort(lat_lon[:, 0])]
    return lambda section: (
        not pin_names.isdisjoint((section.start_pin, section.end_pin))
        or (len(lat_lon) > 0 and _has_point_in_bounds(section.vertices, lat_lon))
    )


def _normalize_settings(settings: Settings) -> Settings:
    """Return `settings` with the defaults in the fields that do not affect the fitted lines of `settings.method`."""
    unused_fields = {"tolerance_m", "height_tolerance_m"}
    if settings.method is not Method.MPMOPT:
        unused_fields.add("loop_a_factor")
    if settings.method is not Method.DCOPT:
        unused_fields.add("radius_factor")
    if settings.method is Method.CS:
        unused_fields |= {"setting_error_m", "as_published"}
    return replace(settings, **{name: getattr(Settings, name) for name in unused_fields})


def _list_pass_names(survey: Survey) -> list[str]:
    return [survey_pass.name for survey_pass in survey.passes]


def _find_changed_fixes(old: Survey, new: Survey) -> Iterator[tuple[Pass, BoolArray]]:
    """Yield each pass that differs between `old` and `new`, with the mask of its changed fixes."""
    old_passes = {survey_pass.name: survey_pass for survey_pass in old.passes}
    new_passes = {survey_pass.name: survey_pass for survey_pass in new.passes}
    for name in old_passes.keys() | new_passes.keys():
        old_pass, new_pass = old_passes.get(name), new_passes.get(name)
        if old_pass is None or new_pass is None or not _has_same_measurements(old_pass, new_pass):
            for survey_pass in (old_pass, new_pass):
                if survey_pass is not None:
                    yield survey_pass, ~survey_pass.excluded
        elif old_pass.excluded is not new_pass.excluded:
            is_changed = old_pass.excluded != new_pass.excluded
            if is_changed.any():
                yield old_pass, is_changed


def _has_same_measurements(old_pass: Pass, new_pass: Pass) -> bool:
    array_pairs = ((getattr(old_pass, name), getattr(new_pass, name)) for name in _MEASUREMENT_FIELDS)
    has_same_arrays = all(old is new or np.array_equal(old, new, equal_nan=True) for old, new in array_pairs)
    return has_same_arrays and (old_pass.antenna, old_pass.height_datum) == (new_pass.antenna, new_pass.height_datum)


def _has_point_in_bounds(line: Line, lat_lon: FloatArray) -> bool:
    """Return whether any row of `lat_lon`, sorted by latitude, is in the bounding box of `line` plus the margin."""
    margin_deg = BOUNDING_BOX_MARGIN_M / _MIN_METRES_PER_DEGREE_LAT
    start, stop = np.searchsorted(lat_lon[:, 0], [line.lat.min() - margin_deg, line.lat.max() + margin_deg])
    if start == stop:
        return False
    origin = line.lat[0], line.lon[0]
    line_x = to_local_xy(lat=line.lat, lon=line.lon, origin=origin)[:, 0]
    x = to_local_xy(lat=lat_lon[start:stop, 0], lon=lat_lon[start:stop, 1], origin=origin)[:, 0]
    return bool(np.any((x > line_x.min() - BOUNDING_BOX_MARGIN_M) & (x < line_x.max() + BOUNDING_BOX_MARGIN_M)))
