"""Turns a kernel into machine code that runs without Numba or Python.

Numba types and lowers the kernel and its helpers. LLVM then optimises them once, together, which
takes a fraction of the time of Numba's own habit of optimising and assembling every function.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import codegen, compiler, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import lower_builtin

from netbrew.jit import frame, language, lowering
from netbrew.jit.emit import FLOAT, INT, INT32, VOID, Builder, Value
from netbrew.jit.target import LANES


class _Library(codegen.CodeLibrary):  # type: ignore[misc]
    """Only collects what Numba writes."""

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.sources: list[str] = []
        self._reload_init: set[Any] = set()

    def add_ir_module(self, module: Any) -> None:
        # Marked here and not after linking, where llvmlite 0.45 would mark the result instead.
        for function in module.functions:
            if not function.is_declaration and "noinline" not in function.attributes:
                function.attributes.add("alwaysinline")
        self.sources.append(str(module))

    def add_linking_library(self, library: Any) -> None:
        self.sources += getattr(library, "sources", None) or [library.get_llvm_str()]

    def finalize(self) -> None:
        pass

    def get_llvm_str(self) -> str:
        return "\n".join(self.sources)

    def get_function(self, name: str) -> None:
        raise NotImplementedError

    def get_asm_str(self) -> str:
        raise NotImplementedError


@functools.cache
def _lower(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.no_rewrites = True
    flags.nrt = False
    flags.error_model = "numpy"
    contexts = cpu_target.typing_context, cpu_target.target_context
    library = _Library(function.__name__)
    return compiler.compile_extra(*contexts, function, kinds, None, flags, {}, library=library)


def _define_helper(function: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Builder, signature: Any, values: list[Value]) -> Value:
        result = _lower(function, signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, values)[1]

    lowering.declare(function, lambda kinds: _lower(function, kinds).signature.return_type)
    lower_builtin(function, types.VarArg(types.Any))(lower)


def _numba_type(parameter: type) -> Any:
    if issubclass(parameter, language.Pointer):
        return types.CPointer(numba.from_dtype(parameter.dtype))
    return {int: types.int64, bool: types.int64, float: types.float32}[parameter]


def _entry(symbol: str, result: Any) -> str:
    """`void symbol(int64 *frame)`, which unpacks the arguments and calls the kernel."""
    context, module = result.target_context, ir.Module()
    function = ir.Function(module, ir.FunctionType(VOID, [INT.as_pointer()]), symbol)
    builder = ir.IRBuilder(function.append_basic_block())

    def field(index: Value) -> Value:
        return builder.load(builder.gep(function.args[0], [index]))

    packed = builder.inttoptr(field(INT(frame.ARGUMENTS)), INT.as_pointer())
    values = [field(INT(frame.PART)), field(INT(frame.PARTS))]
    for index, kind in enumerate(result.signature.args[2:]):
        base, word = (builder.load(builder.gep(packed, [INT(2 * index + i)])) for i in (0, 1))
        if isinstance(kind, types.CPointer):
            word = builder.inttoptr(builder.add(field(base), word), context.get_value_type(kind))
        elif kind == types.float32:
            word = builder.bitcast(builder.trunc(word, INT32), FLOAT)
        values.append(word)
    context.call_internal_no_propagate(builder, result.fndesc, result.signature, values)
    builder.ret_void()
    # Without this, LLVM splits 512-bit vectors in two on processors that it thinks prefer that.
    widths = f'"min-legal-vector-width"="{32 * LANES}" "prefer-vector-width"="{32 * LANES}"'
    return str(module).replace("\n{", f" nounwind {widths}\n{{", 1)


def optimised_module(
    function: Callable[..., Any], parameters: Sequence[type], symbol: str, machine: Any
) -> Any:
    with global_compiler_lock:
        while language.helpers:
            _define_helper(language.helpers.pop())
        while language.intrinsics:
            lowering.define_intrinsic(language.intrinsics.pop())
        result = _lower(function, tuple(map(_numba_type, (int, int, *parameters))))
        sources = dict.fromkeys([_entry(symbol, result), *result.library.sources])

    module = llvm.parse_assembly("", llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    for source in sources:
        part = llvm.parse_assembly(source, module._context)
        part.triple, part.data_layout = module.triple, module.data_layout
        module.link_in(part)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
    module.verify()

    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization, options.slp_vectorization = True, False
    # Kernels unroll by hand where it pays; more of it only slows compiling and short loops.
    options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    for value in (*module.functions, *module.global_variables):
        if value.name.startswith(("numba_", "NRT_", "Py", "_Py")):
            raise TypeError(f"{function.__name__} needs {value.name}, which kernels do not have.")
    return module
