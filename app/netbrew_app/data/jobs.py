"""Background work of which only the latest request matters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from netbrew.data.importing.reader import Progress
from netbrew_app.widgets.background import Task

Request = tuple[Callable[[Task], Any], Callable[[Any], object]]


def progress_of(task: Task) -> Progress:
    return lambda stage, done, total: task.report(done, total, stage)


class LatestJob(QObject):
    """Runs one task at a time. A new request cancels the running one and replaces any waiting."""

    failed = Signal(object)
    progressed = Signal(object, object, str)
    ended = Signal()  # nothing is running or waiting

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task: Task | None = None
        self._waiting: Request | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def request(self, work: Callable[[Task], Any], done: Callable[[Any], object]) -> None:
        self.cancel()
        self._waiting = work, done
        if self._task is None:
            self._begin()

    def cancel(self) -> None:
        self._waiting = None
        if self._task is not None:
            self._task.cancel()

    def _begin(self) -> None:
        assert self._waiting is not None
        (work, done), self._waiting = self._waiting, None
        if not self._window_is_open():  # it has already waited for its last tasks
            return
        task = self._task = Task(work, self)
        task.succeeded.connect(done)
        task.failed.connect(self.failed)
        task.progressed.connect(self.progressed)
        task.ended.connect(self._on_ended)
        task.start()

    def _window_is_open(self) -> bool:
        root: QObject = self
        while (parent := root.parent()) is not None:
            root = parent
        return isinstance(root, QWidget) and root.isVisible()

    def _on_ended(self) -> None:
        if self._task is not None:
            self._task.deleteLater()
        self._task = None
        if self._waiting is not None:
            self._begin()
        else:
            self.ended.emit()
