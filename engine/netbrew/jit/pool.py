"""The thread pool's Python half: it starts the workers and owns the scratch memory."""

import ctypes
import functools
import os
import sys
import threading
import time
from typing import Any

import numpy as np

from netbrew.jit import cache, frame, schedule
from netbrew.jit.language import IntPtr
from netbrew.jit.threads import thread_count

_WORD, _LINE = 8, 128
_SLACK = 256  # bytes either side of scratch memory, which a vector load may overhang


def _python(name: str, returns: Any, *takes: Any) -> Any:
    """Python's own threads and locks, which work on every system and need no interpreter."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _yield_function() -> int:
    if sys.platform == "win32":
        return _address(ctypes.windll.kernel32.SwitchToThread)
    return _address(ctypes.CDLL(None).sched_yield)


def _lasting_words(count: int) -> Any:
    """Never freed, as a worker may still read them when its pool or Python has gone."""
    allocate = _python("PyMem_RawCalloc", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
    start = allocate(count * _WORD + _LINE, 1)
    return (ctypes.c_int64 * count).from_address(start + -start % _LINE)


@functools.cache
def player() -> Any:
    entry = cache.address_of(schedule.play, (IntPtr, IntPtr, int))
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(entry)  # which releases the GIL


def server() -> int:
    return cache.address_of(schedule.serve, (IntPtr,))


def _call_frame(words: Any, part: int, *arguments: int) -> None:
    words[frame.ARGUMENTS] = ctypes.addressof(words) + frame.SIZE * _WORD
    words[frame.PART] = part
    words[frame.SIZE + 1 : frame.SIZE + 2 * len(arguments) : 2] = arguments


class _Pool:
    def __init__(self, threads: int) -> None:
        self.threads = threads
        size = schedule.SEATS + threads * schedule.SEAT_SIZE
        self.words = _lasting_words(size) if threads > 1 else (ctypes.c_int64 * size)()
        self.words[schedule.THREADS] = threads
        self._frame = (ctypes.c_int64 * (frame.SIZE + 6))()
        if threads > 1:
            self._start_workers()

    def _start_workers(self) -> None:
        pointer, words = ctypes.c_void_p, self.words
        acquire = _python("PyThread_acquire_lock", ctypes.c_int, pointer, ctypes.c_int)
        words[schedule.ACQUIRE] = _address(acquire)
        words[schedule.RELEASE] = _address(ctypes.pythonapi.PyThread_release_lock)
        words[schedule.YIELD] = _yield_function()
        start = _python("PyThread_start_new_thread", ctypes.c_ulong, pointer, pointer)
        for thread in range(self.threads):
            lock = _python("PyThread_allocate_lock", pointer)()
            acquire(lock, 1)
            words[schedule.SEATS + thread * schedule.SEAT_SIZE + schedule.LOCK] = lock
            if thread:  # if the system refuses a thread, the others take its parts
                call = _lasting_words(frame.SIZE + 2)
                _call_frame(call, thread, ctypes.addressof(words))
                start(server(), call)

    def play(self, tape: int, length: int) -> None:
        _call_frame(self._frame, 0, ctypes.addressof(self.words), tape, length)
        player()(self._frame)


class _Memory:
    """Grows on demand and keeps its contents, as one launch may leave them for the next."""

    def __init__(self) -> None:
        self._bytes = np.zeros(0, np.uint8)
        self._start = 0

    def reserve(self, size: int) -> int:
        if size > self._bytes.size:
            raw = np.zeros(size + 2 * _SLACK + _LINE, np.uint8)
            grown = raw[_SLACK + -raw.ctypes.data % _LINE :][:size]
            grown[: self._bytes.size] = self._bytes
            self._bytes, self._start = grown, grown.ctypes.data
        return self._start


class _Caller(threading.local):
    """What each Python thread that launches kernels has to itself."""

    def __init__(self) -> None:
        self.scratch, self.shared, self.alone = _Memory(), _Memory(), _Pool(1)


last_played = float("-inf")  # by time.monotonic
_caller = _Caller()
_team: _Pool | None = None
_team_lock = threading.Lock()


def _forget_team() -> None:
    global _team, _team_lock
    _team, _team_lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):  # threads do not survive a fork
    os.register_at_fork(after_in_child=_forget_team)


def play(tape: int, length: int, scratch: int, shared: int, parallel: bool) -> None:
    """Runs the launches at address `tape`, which need so many bytes of each kind of scratch."""
    global _team, last_played
    last_played = time.monotonic()
    # While another thread has the workers, this one runs every part itself, to the same result.
    if not parallel or not _team_lock.acquire(blocking=False):
        _play_on(_caller.alone, tape, length, scratch, shared)
        return
    try:
        if _team is None or _team.threads != thread_count():
            retired, _team = _team, _Pool(thread_count())
            if retired is not None:
                retired.play(0, -1)
        _play_on(_team, tape, length, scratch, shared)
    finally:
        _team_lock.release()


def _play_on(pool: _Pool, tape: int, length: int, scratch: int, shared: int) -> None:
    stride = scratch + -scratch % _LINE + _SLACK
    pool.words[schedule.SCRATCH] = _caller.scratch.reserve(stride * pool.threads)
    pool.words[schedule.SCRATCH_STRIDE] = stride
    pool.words[schedule.SHARED] = _caller.shared.reserve(shared)
    pool.play(tape, length)
