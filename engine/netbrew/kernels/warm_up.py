"""Compiles kernels ahead of need. Meant for a background thread, from the moment of launch."""

import importlib
import pkgutil
import time
from collections.abc import Callable

from netbrew import kernels
from netbrew.jit import Kernel, cache, pool

# What a plain convolutional net such as LeNet needs, in the order of a test pass and an iteration.
FIRST = (
    "products",
    "_take_maxima",
    "_rectify",
    "softmax",
    "log_loss",
    "accuracy",
    "_clear",
    "log_loss_gradient",
    "_send_to_winners",
    "update",
)
_QUIET_SECONDS = 2.0


def all_kernels() -> list[Kernel]:
    found: dict[Kernel, None] = {}
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        members = vars(importlib.import_module(module.name)).values()
        found |= dict.fromkeys(each for each in members if isinstance(each, Kernel))
    return list(found)


def warm_up(
    progress: Callable[[int, int], None] = lambda done, total: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> None:
    """`progress(done, total)` follows LeNet's kernels, if any of them is not in the cache.

    The others come afterwards, unannounced, and wait while a net is running.
    """
    every = all_kernels()
    first = [each for name in FIRST for each in every if each.name == name]
    steps: list[Callable[[], object]] = [pool.player, pool.server, *(each.load for each in first)]
    announced = not all(cache.holds(each.function, each.parameters) for each in first)
    for done, step in enumerate(steps):
        if cancelled():
            return
        if announced:
            progress(done, len(steps))
        step()
    if announced:
        progress(len(steps), len(steps))
    ready = time.monotonic()  # Train may be pressed at once
    for each in every:
        while not cancelled() and time.monotonic() - max(ready, pool.last_played) < _QUIET_SECONDS:
            time.sleep(0.1)
        if cancelled():
            return
        each.load()
        time.sleep(0.01)  # lets in a thread that is waiting for the compiler
