"""A project's instructions, beside the work in every mode."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QWidget

from netbrew.project.instructions import page_of
from netbrew_app.help.page_view import PageView
from netbrew_app.shell.window import MainWindow

_WIDTH = 310


class InstructionsDock(QDockWidget):
    def __init__(self, window: MainWindow) -> None:
        super().__init__("Instructions", window)
        self.setObjectName("instructions")
        self._window, self.page = window, PageView(margin=14)
        self.page.setAccessibleName("Instructions")
        self.setWidget(self.page)
        self.setTitleBarWidget(QWidget())
        self.hide()
        window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self)
        self.action = window.add_action("View", "Instr&uctions", self._toggle, checkable=True)
        self.action.setEnabled(False)
        window.workspace.loaded.connect(self.refresh)

    def refresh(self) -> None:
        project = self._window.workspace.project
        self.page.show_markdown(page_of(project.instructions), project.folder or Path())
        self.action.setEnabled(bool(project.instructions))
        self.action.setChecked(bool(project.instructions))
        self._toggle()

    def _toggle(self) -> None:
        self.setVisible(self.action.isChecked())
        self._window.resizeDocks([self], [_WIDTH], Qt.Orientation.Horizontal)
