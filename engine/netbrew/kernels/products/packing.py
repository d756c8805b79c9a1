"""Steps between the caller's planes and the packed form, in which channels lie side by side."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from netbrew.jit import LANES
from netbrew.kernels.products import steps
from netbrew.kernels.products.geometry import ConvolutionPass, Span
from netbrew.kernels.products.registers import panels_of, round_up
from netbrew.kernels.products.steps import Offsets, Operand, Place, Step, grid, spaced

_LINE = 16  # floats in a cache line


class Block(NamedTuple):
    """The channels worked on together: some targets of one group, or all of a few groups."""

    groups: int
    targets: int


class TargetPanel(NamedTuple):
    channels: Offsets  # one for each lane in use
    weights: Offsets  # where each lane's weights start
    width: int


def strides_of(shape: Sequence[int], unit: int = 1) -> list[int]:
    return [math.prod(shape[k + 1 :]) * unit for k in range(len(shape))]


def source_width(channels: int) -> int:
    """Source channels are packed a cache line at a time, unless there are hardly more."""
    return round_up(channels, LANES) if channels < 2 * _LINE else _LINE


class Packing:
    """Which channels of a block go into which lanes.

    As a rule, lanes hold neighbouring channels of one group. Groups too narrow to fill a vector,
    as in a depthwise layer, go `lanewise`: each lane holds a group of its own.
    """

    def __init__(self, conv: ConvolutionPass, block: Block, lanewise: bool) -> None:
        self.conv = conv
        sources, targets = conv.sources, conv.targets
        target_stride = conv.weight_strides[1]
        if lanewise:
            self.source_width = width = round_up(block.groups, LANES)
            self.source_panels = [spaced(block.groups, sources) + s for s in range(sources)]
            self._panel_of, self._lane_of = spaced(sources), spaced(sources, 0)
            weights = spaced(block.groups, sources * targets * conv.taps)
            self.target_panels = [
                TargetPanel(spaced(block.groups, targets) + t, weights + t * target_stride, width)
                for t in range(targets)
            ]
        else:
            self.source_width = width = source_width(sources)
            self.source_panels = [spaced(sources)[s : s + width] for s in range(0, sources, width)]
            self._panel_of, self._lane_of = np.divmod(spaced(sources), width)
            self.target_panels = []
            for panel in panels_of(block.targets):
                channels = spaced(panel.size) + panel.first
                self.target_panels.append(
                    TargetPanel(channels, channels * target_stride, panel.width)
                )

    def source_offsets(self, panel_size: int) -> Offsets:
        """Where each source channel of a group starts, once packed."""
        return self._panel_of * panel_size + self._lane_of

    def clear_padding(self, window: Place, spans: Sequence[Span]) -> Iterator[Step]:
        padding = np.ones([span.window for span in spans], bool)
        padding[tuple(slice(span.before, span.before + span.inside) for span in spans)] = False
        if padding.any():
            yield steps.clear(
                window, self.source_width, np.flatnonzero(padding) * self.source_width
            )

    def gather_source(
        self, channels: Offsets, window: Place, spans: Sequence[Span]
    ) -> Iterator[Step]:
        strides = strides_of([span.window for span in spans], self.source_width)
        cells = [
            spaced(span.inside, stride) + span.before * stride
            for span, stride in zip(spans, strides, strict=True)
        ]
        if all(span.inside for span in spans):
            yield steps.transpose(*self._both_forms(Operand.SOURCE, channels, window, cells))

    def gather_target_diff(self, panel: TargetPanel, packed: Place, cells: list[Offsets]) -> Step:
        return steps.transpose(
            *self._both_forms(Operand.TARGET_DIFF, panel.channels, packed, cells)
        )

    def scatter_target(self, panel: TargetPanel, packed: Place, cells: list[Offsets]) -> Step:
        planes, packed_cells = self._both_forms(Operand.TARGET, panel.channels, packed, cells)
        return steps.transpose(packed_cells, planes)

    def gather_bias(self, panel: TargetPanel, packed: Place) -> Step:
        lanes = spaced(len(panel.channels))
        return steps.copy((Place(Operand.BIAS), panel.channels), (packed, lanes), 1)

    def move_weights(
        self, panel: TargetPanel, plain: Place, source_stride: int, packed: Place, *, pack: bool
    ) -> Step:
        """Packed weights are shaped (source channels, taps, lanes)."""
        sources, taps = self.conv.sources, self.conv.taps
        lanes, lines = panel.weights, spaced(sources * taps, panel.width)
        if taps == 1 and lanes[-1] - lanes[0] == len(lanes) - 1:  # lanes are neighbours already
            ends = (plain + int(lanes[0]), spaced(sources, source_stride)), (packed, lines)
            return steps.copy(ends[not pack], ends[pack], len(lanes))
        if source_stride != taps:
            plain += spaced(sources, source_stride)
            packed += lines[::taps]
            lines = lines[:taps]
        ends = (plain, steps.whole_squares(lanes)), (packed, lines)
        return steps.transpose(ends[not pack], ends[pack])

    def _both_forms(
        self, operand: Operand, channels: Offsets, packed: Place, cells: list[Offsets]
    ) -> tuple[tuple[Place, Offsets], tuple[Place, Offsets]]:
        """A box of some planes as rows of the caller's array, and as packed cells.

        `cells` holds the packed offsets along each axis of the box, the batch's first.
        """
        conv = self.conv
        if operand is Operand.SOURCE:
            shape, count = conv.source_shape, conv.sources
        else:
            shape, count = conv.target_shape, conv.targets
        plane = math.prod(shape)
        strides = [conv.geometry.groups * count * plane, *strides_of(shape)]
        # A row runs on through the axes that the box covers whole; the others repeat the step.
        run = max((k + 1 for k, size in enumerate(shape) if len(cells[k + 1]) < size), default=1)
        starts = grid(*(spaced(len(cells[k]), strides[k]) for k in range(run)))
        return (
            (Place(operand, starts), steps.whole_squares(channels * plane)),
            (packed + grid(*cells[:run]), grid(*cells[run:])),
        )
