"""PyTorch for each layer type: from its bottoms' variables to an expression for its tops."""

import math
from collections.abc import Callable

import numpy as np

from netbrew.export.graph import FREE, Step, constants_of
from netbrew.export.torch import detection, forks
from netbrew.export.torch import vision as torch_vision
from netbrew.export.torch.code import Code, call, linear, literal
from netbrew.layers.activations import log_of_base
from netbrew.layers.batch_norm import BatchNorm
from netbrew.layers.concat import Concat
from netbrew.layers.cutting import Crop, Slice, Tile
from netbrew.layers.eltwise import Eltwise
from netbrew.layers.inner_product import InnerProduct
from netbrew.layers.mvn import MVN
from netbrew.layers.recurrent import Recurrent
from netbrew.layers.reducing import ArgMax, Reduction
from netbrew.layers.reshaping import Flatten
from netbrew.layers.scale import Bias, Scale
from netbrew.layers.softmax import Softmax
from netbrew.proto.caffe_pb2 import EltwiseParameter, ReductionParameter

Translation = Callable[..., str]


def _module(constructor: Callable[[Step], str]) -> Translation:
    return lambda code, step, x: f"{code.member(step, constructor(step))}({x})"


def _relu(code: Code, step: Step, x: str) -> str:
    slope = step.param.relu_param.negative_slope
    return call("F.leaky_relu", x, slope) if slope else f"F.relu({x})"


def _prelu(code: Code, step: Step, x: str) -> str:
    slopes = step.weights[0].reshape(-1)
    return f"{code.member(step, call('nn.PReLU', len(slopes)), weight=slopes)}({x})"


def _dropout(code: Code, step: Step, x: str) -> str:
    param = step.param.dropout_param
    if param.sample_weights_test:
        y = call("F.dropout", x, param.dropout_ratio, training=True)
    else:
        y = f"{code.member(step, call('nn.Dropout', param.dropout_ratio))}({x})"
    return linear(y, 1 if param.scale_train else 1 - param.dropout_ratio)


def _power(code: Code, step: Step, x: str) -> str:
    param = step.param.power_param
    x = linear(x, param.scale, param.shift)
    return x if param.power == 1 else call("torch.pow", x, param.power)


def _exp(code: Code, step: Step, x: str) -> str:
    param = step.param.exp_param
    factor = log_of_base(param)
    return f"torch.exp({linear(x, factor * param.scale, factor * param.shift)})"


def _log(code: Code, step: Step, x: str) -> str:
    param = step.param.log_param
    return linear(f"torch.log({linear(x, param.scale, param.shift)})", 1 / log_of_base(param))


def _inner_product(code: Code, step: Step, x: str) -> str:
    param, shape = step.param.inner_product_param, step.shapes[0]
    layer = step.layer(InnerProduct)
    weights = dict(zip(("weight", "bias"), step.weights, strict=False))
    if param.transpose:
        weights["weight"] = weights["weight"].T
    constructor = call(
        "nn.Linear", *layer.sizes(shape)[1:], bias=None if param.bias_term else False
    )
    axis = layer.axis(shape)
    rows = x if axis == len(shape) - 1 else f"{x}.flatten({axis})"
    return f"{code.member(step, constructor, **weights)}({rows})"


def _batch_norm(code: Code, step: Step, x: str) -> str:
    """Takes in the Scale that follows, as PyTorch's own does both."""
    param, shape, layer = step.param.batch_norm_param, step.shapes[0], step.layer(BatchNorm)
    scale = code.model.only_reader(step)
    if scale is not None and not (
        scale.report.is_a("Scale")
        and len(scale.weights) == 2
        and scale.layer(Scale).span(scale.shapes) == (1, 2)
    ):
        scale = None
    is_tracking = layer.uses_stored_statistics
    kind = code.helper("FrozenBatchNorm") if param.use_global_stats else None
    constructor = call(
        kind or f"nn.BatchNorm{len(shape) - 2 if len(shape) in (4, 5) else 1}d",
        math.prod(shape[1:2]),
        eps=max(param.eps, 1e-30),  # PyTorch refuses 0
        momentum=round(1 - param.moving_average_fraction, 6) if is_tracking and not kind else None,
        affine=None if scale else False,
        track_running_stats=None if is_tracking else False,
    )
    member = code.member(step, constructor)
    if is_tracking:
        for key, values in zip(("mean", "var"), layer.stored_statistics(), strict=True):
            code.store(f"{member}.running_{key}", values)
        code.store(f"{member}.num_batches_tracked", np.int64(0))
    if scale:
        code.learned(scale, member, dict(zip(("weight", "bias"), scale.weights, strict=True)))
        code.merged.add(scale)
    if 2 <= len(shape) <= 5:
        return f"{member}({x})"
    rows = f"{x}[:, None]" if len(shape) == 1 else f"{x}.flatten(2)"
    return f"{member}({rows}).view_as({x})"


