"""Mean-variance normalisation."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.layers.base import Blobs, Category, Layer, Shapes
from netbrew.layers.rules import require_axes


class MVN(Layer):
    """Gives each channel of each sample, or each whole sample, mean 0 and variance 1."""

    type = "MVN"
    category = Category.NORMALIZATION
    param_fields = ("mvn_param",)
    common_fields = ("mvn_param.across_channels", "mvn_param.normalize_variance")
    in_place = True
    rescales_input = normalizes = True

    @property
    def first_axis(self) -> int:
        """Statistics are taken over this axis and those after it."""
        return 1 if self.layer_param.mvn_param.across_channels else 2

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 1, self.type)
        return [bottoms[0] + (1,) * (4 - len(bottoms[0]))]  # as in Caffe, 4 axes at least

    def keeps_shape(self, bottom: Shape | None) -> bool:
        return bottom is not None and len(bottom) >= 4

    def caption(self) -> str:
        param = self.layer_param.mvn_param
        parts = [] if param.normalize_variance else ["mean only"]
        return ", ".join([*parts, "across channels"] if param.across_channels else parts)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        shape, param = bottom[0].shape, self.layer_param.mvn_param
        rows, length = math.prod(shape[: self.first_axis]), math.prod(shape[self.first_axis :])
        values = bottom[0].data.reshape(rows, length)
        result = self._centred = values - values.sum(axis=1, keepdims=True) / length
        if param.normalize_variance:
            self._deviation = np.sqrt(np.square(result).sum(axis=1, keepdims=True) / length)
            result = result / (self._deviation + param.eps)
        top[0].data = result.reshape(top[0].shape)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0] or not top[0].count:
            return
        param, gradient = self.layer_param.mvn_param, top[0].diff.reshape(self._centred.shape)
        result = gradient - gradient.mean(axis=1, keepdims=True)
        if param.normalize_variance:
            divisor = self._deviation + param.eps
            along = (gradient * self._centred).mean(axis=1, keepdims=True) / divisor
            direction = np.where(self._deviation > 0, self._centred / self._deviation, 0)
            result = (result - along * direction) / divisor
        bottom[0].diff = result.reshape(bottom[0].shape)
