"""Two ways to convolve a box of cells for a block of channels: directly, and by Winograd's.

Both pack the weights and a window of the source, multiply panel by panel while the results are in
the cache, and unpack. `convolution` decides which thread does which boxes.
"""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from netbrew.kernels.products import steps
from netbrew.kernels.products.packing import Block, Packing, TargetPanel, strides_of
from netbrew.kernels.products.registers import ceil_div, round_up
from netbrew.kernels.products.steps import (
    ZEROS,
    Offsets,
    Operand,
    Place,
    Step,
    grid,
    scratch,
    spaced,
    staggered,
)
from netbrew.kernels.products.sweep import Span, Sweep
from netbrew.kernels.products.winograd import TILES, UNIT_POINT
from netbrew.kernels.runtime import LANES

Box = Sequence[Span]  # along the batch, then along each axis of a plane


class Method(ABC):
    """The routines for one size of block."""

    def __init__(self, sweep: Sweep, block: Block, lanewise: bool) -> None:
        self.sweep, self.block, self.lanewise = sweep, block, lanewise
        self.packing = Packing(sweep, block, lanewise)
        self.panels = self.packing.target_panels
        self.bias = self._for_each_panel("bias", [panel.width for panel in self.panels])
        sizes = [self.packed_size(panel) for panel in self.panels]
        self.weights = self._for_each_panel("weights", sizes)
        self.sums = self._for_each_panel("sums", sizes)  # the weights' gradient so far

    @staticmethod
    def unit(sweep: Sweep) -> int:
        """Cells along an axis are computed so many at a time."""
        return 1

    def start(self) -> Iterator[Step]:
        """Before a thread's first box of a block."""
        yield steps.clear_zeros()
        for index, panel in enumerate(self.panels):
            if self.sweep.bias:
                yield self.packing.gather_bias(panel, self.bias[index])
            if self.sweep.values:
                yield from self.pack_weights(panel, self.weights[index])
            if self.sweep.gradient:
                yield steps.clear(self.sums[index], self.packed_size(panel))

    def finish(self, out: Place, source_stride: int) -> Iterator[Step]:
        """After its last: writes the gradient in the weights' own order."""
        for panel, sums in zip(self.panels, self.sums, strict=True):
            yield from self.unpack_gradient(panel, sums, out, source_stride)

    def packed_size(self, panel: TargetPanel) -> int:
        return self.sweep.sources * self.sweep.taps * panel.width

    def pack_weights(self, panel: TargetPanel, packed: Place) -> Iterator[Step]:
        stride = self.sweep.weight_strides[0]
        yield self.packing.move_weights(panel, Place(Operand.WEIGHTS), stride, packed, pack=True)

    def unpack_gradient(
        self, panel: TargetPanel, packed: Place, out: Place, source_stride: int
    ) -> Iterator[Step]:
        yield self.packing.move_weights(panel, out, source_stride, packed, pack=False)

    @abstractmethod
    def load(self, box: Box) -> Iterator[Step]:
        """Packs the source. The result serves every block of the same groups."""

    @abstractmethod
    def compute(self, box: Box) -> Iterator[Step]: ...

    @staticmethod
    def _for_each_panel(name: str, sizes: list[int]) -> list[Place]:
        starts = itertools.accumulate(sizes[:-1], initial=0)
        return [scratch(name, sum(sizes)) + start for start in starts]


