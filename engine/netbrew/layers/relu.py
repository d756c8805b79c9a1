"""Rectifiers: ReLU, and PReLU, which learns its slopes."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Learnable, Shapes
from netbrew.layers.rules import around, require_axes, works_in_place
from netbrew.proto.caffe_pb2 import FillerParameter, LayerParameter


class ReLU(Layer):
    """Keeps positive values and zeroes the rest: max(0, x)."""

    type = "ReLU"
    category = Category.ACTIVATION
    param_fields = ("relu_param",)
    common_fields = ("relu_param.negative_slope",)
    in_place = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.slope = param.relu_param.negative_slope
        # In place, the top shows where the bottom was positive, unless the slope flips signs.
        self._keeps_input = works_in_place(param) and self.slope < 0
        self.backward_reads_bottom = not works_in_place(param)
        self.backward_reads_top = works_in_place(param) and not self._keeps_input

    def caption(self) -> str:
        return f"slope {self.slope:.4g}" if self.slope else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values = bottom[0].data
        if self._keeps_input:
            self._input = values.copy()
        if self.slope:
            top[0].data = np.where(values > 0, values, self.slope * values)
        else:
            np.maximum(values, 0, out=top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            source = top if self.backward_reads_top else bottom
            signs = self._input if self._keeps_input else source[0].data
            bottom[0].diff = np.where(signs > 0, top[0].diff, self.slope * top[0].diff)


class PReLU(Layer):
    """A ReLU that learns a slope for the negative values of each channel."""

    type = "PReLU"
    category = Category.ACTIVATION
    param_fields = ("prelu_param",)
    common_fields = ("prelu_param.channel_shared", "prelu_param.filler")
    in_place = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.backward_reads_bottom = not works_in_place(param)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 2, self.type)
        return [bottoms[0]]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.prelu_param
        filler = param.filler if param.HasField("filler") else FillerParameter(value=0.25)
        return [Learnable("slopes", () if param.channel_shared else bottoms[0][1:2], filler)]

    def caption(self) -> str:
        return "one slope" if self.layer_param.prelu_param.channel_shared else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values = _by_channel(bottom[0].data)
        if not self.backward_reads_bottom:
            self._input = values.copy()
        slopes = self.blobs[0].data.reshape(-1, 1)
        _by_channel(top[0].data)[...] = np.where(values > 0, values, slopes * values)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        values = _by_channel(bottom[0].data) if self.backward_reads_bottom else self._input
        gradient, slopes = _by_channel(top[0].diff), self.blobs[0]
        if self.param_propagate_down[0]:
            sums = (gradient * np.minimum(values, 0)).sum(axis=(0, 2))
            slopes.diff += sums if slopes.shape else sums.sum()
        if propagate_down[0]:
            leaked = slopes.data.reshape(-1, 1) * gradient
            _by_channel(bottom[0].diff)[...] = np.where(values > 0, gradient, leaked)


def _by_channel(values: Floats) -> Floats:
    return values.reshape(around(values.shape, 1))
