"""Long work on a thread of its own, with progress and a way to cancel."""

from __future__ import annotations

import threading
from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from netbrew.errors import NetbrewError
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel


class CancelledError(Exception):
    """Unwinds the work of a task that was cancelled."""


class Task(QObject):
    """Runs `work(task)`, which should call `task.report` often. Signals come on the GUI thread.

    One of `succeeded`, `failed` and `cancelled` is emitted, and then `ended`. An exception other
    than a NetbrewError is a fault of ours, and is raised again on the GUI thread.
    """

    progressed = Signal(object, object, str)  # done, total (0 if unknown), text
    succeeded = Signal(object)
    failed = Signal(object)
    cancelled = Signal()
    ended = Signal()
    _returned = Signal()

    def __init__(self, work: Callable[[Task], object], parent: QObject) -> None:
        super().__init__(parent)
        self.is_running = False
        self._work = work
        self._result: object = None
        self._error: Exception | None = None
        self._progress = (0.0, 0.0, "")
        self._cancelling = threading.Event()
        self._thread = threading.Thread(target=self._run, name="netbrew task")
        # Progress is polled, so that work may report as often as it likes.
        self._timer = QTimer(self, interval=80)
        self._timer.timeout.connect(self._announce)
        self._returned.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        self.is_running = True
        self._timer.start()
        self._thread.start()

    def report(self, done: float = 0, total: float = 0, text: str = "") -> None:
        """For the work to call. Raises once the task has been cancelled."""
        self._progress = (done, total, text)
        if self._cancelling.is_set():
            raise CancelledError

    @property
    def is_cancelled(self) -> bool:
        return self._cancelling.is_set()

    def cancel(self) -> None:
        self._cancelling.set()

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        try:
            self._result = self._work(self)
        except Exception as error:
            self._error = error
        self._returned.emit()

    def _announce(self) -> None:
        self.progressed.emit(*self._progress)

    def _finish(self) -> None:
        self.wait()
        self._timer.stop()
        self.is_running = False
        result, error, self._result, self._error = self._result, self._error, None, None
        try:
            if error is not None and not isinstance(error, NetbrewError | CancelledError):
                raise error
            if self.is_cancelled or isinstance(error, CancelledError):
                self.cancelled.emit()
            elif error is not None:
                self.failed.emit(error)
            else:
                self.succeeded.emit(result)
        finally:
            self.ended.emit()


class TaskProgress(QWidget):
    """A task's title, progress and cancel button in a row, which goes when the task ends."""

    def __init__(self, title: str, task: Task) -> None:
        super().__init__()
        self._title = title
        self._label = ElidedLabel(title)
        self._bar = QProgressBar(textVisible=False, maximum=0)
        self._bar.setFixedSize(120, 6)
        self.cancel_button = icon_button("close", f"Cancel: {title}", task.cancel)
        self.cancel_button.setFixedSize(20, 20)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(6, 0, 6, 0)
        for widget in (self._label, self._bar, self.cancel_button):
            layout.addWidget(widget)
        task.progressed.connect(self._show)
        task.ended.connect(self.deleteLater)

    def _show(self, done: float, total: float, text: str) -> None:
        self._label.setText(f"{self._title}: {text}" if text else self._title)
        self._bar.setMaximum(1000 if total else 0)
        self._bar.setValue(round(1000 * min(done / total, 1)) if total else 0)
