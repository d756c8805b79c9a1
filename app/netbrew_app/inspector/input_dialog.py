"""Typing or pasting the values of a net's input."""

from __future__ import annotations

from collections.abc import Mapping

from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from netbrew.blob import format_shape
from netbrew.errors import NetbrewError
from netbrew.inspection.indices import Array
from netbrew.inspection.typed_values import format_values, parse_values
from netbrew_app.widgets.labels import plain_label, set_role
from netbrew_app.widgets.theme import theme

_MOST_WRITTEN_OUT = 4096


class InputDialog(QDialog):
    """`inputs` holds what was typed once the dialog is accepted."""

    def __init__(self, inputs: Mapping[str, Array], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Type Input Values")
        self.resize(520, 380)
        self.inputs = dict(inputs)
        self._name = ""
        self._written = ""
        self.chooser = QComboBox()
        self.chooser.setAccessibleName("Input blob")
        self.chooser.addItems([f"{k}  {format_shape(v.shape)}" for k, v in self.inputs.items()])
        self.text = QPlainTextEdit(tabChangesFocus=True)
        self.text.setFont(theme.monospace())
        self.text.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.message = plain_label(wrap=True)
        buttons = QDialogButtonBox()
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.push = buttons.addButton(
            "&Push Through the Net", QDialogButtonBox.ButtonRole.AcceptRole
        )
        self.push.setDefault(True)
        buttons.accepted.connect(self._finish)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        for widget in (self.chooser, self.text, self.message, buttons):
            layout.addWidget(widget)
        self.chooser.activated.connect(self._switch)
        self._open(next(iter(self.inputs)))

    def _open(self, name: str) -> None:
        self._name, values = name, self.inputs[name]
        self._written = format_values(values) if 0 < values.size <= _MOST_WRITTEN_OUT else ""
        self.text.setPlainText(self._written)
        self.text.setFocus()
        set_role(self.message, "muted")
        self.message.setText(f"{values.size:,} numbers, row by row, with spaces or commas between.")

    def _take(self) -> bool:
        if self.text.toPlainText() != self._written:
            try:
                shape = self.inputs[self._name].shape
                self.inputs[self._name] = parse_values(self.text.toPlainText(), shape)
            except NetbrewError as error:
                set_role(self.message, "error")
                self.message.setText(str(error))
                return False
        return True

    def _switch(self, row: int) -> None:
        if self._take():
            self._open(list(self.inputs)[row])
        else:
            self.chooser.setCurrentIndex(list(self.inputs).index(self._name))

    def _finish(self) -> None:
        if self._take():
            self.accept()
