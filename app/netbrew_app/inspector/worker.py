"""Work done off the GUI thread, where a newer job of a kind replaces an older one."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from netbrew.errors import NetbrewError


class _AbandonedError(Exception):
    pass


@dataclass(eq=False)
class _Job:
    kind: str
    work: Callable[[], Any]
    done: Callable[[Any], None]
    failed: Callable[[NetbrewError], None] | None
    abandoned: bool = False


class Worker(QObject):
    """Its thread lives only while there is work. Callbacks run on the GUI thread."""

    busy_changed = Signal(bool)
    _finished = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lock = threading.Lock()
        self._waiting: dict[str, _Job] = {}
        self._latest: dict[str, _Job] = {}  # of each kind, until it is delivered
        self._running: _Job | None = None
        self._thread: threading.Thread | None = None
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._latest)

    def has(self, kind: str) -> bool:
        return kind in self._latest

    def submit(
        self,
        kind: str,
        work: Callable[[], Any],
        done: Callable[[Any], None],
        failed: Callable[[NetbrewError], None] | None = None,
    ) -> None:
        self.cancel(kind)
        self._latest[kind] = job = _Job(kind, work, done, failed)
        with self._lock:
            self._waiting[kind] = job
            if self._thread is None:
                self._thread = threading.Thread(target=self._serve, name="inspector")
                self._thread.start()
        self.busy_changed.emit(True)

    def cancel(self, *kinds: str) -> None:
        """All jobs, if no kind is named."""
        for kind in kinds or list(self._latest):
            if kind in self._latest:
                self._latest.pop(kind).abandoned = True
                self.busy_changed.emit(self.busy)

    def checkpoint(self) -> None:
        """For a job to call now and then: ends it if nobody wants its result any more."""
        if self._running is not None and self._running.abandoned:
            raise _AbandonedError

    def await_future(self, future: Future[Any]) -> Any:
        """For a job that waits on another thread."""
        while not future.done():
            self.checkpoint()
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=0.05)
        if future.cancelled():
            raise NetbrewError("The run has gone.")
        return future.result()

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not self._waiting:
                    self._thread = self._running = None
                    return
                self._running = job = self._waiting.pop(next(iter(self._waiting)))
            result = failure = None
            try:
                self.checkpoint()
                result = job.work()
            except MemoryError:
                failure = NetbrewError("There is not enough memory for a second copy of this net.")
            except Exception as error:  # handed to the GUI thread, which reports it
                failure = error  # type: ignore[assignment]
            with suppress(RuntimeError):  # the window has gone
                self._finished.emit(job, result, failure)

    def _deliver(self, job: _Job, result: object, failure: Exception | None) -> None:
        if job.abandoned:
            return
        self.cancel(job.kind)
        if failure is None:
            job.done(result)
        elif isinstance(failure, NetbrewError) and job.failed is not None:
            job.failed(failure)
        else:
            raise failure
