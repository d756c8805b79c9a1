"""Max and average pooling. A vector holds neighbouring windows of one row.

Loads may overhang a plane, which a blob's slack allows; such lanes are masked.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import LANES, FloatPtr, Int32Ptr, Scratch, helper, kernel, parts_for, share
from netbrew.jit.simd import (
    Vector,
    even_lanes,
    floats,
    gather,
    integers,
    lane_numbers,
    load,
    load_some,
    select,
    store_some,
    total,
    whole_vectors,
)
from netbrew.kernels.elementwise import Floats

_LOWEST = float(np.finfo(np.float32).min)
_OVERHANG = 24  # the widest kernel whose plain loads stay within a blob's slack

_Axis = tuple[int, int, int, int, int]


class Axis(NamedTuple):
    size: int
    kernel: int
    stride: int
    pad: int
    pooled: int

    def trimmed(self) -> tuple[int, ...]:
        """A kernel or stride that passes the far edge might as well stop there."""
        most = self.size + self.pad
        return self.size, min(self.kernel, most), min(self.stride, most), self.pad, self.pooled


@helper
def _tap(row: FloatPtr, first: int, cells: Vector, inside: Vector, step: int) -> Vector:
    """One cell of each window. `step` is the stride if plain loads will do, and 0 if not."""
    if step == 1:
        return load(row, first)
    if step == 2:
        return even_lanes(load(row, first), load(row, first + LANES))
    return gather(row, cells, inside)


@helper
def _pool_planes(
    x: FloatPtr,
    out: FloatPtr,
    mask: Int32Ptr,
    divisors: FloatPtr,
    planes: int,
    down: _Axis,
    across: _Axis,
    step: int,
    maximum: bool,
) -> None:
    height, kernel_h, stride_h, pad_h, pooled_h = down
    width, kernel_w, stride_w, pad_w, pooled_w = across
    count = planes * pooled_h * pooled_w
    for plane in range(planes):
        # Whole vectors are stored. From right to left, what spills into a row is overwritten.
        for column in range(whole_vectors(pooled_w - 1), -1, -LANES):
            left = column * stride_w - pad_w
            starts = lane_numbers() * stride_w + left
            for row in range(pooled_h):
                top = row * stride_h - pad_h
                bottom = top + kernel_h if top + kernel_h < height else height
                result, winner = floats(_LOWEST if maximum else 0.0), integers(-1)
                for h in range(top if top > 0 else 0, bottom):
                    line, row_starts = x + (plane * height + h) * width, starts + h * width
                    for w in range(kernel_w):
                        inside = (starts + w >= 0) & (starts + w < width)
                        value = _tap(line, left + w, starts + w, inside, step)
                        if maximum:
                            value = select(inside, value, _LOWEST)
                            winner = select(value > result, row_starts + w, winner)
                            result = select(value > result, value, result)
                        else:
                            result += select(inside, value, 0)
                at = (plane * pooled_h + row) * pooled_w + column
                if maximum:
                    result = select(starts < (width if top < height else -pad_w), result, 0)
                    store_some(mask, at, winner, count - at)
                else:
                    result /= load_some(divisors, row * pooled_w + column, pooled_w - column)
                store_some(out, at, result, count - at)


@helper
def _pool(
    part: int,
    parts: int,
    x: FloatPtr,
    out: FloatPtr,
    mask: Int32Ptr,
    divisors: FloatPtr,
    planes: int,
    down: _Axis,
    across: _Axis,
    maximum: bool,
) -> None:
    width, kernel_w, stride_w, pad_w, pooled_w = across
    start, end = share(planes, part, parts)
    x, count = x + start * down[0] * width, end - start
    out, mask = out + start * down[4] * pooled_w, mask + start * down[4] * pooled_w
    # The usual windows get loops of a known length, which LLVM unrolls.
    if stride_w == 2 and kernel_w == 2:
        _pool_planes(
            x, out, mask, divisors, count, down, (width, 2, 2, pad_w, pooled_w), 2, maximum
        )
    elif stride_w == 2 and kernel_w == 3:
        _pool_planes(
            x, out, mask, divisors, count, down, (width, 3, 2, pad_w, pooled_w), 2, maximum
        )
    elif stride_w == 1 and kernel_w == 3:
        _pool_planes(
            x, out, mask, divisors, count, down, (width, 3, 1, pad_w, pooled_w), 1, maximum
        )
    else:
        step = stride_w if kernel_w <= _OVERHANG else 0
        _pool_planes(x, out, mask, divisors, count, down, across, step, maximum)


@helper
def _axis(table: Int32Ptr) -> _Axis:
    return table[0] + 0, table[1] + 0, table[2] + 0, table[3] + 0, table[4] + 0  # widened


@kernel
def _take_maxima(
    part: int, parts: int, x: FloatPtr, out: FloatPtr, mask: Int32Ptr, planes: int, axes: Int32Ptr
) -> None:
    _pool(part, parts, x, out, mask, out, planes, _axis(axes), _axis(axes + 5), True)


@kernel
def _take_means(
    part: int,
    parts: int,
    x: FloatPtr,
    out: FloatPtr,
    divisors: FloatPtr,
    planes: int,
    axes: Int32Ptr,
) -> None:
    _pool(part, parts, x, out, axes, divisors, planes, _axis(axes), _axis(axes + 5), False)


@kernel
def _send_to_winners(
    part: int,
    parts: int,
    top_diff: FloatPtr,
    mask: Int32Ptr,
    bottom_diff: FloatPtr,
    planes: int,
    cells: int,
    windows: int,
) -> None:
    start, end = share(planes, part, parts)
    for plane in range(start, end):
        target = bottom_diff + plane * cells
        for cell in range(cells):
            target[cell] = 0
        for window in range(plane * windows, (plane + 1) * windows):
            if np.uint64(mask[window]) < np.uint64(cells):  # which -1 is not
                target[mask[window]] += top_diff[window]


@kernel
def _spread(
    part: int,
    parts: int,
    top_diff: FloatPtr,
    divisors: FloatPtr,
    bottom_diff: FloatPtr,
    planes: int,
    axes: Int32Ptr,
    line: int,
    starts: FloatPtr,
) -> None:
    """Puts each window's share where it starts, in `starts`, and gathers them for each cell."""
    height, kernel_h, stride_h, pad_h, pooled_h = _axis(axes)
    width, kernel_w, stride_w, pad_w, pooled_w = _axis(axes + 5)
    for i in range(pooled_h * line):
        starts[i] = 0
    starts += kernel_w
    start, end = share(planes, part, parts)
    for plane in range(start, end):
        for row in range(pooled_h):
            gradient = top_diff + (plane * pooled_h + row) * pooled_w
            for column in range(min(pooled_w, (width + pad_w - 1) // stride_w + 1)):
                portion = gradient[column] / divisors[row * pooled_w + column]
                starts[row * line + column * stride_w] = portion
        first = last = 0  # the rows of windows that hold this row of cells
        for h in range(height):
            while first * stride_h - pad_h + kernel_h <= h:
                first += 1
            while last < pooled_h and last * stride_h - pad_h <= h:
                last += 1
            for w in range(0, width, LANES):
                sums = floats(0)
                for row in range(first, last):
                    for back in range(kernel_w):
                        sums += load(starts, row * line + w + pad_w - back)
                at = (plane * height + h) * width + w
                store_some(bottom_diff, at, sums, end * height * width - at)


@kernel
def _plane_means(
    part: int, parts: int, x: FloatPtr, out: FloatPtr, planes: int, cells: int
) -> None:
    start, end = share(planes, part, parts)
    for plane in range(start, end):
        sums = floats(0)
        for i in range(0, cells, LANES):
            sums += load_some(x, plane * cells + i, cells - i)
        out[plane] = total(sums) / np.float32(cells)


@kernel
def _spread_over_planes(
    part: int, parts: int, top_diff: FloatPtr, out: FloatPtr, planes: int, cells: int
) -> None:
    start, end = share(planes, part, parts)
    for plane in range(start, end):
        portion = floats(top_diff[plane]) / cells
        for at in range(plane * cells, (plane + 1) * cells, LANES):
            store_some(out, at, portion, end * cells - at)


class Windows:
    """The windows over each of `planes` images."""

    def __init__(self, planes: int, down: Axis, across: Axis) -> None:
        self._planes, self._down, self._across = planes, down, across
        self._axes = np.array([down.trimmed(), across.trimmed()], np.int32)
        self._cells = down.size * across.size
        self._whole = all(
            a.kernel == a.size and a.pooled == 1 and not a.pad for a in (down, across)
        )

    @property
    def _parts(self) -> int:
        return parts_for(self._planes * self._cells)

    def maxima(self, x: Floats, out: Floats, mask: NDArray[np.int32]) -> None:
        _take_maxima[self._parts](x, out, mask, self._planes, self._axes)

    def send_to_winners(self, top_diff: Floats, mask: NDArray[np.int32], out: Floats) -> None:
        windows = self._down.pooled * self._across.pooled
        _send_to_winners[self._parts](top_diff, mask, out, self._planes, self._cells, windows)

    def means(self, x: Floats, out: Floats, divisors: Floats) -> None:
        if self._whole:
            _plane_means[self._parts](x, out, self._planes, self._cells)
        else:
            _take_means[self._parts](x, out, divisors, self._planes, self._axes)

    def spread(self, top_diff: Floats, divisors: Floats, out: Floats) -> None:
        if self._whole:
            _spread_over_planes[self._parts](top_diff, out, self._planes, self._cells)
        else:
            line = int(self._axes[1, 1]) + self._across.pad + self._across.size + LANES
            starts = Scratch(self._down.pooled * line)
            _spread[self._parts](top_diff, divisors, out, self._planes, self._axes, line, starts)
