"""The lighter layers, and the ways into and out of the channels-last order."""

from __future__ import annotations

import functools

from netbrew.jit import LANES, FloatPtr, Int32Ptr, IntPtr, helper, intrinsic, kernel, share
from netbrew.jit.emit import Builder, Value
from netbrew.jit.simd import (
    Vector,
    first_lanes,
    floats,
    fma,
    lane_numbers,
    load,
    select,
    sqrt,
    store_some,
)
from netbrew.kernels.channels_last.tile import define
from netbrew.kernels.elementary import exp, expm1, log
from netbrew.kernels.products import moves
from netbrew.kernels.products.emitter import Emitter

COPY, PRODUCT, MAXIMUM, SIGMOID, TANH, ELU, SWISH = range(7)
_LOWEST = -3.4028234663852886e38


@intrinsic
def _transpose(builder: Builder, *values: Value) -> None:
    source, out, rows, out_rows, height, width = values
    arguments = [source, source, out, out, rows, rows, rows, out_rows, height, width, width]
    write = functools.partial(moves.transpose, along_source=True)
    builder.call(define(builder, "transpose", arguments, write), arguments)


@kernel
def reorder(
    part: int,
    parts: int,
    planes: FloatPtr,
    cells: FloatPtr,
    plane_starts: IntPtr,
    rows: IntPtr,
    count: int,
    channels: int,
    area: int,
    to_planes: bool,
) -> None:
    """Between Caffe's N, C, H, W `planes` and `count` cells, a cacheful at a time."""
    first, stop = share(count, part, parts)
    while first < stop:
        size = min(stop - first, area - first % area, 256)
        start = planes + first // area * channels * area + first % area
        if to_planes:
            _transpose(cells, start, rows + first, plane_starts, size, channels)
        else:
            _transpose(start, cells, plane_starts, rows + first, channels, size)
        first += size


@intrinsic
def _interleave_three(builder: Builder, source: Value, area: Value, out: Value) -> None:
    code = Emitter(builder)
    first, second, third = (code.load(source, code.times(area, plane)) for plane in range(3))
    pair = code.shuffle(first, second, range(2 * LANES))
    single = code.shuffle(third, third, range(2 * LANES))
    picks = [plane * LANES + lane for lane in range(LANES) for plane in range(3)]
    code.store(code.shuffle(pair, single, picks), out)


