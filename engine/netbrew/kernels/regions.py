"""Pooling the bins of regions of a feature map."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import FloatPtr, Int32Ptr, helper, kernel, parts_for, share
from netbrew.jit.simd import given
from netbrew.kernels import elementwise
from netbrew.kernels.elementwise import Floats

Integers = NDArray[np.int32]

_LOWEST = float(np.finfo(np.float32).min)


class Bins(NamedTuple):
    images: Integers  # for each region, its image in the batch
    rows: Integers  # (regions, bins, 2): where each bin starts and stops, within the map
    columns: Integers


@helper
def _maximum(plane: FloatPtr, width: int, rows: Int32Ptr, columns: Int32Ptr) -> int:
    """The place of a bin's first largest value, or -1."""
    best, winner = np.float32(_LOWEST), -1
    for row in range(rows[0], rows[1]):
        for at in range(row * width + columns[0], row * width + columns[1]):
            if plane[at] > best:
                best, winner = plane[at], at
    return winner


@helper
def _mean(
    plane: FloatPtr, width: int, rows: Int32Ptr, columns: Int32Ptr, cell: FloatPtr, backward: bool
) -> None:
    area = max(rows[1] - rows[0], 0) * max(columns[1] - columns[0], 0)
    added, divisor = np.float32(0), np.float32(max(area, 1))
    for row in range(rows[0], rows[1]):
        for at in range(row * width + columns[0], row * width + columns[1]):
            if backward:
                plane[at] += cell[0] / divisor
            else:
                added += plane[at]
    if not backward:
        cell[0] = added / divisor


@kernel
def _pool_regions(
    part: int,
    parts: int,
    features: FloatPtr,
    pooled: FloatPtr,
    winners: Int32Ptr,
    images: Int32Ptr,
    rows: Int32Ptr,
    columns: Int32Ptr,
    channels: int,
    height: int,
    width: int,
    regions: int,
    outputs: int,
    down: int,
    across: int,
    backward: bool,
) -> None:
    """Each part has channels of its own, so gradients add up in the regions' order."""
    start, end = share(outputs, part, parts)
    for output in range(start, end):
        for region in range(regions):
            image = features + images[region] * channels * height * width
            for i in range(down):
                for j in range(across):
                    at = ((region * outputs + output) * down + i) * across + j
                    tall, wide = rows + 2 * (region * down + i), columns + 2 * (region * across + j)
                    if not given(winners):
                        plane = image + ((output * down + i) * across + j) * height * width
                        _mean(plane, width, tall, wide, pooled + at, backward)
                        continue
                    plane = image + output * height * width
                    if not backward:
                        winners[at] = _maximum(plane, width, tall, wide)
                        pooled[at] = plane[winners[at]] if winners[at] >= 0 else np.float32(0)
                    elif winners[at] >= 0:
                        plane[winners[at]] += pooled[at]


def pool(
    features: Floats,
    pooled: Floats,
    bins: Bins,
    winners: Integers | None,
    *,
    backward: bool = False,
) -> None:
    """With `winners`, each bin's maximum in every channel; without, its mean in a channel of its
    own. Backward, the arrays are the gradients, and `features` is overwritten."""
    if backward:
        elementwise.clear(features)
    if pooled.size:
        sizes = *features.shape[1:], *pooled.shape
        _pool_regions[parts_for(8 * pooled.size)](
            features, pooled, winners, *bins, *sizes, backward
        )
