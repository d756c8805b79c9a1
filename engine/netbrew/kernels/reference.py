"""The specification of the main layers: Caffe's loops in plain Python, with Caffe's names.

No net runs these, since they are thousands of times slower than the kernels beside them. The
kernels' tests compare with them, and the inspector shows them, so their lines are kept short.

A forward function fills `top`. A backward function adds to the diffs, which start at zero.
"""

from collections.abc import Iterator
from math import exp, log
from typing import Any, NamedTuple

from numpy import ndindex
from numpy.typing import NDArray

Array = NDArray[Any]

FLT_MAX = 3.4028234663852886e38
FLT_MIN = 1.1754943508222875e-38


class Axis(NamedTuple):
    """How a window slides along the height or the width of a bottom of that `size`."""

    size: int
    kernel: int
    stride: int = 1
    pad: int = 0
    dilation: int = 1

    def taps(self, position: int) -> Iterator[tuple[int, int]]:
        """Each place in the kernel with the bottom cell under it, skipping the padding."""
        for tap in range(self.kernel):
            cell = position * self.stride - self.pad + tap * self.dilation
            if 0 <= cell < self.size:
                yield tap, cell

    def span(self, position: int) -> int:
        """The window's length with its padding, but not what overhangs even that."""
        start = position * self.stride - self.pad
        return min(start + self.kernel, self.size + self.pad) - start


class Window(NamedTuple):
    rows: Axis
    columns: Axis

    def taps(self, ph: int, pw: int) -> list[tuple[int, int, int, int]]:
        """`kh, kw, h, w` for top cell (ph, pw): weight (kh, kw) meets bottom cell (h, w)."""
        return [(kh, kw, h, w) for kh, h in self.rows.taps(ph) for kw, w in self.columns.taps(pw)]

    def cells(self, ph: int, pw: int) -> list[tuple[int, int]]:
        """The bottom cells that top cell (ph, pw) sees, row by row."""
        return [(h, w) for _, _, h, w in self.taps(ph, pw)]

    def pool_size(self, ph: int, pw: int) -> int:
        return self.rows.span(ph) * self.columns.span(pw)


def max_pool_forward(bottom: Array, top: Array, max_idx: Array, window: Window) -> None:
    """The first of equal maxima wins. A window with no cell gives 0 (in Caffe, -FLT_MAX)."""
    width = bottom.shape[3]
    for n, c, ph, pw in ndindex(top.shape):
        best, index = -FLT_MAX, -1
        for h, w in window.cells(ph, pw):
            if bottom[n, c, h, w] > best:
                best = bottom[n, c, h, w]
                index = h * width + w
        top[n, c, ph, pw] = best if index >= 0 else 0
        max_idx[n, c, ph, pw] = index


def max_pool_backward(top_diff: Array, max_idx: Array, bottom_diff: Array) -> None:
    width = bottom_diff.shape[3]
    for n, c, ph, pw in ndindex(top_diff.shape):
        diff = top_diff[n, c, ph, pw]
        index = max_idx[n, c, ph, pw]
        if index >= 0:
            h, w = divmod(index, width)
            bottom_diff[n, c, h, w] += diff


def ave_pool_forward(bottom: Array, top: Array, window: Window) -> None:
    for n, c, ph, pw in ndindex(top.shape):
        pool_size = window.pool_size(ph, pw)
        mean = 0.0
        for h, w in window.cells(ph, pw):
            mean += bottom[n, c, h, w] / pool_size
        top[n, c, ph, pw] = mean


def ave_pool_backward(top_diff: Array, bottom_diff: Array, window: Window) -> None:
    for n, c, ph, pw in ndindex(top_diff.shape):
        diff = top_diff[n, c, ph, pw]
        pool_size = window.pool_size(ph, pw)
        for h, w in window.cells(ph, pw):
            bottom_diff[n, c, h, w] += diff / pool_size


def group_channels(bottom: Array, weight: Array, o: int) -> Iterator[tuple[int, int]]:
    """`k, c` for output `o`: plane k of its filter meets channel c. With one group, k is c."""
    num_output, depth = weight.shape[:2]
    group = o // (num_output // (bottom.shape[1] // depth))
    return enumerate(range(group * depth, (group + 1) * depth))


def convolution_forward(
    bottom: Array, weight: Array, bias: Array, top: Array, window: Window
) -> None:
    for n, o, ph, pw in ndindex(top.shape):
        total = bias[o]
        for k, c in group_channels(bottom, weight, o):
            for kh, kw, h, w in window.taps(ph, pw):
                x = bottom[n, c, h, w]
                total += x * weight[o, k, kh, kw]
        top[n, o, ph, pw] = total


def convolution_backward(
    top_diff: Array,
    bottom: Array,
    weight: Array,
    bottom_diff: Array,
    weight_diff: Array,
    bias_diff: Array,
    window: Window,
) -> None:
    for n, o, ph, pw in ndindex(top_diff.shape):
        diff = top_diff[n, o, ph, pw]
        bias_diff[o] += diff
        for k, c in group_channels(bottom, weight, o):
            for kh, kw, h, w in window.taps(ph, pw):
                x = bottom[n, c, h, w]
                factor = weight[o, k, kh, kw]
                weight_diff[o, k, kh, kw] += diff * x
                bottom_diff[n, c, h, w] += diff * factor


def inner_product_forward(bottom: Array, weight: Array, bias: Array, top: Array) -> None:
    """`bottom` is flattened to one row for each sample."""
    for n, o in ndindex(top.shape):
        total = bias[o]
        for k in range(weight.shape[1]):
            total += bottom[n, k] * weight[o, k]
        top[n, o] = total


def inner_product_backward(
    top_diff: Array,
    bottom: Array,
    weight: Array,
    bottom_diff: Array,
    weight_diff: Array,
    bias_diff: Array,
) -> None:
    for n, o in ndindex(top_diff.shape):
        diff = top_diff[n, o]
        bias_diff[o] += diff
        for k in range(weight.shape[1]):
            weight_diff[o, k] += diff * bottom[n, k]
            bottom_diff[n, k] += diff * weight[o, k]


def softmax(scores: Array) -> list[float]:
    """Taking away the largest score changes nothing, but keeps `exp` from overflowing."""
    largest = max(scores)
    powers = [exp(score - largest) for score in scores]
    total = sum(powers)
    return [power / total for power in powers]


def softmax_loss_forward(
    bottom: Array, label: Array, normalizer: float, ignore_label: int | None = None
) -> float:
    """`bottom` has a row of scores for each label. Caffe's usual normalizer is their count."""
    loss = 0.0
    for n in range(len(bottom)):
        if label[n] != ignore_label:
            prob = softmax(bottom[n])
            loss -= log(max(prob[label[n]], FLT_MIN))
    return loss / normalizer


def softmax_loss_backward(
    top_diff: float,
    bottom: Array,
    label: Array,
    bottom_diff: Array,
    normalizer: float,
    ignore_label: int | None = None,
) -> None:
    scale = top_diff / normalizer
    for n in range(len(bottom)):
        if label[n] != ignore_label:
            prob = softmax(bottom[n])
            for c in range(len(prob)):
                target = 1 if c == label[n] else 0
                error = prob[c] - target
                bottom_diff[n, c] += scale * error
