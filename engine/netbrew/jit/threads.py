"""How many threads kernels use."""

import functools
import os
from pathlib import Path

from netbrew.errors import NetbrewError

MAX_THREADS = 256
_GRAIN = 16_384  # values: less than this is done sooner than handed to another thread
_QUOTA = Path("/sys/fs/cgroup/cpu.max")

_chosen: int | None = None


@functools.cache
def usable_cores() -> int:
    """The physical cores that this process may run on; a core's second thread adds nothing."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or MAX_THREADS, _granted_cores())


def _granted_cores() -> int:
    """A container may see every core, and be throttled for using more than its quota."""
    try:
        quota, period = map(int, _QUOTA.read_text().split())
    except (OSError, ValueError):
        return MAX_THREADS
    return min(-(-quota // period), MAX_THREADS)


def thread_count() -> int:
    return _chosen or usable_cores()


def set_threads(count: int | None) -> None:
    """None or 0 for every core. The order of sums, and so a run's last bits, depend on it."""
    global _chosen
    if count is not None and not 0 <= count <= MAX_THREADS:
        raise NetbrewError(
            f"{count} threads cannot be used. Give 1 to {MAX_THREADS}, or 0 for every core."
        )
    _chosen = count


def parts_for(values: int) -> int:
    """How many parts are worth making of a simple pass over so many values."""
    return max(1, min(thread_count(), values // _GRAIN))
