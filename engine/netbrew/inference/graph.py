"""A forward pass as it is put together: operations on tensors, and layers left as they are."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from netbrew.blob import Blob
from netbrew.inference.filters import Filter, Phase
from netbrew.inference.operations import Operation, Reorder
from netbrew.inference.tensors import Tensor
from netbrew.jit import LANES
from netbrew.net.nodes import Node


@dataclass(eq=False)
class Value:
    """One version of a blob. Each is had as a tensor, in the blob, or both, from some stage on.

    Operations run in the even stages, and ordinary layers in the odd ones between them. Each
    takes the first stage that it can, so that a pass returns to Python as seldom as possible.
    """

    blob: Blob
    tensor: Tensor | None = None
    blob_stage: int | None = None
    open_filter: Filter | None = None  # its maker, while that may still take in the next layer


@dataclass
class Graph:
    operations: dict[Operation, int] = field(default_factory=dict)  # in order, with their stages
    layers: defaultdict[int, list[Node]] = field(default_factory=lambda: defaultdict(list))
    values: dict[Blob, Value] = field(default_factory=dict)  # the latest in each blob
    _stages: dict[Tensor, int] = field(default_factory=dict)

    def value(self, blob: Blob) -> Value:
        """A blob that nothing here has written is filled before the pass."""
        return self.values.setdefault(blob, Value(blob, blob_stage=-1))

    def has_tensor(self, blob: Blob) -> bool:
        return self.value(blob).tensor is not None

    def tensor(self, blob: Blob) -> Tensor:
        value = self.value(blob)
        if value.tensor is None:
            assert value.blob_stage is not None
            value.tensor = Tensor((*blob.shape, 1, 1)[:4], is_tight=blob.channels < LANES)
            self.add(Reorder([], value.tensor, value.blob), value.blob_stage + 1)
        return value.tensor

    def fill(self, blob: Blob) -> int:
        """Has the blob hold its value, and gives the first stage in which a layer may read it."""
        value = self.value(blob)
        if value.blob_stage is None:
            assert value.tensor is not None
            value.blob_stage = self.add(Reorder([value.tensor], None, value.blob)) + 1
        return value.blob_stage

    def add(self, operation: Operation, earliest: int = 0) -> int:
        """At the end, even if it was there before."""
        stage = max(
            [earliest, self.operations.pop(operation, 0), *map(self.stage, operation.inputs)]
        )
        self.operations[operation] = stage
        if operation.output is not None:
            self._stages[operation.output] = stage
        return stage

    def stage(self, tensor: Tensor) -> int:
        return self._stages[tensor]

    def make(self, operation: Operation, top: Blob) -> None:
        self.add(operation)
        opened = operation if isinstance(operation, Filter) else None
        self.values[top] = Value(top, operation.output, open_filter=opened)

    def view(self, tensor: Tensor, top: Blob, sources: list[Tensor]) -> None:
        """For a tensor that needs no work, because it shares the memory of `sources`."""
        self._stages[tensor] = max(map(self.stage, sources))
        self.values[top] = Value(top, tensor)

    def filter_for(self, bottom: Blob, *, summing: bool) -> Filter:
        """The filter that made the blob if it can do one thing more, or else a new one."""
        maker = self.value(bottom).open_filter
        if maker is not None and (maker.takes_sum if summing else maker.takes_activation):
            return maker
        source = self.tensor(bottom)
        phases = [Phase.of_factors(source)]
        return Filter([source], Tensor(source.shape), phases, np.zeros(source.channels))

    def leave(self, node: Node, *, reads_bottoms: bool = True) -> None:
        """Has the layer run as it does in a Net."""
        stage = max([1, *map(self.fill, node.bottom if reads_bottoms else ())])
        self.layers[stage].append(node)
        self.values.update((top, Value(top, blob_stage=stage)) for top in node.top)
