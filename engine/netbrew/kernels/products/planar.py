"""A 1×1 convolution as a product of the weights with the planes as they lie."""

from __future__ import annotations

import math
from collections.abc import Iterator

from netbrew.jit import LANES
from netbrew.kernels.products import steps
from netbrew.kernels.products.direct import slices
from netbrew.kernels.products.geometry import ConvolutionPass
from netbrew.kernels.products.method import Box, Method
from netbrew.kernels.products.packing import TargetPanel, strides_of
from netbrew.kernels.products.registers import panels_of
from netbrew.kernels.products.steps import Operand, Place, Step, grid, scratch, spaced


class Planar(Method):
    """Lanes hold neighbouring cells, so neither the source nor the target is transposed."""

    @staticmethod
    def suits(conv: ConvolutionPass, box: tuple[int, ...]) -> bool:
        """Each run of cells, the last one of a plane too, must fill a vector."""
        is_plain = all((a.kernel, a.stride, a.pad) == (1, 1, 0) for a in conv.geometry.axes)
        sides = zip(conv.target_shape, box[1:], strict=True)
        return is_plain and math.prod(size % side or side for size, side in sides) >= LANES

    def start(self) -> Iterator[Step]:
        for sums, panel in zip(self.sums, self.panels, strict=True) if self.conv.gradient else ():
            yield steps.clear(sums, self.packed_size(panel))

    def load(self, box: Box) -> Iterator[Step]:
        """Copied side by side, since whole planes would compete for a few cache sets."""
        sources, (sample, plane) = self.conv.sources, self._strides(self.conv.sources)
        for first, width, window in self._strips(box) if self.conv.values else ():
            source = Place(Operand.SOURCE, spaced(box[0].cells, sample) + first)
            yield steps.copy(
                (source, spaced(sources, plane)), (window, spaced(sources, width)), width
            )

    def compute(self, box: Box) -> Iterator[Step]:
        if self.conv.values:
            yield from self._values(box)
        if self.conv.gradient:
            for sums, panel in zip(self.sums, self.panels, strict=True):
                yield from self._gradient(box, panel, sums)

    def _values(self, box: Box) -> Iterator[Step]:
        conv, targets = self.conv, spaced(self.block.targets)
        (sample, plane), (by_source, by_target) = self._strides(conv.targets), conv.weight_strides
        sources = spaced(conv.sources)
        for first, width, window in self._strips(box):
            target = Place(Operand.TARGET, spaced(box[0].cells, sample) + first)
            for piece in slices(conv.sources, width // 2):
                yield steps.product(
                    (Place(Operand.WEIGHTS), targets * by_target, sources[piece] * by_source),
                    (window, sources[piece] * width),
                    (target, targets * plane),
                    width=width,
                    bias=Place(Operand.BIAS) if conv.bias else None,
                    bias_by_row=True,
                    accumulate=piece.start > 0,
                )

    def _gradient(self, box: Box, panel: TargetPanel, sums: Place) -> Iterator[Step]:
        shape, sources = [span.cells for span in box], spaced(self.conv.sources)
        sample, plane = self._strides(self.conv.sources)
        packed = scratch("cells", math.prod(shape) * panel.width)
        along = list(map(spaced, shape, strides_of(shape, panel.width)))
        yield self.packing.gather_target_diff(panel, packed, along)
        cells = grid(spaced(shape[0], sample), spaced(math.prod(shape[1:])))
        for piece in slices(len(cells), panel.width):
            yield steps.product(
                (Place(Operand.SOURCE), sources * plane, cells[piece]),
                (packed, spaced(len(cells), panel.width)[piece]),
                (sums, sources * panel.width),
                width=panel.width,
                accumulate=True,
            )

    def _strides(self, channels: int) -> tuple[int, int]:
        """Between samples, and between channels."""
        plane = math.prod(self.conv.target_shape)
        return self.conv.geometry.groups * channels * plane, plane

    def _strips(self, box: Box) -> Iterator[tuple[int, int, Place]]:
        """Each one's first cell, its width, and its packed place for each sample.

        The last overlaps the one before rather than overhang, and makes the same bits there.
        """
        samples, cells = box[0].cells, math.prod(span.cells for span in box[1:])
        widths = [panel.width for panel in panels_of(cells)]
        widths = widths if widths[0] <= cells else [widths[0] - LANES, LANES]
        window, done = scratch("window", samples * sum(widths) * self.conv.sources), 0
        for width in widths:
            size = width * self.conv.sources
            yield (
                min(done, cells - width),
                width,
                window + samples * done * self.conv.sources + spaced(samples, size),
            )
            done += width
