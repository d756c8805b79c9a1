"""Losses that compare a prediction with a target or another prediction, value by value."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.layers import labels
from netbrew.layers.activations import sigmoid
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.rules import describe_bottom, mismatch, require_axes
from netbrew.proto.caffe_pb2 import LossParameter


class Loss(Layer):
    category = Category.LOSS
    top_ports = Ports(("loss",))
    name_stem = "loss"
    is_loss = True

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0


class ValueByValue(Loss):
    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        for index in (0, 1):
            require_axes(bottoms[index], 1, self.type, index)
        (batch, *sample), (other_batch, *other) = bottoms[:2]
        if batch != other_batch or math.prod(sample) != math.prod(other):
            remedy = "Set the last layer's num_output to the size of a target."
            if len(sample) > 1 and len(other) > 1 and sample[0] == other[0]:
                remedy = "Change the kernels, strides or pads before it, or Crop the larger one."
            if batch != other_batch:
                remedy = "Give both the same batch size."
            elif math.prod(other) == 1:
                remedy += " If the targets are class numbers, use SoftmaxWithLoss instead."
            rule = "must hold the same number of values for each sample"
            raise mismatch(self.layer_param, bottoms, 1, rule, remedy)
        return [()]


class EuclideanLoss(ValueByValue):
    """The usual loss for regression: half the squared distance, averaged over the batch."""

    type = "EuclideanLoss"
    bottom_ports = Ports(("prediction", "target"))
    takes_targets = True
    predicted_bottoms = 2

    def differentiable(self, bottom_index: int) -> bool:
        return True

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._errors = bottom[0].data.ravel() - bottom[1].data.ravel()
        top[0].data = np.square(self._errors).sum() / batch_size(bottom) / 2

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        factor = top[0].diff / batch_size(bottom)
        for blob, wanted, sign in zip(bottom, propagate_down, (1, -1), strict=True):
            if wanted:
                blob.diff = sign * factor * self._errors.reshape(blob.shape)


class SigmoidCrossEntropyLoss(ValueByValue):
    """The loss for independent yes-or-no answers: sigmoid, then cross-entropy with the target."""

    type = "SigmoidCrossEntropyLoss"
    bottom_ports = Ports(("scores", "target"))
    param_fields = ("loss_param",)
    common_fields = ("loss_param.ignore_label", "loss_param.normalization")
    backward_reads_bottom = True
    takes_targets = True
    applies = "Sigmoid"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, shape = self.layer_param.loss_param, bottom[0].shape
        scores, targets = bottom[0].data, bottom[1].data.reshape(shape)
        self._counted = labels.not_ignored(targets, labels.ignored_label(param))
        mode = labels.normalization(param, default=LossParameter.BATCH_SIZE)
        self._normalizer = labels.normalizer(
            mode, shape[0], math.prod(shape[1:]), int(self._counted.sum())
        )
        terms = np.log1p(np.exp(-np.abs(scores))) - scores * (targets - (scores >= 0))
        top[0].data = terms[self._counted].sum() / self._normalizer

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            errors = sigmoid(bottom[0].data) - bottom[1].data.reshape(bottom[0].shape)
            bottom[0].diff = np.where(self._counted, errors, 0) * (top[0].diff / self._normalizer)


class ContrastiveLoss(ValueByValue):
    """For siamese nets: pulls similar pairs together, and pushes others a margin apart."""

    type = "ContrastiveLoss"
    bottom_ports = Ports(("first", "second", "similar"))
    param_fields = ("contrastive_loss_param",)
    common_fields = ("contrastive_loss_param.margin",)
    predicted_bottoms = 2

    _GUARD = 1e-4  # Caffe adds this to a distance before it divides by it

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        tops = super().top_shapes(bottoms)
        if math.prod(bottoms[2]) != bottoms[0][0]:
            raise NetbrewError(
                f"{describe_bottom(self.layer_param, bottoms, 2)} must hold one value for each of "
                f"the {bottoms[0][0]} pairs: 1 if it is similar, and 0 if not.",
                field="bottom[2]",
            )
        return tops

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index < 2

    def caption(self) -> str:
        return f"margin {self.layer_param.contrastive_loss_param.margin:.4g}"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, (batch, *sample) = self.layer_param.contrastive_loss_param, bottom[0].shape
        gaps = (bottom[0].data.ravel() - bottom[1].data.ravel()).reshape(batch, math.prod(sample))
        squares = np.square(gaps).sum(axis=1)
        if param.legacy_version:
            penalties = np.maximum(param.margin - squares, 0)
            pushes = np.sign(penalties)
        else:
            shortfalls = np.maximum(param.margin - np.sqrt(squares), 0)
            penalties, pushes = shortfalls**2, shortfalls / (np.sqrt(squares) + self._GUARD)
        similar = np.trunc(bottom[2].data.ravel()) != 0
        self._slopes = gaps * np.where(similar, 1, -pushes)[:, None]
        top[0].data = np.where(similar, squares, penalties).sum() / batch_size(bottom) / 2

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        factor = top[0].diff / batch_size(bottom)
        for blob, wanted, sign in zip(bottom, propagate_down, (1, -1), strict=False):
            if wanted:
                blob.diff = sign * factor * self._slopes.reshape(blob.shape)


def batch_size(bottom: Blobs) -> int:
    """As a divisor: a batch that a Filter has emptied costs nothing."""
    return max(bottom[0].shape[0], 1)
