"""The one kernel behind every convolution and matrix product: it carries out a program's steps."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from netbrew.jit import FloatPtr, IntPtr, Scratch, Shared, intrinsic, kernel
from netbrew.jit.emit import FLOAT, INT, VOID, Builder, Value
from netbrew.kernels.products import moves, program, tile, transforms
from netbrew.kernels.products.emitter import Emitter
from netbrew.kernels.products.program import Program
from netbrew.kernels.products.steps import PRIMITIVES, Primitive

Floats: TypeAlias = NDArray[np.float32]

_WRITERS: dict[str, Callable[..., None]] = {
    "product": tile.product,
    "row_sums": tile.row_sums,
    "add_scaled_rows": tile.add_scaled_rows,
    "copy": moves.copy,
    "transpose": moves.transpose,
    "transform": transforms.transform,
}


def check_sizes(size: int, *arrays: Floats | None) -> None:
    """Steps check no bounds, so an array of another size must never reach them."""
    for array in arrays:
        if array is not None and array.size != size:
            raise ValueError(f"Expected {size} values, not an array of shape {array.shape}.")


def run(
    plan: Program,
    source: Floats,
    weights: Floats | None = None,
    bias: Floats | None = None,
    target: Floats | None = None,
    target_diff: Floats | None = None,
    weight_diff: Floats | None = None,
) -> None:
    arrays = source, weights, bias, target, target_diff, weight_diff
    room = Scratch(plan.scratch_size), Shared(plan.lasting_size)
    for stage in plan.stages:
        products[len(stage) - 1](stage, plan.calls, plan.steps, plan.tables, *arrays, *room)


def _define(module: ir.Module, primitive: Primitive) -> ir.Function:
    kinds = [FLOAT.as_pointer()] * 4 + [INT.as_pointer()] * 4 + [INT] * 3
    function = ir.Function(module, ir.FunctionType(VOID, kinds), " ".join(map(str, primitive)))
    function.attributes.add("noinline")  # each needs all the registers for itself
    builder = ir.IRBuilder(function.append_basic_block())
    name, *variant = primitive
    _WRITERS[name](Emitter(builder), *variant)
    builder.ret_void()
    return function


def _pick(code: Emitter, number: Value, options: Sequence[Value]) -> Value:
    picked = options[0]
    for index, option in enumerate(options[1:], 1):
        picked = code.builder.select(code.less(number, index), picked, option)
    return picked


@intrinsic
def _perform(builder: Builder, step: Value, shifts: Value, tables: Value, *arrays: Value) -> None:
    code = Emitter(builder)
    starts = []
    for k in range(4):
        array = code.entry(step, program.ARRAYS + k)
        start = code.row(_pick(code, array, arrays), shifts, array)
        starts.append(code.row(start, step, program.BASES + k))
    rest = [code.row(tables, step, program.TABLES + k) for k in range(4)]
    rest += [code.entry(step, program.NUMBERS + k) for k in range(3)]
    offsets = code.row(tables, step, program.OFFSETS)

    with code.loop(0, code.times(code.entry(step, program.REPEATS), 4), 4) as repeat:
        places = [code.row(start, offsets, code.plus(repeat, k)) for k, start in enumerate(starts)]
        done = builder.append_basic_block()
        switch = builder.switch(code.entry(step, program.PRIMITIVE), done)
        for number, primitive in enumerate(PRIMITIVES):
            switch.add_case(number, case := builder.append_basic_block())
            builder.position_at_end(case)
            builder.call(_define(builder.module, primitive), places + rest)
            builder.branch(done)
        builder.position_at_end(done)


@kernel
def products(
    part: int,
    parts: int,
    stage: IntPtr,
    calls: IntPtr,
    steps: IntPtr,
    tables: IntPtr,
    source: FloatPtr,
    weights: FloatPtr,
    bias: FloatPtr,
    target: FloatPtr,
    target_diff: FloatPtr,
    weight_diff: FloatPtr,
    scratch: FloatPtr,
    lasting: FloatPtr,
) -> None:
    for number in range(stage[part], stage[part + 1]):
        call = calls + number * program.CALL_SIZE
        shifts = call + program.SHIFTS
        for index in range(call[program.FIRST], call[program.STOP]):
            step = steps + index * program.STEP_SIZE
            _perform(
                step,
                shifts,
                tables,
                source,
                weights,
                bias,
                target,
                target_diff,
                weight_diff,
                scratch,
                lasting,
            )
