"""Links from one value to the values before and after it that it has most to do with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from netbrew.inspection.capture import Capture, LayerCapture, Side
from netbrew.inspection.derivatives import LayerProbe
from netbrew.inspection.indices import Index, index_at
from netbrew.inspection.replay import Replayer
from netbrew.inspection.value_ref import DATA, DIFF, Link, ValueRef, link_to
from netbrew.inspection.wiring import NodeTop, origin, readers_of

_MOST_LINKS = 2  # for each blob
_MOST_READERS = 4
_NOISE = 1e-5  # of the largest derivative


@dataclass(frozen=True)
class Neighbours:
    title: str
    links: Sequence[Link]


def neighbours(
    replayer: Replayer, capture: Capture, layer: LayerCapture, ref: ValueRef
) -> list[Neighbours]:
    """A diff leads down to the weights. A value leads down to its inputs, and up to the loss."""
    wiring = capture.wiring
    if ref.side == "param":
        if ref.part != DATA or not layer.has_run:
            return []
        found = [Neighbours("Goes into", _into(replayer, capture, layer, "param", ref))]
        return [each for each in found if each.links]
    top = NodeTop(layer.index, ref.number)
    if ref.side == "bottom":
        top = origin(wiring, layer.info.sources[ref.number])
    readers = [] if ref.part == DIFF else list(_written_readers(capture, top))[:_MOST_READERS]
    keys = [wiring[node].key for node in (top.node, *(node for node, _ in readers))]
    layers = replayer.layers(capture, keys)
    title = "Passed back to" if ref.part == DIFF else "Made from"
    found = [Neighbours(title, _sources(replayer, capture, layers[0], top.top, ref))]
    onward: list[Link] = []
    for reader, (_, bottom) in zip(layers[1:], readers, strict=True):
        if reader.has_run and reader.info.differentiable[bottom]:
            at = ValueRef(reader.info.key, "bottom", bottom, DATA, ref.index)
            onward += _into(replayer, capture, reader, "bottom", at)
    return [each for each in (*found, Neighbours("Goes into", onward)) if each.links]


def _written_readers(capture: Capture, top: NodeTop) -> Iterator[tuple[int, int]]:
    for node, bottom in readers_of(capture.wiring, top):
        info = capture.wiring[node]
        if info.inserted:
            for copy in range(len(info.top_names)):
                yield from readers_of(capture.wiring, NodeTop(node, copy))
        else:
            yield node, bottom


def _into(
    replayer: Replayer, capture: Capture, layer: LayerCapture, side: Side, ref: ValueRef
) -> list[Link]:
    probe = LayerProbe(layer, capture.record, replayer.checkpoint)
    with np.errstate(all="ignore"), closing(probe):
        found = probe.dependents(side, ref.number, ref.index, _MOST_LINKS + 1).largest
    links = [link_to(layer, "top", each.top, DATA, each.index) for each in found]
    return [_through(layer, link) for link in links] if layer.in_place else links


def _through(layer: LayerCapture, link: Link) -> Link:
    """In place, a layer's top has its bottom's name, so the link names the layer too."""
    return Link(f"{link.text} after {layer.info.key.name}", link.target)


def _sources(
    replayer: Replayer, capture: Capture, layer: LayerCapture, top: int, ref: ValueRef
) -> list[Link]:
    """The bottoms and weights with the largest shares of the value, or of its diff."""
    if layer.info.is_source or not layer.has_run:
        return []
    links = []
    probe = LayerProbe(layer, capture.record, replayer.checkpoint)
    with np.errstate(all="ignore"), closing(probe):
        probe.backward_from(probe.offset(top, ref.index))
        for side in ("bottom", "param"):
            for number, copy in enumerate(layer.side(side)):
                if ref.part == DIFF and copy.diff is None:
                    continue
                sizes = np.abs(np.nan_to_num(probe.diff(side, number)))
                reached = np.flatnonzero(sizes > _NOISE * sizes.max(initial=0))
                sizes = sizes.reshape(-1)[reached]
                if ref.part == DATA and copy.data is not None:
                    sizes = sizes * np.abs(copy.data.reshape(-1)[reached])
                for offset in reached[np.argsort(-sizes, kind="stable")[:_MOST_LINKS]]:
                    index: Index = index_at(offset, copy.shape)
                    link = link_to(layer, side, number, ref.part, index)
                    if layer.in_place and side == "bottom":
                        link = Link(f"{link.text} before {layer.info.key.name}", link.target)
                    links.append(link)
    return links
