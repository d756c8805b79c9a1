"""SmoothL1Loss."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Ports, Shapes
from netbrew.layers.losses import ValueByValue, batch_size
from netbrew.layers.rules import mismatch


def smooth_l1(errors: Floats, sigma: float = 1) -> tuple[Floats, Floats]:
    """Each error's cost, and that cost's slope."""
    bend = 1 / sigma**2
    is_small = np.abs(errors) < bend
    costs = np.where(is_small, errors * errors * (sigma**2 / 2), np.abs(errors) - bend / 2)
    return costs, np.where(is_small, errors * sigma**2, np.sign(errors))


class SmoothL1Loss(ValueByValue):
    """A loss for regression that outliers sway less: squared when small, absolute when large."""

    type = "SmoothL1Loss"
    fork = "Fast R-CNN"
    bottom_ports = Ports(("prediction", "target"), ("inside weights", "outside weights"))
    param_fields = ("smooth_l1_loss_param",)
    common_fields = ("smooth_l1_loss_param.sigma",)
    takes_targets = True
    predicted_bottoms = 2

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        sigma = self.layer_param.smooth_l1_loss_param.sigma
        if not 0 < abs(sigma) < math.inf:
            message = f"sigma is {sigma:g}. Use a positive number, such as 1."
            raise NetbrewError(message, field="smooth_l1_loss_param.sigma")
        for index, shape in enumerate(bottoms[2:], 2):
            if math.prod(shape) != math.prod(bottoms[0]):
                raise mismatch(self.layer_param, bottoms, index, "must hold as many values")
        return super().top_shapes(bottoms)

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index < 2

    def caption(self) -> str:
        sigma = self.layer_param.smooth_l1_loss_param.sigma
        return f"sigma {sigma:.4g}" if sigma != 1 else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        prediction, target, *weights = (blob.data.ravel() for blob in bottom)
        inside, outside, *_ = *weights, np.float32(1), np.float32(1)
        sigma = self.layer_param.smooth_l1_loss_param.sigma
        costs, slopes = smooth_l1(inside * (prediction - target), sigma)
        self._slopes = slopes * inside * outside
        top[0].data = (costs * outside).sum() / batch_size(bottom)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        factor = top[0].diff / batch_size(bottom)
        for blob, wanted, sign in zip(bottom, propagate_down, (1, -1), strict=False):
            if wanted:
                blob.diff = sign * factor * self._slopes.reshape(blob.shape)
