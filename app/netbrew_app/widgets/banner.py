"""A message that floats in a corner of the graph, and never takes the focus."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QPushButton, QWidget

from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import plain_label, plain_menu_text, plain_tooltip
from netbrew_app.widgets.theme import blend, theme

Offers = Mapping[str, Callable[[], object]]

SEVERITY_ICONS = {
    "error": "alert-circle",
    "warning": "alert",
    "note": "information",
    "success": "check-circle",
}
_LONGEST = 600
_NARROW, _WIDE = 256, 440  # the first leaves a plain net's column of nodes uncovered
_MARGIN = 10


@dataclass(frozen=True)
class _Notice:
    message: str = ""
    severity: str = "note"
    offers: Offers | None = None


class Banner(QFrame):
    """It shows the latest message. Offers that it had to put aside come back afterwards."""

    focus_released = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.buttons: dict[str, QPushButton] = {}
        self._notices: list[_Notice] = []
        self._host = parent
        self._icon = QLabel()
        self._label = plain_label(wrap=True)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.close_message)
        self._row = QHBoxLayout()
        self._row.addStretch()
        grid, top = QGridLayout(self), Qt.AlignmentFlag.AlignTop
        grid.setContentsMargins(10, 8, 8, 8)
        grid.setSpacing(7)
        grid.setColumnStretch(1, 1)
        grid.addWidget(self._icon, 0, 0, top)
        grid.addWidget(self._label, 0, 1)
        close = icon_button("close", "Dismiss", self.close_message)
        close.setFixedSize(20, 20)
        grid.addWidget(close, 0, 2, top)
        grid.addLayout(self._row, 1, 0, 1, 3)
        theme.changed.connect(self._restyle)
        self.float_over(parent)
        self.hide()

    @property
    def message(self) -> str:
        return self._notice.message

    @property
    def severity(self) -> str:
        return self._notice.severity

    def float_over(self, host: QWidget) -> None:
        self._host = host
        host.installEventFilter(self)

    def say(self, message: str, severity: str, offers: Offers, *, passing: bool) -> None:
        """A passing message goes away by itself, once there has been time to read it."""
        self._notices = [each for each in self._notices if each.offers and each.message != message]
        self._notices.append(_Notice(message, severity, offers))
        self._show_latest()
        if passing:
            self._timer.start(4000 + 50 * len(self._label.text()))

    def close_message(self) -> None:
        self.withdraw(self.message)

    def withdraw(self, message: str) -> None:
        """Takes a message back, whether it is showing or waiting."""
        was_showing = message == self.message
        self._notices = [each for each in self._notices if each.message != message]
        if was_showing:
            self._show_latest()

    def withdraw_complaint(self) -> None:
        """For when the user has acted, which may well have cured it."""
        if self.severity in ("error", "warning") and not self._notice.offers:
            self.close_message()

    def dismiss(self) -> None:
        """Takes back all messages."""
        self._notices = []
        self._show_latest()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move) and self._notices:
            self._place()
        return False

    @property
    def _notice(self) -> _Notice:
        return self._notices[-1] if self._notices else _Notice()

    def _show_latest(self) -> None:
        self._timer.stop()
        focus = self.window().focusWidget()
        if focus is not None and self.isAncestorOf(focus):
            self.focus_released.emit()  # or it would fall into whatever field comes next
        for button in self.buttons.values():
            self._row.removeWidget(button)
            button.hide()
            button.deleteLater()
        self.buttons = {}
        self.setVisible(bool(self._notices))
        if not self._notices:
            return
        message = self.message
        shown = "\n".join(message[:_LONGEST].splitlines()[:6])
        is_cut = shown != message.rstrip("\n")
        self._label.setText(f"{shown} …" if is_cut else shown)
        self._label.setToolTip(plain_tooltip(message[: 5 * _LONGEST]) if is_cut else "")
        for text, slot in (self._notice.offers or {}).items():
            button = self.buttons[text] = QPushButton(plain_menu_text(text))
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.clicked.connect(lambda _=False, slot=slot: self._accept(slot))
            self._row.addWidget(button)
            button.show()
        self._restyle()
        self._place()
        self.raise_()

    def _accept(self, slot: Callable[[], object]) -> None:
        self.close_message()
        slot()

    def _restyle(self) -> None:
        color, panel = theme.color(self.severity), theme.color("panel")
        icon = theme.icon(SEVERITY_ICONS[self.severity], self.severity)
        self._icon.setPixmap(icon.pixmap(18, 18))
        self.setStyleSheet(
            f"Banner {{ background: {blend(panel, color, 0.12).name()}; border-radius: 7px;"
            f" border: 1px solid {blend(panel, color, 0.55).name()}; }}"
        )

    def _place(self) -> None:
        parent, layout = self.parentWidget(), self.layout()
        assert parent is not None and layout is not None
        layout.invalidate()
        wanted = _WIDE if len(self._label.text()) > 240 else _NARROW
        width = min(max(wanted, layout.minimumSize().width()), parent.width() - 2 * _MARGIN)
        height = self.heightForWidth(width)
        corner = self._host.mapTo(parent, self._host.rect().bottomRight())
        corner -= QPoint(width + _MARGIN, height + _MARGIN)
        self.setGeometry(max(corner.x(), _MARGIN), max(corner.y(), _MARGIN), width, height)
