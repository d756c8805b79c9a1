"""Softmax over values of (outer, classes, inner), and what is scored against labels.

A kernel that meets a label out of range skips it, and notes it for its caller to refuse.
"""

import math

import numpy as np

from netbrew.jit import LANES, FloatPtr, IntPtr, helper, kernel, share
from netbrew.jit.simd import (
    first_lanes,
    floats,
    fma,
    given,
    largest,
    load_some,
    select,
    store_some,
    total,
)
from netbrew.kernels.elementary import exp

NO_LABEL = 2**62  # to ignore, where none is to be
COUNTED, FAULTY = range(2)  # the notes: labels that counted, and the place of a bad one or -1
_IGNORED, _BAD = -1, -2
_SMALLEST = float(np.finfo(np.float32).tiny)


@helper
def item_span(item: int, classes: int, inner: int) -> tuple[int, int, int, int]:
    """An item's first offset, its vectors, their distance, and the values left from the first.

    An item is one set of scores if these are contiguous, and else a vector's worth of sets.
    """
    if inner == 1:
        return item * classes, (classes + LANES - 1) // LANES, LANES, classes
    sample, vector = divmod(item, (inner + LANES - 1) // LANES)
    return sample * classes * inner + vector * LANES, classes, inner, inner - vector * LANES


@kernel
def softmax(
    part: int, parts: int, x: FloatPtr, out: FloatPtr, outer: int, classes: int, inner: int
) -> None:
    start, end = share(outer * ((inner + LANES - 1) // LANES), part, parts)
    shrink = LANES if inner == 1 else 0
    for item in range(start, end):
        first, vectors, step, count = item_span(item, classes, inner)
        top, sums = floats(-math.inf), floats(0)
        for i in range(vectors):
            value = load_some(x, first + i * step, count - i * shrink)
            top = select(first_lanes(count - i * shrink) & (value > top), value, top)
        if inner == 1:
            top = floats(largest(top))
        for i in range(vectors):
            at, left = first + i * step, count - i * shrink
            power = select(first_lanes(left), exp(load_some(x, at, left) - top), 0)
            store_some(out, at, power, left)
            sums += power
        if inner == 1:
            sums = floats(total(sums))
        for i in range(vectors):
            at, left = first + i * step, count - i * shrink
            store_some(out, at, load_some(out, at, left) / sums, left)


@kernel
def softmax_gradient(
    part: int,
    parts: int,
    probabilities: FloatPtr,
    top_diff: FloatPtr,
    out: FloatPtr,
    accumulate: bool,
    outer: int,
    classes: int,
    inner: int,
) -> None:
    start, end = share(outer * ((inner + LANES - 1) // LANES), part, parts)
    shrink = LANES if inner == 1 else 0
    for item in range(start, end):
        first, vectors, step, count = item_span(item, classes, inner)
        mean = floats(0)
        for i in range(vectors):
            at, left = first + i * step, count - i * shrink
            mean = fma(load_some(probabilities, at, left), load_some(top_diff, at, left), mean)
        if inner == 1:
            mean = floats(total(mean))
        for i in range(vectors):
            at, left = first + i * step, count - i * shrink
            value = load_some(probabilities, at, left) * (load_some(top_diff, at, left) - mean)
            store_some(out, at, value + load_some(out, at, left) if accumulate else value, left)


@helper
def _class_of(label: float, classes: int, ignore: int) -> int:
    if not -4e9 < label < 4e9:
        return _BAD
    whole = int(label)
    if whole == ignore:
        return _IGNORED
    return whole if 0 <= whole < classes else _BAD


@helper
def _note(notes: IntPtr, place: int, truth: int) -> None:
    notes[COUNTED] += truth >= 0
    if truth == _BAD and notes[FAULTY] < 0:
        notes[FAULTY] = place


@helper
def _divisor(fixed: int, notes: IntPtr) -> int:
    return fixed or notes[COUNTED] or 1


@kernel
def log_loss(
    part: int,
    parts: int,
    probabilities: FloatPtr,
    labels: FloatPtr,
    loss: FloatPtr,
    notes: IntPtr,
    ignore: int,
    divisor: int,
    outer: int,
    classes: int,
    inner: int,
    class_weights: FloatPtr,
) -> None:
    """In one part. A divisor of 0 stands for the number of labels that count."""
    notes[COUNTED], notes[FAULTY], cost = 0, -1, 0.0
    for sample in range(outer):
        for cell in range(inner):
            truth = _class_of(labels[sample * inner + cell], classes, ignore)
            _note(notes, sample * inner + cell, truth)
            if truth >= 0:
                chosen = probabilities[(sample * classes + truth) * inner + cell]
                term = math.log(_SMALLEST if chosen < _SMALLEST else chosen)
                cost -= term * class_weights[truth] if given(class_weights) else term
    loss[0] = cost / _divisor(divisor, notes)


@kernel
def log_loss_gradient(
    part: int,
    parts: int,
    probabilities: FloatPtr,
    labels: FloatPtr,
    weight: FloatPtr,
    out: FloatPtr,
    notes: IntPtr,
    ignore: int,
    divisor: int,
    outer: int,
    classes: int,
    inner: int,
    class_weights: FloatPtr,
) -> None:
    """With respect to the scores that the probabilities came from."""
    common = weight[0] / np.float32(_divisor(divisor, notes))
    start, end = share(outer * inner, part, parts)
    for place in range(start, end):
        truth = _class_of(labels[place], classes, ignore)
        sample, cell = divmod(place, inner)
        factor = common * class_weights[truth] if given(class_weights) and truth >= 0 else common
        for each in range(classes):
            at = (sample * classes + each) * inner + cell
            out[at] = (probabilities[at] - np.float32(each == truth)) * factor if truth >= 0 else 0


@kernel
def accuracy(
    part: int,
    parts: int,
    scores: FloatPtr,
    labels: FloatPtr,
    overall: FloatPtr,
    per_class: FloatPtr,
    tallies: IntPtr,
    notes: IntPtr,
    ignore: int,
    top_k: int,
    outer: int,
    classes: int,
    inner: int,
) -> None:
    """In one part. `tallies` is room for two numbers a class."""
    notes[COUNTED], notes[FAULTY], right = 0, -1, 0
    for each in range(2 * classes):
        tallies[each] = 0
    for place in range(outer * inner):
        truth = _class_of(labels[place], classes, ignore)
        _note(notes, place, truth)
        if truth >= 0:
            sample, cell = divmod(place, inner)
            row = scores + sample * classes * inner + cell
            # Counting the scores that are beaten makes a tie, or a NaN, count against the label.
            beaten = 0
            for each in range(classes):
                beaten += row[each * inner] < row[truth * inner]
            tallies[2 * truth] += 1
            tallies[2 * truth + 1] += beaten >= classes - top_k
    for each in range(classes):
        right += tallies[2 * each + 1]
        if given(per_class):
            per_class[each] = tallies[2 * each + 1] / (tallies[2 * each] or 1)
    overall[0] = right / _divisor(0, notes)
