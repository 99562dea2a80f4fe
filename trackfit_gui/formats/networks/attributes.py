"""The section attributes and the located objects in a network GeoJSON file that TrackFit exported."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from trackfit_gui.formats.networks.elements import NetworkElement
from trackfit_gui.formats.source import Source
from trackfit_gui.model import Pin, Section
from trackfit_gui.model.section_attributes import LineKilometres, SectionAttributes
from trackfit_gui.track_map import TrackMap

MAX_LENGTH_CHANGE_M = 0.01  # a line whose length differs more from its `length_m` was edited after the export

type _Diagram = list[tuple[float, float]]


class _KilometreProperties(msgspec.Struct):
    line: str
    track: str
    start_km: float
    end_km: float


class _SectionProperties(msgspec.Struct):
    length_m: float
    curvature_per_m: _Diagram | None = None
    gradient: _Diagram | None = None
    cant_mm: _Diagram | None = None
    kilometres: list[_KilometreProperties] | None = None


class _ObjectProperties(msgspec.Struct):
    id: str
    netelement: str
    chainage_m: float
    offset_m: float
    kind: str = ""


def apply_attributes(
    source: Source, track_map: TrackMap, elements: Sequence[NetworkElement], objects: Sequence[Mapping[str, object]]
) -> TrackMap:
    """Return `track_map`, which has one section per element, with the attributes of `elements` and with `objects`."""
    sections = tuple(
        replace(section, attributes=_parse_attributes(source, element))
        for section, element in zip(track_map.sections, elements, strict=True)
    )
    km_by_pin = {
        name: km
        for section in sections
        for entry in (section.attributes.kilometres if section.attributes else ())
        if not entry.line
        for name, km in ((section.start_pin, entry.start_km), (section.end_pin, entry.end_km))
    }
    pins = (replace(pin, km=km_by_pin.get(pin.name)) for pin in track_map.pins)
    return replace(track_map, sections=sections, pins=(*pins, *_parse_objects(source, sections, objects)))


def _parse_attributes(source: Source, element: NetworkElement) -> SectionAttributes | None:
    """Return the attributes of `element`, or None if it has none that are valid for its line."""
    names = element.attributes.keys()
    if not ({"length_m", "sigma_max"} <= names and names & set(_SectionProperties.__struct_fields__[1:])):
        return None  # another program wrote the file, and the same names can have other meanings
    try:
        properties = msgspec.convert(element.attributes, _SectionProperties)
    except msgspec.ValidationError as error:
        source.add_warning(f"The attributes of line {element.name} are ignored: {error}.")
        return None
    diagrams = properties.curvature_per_m, properties.gradient, properties.cant_mm
    curvature, gradient, cant = arrays = [np.reshape(rows or [], (-1, 2)) for rows in diagrams]
    entries = tuple(LineKilometres(*msgspec.structs.astuple(entry)) for entry in properties.kilometres or ())
    if not abs(properties.length_m - element.line.length_m) <= MAX_LENGTH_CHANGE_M:
        problem = f"it is {element.line.length_m:.3f} m long, but its length_m is {properties.length_m:.3f}"
    elif not all(np.isfinite(rows).all() and (np.diff(rows[:, 0]) >= 0).all() for rows in arrays):
        problem = "a diagram has a value that is not finite, or a descending chainage"
    elif not all(math.isfinite(entry.start_km + entry.end_km) for entry in entries):
        problem = "a kilometre value is not finite"
    else:
        return SectionAttributes(curvature=curvature, gradient=gradient, cant=cant, kilometres=entries)
    source.add_warning(f"The attributes of line {element.name} are ignored: {problem}.")
    return None


def _parse_objects(
    source: Source, sections: Sequence[Section], objects: Sequence[Mapping[str, object]]
) -> Iterator[Pin]:
    lines = {section.name: section.vertices for section in sections}
    for properties in objects:
        try:
            located_object = msgspec.convert(properties, _ObjectProperties)
        except msgspec.ValidationError as error:
            source.add_warning(f"A located object is ignored: {error}.")
            continue
        if (line := lines.get(located_object.netelement)) is None:
            source.add_warning(
                f"Object {located_object.id} is ignored: the file has no netelement {located_object.netelement}."
            )
            continue
        (lat,), (lon,), _ = line.interpolate_positions(located_object.chainage_m, located_object.offset_m)
        # The offset selects the same track when the object is located again.
        yield Pin(
            name=located_object.id,
            lat=float(lat),
            lon=float(lon),
            kind=located_object.kind,
            offset_m=abs(located_object.offset_m),
            divides=False,
        )
