"""Primitives that carry values between the caller's arrays and scratch memory."""

from __future__ import annotations

from typing import Literal

from netbrew.jit import LANES
from netbrew.jit.emit import Value
from netbrew.kernels.products.emitter import Emitter
from netbrew.kernels.products.registers import SQUARE


def copy(code: Emitter, mode: Literal["set", "add", "clear"]) -> None:
    """out[out_rows[r] + i] becomes, or grows by, source[rows[r] + i]; or becomes zero."""
    source, _, out, _ = code.arrays
    rows, _, _, out_rows = code.tables
    count, length, _ = code.numbers
    whole = code.round_down(length, LANES)
    with code.loop(0, count) as r:
        origin, target = code.row(source, rows, r), code.row(out, out_rows, r)
        for start, stop, lanes in (0, whole, LANES), (whole, length, 1):
            with code.loop(start, stop, lanes) as i:
                value = code.constant(0, lanes) if mode == "clear" else code.load(origin, i, lanes)
                if mode == "add":
                    value = code.add(code.load(target, i, lanes), value)
                code.store(value, target, i)


def transpose(code: Emitter, along_source: bool) -> None:
    """out[out_rows[j] + i] = source[rows[i] + j]

    It walks along the rows of the source or those of the result: whichever are not in the cache,
    so that the processor can fetch ahead. Where `out_rows` names a row twice, the first wins.
    """
    source, _, out, _ = code.arrays
    rows, _, _, out_rows = code.tables
    height, width, _ = code.numbers

    def inside(position: Value, size: Value) -> Value:
        """A last block overlaps the one before, rather than overhang the array."""
        return code.least(position, code.minus(size, SQUARE))

    with code.either(code.less(code.least(height, width), SQUARE)) as (narrow, wide):
        with narrow, code.loop(0, width) as from_end, code.loop(0, height) as i:
            j = code.minus(code.minus(width, 1), from_end)
            value = code.load(code.row(source, rows, i), j, lanes=1)
            code.store(value, code.row(out, out_rows, j), i)
        with wide, code.loop(0, height if along_source else width, SQUARE) as outer:
            if along_source:
                i = inside(outer, height)
                origins = code.rows(source, rows, i, SQUARE)
                with code.loop(0, width, SQUARE) as inner:
                    j = inside(inner, width)
                    columns, entries = _columns(code, origins, j), code.at(out_rows, j)
                    for k in reversed(range(SQUARE)):
                        code.store(columns[k], code.row(code.at(out, i), entries, k))
            else:
                j = inside(outer, width)
                targets = code.rows(out, out_rows, j, SQUARE)
                with code.loop(0, height, SQUARE) as inner:
                    i = inside(inner, height)
                    columns = _columns(code, code.rows(source, rows, i, SQUARE), j)
                    for k in reversed(range(SQUARE)):
                        code.store(columns[k], targets[k], i)


def _columns(code: Emitter, origins: list[Value], j: Value) -> list[Value]:
    """Loads put each group of four lanes in its place, which leaves only cheap 4×4 shuffles."""

    def mix(left: Value, right: Value, picks: list[int]) -> Value:
        """Within each group of four: 0 to 3 pick from the left, 4 to 7 from the right."""
        lanes = [group + p % 4 + p // 4 * SQUARE for group in range(0, SQUARE, 4) for p in picks]
        return code.shuffle(left, right, lanes)

    columns = []
    for quarter in range(0, SQUARE, 4):
        pieces = [code.load(code.at(origin, j), quarter, lanes=4) for origin in origins]
        if SQUARE == 8:
            pieces = [code.shuffle(pieces[k], pieces[k + 4], range(8)) for k in range(4)]
        for picks in [0, 4, 1, 5], [2, 6, 3, 7]:
            upper, lower = mix(pieces[0], pieces[1], picks), mix(pieces[2], pieces[3], picks)
            columns += [mix(upper, lower, [0, 1, 4, 5]), mix(upper, lower, [2, 3, 6, 7])]
    return columns
