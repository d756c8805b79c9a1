"""Losses that take a class number for each sample. SoftmaxWithLoss is in `softmax`."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from google.protobuf.message import DecodeError

from netbrew.blob import Floats, Shape, to_array
from netbrew.errors import NetbrewError, Problem
from netbrew.layers import labels
from netbrew.layers.activations import softmax
from netbrew.layers.base import Blobs, Ports, Shapes
from netbrew.layers.losses import Loss, batch_size
from netbrew.layers.rules import around, axis_index, describe_bottom, require_axes
from netbrew.proto.caffe_pb2 import BlobProto, HingeLossParameter
from netbrew.util import files

_LARGEST_FILE = 2**31 - 1


class _OneLabelEach(Loss):
    """Every value of a sample is the score of one class."""

    takes_class_labels = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        require_axes(bottoms[0], 1, self.type)
        rows = (bottoms[0][0], math.prod(bottoms[0][1:]))
        labels.check_label_count(self.layer_param, [rows, bottoms[1]], 1)
        return [()]

    def _scores_and_truth(self, bottom: Blobs) -> tuple[Floats, labels.Flags]:
        batch, classes = bottom[0].shape[0], math.prod(bottom[0].shape[1:])
        truth, _ = labels.read_labels(bottom[1].data.reshape(batch, 1), classes)
        return bottom[0].data.reshape(batch, classes), truth == np.arange(classes)

    def _keep(self, loss: np.floating, slopes: Floats, bottom: Blobs, top: Blobs) -> None:
        top[0].data = loss / batch_size(bottom)
        self._slopes = slopes.reshape(bottom[0].shape)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            bottom[0].diff = self._slopes * (top[0].diff / batch_size(bottom))


class HingeLoss(_OneLabelEach):
    """The loss of a support vector machine: the true score should pass 1, and the others −1."""

    type = "HingeLoss"
    bottom_ports = Ports(("scores", "label"))
    param_fields = ("hinge_loss_param",)
    common_fields = ("hinge_loss_param.norm",)

    def caption(self) -> str:
        return HingeLossParameter.Norm.Name(self.layer_param.hinge_loss_param.norm)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        scores, truth = self._scores_and_truth(bottom)
        signs = np.where(truth, np.float32(-1), np.float32(1))
        shortfalls = np.maximum(1 + signs * scores, 0)
        if self.layer_param.hinge_loss_param.norm == HingeLossParameter.L1:
            self._keep(shortfalls.sum(), signs * np.sign(shortfalls), bottom, top)
        else:
            self._keep(np.square(shortfalls).sum(), 2 * signs * shortfalls, bottom, top)


class MultinomialLogisticLoss(_OneLabelEach):
    """−log of the true class's probability, for a bottom that already holds probabilities."""

    type = "MultinomialLogisticLoss"
    bottom_ports = Ports(("probabilities", "label"))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values, truth = self._scores_and_truth(bottom)
        probabilities = np.maximum(values, labels.SMALLEST_PROBABILITY)
        loss = -np.log(probabilities[truth]).sum()
        self._keep(loss, np.where(truth, -1 / probabilities, 0), bottom, top)


class InfogainLoss(Loss):
    """SoftmaxWithLoss with a matrix that weighs each pair of true and predicted classes."""

    type = "InfogainLoss"
    bottom_ports = Ports(("scores", "label"), ("matrix",))
    top_ports = Ports(("loss",), ("probabilities",))
    param_fields = ("infogain_loss_param", "loss_param")
    common_fields = ("infogain_loss_param.source", "loss_param.ignore_label")
    takes_class_labels = True
    applies = "Softmax"

    _SOURCE = "infogain_loss_param.source"

    def axis(self, bottom: Shape) -> int:
        axis = self.layer_param.infogain_loss_param.axis
        return axis_index(axis, bottom, "infogain_loss_param.axis")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        axis = self.axis(bottoms[0])
        labels.check_label_count(self.layer_param, bottoms, axis)
        if len(bottoms) > 2:
            what = describe_bottom(self.layer_param, bottoms, 2)
            _check_matrix(math.prod(bottoms[2]), bottoms[0][axis], what, "bottom[2]")
        elif not self.layer_param.infogain_loss_param.source:
            raise NetbrewError(
                "The layer has no matrix. Give it as a third bottom, or set source to a "
                ".binaryproto file.",
                field=self._SOURCE,
            )
        shapes: list[Shape] = [(), bottoms[0]]
        return shapes[: max(1, len(self.layer_param.top))]

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        source = self.layer_param.infogain_loss_param.source
        if len(bottoms) < 3 and files.locate(source, self.context.folder) is None:
            message = f'The matrix file "{source}" was not found. Correct the path.'
            yield Problem("warning", message, field=self._SOURCE)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        if len(bottom) > 2:
            return
        source = self.layer_param.infogain_loss_param.source
        path = files.require(source, self.context.folder, "matrix file", field=self._SOURCE)
        try:
            proto = BlobProto.FromString(files.read_bytes(path, _LARGEST_FILE))
        except DecodeError as error:
            raise NetbrewError(
                f'"{source}" is damaged, or is not a .binaryproto file. Write the matrix with '
                "io.array_to_blobproto.",
                field=self._SOURCE,
            ) from error
        self._matrix = to_array(proto)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = around(bottom[0].shape, self.axis(bottom[0].shape))
        if len(bottom) < 3:
            what = f'in "{self.layer_param.infogain_loss_param.source}"'
            _check_matrix(self._matrix.size, self._sizes[1], what, self._SOURCE)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, (outer, classes, inner) = self.layer_param.loss_param, self._sizes
        matrix = (bottom[2].data if len(bottom) > 2 else self._matrix).reshape(classes, classes)
        truth, counted = labels.read_labels(
            bottom[1].data.reshape(outer, inner), classes, labels.ignored_label(param)
        )
        mode = labels.normalization(param)
        divisor = labels.normalizer(mode, outer, inner, int(counted.sum()))
        self._gains = (matrix[truth] * counted[..., None]).swapaxes(1, 2) / divisor
        self._prob = softmax(bottom[0].data.reshape(self._sizes))
        top[0].data = -(
            self._gains * np.log(np.maximum(self._prob, labels.SMALLEST_PROBABILITY))
        ).sum()
        if len(top) > 1:
            top[1].data = self._prob.reshape(top[1].shape)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            by_log = -top[0].diff * self._gains  # the gradient of each log probability
            if len(top) > 1:
                by_log += top[1].diff.reshape(self._sizes) * self._prob
            gradient = by_log - self._prob * by_log.sum(axis=1, keepdims=True)
            bottom[0].diff = gradient.reshape(bottom[0].shape)


def _check_matrix(count: int, classes: int, what: str, field: str) -> None:
    if count != classes * classes:
        raise NetbrewError(
            f"The matrix {what} holds {count:,} values, but {classes} classes need "
            f"{classes}×{classes}. Give it one row and one column for each class.",
            field=field,
        )
