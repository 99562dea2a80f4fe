"""Network GeoJSON for train positioning: a netelement per section, a netrelation per pair of adjacent ends."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from trackfit_gui.formats.maps.features import collect_pins, get_section_attributes
from trackfit_gui.formats.maps.geojson import (
    format_line_feature,
    format_point_feature,
    read_file,
    write_feature_collection,
)
from trackfit_gui.formats.maps.options import ExportOptions
from trackfit_gui.model.connections import connections
from trackfit_gui.model.densification import densify_line
from trackfit_gui.model.section_attributes import SectionAttributes
from trackfit_gui.referencing.located_objects import locate_objects
from trackfit_gui.referencing.section_attributes import collect_attributes
from trackfit_gui.track_map import TrackMap

__all__ = ["read_file", "write"]


def write(track_map: TrackMap, path: Path, options: ExportOptions) -> None:
    write_feature_collection(track_map, path, _generate_features(track_map, options))


def _generate_features(track_map: TrackMap, options: ExportOptions) -> Iterator[str]:
    all_attributes = collect_attributes(track_map, track_map.routes)
    for section, attributes in zip(options.iterate_sections(track_map), all_attributes, strict=True):
        line = densify_line(section.vertices)  # a netelement is one LineString, so it is not split at the antimeridian
        properties = {"type": "netelement", "id": section.name, **get_section_attributes(section, track_map)}
        yield format_line_feature(properties | _format_attributes(attributes), [np.column_stack([line.lon, line.lat])])
    pins = {pin.name: pin for pin in collect_pins(track_map)}
    for number, connection in enumerate(connections(track_map), 1):
        options.progress.check_cancelled()
        relation = {
            "type": "netrelation",
            "id": f"netrelation {number}",
            "pin": connection.pin,
            "netelementA": track_map.sections[connection.first_end.section_index].name,
            "netelementB": track_map.sections[connection.second_end.section_index].name,
            "positionOnA": 0 if connection.first_end.is_start else 1,
            "positionOnB": 0 if connection.second_end.is_start else 1,
            "navigability": "AB" if connection.is_one_way else "both" if connection.is_navigable else "none",
        }
        yield format_point_feature(relation, pins[connection.pin])
    for pin, section_index, chainage_m, offset_m in locate_objects(track_map, options.progress):
        object_properties = {
            "type": "object",
            "id": pin.name,
            "kind": pin.kind,
            "netelement": track_map.sections[section_index].name,
            "chainage_m": round(chainage_m, 3),
            "offset_m": round(offset_m, 3),
        }
        yield format_point_feature(object_properties, pin)


def _format_attributes(attributes: SectionAttributes) -> dict[str, object]:
    """Return the properties for those of `attributes` that are known."""
    diagrams = {
        "curvature_per_m": (attributes.curvature, 9),
        "gradient": (attributes.gradient, 6),
        "cant_mm": (attributes.cant, 1),
    }
    properties: dict[str, object] = {
        name: [[chainage_m, round(value, decimal_count) + 0.0] for chainage_m, value in diagram.tolist()]
        for name, (diagram, decimal_count) in diagrams.items()
    }
    properties["kilometres"] = [
        {"line": line, "track": track, "start_km": round(start_km, 6), "end_km": round(end_km, 6)}
        for line, track, start_km, end_km in attributes.kilometres
    ]
    return {name: rows for name, rows in properties.items() if rows}
