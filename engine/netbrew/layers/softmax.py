"""Softmax, alone and joined with its loss."""

from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Blob, Floats, Shape
from netbrew.errors import Problem
from netbrew.layers import labels
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes, Window
from netbrew.layers.rules import around, axis_index


def softmax(scores: Floats) -> Floats:
    """Along axis 1."""
    powers: Floats = np.exp(scores - scores.max(axis=1, keepdims=True, initial=-np.inf))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def softmax_gradient(probabilities: Floats, gradient: Floats) -> Floats:
    mean: Floats = (gradient * probabilities).sum(axis=1, keepdims=True)
    return probabilities * (gradient - mean)


class _OverClasses(Layer):
    def axis(self, bottom: Shape) -> int:
        return axis_index(self.layer_param.softmax_param.axis, bottom, "softmax_param.axis")

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        if bottoms[0][self.axis(bottoms[0])] == 1:
            yield Problem(
                "warning",
                "A softmax over one score is always 1, so nothing can be learned. Give the layer "
                "before one output for each class (2 for yes or no), or use a sigmoid.",
                field="bottom[0]",
            )


class Softmax(_OverClasses):
    """Turns scores into probabilities that add up to 1."""

    type = "Softmax"
    category = Category.COMMON
    param_fields = ("softmax_param",)
    common_fields = ("softmax_param.axis",)
    name_stem = "prob"
    in_place = True
    backward_reads_top = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        self.axis(bottoms[0])
        return [bottoms[0]]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        return () if self.axis(bottoms[0]) < 2 else None

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = around(bottom[0].shape, self.axis(bottom[0].shape))

    def internals(self) -> dict[str, object]:
        return {"outer_num_": self._sizes[0], "inner_num_": self._sizes[2]}

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].data.reshape(self._sizes)[...] = softmax(bottom[0].data.reshape(self._sizes))

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            bottom[0].diff.reshape(self._sizes)[...] = softmax_gradient(
                top[0].data.reshape(self._sizes), top[0].diff.reshape(self._sizes)
            )


class SoftmaxWithLoss(_OverClasses):
    """The usual loss for classes: softmax, then −log of the true class's probability."""

    type = "SoftmaxWithLoss"
    category = Category.LOSS
    bottom_ports = Ports(("scores", "label"))
    top_ports = Ports(("loss",), ("probabilities",))
    param_fields = ("loss_param", "softmax_param")
    common_fields = ("loss_param.ignore_label", "loss_param.normalization")
    name_stem = "loss"
    is_loss = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        labels.check_label_count(self.layer_param, bottoms, self.axis(bottoms[0]))
        return [(), bottoms[0]][: max(1, len(self.layer_param.top))]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.prob = Blob()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._scores = bottom[0]
        self._sizes = around(bottom[0].shape, self.axis(bottom[0].shape))
        self.prob.reshape(*bottom[0].shape)

    def internals(self) -> dict[str, object]:
        return {
            "outer_num_": self._sizes[0],
            "inner_num_": self._sizes[2],
            "prob_": self.prob,
            "softmax_bottom_vec_": [self._scores],
            "softmax_top_vec_": [self.prob],
        }

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        outer, classes, inner = self._sizes
        param = self.layer_param.loss_param
        self._labels, self._counted = labels.read_labels(
            bottom[1].data.reshape(outer, 1, inner), classes, labels.ignored_label(param)
        )
        mode = labels.normalization(param)
        self._normalizer = labels.normalizer(mode, outer, inner, int(self._counted.sum()))
        prob = self.prob.data.reshape(self._sizes)
        prob[...] = softmax(bottom[0].data.reshape(self._sizes))
        chosen = np.take_along_axis(prob, self._labels, axis=1)[self._counted]
        top[0].data = -np.log(np.maximum(chosen, labels.SMALLEST_FLOAT)).sum() / self._normalizer
        if len(top) > 1:
            top[1].data = self.prob.data

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        prob = self.prob.data.reshape(self._sizes)
        truth = np.arange(self._sizes[1])[:, None] == self._labels
        total = bottom[0].diff.reshape(self._sizes)
        total[...] = np.where(self._counted, prob - truth, 0) * (top[0].diff / self._normalizer)
        if len(top) > 1:
            total += softmax_gradient(prob, top[1].diff.reshape(self._sizes))
