"""Local response normalisation."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Blob, Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.jit import parts_for
from netbrew.kernels import elementwise, lrn, pooling
from netbrew.layers.base import Blobs, Category, Layer, Shapes, Window
from netbrew.layers.rules import around, require_images, set_to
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
    replayable = True
    is_intermediate = True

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

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._energies = Blob()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._energies.reshape(*bottom[0].shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, values, result = self.layer_param.lrn_param, bottom[0].data, top[0].data
        offset = param.k if self.across_channels else 1  # Caffe ignores k within a channel
        elementwise.multiply(values, values, result)
        self._local_means(result, self._energies.data)
        lrn.damp[parts_for(values.size)](
            values, self._energies.data, result, values.size, offset, param.alpha, param.beta
        )

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            param, count = self.layer_param.lrn_param, bottom[0].count
            known = bottom[0].data, self._energies.data, top[0].diff
            influences, result = self._energies.diff, bottom[0].diff
            lrn.influences[parts_for(count)](*known, influences, count, param.beta)
            self._local_means(influences, result)
            lrn.damp_gradient[parts_for(count)](*known, result, count, param.alpha, param.beta)

    def _local_means(self, values: Floats, means: Floats) -> None:
        size, shape = self.layer_param.lrn_param.local_size, values.shape
        if self.across_channels:
            lrn.channel_means[parts_for(values.size)](values, means, size, *around(shape, 1))
        elif values.size:
            # Past twice the image, a window gains only zeros.
            reaches = [(side, min(size // 2, side)) for side in shape[2:]]
            axes = (pooling.Axis(side, 2 * pad + 1, 1, pad, side) for side, pad in reaches)
            divisors = np.full(shape[2:], size * size, np.float32)
            pooling.Windows(shape[0] * shape[1], *axes).means(values, means, divisors)
