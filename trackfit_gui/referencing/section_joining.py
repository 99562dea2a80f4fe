"""Reversal and concatenation of sections, with their fit results."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace

import numpy as np

from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.chainage import compute_chainage
from trackfit_gui.model import ChainageInterval, Element, FixMatches, Line, PassFit, Section, SectionFit

# The two parts of an element that a pin divides agree in curvature and in its rate of change to this relative error.
SAME_ELEMENT_TOLERANCE = 1e-6
_LINE_FIELDS = ("lat", "lon", "height_m", "sigma_m")


def reverse_section(section: Section) -> Section:
    """Return `section` from its end pin to its start pin. Offsets, curvatures and gradients change sign."""
    return replace(
        section,
        start_pin=section.end_pin,
        end_pin=section.start_pin,
        vertices=_reverse_line(section.vertices),
        fit=section.fit and _reverse_fit(section.fit),
    )


def join_sections(sections: Sequence[Section], name: str) -> Section:
    """Return one section through `sections`, each of which starts at the end of the preceding one.

    The result has a fit, elements or vertical elements only if all of `sections` do.
    """
    fits = [section.fit for section in sections if section.fit]
    return Section(
        name=name,
        start_pin=sections[0].start_pin,
        end_pin=sections[-1].end_pin,
        vertices=join_lines([section.vertices for section in sections]),
        fit=_join_fits(fits) if len(fits) == len(sections) else None,
    )


def _reverse_line(line: Line) -> Line:
    return Line(**{name: getattr(line, name)[::-1].copy() for name in _LINE_FIELDS})


def _reverse_fit(fit: SectionFit) -> SectionFit:
    length_m, matches = fit.line.length_m, fit.matches

    def reverse_intervals(intervals: Sequence[ChainageInterval]) -> tuple[ChainageInterval, ...]:
        return tuple(
            replace(interval, start_m=length_m - interval.end_m, end_m=length_m - interval.start_m)
            for interval in reversed(intervals)
        )

    element_end_m = fit.elements[-1].start_m + fit.elements[-1].length_m if fit.elements else 0.0
    return replace(
        fit,
        line=_reverse_line(fit.line),
        matches=replace(
            matches,
            chainage_m=length_m - matches.chainage_m,
            offset_m=-matches.offset_m,
            corrected_offset_m=None if matches.corrected_offset_m is None else -matches.corrected_offset_m,
        ),
        passes=tuple(replace(pass_fit, offset_m=-pass_fit.offset_m) for pass_fit in fit.passes),
        gaps=reverse_intervals(fit.gaps),
        freeform=reverse_intervals(fit.freeform),
        elements=tuple(
            replace(
                element,
                start_m=element_end_m - (element.start_m + element.length_m),
                start_curvature_per_m=0.0 - element.end_curvature_per_m,  # unlike negation, never gives -0.0
                end_curvature_per_m=0.0 - element.start_curvature_per_m,
            )
            for element in reversed(fit.elements)
        ),
        vertical_elements=tuple(
            replace(
                element,
                start_m=length_m - (element.start_m + element.length_m),
                start_height_m=element.end_height_m,
                start_gradient=-element.end_gradient,
                end_gradient=-element.start_gradient,
            )
            for element in reversed(fit.vertical_elements)
        ),
    )


def join_lines(lines: Sequence[Line]) -> Line:
    """Return one line through `lines`, each of which starts at the end of the preceding one."""
    if len(lines) == 1:  # keeps the cached chainage
        return lines[0]

    def join_values(name: str) -> FloatArray:
        return np.concatenate([getattr(line, name)[index > 0 :] for index, line in enumerate(lines)])

    return Line(**{name: join_values(name) for name in _LINE_FIELDS})


def _join_fits(fits: Sequence[SectionFit]) -> SectionFit:
    parts = list(zip(fits, compute_chainage(np.array([fit.line.length_m for fit in fits])).tolist(), strict=False))

    def join_intervals(name: str) -> tuple[ChainageInterval, ...]:
        return tuple(
            replace(interval, start_m=start_m + interval.start_m, end_m=start_m + interval.end_m)
            for fit, start_m in parts
            for interval in getattr(fit, name)
        )

    vertical_elements = tuple(
        replace(element, start_m=start_m + element.start_m)
        for fit, start_m in parts
        for element in fit.vertical_elements
    )
    used_counts = [sum(pass_fit.used for pass_fit in fit.passes) for fit in fits]
    return replace(
        fits[0],
        line=join_lines([fit.line for fit in fits]),
        ad_m=float(np.average([fit.ad_m for fit in fits], weights=used_counts if any(used_counts) else None)),
        largest_m=max(fit.largest_m for fit in fits),
        seconds=sum(fit.seconds for fit in fits),
        matches=_join_matches(
            [replace(fit.matches, chainage_m=start_m + fit.matches.chainage_m) for fit, start_m in parts]
        ),
        passes=_join_pass_fits(pass_fit for fit in fits for pass_fit in fit.passes),
        gaps=join_intervals("gaps"),
        freeform=join_intervals("freeform"),
        elements=_join_elements(parts) if all(fit.elements for fit in fits) else (),
        vertical_elements=vertical_elements if all(fit.vertical_elements for fit in fits) else (),
    )


def _join_matches(matches: Sequence[FixMatches]) -> FixMatches:
    arrays = {field.name: [getattr(part, field.name) for part in matches] for field in fields(FixMatches)}
    complete_arrays = {name: parts for name, parts in arrays.items() if all(part is not None for part in parts)}
    return FixMatches(**{name: np.concatenate(parts) for name, parts in complete_arrays.items()})


def _join_pass_fits(pass_fits: Iterable[PassFit]) -> tuple[PassFit, ...]:
    """Return the statistics of each pass over all sections, weighted by the number of used fixes."""
    groups: dict[str, list[PassFit]] = defaultdict(list)
    for pass_fit in pass_fits:
        groups[pass_fit.name].append(pass_fit)
    joined = []
    for group in groups.values():
        used_parts = [part for part in group if part.used] or group
        values = [(part.offset_m, part.scatter_m**2, part.east_m, part.north_m) for part in used_parts]
        offset_m, variance_m2, east_m, north_m = np.average(values, 0, [part.used or 1 for part in used_parts]).tolist()
        statistics = {"offset_m": offset_m, "scatter_m": math.sqrt(variance_m2), "east_m": east_m, "north_m": north_m}
        joined.append(replace(used_parts[0], used=sum(part.used for part in group), **statistics))
    return tuple(joined)


def _join_elements(parts: Sequence[tuple[SectionFit, float]]) -> tuple[Element, ...]:
    """Return the elements of the fits at their start chainages, reuniting each element that a pin divides."""
    elements: list[Element] = []
    for fit, start_m in parts:
        first, *others = (replace(element, start_m=start_m + element.start_m) for element in fit.elements)
        if elements and _is_continuation(previous := elements[-1], first):
            end_curvature = previous.end_curvature_per_m if previous.radius_m else first.end_curvature_per_m
            first = replace(
                elements.pop(), length_m=previous.length_m + first.length_m, end_curvature_per_m=end_curvature
            )
        elements += [first, *others]
    return tuple(elements)


def _is_continuation(first: Element, second: Element) -> bool:
    first_rate, second_rate = (
        (element.end_curvature_per_m - element.start_curvature_per_m) / element.length_m for element in (first, second)
    )
    pairs = (first.end_curvature_per_m, second.start_curvature_per_m), (first_rate, second_rate)
    return all(math.isclose(*pair, rel_tol=SAME_ELEMENT_TOLERANCE) for pair in pairs)
