"""Eltwise."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Ports, Shapes
from netbrew.layers.rules import plural, require_same_shapes, set_to
from netbrew.proto.caffe_pb2 import EltwiseParameter, LayerParameter


class Eltwise(Layer):
    """The sum, product or maximum of blobs of one shape, as in a residual connection."""

    type = "Eltwise"
    category = Category.COMMON
    bottom_ports = Ports(("input", "input"), unlimited=True)
    param_fields = ("eltwise_param",)
    common_fields = ("eltwise_param.operation", "eltwise_param.coeff")
    name_stem = "sum"

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self.operation = param.eltwise_param.operation
        self.coefficients = tuple(param.eltwise_param.coeff) or (1.0,) * len(param.bottom)
        self.backward_reads_bottom = self.operation == EltwiseParameter.PROD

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

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values = [blob.data for blob in bottom]
        if self.operation == EltwiseParameter.SUM:
            top[0].data = sum(c * x for c, x in zip(self.coefficients, values, strict=True))
        elif self.operation == EltwiseParameter.PROD:
            top[0].data = math.prod(values)
        else:
            # As in Caffe, a tie between the first two goes to the second; later ones must beat it.
            self._winners = np.where(values[0] > values[1], 0, 1)
            best = np.where(self._winners, values[1], values[0])
            for index, other in enumerate(values[2:], 2):
                self._winners = np.where(other > best, index, self._winners)
                best = np.where(other > best, other, best)
            top[0].data = best

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        gradient = top[0].diff
        for index, blob in enumerate(bottom):
            if not propagate_down[index]:
                continue
            if self.operation == EltwiseParameter.SUM:
                blob.diff = self.coefficients[index] * gradient
            elif self.operation == EltwiseParameter.PROD:
                blob.diff = gradient * math.prod(b.data for i, b in enumerate(bottom) if i != index)
            else:
                blob.diff = np.where(self._winners == index, gradient, 0)
