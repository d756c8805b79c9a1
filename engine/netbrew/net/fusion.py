"""Runs BatchNorm, Scale and ReLU as one pass where they follow each other in place.

The bits are those of running them one at a time, and every blob ends up holding the same.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from netbrew.kernels import affine
from netbrew.layers.batch_norm import BatchNorm
from netbrew.layers.relu import ReLU
from netbrew.layers.scale import Scale
from netbrew.net.passes import Task


@dataclass
class Chain:
    tasks: list[Task]  # in forward order
    stages: affine.Stages

    def forward(self) -> None:
        first, kept = self.tasks[0], None
        values = first.node.bottom[0].data
        first.save_bottom()
        if isinstance(first.node.layer, BatchNorm):
            first.node.layer.find_statistics(values)
            kept = self.tasks[1].saved
        affine.forward(self.stages, values, first.node.top[0].data, kept.data if kept else None)

    def backward(self) -> None:
        first = self.tasks[0]
        sums: Sequence[affine.Sum | None] = ()
        kept = first.backward_top[0]
        for task in self.tasks:
            if isinstance(task.node.layer, Scale):
                sums = task.node.layer.sums(task.node.propagate_down, task.node.bottom)
                kept = task.backward_bottom[0]
        diff = first.node.top[0].diff
        affine.backward(self.stages, diff, kept.data, diff, *sums)


def fuse(tasks: Sequence[Task], backward: bool) -> list[Task | Chain]:
    """In forward order, as the tasks are."""
    fused: list[Task | Chain] = []
    index = 0
    while index < len(tasks):
        chain = _chain(tasks[index : index + 3], backward)
        fused.append(chain or tasks[index])
        index += len(chain.tasks) if chain else 1
    return fused


def _chain(tasks: Sequence[Task], backward: bool) -> Chain | None:
    chain: Chain | None = None
    for task in tasks:
        node, layer = task.node, task.node.layer
        # Backward, a chain writes one diff, which must be all that its layers would have written.
        if len(node.bottom) != 1 or (backward and not (node.in_place and node.propagate_down[0])):
            break
        if chain is None:
            if isinstance(layer, BatchNorm):
                chain = Chain([task], layer.stages)
            elif isinstance(layer, Scale):
                chain = Chain([task], layer.stages(node.bottom))
            else:
                break
            continue
        stages = chain.stages
        if not node.in_place or node.producers[0] is not chain.tasks[-1].node or stages.rectify:
            break
        if isinstance(layer, Scale) and stages.factors is None:
            own = layer.stages(node.bottom)
            if own.sizes != stages.sizes:
                break
            chain.stages = replace(stages, factors=own.factors, bias=own.bias)
        elif isinstance(layer, ReLU) and layer.slope == 0:
            chain.stages = replace(stages, rectify=True)
        else:
            break
        chain.tasks.append(task)
    return chain if chain and len(chain.tasks) > 1 else None
