"""A digest of everything that decides a kernel's machine code.

It follows the kernel's bytecode to the helpers, intrinsics and constants that it uses, in whatever
file. So it needs no source text, and an edit recompiles only the kernels that it affects.
"""

import dataclasses
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

_COMPILER = ("compiler", "lowering", "emit", "frame")
_LIBRARIES = {*sys.stdlib_module_names, "llvmlite", "numba", "numpy"}


def fingerprint(function: Callable[..., Any], *context: object) -> str:
    words = [_compiler_digest(), repr(context), *_describe(function, set())]
    return hashlib.sha256("\0".join(words).encode()).hexdigest()[:24]


@functools.cache
def _compiler_digest() -> str:
    """Read without importing the compiler, which would import Numba."""
    words = [sys.implementation.cache_tag]
    for name in _COMPILER:
        spec: Any = importlib.util.find_spec(f"{__package__}.{name}")
        words += _describe(spec.loader.get_code(spec.name), set())
    return hashlib.sha256("\0".join(words).encode()).hexdigest()


def _names(code: CodeType) -> list[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(set(code.co_names).union(*inner))


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def _uses(function: FunctionType) -> Iterator[object]:
    yield function.__code__, function.__defaults__, function.__kwdefaults__
    yield [cell.cell_contents for cell in function.__closure__ or ()]
    names = _names(function.__code__)
    for name in names:
        value = function.__globals__.get(name)
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            yield {each: vars(value)[each] for each in names if each in vars(value)}
        elif value is not None:
            yield name, value


def _describe(value: Any, seen: set[int]) -> Iterator[str]:
    parts: Any = ()
    if isinstance(value, CodeType):
        yield value.co_code.hex()
        parts = value.co_names, value.co_consts, value.co_argcount
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items"
        parts = value
    elif isinstance(value, set | frozenset):
        parts = sorted(value, key=repr)
    elif isinstance(value, dict):
        parts = value.items()
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, property):
        parts = [value.fget]
    elif isinstance(value, functools.partial):
        parts = value.func, value.args, value.keywords
    elif hasattr(value, "__wrapped__"):
        parts = [value.__wrapped__]
    elif isinstance(value, FunctionType | type):
        yield value.__qualname__
        if id(value) not in seen and not _is_library(value.__module__ or "builtins"):
            seen.add(id(value))
            parts = _uses(value) if isinstance(value, FunctionType) else _members(value)
    elif dataclasses.is_dataclass(value):
        parts = type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif type(value).__module__.startswith("llvmlite"):
        yield str(value)
    elif " at 0x" in repr(value):
        raise TypeError(f"A kernel uses {value!r}, so its cached code could go stale unnoticed.")
    else:
        yield repr(value)
    for part in parts:
        yield from _describe(part, seen)


def _members(kind: type) -> Iterator[object]:
    yield kind.__bases__
    for name, member in vars(kind).items():
        written = isinstance(member, FunctionType) and member.__code__.co_filename[0] != "<"
        if name == "__init__" or (written and name != "__repr__") or not name.startswith("__"):
            yield name, member if name != "_abc_impl" else None
