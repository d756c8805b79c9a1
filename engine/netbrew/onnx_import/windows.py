"""Operators that slide a window or change a map's size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netbrew.data.source import Array
from netbrew.onnx_import.building import FROZEN, Builder, InexpressibleError, Node
from netbrew.starters.text import Word

FILLER = {"type": "msra"}  # for training it anew


class _Axis(NamedTuple):
    size: int
    wanted: int  # the size of the result
    span: int  # of the window
    stride: int
    begin: int  # the padding before
    end: int


def convolution(net: Builder, node: Node) -> str:
    weights, bias = node.weights(1), node.constant(2)
    dilations = node.attributes.get("dilations", [1] * (weights.ndim - 2))
    spans = [(k - 1) * d + 1 for k, d in zip(weights.shape[2:], dilations, strict=True)]
    axes = _axes(node, spans)
    pads = [_even_pad(axis, round_up=False) for axis in axes]
    settings = {
        "num_output": len(weights),
        "kernel_size": _each(weights.shape[2:]),
        "stride": _each([axis.stride for axis in axes], 1),
        "pad": _each(pads, 0),
        "dilation": _each(dilations, 1),
        "group": _unless(node.attributes.get("group", 1), 1),
        "bias_term": False if bias is None else None,
        "weight_filler": FILLER,
    }
    blobs = [weights] if bias is None else [weights, bias]
    top = net.add("Convolution", node.bottom, weights=blobs, convolution_param=settings)
    return _trimmed(net, top, axes, pads, round_up=False)


def deconvolution(net: Builder, node: Node) -> str:
    weights, bias = node.weights(1), node.constant(2)
    count, own = weights.ndim - 2, node.attributes
    strides, dilations = (own.get(name, [1] * count) for name in ("strides", "dilations"))
    sides = zip(node.shape[2:], weights.shape[2:], strides, dilations, strict=True)
    whole = [(size - 1) * stride + (k - 1) * d + 1 for size, k, stride, d in sides]
    spare = [size - wanted for size, wanted in zip(whole, node.top_shape[2:], strict=True)]
    begins = own.get("pads", [0] * count)[:count]
    if own.get("auto_pad", "NOTSET").startswith("SAME") or "output_shape" in own:
        begins = [n // 2 if own.get("auto_pad") == "SAME_UPPER" else n - n // 2 for n in spare]
    # Where the result reaches beyond the last window, a longer kernel of zeros covers that.
    extra = [math.ceil(max(b - n, 0) / d) for b, n, d in zip(begins, spare, dilations, strict=True)]
    weights = np.pad(weights, [(0, 0), (0, 0), *((0, each) for each in extra)])
    whole = [size + more * d for size, more, d in zip(whole, extra, dilations, strict=True)]
    sizes = list(zip(whole, node.top_shape[2:], begins, strict=True))
    pads = [min(begin, size - wanted - begin) for size, wanted, begin in sizes]
    settings = {
        "num_output": node.top_shape[1],
        "kernel_size": _each(weights.shape[2:]),
        "stride": _each(strides, 1),
        "pad": _each(pads, 0),
        "dilation": _each(dilations, 1),
        "group": _unless(own.get("group", 1), 1),
        "bias_term": False if bias is None else None,
        "weight_filler": FILLER,
    }
    blobs = [weights] if bias is None else [weights, bias]
    top = net.add("Deconvolution", node.bottom, weights=blobs, convolution_param=settings)
    for axis, ((size, wanted, begin), pad) in enumerate(zip(sizes, pads, strict=True), 2):
        top = net.trim(top, axis, size - 2 * pad, begin - pad, begin - pad + wanted)
    return top


def pooling(net: Builder, node: Node) -> str:
    """Caffe rounds the size up, so what is too much is sliced off."""
    if len(node.shape) != 4 or set(node.attributes.get("dilations", [1])) != {1}:
        raise InexpressibleError("with dilation, or over other than two axes")
    if any(node.outputs[1:]):
        raise InexpressibleError("that gives its indices")
    axes = _axes(node, node.attributes["kernel_shape"])
    pads = [_even_pad(axis, round_up=True) for axis in axes]
    if any(pad >= axis.span for pad, axis in zip(pads, axes, strict=True)):
        raise InexpressibleError("with so uneven a padding")
    is_max, settings = node.operator == "MaxPool", dict[str, object]()
    for name, both, values, usual in (
        ("kernel", "kernel_size", [axis.span for axis in axes], None),
        ("stride", "stride", [axis.stride for axis in axes], 1),
        ("pad", "pad", pads, 0),
    ):
        apart = {f"{name}_h": values[0], f"{name}_w": values[1]}
        settings |= {both: _unless(values[0], usual)} if values[0] == values[1] else apart
    method = {"pool": Word("MAX" if is_max else "AVE")}
    top = net.add("Pooling", node.bottom, pooling_param=method | settings)
    top = _trimmed(net, top, axes, pads, round_up=True)
    if is_max:
        return top
    counts_pad = bool(node.attributes.get("count_include_pad"))
    rows, columns = (_divisor_ratios(a, pad, counts_pad) for a, pad in zip(axes, pads, strict=True))
    return net.times_map(top, np.outer(rows, columns))


def global_pooling(net: Builder, node: Node) -> str:
    """Also a mean or a maximum over the height and the width."""
    axes = node.setting("axes", 1, ()) if node.operator.startswith("Reduce") else (2, 3)
    if len(node.shape) != 4 or sorted(axis % 4 for axis in axes) != [2, 3]:
        raise InexpressibleError("over other axes than the height and the width")
    settings = {"pool": Word("MAX" if "Max" in node.operator else "AVE"), "global_pooling": True}
    top = net.add("Pooling", node.bottom, pooling_param=settings)
    return top if len(node.top_shape) == 4 else net.add("Flatten", top)


def pad(net: Builder, node: Node) -> str:
    """A convolution that copies each channel can pad with zeros."""
    count = len(node.shape)
    given = np.reshape(node.setting("pads", 1), (2, -1))
    pads = np.zeros((2, count), np.int64)
    pads[:, node.setting("axes", 3, list(range(count)))] = given
    if not pads.any():
        return node.bottom
    is_zeros = node.attributes.get("mode", "constant") == "constant"
    if not is_zeros or np.any(node.setting("value", 2, 0)) or pads[:, :2].any():
        raise InexpressibleError("with other than zeros around the map")
    most, channels = np.maximum(pads[:, 2:].max(axis=0), 0).tolist(), node.shape[1]
    top = node.bottom
    if any(most):
        ones = np.ones((channels, 1, *[1] * (count - 2)))
        top = _fixed(net, "Convolution", top, ones, pad=_each(most))
    for axis, margin in enumerate(most, 2):
        start = margin - int(pads[0, axis])
        top = net.trim(
            top, axis, node.shape[axis] + 2 * margin, start, start + node.top_shape[axis]
        )
    return top


def resize(net: Builder, node: Node) -> str:
    if node.shape == node.top_shape:
        return node.bottom
    own, mode = node.attributes, node.attributes.get("mode", "nearest")
    if len(node.shape) != 4 or node.shape[:2] != node.top_shape[:2]:
        raise InexpressibleError("of other axes than the height and the width")
    usual = "half_pixel" if node.opset >= 11 else "asymmetric"
    placing = own.get("coordinate_transformation_mode", usual)
    if mode == "linear" and placing == "align_corners":
        sides = {"height": node.top_shape[2], "width": node.top_shape[3]}
        return net.add("Interp", node.bottom, interp_param=sides)
    factors = [new / old for old, new in zip(node.shape[2:], node.top_shape[2:], strict=True)]
    if not all(factor.is_integer() for factor in factors):
        raise InexpressibleError("by a factor that is not a whole number")
    steps, is_centred = [int(factor) for factor in factors], "half_pixel" in placing
    channels = node.shape[1]
    if mode == "nearest":
        source, result = (node.values[each[0]] for each in (node.inputs, node.outputs))
        if not np.array_equal(source.repeat(steps[0], 2).repeat(steps[1], 3), result):
            raise InexpressibleError("that does not repeat each value evenly")
        ones = np.ones((channels, 1, *steps))
        return _fixed(net, "Deconvolution", node.bottom, ones, stride=_each(steps))
    if mode != "linear" or not is_centred:
        raise InexpressibleError(f"in the mode {mode}, with {placing} coordinates")
    ramps = [1 - np.abs(np.arange(2 * n - n % 2) - (2 * n - n % 2 - 1) / 2) / n for n in steps]
    weights = np.broadcast_to(np.outer(*ramps), (channels, 1, *map(len, ramps)))
    settings = {"stride": _each(steps), "pad": _each([n // 2 for n in steps], 0)}
    top = _fixed(net, "Deconvolution", node.bottom, weights, **settings)
    # At the edges one of the two neighbours is missing, and the other must count in full.
    shares = []
    for size, step, ramp in zip(node.shape[2:], steps, ramps, strict=True):
        spread = np.convolve(np.kron(np.ones(size), np.eye(1, step)[0]), ramp)
        shares.append(spread[step // 2 :][: size * step])
    return net.times_map(top, 1 / np.outer(*shares))


def _fixed(net: Builder, kind: str, bottom: str, weights: Array, **more: object) -> str:
    """The same window on each channel, which training leaves alone."""
    settings = {
        "num_output": len(weights),
        "group": _unless(len(weights), 1),
        "kernel_size": _each(weights.shape[2:]),
        **more,
        "bias_term": False,
        "weight_filler": {"type": "bilinear"}
        if np.ptp(weights) and len(set(weights.shape[2:])) == 1
        else {"value": 1},
    }
    return net.add(kind, bottom, weights=[weights], param=FROZEN, convolution_param=settings)


def _axes(node: Node, spans: Sequence[int]) -> list[_Axis]:
    count, automatic = len(spans), node.attributes.get("auto_pad", "NOTSET")
    strides = node.attributes.get("strides", [1] * count)
    pads, axes = node.attributes.get("pads", [0] * 2 * count), []
    for n, (size, wanted) in enumerate(zip(node.shape[2:], node.top_shape[2:], strict=True)):
        begin, end = pads[n], pads[count + n]
        if automatic.startswith("SAME"):
            total = max((wanted - 1) * strides[n] + spans[n] - size, 0)
            begin = total // 2 if automatic == "SAME_UPPER" else total - total // 2
            end = total - begin
        axes.append(_Axis(size, wanted, spans[n], strides[n], begin, end))
    return axes


def _caffe_size(axis: _Axis, pad: int, round_up: bool, is_padded: bool = False) -> int:
    steps = (axis.size + 2 * pad - axis.span) / axis.stride
    size = (math.ceil(steps) if round_up else math.floor(steps)) + 1
    starts_outside = (size - 1) * axis.stride >= axis.size + pad
    return size - (round_up and bool(pad or is_padded) and starts_outside)


def _even_pad(axis: _Axis, round_up: bool) -> int:
    """Caffe pads both ends alike. This is the least that gives all of ONNX's windows."""
    pad = axis.begin
    while _caffe_size(axis, pad, round_up) - (pad - axis.begin) // axis.stride < axis.wanted:
        pad += axis.stride
    return pad


def _trimmed(net: Builder, top: str, axes: list[_Axis], pads: list[int], round_up: bool) -> str:
    for place, (axis, pad) in enumerate(zip(axes, pads, strict=True), 2):
        size, start = _caffe_size(axis, pad, round_up, any(pads)), (pad - axis.begin) // axis.stride
        top = net.trim(top, place, size, start, start + axis.wanted)
    return top


def _divisor_ratios(axis: _Axis, pad: int, counts_pad: bool) -> Array:
    """Caffe's divisor of each mean over ONNX's."""
    starts = np.arange(axis.wanted) * axis.stride - axis.begin
    ends = starts + axis.span
    low, high = (-axis.begin, axis.size + axis.end) if counts_pad else (0, axis.size)
    theirs = np.minimum(ends, high) - np.maximum(starts, low)
    return np.asarray((np.minimum(ends, axis.size + pad) - starts) / theirs)


def _each(values: Sequence[int], usual: int | None = None) -> list[int] | None:
    """A repeated field: one value where all are equal, and none where that is the default."""
    if set(values) == {usual}:
        return None
    return [int(each) for each in (values[:1] if len(set(values)) == 1 else values)]


def _unless(value: int, usual: int | None) -> int | None:
    return None if value == usual else value
