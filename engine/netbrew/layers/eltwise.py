"""Eltwise."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Floats, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import elementwise
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Ports, Shapes
from netbrew.layers.rules import require_same_shapes, set_to
from netbrew.proto.caffe_pb2 import EltwiseParameter, LayerParameter
from netbrew.util.wording import plural


class Eltwise(Layer):
    """The sum, product or maximum of blobs of one shape, as in a residual connection."""

    type = "Eltwise"
    category = Category.COMMON
    bottom_ports = Ports(("input", "input"), unlimited=True)
    param_fields = ("eltwise_param",)
    common_fields = ("eltwise_param.operation", "eltwise_param.coeff")
    name_stem = "sum"
    replayable = True

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.operation = param.eltwise_param.operation
        self.coefficients = tuple(param.eltwise_param.coeff) or (1.0,) * len(param.bottom)
        self.backward_reads_bottom = self.operation == EltwiseParameter.PROD
        self._winners = np.zeros(0, np.int32)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        given, field = len(self.layer_param.eltwise_param.coeff), "eltwise_param.coeff"
        if given and self.operation == EltwiseParameter.PROD:
            raise NetbrewError(
                "coeff is for sums, not products. Remove it.",
                field=field,
                fix=set_to(field, None, "Remove coeff"),
            )
        if given not in (0, len(bottoms)):
            raise NetbrewError(
                f"The layer has {len(bottoms)} bottoms and {plural(given, 'coeff')}. "
                "Give one for each bottom, or none.",
                field=field,
            )
        require_same_shapes(self.layer_param, bottoms)
        return [bottoms[0]]

    def caption(self) -> str:
        weights = ", ".join(f"{value:.4g}" for value in self.layer_param.eltwise_param.coeff)
        return f"{EltwiseParameter.EltwiseOp.Name(self.operation).lower()} {weights}".strip()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        if self.operation == EltwiseParameter.MAX and self._winners.shape != top[0].shape:
            self._winners = np.zeros(top[0].shape, np.int32)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values, result = [blob.data for blob in bottom], top[0].data
        if self.operation == EltwiseParameter.SUM:
            weight, total = self.coefficients[0], values[0]
            for coefficient, term in zip(self.coefficients[1:], values[1:], strict=True):
                elementwise.weighted_sum(weight, total, coefficient, term, result)
                weight, total = 1, result
        elif self.operation == EltwiseParameter.PROD:
            _product(values, result)
        else:
            elementwise.maximum(values, result, self._winners)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        gradient = top[0].diff
        for index, blob in enumerate(bottom):
            if not propagate_down[index]:
                continue
            if self.operation == EltwiseParameter.SUM:
                elementwise.weighted_sum(self.coefficients[index], gradient, 0, None, blob.diff)
            elif self.operation == EltwiseParameter.PROD:
                others = [other.data for i, other in enumerate(bottom) if i != index]
                _product([gradient, *others], blob.diff)
            else:
                elementwise.where_won(self._winners, index, gradient, blob.diff)


def _product(factors: list[Floats], result: Floats) -> None:
    for index, factor in enumerate(factors[1:]):
        elementwise.multiply(result if index else factors[0], factor, result)
