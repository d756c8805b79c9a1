"""Compiles the kernels in the background from launch on, so that Train need not wait for it."""

from __future__ import annotations

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.background import Task
from netbrew_app.widgets.labels import plain_label


class Warming(QWidget):
    """Seen only while something that a first run needs is being compiled."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedSize(90, 6)
        self.setToolTip("Once only: the engine is being compiled for this processor.")
        row = QHBoxLayout(self)
        row.setContentsMargins(6, 0, 6, 0)
        row.addWidget(plain_label("Preparing the engine", "muted"))
        row.addWidget(self.bar)
        window.add_status(self, right=True)
        self.hide()
        self.task = Task(_warm_up, self)
        self.task.progressed.connect(self._show)
        self.task.ended.connect(self.hide)

    def _show(self, done: int, total: int) -> None:
        self.bar.setMaximum(int(total))
        self.bar.setValue(int(done))
        self.setVisible(done < total)


def _warm_up(task: Task) -> None:
    from netbrew.kernels.warm_up import warm_up

    warm_up(task.report, lambda: task.is_cancelled)
