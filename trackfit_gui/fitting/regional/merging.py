"""The stored map with a refitted region."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

import numpy as np

from trackfit_gui.fitting.regional.region import Region
from trackfit_gui.model import FixStatus, Line, PassUsage, Section, WarningKind
from trackfit_gui.model.retired_intervals import describe_retired_intervals
from trackfit_gui.track_map import TrackMap


def merge_region(stored: TrackMap, region: Region, fitted: TrackMap) -> TrackMap:
    """Return `stored` with the sections of `region` from `fitted`. All other sections are the same objects."""
    tie_sigma_m, tested_names = (
        _find_max_tie_sigma(region),
        {result.pin for result in stored.misclosures} - region.tie_names,
    )
    previous = {section.name: section for section in region.network.sections}
    sections = [
        _add_tie_error(section, previous[section.name], tie_sigma_m)
        for section in fitted.sections
        if section.name in region.names
    ]
    results = (result for result in fitted.constraint_results if result.constraint.section in region.names)
    updates = {result.constraint: result for result in results}
    has_heights = any(np.isfinite(section.vertices.height_m).any() for section in stored.sections)
    merged = replace(
        stored,
        sections=_replace_items(stored.sections, sections, lambda section: section.name),
        pins=_replace_items(
            stored.pins, (pin for pin in fitted.pins if pin.name not in region.tie_names), lambda pin: pin.name
        ),
        misclosures=_replace_items(
            stored.misclosures,
            (result for result in fitted.misclosures if result.pin in tested_names),
            lambda result: result.pin,
        ),
        adjustments=_replace_items(
            stored.adjustments, fitted.adjustments, lambda item: (item.first_section, item.section_count)
        ),
        constraint_results=tuple(updates.get(result.constraint, result) for result in stored.constraint_results),
        uses=_merge_usage(stored, fitted, sections),
        height_datum=stored.height_datum if has_heights else fitted.height_datum,
        provenance=replace(
            fitted.provenance,
            inputs=tuple(dict.fromkeys([*stored.provenance.inputs, *fitted.provenance.inputs])),
            transformations=tuple(
                dict.fromkeys([*stored.provenance.transformations, *fitted.provenance.transformations])
            ),
        ),
        sources=tuple(dict.fromkeys([*stored.sources, *fitted.sources])),
        survey_passes=fitted.survey_passes,
    )
    # The region alone cannot tell which pins and objects are on the map.
    new_warnings = (warning for warning in fitted.warnings if warning.kind is not WarningKind.UNUSED_PIN)
    warnings = [
        item for item in dict.fromkeys([*stored.warnings, *new_warnings]) if item.kind is not WarningKind.TRACK_CHANGE
    ]
    return replace(merged, warnings=(*warnings, *describe_retired_intervals(merged)))


def _replace_items[Item](
    items: Iterable[Item], updates: Iterable[Item], get_key: Callable[[Item], Hashable]
) -> tuple[Item, ...]:
    """Return `items`, in which each of `updates` replaces the item with the same key, or is appended."""
    return tuple({get_key(item): item for item in (*items, *updates)}.values())


def _find_max_tie_sigma(region: Region) -> float:
    """Return the largest sigma of the stored line at the ties around the boundary of `region`."""
    lines = [section.fitted_line for section in region.network.sections]
    points = region.list_direction_ties() + [
        (index, chainage_m)
        for index, section in enumerate(region.network.sections)
        for name, chainage_m in ((section.start_pin, 0.0), (section.end_pin, lines[index].length_m))
        if name in region.tie_names and section.name in region.names
    ]
    return max(
        (float(np.interp(at_m, lines[index].chainage_m, lines[index].sigma_m)) for index, at_m in points), default=0.0
    )


def _add_tie_error(section: Section, previous: Section, tie_sigma_m: float) -> Section:
    """Return `section`, whose sigma assumes exact ties, with the error that it inherits from them.

    That error is at most `tie_sigma_m`, and at most the sigma of `previous`, which included it. More passes cannot make
    the line less certain than it was, unless they have replaced earlier ones.
    """
    assert section.fit
    has_retired_fixes, old = (section.fit.matches.status == FixStatus.SUPERSEDED).any(), previous.fitted_line

    def add_error(line: Line) -> Line:
        previous_m = np.interp(line.chainage_m / line.length_m, old.chainage_m / old.length_m, old.sigma_m)
        sigma_m = np.hypot(line.sigma_m, np.minimum(previous_m, tie_sigma_m))
        return replace(line, sigma_m=sigma_m if has_retired_fixes else previous_m.clip(line.sigma_m, sigma_m))

    return replace(
        section, vertices=add_error(section.vertices), fit=replace(section.fit, line=add_error(section.fit.line))
    )


def _merge_usage(stored: TrackMap, fitted: TrackMap, sections: list[Section]) -> tuple[PassUsage, ...]:
    """Return the status of the new passes from `fitted`, and that of the old passes, updated along `sections`."""
    uses = [*stored.uses, *fitted.uses[len(stored.uses) :]]
    for matches in (section.fit.matches for section in sections if section.fit):
        for index in np.unique(matches.pass_index[matches.pass_index < len(stored.uses)]).tolist():
            if uses[index] is stored.uses[index]:
                uses[index] = replace(uses[index], status=uses[index].status.copy())
            is_own = matches.pass_index == index
            uses[index].status[matches.fix_index[is_own]] = matches.status[is_own]
    return tuple(uses)
