"""Takes captures from a run as it trains, seldom enough not to slow it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from netbrew.analysis.learning_rate import learning_rate
from netbrew.inspection.capture import Capture, LayerRecorder, Request, mask_of, thumbnail
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import ByLayer, NetSetup, ParamState, PassRecord, SolverStep
from netbrew.inspection.wiring import Wiring, mask_wire, wiring_of
from netbrew.net.net import Net
from netbrew.solver.solver import Solver, Stage, Step

_BLOWING_UP = 4  # times the first loss
_FIRST_ITERATIONS = 4


class Throttle:
    """Due every `interval` seconds, or more seldom if the work would exceed `share` of the time."""

    def __init__(self, interval: float, share: float) -> None:
        self.interval, self.share = interval, share
        self._next = 0.0

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    def spent(self, seconds: float) -> None:
        self._next = time.monotonic() + max(self.interval, seconds / self.share)

    def hurry(self) -> None:
        self._next = 0.0


class PassRecorder:
    """The requested layer and the thumbnails of one pass."""

    def __init__(self, net: Net, wiring: Wiring, request: Request) -> None:
        self._net, self._wiring, self._request = net, wiring, request
        wanted = set[int]()
        for index, info in enumerate(wiring):
            if info.key in (request.layer, request.beside):  # shown with its mask's other end
                wanted.update(end for end in mask_wire(wiring, index) or () if end is not None)
            if info.key in (request.layer, request.beside, *request.others):
                wanted.add(index)
        self._layers = [LayerRecorder(net.nodes[index], index, wiring) for index in sorted(wanted)]
        self._thumbnails: dict[LayerKey, Array] = {}

    def on_step(self, step: Step) -> None:
        for recorder in self._layers:
            recorder.on_step(step)
        if step.stage is Stage.FORWARD and step.done and step.index is not None:
            info, tops = self._wiring[step.index], self._net.nodes[step.index].top
            if tops and not info.inserted:
                small = thumbnail(tops[0], self._request.sample)
                if small is not None:
                    self._thumbnails[info.key] = small

    def capture(self, record: PassRecord) -> Capture:
        layers = {each.layer.info.key: each.finished(record) for each in self._layers}
        return Capture(record, self._wiring, self._request, layers, dict(self._thumbnails))


def setup_of(net: Net) -> NetSetup:
    layers = tuple(node.definition for node in net.nodes if node.definition is not None)
    return NetSetup(net.definition, net.phase, layers, net.seed, net.allow_python)


def record_of(net: Net, wiring: Wiring, title: str) -> PassRecord:
    """The net as it stands before a pass; the inputs are those that it holds now."""
    inputs: dict[str, Array] = {}
    states, class_names = {}, None
    for node, info in zip(net.nodes, wiring, strict=True):
        if info.is_source:
            inputs |= {n: b.data.copy() for n, b in zip(node.top_names, node.top, strict=True)}
            class_names = class_names or getattr(node.layer, "class_names", None)
        else:
            states[info.key] = {k: v.copy() for k, v in node.layer.carried_state().items()}
    weights = copy_parameters(net, wiring, "data")
    return PassRecord(setup_of(net), title, inputs, weights, states, class_names or ())


def copy_parameters(net: Net, wiring: Wiring, part: str) -> ByLayer:
    return {
        info.key: [getattr(blob, part).copy() for blob in node.layer.blobs]
        for node, info in zip(net.nodes, wiring, strict=True)
        if node.layer.blobs
    }


def shares_parameters(net: Net) -> bool:
    return sum(len(node.layer.blobs) for node in net.nodes) > len(net.parameters)


def _before_update(solver: Solver, wiring: Wiring) -> SolverStep:
    parameters, norm = solver.net.parameters, None
    by_address = {
        each.blob.data.ctypes.data: ParamState(
            each.lr_mult,
            each.decay_mult,
            [blob.data.copy() for blob in solver.history[number :: len(parameters)]],
        )
        for number, each in enumerate(parameters)
    }
    states = {
        info.key: [by_address[blob.data.ctypes.data] for blob in node.layer.blobs]
        for node, info in zip(solver.net.nodes, wiring, strict=True)
    }
    if solver.param.clip_gradients >= 0:
        diffs = (each.blob.diff.reshape(-1) for each in parameters)
        norm = math.sqrt(sum(np.einsum("i,i", diff, diff, dtype=np.float64) for diff in diffs))
    return SolverStep(solver.param, solver.iter, solver.rate, norm, states)


def _after_update(solver: Solver, before: SolverStep) -> SolverStep:
    """The rate and settings may have been changed while the run was paused at the update."""
    rate = learning_rate(solver.param, before.iteration) * solver.rate_scale
    return replace(before, param=deepcopy(solver.param), rate=rate)


def unrecorded_capture(net: Net, wiring: Wiring, iteration: int) -> Capture:
    """Every layer, from what a pass that was not recorded has left in memory.

    That pass cannot be replayed, as its weights are gone. So is what in-place layers overwrote.
    """
    last_writers = {id(blob): node for node in net.nodes for blob in node.top}
    data = {id(blob): blob.data.copy() for node in net.nodes for blob in node.top}
    layers, thumbnails = {}, {}
    for index, (node, info) in enumerate(zip(net.nodes, wiring, strict=True)):
        layer = LayerRecorder(node, index, wiring).layer
        bottoms = [
            replace(copy, data=data[id(blob)] if last_writers[id(blob)] is producer else None)
            for copy, blob, producer in zip(layer.bottoms, node.bottom, node.producers, strict=True)
        ]
        tops = [
            replace(copy, data=data[id(blob)] if last_writers[id(blob)] is node else None)
            for copy, blob in zip(layer.tops, node.top, strict=True)
        ]
        layers[info.key] = replace(
            layer, bottoms=tuple(bottoms), tops=tuple(tops), mask=mask_of(node, layer)
        )
        if tops and tops[0].data is not None and (small := thumbnail(node.top[0], 0)) is not None:
            thumbnails[info.key] = small
    record = replace(record_of(net, wiring, f"Iteration {iteration:,}"), iteration=iteration)
    record = replace(record, updated=record.weights)
    return Capture(record, wiring, Request(), layers, thumbnails, is_unrecorded=True)


class CaptureWatcher:
    """A run's watcher. Any thread may set `request`; `deliver` is called on the run's thread."""

    def __init__(self, deliver: Callable[[Capture], None], interval: float = 0.5) -> None:
        self.request = Request()
        self.throttle = Throttle(interval, share=0.02)
        self._deliver = deliver
        self._net: Net | None = None
        self.wiring: Wiring = ()
        self._pass: tuple[PassRecorder, PassRecord] | None = None
        self._inputs: dict[str, Array] = {}
        self._last: Step | None = None
        self._seconds = 0.0
        self._first_loss = math.nan

    def wants_steps(self, solver: Solver, last: bool) -> bool:
        if solver.net is not self._net:
            self._first_loss = math.nan
        elif math.isnan(self._first_loss):
            self._first_loss = abs(solver.loss)
        # The pass that ends a diverging run is the one that people want to see.
        blowing_up = abs(solver.loss) > _BLOWING_UP * self._first_loss > 0
        return last or blowing_up or solver.iter < _FIRST_ITERATIONS or self.throttle.due

    def on_step(self, solver: Solver, step: Step) -> None:
        began, net = time.perf_counter(), solver.net
        if step == Step(Stage.FORWARD, 0, False):
            self._begin(solver)
        if self._pass is None:
            return
        recorder, record = self._pass
        recorder.on_step(step)
        if step.stage is Stage.FORWARD and step.done and step.index is not None:
            node = net.nodes[step.index]
            if self.wiring[step.index].is_source:
                for name, blob in zip(node.top_names, node.top, strict=True):
                    self._inputs[name] = blob.data.copy()
        elif step.stage is Stage.UPDATE and step.done:
            updates, updated = (
                copy_parameters(net, self.wiring, part) for part in ("diff", "data")
            )
            used = record.solver_step and _after_update(solver, record.solver_step)
            record = replace(record, updates=updates, updated=updated, solver_step=used)
        elif step.stage is Stage.UPDATE:
            record = replace(record, solver_step=_before_update(solver, self.wiring))
            if shares_parameters(net) or solver.param.iter_size > 1:
                record = replace(record, gradients=copy_parameters(net, self.wiring, "diff"))
        self._pass = recorder, record
        self._last = step if step.done else self._last
        self._seconds += time.perf_counter() - began
        if step.stage is Stage.UPDATE and step.done and self.throttle.due:
            self.throttle.spent(self._seconds)
            self.on_rest(solver)

    def on_rest(self, solver: Solver) -> None:
        """Delivers the latest pass, as far as it has come."""
        if self._pass is None or self._last is None or solver.net is not self._net:
            return
        recorder, record = self._pass
        if record.iteration not in (solver.iter, solver.iter - 1):  # the run broke off unwatched
            self._deliver(unrecorded_capture(solver.net, self.wiring, solver.iter - 1))
            return
        progress = None if self._last.stage is Stage.UPDATE else self._last
        record = replace(record, inputs=dict(self._inputs), progress=progress)
        self._deliver(recorder.capture(record))

    def forget(self) -> None:
        """Lets go of the last run's net. Only for when no run is in progress."""
        self._net = self._pass = self._last = None

    def _begin(self, solver: Solver) -> None:
        net = solver.net
        if net is not self._net:
            self._net, self.wiring = net, wiring_of(net)
        record = record_of(net, self.wiring, f"Iteration {solver.iter:,}")
        self._inputs, self._last, self._seconds = dict(record.inputs), None, 0.0
        recorder = PassRecorder(net, self.wiring, self.request)
        self._pass = recorder, replace(record, iteration=solver.iter, passes=solver.param.iter_size)
