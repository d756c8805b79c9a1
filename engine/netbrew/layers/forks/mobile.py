"""The layers of nets made for phones: depthwise convolutions, ReLU6 and Axpy."""

import math
from collections.abc import Sequence

import numpy as np

from netbrew.blob import Shape
from netbrew.errors import NetbrewError
from netbrew.kernels import activations, affine, elementwise
from netbrew.kernels.channel_runs import Sizes
from netbrew.layers.base import Blobs, Category, Layer, Ports, Shapes
from netbrew.layers.convolution import Convolution
from netbrew.layers.rules import describe_bottom, require_axes
from netbrew.layers.sliding import sliding_caption

_FILTERS = 'kernel_size: 3 pad: 1 weight_filler { type: "msra" }'
# The nearest numbers to 0 and to 6 that lie between them.
_OPEN_RANGE = float(np.finfo(np.float32).tiny), float(np.nextafter(np.float32(6), np.float32(0)))


class ConvolutionDepthwise(Convolution):
    """A Convolution with one filter for each channel, whatever group and num_output say."""

    type = "ConvolutionDepthwise"
    fork = "MobileNet"
    common_fields = Convolution.common_fields[1:]
    starter = f"convolution_param {{ {_FILTERS} }}"
    name_stem = "depthwise"
    outputs_field = ""
    channels_rule = "as the bottom's"

    def outputs_and_groups(self, bottom: Shape) -> tuple[int, int]:
        channels = bottom[self.sliding(bottom).axis]
        return channels, channels

    def caption(self) -> str:
        return f"each @ {sliding_caption(self.layer_param.convolution_param)}"


class DepthwiseConvolution(Convolution):
    """Another name for Convolution, used where group is the number of channels."""

    type = "DepthwiseConvolution"
    fork = "MobileNet"
    common_fields = (*Convolution.common_fields, "convolution_param.group")
    name_stem = "depthwise"


class ReLU6(Layer):
    """A ReLU that stops at 6: min(max(x, 0), 6)."""

    type = "ReLU6"
    fork = "MobileNet"
    category = Category.ACTIVATION
    param_fields = ("relu6_param", "relu_param")
    name_stem = "relu"
    in_place = replayable = backward_reads_top = is_intermediate = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        for block in self.param_fields:
            if getattr(self.layer_param, block).negative_slope:
                raise NetbrewError(
                    "What negative_slope means in a ReLU6 is not known, so the layer cannot run. "
                    "Remove it, or use a ReLU and then a Clip.",
                    field=f"{block}.negative_slope",
                )
        return [bottoms[0]]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        activations.Curve(activations.CLIP, 0, 6).forward(bottom[0].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        if propagate_down[0]:
            between = activations.Curve(activations.CLIP, *_OPEN_RANGE)
            between.backward(top[0].data, top[0].diff, bottom[0].diff)


class Axpy(Layer):
    """a · x + y, with one factor a for each channel of each sample."""

    type = "Axpy"
    fork = "SENet"
    category = Category.COMMON
    bottom_ports = Ports(("factors", "input", "shortcut"))
    replayable = backward_reads_bottom = True

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        factors, x, y = bottoms
        require_axes(x, 2, self.type, 1)
        named = [describe_bottom(self.layer_param, bottoms, index) for index in range(3)]
        if factors[:2] != x[:2] or math.prod(factors[2:]) != 1:
            raise NetbrewError(
                f"{named[0]} must hold one factor for each sample and channel of {named[1]}. The "
                "factors come first among the bottoms.",
                field="bottom[0]",
            )
        if x != y:
            message = f"{named[1]} and {named[2]} must have the same shape. Change one of them."
            raise NetbrewError(message, field="bottom[2]")
        return [x]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        return math.prod(tops[0])

    def _stages(self, bottom: Blobs) -> affine.Stages:
        sizes = Sizes(1, bottom[0].count, math.prod(bottom[1].shape[2:]))
        return affine.Stages(sizes, factors=bottom[0].data)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        affine.forward(self._stages(bottom), bottom[1].data, top[0].data)
        elementwise.weighted_sum(1, top[0].data, 1, bottom[2].data, top[0].data)

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        factor_sum = affine.Sum(bottom[0].diff, accumulate=False) if propagate_down[0] else None
        input_diff = bottom[1].diff if propagate_down[1] else None
        affine.backward(self._stages(bottom), top[0].diff, bottom[1].data, input_diff, factor_sum)
        if propagate_down[2]:
            elementwise.copy(top[0].diff, bottom[2].diff)
