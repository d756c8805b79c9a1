"""Boxes as (xmin, ymin, xmax, ymax): thinning them out, and matching them to true ones."""

import numpy as np
from numpy.typing import NDArray

from netbrew.jit import FloatPtr, Int32Ptr, IntPtr, Scratch, helper, kernel, parts_for, share
from netbrew.kernels.elementwise import Floats

Indices = NDArray[np.int64]

UNMATCHED, LEFT_OUT = -1, -2
_LEAST_OVERLAP = 1e-6


@helper
def _overlap(a: FloatPtr, b: FloatPtr, extra: float | np.float32) -> np.float32:
    """Intersection over union. `extra` is added to each side: 1 where corners are pixels."""
    width = min(a[2], b[2]) - max(a[0], b[0]) + extra
    height = min(a[3], b[3]) - max(a[1], b[1]) + extra
    if not (width > 0 and height > 0):
        return np.float32(0)
    first = (a[2] - a[0] + extra) * (a[3] - a[1] + extra)
    second = (b[2] - b[0] + extra) * (b[3] - b[1] + extra)
    return np.float32(width * height / (first + second - width * height))


@kernel
def _suppress(
    part: int,
    parts: int,
    boxes: FloatPtr,
    starts: IntPtr,
    groups: int,
    threshold: float,
    eta: float,
    extra: float,
    most: int,
    winners: IntPtr,
    kept: Int32Ptr,
) -> None:
    for group in range(part, groups, parts):
        count, limit = 0, threshold
        for box in range(starts[group], starts[group + 1]):
            if count == most:
                break
            rival = 0
            while rival < count:
                if _overlap(boxes + 4 * box, boxes + 4 * winners[rival], extra) > limit:
                    break
                rival += 1
            if rival == count:
                winners[count], kept[box] = box, 1
                count += 1
                if eta < 1 and limit > 0.5:
                    limit *= eta


def suppress(
    boxes: Floats,
    threshold: float,
    *,
    starts: Indices | None = None,
    eta: float = 1,
    in_pixels: bool = False,
    most: int = -1,
) -> Indices:
    """Non-maximum suppression: the boxes that overlap no earlier kept one by more than `threshold`.

    Each group of boxes, from one of `starts` to the next, is sorted from the best down.
    """
    starts = np.array([0, len(boxes)], np.int64) if starts is None else starts
    kept, groups = np.zeros(len(boxes), np.int32), len(starts) - 1
    if len(boxes):
        launch = _suppress[min(groups, parts_for(64 * len(boxes)))]
        settings = threshold, eta, float(in_pixels), most
        launch(np.ascontiguousarray(boxes), starts, groups, *settings, Scratch(len(boxes)), kept)
    return np.flatnonzero(kept)


@helper
def _pair_off(table: FloatPtr, matches: Int32Ptr, priors: int, count: int) -> None:
    """Gives the free prior and the free box that overlap most to each other, while any overlap."""
    is_taken = table + priors * count
    for truth in range(count):
        is_taken[truth] = 0
    for _ in range(count):
        best, best_prior, best_truth = np.float32(_LEAST_OVERLAP), -1, -1
        for prior in range(priors):
            if matches[prior] == UNMATCHED:
                for truth in range(count):
                    if table[prior * count + truth] > best and is_taken[truth] == 0:
                        best, best_prior, best_truth = table[prior * count + truth], prior, truth
        if best_prior < 0:
            return
        matches[best_prior], is_taken[best_truth] = best_truth, 1


@kernel
def _match(
    part: int,
    parts: int,
    boxes: FloatPtr,
    stride: int,
    truths: FloatPtr,
    starts: IntPtr,
    groups: int,
    priors: int,
    threshold: float,
    table: FloatPtr,
    all_matches: Int32Ptr,
    all_overlaps: FloatPtr,
) -> None:
    start, end = share(groups, part, parts)
    for group in range(start, end):
        first, count = starts[group], starts[group + 1] - starts[group]
        own, matches = boxes + group * stride, all_matches + group * priors
        for prior in range(priors):
            for truth in range(count):
                found = _overlap(own + 4 * prior, truths + 4 * (first + truth), np.float32(0))
                table[prior * count + truth] = found
        _pair_off(table, matches, priors, count)
        for prior in range(priors):
            best, best_truth = np.float32(_LEAST_OVERLAP), -1
            for truth in range(count):
                if table[prior * count + truth] > best:
                    best, best_truth = table[prior * count + truth], truth
            if best_truth >= 0:
                all_overlaps[group * priors + prior] = best
                if matches[prior] == UNMATCHED and best >= threshold:
                    matches[prior] = best_truth
            if matches[prior] >= 0:
                matches[prior] += first


def match(
    boxes: Floats, truths: Floats, starts: Indices, threshold: float, matches: NDArray[np.int32]
) -> Floats:
    """Writes the index of each box's true box into `matches`, and gives its best overlap.

    `matches` is (groups, priors), and comes filled with UNMATCHED or LEFT_OUT. `boxes` has one set
    of priors for all groups, or one for each. Each true box first gets its best free box, and then
    the other boxes take their best true box if the overlap reaches `threshold`.
    """
    (groups, priors), overlaps = matches.shape, np.zeros(matches.shape, np.float32)
    if matches.size and len(truths):
        table = Scratch((priors + 1) * int(np.diff(starts).max()))
        stride = 4 * priors if boxes.ndim == 3 else 0
        boxes, truths = np.ascontiguousarray(boxes), np.ascontiguousarray(truths)
        launch = _match[min(groups, parts_for(4 * priors * len(truths)))]
        launch(boxes, stride, truths, starts, groups, priors, threshold, table, matches, overlaps)
    return overlaps
