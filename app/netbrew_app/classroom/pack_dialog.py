"""Asks which runs and instructions go into a .netbrew file."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QVBoxLayout,
)

from netbrew.errors import NetbrewError
from netbrew.export.naming import file_stem
from netbrew.project.archive import SUFFIX, is_archive
from netbrew.project.instructions import page_of, with_hints
from netbrew.project.packing import pack
from netbrew.sweep.summary import Group
from netbrew.training.run_json import RUNNING
from netbrew_app.project.saving import last_folder
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.labels import plain_label


class PackDialog(QDialog):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Pack as One File")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._window, self._project = window, window.workspace.project
        self._runs = [run for run in self._project.runs() if run.record.status != RUNNING]
        self.runs = QListWidget()
        self.runs.setAccessibleName("Runs to take along")
        self.runs.setMaximumHeight(110)
        for run in self._runs:
            score = Group((run,)).describe() or run.record.status
            QListWidgetItem(f"{run.title}  ({score})", self.runs).setCheckState(
                Qt.CheckState.Checked
            )
        self.instructions = QPlainTextEdit(
            page_of(self._project.instructions), tabChangesFocus=True
        )
        self.instructions.setPlaceholderText(
            "Markdown. Whoever opens the file sees it beside the net."
        )
        self.instructions.setAccessibleName("Instructions")
        self.hints = QCheckBox("Show warnings and diagnoses")
        self.hints.setChecked(self._project.shows_hints)
        self.hints.setToolTip("Switch them off where they would give an exercise away.")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Pack…", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        about = "The file holds the net, the solver and their data, and opens on any computer."
        column.addWidget(plain_label(about, "muted", wrap=True))
        if self._runs:
            column.addWidget(plain_label("Runs"))
            column.addWidget(self.runs)
        for widget in (plain_label("Instructions"), self.instructions, self.hints, buttons):
            column.addWidget(widget)
        self.resize(540, 440)

    def accept(self) -> None:
        project, window = self._project, self._window
        start = last_folder() / f"{file_stem(project.name)}{SUFFIX}"
        kinds = f"Netbrew projects (*{SUFFIX})"
        chosen, _ = QFileDialog.getSaveFileName(self, "Pack as One File", str(start), kinds)
        if not chosen:
            return
        out = Path(chosen if is_archive(Path(chosen)) else chosen + SUFFIX)
        try:
            project.set_instructions(
                with_hints(self.instructions.toPlainText(), self.hints.isChecked())
            )
        except NetbrewError as error:
            window.notify(error)
            return
        window.workspace.reanalyse()
        ticks = (self.runs.item(n).checkState() for n in range(self.runs.count()))
        runs = [
            r.path
            for r, tick in zip(self._runs, ticks, strict=True)
            if tick == Qt.CheckState.Checked
        ]

        def tell(warnings: list[str]) -> None:
            window.notify(
                " ".join([f'Packed "{out.name}".', *warnings]), "warning" if warnings else "success"
            )

        window.run_task("Packing", lambda task: pack(project, out, runs, task.report), tell)
        super().accept()
