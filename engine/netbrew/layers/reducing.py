"""Reduction and ArgMax: a few numbers from many."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Shapes
from netbrew.layers.rules import around, axis_index, require_axes, with_size
from netbrew.proto.caffe_pb2 import ReductionParameter


class Reduction(Layer):
    """The sum or mean of all values, or their sizes or squares, from one axis on."""

    type = "Reduction"
    param_fields = ("reduction_param",)
    common_fields = ("reduction_param.operation", "reduction_param.axis", "reduction_param.coeff")
    name_stem = "reduce"
    backward_reads_bottom = True

    def axis(self, bottom: Shape) -> int:
        return axis_index(self.layer_param.reduction_param.axis, bottom, "reduction_param.axis")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return [bottoms[0][: self.axis(bottoms[0])]]

    def windows(self, bottoms: Shapes) -> None:
        return None

    def caption(self) -> str:
        param = self.layer_param.reduction_param
        name = ReductionParameter.ReductionOp.Name(param.operation).lower()
        return f"{name} from axis {param.axis}" if param.axis else name

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        param, length = self.layer_param.reduction_param, bottom[0].shape[len(top[0].shape) :]
        self._sizes = top[0].count, math.prod(length)
        is_mean = param.operation == ReductionParameter.MEAN
        self._factor = param.coeff / max(self._sizes[1], 1) if is_mean else param.coeff

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        terms = bottom[0].data.reshape(self._sizes)
        match self.layer_param.reduction_param.operation:
            case ReductionParameter.ASUM:
                terms = np.abs(terms)
            case ReductionParameter.SUMSQ:
                terms = np.square(terms)
        top[0].data = self._factor * terms.sum(axis=1).reshape(top[0].shape)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        values, total = bottom[0].data.reshape(self._sizes), bottom[0].diff.reshape(self._sizes)
        total[...] = self._factor * top[0].diff.reshape(self._sizes[0], 1)
        match self.layer_param.reduction_param.operation:
            case ReductionParameter.ASUM:
                total *= np.sign(values)
            case ReductionParameter.SUMSQ:
                total *= 2 * values


class ArgMax(Layer):
    """The indices of the largest values, such as the predicted class; passes no gradient."""

    type = "ArgMax"
    category = Category.COMMON
    param_fields = ("argmax_param",)
    common_fields = ("argmax_param.top_k", "argmax_param.axis", "argmax_param.out_max_val")

    def axis(self, bottom: Shape) -> int | None:
        """None where each sample is searched as a whole."""
        param = self.layer_param.argmax_param
        if param.HasField("axis"):
            return axis_index(param.axis, bottom, "argmax_param.axis")
        require_axes(bottom, 1, self.type)
        return None

    def sizes(self, bottom: Shape) -> tuple[int, int, int]:
        """The number of values before those searched, among them and after them."""
        axis = self.axis(bottom)
        return (bottom[0], math.prod(bottom[1:]), 1) if axis is None else around(bottom, axis)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param, shape = self.layer_param.argmax_param, bottoms[0]
        axis, choices = self.axis(shape), self.sizes(shape)[1]
        if not 1 <= param.top_k <= choices:
            raise NetbrewError(
                f"top_k is {param.top_k}, with {choices:,} to choose from. Use 1 to {choices:,}.",
                field="argmax_param.top_k",
            )
        if axis is not None:
            return [with_size(shape, axis, param.top_k)]
        return [(shape[0], 1 + param.out_max_val, param.top_k, *[1] * (len(shape) - 3))]

    def windows(self, bottoms: Shapes) -> tuple[()] | None:
        return () if self.axis(bottoms[0]) == 1 else None

    def differentiable(self, bottom_index: int) -> bool:
        return False

    def caption(self) -> str:
        top_k = self.layer_param.argmax_param.top_k
        return f"top {top_k}" if top_k != 1 else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param = self.layer_param.argmax_param
        values = bottom[0].data.reshape(self.sizes(bottom[0].shape))
        # Among equals the last comes first, as in Caffe.
        best = np.argsort(values, axis=1, kind="stable")[:, ::-1][:, : param.top_k]
        result: Floats = best.astype(np.float32)
        if param.out_max_val:
            maxima = np.take_along_axis(values, best, axis=1)
            result = maxima if param.HasField("axis") else np.hstack([result, maxima])
        top[0].data = result.reshape(top[0].shape)
