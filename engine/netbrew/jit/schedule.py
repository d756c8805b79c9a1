"""The thread pool's compiled half: it runs a tape of launches with no help from Python.

Each launch's parts are dealt out evenly, so a thread meets the same images in layer after layer.
A thread that runs out takes parts from the others, so none waits for one that is asleep or has lost
its core. Which thread runs a part never changes the result.
"""

from netbrew.jit import frame
from netbrew.jit.language import IntPtr, helper
from netbrew.jit.machine import (
    FLUSH_DENORMALS,
    address,
    exchange,
    fetch_add,
    float_mode,
    invoke,
    pause,
    read,
    replace,
    set_float_mode,
    words_at,
)

# A launch on a tape is these words, then its arguments.
ENTRY, PARTS, LENGTH, HEADER = range(4)

# The pool's words. Those that different threads write are a cache line apart.
ACQUIRE, RELEASE, YIELD, THREADS, SCRATCH, SCRATCH_STRIDE, SHARED, LAUNCH = range(8)
ROUND, UNFINISHED, SEATS = 16, 32, 48
# Then a seat for each thread, which starts with its frame. The caller has seat 0.
QUEUE, ASLEEP, LOCK, SEAT_SIZE = 16, 17, 18, 32

_END = 0xFFFFFFFF  # a queue is one word: its next part in the high half, its end in the low
_SPINS, _YIELDS = 2000, 600  # about 50 microseconds, then about 500


@helper
def _wait(pool: IntPtr, seat: IntPtr, word: IntPtr, value: int, equal: bool) -> None:
    """Until `(word[0] == value) == equal`: first spinning, then giving way, then asleep."""
    turns = 0
    while (read(word) == value) != equal:
        turns += 1
        if turns < _SPINS:
            pause()
        elif turns < _SPINS + _YIELDS:
            invoke(pool[YIELD])
        else:
            exchange(seat + ASLEEP, 1)
            # Whoever clears the flag first decides whether the lock is released.
            if (read(word) == value) != equal or exchange(seat + ASLEEP, 0) == 0:
                invoke(pool[ACQUIRE], seat[LOCK], 1)


@helper
def _wake(pool: IntPtr, seat: IntPtr) -> None:
    if read(seat + ASLEEP) and exchange(seat + ASLEEP, 0):
        invoke(pool[RELEASE], seat[LOCK])


@helper
def _run_part(pool: IntPtr, thread: int, launch: IntPtr, part: int) -> None:
    seat = pool + SEATS + thread * SEAT_SIZE
    seat[frame.SCRATCH] = pool[SCRATCH] + thread * pool[SCRATCH_STRIDE]
    seat[frame.SHARED] = pool[SHARED]
    seat[frame.ARGUMENTS] = address(launch + HEADER)
    seat[frame.PART] = part
    seat[frame.PARTS] = launch[PARTS]
    invoke(launch[ENTRY], seat)


@helper
def _take_parts(pool: IntPtr, thread: int) -> None:
    """Its own from the front, then the others' from the back."""
    threads = pool[THREADS]
    for turn in range(threads):
        queue = pool + SEATS + (thread + turn) % threads * SEAT_SIZE + QUEUE
        while True:
            state = read(queue)
            if state >> 32 == state & _END:
                break
            if replace(queue, state, state - 1 if turn else state + (1 << 32)):
                # The launch cannot end before this part does, so it is safe to read only now.
                part = (state & _END) - 1 if turn else state >> 32
                _run_part(pool, thread, words_at(pool[LAUNCH]), part)
                if fetch_add(pool + UNFINISHED, -1) == 1:
                    _wake(pool, pool + SEATS)


def serve(thread: int, _parts: int, pool: IntPtr) -> None:
    """A worker's life, which ends when its pool's round turns negative."""
    set_float_mode(float_mode() | FLUSH_DENORMALS)
    while True:
        seen = read(pool + ROUND)
        if seen < 0:
            return
        _take_parts(pool, thread)
        _wait(pool, pool + SEATS + thread * SEAT_SIZE, pool + ROUND, seen, False)


def play(_part: int, _parts: int, pool: IntPtr, tape: IntPtr, length: int) -> None:
    """Runs each launch in turn. A negative length dismisses the workers."""
    threads, mode = pool[THREADS], float_mode()
    if length < 0:
        exchange(pool + ROUND, -1)
        for thread in range(1, threads):
            _wake(pool, pool + SEATS + thread * SEAT_SIZE)
    set_float_mode(mode | FLUSH_DENORMALS)
    position = 0
    while position < length:
        launch = tape + position
        position += launch[LENGTH]
        parts = launch[PARTS]
        if parts == 1 or threads == 1:
            for part in range(parts):
                _run_part(pool, 0, launch, part)
            continue
        pool[LAUNCH] = address(launch)
        exchange(pool + UNFINISHED, parts)
        busy = parts if parts < threads else threads
        for thread in range(busy):
            queue = (parts * thread // busy << 32) + parts * (thread + 1) // busy
            exchange(pool + SEATS + thread * SEAT_SIZE + QUEUE, queue)
        fetch_add(pool + ROUND, 1)
        for thread in range(1, busy):
            _wake(pool, pool + SEATS + thread * SEAT_SIZE)
        _take_parts(pool, 0)
        _wait(pool, pool + SEATS, pool + UNFINISHED, 0, True)
    set_float_mode(mode)
