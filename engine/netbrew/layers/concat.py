"""Concat."""

from collections.abc import Iterator, Sequence

from netbrew.blob import Blob, Shape
from netbrew.kernels import elementwise
from netbrew.layers.base import Blobs, Layer, Ports, Shapes, Window
from netbrew.layers.rules import around, axis_by_either_name, mismatch, with_size


class Concat(Layer):
    """Joins blobs along one axis, usually the channels."""

    type = "Concat"
    bottom_ports = Ports(("input",), unlimited=True)
    param_fields = ("concat_param",)
    common_fields = ("concat_param.axis",)
    replayable = True

    def axis(self, bottom: Shape) -> int:
        return axis_by_either_name(self.layer_param, "concat_param", "concat_dim", bottom)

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
        joined = top[0].data.reshape(-1)
        for blob, start, rows, length, stride in self._places(bottom, top[0]):
            elementwise.copy_rows(blob.data, joined[start:], rows, length, length, stride)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        joined, places = top[0].diff.reshape(-1), self._places(bottom, top[0])
        for wanted, (blob, start, rows, length, stride) in zip(propagate_down, places, strict=True):
            if wanted:
                elementwise.copy_rows(joined[start:], blob.diff, rows, length, stride, length)

    def _places(self, bottom: Blobs, top: Blob) -> Iterator[tuple[Blob, int, int, int, int]]:
        """Each bottom is rows of some length, which lie in the top from a start, a stride apart."""
        axis, start = self.axis(top.shape), 0
        rows, size, inner = around(top.shape, axis)
        for blob in bottom:
            length = blob.shape[axis] * inner
            yield blob, start, rows, length, size * inner
            start += length
