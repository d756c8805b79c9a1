"""Layers that pick rows by values in a blob: Embed, BatchReindex and Filter."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes
from netbrew.layers.labels import Indices, read_indices
from netbrew.layers.rules import describe_bottom, mismatch, positive, require_axes
from netbrew.util.wording import plural


class Embed(Layer):
    """Looks up a learned vector for each index, such as a word's number."""

    type = "Embed"
    category = Category.COMMON
    bottom_ports = Ports(("indices",))
    param_fields = ("embed_param",)
    common_fields = tuple(
        f"embed_param.{name}" for name in ("input_dim", "num_output", "weight_filler", "bias_term")
    )
    starter = 'embed_param { input_dim: 1000 num_output: 32 weight_filler { type: "xavier" } }'

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param = self.layer_param.embed_param
        positive(param.input_dim, "embed_param.input_dim", "the largest index plus 1")
        positive(param.num_output, "embed_param.num_output", "the length of each vector")
        return [(*bottoms[0], param.num_output)]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.embed_param
        weights = Learnable("weights", (param.input_dim, param.num_output), param.weight_filler)
        bias = Learnable("bias", (param.num_output,), param.bias_filler)
        return [weights, bias] if param.bias_term else [weights]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        param = self.layer_param.embed_param
        return f"{param.input_dim:,} vectors of {param.num_output}"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        table = self.blobs[0].data
        self._rows = read_indices(bottom[0].data, len(table), 0, "table (input_dim)")
        top[0].data = table[self._rows]
        if len(self.blobs) > 1:
            top[0].data += self.blobs[1].data

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        gradient = top[0].diff.reshape(-1, top[0].shape[-1])
        if self.param_propagate_down[0]:
            np.add.at(self.blobs[0].diff, self._rows.ravel(), gradient)
        if len(self.blobs) > 1 and self.param_propagate_down[1]:
            self.blobs[1].diff += gradient.sum(axis=0)


class BatchReindex(Layer):
    """Picks, repeats and reorders the samples of a batch by their indices."""

    type = "BatchReindex"
    bottom_ports = Ports(("input", "indices"))
    name_stem = "reindex"

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 1, self.type)
        if len(bottoms[1]) != 1:
            raise NetbrewError(
                f"The indices {describe_bottom(self.layer_param, bottoms, 1)} must have one axis. "
                "Put a Reshape with dim: -1 before this layer.",
                field="bottom[1]",
            )
        return [bottoms[1] + bottoms[0][1:]]

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._rows = read_indices(bottom[1].data, bottom[0].shape[0], 1, "batch")
        top[0].data = bottom[0].data[self._rows]

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            bottom[0].diff = 0
            np.add.at(bottom[0].diff, self._rows, top[0].diff)


class Filter(Layer):
    """Keeps the samples for which the last bottom is not 0.

    Until the first forward pass, the tops have the size of the whole batch.
    """

    type = "Filter"
    bottom_ports = Ports(("input", "selector"), unlimited=True)
    top_ports = Ports(("output",), unlimited=True)
    varying_axis = 0

    _rows: Indices | None = None

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        last, tops = len(bottoms) - 1, len(self.layer_param.top)
        if tops != last:
            raise NetbrewError(
                f"The layer has {plural(last, 'bottom')} to filter and {plural(tops, 'top')}. "
                "Give one top for each bottom but the last, which selects.",
                field="top",
            )
        for index, shape in enumerate(bottoms):
            require_axes(shape, 1, self.type, index)
            if shape[0] != bottoms[0][0]:
                raise mismatch(self.layer_param, bottoms, index, "must have the same batch size")
        if math.prod(bottoms[last][1:]) != 1:
            raise NetbrewError(
                f"The selector must hold one value for each sample, but it is "
                f"{format_shape(bottoms[last])}. Put it last among the bottoms.",
                field=f"bottom[{last}]",
            )
        return list(bottoms[:last])

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index < len(self.layer_param.bottom) - 1

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        for blob, shape in zip(top, self.top_shapes([b.shape for b in bottom]), strict=True):
            blob.reshape(shape[0] if self._rows is None else len(self._rows), *shape[1:])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._rows = np.flatnonzero(bottom[-1].data)
        self.reshape(bottom, top)
        for source, target in zip(bottom, top, strict=False):
            target.data = source.data[self._rows]

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        for target, wanted, source in zip(top, propagate_down, bottom, strict=False):
            if wanted:
                source.diff = 0
                source.diff[self._rows] = target.diff
