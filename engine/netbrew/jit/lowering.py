"""Teaches Numba the kernels' language: vectors, pointer arithmetic and intrinsics."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import default_manager
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from netbrew.jit.emit import Builder, Value, convert


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, llvm_type: Any) -> None:
        self.llvm_type = llvm_type
        super().__init__(f"Vector{llvm_type.count}x{llvm_type.element}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm_type)


_SCALARS = {
    "i1": types.boolean,
    "i8": types.uint8,
    "i32": types.int32,
    "i64": types.int64,
    "float": types.float32,
    "double": types.float64,
}


def _numba_type(value: Value) -> Any:
    if value is None:
        return types.none
    if isinstance(value, tuple):
        return types.BaseTuple.from_types([_numba_type(item) for item in value])
    if isinstance(value.type, ir.VectorType):
        return Vector(value.type)
    if isinstance(value.type, ir.PointerType):
        return types.CPointer(_SCALARS[str(value.type.pointee)])
    return _SCALARS[str(value.type)]


def declare(key: Any, returns: Callable[[tuple[Any, ...]], Any]) -> None:
    """Lets kernels call `key`. `returns` maps argument types to the result's, or to None."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            kinds = tuple(types.unliteral(kind) for kind in arguments)
            result = None if keywords else returns(kinds)
            return None if result is None else result(*kinds)

    infer_global(key)(Template)


def _result_type(generate: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """Found by writing the instructions into a function that is thrown away."""
    arguments = [default_manager[kind].get_value_type() for kind in kinds]
    trial = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), arguments), "trial")
    builder = ir.IRBuilder(trial.append_basic_block())
    body = trial.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    return _numba_type(generate(builder, *trial.args))


def _lowering(generate: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        result = generate(builder, *values)
        if isinstance(result, tuple):
            return context.make_tuple(builder, signature.return_type, result)
        return context.get_dummy_value() if result is None else result

    return lower


def define_intrinsic(generate: Callable[..., Any]) -> None:
    declare(generate, functools.cache(functools.partial(_result_type, generate)))
    lower_builtin(generate, types.VarArg(types.Any))(_lowering(generate))


def _define_operator(name: str, generate: Callable[..., Any], *patterns: tuple[Any, ...]) -> None:
    @functools.cache
    def returns(kinds: tuple[Any, ...]) -> Any:
        fits = any(all(map(isinstance, kinds, pattern)) for pattern in patterns)
        return _result_type(generate, kinds) if fits else None

    for spelling in (name, f"i{name.rstrip('_')}"):
        if (key := getattr(operator, spelling, None)) is not None:
            declare(key, returns)
            for pattern in patterns:
                lower_builtin(key, *pattern)(_lowering(generate))


def _define_arithmetic(name: str, on_floats: str, on_integers: str, *test: str) -> None:
    def generate(builder: Builder, left: Value, right: Value) -> Value:
        kind = left.type if isinstance(left.type, ir.VectorType) else right.type
        method = on_integers if isinstance(kind.element, ir.IntType) else on_floats
        operands = convert(builder, left, kind), convert(builder, right, kind)
        return getattr(builder, method)(*test, *operands)

    patterns = (Vector, Vector), (Vector, types.Number), (types.Number, Vector)
    _define_operator(name, generate, *patterns)


for _name in ("add", "sub", "mul"):
    _define_arithmetic(_name, f"f{_name}", _name)
_define_arithmetic("truediv", "fdiv", "sdiv")
for _name, _method in {"and_": "and_", "or_": "or_", "xor": "xor"}.items():
    _define_arithmetic(_name, _method, _method)
_define_arithmetic("lshift", "shl", "shl")
_define_arithmetic("rshift", "lshr", "lshr")
for _name, _test in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_arithmetic(_name, "fcmp_ordered", "icmp_signed", _test)
_define_arithmetic("ne", "fcmp_unordered", "icmp_signed", "!=")

_MOVE = (types.CPointer, types.Integer)
_define_operator("add", lambda builder, pointer, by: builder.gep(pointer, [by]), _MOVE)
_define_operator("sub", lambda builder, pointer, by: builder.gep(pointer, [builder.neg(by)]), _MOVE)
