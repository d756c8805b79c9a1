"""Replays recorded passes on copies of the net, so that inspecting never disturbs a run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.inspection.capture import Capture, LayerCapture, Request
from netbrew.inspection.indices import Array, index_at
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import Goal, NetSetup, PassRecord, Unit
from netbrew.inspection.recording import PassRecorder, copy_parameters, shares_parameters
from netbrew.inspection.stand_ins import fed_definition
from netbrew.inspection.wiring import Wiring, find, wiring_of
from netbrew.net.net import Net
from netbrew.solver.solver import Stage, Step

_NETS_KEPT = 2
Checkpoint = Callable[[], None]  # called between layers; raises to abandon the work


@dataclass(frozen=True)
class Replica:
    """A net with Input layers in place of its data layers."""

    net: Net
    wiring: Wiring

    def load(self, record: PassRecord) -> None:
        for node, info in zip(self.net.nodes, self.wiring, strict=True):
            if info.is_source:
                for name, blob in zip(node.top_names, node.top, strict=True):
                    blob.data[...] = record.inputs[name]
            for blob, values in zip(
                node.layer.blobs, record.weights.get(info.key, ()), strict=False
            ):
                if values.shape != blob.shape:
                    raise NetbrewError(
                        "Its weights do not fit this input. Give one of the size it was made for.",
                        layer=info.key.name,
                    )
                blob.data[...] = values
            state = record.states.get(info.key, {})
            for name, live in node.layer.carried_state().items():
                live[...] = state.get(name, 0)

    @property
    def has_loss(self) -> bool:
        return any(any(node.layer.loss_weights) for node in self.net.nodes)

    def node_of(self, unit: Goal) -> int:
        index = find(self.wiring, unit.layer)
        if index is None:
            raise NetbrewError("This pass does not go through the layer.", layer=unit.layer.name)
        return index

    def strongest_output(self, sample: int) -> Unit | None:
        """After a forward pass: the largest value of the last top that has a gradient."""
        for node, info in zip(self.net.nodes[::-1], self.wiring[::-1], strict=True):
            if node.top and node.top[0].count and any(node.propagate_down) and not info.inserted:
                values = node.top[0].data
                leading = (min(sample, len(values) - 1),) if values.ndim > 1 else ()
                place = index_at(values[leading].argmax(), values[leading].shape)
                return Unit(info.key, 0, (*leading, *place))
        return None

    def steps(self, goal: Goal | None, sample: int = 0) -> Iterator[tuple[Step, Goal | None]]:
        """Yields before and after each layer, with the goal, at which the backward pass starts.

        With no goal it starts at the loss, or in a net with none at the sample's largest output.
        """
        nodes, executor = self.net.nodes, self.net.executor
        # Past the goal too: a later in-place layer saves the top that its backward pass reads.
        for index in range(len(nodes)):
            yield Step(Stage.FORWARD, index, False), goal
            executor.forward(index, index + 1)
            yield Step(Stage.FORWARD, index, True), goal
        if goal is None and not self.has_loss:
            goal = self.strongest_output(sample)
        self._seed_diffs(goal)
        for index in range(len(nodes) - 1 if goal is None else self.node_of(goal), -1, -1):
            if nodes[index].need_backward:
                yield Step(Stage.BACKWARD, index, False), goal
                executor.backward(index, index + 1)
                yield Step(Stage.BACKWARD, index, True), goal

    def _seed_diffs(self, goal: Goal | None) -> None:
        self.net.clear_param_diffs()
        for node in self.net.nodes:
            for blob, weight in zip(node.top, node.layer.loss_weights, strict=True):
                blob.diff[...] = weight if goal is None else 0
        if goal is not None:
            blob = self.net.nodes[self.node_of(goal)].top[goal.top]
            blob.diff[...] = goal.diff(blob.shape)


class Replayer:
    """Keeps the nets that it used last. For one thread at a time."""

    def __init__(self, checkpoint: Checkpoint = lambda: None) -> None:
        self.checkpoint = checkpoint
        self._kept: list[tuple[object, Replica]] = []

    def replica(self, record: PassRecord) -> Replica:
        """A net with the record's inputs and weights, ready for a forward pass."""
        key = record.setup, record.input_shapes
        replica = next((each for other, each in self._kept if other == key), None)
        self._kept = [entry for entry in self._kept if entry[1] is not replica][1 - _NETS_KEPT :]
        replica = replica or _build(*key)
        self._kept.append((key, replica))
        replica.load(record)
        return replica

    def forget(self) -> None:
        self._kept = []

    def capture(self, record: PassRecord, request: Request) -> Capture:
        replica = self.replica(record)
        recorder, goal = PassRecorder(replica.net, replica.wiring, request), None
        for step, goal in replica.steps(record.top_diff, request.sample):  # noqa: B007
            self.checkpoint()
            recorder.on_step(step)
            if step == record.progress:
                break
        if shares_parameters(replica.net) and record.progress is None and not record.gradients:
            record = replace(record, gradients=copy_parameters(replica.net, replica.wiring, "diff"))
        return replace(recorder.capture(record), goal=goal)

    def layers(self, capture: Capture, keys: Sequence[LayerKey]) -> list[LayerCapture]:
        """Any layers of a capture's pass, which is replayed for those that it does not hold."""
        layers = dict(capture.layers)
        if missing := tuple(key for key in keys if key not in layers):
            request = Request(sample=capture.request.sample, others=missing)
            layers |= self.capture(capture.record, request).layers
        return [layers[key] for key in keys]

    def played(self, record: PassRecord) -> Net:
        """A net after the record's whole pass, with only the gradients that its file asks for."""
        plain = replace(record, setup=replace(record.setup, force_backward=False))
        replica = self.replica(plain)
        for _ in replica.steps(None):
            self.checkpoint()
        return replica.net

    def on_sample(self, record: PassRecord, inputs: Mapping[str, Array]) -> PassRecord:
        """The record's weights on a batch of one, or of copies where the net needs a full batch."""
        alone = record.tested(inputs)
        try:
            self.replica(alone)
        except NetbrewError:
            if record.batch_size == 1:
                raise
            copies = {k: np.repeat(v, record.batch_size, axis=0) for k, v in inputs.items()}
            return record.tested(copies)
        return alone

    def saliency(self, record: PassRecord, unit: Unit) -> Array | None:
        """The gradient of one unit with respect to the image, for the whole batch."""
        forced = replace(record, setup=replace(record.setup, force_backward=True))
        replica = self.replica(forced)
        for _ in replica.steps(unit):
            self.checkpoint()
        for node, info in zip(replica.net.nodes, replica.wiring, strict=True):
            if info.is_source and record.image_name in node.top_names:
                return node.top[node.top_names.index(record.image_name)].diff.copy()
        return None


def next_stop(wiring: Wiring, progress: Step | None, stage: Stage) -> Step | None:
    """Where a debugger's step leads in a replay. After the last layer it starts again."""
    written = [index for index, info in enumerate(wiring) if not info.inserted]
    stops = [Step(Stage.FORWARD, index, True) for index in written]
    stops += [
        Step(Stage.BACKWARD, index, True)
        for index in reversed(written)
        if wiring[index].need_backward and wiring[index].sources
    ]
    start = stops.index(progress) + 1 if progress in stops else 0
    return next((stop for stop in stops[start:] + stops if stop.stage is stage), None)


def _build(setup: NetSetup, shapes: Mapping[str, Shape]) -> Replica:
    net = Net.build(
        fed_definition(setup, shapes),
        setup.phase,
        seed=setup.seed,
        allow_python=setup.allow_python,
        force_backward=setup.force_backward,
    )
    return Replica(net, wiring_of(net))
