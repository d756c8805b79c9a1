"""ONNX for the layers that slide a window over an image."""

import math
from dataclasses import replace

import numpy as np

from netbrew.blob import Floats
from netbrew.export.graph import FREE, Step
from netbrew.export.onnx.graph import Graph
from netbrew.layers.convolution import Filters
from netbrew.layers.labels import SMALLEST_FLOAT
from netbrew.layers.lrn import LRN
from netbrew.layers.pooling import Pooling
from netbrew.layers.pooling_geometry import PoolAxis
from netbrew.layers.sliding import Sliding
from netbrew.layers.spp import SPP
from netbrew.proto.caffe_pb2 import PoolingParameter

_Axes = tuple[PoolAxis, ...]


def convolution(graph: Graph, step: Step, *inputs: str) -> list[str]:
    groups = step.layer(Filters).outputs_and_groups(step.shapes[0])[1]
    return _filtered(graph, step, inputs, step.weights, groups)


def im2col(graph: Graph, step: Step, x: str) -> list[str]:
    """A convolution whose filters each pick one cell."""
    sliding = Sliding.of(step.param.convolution_param, step.shapes[0])
    channels, taps = step.shapes[0][sliding.axis], math.prod(sliding.kernel)
    picks = np.tile(np.eye(taps, dtype=np.float32), (channels, 1))
    return _filtered(graph, step, (x,), [picks.reshape(-1, 1, *sliding.kernel)], channels)


def _filtered(
    graph: Graph, step: Step, inputs: tuple[str, ...], weights: list[Floats], groups: int
) -> list[str]:
    shape, is_transposed = step.shapes[0], step.report.is_a("Deconvolution")
    sliding = Sliding.of(step.param.convolution_param, shape)
    channels, *sizes = shape[sliding.axis :]
    ends = sliding.pad if is_transposed else sliding.end_pad(tuple(sizes))
    settings = {"kernel_shape": sliding.kernel, "strides": sliding.stride}
    settings |= {"dilations": sliding.dilation, "pads": sliding.pad + ends}
    if not sizes:  # ONNX needs a spatial axis
        weights, settings = [weights[0][..., None], *weights[1:]], {"kernel_shape": (1,)}
    is_plain = sliding.axis == 1 and bool(sizes)
    roles = zip(weights, ("weights", "bias"), strict=False)
    constants = [graph.floats(values, role) for values, role in roles]
    results = []
    for x, top in zip(inputs, step.tops, strict=True):
        x = x if is_plain else graph.reshape(x, [FREE, channels, *(sizes or [1])])
        kind = "ConvTranspose" if is_transposed else "Conv"
        y = graph.op(kind, x, *constants, group=groups, **settings)
        results.append(y if is_plain else graph.reshape(y, top.shape))
    return results


def pooling(graph: Graph, step: Step, x: str) -> list[str]:
    param, axes = step.param.pooling_param, step.layer(Pooling).axes(step.shapes[0])
    if param.global_pooling and len(step.tops) == 1 and param.pool != PoolingParameter.STOCHASTIC:
        is_max = param.pool == PoolingParameter.MAX
        return [graph.op("GlobalMaxPool" if is_max else "GlobalAveragePool", x)]
    return _pooled(graph, x, param.pool, axes, len(step.tops))


def _pooled(graph: Graph, x: str, method: int, axes: _Axes, tops: int = 1) -> list[str]:
    """Runtimes disagree about `ceil_mode`, so Caffe's rounding is spelled out as padding."""
    inner = tuple(replace(axis, pooled=axis.pooled - axis.ends_outside) for axis in axes)
    window = {
        "kernel_shape": [axis.kernel for axis in inner],
        "strides": [axis.stride for axis in inner],
        "pads": [axis.pad for axis in inner] + [axis.end_pad for axis in inner],
    }
    if method == PoolingParameter.MAX:
        results = graph.ops("MaxPool", [x], tops, **window)
        if tops > 1:
            plane = graph.integers(axes[0].size * axes[1].size)
            results[1] = graph.as_floats(graph.op("Mod", results[1], plane))
    elif method == PoolingParameter.STOCHASTIC:
        squares, values = (
            graph.op("AveragePool", each, **window) for each in (graph.op("Mul", x, x), x)
        )
        results = [graph.op("Div", squares, graph.op("Add", values, SMALLEST_FLOAT))]
    else:
        is_padded = any(axis.pad for axis in inner)
        results = [_average(graph, x, window, counts_padding=is_padded)]
        rows, columns = ([a.kernel / a.span(i) for i in range(a.pooled)] for a in inner)
        if is_padded and max(rows + columns) > 1:  # Caffe's divisor stops at the padding's edge
            results = [graph.op("Mul", results[0], np.outer(rows, columns))]
    if inner == axes:
        return results
    outside = graph.integers([0] * 6 + [axis.ends_outside for axis in axes])
    return [graph.op("Pad", y, outside, fill) for y, fill in zip(results, (0, -1), strict=False)]


def _average(graph: Graph, x: str, window: dict[str, list[int]], counts_padding: bool) -> str:
    """OpenCV 4 ignores count_include_pad, so padding that counts is a Pad of its own."""
    if counts_padding:
        window = dict(window)
        top, left, bottom, right = window.pop("pads")
        x = graph.op("Pad", x, graph.integers([0, 0, top, left, 0, 0, bottom, right]))
    return graph.op("AveragePool", x, **window)


def spp(graph: Graph, step: Step, x: str) -> list[str]:
    grids = [
        _pooled(graph, x, level.layer_param.pooling_param.pool, level.axes(step.shapes[0]))[0]
        for level in step.layer(SPP).levels(step.shapes[0])
    ]
    if len(grids) == 1:
        return grids
    return [graph.op("Concat", *(graph.op("Flatten", grid) for grid in grids), axis=1)]


def lrn(graph: Graph, step: Step, x: str) -> list[str]:
    param, across = step.param.lrn_param, step.layer(LRN).across_channels
    size, (_, channels, height, width) = param.local_size, step.shapes[0]
    if across and param.alpha > 0 and param.beta > 0:
        return [graph.op("LRN", x, size=size, alpha=param.alpha, beta=param.beta, bias=param.k)]
    squares, kernel = graph.op("Mul", x, x), [size, 1 if across else size]
    if across:
        squares = graph.reshape(squares, [FREE, 1, channels, height * width])
    pads = [each // 2 for each in kernel] * 2
    means = _average(graph, squares, {"kernel_shape": kernel, "pads": pads}, counts_padding=True)
    if across:
        means = graph.reshape(means, step.tops[0].shape)
    scale = graph.linear(means, param.alpha, param.k if across else 1)
    return [graph.op("Mul", x, graph.op("Pow", scale, -param.beta))]
