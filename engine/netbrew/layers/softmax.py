"""Softmax, alone and joined with its loss."""

from collections.abc import Iterable, Sequence

from netbrew.blob import Blob, Shape
from netbrew.errors import Problem
from netbrew.jit import parts_for
from netbrew.kernels import elementwise, softmax
from netbrew.layers import labels
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes, Window
from netbrew.layers.noted_labels import LabelNotes
from netbrew.layers.rules import around, axis_index, set_to
from netbrew.proto.caffe_pb2 import LossParameter


class _OverClasses(Layer):
    replayable = True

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

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = around(bottom[0].shape, self.axis(bottom[0].shape))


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

    def internals(self) -> dict[str, object]:
        return {"outer_num_": self._sizes[0], "inner_num_": self._sizes[2]}

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        softmax.softmax[parts_for(top[0].count)](bottom[0].data, top[0].data, *self._sizes)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            softmax.softmax_gradient[parts_for(top[0].count)](
                top[0].data, top[0].diff, bottom[0].diff, False, *self._sizes
            )


class SoftmaxWithLoss(_OverClasses):
    """The usual loss for classes: softmax, then −log of the true class's probability.

    `netbrew.kernels.reference` has both passes as plain loops.
    """

    type = "SoftmaxWithLoss"
    category = Category.LOSS
    bottom_ports = Ports(("scores", "label"))
    top_ports = Ports(("loss",), ("probabilities",))
    param_fields = ("loss_param", "softmax_param")
    common_fields = ("loss_param.ignore_label", "loss_param.normalization")
    name_stem = "loss"
    is_loss = True
    takes_class_labels = True
    applies = "Softmax"

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        axis = self.axis(bottoms[0])
        labels.check_label_count(self.layer_param, bottoms, axis)
        labels.class_weights(self.layer_param.loss_param, bottoms[0][axis])
        return [(), bottoms[0]][: max(1, len(self.layer_param.top))]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def differentiable(self, bottom_index: int) -> bool:
        return bottom_index == 0

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        yield from super().advice(bottoms)
        param, flag = self.layer_param.loss_param, "loss_param.weight_by_label_freqs"
        if param.class_weighting and not param.HasField("weight_by_label_freqs"):
            message = "class_weighting has no effect without weight_by_label_freqs: true. Add it."
            yield Problem("warning", message, field=flag, fix=set_to(flag, True, "Use the weights"))

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.prob = Blob()
        self._notes = LabelNotes(self.layer_param.loss_param)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._scores = bottom[0]
        mode = labels.normalization(self.layer_param.loss_param)
        fixed = labels.normalizer(mode, self._sizes[0], self._sizes[2], 0)
        divisor = 0 if mode == LossParameter.VALID else fixed
        weights = labels.class_weights(self.layer_param.loss_param, self._sizes[1])
        self._settings = *self._notes.arguments, divisor, *self._sizes, weights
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
        prob, truth = self.prob.data, bottom[1].data
        softmax.softmax[parts_for(prob.size)](bottom[0].data, prob, *self._sizes)
        softmax.log_loss[1](prob, truth, top[0].data, *self._settings)
        self._notes.check(truth, self._sizes[1])
        if len(top) > 1:
            elementwise.copy(prob, top[1].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        prob, total, parts = self.prob.data, bottom[0].diff, parts_for(self.prob.count)
        softmax.log_loss_gradient[parts](prob, bottom[1].data, top[0].diff, total, *self._settings)
        if len(top) > 1:
            softmax.softmax_gradient[parts](prob, top[1].diff, total, True, *self._sizes)