def _scale_or_bias(code: Code, step: Step, x: str, *given: str) -> str:
    is_scale = step.report.is_a("Scale")
    start, stop = (step.layer(Scale) if is_scale else step.layer(Bias)).span(step.shapes)
    ones = (1,) * (len(step.shapes[0]) - stop) if stop > start else ()
    for y in given:
        spread = f"{y}[...{', None' * len(ones)}]" if ones else y
        x = f"{x} {'*' if is_scale else '+'} {spread}"
    if not step.weights:
        return x
    keys = ("weight", "bias") if is_scale and not given else ("bias",)
    shape = step.weights[0].shape + ones
    weights = {key: values.reshape(shape) for key, values in zip(keys, step.weights, strict=False)}
    options = {"weight": None if "weight" in weights else False, "bias": "bias" in weights or None}
    return f"{code.member(step, call(code.helper('Scale'), shape, **options), **weights)}({x})"


def _eltwise(code: Code, step: Step, *inputs: str) -> str:
    layer = step.layer(Eltwise)
    if layer.operation == EltwiseParameter.MAX:
        return f"torch.stack([{', '.join(inputs)}]).amax(0)"
    sign = " + " if layer.operation == EltwiseParameter.SUM else " * "
    return sign.join(map(linear, inputs, layer.coefficients))


def _flatten(code: Code, step: Step, x: str) -> str:
    start, stop = step.layer(Flatten).span(step.shapes[0])
    if start == stop:
        return f"{x}.unsqueeze({start})"
    axes = (start, stop - 1) if stop < len(step.shapes[0]) else (start,)
    return call(f"{x}.flatten", *axes)


def _slice(code: Code, step: Step, x: str) -> str:
    axis, points = step.layer(Slice).axis(step.shapes[0]), list(step.param.slice_param.slice_point)
    if len(step.tops) == 1:
        return x
    return call(f"{x}.tensor_split", points or len(step.tops), dim=axis)


def _crop(code: Code, step: Step, x: str, reference: str) -> str:
    region = step.layer(Crop).region(step.shapes)
    for axis in range(step.param.crop_param.axis % len(region), len(region)):
        x = call(f"{x}.narrow", axis, region[axis].start, f"{reference}.shape[{axis}]")
    return x


def _tile(code: Code, step: Step, x: str) -> str:
    axis = step.layer(Tile).axis(step.shapes[0])
    return f"torch.cat([{x}] * {step.param.tile_param.tiles}, dim={axis})"


def _reduction(code: Code, step: Step, x: str) -> str:
    param, axis = step.param.reduction_param, step.layer(Reduction).axis(step.shapes[0])
    ends = {"SUM": "sum", "ASUM": "abs().sum", "SUMSQ": "square().sum", "MEAN": "mean"}
    end = ends[ReductionParameter.ReductionOp.Name(param.operation)]
    return linear(f"{x}.flatten({axis}).{end}(-1)", param.coeff)


def _argmax(code: Code, step: Step, x: str) -> str:
    param, layer = step.param.argmax_param, step.layer(ArgMax)
    axis, largest = layer.axis(step.shapes[0]), code.helper("largest")
    if axis is not None:
        return f"{call(largest, x, param.top_k, axis)}[{int(param.out_max_val)}]"
    both = call(largest, call(f"{x}.reshape", FREE, layer.sizes(step.shapes[0])[1]), param.top_k, 1)
    chosen = f"torch.cat({both}, dim=1)" if param.out_max_val else f"{both}[0]"
    return call(f"{chosen}.reshape", *step.tops[0].shape)


def _mvn(code: Code, step: Step, x: str) -> str:
    param, added = step.param.mvn_param, len(step.tops[0].shape) - len(step.shapes[0])
    x = f"{x}[...{', None' * added}]" if added else x
    eps = param.eps if param.normalize_variance else None
    return call(code.helper("normalise"), x, step.layer(MVN).first_axis, eps=eps)


