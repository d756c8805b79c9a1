"""BatchNorm."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import Problem
from netbrew.kernels import affine, statistics
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Learnable, Shapes
from netbrew.layers.rules import require_axes, small_positive
from netbrew.proto.caffe_pb2 import TEST, LayerParameter


class BatchNorm(Layer):
    """Gives each channel mean 0 and variance 1; follow it with a Scale.

    Its blobs hold decayed sums of the batches' means and variances, and the sum of the weights
    that they were given.
    """

    type = "BatchNorm"
    category = Category.NORMALIZATION
    param_fields = ("batch_norm_param",)
    common_fields = ("batch_norm_param.moving_average_fraction", "batch_norm_param.eps")
    # The default of 0.999 remembers the untrained net for thousands of iterations.
    starter = "batch_norm_param { moving_average_fraction: 0.9 }"
    name_stem = "bn"
    in_place = True
    replayable = True
    is_intermediate = rescales_input = normalizes = caffe_keeps_copy = True
    freeze_field = "batch_norm_param.use_global_stats"

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.backward_reads_top = not self.uses_stored_statistics

    @property
    def uses_stored_statistics(self) -> bool:
        param = self.layer_param.batch_norm_param
        return param.use_global_stats if param.HasField("use_global_stats") else self.phase == TEST

    def stored_statistics(self) -> tuple[Floats, Floats]:
        """The mean and the variance of each channel."""
        means, variances, weight = (blob.data for blob in self.blobs)
        factor = np.float32(1) / weight[0] if weight[0] else np.float32(0)
        return means * factor, variances * factor

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 1, self.type)
        small_positive(self.layer_param.batch_norm_param.eps, "batch_norm_param.eps")
        return [bottoms[0]]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        channels = (_sizes(bottoms[0])[1],)
        return [
            Learnable("mean", channels, learned=False),
            Learnable("variance", channels, learned=False),
            Learnable("scale factor", (1,), learned=False),
        ]

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        batch, _, inner = _sizes(bottoms[0])
        if not self.uses_stored_statistics and batch * inner == 1:
            yield Problem(
                "warning",
                "Each channel has one value in a batch, which is its own mean, so the top is "
                "always 0. Use a larger batch, or use_global_stats: true with trained weights.",
                field="bottom[0]",
            )
        if not 0 <= self.layer_param.batch_norm_param.moving_average_fraction <= 1:
            yield Problem(
                "warning",
                "moving_average_fraction is outside 0 to 1, so the stored statistics will run "
                "away. Use a value such as 0.9 or 0.999.",
                field="batch_norm_param.moving_average_fraction",
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        self._found = np.zeros((3, self.blobs[0].count), np.float32)
        self.mean, self.variance, self._inverse = self._found  # those of the last forward pass

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        from_batch = not self.uses_stored_statistics
        self.stages = affine.Stages(_sizes(bottom[0].shape), self.mean, self._inverse, from_batch)

    def internals(self) -> dict[str, object]:
        return {"channels_": len(self.mean), "mean_": self.mean, "variance_": self.variance}

    def find_statistics(self, values: Floats) -> None:
        param, stored = self.layer_param.batch_norm_param, [blob.data for blob in self.blobs]
        if self.uses_stored_statistics:
            statistics.recall(param.eps, self._found, stored)
        else:
            decay = param.moving_average_fraction
            statistics.measure(values, self.stages.sizes, param.eps, self._found, decay, stored)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.find_statistics(bottom[0].data)
        affine.forward(self.stages, bottom[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            normalised = top[0].data if self.backward_reads_top else None
            affine.backward(self.stages, top[0].diff, normalised, bottom[0].diff)


def _sizes(shape: Shape) -> Sizes:
    """Batch, channels and cells; a blob of one axis is one channel."""
    return Sizes(shape[0], math.prod(shape[1:2]), math.prod(shape[2:]))
