"""Compiles the kernels in the background from launch on, so that Train need not wait for it."""

from __future__ import annotations

import threading

from PySide6.QtCore import QCoreApplication, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.labels import plain_label


class Warming(QWidget):
    """Seen only while something that a first run needs is being compiled."""

    _progressed = Signal(int, int)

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
        self._window = window
        self._cancelling = threading.Event()
        self._thread = threading.Thread(target=self._work, name="netbrew warm-up", daemon=True)
        self._progressed.connect(self._show)
        window.closing.connect(self._finish)
        # Only under `launch`: a window that a script or a test makes compiles what it uses.
        if QCoreApplication.applicationName() == "Netbrew":
            QTimer.singleShot(100, self, self.start)

    def start(self) -> None:
        if not self._cancelling.is_set():
            self._thread.start()

    def _work(self) -> None:
        from netbrew.kernels.warm_up import warm_up

        warm_up(self._progressed.emit, self._cancelling.is_set)

    def _show(self, done: int, total: int) -> None:
        self.bar.setMaximum(total)
        self.bar.setValue(done)
        self.setVisible(done < total)

    def _finish(self) -> None:
        """Leaving while the compiler works would pull LLVM from under it."""
        self._cancelling.set()
        if self._thread.is_alive():
            self._window.hide()
            self._thread.join()