@kernel
def interleave_colours(
    part: int,
    parts: int,
    planes: FloatPtr,
    cells: FloatPtr,
    row_starts: IntPtr,
    count: int,
    height: int,
    width: int,
) -> None:
    """`reorder` for `count` rows of colour pictures, which are at least a vector wide."""
    first, stop = share(count, part, parts)
    for row in range(first, stop):
        source = planes + (row // height * 3 * height + row % height) * width
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            _interleave_three(source + x, height * width, cells + row_starts[row] + 3 * x)


@kernel
def clear_cells(
    part: int, parts: int, target: FloatPtr, rows: IntPtr, count: int, pitch: int
) -> None:
    first, stop = share(count, part, parts)
    for r in range(first, stop):
        for c in range(0, pitch, LANES):
            store_some(target + rows[r], c, floats(0), pitch - c)


@helper
def _pooled(so_far: Vector, value: Vector, is_maximum: bool) -> Vector:
    return select(value > so_far, value, so_far) if is_maximum else so_far + value


@helper
def _pool_cell(
    corner: FloatPtr, window: IntPtr, steps: IntPtr, out: FloatPtr, count: int, is_maximum: bool
) -> None:
    """Up to four vectors of channels at once, which keeps the processor's adders busy."""
    a = b = c = d = floats(_LOWEST if is_maximum else 0.0)
    last = (count - 1) & -LANES
    second, third, fourth = min(LANES, last), min(2 * LANES, last), min(3 * LANES, last)
    for y in range(window[1]):
        for x in range(window[2]):
            cell = corner + y * steps[0] + x * steps[1]
            a = _pooled(a, load(cell, 0), is_maximum)
            b = _pooled(b, load(cell, second), is_maximum)
            c = _pooled(c, load(cell, third), is_maximum)
            d = _pooled(d, load(cell, fourth), is_maximum)
    if not is_maximum:
        a, b, c, d = a / window[3], b / window[3], c / window[3], d / window[3]
    store_some(out, 0, a, count)
    store_some(out, second, b, count - second)
    store_some(out, third, c, count - third)
    store_some(out, fourth, d, count - fourth)


@kernel
def pool_cells(
    part: int,
    parts: int,
    jobs: IntPtr,
    source: FloatPtr,
    windows: IntPtr,
    steps: IntPtr,
    target: FloatPtr,
    target_rows: IntPtr,
    is_maximum: bool,
) -> None:
    """A row of `windows` has a corner's offset, the height and width inside, and a divisor."""
    job = jobs + 4 * part
    for r in range(job[0], job[1]):
        window = windows + 4 * r
        for c in range(job[2], job[3], 4 * LANES):
            corner, out = source + window[0] + c, target + target_rows[r] + c
            if is_maximum:  # decided out here, so that each gets a loop of its own
                _pool_cell(corner, window, steps, out, job[3] - c, True)
            else:
                _pool_cell(corner, window, steps, out, job[3] - c, False)


@kernel
def normalize_cells(
    part: int,
    parts: int,
    source: FloatPtr,
    rows: IntPtr,
    target: FloatPtr,
    target_rows: IntPtr,
    count: int,
    channels: int,
    reach: int,
    k: float,
    factor: float,
    beta: float,
) -> None:
    """LRN across channels. `reach` is at most LANES, so that loads stay within the slack."""
    first, stop = share(count, part, parts)
    for r in range(first, stop):
        cell = source + rows[r]
        for c in range(0, channels, LANES):
            squares, is_inside = floats(0), c >= reach and c + LANES + reach <= channels
            for at in range(c - reach, c + reach + 1):
                value = load(cell, at)
                if not is_inside:
                    exists = first_lanes(channels - at) & (lane_numbers() + at >= 0)
                    value = select(exists, value, 0)
                squares = fma(value, value, squares)
            scale = fma(squares, factor, k)
            if beta == 0.75:
                root = sqrt(scale)
                result = load(cell, c) / (root * sqrt(root))
            else:
                result = load(cell, c) * exp(log(scale) * -beta)
            store_some(target + target_rows[r], c, result, channels - c)


@helper
def _mapped(function: int, x: Vector, other: Vector, setting: float) -> Vector:
    if function == COPY:
        return x
    if function == PRODUCT:
        return x * other
    if function == MAXIMUM:
        return select(x > other, x, other)
    if function == TANH:
        grown = expm1(select(x > 20, 40, x + x))
        return grown / (grown + 2)
    if function == ELU:
        return select(x > 0, x, expm1(x) * setting)
    return (x if function == SWISH else floats(1)) / (exp(x * -setting) + 1)


@kernel
def map_cells(
    part: int,
    parts: int,
    function: int,
    setting: float,
    source: FloatPtr,
    rows: IntPtr,
    other: FloatPtr,
    other_rows: IntPtr,
    target: FloatPtr,
    target_rows: IntPtr,
    count: int,
    channels: int,
) -> None:
    first, stop = share(count, part, parts)
    for r in range(first, stop):
        cell, second, out = source + rows[r], other + other_rows[r], target + target_rows[r]
        for c in range(0, channels, LANES):
            value = _mapped(function, load(cell, c), load(second, c), setting)
            store_some(out, c, value, channels - c)


@kernel
def permute_channels(
    part: int,
    parts: int,
    source: FloatPtr,
    rows: IntPtr,
    order: Int32Ptr,
    target: FloatPtr,
    target_rows: IntPtr,
    count: int,
    channels: int,
) -> None:
    first, stop = share(count, part, parts)
    for r in range(first, stop):
        cell, out = source + rows[r], target + target_rows[r]
        for c in range(channels):
            out[c] = cell[order[c]]
