"""Stochastic pooling's arithmetic, in NumPy: few nets use it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netbrew.blob import Floats
from netbrew.layers.labels import SMALLEST_FLOAT
from netbrew.layers.pooling_geometry import PoolAxis

_Cut = tuple[Any, slice, slice]


class StochasticWindows:
    def __init__(self, axes: tuple[PoolAxis, PoolAxis]) -> None:
        self._axes = axes

    def draw(
        self, values: Floats, result: Floats, mask: NDArray[np.int32], random: np.random.Generator
    ) -> None:
        """Each cell wins with a probability in proportion to its value."""
        thresholds = self._sums(values) * random.random(result.shape, np.float32)
        running = np.zeros_like(result)
        mask[...] = -1
        result[...] = 0
        for cells, windows, offsets in self._taps():
            running[windows] += values[cells]
            wins = (mask[windows] < 0) & (running[windows] >= thresholds[windows])
            np.copyto(result[windows], values[cells], where=wins)
            np.copyto(mask[windows], offsets, where=wins)

    def expectations(self, values: Floats) -> Floats:
        return self._sums(values * values) / (self._sums(values) + SMALLEST_FLOAT)

    def expectation_gradient(self, values: Floats, gradient: Floats) -> Floats:
        sums, means = self._sums(values) + SMALLEST_FLOAT, self.expectations(values)
        total = np.zeros_like(values)
        for cells, windows, _ in self._taps():
            total[cells] += gradient[windows] * (2 * values[cells] - means[windows]) / sums[windows]
        return total

    def _taps(self) -> Iterator[tuple[_Cut, _Cut, NDArray[np.intp]]]:
        """For each place in the kernel: its bottom cells, their windows, and their offsets."""
        rows, columns = self._axes
        offsets = np.arange(rows.size * columns.size).reshape(rows.size, columns.size)
        for row_cells, row_windows in _axis_taps(rows):
            for column_cells, column_windows in _axis_taps(columns):
                cells = (..., row_cells, column_cells)
                yield cells, (..., row_windows, column_windows), offsets[cells]

    def _sums(self, values: Floats) -> Floats:
        sums = np.zeros((*values.shape[:2], *(axis.pooled for axis in self._axes)), np.float32)
        for cells, windows, _ in self._taps():
            sums[windows] += values[cells]
        return sums


def _axis_taps(axis: PoolAxis) -> Iterator[tuple[slice, slice]]:
    for offset in range(-axis.pad, min(axis.kernel - axis.pad, axis.size)):
        first = max(0, -(offset // axis.stride))
        last = min(axis.pooled - 1, (axis.size - 1 - offset) // axis.stride)
        if first <= last:
            cells = slice(
                first * axis.stride + offset, last * axis.stride + offset + 1, axis.stride
            )
            yield cells, slice(first, last + 1)
