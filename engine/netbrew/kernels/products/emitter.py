"""Writes the primitives in LLVM's language, where registers and unrolling are ours to choose."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from netbrew.jit import LANES, emit
from netbrew.jit.emit import FLOAT, INT, INT32, Builder, Value


def _index(value: Value) -> Value:
    return INT(value) if isinstance(value, int) else value


class Emitter:
    """A shorthand for LLVM's builder. A Python int will do for an index.

    Every primitive has the same arguments: four arrays, four tables of offsets and three numbers.
    """

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        arguments: Sequence[Value] = builder.function.args
        self.arrays, self.tables, self.numbers = arguments[:4], arguments[4:8], arguments[8:]

    # Indices and control

    def plus(self, left: Value, right: Value) -> Value:
        return self.builder.add(_index(left), _index(right))

    def minus(self, left: Value, right: Value) -> Value:
        return self.builder.sub(_index(left), _index(right))

    def times(self, left: Value, right: Value) -> Value:
        return self.builder.mul(_index(left), _index(right))

    def less(self, left: Value, right: Value) -> Value:
        return self.builder.icmp_signed("<", _index(left), _index(right))

    def equal(self, left: Value, right: Value) -> Value:
        return self.builder.icmp_signed("==", _index(left), _index(right))

    def least(self, left: Value, right: Value) -> Value:
        return self.builder.select(self.less(left, right), _index(left), _index(right))

    def round_down(self, value: Value, power_of_two: int) -> Value:
        return self.builder.and_(value, INT(-power_of_two))

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        """A loop that stays as written: LLVM's unrolling would only cost compile time."""
        builder, module = self.builder, self.builder.module
        counter = self.variable(_index(start))
        body, end = builder.append_basic_block(), builder.append_basic_block()
        builder.cbranch(self.less(start, stop), body, end)
        builder.position_at_end(body)
        yield self.get(counter)
        self.set(counter, self.plus(self.get(counter), step))
        again = builder.cbranch(self.less(self.get(counter), stop), body, end)
        builder.position_at_end(end)
        hints = [
            module.add_metadata(["llvm.loop.unroll.disable"]),
            module.add_metadata(["llvm.loop.isvectorized", INT32(1)]),
        ]
        identity = ir.MDValue(module, hints, name=str(len(module.metadata)))
        identity.operands = (identity, *hints)
        again.set_metadata("llvm.loop", identity)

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

    def rows(self, pointer: Value, table: Value, first: Value, count: int) -> list[Value]:
        entries = self.at(table, first)
        return [self.row(pointer, entries, k) for k in range(count)]

    def load(self, pointer: Value, offset: Value = 0, lanes: int = LANES) -> Value:
        kind = ir.VectorType(FLOAT, lanes).as_pointer()
        return self.builder.load(self.builder.bitcast(self.at(pointer, offset), kind), align=4)

    def store(self, vector: Value, pointer: Value, offset: Value = 0) -> None:
        address = self.builder.bitcast(self.at(pointer, offset), vector.type.as_pointer())
        self.builder.store(vector, address, align=4)

    def broadcast(self, pointer: Value, offset: Value = 0, lanes: int = LANES) -> Value:
        scalar = self.load(pointer, offset, lanes=1)
        return self.shuffle(scalar, scalar, [0] * lanes)

    def stack(self, vectors: int) -> Value:
        """Room on the stack for so many vectors."""
        with self.builder.goto_entry_block():
            room = self.builder.alloca(ir.VectorType(FLOAT, LANES), vectors)
            return self.builder.bitcast(room, FLOAT.as_pointer())

    def variable(self, initial: Value) -> Value:
        """A stack variable, which LLVM turns into a register. Use it with `get` and `set`."""
        return emit.variable(self.builder, initial)

    def get(self, variable: Value) -> Value:
        return self.builder.load(variable)

    def set(self, variable: Value, value: Value) -> None:
        self.builder.store(value, variable)

    # Vectors

    def constant(self, number: float, lanes: int = LANES) -> Value:
        return ir.VectorType(FLOAT, lanes)([float(number)] * lanes)

    def add(self, left: Value, right: Value) -> Value:
        return self.builder.fadd(left, right)

    def subtract(self, left: Value, right: Value) -> Value:
        return self.builder.fsub(left, right)

    def multiply(self, left: Value, right: Value) -> Value:
        return self.builder.fmul(left, right)

    def multiply_add(self, left: Value, right: Value, total: Value) -> Value:
        name = f"llvm.fmuladd.{emit.suffix(total.type)}"
        return emit.call(self.builder, name, total.type, left, right, total)

    def shuffle(self, left: Value, right: Value, picks: Sequence[int]) -> Value:
        return emit.shuffle(self.builder, left, right, picks)

    def sum_of_lanes(self, vector: Value) -> Value:
        """A vector of one lane."""
        while (half := vector.type.count // 2) > 0:
            low, high = range(half), range(half, 2 * half)
            vector = self.add(self.shuffle(vector, vector, low), self.shuffle(vector, vector, high))
        return vector
