"""Which pixels of the input can affect one value of a later blob."""

from __future__ import annotations

import math

from netbrew.blob import Shape
from netbrew.inspection.indices import Index
from netbrew.inspection.pooling import Box
from netbrew.inspection.wiring import NodeInfo, NodeTop, Wiring
from netbrew.layers.base import Window
from netbrew.layers.registry import is_a


def receptive_field(wiring: Wiring, port: NodeTop, index: Index, image: str) -> Box | None:
    """The box around the pixels of the input `image` that can affect one value, if any can."""
    reached = {port: _own_place(wiring[port.node].top_shapes[port.top], index)}
    for node in range(port.node, -1, -1):
        info = wiring[node]
        for top, shape in enumerate(info.top_shapes):
            if NodeTop(node, top) not in reached:
                continue
            box = reached[NodeTop(node, top)]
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
