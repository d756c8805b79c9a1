"""The activations other than ReLU that nets apply to their large blobs."""

from typing import NamedTuple

from netbrew.jit import LANES, FloatPtr, helper, kernel, parts_for
from netbrew.jit.simd import Vector, absolute, floats, load_some, select, share_vectors, store_some
from netbrew.kernels.elementary import exp, expm1, log1p
from netbrew.kernels.elementwise import Floats

SIGMOID, TANH, ELU, SWISH, BNLL, CLIP = range(6)


@helper
def _sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@helper
def _clip(x: Vector, low: float, high: float) -> Vector:
    return select(x < low, low, select(x > high, high, x))


@kernel
def _curve(
    part: int,
    parts: int,
    values: FloatPtr,
    out: FloatPtr,
    count: int,
    kind: int,
    a: float,
    b: float,
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        x = load_some(values, i, end - i)
        if kind == SIGMOID:
            y = _sigmoid(x)
        elif kind == TANH:
            grown = expm1(2 * _clip(x, -10.0, 10.0))
            y = grown / (grown + 2)
        elif kind == ELU:
            y = select(x > 0, x, a * expm1(x))
        elif kind == SWISH:
            y = x * _sigmoid(a * x)
        elif kind == BNLL:
            y = select(x > 0, x, 0) + log1p(exp(0 - absolute(x)))
        else:
            y = _clip(x, a, b)
        store_some(out, i, y, end - i)


@kernel
def _curve_gradient(
    part: int,
    parts: int,
    known: FloatPtr,
    top_diff: FloatPtr,
    out: FloatPtr,
    count: int,
    kind: int,
    a: float,
    b: float,
) -> None:
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        x = load_some(known, i, end - i)
        if kind == SIGMOID:
            slope = x * (1 - x)
        elif kind == TANH:
            slope = 1 - x * x
        elif kind == ELU:
            slope = select(x > 0, 1, a * exp(x))
        elif kind == SWISH:
            gate = _sigmoid(a * x)
            slope = gate + a * x * gate * (1 - gate)
        elif kind == BNLL:
            slope = _sigmoid(x)
        else:
            slope = select((x >= a) & (x <= b), 1, floats(0))
        store_some(out, i, load_some(top_diff, i, end - i) * slope, end - i)


class Curve(NamedTuple):
    kind: int
    a: float = 0  # ELU's alpha, Swish's beta, Clip's min
    b: float = 0  # Clip's max

    def forward(self, x: Floats, out: Floats) -> None:
        _curve[parts_for(4 * x.size)](x, out, x.size, *self)

    def backward(self, known: Floats, top_diff: Floats, out: Floats) -> None:
        """`known` is the top of a sigmoid or tanh, and the bottom of the others."""
        _curve_gradient[parts_for(4 * out.size)](known, top_diff, out, out.size, *self)
