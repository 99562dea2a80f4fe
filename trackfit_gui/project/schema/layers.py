"""Stored records of reference layers."""

from typing import Self

from trackfit_gui.model.layers import LayerTexts, Raster
from trackfit_gui.project.array_storage import ArrayReference, ArrayResolver, ArrayWriter
from trackfit_gui.project.schema.cad import DesignAlignmentRecord
from trackfit_gui.project.schema.coordinate_system import CoordinateSystemRecord
from trackfit_gui.project.schema.record import Record
from trackfit_gui.project.state import Layer


class LayerTextsRecord(Record, frozen=True, kw_only=True):
    texts: tuple[str, ...]
    lat: ArrayReference
    lon: ArrayReference

    @classmethod
    def from_model(cls, texts: LayerTexts, arrays: ArrayWriter) -> Self:
        return cls(texts=texts.texts, lat=arrays.add_array(texts.lat), lon=arrays.add_array(texts.lon))

    def to_model(self, arrays: ArrayResolver) -> LayerTexts:
        lat, lon = arrays.get_floats(self.lat), arrays.get_floats(self.lon)
        if not len(self.texts) == len(lat) == len(lon):
            raise ValueError(f"a layer has {len(self.texts)} texts, {len(lat)} latitudes and {len(lon)} longitudes")
        return LayerTexts(texts=self.texts, lat=lat, lon=lon)


class RasterRecord(Record, frozen=True, kw_only=True):
    path: str
    value_range: tuple[float, float]


class LayerRecord(Record, frozen=True, kw_only=True):
    name: str
    lines: tuple[tuple[ArrayReference, ArrayReference], ...]
    visible: bool = True
    colour: str = ""
    opacity: float = 1.0
    design: tuple[DesignAlignmentRecord, ...] = ()
    texts: LayerTextsRecord | None = None
    raster: RasterRecord | None = None
    coordinate_system: CoordinateSystemRecord | None = None

    @classmethod
    def from_model(cls, layer: Layer, arrays: ArrayWriter) -> Self:
        raster = layer.raster
        return cls(
            name=layer.name,
            lines=tuple((arrays.add_array(lat), arrays.add_array(lon)) for lat, lon in layer.lines),
            visible=layer.visible,
            colour=layer.colour,
            opacity=layer.opacity,
            design=tuple(DesignAlignmentRecord.from_model(alignment, arrays) for alignment in layer.design),
            texts=LayerTextsRecord.from_model(layer.texts, arrays) if layer.texts else None,
            raster=RasterRecord(path=raster.path, value_range=raster.value_range) if raster else None,
            coordinate_system=CoordinateSystemRecord.from_model(layer.coordinate_system),
        )

    def to_model(self, arrays: ArrayResolver) -> Layer:
        return Layer(
            name=self.name,
            lines=tuple((arrays.get_floats(lat), arrays.get_floats(lon)) for lat, lon in self.lines),
            visible=self.visible,
            colour=self.colour,
            opacity=self.opacity,
            design=tuple(record.to_model(arrays) for record in self.design),
            texts=self.texts.to_model(arrays) if self.texts else None,
            raster=Raster(path=self.raster.path, value_range=self.raster.value_range) if self.raster else None,
            coordinate_system=self.coordinate_system.to_model() if self.coordinate_system else None,
        )
