"""BatchNorm's means and deviations."""

from collections.abc import Sequence

import numpy as np

from netbrew.jit import LANES, FloatPtr, kernel, parts_for, share
from netbrew.jit.simd import (
    first_lanes,
    floats,
    fma,
    load,
    load_some,
    select,
    share_vectors,
    sqrt,
    store_some,
    total,
)
from netbrew.kernels.channel_runs import Sizes, over_samples
from netbrew.kernels.elementwise import Floats


@kernel
def _moments(
    part: int, parts: int, x: FloatPtr, rows: int, inner: int, means: FloatPtr, squares: FloatPtr
) -> None:
    """Each row's mean, and its squares about that: a large mean then costs no precision."""
    start, end = share(rows, part, parts)
    if inner == 1:
        for row in range(start, end):
            means[row], squares[row] = x[row], 0
        return
    pairs = inner & -2 * LANES  # two sums at a time, as each addition waits for the one before
    for row in range(start, end):
        values = x + row * inner
        sums = others = floats(0)
        for i in range(0, pairs, 2 * LANES):
            sums, others = sums + load(values, i), others + load(values, i + LANES)
        for i in range(pairs, inner, LANES):
            sums += load_some(values, i, inner - i)
        means[row] = total(sums + others) / np.float32(inner)
        mean, sums, others = floats(means[row]), floats(0), floats(0)
        for i in range(0, pairs, 2 * LANES):
            first, second = load(values, i) - mean, load(values, i + LANES) - mean
            sums, others = fma(first, first, sums), fma(second, second, others)
        for i in range(pairs, inner, LANES):
            first = select(first_lanes(inner - i), load_some(values, i, inner - i) - mean, 0)
            sums = fma(first, first, sums)
        squares[row] = total(sums + others)


@kernel
def _combine(
    part: int,
    parts: int,
    row_means: FloatPtr,
    row_squares: FloatPtr,
    outer: int,
    channels: int,
    inner: int,
    eps: float,
    means: FloatPtr,
    variances: FloatPtr,
    inverses: FloatPtr,
    decay: float,
    stored_means: FloatPtr,
    stored_variances: FloatPtr,
    stored_weight: FloatPtr,
) -> None:
    count = outer * inner
    start, end = share_vectors(channels, part, parts)
    for i in range(start, end, LANES):
        left = end - i
        mean = over_samples(row_means, outer, channels, i, left) / outer
        between = floats(0)
        for sample in range(outer):
            distance = load_some(row_means, sample * channels + i, left) - mean
            between = fma(distance, distance, between)
        variance = fma(between, inner, over_samples(row_squares, outer, channels, i, left)) / count
        unbiased = variance * (count / (count - 1) if count > 1 else 1.0)
        store_some(means, i, mean, left)
        store_some(variances, i, variance, left)
        store_some(inverses, i, 1 / sqrt(variance + eps), left)
        store_some(stored_means, i, fma(load_some(stored_means, i, left), decay, mean), left)
        decayed = fma(load_some(stored_variances, i, left), decay, unbiased)
        store_some(stored_variances, i, decayed, left)
    if part == 0:
        stored_weight[0] = fma(stored_weight[0], decay, 1)


@kernel
def _recall(
    part: int,
    parts: int,
    channels: int,
    eps: float,
    means: FloatPtr,
    variances: FloatPtr,
    inverses: FloatPtr,
    stored_means: FloatPtr,
    stored_variances: FloatPtr,
    stored_weight: FloatPtr,
) -> None:
    factor = 1 / floats(stored_weight[0]) if stored_weight[0] else floats(0)
    for i in range(0, channels, LANES):
        left = channels - i
        variance = load_some(stored_variances, i, left) * factor
        store_some(means, i, load_some(stored_means, i, left) * factor, left)
        store_some(variances, i, variance, left)
        store_some(inverses, i, 1 / sqrt(variance + eps), left)


def measure(
    x: Floats, sizes: Sizes, eps: float, found: Floats, decay: float, stored: Sequence[Floats]
) -> None:
    """Fills the rows of `found` with each channel's mean, variance and 1 / deviation.

    It also adds them to the layer's three `stored` blobs.
    """
    if x.size:
        rows = sizes.outer * sizes.channels
        partial = sizes.partial_sums(0), sizes.partial_sums(1)
        _moments[sizes.parts](x, rows, sizes.inner, *partial)
        _combine[parts_for(rows)](*partial, *sizes, eps, *found, decay, *stored)


def recall(eps: float, found: Floats, stored: Sequence[Floats]) -> None:
    """Like `measure`, from what the layer has stored."""
    _recall[1](found.shape[1], eps, *found, *stored)
