"""The light and dark themes. On a `PaletteChange` event, widgets call `get_colours` again and repaint."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

THEME_NAMES = ("System", "Light", "Dark")
DEFAULT_THEME = "System"
# (blend colour, blend fraction) for each cycle through the pass hues: unchanged, darker, lighter.
PASS_SHADES = (("black", 0.0), ("black", 0.42), ("white", 0.45))


@dataclass(frozen=True, kw_only=True)
class ThemeColours:
    """The colour of each role in a theme, as "#rrggbb"."""

    window: str
    base: str  # background of tables and plots
    canvas: str  # background of the map
    foreground: str  # text and the fitted line
    muted: str  # hints, axes and unused fixes
    grid: str
    accent: str  # the selection and the error band
    halo: str  # outline of the selected line
    warning: str
    danger: str
    success: str
    layer: str  # reference layers; distinct from every evidence grade, and visible on imagery
    element: str  # tangent points and radii
    passes: tuple[str, ...]  # from the colour-blind-safe palettes of Okabe and Ito and of Paul Tol

    def get_pass_colour(self, pass_index: int) -> str:
        """Return the colour for `pass_index`. The hues repeat once for each entry of `PASS_SHADES`."""
        cycle_index, hue_index = divmod(pass_index, len(self.passes))
        blend_colour, blend_fraction = PASS_SHADES[cycle_index % len(PASS_SHADES)]
        return blend_colours(self.passes[hue_index], blend_colour, blend_fraction).name()


LIGHT = ThemeColours(
    window="#f0f1f3",
    base="#ffffff",
    canvas="#fbfbf9",
    foreground="#1b1f24",
    muted="#6e7781",
    grid="#dfe2e6",
    accent="#1f66d0",
    halo="#ffe680",
    warning="#9a6000",
    danger="#c2301c",
    success="#0b7a55",
    layer="#17a2b8",
    element="#7a3db8",
    passes=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933", "#882255"),
)
DARK = ThemeColours(
    window="#26292e",
    base="#1b1d21",
    canvas="#16181b",
    foreground="#e8eaed",
    muted="#949ca6",
    grid="#383c43",
    accent="#5c9dff",
    halo="#5f5216",
    warning="#f0b84a",
    danger="#ff8570",
    success="#4cc9a0",
    layer="#4fc3d4",
    element="#c9a6ff",
    passes=("#3d9be0", "#e69f00", "#1fb98c", "#cc79a7", "#a5dcf5", "#ee7733", "#f0e442", "#b56ee0"),
)


def get_colours() -> ThemeColours:
    """Return the colours of the active theme."""
    return DARK if QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 128 else LIGHT


def apply_opacity(colour: str, opacity: float) -> QColor:
    """Return `colour` with its alpha set to `opacity`, from 0 to 1."""
    result = QColor(colour)
    result.setAlphaF(opacity)
    return result


def blend_colours(start_colour: str, end_colour: str, fraction: float) -> QColor:
    """Interpolate linearly in RGBA from `start_colour` at `fraction` 0 to `end_colour` at 1."""
    start_rgba, end_rgba = np.array(QColor(start_colour).getRgbF()), np.array(QColor(end_colour).getRgbF())
    return QColor.fromRgbF(*(start_rgba + fraction * (end_rgba - start_rgba)))


def apply_theme(theme_name: str) -> None:
    """Set the application palette for `theme_name`, which is one of `THEME_NAMES`."""
    is_system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if theme_name == "Dark" or (theme_name == "System" and is_system_dark) else LIGHT
    palette, role = QPalette(QColor(theme.window), QColor(theme.window)), QPalette.ColorRole
    text_roles = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for colour, palette_roles in (
        (theme.foreground, text_roles),
        (theme.base, (role.Base, role.ToolTipBase, role.HighlightedText)),
        (theme.window, (role.AlternateBase,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.grid, (role.Mid,)),
    ):
        for palette_role in palette_roles:
            palette.setColor(palette_role, QColor(colour))
    for palette_role in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, palette_role, apply_opacity(theme.muted, 0.7))
    QApplication.setPalette(palette)
    # Fusion derives a checkbox outline from the window colour, which makes it invisible in the dark theme.
    checkbox_palette = QPalette(palette)
    checkbox_palette.setColor(role.Window, QColor(theme.muted if theme is DARK else theme.window))
    class_palettes = {"QCheckBox": checkbox_palette, "QTableView": checkbox_palette, "QHeaderView": palette}
    for class_name, class_palette in class_palettes.items():
        QApplication.setPalette(class_palette, class_name)  # type: ignore[arg-type]
