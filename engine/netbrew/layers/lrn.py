"""Local response normalisation."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Shapes, Window
from netbrew.layers.rules import require_images, set_to
from netbrew.proto.caffe_pb2 import LRNParameter


class LRN(Layer):
    """Damps each value by the energy of its neighbours, as in AlexNet."""

    type = "LRN"
    category = Category.NORMALIZATION
    param_fields = ("lrn_param",)
    common_fields = tuple(
        f"lrn_param.{name}" for name in ("local_size", "alpha", "beta", "norm_region")
    )
    starter = "lrn_param { local_size: 5 alpha: 0.0001 beta: 0.75 }"
    name_stem = "norm"
    backward_reads_bottom = True

    @property
    def across_channels(self) -> bool:
        return self.layer_param.lrn_param.norm_region == LRNParameter.ACROSS_CHANNELS

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_images(bottoms[0], self.type)
        size, field = self.layer_param.lrn_param.local_size, "lrn_param.local_size"
        if size % 2 == 0:
            raise NetbrewError(
                f"local_size is {size}, but a neighbourhood needs a centre. Make it odd.",
                field=field,
                fix=set_to(field, size + 1, f"Set local_size to {size + 1}"),
            )
        return [bottoms[0]]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        size = self.layer_param.lrn_param.local_size
        return () if self.across_channels else (Window(size, 1, size // 2),) * 2

    def caption(self) -> str:
        size = self.layer_param.lrn_param.local_size
        return f"{size} channels" if self.across_channels else f"{size}×{size}"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, values = self.layer_param.lrn_param, bottom[0].data
        offset = param.k if self.across_channels else 1  # Caffe ignores k within a channel
        self._scale = offset + param.alpha * self._local_mean(values * values)
        top[0].data = values * self._scale**-param.beta

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            param, values = self.layer_param.lrn_param, bottom[0].data
            direct = top[0].diff * self._scale**-param.beta
            shared = self._local_mean(direct * values / self._scale)
            bottom[0].diff = direct - 2 * param.alpha * param.beta * values * shared

    def _local_mean(self, values: Floats) -> Floats:
        size = self.layer_param.lrn_param.local_size
        for axis in (1,) if self.across_channels else (2, 3):
            source = np.moveaxis(values, axis, 0)
            sums = source.copy()
            for shift in range(1, min(size // 2 + 1, len(source))):
                sums[shift:] += source[:-shift]
                sums[:-shift] += source[shift:]
            values = np.moveaxis(sums / size, 0, axis)
        return values
