"""A form for one row of a table, in the table's own units and categories."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QWidget

from netbrew.data.table_inputs import Field
from netbrew_app.widgets.labels import ElidedLabel, plain_tooltip

MOST_FIELDS = 64  # beyond which rows come from a file only


class RowForm(QWidget):
    """Two fields to a line."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.fields: list[Field] = []
        self.editors: list[QLineEdit | QComboBox] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(8)
        for column in (1, 3):
            self._grid.setColumnStretch(column, 1)

    def set_fields(self, fields: list[Field]) -> None:
        while (item := self._grid.takeAt(0)) is not None:
            if (widget := item.widget()) is not None:
                widget.hide()
                widget.deleteLater()
        self.fields, self.editors = fields, list(map(self._editor, fields))
        for place, (field, editor) in enumerate(zip(fields, self.editors, strict=True)):
            label = ElidedLabel(field.name)
            label.setMaximumWidth(100)
            label.setToolTip(plain_tooltip(field.name))
            editor.setAccessibleName(field.name)
            editor.setMinimumWidth(60)
            self._grid.addWidget(label, place // 2, place % 2 * 2)
            self._grid.addWidget(editor, place // 2, place % 2 * 2 + 1)

    def values(self) -> list[str]:
        return [e.text() if isinstance(e, QLineEdit) else e.currentText() for e in self.editors]

    def set_values(self, values: Sequence[object]) -> None:
        for editor, value in zip(self.editors, values, strict=False):
            if isinstance(editor, QLineEdit):
                editor.setText(f"{value:.6g}" if isinstance(value, float) else str(value))
            else:
                editor.setCurrentText(str(value))

    def _editor(self, field: Field) -> QLineEdit | QComboBox:
        if not field.categories:
            line = QLineEdit()
            line.textEdited.connect(self.changed)
            return line
        box = QComboBox()
        box.addItems(field.categories)
        box.activated.connect(self.changed)
        return box
