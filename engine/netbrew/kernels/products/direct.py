"""Convolution by its definition. Tables point each cell at its taps, so no patch is copied."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from netbrew.kernels.products import steps
from netbrew.kernels.products.geometry import Axis, Phase, Span
from netbrew.kernels.products.method import Box, Method
from netbrew.kernels.products.packing import strides_of
from netbrew.kernels.products.registers import ceil_div
from netbrew.kernels.products.steps import (
    Place,
    Step,
    grid,
    scratch,
    spaced,
    staggered,
)

_SLICE = 6 * 1024  # floats


class Direct(Method):
    """The direct method, which works for every shape."""

    def load(self, box: Box) -> Iterator[Step]:
        window, size = self._window(box)
        panels, stored = self.packing.source_panels, self._stored(box)
        yield from self.packing.clear_padding(window + spaced(len(panels), size), stored)
        for index, channels in enumerate(panels):
            yield from self.packing.gather_source(channels, window + index * size, stored)

    def compute(self, box: Box) -> Iterator[Step]:
        shape, phases = [span.cells for span in box], list(self._phases(box))
        window, _ = self._window(box)
        for index, panel in enumerate(self.panels):
            packed = scratch("cells", math.prod(shape) * panel.width)
            cells = list(map(spaced, shape, strides_of(shape, panel.width)))
            if self.conv.values:
                for phase in phases:
                    yield from self._values(index, phase, window, packed)
                yield self.packing.scatter_target(panel, packed, cells)
            if self.conv.gradient:
                yield self.packing.gather_target_diff(panel, packed, cells)
                for phase in phases:
                    yield from self._gradient(index, phase, window, packed)

    def _values(self, panel: int, phase: Phase, window: Place, packed: Place) -> Iterator[Step]:
        """The products that make the target: a row for each cell, summed over taps."""
        width = self.panels[panel].width
        for piece in slices(len(phase.taps), width):
            yield steps.product(
                (window, phase.corners, phase.reaches[piece]),
                (self.weights[panel], phase.taps[piece] * width),
                (packed, phase.cells * width),
                width=width,
                bias=self.bias[panel] if self.conv.bias else None,
                accumulate=piece.start > 0,
                lanewise=self.lanewise,
            )

    def _gradient(self, panel: int, phase: Phase, window: Place, packed: Place) -> Iterator[Step]:
        """The products for the weights' gradient: a row for each tap, summed over cells."""
        width = self.panels[panel].width
        order = np.argsort(phase.reaches)  # so that a tile's rows share cache lines
        for piece in slices(len(phase.cells), width) if len(order) else ():
            yield steps.product(
                (window, phase.reaches[order], phase.corners[piece]),
                (packed, phase.cells[piece] * width),
                (self.sums[panel], phase.taps[order] * width),
                width=width,
                accumulate=True,
                lanewise=self.lanewise,
            )

    def _stored(self, box: Box) -> Box:
        """The part of the window that is packed."""
        return box

    def _along(self, axis: Axis, span: Span) -> list[Phase]:
        return self.conv.phases(axis, span.cells)

    def _window(self, box: Box) -> tuple[Place, int]:
        """The packed source, and the size of each of its panels."""
        size = staggered(
            math.prod(span.window for span in self._stored(box)) * self.packing.source_width
        )
        return scratch("window", size * len(self.packing.source_panels)), size

    def _phases(self, box: Box) -> Iterator[Phase]:
        """The phases of all axes combined, with each source channel counted as a tap."""
        conv, axes = self.conv, self.conv.geometry.axes
        samples, *spans = box
        sample, *cell = strides_of([span.cells for span in box])
        sample_window, *window = strides_of(
            [span.window for span in self._stored(box)], self.packing.source_width
        )
        tap = strides_of([axis.kernel for axis in axes])
        channels = self.packing.source_offsets(self._window(box)[1])
        along = map(self._along, axes, spans)
        for phases in itertools.product(*along):
            cells, corners, taps, reaches = zip(*phases, strict=True)
            yield Phase(
                grid(spaced(samples.cells, sample), *map(np.multiply, cells, cell)),
                grid(spaced(samples.cells, sample_window), *map(np.multiply, corners, window)),
                grid(spaced(conv.sources, conv.taps), *map(np.multiply, taps, tap)),
                grid(channels, *map(np.multiply, reaches, window)),
            )


class Trimmed(Direct):
    """Leaves out the taps that fall on padding, which on small planes are a large share.

    Cells near an edge use fewer taps, so they form phases of their own, and tiles are less full.
    """

    def _stored(self, box: Box) -> Box:
        return [Span(span.cells, span.inside, 0, span.inside) for span in box]

    def _along(self, axis: Axis, span: Span) -> list[Phase]:
        return self.conv.trimmed_phases(axis, span)


def slices(depth: int, width: int) -> list[slice]:
    """Pieces of a long sum, such that the factors which all rows share stay in the L1 cache."""
    count = max(ceil_div(depth * width, _SLICE), 1)
    return [slice(depth * i // count, depth * (i + 1) // count) for i in range(count)]
