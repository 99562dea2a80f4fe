"""The built-in layers of the map, and their styles."""

from enum import StrEnum
from typing import NamedTuple

from trackfit_gui.gui.theme import get_colours


class MapFeature(StrEnum):
    """A part of the map display that the user can hide. The value is its label."""

    NAMES = "Pin names"
    CHAINAGE = "Chainage"
    TANGENT_POINTS = "Tangent points"
    RADII = "Radii"
    VERTICES = "Vertices"
    EVIDENCE = "Evidence grades"
    LINE = "Line"
    BAND = "Error band (95%)"
    FIXES = "Fixes"
    UNUSED_FIXES = "Unused fixes"
    GRATICULE = "Graticule"
    BACKGROUND = "Background map"


class LayerStyle(NamedTuple):
    colour: str = ""  # "#rrggbb", or empty for the colour of the theme
    opacity: float = 1.0


# The fields of `ThemeColours` for the features that have one colour.
COLOUR_ROLES = {
    MapFeature.CHAINAGE: "foreground",
    MapFeature.TANGENT_POINTS: "element",
    MapFeature.RADII: "element",
    MapFeature.LINE: "foreground",
    MapFeature.BAND: "accent",
}
# These are faded, so that the line has the highest contrast.
DEFAULT_STYLES = dict.fromkeys(MapFeature, LayerStyle()) | {
    MapFeature.BAND: LayerStyle(opacity=0.22),
    MapFeature.UNUSED_FIXES: LayerStyle(opacity=0.45),
    MapFeature.BACKGROUND: LayerStyle(opacity=0.55),
}


def get_feature_colour(feature: MapFeature, style: LayerStyle) -> str:
    """Return the colour of `feature` in `style`, or "" if it does not have one colour."""
    return (style.colour or getattr(get_colours(), COLOUR_ROLES[feature])) if feature in COLOUR_ROLES else ""
