"""Copies of one layer's blobs, each taken at the step at which it is true.

Afterwards is too late: in-place layers overwrite data and diffs, and the solver overwrites each
parameter's gradient with its update.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from netbrew.blob import Blob, Shape
from netbrew.inspection.indices import Array
from netbrew.inspection.layer_key import LayerKey
from netbrew.inspection.pass_record import Goal, PassRecord
from netbrew.inspection.pooling import PoolGeometry
from netbrew.inspection.wiring import NodeInfo, NodeTop, Wiring, feeds_only_indices, mask_wire
from netbrew.layers.base import LayerContext
from netbrew.layers.pooling_geometry import pool_axes
from netbrew.layers.registry import is_a, traits
from netbrew.net.nodes import Node
from netbrew.proto.caffe_pb2 import LayerParameter
from netbrew.solver.solver import Stage, Step

Side = Literal["bottom", "top", "param"]

THUMBNAIL_SIDE = 32
THUMBNAIL_CHANNELS = 3


@dataclass(frozen=True, eq=False)
class BlobCopy:
    """An array is None until the pass has computed it, and for good if it never does."""

    name: str  # for a parameter, its role
    shape: Shape
    data: Array | None = None
    diff: Array | None = None  # for a parameter, its gradient
    update: Array | None = None  # what the solver subtracted from a parameter
    gets_diff: bool = False


@dataclass(frozen=True, eq=False)
class LayerCapture:
    index: int  # among the net's nodes
    info: NodeInfo
    param: LayerParameter
    phase: int
    caption: str
    in_place: bool
    bottoms: tuple[BlobCopy, ...]
    tops: tuple[BlobCopy, ...]
    params: tuple[BlobCopy, ...]
    context: LayerContext
    loss_weights: tuple[float, ...]
    mask: Array | None = None

    @property
    def has_run(self) -> bool:
        """Whether it has tops, and all that made them is known."""
        blobs = (*self.bottoms, *self.tops, *self.params)
        return bool(self.tops) and all(copy.data is not None for copy in blobs)

    def side(self, side: Side) -> tuple[BlobCopy, ...]:
        return {"bottom": self.bottoms, "top": self.tops, "param": self.params}[side]

    @property
    def pooling(self) -> PoolGeometry | None:
        if not is_a(self.info.type, "Pooling"):
            return None
        return PoolGeometry(pool_axes(self.param.pooling_param, self.bottoms[0].shape))


@dataclass(frozen=True)
class Request:
    """Which layers and sample to capture."""

    layer: LayerKey | None = None
    sample: int = 0  # for the thumbnails
    beside: LayerKey | None = None  # a second layer, whose view is pinned
    others: tuple[LayerKey, ...] = ()  # that an explanation needs


@dataclass(frozen=True, eq=False)
class Capture:
    """What the window gets: everything in it comes from the same pass."""

    record: PassRecord
    wiring: Wiring
    request: Request
    layers: Mapping[LayerKey, LayerCapture]  # those of the request that the net has
    thumbnails: Mapping[LayerKey, Array] = field(default_factory=dict)
    goal: Goal | None = None  # where the backward pass started, if not at the loss
    is_unrecorded: bool = False  # read from memory afterwards: all layers, but only some data

    @property
    def has_every_loss(self) -> bool:
        """False where a sample came with no label, so that the pass says nothing of training."""
        names = {info.key.name for info in self.wiring}
        layers = (each.param for each in self.record.setup.picked_layers)
        return all(layer.name in names for layer in layers if traits(layer.type).is_loss)

    @property
    def layer(self) -> LayerCapture | None:
        return None if self.request.layer is None else self.layers.get(self.request.layer)

    def mask_ends(self, layer: LayerCapture) -> tuple[LayerCapture | None, LayerCapture] | None:
        """The Pooling and the Upsample that a mask joins, if the layer is one of them."""
        if (wire := mask_wire(self.wiring, layer.index)) is None:
            return None
        pooling, upsample = (
            None if end is None else self.layers.get(self.wiring[end].key) for end in wire
        )
        return None if upsample is None else (pooling, upsample)


class LayerRecorder:
    """Give it every step of a pass; `layer` is what is known so far."""

    def __init__(self, node: Node, index: int, wiring: Wiring) -> None:
        self._node = node
        layer = node.layer
        roles = [each.role for each in layer.learnables([blob.shape for blob in node.bottom])]
        roles += [f"blob {number}" for number in range(len(roles), len(layer.blobs))]
        runs = node.need_backward
        reached = [
            runs and bool(weight or not feeds_only_indices(wiring, NodeTop(index, top)))
            for top, weight in enumerate(layer.loss_weights)
        ]
        self.layer = LayerCapture(
            index,
            wiring[index],
            layer.layer_param,
            layer.phase,
            layer.caption(),
            bool(node.top_names) and node.top_names[:1] == list(layer.layer_param.bottom[:1]),
            _empty(node.bottom_names, node.bottom, [runs and b for b in node.propagate_down]),
            _empty(node.top_names, node.top, reached),
            _empty(roles, layer.blobs, [runs and b for b in layer.param_propagate_down]),
            layer.context,
            tuple(layer.loss_weights),
        )

    def on_step(self, step: Step) -> None:
        node, layer = self._node, self.layer
        if step.index != layer.index:
            return
        if step.stage is Stage.FORWARD and not step.done:
            layer = replace(layer, bottoms=_with_data(layer.bottoms, node.bottom))
        elif step.stage is Stage.FORWARD:
            layer = replace(layer, tops=_with_data(layer.tops, node.top), mask=mask_of(node, layer))
        elif not step.done:
            layer = replace(layer, tops=_with_diffs(layer.tops, node.top))
        else:
            bottoms = _with_diffs(layer.bottoms, node.bottom)
            params = _with_diffs(layer.params, node.layer.blobs)
            layer = replace(layer, bottoms=bottoms, params=params)
        self.layer = layer

    def finished(self, record: PassRecord) -> LayerCapture:
        """With the parameters' arrays, which the record holds already."""
        key, params = self.layer.info.key, []
        for number, copy in enumerate(self.layer.params):
            data = record.weights[key][number]
            diff = record.gradients[key][number] if key in record.gradients else copy.diff
            update = record.updates[key][number] if key in record.updates else None
            params.append(
                replace(copy, data=data, diff=diff if copy.gets_diff else None, update=update)
            )
        return replace(self.layer, params=tuple(params))


