"""Dividing each set of values, of (outer, count, inner), by its length."""

from netbrew.jit import LANES, FloatPtr, kernel, parts_for, share
from netbrew.jit.simd import floats, fma, given, load_some, sqrt, store_some, total
from netbrew.kernels.channel_runs import Sizes
from netbrew.kernels.elementwise import Floats
from netbrew.kernels.softmax import item_span


@kernel
def _unit_length(
    part: int,
    parts: int,
    x: FloatPtr,
    top_diff: FloatPtr,
    out: FloatPtr,
    eps: float,
    outer: int,
    count: int,
    inner: int,
) -> None:
    start, end = share(outer * ((inner + LANES - 1) // LANES), part, parts)
    shrink = LANES if inner == 1 else 0
    for item in range(start, end):
        first, vectors, step, left = item_span(item, count, inner)
        squares, along = floats(0), floats(0)
        for i in range(vectors):
            value = load_some(x, first + i * step, left - i * shrink)
            squares = fma(value, value, squares)
            if given(top_diff):
                along = fma(value, load_some(top_diff, first + i * step, left - i * shrink), along)
        if inner == 1:
            squares, along = floats(total(squares)), floats(total(along))
        inverse = 1 / sqrt(squares + eps)
        along = along * inverse * inverse
        for i in range(vectors):
            at, some = first + i * step, left - i * shrink
            value = load_some(x, at, some)
            if given(top_diff):
                value = load_some(top_diff, at, some) - value * along
            store_some(out, at, value * inverse, some)


def forward(sizes: Sizes, eps: float, x: Floats, out: Floats) -> None:
    if x.size:
        _unit_length[parts_for(x.size)](x, None, out, eps, *sizes)


def backward(sizes: Sizes, eps: float, x: Floats, top_diff: Floats, out: Floats) -> None:
    """`out` may be `top_diff`."""
    if x.size:
        _unit_length[parts_for(x.size)](x, top_diff, out, eps, *sizes)
