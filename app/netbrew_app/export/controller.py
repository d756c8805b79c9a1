"""Adds File > Export."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt

if TYPE_CHECKING:
    from netbrew_app.editor.canvas.controller import CanvasController
    from netbrew_app.export.dialog import ExportDialog
    from netbrew_app.shell.window import MainWindow
    from netbrew_app.training.controller import TrainingController


class Exporter(QObject):
    def __init__(
        self, window: MainWindow, canvas: CanvasController, training: TrainingController
    ) -> None:
        super().__init__(window)
        self._window, self._canvas, self._training = window, canvas, training
        self.dialog: ExportDialog | None = None
        self.action = window.add_action(
            "File", "&Export…", self.open, shortcut="Ctrl+E", icon="export", section="export"
        )

    def open(self) -> None:
        from netbrew_app.export.dialog import ExportDialog  # and with it the exporters

        window, pinned = self._window, self._canvas.scene.places_of_layers()
        self.dialog = ExportDialog(window, window.workspace, self._training, pinned)
        self.dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.dialog.finished.connect(self._forget)
        self.dialog.open()

    def _forget(self) -> None:
        self.dialog = None
