"""Measures each layer now and then as a run trains."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey, keys_of
from netbrew.inspection.recording import Throttle
from netbrew.inspection.statistics import thinned
from netbrew.layers.registry import is_a
from netbrew.net.nodes import Node
from netbrew.solver.solver import Solver, Stage, Step

_MOST_VALUES = 20_000  # a size is estimated from so many of a blob's values
_EARLY = (0, 1, 2, 4, 8, 16, 32, 64)  # divergence is often over within the first second


@dataclass
class LayerHealth:
    """One layer's measures. Sizes are root mean squares, and None means not measured."""

    type: str
    learns: bool
    activation: float | None = None  # of top 0's data
    gradient: float | None = None  # of top 0's diff
    update_ratio: float | None = None  # of the weights' update to the weights
    dead: float | None = None  # for a ReLU, the share of channels that the whole batch left at 0
    milliseconds: float = 0.0  # forward and backward
    silent: Array | None = field(default=None, repr=False)  # which channels those are


@dataclass(frozen=True)
class Reading:
    iteration: int
    layers: Mapping[LayerKey, LayerHealth]  # in the order of the net


def root_mean_square(values: Array) -> float:
    some = thinned(values, _MOST_VALUES).astype(np.float64)
    return math.sqrt(float(np.square(some).mean())) if some.size else 0.0


class HealthWatcher:
    """A run's watcher. `deliver` is called on the run's thread."""

    def __init__(self, deliver: Callable[[Reading], None], interval: float = 1.0) -> None:
        self.throttle = Throttle(interval, share=0.01)
        self._deliver = deliver
        self._iteration = 0
        self._nodes: dict[int, LayerHealth] = {}
        self._began = self._seconds = 0.0

    def wants_steps(self, solver: Solver, last: bool) -> bool:
        self._iteration, self._nodes, self._seconds = solver.iter, {}, 0.0
        return (
            self.throttle.due or solver.iter in _EARLY or solver.iter == solver.param.max_iter - 1
        )

    def on_step(self, solver: Solver, step: Step) -> None:
        now = time.perf_counter()
        with np.errstate(all="ignore"):
            if step.index is not None:
                self._measure(solver.net.nodes[step.index], step.index, step, now - self._began)
            elif step.done:
                self._finish(solver.net.nodes)
        self._began = time.perf_counter()
        self._seconds += self._began - now
        if step.index is None and step.done:
            self.throttle.spent(self._seconds)

    def on_rest(self, solver: Solver) -> None:
        pass

    def _measure(self, node: Node, index: int, step: Step, seconds: float) -> None:
        if node.definition is None:
            return
        layer = node.layer
        if index not in self._nodes:
            learns = node.need_backward and any(layer.param_propagate_down)
            self._nodes[index] = LayerHealth(layer.layer_param.type, learns)
        health = self._nodes[index]
        if step.done:
            health.milliseconds += seconds * 1000
        if not node.top:
            return
        if step.stage is Stage.FORWARD and step.done:
            data = node.top[0].data
            health.activation = root_mean_square(data)
            leaks = layer.layer_param.relu_param.negative_slope
            if is_a(health.type, "ReLU") and not leaks and data.ndim > 1 and data.size:
                health.silent = data.max(axis=0).reshape(data.shape[1], -1).max(axis=1) == 0
                health.dead = float(health.silent.mean())
        elif step.stage is Stage.BACKWARD and not step.done and not layer.is_loss:
            health.gradient = root_mean_square(node.top[0].diff)

    def _finish(self, nodes: list[Node]) -> None:
        for index, health in self._nodes.items():
            if health.learns:
                layer = nodes[index].layer
                weights = layer.blobs[layer.param_propagate_down.index(True)]
                size = root_mean_square(weights.data)
                health.update_ratio = root_mean_square(weights.diff) / size if size else None
        keys = keys_of([node.layer.name for node in nodes])
        self._deliver(Reading(self._iteration, {keys[i]: h for i, h in self._nodes.items()}))
