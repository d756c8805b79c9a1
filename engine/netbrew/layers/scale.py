"""Scale and Bias: a smaller blob, learned or given as a bottom, applied along a larger one."""

import math
from collections.abc import Sequence

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.layers.base import Blobs, Category, Layer, LayerContext, Learnable, Ports, Shapes
from netbrew.layers.rules import axis_index, describe_bottom, works_in_place
from netbrew.proto.caffe_pb2 import BiasParameter, FillerParameter, LayerParameter, ScaleParameter


class _Broadcast(Layer):
    category = Category.NORMALIZATION
    in_place = True

    def span(self, bottoms: Shapes) -> tuple[int, int]:
        """The first axis of bottom 0 that the smaller blob covers, and the one after its last."""
        name, shape = self.param_fields[0], bottoms[0]
        param: ScaleParameter | BiasParameter = getattr(self.layer_param, name)
        count = len(bottoms[1]) if len(bottoms) > 1 else param.num_axes
        if count == 0:
            return 0, 0
        axis = axis_index(param.axis, shape, f"{name}.axis")
        if len(bottoms) > 1:
            if shape[axis : axis + count] != bottoms[1]:
                raise self._misfit(bottoms, axis)
        elif count < -1 or axis + count > len(shape):
            raise NetbrewError(
                f"num_axes is {count}, but from axis {axis} on the bottom ({format_shape(shape)}) "
                f"has {len(shape) - axis}. Use at most that, or -1 for all of them.",
                field=f"{name}.num_axes",
            )
        return axis, len(shape) if count == -1 else axis + count

    def sizes(self, bottoms: Shapes) -> tuple[int, int, int]:
        """The number of values before the covered axes, in them and after them."""
        (start, stop), shape = self.span(bottoms), bottoms[0]
        return math.prod(shape[:start]), math.prod(shape[start:stop]), math.prod(shape[stop:])

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        self.span(bottoms)
        return [bottoms[0]]

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sizes = self.sizes([blob.shape for blob in bottom])

    def _misfit(self, bottoms: Shapes, axis: int) -> NetbrewError:
        shape, small = bottoms
        fits = [i for i in range(len(shape)) if shape[i : i + len(small)] == small]
        if fits:
            remedy = f"Set axis: {fits[0]}."
        elif small[-1] == 1:
            remedy = "Sizes of 1 are not stretched: remove them with Flatten or Reshape."
        else:
            remedy = "Change its shape, or the order of the bottoms."
        return NetbrewError(
            f"{describe_bottom(self.layer_param, bottoms, 1)} must match the axes of "
            f"{describe_bottom(self.layer_param, bottoms, 0)} from axis {axis} on. {remedy}",
            field="bottom[1]",
        )


class Scale(_Broadcast):
    """Multiplies each channel by a learned factor, and can add a learned bias."""

    type = "Scale"
    bottom_ports = Ports(("input",), ("factors",))
    param_fields = ("scale_param",)
    common_fields = ("scale_param.bias_term", "scale_param.axis", "scale_param.filler")
    starter = "scale_param { bias_term: true }"

    def __init__(self, param: LayerParameter, context: LayerContext) -> None:
        super().__init__(param, context)
        self._keeps_input = works_in_place(param)
        self.backward_reads_bottom = not self._keeps_input or len(param.bottom) > 1

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param, shape = self.layer_param.scale_param, bottoms[0][slice(*self.span(bottoms))]
        filler = param.filler if param.HasField("filler") else FillerParameter(value=1)
        factors = [Learnable("factors", shape, filler)] if len(bottoms) == 1 else []
        return factors + [Learnable("bias", shape, param.bias_filler)] * param.bias_term

    def caption(self) -> str:
        return "with bias" if self.layer_param.scale_param.bias_term else ""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        values = bottom[0].data.reshape(self._sizes)
        if self._keeps_input:
            self._input = values.copy()
        factors = bottom[1] if len(bottom) > 1 else self.blobs[0]
        result = top[0].data.reshape(self._sizes)
        result[...] = values * factors.data.reshape(-1, 1)
        if self.layer_param.scale_param.bias_term:
            result += self.blobs[-1].data.reshape(-1, 1)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        gradient, given = top[0].diff.reshape(self._sizes), len(bottom) > 1
        factors = bottom[1] if given else self.blobs[0]
        if self.layer_param.scale_param.bias_term and self.param_propagate_down[-1]:
            self.blobs[-1].diff += gradient.sum(axis=(0, 2)).reshape(factors.shape)
        if propagate_down[1] if given else self.param_propagate_down[0]:
            values = self._input if self._keeps_input else bottom[0].data.reshape(self._sizes)
            sums = (gradient * values).sum(axis=(0, 2)).reshape(factors.shape)
            factors.diff = sums if given else factors.diff + sums
        if propagate_down[0]:
            bottom[0].diff.reshape(self._sizes)[...] = gradient * factors.data.reshape(-1, 1)


class Bias(_Broadcast):
    """Adds a learned number to each channel."""

    type = "Bias"
    bottom_ports = Ports(("input",), ("bias",))
    param_fields = ("bias_param",)
    common_fields = ("bias_param.axis", "bias_param.filler")

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        shape = bottoms[0][slice(*self.span(bottoms))]
        return [Learnable("bias", shape, self.layer_param.bias_param.filler)] * (len(bottoms) == 1)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        bias = bottom[1] if len(bottom) > 1 else self.blobs[0]
        values = bottom[0].data.reshape(self._sizes)
        top[0].data.reshape(self._sizes)[...] = values + bias.data.reshape(-1, 1)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        given = len(bottom) > 1
        bias = bottom[1] if given else self.blobs[0]
        if propagate_down[1] if given else self.param_propagate_down[0]:
            sums = top[0].diff.reshape(self._sizes).sum(axis=(0, 2)).reshape(bias.shape)
            bias.diff = sums if given else bias.diff + sums
        if propagate_down[0]:
            bottom[0].diff = top[0].diff
