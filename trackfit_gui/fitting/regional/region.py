"""The sections that new passes affect, and the nodes at which they meet the rest of the map."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
lazy from scipy.spatial import KDTree

from trackfit_gui.geometry.ecef import to_ecef
from trackfit_gui.model import Locations, Section, TrackNetwork
from trackfit_gui.model.topology import EvidenceGrade

# A node this near a new fix can move, so all of its sections are refitted. It is about the length of a curve.
MARGIN_M = 500.0
DIRECTION_TIE_DISTANCES_M = (30.0, 200.0)  # one for a node in a transition, and one for a long straight or arc
MAX_FIX_FRACTION = 0.5  # of all fixes; a larger region saves too little time for the accuracy that its ties cost


@dataclass(frozen=True, kw_only=True, eq=False)
class Region:
    """The sections `names` of a map, which a refit replaces.

    `network` also has their neighbours, whose fixes carry the line and the receivers' errors across the boundary.
    """

    names: frozenset[str]
    network: TrackNetwork
    tie_names: frozenset[str]  # the nodes of `network` that stay as they are, because another section ends there

    @classmethod
    def from_locations(cls, track_map: TrackNetwork, new_locations: Sequence[Locations]) -> Self | None:
        """Return the region around the fixes of `new_locations`, or None if the whole map should be refitted."""
        sections = track_map.sections
        lat, lon, section_index = (
            np.concatenate([getattr(locations, name)[~locations.off_map] for locations in new_locations])
            for name in ("lat", "lon", "section_index")
        )
        touched = [sections[index] for index in np.unique(section_index)]
        # New passes could confirm an ambiguous section, or give a shape to one that was only drawn.
        if not touched or not all(
            item.fit and item.evidence and item.evidence.grade is not EvidenceGrade.AMBIGUOUS for item in touched
        ):
            return None
        pins = track_map.pins
        node_points = to_ecef(lat=[pin.lat for pin in pins], lon=[pin.lon for pin in pins])
        distance_m, _ = KDTree(to_ecef(lat=lat, lon=lon)).query(node_points, distance_upper_bound=MARGIN_M)
        near_names = {pin.name for pin, is_near in zip(pins, np.isfinite(distance_m), strict=True) if is_near}
        region = {*touched, *_list_sections_at(sections, near_names)}
        # A tie fixes one direction, and a crossing has two.
        crossing_names = {pin.name for pin in pins if pin.kind == "crossing"}
        while added := {*_list_sections_at(sections, _list_node_names(region) & crossing_names)} - region:
            region |= added
        adjusted = _list_sections_at(sections, _list_node_names(region))
        if _count_fixes(adjusted) > MAX_FIX_FRACTION * _count_fixes(sections):
            return None
        node_names, navigable_ends = _list_node_names(adjusted), track_map.navigable_ends
        if navigable_ends is not None:
            adjusted_names = {section.name for section in adjusted}
            navigable_ends = frozenset(pair for pair in navigable_ends if {pair[0][0], pair[1][0]} <= adjusted_names)
        network = TrackNetwork(
            sections=tuple(adjusted),
            pins=tuple(pin for pin in pins if pin.name in node_names),
            height_datum=track_map.height_datum,
            provenance=track_map.provenance,
            navigable_ends=navigable_ends,
        )
        return cls(
            names=frozenset(section.name for section in region),
            network=network,
            tie_names=frozenset(node_names & _list_node_names([item for item in sections if item not in region])),
        )

    def list_direction_ties(self) -> list[tuple[int, float]]:
        """Return the section index and the chainage of points just outside the region, which fix its directions."""
        boundary_names = _list_node_names([section for section in self.network.sections if section.name in self.names])
        return [
            (index, abs(end_m - distance_m))
            for index, section in enumerate(self.network.sections)
            if section.fit and section.fit.elements  # a polyline has no direction to continue
            for name, end_m in ((section.start_pin, 0.0), (section.end_pin, section.fitted_line.length_m))
            for distance_m in DIRECTION_TIE_DISTANCES_M
            if section.name not in self.names
            and name in boundary_names
            and 2 * distance_m < section.fitted_line.length_m
        ]


def _list_node_names(sections: Collection[Section]) -> set[str]:
    return {name for section in sections for name in (section.start_pin, section.end_pin)}


def _list_sections_at(sections: Sequence[Section], node_names: set[str]) -> list[Section]:
    """Return those of `sections` that have a fit, and end at one of `node_names`."""
    return [section for section in sections if section.fit and node_names & {section.start_pin, section.end_pin}]


def _count_fixes(sections: Collection[Section]) -> int:
    return sum(len(section.fit.matches.status) for section in sections if section.fit)
