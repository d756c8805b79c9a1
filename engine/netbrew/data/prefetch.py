"""Loads the batches that come next while the net is busy with this one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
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
        self._next: _Run[Batch] | None = None

    def batch(self, position: int) -> Batch:
        if not 0 <= position - self._start < len(self._batches):
            follows = position == self._start + len(self._batches)
            ahead, self._next = self._next, None
            ready = ahead.batches() if follows and ahead is not None else ()
            self._batches = ready or self._load(position, 1)
            self._start = position
            if follows:  # whoever jumps about would only waste the work
                start = position + len(self._batches)
                self._next = _Run(partial(self._load, start, self._run_length))
        return self._batches[position - self._start]

    def close(self) -> None:
        self._batches, self._next = (), None


class _Run(Generic[Batch]):
    """A thread for each run of batches, so that a net that is never closed leaves none behind."""

    def __init__(self, load: Callable[[], Sequence[Batch]]) -> None:
        self._batches: Sequence[Batch] = ()
        self._thread = threading.Thread(target=self._work, args=(load,), name="prefetch")
        self._thread.start()

    def batches(self) -> Sequence[Batch]:
        """None at all if loading failed, or if the process forked and left the thread behind."""
        self._thread.join()
        return self._batches

    def _work(self, load: Callable[[], Sequence[Batch]]) -> None:
        with suppress(Exception):  # it comes up again when the batch that causes it is due
            self._batches = load()
