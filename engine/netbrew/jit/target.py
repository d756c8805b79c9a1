"""The processor that kernels are compiled for.

Tests stand in for other machines with NETBREW_LANES (4, 8 or 16), NETBREW_REGISTERS=32 and
NETBREW_CPU=generic.
"""

import importlib
import os
import platform

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")
GENERIC = os.environ.get("NETBREW_CPU") == "generic"


def _lanes() -> int:
    if (forced := os.environ.get("NETBREW_LANES")) in ("4", "8", "16"):
        return int(forced)
    # NumPy has asked the processor already, and loading LLVM to ask again would slow the launch.
    features = importlib.import_module("numpy._core._multiarray_umath").__cpu_features__
    if GENERIC or not features.get("AVX"):
        return 4
    return 16 if features.get("AVX512_SKX") else 8


LANES = _lanes()  # floats in a vector
REGISTERS = 32 if LANES == 16 or IS_ARM or os.environ.get("NETBREW_REGISTERS") == "32" else 16
