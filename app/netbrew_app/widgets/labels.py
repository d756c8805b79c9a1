"""Text that stays text: left alone, Qt takes a layer named "<b>" for markup."""

import html
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QPushButton, QVBoxLayout, QWidget


def plain_label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """`role` is "muted", "heading", "error", "warning" or "success"."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setText(text)
    label.setWordWrap(wrap)
    label.setProperty("role", role)
    return label


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def plain_tooltip(text: str) -> str:
    """For `setToolTip`: shown letter for letter, and wrapped if it is long."""
    wrapping = "pre-wrap" if any(len(line) > 70 for line in text.splitlines()) else "pre"
    return f'<p style="white-space:{wrapping}">{html.escape(text)}</p>' if text else ""


def plain_menu_text(text: str) -> str:
    """For menus, tabs and buttons, where an ampersand would mark a mnemonic."""
    return text.replace("&", "&&")


class ElidedLabel(QLabel):
    """One line that ends in an ellipsis where it would otherwise widen its panel."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, area.width()
        )
        with QPainter(self) as painter:
            painter.drawText(area, self.alignment(), shown)


class EmptyHint(QWidget):
    """What an empty panel shows: the next thing to do, and perhaps a button that does it."""

    def __init__(
        self, text: str, button: str = "", slot: Callable[[], object] | None = None
    ) -> None:
        super().__init__()
        self.label = plain_label(text, "muted", wrap=True)
        self.label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.button = QPushButton(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(24, 12, 24, 12)
        layout.setSpacing(12)
        layout.addStretch()
        layout.addWidget(self.label)
        layout.addWidget(self.button, alignment=Qt.AlignmentFlag.AlignHCenter)
        layout.addStretch()
        self.button.setVisible(bool(button))
        if slot is not None:
            self.button.clicked.connect(lambda: slot())

    def set_text(self, text: str) -> None:
        self.label.setText(text)
