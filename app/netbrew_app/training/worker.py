"""A run on a thread of its own, whose events reach the GUI thread in batches."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from netbrew.errors import Problem
from netbrew.jit import set_threads
from netbrew.solver.solver import Solver
from netbrew.training import commands, events
from netbrew.training.events import Event, Outcome
from netbrew.training.job import Job
from netbrew.training.recorder import Recorder
from netbrew.training.run import Run

_BATCH_MS = 100
_URGENT = (events.Started, events.Paused, events.Resumed, events.Ended)


class RunThread(QObject):
    """After the end the thread stays, to answer calls about the trained net, until `close`."""

    delivered = Signal(list)
    _urgent = Signal()

    def __init__(self, job: Job, keep: int, threads: int, parent: QObject) -> None:
        super().__init__(parent)
        self.job = job
        self.run = Run(job.plan)
        self.recorder = Recorder(self.run, job.source, keep, job.origin)
        self._threads = threads
        self._unread: deque[Event] = deque()
        self._fault: Exception | None = None
        self._closed = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, name="netbrew run", daemon=True)
        self._timer = QTimer(self, interval=_BATCH_MS)
        self._timer.timeout.connect(self._deliver)
        self._urgent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(self) -> None:
        self._timer.start()
        self._thread.start()

    def call(self, function: Callable[[Solver], Any]) -> Future[Any]:
        """For any thread."""
        call = commands.Call(function)
        with self._lock:
            call.future.cancel() if self._closed else self.run.send(call)
        return call.future

    def close(self) -> None:
        """Waits for the run to stop, if it has not ended. Delivers nothing more."""
        with self._lock:
            self._closed = True
            self.run.send(commands.Close())
        self._thread.join()
        self._timer.stop()
        self._unread.clear()

    def _work(self) -> None:
        with closing(self.run):
            try:
                set_threads(self._threads)
                self._train()
            except Exception as error:
                logging.getLogger(__name__).exception("The run failed")
                self._fault = error
                problem = Problem("error", f"A fault in Netbrew ended the run: {error!r}")
                self._unread.append(events.Ended(Outcome.FAILED, 0, problems=(problem,)))
                self._urgent.emit()
            self.run.linger()

    def _train(self) -> None:
        first = True
        for event in self.recorder.events():
            self._unread.append(event)
            is_first_point = first and isinstance(event, events.Iterated)
            first &= not is_first_point
            if is_first_point or isinstance(event, _URGENT):
                self._urgent.emit()

    def _deliver(self) -> None:
        batch = [self._unread.popleft() for _ in range(len(self._unread))]
        if not batch:
            return
        if isinstance(batch[-1], events.Ended):
            self._timer.stop()
        self.delivered.emit(batch)
        if isinstance(batch[-1], events.Ended) and self._fault is not None:
            fault, self._fault = self._fault, None
            raise fault  # to the dialog that offers the details
        if self.run.watcher_faults:
            raise self.run.watcher_faults.pop()
