"""BatchNorm."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Shapes
from netbrew.layers.rules import require_axes
from netbrew.proto.caffe_pb2 import TEST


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
        param = self.layer_param.batch_norm_param
        if not param.eps >= 0:
            raise NetbrewError(
                f"eps is {param.eps:g}. Use a small positive number, such as 1e-5.",
                field="batch_norm_param.eps",
            )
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

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, sizes = self.layer_param.batch_norm_param, _sizes(bottom[0].shape)
        values = bottom[0].data.reshape(sizes)
        if self.uses_stored_statistics:
            self.mean, self.variance = self.stored_statistics()
        else:
            count = sizes[0] * sizes[2]
            self.mean = values.sum(axis=(0, 2)) / max(count, 1)
            self.variance = np.square(values - self.mean[:, None]).sum(axis=(0, 2)) / max(count, 1)
            unbiased = self.variance * (count / (count - 1) if count > 1 else 1)
            for blob, news in zip(self.blobs, (self.mean, unbiased, 1), strict=True):
                blob.data = blob.data * param.moving_average_fraction + news
        self._deviation = np.sqrt(self.variance + param.eps)[:, None]
        normalised = (values - self.mean[:, None]) / self._deviation
        top[0].data.reshape(sizes)[...] = normalised
        if not self.uses_stored_statistics:
            self._normalised = normalised

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0] or not top[0].count:
            return
        sizes = _sizes(top[0].shape)
        gradient = top[0].diff.reshape(sizes)
        if not self.uses_stored_statistics:
            along = (gradient * self._normalised).mean(axis=(0, 2), keepdims=True)
            gradient = (
                gradient - gradient.mean(axis=(0, 2), keepdims=True) - along * self._normalised
            )
        bottom[0].diff.reshape(sizes)[...] = gradient / self._deviation


def _sizes(shape: Shape) -> tuple[int, int, int]:
    """Batch, channels and cells; a blob of one axis is one channel."""
    return shape[0], math.prod(shape[1:2]), math.prod(shape[2:])
