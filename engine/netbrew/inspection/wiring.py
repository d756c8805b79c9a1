"""How a net is wired, in a form that outlives the net and can cross threads."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from netbrew.blob import Shape
from netbrew.inspection.pooling import Box
from netbrew.inspection.summary import Index
from netbrew.layers.base import Window
from netbrew.layers.registry import is_a, is_source
from netbrew.net.net import Net


class LayerKey(NamedTuple):
    """Names a layer across nets, phases and edits of the file."""

    name: str
    repeat: int = 0  # how many earlier layers of its phase have the same name


class Port(NamedTuple):
    node: int
    top: int


@dataclass(frozen=True)
class NodeInfo:
    key: LayerKey
    type: str
    inserted: bool  # a split that is not in the file
    is_source: bool
    need_backward: bool
    sources: tuple[Port, ...]  # where each bottom comes from
    differentiable: tuple[bool, ...]  # for each bottom
    top_names: tuple[str, ...]
    top_shapes: tuple[Shape, ...]
    windows: tuple[Window, ...] | None


Wiring = tuple[NodeInfo, ...]


def keys_of(names: list[str]) -> list[LayerKey]:
    seen: Counter[str] = Counter()
    keys = []
    for name in names:
        keys.append(LayerKey(name, seen[name]))
        seen[name] += 1
    return keys


def wiring_of(net: Net) -> Wiring:
    writers: dict[int, Port] = {}
    infos = []
    keys = keys_of([node.layer.name for node in net.nodes])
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
            )
        )
        writers |= {id(blob): Port(index, top) for top, blob in enumerate(node.top)}
    return tuple(infos)


def find(wiring: Wiring, key: LayerKey) -> int | None:
    return next((index for index, info in enumerate(wiring) if info.key == key), None)


def feeds_only_indices(wiring: Wiring, port: Port) -> bool:
    """Whether a top is read, but only as labels or the like, which get no gradient."""
    uses = [
        differentiable
        for info in wiring[port.node + 1 :]
        for source, differentiable in zip(info.sources, info.differentiable, strict=True)
        if not info.inserted and origin(wiring, source) == port
    ]
    return bool(uses) and not any(uses)


def origin(wiring: Wiring, port: Port) -> Port:
    """Looks through inserted splits."""
    return wiring[port.node].sources[0] if wiring[port.node].inserted else port


def receptive_field(wiring: Wiring, port: Port, index: Index, image: str) -> Box | None:
    """The box around the pixels of the input `image` that can affect one value, if any can."""
    reached = {port: _own_place(wiring[port.node].top_shapes[port.top], index)}
    for node in range(port.node, -1, -1):
        info = wiring[node]
        for top, shape in enumerate(info.top_shapes):
            if Port(node, top) not in reached:
                continue
            box = reached[Port(node, top)]
            if info.is_source and info.top_names[top] == image:
                return box or _whole(shape)
            for number, source in enumerate(info.sources):
                below = wiring[source.node].top_shapes[source.top]
                seen = _seen(info, box, shape, below, first=number == 0)
                reached[source] = _union(reached[source], seen) if source in reached else seen
    return None


# Below, a box of None stands for all of a blob.


def _own_place(shape: Shape, index: Index) -> Box | None:
    return Box.around((index[-2], index[-1])) if len(shape) >= 4 else None


def _whole(shape: Shape) -> Box | None:
    return Box(range(shape[-2]), range(shape[-1])) if len(shape) >= 3 else None


def _seen(info: NodeInfo, box: Box | None, top: Shape, below: Shape, *, first: bool) -> Box | None:
    if box is None or info.windows is None or len(below) < 4:
        return None
    if not info.windows:
        return box if below[-2:] == top[-2:] else None
    if len(info.windows) < 2 or (not first and is_a(info.type, "Crop")):
        return None if first else Box(range(0), range(0))
    rows, columns = map(_widened, (box.rows, box.columns), info.windows[-2:])
    return Box(rows, columns).clipped(below[-2], below[-1]) if box.area else box


def _widened(span: range, window: Window) -> range:
    start = span.start * window.stride - window.pad
    stop = (span.stop - 1) * window.stride - window.pad + window.size
    return range(math.floor(start + 1e-6), math.ceil(stop - 1e-6))


def _union(one: Box | None, other: Box | None) -> Box | None:
    if one is None or other is None:
        return None
    if not one.area or not other.area:
        return one if one.area else other
    rows, columns = (
        range(min(a.start, b.start), max(a.stop, b.stop))
        for a, b in ((one.rows, other.rows), (one.columns, other.columns))
    )
    return Box(rows, columns)
