"""The steps of a forward pass, other than convolutions."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netbrew.blob import Blob
from netbrew.inference.tensors import Offsets, Tensor
from netbrew.jit import LANES, thread_count
from netbrew.kernels.channels_last import cells
from netbrew.kernels.products.registers import ceil_div
from netbrew.layers.pooling_geometry import PoolAxis

PARTS_PER_THREAD = 4  # so that a slow core leaves some of its share to the others
_LEAST_CYCLES = 6000  # of a part that is worth handing to another thread


def parts_for_cycles(cycles: float) -> int:
    threads, affordable = thread_count(), max(int(cycles // _LEAST_CYCLES), 1)
    if threads == 1 or affordable < threads:
        return min(affordable, threads)
    return threads * min(affordable // threads, PARTS_PER_THREAD)


def edges(count: int, pieces: int, unit: int = 1) -> list[tuple[int, int]]:
    """Even shares of `count`, which start at multiples of `unit`. None is empty."""
    units = ceil_div(count, unit)
    marks = [min(units * piece // pieces * unit, count) for piece in range(pieces + 1)]
    return [(start, end) for start, end in pairwise(marks) if start < end]


def table(numbers: ArrayLike) -> Offsets:
    return np.ascontiguousarray(numbers, np.int64)


@dataclass(eq=False)
class Operation:
    inputs: list[Tensor]
    output: Tensor | None

    def claim_borders(self) -> None:
        """Tells its inputs how far past their edges it reads."""

    def launch(self) -> None:
        raise NotImplementedError

    @property
    def target(self) -> Tensor:
        assert self.output is not None
        return self.output

    @property
    def blobs(self) -> list[Blob]:
        """Those of the net that it reads or writes."""
        return []


def _parts(tensor: Tensor, cycles_per_vector: float) -> int:
    vectors = tensor.cell_count * ceil_div(tensor.channels, LANES)
    return min(parts_for_cycles(vectors * cycles_per_vector), tensor.cell_count)


@dataclass(eq=False)
class Reorder(Operation):
    """From a blob into its output, or from its input into a blob."""

    blob: Blob

    @property
    def blobs(self) -> list[Blob]:
        return [self.blob]

    def launch(self) -> None:
        tensor = self.output or self.inputs[0]
        _, channels, height, width = tensor.shape
        if self.output and channels == tensor.pitch == 3 and width >= LANES:
            starts = tensor.rows(None, [0])
            cells.interleave_colours[_parts(tensor, 0.3)](
                self.blob.data, tensor.values, starts, len(starts), height, width
            )
            return
        cells.reorder[_parts(tensor, min(channels, LANES))](
            self.blob.data,
            tensor.values,
            table(np.arange(channels) * height * width),
            tensor.rows(),
            tensor.cell_count,
            channels,
            height * width,
            self.output is None,
        )


@dataclass(eq=False)
class CopyOut(Operation):
    """Into a blob that is N, H, W, C itself."""

    blob: Blob

    @property
    def blobs(self) -> list[Blob]:
        return [self.blob]

    def launch(self) -> None:
        (tensor,) = self.inputs
        source, count = (tensor.values, tensor.rows()), tensor.cell_count
        target = self.blob.data, table(np.arange(count) * tensor.channels)
        cells.map_cells[_parts(tensor, 4)](
            cells.COPY, 0, *source, *source, *target, count, tensor.channels
        )


@dataclass(eq=False)
class Map(Operation):
    """A function of each value, or of two. A second input of one cell serves its whole image."""

    function: int = cells.COPY
    setting: float = 1
    # The input's rows and columns that the output's come from, if not the same.
    picks: tuple[ArrayLike | None, ArrayLike | None] = field(default=(None, None))

    def launch(self) -> None:
        first, last, target = self.inputs[0], self.inputs[-1], self.target
        rows = first.rows(*self.picks)
        others = rows if last is first else last.rows()
        cells.map_cells[_parts(target, 4 if self.function < cells.SIGMOID else 16)](
            self.function,
            self.setting,
            first.values,
            rows,
            last.values,
            np.repeat(others, len(rows) // len(others)),
            target.values,
            target.rows(),
            target.cell_count,
            target.writable,
        )


@dataclass(eq=False)
class Pool(Operation):
    axes: tuple[PoolAxis, PoolAxis]
    is_maximum: bool

    def launch(self) -> None:
        (source,), target = self.inputs, self.target
        ys, xs = ([axis.cells(i) for i in range(axis.pooled)] for axis in self.axes)
        heights, widths = ([axis.span(i) for i in range(axis.pooled)] for axis in self.axes)
        windows = np.empty((target.shape[0], len(ys), len(xs), 4), np.int64)
        corners = source.rows([y.start for y in ys], [x.start for x in xs])
        windows[..., 0] = corners.reshape(windows.shape[:3])
        windows[..., 1], windows[..., 2] = [[len(y)] for y in ys], list(map(len, xs))
        windows[..., 3] = np.outer(heights, widths)
        vectors = target.cell_count * ceil_div(target.channels, LANES)
        parts = parts_for_cycles(vectors * self.axes[0].kernel * self.axes[1].kernel)
        shares = edges(target.cell_count, parts)
        across = edges(target.writable, parts // len(shares), 4 * LANES)
        jobs = table([(*rows, *channels) for rows in shares for channels in across])
        steps = table(source.steps[1:])
        cells.pool_cells[len(jobs)](
            jobs, source.values, windows, steps, target.values, target.rows(), self.is_maximum
        )


@dataclass(eq=False)
class Normalize(Operation):
    """LRN across channels."""

    size: int
    k: float
    alpha: float
    beta: float

    def launch(self) -> None:
        (source,), target = self.inputs, self.target
        cells.normalize_cells[_parts(target, 30)](
            *(source.values, source.rows(), target.values, target.rows()),
            *(target.cell_count, target.channels, self.size // 2),
            *(self.k, self.alpha / self.size, self.beta),
        )


@dataclass(eq=False)
class Shuffle(Operation):
    order: NDArray[np.int32]  # the input's channel for each of the output's

    def launch(self) -> None:
        (source,), target = self.inputs, self.target
        cells.permute_channels[_parts(target, LANES)](
            *(source.values, source.rows(), self.order, target.values, target.rows()),
            *(target.cell_count, target.channels),
        )


def clear_border(tensor: Tensor) -> None:
    """Again in each pass, since other tensors have used the memory meanwhile."""
    if len(rows := tensor.border_rows()):
        parts = min(parts_for_cycles(len(rows) * tensor.pitch / 2), thread_count())
        cells.clear_cells[parts](tensor.values, rows, len(rows), tensor.pitch)
