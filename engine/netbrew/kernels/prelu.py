"""A rectifier with a slope for each channel."""

from netbrew.jit import LANES, FloatPtr, kernel, parts_for
from netbrew.jit.simd import floats, given, load_some, select, store_some, total
from netbrew.kernels.channel_runs import Sizes, collect, numbers, runs
from netbrew.kernels.elementwise import Floats


@kernel
def _leak(
    part: int,
    parts: int,
    signs: FloatPtr,
    x: FloatPtr,
    slopes: FloatPtr,
    out: FloatPtr,
    partial: FloatPtr,
    outer: int,
    channels: int,
    inner: int,
) -> None:
    start, end, length = runs(outer, channels, inner, part, parts)
    for run in range(start, end):
        slope, sums = floats(slopes[run % channels]), floats(0)
        for i in range(0, length, LANES):
            at, left = run * length + i, length - i
            sign, value = load_some(signs, at, left), load_some(x, at, left)
            leaked = select(sign > 0, 0, sign * value)
            sums += leaked
            if inner == 1:
                slope = numbers(slopes, i, left, 0.0)
                if given(partial):
                    store_some(partial, at, leaked, left)
            if given(out):
                store_some(out, at, select(sign > 0, value, value * slope), left)
        if given(partial) and inner != 1:
            partial[run] = total(sums)


def forward(sizes: Sizes, x: Floats, slopes: Floats, out: Floats) -> None:
    if x.size:
        _leak[sizes.parts](x, x, slopes, out, None, *sizes)


def backward(
    sizes: Sizes,
    x: Floats,
    slopes: Floats,
    top_diff: Floats,
    bottom_diff: Floats | None,
    slope_diff: Floats | None,
) -> None:
    if x.size:
        partial = None if slope_diff is None else sizes.partial_sums(0)
        _leak[sizes.parts](x, top_diff, slopes, bottom_diff, partial, *sizes)
        if partial is not None:
            collect[parts_for(partial.count)](partial, *sizes[:2], 1, slope_diff, True)