class Direct(Method):
    """Any convolution. Tables point each cell at its taps, so no patch is ever copied."""

    SLICE = 4096 + 2048

    def load(self, box: Box) -> Iterator[Step]:
        window, size = self._window(box)
        panels = self.packing.source_panels
        yield from self.packing.clear_padding(window + spaced(len(panels), size), box)
        for index, channels in enumerate(panels):
            yield from self.packing.gather_source(channels, window + index * size, box)

    def compute(self, box: Box) -> Iterator[Step]:
        shape = [span.cells for span in box]
        phases = list(self._phases(box))
        window, _ = self._window(box)
        for index, panel in enumerate(self.panels):
            width = panel.width
            packed = scratch("cells", math.prod(shape) * width)
            axes = list(map(spaced, shape, strides_of(shape, width)))
            if self.sweep.values:
                for cells, corners, lines, reaches in phases:
                    start: Place | None = self.bias[index] if self.sweep.bias else ZEROS
                    for piece in self._slices(len(lines), width):
                        yield steps.product(
                            (window, corners, reaches[piece]),
                            (self.weights[index], lines[piece] * width),
                            (packed, cells * width),
                            width=width,
                            start=start,
                            lanewise=self.lanewise,
                        )
                        start = None
                yield self.packing.scatter_target(panel, packed, axes)
            if self.sweep.gradient:
                yield self.packing.gather_target_diff(panel, packed, axes)
                for cells, corners, lines, reaches in phases:
                    order = np.argsort(reaches)  # so that a tile's rows share cache lines
                    for piece in self._slices(len(cells), width) if len(lines) else ():
                        yield steps.product(
                            (window, reaches[order], corners[piece]),
                            (packed, cells[piece] * width),
                            (self.sums[index], lines[order] * width),
                            width=width,
                            start=None,
                            lanewise=self.lanewise,
                        )

    def _window(self, box: Box) -> tuple[Place, int]:
        """The packed source, and the size of each of its panels."""
        size = staggered(math.prod(span.window for span in box) * self.packing.source_width)
        return scratch("window", size * len(self.packing.source_panels)), size

    def _phases(self, box: Box) -> Iterator[tuple[Offsets, Offsets, Offsets, Offsets]]:
        """Cells and their corners in the window; lines of weights and their reach from a corner."""
        sweep, axes = self.sweep, self.sweep.geometry.axes
        samples, *spans = box
        sample, *cell = strides_of([span.cells for span in box])
        sample_window, *window = strides_of(
            [span.window for span in box], self.packing.source_width
        )
        tap = strides_of([axis.kernel for axis in axes])
        channels = self.packing.source_offsets(self._window(box)[1])
        along = [sweep.phases(axis, span.cells) for axis, span in zip(axes, spans, strict=True)]
        for phases in itertools.product(*along):
            cells, corners, taps, reaches = zip(*phases, strict=True)
            yield (
                grid(spaced(samples.cells, sample), *map(np.multiply, cells, cell)),
                grid(spaced(samples.cells, sample_window), *map(np.multiply, corners, window)),
                grid(spaced(sweep.sources, sweep.taps), *map(np.multiply, taps, tap)),
                grid(channels, *map(np.multiply, reaches, window)),
            )

    def _slices(self, depth: int, width: int) -> list[slice]:
        """Pieces of a long sum, such that the factors which all rows share stay in the L1 cache."""
        count = max(ceil_div(depth * width, self.SLICE), 1)
        return [slice(depth * i // count, depth * (i + 1) // count) for i in range(count)]


class Winograd(Method):
    """Square 3×3, 5×5 and 7×7 kernels of stride one: a small matrix product at each point."""

    def __init__(self, sweep: Sweep, block: Block, lanewise: bool) -> None:
        self.kernel = sweep.geometry.axes[0].kernel
        self.tile = self.unit(sweep)
        self.side = self.tile + self.kernel - 1
        self.points = self.side**2
        super().__init__(sweep, block, lanewise)

    @staticmethod
    def unit(sweep: Sweep) -> int:
        return TILES[sweep.geometry.axes[0].kernel]

    def packed_size(self, panel: TargetPanel) -> int:
        return self.points * staggered(self.sweep.sources * panel.width)

    def pack_weights(self, panel: TargetPanel, packed: Place) -> Iterator[Step]:
        plain, kernels = self._kernels(panel)
        yield from super().pack_weights(panel, plain)
        spectra = self._spectra(packed, self.sweep.sources, panel.width)
        yield steps.transform(self.kernel, "kernel", kernels, spectra, width=panel.width)

    def unpack_gradient(
        self, panel: TargetPanel, packed: Place, out: Place, source_stride: int
    ) -> Iterator[Step]:
        plain, kernels = self._kernels(panel)
        spectra = self._spectra(packed, self.sweep.sources, panel.width)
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
            out = patches + index * tiles * width, spaced(tiles, width), self.side * stride, stride
            used = round_up(len(channels), LANES)
            yield steps.transform(self.kernel, "patch", squares, out, width=used)

    def compute(self, box: Box) -> Iterator[Step]:
        patches, tiles, stride = self._patches(box)
        patches += spaced(self.points, stride)
        corners = spaced(tiles, self.packing.source_width)
        channels = self.packing.source_offsets(tiles * self.packing.source_width)
        shape = [box[0].cells, *(round_up(span.cells, self.tile) for span in box[1:])]
        for index, panel in enumerate(self.panels):
            width = panel.width
            packed = scratch("cells", math.prod(shape) * width)
            axes = list(map(spaced, (span.cells for span in box), strides_of(shape, width)))
            squares = self._squares(packed, box, shape, width)
            products = scratch("products", self.points * staggered(tiles * width))
            spectra = self._spectra(products, tiles, width)
            at_points = products + spaced(self.points, spectra[3]), spectra[1]
            points = spaced(self.points, self.packed_size(panel) // self.points)
            lines = spaced(self.sweep.sources, width)
            if self.sweep.values:
                weights = self.weights[index] + points, lines
                left = patches, corners, channels
                yield steps.product(left, weights, at_points, width=width, start=ZEROS)
                if self.sweep.bias:
                    unit = products + UNIT_POINT * (spectra[2] + spectra[3]), spectra[1]
                    yield steps.copy((self.bias[index], spaced(tiles, 0)), unit, width, add=True)
                yield steps.transform(self.kernel, "output", spectra, squares, width=width)
                yield self.packing.scatter_target(panel, packed, axes)
            if self.sweep.gradient:
                overhang = np.setdiff1d(spaced(math.prod(shape), width), grid(*axes), True)
                yield steps.clear(packed, width, overhang)
                yield self.packing.gather_target_diff(panel, packed, axes)
                yield steps.transform(self.kernel, "output gradient", squares, spectra, width=width)
                sums = self.sums[index] + points, lines
                yield steps.product(
                    (patches, channels, corners), at_points, sums, width=width, start=None
                )

    def _patches(self, box: Box) -> tuple[Place, int, int]:
        """The transformed source, its number of tiles, and the stride from point to point."""
        tiles = box[0].cells * math.prod(ceil_div(span.cells, self.tile) for span in box[1:])
        stride = staggered(tiles * self.packing.source_width * len(self.packing.source_panels))
        return scratch("patches", self.points * stride), tiles, stride

    # The two sides of transforms

    def _kernels(self, panel: TargetPanel) -> tuple[Place, tuple[Place, Offsets, int, int]]:
        """Room for a panel's kernels, and how to read them: in reverse, from the far corner."""
        size, across = self.sweep.taps * panel.width, panel.width
        plain = scratch("kernels", self.sweep.sources * size)
        corners = spaced(self.sweep.sources, size)
        if self.sweep.reverse:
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
            spaced(ceil_div(box[1].cells, self.tile), self.tile * down),
            spaced(ceil_div(box[2].cells, self.tile), self.tile * across),
        )
        return place, corners, down, across
