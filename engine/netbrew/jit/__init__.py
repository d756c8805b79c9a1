"""Compiles, caches and launches kernels. Numba is imported only when one must be compiled.

This is a small compiler built on Numba's internals, so it is tied to one minor release of Numba.
To move to the next:

1. Raise the bounds on numba and llvmlite in pyproject.toml, and remake requirements.lock.
2. Set NETBREW_HOME to an empty folder, so that no kernel comes from the cache, and run
   tests/engine/jit and tests/engine/kernels, the slow tests too.
3. A break is in one of two files. `compiler` uses a `CodeLibrary` subclass with `_reload_init`,
   `Flags`, `compile_extra`, `call_internal_no_propagate` and llvmlite's `module._context`, and
   puts attributes before the first "\\n{" of the entry point's LLVM text. `lowering` uses typing
   templates, `lower_builtin` and the data models. An LLVM verifier error usually means that Numba
   changed how it calls functions or types pointers: print `sources` in `optimised_module`.
4. Run tests/benchmarks/speed.py before and after, since a new LLVM can allocate the registers of
   the product tiles differently.

`target` also reads NumPy's private `__cpu_features__`, and `pool` starts its threads through
`ctypes.pythonapi`: the same tests cover those on a new NumPy or Python.
"""

from netbrew.jit.language import DoublePtr, FloatPtr, Int32Ptr, IntPtr, helper, intrinsic, share
from netbrew.jit.launch import Kernel, Replay, Scratch, Shared, Tape, afterwards, kernel
from netbrew.jit.target import LANES, REGISTERS
from netbrew.jit.threads import parts_for, set_threads, thread_count, usable_cores

__all__ = [
    "LANES",
    "REGISTERS",
    "DoublePtr",
    "FloatPtr",
    "Int32Ptr",
    "IntPtr",
    "Kernel",
    "Replay",
    "Scratch",
    "Shared",
    "Tape",
    "afterwards",
    "helper",
    "intrinsic",
    "kernel",
    "parts_for",
    "set_threads",
    "share",
    "thread_count",
    "usable_cores",
]
