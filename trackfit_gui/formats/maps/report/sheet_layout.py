"""The division of a map into plan sheets, and the transformation of each sheet from grid metres to paper."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from trackfit_gui.formats.maps.report.charts import round_up_step
from trackfit_gui.formats.maps.report.plan_drawing import PlanFeatures
from trackfit_gui.geometry.arrays import FloatArray
from trackfit_gui.model import TrackFitError

UNITS_PER_MM = 4  # SVG user units; the font sizes of the stylesheet are then about 3 mm
# The drawing on an A3 sheet, the frame of the map inside it, and the strip along the frame that repeats a neighbour.
DRAWING_SIZE = np.array([400, 248]) * UNITS_PER_MM
FRAME_ORIGIN, FRAME_SIZE = np.array([5, 5]) * UNITS_PER_MM, np.array([390, 230]) * UNITS_PER_MM
OVERLAP = 10 * UNITS_PER_MM
TILE_SIZE = FRAME_SIZE - 2 * OVERLAP
# The default is the largest scale of the 1-2-5 series, from this one down, that needs at most this many sheets or,
# on a large network, one sheet for this many sections, whose names then remain legible.
MIN_DEFAULT_SCALE, MAX_DEFAULT_SHEET_COUNT, SECTIONS_PER_SHEET = 1000, 12, 10
MAX_SHEET_COUNT = 1000  # more is a mistyped scale, and its index would be illegible

type Tile = tuple[int, int]  # the column from the west, and the row from the south


@dataclass(frozen=True, eq=False)
class SheetView:
    """The frame of one sheet, centred on `centre_xy`, at a scale of 1:`scale`."""

    centre_xy: FloatArray
    scale: int

    @property
    def units_per_m(self) -> float:
        return 1000 * UNITS_PER_MM / self.scale

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """The west, south, east and north edges of the frame, in metres."""
        half_size_m = FRAME_SIZE / self.units_per_m / 2
        (west, south), (east, north) = self.centre_xy - half_size_m, self.centre_xy + half_size_m
        return west, south, east, north

    def to_svg_xy(self, xy: FloatArray) -> FloatArray:
        return (xy - self.centre_xy) * [self.units_per_m, -self.units_per_m] + FRAME_ORIGIN + FRAME_SIZE / 2

    def contains_points(self, xy: FloatArray) -> np.ndarray:
        return (np.abs(xy - self.centre_xy) * self.units_per_m <= FRAME_SIZE / 2).all(axis=1)


@dataclass(frozen=True, eq=False)
class SheetLayout:
    """The tiles of a north-up grid that contain track or a pin, numbered from 1 in the order of the sections."""

    scale: int
    origin_xy: FloatArray
    tile_size_m: FloatArray
    numbers: dict[Tile, int]

    @classmethod
    def from_features(cls, features: PlanFeatures, scale: int | None) -> Self:
        """Return the layout at 1:`scale`, or at the default scale. Raise `TrackFitError` if it has too many sheets."""
        layout = cls._tile_features(features, scale or MIN_DEFAULT_SCALE)
        max_count = np.clip(len(features.section_xy) // SECTIONS_PER_SHEET, MAX_DEFAULT_SHEET_COUNT, MAX_SHEET_COUNT)
        while not scale and len(layout.numbers) > max_count:
            layout = cls._tile_features(features, round(round_up_step(layout.scale + 1)))
        if len(layout.numbers) > MAX_SHEET_COUNT:
            raise TrackFitError(
                f"A plan scale of 1:{scale:,} requires {len(layout.numbers):,} sheets, and the limit is "
                f"{MAX_SHEET_COUNT:,}. Choose a smaller scale, or report one route at a time."
            )
        return layout

    @classmethod
    def _tile_features(cls, features: PlanFeatures, scale: int) -> Self:
        (min_xy, max_xy), m_per_unit = features.compute_bounds(), scale / 1000 / UNITS_PER_MM
        tile_size_m = TILE_SIZE * m_per_unit
        origin_xy = (min_xy + max_xy - ((max_xy - min_xy) // tile_size_m + 1) * tile_size_m) / 2
        # Each point of the track is within the overlap of a sample, so it is inside the frame of that sample's sheet.
        lines = shapely.segmentize([shapely.LineString(xy) for xy in features.section_xy], OVERLAP * m_per_unit)
        tiles = ((np.vstack([shapely.get_coordinates(lines), features.pin_xy]) - origin_xy) // tile_size_m).astype(int)
        tiles = tiles[np.diff(tiles, axis=0, prepend=-1).any(axis=1)]
        numbers = {tile: number for number, tile in enumerate(dict.fromkeys(map(tuple, tiles.tolist())), 1)}
        return cls(scale, origin_xy, tile_size_m, numbers)

    def create_view(self, tile: Tile) -> SheetView:
        return SheetView(self.origin_xy + np.add(tile, 0.5) * self.tile_size_m, self.scale)

    def create_index_view(self) -> SheetView:
        """Return the view of all sheets, at the largest scale with two significant digits that fits the frame."""
        tiles = np.array(list(self.numbers))
        first_tile, stop_tile = tiles.min(axis=0), tiles.max(axis=0) + 1
        min_scale = self.scale * int((stop_tile - first_tile).max())
        step = 10 ** (len(str(min_scale)) - 2)
        centre_xy = self.origin_xy + (first_tile + stop_tile) / 2 * self.tile_size_m
        return SheetView(centre_xy, math.ceil(min_scale / step) * step)
