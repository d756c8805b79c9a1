"""A field that opens over a node or wire to rename it."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget


class NameField(QLineEdit):
    """Enter or a click elsewhere accepts, and Escape cancels."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._accept: Callable[[str], object] | None = None
        self.setAccessibleName("New name")
        self.hide()

    def open(self, name: str, middle: QPointF, accept: Callable[[str], object]) -> None:
        self._accept = accept
        self.setText(name)
        self.selectAll()
        self.resize(max(190, self.fontMetrics().horizontalAdvance(name[:60]) + 40), 28)
        self.move(middle.toPoint() - self.rect().center())
        self.show()
        self.setFocus()

    def dismiss(self) -> None:
        self._accept = None
        if self.hasFocus():
            self._canvas.setFocus()
        self.hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.dismiss()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish()
        else:
            super().keyPressEvent(event)
        event.accept()  # or the canvas would take the arrows

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self._finish()

    def _finish(self) -> None:
        accept = self._accept
        self.dismiss()
        if accept is not None and self.isModified():
            accept(self.text().strip())
