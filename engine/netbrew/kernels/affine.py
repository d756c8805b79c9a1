"""Normalising, scaling, shifting and rectifying each channel, forward and backward.

BatchNorm, Scale and Bias each use one stage, and a chain of them with a ReLU uses several in one
pass. A stage that is left out runs with numbers that change nothing, so both give the same bits.
"""

from dataclasses import dataclass
from typing import NamedTuple

from netbrew.jit import LANES, FloatPtr, Shared, helper, kernel, parts_for
from netbrew.jit.simd import (
    Vector,
    floats,
    fma,
    given,
    load_some,
    select,
    store,
    store_some,
    total,
    whole_vectors,
)
from netbrew.kernels.channel_runs import Sizes, collect, numbers, runs
from netbrew.kernels.elementwise import Floats

Pair = tuple[Vector, Vector]
Arrays = tuple[FloatPtr, FloatPtr, FloatPtr]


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


# Each kernel runs its helper over a run's whole vectors, where the count is a constant and every
# test of it vanishes, and then over the rest.


@helper
def _forward_at(
    arrays: Arrays, at: int, count: int, norm: Pair, scale: Pair, rectify: bool
) -> None:
    x, kept, out = arrays
    value = (load_some(x, at, count) - norm[1]) * norm[0]
    if given(kept):
        store_some(kept, at, value, count)
    value = fma(value, scale[0], scale[1])
    if rectify:
        value = select(value > 0, value, fma(value, 0, 0))
    store_some(out, at, value, count)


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
    arrays, channel, whole = (x, kept, out), start % channels, whole_vectors(inner)
    for first in range(start * length, end * length, length):
        norm, scale = (
            _pair(inverses, means, channel, 0, 0.0),
            _pair(factors, bias, channel, 0, -0.0),
        )
        for i in range(0, whole, LANES):
            _forward_at(arrays, first + i, LANES, norm, scale, rectify)
        for i in range(whole, length, LANES):
            if inner == 1:
                norm = _pair(inverses, means, i, length - i, 0.0)
                scale = _pair(factors, bias, i, length - i, -0.0)
            _forward_at(arrays, first + i, length - i, norm, scale, rectify)
        channel = channel + 1 if channel + 1 < channels else 0


@helper
def _gradient_at(arrays: Arrays, at: int, count: int, scale: Pair, rectify: bool) -> Pair:
    """The gradient before the rectifier, and the kept value."""
    gradient, value = load_some(arrays[0], at, count), load_some(arrays[1], at, count)
    if rectify:
        gradient = select(fma(value, scale[0], scale[1]) > 0, gradient, fma(gradient, 0, 0))
    return gradient, value


@helper
def _add_to(sums: tuple[Vector, ...], found: Pair, factor: Vector) -> tuple[Vector, ...]:
    gradient, value = found
    scaled = gradient * factor
    plain, along, scaled_plain, scaled_along = sums
    return (
        plain + gradient,
        fma(gradient, value, along),
        scaled_plain + scaled,
        fma(scaled, value, scaled_along),
    )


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
    arrays, channel, whole = (top_diff, kept, kept), start % channels, whole_vectors(inner)
    rows = outer * channels
    zeros: tuple[Vector, ...] = (floats(0), floats(0), floats(0), floats(0))
    for run in range(start, end):
        scale, sums, first = _pair(factors, bias, channel, 0, -0.0), zeros, run * length
        for i in range(0, whole, LANES):
            sums = _add_to(sums, _gradient_at(arrays, first + i, LANES, scale, rectify), scale[0])
        for i in range(whole, length, LANES):
            if inner == 1:
                scale, sums = _pair(factors, bias, i, length - i, -0.0), zeros
            found = _gradient_at(arrays, first + i, length - i, scale, rectify)
            sums = _add_to(sums, found, scale[0])
            if inner == 1:
                for index in range(4):
                    store_some(partial, index * rows + first + i, sums[index], length - i)
        if inner != 1:
            for index in range(4):
                partial[index * rows + run] = total(sums[index])
        channel = channel + 1 if channel + 1 < channels else 0


@helper
def _before_norm(found: Pair, factor: Vector, norm: Pair, along: Vector, centre: bool) -> Vector:
    gradient = found[0] * factor
    return (gradient - norm[1] - along * found[1] if centre else gradient) * norm[0]


@kernel
def _backward(
    part: int,
    parts: int,
    top_diff: FloatPtr,
    kept: FloatPtr,
    out: FloatPtr,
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
    arrays, channel, whole = (top_diff, kept, out), start % channels, whole_vectors(inner)
    centre = given(mean_along)
    for first in range(start * length, end * length, length):
        norm = _pair(inverses, mean_plain, channel, 0, 0.0)
        along, scale = numbers(mean_along, channel, 0, 0.0), _pair(factors, bias, channel, 0, -0.0)
        for i in range(0, whole, LANES):
            found = _gradient_at(arrays, first + i, LANES, scale, rectify)
            store(out, first + i, _before_norm(found, scale[0], norm, along, centre))
        for i in range(whole, length, LANES):
            left = length - i
            if inner == 1:
                norm = _pair(inverses, mean_plain, i, left, 0.0)
                along, scale = (
                    numbers(mean_along, i, left, 0.0),
                    _pair(factors, bias, i, left, -0.0),
                )
            found = _gradient_at(arrays, first + i, left, scale, rectify)
            store_some(out, first + i, _before_norm(found, scale[0], norm, along, centre), left)
        channel = channel + 1 if channel + 1 < channels else 0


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
        outer = 0
    through_statistics = stages.from_batch and bottom_diff is not None and outer > 0
    if outer and (factor_sum or bias_sum or through_statistics):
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
