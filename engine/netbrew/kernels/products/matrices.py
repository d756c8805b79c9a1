"""Matrix products, and the sums that make a bias's gradient."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from netbrew.jit import LANES, thread_count
from netbrew.kernels.products import machine, steps
from netbrew.kernels.products.machine import Floats, check_sizes
from netbrew.kernels.products.program import Assembler, Program, share_out
from netbrew.kernels.products.registers import ceil_div, panels_of, round_up, rows_computed
from netbrew.kernels.products.steps import (
    ORIGIN,
    Operand,
    Place,
    Rows,
    Step,
    scratch,
    spaced,
    staggered,
)

_PLANS_KEPT = 512
_BLOCK = 32 * 1024  # floats of each matrix in hand at once: all three stay in the L2 cache
_DEPTH = 256  # terms summed in one go: a panel of so many stays in the L1 cache
_FEW = 3  # rows or terms: up to here, packing a matrix costs more than the tile saves
_MOVE, _RUN = 0.3, 40  # cycles to copy a float, and to start at a new place in memory
_LONGEST_SUM = 4096  # terms: a running total much larger than its terms rounds them off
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
    if product.rows <= _FEW and product.transpose_right and not product.transpose_left:
        return _plan_dots(product, threads)
    if min(product.rows, product.depth) <= _FEW and not product.transpose_right:
        return _plan_scaled_rows(product, threads)
    return _plan_blocks(product, threads)


def _pieces(count: int, size: int) -> list[tuple[int, int]]:
    """The start and size of each piece."""
    return [(start, min(size, count - start)) for start in range(0, count, size)]


def _plan_blocks(product: Product, threads: int) -> Program:
    """Each block of the result belongs to one thread, so no sum depends on their number."""
    assembler = Assembler(threads)
    height, width = _block_shape(product, threads)
    blocks = list(itertools.product(_pieces(product.columns, width), _pieces(product.rows, height)))
    parts = share_out((columns[1] * rows[1] for columns, rows in blocks), threads)
    slices = _pieces(product.depth, _slice_depth(product.depth, width)) or [(0, 0)]
    left_row, left_term = (1, product.rows) if product.transpose_left else (product.depth, 1)
    right_column, right_term = (
        (product.depth, 1) if product.transpose_right else (1, product.columns)
    )

    @cache
    def routine(rows: int, columns: int, depth: int, first: bool, last: bool) -> range:
        return assembler.routine(_block_steps(product, rows, columns, depth, first, last))

    @cache
    def packing(columns: int, depth: int) -> range:
        right = _right_panels(columns, depth)
        copies = _in_panels(_RIGHT, product.columns, right, depth, columns)
        return assembler.routine(itertools.starmap(steps.copy, copies))

    packed = None
    for part, ((column, columns), (row, rows)) in zip(parts, blocks, strict=True):
        for term, depth in slices:
            shifts = {
                _LEFT: row * left_row + term * left_term,
                _RIGHT: column * right_column + term * right_term,
                _OUT: row * product.columns + column,
                Operand.BIAS: column,
            }
            if not product.transpose_right and packed != (part, column, term):
                packed = part, column, term
                assembler.call(part, packing(columns, depth), shifts)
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
        work = 0.5 * rows_computed(height, 2) * ceil_div(width, LANES) * depth
        work += _MOVE * height * (depth + width)
        work += _RUN * (height + (depth if product.transpose_left else height * slices))
        packing = _MOVE * width * depth
        packing += _RUN * (width * slices if product.transpose_right else depth)
        down = ceil_div(rows, height)
        jobs = ceil_div(down * ceil_div(columns, width), threads)
        kept = slices == 1 and not product.transpose_right  # for the blocks below
        return jobs * work + packing * (ceil_div(jobs, down) if kept else jobs)

    shapes = itertools.product(sizes(rows, 6, _BLOCK // 128), sizes(columns, 2 * LANES, 2048))
    return min(sorted(shape for shape in shapes if shape[0] * shape[1] <= _BLOCK), key=cycles)


def _block_steps(
    product: Product, rows: int, columns: int, depth: int, first: bool, last: bool
) -> Iterator[Step]:
    """One slice of the sums for one block. Copies bring rows that are far apart together."""
    width = round_up(columns, LANES)
    right, out = _right_panels(columns, depth), scratch("out", rows * width)
    bias = scratch("bias", width)
    if first and product.bias:
        yield steps.copy((Place(Operand.BIAS), ORIGIN), (bias, ORIGIN), columns)

    if product.transpose_left:
        count, length, stride = depth, rows, product.rows
    else:
        count, length, stride = rows, depth, product.depth
    left, lines = scratch("left", count * staggered(length)), spaced(count, staggered(length))
    yield steps.copy((Place(_LEFT), spaced(count, stride)), (left, lines), length)
    tables = (spaced(rows), lines) if product.transpose_left else (lines, spaced(depth))

    for panel in panels_of(columns):
        factors = right + panel.first * depth, spaced(depth, panel.width)
        if product.transpose_right:  # a panel at a time, straight into the L1 cache
            factors = right, factors[1]
            lanes = steps.whole_squares((spaced(panel.size) + panel.first) * product.depth)
            yield steps.transpose((Place(_RIGHT), lanes), factors)
        yield steps.product(
            (left, *tables),
            factors,
            (out + panel.first * rows, spaced(rows, panel.width)),
            width=panel.width,
            bias=bias + panel.first if product.bias else None,
            accumulate=not first,
        )
    if last:
        for plain, packed, size in _in_panels(_OUT, product.columns, out, rows, columns):
            yield steps.copy(packed, plain, size, add=product.accumulate)


def _right_panels(columns: int, depth: int) -> Place:
    return scratch("right", depth * round_up(columns, LANES))


def _in_panels(
    matrix: Operand, stride: int, packed: Place, rows: int, columns: int
) -> Iterator[tuple[Rows, Rows, int]]:
    """The ends and length of copies between a block and its panels, in the matrix's own order."""
    for (size, width), alike in itertools.groupby(panels_of(columns), lambda p: (p.size, p.width)):
        firsts = np.array([panel.first for panel in alike])
        starts, lines = spaced(rows, stride), spaced(rows, width)
        if len(firsts) > 2:
            yield (Place(matrix, starts), firsts), (packed + lines, firsts * rows), size
        else:
            yield (Place(matrix, firsts), starts), (packed + firsts * rows, lines), size


