"""Loads the batches that come next while the net is busy with this one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Batch = TypeVar("Batch")


class Prefetcher(Generic[Batch]):
    """Holds the current run of batches and the next. Any position may be asked for at any time.

    `load(position, count)` must be a pure function. Small batches are loaded `run_length` at a
    time, so that the thread seldom competes for the GIL.
    """

    def __init__(self, load: Callable[[int, int], Sequence[Batch]], run_length: int) -> None:
        self._load = load
        self._run_length = run_length
        self._start = 0
        self._batches: Sequence[Batch] = ()
        self._next: Future[Sequence[Batch]] | None = None

    def batch(self, position: int) -> Batch:
        if not 0 <= position - self._start < len(self._batches):
            follows = position == self._start + len(self._batches)
            ahead, self._next = self._next, None
            # After a failure, loading the one batch tells whether the fault is in it or later.
            if follows and ahead is not None and ahead.exception() is None:
                self._batches = ahead.result()
            else:
                self._batches = self._load(position, 1)
            self._start = position
            if follows:  # whoever jumps about would only waste the work
                self._next = self._begin(position + len(self._batches))
        return self._batches[position - self._start]

    def close(self) -> None:
        self._batches, self._next = (), None

    def _begin(self, position: int) -> Future[Sequence[Batch]]:
        """A thread for each run, so that a net that is never closed leaves none behind."""
        future: Future[Sequence[Batch]] = Future()

        def work() -> None:
            try:
                future.set_result(self._load(position, self._run_length))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, name="prefetch").start()
        return future
