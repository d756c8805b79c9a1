"""Passes that treat each value alone. An output may be one of the inputs."""

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import LANES, FloatPtr, Int32Ptr, kernel, parts_for
from netbrew.jit.simd import (
    fma,
    given,
    integers,
    load,
    load_some,
    select,
    share_vectors,
    store,
    store_some,
    whole_vectors,
)

Floats = NDArray[np.float32]


@kernel
def _copy_rows(
    part: int,
    parts: int,
    source: FloatPtr,
    target: FloatPtr,
    rows: int,
    length: int,
    source_stride: int,
    target_stride: int,
) -> None:
    start, end = share_vectors(rows * length, part, parts)
    for row in range(start // length, (end + length - 1) // length):
        first, last = max(start - row * length, 0), min(end - row * length, length)
        origin, goal = source + row * source_stride + first, target + row * target_stride + first
        whole = whole_vectors(last - first)
        for i in range(0, whole, LANES):
            store(goal, i, load(origin, i))
        for i in range(whole, last - first):
            goal[i] = origin[i]


def copy(source: Floats, target: Floats) -> None:
    copy_rows(source, target, 1, target.size, 0, 0)


def copy_rows(
    source: Floats, target: Floats, rows: int, length: int, source_stride: int, target_stride: int
) -> None:
    if count := rows * length:
        _copy_rows[parts_for(count)](source, target, rows, length, source_stride, target_stride)


@kernel
def _clear(part: int, parts: int, values: FloatPtr, count: int) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end):
        values[i] = 0


def clear(values: Floats) -> None:
    _clear[parts_for(values.size)](values, values.size)


@kernel
def _as_floats(part: int, parts: int, source: Int32Ptr, target: FloatPtr, count: int) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end):
        target[i] = source[i]


def as_floats(source: NDArray[np.int32], target: Floats) -> None:
    _as_floats[parts_for(target.size)](source, target, target.size)


@kernel
def _weighted_sum(
    part: int, parts: int, a: float, x: FloatPtr, b: float, y: FloatPtr, out: FloatPtr, count: int
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        value = load_some(x, i, end - i) * a
        if given(y):
            value = fma(load_some(y, i, end - i), b, value)
        store_some(out, i, value, end - i)


def weighted_sum(a: float, x: Floats, b: float, y: Floats | None, out: Floats) -> None:
    """out = a * x + b * y, or a * x without y."""
    _weighted_sum[parts_for(out.size)](a, x, b, y, out, out.size)


@kernel
def _multiply(part: int, parts: int, x: FloatPtr, y: FloatPtr, out: FloatPtr, count: int) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        store_some(out, i, load_some(x, i, end - i) * load_some(y, i, end - i), end - i)


def multiply(x: Floats, y: Floats, out: Floats) -> None:
    _multiply[parts_for(out.size)](x, y, out, out.size)


@kernel
def _rectify(
    part: int, parts: int, signs: FloatPtr, x: FloatPtr, slope: float, out: FloatPtr, count: int
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        value, passes = load_some(x, i, end - i), load_some(signs, i, end - i) > 0
        store_some(out, i, select(passes, value, fma(value, slope, 0)), end - i)  # never -0


def rectify(signs: Floats, x: Floats, slope: float, out: Floats) -> None:
    """x where `signs` is positive and slope * x elsewhere: both passes of a ReLU."""
    _rectify[parts_for(out.size)](signs, x, slope, out, out.size)


@kernel
def _challenge(
    part: int,
    parts: int,
    holder: FloatPtr,
    rival: FloatPtr,
    number: int,
    best: FloatPtr,
    winners: Int32Ptr,
    count: int,
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        held, offered = load_some(holder, i, end - i), load_some(rival, i, end - i)
        if number == 1:  # as in Caffe, a tie between the first two goes to the second
            value = select(held > offered, held, offered)
            winner = select(held > offered, integers(0), 1)
        else:
            value = select(offered > held, offered, held)
            winner = select(offered > held, number, load_some(winners, i, end - i))
        store_some(best, i, value, end - i)
        store_some(winners, i, winner, end - i)


def maximum(candidates: list[Floats], best: Floats, winners: NDArray[np.int32]) -> None:
    """The largest of two or more arrays at each place, and which of them it came from."""
    for number, rival in enumerate(candidates[1:], 1):
        holder = candidates[0] if number == 1 else best
        _challenge[parts_for(best.size)](holder, rival, number, best, winners, best.size)


@kernel
def _where_won(
    part: int, parts: int, winners: Int32Ptr, number: int, x: FloatPtr, out: FloatPtr, count: int
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        won = load_some(winners, i, end - i) == number
        store_some(out, i, select(won, load_some(x, i, end - i), 0), end - i)


def where_won(winners: NDArray[np.int32], number: int, x: Floats, out: Floats) -> None:
    _where_won[parts_for(out.size)](winners, number, x, out, out.size)
