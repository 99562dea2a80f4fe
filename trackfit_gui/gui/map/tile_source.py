"""The URLs of the tiles of a background map, in the standard Web Mercator pyramid."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from trackfit_gui.gui.map.mercator import WORLD_WIDTH
from trackfit_gui.model import TrackFitError

TILE_SIZE_PX = 256
MAX_ZOOM = 24  # 9 mm per pixel at the equator

type TileKey = tuple[int, int, int]  # zoom level, column and row


def list_zoom_levels(max_zoom: int) -> dict[int, str]:
    """Return `TileSource.levels` for a server that has every zoom level up to `max_zoom`, and names it by number."""
    return {zoom: str(zoom) for zoom in range(max_zoom + 1)}


def check_http_url(url: str) -> None:
    """Raise `TrackFitError` unless `url` has the scheme HTTP or HTTPS."""
    if not url.lower().startswith(("http://", "https://")):
        raise TrackFitError(f"The URL “{url}” must start with https:// or http://.")


@dataclass(frozen=True, kw_only=True)
class TileSource:
    """A layer of a tile server. Raises `TrackFitError` if `url` is not an HTTP(S) template."""

    url: str  # with the placeholders {z}, {x} and {y}, or {bbox}
    attribution: str
    levels: Mapping[int, str] = field(default_factory=lambda: list_zoom_levels(MAX_ZOOM))  # the value of {z}, by zoom

    def __post_init__(self) -> None:
        check_http_url(self.url)
        if "{bbox}" not in self.url and any(f"{{{name}}}" not in self.url for name in "zxy"):
            raise TrackFitError(f"The tile URL “{self.url}” must contain {{z}}, {{x}} and {{y}}.")

    def select_zoom(self, ideal_zoom: int) -> int | None:
        """Return the finest level up to `ideal_zoom`, else the next finer one, else None: more tiles are too many."""
        fallback = ideal_zoom + 1 if ideal_zoom + 1 in self.levels else None
        return max((zoom for zoom in self.levels if zoom <= ideal_zoom), default=fallback)

    def format_url(self, key: TileKey) -> str:
        """Return the URL of the tile `key`."""
        zoom, column, row = key
        size = WORLD_WIDTH / 2**zoom
        west, north = column * size - WORLD_WIDTH / 2, WORLD_WIDTH / 2 - row * size
        bbox = ",".join(f"{value:.4f}" for value in (west, north - size, west + size, north))
        url = self.url
        for name, value in (("z", self.levels[zoom]), ("x", column), ("y", row), ("bbox", bbox)):
            url = url.replace(f"{{{name}}}", str(value))
        return url
