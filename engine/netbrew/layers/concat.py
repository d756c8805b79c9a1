"""Concat."""

from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Layer, Ports, Shapes, Window
from netbrew.layers.rules import axis_index, mismatch, with_size


class Concat(Layer):
    """Joins blobs along one axis, usually the channels."""

    type = "Concat"
    bottom_ports = Ports(("input",), unlimited=True)
    param_fields = ("concat_param",)
    common_fields = ("concat_param.axis",)

    def axis(self, bottom: Shape) -> int:
        param = self.layer_param.concat_param
        if not param.HasField("concat_dim"):
            return axis_index(param.axis, bottom, "concat_param.axis")
        if param.HasField("axis"):
            raise NetbrewError(
                "concat_dim is the old name of axis. Keep one.", field="concat_param.concat_dim"
            )
        return axis_index(param.concat_dim, bottom, "concat_param.concat_dim")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        first, axis = bottoms[0], self.axis(bottoms[0])
        for index, shape in enumerate(bottoms):
            if len(shape) != len(first) or with_size(shape, axis, first[axis]) != first:
                rule = f"may differ only along axis {axis}, where they are joined"
                raise mismatch(self.layer_param, bottoms, index, rule)
        return [with_size(first, axis, sum(shape[axis] for shape in bottoms))]

    def windows(self, bottoms: Shapes) -> tuple[Window, ...] | None:
        return () if self.axis(bottoms[0]) < 2 else None

    def caption(self) -> str:
        param = self.layer_param.concat_param
        axis = param.concat_dim if param.HasField("concat_dim") else param.axis
        return "" if axis == 1 else f"axis {axis}"

    def shape_formula(self, bottoms: Shapes) -> str:
        shapes, axis = super().shape_formula(bottoms), self.axis(bottoms[0])
        sizes = [shape[axis] for shape in bottoms]
        return f"{shapes}\naxis {axis}: {' + '.join(map(str, sizes))} = {sum(sizes)}"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        np.concatenate([blob.data for blob in bottom], self.axis(top[0].shape), out=top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        axis = self.axis(top[0].shape)
        parts = np.split(top[0].diff, np.cumsum([blob.shape[axis] for blob in bottom[:-1]]), axis)
        for blob, wanted, part in zip(bottom, propagate_down, parts, strict=True):
            if wanted:
                blob.diff = part
