"""The connected components of a map."""

from collections import defaultdict
from collections.abc import Sequence

from trackfit_gui.model.network import Section


def group_connected_sections(sections: Sequence[Section]) -> list[list[Section]]:
    """Partition `sections` into connected components. Sections are adjacent if they share a pin or node."""
    sections_by_pin = defaultdict(list)
    for section in sections:
        for name in (section.start_pin, section.end_pin):
            sections_by_pin[name].append(section)
    groups, visited_sections = [], set()
    for root_section in sections:
        if root_section in visited_sections:
            continue
        visited_sections.add(root_section)
        group = [root_section]
        for section in group:  # a breadth-first search, in which `group` is the queue
            for neighbour in (*sections_by_pin.pop(section.start_pin, ()), *sections_by_pin.pop(section.end_pin, ())):
                if neighbour not in visited_sections:
                    visited_sections.add(neighbour)
                    group.append(neighbour)
        groups.append(group)
    return groups
