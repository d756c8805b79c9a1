"""ONNX for each layer type: from the names of its bottoms' values to those of its tops'."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from netbrew.export.graph import FREE, Step, constants_of
from netbrew.export.onnx import detection, forks
from netbrew.export.onnx import vision as onnx_vision
from netbrew.export.onnx.graph import Graph
from netbrew.layers.activations import log_of_base
from netbrew.layers.batch_norm import BatchNorm
from netbrew.layers.concat import Concat
from netbrew.layers.cutting import Crop, Slice, Tile
from netbrew.layers.dropout import Dropout
from netbrew.layers.eltwise import Eltwise
from netbrew.layers.inner_product import InnerProduct
from netbrew.layers.mvn import MVN
from netbrew.layers.recurrent import Recurrent
from netbrew.layers.reducing import ArgMax, Reduction
from netbrew.layers.scale import Bias, Scale
from netbrew.layers.softmax import Softmax
from netbrew.proto.caffe_pb2 import EltwiseParameter, ReductionParameter

Translation = Callable[..., list[str]]


def _single(kind: str) -> Translation:
    return lambda graph, step, x: [graph.op(kind, x)]


def _relu(graph: Graph, step: Step, x: str) -> list[str]:
    slope = step.param.relu_param.negative_slope
    return [graph.op("LeakyRelu", x, alpha=slope) if slope else graph.op("Relu", x)]


def _prelu(graph: Graph, step: Step, x: str) -> list[str]:
    slopes = step.weights[0].reshape(-1, *[1] * (len(step.shapes[0]) - 2))
    return [graph.op("PRelu", x, graph.floats(slopes, "slopes"))]


def _dropout(graph: Graph, step: Step, x: str) -> list[str]:
    if step.param.dropout_param.sample_weights_test:
        raise step.refusal("Random values cannot be exported to ONNX. Remove sample_weights_test.")
    return [graph.linear(x, step.layer(Dropout).factor)]


def _swish(graph: Graph, step: Step, x: str) -> list[str]:
    return [graph.op("Mul", x, graph.op("Sigmoid", graph.linear(x, step.param.swish_param.beta)))]


def _power(graph: Graph, step: Step, x: str) -> list[str]:
    param = step.param.power_param
    x = graph.linear(x, param.scale, param.shift)
    return [x if param.power == 1 else graph.op("Pow", x, param.power)]


def _exp(graph: Graph, step: Step, x: str) -> list[str]:
    param = step.param.exp_param
    factor = log_of_base(param)
    return [graph.op("Exp", graph.linear(x, factor * param.scale, factor * param.shift))]


def _log(graph: Graph, step: Step, x: str) -> list[str]:
    param = step.param.log_param
    natural = graph.op("Log", graph.linear(x, param.scale, param.shift))
    return [graph.linear(natural, 1 / log_of_base(param))]


def _inner_product(graph: Graph, step: Step, x: str) -> list[str]:
    shape, top = step.shapes[0], step.tops[0].shape
    axis = step.layer(InnerProduct).axis(shape)
    if (axis, len(shape)) != (1, 2):
        x = graph.op("Flatten", x, axis=axis)
    constants = map(graph.floats, step.weights, ("weights", "bias"))
    y = graph.op("Gemm", x, *constants, transB=int(not step.param.inner_product_param.transpose))
    return [y if axis == 1 else graph.reshape(y, top)]


def _batch_norm(graph: Graph, step: Step, x: str) -> list[str]:
    layer, eps, axes = step.layer(BatchNorm), step.param.batch_norm_param.eps, len(step.shapes[0])
    if not layer.uses_stored_statistics:
        centred, spread = graph.moments(x, [0, *range(2, axes)])
        return [graph.op("Div", centred, graph.op("Sqrt", graph.op("Add", spread, eps)))]
    mean, variance = layer.stored_statistics()
    if axes == 1:
        return [graph.op("Div", graph.op("Sub", x, mean), np.sqrt(variance + eps))]
    statistics = graph.floats(mean, "mean"), graph.floats(variance, "variance")
    neutral = np.ones_like(mean), np.zeros_like(mean)
    return [graph.op("BatchNormalization", x, *neutral, *statistics, epsilon=eps)]


def _mvn(graph: Graph, step: Step, x: str) -> list[str]:
    param, shape = step.param.mvn_param, step.tops[0].shape
    x = x if len(step.shapes[0]) == len(shape) else graph.reshape(x, shape)
    axes = list(range(step.layer(MVN).first_axis, len(shape)))
    if not param.normalize_variance:
        return [graph.op("Sub", x, graph.mean(x, axes))]
    centred, variance = graph.moments(x, axes)
    return [graph.op("Div", centred, graph.op("Add", graph.op("Sqrt", variance), param.eps))]


def _scale_or_bias(graph: Graph, step: Step, x: str, *given: str) -> list[str]:
    is_scale = step.report.is_a("Scale")
    start, stop = (step.layer(Scale) if is_scale else step.layer(Bias)).span(step.shapes)
    ones = (1,) * (len(step.shapes[0]) - stop) if stop > start else ()
    operands = [graph.reshape(y, step.bottoms[1].shape + ones) if ones else y for y in given]
    for values, learnable in zip(step.weights, step.report.learnables, strict=True):
        operands.append(graph.floats(values.reshape(values.shape + ones), learnable.role))
    for kind, operand in zip(("Mul", "Add") if is_scale else ("Add",), operands, strict=False):
        x = graph.op(kind, x, operand)
    return [x]


def _eltwise(graph: Graph, step: Step, *inputs: str) -> list[str]:
    layer = step.layer(Eltwise)
    if layer.operation == EltwiseParameter.MAX:
        return [graph.op("Max", *inputs)]
    kind = "Add" if layer.operation == EltwiseParameter.SUM else "Mul"
    terms = list(map(graph.linear, inputs, layer.coefficients))
    return [functools.reduce(lambda left, right: graph.op(kind, left, right), terms)]


def _slice(graph: Graph, step: Step, x: str) -> list[str]:
    layer, shape = step.layer(Slice), step.shapes[0]
    axis, edges = layer.axis(shape), layer.edges(shape)
    if not step.param.slice_param.slice_point:
        return graph.ops("Split", [x], len(step.tops), axis=axis)
    edges[-1] = np.iinfo(np.int64).max  # the end, wherever the batch size puts it
    return [graph.cut(x, axis, start, stop) for start, stop in itertools.pairwise(edges)]


def _crop(graph: Graph, step: Step, x: str, reference: str) -> list[str]:
    region = step.layer(Crop).region(step.shapes)
    first = step.param.crop_param.axis % len(region)
    starts = graph.integers([part.start for part in region[first:]])
    if FREE in step.bottoms[1].shape[first:]:
        stops = graph.op("Add", starts, graph.sizes(reference, range(first, len(region))))
    else:
        stops = graph.integers([part.stop for part in region[first:]])
    return [graph.op("Slice", x, starts, stops, graph.integers(range(first, len(region))))]


def _tile(graph: Graph, step: Step, x: str) -> list[str]:
    repeats = [1] * len(step.shapes[0])
    repeats[step.layer(Tile).axis(step.shapes[0])] = step.param.tile_param.tiles
    return [graph.op("Tile", x, graph.integers(repeats))]


def _reduction(graph: Graph, step: Step, x: str) -> list[str]:
    param, shape = step.param.reduction_param, step.shapes[0]
    axes = list(range(step.layer(Reduction).axis(shape), len(shape)))
    if param.operation == ReductionParameter.ASUM:
        x = graph.op("Abs", x)
    elif param.operation == ReductionParameter.SUMSQ:
        x = graph.op("Mul", x, x)
    reduce = graph.mean if param.operation == ReductionParameter.MEAN else graph.sum
    y = reduce(x, axes, keep=False)
    return [graph.linear(y, param.coeff)]


def _argmax(graph: Graph, step: Step, x: str) -> list[str]:
    param, given = step.param.argmax_param, step.layer(ArgMax).axis(step.shapes[0])
    axis, x = (1, graph.op("Flatten", x)) if given is None else (given, x)
    if param.top_k == 1 and not param.out_max_val:
        y = graph.as_floats(graph.op("ArgMax", x, axis=axis, select_last_index=1))
    else:  # searched in reverse, as Caffe puts the last of equals first
        sizes = step.bottoms[0].shape
        size = math.prod(sizes[1:]) if given is None else sizes[axis]
        if size > 0:  # OpenCV 4 cannot slice backwards
            reverse = graph.op("Gather", x, graph.integers(np.arange(size)[::-1]), axis=axis)
        else:
            reverse = graph.cut(x, axis, -1, np.iinfo(np.int64).min, -1)
        values, places = graph.ops("TopK", [reverse, graph.integers([param.top_k])], 2, axis=axis)
        if param.out_max_val and given is not None:
            return [values]
        count = graph.as_floats(graph.sizes(x, [axis]))
        y = graph.op("Sub", graph.linear(count, 1, -1), graph.as_floats(places))
        y = graph.op("Concat", y, values, axis=1) if param.out_max_val else y
    return [graph.reshape(y, step.tops[0].shape) if given is None else y]


def _embed(graph: Graph, step: Step, x: str) -> list[str]:
    table, *bias = map(graph.floats, step.weights, ("weights", "bias"))
    rows = graph.op("Gather", table, graph.as_integers(x))
    return [graph.op("Add", rows, *bias) if bias else rows]


def _filter(graph: Graph, step: Step, *inputs: str) -> list[str]:
    kept = graph.op("Not", graph.op("Equal", graph.reshape(inputs[-1], [-1]), 0))
    return [graph.op("Compress", x, kept, axis=0) for x in inputs[:-1]]


def _recurrent(graph: Graph, step: Step, x: str, cont: str, *rest: str) -> list[str]:
    """Unrolled, since ONNX's own LSTM and RNN cannot clear their state in mid-sequence."""
    layer, op = step.layer(Recurrent), graph.op
    steps, units = step.shapes[0][0], step.param.recurrent_param.num_output

    def product(values: str, weights: str, *addend: str) -> str:
        y = op("MatMul", values, weights)
        return op("Add", y, *addend) if addend else y

    learned = zip(step.weights, step.report.learnables, strict=True)
    by_input, bias, *others = (graph.floats(values.T, each.role) for values, each in learned)
    rows = graph.reshape(x, [steps, FREE, math.prod(step.shapes[0][2:])])
    sums = product(rows, by_input, bias)
    if layer.has_static_input:
        sums = product(op("Flatten", rest[0]), others.pop(0), sums)
    cont = graph.reshape(cont, [steps, FREE, 1])
    states = list(rest[layer.has_static_input :])
    states = states or [graph.floats(np.zeros((1, 1, units)), "start")] * layer.states
    hidden = []
    for time in range(steps):
        keep, driven = (graph.cut(each, 0, time, time + 1) for each in (cont, sums))
        total = product(op("Mul", states[0], keep), others[0], driven)
        if step.report.is_a("RNN"):
            states = [op("Tanh", total)]
        else:
            *gates, candidate = graph.ops("Split", [total], 4, axis=2)
            admit, forget, show = (op("Sigmoid", gate) for gate in gates)
            kept = op("Mul", op("Mul", keep, forget), states[1])
            cell = op("Add", kept, op("Mul", admit, op("Tanh", candidate)))
            states = [op("Mul", show, op("Tanh", cell)), cell]
        hidden.append(states[0])
    y = op("Concat", *hidden, axis=0)
    y = op("Tanh", product(y, *others[1:])) if step.report.is_a("RNN") else y
    return [y, *states[: layer.exposed]]


