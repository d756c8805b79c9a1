"""Input: blobs that the user fills."""

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.util.wording import plural


class Input(Layer):
    """Blobs of a given shape that you fill yourself, as in a deploy net."""

    type = "Input"
    category = Category.DATA
    bottom_ports = Ports()
    top_ports = Ports(("data",), unlimited=True)
    param_fields = ("input_param",)
    common_fields = ("input_param.shape",)
    starter = "input_param { shape { dim: 1 dim: 1 dim: 28 dim: 28 } }"
    name_stem = "data"
    replayable = True
    is_source = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shapes = [tuple(shape.dim) for shape in self.layer_param.input_param.shape]
        tops = len(self.layer_param.top)
        if len(shapes) == 1:
            return shapes * tops
        if len(shapes) != tops:
            raise NetbrewError(
                f"The layer has {plural(tops, 'top')} and {plural(len(shapes), 'shape')}. Give "
                "one shape for all, or one for each, such as shape { dim: 1 dim: 3 dim: 32 "
                "dim: 32 }.",
                field="input_param.shape",
            )
        return shapes

    def caption(self) -> str:
        return ", ".join(format_shape(tuple(s.dim)) for s in self.layer_param.input_param.shape)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        for blob, shape in zip(top, self.top_shapes([]), strict=True):
            blob.reshape(*shape)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        """After set-up the shapes are the user's to change."""
