"""The line in which a field is typed."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QToolBar, QToolButton


class FieldLine(QLineEdit):
    """Shortcuts, the toolbar and closing leave the focus here, so each ends the editing first.

    Otherwise Save or Train would miss a name that was typed and not yet entered.
    """

    def __init__(self, on_key: Callable[[int], bool], is_pending: Callable[[], bool]) -> None:
        super().__init__()
        self._on_key, self._is_pending = on_key, is_pending
        self._watched: list[QObject] = []

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            keys = QKeySequence.StandardKey
            if (event.matches(keys.Undo) or event.matches(keys.Redo)) and not self._is_pending():
                event.ignore()  # what was typed is in the document, so its history applies
                return True
            super().event(event)
            if _is_command(event) and not event.isAccepted():
                self._enter()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._on_key(event.key()):
            super().keyPressEvent(event)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        window = self.window()
        bars = window.findChildren(QToolBar, options=Qt.FindChildOption.FindDirectChildrenOnly)
        self._watched = [window, *(each for bar in bars for each in bar.findChildren(QToolButton))]
        for watched in self._watched:
            watched.installEventFilter(self)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        while self._watched:
            self._watched.pop().removeEventFilter(self)
        super().focusOutEvent(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_press = event.type() == QEvent.Type.MouseButtonPress and watched is not self.window()
        if is_press or event.type() == QEvent.Type.Close:
            self._enter()
        return False

    def _enter(self) -> None:
        if self._is_pending():
            self.editingFinished.emit()


def _is_command(event: QKeyEvent) -> bool:
    """AltGr, which types letters, arrives on Windows as Ctrl with Alt."""
    key, held = event.key(), event.modifiers()
    has_control = Qt.KeyboardModifier.ControlModifier in held
    is_chord = has_control and Qt.KeyboardModifier.AltModifier not in held
    return Qt.Key.Key_F1 <= key <= Qt.Key.Key_F35 or (is_chord and key < Qt.Key.Key_Escape)
