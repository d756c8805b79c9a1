"""Accuracy."""

from collections.abc import Iterable

from netbrew.blob import Shape
from netbrew.errors import NetbrewError, Problem
from netbrew.jit import Scratch
from netbrew.kernels import softmax
from netbrew.layers import labels
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.noted_labels import LabelNotes
from netbrew.layers.rules import around, axis_index
from netbrew.util.wording import plural


class Accuracy(Layer):
    """The share of samples whose true class has the highest score."""

    type = "Accuracy"
    category = Category.LOSS
    bottom_ports = Ports(("scores", "label"))
    top_ports = Ports(("accuracy",), ("per class",))
    param_fields = ("accuracy_param",)
    common_fields = ("accuracy_param.top_k", "accuracy_param.ignore_label")
    replayable = True
    takes_class_labels = True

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
        param, truth = self.layer_param.accuracy_param, bottom[1].data
        sizes, notes = around(bottom[0].shape, self.axis(bottom[0].shape)), LabelNotes(param)
        results = top[0].data, top[1].data if len(top) > 1 else None, Scratch(2 * sizes[1])
        softmax.accuracy[1](bottom[0].data, truth, *results, *notes.arguments, param.top_k, *sizes)
        notes.check(truth, sizes[1])
