"""The one way to do work off the GUI thread, with progress and a way to cancel.

Each task has a Python thread of its own. In a pool, tasks that wait for a run would hold up the
others, and Qt's threads have too small a stack for the kernel compiler on macOS.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from netbrew.errors import NetbrewError
from netbrew_app.widgets.buttons import icon_button
from netbrew_app.widgets.labels import ElidedLabel

T = TypeVar("T")
Work = Callable[["Task"], Any]
OnResult = Callable[[Any], object]
OnError = Callable[[NetbrewError], object]

_CLOSED = "closed_to_tasks"  # a property of a window that has waited for its last task
_NO_MEMORY = "There is not enough memory for this. Close other programs, or use a smaller batch."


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

    def __init__(self, work: Work, parent: QObject) -> None:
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
        if _root_of(self).property(_CLOSED):
            return
        self.is_running = True
        self._timer.start()
        self._thread.start()

    def report(self, done: float = 0, total: float = 0, text: str = "") -> None:
        """For the work to call. Raises once the task has been cancelled."""
        self._progress = (done, total, text)
        self.checkpoint()

    def report_stage(self, stage: str, done: float, total: float) -> None:
        """`report`, in the order of the engine's `Progress` callbacks."""
        self.report(done, total, stage)

    def checkpoint(self) -> None:
        """For work with no progress to tell. Raises once the task has been cancelled."""
        if self._cancelling.is_set():
            raise CancelledError

    def result_of(self, future: futures.Future[T]) -> T:
        """For work that waits on the run's thread."""
        while not future.done():
            self.checkpoint()
            with suppress(TimeoutError, futures.CancelledError):
                future.exception(timeout=0.05)
        if future.cancelled():
            raise NetbrewError("The run has gone.")
        return future.result()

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
        except MemoryError:
            self._error = NetbrewError(_NO_MEMORY)
        except Exception as error:
            self._error = error
        with suppress(RuntimeError):  # its owner has been deleted
            self._returned.emit()

    def _announce(self) -> None:
        if not self.is_cancelled:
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


def start_task(
    owner: QObject, work: Work, done: OnResult | None = None, failed: OnError | None = None
) -> Task:
    """For work whose every result matters. The task deletes itself when it ends."""
    task = Task(work, owner)
    if done is not None:
        task.succeeded.connect(done)
    if failed is not None:
        task.failed.connect(failed)
    task.ended.connect(task.deleteLater)
    task.start()
    return task


@dataclass(eq=False)
class _Request:
    kind: str
    work: Work
    done: OnResult
    failed: OnError


class Latest(QObject):
    """Runs one task at a time, in order. A request cancels the earlier one of its kind."""

    failed = Signal(object)  # for requests with no `failed` of their own
    progressed = Signal(object, object, str)
    ended = Signal()  # nothing is running or waiting

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._wanted: dict[str, _Request] = {}  # until it is delivered or cancelled
        self._running: _Request | None = None
        self._task: Task | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a result is still to come."""
        return bool(self._wanted)

    def has(self, kind: str) -> bool:
        return kind in self._wanted

    def request(
        self, work: Work, done: OnResult, failed: OnError | None = None, *, kind: str = ""
    ) -> None:
        self.cancel(kind)
        self._wanted[kind] = _Request(kind, work, done, failed or self.failed.emit)
        if self._task is None:
            self._begin()

    def cancel(self, *kinds: str) -> None:
        """All requests, if no kind is named. No callback of a cancelled request is called."""
        for kind in kinds or list(self._wanted):
            if self._wanted.pop(kind, None) is self._running and self._task is not None:
                self._task.cancel()

    def checkpoint(self) -> None:
        """The running task's, for a helper that outlives the tasks that use it."""
        if self._task is not None:
            self._task.checkpoint()

    def _begin(self) -> None:
        request = self._running = next(iter(self._wanted.values()))
        task = self._task = Task(request.work, self)
        task.succeeded.connect(partial(self._deliver, request.done))
        task.failed.connect(partial(self._deliver, request.failed))
        task.progressed.connect(self.progressed)
        task.ended.connect(self._go_on)
        task.start()

    def _deliver(self, callback: OnResult, outcome: object) -> None:
        self._drop_running()
        callback(outcome)

    def _drop_running(self) -> None:
        self._wanted = {k: each for k, each in self._wanted.items() if each is not self._running}

    def _go_on(self) -> None:
        self._drop_running()
        if self._task is not None:
            self._task.deleteLater()
        self._task = self._running = None
        if self._wanted:
            self._begin()
        else:
            self.ended.emit()


def cancel_tasks(window: QObject) -> list[Task]:
    """Cancels those of a closing window, and lets no more begin. Gives them, to wait for."""
    window.setProperty(_CLOSED, True)
    running = [task for task in window.findChildren(Task) if task.is_running]
    for task in running:
        task.cancel()
    return running


def _root_of(child: QObject) -> QObject:
    while (parent := child.parent()) is not None:
        child = parent
    return child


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
