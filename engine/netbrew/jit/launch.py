"""Kernels, and tapes that record their launches to run them again in one call."""

from __future__ import annotations

import functools
import inspect
import operator
import threading
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from netbrew.jit import cache, frame, pool, schedule
from netbrew.jit.language import Pointer
from netbrew.jit.threads import thread_count


@dataclass(frozen=True)
class Scratch:
    """For a pointer: room for `count` values, the running thread's own until its part ends.

    It starts `offset` values past an aligned address, and holds anything at first.
    """

    count: int
    offset: int = 0


class Shared(Scratch):
    """Like Scratch, but every part sees the same memory, and it lasts from launch to launch.

    All layers use it, so nothing in it outlives one layer's forward or backward pass.
    """


class _Recording(threading.local):
    tape: Tape | None = None


_recording = _Recording()


class Tape:
    """Launches, with their arrays' addresses and their numbers as they were when recorded."""

    def __init__(self) -> None:
        self.launches: list[tuple[Kernel, int]] = []  # each with its count of parts
        self.checks: list[Callable[[], None]] = []
        self._words = array("q")
        self._arrays: list[object] = []  # kept alive
        self._bytes = {frame.SCRATCH: 0, frame.SHARED: 0}
        self._parallel = False

    @contextmanager
    def recording(self) -> Iterator[Tape]:
        """Within this, the thread's launches are added to the tape and do not run."""
        outer, _recording.tape = _recording.tape, self
        try:
            yield self
        finally:
            _recording.tape = outer

    def play(self) -> None:
        if self._words:
            scratch, shared = self._bytes.values()
            pool.play(*self._words.buffer_info(), scratch, shared, self._parallel)
        for check in self.checks:
            check()

    def extend(self, other: Tape) -> None:
        self.launches += other.launches
        self.checks += other.checks
        self._words += other._words
        self._arrays += other._arrays
        self._bytes = {base: max(size, other._bytes[base]) for base, size in self._bytes.items()}
        self._parallel |= other._parallel

    def add(self, kernel: Kernel, parts: int, arguments: Sequence[Any]) -> None:
        if len(arguments) != len(kernel.parameters):
            raise TypeError(f"{kernel.name} takes {len(kernel.parameters)} arguments.")
        words = [kernel.load(), parts, schedule.HEADER + 2 * len(arguments)]
        for kind, value in zip(kernel.parameters, arguments, strict=True):
            if kind is float:
                with np.errstate(over="ignore"):
                    words += 0, int(np.float32(value).view(np.int32))
            elif issubclass(kind, Pointer):
                words += self._pointer(kernel, kind.dtype, value)
            else:
                words += 0, int(bool(value)) if kind is bool else operator.index(value)
        self._words.extend(array("q", words))
        self._parallel |= parts > 1
        self.launches.append((kernel, parts))

    def _pointer(self, kernel: Kernel, dtype: np.dtype[Any], value: Any) -> tuple[int, int]:
        if value is None:
            return frame.ZERO, 0
        if isinstance(value, Scratch):
            base = frame.SHARED if isinstance(value, Shared) else frame.SCRATCH
            end = (value.offset + value.count) * dtype.itemsize
            self._bytes[base] = max(self._bytes[base], end)
            return base, value.offset * dtype.itemsize
        if (
            not isinstance(value, np.ndarray)
            or value.dtype != dtype
            or not value.flags.c_contiguous
        ):
            given = getattr(value, "dtype", type(value).__name__)
            raise TypeError(f"{kernel.name} needs a contiguous array of {dtype}, not this {given}.")
        self._arrays.append(value)
        return frame.ZERO, value.ctypes.data


class Replay:
    """Records what a function launches, and again whenever the key or the thread count changes."""

    def __init__(self) -> None:
        self._key: object = None
        self._tape = Tape()

    def play(self, launch: Callable[[], None], key: object) -> None:
        if self._key != (key := (key, thread_count())):
            with Tape().recording() as tape:
                launch()
            self._key, self._tape = key, tape
        self._tape.play()


class Kernel:
    """`kernel(...)` launches a part for each thread, and `kernel[parts](...)` so many parts."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.name = function.__name__
        self._entry = 0

    @functools.cached_property
    def parameters(self) -> list[type]:
        declared = inspect.signature(self.function, eval_str=True).parameters.values()
        return [parameter.annotation for parameter in declared][2:]

    def load(self) -> int:
        """The address of its machine code, compiled now if need be."""
        self._entry = self._entry or cache.address_of(self.function, self.parameters)
        return self._entry

    def __call__(self, *arguments: Any) -> None:
        self._launch(thread_count(), *arguments)

    def __getitem__(self, parts: int) -> Callable[..., None]:
        return functools.partial(self._launch, parts)

    def _launch(self, parts: int, *arguments: Any) -> None:
        if parts > 0:
            tape = _recording.tape or Tape()
            tape.add(self, parts, arguments)
            if tape is not _recording.tape:
                tape.play()


def kernel(function: Callable[..., None]) -> Kernel:
    """Makes a kernel of `function(part, parts, ...)`, compiled once for its annotated types.

    These are pointers (given an array, Scratch, Shared or None), int, bool and float (32 bits).
    """
    return Kernel(function)


def afterwards(check: Callable[[], None]) -> None:
    """Calls `check` once the launches so far have run. It raises what a kernel could only note."""
    if _recording.tape is None:
        check()
    else:
        _recording.tape.checks.append(check)
