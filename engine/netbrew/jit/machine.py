"""The instructions that the thread pool needs and Numba has no words for."""

from llvmlite import ir

from netbrew.jit.emit import INT, INT32, VOID, Builder, Value, call, variable
from netbrew.jit.language import intrinsic
from netbrew.jit.target import IS_ARM, IS_X86

# The bits of the floating-point control register that make denormal numbers count as zero.
FLUSH_DENORMALS = 0x8040 if IS_X86 else 1 << 24


@intrinsic
def read(builder: Builder, word: Value) -> Value:
    return builder.load_atomic(word, "seq_cst", 8)


@intrinsic
def exchange(builder: Builder, word: Value, value: Value) -> Value:
    return builder.atomic_rmw("xchg", word, value, "seq_cst")


@intrinsic
def fetch_add(builder: Builder, word: Value, value: Value) -> Value:
    return builder.atomic_rmw("add", word, value, "seq_cst")


@intrinsic
def replace(builder: Builder, word: Value, old: Value, new: Value) -> Value:
    """Whether the word still held `old`, and so now holds `new`."""
    return builder.extract_value(builder.cmpxchg(word, old, new, "seq_cst"), 1)


@intrinsic
def words_at(builder: Builder, address: Value) -> Value:
    return builder.inttoptr(address, INT.as_pointer())


@intrinsic
def address(builder: Builder, pointer: Value) -> Value:
    return builder.ptrtoint(pointer, INT)


@intrinsic
def invoke(builder: Builder, function: Value, *words: Value) -> None:
    """Calls the C function at an address."""
    kind = ir.FunctionType(VOID, [word.type for word in words])
    builder.call(builder.inttoptr(function, kind.as_pointer()), words)


@intrinsic
def pause(builder: Builder) -> None:
    if IS_X86:
        call(builder, "llvm.x86.sse2.pause", VOID)
    elif IS_ARM:
        call(builder, "llvm.aarch64.hint", VOID, INT32(1))


@intrinsic
def float_mode(builder: Builder) -> Value:
    if IS_X86:
        place = variable(builder, INT32(0))
        call(builder, "llvm.x86.sse.stmxcsr", VOID, place)
        return builder.zext(builder.load(place), INT)
    return call(builder, "llvm.aarch64.get.fpcr", INT) if IS_ARM else INT(0)


@intrinsic
def set_float_mode(builder: Builder, mode: Value) -> None:
    if IS_X86:
        call(builder, "llvm.x86.sse.ldmxcsr", VOID, variable(builder, builder.trunc(mode, INT32)))
    elif IS_ARM:
        call(builder, "llvm.aarch64.set.fpcr", VOID, mode)
