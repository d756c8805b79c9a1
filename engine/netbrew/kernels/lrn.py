"""Local response normalisation, given a way to take the mean around each value."""

from netbrew.jit import LANES, FloatPtr, helper, kernel, share
from netbrew.jit.simd import Vector, floats, fma, load_some, share_vectors, sqrt, store_some
from netbrew.kernels.elementary import exp, log


@helper
def _damping(energy: Vector, beta: float) -> Vector:
    if beta == 0.75:  # nearly always
        root = sqrt(energy)
        return 1 / (root * sqrt(root))
    return exp(log(energy) * -beta) if beta else floats(1)


@kernel
def channel_means(
    part: int,
    parts: int,
    x: FloatPtr,
    out: FloatPtr,
    size: int,
    outer: int,
    channels: int,
    inner: int,
) -> None:
    """Over `size` channels about each, of which those past either end count as zero."""
    start, end = share(outer * channels, part, parts)
    for row in range(start, end):
        channel = row % channels
        first, last = row - min(size // 2, channel), row + min(size // 2 + 1, channels - channel)
        for i in range(0, inner, LANES):
            sums = floats(0)
            for other in range(first, last):
                sums += load_some(x, other * inner + i, inner - i)
            store_some(out, row * inner + i, sums * (1 / size), inner - i)


@kernel
def damp(
    part: int,
    parts: int,
    x: FloatPtr,
    energies: FloatPtr,
    out: FloatPtr,
    count: int,
    offset: float,
    alpha: float,
    beta: float,
) -> None:
    """`energies` arrives as the local means of squares, and leaves as offset + alpha * those."""
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        energy = fma(load_some(energies, i, end - i), alpha, offset)
        store_some(energies, i, energy, end - i)
        store_some(out, i, load_some(x, i, end - i) * _damping(energy, beta), end - i)


@kernel
def influences(
    part: int,
    parts: int,
    x: FloatPtr,
    energies: FloatPtr,
    top_diff: FloatPtr,
    out: FloatPtr,
    count: int,
    beta: float,
) -> None:
    """What each value's gradient asks of its neighbours."""
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        energy = load_some(energies, i, end - i)
        direct = load_some(top_diff, i, end - i) * _damping(energy, beta)
        store_some(out, i, direct * load_some(x, i, end - i) / energy, end - i)


@kernel
def damp_gradient(
    part: int,
    parts: int,
    x: FloatPtr,
    energies: FloatPtr,
    top_diff: FloatPtr,
    out: FloatPtr,
    count: int,
    alpha: float,
    beta: float,
) -> None:
    """`out` arrives as the local means of the influences."""
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        direct = load_some(top_diff, i, end - i) * _damping(load_some(energies, i, end - i), beta)
        shared = load_some(x, i, end - i) * load_some(out, i, end - i)
        store_some(out, i, fma(shared, -2 * alpha * beta, direct), end - i)
