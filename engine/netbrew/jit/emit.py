"""Small tools for intrinsics, which write LLVM instructions with llvmlite's builder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from netbrew.jit.target import LANES

Builder = Any
Value = Any

INT32, INT = ir.IntType(32), ir.IntType(64)
FLOAT, VOID = ir.FloatType(), ir.VoidType()
VECTOR, INT_VECTOR = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)


def call(builder: Builder, name: str, returns: Any, *values: Value) -> Value:
    """Calls one of LLVM's own functions, such as "llvm.fmuladd.v8f32"."""
    function = builder.module.globals.get(name)
    if function is None:
        kind = ir.FunctionType(returns, [value.type for value in values])
        function = ir.Function(builder.module, kind, name)
    return builder.call(function, values)


def suffix(kind: Any) -> str:
    """A type as the names of LLVM's functions spell it."""
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{suffix(kind.element)}"
    return str(kind.intrinsic_name)


def convert(builder: Builder, value: Value, kind: Any) -> Value:
    """A number or vector as another type. A number fills every lane of a vector."""
    if value.type == kind:
        return value
    if isinstance(kind, ir.VectorType) and not isinstance(value.type, ir.VectorType):
        scalar = convert(builder, value, kind.element)
        first = builder.insert_element(kind(ir.Undefined), scalar, INT32(0))
        return shuffle(builder, first, first, [0] * kind.count)
    source, goal = (getattr(each, "element", each) for each in (value.type, kind))
    if isinstance(source, ir.IntType) and isinstance(goal, ir.IntType):
        widen = builder.zext if source.width <= 8 else builder.sext
        return (widen if goal.width > source.width else builder.trunc)(value, kind)
    if isinstance(source, ir.IntType):
        return (builder.uitofp if source.width <= 8 else builder.sitofp)(value, kind)
    if isinstance(goal, ir.IntType):
        return builder.fptosi(value, kind)
    return (builder.fptrunc if goal == FLOAT else builder.fpext)(value, kind)


def shuffle(builder: Builder, first: Value, second: Value, lanes: Sequence[int]) -> Value:
    """Picks lanes from two vectors laid end to end."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))


def vector_at(builder: Builder, pointer: Value, offset: Value | int = 0) -> Value:
    """A pointer to the vector that starts at `pointer[offset]`, which need not be aligned."""
    start = builder.gep(pointer, [INT(offset) if isinstance(offset, int) else offset])
    return builder.bitcast(start, ir.VectorType(pointer.type.pointee, LANES).as_pointer())


def variable(builder: Builder, initial: Value) -> Value:
    """A place to load and store, which LLVM turns into a register."""
    with builder.goto_entry_block():
        place = builder.alloca(initial.type)
    builder.store(initial, place)
    return place


@contextmanager
def loop(builder: Builder, count: Value) -> Iterator[Value]:
    """What is written inside runs `count` times, and is given the index."""
    counter = variable(builder, count.type(0))
    test, body, end = (builder.append_basic_block(name) for name in ("test", "body", "end"))
    builder.branch(test)
    builder.position_at_end(test)
    index = builder.load(counter)
    builder.cbranch(builder.icmp_signed("<", index, count), body, end)
    builder.position_at_end(body)
    yield index
    builder.store(builder.add(index, count.type(1), flags=["nsw"]), counter)
    builder.branch(test)
    builder.position_at_end(end)
