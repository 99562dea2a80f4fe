"""A non-modal message banner that stays visible until it is dismissed."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

from trackfit_gui.gui.drawing.polylines import create_pen
from trackfit_gui.gui.icons import get_icon
from trackfit_gui.gui.text import create_label, format_tooltip
from trackfit_gui.gui.theme import apply_opacity, get_colours
from trackfit_gui.gui.widgets.fields import configure_widget, create_button, create_hbox

ICONS_BY_COLOUR_ROLE = {"danger": "error", "warning": "warning", "accent": "note", "success": "done"}
# A longer message is truncated, with more text in the tooltip, so that the banner does not cover the map.
MAX_LINE_COUNT, MAX_CHARACTER_COUNT = 4, 700


class Banner(QWidget):
    def __init__(self, object_name: str, *, wrap: bool = True) -> None:
        super().__init__(visible=False)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setObjectName(object_name)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.message, self.colour_role = "", "accent"
        self._icon_label, self._message_label, self._button_layout = (
            create_label(),
            create_label(wrap=wrap),
            create_hbox(),
        )
        self._message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close_button = configure_widget(QToolButton(autoRaise=True), "close", "Close this message")
        close_button.setIcon(get_icon("close"))
        close_button.clicked.connect(self.hide)
        layout = create_hbox(self._icon_label, self._message_label, self._button_layout, close_button)
        layout.setContentsMargins(12, 6, 6, 6)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_message(self, message: str, colour_role: str, buttons: Sequence[tuple[str, QAction]] = ()) -> None:
        """Show `message` with (text, action) `buttons`. `colour_role` is a key of `ICONS_BY_COLOUR_ROLE`."""
        self.message, self.colour_role = message, colour_role
        truncated = "\n".join(message.splitlines()[:MAX_LINE_COUNT])[:MAX_CHARACTER_COUNT]
        self._message_label.setText(message if truncated == message else f"{truncated} …")
        self._message_label.setToolTip(
            "" if truncated == message else format_tooltip(message[: 10 * MAX_CHARACTER_COUNT])
        )
        self._icon_label.setPixmap(get_icon(ICONS_BY_COLOUR_ROLE[colour_role], colour_role).pixmap(20, 20))
        for previous_button in self.findChildren(QPushButton):
            previous_button.hide()
            previous_button.deleteLater()
        for text, action in buttons:
            self._button_layout.addWidget(create_button(text, action.trigger))
        self.show()
        self.raise_()
        self.update()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        colour = getattr(get_colours(), self.colour_role)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(create_pen(apply_opacity(colour, 0.4)))
            for fill_colour in (QColor(get_colours().base), apply_opacity(colour, 0.1)):
                painter.setBrush(fill_colour)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5), 5, 5)
