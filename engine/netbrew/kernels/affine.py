"""Normalising, scaling, shifting and rectifying each channel, forward and backward.

BatchNorm, Scale and Bias each use one stage, and a chain of them with a ReLU uses several in one
pass. A stage that is left out runs with numbers that change nothing, so both give the same bits.
"""

from dataclasses import dataclass
from typing import NamedTuple

from netbrew.kernels.channel_runs import Sizes, collect, numbers, runs
from netbrew.kernels.elementwise import Floats
from netbrew.kernels.runtime import LANES, FloatPtr, Shared, helper, kernel, parts_for
from netbrew.kernels.simd import (
    Vector,
    floats,
    fma,
    given,
    load_some,
    select,
    store_some,
    total,
)

Pair = tuple[Vector, Vector]


@dataclass(frozen=True)
class Stages:
    """rectify(((x - means) * inverses) * factors + bias)"""

    sizes: Sizes
    means: Floats | None = None
    inverses: Floats | None = None
    from_batch: bool = False  # whether the means and inverses depend on x
    factors: Floats | None = None
    bias: Floats | None = None
    rectify: bool = False


class Sum(NamedTuple):
    """Where the gradient of the factors or the bias goes."""

    diff: Floats
    accumulate: bool


@helper
def _pair(times: FloatPtr, plus: FloatPtr, channel: int, count: int, zero: float) -> Pair:
    return numbers(times, channel, count, 1.0), numbers(plus, channel, count, zero)


@kernel
def _forward(
    part: int,
    parts: int,
    x: FloatPtr,
    kept: FloatPtr,
    out: FloatPtr,
    outer: int,
    channels: int,
    inner: int,
    means: FloatPtr,
    inverses: FloatPtr,
    factors: FloatPtr,
    bias: FloatPtr,
    rectify: bool,
) -> None:
    start, end, length = runs(outer, channels, inner, part, parts)
    for run in range(start, end):
        inverse, mean = _pair(inverses, means, run % channels, 0, 0.0)
        factor, shift = _pair(factors, bias, run % channels, 0, -0.0)
        for i in range(0, length, LANES):
            at, left = run * length + i, length - i
            if inner == 1:
                inverse, mean = _pair(inverses, means, i, left, 0.0)
                factor, shift = _pair(factors, bias, i, left, -0.0)
            value = (load_some(x, at, left) - mean) * inverse
            if given(kept):
                store_some(kept, at, value, left)
            value = fma(value, factor, shift)
            if rectify:
                value = select(value > 0, value, fma(value, 0, 0))
            store_some(out, at, value, left)


@helper
def _unrectified(gradient: Vector, value: Vector, factor: Vector, shift: Vector) -> Vector:
    return select(fma(value, factor, shift) > 0, gradient, fma(gradient, 0, 0))


@kernel
def _sums(
    part: int,
    parts: int,
    top_diff: FloatPtr,
    kept: FloatPtr,
    outer: int,
    channels: int,
    inner: int,
    factors: FloatPtr,
    bias: FloatPtr,
    rectify: bool,
    partial: FloatPtr,
) -> None:
    """Of the gradient and of its product with `kept`: both before the factors and after them."""
    start, end, length = runs(outer, channels, inner, part, parts)
    rows = outer * channels
    for run in range(start, end):
        factor, shift = _pair(factors, bias, run % channels, 0, -0.0)
        plain = along = scaled_plain = scaled_along = floats(0)
        for i in range(0, length, LANES):
            at, left = run * length + i, length - i
            if inner == 1:
                factor, shift = _pair(factors, bias, i, left, -0.0)
                plain = along = scaled_plain = scaled_along = floats(0)
            gradient, value = load_some(top_diff, at, left), load_some(kept, at, left)
            if rectify:
                gradient = _unrectified(gradient, value, factor, shift)
            plain, along = plain + gradient, fma(gradient, value, along)
            gradient *= factor
            scaled_plain, scaled_along = scaled_plain + gradient, fma(gradient, value, scaled_along)
            if inner == 1:
                store_some(partial, at, plain, left)
                store_some(partial, rows + at, along, left)
                store_some(partial, 2 * rows + at, scaled_plain, left)
                store_some(partial, 3 * rows + at, scaled_along, left)
        if inner != 1:
            partial[run], partial[rows + run] = total(plain), total(along)
            partial[2 * rows + run] = total(scaled_plain)
            partial[3 * rows + run] = total(scaled_along)


@kernel
def _backward(
    part: int,
    parts: int,
    top_diff: FloatPtr,
    kept: FloatPtr,
    bottom_diff: FloatPtr,
    outer: int,
    channels: int,
    inner: int,
    inverses: FloatPtr,
    mean_plain: FloatPtr,
    mean_along: FloatPtr,
    factors: FloatPtr,
    bias: FloatPtr,
    rectify: bool,
) -> None:
    start, end, length = runs(outer, channels, inner, part, parts)
    for run in range(start, end):
        inverse, plain = _pair(inverses, mean_plain, run % channels, 0, 0.0)
        along = numbers(mean_along, run % channels, 0, 0.0)
        factor, shift = _pair(factors, bias, run % channels, 0, -0.0)
        for i in range(0, length, LANES):
            at, left = run * length + i, length - i
            if inner == 1:
                inverse, plain = _pair(inverses, mean_plain, i, left, 0.0)
                along = numbers(mean_along, i, left, 0.0)
                factor, shift = _pair(factors, bias, i, left, -0.0)
            gradient, value = load_some(top_diff, at, left), load_some(kept, at, left)
            if rectify:
                gradient = _unrectified(gradient, value, factor, shift)
            gradient *= factor
            if given(mean_along):
                gradient = gradient - plain - along * value
            store_some(bottom_diff, at, gradient * inverse, left)


def forward(stages: Stages, x: Floats, out: Floats, kept: Floats | None = None) -> None:
    """`kept` receives the values from before the factors."""
    if x.size:
        numbers = stages.means, stages.inverses, stages.factors, stages.bias, stages.rectify
        _forward[stages.sizes.parts](x, kept, out, *stages.sizes, *numbers)


def backward(
    stages: Stages,
    top_diff: Floats,
    kept: Floats | None,
    bottom_diff: Floats | None,
    factor_sum: Sum | None = None,
    bias_sum: Sum | None = None,
) -> None:
    """`kept` may be None if nothing asked for depends on the values."""
    sizes, scaling = stages.sizes, (stages.factors, stages.bias, stages.rectify)
    outer, channels, inner = sizes
    kept = top_diff if kept is None else kept
    if not top_diff.size:
        outer = inner = 0
    through_statistics = stages.from_batch and bottom_diff is not None and outer > 0
    if factor_sum or bias_sum or through_statistics:
        partial = Shared(4 * outer * channels)
        _sums[sizes.parts](top_diff, kept, outer, channels, inner, *scaling, partial)
    add_up = collect[parts_for(outer * channels)]
    for index, wanted in enumerate((bias_sum, factor_sum)):
        if wanted:
            add_up(sizes.partial_sums(index), outer, channels, 1, *wanted)
    means: list[Shared | None] = [None, None]
    for index in range(2 * through_statistics):
        means[index] = mean = Shared(channels, (4 * outer + index) * channels)
        add_up(sizes.partial_sums(2 + index), outer, channels, 1 / (outer * inner), mean, False)
    if bottom_diff is not None and outer:
        _backward[sizes.parts](
            top_diff, kept, bottom_diff, *sizes, stages.inverses, *means, *scaling
        )
