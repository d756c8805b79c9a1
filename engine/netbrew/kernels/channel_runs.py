"""How kernels walk values of (outer, channels, inner), where each channel has its own numbers.

A run is one channel of one sample. If that is a single value (`inner` is 1), a run is all the
channels of a sample instead, so that vectors stay full.
"""

import math
from typing import NamedTuple

from netbrew.jit import LANES, FloatPtr, Shared, helper, kernel, parts_for, share
from netbrew.jit.simd import Vector, floats, given, load_some, share_vectors, store_some


class Sizes(NamedTuple):
    outer: int
    channels: int
    inner: int

    @property
    def parts(self) -> int:
        return parts_for(math.prod(self))

    def partial_sums(self, index: int) -> Shared:
        """Room for a number for each channel of each sample."""
        count = self.outer * self.channels
        return Shared(count, index * count)


@helper
def runs(outer: int, channels: int, inner: int, part: int, parts: int) -> tuple[int, int, int]:
    """A part's first run, the one after its last, and their length."""
    start, end = share(outer if inner == 1 else outer * channels, part, parts)
    return start, end, channels if inner == 1 else inner


@helper
def numbers(values: FloatPtr, channel: int, count: int, otherwise: float) -> Vector:
    """Those of `count` channels, a lane each; or if `count` is 0, one channel's in every lane."""
    if not given(values):
        return floats(otherwise)
    return load_some(values, channel, count) if count else floats(values[channel])


@helper
def over_samples(partial: FloatPtr, outer: int, channels: int, first: int, count: int) -> Vector:
    sums = floats(0)
    for sample in range(outer):
        sums += load_some(partial, sample * channels + first, count)
    return sums


@kernel
def collect(
    part: int,
    parts: int,
    partial: FloatPtr,
    outer: int,
    channels: int,
    factor: float,
    out: FloatPtr,
    accumulate: bool,
) -> None:
    """Adds up each channel's partial sums, times a factor."""
    start, end = share_vectors(channels, part, parts)
    for i in range(start, end, LANES):
        sums = over_samples(partial, outer, channels, i, end - i) * factor
        store_some(out, i, sums + load_some(out, i, end - i) if accumulate else sums, end - i)
