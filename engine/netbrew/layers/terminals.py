"""Parameter, where a blob starts from nothing, and Silence, where one ends."""

from collections.abc import Sequence

from netbrew.blob import Shape, format_shape
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes


class Parameter(Layer):
    """A blob of learned values, which start at zero."""

    type = "Parameter"
    category = Category.COMMON
    bottom_ports = Ports()
    param_fields = ("parameter_param",)
    common_fields = ("parameter_param.shape",)
    starter = "parameter_param { shape { dim: 1 dim: 10 } }"
    name_stem = "param"

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return [tuple(self.layer_param.parameter_param.shape.dim)]

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        return [Learnable("values", self.top_shapes(bottoms)[0])]

    def caption(self) -> str:
        return format_shape(self.top_shapes([])[0])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].data = self.blobs[0].data

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if self.param_propagate_down[0]:
            self.blobs[0].diff += top[0].diff


class Silence(Layer):
    """Takes blobs that nothing else needs, so that they are not reported as outputs."""

    type = "Silence"
    bottom_ports = Ports(("input",), unlimited=True)
    top_ports = Ports()

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        return []

    def shape_formula(self, bottoms: Shapes) -> str:
        return f"{', '.join(map(format_shape, bottoms))} → nothing"

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        for blob, wanted in zip(bottom, propagate_down, strict=True):
            if wanted:
                blob.diff = 0
