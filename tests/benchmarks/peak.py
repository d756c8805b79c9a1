"""The multiply-adds that this machine's cores can do in a second, on registers alone."""

import time

import numpy as np

from netbrew.jit import LANES, FloatPtr, kernel, thread_count
from netbrew.jit.simd import fma, load, store

_SUMS, _TURNS = 12, 400_000


@kernel
def _multiply_add(part: int, parts: int, values: FloatPtr, turns: int) -> None:
    own = values + part * 16 * LANES
    a, b, c, d = load(own, 0), load(own, LANES), load(own, 2 * LANES), load(own, 3 * LANES)
    e, f, g = load(own, 4 * LANES), load(own, 5 * LANES), load(own, 6 * LANES)
    h, i, j = load(own, 7 * LANES), load(own, 8 * LANES), load(own, 9 * LANES)
    k, m = load(own, 10 * LANES), load(own, 11 * LANES)
    x, y = load(own, 12 * LANES), load(own, 13 * LANES)
    for _ in range(turns):
        a, b, c, d = fma(x, y, a), fma(x, y, b), fma(x, y, c), fma(x, y, d)
        e, f, g, h = fma(x, y, e), fma(x, y, f), fma(x, y, g), fma(x, y, h)
        i, j, k, m = fma(x, y, i), fma(x, y, j), fma(x, y, k), fma(x, y, m)
    store(own, 14 * LANES, a + b + c + d + e + f + g + h + i + j + k + m)


def multiply_adds_a_second(seconds=0.1):
    """The median of short bursts, as the nets' times are medians."""
    parts = 4 * thread_count()
    values = np.random.default_rng(0).normal(size=parts * 16 * LANES).astype(np.float32)
    _multiply_add[parts](values, 1)
    rates, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        _multiply_add[parts](values, _TURNS)
        rates.append(parts * _TURNS * _SUMS * LANES / (time.perf_counter() - start))
    return float(np.median(rates))


if __name__ == "__main__":
    print(f"{multiply_adds_a_second() / 1e9:.0f} billion multiply-adds a second")
