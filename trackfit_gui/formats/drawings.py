"""Reader for a DXF drawing as a reference layer: the lines, points and texts that its model space displays."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
lazy import ezdxf
lazy from ezdxf import path as ezdxf_path

from trackfit_gui.formats.designs import MAX_DESIGN_BYTES
from trackfit_gui.formats.designs.dxf import find_stated_crs, open_modelspace
from trackfit_gui.formats.source import Source
from trackfit_gui.formats.tables.coordinates import to_wgs84
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model.layers import LayerTexts

MAX_SAGITTA = 0.005  # the maximum distance between a curve and its chords, in drawing units
MAX_POINT_COUNT = 2_000_000  # with blocks expanded
MAX_BLOCK_DEPTH = 20
MAX_TEXT_LENGTH = 80
COMPOSITE_TYPES = {"DIMENSION", "LEADER", "MLINE", "MULTILEADER"}
POLYLINE_SEPARATOR = complex(np.nan, np.nan)


class DrawingReader:
    """Reads one drawing. It is parsed only once, even if `read_drawing` is called again with a CRS."""

    def __init__(self) -> None:
        self._points: list[complex] = []  # the vertices of all polylines, each terminated by `POLYLINE_SEPARATOR`
        self._texts: list[str] = []
        self._text_points: list[complex] = []
        self._crs: str | None = None
        self._entity_count = 0

    def read_drawing(self, source: Source) -> tuple[tuple[FloatArray, FloatArray], LayerTexts]:
        """Return the latitudes and longitudes of all lines and points, separated by NaN, and the texts.

        Set `source.coordinate_system`. Raise `Ambiguous` if neither the file nor the import options state a CRS.
        """
        if not self._entity_count:
            self._parse_drawing(source)
        points = np.array([*self._points, *self._text_points], complex)
        if not np.isfinite(points).any():
            raise source.make_error("The model space of the drawing contains no visible lines, points or texts.")
        lat, lon, _ = to_wgs84(source, points.imag, points.real, self._crs)
        lat, lon = (np.where(np.isfinite(lat + lon), values, np.nan) for values in (lat, lon))
        line_point_count = len(self._points)
        texts = LayerTexts(texts=tuple(self._texts), lat=lat[line_point_count:], lon=lon[line_point_count:])
        return (lat[:line_point_count], lon[:line_point_count]), texts

    def _parse_drawing(self, source: Source) -> None:
        source.check_size(MAX_DESIGN_BYTES, "a drawing")
        with open_modelspace(source) as modelspace:
            self._crs = find_stated_crs(modelspace)
            hidden_layers = {
                layer.dxf.name.lower() for layer in modelspace.doc.layers if layer.is_off() or layer.is_frozen()
            }
            for entity in self._iter_visible_entities(source, modelspace, hidden_layers, 0):
                self._add_entity(entity)

    def _iter_visible_entities(
        self, source: Source, entities: Iterable[Any], hidden_layers: set[str], depth: int
    ) -> Iterator[Any]:
        """Yield `entities`, with blocks and dimensions expanded, except those on `hidden_layers`."""
        if depth > MAX_BLOCK_DEPTH:
            raise source.make_error(f"The nesting of blocks exceeds the limit of {MAX_BLOCK_DEPTH} levels.")
        for entity in entities:
            source.progress.check_cancelled()
            self._entity_count += 1
            if max(self._entity_count, len(self._points)) > MAX_POINT_COUNT:
                raise source.make_error(f"The drawing exceeds the limit of {MAX_POINT_COUNT:,} points or entities.")
            if not isinstance(entity, ezdxf.entities.DXFGraphic) or entity.dxf.invisible:
                continue
            # Inside a block, an entity on layer 0 inherits the layer of the block reference.
            if entity.dxf.layer.lower() in hidden_layers and not (depth and entity.dxf.layer == "0"):
                continue
            if (parts := _expand_entity(entity)) is None:
                yield entity
            else:
                yield from self._iter_visible_entities(source, parts, hidden_layers, depth + 1)

    def _add_entity(self, entity: Any) -> None:
        match entity.dxftype():
            case "LINE":
                self._add_polyline([entity.dxf.start, entity.dxf.end])
            case "POINT":
                self._add_polyline([entity.dxf.location])
            case "TEXT" | "ATTRIB":
                self._add_text(entity.plain_text(), entity.ocs().to_wcs(entity.get_placement()[1]))
            case "MTEXT":
                self._add_text(entity.plain_text(), entity.dxf.insert)
            case "HATCH":
                for boundary in ezdxf_path.from_hatch(entity):
                    self._add_polyline(boundary.flattening(MAX_SAGITTA))
            case "ARC" | "CIRCLE" | "ELLIPSE" | "SPLINE":
                self._add_polyline(entity.flattening(MAX_SAGITTA))
            case "LWPOLYLINE" | "POLYLINE" | "SOLID" | "TRACE" | "3DFACE":
                self._add_polyline(ezdxf_path.make_path(entity).flattening(MAX_SAGITTA))

    def _add_polyline(self, vertices: Iterable[Any]) -> None:
        self._points += [
            *(complex(vertex.x, vertex.y) for vertex in islice(vertices, MAX_POINT_COUNT)),
            POLYLINE_SEPARATOR,
        ]

    def _add_text(self, text: str, position: Any) -> None:
        if text := " ".join(ezdxf.decode_dxf_unicode(text).split())[:MAX_TEXT_LENGTH]:
            self._texts.append(text)
            self._text_points.append(complex(position.x, position.y))


def _expand_entity(entity: Any) -> Iterable[Any] | None:
    """Return the parts of a block reference, an annotation, a mesh or a curved polyline, and otherwise None."""
    match entity.dxftype():
        case "INSERT" if entity.mcount > 1:
            return entity.multi_insert()
        case "INSERT":
            attributes = [attribute for attribute in entity.attribs if not attribute.is_invisible]
            return chain(attributes, entity.virtual_entities() if entity.block() is not None else ())
        case "POLYLINE" if entity.is_polygon_mesh or entity.is_poly_face_mesh:
            return entity.virtual_entities()
        case "LWPOLYLINE" | "POLYLINE" if entity.has_arc:  # a path would approximate the arcs by Bézier curves
            return entity.virtual_entities()
        case kind if kind in COMPOSITE_TYPES:
            return entity.virtual_entities()
    return None
