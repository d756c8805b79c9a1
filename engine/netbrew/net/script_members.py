"""What pycaffe's scripts use of a net beyond its passes: hooks, and members private by name."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from netbrew.blob import Blob, Floats
from netbrew.net.execution import Executor
from netbrew.net.named_blobs import NamedBlobs
from netbrew.net.nodes import Node

Hook = Callable[[int], object]  # takes the layer's place in `layers`


class ScriptMembers:
    nodes: list[Node]
    executor: Executor
    blobs: NamedBlobs
    blob_loss_weights: OrderedDict[str, float]
    inputs: list[str]
    outputs: list[str]

    def before_forward(self, hook: Hook) -> None:
        self.executor.hooks["before", False].append(hook)

    def after_forward(self, hook: Hook) -> None:
        self.executor.hooks["after", False].append(hook)

    def before_backward(self, hook: Hook) -> None:
        self.executor.hooks["before", True].append(hook)

    def after_backward(self, hook: Hook) -> None:
        self.executor.hooks["after", True].append(hook)

    def _forward(self, start: int, end: int) -> float:
        """By place in `layers`, giving the loss."""
        return self.executor.forward(start, end + 1)

    def _backward(self, start: int, end: int) -> None:
        self.executor.backward(end, start + 1)

    @property
    def _layer_names(self) -> list[str]:
        return [node.layer.name for node in self.nodes]

    @property
    def _blob_names(self) -> list[str]:
        return list(self.blobs)

    @property
    def _blobs(self) -> list[Blob]:
        return list(self.blobs.values())

    @property
    def _blob_loss_weights(self) -> list[float]:
        return list(self.blob_loss_weights.values())

    @property
    def _inputs(self) -> list[int]:
        return list(map(self._blob_names.index, self.inputs))

    @property
    def _outputs(self) -> list[int]:
        return list(map(self._blob_names.index, self.outputs))

    def _top_ids(self, layer: int) -> list[int]:
        return list(map(self._blob_names.index, self.nodes[layer].top_names))

    def _bottom_ids(self, layer: int) -> list[int]:
        return list(map(self._blob_names.index, self.nodes[layer].bottom_names))

    def _batch(self, blobs: Mapping[str, Floats]) -> Iterator[dict[str, Floats]]:
        """Whole batches, the last of them filled with zeros. One even for no samples."""
        first = next(iter(blobs))
        size = self.blobs[first].shape[0]
        for start in range(0, max(len(blobs[first]), 1), size):
            yield {name: _padded(each[start : start + size], size) for name, each in blobs.items()}


def _padded(values: Floats, size: int) -> Floats:
    return np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))
