"""Dropout."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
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

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._factors = np.ones((), np.float32)
        if self.phase == TRAIN:
            ratio = self.layer_param.dropout_param.dropout_ratio
            random = np.random.default_rng([self.context.seed, int(self.position[0])])
            self.position += 1
            kept = random.random(bottom[0].shape, np.float32) >= ratio
            self._factors = kept * np.float32(1 / (1 - ratio))
        np.multiply(bottom[0].data, self._factors, out=top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            np.multiply(top[0].diff, self._factors, out=bottom[0].diff)
