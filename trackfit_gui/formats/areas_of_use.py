"""A containment test for the areas of use in the EPSG register, which is more precise than their bounding boxes.

The bounding box of Portugal contains Badajoz. The register also names the countries of each area, so those names are
compared with the country of the position.
"""

import json
import re
from functools import cache
from importlib.resources import files

lazy import shapely
lazy from shapely.geometry import shape

from trackfit_gui.geometry.ellipsoid import wrap_degrees


def contains_position(bounds: tuple[float, float, float, float], description: str, lat: float, lon: float) -> bool:
    """Return whether `lat`, `lon` on land is in `bounds` (west, south, east, north) and a country of `description`."""
    west, south, east, north = bounds
    width_deg = (east - west) % 360 or 360
    if not (south <= lat <= north and (lon - west) % 360 <= width_deg):
        return False
    if "offshore" in description and "onshore" not in description:
        return False
    area_countries, position_countries = set(_compile_name_pattern().findall(description)), _find_countries(lat, lon)
    return not (area_countries and position_countries) or bool(area_countries & position_countries)


@cache
def _load_countries() -> tuple[list[list[str]], list[shapely.Geometry]]:
    """Return the names and the outline of each territory. A dependent territory also has the name of its state."""
    features = json.loads((files("trackfit_resources") / "countries.geojson").read_bytes())["features"]
    return [feature["properties"]["names"] for feature in features], list(map(shape, features))


@cache
def _compile_name_pattern() -> re.Pattern[str]:
    names = sorted({name for names in _load_countries()[0] for name in names}, key=len, reverse=True)
    return re.compile(rf"(?<!New )(?<!Northern )(?<!Gulf of )\b(?:{'|'.join(map(re.escape, names))})\b")


def _find_countries(lat: float, lon: float) -> set[str]:
    names, outlines = _load_countries()
    return {
        name for index in shapely.contains_xy(outlines, wrap_degrees(lon), lat).nonzero()[0] for name in names[index]
    }
