"""The register tile, which does nearly all the multiplying, and its relatives for a single row."""

from __future__ import annotations

from netbrew.jit import LANES
from netbrew.jit.emit import Value
from netbrew.kernels.products.emitter import Emitter
from netbrew.kernels.products.registers import tile_heights
from netbrew.kernels.products.steps import PLUS_BIAS, PLUS_OUT, PLUS_ROW_BIAS


def product(code: Emitter, vectors: int, lanewise: bool) -> None:
    """out[out_rows[r] + c] = Σₜ left[rows[r] + taps[t]] · right[lines[t] + c]

    c runs over whole vectors. If `lanewise`, `left` is indexed by c too. To the sum it adds
    nothing, bias[c], bias[r] or what `out` held, as `extra` says.
    """
    height, small = tile_heights(vectors)
    count = code.numbers[0]
    # A last few rows take the small tile, so that little work is spent on rows that don't exist.
    done = code.variable(code.plus(0, 0))
    with code.loop(0, code.minus(count, small), height) as first:
        _tile(code, first, height, vectors, lanewise)
        code.set(done, code.plus(first, height))
    if small:
        with code.when(code.less(code.get(done), count)):
            _tile(code, code.get(done), small, vectors, lanewise)


def _tile(code: Emitter, first: Value, height: int, vectors: int, lanewise: bool) -> None:
    """Rows past the last are there in the tables, as repeats of it."""
    left, right, out, bias = code.arrays
    rows, taps, lines, out_rows = code.tables
    count, depth, extra = code.numbers
    columns = [v * LANES for v in range(vectors)]

    initial = [code.variable(code.constant(0)) for _ in columns]
    with code.when(code.equal(extra, PLUS_BIAS)):
        for column, vector in zip(columns, initial, strict=True):
            code.set(vector, code.load(bias, column))
    sums = [[code.variable(code.get(vector)) for vector in initial] for _ in range(height)]
    sources = code.rows(left, rows, first, height)
    with code.loop(0, depth) as t:
        tap, line = code.entry(taps, t), code.row(right, lines, t)
        factors = [code.load(line, column) for column in columns]
        for source, totals in zip(sources, sums, strict=True):
            if lanewise:
                values = [code.load(code.at(source, tap), column) for column in columns]
            else:
                values = [code.broadcast(source, tap)] * vectors
            for value, factor, total in zip(values, factors, totals, strict=True):
                code.set(total, code.multiply_add(value, factor, code.get(total)))

    targets = code.rows(out, out_rows, first, height)
    # Added last, so that a sum made of many slices rounds like a short one.
    with code.when(code.equal(extra, PLUS_OUT)):
        for target, totals in zip(targets, sums, strict=True):
            for column, total in zip(columns, totals, strict=True):
                code.set(total, code.add(code.get(total), code.load(target, column)))
    with code.when(code.equal(extra, PLUS_ROW_BIAS)):
        for row, totals in enumerate(sums):
            own = code.broadcast(bias, code.least(code.plus(first, row), code.minus(count, 1)))
            for total in totals:
                code.set(total, code.add(code.get(total), own))
    for target, totals in zip(targets, sums, strict=True):
        for column, total in zip(columns, totals, strict=True):
            code.store(code.get(total), target, column)


def add_scaled_rows(code: Emitter) -> None:
    """out[out_rows[r] + i] += Σₜ left[rows[r] + taps[t]] · right[lines[t] + i]"""
    left, right, out, _ = code.arrays
    rows, taps, lines, out_rows = code.tables
    count, depth, length = code.numbers
    with code.loop(0, count) as r:
        factors, target = code.row(left, rows, r), code.row(out, out_rows, r)
        done = 0
        for vectors, lanes in (8, LANES), (1, LANES), (1, 1):
            columns, stop = (
                range(0, vectors * lanes, lanes),
                code.round_down(length, vectors * lanes),
            )
            with code.loop(done, stop, vectors * lanes) as i:
                here = code.at(target, i)
                sums = [code.variable(code.load(here, column, lanes)) for column in columns]
                with code.loop(0, depth) as t:
                    factor = code.broadcast(factors, code.entry(taps, t), lanes)
                    line = code.row(code.at(right, i), lines, t)
                    for column, total in zip(columns, sums, strict=True):
                        value = code.load(line, column, lanes)
                        code.set(total, code.multiply_add(factor, value, code.get(total)))
                for column, total in zip(columns, sums, strict=True):
                    code.store(code.get(total), here, column)
            done = stop


def row_sums(code: Emitter, weighted: bool) -> None:
    """out[out_rows[r]] += Σᵢ left[rows[r] + i], each term times right[i] if `weighted`."""
    left, right, out, _ = code.arrays
    rows, _, _, out_rows = code.tables
    count, length, _ = code.numbers
    height = 4  # rows at once: enough sums under way to keep up with memory
    whole = code.round_down(length, LANES)

    def add_terms(sources: list[Value], sums: list[Value], i: Value, lanes: int) -> None:
        for source, total in zip(sources, sums, strict=True):
            term, so_far = code.load(source, i, lanes), code.get(total)
            if weighted:
                code.set(total, code.multiply_add(term, code.load(right, i, lanes), so_far))
            else:
                code.set(total, code.add(term, so_far))

    with code.loop(0, count, height) as first:
        sources = code.rows(left, rows, first, height)
        sums = [code.variable(code.constant(0)) for _ in range(height)]
        with code.loop(0, whole, LANES) as i:
            add_terms(sources, sums, i, LANES)
        sums = [code.variable(code.sum_of_lanes(code.get(total))) for total in sums]
        with code.loop(whole, length) as i:
            add_terms(sources, sums, i, 1)
        # All are read before any is written, as the last row may be there more than once.
        targets = code.rows(out, out_rows, first, height)
        before = [code.load(target, lanes=1) for target in targets]
        for target, old, total in zip(targets, before, sums, strict=True):
            code.store(code.add(old, code.get(total)), target)
