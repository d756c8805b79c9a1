"""Writes the primitives in LLVM's language, where registers and unrolling are ours to choose."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils

Value: TypeAlias = Any  # an LLVM value; a Python int will do for an index

INDEX = ir.IntType(64)
FLOAT = ir.FloatType()
_LANE = ir.IntType(32)

# Every primitive takes four float pointers, four tables of offsets and three integers.
PRIMITIVE = ir.FunctionType(
    ir.VoidType(), [FLOAT.as_pointer()] * 4 + [INDEX.as_pointer()] * 4 + [INDEX] * 3
)


def _index(value: Value) -> Value:
    return INDEX(value) if isinstance(value, int) else value


class Emitter:
    """The body of one primitive. `lanes` is the width of a vector unless a call gives another."""

    def __init__(self, function: ir.Function, lanes: int) -> None:
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.lanes = lanes
        self.arrays: Sequence[Value] = function.args[:4]
        self.tables: Sequence[Value] = function.args[4:8]
        self.numbers: Sequence[Value] = function.args[8:]

    # Indices and control

    def plus(self, left: Value, right: Value) -> Value:
        return self.builder.add(_index(left), _index(right))

    def minus(self, left: Value, right: Value) -> Value:
        return self.builder.sub(_index(left), _index(right))

    def times(self, left: Value, right: Value) -> Value:
        return self.builder.mul(_index(left), _index(right))

    def less(self, left: Value, right: Value) -> Value:
        return self.builder.icmp_signed("<", _index(left), _index(right))

    def least(self, left: Value, right: Value) -> Value:
        return self.builder.select(self.less(left, right), _index(left), _index(right))

    def round_down(self, value: Value, power_of_two: int) -> Value:
        return self.builder.and_(value, INDEX(-power_of_two))

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        """A loop that stays as written: LLVM's unrolling would only cost compile time."""
        builder, module = self.builder, self.builder.module
        with cgutils.for_range_slice(builder, _index(start), _index(stop), INDEX(step)) as counters:
            yield counters[0]
            last_block = builder.block
        hints = [
            module.add_metadata(["llvm.loop.unroll.disable"]),
            module.add_metadata(["llvm.loop.isvectorized", _LANE(1)]),
        ]
        identity = ir.MDValue(module, hints, name=str(len(module.metadata)))
        identity.operands = (identity, *hints)
        last_block.terminator.set_metadata("llvm.loop", identity)

    def either(self, condition: Value) -> Any:
        """`with code.either(test) as (then, otherwise):`, and then a `with` on each."""
        return self.builder.if_else(condition)

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition)

    # Memory

    def at(self, pointer: Value, offset: Value) -> Value:
        return self.builder.gep(pointer, [_index(offset)])

    def entry(self, table: Value, position: Value) -> Value:
        return self.builder.load(self.at(table, position))

    def row(self, pointer: Value, table: Value, position: Value) -> Value:
        return self.at(pointer, self.entry(table, position))

    def load(self, pointer: Value, offset: Value = 0, lanes: int | None = None) -> Value:
        kind = ir.VectorType(FLOAT, lanes or self.lanes).as_pointer()
        return self.builder.load(self.builder.bitcast(self.at(pointer, offset), kind), align=4)

    def store(self, vector: Value, pointer: Value, offset: Value = 0) -> None:
        address = self.builder.bitcast(self.at(pointer, offset), vector.type.as_pointer())
        self.builder.store(vector, address, align=4)

    def broadcast(self, pointer: Value, offset: Value = 0) -> Value:
        scalar = self.load(pointer, offset, lanes=1)
        return self.shuffle(scalar, scalar, [0] * self.lanes)

    def stack(self, vectors: int) -> Value:
        """Room on the stack for so many vectors."""
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            room = self.builder.alloca(ir.VectorType(FLOAT, self.lanes), vectors)
            return self.builder.bitcast(room, FLOAT.as_pointer())

    def variable(self, initial: Value) -> Value:
        """Becomes a register. Use it with `get` and `set`."""
        return cgutils.alloca_once_value(self.builder, initial)

    def get(self, variable: Value) -> Value:
        return self.builder.load(variable)

    def set(self, variable: Value, value: Value) -> None:
        self.builder.store(value, variable)

    # Vectors

    def constant(self, number: float, lanes: int | None = None) -> Value:
        width = lanes or self.lanes
        return ir.VectorType(FLOAT, width)([float(number)] * width)

    def add(self, left: Value, right: Value) -> Value:
        return self.builder.fadd(left, right)

    def subtract(self, left: Value, right: Value) -> Value:
        return self.builder.fsub(left, right)

    def multiply(self, left: Value, right: Value) -> Value:
        return self.builder.fmul(left, right)

    def multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        kind = total.type
        function = cgutils.get_or_insert_function(
            self.builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.v{kind.count}f32"
        )
        return self.builder.call(function, [left, right, total])

    def shuffle(self, left: Value, right: Value, picks: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(
            left, right, ir.VectorType(_LANE, len(picks))(list(picks))
        )

    def sum_of_lanes(self, vector: Value) -> Value:
        """A vector of one lane."""
        while (half := vector.type.count // 2) > 0:
            low, high = range(half), range(half, 2 * half)
            vector = self.add(self.shuffle(vector, vector, low), self.shuffle(vector, vector, high))
        return vector
