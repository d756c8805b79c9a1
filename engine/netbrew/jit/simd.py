"""Vectors of LANES floats or 32-bit integers, for use inside kernels.

They have the arithmetic, bitwise and comparison operators, where a number stands for a vector full
of it. A comparison gives a mask. `>>` shifts in zeros. Nothing is reordered or fused unasked, so a
lane's result does not depend on where in a vector or a loop it falls.
"""

from typing import Any

from llvmlite import ir

from netbrew.jit import LANES, helper, intrinsic, share
from netbrew.jit.emit import (
    FLOAT,
    INT,
    INT32,
    INT_VECTOR,
    VECTOR,
    VOID,
    Builder,
    Value,
    call,
    convert,
    shuffle,
    suffix,
    variable,
    vector_at,
)

Vector = Any


def _alike(builder: Builder, *values: Value) -> list[Value]:
    """As vectors if any is one, and otherwise as 32-bit floats."""
    kind = next((v.type for v in values if isinstance(v.type, ir.VectorType)), FLOAT)
    return [convert(builder, value, kind) for value in values]


@intrinsic
def floats(builder: Builder, value: Value) -> Value:
    """A vector of floats from a number, or from a vector of integers."""
    return convert(builder, value, VECTOR)


@intrinsic
def integers(builder: Builder, value: Value) -> Value:
    return convert(builder, value, INT_VECTOR)


@intrinsic
def lane_numbers(builder: Builder) -> Value:
    return INT_VECTOR(list(range(LANES)))


@intrinsic
def first_lanes(builder: Builder, count: Value) -> Value:
    """The mask of the lanes below `count`."""
    return builder.icmp_signed("<", lane_numbers(builder), convert(builder, count, INT_VECTOR))


@intrinsic
def load(builder: Builder, pointer: Value, offset: Value) -> Value:
    return builder.load(vector_at(builder, pointer, offset), align=1)


@intrinsic
def store(builder: Builder, pointer: Value, offset: Value, value: Value) -> None:
    place = vector_at(builder, pointer, offset)
    builder.store(convert(builder, value, place.type.pointee), place, align=1)


@intrinsic
def load_some(builder: Builder, pointer: Value, offset: Value, count: Value) -> Value:
    """Reads `count` values or a whole vector, whichever is less. Other lanes are zero."""
    place = vector_at(builder, pointer, offset)
    kind = place.type.pointee
    result = variable(builder, kind(None))
    with builder.if_else(builder.icmp_signed(">=", count, INT(LANES)), likely=True) as (whole, few):
        with whole:
            builder.store(builder.load(place, align=1), result)
        with few:
            name, mask = f"llvm.masked.load.{suffix(kind)}.p0", first_lanes(builder, count)
            builder.store(call(builder, name, kind, place, INT32(1), mask, kind(None)), result)
    return builder.load(result)


@intrinsic
def store_some(builder: Builder, pointer: Value, offset: Value, value: Value, count: Value) -> None:
    place = vector_at(builder, pointer, offset)
    value = convert(builder, value, place.type.pointee)
    with builder.if_else(builder.icmp_signed(">=", count, INT(LANES)), likely=True) as (whole, few):
        with whole:
            builder.store(value, place, align=1)
        with few:
            name = f"llvm.masked.store.{suffix(value.type)}.p0"
            call(builder, name, VOID, value, place, INT32(1), first_lanes(builder, count))


@intrinsic
def gather(builder: Builder, pointer: Value, offsets: Value, mask: Value) -> Value:
    """The floats at a vector of offsets. Lanes outside the mask are zero, and read nothing."""
    places = ir.VectorType(pointer.type, LANES)
    wide = ir.VectorType(INT, LANES)
    start = convert(builder, builder.ptrtoint(pointer, INT), wide)
    addresses = builder.add(start, builder.mul(convert(builder, offsets, wide), wide([4] * LANES)))
    name = f"llvm.masked.gather.{suffix(VECTOR)}.v{LANES}p0"
    pointers = builder.inttoptr(addresses, places)
    return call(builder, name, VECTOR, pointers, INT32(4), mask, VECTOR(None))


@intrinsic
def given(builder: Builder, pointer: Value) -> Value:
    """False for a pointer that was passed as None."""
    return builder.icmp_unsigned("!=", builder.ptrtoint(pointer, INT), INT(0))


@intrinsic
def bits_of(builder: Builder, value: Value) -> Value:
    return builder.bitcast(value, INT_VECTOR)


@intrinsic
def from_bits(builder: Builder, value: Value) -> Value:
    return builder.bitcast(value, VECTOR)


@intrinsic
def select(builder: Builder, mask: Value, chosen: Value, otherwise: Value) -> Value:
    return builder.select(mask, *_alike(builder, chosen, otherwise))


@intrinsic
def fma(builder: Builder, left: Value, right: Value, addend: Value) -> Value:
    """left * right + addend, in one instruction where the processor has it."""
    values = _alike(builder, left, right, addend)
    return call(builder, f"llvm.fmuladd.{suffix(values[0].type)}", values[0].type, *values)


@intrinsic
def sqrt(builder: Builder, value: Value) -> Value:
    return call(builder, f"llvm.sqrt.{suffix(value.type)}", value.type, value)


@intrinsic
def absolute(builder: Builder, value: Value) -> Value:
    return call(builder, f"llvm.fabs.{suffix(value.type)}", value.type, value)


@intrinsic
def total(builder: Builder, vector: Value) -> Value:
    """The sum of a float vector's lanes."""
    while (half := vector.type.count // 2) >= 1:
        low, high = (shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
        vector = builder.fadd(low, high)
    return builder.extract_element(vector, INT32(0))


@intrinsic
def largest(builder: Builder, vector: Value) -> Value:
    while (half := vector.type.count // 2) >= 1:
        low, high = (shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
        vector = builder.select(builder.fcmp_ordered(">", low, high), low, high)
    return builder.extract_element(vector, INT32(0))


@intrinsic
def even_lanes(builder: Builder, first: Value, second: Value) -> Value:
    """Of two vectors laid end to end."""
    return shuffle(builder, first, second, range(0, 2 * LANES, 2))


@helper
def whole_vectors(count: int) -> int:
    """As many of `count` values as fill vectors."""
    return count & -LANES


@helper
def share_vectors(count: int, part: int, parts: int) -> tuple[int, int]:
    """Like `share`, in whole cache lines, so that no two threads write to one."""
    start, end = share((count + 15) >> 4, part, parts)
    return start << 4, end << 4 if end << 4 < count else count
