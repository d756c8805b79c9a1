"""Moving values to other places: reordering, enlarging, unpooling and interpolating."""

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import LANES, FloatPtr, Int32Ptr, IntPtr, Scratch, kernel, parts_for, share
from netbrew.jit.simd import fma, load_some, store_some
from netbrew.kernels.elementwise import Floats

Table = NDArray[np.int32]
Taps = tuple[Table, Floats]  # for each new cell, the two old ones and the second one's weight


@kernel
def _take(
    part: int,
    parts: int,
    x: FloatPtr,
    table: Int32Ptr,
    out: FloatPtr,
    outer: int,
    count: int,
    inner: int,
) -> None:
    start, end = share(count, part, parts)
    for item in range(outer):
        source, target = x + item * count * inner, out + item * count * inner
        if inner == 1:
            for run in range(start, end):
                target[run] = source[table[run]]
            continue
        for run in range(start, end):
            for i in range(0, inner, LANES):
                values = load_some(source, table[run] * inner + i, inner - i)
                store_some(target, run * inner + i, values, inner - i)


def take(x: Floats, table: Table, out: Floats, inner: int) -> None:
    """out[:, i, :] = x[:, table[i], :], for runs of `inner` values."""
    if x.size:
        _take[parts_for(x.size)](x, table, out, x.size // (table.size * inner), table.size, inner)


@kernel
def _repeat(
    part: int,
    parts: int,
    small: FloatPtr,
    large: FloatPtr,
    rows: int,
    width: int,
    scale: int,
    backward: bool,
) -> None:
    start, end = share(rows, part, parts)
    length = width * scale
    for row in range(start, end):
        cells, block = small + row * width, large + row * scale * length
        if backward:
            for column in range(width):
                added = np.float32(0)
                for line in range(scale):
                    for i in range(scale):
                        added += block[line * length + column * scale + i]
                cells[column] = added
            continue
        for i in range(scale):
            for column in range(width):
                block[column * scale + i] = cells[column]
        for line in range(1, scale):
            for i in range(0, length, LANES):
                store_some(block, line * length + i, load_some(block, i, length - i), length - i)


def repeat(small: Floats, large: Floats, scale: int, *, backward: bool = False) -> None:
    """Fills a block of `large` with each value; or backward, `small` with each block's sum."""
    if small.size:
        sizes = small.size // small.shape[-1], small.shape[-1]
        _repeat[parts_for(large.size)](small, large, *sizes, scale, backward)


@kernel
def _unpool(
    part: int,
    parts: int,
    small: FloatPtr,
    mask: FloatPtr,
    large: FloatPtr,
    fault: IntPtr,
    planes: int,
    cells: int,
    places: int,
    backward: bool,
) -> None:
    start, end = share(planes, part, parts)
    for plane in range(start, end):
        spread = large + plane * places
        if not backward:
            for i in range(places):
                spread[i] = 0
        for at in range(plane * cells, (plane + 1) * cells):
            is_inside = 0 <= mask[at] < places
            if backward:
                small[at] = spread[int(mask[at])] if is_inside else np.float32(0)
            elif is_inside:
                spread[int(mask[at])] = small[at]
            elif mask[at] != -1:  # which pooling gives for a window that had no winner
                fault[0] = 1


def unpool(
    small: Floats, mask: Floats, large: Floats, fault: NDArray[np.int64], *, backward: bool = False
) -> None:
    """Puts each value where its mask says, or reads it back. A bad place sets `fault`."""
    if small.size:
        planes = small.shape[0] * small.shape[1]
        sizes = planes, small.size // planes, large.size // planes
        _unpool[parts_for(large.size)](small, mask, large, fault, *sizes, backward)


@kernel
def _interpolate(
    part: int,
    parts: int,
    x: FloatPtr,
    out: FloatPtr,
    line: FloatPtr,
    rows: Int32Ptr,
    row_weights: FloatPtr,
    columns: Int32Ptr,
    column_weights: FloatPtr,
    planes: int,
    height: int,
    width: int,
    new_height: int,
    new_width: int,
) -> None:
    start, end = share(planes * new_height, part, parts)
    for item in range(start, end):
        plane, row = divmod(item, new_height)
        upper = x + (plane * height + rows[2 * row]) * width
        lower = x + (plane * height + rows[2 * row + 1]) * width
        weight = row_weights[row]
        for i in range(0, width, LANES):
            first, second = load_some(upper, i, width - i), load_some(lower, i, width - i)
            store_some(line, i, fma(second, weight, first * (1 - weight)), width - i)
        target = out + item * new_width
        for i in range(new_width):
            right = column_weights[i]
            left = np.float32(1) - right
            target[i] = left * line[columns[2 * i]] + right * line[columns[2 * i + 1]]


@kernel
def _interpolate_gradient(
    part: int,
    parts: int,
    out: FloatPtr,
    top_diff: FloatPtr,
    line: FloatPtr,
    rows: Int32Ptr,
    row_weights: FloatPtr,
    columns: Int32Ptr,
    column_weights: FloatPtr,
    planes: int,
    height: int,
    width: int,
    new_height: int,
    new_width: int,
) -> None:
    start, end = share(planes, part, parts)
    for i in range(start * height * width, end * height * width):
        out[i] = 0
    for item in range(start * new_height, end * new_height):
        plane, row = divmod(item, new_height)
        for i in range(width):
            line[i] = 0
        for i in range(new_width):
            gradient, right = top_diff[item * new_width + i], column_weights[i]
            line[columns[2 * i]] += (np.float32(1) - right) * gradient
            line[columns[2 * i + 1]] += right * gradient
        for side in range(2):
            target = out + (plane * height + rows[2 * row + side]) * width
            weight = row_weights[row] if side else np.float32(1) - row_weights[row]
            for i in range(0, width, LANES):
                added = fma(load_some(line, i, width - i), weight, load_some(target, i, width - i))
                store_some(target, i, added, width - i)


def interpolate(
    old: Floats, new: Floats, rows: Taps, columns: Taps, *, backward: bool = False
) -> None:
    """Bilinear, from `old` to `new`; or backward, from the gradient in `new` to that of `old`."""
    if old.size:
        sizes = old.shape[0] * old.shape[1], *old.shape[2:], *new.shape[2:]
        launch = (_interpolate_gradient if backward else _interpolate)[parts_for(2 * new.size)]
        launch(old, new, Scratch(old.shape[3] + LANES), *rows, *columns, *sizes)
