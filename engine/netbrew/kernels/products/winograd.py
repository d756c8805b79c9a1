"""Convolution by Winograd's method, a small square of outputs at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from netbrew.jit import LANES
from netbrew.kernels.products import steps
from netbrew.kernels.products.geometry import ConvolutionPass, Span
from netbrew.kernels.products.method import Box, Method
from netbrew.kernels.products.packing import Block, TargetPanel, strides_of
from netbrew.kernels.products.registers import ceil_div, round_up
from netbrew.kernels.products.steps import (
    Offsets,
    Place,
    Step,
    grid,
    scratch,
    spaced,
    staggered,
)
from netbrew.kernels.products.transforms import TILES, UNIT_POINT


class Winograd(Method):
    """Square 3×3, 5×5 and 7×7 kernels of stride one: a small matrix product at each point."""

    def __init__(self, conv: ConvolutionPass, block: Block, lanewise: bool) -> None:
        self.kernel, self.dilation = conv.geometry.axes[0].kernel, conv.geometry.axes[0].dilation
        self.tile = TILES[self.kernel]
        self.side = self.tile + self.kernel - 1
        self.points = self.side**2
        super().__init__(conv, block, lanewise)
        channels = round_up(conv.sources, LANES)
        # From patch to patch. Short strides share out the cache's sets well enough as they are.
        self.pitch = staggered(channels) if channels >= 128 else channels

    @staticmethod
    def unit(conv: ConvolutionPass) -> int:
        """With dilation, tiles interleave: each takes every so many cells."""
        axis = conv.geometry.axes[0]
        return TILES[axis.kernel] * axis.dilation

    def packed_size(self, panel: TargetPanel) -> int:
        return self.points * staggered(self.conv.sources * panel.width)

    def pack_weights(self, panel: TargetPanel, packed: Place) -> Iterator[Step]:
        plain, kernels = self._kernels(panel)
        yield from super().pack_weights(panel, plain)
        spectra = self._spectra(packed, self.conv.sources, panel.width)
        yield steps.transform(self.kernel, "kernel", kernels, spectra, width=panel.width)

    def unpack_gradient(
        self, panel: TargetPanel, packed: Place, out: Place, source_stride: int
    ) -> Iterator[Step]:
        plain, kernels = self._kernels(panel)
        spectra = self._spectra(packed, self.conv.sources, panel.width)
        yield steps.transform(self.kernel, "kernel gradient", spectra, kernels, width=panel.width)
        yield from super().unpack_gradient(panel, plain, out, source_stride)

    def load(self, box: Box) -> Iterator[Step]:
        width, shape = self.packing.source_width, [span.window for span in box]
        window = scratch("window", math.prod(shape) * width)
        squares = self._squares(window, box, shape, width)
        patches, tiles, stride = self._patches(box)
        yield from self.packing.clear_padding(window, box)
        for index, channels in enumerate(self.packing.source_panels):
            yield from self.packing.gather_source(channels, window, box)
            out = patches + index * width, spaced(tiles, self.pitch), self.side * stride, stride
            used = round_up(len(channels), LANES)
            yield steps.transform(self.kernel, "patch", squares, out, width=used)

    def compute(self, box: Box) -> Iterator[Step]:
        patches, tiles, stride = self._patches(box)
        patches += spaced(self.points, stride)
        corners = spaced(tiles, self.pitch)
        channels = self.packing.source_offsets(self.packing.source_width)
        shape = [box[0].cells, *(round_up(span.cells, self.unit(self.conv)) for span in box[1:])]
        for index, panel in enumerate(self.panels):
            width = panel.width
            packed = scratch("cells", math.prod(shape) * width)
            axes = list(map(spaced, (span.cells for span in box), strides_of(shape, width)))
            squares = self._squares(packed, box, shape, width)
            products = scratch("products", self.points * staggered(tiles * width))
            spectra = self._spectra(products, tiles, width)
            at_points = products + spaced(self.points, spectra[3]), spectra[1]
            points = spaced(self.points, self.packed_size(panel) // self.points)
            lines = spaced(self.conv.sources, width)
            if self.conv.values:
                weights = self.weights[index] + points, lines
                left = patches, corners, channels
                yield steps.product(left, weights, at_points, width=width)
                if self.conv.bias:
                    unit = products + UNIT_POINT * (spectra[2] + spectra[3]), spectra[1]
                    yield steps.copy((self.bias[index], spaced(tiles, 0)), unit, width, add=True)
                yield steps.transform(self.kernel, "output", spectra, squares, width=width)
                yield self.packing.scatter_target(panel, packed, axes)
            if self.conv.gradient:
                overhang = np.setdiff1d(spaced(math.prod(shape), width), grid(*axes), True)
                yield steps.clear(packed, width, overhang)
                yield self.packing.gather_target_diff(panel, packed, axes)
                yield steps.transform(self.kernel, "output gradient", squares, spectra, width=width)
                sums = self.sums[index] + points, lines
                yield steps.product(
                    (patches, channels, corners), at_points, sums, width=width, accumulate=True
                )

    def _patches(self, box: Box) -> tuple[Place, int, int]:
        """The transformed source, its number of tiles, and the stride from point to point."""
        tiles = box[0].cells * math.prod(len(self._corners(span)) for span in box[1:])
        stride = staggered(tiles * self.pitch)
        return scratch("patches", self.points * stride), tiles, stride

    # The two sides of transforms

    def _kernels(self, panel: TargetPanel) -> tuple[Place, tuple[Place, Offsets, int, int]]:
        """Room for a panel's kernels, and how to read them: in reverse, from the far corner."""
        size, across = self.conv.taps * panel.width, panel.width
        plain = scratch("kernels", self.conv.sources * size)
        corners = spaced(self.conv.sources, size)
        if self.conv.reverse:
            corners, across = corners + size - across, -across
        return plain, (plain, corners, self.kernel * across, across)

    def _spectra(self, place: Place, count: int, width: int) -> tuple[Place, Offsets, int, int]:
        stride = staggered(count * width)
        return place, spaced(count, width), self.side * stride, stride

    def _squares(
        self, place: Place, box: Box, shape: list[int], width: int
    ) -> tuple[Place, Offsets, int, int]:
        sample, down, across = strides_of(shape, width)
        corners = grid(
            spaced(box[0].cells, sample),
            self._corners(box[1]) * down,
            self._corners(box[2]) * across,
        )
        return place, corners, down * self.dilation, across * self.dilation

    def _corners(self, span: Span) -> Offsets:
        """Where tiles start along an axis."""
        unit = self.unit(self.conv)
        return grid(spaced(ceil_div(span.cells, unit), unit), spaced(self.dilation))
