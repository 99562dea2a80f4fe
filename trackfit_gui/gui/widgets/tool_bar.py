"""A toolbar that marks its checked button in the accent colour, and drops button texts that do not fit."""

from typing import override

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QAction, QPalette, QResizeEvent
from PySide6.QtWidgets import QToolBar, QToolButton

from trackfit_gui.gui.theme import blend_colours, get_colours

CHECKED_ACCENT_FRACTION = 0.55  # Fusion only darkens a checked button, which is invisible in a dark theme


class AdaptiveToolBar(QToolBar):
    def __init__(self, title: str) -> None:
        self._optional_text_buttons: list[QToolButton] = []
        super().__init__(title, movable=False, iconSize=QSize(20, 20))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)

    def add_button(self, action: QAction, *, has_text: bool, is_text_optional: bool) -> None:
        """Add a button for `action`. With `is_text_optional`, its text is hidden while the toolbar is too narrow."""
        self.addAction(action)
        action.setIconText(action.iconText().rstrip("…") if has_text else "")
        button = self.widgetForAction(action)
        assert isinstance(button, QToolButton)
        if not has_text:
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        elif is_text_optional:
            self._optional_text_buttons.append(button)
        action.toggled.connect(self._update_palettes)
        self._update_palettes()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        for style in (Qt.ToolButtonStyle.ToolButtonTextBesideIcon, Qt.ToolButtonStyle.ToolButtonIconOnly):
            for button in self._optional_text_buttons:
                button.setToolButtonStyle(style)
            if self.sizeHint().width() <= self.width():
                break
        super().resizeEvent(event)

    @override
    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._update_palettes()

    def _update_palettes(self) -> None:
        theme = get_colours()
        for button in self.findChildren(QToolButton):
            palette = QPalette()
            if button.defaultAction() and button.defaultAction().isChecked():
                palette.setColor(
                    QPalette.ColorRole.Button, blend_colours(theme.base, theme.accent, CHECKED_ACCENT_FRACTION)
                )
            button.setPalette(palette)