def _plan_scaled_rows(product: Product, threads: int) -> Program:
    """For the gradients of a batch of one: every matrix is used where it lies."""
    rows, columns, depth = product[:3]
    assembler = Assembler(_parts_for(max(rows, depth) * columns, threads))
    left_row, left_term = (1, rows) if product.transpose_left else (depth, 1)
    # Threads split whichever leaves them the longer runs of memory.
    height = rows if rows <= _FEW else ceil_div(rows, assembler.parts)
    width = columns if rows > _FEW else round_up(ceil_div(columns, assembler.parts), 16)
    blocks = itertools.product(_pieces(rows, height), _pieces(columns, width))
    for part, ((row, count), (column, length)) in enumerate(blocks):
        out = Place(_OUT, row * columns + column), spaced(count, columns)
        routine = list(_start_in_place(product, out, Place(Operand.BIAS, column), length))
        # A few rows of the right-hand matrix at a time, as the processor fetches ahead for few.
        for terms, firsts in (4, spaced(depth // 4, 4)), (depth % 4, ORIGIN + depth // 4 * 4):
            if terms:
                left = Place(_LEFT, row * left_row + firsts * left_term)
                right = Place(_RIGHT, firsts * columns + column), spaced(terms, columns)
                tables = spaced(count, left_row), spaced(terms, left_term)
                routine.append(steps.add_scaled_rows((left, *tables), right, out, length))
        assembler.call(part, assembler.routine(routine))
    return assembler.finish()


def _start_in_place(product: Product, out: Rows, bias: Place, length: int) -> Iterator[Step]:
    if not product.accumulate:
        yield steps.clear(out[0], length, out[1])
    if product.bias:
        yield steps.copy((bias, spaced(len(out[1]), 0)), out, length, add=True)


def _parts_for(values: int, threads: int) -> int:
    return min(threads, values // _LEAST_WORK + 1)


def _plan_dots(product: Product, threads: int) -> Program:
    """For a batch of one: the weights are read once, where they lie."""
    rows, columns, depth = product[:3]
    assembler = Assembler(_parts_for(columns * depth, threads))

    @cache
    def routine(count: int) -> range:
        out = Place(_OUT), spaced(rows, columns)
        weights, left = (Place(_RIGHT), spaced(count, depth)), Place(_LEFT, spaced(rows, depth))
        dots = steps.row_sums(weights, (out[0] + out[1], spaced(count)), depth, left)
        return assembler.routine([*_start_in_place(product, out, Place(Operand.BIAS), count), dots])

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
    assembler = Assembler(_parts_for(batch * channels * cells, threads))
    samples = spaced(batch, channels * cells)
    for part, (first, count) in enumerate(_pieces(channels, ceil_div(channels, assembler.parts))):
        values, sums = Place(Operand.SOURCE, first * cells), Place(_OUT, first)
        if cells == 1:
            routine = [steps.copy((values, samples), (sums, spaced(batch, 0)), count, add=True)]
        else:
            planes, out = spaced(count, cells), (sums, spaced(count))
            routine = [
                steps.row_sums((values + samples + start, planes), out, length, None)
                for start, length in _pieces(cells, _LONGEST_SUM)
            ]
        assembler.call(part, assembler.routine(routine))
    return assembler.finish()
