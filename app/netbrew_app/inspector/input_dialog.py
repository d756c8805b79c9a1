"""Typing or pasting a net's inputs, a layer's weights, or the diff of its output."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from netbrew.blob import format_shape
from netbrew.errors import NetbrewError
from netbrew.inspection.indices import Array
from netbrew.inspection.overrides import Typeable
from netbrew.inspection.typed_values import (
    FILTERS,
    centred,
    format_values,
    parse_filter,
    parse_values,
)
from netbrew.util.wording import plural
from netbrew_app.inspector.sample_header import index_box
from netbrew_app.widgets.labels import plain_label, set_role
from netbrew_app.widgets.theme import theme

_MOST_WRITTEN_OUT = 4096


class InputDialog(QDialog):
    """Writes what is typed into the `arrays`, and marks those as edited."""

    def __init__(self, arrays: Sequence[Typeable], first: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Type Values")
        self.resize(600, 400)
        self.arrays = arrays
        self._row, self._part = first, 0
        self._written = ""
        self.chooser = QComboBox()
        self.chooser.setAccessibleName("What to type")
        self.chooser.addItems([f"{a.title}  {format_shape(a.values.shape)}" for a in arrays])
        self.part = index_box("", "Which part to type")
        self.presets = QComboBox()
        self.presets.setAccessibleName("Well-known filters")
        self.presets.setPlaceholderText("Fill in a filter")
        self.presets.addItems(list(FILTERS))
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
        choices = QHBoxLayout()
        choices.addWidget(self.chooser, 1)
        choices.addWidget(self.part)
        choices.addWidget(self.presets)
        layout = QVBoxLayout(self)
        layout.addLayout(choices)
        for widget in (self.text, self.message, buttons):
            layout.addWidget(widget)
        self.chooser.activated.connect(lambda row: self._switch(row, 0))
        self.part.valueChanged.connect(lambda part: self._switch(self._row, part))
        self.presets.activated.connect(self._fill_in)
        self._open()
        self.text.setFocus()

    @property
    def _values(self) -> Array:
        return self.arrays[self._row].part(self._part)

    def _show_place(self) -> None:
        array = self.arrays[self._row]
        self.chooser.setCurrentIndex(self._row)
        self.part.setVisible(array.parts > 1)
        with QSignalBlocker(self.part):
            self.part.setPrefix(f"{array.part_name} ")
            self.part.setMaximum(array.parts - 1)
            self.part.setValue(self._part)

    def _open(self) -> None:
        array, values = self.arrays[self._row], self._values
        self._show_place()
        self.presets.setVisible(array.has_filters and min(values.shape[1:]) >= 3)
        self.presets.setCurrentIndex(-1)
        self._written = format_values(values) if 0 < values.size <= _MOST_WRITTEN_OUT else ""
        self.text.setPlainText(self._written)
        set_role(self.message, "muted")
        count = plural(values.size, "number")
        self.message.setText(f"{count}, row by row, with spaces or commas between. {array.hint}")

    def _fill_in(self, row: int) -> None:
        kernel = list(FILTERS.values())[row]
        self.text.setPlainText(format_values(centred(kernel, self._values.shape[1:])))

    def _take(self) -> bool:
        array, text = self.arrays[self._row], self.text.toPlainText()
        if text != self._written:
            parse = parse_filter if array.has_filters else parse_values
            try:
                np.copyto(self._values, parse(text, self._values.shape))
            except NetbrewError as error:
                set_role(self.message, "error")
                self.message.setText(str(error))
                return False
            array.edited = True
        return True

    def _switch(self, row: int, part: int) -> None:
        if self._take():
            self._row, self._part = row, part
            self._open()
        else:
            self._show_place()

    def _finish(self) -> None:
        if self._take():
            self.accept()
