"""The topology that netrelations state, as in the RailTopoModel."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from trackfit_gui.formats.networks.elements import NetworkElement, compute_end_points, format_id
from trackfit_gui.formats.networks.noding import label_components
from trackfit_gui.formats.source import Source
from trackfit_gui.geometry.arrays import IntArray
from trackfit_gui.geometry.ellipsoid import MIN_SEGMENT_LENGTH_M
from trackfit_gui.model.network import NamedEnd

# A larger gap between related ends exceeds digitising error, and indicates a wrong positionOnA or positionOnB.
MAX_RELATION_GAP_M = 10.0
# For each navigability, whether a train can pass from A to B, and from B to A.
_DIRECTIONS = {"both": (True, True), "ab": (True, False), "ba": (False, True), "none": (False, False)}


def apply_relations(
    source: Source, elements: Sequence[NetworkElement], relations: Sequence[Mapping[str, object]]
) -> tuple[IntArray, frozenset[tuple[NamedEnd, NamedEnd]]]:
    """Return the node index of each end of `elements`, and the directed pairs of ends that are navigable."""
    ((name, name_count),) = Counter(element.name for element in elements).most_common(1)
    if name_count > 1:
        raise source.make_error(f"{name_count} lines have the id {name}. A netelement must be one LineString.")
    for element in elements:
        if element.line.length_m < MIN_SEGMENT_LENGTH_M:
            raise source.make_error(f"Netelement {element.name} has a length of 0 m.")
    index_by_name, end_points = {element.name: i for i, element in enumerate(elements)}, compute_end_points(elements)
    pairs, navigable_ends = [], set()
    for number, properties in enumerate(relations, 1):
        source.progress.check_cancelled()
        relation = {key.lower(): format_id(value) for key, value in properties.items()}
        label = f"Netrelation {relation.get('id') or number}"
        names = [relation.get(f"netelement{side}", "") for side in "ab"]
        positions = [relation.get(f"positionon{side}", "") for side in "ab"]
        navigability = relation.get("navigability", "")
        if not set(positions) <= {"0", "1"}:
            raise source.make_error(f"{label}: positionOnA and positionOnB must be 0 or 1, got {positions}.")
        if navigability.lower() not in _DIRECTIONS:
            raise source.make_error(f"{label}: navigability must be both, AB, BA or none, got {navigability!r}.")
        if not all(name in index_by_name for name in names):
            continue
        first, second = (2 * index_by_name[name] + int(side) for name, side in zip(names, positions, strict=True))
        if (gap_m := np.linalg.norm(end_points[first] - end_points[second])) > MAX_RELATION_GAP_M:
            raise source.make_error(
                f"{label} joins ends of {names[0]} and {names[1]} that are {gap_m:,.0f} m apart. "
                f"The limit is {MAX_RELATION_GAP_M:g} m. Check positionOnA and positionOnB."
            )
        pairs.append((first, second))
        end_a, end_b = (names[0], positions[0] == "0"), (names[1], positions[1] == "0")
        directed_pairs = zip(((end_a, end_b), (end_b, end_a)), _DIRECTIONS[navigability.lower()], strict=True)
        navigable_ends |= {pair for pair, is_navigable in directed_pairs if is_navigable}
    if not pairs and len(elements) > 1:
        raise source.make_error(
            "No netrelation joins two of the lines. Check that netelementA and netelementB are their ids."
        )
    if len(pairs) < len(relations):
        source.add_warning(
            f"Netrelations ignored because a netelement is not in the file: {len(relations) - len(pairs):,}."
        )
    return label_components(len(end_points), np.array(pairs, int).reshape(-1, 2)), frozenset(navigable_ends)
