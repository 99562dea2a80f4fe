"""Persistence of the styles of the map's built-in layers, which apply to every project."""

import re

from trackfit_gui.gui.map_features import DEFAULT_STYLES, LayerStyle, MapFeature
from trackfit_gui.gui.preferences import Preferences
from trackfit_gui.gui.session import Session

# A window opens with all data visible, so only these stay hidden.
ANNOTATIONS = frozenset(
    {MapFeature.NAMES, MapFeature.CHAINAGE, MapFeature.TANGENT_POINTS, MapFeature.RADII, MapFeature.GRATICULE}
)
_HIDDEN_KEY = "layers/hidden"
_STYLE_PATTERN = re.compile(r"(\d\d?|100)%(#[0-9a-f]{6})?")  # opacity and colour


def persist_feature_styles(session: Session, preferences: Preferences) -> None:
    """Restore the styles and hidden annotations of `session` from `preferences`, and store every later change."""
    hidden_names = preferences.get_text(_HIDDEN_KEY).split()
    for feature in MapFeature:
        session.set_feature_visible(feature, feature not in ANNOTATIONS or feature.name not in hidden_names)
        if match := _STYLE_PATTERN.fullmatch(preferences.get_text(_get_style_key(feature))):
            session.set_feature_style(feature, LayerStyle(match[2] or "", int(match[1]) / 100))

    def store_hidden_features() -> None:
        preferences.set_value(_HIDDEN_KEY, " ".join(sorted(feature.name for feature in session.hidden_features)))

    def store_styles() -> None:
        for feature, style in session.feature_styles.items():
            text = "" if style == DEFAULT_STYLES[feature] else f"{style.opacity:.0%}{style.colour}"
            preferences.set_value(_get_style_key(feature), text)

    session.hidden_features_changed.connect(store_hidden_features)
    session.feature_styles_changed.connect(store_styles)


def _get_style_key(feature: MapFeature) -> str:
    return f"layers/{feature.name.lower()}"
