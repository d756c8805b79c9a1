"""Accuracy."""

from collections.abc import Iterable

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers import labels
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.rules import around, axis_index, plural


class Accuracy(Layer):
    """The share of samples whose true class has the highest score."""

    type = "Accuracy"
    category = Category.LOSS
    bottom_ports = Ports(("scores", "label"))
    top_ports = Ports(("accuracy",), ("per class",))
    param_fields = ("accuracy_param",)
    common_fields = ("accuracy_param.top_k", "accuracy_param.ignore_label")

    def axis(self, bottom: Shape) -> int:
        return axis_index(self.layer_param.accuracy_param.axis, bottom, "accuracy_param.axis")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        axis = self.axis(bottoms[0])
        labels.check_label_count(self.layer_param, bottoms, axis)
        classes, top_k = bottoms[0][axis], self.layer_param.accuracy_param.top_k
        if not 1 <= top_k <= classes:
            raise NetbrewError(
                f"top_k is {top_k}, but there are scores for {plural(classes, 'class', 'classes')}"
                f". Use one from 1 to {classes}.",
                field="accuracy_param.top_k",
            )
        shapes: list[Shape] = [(), (classes,)]
        return shapes[: len(self.layer_param.top)]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        top_k = self.layer_param.accuracy_param.top_k
        return f"top {top_k}" if top_k != 1 else ""

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        top_k = self.layer_param.accuracy_param.top_k
        if top_k == bottoms[0][self.axis(bottoms[0])]:
            yield Problem(
                "warning",
                f"With top_k {top_k} and {plural(top_k, 'class', 'classes')} the accuracy is "
                "always 1. Lower top_k, or give the layer before one output for each class.",
                field="accuracy_param.top_k",
            )

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param = self.layer_param.accuracy_param
        outer, classes, inner = sizes = around(bottom[0].shape, self.axis(bottom[0].shape))
        scores = bottom[0].data.reshape(sizes)
        truth, counted = labels.read_labels(
            bottom[1].data.reshape(outer, 1, inner), classes, labels.ignored_label(param)
        )
        # Counting the scores that are beaten makes a tie, or a NaN, count against the label.
        beaten = (scores < np.take_along_axis(scores, truth, axis=1)).sum(axis=1, keepdims=True)
        right = (beaten >= classes - param.top_k)[counted]
        top[0].data = right.sum() / max(right.size, 1)
        if len(top) > 1:
            seen = np.bincount(truth[counted], minlength=classes)
            top[1].data = np.bincount(truth[counted], right, classes) / np.maximum(seen, 1)
