"""Statistics and a histogram of an array of any size."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from netbrew.inspection.indices import Array

BINS = 64
_CHUNK = 1 << 18  # values at a time, so that scratch arrays stay small


@dataclass(frozen=True, eq=False)
class Summary:
    """All but `count` and `non_finite` describe the finite values, and are 0 if there is none."""

    count: int
    non_finite: int
    zeros: int
    minimum: float
    maximum: float
    mean: float
    deviation: float
    histogram: NDArray[np.int64]  # equal bins from minimum to maximum


def summarise(values: Array) -> Summary:
    finite = zeros = 0
    total, low, high = 0.0, math.inf, -math.inf
    for chunk in _finite_chunks(values):
        finite += chunk.size
        zeros += int(np.count_nonzero(chunk == 0))
        total += float(chunk.sum())
        low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
    histogram = np.zeros(BINS, np.int64)
    if not finite:
        return Summary(values.size, values.size, 0, 0.0, 0.0, 0.0, 0.0, histogram)
    mean, squares = total / finite, 0.0
    for chunk in _finite_chunks(values):
        bins = ((chunk - low) * (BINS / (high - low) if high > low else 0)).astype(np.intp)
        histogram += np.bincount(np.minimum(bins, BINS - 1), minlength=BINS)
        squares += float(np.square(chunk - mean).sum())
    deviation = math.sqrt(squares / finite)
    return Summary(values.size, values.size - finite, zeros, low, high, mean, deviation, histogram)


def _finite_chunks(values: Array) -> Iterator[NDArray[np.float64]]:
    flat = values.reshape(-1)
    for start in range(0, flat.size, _CHUNK):
        chunk = flat[start : start + _CHUNK]
        good = np.isfinite(chunk)
        if good.any():
            yield (chunk if good.all() else chunk[good]).astype(np.float64)


def thinned(values: Array, most: int) -> Array:
    """At most `most` of the values, spread over all rows and columns."""
    flat = values.reshape(-1)
    if flat.size <= most:
        return flat
    step = -(-flat.size // most)
    while math.gcd(step, flat.size) > 1:  # or it could meet the same column of every row
        step += 1
    return flat[::step]
