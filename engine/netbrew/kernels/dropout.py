"""Dropout's random choices: a hash of the seed, the pass and the place, so any thread agrees."""

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import LANES, FloatPtr, IntPtr, helper, kernel, parts_for
from netbrew.jit.simd import (
    Vector,
    floats,
    integers,
    lane_numbers,
    load_some,
    select,
    share_vectors,
    store_some,
)
from netbrew.kernels.elementwise import Floats

_DRAWS = 2**24


@helper
def _scramble(bits: Vector) -> Vector:
    """The finishing step of MurmurHash3: each bit of the result depends on every bit given."""
    bits = (bits ^ (bits >> 16)) * 0x85EBCA6B
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE35
    return bits ^ (bits >> 16)


@kernel
def _drop(
    part: int,
    parts: int,
    x: FloatPtr,
    out: FloatPtr,
    factors: FloatPtr,
    count: int,
    threshold: int,
    factor: float,
    seed: int,
    position: IntPtr,
) -> None:
    first_key = _scramble(_scramble(integers(position[0])) + seed)
    second_key = _scramble(first_key + (seed >> 32) + (position[0] >> 32))
    start, end = share_vectors(count, part, parts)
    for i in range(start, end, LANES):
        draw = _scramble(_scramble(lane_numbers() + i + first_key) ^ second_key) >> 8
        chosen = select(draw >= threshold, floats(factor), 0)
        store_some(factors, i, chosen, end - i)
        store_some(out, i, load_some(x, i, end - i) * chosen, end - i)


@kernel
def _advance(part: int, parts: int, position: IntPtr) -> None:
    position[0] += 1


def drop(
    x: Floats,
    out: Floats,
    factors: Floats,
    ratio: float,
    seed: int,
    position: NDArray[np.int64],
    scales: bool = True,
) -> None:
    """Multiplies by new `factors` of 0 or 1, over 1 - ratio if it scales, and counts the pass."""
    key = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]) >> 1
    threshold, factor = round(ratio * _DRAWS), 1 / (1 - ratio) if scales else 1
    _drop[parts_for(x.size)](x, out, factors, x.size, threshold, factor, key, position)
    _advance[1](position)
