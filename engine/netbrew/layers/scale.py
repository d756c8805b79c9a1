"""Scale and Bias: a smaller blob, learned or given as a bottom, applied along a larger one."""

import math
from collections.abc import Sequence

from netbrew.blob import Blob, Shape, format_shape
from netbrew.errors import NetbrewError
from netbrew.kernels import affine
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes
from netbrew.layers.rules import axis_index, describe_bottom
from netbrew.proto.caffe_pb2 import BiasParameter, FillerParameter, ScaleParameter


class _Broadcast(Layer):
    category = Category.NORMALIZATION
    in_place = True
    replayable = True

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
        self._sizes = Sizes(*self.sizes([blob.shape for blob in bottom]))

    def _operand(self, bottom: Blobs) -> Blob:
        return bottom[1] if len(bottom) > 1 else self.blobs[0]

    def _operand_sum(self, propagate_down: Sequence[bool], bottom: Blobs) -> affine.Sum | None:
        learned = len(bottom) == 1
        wanted = self.param_propagate_down[0] if learned else propagate_down[1]
        return affine.Sum(self._operand(bottom).diff, accumulate=learned) if wanted else None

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
    backward_reads_bottom = True
    is_intermediate = rescales_input = caffe_keeps_copy = True

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param, shape = self.layer_param.scale_param, bottoms[0][slice(*self.span(bottoms))]
        filler = param.filler if param.HasField("filler") else FillerParameter(value=1)
        factors = [Learnable("factors", shape, filler)] if len(bottoms) == 1 else []
        bias = Learnable("bias", shape, param.bias_filler)
        return [*factors, bias] if param.bias_term else factors

    def caption(self) -> str:
        return "with bias" if self.layer_param.scale_param.bias_term else ""

    def stages(self, bottom: Blobs) -> affine.Stages:
        bias = self.blobs[-1].data if self.layer_param.scale_param.bias_term else None
        return affine.Stages(self._sizes, factors=self._operand(bottom).data, bias=bias)

    def sums(
        self, propagate_down: Sequence[bool], bottom: Blobs
    ) -> tuple[affine.Sum | None, affine.Sum | None]:
        """Where the gradients of the factors and of the bias go, if they are wanted."""
        learns_bias = self.layer_param.scale_param.bias_term and self.param_propagate_down[-1]
        bias_sum = affine.Sum(self.blobs[-1].diff, accumulate=True) if learns_bias else None
        return self._operand_sum(propagate_down, bottom), bias_sum

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        affine.forward(self.stages(bottom), bottom[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        bottom_diff = bottom[0].diff if propagate_down[0] else None
        sums = self.sums(propagate_down, bottom)
        affine.backward(self.stages(bottom), top[0].diff, bottom[0].data, bottom_diff, *sums)


class Bias(_Broadcast):
    """Adds a learned number to each channel."""

    type = "Bias"
    bottom_ports = Ports(("input",), ("bias",))
    param_fields = ("bias_param",)
    common_fields = ("bias_param.axis", "bias_param.filler")

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        shape = bottoms[0][slice(*self.span(bottoms))]
        bias = Learnable("bias", shape, self.layer_param.bias_param.filler)
        return [bias] if len(bottoms) == 1 else []

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        stages = affine.Stages(self._sizes, bias=self._operand(bottom).data)
        affine.forward(stages, bottom[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        bottom_diff = bottom[0].diff if propagate_down[0] else None
        bias_sum = self._operand_sum(propagate_down, bottom)
        affine.backward(affine.Stages(self._sizes), top[0].diff, None, bottom_diff, None, bias_sum)
