"""An exception that nobody expected is logged and shown, and the window carries on."""

from __future__ import annotations

import logging
import platform
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal, qVersion
from PySide6.QtWidgets import (
    QApplication,
    QDialog,
    QDialogButtonBox,
    QPlainTextEdit,
    QVBoxLayout,
    QWidget,
)

from netbrew import __version__
from netbrew.errors import NetbrewError
from netbrew.util import home
from netbrew_app.shell.window import MainWindow
from netbrew_app.widgets.labels import plain_label
from netbrew_app.widgets.theme import theme

log = logging.getLogger(__name__)


def log_file() -> Path:
    return home.logs_folder() / "netbrew.log"


def versions() -> str:
    return (
        f"Netbrew {__version__}, Python {platform.python_version()}, Qt {qVersion()}, "
        f"{platform.system()} {platform.machine()}"
    )


class FaultReporter(QObject):
    _raised = Signal(object)

    def __init__(self, window: MainWindow, keep_work: Callable[[], object]) -> None:
        super().__init__(window)
        self.dialog: FaultDialog | None = None
        self._window, self._keep_work = window, keep_work
        self._last_details = ""
        # Queued, because the fault may be on another thread or in the middle of painting.
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def take_over(self) -> None:
        """From now on, receives whatever no thread catches."""
        sys.excepthook = self._on_exception
        threading.excepthook = self._on_thread_exception

    def _on_thread_exception(self, failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value is not None:
            self._on_exception(failure.exc_type, failure.exc_value, failure.exc_traceback)

    def _on_exception(
        self, _kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        traceback.clear_frames(trace)  # a QPainter left alive in one would crash Qt
        self._raised.emit(error)

    def _show(self, error: BaseException) -> None:
        if isinstance(error, NetbrewError):
            self._window.notify(error)
            return
        details = f"{versions()}\n\n{''.join(traceback.format_exception(error))}"
        if details == self._last_details and self.dialog and self.dialog.isVisible():
            return  # a fault in painting comes back with every frame
        self._last_details = details
        _write_to_log(details)
        with suppress(Exception):  # the report matters more than a second fault
            self._keep_work()
        self.dialog = self.dialog or FaultDialog(self._window)
        self.dialog.details.setPlainText(details)
        self.dialog.show()


class FaultDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Something Went Wrong")
        self.resize(680, 420)
        self.details = QPlainTextEdit(readOnly=True)
        self.details.setFont(theme.monospace())
        self.details.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        self.copy_button = buttons.addButton("Copy Details", QDialogButtonBox.ButtonRole.ActionRole)
        self.copy_button.clicked.connect(self._copy)
        text = (
            "This is a fault in Netbrew, not in your files. Your net is still open, and unsaved "
            f"changes are kept for recovery. The details below are also in {log_file()}."
        )
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        for widget in (plain_label(text, wrap=True), self.details, buttons):
            layout.addWidget(widget)

    def _copy(self) -> None:
        QApplication.clipboard().setText(self.details.toPlainText())


def _write_to_log(details: str) -> None:
    log.error("%s", details)
    with suppress(OSError):
        log_file().parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(log_file(), maxBytes=2**20, backupCount=1, encoding="utf-8")
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        handler.emit(logging.makeLogRecord({"msg": details}))
        handler.close()
