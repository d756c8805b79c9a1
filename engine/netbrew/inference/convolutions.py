"""Convolution and Deconvolution layers as filters, whose weights are packed once."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from netbrew.blob import Blob, Floats
from netbrew.inference.filters import Filter, Phase, Reach
from netbrew.inference.operations import table
from netbrew.inference.packing import Packed
from netbrew.inference.tensors import Tensor
from netbrew.layers.convolution import Convolution, Deconvolution
from netbrew.layers.sliding import Sliding
from netbrew.net.nodes import Node

_LARGEST_DECONVOLUTION_STRIDE = 4  # it takes the square of this in launches


class PackedLayer:
    """Outlives a change of the input's shape, as the layer's own weights may be gone by then."""

    def __init__(self, node: Node, release: bool) -> None:
        assert isinstance(node.layer, Convolution | Deconvolution)
        self._node, self._layer, self._release = node, node.layer, release
        self._sliding: Sliding = node.layer.sliding(node.bottom[0].shape)
        self._groups = node.bottom[0].channels // node.layer.blobs[0].shape[1]
        if node.layer.transposed:
            self._groups = node.top[0].channels // node.layer.blobs[0].shape[1]
        self._lanewise = self._groups == node.bottom[0].channels == node.top[0].channels > 1
        self._packed: list[Packed] = []

    @staticmethod
    def suits(node: Node) -> bool:
        """Goes by nothing that another size of input would change."""
        layer, shape = node.layer, node.bottom[0].shape
        assert isinstance(layer, Convolution | Deconvolution)
        sliding = layer.sliding(shape)
        if len(node.bottom) > 1 or len(shape) != 4 or sliding.axis != 1:
            return False
        return not layer.transposed or max(sliding.stride) <= _LARGEST_DECONVOLUTION_STRIDE

    def filter(self, source: Tensor) -> Filter:
        output, blobs = Tensor(self._node.top[0].shape), self._layer.blobs
        along = [
            [self._reach(axis, size, offset) for offset in self._offsets(axis)]
            for axis, size in enumerate(output.shape[2:])
        ]
        phases = [
            Phase(down, across, functools.partial(self._pack, index))
            for index, (down, across) in enumerate(itertools.product(*along))
            if len(down.outputs) and len(across.outputs)
        ]
        bias = blobs[1].data.astype(float).ravel() if blobs[1:] else np.zeros(output.channels)
        return Filter([source], output, phases, bias)

    def _offsets(self, axis: int) -> range:
        return range(self._sliding.stride[axis] if self._layer.transposed else 1)

    def _taps(self, axis: int, offset: int) -> dict[int, int]:
        """Each place in the kernel that these outputs use, and its input's way from the anchor."""
        sliding = self._sliding
        stride, pad, gap = sliding.stride[axis], sliding.pad[axis], sliding.dilation[axis]
        places = range(sliding.kernel[axis])
        if not self._layer.transposed:
            return {k: k * gap - pad for k in places}
        ways = {k: offset + pad - k * gap for k in reversed(places)}
        return {k: way // stride for k, way in ways.items() if way % stride == 0}

    def _reach(self, axis: int, size: int, offset: int) -> Reach:
        stride, taps = self._sliding.stride[axis], table([*self._taps(axis, offset).values()])
        if self._layer.transposed:
            outputs = np.arange(offset, size, stride)
            return Reach(outputs, outputs // stride, taps)
        return Reach(np.arange(size), np.arange(size) * stride, taps)

    def _pack(self, index: int, factors: Floats) -> Packed:
        if not self._packed:
            blob = self._layer.blobs[0]
            weights = blob.data
            if self._layer.transposed:  # whose weights are inputs × outputs of a group
                grouped = weights.reshape(self._groups, -1, *weights.shape[1:]).swapaxes(1, 2)
                weights = grouped.reshape(-1, *grouped.shape[2:])
            for down, across in itertools.product(self._offsets(0), self._offsets(1)):
                ys, xs = table([*self._taps(0, down)]), table([*self._taps(1, across)])
                own = weights[:, :, ys[:, None], xs] if self._layer.transposed else weights
                own = own.reshape(*weights.shape[:2], len(ys) * len(xs))
                self._packed.append(Packed.of(own, factors, self._groups, self._lanewise))
            if self._release:
                blob.share_data(Blob())
        return self._packed[index]
