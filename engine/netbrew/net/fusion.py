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
from netbrew.net.runners import NodeRunner


@dataclass
class FusedLayers:
    runners: list[NodeRunner]  # in forward order
    stages: affine.Stages

    def forward(self) -> None:
        first, kept = self.runners[0], None
        values = first.node.bottom[0].data
        first.save_bottom()
        if isinstance(first.node.layer, BatchNorm):
            first.node.layer.find_statistics(values)
            kept = self.runners[1].saved
        affine.forward(self.stages, values, first.node.top[0].data, kept.data if kept else None)

    def backward(self) -> None:
        first = self.runners[0]
        sums: Sequence[affine.Sum | None] = ()
        kept = first.backward_top[0]
        for runner in self.runners:
            if isinstance(runner.node.layer, Scale):
                sums = runner.node.layer.sums(runner.node.propagate_down, runner.node.bottom)
                kept = runner.backward_bottom[0]
        diff = first.node.top[0].diff
        affine.backward(self.stages, diff, kept.data, diff, *sums)


def fuse(runners: Sequence[NodeRunner], backward: bool) -> list[NodeRunner | FusedLayers]:
    """In forward order, as the runners are."""
    fused: list[NodeRunner | FusedLayers] = []
    index = 0
    while index < len(runners):
        chain = _chain(runners[index : index + 3], backward)
        fused.append(chain or runners[index])
        index += len(chain.runners) if chain else 1
    return fused


def _chain(runners: Sequence[NodeRunner], backward: bool) -> FusedLayers | None:
    chain: FusedLayers | None = None
    for runner in runners:
        node, layer = runner.node, runner.node.layer
        # Backward, a chain writes one diff, which must be all that its layers would have written.
        if len(node.bottom) != 1 or (backward and not (node.in_place and node.propagate_down[0])):
            break
        if chain is None:
            if isinstance(layer, BatchNorm):
                chain = FusedLayers([runner], layer.stages)
            elif isinstance(layer, Scale):
                chain = FusedLayers([runner], layer.stages(node.bottom))
            else:
                break
            continue
        stages = chain.stages
        if not node.in_place or node.producers[0] is not chain.runners[-1].node or stages.rectify:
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
        chain.runners.append(runner)
    return chain if chain and len(chain.runners) > 1 else None
