"""The rows of speed.py that need the window. Each process gets a NETBREW_HOME of its own."""

import os
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from engines import Engine
from tables import row

from netbrew.jit import pool, thread_count
from netbrew.kernels.warm_up import all_kernels
from netbrew.util.home import cache_folder

_BURST = 300  # iterations, with three test passes among them


def _start(kind, home):
    has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    screen = {} if has_screen else {"QT_QPA_PLATFORM": "offscreen"}
    return Engine(kind, "window_worker.py", NETBREW_HOME=home, **screen)


@contextmanager
def _warm_home():
    """With every kernel cached, or a paused window would compile during the other's turn."""
    for load in (pool.player, pool.server, *(kernel.load for kernel in all_kernels())):
        load()
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(cache_folder() / "kernels", Path(home, "cache", "kernels"))
        yield home


def _launch_and_train(home):
    """Seconds to a usable window, and from pressing Train right then to the first point."""
    start = time.time()
    with _start("window", home) as window:
        return window.ask("usable") - start, window.ask("first_point", threads=thread_count())


def starting(options):
    with tempfile.TemporaryDirectory() as home:
        first_launch, cold = _launch_and_train(home)
        launch, warm = map(
            statistics.median, zip(*(_launch_and_train(home) for _ in range(3)), strict=True)
        )
    measured = f"{launch:.2f} s ({first_launch:.2f} s the very first time)"
    row("Launch to a usable window", measured)
    row("Train to the first point, warm cache", f"{warm:.2f} s")
    row("The same on the very first launch", f"{cold:.1f} s")


def watching(options):
    burst, threads = {"iterations": _BURST}, {"threads": thread_count()}
    with _warm_home() as home, _start("window", home) as window:
        window.ask("first_point", **threads)
        if not window.ask("watch", layer="pool1"):
            raise SystemExit("The curves and the inspector are not both on screen.")
        watched, alone = [], []
        with _start("netbrew", home) as plain:
            for engine in (window, plain):
                engine.ask("train", iterations=100, **threads)
            for _ in range(options.rounds):
                watched.append(window.ask("train", **burst, **threads))
                time.sleep(0.3)  # a paused window brings its views up to date
                alone.append(plain.ask("train", **burst, **threads))
        _report_share(watched, alone)
        while watched[-1]["iteration"] < options.iterations:
            left = options.iterations - watched[-1]["iteration"]
            watched.append(window.ask("train", iterations=min(left, 2000), **threads))

    delays = 1000 * np.concatenate([each["delays"] for each in watched])
    late = np.percentile(delays, 99)
    measured = f"{late:.0f} ms (longest {delays.max():.0f} ms)"
    row("Event-loop delay while training, 99th percentile", measured)
    if len(watched) > options.rounds:
        _report_memory(watched[options.rounds - 1 :])


def _report_memory(watched):
    marks = watched[0], watched[len(watched) // 2], watched[-1]
    measured = ", ".join(f"{m['bytes'] / 2**20:.0f} MiB at {m['iteration']:,}" for m in marks)
    row("Memory in the window, by iteration", measured)


def _report_share(watched, alone):
    pairs = zip(alone, watched, strict=True)
    share = statistics.median(plain["seconds"] / shown["seconds"] for plain, shown in pairs)
    busy = statistics.median(each["busy"] for each in watched)
    views = sum(each["captures"] for each in watched) / sum(each["seconds"] for each in watched)
    measured = f"{share:.0%}; {views:.1f} inspector updates a second, GUI thread {busy:.0%} busy"
    row("LeNet's speed with curves and inspector live", measured)
