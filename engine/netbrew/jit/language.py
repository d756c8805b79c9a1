"""What kernels are written with. Everything here is a declaration, until the compiler reads it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

helpers: list[Callable[..., Any]] = []
intrinsics: list[Callable[..., Any]] = []


class Pointer:
    """The start of a contiguous array: `p[i]` is a value and `p + i` a pointer. No bounds."""

    dtype: ClassVar[np.dtype[Any]]

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> Any: ...
        def __setitem__(self, index: int, value: Any) -> None: ...
        def __add__(self, offset: int) -> Self: ...
        def __sub__(self, offset: int) -> Self: ...


class FloatPtr(Pointer):
    dtype = np.dtype(np.float32)


class DoublePtr(Pointer):
    dtype = np.dtype(np.float64)


class IntPtr(Pointer):
    dtype = np.dtype(np.int64)


class Int32Ptr(Pointer):
    dtype = np.dtype(np.int32)


def helper(function: Function) -> Function:
    """A Numba function that kernels call with positional arguments. It is always inlined."""
    helpers.append(function)
    return function


def intrinsic(generate: Callable[..., Any]) -> Callable[..., Any]:
    """`generate(builder, *values)` writes LLVM instructions; kernels call it without `builder`.

    It returns nothing, a value or a tuple of values.
    """
    intrinsics.append(generate)
    return generate


@helper
def share(count: int, part: int, parts: int) -> tuple[int, int]:
    """The start and end of one part's even share of `count` things."""
    return count * part // parts, count * (part + 1) // parts
