"""A line for a path, with buttons that choose a file or a folder."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QPushButton, QWidget


def path_in(field: QLineEdit) -> Path:
    path = Path(field.text().strip().strip('"'))
    with suppress(RuntimeError):  # no such user
        path = path.expanduser()
    return path.absolute()


class PathField(QWidget):
    def __init__(self, hint: str, *, files: bool = True, folders: bool = False) -> None:
        super().__init__()
        self.line = QLineEdit(placeholderText=hint)
        self.line.setAccessibleName(hint)
        self.setFocusProxy(self.line)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.line, 1)
        for text, is_wanted in (("Folder…", folders), ("File…", files)):
            if is_wanted:
                row.addWidget(button := QPushButton(text, autoDefault=False))
                button.clicked.connect(lambda _=False, text=text: self._choose(text == "File…"))

    @property
    def path(self) -> Path | None:
        return path_in(self.line) if self.line.text().strip() else None

    def _choose(self, is_file: bool) -> None:
        asked = self, self.line.placeholderText(), self.line.text()
        if is_file:
            chosen = QFileDialog.getOpenFileName(*asked)[0]
        else:
            chosen = QFileDialog.getExistingDirectory(*asked)
        if chosen:
            self.line.setText(chosen)
