"""Reader for the horizontal and vertical layouts of the alignments in an IFC 4.3 file."""

from typing import Any

import numpy as np
lazy import ifcopenshell
lazy from ifcopenshell.util.placement import get_local_placement
lazy from ifcopenshell.util.unit import calculate_unit_scale, get_unit_scale

from trackfit_gui.formats.designs.planar import PlanarAlignment, PlanarDesign, create_element, join_elements
from trackfit_gui.formats.ifc_library import require_ifcopenshell
from trackfit_gui.formats.source import Source
from trackfit_gui.geometry.gradient_chain import GradientChain

SHAPE_BY_SEGMENT_TYPE = {
    "LINE": "clothoid",
    "CIRCULARARC": "clothoid",
    "CLOTHOID": "clothoid",
    "BLOSSCURVE": "bloss",
    "COSINECURVE": "cosine",
    "SINECURVE": "sine",
    "HELMERTCURVE": "helmert",
}


def recognises(source: Source) -> bool:
    return source.head_text.lstrip().startswith("ISO-10303-21")


def read_planar_design(source: Source) -> PlanarDesign:
    require_ifcopenshell()
    text = b"".join(source.iter_chunks()).decode()
    if "END-ISO-10303-21" not in text:
        raise source.make_error("The file is truncated.")
    try:
        model = ifcopenshell.file.from_string(text)
        if model.schema != "IFC4X3":
            raise source.make_error(f"The schema is {model.schema_identifier}, but alignments require IFC 4.3.")
        return _parse_model(source, model)
    except (ifcopenshell.Error, RuntimeError, AttributeError, IndexError, TypeError) as error:
        raise source.make_error(f"The IFC model is invalid ({error}).") from error


def _parse_model(source: Source, model: Any) -> PlanarDesign:
    unit_m, unit_rad = calculate_unit_scale(model), calculate_unit_scale(model, "PLANEANGLEUNIT")
    alignments = []
    for entity in model.by_type("IfcAlignment"):
        source.progress.check_cancelled()
        try:
            if _list_children(entity, "IfcAlignmentHorizontal"):
                alignments.append(_parse_alignment(entity, unit_m, unit_rad))
        except ValueError as error:
            raise source.make_error(f"Alignment {entity.Name} (#{entity.id()}): {error}.") from error
    if not (conversion := next(iter(model.by_type("IfcMapConversion")), None)):
        return PlanarDesign(alignments=alignments, unit_m=unit_m)
    crs = conversion.TargetCRS
    map_unit_m = get_unit_scale(crs.MapUnit) if crs.MapUnit else unit_m
    axis = complex(conversion.XAxisAbscissa or 0, conversion.XAxisOrdinate or 0) or 1
    # `Scale` includes the ratio of the two units, and is often omitted where it is only that.
    scale = conversion.Scale * map_unit_m / unit_m if conversion.Scale else 1.0
    return PlanarDesign(
        alignments=alignments,
        crs=next((item.WellKnownText for item in getattr(crs, "WellKnownText", ())), crs.Name),
        vertical_datum=crs.VerticalDatum or "",
        unit_m=unit_m,
        origin_m=complex(conversion.Eastings, conversion.Northings) * map_unit_m,
        origin_height_m=conversion.OrthogonalHeight * map_unit_m,
        rotation=scale * getattr(conversion, "FactorX", 1.0) * axis / abs(axis),
    )


def _parse_alignment(alignment: Any, unit_m: float, unit_rad: float) -> PlanarAlignment:
    matrix = get_local_placement(alignment.ObjectPlacement)
    origin, axis = complex(*matrix[:2, 3]), complex(*matrix[:2, 0])
    elements = []
    for segment in _list_segments([alignment], "IfcAlignmentHorizontal"):
        if not (shape := SHAPE_BY_SEGMENT_TYPE.get(segment.PredefinedType)):
            raise ValueError(
                f"the segment type is {segment.PredefinedType}, but must be one of {', '.join(SHAPE_BY_SEGMENT_TYPE)}"
            )
        start_radius = segment.StartRadiusOfCurvature
        end_radius = start_radius if segment.PredefinedType == "CIRCULARARC" else segment.EndRadiusOfCurvature
        curvatures = 1 / (start_radius or np.inf), 1 / (end_radius or np.inf)
        start = origin + axis * complex(*segment.StartPoint.Coordinates[:2])
        heading_rad = segment.StartDirection * unit_rad + float(np.angle(axis))
        if segment.SegmentLength:
            elements.append(create_element(start, heading_rad, segment.SegmentLength, curvatures, shape))
    # Where several profiles share a horizontal layout, each belongs to a child alignment.
    owners = [alignment, *(child for relation in alignment.IsDecomposedBy for child in relation.RelatedObjects)]
    rows = [
        (
            segment.StartDistAlong,
            segment.HorizontalLength,
            segment.StartHeight + matrix[2, 3],
            segment.StartGradient,
            segment.StartGradient if segment.PredefinedType == "CONSTANTGRADIENT" else segment.EndGradient,
        )
        for segment in _list_segments(owners, "IfcAlignmentVertical")
    ]
    return PlanarAlignment(
        name=alignment.Name or "",
        horizontal=join_elements(elements, unit_m),
        vertical=GradientChain.from_rows(np.array(rows, float)),
    )


def _list_children(parent: Any, type_name: str) -> list[Any]:
    return [child for relation in parent.IsNestedBy for child in relation.RelatedObjects if child.is_a(type_name)]


def _list_segments(alignments: list[Any], layout_type: str) -> list[Any]:
    """Return the design parameters of the segments of the first layout of `layout_type` in `alignments`."""
    layouts = [layout for alignment in alignments for layout in _list_children(alignment, layout_type)]
    return [
        segment.DesignParameters for layout in layouts[:1] for segment in _list_children(layout, "IfcAlignmentSegment")
    ]