def _embed(code: Code, step: Step, x: str) -> str:
    weights = dict(zip(("weight", "bias"), step.weights, strict=False))
    kind = code.helper("Lookup") if "bias" in weights else "nn.Embedding"
    return f"{code.member(step, call(kind, *step.weights[0].shape), **weights)}({x}.long())"


def _parameter(code: Code, step: Step) -> str:
    values = step.weights[0]
    return f"{code.member(step, call(code.helper('Values'), values.shape), weight=values)}()"


def _constants(code: Code, step: Step) -> str:
    device = f", device={code.first_input}.device" if code.first_input else ""
    return ", ".join(
        f"torch.full({values.shape}, float({literal(float(values.max(initial=-np.inf)))}){device})"
        for values in constants_of(step)
    )


def _recurrent(code: Code, step: Step, *inputs: str) -> str:
    has_static = step.layer(Recurrent).has_static_input
    keys = [
        "input.weight",
        "input.bias",
        *(["static.weight"] if has_static else []),
        "hidden.weight",
    ]
    weights = dict(zip([*keys, "output.weight", "output.bias"], step.weights, strict=False))
    constructor = call(
        code.helper("Recurrent"),
        literal("RNN" if step.report.is_a("RNN") else "LSTM"),
        weights["input.weight"].shape[1],
        step.param.recurrent_param.num_output,
        static_features=weights["static.weight"].shape[1] if has_static else None,
    )
    return call(code.member(step, constructor, **weights), *inputs)


TRANSLATIONS: dict[str, Translation] = {
    "AbsVal": lambda code, step, x: f"{x}.abs()",
    "ArgMax": _argmax,
    "BatchNorm": _batch_norm,
    "BatchReindex": lambda code, step, x, rows: f"{x}[{rows}.long()]",
    "Bias": _scale_or_bias,
    "BNLL": lambda code, step, x: f"F.softplus({x})",
    "Clip": lambda code, step, x: call(
        f"{x}.clamp", step.param.clip_param.min, step.param.clip_param.max
    ),
    "Concat": lambda code, step, *inputs: (
        f"torch.cat([{', '.join(inputs)}], dim={step.layer(Concat).axis(step.shapes[0])})"
    ),
    "Convolution": torch_vision.convolution,
    "Crop": _crop,
    "Deconvolution": torch_vision.convolution,
    "Dropout": _dropout,
    "DummyData": _constants,
    "Eltwise": _eltwise,
    "ELU": lambda code, step, x: call("F.elu", x, step.param.elu_param.alpha),
    "Embed": _embed,
    "Exp": _exp,
    "Filter": lambda code, step, *inputs: ", ".join(
        f"{x}[{inputs[-1]}.flatten() != 0]" for x in inputs[:-1]
    ),
    "Flatten": _flatten,
    "Im2col": torch_vision.im2col,
    "InnerProduct": _inner_product,
    "Input": lambda code, step: "",
    "Log": _log,
    "LRN": torch_vision.lrn,
    "LSTM": _recurrent,
    "MVN": _mvn,
    "Parameter": _parameter,
    "Pooling": torch_vision.pooling,
    "Power": _power,
    "PReLU": _prelu,
    "Reduction": _reduction,
    "ReLU": _relu,
    "Reshape": lambda code, step, x: call(f"{x}.reshape", step.tops[0].shape),
    "RNN": _recurrent,
    "Scale": _scale_or_bias,
    "Sigmoid": _module(lambda step: "nn.Sigmoid()"),
    "Silence": lambda code, step, *inputs: "",
    "Slice": _slice,
    "Softmax": _module(
        lambda step: call("nn.Softmax", dim=step.layer(Softmax).axis(step.shapes[0]))
    ),
    "Split": lambda code, step, x: ", ".join([x] * len(step.tops)),
    "SPP": torch_vision.spp,
    "Swish": lambda code, step, x: f"{x} * torch.sigmoid({linear(x, step.param.swish_param.beta)})",
    "TanH": lambda code, step, x: f"torch.tanh({x})",
    "Threshold": lambda code, step, x: (
        f"({x} > {literal(step.param.threshold_param.threshold)}).to({x}.dtype)"
    ),
    "Tile": _tile,
    **forks.TRANSLATIONS,
    **detection.TRANSLATIONS,
}
