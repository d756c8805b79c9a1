"""ForwardPass: some of a net's layers, run for their outputs alone."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from netbrew.blob import Shape
from netbrew.inference.chains import join_chains
from netbrew.inference.convolutions import PackedLayer
from netbrew.inference.lowering import lower
from netbrew.inference.operations import Operation, clear_border
from netbrew.inference.tensors import Tensor, lay_out
from netbrew.jit import Replay
from netbrew.net.execution import Executor
from netbrew.net.nodes import Node


class ForwardPass:
    """Reads the blobs that come into `nodes`, and fills those that no layer among them reads.

    The weights must not change after the first run. With `release`, convolutions give theirs up
    once they are packed, so that the net is good for nothing else.
    """

    def __init__(self, nodes: Sequence[Node], *, release: bool = False) -> None:
        self._nodes, self._release = list(nodes), release
        inside = set(nodes)
        self._inputs = [
            blob
            for node in nodes
            for blob, producer in zip(node.bottom, node.producers, strict=True)
            if producer not in inside
        ]
        self._packed: dict[Node, PackedLayer] = {}
        self._planned_for: list[Shape] | None = None
        self._stages: list[Callable[[], object]] = []

    def run(self) -> None:
        if self._planned_for != (shapes := [blob.shape for blob in self._inputs]):
            self._planned_for, self._stages = None, []  # first, to let go of the old memory
            self._plan()
            self._planned_for = shapes
        for stage in self._stages:
            stage()

    def _plan(self) -> None:
        for node in self._nodes:
            with node.blamed():
                node.layer.reshape(node.bottom, node.top)
        graph = lower(self._nodes, self._packed, self._release)
        stages = join_chains(graph.operations)
        ordered = sorted(stages, key=stages.__getitem__)
        for operation in ordered:
            operation.claim_borders()
        lay_out([[*each.inputs, *filter(None, [each.output])] for each in ordered])
        first_writers = {each.output.owner: each for each in reversed(ordered) if each.output}
        for stage in sorted({*stages.values(), *graph.layers}):
            if stage in graph.layers:
                self._stages.append(Executor(graph.layers[stage]).forward)
            else:
                own = [each for each in ordered if stages[each] == stage]
                self._stages.append(_recorded(own, first_writers))


def _recorded(
    operations: list[Operation], first_writers: dict[Tensor, Operation]
) -> Callable[[], None]:
    replay, blobs = Replay(), [blob for each in operations for blob in each.blobs]
    launch = functools.partial(_launch, operations, first_writers)
    return lambda: replay.play(launch, sum([blob.layout for blob in blobs]))


def _launch(operations: list[Operation], first_writers: dict[Tensor, Operation]) -> None:
    for operation in operations:
        output = operation.output
        if output is not None and first_writers[output.owner] is operation:
            clear_border(output.owner)
        if (output or operation.inputs[0]).cell_count:
            operation.launch()
