"""Reading of an existing track network: netelement GeoJSON, the lines of a GIS file, or OpenStreetMap data."""

import re
from dataclasses import replace

from trackfit_gui.formats.ambiguity import AmbiguityResolver, ImportOptions
from trackfit_gui.formats.networks import osm
from trackfit_gui.formats.networks.assembly import assemble_map
from trackfit_gui.formats.networks.attributes import apply_attributes
from trackfit_gui.formats.networks.elements import Junction, build_elements
from trackfit_gui.formats.networks.noding import split_elements_at_nodes
from trackfit_gui.formats.networks.relations import apply_relations
from trackfit_gui.formats.readers import geojson, read_contents
from trackfit_gui.formats.readers.contents import Contents
from trackfit_gui.formats.source import PathLike, Source
from trackfit_gui.model import Progress, Provenance, SectionFailure
from trackfit_gui.track_map import TrackMap

_NETWORK_KEYWORD_PATTERN = re.compile(r'"net(?:element[AB]?|relation)"', re.IGNORECASE)


def is_network_file(source: Source) -> bool:
    """Return whether the name or the head of `source` identifies it as a network GeoJSON or OpenStreetMap file."""
    has_network_name = f".{source.path.name.lower()}".endswith(".network.geojson")
    return osm.recognises(source) or (
        geojson.recognises(source) and (has_network_name or bool(_NETWORK_KEYWORD_PATTERN.search(source.head_text)))
    )


def read_line_network(
    path: PathLike,
    *,
    crs: str | None = None,
    resolve_ambiguity: AmbiguityResolver | None = None,
    progress: Progress | None = None,
) -> TrackMap:
    """Return the lines of the file at `path` as a map. `crs` applies if the file declares no coordinate system.

    Netrelations state the topology. Without them, lines are connected where they touch.
    """
    source = Source.from_path(path, progress, options=ImportOptions.from_arguments(crs, None), allows_truncation=False)
    return source.run_reader(_parse_network, resolve_ambiguity)


def _parse_network(source: Source) -> TrackMap:
    contents, junctions = osm.read_ways(source) if osm.recognises(source) else (read_contents(source), [])
    return replace(build_network(source, contents, junctions), sources=(str(source.path.resolve()),))


def build_network(source: Source, contents: Contents, junctions: list[Junction]) -> TrackMap:
    """Return the lines of `contents` as a map. `junctions` are the named nodes that `source` states."""
    elements = build_elements(source, contents.runs)
    if contents.relations:
        node_index, navigable_ends = apply_relations(source, elements, contents.relations)
    else:
        (elements, node_index), navigable_ends = split_elements_at_nodes(source, elements, junctions), None
    incomplete_notes = {str(note) for element in elements if (note := element.attributes.get("incomplete"))}
    return replace(
        apply_attributes(
            source, assemble_map(elements, node_index, junctions, navigable_ends), elements, contents.located_objects
        ),
        provenance=Provenance(inputs=(source.path.name,), transformations=tuple(source.transformations)),
        failures=tuple(SectionFailure(section="(unnamed)", reason=note) for note in sorted(incomplete_notes)),
        warnings=source.warnings,
    )
