"""The content of a reference layer other than its lines."""

from dataclasses import dataclass

from trackfit_gui.geometry.arrays import FloatArray


@dataclass(frozen=True, kw_only=True, eq=False)
class LayerTexts:
    """The texts of a drawing, with their positions in degrees."""

    texts: tuple[str, ...]
    lat: FloatArray
    lon: FloatArray


@dataclass(frozen=True, kw_only=True)
class Raster:
    """A reference to a GeoTIFF file, whose pixels are read on demand."""

    path: str
    value_range: tuple[float, float]  # the values that are displayed as black and as white
