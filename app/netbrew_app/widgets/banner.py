"""A message that floats over the window and never takes the focus."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QWidget

from netbrew_app.theme import blend, theme
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import plain_label, plain_tooltip

Offers = Mapping[str, Callable[[], object]]

SEVERITY_ICONS = {
    "error": "alert-circle",
    "warning": "alert",
    "note": "information",
    "success": "check-circle",
}
_LONGEST = 600


class Banner(QFrame):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.message = ""
        self.severity = "note"
        self.buttons: dict[str, QPushButton] = {}
        self._icon = QLabel()
        self._label = plain_label(wrap=True)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.dismiss)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(12, 7, 7, 7)
        self._row.setSpacing(9)
        self._row.addWidget(self._icon)
        self._row.addWidget(self._label, 1)
        self._row.addWidget(icon_button("close", "Dismiss", self.dismiss))
        parent.installEventFilter(self)
        theme.changed.connect(self._restyle)
        self.hide()

    def say(self, message: str, severity: str, offers: Offers, *, passing: bool) -> None:
        """A passing message goes away by itself, once there has been time to read it."""
        self.dismiss()
        self.message, self.severity = message, severity
        shown = "\n".join(message[:_LONGEST].splitlines()[:6])
        is_cut = shown != message.rstrip("\n")
        self._label.setText(shown + " …" * is_cut)
        self._label.setToolTip(plain_tooltip(message[: 5 * _LONGEST]) if is_cut else "")
        for text, slot in offers.items():
            button = self.buttons[text] = QPushButton(text)
            button.clicked.connect(lambda _=False, slot=slot: self._accept(slot))
            self._row.insertWidget(self._row.count() - 1, button)
            button.show()
        self._restyle()
        self._place()
        self.show()
        self.raise_()
        if passing:
            self._timer.start(4000 + 50 * len(shown))

    def dismiss(self) -> None:
        self.message = ""
        self._timer.stop()
        self.hide()
        for button in self.buttons.values():
            self._row.removeWidget(button)
            button.hide()
            button.deleteLater()
        self.buttons = {}

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and self.message:
            self._place()
        return False

    def _accept(self, slot: Callable[[], object]) -> None:
        self.dismiss()
        slot()

    def _restyle(self) -> None:
        color, panel = theme.color(self.severity), theme.color("panel")
        self._icon.setPixmap(
            theme.icon(SEVERITY_ICONS[self.severity], self.severity).pixmap(18, 18)
        )
        self.setStyleSheet(
            f"Banner {{ background: {blend(panel, color, 0.12).name()}; border-radius: 7px;"
            f" border: 1px solid {blend(panel, color, 0.55).name()}; }}"
        )

    def _place(self) -> None:
        parent = self.parentWidget()
        assert parent is not None
        wanted = self.fontMetrics().size(0, self._label.text()).width() + 100
        wanted += sum(button.sizeHint().width() + 9 for button in self.buttons.values())
        width = min(wanted, 720, parent.width() - 24)
        self.setGeometry((parent.width() - width) // 2, 10, width, self.heightForWidth(width))
