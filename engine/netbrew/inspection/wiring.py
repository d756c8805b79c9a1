"""How a net is wired, in a form that outlives the net and can cross threads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from netbrew.blob import Shape
from netbrew.inspection.backward_needs import BackwardNeed, backward_needs
from netbrew.inspection.layer_key import LayerKey, keys_of
from netbrew.layers.base import Window
from netbrew.layers.registry import is_a, is_source
from netbrew.net.net import Net


class NodeTop(NamedTuple):
    """A top of one of `Net.nodes`, among which are the inserted splits."""

    node: int
    top: int


@dataclass(frozen=True)
class NodeInfo:
    key: LayerKey
    type: str
    inserted: bool  # a split that is not in the file
    is_source: bool
    need_backward: bool
    sources: tuple[NodeTop, ...]  # where each bottom comes from
    differentiable: tuple[bool, ...]  # for each bottom
    top_names: tuple[str, ...]
    top_shapes: tuple[Shape, ...]
    windows: tuple[Window, ...] | None
    in_training: BackwardNeed  # `need_backward` is also true where only the inspector wants it


Wiring = tuple[NodeInfo, ...]


def wiring_of(net: Net) -> Wiring:
    writers: dict[int, NodeTop] = {}
    infos = []
    keys = keys_of([node.layer.name for node in net.nodes])
    needs = backward_needs(net)
    for index, (node, key) in enumerate(zip(net.nodes, keys, strict=True)):
        shapes = [blob.shape for blob in node.bottom]
        infos.append(
            NodeInfo(
                key,
                node.layer.layer_param.type,
                node.definition is None,
                is_source(node.layer.layer_param),
                node.need_backward,
                tuple(writers[id(blob)] for blob in node.bottom),
                tuple(map(node.layer.differentiable, range(len(node.bottom)))),
                tuple(node.top_names),
                tuple(blob.shape for blob in node.top),
                node.layer.windows(shapes) if shapes else None,
                needs[index],
            )
        )
        writers |= {id(blob): NodeTop(index, top) for top, blob in enumerate(node.top)}
    return tuple(infos)


def find(wiring: Wiring, key: LayerKey) -> int | None:
    return next((index for index, info in enumerate(wiring) if info.key == key), None)


def readers_of(wiring: Wiring, top: NodeTop) -> list[tuple[int, int]]:
    """The node and bottom that read a top. There is at most one, as splits are inserted."""
    return [
        (node, bottom)
        for node, info in enumerate(wiring)
        for bottom, source in enumerate(info.sources)
        if source == top
    ]


def feeds_only_indices(wiring: Wiring, port: NodeTop) -> bool:
    """Whether a top is read, but only as labels or the like, which get no gradient."""
    uses = [
        differentiable
        for info in wiring[port.node + 1 :]
        for source, differentiable in zip(info.sources, info.differentiable, strict=True)
        if not info.inserted and origin(wiring, source) == port
    ]
    return bool(uses) and not any(uses)


def origin(wiring: Wiring, port: NodeTop) -> NodeTop:
    """Looks through inserted splits."""
    return wiring[port.node].sources[0] if wiring[port.node].inserted else port


class MaskWire(NamedTuple):
    """The two nodes that a pooling mask joins."""

    pooling: int | None  # None where the mask comes from another kind of layer
    upsample: int


def mask_wire(wiring: Wiring, node: int) -> MaskWire | None:
    """For an Upsample with a mask, or for a Pooling whose mask one reads."""
    for reader, info in enumerate(wiring[node:], node):
        if info.sources[1:] and is_a(info.type, "Upsample"):
            source = origin(wiring, info.sources[1])
            is_mask = source.top == 1 and is_a(wiring[source.node].type, "Pooling")
            wire = MaskWire(source.node if is_mask else None, reader)
            if node in wire:
                return wire
    return None
