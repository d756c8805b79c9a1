"""Dropout."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Blob, Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import dropout, elementwise
from netbrew.layers.base import Blobs, Category, Layer, Shapes
from netbrew.proto.caffe_pb2 import TRAIN


class Dropout(Layer):
    """Zeroes random values while training, against overfitting; does nothing in tests."""

    type = "Dropout"
    category = Category.COMMON
    param_fields = ("dropout_param",)
    common_fields = ("dropout_param.dropout_ratio",)
    starter = "dropout_param { dropout_ratio: 0.5 }"
    name_stem = "drop"
    in_place = True
    replayable = True
    is_intermediate = True

    @property
    def drops(self) -> bool:
        return self.phase == TRAIN or self.layer_param.dropout_param.sample_weights_test

    @property
    def factor(self) -> float:
        """What the values that are kept are multiplied by."""
        param = self.layer_param.dropout_param
        if self.drops:
            return 1 / (1 - param.dropout_ratio) if param.scale_train else 1
        return 1 if param.scale_train else 1 - param.dropout_ratio

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        ratio = self.layer_param.dropout_param.dropout_ratio
        if not 0 <= ratio < 1:
            raise NetbrewError(
                f"dropout_ratio is {ratio:g}. It is the share of values to drop: use one from 0 "
                "to below 1, such as 0.5.",
                field="dropout_param.dropout_ratio",
            )
        return [bottoms[0]]

    def caption(self) -> str:
        return f"drop {self.layer_param.dropout_param.dropout_ratio * 100:.3g}%"

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._factors = Blob()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._factors.reshape(*bottom[0].shape)

    def internals(self) -> dict[str, object]:
        ratio = self.layer_param.dropout_param.dropout_ratio
        members: dict[str, object] = {"threshold_": ratio, "scale_": 1 / (1 - ratio)}
        if self.drops:
            members["rand_vec_"] = (self._factors.data != 0).astype(np.int32)
        return members

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        param, x, y = self.layer_param.dropout_param, bottom[0].data, top[0].data
        if self.drops:
            chance = param.dropout_ratio, self.context.seed, self.position
            dropout.drop(x, y, self._factors.data, *chance, param.scale_train)
        elif self.factor != 1:
            elementwise.weighted_sum(self.factor, x, 0, None, y)
        elif top[0] is not bottom[0]:
            elementwise.copy(x, y)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0] and self.drops:
            elementwise.multiply(top[0].diff, self._factors.data, bottom[0].diff)
        elif propagate_down[0]:
            elementwise.weighted_sum(self.factor, top[0].diff, 0, None, bottom[0].diff)
