"""Compiles, caches and launches kernels. Numba is imported only when one must be compiled."""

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
