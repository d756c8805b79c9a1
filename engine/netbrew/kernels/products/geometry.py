"""The shape of a convolution, and a pass over it, forward or backward."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from netbrew.kernels.products.registers import ceil_div, round_up
from netbrew.kernels.products.steps import Offsets, spaced


class Axis(NamedTuple):
    """Output o reads the inputs `o * stride - pad + k * dilation`, for k below `kernel`."""

    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    pad: int = 0
    dilation: int = 1


class Geometry(NamedTuple):
    """Weights are shaped (outputs, inputs / groups, *kernel)."""

    batch: int
    inputs: int  # channels
    outputs: int
    groups: int
    axes: tuple[Axis, ...]


class Span(NamedTuple):
    """Along one axis, some target cells and the window of the padded source that they read."""

    cells: int
    window: int
    before: int  # cells of the window that are padding, at its start
    inside: int  # and those after them that are in the source


class Phase(NamedTuple):
    """Target cells that use the same taps of the kernel."""

    cells: Offsets
    corners: Offsets  # of each cell, in the window
    taps: Offsets
    reaches: Offsets  # of each tap, from a corner


@dataclass(frozen=True)
class ConvolutionPass:
    """Slides the kernel over a source: from inputs to outputs or, in `reverse`, the other way.

    It makes the target's `values`, or the weights' `gradient` from the target's, or both. Doing
    both in reverse is a whole backward pass that packs the top diff only once: the bottom's data
    stands for the target's gradient.
    """

    geometry: Geometry
    reverse: bool = False
    values: bool = True
    gradient: bool = False
    bias: bool = False

    @cached_property
    def sources(self) -> int:
        """Channels in a group."""
        geometry = self.geometry
        return (geometry.outputs if self.reverse else geometry.inputs) // geometry.groups

    @cached_property
    def targets(self) -> int:
        """Channels in a group."""
        geometry = self.geometry
        return (geometry.inputs if self.reverse else geometry.outputs) // geometry.groups

    @cached_property
    def source_shape(self) -> tuple[int, ...]:
        return tuple(axis.outputs if self.reverse else axis.inputs for axis in self.geometry.axes)

    @cached_property
    def target_shape(self) -> tuple[int, ...]:
        return tuple(axis.inputs if self.reverse else axis.outputs for axis in self.geometry.axes)

    @cached_property
    def taps(self) -> int:
        return math.prod(axis.kernel for axis in self.geometry.axes)

    @property
    def weight_strides(self) -> tuple[int, int]:
        """The strides in the weights between source channels, and between target channels."""
        if self.reverse:
            return self.targets * self.taps, self.taps
        return self.taps, self.sources * self.taps

    def period(self, axis: Axis) -> int:
        """After how many target cells the taps in use repeat."""
        return axis.stride if self.reverse else 1

    def window(self, axis: Axis, cells: int) -> tuple[int, int]:
        """Where in the source the first so many target cells start to read, and how far."""
        extent = (axis.kernel - 1) * axis.dilation
        if not self.reverse:
            return -axis.pad, (cells - 1) * axis.stride + extent + 1
        first = ceil_div(axis.pad - extent, axis.stride)
        return first, (cells - 1 + axis.pad) // axis.stride + 1 - first

    def span(self, axis: Axis, start: int, cells: int, unit: int) -> tuple[Span, int]:
        """The span from `start`, a multiple of the period, and the first source cell it reads.

        The window is large enough for whole units of cells.
        """
        first, window = self.window(axis, round_up(cells, unit))
        first += start // axis.stride if self.reverse else start * axis.stride
        size = axis.outputs if self.reverse else axis.inputs
        inside = max(min(first + window, size) - max(first, 0), 0)
        return Span(cells, window, max(-first, 0), inside), max(first, 0)

    def phases(self, axis: Axis, cells: int) -> list[Phase]:
        """In reverse, a stride would put zeros between the source's cells: phases skip them."""
        taps = spaced(axis.kernel)
        if not self.reverse:
            return [Phase(spaced(cells), spaced(cells, axis.stride), taps, taps * axis.dilation)]
        first, _ = self.window(axis, cells)
        reaches, firsts = np.divmod(taps * axis.dilation - axis.pad, axis.stride)
        phases, idle = [], np.ones(cells, bool)
        for cell in np.unique(firsts[firsts < cells]):
            own, hits = np.arange(cell, cells, axis.stride), firsts == cell
            phases.append(Phase(own, spaced(len(own)), taps[hits], -reaches[hits] - first))
            idle[own] = False
        if idle.any():  # a stride longer than the kernel steps over these
            phases.append(Phase(np.flatnonzero(idle), spaced(idle.sum(), 0), taps[:0], taps[:0]))
        return phases

    def trimmed_phases(self, axis: Axis, span: Span) -> list[Phase]:
        """The phases split so that no tap falls on padding, with offsets that leave it out."""
        phases = []
        for cells, corners, taps, reaches in self.phases(axis, span.cells):
            places = np.add.outer(corners, reaches - span.before)
            used = (places >= 0) & (places < span.inside)
            changes = np.flatnonzero((used[1:] != used[:-1]).any(axis=1)) + 1
            for start, stop in itertools.pairwise([0, *changes, len(cells)]):
                run, hits = slice(start, stop), used[start]
                phases.append(
                    Phase(cells[run], corners[run], taps[hits], reaches[hits] - span.before)
                )
        return phases
