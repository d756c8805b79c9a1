"""The Caffe layers for each ONNX operator. They are Caffe 1.0's wherever those can be exact."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate

import numpy as np

from netbrew.blob import Shape
from netbrew.data.source import Array
from netbrew.onnx_import import windows
from netbrew.onnx_import.building import FROZEN, Builder, InexpressibleError, Node
from netbrew.starters.text import Word

Translation = Callable[[Builder, Node], str | list[str]]
_NO_LIMIT = 1e30


def _product(net: Builder, node: Node) -> str:
    own, weights = node.attributes, node.weights(1)
    if own.get("transA") or weights.ndim != 2:
        raise InexpressibleError("of other than rows and a matrix")
    blobs = [own.get("alpha", 1) * (weights if own.get("transB") else weights.T)]
    if (bias := node.constant(2)) is not None:
        if bias.size not in (1, len(blobs[0])):
            raise InexpressibleError("with a bias for each sample")
        blobs.append(own.get("beta", 1) * np.broadcast_to(bias.ravel(), len(blobs[0])))
    settings = {
        "num_output": len(blobs[0]),
        "axis": len(node.shape) - 1 if len(node.shape) != 2 else None,
        "bias_term": False if bias is None else None,
        "weight_filler": windows.FILLER,
    }
    return net.add("InnerProduct", node.bottom, weights=blobs, inner_product_param=settings)


def _batch_norm(net: Builder, node: Node) -> str:
    if node.attributes.get("training_mode"):
        raise InexpressibleError("in training mode; export the model after model.eval()")
    scale, bias, mean, variance = map(node.weights, range(1, 5))
    settings = {"eps": float(node.attributes.get("epsilon", 1e-5))}
    top = net.add(
        "BatchNorm", node.bottom, weights=[mean, variance, [1]], batch_norm_param=settings
    )
    net.spent.add(top)
    return net.add("Scale", top, weights=[scale, bias], scale_param={"bias_term": True})


def _clipped(net: Builder, top: str, low: float, high: float) -> str:
    """min(x, high) is high - max(high - x, 0)."""
    if low > -_NO_LIMIT:
        top = net.add("ReLU", net.power(top, shift=-low))
    if high >= _NO_LIMIT:
        return net.power(top, shift=low) if low > -_NO_LIMIT else top
    reach = high - low if low > -_NO_LIMIT else high
    return net.power(net.add("ReLU", net.power(top, -1, reach)), -1, high)


def _clip(net: Builder, node: Node) -> str:
    low, high = node.setting("min", 1, -math.inf), node.setting("max", 2, math.inf)
    return _clipped(net, node.bottom, float(np.ravel(low)[0]), float(np.ravel(high)[0]))


def _hard_sigmoid(net: Builder, node: Node) -> str:
    slope = 1 / 6 if node.operator == "HardSwish" else node.attributes.get("alpha", 0.2)
    gate = _clipped(net, net.power(node.bottom, slope, node.attributes.get("beta", 0.5)), 0, 1)
    return _eltwise(net, "PROD", node.bottom, gate) if node.operator == "HardSwish" else gate


def _swish(net: Builder, node: Node) -> str:
    gate = net.add("Sigmoid", net.power(node.bottom, node.attributes.get("alpha", 1)))
    return _eltwise(net, "PROD", node.bottom, gate)


def _mish(net: Builder, node: Node) -> str:
    return _eltwise(net, "PROD", node.bottom, net.add("TanH", net.add("BNLL", node.bottom)))


def _prelu(net: Builder, node: Node) -> str:
    slopes = node.weights(1)
    if slopes.size > 1 and _varying_axes(slopes.shape, node.shape) != (1, 2):
        raise InexpressibleError("with other than a slope for each channel")
    if slopes.size == 1:
        shared = {"channel_shared": True}
        return net.add("PReLU", node.bottom, weights=[slopes.reshape(())], prelu_param=shared)
    return net.add("PReLU", node.bottom, weights=[slopes.ravel()])


def _eltwise(net: Builder, operation: str, *bottoms: str) -> str:
    if operation == "SUM":
        return net.add("Eltwise", *bottoms)
    return net.add("Eltwise", *bottoms, eltwise_param={"operation": Word(operation)})


def _arithmetic(net: Builder, node: Node) -> str:
    """Add, Sub, Mul and Div."""
    first, second = node.inputs
    is_sum = node.operator in ("Add", "Sub")
    if second not in node.blobs:
        values = node.weights(1).astype(np.float64)
        values = (
            -values if node.operator == "Sub" else 1 / values if node.operator == "Div" else values
        )
        return _with_constant(net, node, first, node.blobs[first], values, is_sum)
    inverse = {"Sub": (-1, 0, 1), "Div": (1, 0, -1)}.get(node.operator, (1, 0, 1))
    other = net.power(node.blobs[second], *inverse)
    if first not in node.blobs:
        return _with_constant(net, node, second, other, node.weights(0), is_sum)
    both = [(node.blobs[first], node.shape), (other, node.values[second].shape)]
    (large, whole), (small, shape) = sorted(both, key=lambda each: -math.prod(each[1]))
    if whole == node.top_shape and len(whole) > 2 and shape == (*whole[:2], *[1] * len(whole[2:])):
        kind = "Bias" if is_sum else "Scale"  # a value for each channel, as in squeeze-and-excite
        settings = {f"{kind.lower()}_param": {"axis": 0}}
        return net.add(kind, large, net.add("Flatten", small), weights=(), **settings)
    tiled = (_tiled(net, blob, own, node.top_shape) for blob, own in both)
    return _eltwise(net, "SUM" if is_sum else "PROD", *tiled)


def _with_constant(net: Builder, node: Node, name: str, top: str, values: Array, adds: bool) -> str:
    top = _tiled(net, top, node.values[name].shape, node.top_shape)
    if values.size == 1:
        value = float(values.ravel()[0])
        return net.power(top, shift=value) if adds else net.power(top, value)
    start, end = _varying_axes(values.shape, node.top_shape)
    padded = values.reshape((1,) * (len(node.top_shape) - values.ndim) + values.shape)
    spread = np.broadcast_to(padded.reshape(padded.shape[start:end]), node.top_shape[start:end])
    kind = "Bias" if adds else "Scale"
    settings = {f"{kind.lower()}_param": {"axis": start, "num_axes": end - start}}
    # One that follows the input is its normalisation, which training must leave alone.
    is_fixed = net.layers[-1].kind == "Input" or net.layers[-1].settings.get("param") == FROZEN
    return net.add(kind, top, weights=[spread], param=FROZEN if is_fixed else None, **settings)


def _varying_axes(shape: Shape, whole: Shape) -> tuple[int, int]:
    axes = [len(whole) - len(shape) + n for n, size in enumerate(shape) if size > 1]
    return axes[0], axes[-1] + 1


def _tiled(net: Builder, top: str, shape: Shape, whole: Shape) -> str:
    if len(shape) != len(whole):
        raise InexpressibleError("of tensors with different numbers of axes")
    for axis, (size, wanted) in enumerate(zip(shape, whole, strict=True)):
        if size != wanted:
            top = net.add("Tile", top, tile_param={"axis": axis, "tiles": wanted // size})
    return top


def _several(net: Builder, node: Node) -> str:
    """Sum, Max and Min."""
    sign = -1 if node.operator == "Min" else 1
    has_constant = len(node.inputs) == 2 and node.inputs[1] not in node.blobs
    if node.operator != "Sum" and has_constant and node.weights(1).size == 1:
        limit = float(node.weights(1).ravel()[0])
        return _clipped(net, node.bottom, *((-math.inf, limit) if sign < 0 else (limit, math.inf)))
    tops = [
        net.power(_tiled(net, blob, node.values[name].shape, node.top_shape), sign)
        for name, blob in zip(node.inputs, _bottoms(node), strict=True)
    ]
    operation = "SUM" if node.operator == "Sum" else "MAX"
    return net.power(_eltwise(net, operation, *tops) if tops[1:] else tops[0], sign)


def _bottoms(node: Node) -> list[str]:
    if any(name not in node.blobs for name in node.inputs):
        raise InexpressibleError("with a constant")
    return [node.blobs[name] for name in node.inputs]


def _concat(net: Builder, node: Node) -> str:
    axis = node.attributes["axis"] % len(node.top_shape)
    return net.add("Concat", *_bottoms(node), concat_param={"axis": axis} if axis != 1 else None)


def _reshape(net: Builder, node: Node) -> str:
    old, new = node.shape, node.top_shape
    if old == new:
        return node.bottom
    if len(new) == 2 and new[0] == old[0]:
        return net.add("Flatten", node.bottom)
    dims = [0 if new[:1] == old[:1] else -1, *new[1:]] if new else []  # any batch will do
    return net.add("Reshape", node.bottom, reshape_param={"shape": {"dim": dims}})


def _transpose(net: Builder, node: Node) -> str:
    order = node.attributes.get("perm", list(reversed(range(len(node.shape)))))
    moved = [axis for axis in order if node.shape[axis] > 1]
    if moved == sorted(moved) and order[0] == 0:
        return _reshape(net, node)
    return net.add("Permute", node.bottom, permute_param={"order": list(order)})


def _slice(net: Builder, node: Node) -> str:
    starts, ends = node.setting("starts", 1), node.setting("ends", 2)
    if set(node.setting("steps", 4, [1])) != {1}:
        raise InexpressibleError("with a step")
    top = node.bottom
    for axis, start, end in zip(
        node.setting("axes", 3, range(len(starts))), starts, ends, strict=True
    ):
        size = node.shape[axis]
        top = net.trim(top, axis % len(node.shape), size, *slice(start, end).indices(size)[:2])
    return top


def _split(net: Builder, node: Node) -> list[str]:
    axis = node.attributes.get("axis", 0) % len(node.shape)
    points = list(accumulate(node.values[name].shape[axis] for name in node.outputs[:-1]))
    return net.split(node.bottom, axis, points) if points else [node.bottom]


def _softmax(net: Builder, node: Node) -> str:
    axis = node.attributes.get("axis", -1 if node.opset >= 13 else 1) % len(node.shape)
    if node.opset < 13 and math.prod(node.shape[axis + 1 :]) > 1:
        raise InexpressibleError("over several axes at once")
    top = net.add("Softmax", node.bottom, softmax_param={"axis": axis} if axis != 1 else None)
    return net.add("Log", top) if node.operator == "LogSoftmax" else top


def _lrn(net: Builder, node: Node) -> str:
    own = node.attributes
    usual = {"alpha": ("alpha", 1e-4), "beta": ("beta", 0.75), "k": ("bias", 1.0)}
    settings = {field: float(own.get(name, value)) for field, (name, value) in usual.items()}
    return net.add("LRN", node.bottom, lrn_param={"local_size": own["size"], **settings})


def _pow(net: Builder, node: Node) -> str:
    if node.weights(1).size != 1:
        raise InexpressibleError("with several exponents")
    return net.power(node.bottom, power=float(node.weights(1).ravel()[0]))


def _same(net: Builder, node: Node) -> str:
    if node.values[node.outputs[0]].dtype.kind != "f":
        raise InexpressibleError("to whole numbers")
    return node.bottom


def _plain(kind: str) -> Translation:
    return lambda net, node: net.add(kind, node.bottom)


TRANSLATIONS: dict[str, Translation] = {
    "Conv": windows.convolution,
    "ConvTranspose": windows.deconvolution,
    "Pad": windows.pad,
    **dict.fromkeys(("MaxPool", "AveragePool"), windows.pooling),
    **dict.fromkeys(
        ("GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax"), windows.global_pooling
    ),
    **dict.fromkeys(("Resize", "Upsample"), windows.resize),
    **dict.fromkeys(("Gemm", "MatMul"), _product),
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Sum", "Max", "Min"), _several),
    **dict.fromkeys(("HardSigmoid", "HardSwish"), _hard_sigmoid),
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), _reshape),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("Identity", "Dropout", "Cast", "CastLike"), _same),
    "BatchNormalization": _batch_norm,
    "Clip": _clip,
    "Concat": _concat,
    "Expand": lambda net, node: _tiled(net, node.bottom, node.shape, node.top_shape),
    "LRN": _lrn,
    "Mish": _mish,
    "PRelu": _prelu,
    "Pow": _pow,
    "Slice": _slice,
    "Split": _split,
    "Swish": _swish,
    "Transpose": _transpose,
    "Abs": _plain("AbsVal"),
    "Exp": _plain("Exp"),
    "Log": _plain("Log"),
    "Relu": _plain("ReLU"),
    "Sigmoid": _plain("Sigmoid"),
    "Softplus": _plain("BNLL"),
    "Tanh": _plain("TanH"),
    "Neg": lambda net, node: net.power(node.bottom, -1),
    "Sqrt": lambda net, node: net.power(node.bottom, power=0.5),
    "Reciprocal": lambda net, node: net.power(node.bottom, power=-1),
    "LeakyRelu": lambda net, node: net.add(
        "ReLU", node.bottom, relu_param={"negative_slope": node.attributes.get("alpha", 0.01)}
    ),
    "Elu": lambda net, node: net.add(
        "ELU", node.bottom, elu_param={"alpha": node.attributes.get("alpha", 1.0)}
    ),
}
