"""Matrix products, and the sums that make a bias's gradient."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from netbrew.kernels.products import machine, steps
from netbrew.kernels.products.machine import Floats, check_sizes
from netbrew.kernels.products.program import Assembler, Program, share_out
from netbrew.kernels.products.registers import ceil_div, panels_of, round_up, rows_computed
from netbrew.kernels.products.steps import ZEROS, Operand, Place, Step, scratch, spaced, staggered
from netbrew.kernels.runtime import LANES, thread_count

_PLANS_KEPT = 512
_BLOCK = 32 * 1024  # floats of each matrix in hand at once: all three stay in the L2 cache
_DEPTH = 256  # terms summed in one go: a panel of so many stays in the L1 cache
_FEW_ROWS = 3  # up to here, dot products beat transposing the right-hand matrix
_LEAST_WORK = 20_000  # values that are worth waking another thread for

_LEFT, _RIGHT, _OUT = Operand.SOURCE, Operand.WEIGHTS, Operand.TARGET


def matmul(
    left: Floats,
    right: Floats,
    out: Floats,
    *,
    transpose_left: bool = False,
    transpose_right: bool = False,
    bias: Floats | None = None,
    accumulate: bool = False,
) -> None:
    """out = left @ right + bias, or with `accumulate`, out += left @ right + bias.

    The matrices are contiguous, and `out` overlaps neither of the others.
    """
    rows, depth = left.shape[::-1] if transpose_left else left.shape
    right_depth, columns = right.shape[::-1] if transpose_right else right.shape
    if right_depth != depth or out.shape != (rows, columns):
        raise ValueError(f"Matrices of {left.shape} and {right.shape} do not make {out.shape}.")
    check_sizes(columns, bias)
    if out.size:
        options = transpose_left, transpose_right, bias is not None, accumulate
        plan = plan_for(Product(rows, columns, depth, *options), thread_count())
        machine.run(plan, left, right, bias, out)


def add_channel_sums(values: Floats, sums: Floats) -> None:
    """sums += values.sum(axis=(0, 2)), for values shaped (batch, channels, cells)."""
    check_sizes(values.shape[1], sums)
    if values.size:
        machine.run(_plan_sums(*values.shape, thread_count()), values, target=sums)


class Product(NamedTuple):
    rows: int
    columns: int
    depth: int
    transpose_left: bool = False
    transpose_right: bool = False
    bias: bool = False
    accumulate: bool = False


@lru_cache(_PLANS_KEPT)
def plan_for(product: Product, threads: int) -> Program:
    if product.rows <= _FEW_ROWS and product.transpose_right and not product.transpose_left:
        return _plan_dots(product, threads)
    return _plan_blocks(product, threads)


def _pieces(count: int, size: int) -> list[tuple[int, int]]:
    """The start and size of each."""
    return [(start, min(size, count - start)) for start in range(0, count, size)]


def _plan_blocks(product: Product, threads: int) -> Program:
    """Each block of the result belongs to one thread, so no sum depends on their number."""
    assembler = Assembler(threads)
    height, width = _block_shape(product, threads)
    blocks = list(itertools.product(_pieces(product.rows, height), _pieces(product.columns, width)))
    parts = share_out((rows[1] * columns[1] for rows, columns in blocks), threads)
    slices = _pieces(product.depth, _slice_depth(product.depth, width)) or [(0, 0)]
    left_row, left_term = (1, product.rows) if product.transpose_left else (product.depth, 1)
    right_column, right_term = (
        (product.depth, 1) if product.transpose_right else (1, product.columns)
    )

    @cache
    def routine(rows: int, columns: int, depth: int, first: bool, last: bool) -> range:
        return assembler.routine(_block_steps(product, rows, columns, depth, first, last))

    for part, ((row, rows), (column, columns)) in zip(parts, blocks, strict=True):
        for term, depth in slices:
            shifts = {
                _LEFT: row * left_row + term * left_term,
                _RIGHT: column * right_column + term * right_term,
                _OUT: row * product.columns + column,
                Operand.BIAS: column,
            }
            ends = term == 0, term + depth == product.depth
            assembler.call(part, routine(rows, columns, depth, *ends), shifts)
    return assembler.finish()


def _slice_depth(depth: int, width: int) -> int:
    most = max(min(_DEPTH, 2 * _BLOCK // width), 1)
    return ceil_div(depth, ceil_div(depth, most)) if depth else 1


def _block_shape(product: Product, threads: int) -> tuple[int, int]:
    """The shape with the least estimated cycles on the busiest thread."""
    rows, columns, depth = product[:3]

    def sizes(count: int, unit: int, most: int) -> set[int]:
        pieces = (ceil_div(count, most) * k for k in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64))
        return {min(round_up(ceil_div(count, each), unit), count) for each in pieces}

    def cycles(shape: tuple[int, int]) -> float:
        height, width = shape
        slices = ceil_div(depth, _slice_depth(depth, width))
        multiplications = rows_computed(height, 2) * ceil_div(width, LANES) * depth
        moved = (height + width * (1 + product.transpose_right)) * depth + height * width
        runs = height + (depth if product.transpose_left else height * slices)
        runs += width * slices if product.transpose_right else depth
        jobs = ceil_div(ceil_div(rows, height) * ceil_div(columns, width), threads)
        return jobs * (0.5 * multiplications + 0.2 * moved + 40 * runs)

    shapes = itertools.product(sizes(rows, 6, _BLOCK // 128), sizes(columns, 2 * LANES, 2048))
    return min(sorted(shape for shape in shapes if shape[0] * shape[1] <= _BLOCK), key=cycles)


def _block_steps(
    product: Product, rows: int, columns: int, depth: int, first: bool, last: bool
) -> Iterator[Step]:
    """One slice of the sums for one block. Copies take rows that are far apart into the cache."""
    width = staggered(columns)
    right = scratch("right", depth * width), spaced(depth, width)
    out = scratch("out", rows * width), spaced(rows, width)
    bias = scratch("bias", width)
    if first and product.bias:
        yield steps.copy((Place(Operand.BIAS), steps.ORIGIN), (bias, steps.ORIGIN), columns)
    elif first:
        yield steps.clear_zeros()

    count, length, stride = (
        (depth, rows, product.rows) if product.transpose_left else (rows, depth, product.depth)
    )
    left = scratch("left", count * staggered(length)), spaced(count, staggered(length))
    yield steps.copy((Place(_LEFT), spaced(count, stride)), left, length)
    tables = (spaced(rows), left[1]) if product.transpose_left else (left[1], spaced(depth))
    if not product.transpose_right:
        yield steps.copy((Place(_RIGHT), spaced(depth, product.columns)), right, columns)

    for panel in panels_of(columns):
        factors = right[0] + panel.first, right[1]
        if product.transpose_right:
            factors = scratch("right", depth * panel.width), spaced(depth, panel.width)
            lanes = steps.whole_squares((spaced(panel.size) + panel.first) * product.depth)
            yield steps.transpose((Place(_RIGHT), lanes), factors)
        start = bias + panel.first if product.bias else ZEROS
        yield steps.product(
            (left[0], *tables),
            factors,
            (out[0] + panel.first, out[1]),
            width=panel.width,
            start=start if first else None,
        )
    if last:
        result = Place(_OUT), spaced(rows, product.columns)
        yield steps.copy(out, result, columns, add=product.accumulate)


def _plan_dots(product: Product, threads: int) -> Program:
    """For a batch of one: the weights are read once, where they lie."""
    rows, columns, depth = product[:3]
    assembler = Assembler(min(threads, ceil_div(columns * max(depth, 1), _LEAST_WORK)))

    @cache
    def routine(count: int) -> range:
        out, parts = Place(_OUT, spaced(rows, columns)), []
        if not product.accumulate:
            parts.append(steps.clear(out, count))
        if product.bias:
            bias = Place(Operand.BIAS), steps.ORIGIN
            parts.append(steps.copy(bias, (out, steps.ORIGIN), count, add=True))
        weights, left = (Place(_RIGHT), spaced(count, depth)), Place(_LEFT, spaced(rows, depth))
        parts.append(steps.row_sums(weights, (out, spaced(count)), depth, left))
        return assembler.routine(parts)

    # Few enough at a time that the other rows find them in the cache.
    size = min(ceil_div(columns, assembler.parts), round_up(_BLOCK // max(depth, 1) + 1, 4))
    pieces = _pieces(columns, size)
    parts = share_out((count for _, count in pieces), assembler.parts)
    for part, (column, count) in zip(parts, pieces, strict=True):
        shifts = {_RIGHT: column * depth, _OUT: column, Operand.BIAS: column}
        assembler.call(part, routine(count), shifts)
    return assembler.finish()


@lru_cache(_PLANS_KEPT)
def _plan_sums(batch: int, channels: int, cells: int, threads: int) -> Program:
    assembler = Assembler(min(threads, ceil_div(batch * channels * cells, _LEAST_WORK)))
    samples = spaced(batch, channels * cells)
    for part, (first, count) in enumerate(_pieces(channels, ceil_div(channels, assembler.parts))):
        values, sums = Place(Operand.SOURCE, first * cells), Place(_OUT, first)
        if cells == 1:
            step = steps.copy((values, samples), (sums, spaced(batch, 0)), count, add=True)
        else:
            planes = values + samples, spaced(count, cells)
            step = steps.row_sums(planes, (sums, spaced(count)), cells, None)
        assembler.call(part, assembler.routine([step]))
    return assembler.finish()
