"""Asks for a run's name and note."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QPlainTextEdit

from netbrew.errors import NetbrewError
from netbrew.training.folder import RunFolder
from netbrew_app.shell.window import MainWindow


class RunNoteDialog(QDialog):
    def __init__(self, window: MainWindow, run: RunFolder) -> None:
        super().__init__(window)
        self.setWindowTitle("Name and Note")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._window, self._run = window, run
        self.name = QLineEdit(run.title, placeholderText=run.name)
        self.note = QPlainTextEdit(run.record.note, tabChangesFocus=True)
        self.note.setPlaceholderText("What you tried, and what you saw. The report shows it.")
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Save | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("&Name", self.name)
        form.addRow("N&ote", self.note)
        form.addRow(buttons)
        self.name.selectAll()
        self.resize(460, 240)

    def accept(self) -> None:
        try:
            self._run.describe(self.name.text(), self.note.toPlainText())
        except NetbrewError as error:
            self._window.notify(error)
        else:
            super().accept()
