"""Gives the address of a kernel's machine code: from the user's cache, or freshly compiled."""

import ctypes
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from netbrew.errors import NetbrewError
from netbrew.jit import target
from netbrew.jit.fingerprint import fingerprint
from netbrew.util import files, home

_CHECK_BYTES = 32

compiled: list[str] = []  # the kernels that this process has had to compile
_addresses: dict[str, int] = {}
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit half a compilation
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class CompilationCancelled(BaseException):
    """No failure, so like KeyboardInterrupt it passes by the handlers of failures."""


class _Cancelling(threading.local):
    is_wanted: Callable[[], bool] | None = None


_cancelling = _Cancelling()


@contextmanager
def cancellable(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Within this, the thread asks before it compiles a kernel, and may raise instead."""
    outer, _cancelling.is_wanted = _cancelling.is_wanted, is_wanted
    try:
        yield
    finally:
        _cancelling.is_wanted = outer


def _leave_if_cancelled() -> None:
    if _cancelling.is_wanted is not None and _cancelling.is_wanted():
        raise CompilationCancelled


@contextmanager
def _turn_at_the_compiler() -> Iterator[None]:
    while not _lock.acquire(timeout=0.05):  # another thread may compile many kernels in a row
        _leave_if_cancelled()
    try:
        yield
    finally:
        _lock.release()


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@functools.cache
def _processor() -> tuple[str, str]:
    """Its name and its features."""
    if not target.GENERIC:
        with suppress(RuntimeError):  # not every system tells
            return _llvm().get_host_cpu_name(), _llvm().get_host_cpu_features().flatten()
    return "", ""


def target_machine() -> Any:
    cpu, features = _processor()
    kind = _llvm().Target.from_triple(_llvm().get_process_triple())
    relocation = "static" if target.IS_X86 else "default"
    return kind.create_target_machine(cpu, features, 2, relocation, "jitdefault", jit=True)


@functools.cache
def _engine() -> Any:
    engine = _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), target_machine())
    # Never freed, as workers may still be in its code while Python exits.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(engine))
    return engine


@functools.cache
def _symbol(function: Callable[..., Any], *parameters: type) -> str:
    llvm = _llvm()
    machine = llvm.llvm_version_info, llvm.get_process_triple(), _processor(), target.LANES
    digest = fingerprint(function, machine, [kind.__name__ for kind in parameters])
    return f"{function.__name__}_{digest}"


def _path(symbol: str) -> Path:
    return home.cache_folder() / "kernels" / f"{symbol}.bin"


def _check(symbol: str, code: bytes) -> bytes:
    return hashlib.sha256(symbol.encode() + code).digest()


def _read(symbol: str) -> bytes | None:
    """None if the file is missing or damaged: bad machine code would crash the process."""
    try:
        content = _path(symbol).read_bytes()
    except OSError:
        return None
    check, code = content[:_CHECK_BYTES], content[_CHECK_BYTES:]
    return code if check == _check(symbol, code) else None


def _compile(function: Callable[..., Any], parameters: Sequence[type], symbol: str) -> bytes:
    _leave_if_cancelled()
    from netbrew.jit.compiler import optimised_module

    machine = target_machine()
    code: bytes = machine.emit_object(optimised_module(function, parameters, symbol, machine))
    compiled.append(function.__name__)
    with suppress(OSError, NetbrewError):  # without a cache, the next launch is merely slower
        _path(symbol).parent.mkdir(parents=True, exist_ok=True)
        files.write_bytes(_path(symbol), _check(symbol, code) + code)
    return code


def holds(function: Callable[..., Any], parameters: Sequence[type]) -> bool:
    with _lock:
        symbol = _symbol(function, *parameters)
        return symbol in _addresses or _read(symbol) is not None


def address_of(function: Callable[..., Any], parameters: Sequence[type]) -> int:
    with _turn_at_the_compiler():
        symbol = _symbol(function, *parameters)
        if symbol not in _addresses:
            code = _read(symbol) or _compile(function, parameters, symbol)
            engine = _engine()
            engine.add_object_file(_llvm().ObjectFileRef.from_data(code))
            engine.finalize_object()
            _addresses[symbol] = engine.get_function_address(symbol)
        return _addresses[symbol]
