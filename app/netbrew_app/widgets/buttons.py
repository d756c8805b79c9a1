"""Flat buttons, and a row of them for choosing one of a few things."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QHBoxLayout, QSizePolicy, QToolButton

from netbrew_app.widgets.labels import plain_menu_text, plain_tooltip
from netbrew_app.widgets.theme import theme


def icon_button(
    icon: str, tip: str, slot: Callable[[], object] | None = None, *, checkable: bool = False
) -> QToolButton:
    button = QToolButton()
    button.setIcon(theme.icon(icon))
    button.setIconSize(QSize(18, 18))
    button.setToolTip(plain_tooltip(tip))
    button.setAccessibleName(tip)
    button.setCheckable(checkable)
    button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if slot is not None:
        button.clicked.connect(lambda: slot())
    return button


class Segmented(QFrame):
    """Each label stands for a value: its own in a mapping, or else its position.

    `chosen` gives the value that the user picked; `set_value` is silent.
    """

    chosen = Signal(object)

    def __init__(self, labels: Mapping[str, Any] | Iterable[str]) -> None:
        super().__init__()
        if not isinstance(labels, Mapping):
            labels = {label: position for position, label in enumerate(labels)}
        self._values = list(labels.values())
        self.buttons: dict[str, QToolButton] = {}
        self._group = QButtonGroup(self)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(0)
        for number, label in enumerate(labels):
            button = self.buttons[label] = QToolButton()
            button.setText(plain_menu_text(label))
            button.setCheckable(True)
            button.setChecked(number == 0)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._group.addButton(button, number)
            layout.addWidget(button)
        self._group.idClicked.connect(self._announce)

    @property
    def value(self) -> Any:
        return self._values[self._group.checkedId()]

    def set_value(self, value: object) -> None:
        self.button_for(value).setChecked(True)

    def button_for(self, value: object) -> QToolButton:
        return list(self.buttons.values())[self._values.index(value)]

    def _announce(self) -> None:
        self.chosen.emit(self.value)
