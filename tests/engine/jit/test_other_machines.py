"""Compiles every kernel for processors that are not at hand. None of that code can be run here."""

import pytest

from tests.engine.kernels.helpers import run_python

CODE = """
    import platform, sys
    real_machine = platform.machine
    triple, cpu, register = sys.argv[1:]
    platform.machine = lambda: triple.partition("-")[0]
    from netbrew.jit import target
    platform.machine = real_machine  # Numba asks too
    import llvmlite.binding as llvm
    from netbrew.jit import IntPtr, compiler
    from netbrew.jit.schedule import play, serve
    from netbrew.kernels.warm_up import all_kernels

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu)
    functions = {each.function: each.parameters for each in all_kernels()}
    called = set()
    for function, kinds in {play: (IntPtr, IntPtr, int), serve: (IntPtr,), **functions}.items():
        module = compiler.optimised_module(function, kinds, "entry", machine)
        called |= {each.name for each in module.functions if each.is_declaration}
        assembly = machine.emit_assembly(module)
        if function.__name__ in ("products", "_take_maxima", "update"):
            assert register in assembly, function
    print(*(name for name in called if not name.startswith("llvm.")))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triple", "cpu", "lanes", "register"),
    [
        ("aarch64-unknown-linux-gnu", "generic", "4", ".4s"),
        ("x86_64-pc-windows-msvc-elf", "skylake-avx512", "16", "zmm"),
    ],
)
def test_kernels_compile_to_full_vectors_and_need_no_library_of_numbas(
    triple, cpu, lanes, register
):
    target = {"NETBREW_LANES": lanes, "NETBREW_REGISTERS": "32"}
    assert run_python(CODE, triple, cpu, register, **target) == ""
