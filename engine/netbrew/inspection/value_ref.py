"""Names one number of a pass, so that an explanation can link to it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from netbrew.inspection.capture import BlobCopy, LayerCapture, Side
from netbrew.inspection.indices import Array, Index, format_index
from netbrew.inspection.layer_key import LayerKey

DATA, DIFF, UPDATE = range(3)


@dataclass(frozen=True)
class ValueRef:
    layer: LayerKey
    side: Side
    number: int
    part: int  # DATA, DIFF or UPDATE
    index: Index

    def blob_in(self, layer: LayerCapture) -> BlobCopy:
        return layer.side(self.side)[self.number]

    def array_in(self, layer: LayerCapture) -> Array | None:
        blob = self.blob_in(layer)
        return (blob.data, blob.diff, blob.update)[self.part]


class Link(NamedTuple):
    text: str
    target: ValueRef


def link_to(layer: LayerCapture, side: Side, number: int, part: int, index: Index) -> Link:
    """Its text is the blob's name as the net's file has it, with the index."""
    name = layer.side(side)[number].name
    if side == "bottom":
        name = layer.param.bottom[number]  # not that of an inserted split's copy
    elif side == "top" and not layer.param.top:
        name = layer.info.key.name
    text = name + format_index(index) if index else name
    return Link(text, ValueRef(layer.info.key, side, number, part, index))
