"""A solver's step for one blob, in one pass: decay, the rule, and the change of the weights."""

from netbrew.jit import LANES, DoublePtr, FloatPtr, IntPtr, helper, kernel
from netbrew.jit.simd import (
    Vector,
    floats,
    fma,
    given,
    load_some,
    select,
    share_vectors,
    sqrt,
    store_some,
    total,
)

RULES = ("SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam")
_SGD, _NESTEROV, _ADAGRAD, _RMSPROP, _ADADELTA, _ADAM = range(6)

# The settings, which are an array so that a recorded launch sees them change.
RATE, SCALE, DECAY, MOMENTUM, MOMENTUM2, DELTA = range(6)


@helper
def _blend(old: Vector, new: Vector, keep: Vector) -> Vector:
    return fma(old, keep, new * (1 - keep))


@kernel
def update(
    part: int,
    parts: int,
    data: FloatPtr,
    diff: FloatPtr,
    firsts: FloatPtr,
    seconds: FloatPtr,
    count: int,
    rule: int,
    l1: bool,
    settings: FloatPtr,
    lr_mult: float,
    decay_mult: float,
    spoiled: IntPtr,
) -> None:
    """Leaves the step in `diff`, and sets `spoiled` if a weight is no longer finite."""
    rate, decay = floats(settings[RATE] * lr_mult), settings[DECAY] * decay_mult
    momentum, momentum2 = floats(settings[MOMENTUM]), floats(settings[MOMENTUM2])
    scale, delta = settings[SCALE], settings[DELTA]
    second = nothing = floats(0)
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        left = end - i
        weight, first = load_some(data, i, left), load_some(firsts, i, left)
        gradient = load_some(diff, i, left) * scale
        if decay:
            pull = select(weight > 0, 1, select(weight < 0, -1, weight)) if l1 else weight
            gradient = fma(pull, decay, gradient)
        if given(seconds):
            second = load_some(seconds, i, left)
        if rule == _SGD:
            step = first = fma(first, momentum, rate * gradient)
        elif rule == _NESTEROV:
            before, first = first, fma(first, momentum, rate * gradient)
            step = (1 + momentum) * first - momentum * before
        elif rule == _ADADELTA:
            first = _blend(first, gradient * gradient, momentum)
            step = gradient * sqrt((second + delta) / (first + delta))
            second, step = _blend(second, step * step, momentum), rate * step
        elif rule == _ADAM:
            first = _blend(first, gradient, momentum)
            second = _blend(second, gradient * gradient, momentum2)
            step = rate * first / (sqrt(second) + delta)
        else:
            square = gradient * gradient
            first = first + square if rule == _ADAGRAD else _blend(first, square, momentum2)
            step = rate * gradient / (sqrt(first) + delta)
        weight -= step
        store_some(data, i, weight, left)
        store_some(diff, i, step, left)
        store_some(firsts, i, first, left)
        if given(seconds):
            store_some(seconds, i, second, left)
        if left < LANES:
            weight = load_some(data, i, left)  # without the idle lanes, which may hold 0 / 0
        nothing += weight * 0  # NaN from infinity or NaN
    if total(nothing) != 0:
        spoiled[0] = 1


@kernel
def add_squares(part: int, parts: int, x: FloatPtr, count: int, sums: DoublePtr) -> None:
    """Into `sums[part]`."""
    start, end = share_vectors(count, part, parts)
    for block in range(start, end, 1024):  # short enough for single precision
        squares = floats(0)
        for i in range(block, min(block + 1024, end), LANES):
            value = load_some(x, i, end - i)
            squares = fma(value, value, squares)
        sums[part] += total(squares)
