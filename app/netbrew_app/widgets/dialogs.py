"""Questions for the user, in plain text."""

from collections.abc import Mapping
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

T = TypeVar("T")


def confirm(parent: QWidget, title: str, text: str, button: str) -> bool:
    """Whether the user pressed `button` rather than Cancel."""
    return bool(ask(parent, title, text, {button: True}))


def ask(parent: QWidget, title: str, text: str, choices: Mapping[str, T]) -> T | None:
    """The value of the label that was pressed, or None for Cancel. The first is the default."""
    box = QMessageBox(parent)
    box.setWindowTitle(title)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    buttons = [box.addButton(choice, QMessageBox.ButtonRole.AcceptRole) for choice in choices]
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.setDefaultButton(buttons[0])
    box.exec()
    pressed = box.clickedButton()
    box.deleteLater()
    answers = zip(choices.values(), buttons, strict=True)
    return next((value for value, button in answers if button is pressed), None)
