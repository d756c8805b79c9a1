"""Convolution, and Deconvolution, which is its backward pass run forward."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from netbrew.blob import Floats, Shape, format_shape
from netbrew.errors import NetbrewError, Problem
from netbrew.layers.base import Blobs, Category, Layer, Learnable, Ports, Shapes, Window
from netbrew.layers.rules import plural, positive, require_same_shapes
from netbrew.layers.sliding import Sliding, sliding_caption


class _Filters(Layer):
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
    transposed = False  # whether the image is the top, and the grid the bottom

    def sliding(self, bottom: Shape) -> Sliding:
        return Sliding.of(self.layer_param.convolution_param, bottom)

    def top_shapes(self, bottoms: Shapes) -> list[Shape]:
        param, shape = self.layer_param.convolution_param, bottoms[0]
        if len(self.layer_param.top) != len(bottoms):
            raise NetbrewError(
                f"The layer has {plural(len(bottoms), 'bottom')} and "
                f"{plural(len(self.layer_param.top), 'top')}. Give it one top for each bottom, "
                "or join the bottoms first with Concat or Eltwise.",
                field="top",
            )
        require_same_shapes(self.layer_param, bottoms)
        outputs = positive(param.num_output, "convolution_param.num_output", "a count of filters")
        groups = positive(param.group, "convolution_param.group", "1 or more")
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
        channels = bottoms[0][sliding.axis]
        grid, image = (param.num_output, channels)[:: -1 if self.transposed else 1]
        shape = (grid, image // param.group, *sliding.kernel)
        weights = Learnable("weights", shape, param.weight_filler)
        bias = Learnable("bias", (param.num_output,), param.bias_filler)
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
            f"channels: num_output = {self.layer_param.convolution_param.num_output}",
            sliding.formula(bottoms[0][sliding.axis + 1 :], growing=self.transposed),
        )
        return "\n".join(filter(None, lines))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        self._sliding = self.sliding(bottom[0].shape)
        self._shapes = bottom[0].shape, top[0].shape

    def internals(self) -> dict[str, object]:
        axis, groups = self._sliding.axis, self.layer_param.convolution_param.group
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
        for source, target in zip(bottom, top, strict=True):
            inputs, outputs = map(self._sliding.as_images, (source.data, target.data))
            (self._to_image if self.transposed else self._to_grid)(inputs, outputs)
            if len(self.blobs) > 1:
                outputs += self.blobs[1].data.reshape(-1, *[1] * (outputs.ndim - 2))

    def backward(self, top: Blobs, propagate_down: Sequence[bool], bottom: Blobs) -> None:
        as_images = self._sliding.as_images
        for target, wanted, source in zip(top, propagate_down, bottom, strict=True):
            inputs, gradient = as_images(source.data), as_images(target.diff)
            if self.param_propagate_down[0]:
                image, grid = (gradient, inputs) if self.transposed else (inputs, gradient)
                products = self._grouped(grid) @ self._columns(image, grid).swapaxes(2, 3)
                self.blobs[0].diff += products.sum(axis=0).reshape(self.blobs[0].shape)
            if len(self.blobs) > 1 and self.param_propagate_down[1]:
                self.blobs[1].diff += gradient.sum(axis=(0, *range(2, gradient.ndim)))
            if wanted:
                back = self._to_grid if self.transposed else self._to_image
                back(gradient, as_images(source.diff))

    def _matrices(self) -> Floats:
        groups, weights = self.layer_param.convolution_param.group, self.blobs[0].data
        return weights.reshape(groups, len(weights) // groups, -1)

    def _grouped(self, grid: Floats) -> Floats:
        return grid.reshape(len(grid), *self._matrices().shape[:2], math.prod(grid.shape[2:]))

    def _columns(self, image: Floats, grid: Floats) -> Floats:
        groups, _, rows = self._matrices().shape
        columns = self._sliding.gather(image, grid.shape[2:])
        return columns.reshape(len(image), groups, rows, math.prod(grid.shape[2:]))

    def _to_grid(self, image: Floats, grid: Floats) -> None:
        np.matmul(self._matrices(), self._columns(image, grid), out=self._grouped(grid))

    def _to_image(self, grid: Floats, image: Floats) -> None:
        columns = self._matrices().swapaxes(1, 2) @ self._grouped(grid)
        shape = (*image.shape[:2], math.prod(self._sliding.kernel), *grid.shape[2:])
        image[...] = self._sliding.scatter(columns.reshape(shape), image.shape[2:])


class Convolution(_Filters):
    """Slides learned filters over an image; each filter makes one output channel."""

    type = "Convolution"
    name_stem = "conv"
    starter = 'convolution_param { num_output: 16 kernel_size: 3 weight_filler { type: "xavier" } }'

    def windows(self, bottoms: Shapes) -> tuple[Window, ...]:
        return self.sliding(bottoms[0]).windows()

    def advice(self, bottoms: Shapes) -> Iterable[Problem]:
        sliding = self.sliding(bottoms[0])
        return sliding.advice(bottoms[0][sliding.axis + 1 :])


class Deconvolution(_Filters):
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
