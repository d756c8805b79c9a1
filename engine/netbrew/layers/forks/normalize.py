"""Normalize."""

import math
from collections.abc import Sequence

from netbrew.blob import Blob, Shape
from netbrew.kernels import affine, unit_length
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Shapes, Window
from netbrew.layers.rules import around, require_axes, small_positive
from netbrew.proto.caffe_pb2 import FillerParameter


class Normalize(Layer):
    """Gives each sample, or the channels at each place, length 1, times a learned scale."""

    type = "Normalize"
    fork = "SSD"
    category = Category.NORMALIZATION
    param_fields = ("norm_param",)
    common_fields = tuple(
        f"norm_param.{name}" for name in ("across_spatial", "channel_shared", "scale_filler")
    )
    starter = (
        "norm_param { across_spatial: false channel_shared: false scale_filler { value: 20 } }"
    )
    name_stem = "norm"
    replayable = backward_reads_bottom = rescales_input = normalizes = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 2, self.type)
        small_positive(self.layer_param.norm_param.eps, "norm_param.eps")
        return [bottoms[0]]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param = self.layer_param.norm_param
        filler = param.scale_filler if param.HasField("scale_filler") else FillerParameter(value=1)
        return [Learnable("scale", () if param.channel_shared else bottoms[0][1:2], filler)]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        return 2 * math.prod(tops[0])

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        return None if self.layer_param.norm_param.across_spatial else ()

    def caption(self) -> str:
        return "each sample" if self.layer_param.norm_param.across_spatial else "each place"

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self._unscaled = Blob()  # only a backward pass gives it memory

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        param, apart = self.layer_param.norm_param, Sizes(*around(bottom[0].shape, 1))
        values = apart.channels * apart.inner
        self._sets = Sizes(apart.outer, values, 1) if param.across_spatial else apart
        self._scaled = Sizes(apart.outer, 1, values) if param.channel_shared else apart
        self._unscaled.reshape(*bottom[0].shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        y = top[0].data
        unit_length.forward(self._sets, self.layer_param.norm_param.eps, bottom[0].data, y)
        affine.forward(affine.Stages(self._scaled, factors=self.blobs[0].data), y, y)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        eps, x, scale = self.layer_param.norm_param.eps, bottom[0].data, self.blobs[0]
        unscaled, scale_sum = None, None
        if self.param_propagate_down[0]:
            unscaled, scale_sum = self._unscaled.data, affine.Sum(scale.diff, accumulate=True)
            unit_length.forward(self._sets, eps, x, unscaled)
        gradient = bottom[0].diff if propagate_down[0] else None
        stages = affine.Stages(self._scaled, factors=scale.data)
        affine.backward(stages, top[0].diff, unscaled, gradient, scale_sum)
        if gradient is not None:
            unit_length.backward(self._sets, eps, x, gradient, gradient)