def mask_of(node: Node, layer: LayerCapture) -> Array | None:
    mask = getattr(node.layer, "mask", None) if layer.pooling else None
    return None if mask is None else np.array(mask).reshape(node.top[0].shape)


def _empty(names: list[str], blobs: list[Blob], flags: list[bool]) -> tuple[BlobCopy, ...]:
    return tuple(
        BlobCopy(name, blob.shape, gets_diff=flag)
        for name, blob, flag in zip(names, blobs, flags, strict=True)
    )


def _with_data(copies: tuple[BlobCopy, ...], blobs: list[Blob]) -> tuple[BlobCopy, ...]:
    return tuple(
        replace(copy, shape=blob.shape, data=blob.data.copy())
        for copy, blob in zip(copies, blobs, strict=True)
    )


def _with_diffs(copies: tuple[BlobCopy, ...], blobs: list[Blob]) -> tuple[BlobCopy, ...]:
    return tuple(
        replace(copy, diff=blob.diff.copy()) if copy.gets_diff else copy
        for copy, blob in zip(copies, blobs, strict=True)
    )


def thumbnail(blob: Blob, sample: int) -> Array | None:
    """A few small planes, or one row, of one sample, or a lone number. None if there is nothing."""
    if not blob.shape:
        return blob.data.copy()
    if len(blob.shape) < 2 or not blob.count or math.prod(blob.shape[1:]) == 1:
        return None
    values: Array = blob.data[min(sample, blob.shape[0] - 1)]
    if values.ndim < 2 or math.prod(values.shape[-2:]) == 1:
        return values.reshape(-1)[: 2 * THUMBNAIL_SIDE].copy()
    while values.ndim > 3:
        values = values[:, values.shape[1] // 2]
    step = -(-max(values.shape[-2:]) // THUMBNAIL_SIDE)
    planes = values.reshape(-1, *values.shape[-2:])
    return planes[:THUMBNAIL_CHANNELS, ::step, ::step].copy()
