"""Runs a net's layers forward and backward."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from netbrew.blob import Blob
from netbrew.nodes import Node


@dataclass(eq=False)
class _Task:
    """A node, with the blobs that its backward pass is handed in place of overwritten ones."""

    node: Node
    backward_bottom: list[Blob]
    backward_top: list[Blob]
    saved: Blob | None = None  # its bottom from before it worked in place, if that is needed
    layout: int = field(default=-1)

    def current_layout(self) -> int:
        node = self.node
        return sum(blob.layout for blob in (*node.bottom, *node.top, *node.layer.blobs))


class Executor:
    def __init__(self, nodes: list[Node]) -> None:
        tasks = {node: _Task(node, list(node.bottom), list(node.top)) for node in nodes}
        self._tasks = list(tasks.values())
        for task in self._tasks:
            if task.node.in_place:
                _save_if_needed(task, tasks[task.node.producers[0]])

    def invalidate(self) -> None:
        """Call after changing what a layer was given, other than its blobs."""
        for task in self._tasks:
            task.layout = -1

    def reshape(self) -> None:
        for task in self._tasks:
            with task.node.blamed():
                _reshape(task)

    def forward(self, start: int = 0, stop: int | None = None) -> float:
        """Runs `nodes[start:stop]`, and gives their share of the loss."""
        loss = 0.0
        with np.errstate(all="ignore"):
            for task in self._tasks[start:stop]:
                node, layer = task.node, task.node.layer
                with node.blamed():
                    if layer.reshapes_each_pass or task.layout != task.current_layout():
                        _reshape(task)
                    if task.saved is not None:
                        task.saved.data[...] = node.bottom[0].data
                    layer.forward(node.bottom, node.top)
                for weight, top in zip(layer.loss_weights, node.top, strict=True):
                    if weight:
                        loss += weight * float(top.data.sum(dtype=np.float64))
        return loss

    def backward(self, start: int = 0, stop: int | None = None) -> None:
        """Runs `nodes[start:stop]` from last to first."""
        with np.errstate(all="ignore"):
            for task in reversed(self._tasks[start:stop]):
                node = task.node
                if node.need_backward:
                    with node.blamed():
                        if task.layout != task.current_layout():
                            _reshape(task)
                        node.layer.backward(
                            task.backward_top, node.propagate_down, task.backward_bottom
                        )


def _save_if_needed(task: _Task, producer: _Task) -> None:
    """Gradients must be those of the same net written without in-place layers."""
    node, blob = task.node, task.node.bottom[0]
    for_itself = node.need_backward and node.layer.backward_reads_bottom
    for_producer = producer.node.need_backward and producer.node.layer.backward_reads_top
    if for_itself or for_producer:
        task.saved = Blob()
        task.saved.share_diff(blob)
        task.backward_bottom[0] = task.saved
        producer.backward_top[producer.node.top.index(blob)] = task.saved


def _reshape(task: _Task) -> None:
    node = task.node
    node.layer.reshape(node.bottom, node.top)
    if task.saved is not None:
        task.saved.reshape(*node.bottom[0].shape)
    for weight, top in zip(node.layer.loss_weights, node.top, strict=True):
        if weight:
            top.diff[...] = weight
    task.layout = task.current_layout()
