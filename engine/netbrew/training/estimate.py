"""How long a solver will take, from a moment of its real work on this computer."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from netbrew.data.importing.reader import Progress, no_progress
from netbrew.prototxt.definition import NetDefinition, SolverDefinition
from netbrew.solver.solver import Solver

_MEASURED_SECONDS = 0.6


def training_seconds(
    definition: SolverDefinition, net: NetDefinition, progress: Progress = no_progress
) -> float:
    """With its tests. Needs no weights, since their values do not change the time."""

    def seconds_for(work: Callable[[], object], allowed: float) -> float:
        progress("Timing this computer", 0, 0)
        work()  # which may compile kernels
        start, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < allowed:
            progress("Timing this computer", 0, 0)
            work()
            count += 1
        return spent / max(count, 1)

    param = copy.copy(definition.param)
    param.ClearField("weights")
    with closing(Solver.build(replace(definition, param=param), net)) as solver:
        seconds = param.max_iter * seconds_for(solver.iterate, _MEASURED_SECONDS)
        for test_net, batches in zip(solver.test_nets, param.test_iter, strict=True):
            passes = batches * (param.max_iter // param.test_interval + param.test_initialization)
            seconds += passes * seconds_for(test_net.executor.forward, _MEASURED_SECONDS / 4)
    return seconds


def roughly(seconds: float) -> str:
    """Such as "about 40 seconds", with no more digits than an estimate deserves."""
    if seconds < 7.5:
        return "a few seconds"
    if seconds < 100:
        return f"about {5 * round(seconds / 5)} seconds"
    return f"about {round(seconds / 60):,} minutes"
