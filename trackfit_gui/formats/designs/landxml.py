"""Reader for the alignments of a LandXML file. Northing precedes easting."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
lazy from lxml import etree

from trackfit_gui.formats.designs.planar import (
    PlanarAlignment,
    PlanarDesign,
    create_element,
    join_elements,
    place_element,
)
from trackfit_gui.formats.readers.xml import get_local_name, get_root_name
from trackfit_gui.formats.source import Source
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.geometry.element_chain import ElementChain
from trackfit_gui.geometry.gradient_chain import GradientChain

METRES_PER_UNIT = {
    "millimeter": 0.001,
    "centimeter": 0.01,
    "meter": 1.0,
    "kilometer": 1000.0,
    "foot": 0.3048,
    "USSurveyFoot": 1200 / 3937,
}
SHAPE_BY_SPIRAL_TYPE = {
    "clothoid": "clothoid",
    "bloss": "bloss",
    "cosine": "cosine",
    "sinusoid": "sine",
    "biquadratic": "helmert",
    "biquadraticParabola": "helmert",
}


def recognises(source: Source) -> bool:
    return get_root_name(source) == "LandXML"


def read_planar_design(source: Source) -> PlanarDesign:
    # A surface in the same file is one text node of unbounded length.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True, remove_comments=True)
    try:
        with source.open() as file:
            root = etree.parse(file, parser).getroot()
    except etree.XMLSyntaxError as error:
        raise source.make_error(f"The XML is malformed ({error}).") from error
    unit = next((child.get("linearUnit") for child in root.iterfind("{*}Units/*")), None)
    if unit not in METRES_PER_UNIT:
        raise source.make_error(f"linearUnit is {unit!r}, but must be one of {', '.join(METRES_PER_UNIT)}.")
    point_texts = {point.get("name"): point.text for point in root.iter("{*}CgPoint")}
    alignments = []
    for element in root.iter("{*}Alignment"):
        source.progress.check_cancelled()
        try:
            alignments.append(_parse_alignment(element, point_texts, METRES_PER_UNIT[unit]))
        except ValueError as error:
            raise source.make_error(f"Alignment {element.get('name')} (line {element.sourceline}): {error}.") from error
    system = next((dict(element.attrib) for element in root.iterfind("{*}CoordinateSystem")), {})
    return PlanarDesign(
        alignments=alignments,
        crs=system.get("epsgCode") or system.get("ogcWktCode"),
        vertical_datum=system.get("verticalDatum", ""),
        unit_m=METRES_PER_UNIT[unit],
    )


def _parse_alignment(alignment: Any, point_texts: Mapping[str, str], unit_m: float) -> PlanarAlignment:
    children = (child for child in alignment.iterfind("{*}CoordGeom/*") if get_local_name(child) != "Feature")
    elements = (_parse_element(child, point_texts, unit_m) for child in children)
    profiles: list[FloatArray] = []
    for element in alignment.iterfind("{*}Profile/{*}ProfAlign"):
        rows = _parse_profile(element) - [float(alignment.get("staStart", 0)), 0, 0]
        # Profiles over the same stations are alternatives, of which the first applies.
        if len(rows) > 1 and all(rows[0, 0] >= other[-1, 0] or rows[-1, 0] <= other[0, 0] for other in profiles):
            profiles.append(rows)
    return PlanarAlignment(
        name=alignment.get("name", ""),
        horizontal=join_elements([element for element in elements if element], unit_m),
        vertical=GradientChain.from_intersections(profiles),
    )


def _parse_element(element: Any, point_texts: Mapping[str, str], unit_m: float) -> ElementChain | None:
    """Return the geometry of a child of CoordGeom, or None if it has no length."""
    tag = get_local_name(element)

    def parse_point(name: str) -> complex:
        point = element.find(f"{{*}}{name}")
        words = [] if point is None else (point_texts.get(point.get("pntRef", "")) or point.text or "").split()
        if len(words) < 2:
            raise ValueError(f"the {tag} in line {element.sourceline} has no coordinates for {name}")
        return complex(float(words[1]), float(words[0]))

    if tag not in ("Line", "IrregularLine", "Curve", "Spiral"):
        raise ValueError(f"the element {tag} is not supported")
    start, end = parse_point("Start"), parse_point("End")
    if start == end:
        return None
    if tag in ("Line", "IrregularLine"):
        points = np.array([start, *_iterate_list_points(element), end])
        points = points[np.diff(points, append=np.inf) != 0]
        return ElementChain.from_chords(points[:-1], np.diff(points))
    if not (side := {"ccw": 1, "cw": -1}.get(element.get("rot"))):
        raise ValueError(f"the {tag} in line {element.sourceline} needs rot='cw' or rot='ccw'")
    if tag == "Curve":
        if (centre := parse_point("Center")) == start:
            raise ValueError(f"the Curve in line {element.sourceline} has a radius of 0")
        turn_rad = side * (side * np.angle((end - centre) / (start - centre)) % math.tau)
        curvature = side / abs(start - centre)
        return place_element(create_element(0, 0, turn_rad / curvature, (curvature, curvature)), start, end, unit_m)
    if not (shape := SHAPE_BY_SPIRAL_TYPE.get(spiral_type := element.get("spiType", "clothoid"))):
        raise ValueError(f"spiType is {spiral_type!r}, but must be one of {', '.join(SHAPE_BY_SPIRAL_TYPE)}")
    # Some programs write 0 for an infinite radius.
    start_radius, end_radius = (abs(_parse_number(element, key)) or math.inf for key in ("radiusStart", "radiusEnd"))
    spiral = create_element(0, 0, _parse_number(element, "length"), (side / start_radius, side / end_radius), shape)
    return place_element(spiral, start, end, unit_m)


def _iterate_list_points(element: Any) -> Iterator[complex]:
    for dimension in (2, 3):
        rows = np.array(element.findtext(f"{{*}}PntList{dimension}D", "").split(), float).reshape(-1, dimension)
        yield from rows[:, 1] + 1j * rows[:, 0]


def _parse_profile(profile: Any) -> FloatArray:
    """Return rows of station, height and the length of a symmetric parabola."""
    elements = [child for child in profile.iterfind("*") if get_local_name(child) != "Feature"]
    if any(len((element.text or "").split()) != 2 for element in elements):
        raise ValueError(f"each point of the profile in line {profile.sourceline} needs a station and a height")
    points = np.array([element.text.split() for element in elements], float).reshape(-1, 2)
    if not (np.isfinite(points).all() and (np.diff(points[:, 0]) > 0).all()):
        raise ValueError(f"the stations of the profile in line {profile.sourceline} do not increase")
    gradients, rows = np.r_[0, np.diff(points[:, 1]) / np.diff(points[:, 0]), 0], []
    for element, (station, height), back, ahead in zip(elements, points, gradients, gradients[1:], strict=False):
        match get_local_name(element):
            case "ParaCurve":
                rows.append((station, height, _parse_number(element, "length")))
            case "CircCurve":  # at railway gradients, the parabola with the same tangents is within 0.1 mm
                rows.append((station, height, abs(_parse_number(element, "radius") * (ahead - back))))
            case "UnsymParaCurve":
                length_in, length_out = _parse_number(element, "lengthIn"), _parse_number(element, "lengthOut")
                rows.append((station - length_in / 2, height - back * length_in / 2, length_in))
                rows.append((station + length_out / 2, height + ahead * length_out / 2, length_out))
            case _:
                rows.append((station, height, 0.0))
    return np.reshape(rows, (-1, 3))


def _parse_number(element: Any, attribute: str) -> float:
    if (text := element.get(attribute)) is None:
        raise ValueError(f"the {get_local_name(element)} in line {element.sourceline} has no {attribute}")
    return float(text)
