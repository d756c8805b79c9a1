"""Convolution, and Deconvolution, which is its backward pass run forward."""

import math
from collections.abc import Iterable, Sequence

from netbrew.blob import Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.kernels.products import convolution
from netbrew.kernels.products.matrices import add_channel_sums
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes, Window
from netbrew.layers.rules import positive, require_same_shapes
from netbrew.layers.sliding import Sliding, sliding_caption
from netbrew.util.wording import plural


class Filters(Layer):
    """Filters link an image to a grid of the places that the kernel takes in it."""

    category = Category.VISION
    bottom_ports = Ports(("input",), unlimited=True)
    top_ports = Ports(("output",), unlimited=True)
    param_fields = ("convolution_param",)
    common_fields = tuple(
        f"convolution_param.{name}"
        for name in ("num_output", "kernel_size", "stride", "pad", "weight_filler", "bias_term")
    )
    backward_reads_bottom = True
    replayable = True
    channels_rule = "num_output"
    transposed = False  # whether the image is the top, and the grid the bottom
    is_linear = True
    outputs_field = "convolution_param.num_output"

    def sliding(self, bottom: Shape) -> Sliding:
        return Sliding.of(self.layer_param.convolution_param, bottom)

    def outputs_and_groups(self, bottom: Shape) -> tuple[int, int]:
        param = self.layer_param.convolution_param
        outputs = positive(param.num_output, "convolution_param.num_output", "a count of filters")
        return outputs, positive(param.group, "convolution_param.group", "1 or more")

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        shape = bottoms[0]
        if len(self.layer_param.top) != len(bottoms):
            raise NetbrewError(
                f"The layer has {plural(len(bottoms), 'bottom')} and "
                f"{plural(len(self.layer_param.top), 'top')}. Give it one top for each bottom, "
                "or join the bottoms first with Concat or Eltwise.",
                field="top",
            )
        require_same_shapes(self.layer_param, bottoms)
        outputs, groups = self.outputs_and_groups(shape)
        sliding = self.sliding(shape)
        channels, sizes = shape[sliding.axis], shape[sliding.axis + 1 :]
        if 0 in (channels, *sizes):
            raise NetbrewError(
                f"The samples of the bottom ({format_shape(shape)}) are empty. Correct its shape.",
                field="bottom[0]",
            )
        if channels % groups or outputs % groups:
            raise NetbrewError(
                f"group is {groups}, which must divide both the bottom's "
                f"{plural(channels, 'channel')} and num_output, {outputs}. "
                f"Use a divisor of {math.gcd(channels, outputs)}, or change num_output.",
                field="convolution_param.group",
            )
        sizes = sliding.grow(sizes) if self.transposed else sliding.shrink(sizes)
        return [(*shape[: sliding.axis], outputs, *sizes)] * len(bottoms)

    def learnables(self, bottoms: Shapes) -> list[Learnable]:
        param, sliding = self.layer_param.convolution_param, self.sliding(bottoms[0])
        channels, (outputs, groups) = bottoms[0][sliding.axis], self.outputs_and_groups(bottoms[0])
        grid, image = (outputs, channels)[:: -1 if self.transposed else 1]
        shape = (grid, image // groups, *sliding.kernel)
        weights = Learnable("weights", shape, param.weight_filler)
        bias = Learnable("bias", (outputs,), param.bias_filler)
        return [weights, bias] if param.bias_term else [weights]

    def multiply_adds(self, bottoms: Shapes, tops: Shapes) -> int:
        grids = bottoms if self.transposed else tops
        return sum(map(math.prod, grids)) * math.prod(self.learnables(bottoms)[0].shape[1:])

    def caption(self) -> str:
        param = self.layer_param.convolution_param
        groups = f" g{param.group}" if param.group != 1 else ""
        return f"{param.num_output} @ {sliding_caption(param)}{groups}"

    def shape_formula(self, bottoms: Shapes) -> str:
        sliding = self.sliding(bottoms[0])
        lines = (
            super().shape_formula(bottoms),
            f"channels: {self.channels_rule} = {self.outputs_and_groups(bottoms[0])[0]}",
            sliding.formula(bottoms[0][sliding.axis + 1 :], growing=self.transposed),
        )
        return "\n".join(filter(None, lines))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sliding = self.sliding(bottom[0].shape)
        self._shapes = bottom[0].shape, top[0].shape
        self._geometry = self._geometry_of(*self._shapes[:: -1 if self.transposed else 1])

    def _geometry_of(self, image: Shape, grid: Shape) -> convolution.Geometry:
        sliding, channels = self._sliding, self._sliding.axis
        sizes = image[channels + 1 :], grid[channels + 1 :]
        settings = sliding.kernel, sliding.stride, sliding.pad, sliding.dilation
        return convolution.Geometry(
            batch=math.prod(image[:channels]),
            inputs=image[channels],
            outputs=grid[channels],
            groups=self.outputs_and_groups(self._shapes[0])[1],
            # With no spatial axes, a sample is one cell.
            axes=tuple(map(convolution.Axis, *sizes, *settings)) or (convolution.Axis(1, 1, 1),),
        )

    def internals(self) -> dict[str, object]:
        axis, groups = self._sliding.axis, self._geometry.groups
        bottom, top = self._shapes
        grid = bottom if self.transposed else top
        return {
            "num_": math.prod(bottom[:axis]),
            "bottom_dim_": math.prod(bottom[axis:]),
            "top_dim_": math.prod(top[axis:]),
            "out_spatial_dim_": math.prod(top[axis + 1 :]),
            "conv_out_channels_": grid[axis],
            "output_offset_": math.prod(grid[axis:]) // groups,
        }

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        weights, bias = self.blobs[0].data, self.blobs[1].data if len(self.blobs) > 1 else None
        for source, target in zip(bottom, top, strict=True):
            convolution.forward(
                self._geometry, source.data, weights, bias, target.data, reverse=self.transposed
            )

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        weights = self.blobs[0]
        for target, wanted, source in zip(top, propagate_down, bottom, strict=True):
            if len(self.blobs) > 1 and self.param_propagate_down[1]:
                bias = self.blobs[1]
                cells = math.prod(target.shape[self._sliding.axis + 1 :])
                add_channel_sums(target.diff.reshape(-1, bias.count, cells), bias.diff)
            convolution.backward(
                self._geometry,
                source.data,
                weights.data,
                target.diff,
                source.diff if wanted else None,
                weights.diff if self.param_propagate_down[0] else None,
                reverse=self.transposed,
            )


class Convolution(Filters):
    """Slides learned filters over an image; each filter makes one output channel.

    `netbrew.kernels.reference` has both passes as plain loops.
    """

    type = "Convolution"
    name_stem = "conv"
    starter = 'convolution_param { num_output: 16 kernel_size: 3 weight_filler { type: "xavier" } }'

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return self.sliding(bottoms[0]).windows()

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        sliding = self.sliding(bottoms[0])
        return sliding.advice(bottoms[0][sliding.axis + 1 :])


class Deconvolution(Filters):
    """Enlarges an image: each input cell stamps a learned filter onto the output."""

    type = "Deconvolution"
    name_stem = "deconv"
    starter = (
        "convolution_param { num_output: 16 kernel_size: 4 stride: 2 pad: 1 "
        'weight_filler { type: "xavier" } }'
    )
    transposed = True

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return tuple(
            Window((w.size - 1) / w.stride + 1, 1 / w.stride, (w.size - 1 - w.pad) / w.stride)
            for w in self.sliding(bottoms[0]).windows()
        )