TRANSLATIONS: dict[str, Translation] = {
    "AbsVal": _single("Abs"),
    "ArgMax": _argmax,
    "BatchNorm": _batch_norm,
    "BatchReindex": lambda graph, step, x, rows: [graph.op("Gather", x, graph.as_integers(rows))],
    "Bias": _scale_or_bias,
    "BNLL": _single("Softplus"),
    "Clip": lambda graph, step, x: [
        graph.op("Clip", x, step.param.clip_param.min, step.param.clip_param.max)
    ],
    "Concat": lambda graph, step, *inputs: [
        graph.op("Concat", *inputs, axis=step.layer(Concat).axis(step.shapes[0]))
    ],
    "Convolution": onnx_vision.convolution,
    "Crop": _crop,
    "Deconvolution": onnx_vision.convolution,
    "Dropout": _dropout,
    "DummyData": lambda graph, step: list(map(graph.floats, constants_of(step))),
    "Eltwise": _eltwise,
    "ELU": lambda graph, step, x: [graph.op("Elu", x, alpha=step.param.elu_param.alpha)],
    "Embed": _embed,
    "Exp": _exp,
    "Filter": _filter,
    "Flatten": lambda graph, step, x: [graph.reshape(x, step.tops[0].shape)],
    "Im2col": onnx_vision.im2col,
    "InnerProduct": _inner_product,
    "Input": lambda graph, step: [],
    "Log": _log,
    "LRN": onnx_vision.lrn,
    "LSTM": _recurrent,
    "MVN": _mvn,
    "Parameter": lambda graph, step: [graph.floats(step.weights[0], "values")],
    "Pooling": onnx_vision.pooling,
    "Power": _power,
    "PReLU": _prelu,
    "Reduction": _reduction,
    "ReLU": _relu,
    "Reshape": lambda graph, step, x: [graph.reshape(x, step.tops[0].shape)],
    "RNN": _recurrent,
    "Scale": _scale_or_bias,
    "Sigmoid": _single("Sigmoid"),
    "Silence": lambda graph, step, *inputs: [],
    "Slice": _slice,
    "Softmax": lambda graph, step, x: [
        graph.op("Softmax", x, axis=step.layer(Softmax).axis(step.shapes[0]))
    ],
    "Split": lambda graph, step, x: [x] * len(step.tops),
    "SPP": onnx_vision.spp,
    "Swish": _swish,
    "TanH": _single("Tanh"),
    "Threshold": lambda graph, step, x: [
        graph.as_floats(graph.op("Greater", x, step.param.threshold_param.threshold))
    ],
    "Tile": _tile,
    **forks.TRANSLATIONS,
    **detection.TRANSLATIONS,
}
