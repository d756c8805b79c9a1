"""Cuts a window out of a picture and resizes it in one pass, for augmenting a detector's data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import FloatPtr, Int32Ptr, Scratch, helper, kernel
from netbrew.kernels.elementwise import Floats

_ONE = 2048  # OpenCV interpolates bytes with 11-bit weights


@helper
def _taps(taps: Int32Ptr, new: int, start: int, old: int, side: int, clamp: bool) -> None:
    """For each new pixel: two old ones, or -1 for one beyond the picture, and their weights."""
    for i in range(new):
        centre = np.float32((i + 0.5) * (1 / (new / old)) - 0.5)
        if clamp:
            centre = min(max(centre, np.float32(0)), np.float32(old - 1))
        before = int(centre + 1.0) - 1
        fraction = np.float32(centre - np.float32(before))
        for step in range(2):
            place = start + min(max(before + step, 0), old - 1)
            taps[4 * i + step] = place if 0 <= place < side else -1
        taps[4 * i + 2] = np.rint((np.float32(1) - fraction) * np.float32(_ONE))
        taps[4 * i + 3] = np.rint(fraction * np.float32(_ONE))


@kernel
def _cut_out(
    part: int,
    parts: int,
    picture: Int32Ptr,
    shapes: Int32Ptr,
    fill: Int32Ptr,
    rows: Int32Ptr,
    out: FloatPtr,
) -> None:
    channels, height, width = shapes[0], shapes[1], shapes[2]
    left, top, right, bottom = shapes[3], shapes[4], shapes[5], shapes[6]
    new_height, new_width = shapes[7], shapes[8]
    columns = rows + 4 * new_height
    lines = columns + 4 * new_width  # each old row resized, after one that is all `fill`
    _taps(rows, new_height, top, bottom - top, height, False)
    _taps(columns, new_width, left, right - left, width, True)
    for channel in range(channels):
        ground, done = fill[channel], -1
        for x in range(new_width):
            lines[x] = (ground * (columns[4 * x + 2] + columns[4 * x + 3])) >> 4
        for y in range(new_height):
            for step in range(2):
                row = rows[4 * y + step]
                if row > done:
                    old, done = picture + (channel * height + row) * width, row
                    line = lines + (row + 1) * new_width
                    for x in range(new_width):
                        first, second = columns[4 * x], columns[4 * x + 1]
                        total = (old[first] if first >= 0 else ground) * columns[4 * x + 2]
                        total += (old[second] if second >= 0 else ground) * columns[4 * x + 3]
                        line[x] = total >> 4
            upper = lines + (rows[4 * y] + 1) * new_width
            lower = lines + (rows[4 * y + 1] + 1) * new_width
            above, below = rows[4 * y + 2], rows[4 * y + 3]
            target = out + (channel * new_height + y) * new_width
            for x in range(new_width):
                mixed = ((upper[x] * above) >> 16) + ((lower[x] * below) >> 16)
                target[x] = np.int32((mixed + 2) >> 2)


def cut_out(
    picture: NDArray[np.uint8], window: Sequence[int], fill: NDArray[np.uint8], size: Sequence[int]
) -> Floats:
    """The pixels that `resize_bilinear` gives, for a window of (left, top, right, bottom) that may
    reach beyond the C×H×W picture, where each channel has its `fill`."""
    out = np.empty((len(picture), *size), np.float32)
    shapes = np.array([*picture.shape, *window, *size], np.int32)
    room = Scratch(4 * sum(size) + (picture.shape[1] + 1) * size[1])
    _cut_out[1](picture.astype(np.int32, order="C"), shapes, fill.astype(np.int32), room, out)
    return out
