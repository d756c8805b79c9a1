"""The range test: a short run at a rising rate, which shows the rates at which a net learns."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from netbrew.data.source import Array
from netbrew.solver.solver import Solver
from netbrew.training.plan import Plan

_LOWEST, _HIGHEST = 1e-6, 10.0
_STEPS = 60, 300  # for a slow net and for a quick one
_SECONDS = 15
_SMOOTHED = 0.05  # the share of the steps that each mean covers
_LEAST_FALL = 0.03


@dataclass(frozen=True)
class RateTest:
    rates: Array
    losses: Array  # smoothed; it ends where the loss ran away
    suggestion: float | None  # None if the loss fell at no rate


def find_rate(plan: Plan, progress: Callable[[int, int], object] = lambda *_: None) -> RateTest:
    """With the plan's own update rule and starting weights. It writes nothing."""
    with closing(_solver(plan, 1)) as solver:
        solver.iterate()  # which may compile kernels
        start = time.perf_counter()
        solver.iterate()
        steps = int(np.clip(_SECONDS / (time.perf_counter() - start), *_STEPS))
    growth, losses = (_HIGHEST / _LOWEST) ** (1 / steps), list[float]()
    with closing(_solver(plan, growth)) as solver:
        for step in range(steps):
            progress(step, steps)
            loss = solver.iterate()
            if not math.isfinite(loss) or (step > 5 and loss > 4 * abs(np.median(losses[:5]))):
                break
            losses.append(loss)
    rates, window = _LOWEST * growth ** np.arange(len(losses)), max(round(_SMOOTHED * steps), 1)
    means = np.array([np.mean(losses[max(n - window, 0) : n + 1]) for n in range(len(losses))])
    return RateTest(rates, means, _suggestion(rates[window:], means[window:]))


def _solver(plan: Plan, growth: float) -> Solver:
    param = copy.copy(plan.solver.param)
    for field in ("test_iter", "test_interval", "test_net", "test_net_param", "test_state"):
        param.ClearField(field)
    param.base_lr, param.lr_policy, param.gamma, param.average_loss = _LOWEST, "exp", growth, 1
    definition = replace(plan.solver, param=param)
    return Solver.build(definition, plan.net, seed=0, allow_python=plan.allow_python)


def _suggestion(rates: Array, losses: Array) -> float | None:
    """A tenth of the rate at the lowest loss, which is about to rise again there."""
    if not len(losses) or losses[0] - losses.min() <= _LEAST_FALL * abs(losses[0]):
        return None
    # On a flat floor the very lowest point is chance, so the first that comes near it counts.
    near = losses <= losses.min() + 0.03 * (losses[0] - losses.min())
    return float(f"{math.sqrt(rates[near][0] * rates[losses.argmin()]) / 10:.1g}")
