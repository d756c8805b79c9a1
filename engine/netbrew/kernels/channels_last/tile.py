"""The register tile for constant weights, which also adds bias and shortcut and activates."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from llvmlite import ir

from netbrew.jit import LANES, FloatPtr, IntPtr, helper, intrinsic
from netbrew.jit.emit import INT, INT32, VOID, Builder, Value, call, suffix
from netbrew.jit.simd import first_lanes
from netbrew.kernels.products.emitter import Emitter
from netbrew.kernels.products.registers import MOST_VECTORS, tile_heights

# The words of a `settings` table. The offset of each of the TAPS follows them.
TAPS, RUN, LANEWISE, HAS_SHORTCUT, ACTIVATION, FIRST_TAP = range(6)
LINEAR, CLAMP, LEAKY = range(3)

_HEIGHTS = tuple(tile_heights(vectors)[0] for vectors in range(1, MOST_VECTORS + 1))
_LANEWISE_HEIGHT = 3  # such tiles wait for loads, so more rows gain nothing
_CACHE_LINE = 16  # floats


def define(
    builder: Builder, name: str, arguments: Sequence[Value], write: Callable[[Emitter], None]
) -> Value:
    """A function of its own for these arguments, since each needs all the registers."""
    if name not in builder.module.globals:
        kind = ir.FunctionType(VOID, [value.type for value in arguments])
        function = ir.Function(builder.module, kind, name)
        function.attributes.add("noinline")
        function.linkage = "linkonce_odr"  # several helpers may each bring it
        inner = ir.IRBuilder(function.append_basic_block())
        write(Emitter(inner))
        inner.ret_void()
    return builder.module.globals[name]


def _write_tiles(code: Emitter, height: int, vectors: int, lanewise: bool) -> None:
    source, weights, constants, _, _, ahead, rows, *_ = code.builder.function.args
    settings, first, stop, _, stride = code.builder.function.args[9:]
    columns = [v * LANES for v in range(vectors)]
    prefetched = code.variable(ahead)
    with code.loop(first, stop, height) as row:
        biases = [code.load(constants, column) for column in columns]
        sums = [[code.variable(bias) for bias in biases] for _ in range(height)]
        line = code.variable(weights)

        def add_terms(value_at: Callable[[int, int], Value]) -> None:
            factors = [code.load(code.get(line), column) for column in columns]
            code.set(line, code.at(code.get(line), vectors * LANES))
            for r, totals in enumerate(sums):
                for column, factor, total in zip(columns, factors, totals, strict=True):
                    code.set(total, code.multiply_add(value_at(r, column), factor, code.get(total)))

        with code.loop(0, code.entry(settings, TAPS)) as tap:
            corner = code.row(source, settings, code.plus(tap, FIRST_TAP))
            cells = code.rows(corner, rows, row, height)
            if lanewise:
                add_terms(lambda r, column: code.load(cells[r], column))
            else:
                with code.loop(0, code.entry(settings, RUN)) as k:
                    add_terms(lambda r, _: code.broadcast(cells[r], k))
                    _prefetch(code, code.get(prefetched))
                    code.set(prefetched, code.at(code.get(prefetched), stride))
        _finish(code, row, sums)


def _prefetch(code: Emitter, pointer: Value) -> None:
    """For reading, into the second-level cache."""
    call(code.builder, "llvm.prefetch.p0", VOID, pointer, INT32(0), INT32(2), INT32(1))


def _finish(code: Emitter, row: Value, sums: list[list[Value]]) -> None:
    builder, width = code.builder, len(sums[0]) * LANES
    constants, target, shortcut, _, _, target_rows, shortcut_rows = builder.function.args[2:9]
    settings, _, _, count, _ = builder.function.args[9:]
    each = [(r, v * LANES, total) for r, line in enumerate(sums) for v, total in enumerate(line)]

    with code.when(code.equal(code.entry(settings, HAS_SHORTCUT), 1)):
        cells = code.rows(shortcut, shortcut_rows, row, len(sums))
        for r, column, total in each:
            code.set(total, code.add(code.get(total), code.load(cells[r], column)))
    # Comparisons are written so that a NaN passes through, as it does in the layers.
    with code.when(code.equal(code.entry(settings, ACTIVATION), CLAMP)):
        low, high = (code.broadcast(constants, k * width) for k in (1, 2))
        for _, _, total in each:
            value = code.get(total)
            value = builder.select(builder.fcmp_ordered(">", low, value), low, value)
            code.set(total, builder.select(builder.fcmp_ordered("<", high, value), high, value))
    with code.when(code.equal(code.entry(settings, ACTIVATION), LEAKY)):
        for _, column, total in each:
            value = code.get(total)
            leaked = code.multiply(value, code.load(constants, width + column))
            is_negative = builder.fcmp_ordered("<", value, code.constant(0))
            code.set(total, builder.select(is_negative, leaked, value))

    cells, last = code.rows(target, target_rows, row, len(sums)), width - LANES
    for r, column, total in each:
        if column < last:
            code.store(code.get(total), cells[r], column)
    with code.either(code.equal(count, width)) as (whole, partial):
        with whole:
            for cell, line in zip(cells, sums, strict=True):
                code.store(code.get(line[-1]), cell, last)
        with partial:  # the next channels are another layer's
            mask = first_lanes(builder, code.minus(count, last))
            for cell, line in zip(cells, sums, strict=True):
                value = code.get(line[-1])
                place = builder.bitcast(code.at(cell, last), value.type.as_pointer())
                name = f"llvm.masked.store.{suffix(value.type)}.p0"
                call(builder, name, VOID, value, place, INT32(4), mask)


def _write_choice(code: Emitter) -> None:
    builder = code.builder
    variant, *arguments = builder.function.args
    done = builder.append_basic_block()
    switch = builder.switch(variant, done)
    for vectors, tallest in enumerate(_HEIGHTS, 1):
        dense = [(height, False) for height in range(1, tallest + 1)]
        for height, lanewise in [*dense, (1, True), (_LANEWISE_HEIGHT, True)]:
            switch.add_case(height + 16 * vectors + 256 * lanewise, builder.append_basic_block())
            builder.position_at_end(switch.cases[-1][1])

            def write(
                inner: Emitter, h: int = height, v: int = vectors, w: bool = lanewise
            ) -> None:
                _write_tiles(inner, h, v, w)

            name = f"tile {height} {vectors} {lanewise}"
            builder.call(define(builder, name, arguments, write), arguments)
            builder.branch(done)
    builder.position_at_end(done)


@intrinsic
def _tiles(builder: Builder, *arguments: Value) -> None:
    builder.call(define(builder, "tiles", arguments, _write_choice), arguments)


@intrinsic
def _tallest(builder: Builder, vectors: Value) -> Value:
    table = ir.VectorType(INT, len(_HEIGHTS))(list(_HEIGHTS))
    return builder.extract_element(table, builder.sub(vectors, INT(1)))


@helper
def multiply(
    source: FloatPtr,
    weights: FloatPtr,
    constants: FloatPtr,
    target: FloatPtr,
    shortcut: FloatPtr,
    ahead: FloatPtr,
    rows: IntPtr,
    target_rows: IntPtr,
    shortcut_rows: IntPtr,
    settings: IntPtr,
    first: int,
    stop: int,
    count: int,
) -> None:
    """One panel of `count` channels, for the cells from `first` to `stop`.

        target[target_rows[r] + c] = activation(bias[c] + shortcut[shortcut_rows[r] + c]
            + Σ over taps t and k < RUN of source[rows[r] + tap t + k] · weights[t, k, c])

    If LANEWISE, k is c. `constants` holds the biases, then slopes or a floor, then a ceiling, each
    as wide as the panel. Meanwhile as many weights are fetched from `ahead`, for the next call.
    """
    cells, vectors = stop - first, (count + LANES - 1) // LANES
    if settings[LANEWISE]:
        tall, short, stride = _LANEWISE_HEIGHT, 1, 0
        middle = stop - cells % tall
    else:  # of two heights as even as can be: a tile of few rows would wait for its sums
        tiles = max((cells + _tallest(vectors) - 1) // _tallest(vectors), 1)
        short = cells // tiles
        tall, middle = short + 1, first + cells % tiles * (short + 1)
        stride = min((vectors * LANES + tiles - 1) // tiles, _CACHE_LINE)
    for _ in range(2):
        if first < middle:
            _tiles(
                tall + 16 * vectors + 256 * settings[LANEWISE],
                source, weights, constants, target, shortcut, ahead,
                rows, target_rows, shortcut_rows, settings, first, middle, count, stride,
            )  # fmt: skip
            ahead += (middle - first) // tall * settings[TAPS] * settings[RUN] * stride
        first, middle, tall = middle, stop, short
